import csv
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from systems import studies

PLAN = "POLYGON ((0 0, 10 0, 10 4, 0 4, 0 0), (5 1.5, 6 1.5, 6 2.5, 5 2.5, 5 1.5))"
HALL = """\
seed = 3
max_time = 60

[geometry]
file = "plans/hall.wkt"

[[exits]]
name = "east"
area = "POLYGON ((9 0, 10 0, 10 4, 9 4, 9 0))"

[[groups]]
name = "visitors"
count = 12
area = "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"
traits = ["slow"]

[[groups]]
name = "staff"
positions = "staff.csv"

[sweep]
"groups.visitors.traits.slow.speed" = [0.8, 1.2]
"""
PLUGIN = """\
import ecs
from pace import RADIUS
from systems import crowd


@ecs.trait
def slow(speed: ecs.f32 = 0.5):
    return crowd.Walker(desired_speed=speed, radius=RADIUS, time_gap=0.8)
"""


@pytest.fixture
def hall(tmp_path):
    """A scenario with a sweep, a plan, a table of positions, and a plug-in that imports a file beside it."""
    folder = tmp_path / "hall"
    (folder / "plans").mkdir(parents=True)
    files = {"plans/hall.wkt": PLAN, "staff.csv": "x,y\n7,1\n7,3\n", "slow.py": PLUGIN, "pace.py": "RADIUS = 0.2\n"}
    for name, text in (files | {"hall.toml": HALL}).items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def run_here():
    """`studies.run` on a thread of this process, which is quick to start."""
    with ThreadPoolExecutor(1) as executor:
        yield lambda *arguments, **options: studies.run(*arguments, executor=executor, **options)


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes most of the time of a small study."""
    monkeypatch.setattr("systems.studies.report.study_report.render", lambda table: "")


@pytest.fixture
def read_csv():
    def read(path):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(autouse=True)
def forget_pace(monkeypatch):
    """Each test's plug-in must import the file beside it, and not an earlier test's."""
    monkeypatch.delitem(sys.modules, "pace", raising=False)
