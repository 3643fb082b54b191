"""`reset=True`."""

import math

import numpy as np

import ecs
from ecs import Column, Write, f32, i32


class Bid(ecs.Record):
    price: f32 = 9.0


class Board(ecs.Resource, reset=True):
    least: f32 = math.inf
    counts: ecs.Array[i32, 2] = (0, 7)
    grid: np.ndarray
    floor: np.ndarray = np.array([1.0, 2.0])
    bids: Column[Bid]


def watching(seen, change):
    @ecs.processor(compiled=False)
    def look_and_spoil(board: Write[Board]):
        seen.append(
            (board.least, *(each.tolist() for each in (board.counts, board.grid, board.floor, board.bids.price)))
        )
        board.least, board.counts[:], board.grid[:], board.floor[:], board.bids.price = 1, 1, 1, 5, 1
        change(board)

    return look_and_spoil


def test_each_step_begins_with_the_defaults_and_ends_with_its_own_values():
    world, grid = ecs.World(), np.ones((2, 1), np.int16)
    board = world.add_resource(Board(least=3, grid=grid, bids=[Bid(1), Bid(2)]))
    world.add_processors(watching(seen := [], lambda board: None))
    world.step(dt=1, steps=0)
    assert board.least == 3
    world.step(dt=1, steps=2)
    world.clone().step(dt=1)
    assert seen == [(math.inf, [0, 7], [[0], [0]], [1, 2], [9, 9])] * 3
    assert board.least == 1 and np.shares_memory(board.grid, grid)


def test_an_array_or_the_whole_resource_may_be_replaced_between_steps():
    beside = np.ones(64, np.uint8)

    def replace(board):
        board.grid, board.floor = beside[:3], np.ones(3)

    world = ecs.World()
    world.add_resource(Board(grid=np.ones((2, 2))))
    world.add_processors(watching(seen := [], replace))
    world.step(dt=1, steps=2)
    assert seen[1][2:4] == ([0, 0, 0], [0, 0, 0]) and beside.all()
    world.add_resource(Board(least=0))
    world.step(dt=1)
    assert seen[2][0] == math.inf


def test_a_world_with_no_processors_resets_too_and_other_resources_stay():
    class Kept(Board, reset=False):
        pass

    world = ecs.World()
    board, kept = world.add_resource(Board(least=1)), world.add_resource(Kept(least=1))
    world.step(dt=1)
    assert (board.least, kept.least) == (math.inf, 1)


def test_a_resource_that_a_processor_adds_resets_from_the_next_step():
    @ecs.processor(compiled=False)
    def add_once(world: ecs.World, time: ecs.Time):
        if time.step == 0:
            world.add_resource(Board(least=1))

    world = ecs.World()
    world.add_processors(add_once)
    world.step(dt=1, steps=2)
    assert world.resource(Board).least == math.inf
