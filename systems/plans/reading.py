"""From a `[geometry]` or `[[floors]]` table to a `Sheet`."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import shapely

from systems.plans.dxf import read_dxf
from systems.plans.geojson import FeatureLayers, parse_geojson
from systems.plans.movingai import parse_map
from systems.plans.sheet import Layers, Sheet, folded
from systems.plans.units import METRES, Utm, could_be_degrees
from systems.plans.wkt import parse_area
from systems.scenario import limits
from systems.scenario.errors import ScenarioError
from systems.scenario.ground import Geometry
from systems.scenario.text import read_text

_FORMATS = {".dxf": "DXF", ".geojson": "GeoJSON", ".json": "GeoJSON", ".map": "MovingAI"}
_OTHER_FORMATS = {".dwg", ".gpkg", ".ifc", ".jpg", ".kml", ".osm", ".pdf", ".png", ".shp", ".svg", ".xml", ".zip"}
_KEYS = {
    "WKT": {"units"},
    "GeoJSON": {"units", "layer", "obstacles"},
    "DXF": {"units", "layer", "obstacles"},
    "MovingAI": {"cell_size"},
}


def read_plan(geometry: Geometry, file: Path | None, used: Collection[str] = ()) -> Sheet:
    """`used` names the layers that the scenario takes for exits, groups and the like."""
    suffix = file.suffix.lower() if file else ""
    if suffix in _OTHER_FORMATS:
        raise ScenarioError(f"{suffix} plans are not supported; export it as DXF, GeoJSON or WKT")
    form = _FORMATS.get(suffix, "WKT")
    for key in sorted(set().union(*_KEYS.values()) - _KEYS[form]):
        if getattr(geometry, key) is not None:
            raise ScenarioError(f"a {form} plan takes no {key!r}")
    if file and form == "DXF":
        layers, note = read_dxf(file, geometry.units)
        sheet = _from_layers(layers, geometry, used, None, [note])
    else:
        sheet = _parse(form, read_text(file) if file else geometry.wkt or "", geometry, used)
    _check_width(sheet)
    return sheet


def _parse(form: str, text: str, geometry: Geometry, used: Collection[str]) -> Sheet:
    if form == "MovingAI":
        return Sheet(parse_map(text, geometry.cell_size or 1.0))
    units: str
    if form == "WKT":
        shapes, units = {"": [parse_area(text)]}, geometry.units or "m"
    else:
        shapes, units = parse_geojson(text, geometry.units)
    projection, notes = None, []
    if units == "degrees":
        points = shapely.get_coordinates([shape for layer in shapes.values() for shape in layer])
        if not could_be_degrees(points):
            raise ScenarioError("is in degrees, but has a longitude beyond 180 or a latitude beyond 90")
        projection = Utm.at(*np.median(points, axis=0))
        notes.append(f"projected from degrees to metres in {projection.crs}")
    if units != "m":
        convert = projection.project if projection else lambda points: points * METRES[units]
        shapes = {name: [shapely.transform(shape, convert) for shape in layer] for name, layer in shapes.items()}
    if form == "WKT":
        return Sheet(shapes[""][0], None, projection, notes)
    return _from_layers(FeatureLayers(shapes), geometry, used, projection, notes)


def _from_layers(
    layers: Layers, geometry: Geometry, used: Collection[str], projection: Utm | None, notes: list[str]
) -> Sheet:
    walkable, obstacles = layers.ground(geometry, used)
    # The grid closes the hairline cracks that rounding leaves between rooms drawn edge to edge.
    area = shapely.union_all([layers.area(name) for name in walkable], grid_size=1e-5)
    area = area.difference(shapely.union_all([layers.area(name) for name in obstacles]))
    if area.area == 0:
        raise ScenarioError("its obstacles cover all of its walkable area")
    busy = {folded(name) for name in (*walkable, *obstacles, *used)}
    idle = [name for name in layers.shapes if folded(name) not in busy]
    for role, names in (("walkable", walkable), ("obstacles", obstacles), ("not used", idle)):
        if any(names):
            notes.append(f"{role}: {', '.join(map(repr, names[:20]))}{', ...' if len(names) > 20 else ''}")
    return Sheet(area, layers, projection, notes)


def _check_width(sheet: Sheet) -> None:
    left, bottom, right, top = sheet.walkable.bounds
    width = max(right - left, top - bottom)
    if width > limits.PLAN_WIDTH:
        raise ScenarioError(
            f"is {width:,.0f} m across; the limit is {limits.PLAN_WIDTH:,.0f} m. Is it in metres? If not, set 'units'."
        )
    if width < 1:
        raise ScenarioError(f"is only {width:.2g} m across. Is it in metres? If not, set 'units', such as \"degrees\".")
