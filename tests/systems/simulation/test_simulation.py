import ctypes
import math
import os
import sys

import numpy as np
import pytest
from shapely import LineString, box

import ecs
from ecs import Write
from systems import crowd, spatial
from tests.systems.venues import bottleneck, scenario, standing_at, stays_inside, trajectories, written_paths

CORRIDOR, ENDS = box(0, 0, 42, 2), [box(0, 0, 1, 2), box(41, 0, 42, 2)]


def test_a_lone_walker_takes_distance_over_speed(tmp_path):
    summary = crowd.Simulation(scenario(CORRIDOR, ENDS[1:], standing_at(tmp_path, (1, 1), speed=1.33))).run().summary
    assert summary["evacuation_time"] == pytest.approx(40 / 1.33, abs=0.3)
    assert summary["agent_steps"] == round(summary["evacuation_time"] / summary["dt"])


def test_people_take_the_nearest_exit_unless_given_one(tmp_path):
    free, sent = standing_at(tmp_path, (15, 1), (25, 1), (0.5, 0.5)), standing_at(tmp_path, (0.5, 1.5), exit="1")
    result = crowd.Simulation(scenario(CORRIDOR, ENDS, free, sent)).run()
    assert result.people["exit"].tolist() == ["0", "1", "0", "1"]
    assert result.people["exit_time"][2] == 0.05, "whoever starts in an exit leaves at once"
    assert result.summary["exits"] == {"0": 2, "1": 2}


@pytest.mark.parametrize("exit", [{"line": LineString([(10, 1), (10, 2)])}, {"area": box(9.95, 1, 10, 2)}])
def test_an_exit_on_the_boundary_is_reached_but_not_through_the_wall(tmp_path, exit):
    plan = box(0, 0, 20, 6) - box(10, 0, 10.05, 5)
    venue = scenario(plan, [plan], standing_at(tmp_path, (7, 1.5), (10.25, 1.5))).replace(exits=[{"name": "x", **exit}])
    front, behind = crowd.Simulation(venue).run().people["exit_time"]
    assert 1.9 < front < 2.6
    assert 4.5 < behind < 8


def test_a_line_counts_first_crossings_by_direction(tmp_path):
    east = standing_at(tmp_path, *[(2, 0.5, 2 * turn) for turn in range(20)], exit="1")
    west = standing_at(tmp_path, (30, 1.5), exit="0")
    lines = {"across": [(20, 0), (20, 2)], "twice": [(10, 0), (10, 3), (12, 3), (12, 0)], "aside": [(35, 1.9), (35, 2)]}
    keys = [{"name": name, "line": LineString(points)} for name, points in lines.items()]
    both = crowd.Simulation(scenario(CORRIDOR, ENDS, east, west, lines=keys)).run().summary["lines"]
    assert (both["across"]["count"], both["across"]["left_to_right"], both["across"]["right_to_left"]) == (21, 20, 1)
    assert both["across"]["flow"] == pytest.approx(0.5, rel=0.01)
    assert (both["twice"]["count"], both["twice"]["left_to_right"]) == (21, 21)
    assert both["aside"] == {"count": 0, "flow": None, "left_to_right": 0, "right_to_left": 0}


def test_a_run_that_is_out_of_time_says_so():
    summary = crowd.Simulation(bottleneck(1, 100, max_time=10.2)).run().summary
    assert (summary["status"], summary["simulated_time"], summary["evacuation_time"]) == ("time_limit", 10.2, None)
    assert 0 < summary["exited"] == 100 - summary["remaining"]


@ecs.processor(after=[crowd.walk], before=[crowd.move])
def bar_the_way(velocity: Write[crowd.Velocity], position: crowd.Position) -> None:
    if position.x > 20:
        velocity.x = min(velocity.x, 0)


def test_a_blocked_crowd_stalls():
    simulation = crowd.Simulation(scenario(CORRIDOR, ENDS[1:], {"count": 5, "area": box(0, 0, 5, 2)}, stall_time=5))
    simulation.world.add_processors(bar_the_way)
    summary = simulation.run().summary
    assert (summary["status"], summary["remaining"]) == ("stalled", 5)
    assert 15 < summary["simulated_time"] < 40


def test_pauses_and_outputs_do_not_change_a_run(tmp_path):
    whole, paused = crowd.Simulation(bottleneck(1, 80)), crowd.Simulation(bottleneck(1, 80), out=tmp_path)
    whole.advance(12)
    for seconds in (0.05, 0, 3.3, 0.65, 8):
        paused.advance(seconds)
    assert paused.time == whole.time == 12
    assert np.array_equal(paused.positions(), whole.positions())
    paused.run()


class Company(ecs.Fragment):
    people: int = 0


