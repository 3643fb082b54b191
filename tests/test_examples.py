"""Each example prints what its last lines say that it prints."""

import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "examples"
# These draw pictures, and are tested with the crowd.
DRAWINGS = {"bottleneck", "counterflow", "crossroads", "errands", "evacuation", "exit_choice", "journey", "own_world"}
DRAWINGS |= {"plugin", "steward"}
EXAMPLES = sorted(FOLDER.glob("*.py"))


@pytest.mark.parametrize("path", [path for path in EXAMPLES if path.stem not in DRAWINGS], ids=lambda path: path.stem)
def test_example_prints_its_output(path, tmp_path, monkeypatch, capsys):
    block = path.read_text(encoding="utf-8").partition("\n# Output:\n")[2].splitlines()
    assert block, f"{path.name} must end with a line '# Output:', and then what it prints"
    assert all(line.startswith("#") for line in block), f"{path.name} has code after its output"

    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")  # In this process, so that the engine is loaded only once.

    printed = [line.rstrip() for line in capsys.readouterr().out.splitlines()]
    assert printed == [line[len("# ") :] for line in block]


def test_index_lists_every_example():
    index = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert EXAMPLES
    assert [path.name for path in EXAMPLES if f"]({path.name})" not in index] == []
