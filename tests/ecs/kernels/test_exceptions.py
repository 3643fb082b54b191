"""No exception is lost, on any thread, and the first is the one raised."""

import numba
import numpy as np
import pytest

import ecs
from ecs import Commands, Write
from tests.ecs.kinds import Flag, Link, Mass

FINE, EARLY, LATE = range(3)  # In a Link's value: which processor fails on this entity.


class TooHeavyError(Exception):
    pass


class Grid(ecs.Resource):
    cells: np.ndarray


@ecs.processor
def early(mass: Mass, link: Link, commands: Commands):
    commands.spawn(Flag)
    if link.value == EARLY:
        raise TooHeavyError(mass.value, numba.get_thread_id())


@ecs.processor
def late(mass: Mass, link: Link):
    if link.value == LATE:
        raise KeyError(mass.value)


def failure_of(world):
    with pytest.raises(ecs.ProcessorError) as caught:
        world.step(dt=1)
    return caught.value


def failing_at(failures, processors=(early, late), max_rows=4, **settings):
    world, fates = ecs.World(max_rows=max_rows, **settings), np.full(32 * max_rows, FINE)
    fates[list(failures)] = list(failures.values())
    entities = world.spawn(len(fates), Mass(np.arange(len(fates))), Link(fates))
    world.add_processors(processors)
    return world, entities


def test_within_a_large_chunk_an_earlier_processor_comes_before_an_earlier_row():
    world, entities = failing_at({1: LATE, 3000: EARLY, 3001: EARLY}, max_rows=4000, debug=True)
    error = failure_of(world)
    assert (type(error.__cause__), error.__cause__.args[0]) == (TooHeavyError, 3000)
    assert str(entities[3000]) in str(error)


def test_an_exception_on_either_thread_reaches_the_caller(two_threads):
    threads = set()
    for row in range(0, 128, 5):
        error = failure_of(failing_at({row: EARLY}, threads=two_threads)[0])
        assert "'early'" in str(error)
        assert type(error.__cause__) is TooHeavyError
        assert error.__cause__.args[0] == row
        threads.add(error.__cause__.args[1])
    assert threads == {0, 1}


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("threads", [1, 2])
def test_the_first_in_processor_chunk_row_order_is_raised(fuse, threads):
    rng = np.random.default_rng(0)
    for _ in range(15):
        failures = {int(row): int(rng.choice([EARLY, LATE, LATE])) for row in rng.integers(0, 128, 4)}
        which, row = min((which, row) for row, which in failures.items())
        cause = failure_of(failing_at(failures, fuse=fuse, threads=threads)[0]).__cause__
        assert (type(cause), cause.args[0]) == (TooHeavyError if which == EARLY else KeyError, row)


@pytest.mark.parametrize("compiled", [True, False])
def test_the_phases_commands_are_dropped_the_clock_stays_and_the_world_goes_on(compiled):
    world, entities = failing_at({}, [early, ecs.processor(late.function, compiled=compiled)])
    world.step(dt=0.5)
    world.set(entities[100], Link(LATE))
    assert failure_of(world).__cause__.args == (100,)
    assert (world.query(Flag).count(), world.time) == (128, ecs.Time(0.5, 0.5, 1))
    world.destroy(entities[100])
    world.step(dt=1)
    assert (world.query(Flag).count(), world.time.step, world.dropped) == (128 + 127, 2, 0)


@pytest.mark.parametrize("index", [0, 999])
def test_an_exception_inside_a_functions_own_prange_is_not_lost(two_threads, index):
    @numba.njit
    def checked(value):
        if value < 0:
            raise TooHeavyError("negative")
        return value

    @ecs.processor
    def check(grid: Write[Grid]):
        cells = grid.cells
        for i in numba.prange(len(cells)):
            cells[i] = checked(cells[i]) + numba.get_thread_id()

    world = ecs.World(threads=two_threads)
    cells = world.add_resource(Grid(np.zeros(1000))).cells
    world.add_processors(check)
    world.step(dt=1)
    assert set(cells) == {0, 1}
    cells[index] = -1
    assert type(failure_of(world).__cause__) is TooHeavyError


def test_division_by_zero_raises():
    @ecs.processor
    def divide(mass: Write[Mass]):
        mass.value = 100 // mass.value

    assert isinstance(failure_of(failing_at({}, [divide])[0]).__cause__, ZeroDivisionError)


def test_an_exception_class_with_its_own_constructor_keeps_its_message():
    class OverloadError(Exception):
        def __init__(self, mass):
            super().__init__(f"{mass} kg is too much")

    @ecs.processor
    def weigh(mass: Mass):
        if mass.value == 5:
            raise OverloadError(mass.value)

    cause = failure_of(failing_at({}, [weigh])[0]).__cause__
    assert (type(cause), str(cause)) == (OverloadError, "5 kg is too much")


def test_a_debug_world_checks_bounds_in_helpers_too_and_names_the_entity():
    @numba.njit
    def cell(cells, index):
        return cells[index]

    @ecs.processor
    def sample(mass: Write[Mass], grid: Grid):
        mass.value = int(cell(grid.cells, mass.value))

    world, entities = failing_at({}, [sample], debug=True)
    world.add_resource(Grid(np.zeros(70)))
    error = failure_of(world)
    assert isinstance(error.__cause__, IndexError)
    assert str(entities[70]) in str(error)


def test_a_debug_world_checks_the_bounds_of_a_gather():
    @ecs.processor
    def next_one(mass: Write[Mass], row: ecs.Row, before: ecs.Gather[Mass]):
        mass.value = before[row + 1].value

    world, entities = failing_at({}, [next_one], debug=True)
    error = failure_of(world)
    assert isinstance(error.__cause__, IndexError)
    assert str(entities[-1]) in str(error)


@pytest.mark.parametrize("fuse", [True, False])
def test_a_change_is_seen_again_if_the_phase_that_saw_it_failed(fuse):
    world, entities = failing_at({0: LATE}, [ecs.processor(early.function, changed=[Mass]), late], fuse=fuse)
    failure_of(world)
    world.set(entities[0], Link(FINE))
    world.step(dt=1, steps=2)
    assert world.query(Flag).count() == 128


def test_a_change_is_seen_again_if_an_observer_sets_something_and_then_prevents_the_flush():
    @ecs.processor(changed=[Mass], compiled=False)
    def doom(entity: ecs.Entity, commands: Commands):
        commands.destroy(entity)

    @ecs.observer(removed=Link, compiled=False)
    def object_once(entity: ecs.Entity, world: ecs.World):
        if world.get(entity, Link).value == EARLY:
            world.set(entity, Link(FINE))
            raise KeyError

    world, _ = failing_at({0: EARLY}, [doom, object_once], max_rows=1)
    failure_of(world)
    assert len(world) == 32
    world.step(dt=1)
    assert len(world) == 0
