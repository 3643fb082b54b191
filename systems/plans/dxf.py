"""DXF plans, read by ezdxf: the outlines in model space, by layer."""

import logging
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from systems.extras import require
from systems.plans.sheet import Layers, Sheet
from systems.plans.units import METRES
from systems.plans.wkt import check_coordinates, check_numbers, unite
from systems.scenario import limits
from systems.scenario.errors import ScenarioError
from systems.scenario.ground import Geometry
from systems.scenario.text import check_file

# How far the straight pieces of a curve may stray from it, in metres.
CURVE_TOLERANCE = 0.005
# Ends are rounded to a tenth of a millimetre, so that pieces drawn end to end join.
_DECIMALS = 4
_OUTLINES = {"ARC", "CIRCLE", "ELLIPSE", "LINE", "LWPOLYLINE", "POLYLINE", "SOLID", "SPLINE", "TRACE"}
_FILLS = {"HATCH", "MPOLYGON"}
# By the header's $INSUNITS.
_UNITS = {1: 0.0254, 2: 0.3048, 4: 0.001, 5: 0.01, 6: 1.0, 7: 1000.0, 10: 0.9144, 14: 0.1, 21: 1200 / 3937}
_BLOCK_NESTING = 32

# Without a handler, ezdxf's remarks on the parts of a drawing that a plan does not use would be printed.
logging.getLogger("ezdxf").addHandler(logging.NullHandler())


class OutlineLayers(Layers):
    """Each layer is paths. An outline inside another of its layer is a hole in it."""

    def _area(self, name: str) -> BaseGeometry:
        rings, loose = self._joined(name)
        if loose:
            # Passing over a wall that was drawn as one line would let people through it.
            x, y = loose[0].coords[0]
            raise ScenarioError(
                f"has {len(loose):,} line(s) that do not close, one ending at ({x:.10g}, {y:.10g}); "
                "close them, or move them to another layer"
            )
        if not rings:
            raise ScenarioError("has no closed outline")
        # Drawings often have the same outline twice, which would cancel itself.
        outlines = (unite([shapely.Polygon(ring.coords)]) for ring in rings)
        areas = np.array(list({shapely.normalize(shapely.simplify(a, 0)).wkb: a for a in outlines}.values()))
        depths = np.bincount(shapely.STRtree(areas).query(areas, predicate="covers")[1], minlength=len(areas))
        area: BaseGeometry = shapely.Polygon()
        for depth in np.unique(depths):
            level = shapely.union_all(areas[depths == depth])
            area = area.union(level) if depth % 2 else area.difference(level)
        return area

    def _joined(self, name: str) -> tuple[list[BaseGeometry], list[BaseGeometry]]:
        """The rings, those made of several pieces included, and the lines that are left."""
        paths = self.shapes[name]
        pieces = list({shapely.normalize(path).wkb: path for path in paths if not path.is_closed}.values())
        merged = list(shapely.get_parts(shapely.line_merge(shapely.multilinestrings(pieces)))) if pieces else []
        rings = [path for path in (*paths, *merged) if path.is_closed and path.convex_hull.area > 0]
        return rings, [path for path in merged if not path.is_closed]

    def _has_area(self, name: str) -> bool:
        return bool(self._joined(name)[0])

    def _choose(self, free: list[str], used: list[str]) -> list[str]:
        if len(free or used) > 1:
            raise self._ambiguous(free or used)
        return free or used


def read_dxf(path: Path, geometry: Geometry, used: Collection[str]) -> Sheet:
    ezdxf = require("ezdxf", "dxf", "a DXF plan")
    check_file(path, limits.DXF_BYTES)
    try:
        document = ezdxf.readfile(path)
        scale = _scale(document, geometry.units)
        _check_blocks(document)
        layers = _trace(document.modelspace(), scale)
    except ScenarioError:
        raise
    except Exception as error:  # A damaged file can fail anywhere in ezdxf, with any error.
        cause = " ".join(str(error).split())[:200] or "it is cut short"
        raise ScenarioError(f"cannot be read as DXF: {cause}") from None
    if not layers:
        raise ScenarioError("has no lines or outlines in its model space")
    return OutlineLayers(layers).sheet(geometry, used, None, [f"one drawing unit is {scale:g} m"])


