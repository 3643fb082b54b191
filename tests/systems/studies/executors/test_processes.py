import os
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor, Executor

import loky
import pytest

from systems import crowd, studies
from systems.cli import main
from systems.studies.executors.local import ATTEMPTS, share_cores
from systems.studies.experiments import plugin_files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

SCRIPT = """
import os
from concurrent.futures import ThreadPoolExecutor
import numba
import numpy as np
import ecs
from beside import Burnt, FUEL
from systems import crowd, studies

print("started")

class Tree(ecs.Fragment):
    fuel: ecs.f32 = FUEL
    kind: ecs.Name = "oak"
    lit_by: ecs.Entity

class Tally(ecs.Resource):
    burnt: int = 0

TALLY = Tally()

@ecs.kernel
def total(values):
    return values.sum()

@ecs.processor(none_of=[Burnt], parallel=False)
def burn(
    entity: ecs.Entity, tree: ecs.Write[Tree], random: ecs.Random, commands: ecs.Commands, tally: ecs.Write[Tally]
):
    tree.fuel -= random.uniform(0.0, 1.0)
    tree.lit_by = entity
    if tree.fuel < 0:
        commands.add(entity, Burnt)
        tally.burnt += 1

@ecs.processor(after=[crowd.walk], before=[crowd.move], compiled=False)
def tailwind(world: ecs.World):
    pass

def forest(seed, trees):
    world = ecs.World(seed=seed)
    world.spawn(trees, Tree)
    tally = world.add_resource(TALLY if os.getpid() != PARENT else Tally())
    world.add_processors(burn)
    world.step(1.0, steps=4)
    read = world.query(Tree).read(Tree)
    return {
        "burnt": tally.burnt,
        "tagged": world.query(Burnt).count(),
        "fuel": total(np.array(read["fuel"])),
        "kind": str(read["kind"][0]),
        "same_walk": tailwind.after[0] is crowd.walk,
    }

PARENT = os.getpid()
with ThreadPoolExecutor(1) as executor:
    here = studies.run(forest, 3, sweep={"trees": [50, 80]}, executor=executor).runs
os.remove("beside.py")
there = studies.run(forest, 3, sweep={"trees": [50, 80]}, workers=1).runs
assert not any(there["error"]), there["error"]
np.testing.assert_equal(there, here)
assert len(set(there["burnt"])) > 2 and (there["burnt"] == there["tagged"]).all() and there["same_walk"].all()
print(*set(there["kind"]))
"""


def test_a_function_in_a_script_runs_on_a_worker_with_the_classes_and_modules_that_it_uses(run_python, tmp_path):
    """The script has no `__main__` guard, and keeps a count in a global, which each run must get anew."""
    (tmp_path / "beside.py").write_text("import ecs\nFUEL = 2.0\nclass Burnt(ecs.Tag): pass\n")
    assert run_python(SCRIPT).split() == ["started", "oak"]


def test_a_killed_workers_run_is_repeated_and_one_that_always_kills_fails(tmp_path):
    def model(seed):
        with (tmp_path / f"{seed}").open("a") as attempts:
            attempts.write("x")
        if seed == 1 or (seed == 2 and (tmp_path / "2").read_text() == "x"):
            os.kill(os.getpid(), signal.SIGKILL)
        return {"square": seed**2, "threads": os.environ["NUMBA_NUM_THREADS"]}

    runs = studies.run(model, 5, workers=2, threads=1).runs
    assert runs["error"].tolist() == ["", "its worker died each time that it was run", "", "", ""]
    assert runs["square"][[0, 2, 3, 4]].tolist() == [0, 4, 9, 16]
    assert set(runs["threads"]) == {"1", ""}
    assert [len((tmp_path / f"{seed}").read_text()) for seed in range(5)] == [1, ATTEMPTS, 2, 1, 1]


def test_a_local_worker_loads_a_plug_in_beside_its_data_unless_it_has_been_edited(hall, tmp_path, monkeypatch):
    (hall / "radius.txt").write_text("0.25")
    (hall / "reads.py").write_text(
        "import pathlib\nRADIUS = pathlib.Path(__file__).with_name('radius.txt').read_text()"
    )
    parcels = [plugin_files.parcel(source) for source in crowd.load_plugins(hall / "reads.py").sources]
    monkeypatch.setattr(plugin_files, "_prefers_originals", False)
    plugin_files.prefer_originals()
    assert plugin_files.unpack_plugins(parcels, tmp_path / "first").sources[0].RADIUS == "0.25"
    (hall / "reads.py").write_text("RADIUS = 'edited'")
    with pytest.raises(crowd.ScenarioError, match="FileNotFoundError"):
        plugin_files.unpack_plugins(parcels, tmp_path / "second")


def test_a_broken_executor_stops_the_study_and_says_how_to_go_on(tmp_path):
    class Broken(Executor):
        def submit(self, *arguments):
            raise BrokenExecutor("A process died.")

    with pytest.raises(studies.StudyError, match=r"the executor is broken \(A process died\).*go on with --resume"):
        studies.run(lambda seed: 1, executor=Broken(), out=tmp_path)


@pytest.mark.parametrize(
    ("asked", "shared"),
    [((99, None, None), (8, 1)), ((2, None, None), (2, 4)), ((99, 3, None), (3, 2)), ((99, None, 3), (2, 3))],
)
def test_the_cores_are_shared_out(monkeypatch, asked, shared):
    monkeypatch.setattr(loky, "cpu_count", lambda: 8)
    assert share_cores(*asked) == shared


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_a_stopped_study_resumes_to_the_same_table(hall, run_here, capsys, stop):
    psutil = pytest.importorskip("psutil")
    toml, journal = hall / "hall.toml", hall / "out/study.jsonl"
    toml.write_text(toml.read_text() + "\n[output]\nreport = false\n")
    with (hall / "slow.py").open("a") as plugin:  # A local worker must find the data beside a plug-in.
        plugin.write("import pathlib\nSTAFF = pathlib.Path(__file__).with_name('staff.csv').read_text()\n")
    command = ["run", str(toml), "--out", str(hall / "out"), "--plugin", str(hall / "slow.py"), "--quiet"]
    started = [sys.executable, "-m", "systems", *command, "--runs", "5000", "--workers", "1"]
    with subprocess.Popen(started, start_new_session=True, stderr=subprocess.PIPE, text=True) as study:
        try:
            wait_until(lambda: study.poll() is not None or (journal.exists() and journal.read_text().count("\n") > 3))
            assert main([*command, "--resume"]) == 2
            assert "in use by a study that is still going" in capsys.readouterr().err
            children = psutil.Process(study.pid).children()
            os.killpg(study.pid, signal.SIGINT) if stop == "Ctrl-C" else study.kill()
            said = study.communicate(timeout=60)[1]
        finally:
            study.kill()
    assert children
    wait_until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    saved = journal.read_text().splitlines()[1:]
    if stop == "Ctrl-C":
        assert (study.returncode, said.count("\n"), said.endswith("go on with --resume\n")) == (130, 1, True), said
        assert (hall / "out/runs.csv").read_text().count("\n") == len(saved) + 1

    scenario, options = crowd.Scenario.load(toml), {"runs": len(saved) // 2 + 2, "plugins": hall / "slow.py"}
    run_here(scenario, out=hall / "out", resume=True, **options)
    run_here(scenario, out=hall / "whole", **options)
    assert (hall / "out/runs.csv").read_bytes() == (hall / "whole/runs.csv").read_bytes()
    assert journal.read_text().count("\n") == 1 + 2 * options["runs"]