@ecs.processor
def count_company(company: Write[Company], position: crowd.Position, grid: spatial.NeighbourGrid) -> None:
    company.people = 0
    for _ in spatial.neighbours(grid, position.x, position.y, math.inf):
        company.people += 1


def test_a_users_processor_can_search_the_crowd_from_another_archetype():
    simulation = crowd.Simulation(bottleneck(1, 80))
    world = simulation.world
    world.add(world.query(crowd.Walker).entities()[::3], Company)
    world.add_processors(count_company)
    simulation.advance(0.1)
    assert world.query(Company).read(Company)["people"].tolist() == [80] * 27
    assert simulation.run().summary["exited"] == 80


def test_rows_are_kept_in_spatial_order():
    simulation = crowd.Simulation(scenario(box(0, 0, 90, 60), [box(44, 29, 46, 31)], {"count": 4000}))
    simulation.advance(10)
    position = simulation.world.query(crowd.Walker).read(crowd.Position)
    assert np.median(np.hypot(np.diff(position["x"]), np.diff(position["y"]))) < 1.5


class Worker(ecs.Fragment):
    thread: ecs.u64 = 0


def sixty_thousand():
    plan = box(0, 0, 200, 150) - box(60, 20, 60.1, 130) - box(120, 70, 180, 72)
    groups = [{"count": 30_000, "exit": exit, "speed": {"min": 1, "max": 1.6}} for exit in "01"]
    return scenario(plan, [box(0, 0, 1, 150), box(199, 0, 200, 150)], *groups, max_time=4)


def every_behaviour():
    exits = [
        {"name": "west", "area": box(0, 0, 1, 50), "open": [[0, 5], [8, math.inf]]},
        {"name": "middle", "area": box(30, 24, 32, 26), "max_flow": 3},
        {"name": "east", "area": box(59, 0, 60, 50)},
    ]
    groups = [
        {"name": "free", "count": 8500, "delay": {"min": 0, "max": 2}},
        {"name": "source", "count": 300, "rate": 100, "journey": ["desk"], "radius": {"min": 0.13, "max": 0.17}},
    ]
    stages = [{"name": "desk", "area": box(40, 10, 50, 40), "wait": {"min": 1, "max": 3}, "capacity": 20}]
    return crowd.Scenario(geometry={"wkt": box(0, 0, 60, 50)}, exits=exits, groups=groups, stages=stages, max_time=10)


@pytest.mark.parametrize("make", [sixty_thousand, every_behaviour])
def test_people_move_alike_on_one_thread_and_two(tmp_path, make):
    if os.name != "posix" or len(os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count())) < 2:
        pytest.skip("needs two cores, and POSIX threads to tell them apart")
    this_thread = ctypes.CFUNCTYPE(ctypes.c_uint64)(("pthread_self", ctypes.CDLL(None)))

    @ecs.processor
    def note_thread(worker: Write[Worker]) -> None:
        if worker.thread == 0 or worker.thread == main:
            worker.thread = this_thread()

    main = np.uint64(this_thread())
    venue = make().replace(output={"fps": 0.5, "report": False})
    for threads in (1, 2):
        simulation = crowd.Simulation(venue, threads=threads, out=tmp_path / str(threads))
        people = simulation.world.query(crowd.Walker)
        simulation.world.add(people.entities(), Worker)
        simulation.world.add_processors(note_thread)
        assert simulation.run().summary["exited"] > 100
        assert len(list(people.chunks())) >= 16
        assert (simulation.world.query(Worker).read(Worker)["thread"] != main).any() == (threads == 2)
    assert np.array_equal(trajectories(tmp_path / "1"), trajectories(tmp_path / "2"))
    assert (tmp_path / "1/people.csv").read_bytes() == (tmp_path / "2/people.csv").read_bytes()


@pytest.mark.parametrize(
    ("name", "people", "line", "measured"),
    [("building", 1000, None, None), ("gate", 75, "gate", 1.16), ("wide-door", 348, "door", 7.17)],
)
def test_real_plans_empty_with_no_wall_crossed(shared, tmp_path, name, people, line, measured):
    pedpy = pytest.importorskip("pedpy")
    summary = crowd.Simulation(crowd.Scenario.load(shared / f"scenarios/{name}.toml"), out=tmp_path).run().summary
    assert (summary["status"], summary["exited"]) == ("finished", people)
    plan = pedpy.load_walkable_area_from_jupedsim_sqlite(trajectory_file=tmp_path / "trajectories.sqlite").polygon
    assert stays_inside(plan, written_paths(tmp_path))
    if line:
        assert summary["lines"][line]["count"] == people
        assert summary["lines"][line]["flow"] == pytest.approx(measured, rel=0.1)
