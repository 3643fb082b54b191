"""Areas and lines from well-known text."""

import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely.geometry.base import BaseGeometry, BaseMultipartGeometry

from systems.plans.repair import check_crossings, crossing_of, repair_note
from systems.scenario import limits
from systems.scenario.errors import ScenarioError, excerpt

# PostGIS writes its reference system in front.
SRID = re.compile(r"SRID=(\d+);", re.IGNORECASE)
# Exports of several features put one after another, with or without a separator and quotes.
_NEXT_SHAPE = re.compile(r'(?<=\))"?\s*(?:[,;]\s*)?"?(?=[A-Za-z])')
_CURVED = re.compile(r"CIRCULARSTRING|COMPOUNDCURVE|CURVEPOLYGON|MULTICURVE|MULTISURFACE", re.IGNORECASE)


def parse_area(text: str) -> BaseGeometry:
    """The union of all the polygons in `text`."""
    return unite(parse(text, "Polygon"))


def unite(polygons: Sequence[BaseGeometry], warnings: list[str] | None = None, solid: bool = False) -> BaseGeometry:
    """The union of polygons as people draw them.

    A ring that crosses itself has no clear inside, and is refused. Given `warnings` to add to, an obstacle's is
    repaired: that is any hole, and any ring at all if the polygons are `solid`.
    """
    if len(polygons) > 1 or not shapely.is_valid(polygons[0]):
        check_crossings(polygons)
    for polygon in polygons:
        for index, ring in enumerate(() if shapely.is_valid(polygon) else shapely.get_rings(polygon)):
            if crossing := crossing_of(ring):
                if warnings is None or not (index or solid):
                    raise ScenarioError(f"a ring crosses itself at {crossing}")
                warnings.append(repair_note(crossing))
    # Sound rings can still make an invalid polygon: obstacles may touch each other or the boundary.
    mended = [polygon if shapely.is_valid(polygon) else _shell_less_holes(polygon) for polygon in polygons]
    area = shapely.union_all(mended)
    if area.area == 0:
        raise ScenarioError("has no area")
    return area


def parse_line(text: str) -> BaseGeometry:
    """All the line strings in `text`, as they were drawn."""
    line = shapely.MultiLineString([path.coords for path in parse(text, "LineString")])
    if line.length == 0:
        raise ScenarioError("has no length")
    return line


def parts(shape: BaseGeometry) -> list[BaseGeometry]:
    """The single, non-empty shapes in a collection of any depth."""
    if isinstance(shape, BaseMultipartGeometry):
        return [single for part in shape.geoms for single in parts(part)]
    return [] if shapely.is_empty(shape) else [shape]


def check_coordinates(shapes: Sequence[BaseGeometry]) -> None:
    check_numbers(shapely.get_coordinates(shapes))


def check_numbers(coordinates: ArrayLike) -> None:
    if not (np.abs(coordinates) < 1e9).all():
        raise ScenarioError("has a coordinate that is not a number between -1e9 and 1e9")


def parse(text: str, kind: str) -> list[BaseGeometry]:
    """The single shapes in `text`, which must all be of one kind."""
    if len(systems := sorted(set(SRID.findall(text)))) > 1:
        raise ScenarioError(f"mixes the reference systems SRID={systems[0]} and SRID={systems[1]}; export it in one")
    text = SRID.sub("", text).strip().strip('"').rstrip(";,")
    _check_size(text)
    if curved := _CURVED.search(text):
        raise ScenarioError(f"has a {curved[0]}; export curves as straight segments")
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            shape = shapely.from_wkt(f"GEOMETRYCOLLECTION ({_NEXT_SHAPE.sub(', ', text)})")
    except shapely.errors.ShapelyError as error:
        cause = str(error).strip().split("Exception: ")[-1][:200]
        raise ScenarioError(f"is not valid WKT ({cause}); it starts {excerpt(text)}") from None
    shapes = parts(shapely.force_2d(shape))
    check_coordinates(shapes)
    for single in shapes:
        if single.geom_type != kind:
            raise ScenarioError(f"must hold only {kind.upper()}s, but has {excerpt(single.wkt)}")
    if not shapes:
        raise ScenarioError("is empty")
    return shapes


def _check_size(text: str) -> None:
    if not text:
        raise ScenarioError("is empty")
    if (vertices := text.count(",") + 1) > limits.VERTICES:
        raise ScenarioError(f"has about {vertices:,} vertices; the limit is {limits.VERTICES:,}")
    depths = list(accumulate(1 if bracket[0] == "(" else -1 for bracket in re.finditer(r"[()]", text)))
    if depths and max(depths) > limits.WKT_NESTING:
        raise ScenarioError(f"is nested more than {limits.WKT_NESTING} deep")
    if depths and (depths[-1] != 0 or min(depths) < 0):
        raise ScenarioError("is not valid WKT: its brackets do not match; is it cut short?")


def _shell_less_holes(polygon: BaseGeometry) -> BaseGeometry:
    rings = shapely.polygons(shapely.get_rings(polygon))
    shell, *holes = np.asarray(shapely.make_valid(rings, method="structure", keep_collapsed=False))
    return shapely.difference(shell, shapely.union_all(holes))
