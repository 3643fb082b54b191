import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ecs
from ecs import Entity, Gather, Row, Write, f32, i64
from systems import spatial


class Spot(ecs.Fragment):
    x: f32 = 0.0
    y: f32 = 0.0
    radius: f32 = 0.0


class Found(ecs.Fragment):
    count: i64 = 0
    rows: i64 = 0
    indices: i64 = 0
    squares: float = 0.0
    row: i64 = 0


@ecs.processor(all_of=[Found])
def index(spots: Gather[Spot], entities: Gather[Entity], grid: Write[spatial.NeighbourGrid]) -> None:
    spatial.rebuild(grid, spots, entities)


@ecs.processor
def search(found: Write[Found], spot: Spot, row: Row, grid: spatial.NeighbourGrid) -> None:
    found.row = row
    for other in spatial.neighbours(grid, spot.x, spot.y, spot.radius):
        found.count += 1
        found.rows += other.row**2
        found.indices += other.entity.index
        found.squares += other.dx**2 + other.dy**2


def searched(grid, points, radius):
    world = ecs.World(max_rows=64)
    world.add_resource(grid)
    handles = world.spawn(len(points), Spot(*points.T, radius), Found)
    world.add_processors(index, search)
    world.step(1.0)
    return handles, world.get(handles, Found)


def eighths(low, high):
    """Exact in float32, so that brute force agrees about a neighbour on the very edge."""
    return st.integers(int(low * 8), int(high * 8)).map(lambda value: value / 8)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    corner=st.tuples(eighths(-500, 500), eighths(-500, 500)),
    size=st.tuples(*[eighths(0.25, 12) | eighths(12, 3000)] * 2),
    cell=eighths(0.125, 6),
    radius=eighths(0, 4) | eighths(4, 300),
    periodic=st.booleans(),
    count=st.integers(1, 300),
)
@example(corner=(0, 0), size=(2.5, 1.5), cell=1, radius=1, periodic=True, count=100)  # Under three cells wide.
@example(corner=(0, 0), size=(10.375, 7.625), cell=1, radius=1, periodic=True, count=300)  # No multiple of the radius.
@example(corner=(-20.5, -3.25), size=(10, 10), cell=1, radius=1, periodic=True, count=300)  # A negative origin.
@example(corner=(-20.5, -3.25), size=(2.5, 10.375), cell=1, radius=1, periodic=False, count=300)
def test_neighbours_are_those_that_brute_force_finds(corner, size, cell, radius, periodic, count):
    random, size = np.random.default_rng(count), np.array(size)
    clusters = random.uniform(-0.3, 1.3, (5, 2)) * size  # Some lie outside the bounds.
    points = np.round((corner + clusters[random.integers(5, size=count)] + random.normal(0, 2, (count, 2))) * 8) / 8
    handles, found = searched(spatial.make_grid((*corner, *(corner + size)), cell, count, periodic), points, radius)

    offsets = points[None] - points[:, None]
    if periodic:
        offsets -= size * np.round(offsets / size)
    squares = (offsets**2).sum(axis=2)
    near = squares <= radius**2
    assert found["count"].tolist() == near.sum(axis=1).tolist()
    assert found["rows"].tolist() == (near @ found["row"] ** 2).tolist()
    assert found["indices"].tolist() == (near @ handles.index.astype(np.int64)).tolist()
    assert found["squares"] == pytest.approx((near * squares).sum(axis=1), rel=1e-5)


def test_points_that_are_not_numbers_are_nobodys_neighbours():
    points = np.array([(1, 1), (1.5, 1), (np.nan, 1), (1, np.inf), (-1e30, 1e30)])
    _, found = searched(spatial.make_grid((0, 0, 4, 4), 1, 5), points, 1)
    assert found["count"].tolist() == [2, 2, 0, 0, 1]


def test_too_many_points_raise():
    with pytest.raises(ecs.ProcessorError) as caught:
        searched(spatial.make_grid((0, 0, 4, 4), 1, capacity=2), np.ones((3, 2)), 1)
    assert "capacity" in str(caught.value.__cause__)


class Value(ecs.Fragment):
    own: f32 = 0.0


class Heard(ecs.Fragment):
    total: f32 = 0.0


class Asleep(ecs.Tag, sparse=True):
    pass


