"""Model space as shapes in metres, by layer, with its blocks placed and clipped."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from systems.plans.dxf.document import as_bad_input, grid_of
from systems.plans.dxf.entities import ANNOTATIONS, BACKDROPS, Ink, Stroke, strokes_of
from systems.plans.repair import areas_in, check_crossings, filled, lines_in, places
from systems.plans.wkt import check_numbers
from systems.scenario import limits
from systems.scenario.errors import ScenarioError

_EVERYWHERE = shapely.box(-1e9, -1e9, 1e9, 1e9)


@dataclass
class DrawnLayer:
    is_hidden: bool
    """Whether it is frozen or turned off."""
    paths: list[BaseGeometry] = field(default_factory=list)
    seams: list[BaseGeometry] = field(default_factory=list)
    """The edges of a clipping boundary that close the outlines that it cuts. They are no walls."""
    bands: list[BaseGeometry] = field(default_factory=list)
    """The full width of wide polylines, whose centre lines are in `paths`, and of multilines."""
    faces: list[BaseGeometry] = field(default_factory=list)
    uprights: list[BaseGeometry] = field(default_factory=list)
    """Faces that are lines when seen from above."""
    hatches: list[BaseGeometry] = field(default_factory=list)
    remarks: dict[tuple[Ink, str], list[BaseGeometry]] = field(default_factory=dict)
    """The places of what is not read or is in doubt. An empty point is a place that is not known."""

    @property
    def shapes(self) -> list[BaseGeometry]:
        return [*self.paths, *self.bands, *self.faces, *self.uprights, *self.hatches]

    def warnings(self, is_used: bool) -> Iterator[str]:
        """What could be solid and is not read is a warning on any layer. The rest matters only on one that is used."""
        for (ink, text), points in self.remarks.items():
            if is_used != (ink is Ink.UNREAD and text not in BACKDROPS):
                known = [point for point in points if not point.is_empty]
                where = f"at {places(known)}" if known else "at a place that the file does not give"
                yield f"{'left out' if ink is Ink.UNREAD else 'has'} {len(points):,} {text}, {where}"


class TracedLayers(NamedTuple):
    layers: dict[str, DrawnLayer]
    labels: list[tuple[str, BaseGeometry, str]]
    """Each piece of text, its point and its kind of entity."""
    passed_over: Counter[str]


class _Placement(NamedTuple):
    matrix: NDArray[np.float64]
    """From a block's coordinates to metres. Points are rows, as in ezdxf."""
    stretch: float
    """A power of two that no length is stretched by more than."""
    layer: str
    """What layer 0 stands for."""
    window: BaseGeometry | None
    """What is left by the clipping boundaries of the references that it is in."""
    frozen: str | None = None
    """The frozen layer of a reference that it is in, which hides it whatever its own layer."""


def trace(document: Any, scale: float, decimals: int = 4) -> TracedLayers:
    """By default ends are rounded to a tenth of a millimetre, so that pieces drawn end to end join."""
    with as_bad_input(), np.errstate(all="ignore"):
        tracer = _Tracer(document, decimals)
        tracer.add(document.modelspace(), _Placement(np.diag([scale, scale, scale, 1]), scale, "0", None))
        on_paper = sum(
            each.dxftype() != "VIEWPORT" for sheet in document.layouts if sheet.is_any_paperspace for each in sheet
        )
    drawing = tracer.drawing
    drawing.passed_over.update({"in paper space": on_paper} if on_paper else {})
    if not any(layer.shapes for layer in drawing.layers.values()):
        unread = [f"layer {name!r}: {text}" for name, own in drawing.layers.items() for text in own.warnings(False)]
        causes = [*unread[:2], *[f"{on_paper:,} entities are in paper space, which is not read"] * bool(on_paper)]
        raise ScenarioError("; ".join(["has no lines or outlines in its model space", *causes]))
    return drawing


