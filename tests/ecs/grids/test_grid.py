"""A grid finds what brute force finds, and under a random order it is live."""

import gc
import os
import subprocess
import sys
from collections import Counter

import numba
import numpy as np
import pytest
from scipy import stats

import ecs
from ecs import Array, Cell, Entity, Lookup, Random, Write, i16, i32, i64, u8


class Mark(ecs.Fragment):
    value: i32 = 1


class Hidden(ecs.Tag, enableable=True):
    pass


class Board(ecs.Grid, none_of=[Hidden]):
    at: Cell
    mark: Mark


class Seen(ecs.Fragment):
    marks: Array[i64, 3]  # Here, in the Moore neighbourhood, and in von Neumann's.
    counts: Array[i64, 3]
    cells: Array[i64, 3]  # How many in von Neumann's, and the sum of their numbers by a loop and by index.
    empty: Cell
    picked: i32
    thread: i32


class Question(ecs.Resource):
    radius: int = 1
    centre: bool = False


def look(seen: Write[Seen], at: Cell, board: Board, question: Question, random: Random):
    here, square = board.here(at), board.moore(at, question.radius, question.centre)
    diamond = board.von_neumann((at.x, at.y), radius=question.radius, centre=question.centre)
    seen.marks[:] = 0
    for other in here:
        seen.marks[0] += other.mark.value
    for number, around in enumerate((square, diamond)):
        for other in around:
            seen.marks[1 + number] += other.mark.value
        seen.counts[1 + number] = len(around)
    seen.counts[0], seen.cells[0] = len(here), len(diamond.cells)
    for position, cell in enumerate(diamond.cells):
        again = diamond.cells[position]
        seen.cells[1] += cell.x + 1000 * cell.y
        seen.cells[2] += again.x + 1000 * again.y
    if board.empty_count:
        seen.empty = board.random_empty(random)
    if here:
        seen.picked = random.choice(here).mark.value
    seen.thread = numba.get_thread_id()


LOOK = {compiled: ecs.processor(look, compiled=compiled) for compiled in (True, False)}


def make_world(size, at, wrap=False, compiled=True, question=None, **settings):
    world = ecs.World(**settings)
    entities = world.spawn(len(at), Cell(*np.transpose(at)), Mark(np.arange(len(at)) ** 2 + 1), Seen)
    world.add_grid(Board, size=size, wrap=wrap)
    world.add_resource(question or Question)
    world.add_processors(LOOK[compiled])
    return world, entities


def reaches(centres, places, size, wrap, radius, centre):
    """For each centre and place: whether it is the same cell, in the square, and in the diamond."""
    gaps = abs(centres[:, None] - places) % size if wrap else abs(centres[:, None] - places)
    gaps = np.minimum(gaps, size - gaps) if wrap else gaps
    same = ~gaps.any(axis=2)
    return same, *((distance <= radius) & (centre | ~same) for distance in (gaps.max(axis=2), gaps.sum(axis=2)))


def check_against_brute_force(seed, compiled, most):
    random = np.random.default_rng(seed)
    size, wrap, centre = random.integers(1, random.choice([4, 12, 40]), 2), *map(bool, random.integers(0, 2, 2))
    radius, count = int(random.choice([0, 1, 1, 2, 2, 3, 7, 2**62])), random.integers(1, most)
    at = random.integers(-2 * size * wrap, size * (1 + 2 * wrap), (count, 2))
    world, entities = make_world(size, at, wrap, compiled, Question(radius, centre), max_rows=64)
    hidden = random.random(count) < random.choice([0, 0.3])
    world.add(entities[hidden], Hidden)
    world.step(dt=1)

    seen, marks, places = world.get(entities, Seen), world.get(entities, Mark).value, np.argwhere(np.ones(size))
    found = reaches(at, at, size, wrap, radius, centre)
    for kind, near in enumerate(found):
        near = near & ~hidden & ~np.eye(count, dtype=bool)
        assert np.array_equal(seen.marks[:, kind], near @ marks.astype(int))
        assert np.array_equal(seen.counts[:, kind], near.sum(axis=1))
    in_diamond = reaches(at, places, size, wrap, radius, centre)[2]
    assert np.array_equal(seen.cells.T, [in_diamond.sum(axis=1), *[in_diamond @ (places @ (1, 1000))] * 2])

    board, counts = world.grid(Board), np.zeros(size, int)
    np.add.at(counts, tuple((at[~hidden] % size).T), 1)
    assert np.array_equal(board.counts(), counts)
    assert counts.all() or not counts[seen.empty.x, seen.empty.y].any()
    cell = tuple(at[0])
    given = board.here(cell), board.moore(cell, radius, centre), board.von_neumann(Cell(*cell), radius, centre)
    for handles, near in zip(given, found, strict=True):
        assert sorted(each.index for each in handles) == [each.index for each in entities[near[0] & ~hidden]]
    assert board.is_empty(cell) == (not len(given[0]))


