"""A scenario has no life outside its world."""

import json
import math
import time

import numpy as np
import pytest
from shapely import box

import ecs
from systems import crowd
from systems.crowd.behaviour.sources import Roster
from systems.simulation.ending import Ending, Status
from systems.simulation.migration import OUR_PROCESSORS
from systems.simulation.restoring import known_classes
from tests.systems.results.runs import differences, outputs
from tests.systems.simulation.busy_places import busy_station, busy_street
from tests.systems.venues import scenario, standing_at, trajectories

pytestmark = pytest.mark.usefixtures("no_pictures_in_module")
BRIEF = {"fps": 4, "report": False}


def assert_same_tables(result, expected):
    times = dict.fromkeys(("setup_seconds", "step_seconds", "trajectories", "vehicle_trajectories"))
    assert result.summary | times == expected.summary | times
    for table in ("people", "crossings", "areas", "maps", "vehicles", "roads"):
        np.testing.assert_equal(
            *({key: each.tolist() for key, each in getattr(r, table).items()} for r in (result, expected))
        )
    np.testing.assert_equal(result._scene.paths, expected._scene.paths)


@pytest.fixture(scope="module", params=[busy_station, busy_street])
def venue(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("venue"))


@pytest.fixture(scope="module")
def driven(venue, tmp_path_factory):
    """What an unbroken run ends with."""
    simulation = crowd.Simulation(venue, out=(folder := tmp_path_factory.mktemp("driven")))
    result = simulation.run()
    assert result.summary["status"] == "finished"
    return {"result": result, "files": outputs(folder), "digest": simulation.world.digest()}


def test_a_world_stepped_by_hand_stops_at_the_end_and_writes_the_same_files(venue, driven, tmp_path):
    simulation = crowd.Simulation(venue, out=tmp_path / "out")
    simulation.world.step(simulation.dt, steps=41)
    assert (simulation.time, simulation.status) == (2.05, "running")
    assert (tmp_path / "out/areas.csv").read_text().count("\n") == 1 + 5
    simulation.world.step(simulation.dt, steps=10**6)
    assert (simulation.status, simulation.world.resource(Ending).status) == ("finished", Status.FINISHED)
    simulation.run()
    assert differences(tmp_path / "out", driven["files"]) == []


def test_a_snapshot_and_a_clone_go_on_bit_for_bit(venue, driven, tmp_path):
    simulation = crowd.Simulation(venue, out=tmp_path / "out")
    simulation.advance(9.35)
    assert len(simulation.vehicles()["id"]) if venue.roads else "main" in simulation.floors()
    assert simulation.world.resource(Roster).to_come
    simulation.world.save(tmp_path / "early")
    clone, files = simulation.world.clone(), outputs(tmp_path / "out")
    clone.step(simulation.dt, steps=10**6)
    assert differences(tmp_path / "out", files) == []
    assert simulation.time == 9.35
    clone.save(tmp_path / "ended")
    for each in (simulation, *(crowd.Simulation(venue, snapshot=tmp_path / name) for name in ("early", "ended"))):
        assert_same_tables(each.run(), driven["result"])
        assert each.world.digest() == driven["digest"], "with or without files"
    assert differences(tmp_path / "out", driven["files"]) == []


def corridor(folder, *points, **keys):
    group = standing_at(folder, *points or [(1, 1), (3, 1)])
    return scenario(box(0, 0, 12, 2), [box(11, 0, 12, 2)], group, output=BRIEF, **keys)


def test_no_new_processor_takes_a_name_that_a_user_may_have_given(venue):
    names = crowd.Simulation(venue).world.schedule().order
    assert "simulation.count_people" in names
    assert {name for name in names if "." not in name} <= OUR_PROCESSORS