class _Tracer:
    def __init__(self, document: Any, decimals: int) -> None:
        self.drawing = TracedLayers({}, [], Counter())
        self._table = {layer.dxf.name.casefold(): layer for layer in document.layers}
        self._decimals, self._room = decimals, limits.VERTICES
        self._layers: dict[str, DrawnLayer] = {}
        self._strokes: dict[tuple[int, float], list[Stroke]] = {}

    def add(self, entities: Iterable[Any], placement: _Placement) -> None:
        for entity in entities:
            kind = entity.dxftype()
            # ezdxf keeps an entity of a kind that it does not know as bare tags.
            own = entity.graphic_properties() if hasattr(entity, "xtags") else vars(entity.dxf)
            layer = placement.layer if own.get("layer", "0") == "0" else own["layer"]
            if own.get("invisible"):
                self.drawing.passed_over["invisible"] += 1
            elif kind == "INSERT":
                self._insert(entity, placement._replace(layer=layer))
            elif kind in ANNOTATIONS:
                self._annotate(entity, placement)
            elif placement.frozen is not None and placement.frozen != layer.casefold():
                self.drawing.passed_over["in blocks on frozen layers"] += 1
            else:
                if (key := (id(entity), placement.stretch)) in self._strokes:
                    strokes: Iterable[Stroke] = self._strokes[key]
                else:
                    strokes = self._remembered(strokes_of(entity, placement.stretch), self._strokes.setdefault(key, []))
                for stroke in strokes:
                    self._draw(stroke, self._layer(layer), placement)

    @staticmethod
    def _remembered(strokes: Iterable[Stroke], kept: list[Stroke]) -> Iterator[Stroke]:
        """One at a time, so that the limit on vertices stops an entity that has too many."""
        for stroke in strokes:
            kept.append(stroke)
            yield stroke

    def _layer(self, name: str) -> DrawnLayer:
        from ezdxf.lldxf.encoding import decode_dxf_unicode

        if (key := name.casefold()) not in self._layers:
            entry = self._table.get(key)
            layer = DrawnLayer(entry is not None and (entry.is_frozen() or entry.is_off()))
            # Bytes that were not in the file's encoding could not be printed or written.
            spelling = decode_dxf_unicode(name).encode(errors="replace").decode()
            self._layers[key] = self.drawing.layers.setdefault(spelling, layer)
        return self._layers[key]

    def _annotate(self, entity: Any, placement: _Placement) -> None:
        self.drawing.passed_over[kind := entity.dxftype()] += 1
        if kind in ("TEXT", "MTEXT", "ATTRIB") and placement.frozen is None and len(self.drawing.labels) < 20_000:
            point = entity.dxf.insert if kind == "MTEXT" else entity.ocs().to_wcs(entity.get_placement()[1])
            self._spend(len(entity.text if kind == "MTEXT" else entity.dxf.text) // 100)
            x, y = np.nan_to_num([*point.xyz, 1] @ placement.matrix[:, :2])
            self.drawing.labels.append((entity.plain_text(), shapely.Point(x, y), kind))

    def _insert(self, entity: Any, outer: _Placement) -> None:
        from ezdxf.math import Vec3

        self.add(entity.attribs, outer)
        block, ocs, dxf = entity.block(), entity.ocs(), entity.dxf
        if block is None or (block.block.is_xref and not len(block)):
            text = f"reference to {dxf.name[:60]!r}, which is not in the file (bind external references)"
            self._draw(
                Stroke(Ink.UNREAD, [np.array([ocs.to_wcs(dxf.insert).xyz])], text), self._layer(outer.layer), outer
            )
            return
        if outer.frozen is None and (entry := self._table.get(outer.layer.casefold())) and entry.is_frozen():
            outer = outer._replace(frozen=outer.layer.casefold())
        own, clip = np.array(list(entity.matrix44().rows())), _clip_of(entity)
        check_numbers(most := np.abs((own @ outer.matrix)[:3, :3]).sum(axis=1).max())
        stretch = 2.0 ** math.ceil(math.log2(max(most, 1e-9)))
        for column, row in product(*map(range, grid_of(entity))):
            # The grid turns with the reference but is not scaled by it, as it is by those that hold it.
            step = Vec3(column * dxf.column_spacing, row * dxf.row_spacing).rotate_deg(dxf.rotation)
            cell = own.copy()
            cell[3, :3] += ocs.to_wcs(step).xyz
            inner = outer._replace(matrix=cell @ outer.matrix, stretch=stretch)
            self.add(block, self._clipped(inner, *clip) if clip else inner)

    def _clipped(self, placement: _Placement, boundary: NDArray[np.float64], is_inverted: bool) -> _Placement:
        inside = self._area([self._placed(boundary, placement)], Ink.FACE)
        outer = _EVERYWHERE if placement.window is None else placement.window
        window = outer.difference(inside) if is_inverted else outer.intersection(inside)
        shapely.prepare(window)
        return placement._replace(window=window)

    def _spend(self, vertices: int) -> None:
        self._room -= vertices
        if self._room < 0:
            raise ScenarioError(f"has over {limits.VERTICES:,} vertices, which is the limit; purge other layers")

    def _placed(self, points: NDArray[np.float64], placement: _Placement) -> NDArray[np.float64]:
        self._spend(max(len(points), 1))
        check_numbers(placed := points @ placement.matrix[:3, :2] + placement.matrix[3, :2])
        return np.asarray(placed.round(self._decimals))

    def _draw(self, stroke: Stroke, layer: DrawnLayer, placement: _Placement) -> None:
        loops = [self._placed(loop, placement) for loop in stroke.loops]
        if stroke.text:
            layer.remarks.setdefault((stroke.ink, stroke.text), []).append(shapely.Point(*loops[0][:1]))
        elif stroke.ink is Ink.PATH:
            if len(loops[0]) > 1 and (path := shapely.LineString(loops[0])).length:
                layer.paths += self._seen(path, placement, layer.seams)
        elif (area := self._area(loops, stroke.ink)).area:
            kept = {Ink.BAND: layer.bands, Ink.FACE: layer.faces, Ink.HATCH: layer.hatches}[stroke.ink]
            kept += [piece for whole in areas_in(area) for piece in self._seen(whole, placement)]
        elif stroke.ink is Ink.FACE and loops and len(corners := np.unique(np.concatenate(loops), axis=0)) > 1:
            layer.uprights += self._seen(shapely.LineString(corners[[0, -1]]), placement)

    def _area(self, loops: list[NDArray[np.float64]], ink: Ink) -> BaseGeometry:
        rings = [shapely.LineString(np.vstack([loop, loop[:1]])) for loop in loops if len(loop) > 2]
        check_crossings(rings)
        areas = [filled(ring) for ring in rings]
        if ink is Ink.BAND or not areas:
            areas = [shapely.union_all(areas, grid_size=10.0**-self._decimals)]
        while len(areas) > 1:  # In pairs, since one at a time takes the square of their number.
            areas = [reduce(shapely.symmetric_difference, areas[at : at + 2]) for at in range(0, len(areas), 2)]
        # Each crossing has become a vertex.
        self._spend(max(int(shapely.get_num_coordinates(areas[0])) - 2 * sum(map(len, loops)), 0))
        return areas[0]

    def _seen(self, shape: BaseGeometry, placement: _Placement, seams: list[Any] | None = None) -> list[BaseGeometry]:
        """What the clipping boundaries leave of a shape."""
        if (window := placement.window) is None or window.covers(shape):
            return [shape]
        self.drawing.passed_over["clipped"] += 1
        if not window.intersects(shape):
            return []
        self._spend(int(shapely.get_num_coordinates(window)))
        grid = 10.0**-self._decimals
        if shape.area:
            return list(areas_in(shapely.intersection(shape, window, grid_size=grid)))
        check_crossings([shape])
        if seams is not None and shape.is_ring:
            seams += list(lines_in(shapely.intersection(window.boundary, filled(shape), grid_size=grid)))
        return list(lines_in(shapely.intersection(shape, window, grid_size=grid)))


def _clip_of(insert: Any) -> tuple[NDArray[np.float64], bool] | None:
    """The XCLIP boundary in the block's coordinates, and whether it hides its inside instead of its outside."""
    from ezdxf.xclip import XClip

    if not insert.has_extension_dict or not (clip := XClip(insert)).is_clipping_enabled:
        return None
    path = clip.get_block_clipping_path()
    corners = [(point.x, point.y, 0) for point in path.inner_polygon()]
    return (np.array(corners, np.float64), path.is_inverted_clip) if len(corners) > 2 else None