def _scale(document: Any, units: str | None) -> float:
    scale = METRES.get(units) if units else _UNITS.get(document.header.get("$INSUNITS", 0))
    if scale is None:
        cause = "a DXF plan cannot be in degrees" if units else "does not say what its units are"
        raise ScenarioError(f'{cause}; set units = "m", or one of {", ".join(list(METRES)[1:])}')
    return scale


def _check_blocks(document: Any) -> None:
    """Count what the blocks expand to before expanding any: a small file can nest millions."""
    sizes: dict[str, int] = {}

    def size(entities: Iterable[Any], depth: int) -> int:
        if depth > _BLOCK_NESTING:
            raise ScenarioError(f"has blocks that hold themselves, or are nested more than {_BLOCK_NESTING} deep")
        total = 0
        for entity in entities:
            if entity.dxftype() != "INSERT":
                total += 1
                continue
            if (block := entity.block()) is None or block.block.is_xref:
                raise ScenarioError(f"the block {entity.dxf.name!r} is not in the file; bind external references")
            if block.name not in sizes:
                sizes[block.name] = size(block, depth + 1)
            total += entity.mcount * (1 + sizes[block.name])
        return total

    if (entities := size(document.modelspace(), 0)) > limits.DXF_ENTITIES:
        raise ScenarioError(f"has {entities:,} entities with its blocks expanded; the limit is {limits.DXF_ENTITIES:,}")


def _expanded(entities: Iterable[Any], parent: str) -> Iterator[tuple[str, Any]]:
    """Each entity with its layer. Within a block, layer 0 stands for the layer that the block is put on."""
    for entity in entities:
        if entity.dxftype() in {"INSERT", *_OUTLINES, *_FILLS}:
            layer = parent if entity.dxf.layer == "0" else entity.dxf.layer
            if entity.dxftype() != "INSERT":
                yield layer, entity
                continue
            for insert in entity.multi_insert() if entity.mcount > 1 else [entity]:
                yield from _expanded(insert.virtual_entities(), layer)


def _trace(entities: Iterable[Any], scale: float) -> dict[str, list[BaseGeometry]]:
    from ezdxf import path as paths
    from ezdxf.lldxf.encoding import decode_dxf_unicode

    outlines: dict[str, list[BaseGeometry]] = {}
    fills: dict[str, list[BaseGeometry]] = {}
    spellings: dict[str, str] = {}
    room = limits.VERTICES
    for layer, entity in _expanded(entities, "0"):
        if entity.dxftype() == "POLYLINE" and (entity.is_polygon_mesh or entity.is_poly_face_mesh):
            continue
        name, is_fill = spellings.setdefault(layer.casefold(), decode_dxf_unicode(layer)), entity.dxftype() in _FILLS
        for path in paths.from_hatch(entity) if is_fill else [paths.make_path(entity)]:
            _check_curve(path, scale)
            points = [(point.x, point.y) for point in islice(path.flattening(CURVE_TOLERANCE / scale), room + 1)]
            if (room := room - len(points)) < 0:
                raise ScenarioError(f"has over {limits.VERTICES:,} vertices, which is the limit; purge other layers")
            if len(points) > 1:
                line = shapely.LineString(np.round(np.array(points) * scale, _DECIMALS))
                check_coordinates([line])
                (fills if is_fill else outlines).setdefault(name, []).append(line)
    # A fill usually repeats an outline, so it counts only on a layer that has nothing else.
    return fills | outlines


def _check_curve(path: Any, scale: float) -> None:
    """ezdxf would divide a curve for ever if rounding kept its pieces from getting straighter."""
    if path.has_curves:
        check_numbers([value * scale for vertex in path.control_vertices() for value in vertex.xyz])