def test_a_snapshot_of_anything_else_is_refused(tmp_path):
    venue, path = corridor(tmp_path), tmp_path / "saved"
    crowd.Simulation(venue).world.save(path)
    assert ecs.World.load(path, known_classes()).query(crowd.Person).count() == 2
    with pytest.raises(crowd.CheckpointError, match="not from a run of this scenario"):
        crowd.Simulation(venue.replace(geometry={"wkt": box(0, 0, 12, 9)}), snapshot=path)
    ecs.World().save(path)
    with pytest.raises(crowd.CheckpointError, match="not from a run of this scenario"):
        crowd.Simulation(venue, snapshot=path)
    path.write_text("nonsense")
    with pytest.raises(crowd.CheckpointError, match="saved"):
        crowd.Simulation(venue, snapshot=path)


@pytest.mark.parametrize(
    ("keys", "status", "end"), [({"max_time": 1.33}, "time_limit", 1.35), ({"stall_time": 4}, "stalled", 6)]
)
def test_stepping_by_hand_stops_at_a_stall_and_at_the_time_limit(tmp_path, keys, status, end):
    @ecs.processor(compiled=False)
    def hold_back(limits: ecs.Write[ecs.Column[crowd.SpeedLimit]]) -> None:
        limits["speed"] = 0

    simulation = crowd.Simulation(corridor(tmp_path, **keys))
    simulation.world.add_processors(hold_back)
    simulation.world.step(simulation.dt, steps=1000)
    assert (simulation.status, simulation.time) == (status, end)


@pytest.mark.parametrize("by_hand", [False, True])
def test_step_seconds_count_processors_but_not_recording(tmp_path, monkeypatch, by_hand):
    @ecs.processor(compiled=False, every=10)
    def dawdle() -> None:
        time.sleep(0.05)

    simulation = crowd.Simulation(corridor(tmp_path), out=tmp_path / "out")
    simulation.world.add_processors(dawdle)
    simulation.advance(0.5)
    before = simulation.step_seconds
    simulation.world.profile(reset=True)
    monkeypatch.setattr("systems.simulation.recording.RunFiles.record", lambda *_: time.sleep(0.25))
    simulation.world.step(simulation.dt, 10) if by_hand else simulation.advance(0.5)
    assert 0.05 <= simulation.step_seconds - before < 0.5
    simulation.step_seconds = 0
    assert simulation.step_seconds == 0


def test_another_step_than_the_scenarios_is_warned_of(tmp_path):
    with pytest.warns(UserWarning, match=r"simulation\.dt"):
        crowd.Simulation(corridor(tmp_path)).world.step(0.1)


def test_events_are_counted_once_however_they_are_batched(tmp_path, monkeypatch):
    venue = corridor(tmp_path, *[(x, 1) for x in range(1, 9)], lines=[{"name": "a", "line": "LINESTRING (9 0, 9 2)"}])
    expected = crowd.Simulation(venue).run()
    monkeypatch.setattr("systems.simulation.measuring.EVENTS_A_BATCH", 2)
    simulation = crowd.Simulation(venue)
    assert_same_tables(simulation.run(), expected)
    assert len(simulation.world) < 6 and expected.summary["lines"]["a"]["count"] == 8


@pytest.mark.parametrize("destroyed", [[0], [0, 1]])
def test_someone_who_is_destroyed_counts_as_removed(tmp_path, destroyed):
    simulation = crowd.Simulation(corridor(tmp_path))
    simulation.advance(1.2)
    simulation.world.destroy(simulation.entities(destroyed))
    result = simulation.run()
    counts = [result.summary[key] for key in ("status", "removed", "exited", "remaining")]
    assert counts == ["finished", len(destroyed), 2 - len(destroyed), 0]
    assert result.people["exit"][0] == "" and 1.2 <= result.people["exit_time"][0] <= 1.5


