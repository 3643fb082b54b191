"""Walking in a world of one's own."""

import numba
import numpy as np
import pytest
from shapely import LineString, Point, box

import ecs
from ecs import Column, Write
from systems import crowd, spatial
from systems.crowd.walking.models.registry import BUILT_IN

DT = 0.05


@crowd.model("heedless")
def heedless(velocity: Write[crowd.Velocity], heading: crowd.Heading, walker: crowd.Walker) -> None:
    velocity.x, velocity.y = walker.desired_speed * heading.x, walker.desired_speed * heading.y


class Held(ecs.Fragment):
    speed: float = np.inf
    gap_factor: float = 1.0
    stands: bool = False


@ecs.processor(group="walk.limits")
def hold(limit: Write[crowd.SpeedLimit], held: Held) -> None:
    limit.lower(held.speed)
    limit.lower(held.speed + 1)
    limit.widen_gap(held.gap_factor)
    if held.stands:
        limit.stand()


def walking(plan=None, world=None, **options):
    world = ecs.World() if world is None else world
    crowd.add_walking(world, plan, **options)
    world.add_processors(hold)
    return world


def eastward(world, x, y, *elements):
    return world.spawn(np.broadcast(x, y).size, crowd.Walker, crowd.Position(x, y), crowd.Heading(1, 0), *elements)


def closest(world, people):
    at = world.get(people, crowd.Position)
    return np.sort(abs((points := at.x + 1j * at.y)[:, None] - points))[:, 1].min()


@pytest.mark.parametrize("model", [*BUILT_IN, "heedless"])
def test_every_model_keeps_to_a_limit_for_as_long_as_it_is_set(model):
    world = walking(model=model)
    people = eastward(world, 0, [0, 20, 40], Held(speed=[np.inf, 0.5, np.inf], stands=[False, False, True]))
    world.step(DT, 80)
    assert world.get(people, crowd.Velocity).x == pytest.approx([1.34, 0.5, 0], abs=0.01)
    assert world.get(people, crowd.Heading).x.tolist() == [1, 1, 1]
    world.remove(people, Held)
    world.step(DT, 80)
    assert world.get(people, crowd.Velocity).x == pytest.approx([1.34] * 3, abs=0.01)


def test_a_limit_that_is_set_after_walking_holds_for_the_next_step_alone():
    world = walking()
    (person,) = eastward(world, 0, 0)
    world.set(person, crowd.SpeedLimit(0.25))
    speeds = [world.step(DT) or world.get(person, crowd.Intent).speed for _ in range(2)]
    assert speeds == pytest.approx([0.25, 1.34])


def test_a_velocity_is_what_the_walls_allowed_and_not_what_the_model_asked_for():
    world = walking(box(0, 0, 3, 3), model="heedless")
    (person,) = eastward(world, 1, 1.5)
    world.step(DT, 60)
    assert 2.7 < world.get(person, crowd.Position).x < 3
    assert world.get(person, crowd.Velocity).x == pytest.approx(0, abs=1e-3)


def gaps_behind_slow_walkers(model):
    world, gaps = walking(box(0, 0, 60, 0.5) | box(0, 5, 60, 5.5), model=model), []
    for y, factor in ((0.25, 1), (5.25, 2)):
        gaps.append(eastward(world, [1, 5], y, Held(speed=[np.inf, 0.8], gap_factor=factor)))
    world.step(DT, 400)
    return [np.ptp(world.get(pair, crowd.Position).x) - 0.34 for pair in gaps]


def test_a_wider_gap_keeps_a_follower_further_back():
    assert gaps_behind_slow_walkers("collision_free_speed") == pytest.approx([0.52, 1.04], abs=0.05)
    # The default model keeps up to twice its time gap in a passage for one.
    usual, wider = gaps_behind_slow_walkers("look_ahead")
    assert 0.52 < usual < 1.04 < wider < 2.08


def test_a_heading_that_is_written_just_before_walking_is_followed_in_that_step():
    @ecs.processor(before=[crowd.walk], compiled=False)
    def turn_north(headings: Write[Column[crowd.Heading]]) -> None:
        headings["x"], headings["y"] = 0, 1

    world = walking()
    (person,) = eastward(world, 0, 0)
    world.add_processors(turn_north)
    world.step(DT)
    assert world.get(person, crowd.Position).x == 0 < world.get(person, crowd.Position).y


