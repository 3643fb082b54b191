import pytest
from shapely import box

from systems.plans.wkt import parse_area, parse_line
from systems.scenario import ScenarioError, limits

LEFT, RIGHT = "((0 0, 2 0, 2 2, 0 2, 0 0))", "((2 0, 2 2, 4 2, 4 0, 2 0))"


@pytest.mark.parametrize(
    "text",
    [
        f"MULTIPOLYGON ({LEFT}, {RIGHT})",
        f"GEOMETRYCOLLECTION (GEOMETRYCOLLECTION (POLYGON {LEFT}), POLYGON EMPTY, MULTIPOLYGON ({RIGHT}))",
        f"POLYGON {LEFT}\n\npolygon{RIGHT}\n",
        f"SRID=25832;POLYGON {LEFT};\nSRID=25832;POLYGON {RIGHT};",
        f'"POLYGON {LEFT}"\r\n"POLYGON {RIGHT}"\r\n',
        f"POLYGON {LEFT},\nPOLYGON {RIGHT},\n",
        "POLYGON Z ((0 0 3, 4 0 3, 4 0 3, 4 2 3, 0 2 3, 0 0 3))",
        '"POLYGON ((0 0, 4e0 0, 4 2, 0 2, 0 0))"',
    ],
)
def test_polygons_are_united_however_they_are_written(text):
    assert parse_area(text).equals(box(0, 0, 4, 2))


def test_obstacles_may_touch_each_other_and_the_boundary():
    obstacles = [box(0, 4, 2, 6), box(2, 4, 4, 6), box(3, 5, 5, 7), box(9, 1, 11, 2)]
    rings = ", ".join(shape.wkt.removeprefix("POLYGON (")[:-1] for shape in [box(0, 0, 10, 10), *obstacles])
    assert parse_area(f"POLYGON ({rings})").area == 100 - 4 - 4 - 3 - 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))", r"crosses itself at \(2, 2\)"),
        ("POLYGON ((0 0, 4 0, 4 4, 0 4))", "closed"),
        ("POLYGON ((0 0, 4 0, 4 4", "brackets do not match"),
        ("POLYGON ((0 0, 4 0, nan 4, 0 0))", "not a number"),
        ("POLYGON ((0 0, 4 0, 1e400 4, 0 0))", "not a number"),
        ("POLYGON ((0 0, 4,5 0, 4 4, 0 0))", "not valid WKT"),
        (f"SRID=25832;POLYGON {LEFT}\nSRID=4326;POLYGON {RIGHT}", "SRID=25832 and SRID=4326; export it in one"),
        ("LINESTRING (0 0, 1 1)", "only POLYGONs"),
        ("CURVEPOLYGON (CIRCULARSTRING (0 0, 2 0, 0 0))", "as straight segments"),
        ("POLYGON EMPTY", "is empty"),
        (" ", "is empty"),
        pytest.param("GEOMETRYCOLLECTION (" * 9999 + ")" * 9999, "nested", id="deep"),
        pytest.param("POLYGON ((" + "0 0," * limits.VERTICES + "0 0))", "vertices; the limit", id="long"),
    ],
)
def test_a_bad_area_is_refused(text, message):
    with pytest.raises(ScenarioError, match=message):
        parse_area(text)


def test_a_line_needs_a_length():
    assert parse_line("LINESTRING (0 0, 3 4)").length == 5
    with pytest.raises(ScenarioError, match="no length"):
        parse_line("LINESTRING (1 1, 1 1)")
