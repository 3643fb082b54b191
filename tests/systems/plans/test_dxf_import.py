"""What is guessed from a bare drawing."""

import numpy as np
import pytest
import shapely
from shapely import LineString, box

from systems import crowd
from systems.plans.dxf import read_dxf_building
from tests.systems.plans.drafting import lines, rectangle

# A corridor with a front door, two offices, a hall with a side door, and a store that has no door.
ROOMS = {
    "Corridor": box(0, 0, 20, 2),
    "Office A": box(0, 2.15, 5, 8),
    "Office B": box(5.15, 2.15, 10, 8),
    "Hall": box(10.15, 2.15, 17, 8),
    "Store": box(17.15, 2.15, 20, 8),
}
# The gap, and the hinge and first angle of the swing.
DOORS = [
    (box(1, 2, 1.9, 2.15), (1, 2.15), 0),
    (box(5.15, 2, 6.05, 2.15), (5.15, 2.15), 0),
    (box(12, 2, 12.9, 2.15), (12, 2.15), 0),
    (box(-0.3, 0.5, 0, 1.4), (0, 0.5), 0),
    (box(14, 8, 14.9, 8.3), (14, 8), 270),
]
WINDOW = box(2, 8, 3.5, 8.3)


def office(document, unit=1.0, angle=0.0, names=("A-WALL", "A-DOOR", "A-GLAZ")):
    """With its walls as the separate lines of their faces, and its doors as blocks."""
    walls, doors, windows = names
    block = document.blocks.new("PLAN")
    solid = box(-0.3, -0.3, 20.3, 8.3) - shapely.union_all([*ROOMS.values(), WINDOW, *(gap for gap, *_ in DOORS)])
    for ring in shapely.get_rings(shapely.get_parts(solid)):
        lines(block, walls, *np.hstack([ring.coords[:-1], ring.coords[1:]]))
    (swing := document.blocks.new("SWING")).add_arc((0, 0), 0.9, 0, 90)
    for _, hinge, turn in DOORS:
        block.add_blockref(swing.name, hinge, dxfattribs={"layer": doors, "rotation": turn})
    for (x, y), (u, v) in [((1, 2.15), (1, 3.05)), ((5.15, 2.15), (5.15, 3.05)), ((12, 2.15), (12, 3.05))]:
        lines(block, doors, (x, y, u, v))
    lines(block, doors, (0, 0.5, 0.9, 0.5), (14, 8, 14, 7.1))
    lines(block, windows, (2, 8.15, 3.5, 8.15))
    block.add_circle((13.5, 5.5), 0.25, dxfattribs={"layer": "S-COLS"})
    rectangle(block, 1, 5, 3, 6, "A-FURN")
    for name, room in ROOMS.items():
        for text, rise in ((f"{room.area:.1f} m²", 0.5), (name, 0.9)):
            block.add_text(text, dxfattribs={"insert": (room.centroid.x, room.bounds[1] + rise), "layer": "A-ANNO"})
    document.modelspace().add_blockref("PLAN", (0, 0), dxfattribs={"rotation": angle}).set_scale(1 / unit)


@pytest.fixture
def read(document, tmp_path):
    def read(**keys):
        document.saveas(tmp_path / "plan.dxf")
        building = read_dxf_building(tmp_path / "plan.dxf", **keys)
        return building.floors[0], "\n".join(f"{remark.kind}: {remark.text}" for remark in building.remarks)

    return read


def widths(named):
    return [round(shape.length, 2) for _, shape in named]


@pytest.mark.parametrize(
    ("unit", "code", "angle", "names"),
    [
        (0.001, 4, 0, ("A-WALL", "A-DOOR", "A-GLAZ")),
        (0.001, 6, 25, ("Außenwände", "Türen", "Fenster")),
        (0.01, 0, 0, ("MURS", "PORTES", "FENÊTRES")),
        (0.3048, 1, 0, ("墙", "门", "窗")),
        (1, 4, 90, ("0", "0", "0")),
    ],
)
def test_layers_units_rooms_and_doors_are_found(read, document, unit, code, angle, names):
    office(document, unit, angle, names)
    document.header["$INSUNITS"] = code
    floor, remarks = read()
    areas = {name: room.area for name, room in ROOMS.items()}
    assert {name: room.area for name, room in floor.rooms} == pytest.approx(areas, abs=0.5)
    assert widths(floor.doors) == [0.9] * 3 and widths(floor.exits) == [0.9] * 2
    assert ("guessed: one drawing unit" in remarks) == ((unit, code) != (0.001, 4))
    assert repr(names[0]) in remarks and "people walk through them: 'A-FURN'" in remarks
    assert "passed over: 5 TEXT" in remarks  # The areas, and not the five names.


