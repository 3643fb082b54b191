"""A processor that this process has compiled is found again without hashing, and is never stale."""

from types import ModuleType

import numpy as np
import pytest
from numba import njit

import ecs
from ecs import Vec2, Write, f64
from ecs.jit.compiling.dependency_hash import DependencyHash
from ecs.kernels import compiler


class Sum(ecs.Fragment):
    value: f64 = 0.0


SOURCE = """
def make(cell):
    def helper(scale=1, *, shift=0):
        return NUMBER * scale + shift
    helper = njit(helper)

    def add_up(total: Write[Sum]):
        total.value = helper() + TABLE[0] + cell + settings.rate + POINT.x + abs(-1)
    return add_up
"""


@pytest.fixture
def model():
    settings = ModuleType("settings")
    settings.rate = 1
    names = {"NUMBER": 1, "TABLE": np.ones(2), "POINT": Vec2(1, 1), "settings": settings, "__name__": "model"}
    exec(SOURCE, names := names | {"njit": njit, "Write": Write, "Sum": Sum})
    return names, names["make"](1)


def cell_of(function, name):
    return function.__closure__[function.__code__.co_freevars.index(name)]


def helper_of(function):
    return cell_of(function, "helper").cell_contents.py_func


EDITS = {
    "a helper's global": lambda names, function: names.update(NUMBER=2),
    "an array's contents": lambda names, function: names["TABLE"].fill(2),
    "a vector's component": lambda names, function: setattr(names["POINT"], "x", 2),
    "a module's member": lambda names, function: setattr(names["settings"], "rate", 2),
    "a closure's variable": lambda names, function: setattr(cell_of(function, "cell"), "cell_contents", 2),
    "a hidden built-in": lambda names, function: names.update(abs=njit(lambda value: 2)),
    "a default": lambda names, function: setattr(helper_of(function), "__defaults__", (2,)),
    "a keyword's default": lambda names, function: helper_of(function).__kwdefaults__.update(shift=1),
    "reloaded code": lambda names, function: setattr(helper_of(function), "__code__", (lambda scale: 2).__code__),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_whatever_changes_the_hash_is_noticed(model, edit):
    dependencies = DependencyHash(njit(model[1]))
    assert dependencies.is_current()
    edit(*model)
    assert DependencyHash(njit(model[1])).key != dependencies.key
    assert not dependencies.is_current()


def test_a_new_world_hashes_only_what_has_changed(model, monkeypatch):
    names, function = model
    helper_of(function).__code__ = (lambda scale: 1).__code__
    helper_of(function).__kwdefaults__ = None
    processor = ecs.processor(function)

    def total():
        world = ecs.World()
        (entity,) = world.spawn(1, Sum)
        world.add_processors(processor)
        world.step(1)
        return world.get(entity, Sum).value

    assert total() == 6
    with monkeypatch.context() as patch:
        patch.setattr(compiler, "Kernel", None)
        assert total() == 6
    names["TABLE"][0] = 10
    assert total() == 15
