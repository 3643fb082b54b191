"""An element's own methods, and changes to constructed values, mean what they do in Python."""

import math
from typing import ClassVar

import pytest
from numba import njit

import ecs
from ecs import Array, Name, Vec2, Write, f32, i32
from ecs.jit.kernel import on_compile

GROWTH = 1


class Inner(ecs.Record):
    count: i32 = 0

    def bump(self):
        self.count += GROWTH
        return self


class Shape(ecs.Fragment):
    SIDES: ClassVar[int] = 4
    x: f32 = 0.0
    y: f32 = 0.0
    inner: Inner = Inner()
    marks: Array[i32, 2] = (0, 0)
    label: Name = ""

    @property
    def size(self):
        return math.hypot(self.x, self.y)

    @size.setter
    def size(self, wanted):
        self.scale(wanted / self.size)

    def scale(self, factor=2.0, shift=0.0):
        self.x, self.y = self.x * factor + shift, self.y * factor

    def mark(self, index):
        self.marks[index] += self.SIDES
        self.label = "named only in a method"

    @staticmethod
    def unit():
        return Shape(1, 0)

    @classmethod
    def square(cls, side):
        return cls(side, side)


class Square(Shape):
    def area(self):
        return self.x * self.y

    def __rmul__(self, factor):
        return Square(self.x * factor, self.y * factor)


def reshape(shape: Write[Square]):
    shape.size = 10
    shape.scale(shift=Shape.unit().size)
    shape.y += (3 * shape.square(1)).area() + Square.SIDES
    shape.inner.bump().bump()
    shape.mark(shape.inner.count - 1)


@pytest.mark.parametrize("compiled", [True, False])
def test_methods_properties_and_class_constants(compiled):
    world = ecs.World()
    (entity,) = world.spawn(1, Square(3, 4))
    world.add_processors(ecs.processor(reshape, compiled=compiled))
    world.step(1)
    assert world.get(entity, Square) == Square(13, 29, Inner(2), (0, 4), "named only in a method")
    with pytest.raises(ecs.ProcessorError) as caught:
        world.step(1)
    assert isinstance(caught.value.__cause__, IndexError)


@njit
def nudge(shape):
    shape.x += 100


@njit
def larger(first, second):
    return first if first.x > second.x else second


def names_share_a_value():
    shape, other = Shape(1, 2), Shape(-1)
    alias, inner = shape, shape.inner
    alias.x += 1
    inner.count = 5
    shape.marks[1] = 7
    shape.scale()
    nudge(other)
    larger(shape, other).y = 9
    return shape, other


def each_turn_of_a_loop_makes_another():
    best, last, total = Vec2(), Vec2(), 0.0
    for i in range(6):
        made = Vec2(i % 4, 0)
        made.y = i
        total += 10 * last.y + best.y
        if made.x > best.x:
            best = made
        last = made
    best.x += 0.5
    listed = [best * 2]
    listed[0].y = -1
    return best, last, total, listed[0]


@pytest.mark.parametrize("function", [names_share_a_value, each_turn_of_a_loop_makes_another])
def test_a_constructed_value_is_changed_as_in_python(function, monkeypatch):
    compiled = ecs.kernel(function)()
    monkeypatch.setitem(globals(), "larger", larger.py_func)
    assert compiled == function()


ORIGIN = Vec2()


def change_a_constant(shape: Shape):
    ORIGIN.x = 1


def change_through_a_method(shape: Shape):
    shape.scale()


def keep_in_a_list(shape: Write[Shape]):
    point = Vec2()
    points = [point]
    point.x = 1
    shape.x = points[0].x


def set_a_method(shape: Write[Shape]):
    shape.scale = 2


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (change_a_constant, "constant"),
        (change_through_a_method, "(?s)read-only.*self.x, self.y ="),
        (keep_in_a_list, "kept in a list"),
        (set_a_method, "neither a field nor a property"),
    ],
)
def test_a_change_that_would_be_lost_is_refused(function, words):
    with pytest.raises(ecs.CompileError, match=words):
        ecs.World().add_processors(ecs.processor(function))


@njit
def bump_inner(shape):
    shape.inner.bump()


def test_a_change_to_a_method_or_to_what_it_reads_compiles_again(monkeypatch):
    @ecs.processor
    def grow(shape: Write[Shape]):
        bump_inner(shape)

    def count():
        world = ecs.World()
        (entity,) = world.spawn(1, Shape)
        world.add_processors(grow)
        world.step(1)
        return world.get(entity, Shape).inner.count

    def shrink(self):
        self.count -= 3

    assert count() == 1
    monkeypatch.setattr(Shape, "unit", None)  # It is not reached.
    with on_compile(pytest.fail):
        assert count() == 1
    monkeypatch.setitem(globals(), "GROWTH", 7)
    assert count() == 7
    monkeypatch.setattr(Inner, "bump", shrink)
    assert count() == -3
