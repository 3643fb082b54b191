"""No output replaces an input, and --overwrite loses nothing until the new results are whole."""

import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor

import ezdxf
import pytest

from systems import crowd, studies
from systems.cli import main
from systems.results.files.atomic import replacing
from systems.results.folder import REPLACED, Folder

STARTS = "x,y\n8,1\n8,3\n"
QUICK = ("[[exits]]", "[output]\nreport = false\n[[exits]]")


def starting_from(room_file, name, *changes):
    group = f"[[groups]]\nname = 'listed'\npositions = '{name}'\n[[lines]]"
    return room_file(("[[lines]]", group), QUICK, *changes)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("flags", [[], ["--overwrite"], ["--resume", "--checkpoint"], ["--overwrite", "--runs", "2"]])
def test_an_input_with_the_name_of_an_output_is_kept(room_file, tmp_path, capsys, flags):
    (tmp_path / "people.csv").write_text(STARTS)
    scenario, before = starting_from(room_file, "people.csv"), contents(tmp_path)
    assert main(["run", str(scenario), "--out", str(tmp_path), *flags]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert "people.csv is an input" in message and "--overwrite" not in message
    assert contents(tmp_path) == before


@pytest.mark.parametrize("output", ["maps.csv", "replay.html", ".areas.csv.partial", f"{REPLACED}/1/starts.csv"])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_do_not_hide_an_input(tmp_path, output, link):
    (real := tmp_path / "out" / output).parent.mkdir(parents=True)
    real.write_text(STARTS)
    link(real, given := tmp_path / "starts.csv")
    (tmp_path / "elsewhere").symlink_to(tmp_path / "out")
    if link is os.link and REPLACED in output:  # The input outlives its other name.
        Folder(tmp_path / "elsewhere", [], [given]).drop_replaced()
        assert given.read_text() == STARTS
        return
    with pytest.raises(FileExistsError, match="is an input"):
        Folder(tmp_path / "elsewhere", [], [given])


def test_another_case_is_refused_just_where_it_is_the_same_file(tmp_path):
    (given := tmp_path / "People.CSV").write_text(STARTS)
    if (tmp_path / "people.csv").exists():
        with pytest.raises(FileExistsError, match="is an input"):
            Folder(tmp_path, [], [given])
    else:
        Folder(tmp_path, [], [given]).clear()
    assert given.read_text() == STARTS


def test_a_draft_is_not_written_through_a_link(tmp_path):
    (given := tmp_path / "starts.csv").write_text(STARTS)
    (tmp_path / ".page.html.partial").symlink_to(given)
    with replacing(tmp_path / "page.html") as draft:
        draft.write_text("new")
    assert contents(tmp_path) == {"starts.csv": STARTS.encode(), "page.html": b"new"}


def test_a_picture_does_not_replace_an_input(room_file, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scenario = room_file()
    (tmp_path / "room-check.png").symlink_to(scenario)
    before = contents(tmp_path)
    for flags in ([], ["--out", "room-check.png", "--overwrite"]):
        assert main(["check", "room.toml", *flags]) == 2
        assert "room.toml is an input" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_study_keeps_the_inputs_of_each_variant_and_of_a_function(room_file, tmp_path):
    for name in ("starts.csv", "runs.csv"):
        (tmp_path / name).write_text(STARTS)
    plain = crowd.Scenario.load(starting_from(room_file, "starts.csv"))
    clashing = crowd.Scenario.load(starting_from(room_file, "runs.csv"))
    swept = plain.replace(sweep={"groups.listed.positions": ["starts.csv", "runs.csv"]})
    for subject in (swept, lambda seed: crowd.Simulation(clashing).run()):
        with pytest.raises(FileExistsError, match=r"runs\.csv is an input"):
            studies.run(subject, out=tmp_path, overwrite=True)


def test_a_run_keeps_the_snapshot_that_it_goes_on_from(room_file, tmp_path):
    scenario, snapshot = crowd.Scenario.load(room_file()), tmp_path / "checkpoint.zip"
    crowd.Simulation(scenario).world.save(snapshot)
    with pytest.raises(FileExistsError, match=r"checkpoint\.zip is an input"):
        crowd.Simulation(scenario, out=tmp_path, overwrite=True, snapshot=snapshot)


def test_a_full_disk_is_a_failure_that_names_the_place_in_every_command(room_file, tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.chdir(tmp_path)
    scenario, drawing = str(room_file(QUICK, ("60", "1"))), ezdxf.new(units=6)
    drawing.modelspace().add_lwpolyline([(0, 4), (0, 0), (9, 0), (9, 8), (0, 8), (0, 5)], dxfattribs={"layer": "WALLS"})
    drawing.saveas("plan.dxf")
    assert main(["run", scenario, "--out", "run", "--quiet", "--checkpoint"]) == 0
    monkeypatch.setattr("systems.results.files.atomic.sync", full)
    commands = {"run": ["run", scenario, "--resume"], "new": ["import", "plan.dxf"]}
    for out, command in (commands | {"a.html": ["view", "run"], "a.png": ["check", scenario]}).items():
        assert main([*command, "--out", out]) == 1
        assert f"cannot write the outputs in {out}: [Errno {errno.ENOSPC}] No space" in capsys.readouterr().err


def test_a_failed_overwrite_keeps_the_earlier_results_until_one_succeeds(room_file, tmp_path, capsys):
    out, run = tmp_path / "out", ["run", str(room_file(QUICK, ("60", "1"))), "--quiet", "--overwrite", "--out"]
    assert main([*run, str(out)]) == 0
    earlier = contents(out)
    (plugin := tmp_path / "broken.py").write_text(
        "import ecs\n@ecs.processor(compiled=False)\ndef divide(time: ecs.Time):\n    1 / (3 - int(time.step))\n"
    )
    for _ in range(2):
        assert main([*run, str(out), "--plugin", str(plugin)]) == 1
        assert f"the earlier results are kept in {out / REPLACED}" in capsys.readouterr().err
        assert contents(out / REPLACED / "1") == earlier
    assert main([*run, str(out), "--seed", "4"]) == 0
    assert contents(out).keys() == earlier.keys()
    assert json.loads((out / "summary.json").read_text())["seed"] == 4


def test_a_study_whose_runs_all_fail_keeps_the_one_that_it_was_to_replace(tmp_path, monkeypatch):
    monkeypatch.setattr("systems.studies.report.study_report.render", lambda table: "")
    with ThreadPoolExecutor(1) as executor:
        options = {"out": tmp_path, "overwrite": True, "executor": executor}
        studies.run(lambda seed: seed + 10, 2, **options)
        studies.run(lambda seed: 1 / 0, 2, **options)
        assert studies.load(tmp_path / REPLACED / "1").runs["value"].tolist() == [10, 11]
        studies.run(lambda seed: seed, 2, **options)
    assert not (tmp_path / REPLACED).exists()
