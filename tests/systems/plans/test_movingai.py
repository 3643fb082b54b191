import numpy as np
import pytest
import shapely

from systems.plans.movingai import parse_map
from systems.scenario import ScenarioError

MAP = "type octile\nheight 3\nwidth 4\nmap\n..@.\nGT@S\n.OW.\n"


def test_a_cell_lies_at_its_column_and_row():
    assert parse_map(MAP, 2).equals(shapely.box(0, 0, 2, 6) | shapely.box(2, 0, 4, 2) | shapely.box(6, 0, 8, 6))


def test_the_area_is_exactly_the_open_cells():
    cells = np.random.default_rng(1).random((30, 40)) < 0.6
    rows = "\n".join("".join("." if cell else "@" for cell in row) for row in cells)
    area = parse_map(f"type octile\nwidth 40\nheight 30\nmap\n{rows}", 0.5)
    row, column = np.indices(cells.shape)
    assert area.is_valid
    assert area.area == cells.sum() / 4
    assert np.array_equal(shapely.contains_xy(area, column / 2 + 0.25, row / 2 + 0.25), cells)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("GT@S", "GT@", "line 6 has 3 cells, but the width is 4"),
        ("GT@S", "GT#S", "line 6, column 3: '#' is not one of"),
        (".OW.\n", "", "has 2 rows, but its height is 3"),
        ("height 3\n", "", "is not a MovingAI map"),
        ("height 3", "hight 3", "line 2: expected"),
        ("height 3", "height 99999999", "has 399,999,996 cells; the limit is 16,777,216"),
        ("..@.\nGT@S\n.OW.", "@@@@\n@@@@\n@@@@", "has no open cell"),
    ],
)
def test_a_bad_map_is_refused(old, new, message):
    with pytest.raises(ScenarioError, match=message):
        parse_map(MAP.replace(old, new), 1)


def test_too_many_vertices_are_refused_before_any_is_made():
    rows = (".@" * 1000 + "\n" + "@@" * 1000 + "\n") * 300
    with pytest.raises(ScenarioError, match="has about 1,200,000 vertices"):
        parse_map(f"height 600\nwidth 2000\nmap\n{rows}", 1)