def test_compiled_code_finds_what_brute_force_does():
    for seed in range(60):
        check_against_brute_force(seed, True, 600)


def test_python_finds_what_brute_force_does():
    for seed in range(20):
        check_against_brute_force(seed, False, 8)


def test_a_neighbourhood_of_thousands_of_occupied_cells():
    at = np.argwhere(np.ones((45, 45)))
    world, entities = make_world((45, 45), at, wrap=True, question=Question(22))
    world.step(dt=1)
    assert (world.get(entities, Seen).counts[:, 1] == len(at) - 1).all()


@pytest.mark.parametrize("side", [3, 12])  # On the larger, some find a cell by trying and the rest by counting.
def test_each_empty_cell_and_each_occupant_is_as_likely_as_another(side):
    places = np.argwhere(np.ones((side, side)))
    world, _ = make_world((side, side), np.repeat(np.delete(places, [0, 4, -1], axis=0), [3] + [1] * (side**2 - 4), 0))
    askers = world.spawn(6000, Cell(0, 1), Seen)
    world.step(dt=1)
    seen = world.get(askers, Seen)
    empties, picks = Counter(zip(seen.empty.x, seen.empty.y, strict=True)), Counter(seen.picked)
    assert set(empties) == set(map(tuple, places[[0, 4, -1]])) and set(picks) == {1, 2, 5}
    assert min(stats.chisquare(list(each.values())).pvalue for each in (empties, picks)) > 1e-4


def test_threads_change_nothing(two_threads):
    at, results = np.random.default_rng(0).integers(0, 90, (20_000, 2)), []
    for threads in (1, two_threads):
        world, entities = make_world((90, 90), at, threads=threads, max_rows=512)
        world.step(dt=1, steps=2)
        results.append(np.asarray(world.get(entities, Seen)))
    assert set(results[1]["thread"]) == {0, 1}
    assert all(np.array_equal(results[0][name], results[1][name]) for name in ("marks", "empty", "picked"))


def test_a_live_grid_allows_a_turn_that_lacks_its_optional_cell():
    @ecs.processor(parallel=False, order="random")
    def leave(mark: Write[Mark], at: Write[Cell] | None, board: Board):
        if at is not None:
            mark.value, at.x = len(board.here((0, 0))), 1

    world = ecs.World()
    placed, _ = world.spawn(4, Mark, Cell), world.spawn(4, Mark)
    world.add_grid(Board, size=(2, 1))
    world.add_processors(leave)
    world.step(dt=1)
    assert sorted(world.get(placed, Mark).value) == [0, 1, 2, 3]


def test_a_grid_goes_with_the_last_processor_that_takes_it():
    world, (first, _) = make_world((300, 300), [(0, 0), (0, 0)], compiled=False)
    reader = world.grid(Board)
    assert world.memory().spaces >= 4 * 300 * 300
    world.remove_processors("look")
    assert world.memory().spaces == 0
    assert first in list(reader.here((0, 0)))


def test_a_grid_follows_every_change_between_steps():
    world, (first, second) = make_world((5, 5), [(0, 0), (1, 1)])

    def seen():
        world.step(dt=1)
        return world.get(first, Seen).marks[1]

    assert seen() == 2
    world.set(second, Mark(7))
    assert seen() == 7
    third = world.spawn(1, Cell(0, 1), Mark(10))[0]  # Of a new archetype.
    assert seen() == 17
    world.add(third, Hidden)
    assert seen() == 7
    assert "Board  [grid]" in repr(world.inspect(first)) and not world.inspect(third).grids
    world.disable(third, Hidden)
    world.set(second, Cell(4, 4))
    assert seen() == 10
    world.add_grid(Board, size=(5, 5), wrap=True)
    assert seen() == 17
    world.destroy(third)
    assert seen() == 7


