"""Two small road networks, and scenarios on them."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from shapely import box

from systems import crowd
from systems.geometry.shapes import corners

pytest.importorskip("sumolib")

STREET = Path(__file__).with_name("street.net.xml")
CROSSROADS = Path(__file__).parents[2] / "examples/crossroads/crossroads.toml"
CARRIAGEWAY, ZEBRA = box(-60, -3.2, 60, 3.2), box(-2, -3.2, 2, 3.2)
BOTH_WAYS = """
    <flow id="east" from="from_west" to="to_east" end="40" period="4" departSpeed="max"/>
    <flow id="west" from="from_east" to="to_west" end="40" period="5" departSpeed="max"/>"""
CROSSERS = {
    "exits": [{"name": "north", "area": box(8, 3.2, 10, 6.2)}],
    "groups": [{"name": "walkers", "count": 16, "rate": 0.5, "area": box(-12, -6.2, -8, -3.2)}],
}


def routes_file(folder, elements, name="demand.rou.xml"):
    path = folder / name
    path.write_text(f"<routes>\n{elements}\n</routes>\n", encoding="utf-8")
    return path


def street(folder, elements=BOTH_WAYS, **keys):
    return crowd.Scenario(roads={"network": STREET, "routes": routes_file(folder, elements)}, **keys)


def bodies_of(vehicles):
    centres = np.column_stack([vehicles["x"], vehicles["y"]])
    angles = np.arctan2(vehicles["heading_y"], vehicles["heading_x"])
    return shapely.polygons(corners(centres, angles, vehicles["length"], vehicles["width"]))


def moments(simulation, every=0.1):
    """The people's points and the vehicles' rectangles, until the run ends."""
    while simulation.status == "running":
        simulation.advance(every)
        yield shapely.points(simulation.positions()), bodies_of(simulation.vehicles())


def least_distance(people, bodies):
    return shapely.distance(people[:, None], bodies).min(initial=np.inf)