@ecs.processor(none_of=[Asleep])
def index_all(spots: Gather[Spot], entities: Gather[Entity], grid: Write[spatial.NeighbourGrid]) -> None:
    spatial.rebuild(grid, spots, entities)


def by_row(heard: Write[Heard], spot: Spot, values: Gather[Value], grid: spatial.NeighbourGrid):
    for other in spatial.neighbours(grid, spot.x, spot.y, 0.5):
        heard.total += values[other.row].own


def total_near(grid, spot, values):
    return sum(values[other.row].own for other in spatial.neighbours(grid, spot.x, spot.y, 0.5))


def in_a_helper(heard: Write[Heard], spot: Spot, values: Gather[Value], grid: spatial.NeighbourGrid):
    heard.total += total_near(grid, spot, values)


def unpacked(heard: Write[Heard], spot: Spot, values: Gather[Value], grid: spatial.NeighbourGrid):
    for _, theirs, _, _ in spatial.neighbours(grid, spot.x, spot.y, 0.5):
        heard.total += values[theirs].own


def compared(heard: Write[Heard], spot: Spot, value: Value, row: Row, grid: spatial.NeighbourGrid):
    for other in spatial.neighbours(grid, spot.x, spot.y, 0.5):
        heard.total += value.own * (other.row == row)


def by_handle(
    heard: Write[Heard], spot: Spot, values: Gather[Value], lookup: ecs.Lookup[Value], grid: spatial.NeighbourGrid
):
    for entity, _, _, _ in spatial.neighbours(grid, spot.x, spot.y, 0.5):
        heard.total += lookup[entity].own + 0 * values[0].own


def rows_kept_apart(heard: Write[Heard], spot: Spot, row: Row, values: Gather[Value], grid: spatial.NeighbourGrid):
    for other in spatial.neighbours(grid, spot.x, spot.y, 0.5):
        heard.total += values[row].own * (other.row >= 0)


def listeners(function, compiled=False, max_rows=2):
    """Four that stand apart, so each hears only itself."""
    world = ecs.World(max_rows=max_rows)
    world.destroy(world.spawn(1, Spot))  # A bystander's archetype comes first.
    world.add_resource(spatial.make_grid((0, 0, 9, 9), 1, capacity=6))
    world.add_processors(index_all, ecs.processor(function, compiled=compiled, none_of=[Asleep]))
    return world, world.spawn(4, Spot([1, 2, 3, 4]), Value([10, 20, 30, 40]), Heard)


@pytest.mark.parametrize(
    ("function", "compiled"), [(by_row, True), *((each, False) for each in (by_row, in_a_helper, unpacked, compared))]
)
def test_a_grid_is_refused_with_the_rows_of_another_query(function, compiled):
    world, four = listeners(function, compiled)
    bystander = world.spawn(1, Spot(8))
    with pytest.raises(ecs.ProcessorError, match=r"rows of its NeighbourGrid are not those of its query.*Lookup"):
        world.step(1.0)
    assert not world.get(four, Heard).total.any()
    world.add([bystander[0], four[0]], Asleep)
    world.step(1.0)
    assert world.get(four, Heard).total.tolist() == [0, 20, 30, 40]


@pytest.mark.parametrize("function", [by_handle, rows_kept_apart])
def test_a_grid_of_another_query_may_be_used_if_the_rows_are_not_mixed(function):
    world, four = listeners(function)
    world.spawn(1, Spot(8))
    world.step(1.0)
    assert world.get(four, Heard).total.tolist() == [10, 20, 30, 40]


def test_a_grid_that_is_out_of_date_is_refused_unless_rows_were_only_added():
    world, four = listeners(by_row)
    world.step(1.0)
    world.remove_processors(index_all)
    newcomer = world.spawn(1, Spot(4), Value(50), Heard)
    world.step(1.0)
    assert world.get(newcomer[0], Heard).total == 40
    world.destroy([newcomer[0], four[3]])
    with pytest.raises(ecs.ProcessorError, match=r"row 3 is .* there, and does not exist here"):
        world.step(1.0)


def test_rows_that_change_places_inside_a_chunk_are_noticed():
    world, four = listeners(by_row, max_rows=4)
    world.step(1.0)
    world.remove_processors(index_all)
    world.step(1.0)
    world.set(four, Value([10, 30, 20, 40]))
    world.sort(Value)
    with pytest.raises(ecs.ProcessorError, match="row 1 is"):
        world.step(1.0)