class Turn(ecs.Fragment):
    number: i64
    saw: i64
    shoved: Entity
    to: Cell


class Clock(ecs.Resource):
    turns: i64 = 0


def shove(
    turn: Write[Turn],
    at: Write[Cell],
    board: Board,
    cells: Write[Lookup[Cell]],
    marks: Write[Lookup[Mark]],
    clock: Write[Clock],
    random: Random,
):
    """Push a neighbour to an empty cell and add to its mark, and then step to any cell."""
    turn.number, turn.saw, turn.shoved = clock.turns, 0, Entity()
    clock.turns += 1
    for other in board.moore(at, centre=True):
        turn.saw += other.mark.value * (1 + other.at.x)
        turn.shoved = other.entity
    if turn.shoved.is_set:
        turn.to = board.random_empty(random)
        cells[turn.shoved].move_to(turn.to)
        marks[turn.shoved].value += 1
    at.x = (at.x + 1) % board.width


SHOVE = {
    compiled: ecs.processor(shove, parallel=False, order="random", compiled=compiled) for compiled in (True, False)
}


def shoving(compiled=True, count=60, size=(8, 7), **settings):
    world, random = ecs.World(max_rows=16, **settings), np.random.default_rng(3)
    entities = world.spawn(count, Cell(*random.integers(0, size, (count, 2)).T), Mark(np.arange(count)), Turn)
    world.add_grid(Board, size=size)
    world.add_resource(Clock)
    world.add_processors(SHOVE[compiled])
    return world, entities


def test_under_a_random_order_each_finds_the_others_as_the_earlier_ones_left_them():
    world, entities = shoving()
    for _ in range(10):
        cells, marks = world.get(entities, Cell), world.get(entities, Mark).value
        at = np.transpose([cells.x, cells.y])
        world.step(dt=1)
        turns = world.get(entities, Turn)
        for me in np.argsort(turns.number):
            near = (abs(at - at[me]).max(axis=1) <= 1) & (np.arange(len(at)) != me)
            assert turns.saw[me] == near @ (marks * (1 + at[:, 0]))
            if near.any():
                other, to = list(entities).index(turns[me].shoved), (turns.to.x[me], turns.to.y[me])
                assert near[other] and not (at == to).all(axis=1).any()
                at[other], marks[other] = to, marks[other] + 1
            at[me, 0] = (at[me, 0] + 1) % 8


def test_python_a_snapshot_and_a_clone_go_on_alike(tmp_path):
    (world, entities), (python, _) = shoving(), shoving(compiled=False)
    for each in (world, python):
        each.step(dt=1, steps=2)
    world.save(tmp_path / "world")
    loaded, twin = ecs.World.load(tmp_path / "world", elements=[Mark, Turn, Clock, Hidden]), world.clone()
    loaded.add_processors(SHOVE[True])
    for each in (world, python, loaded, twin):
        each.step(dt=1, steps=2)
    assert world.digest() == loaded.digest() == twin.digest()
    assert np.array_equal(python.get(entities, Turn), world.get(entities, Turn))
    twin.add_grid(Board, size=(8, 7), wrap=True)
    assert twin.digest() != world.digest()


def test_the_jit_off_goes_on_alike():
    program = "from tests.ecs.grids.test_grid import shoving; w, _ = shoving(); w.step(1, 2); print(w.digest())"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    world, _ = shoving()
    world.step(dt=1, steps=2)
    assert printed.stdout.strip() == str(world.digest()), printed.stderr


@pytest.mark.parametrize("compiled", [True, False])
def test_an_entity_outside_is_named_and_the_world_goes_on_once_it_is_back(compiled):
    world, entities = make_world((4, 3), [(0, 0), (1, 3), (1, 1)], compiled=compiled)
    for _ in range(2):
        with pytest.raises(ecs.ProcessorError, match=r"is at \(1, 3\), which is outside a grid of 4 by 3") as caught:
            world.step(dt=1)
        assert str(entities[1]) in str(caught.value) and isinstance(caught.value.__cause__, IndexError)
    world.set(entities[1], Cell(1, 0))
    world.step(dt=1)
    assert world.get(entities, Seen).counts[:, 1].tolist() == [2, 2, 2]
    world.spawn(1, Cell(-1, 0), Seen)  # It asks, and is no member.
    with pytest.raises(ecs.ProcessorError, match=r"no cell at \(-1, 0\).*contains"):
        world.step(dt=1)