def test_a_person_who_is_spawned_gets_the_next_id_and_a_bare_walker_is_a_bystander(tmp_path):
    simulation = crowd.Simulation(corridor(tmp_path, max_time=30), out=tmp_path / "out")
    world = simulation.world
    simulation.advance(1)
    world.spawn(1, crowd.Walker, crowd.Position(*simulation.local((0.3, 0.3))[0]))
    points = simulation.local([(5, 1.5), (6, 1.5), (7, 1.5)])
    spawned = world.spawn(3, crowd.Walker, crowd.Position(*points.T), crowd.Person(id=[0, -4, 2], group=9))
    assert world.get(spawned, crowd.Person).tolist() == [(2, 0), (3, 0), (4, 0)]
    assert simulation.add("0", [(8, 0.5)]).tolist() == [5]
    with pytest.raises(crowd.ScenarioError, match="no exit"):
        simulation.redirect(2, exit="nowhere")
    simulation.advance(15)
    assert simulation.ids().tolist() == [2, 3, 4], "they have nowhere to go yet"
    simulation.redirect([2, 3, 4])
    result = simulation.run()
    assert [result.summary[key] for key in ("status", "agents", "exited", "removed")] == ["finished", 6, 6, 0]
    assert (result.people["start_time"][2], result.people["start_x"][3]) == (1, 6)
    assert set(trajectories(tmp_path / "out")[:, 1]) == set(range(6))
    assert world.query(crowd.Walker).count() == 1


@pytest.mark.parametrize(("seconds", "value"), [(1, math.nan), (1.1, math.nan), (1.1, math.inf)])
def test_a_position_that_is_not_a_number_ends_the_run_and_names_the_person(tmp_path, seconds, value):
    simulation = crowd.Simulation(corridor(tmp_path, (3, 1), (3.4, 1), (3.8, 1)), out=tmp_path / "out")
    simulation.advance(seconds)
    simulation.world.set(simulation.entities(1), crowd.Position(value, 1))
    with pytest.raises(ecs.ProcessorError, match="person 1 has a position that is NaN"):
        simulation.run()
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["status"], summary["simulated_time"], summary["remaining"]) == ("interrupted", seconds, 3)


def test_a_heading_that_is_not_a_number_names_the_person_too(tmp_path):
    simulation = crowd.Simulation(corridor(tmp_path, (3, 1), (3.4, 1), (3.8, 1)))
    simulation.world.set(simulation.entities(2), crowd.Heading(math.nan, 0))
    with pytest.raises(ecs.ProcessorError, match="person 2 has a heading that is NaN"):
        simulation.run()


def test_someone_who_is_put_absurdly_far_off_is_a_stall_there(tmp_path):
    simulation = crowd.Simulation(corridor(tmp_path, (3, 1), (3.4, 1)).replace(stall_time=2))
    simulation.world.set(simulation.entities(1), crowd.Position(1e30, 1))
    stall = simulation.run().summary["stall"]
    assert (stall["people"], stall["x"]) == (1, pytest.approx(1e30))


def test_a_position_that_a_processor_spoils_names_the_person_in_a_world_stepped_by_hand(tmp_path):
    @ecs.processor(compiled=False, after="steering")
    def spoil(position: ecs.Write[crowd.Position], person: crowd.Person, time: ecs.Time) -> None:
        if (person.id, time.step) == (1, 3):
            position.y = math.nan

    simulation = crowd.Simulation(corridor(tmp_path))
    simulation.world.add_processors(spoil)
    with pytest.raises(ecs.ProcessorError, match="person 1 has a position that is NaN"):
        simulation.world.step(simulation.dt, steps=100)
    assert simulation.world.time.step == 3


def test_a_floors_coordinates_are_made_local(tmp_path):
    simulation = crowd.Simulation(busy_station(tmp_path))
    simulation.advance(8)
    upstairs = simulation.floors() == "hall"
    at = simulation.world.get(simulation.entities(simulation.ids()[upstairs]), crowd.Position)
    assert upstairs.any()
    assert simulation.local(simulation.positions()[upstairs], "hall") == pytest.approx(
        np.column_stack([at.x, at.y]), abs=1e-3
    )
