"""GeoJSON plans. FeatureLayers that share a name are a layer."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from systems.plans.sheet import Layers, Sheet
from systems.plans.units import could_be_degrees, to_metres
from systems.plans.wkt import check_coordinates, parts, unite
from systems.scenario import limits
from systems.scenario.errors import ScenarioError, at, excerpt
from systems.scenario.ground import Geometry
from systems.scenario.text import read_text

# GDAL writes "Layer" when it converts a DXF file.
_NAME_KEYS = ("name", "layer")
_WEB_MERCATOR = re.compile(r"\b(3857|900913|102100)\b")
_NEXT_VERTEX = re.compile(r"\]\s*,\s*\[")


class FeatureLayers(Layers):
    def _area(self, name: str) -> BaseGeometry:
        if not self._has_area(name):
            raise ScenarioError("has no polygons")
        return unite([shape for shape in self.shapes[name] if shape.geom_type == "Polygon"])

    def _has_area(self, name: str) -> bool:
        return any(shape.geom_type == "Polygon" for shape in self.shapes[name])

    def _choose(self, free: list[str], used: list[str]) -> list[str]:
        """All the free ones, and each used one that is a room beside them and not a part of them."""
        areas = {name: self.area(name) for name in (*free, *used)}
        if not free:
            largest = max(used, key=lambda name: areas[name].area)
            free, used = [largest], [name for name in used if name != largest]
        ground = shapely.union_all([areas[name] for name in free])
        return free + [name for name in used if areas[name].intersection(ground).area < 1e-3 * areas[name].area]


def read_geojson(file: Path, geometry: Geometry, used: Collection[str]) -> Sheet:
    text = read_text(file)
    if text.count("]") > limits.VERTICES and (vertices := len(_NEXT_VERTEX.findall(text)) + 1) > limits.VERTICES:
        raise ScenarioError(f"has about {vertices:,} vertices; the limit is {limits.VERTICES:,}")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ScenarioError(f"is not valid JSON: {error}") from None
    layers: dict[str, list[BaseGeometry]] = {}
    for number, (name, keys) in enumerate(_features(document), 1):
        with at(f"feature {name!r}" if name else f"feature #{number}"):
            if shapes := _shapes(keys):
                layers.setdefault(name, []).extend(shapes)
    if not layers:
        raise ScenarioError("has no shapes")
    units = geometry.units or _units(document, [shape for layer in layers.values() for shape in layer])
    return FeatureLayers(layers).sheet(geometry, used, *to_metres(layers, units))


def _features(document: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(document, dict) and document.get("type") == "FeatureCollection":
        document = document.get("features")
    for item in document if isinstance(document, list) else [document]:
        if not isinstance(item, dict) or "type" not in item:
            raise ScenarioError(f"is not GeoJSON: expected a feature or a geometry, not {excerpt(item)}")
        yield (_name(item), item.get("geometry")) if item["type"] == "Feature" else ("", item)


def _name(feature: dict[str, Any]) -> str:
    properties = feature.get("properties")
    named = {key.lower(): value for key, value in properties.items()} if isinstance(properties, dict) else {}
    names = (*map(named.get, _NAME_KEYS), feature.get("name"), feature.get("id"))
    return next((str(name).strip() for name in names if name not in (None, "")), "")


def _shapes(geometry: Any) -> list[BaseGeometry]:
    if geometry is None:
        return []
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            shapes = parts(shapely.force_2d(shapely.geometry.shape(geometry)))
    # Shapely takes the nesting of the lists on trust, and fails in as many ways as they can be wrong.
    except Exception:
        raise ScenarioError(f"is not a valid GeoJSON geometry: {excerpt(geometry)}") from None
    check_coordinates(shapes)
    return shapes


def _units(document: Any, shapes: list[BaseGeometry]) -> str:
    """The standard says degrees, but plans are often saved in metres. No plan could be either: a metre is too
    small for one, and a degree too large."""
    if isinstance(document, dict) and _WEB_MERCATOR.search(str(document.get("crs"))):
        raise ScenarioError("is in Web Mercator, which stretches lengths; export it in degrees (EPSG:4326) or in UTM")
    points = shapely.get_coordinates(shapes)
    return "degrees" if could_be_degrees(points) and np.ptp(points, axis=0).max() < 1 else "m"
