import io
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from shapely import box

import ecs
from systems import crowd
from systems.cli import main
from systems.results.files.checkpoint import read_state
from tests.systems.results.runs import PLUGIN, differences, outputs, station, station_text
from tests.systems.venues import bottleneck, scenario, standing_at

BRIEF = {"fps": 2, "report": False}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and locks")


def command(folder, kind):
    if kind == "parquet":
        pytest.importorskip("pyarrow")
    text = station_text(format=kind, report=kind == "sqlite").replace("count = 40", 'count = 40\ntraits = ["moody"]')
    (folder / "station.toml").write_text(text, encoding="utf-8")
    return ["run", str(folder / "station.toml"), "--plugin", str(PLUGIN), "--threads", "1", "--quiet", "--out"]


def stop_child(arguments, step, stop, meanwhile=lambda: None):
    """Start the command, and send it a signal wherever it has got to just after a step."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "systems", *arguments],
        env=os.environ | {"SIGNAL_AT_STEP": str(step)},
        text=True,
        **pipes,
    ) as child:
        try:
            assert child.stdout.readline() == "now\n", child.stderr.read()
            meanwhile()
            child.send_signal(stop)
            message = child.communicate(timeout=300)[1]
        finally:
            child.kill()
    return child.returncode, message


@posix
@pytest.mark.parametrize(("kind", "polite"), [("sqlite", signal.SIGINT), ("parquet", signal.SIGTERM)])
def test_a_run_that_is_killed_and_interrupted_ends_like_an_unbroken_one(tmp_path, capsys, kind, polite):
    run, out = command(tmp_path, kind), tmp_path / "broken"
    assert main([*run, str(tmp_path / "whole")]) == 0
    run.append(str(out))

    assert stop_child([*run, "--checkpoint-every", "0"], 150, signal.SIGKILL)[0] == -signal.SIGKILL
    status, message = stop_child([*run, "--resume", "--checkpoint-every", "1000"], 290, polite)
    assert (status, message.count("\n")) == (130, 1)
    assert "--resume" in message
    summary = json.loads((out / "summary.json").read_text())
    assert summary["status"] == "interrupted"

    def resume_too_early():
        assert main([*run, "--resume"]) == 2
        assert "still going" in capsys.readouterr().err

    # This one writes no checkpoint, so the files end up well ahead of the last.
    assert stop_child([*run, "--resume"], 450, signal.SIGKILL, resume_too_early)[0] == -signal.SIGKILL
    assert not (out / "summary.json").exists(), "it would describe other trajectories"
    assert read_state(out / "checkpoint.zip")["state"]["recorded"] == round(summary["simulated_time"] / summary["dt"])
    assert main([*run, "--resume"]) == 0
    assert differences(out, outputs(tmp_path / "whole")) == []


@pytest.mark.parametrize("kind", ["sqlite", "parquet"])
def test_the_folder_can_be_resumed_as_it_is_before_any_file_is_replaced(tmp_path, monkeypatch, no_pictures, kind):
    if kind == "parquet":
        pytest.importorskip("pyarrow")
    monkeypatch.setattr("systems.results.files.parquet.ROWS_A_PART", 50)
    areas = [{"name": "all", "area": box(0, 0, 6, 2)}]
    venue = scenario(box(0, 0, 6, 2), [box(5, 0, 6, 2)], {"count": 9}, areas=areas, output={**BRIEF, "format": kind})
    venue = venue.replace(groups=[{"name": "slow", "count": 9, "speed": 0.6}])
    out, copies, replace = tmp_path / "out", [], Path.replace

    def copy_and_replace(path, target):
        copies.append(shutil.copytree(out, tmp_path / str(len(copies))))
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_and_replace)
        crowd.Simulation(venue, out=out, checkpoint=1000).run()
    assert len(copies) >= 9
    for folder in copies:
        crowd.Simulation(venue, out=folder, checkpoint=True, resume=True).run()
        assert differences(folder, outputs(out)) == [], folder.name


def test_every_model_and_changes_from_python_are_resumed(tmp_path, no_pictures):
    venue = station(**BRIEF)
    others = [
        {"name": model, "model": model, "floor": "hall", "count": 4, "radius": {"min": 0.15, "max": 0.25}}
        for model in ("social_force", "orca")
    ]
    venue = venue.replace(groups=[*venue.groups, *others], max_time=21)

    def run(folder, reopen):
        simulation = crowd.Simulation(venue, out=folder, checkpoint=0 if reopen else False, threads=1)
        simulation.advance(1.03)
        simulation.add("arrivals", [(1 + 0.1 * index, 2) for index in range(70)])
        simulation.remove([3])
        simulation.redirect([5, 6], exit="side", journey=["kiosk"])
        for seconds in (0.01, 6.3, 5.1):
            simulation.advance(seconds)
            if reopen:
                simulation = crowd.Simulation(venue, out=folder, resume=True, checkpoint=1000)
                assert simulation.resumed
                simulation.advance(0.2)
                simulation.checkpoint()
                simulation = crowd.Simulation(venue, out=folder, resume=True, checkpoint=0)
            else:
                simulation.advance(0.2)
        simulation.run()
        return simulation.world.digest()

    assert run(tmp_path / "broken", True) == run(tmp_path / "whole", False)
    assert differences(tmp_path / "broken", outputs(tmp_path / "whole")) == []
    assert outputs(tmp_path / "whole")["summary.json"]["removed"] == 1


def test_a_run_that_reached_max_time_can_be_given_more(tmp_path, no_pictures):
    venue = bottleneck(1, 30, output=BRIEF)
    crowd.Simulation(venue, out=tmp_path / "whole").run()
    crowd.Simulation(venue.replace(max_time=7.3), out=tmp_path / "broken", checkpoint=True).run()
    for _ in range(2):
        crowd.Simulation(venue, out=tmp_path / "broken", resume=True).run()
        assert differences(tmp_path / "broken", outputs(tmp_path / "whole")) == []


def test_routes_are_left_out(tmp_path):
    venue = scenario(
        box(0, 0, 100, 100), [box(0, 0, 1, 1), box(99, 0, 100, 1)], {"count": 5, "exit": "0"}, output={"fps": 0}
    )
    simulation = crowd.Simulation(venue, out=tmp_path, checkpoint=0)
    simulation.advance(1)
    one_route = simulation.site.routes.distance.nbytes + simulation.site.routes.direction.nbytes
    assert (tmp_path / "checkpoint.zip").stat().st_size < one_route / 25
    simulation.redirect(0, exit="1")
    simulation.advance(1)
    assert len(simulation.site.wishes) == 2
    assert 1 < (tmp_path / "checkpoint.zip").stat().st_size / one_route < 1.1, "only the new route is saved"
    assert crowd.Simulation(venue, out=tmp_path, resume=True).world.digest() == simulation.world.digest()


class Diary(ecs.Resource):
    pages: np.ndarray


def test_a_users_large_array_outlives_a_second_resume(tmp_path):
    venue = bottleneck(1, 3, output={"fps": 0})
    simulation = crowd.Simulation(venue, out=tmp_path, checkpoint=True)
    simulation.world.add_resource(Diary(np.arange(1000)))
    for _ in range(2):
        simulation.checkpoint()
        simulation = crowd.Simulation(venue, out=tmp_path, resume=True)
    assert simulation.world.resource(Diary).pages.tolist() == list(range(1000))


def test_a_failing_processor_leaves_the_last_good_checkpoint_and_must_be_added_again(tmp_path, no_pictures):
    failing = [True]

    @ecs.processor(compiled=False)
    def fail(time: ecs.Time) -> None:
        if time.step == 45 and failing:
            raise RuntimeError("oops")

    venue = bottleneck(1, 5, output=BRIEF)
    simulation = crowd.Simulation(venue, out=tmp_path, checkpoint=0)
    simulation.world.add_processors(fail)
    with pytest.raises(ecs.ProcessorError):
        simulation.run()
    simulation, _ = crowd.Simulation(venue, out=tmp_path, resume=True), failing.pop()
    assert simulation.time == 40 * simulation.dt
    with pytest.raises(crowd.CheckpointError, match="with the processor 'fail'"):
        simulation.run()
    simulation.world.add_processors(fail)
    assert simulation.run().summary["status"] == "finished"


@pytest.fixture
def saved(tmp_path):
    """A scenario whose run has a checkpoint in tmp_path/out."""
    group, areas = standing_at(tmp_path, (1, 1)), [{"name": "all", "area": box(0, 0, 9, 2)}]
    venue = scenario(box(0, 0, 9, 2), [box(8, 0, 9, 2)], group, areas=areas)
    crowd.Simulation(venue, out=tmp_path / "out", checkpoint=0).advance(1)
    return venue


def refusal(venue, out, **keys):
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(crowd.CheckpointError) as caught:
        crowd.Simulation(venue, out=out, resume=True, **keys)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    return str(caught.value)


def test_other_input_is_refused_by_name(saved, tmp_path):
    out = tmp_path / "out"
    assert "differs in its seed (it was 0)" in refusal(saved, out, seed=1)
    assert "differs in its geometry" in refusal(saved.replace(geometry={"wkt": box(0, 0, 9, 3)}), out)
    assert "differs in its areas" in refusal(saved.replace(areas=[]), out)
    assert "differs in its plug-ins" in refusal(saved, out, plugins=PLUGIN)
    assert "give only one" in refusal(saved, out, overwrite=True)
    saved.groups[0].positions.write_text("x,y\n1,1.1")
    assert "differs in its groups" in refusal(saved, out)


def test_areas_that_have_been_lost_are_written_again(saved, tmp_path, no_pictures):
    (tmp_path / "out/areas.csv").unlink()
    crowd.Simulation(saved, out=tmp_path / "out", resume=True).run()
    crowd.Simulation(saved, out=tmp_path / "whole").run()
    assert (tmp_path / "out/areas.csv").read_bytes() == (tmp_path / "whole/areas.csv").read_bytes()


def test_trajectories_that_have_been_lost_are_refused(saved, tmp_path):
    name = "trajectories.sqlite"
    file = tmp_path / "out" / name
    file.write_bytes(file.read_bytes()[::-1])
    assert name in refusal(saved, tmp_path / "out")
    file.unlink()
    assert f"{name} is missing" in refusal(saved, tmp_path / "out")


def test_a_damaged_checkpoint_is_refused(saved, tmp_path):
    file = tmp_path / "out/checkpoint.zip"
    whole = file.read_bytes()
    state = repr(read_state(file))
    for size in (0, 3, len(whole) // 2, len(whole) - 1):
        file.write_bytes(whole[:size])
        assert "checkpoint.zip is damaged" in refusal(saved, file.parent)
    refused = 0
    for place in (*range(0, len(whole), 211), *range(len(whole) - 600, len(whole), 3)):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert repr(read_state(file)) == state, "only a byte that means nothing, such as a date's, may pass"
        except crowd.CheckpointError:
            refused += 1
    assert refused > len(whole) // 211


def rewrite(file, name, change):
    with zipfile.ZipFile(file) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(file, "w") as archive:
        for each, data in members.items():
            archive.writestr(each, change(data) if each == name else data)


def test_a_later_format_and_a_pickle_are_refused(saved, tmp_path):
    file = tmp_path / "out/checkpoint.zip"
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("0.npy", pickled.getvalue())
    rewrite(file, "state.json", lambda text: text.replace(b'"interval"', b'"more": {"$array": 0}, "interval"', 1))
    assert "allow_pickle=False" in refusal(saved, file.parent)
    rewrite(file, "state.json", lambda text: text.replace(b'"format": 2', b'"format": 3', 1))
    assert "is in format 3" in refusal(saved, file.parent)


def test_resuming_needs_a_checkpoint(saved, tmp_path):
    with pytest.raises(FileExistsError, match="--resume"):
        crowd.Simulation(saved, out=tmp_path / "out")
    with pytest.raises(crowd.CheckpointError, match="no run to resume"):
        crowd.Simulation(saved, out=tmp_path / "typo", resume=True)
    (tmp_path / "out/checkpoint.zip").unlink()
    assert "was not started with --checkpoint" in refusal(saved, tmp_path / "out", checkpoint=True)
    with pytest.raises(ValueError, match="need out="):
        crowd.Simulation(saved, checkpoint=True)
