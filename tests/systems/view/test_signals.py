"""Traffic lights in the views, at the example's crossroads."""

import json
import sqlite3
from contextlib import closing

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb
from PIL import Image, ImageSequence

import ecs
from systems import crowd, traffic, view
from systems.drawing.scene import COLOURS
from systems.geometry.signal_lines import SignalLines
from systems.traffic.network.lights import Lights
from systems.traffic.network.road_map import RoadMap
from tests.systems.streets import CROSSROADS
from tests.systems.view import browsers
from tests.systems.view.notebook.test_player import Browser, Loop

ASPECTS = {COLOURS[name]: name for name in ("green", "amber", "red", "off")}
# The stop lines of those who come from the north and from the west, and an end of the crossing of the north road.
PLACES = {"north": (-1.6, 7.4), "west": (-7.4, -1.6), "kerb": (3.4, 5.7)}
SHOWN = {5: ("green", "red", "red"), 28: ("amber", "red", "red"), 31: ("red", "green", "green")}


@pytest.fixture(scope="module")
def scenario():
    roads = crowd.Scenario.load(CROSSROADS).roads
    files = {"network": CROSSROADS.parent / roads.network, "routes": CROSSROADS.parent / roads.routes[0]}
    return crowd.Scenario(roads=files, max_time=32, output={"report": False})


@pytest.fixture(scope="module")
def folder(scenario, tmp_path_factory):
    crowd.Simulation(scenario, out=(out := tmp_path_factory.mktemp("crossroads")), threads=1).run()
    return out


def bars_in(axes):
    """The middle and the aspect of each."""
    (bars,) = [each for each in axes.collections if each.get_label() == "_signals"]
    plt.close("all")
    return np.mean(bars.get_segments(), axis=1), np.array([ASPECTS[to_hex(each)] for each in bars.get_colors()])


def aspects_in(axes):
    middles, aspects = bars_in(axes)
    distances = [np.hypot(*(middles - place).T) for place in PLACES.values()]
    assert all(each.min() < 0.5 for each in distances)
    return tuple(aspects[each.argmin()] for each in distances)


def test_a_frame_of_a_folder_or_of_a_simulation_shows_each_light(scenario, folder):
    simulation = crowd.Simulation(scenario, threads=1)
    for time, expected in SHOWN.items():
        simulation.advance(time - simulation.time)
        assert aspects_in(view.draw_frame(folder, time=time)) == aspects_in(view.draw_frame(simulation)) == expected


def test_a_live_view_is_sent_the_programs_and_the_time(scenario, monkeypatch):
    simulation, loop = crowd.Simulation(scenario, threads=1), Loop()
    monkeypatch.setattr("systems.view.notebook.player.perf_counter", loop.clock)
    browser = Browser(loop, simulation)
    simulation.advance(28)
    time, sent = browser.latest()["time"], browser.player.watched.scene.to_json()["signals"]
    assert time == 28
    assert {SignalLines.from_json(each).aspect_at(time) for each in sent} == {"amber", "red"}


def test_the_lights_of_any_world_are_those_that_its_traffic_goes_by():
    network = traffic.grid_network(2, 2)
    cars = traffic.Traffic(world := ecs.World(threads=1), network, traffic.Demand(roaming=4), origin=(30.0, -20.0))
    lit = [number for number, crossing in enumerate(network.crossings) if crossing.signal >= 0]
    ends, seen = np.array([network.crossings[number].shape[0] for number in lit]) - cars.origin, set()
    for _ in range(4):
        world.step(traffic.DT, steps=35)
        middles, aspects = bars_in(view.draw_frame(world, traffic.Pose, roads=cars))
        drawn = aspects[np.linalg.norm(middles - ends[:, None], axis=2).argmin(axis=1)] == "green"
        assert drawn.tolist() == world.resource(traffic.Crossings).states.green[lit].tolist()
        seen.add(tuple(drawn))
    assert len(seen) > 1