def test_a_gap_with_lines_across_it_is_a_window_and_an_empty_one_an_exit(read, document):
    office(document, names=("A-WALL", "A-DOOR", "MISC"))
    floor, remarks = read()
    assert len(floor.exits) == 2 and "1.50 m in the outer wall with lines across it is a window" in remarks
    document.blocks["PLAN"].delete_entity(document.blocks["PLAN"].query('*[layer=="MISC"]').first)
    assert sorted(widths(read()[0].exits)) == [0.9, 0.9, 1.5]


def test_doors_that_are_drawn_over_unbroken_walls_are_opened(read, document):
    rectangle(space := document.modelspace(), 0, 0, 12, 8, "walls")
    lines(space, "walls", (6, 0, 6, 8))
    space.add_arc((6, 3), 0.9, 0, 90, dxfattribs={"layer": "doors"})
    lines(space, "doors", (12, 2, 12, 3.2))
    floor, remarks = read()
    assert (len(floor.rooms), widths(floor.doors), widths(floor.exits)) == (2, [0.9], [1.2])
    assert "2 doors drawn over unbroken walls" in remarks


def test_a_layer_of_exits_is_used_even_outside_and_a_frozen_layer_is_not(read, document):
    office(document)
    lines(document.modelspace(), "Exits", (-8, 0, -8, 3), (5, 1, 5.2, 1))
    lines(document.modelspace(), document.layers.add("A-WALL-OLD").dxf.name, (3, 0, 3, 2))
    document.layers.get("A-WALL-OLD").freeze()
    floor, remarks = read()
    assert [shape.bounds for _, shape in floor.exits] == [(-8, 0, -8, 3)]
    assert floor.walkable.contains(LineString([(-8, 1), (19, 1)]))
    assert "frozen or turned off: 'A-WALL-OLD'" in remarks and "small, bent or off the plan, at (5.1, 1)" in remarks


def test_an_outline_with_no_door_gets_an_exit_that_is_said_to_be_made_up(read, document):
    rectangle(document.modelspace(), 0, 0, 20, 10, "FLOOR")
    rectangle(document.modelspace(), 4, 4, 5, 5, "obstacles")
    floor, remarks = read()
    assert floor.walkable.area == 199 and widths(floor.exits) == [1.2] and "was made up" in remarks


def test_given_units_and_walls_are_not_guessed(read, document):
    office(document, 0.01, names=("L1", "L2", "L3"))
    floor, remarks = read(units="cm", walls=["l1", "l3"])
    assert len(floor.rooms) == 5 and "unit" not in remarks and "no layer is named" not in remarks


def test_the_imported_scenario_runs_as_it_is(document, tmp_path):
    office(document, 0.001, 25)
    document.saveas(tmp_path / "plan.dxf")
    imported = crowd.import_building(tmp_path / "plan.dxf", tmp_path / "out")
    summary = crowd.Simulation(crowd.Scenario.load(tmp_path / "out/scenario.toml")).run().summary
    assert (summary["status"], summary["exited"], summary["warnings"]) == ("finished", 4 + 3 + 3 + 4, [])
    assert any("Store" in remark and "unreachable" in remark for remark in imported.remarks)


def test_an_exit_that_is_both_outlined_and_hatched_is_one_exit(read, document):
    rectangle(space := document.modelspace(), 0, 0, 20, 10, "FLOOR")
    for x in (0, 19):
        rectangle(space, x, 4, x + 1, 6, "Exits")
    space.add_hatch(dxfattribs={"layer": "Exits"}).paths.add_polyline_path([(0, 4), (1, 4), (1, 6), (0, 6)])
    assert sorted(shape.bounds for _, shape in read()[0].exits) == [(0, 4, 1, 6), (19, 4, 20, 6)]
