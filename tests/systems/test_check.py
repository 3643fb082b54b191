import matplotlib.image
import pytest
from shapely import box

from systems import crowd
from systems.check import check
from systems.cli import main

# The room in the east is behind a 0.3 m slot.
PLAN = box(0, 0, 10, 6) | box(10, 2, 10.2, 2.3) | box(10.2, 0, 14.2, 6)


def scenario(plan=PLAN, exit=None, **group):
    return crowd.Scenario(
        geometry={"wkt": plan},
        exits=[{"name": "west", "area": exit or box(0, 0, 1, 6)}],
        groups=[{"name": "guests", "count": 10, **group}],
    )


def red_columns(picture):
    """How far across the picture, below its title, each red pixel is."""
    image = matplotlib.image.imread(picture)[100:]
    return (image[..., 0] - image[..., 1] > 0.3).nonzero()[1] / image.shape[1]


def test_unreachable_ground_is_measured_placed_and_marked(tmp_path):
    lines = check(scenario(), tmp_path / "a.png")
    assert lines[0] == "Plan: 84.1 m² walkable, 14.2 by 6.0 m"
    assert lines[-2] == "Unreachable area for a body 0.34 m wide, 24.0 m² in all:"
    assert lines[-1] == "  24.0 m² at (12.2, 3.0)"
    red = red_columns(tmp_path / "a.png")
    assert len(red) > 50_000 and red.min() > 0.65


def test_a_sound_plan_has_nothing_marked(tmp_path):
    assert check(scenario(PLAN | box(10, 2, 11, 3)), tmp_path / "a.png")[-1].startswith("No unreachable area")
    assert not len(red_columns(tmp_path / "a.png"))


def test_a_group_with_no_way_out_is_refused_with_the_picture_that_shows_why(tmp_path):
    with pytest.raises(crowd.ScenarioError, match=r"groups\.guests: no place in its area has a way"):
        check(scenario(area=box(11, 0, 14, 6)), tmp_path / "a.png")
    assert len(red_columns(tmp_path / "a.png")) > 50_000


def test_the_plan_is_drawn_even_if_an_exit_misses_it(tmp_path):
    with pytest.raises(crowd.ScenarioError, match="misses the walkable area"):
        check(scenario(exit=box(50, 0, 51, 1)), tmp_path / "a.png")
    assert (tmp_path / "a.png").exists()


def test_the_command_writes_only_its_picture(room_file, tmp_path, capsys):
    assert main(["check", str(room_file()), "--out", str(tmp_path / "a.png")]) == 0
    assert "20 people at the start; 1 group, 1 exit, 1 line" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "room.toml"]


def test_a_scenario_shows_itself_in_a_notebook():
    assert repr(scenario()) == "<Scenario: 1 exit, 1 group>"
    assert scenario()._repr_png_().startswith(b"\x89PNG")
    assert scenario("POLYGON ((")._repr_png_() is None
