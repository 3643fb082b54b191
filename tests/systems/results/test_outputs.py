import csv
import json
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text
from shapely import box, contains_xy, from_wkt

import ecs
from systems import crowd
from systems.results.folder import file_stems
from systems.results.measures.crossings import flow
from tests.systems.results.runs import station
from tests.systems.venues import bottleneck, scenario, standing_at, trajectories

OUTPUTS = [
    "crossings.csv",
    "maps.csv",
    "overview.png",
    "people.csv",
    "report.html",
    "summary.json",
    "trajectories.sqlite",
]


def read_people(folder):
    with (folder / "people.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    return folder, crowd.Simulation(bottleneck(1.2, 60), out=folder).run()


def test_the_outputs_agree(finished):
    folder, result = finished
    assert sorted(path.name for path in folder.iterdir()) == sorted(OUTPUTS)
    assert json.loads((folder / "summary.json").read_text()) == result.summary
    people, rows = read_people(folder), trajectories(folder)
    assert list(people[0])[:7] == ["id", "group", "start_time", "start_x", "start_y", "exit", "exit_time"]
    assert max(float(person["exit_time"]) for person in people) == result.summary["evacuation_time"]
    for person in people:
        own = rows[rows[:, 1] == int(person["id"])]
        assert own[:, 0].tolist() == list(range(len(own)))
        assert own[0, 2:4] == pytest.approx([float(person["start_x"]), float(person["start_y"])], abs=1e-4)
        assert len(own) / 10 == pytest.approx(float(person["exit_time"]), abs=0.06)
    assert np.hypot(rows[:, 4], rows[:, 5]) == pytest.approx(1)
    assert imread(folder / "overview.png").std() > 0.05


def test_pedpy_loads_the_trajectories_and_finds_the_same_flow(finished):
    pedpy = pytest.importorskip("pedpy")
    folder, result = finished
    data = pedpy.load_trajectory_from_jupedsim_sqlite(trajectory_file=folder / "trajectories.sqlite")
    area = pedpy.load_walkable_area_from_jupedsim_sqlite(trajectory_file=folder / "trajectories.sqlite")
    assert data.frame_rate == 10
    assert pedpy.is_trajectory_valid(traj_data=data, walkable_area=area)
    _, crossings = pedpy.compute_n_t(traj_data=data, measurement_line=pedpy.MeasurementLine([(-1, -0.1), (1, -0.1)]))
    by_id = np.argsort(result.crossings["id"])
    lag = crossings.sort_values("id")["frame"].to_numpy() / 10 - result.crossings["time"][by_id]
    assert np.all((lag > -0.001) & (lag < 0.101)), "PedPy gives the first frame beyond the line"
    assert len(crossings) == result.summary["lines"]["door"]["count"] == 60
    assert flow(crossings["frame"].to_numpy() / 10) == pytest.approx(result.summary["lines"]["door"]["flow"], rel=0.01)


def test_flow_leaves_out_the_ends_and_needs_ten_people():
    assert flow(np.array([-50, *np.arange(1, 20) / 2, 900])) == 2
    assert flow(np.arange(9.0)) is None
    assert flow(np.zeros(10)) is None


def test_what_has_not_happened_is_left_blank(tmp_path):
    group = standing_at(tmp_path, (1, 1, 0), (1, 1, 50))
    venue = scenario(box(0, 0, 20, 2), [box(19, 0, 20, 2)], group, max_time=1, output={"fps": 0, "report": False})
    assert crowd.Simulation(venue, out=tmp_path / "out").run().summary["remaining"] == 2
    people = read_people(tmp_path / "out")
    assert [(p["start_time"], p["exit"], p["exit_time"]) for p in people] == [("0.0", "", ""), ("", "", "")]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [*OUTPUTS[1:4], "summary.json"]


def test_a_scenario_with_nobody_in_it_finishes_at_once(tmp_path):
    summary = crowd.Simulation(bottleneck(1, 0), out=tmp_path).run().summary
    assert (summary["status"], summary["evacuation_time"]) == ("finished", 0)


@pytest.mark.filterwarnings("error")
def test_names_stay_text_in_tables_and_pictures(tmp_path):
    names = ["=1+1", r"$\nonsense{$", "_hidden", 'a,"b"\nc', "出口"]
    venue = bottleneck(1, 1).replace(
        exits=[{"name": "@$x^$", "area": box(-6, -5, 6, -4)}],
        groups=[{"name": name, "count": 1} for name in names],
        output={"report": False},
    )
    result = crowd.Simulation(venue, out=tmp_path).run()
    people = read_people(tmp_path)
    assert [person["group"] for person in people] == ["'=1+1", *names[1:]]
    assert {person["exit"] for person in people} == {"'@$x^$"}
    assert result.people["group"].tolist() == names
    assert {text.get_text() for text in result.figure().findobj(Text)} >= {*names[:3], "@$x^$"}


def test_earlier_results_are_replaced_only_when_asked(tmp_path):
    for name in (*OUTPUTS, "trajectories-backup.sqlite"):
        (tmp_path / name).write_text("earlier")
    venue = bottleneck(1, 3, output={"fps": 0, "report": False})
    with pytest.raises(FileExistsError, match="overwrite"):
        crowd.Simulation(venue, out=tmp_path)
    crowd.Simulation(venue, out=tmp_path, overwrite=True).run()
    assert len(read_people(tmp_path)) == 3
    assert not (tmp_path / "trajectories.sqlite").exists(), "it would be taken for this run's"
    assert (tmp_path / "trajectories-backup.sqlite").read_text() == "earlier"


def test_ctrl_c_leaves_readable_outputs_and_the_run_can_go_on(tmp_path, finished):
    @ecs.processor(compiled=False)
    def press_ctrl_c(time: ecs.Time) -> None:
        if time.step == 200:
            signal.raise_signal(signal.SIGINT)

    simulation = crowd.Simulation(bottleneck(1.2, 60, output={"report": False}), out=tmp_path)
    simulation.world.add_processors(press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        simulation.run()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["status"], summary["exited"] + summary["remaining"]) == ("interrupted", 60)
    assert sum(bool(person["exit"]) for person in read_people(tmp_path)) == summary["exited"] > 0
    assert trajectories(tmp_path)[:, 0].max() == int(summary["simulated_time"] * 10)
    assert (tmp_path / "overview.png").exists()
    simulation.run()
    assert np.array_equal(trajectories(tmp_path), trajectories(finished[0]))


def test_any_name_of_a_floor_makes_a_safe_file_name_of_its_own():
    names = ["hall", "Étage 1", "../up", "..\\\\up", "a:b", "a?b", "Deck", "deck", "x\0\n", "長" * 200, "長" * 199]
    stems = file_stems(names)
    assert (stems["hall"], stems["Étage 1"]) == ("trajectories-hall", "trajectories-Étage 1")
    assert len({stem.casefold() for stem in stems.values()}) == len(names)
    assert not set("".join(stems.values())) & set('/\\:*?"<>|\0\n')
    assert max(len(stem.encode()) for stem in stems.values()) < 230


def test_each_floor_and_stair_has_its_file_in_its_own_coordinates(tmp_path):
    venue = station(upper="../hall", report=False)
    result = crowd.Simulation(venue, out=tmp_path).run()
    files = result.summary["trajectories"]
    assert (files["platform"], files["main"]) == ("trajectories-platform.sqlite", "trajectories-main.sqlite")
    assert {path.name for path in tmp_path.glob("*.sqlite")} == set(files.values())
    plans = {floor.name: from_wkt(floor.wkt) for floor in venue.floors} | {"main": box(12, 1, 16, 3)}
    plans["../hall"] |= box(112, 1, 113.2, 3) | box(104, 8, 105, 9.2)  # The exits' doorways.
    seen = []
    for name, file in files.items():
        with closing(sqlite3.connect(tmp_path / file)) as database:
            rows = np.array(database.execute("SELECT frame, id, pos_x, pos_y FROM trajectory_data").fetchall())
            frames = [frame for (frame,) in database.execute("SELECT frame FROM frame_data")]
            assert frames == list(range(int(result.summary["simulated_time"] * 10 + 1e-6) + 1))
            assert from_wkt(database.execute("SELECT wkt FROM geometry").fetchone()[0]).equals(plans[name])
        assert contains_xy(plans[name], *rows[:, 2:].T).all()
        squares = result.maps["floor"] == name
        assert contains_xy(plans[name].buffer(0.8), result.maps["x"][squares], result.maps["y"][squares]).all()
        seen += rows[rows[:, 1] == 0, 0].tolist()
    assert sorted(seen) == list(range(len(seen))), "in each frame a person is on exactly one level"
    assert set(result.people["start_floor"]) == {"platform", "../hall"}

    result.plot(axes := Figure().add_subplot(), "mean_density", floor="../hall")
    assert axes.get_xlim() == pytest.approx((100, 113.2), abs=0.5)
    with pytest.raises(ValueError, match="did you mean 'platform'"):
        result.plot(axes, floor="platfrom")

    crowd.Simulation(bottleneck(1, 1, output={"fps": 0, "report": False}), out=tmp_path, overwrite=True).run()
    assert not [*tmp_path.glob("*.sqlite"), *tmp_path.glob("areas.csv")]
