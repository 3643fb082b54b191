"""A checkpoint of format 1, from a run in which every feature of the crowd was in use.

Version 0.1.0 wrote `busy-checkpoint-1.zip` with `store`, and the exits and times of its unbroken run beside it.
"""

import json
import math
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import shapely
from shapely import LineString, box

from systems import crowd

CHECKPOINT = Path(__file__).with_name("busy-checkpoint-1.zip")
DESK, PEN = box(6, 0, 7.5, 1.5), box(5, 4, 8, 6)


def busy_building():
    foot, head = LineString([(12, 2), (12, 4)]), LineString([(0, 1), (0, 3)])
    return crowd.Scenario(
        floors=[{"name": "ground", "wkt": box(0, 0, 12, 6)}, {"name": "loft", "wkt": box(0, 0, 4, 4)}],
        stairs=[
            {
                "name": "s",
                "length": 4,
                "lower": {"floor": "ground", "line": foot},
                "upper": {"floor": "loft", "line": head},
            }
        ],
        exits=[
            {"name": "turnstile", "floor": "ground", "area": box(0, 2, 1.5, 4), "max_flow": 0.25},
            {"name": "roof", "floor": "loft", "area": box(3, 0, 4, 4), "open": [[30, math.inf]]},
        ],
        stages=[
            {"name": "pen", "floor": "ground", "area": PEN, "until": 25},
            {"name": "desk", "floor": "ground", "area": DESK, "wait": 5, "capacity": 1},
        ],
        lines=[{"name": "landing", "floor": "loft", "line": LineString([(1, 0), (1, 4)])}],
        groups=[
            {"name": name, "floor": "ground", "exit": "turnstile", **keys}
            for name, keys in {
                "leavers": {"count": 6, "area": box(2, 1, 4, 5)},
                "customers": {"count": 5, "area": box(1, 0, 5, 2), "journey": ["desk", "pen"], "exit": "roof"},
                "tour": {"count": 4, "area": box(8, 4, 11, 6), "journey": ["pen"]},
                "sleepers": {"count": 2, "area": box(0, 5, 3, 6), "delay": 50},
                "climbers": {"count": 8, "area": box(9, 1, 11, 3), "rate": 0.5, "exit": "roof"},
                "strangers": {"count": 0, "radius": {"min": 0.12, "max": 0.22}},
            }.items()
        ],
        output={"fps": 0, "report": False},
    )


def store():
    with tempfile.TemporaryDirectory() as folder:
        simulation = crowd.Simulation(busy_building(), out=folder, checkpoint=True)
        simulation.advance(9.9)
        simulation.remove(16)
        simulation.redirect(14, journey=["desk"], exit="roof")
        simulation.add("strangers", [(10, 5.5)] * 3)  # Their sizes need routes that nobody had.
        simulation.advance(0.15)
        simulation.checkpoint()
        shutil.copy(Path(folder, "checkpoint.zip"), CHECKPOINT)
        people = simulation.run().people
    columns = {key: people[key].tolist() for key in ("exit", "start_time", "exit_time")}
    CHECKPOINT.with_suffix(".json").write_text(json.dumps(columns) + "\n")


def resumed(folder):
    return crowd.Simulation(busy_building(), out=folder, resume=True)


@pytest.mark.filterwarnings("ignore:.* is from Jostle")
def test_it_goes_on_as_it_would_have_and_can_be_checkpointed_again(tmp_path):
    shutil.copy(CHECKPOINT, tmp_path / "checkpoint.zip")
    simulation, expected = resumed(tmp_path), json.loads(CHECKPOINT.with_suffix(".json").read_text())
    assert simulation.time == 10.05 and "s" in simulation.floors()
    assert set(simulation.ids()) >= {25} and not set(simulation.ids()) & {16, 24, 26, 27}
    simulation.advance(14)
    assert shapely.contains_xy(PEN, simulation.positions()[np.isin(simulation.ids(), [11, 12, 13])]).all()
    simulation.checkpoint()
    del simulation
    result = resumed(tmp_path).run()
    people, summary = result.people, result.summary
    assert (summary["status"], summary["removed"], people["exit"].tolist()) == ("finished", 1, expected["exit"])
    assert summary["lines"]["landing"]["count"] == expected["exit"].count("roof")
    assert people["start_time"] == pytest.approx(expected["start_time"], abs=0.3)
    # Those who were in line at the turnstile keep their turns, and those at the desk their order.
    assert people["exit_time"][:6] == pytest.approx(expected["exit_time"][:6], abs=0.01)
    assert people["exit_time"][[6, 7, 8, 9, 10, 14]] == pytest.approx(
        np.take(expected["exit_time"], [6, 7, 8, 9, 10, 14]), abs=3
    )
    assert np.sort(people["exit_time"]) == pytest.approx(np.sort(expected["exit_time"]), abs=3)