def test_an_actuated_light_is_drawn_as_it_ran_in_every_view_and_after_a_resume(scenario, tmp_path):
    text = scenario.roads.network.read_text(encoding="utf-8").replace('type="static"', 'type="actuated"')
    (network := tmp_path / "net.xml").write_text(text.replace('duration="22"', 'duration="9" minDur="4" maxDur="20"'))
    scenario, out = scenario.replace(roads={"network": network, "routes": scenario.roads.routes}), tmp_path / "out"
    simulation, obeyed = crowd.Simulation(scenario, threads=1), []
    for _ in range(64):
        simulation.world.step(0.5)  # Its drivers go by the lights as they were when it began.
        obeyed.append(int(simulation.world.resource(Lights).programs["showing"][0]) // 16)
    assert 8 < obeyed.index(4) - obeyed.index(3) <= 40  # The busy road's green is prolonged.

    stopped = crowd.Simulation(scenario, out=out, threads=1, checkpoint=True)
    stopped.advance(10)
    stopped.checkpoint()
    stopped.advance(15)
    stopped._checkpoints.unlock()
    crowd.Simulation(scenario, out=out, threads=1, resume=True).run()
    changes = [
        f"{step / 2},0,centre,{phase}" for step, phase in enumerate(obeyed) if not step or phase != obeyed[step - 1]
    ]
    assert (out / "signal-phases.csv").read_text().split()[1 : len(changes) + 1] == changes

    recordings = view.load(out), view.record(crowd.Simulation(scenario, threads=1), fps=2)
    live, last_green = crowd.Simulation(scenario, threads=1), (obeyed.index(4) - 1) / 2
    for time, expected in {3.5: SHOWN[5], obeyed.index(2) / 2: SHOWN[28], last_green: SHOWN[31]}.items():
        live.advance(time - live.time)
        assert aspects_in(view.draw_frame(live)) == expected
        assert [aspects_in(view.draw_frame(each, time=time)) for each in recordings] == [expected] * 2
    assert Browser(Loop(), live).latest()["phases"] == {"0": 3}

    (out / "signal-phases.csv").write_text("time,signal,name,phase\n0,0,centre,6\n")
    with pytest.raises(ValueError, match=r"signal-phases\.csv is damaged: signal 0 has only 6 phases"):
        view.load(out)


def test_a_lane_with_several_lights_has_its_right_turn_on_the_right():
    lane = traffic.Lane(np.array([(-20.0, 0), (0, 0)]), width=3)
    ways = [
        traffic.Connection(0, 0, 0, 0, traffic.Lane(np.array([(0.0, 0), (5, y)])), signal=0, link=link)
        for link, y in enumerate((5, -5, 0))
    ]
    signal = traffic.Signal("a", [(10, "rGy"), (10, "OOO")], offset=15)
    signals = RoadMap(
        traffic.Network([traffic.Road("a", [lane])], [traffic.Junction("a", (0, 0), ways)], [signal])
    ).signals
    assert {each.aspect_at(0): each.lines[0, :, 1].round(6).tolist() for each in signals} == {
        "green": [-1.5, -0.5],
        "amber": [-0.5, 0.5],
        "red": [0.5, 1.5],
    }
    assert {each.aspect_at(time) for each in signals for time in (5 - 1e-9, 14.9, 25)} == {"off"}


def test_a_video_shows_amber_only_while_it_is_lit(folder, tmp_path):
    view.save_video(folder, tmp_path / "film.gif", speed=14, fps=1, width=1200)
    frames = [np.asarray(each.convert("RGB")) for each in ImageSequence.Iterator(Image.open(tmp_path / "film.gif"))]
    amber = [(np.abs(each - 255 * np.array(to_rgb(COLOURS["amber"]))).max(axis=2) < 1).sum() for each in frames]
    assert amber[2] > max(amber[0], amber[1], amber[3]) + 10


def test_a_replay_changes_its_lights_with_the_time(folder, tmp_path):
    view.save_replay(folder, tmp_path / "replay.html")
    with browsers.chromium() as browser:
        page = browsers.new_page(browser, 900, 700)
        page.emulate_media(reduced_motion="reduce")
        page.goto((tmp_path / "replay.html").as_uri())
        shown = page.locator(".jostle")
        for _ in range(3):
            shown.get_by_label("Zoom in").click()
        shown.get_by_label("Time").fill("28")
        xs, ys = np.transpose(browsers.until(lambda: browsers.spots(shown, COLOURS["amber"])))
        assert np.ptp(ys) > 1.5 * np.ptp(xs)  # North and south, and so one above the other.
        browsers.keep_picture(shown, "signals")
        shown.get_by_label("Time").fill("31")
        browsers.until(lambda: browsers.spots(shown, COLOURS["green"]))
        assert not browsers.spots(shown, COLOURS["amber"])


@pytest.mark.parametrize(
    "damage", [{"phases": []}, {"phases": [[0, "red"]]}, {"phases": [[1, "blue"]]}, {"lines": [1]}]
)
def test_damaged_lights_are_refused_with_the_file(folder, tmp_path, damage):
    copy = tmp_path / "vehicle-trajectories.sqlite"
    copy.write_bytes((folder / copy.name).read_bytes())
    signals = json.dumps([{"offset": 0, "phases": [[1, "red"]], "lines": []} | damage])
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("UPDATE metadata SET value = ? WHERE key = 'signals'", (signals,))
    with pytest.raises(ValueError, match=r"vehicle-trajectories\.sqlite cannot be read"):
        view.load(tmp_path)
