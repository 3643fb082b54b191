"""An index that is out of range is an error, unless a processor opts out."""

import re

import numpy as np
import pytest
from numba import njit

import ecs
from ecs import Array, Column, Write, f32, i32


class Slots(ecs.Fragment):
    way: i32 = 0
    index: i32 = 0
    items: Array[f32, 3] = (1, 2, 3)
    spare: Array[f32, 3] = (4, 5, 6)
    found: f32 = 0.0


class Table(ecs.Resource):
    cells: np.ndarray


@njit
def item_of(items, index):
    return items[index]


def fetch(slots: Write[Column[Slots]], table: Table):
    row = slots[0]
    if row.way == 0:
        row.found = row.items[row.index]
    elif row.way == 1:
        row.found = item_of(row.items, row.index)
    elif row.way == 2:
        row.found = table.cells[0, row.index]
    elif row.way == 3:
        row.found = slots[row.index].items[2]
    else:
        row.items[row.index] = row.found = 3


def fetched(way, index, debug=False, **options):
    world = ecs.World(debug=debug)
    first, *_ = world.spawn(3, Slots(way, index))
    world.add_resource(Table(np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])))
    world.add_processors(ecs.processor(fetch, **options))
    world.step(1)
    return world.get(first, Slots).found


@pytest.mark.parametrize(("way", "compiled"), [*((way, True) for way in range(5)), (0, False), (2, False), (3, False)])
def test_an_index_out_of_range_is_an_error(way, compiled):
    assert fetched(way, 2, compiled=compiled) == fetched(way, -1, compiled=compiled) == 3
    for index in (3, -4):
        with pytest.raises(ecs.ProcessorError, match="fetch") as caught:
            fetched(way, index, compiled=compiled)
        assert isinstance(caught.value.__cause__, IndexError)


def test_a_processor_may_opt_out_except_in_a_debug_world():
    assert [fetched(way, 3, checked=False) for way in range(3)] == [4, 4, 4]  # What lies next in memory.
    with pytest.raises(ecs.ProcessorError, match="IndexError"):
        fetched(1, 3, debug=True, checked=False)


class Heat(ecs.Fragment):
    value: f32 = 0.0


class Loss(ecs.Fragment):
    value: f32 = 0.0


def test_a_loop_over_a_columns_rows_is_still_vectorised(llvm_of):
    def cool(heats: Write[Column[Heat]], losses: Column[Loss]):
        for i in range(len(heats)):
            heats[i].value -= losses[i].value
        values = heats.value
        for i in range(len(heats)):
            values[i] *= losses.value[i]

    code = llvm_of(cool)
    assert re.search(r"fsub <\d+ x float>", code)
    assert re.search(r"fmul <\d+ x float>", code)