@pytest.mark.parametrize("corner", [(0, 0), (-53.3, -7.1), (900, -900)])
def test_walls_hold_wherever_the_plan_lies(corner):
    x, y = corner
    world = walking(box(x, y, x + 6, y + 6))
    angles = np.arange(8) * np.pi / 4
    ways = np.cos(angles), np.sin(angles)
    people = world.spawn(8, crowd.Walker, crowd.Position(x + 3 + ways[0], y + 3 + ways[1]), crowd.Heading(*ways))
    world.step(DT, 200)
    at = world.get(people, crowd.Position)
    assert np.maximum(abs(at.x - x - 3), abs(at.y - y - 3)) == pytest.approx(3 - 0.17, abs=0.05)


def test_people_on_one_spot_part_however_many_they_are():
    world = walking()
    people = eastward(world, np.full(80, -3.0), 7.0)
    world.step(DT, 600)
    assert closest(world, people) > 0.3


def test_someone_who_is_no_walker_can_be_avoided():
    world = walking()
    people = [*eastward(world, 0, 0), *world.spawn(1, crowd.Position(4, 0), crowd.Velocity, crowd.Intent(radius=0.2))]
    assert min(world.step(DT) or closest(world, people) for _ in range(160)) > 0.36
    assert world.get(people, crowd.Position).x.tolist() == [pytest.approx(10, abs=1), 4]


def test_the_neighbour_grid_is_kept_only_for_those_who_search_it():
    @ecs.processor(compiled=False)
    def look(grid: spatial.NeighbourGrid) -> None:
        seen.append(set(grid.entities))

    world, seen = walking(), []
    people = eastward(world, np.arange(3), 0)
    world.step(DT)
    assert "index_neighbours" not in world.schedule().order
    world.add_processors(look)
    world.step(DT)
    more = eastward(world, np.arange(50), 2)
    world.step(DT)
    assert seen[0] - {ecs.Entity()} == set(people) and seen[1] - {ecs.Entity()} == {*people, *more}


class Worker(ecs.Fragment):
    thread: int = 0


@ecs.processor
def sign(worker: Write[Worker]) -> None:
    worker.thread = numba.get_thread_id()


def counterflow(count, **options):
    world, random = walking(world=ecs.World(**options)), np.random.default_rng(0)
    points, ways = random.uniform(0, count**0.5, (2, count)), random.choice([-1, 1], count)
    return world, world.spawn(count, crowd.Walker, crowd.Position(*points), crowd.Heading(ways), Worker)


def test_threads_do_not_change_a_large_crowd(two_threads):
    ends = []
    for threads in (1, two_threads):
        world, people = counterflow(17_000, threads=threads, max_rows=500)
        world.add_processors(sign)
        used = set()
        for _ in range(5):
            world.step(DT)
            used |= set(world.get(people, Worker).thread)
        assert used == set(range(threads))
        ends.append(world.get(people, crowd.Position).tobytes())
    assert ends[0] == ends[1]


@pytest.mark.parametrize("model", ["look_ahead", "collision_free_speed", "orca"])
def test_a_snapshot_and_a_clone_go_on_bit_for_bit(tmp_path, model):
    plan = box(-5, -5, 12, 12) - Point(9, 3).buffer(1)
    world = walking(plan, model=model)
    eastward(world, *np.random.default_rng(0).uniform(0, 7, (2, 40)), Held(speed=0.9))
    world.step(DT, 30)
    world.save(tmp_path / "world")
    loaded = walking(plan, ecs.World.load(tmp_path / "world", [*crowd.ELEMENTS, Held]), model=model)
    worlds = world, loaded, world.clone()
    assert len({each.step(DT, 30) or each.digest() for each in worlds}) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plan": "POLYGON ((0 0, 1 1))"}, "plan: "),
        ({"plan": LineString([(0, 0), (1, 1)])}, "must be WKT or a shapely polygon"),
        ({"plan": box(4e5, 5e6, 4e5 + 9, 5e6 + 9)}, "shapely.affinity.translate"),
        ({"model": "orka"}, "did you mean 'orca'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(options, message):
    world = ecs.World()
    with pytest.raises(crowd.ScenarioError, match=message):
        crowd.add_walking(world, **options)
    assert not world.resources() and not world.schedule().order


def test_walking_means_the_same_with_the_jit_off(run_python):
    program = """
        import ecs
        from systems import crowd
        world = ecs.World()
        crowd.add_walking(world)
        pair = world.spawn(2, crowd.Walker, crowd.Position(x=[-0.7, 0.7]), crowd.Heading(x=[1, -1]))
        world.step(0.05, 12)
        at = world.get(pair[0], crowd.Position)
        print(at.x, at.y)
    """
    plain, compiled = ([*map(float, run_python(program, NUMBA_DISABLE_JIT=off).split())] for off in (1, 0))
    assert plain == pytest.approx(compiled, abs=1e-4) and compiled[1] < -0.05
