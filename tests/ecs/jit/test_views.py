"""A view means the same compiled and in Python."""

import numpy as np
import pytest

import ecs
from ecs.elements.addresses import address_of
from ecs.elements.fields import Number
from ecs.jit.inline_calls import specialised
from ecs.jit.instructions.primitives import load_i64, store_i64
from ecs.jit.values.markers import FieldMarker, load, raise_about, read_field, refer, size_of, store
from ecs.jit.views import Counter, IterableView, View, with_state


class Pair(ecs.Record):
    left: ecs.i32 = 1
    right: ecs.f64 = 2.0


PAIR = FieldMarker(Pair._schema_)


@specialised
def weight(value):
    if isinstance(value, Number):
        return lambda value: value
    return lambda value: value.left + value.right


class Tally(View):
    _state: Counter

    def count(self, by=1):
        self._state.position += by
        return self._state.position


class Wrapped(View):
    _pair: Pair

    def __getattr__(self, name):
        return read_field(self._pair, name)


class Pairs(IterableView):
    _of: FieldMarker
    _address: int
    _count: int

    def __len__(self):
        return self._count

    def __getitem__(self, index):
        if index >= self._count:
            raise_about(IndexError, "no such {0}", self._of)
        return load(self._of, self._address + index * size_of(self._of))

    def __setitem__(self, index, value):
        store(self._of, self._address + index * size_of(self._of), value)

    @property
    def first(self):
        return Wrapped(refer(self._of, self._address))

    @with_state(Counter)
    def tally(self, state, start):
        state.position = start
        return Tally(state)


class Doubles(IterableView):
    _scratch_bytes_ = 8
    _limit: int

    def _start_(self, cursor, scratch):
        cursor.position = scratch
        store_i64(scratch, 1)

    def _advance_(self, cursor):
        store_i64(cursor.position, 2 * load_i64(cursor.position))
        return load_i64(cursor.position) < self._limit

    def _item_(self, cursor):
        return load_i64(cursor.position)


def use(memory, last):
    pairs = Pairs(PAIR, address_of(memory), 3)
    pairs[1] = Pair(10, 0.5)
    total, products, tally = 0.0, 0, pairs.tally(5)
    for pair in pairs:
        total += weight(pair) + weight(100)
        tally.count()
    for outer in Doubles(9):
        for inner in Doubles(5):
            products += outer * inner
    return total, products, tally.count(by=2), pairs.first.right, bool(pairs), pairs[last].left


@pytest.mark.parametrize("function", [use, ecs.kernel(use)], ids=["python", "compiled"])
def test_members_methods_operators_and_loops(function):
    memory = Pair(np.array([1, 2, 3]))._data
    assert function(memory, 2) == (318.5, 84, 10, 2.0, True, 3)
    with pytest.raises(IndexError, match="no such Pair"):
        function(memory, 3)