def test_stepping_outside_in_a_turn_is_an_error_at_once():
    @ecs.processor(parallel=False, order="random", compiled=False)
    def wander(at: Write[Cell], board: Board):
        assert board.contains(at) and not board.contains((at.x, board.height))
        assert board.contains(board.of(Entity()).moore(at).cells[-1])
        at.y = board.height

    world = ecs.World()
    entities = world.spawn(5, Cell, Mark)
    world.add_grid(Board, size=(2, 2))
    world.add_processors(wander)
    with pytest.raises(ecs.ProcessorError, match=r"is at \(0, 2\)"):
        world.step(dt=1)
    assert world.get(entities, Cell).y.sum() == 2


@pytest.mark.parametrize("compiled", [True, False])
def test_a_full_grid_has_no_empty_cell(compiled):
    world, _ = shoving(compiled, count=2, size=(1, 1))
    with pytest.raises(ecs.ProcessorError, match="Board has no empty cell"):
        world.step(dt=1)


def test_a_cell_may_be_any_fragment_of_whole_numbers_and_sparse():
    class Home(ecs.Fragment, sparse=True):
        rent: float
        y: u8
        x: i16

    class Homes(ecs.Grid):
        home: Home

    world = ecs.World()
    entities = world.spawn(3, Mark)
    world.add(entities[:2], Home(y=[200, 0], x=[-1, 2]))
    world.add_grid(Homes, size=(10, 201), wrap=True)
    assert list(world.grid(Homes).here((9, 200))) == [entities[0]]
    assert world.grid(Homes).counts().sum() == 2


def test_memory_is_counted_and_a_kept_view_outlives_its_world():
    kept = []

    @ecs.processor(compiled=False)
    def keep(board: Board):
        kept.append(board)

    world = ecs.World()
    world.spawn(3, Cell(1, 1), Mark(5))
    assert world.memory().spaces == 0
    world.add_grid(Board, size=(1000, 1000))
    world.add_processors(keep)
    world.step(dt=1)
    assert 4e6 < world.memory().spaces < 4.1e6
    del world
    gc.collect()
    assert [each.mark.value for each in kept[0].moore((0, 0))] == [5, 5, 5]


def test_mistakes_name_their_cure():
    class Point(ecs.Fragment):
        x: float
        y: float

    with pytest.raises(TypeError, match="use a Space"):
        type("Bad", (ecs.Grid,), {"__annotations__": {"at": Point}})
    with pytest.raises(TypeError, match=r"give it to world\.add_grid"):
        type("Bad", (Board,), {}, size=(3, 3))
    with pytest.raises(TypeError, match="not constructed"):
        Board()
    world = ecs.World()
    world.add_resource(Question)
    world.add_processors(LOOK[True])
    with pytest.raises(ecs.ProcessorError, match=r"world\.add_grid\(Board, size="):
        world.step(dt=1)
    with pytest.raises(ValueError, match=r"world\.add_grid\(Board, size="):
        world.grid(Board)
    for size in (5, (5,), (0, 5), (2.5, 5), "ab", (2**16, 2**16)):
        with pytest.raises(ValueError, match=r"size=\(100, 100\)|use a Space"):
            world.add_grid(Board, size=size)
    with pytest.raises(ValueError, match="True or False"):
        world.add_grid(Board, size=(5, 5), wrap=(5, 5))
    with pytest.raises(TypeError, match="subclass of Grid"):
        world.add_grid(Cell, size=(5, 5))
    world.add_grid(Board, size=(5, 5))
    for arguments, error in {((0.5, 1), 1): TypeError, ((0, 1), 1.5): TypeError, ((0, 1), -1): ValueError}.items():
        with pytest.raises(error, match=r"whole number|negative"):
            world.grid(Board).moore(*arguments)
