"""Fixtures for the engine's tests."""

import numba
import numpy as np
import pytest

import ecs
from ecs.execution.hooks import share_code
from ecs.jit.codes import call_by_address
from ecs.jit.instructions.primitives import store_u8
from ecs.jit.kernel import entry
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


@pytest.fixture
def watch_threads(monkeypatch):
    """Given a module and a kernel of it that hooks spread, gives a function that tells which threads have run that."""

    def watch(module, name):
        marks = np.zeros(numba.config.NUMBA_NUM_THREADS, bool)
        first_mark, code = marks.ctypes.data, share_code(getattr(module, name))

        def marked(state: int, number: int) -> int:
            store_u8(first_mark + numba.get_thread_id(), 1)
            return call_by_address(code, state, number)

        def threads_since_last_asked():
            threads, marks[:] = set(np.flatnonzero(marks).tolist()), False
            return threads

        monkeypatch.setattr(module, name, entry(marked))
        return threads_since_last_asked

    return watch
