"""Deposits are what one thread would have written, one at a time."""

import numba
import numpy as np
import pytest

import ecs
from ecs import Deposit, Write, f64, i32, i64

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
UFUNCS = np.add, np.minimum, np.maximum


class Drop(ecs.Fragment):
    at: ecs.Array[i32, 4]
    amount: f64 = 0.0
    operation: i32 = 0
    thread: i64 = 0


class Grids(ecs.Resource):
    line: np.ndarray
    plane: np.ndarray
    cube: np.ndarray
    more: np.ndarray
    scalar: f64 = 0.0


@ecs.processor
def rain(drop: Write[Drop], grids: Deposit[Grids]):
    i, j, k, m = drop.at
    if drop.operation == 0:
        grids.plane.add((i, j), drop.amount)
    elif drop.operation == 1:
        grids.plane.min((i, j), drop.amount)
    else:
        grids.plane.max((i, j), drop.amount)
    grids.line.add(i, 1)
    grids.cube.max((i, j, k), drop.amount > 0)
    grids.more.add((i, 1, k, m), drop.amount * 1j)
    drop.thread = numba.get_thread_id()


def new_grids():
    return Grids(np.zeros(5, "u1"), np.zeros((5, 4), "f4"), np.zeros((5, 4, 3), bool), np.zeros((5, 4, 3, 2), "c8"))


def rainy(count, processor=rain, **settings):
    rng, world = np.random.default_rng(0), ecs.World(max_rows=32, **settings)
    drops = Drop(
        rng.integers([-5, -4, -3, -2], [5, 4, 3, 2], (count, 4)), rng.normal(size=count), rng.integers(3, size=count)
    )
    world.spawn(count, drops)
    world.add_processors(processor)
    return world, world.add_resource(new_grids()), drops


def one_at_a_time(drops, steps):
    grids = new_grids()
    for _ in range(steps):
        i, j, k, m = drops.at.T
        for cell, amount, operation in zip(
            zip(i, j, strict=True), drops.amount.astype("f4"), drops.operation, strict=True
        ):
            grids.plane[cell] = UFUNCS[operation](grids.plane[cell], amount)
        np.add.at(grids.line, i, np.uint8(1))
        np.maximum.at(grids.cube, (i, j, k), drops.amount > 0)
        np.add.at(grids.more, (i, 1, k, m), (drops.amount * 1j).astype("c8"))
    return grids


def test_two_threads_give_the_bits_of_one_deposit_at_a_time(two_threads):
    world, grids, drops = rainy(20_000, threads=two_threads)
    threads = set()
    for _ in range(3):
        world.step(dt=1)
        threads.update(world.query(Drop).read(Drop).thread.tolist())
    assert (grids, threads) == (one_at_a_time(drops, 3), {0, 1})


def test_a_python_processor_deposits_alike():
    world, grids, drops = rainy(100, ecs.processor(rain.function, compiled=False))
    world.step(dt=1, steps=2)
    assert grids == one_at_a_time(drops, 2)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("at", [(5, 0, 0, 0), (-6, 0, 0, 0), (0, 4, 0, 0), (0, 0, -4, 0), (0, 0, 0, 2)])
def test_an_index_out_of_range_raises_and_nothing_is_deposited(at, compiled):
    world, grids, drops = rainy(40, ecs.processor(rain.function, compiled=compiled))
    stray = world.build().add(Drop(at)).commit()
    with pytest.raises(ecs.ProcessorError) as raised:
        world.step(dt=1)
    assert isinstance(raised.value.__cause__, IndexError) and grids == new_grids()
    world.destroy(stray)
    world.step(dt=1)
    assert grids == one_at_a_time(drops, 1)


def deposit_once(line, function, compiled=False):
    world = ecs.World()
    grids = world.add_resource(Grids(line, np.zeros((2, 2))))
    function.__annotations__["grids"] = Deposit[Grids]
    world.add_processors(ecs.processor(function, compiled=compiled, name="once"))
    world.step(dt=1)
    return grids.line


@pytest.mark.parametrize("dtype", [*INTEGERS, "f4", "f8", "?"])
def test_every_type_of_number_agrees_with_numpy(dtype):
    rng = np.random.default_rng(1)
    numbers = rng.integers(256, size=8 * 200, dtype=np.uint8).view(dtype)[:200]
    if dtype in ("f4", "f8", "?"):
        numbers = np.append(rng.normal(size=198).round(0 if dtype == "?" else 9), [np.nan, np.inf]).astype(dtype)
    cells, operations, expected = rng.integers(40, size=200), rng.integers(3, size=200), numbers[:40].copy()
    calls = list(zip(operations, cells, rng.permutation(numbers), strict=True))
    with np.errstate(invalid="ignore"):
        for operation, cell, number in calls:
            UFUNCS[operation].at(expected, cell, number)

    def replay(grids):
        for operation, cell, number in calls:
            (grids.line.add, grids.line.min, grids.line.max)[operation](cell, number)

    np.testing.assert_array_equal(deposit_once(numbers[:40].copy(), replay), expected)


def test_the_depositor_reads_the_old_values_and_the_next_processor_the_new():
    @ecs.processor(compiled=False)
    def double(drop: Drop, old: Grids, new: Deposit[Grids]):
        new.line.add(0, old.line[0])

    @ecs.processor(compiled=False)
    def look(drop: Write[Drop], grids: Grids):
        drop.amount = grids.line[0]

    world = ecs.World(max_rows=1)
    drops = world.spawn(3, Drop)
    world.add_resource(Grids([1.0]))
    world.add_processors(double, look)
    world.step(dt=1)
    assert world.get(drops, Drop).amount.tolist() == [4, 4, 4]


def test_deposits_follow_an_array_that_is_replaced():
    world, grids, drops = rainy(50)
    world.step(dt=1)
    grids.line = np.zeros(5, "u1")
    world.step(dt=1)
    assert grids.line.tolist() == one_at_a_time(drops, 1).line.tolist()


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda grids: grids.line.add(0, 0.5), "cannot take a deposit of f64"),
        (lambda grids: grids.line.max(0, 300), "does not fit"),
        (lambda grids: grids.line.add(0.0, 1), "whole numbers"),
        (lambda grids: grids.plane.add(0, 1), "one index for each dimension"),
        (lambda grids: grids.scalar.add(0, 1), "Sum"),
        (lambda grids: grids.lines.add(0, 1), "lines"),
    ],
)
def test_misuse_is_explained(function, complaint, compiled):
    with pytest.raises((ecs.CompileError, ecs.ProcessorError), match=complaint):
        deposit_once(np.zeros(2, "u1"), function, compiled)


def test_only_a_resource_takes_deposits():
    def wrong(drops: Deposit[Drop]): ...

    with pytest.raises((TypeError, ecs.CompileError), match="Resource"):
        ecs.World().add_processors(ecs.processor(wrong))
