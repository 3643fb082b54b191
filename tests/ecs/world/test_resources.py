"""Resources are live, and belong to one world."""

import numpy as np
import pytest

import ecs
from ecs import Write
from tests.ecs.kinds import Mass, Total, values


class Table(ecs.Resource):
    items: np.ndarray


@ecs.processor
def look_up(mass: Write[Mass], table: Table):
    mass.value = int(table.items.sum()) + len(table.items)


@pytest.fixture
def world():
    world = ecs.World()
    world.spawn(1, Mass)
    world.add_processors(look_up)
    return world


def result(world):
    world.step(dt=1)
    return values(world, world.query(Mass).entities())[0]


def test_a_missing_resource_stops_the_step_before_it_begins(world):
    with pytest.raises(ecs.MissingElementError, match=r"Table.*look_up.*add_resource"):
        world.step(dt=1)
    assert world.time.step == 0


def test_an_array_can_be_changed_or_replaced_between_steps(world):
    world.add_resource(Table(np.ones(2)))
    assert result(world) == 4
    world.resource(Table).items[0] = 11
    assert result(world) == 14
    world.resource(Table).items = np.ones(2000)[::2]
    assert result(world) == 2000
    world.resource(Table).items = np.ones((2, 3), np.int16)
    assert result(world) == 8


@pytest.mark.parametrize("whole", [False, True])
def test_an_array_can_be_replaced_between_processors(world, whole):
    @ecs.processor(compiled=False, before=look_up)
    def replace(table: Write[Table]):
        if whole:
            world.add_resource(Table(np.ones((2, 3), np.int16)))
        else:
            table.items = np.ones((2, 3), np.int16)

    world.add_resource(Table(np.ones(2)))
    world.add_processors(replace)
    assert result(world) == 8


def test_worlds_given_one_resource_do_not_share_it():
    first, second, table = ecs.World(), ecs.World(), Table(np.zeros(2))
    for world in (first, second):
        world.add_resource(table)
    first.resource(Table).items[0] = 1
    assert second.resource(Table).items.tolist() == [0, 0]


@pytest.mark.parametrize("compiled", [True, False])
def test_an_optional_resource_is_none_until_it_is_added(compiled):
    @ecs.processor(compiled=compiled)
    def copy_total(mass: Write[Mass], total: Total | None):
        mass.value = -1 if total is None else total.value

    world = ecs.World()
    world.spawn(1, Mass)
    world.add_processors(copy_total)
    assert result(world) == -1
    world.add_resource(Total(5))
    assert result(world) == 5


def test_resizing_an_array_in_place_cannot_crash_a_step(run_python):
    program = """
        import contextlib

        import numpy as np

        import ecs
        from tests.ecs.world.test_resources import Mass, Table, look_up, result

        world = ecs.World()
        world.spawn(1, Mass)
        world.add_resource(Table(np.ones(5_000_000)))  # So large that shrinking it unmaps the rest.
        world.add_processors(look_up)
        with contextlib.suppress(ValueError):
            world.resource(Table).items.resize(10)
        print(result(world) == 2 * len(world.resource(Table).items))
    """
    assert run_python(program) == "True\n"
