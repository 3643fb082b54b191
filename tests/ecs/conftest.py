"""Fixtures for the engine's tests."""

import pytest

import ecs
from ecs.kernels import compiler


@pytest.fixture
def llvm_of(tmp_path, monkeypatch):
    """Compiles a new function as a processor, and gives its optimised LLVM code."""

    def compile_afresh(function):
        processor, world = ecs.processor(function), ecs.World()
        with monkeypatch.context() as patch:
            patch.setenv("JOSTLE_CACHE_DIR", str(tmp_path))  # Cached code has no LLVM text to read.
            world.add_processors(processor)
        (compiled,) = compiler._known[processor].values()
        (code,) = compiled.kernel.inspect_llvm().values()
        return code

    return compile_afresh
