"""A DXF plan's layers as areas, lines and walls."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from systems.plans import repair
from systems.plans.dxf.document import DxfFile, open_dxf
from systems.plans.dxf.tracing import DrawnLayer, TracedLayers, trace
from systems.plans.repair import areas_in, counted, lines_in, place, places
from systems.plans.sheet import Layers, Role, Sheet, listed
from systems.plans.units import METRES, Conversion, is_plausible, size_of, size_text, units_advice
from systems.plans.uses import Use
from systems.scenario.errors import ScenarioError
from systems.scenario.keys.ground import Geometry

# Ends this near each other close an outline.
_LOOSE_END = 0.02
# A plan whose walls are typically this long is no building. A town's are shorter, and it has more of them.
_LONG_WALL = 20.0
_DEEPEST = 100


def read_dxf(path: Path, geometry: Geometry, uses: Sequence[Use]) -> Sheet:
    file = open_dxf(path)
    scale = _scale(file, geometry.units)
    layers = OutlineLayers(trace(file.document, scale), scale, None if geometry.units else file)
    return layers.sheet(geometry, uses)


def _scale(file: DxfFile, units: str | None) -> float:
    if scale := METRES.get(units) if units else file.scale if file.has_header else 1.0:
        return scale
    choices = f'set units = "m", or one of {", ".join(list(METRES)[1:])}'
    if units:
        raise ScenarioError(f"a DXF plan cannot be in degrees; {choices}")
    drawn = size_of([shape for layer in survey(file).layers.values() for shape in layer.shapes]) * 1000
    advice = f"; {fitting}" if (fitting := units_advice(drawn)) else ""
    raise ScenarioError(f"does not say what its units are; {choices}. It is {size_text(drawn)} units across{advice}")


def survey(file: DxfFile) -> TracedLayers:
    """Roughly, and as if in millimetres, which is safe whatever its units turn out to be."""
    return trace(file.document, METRES["mm"], decimals=9)


def passed_over_notes(passed: Counter[str]) -> list[str]:
    return [f"passed over: {', '.join(f'{count:,} {kind}' for kind, count in passed.items())}"] if passed else []


class OutlineLayers(Layers):
    """An outline inside another of its layer is a hole in it."""

    def __init__(self, drawing: TracedLayers, scale: float, units_from: DxfFile | None = None) -> None:
        """`units_from` is the file, if the scenario did not give the units."""
        shapes = {name: layer.shapes for name, layer in drawing.layers.items()}
        super().__init__(shapes, Conversion(scale, note=f"one drawing unit is {scale:g} m"))
        self._layers, self._scale, self._units_from = drawing.layers, scale, units_from
        self._joined: dict[str, tuple[list[BaseGeometry], list[str]]] = {}
        self._ground_outlines: dict[str, list[BaseGeometry]] = {}
        self.notes += passed_over_notes(drawing.passed_over)
        self.warnings += [f"layer {n!r}: {text}" for n, own in drawing.layers.items() for text in own.warnings(False)]

    def _use(self, name: str, warnings: list[str]) -> DrawnLayer:
        layer = self._layers[name]
        warnings += layer.warnings(True)
        if layer.is_hidden:
            warnings.append("is frozen or turned off in the drawing, and was read all the same")
        return layer

    def _lines(self, name: str, warnings: list[str]) -> list[BaseGeometry]:
        layer = self._use(name, warnings)
        rings = shapely.get_rings([*layer.hatches, *layer.faces, *layer.bands])
        return [*layer.paths, *layer.uprights] or [shapely.LineString(ring.coords) for ring in rings]

    def _walls(self, name: str, warnings: list[str]) -> list[BaseGeometry]:
        return list(self._use(name, warnings).shapes)

    def _area(self, name: str, role: Role, warnings: list[str]) -> BaseGeometry:
        layer, (rings, mended) = self._use(name, warnings), self._rings(name)
        warnings += mended
        area, outlines = _nested(rings, role, warnings)
        bands = np.array(layer.bands, object)
        if role == "ground":
            self._ground_outlines[name] = outlines
            # The floor's own edge stays on its centre line, where the exits are drawn.
            edge = shapely.multilinestrings(shapely.get_exterior_ring(areas_in(area))) if area.area else area
            is_edge = shapely.length(shapely.intersection(bands, edge)) > shapely.length(bands) / 4
            if is_edge.any():
                self.notes.append(
                    f"layer {name!r}: the floor ends at the middle of the wide line at {places(bands[is_edge])}"
                )
            area = area.difference(shapely.union_all(bands[~is_edge]))
        else:
            area = shapely.union_all([area, *bands])
        loose = self._loose(name, rings)
        # An outline with a gap must not leave its columns to be taken for the floor.
        hulls = shapely.area(shapely.convex_hull(loose))
        if len(loose) and (not area.area or (role == "ground" and hulls.max() > 2 * area.convex_hull.area)):
            x, y = loose[hulls.argmax()].coords[0]
            raise ScenarioError(
                f"has {len(loose):,} line(s) that do not close, one ending at ({x:.10g}, {y:.10g}); "
                f'close them, or if they are walls say walls = ["{name[:60]}"]'
            )
        if not area.area and (role != "obstacle" or not layer.remarks):
            raise ScenarioError(f"has no closed outline{self._cause([name])}")
        if len(loose) and name not in self._wall_layers:
            warnings.append(repair.stray_note(loose))
        return area

    def _rings(self, name: str) -> tuple[list[BaseGeometry], list[str]]:
        """The closed outlines, those made of several pieces included, and what was mended to close them."""
        if name not in self._joined:
            layer = self._layers[name]
            repair.check_crossings([*layer.shapes, *layer.seams])
            surface = shapely.union_all(layer.faces, grid_size=1e-4)
            uprights = np.array(layer.uprights, object)
            shapely.prepare(covered := repair.grown(surface, 1e-3))
            paths = [*layer.paths, *layer.seams, *uprights[~shapely.covers(covered, uprights)]]
            rings, mended = _closed_paths(paths)
            rings += list(shapely.get_rings(areas_in(surface)))
            # A hatch that lies within an outline repeats or decorates it.
            if layer.hatches:
                shapely.prepare(
                    inside := repair.grown(shapely.union_all([repair.filled(ring) for ring in rings]), 0.02)
                )
                hatches = np.array(layer.hatches, object)
                rings += list(shapely.get_rings(hatches[~shapely.covers(inside, hatches)]))
            self._joined[name] = rings, mended
        return self._joined[name]

    def _loose(self, name: str, rings: list[BaseGeometry]) -> NDArray[np.object_]:
        """The lines that are no part of any outline."""
        layer = self._layers[name]
        lines = [path for path in (*layer.paths, *layer.uprights) if not (path.is_closed and path.convex_hull.area)]
        if not lines:
            return lines_in([])
        drawn = repair.grown([*rings, *layer.bands, *layer.faces], 1e-3)
        drawn = drawn[np.unique(shapely.STRtree(drawn).query(lines)[1])]
        loose = lines_in(shapely.union_all(lines).difference(shapely.union_all(drawn)))
        return np.asarray(loose[shapely.length(loose) > _LOOSE_END * bool(rings)])

    def _outlines(self, name: str) -> list[BaseGeometry]:
        return self._ground_outlines[name]

    def _extent(self, name: str) -> list[BaseGeometry]:
        return self._rings(name)[0] or list(self.shapes[name])

    def has_area(self, name: str) -> bool:
        return bool(self._rings(name)[0])

    def _choose(self, free: list[str], used: list[str]) -> list[str]:
        names = free or used
        # Plain outlines on a layer that is shown are likelier to be the floor than anything else is.
        names = [name for name in names if not self._layers[name].is_hidden] or names
        names = [name for name in names if self._layers[name].paths or self._layers[name].hatches] or names
        if len(names) > 1:
            raise ScenarioError(
                f'has closed shapes on the layers {listed(names)}; say which is walkable with layer = "NAME", and '
                f'which are in the way with obstacles = ["NAME"]{self._walls_advice()}'
            )
        return names

    def _cause(self, names: Sequence[str]) -> str:
        causes = [text for name in names for used in (False, True) for text in self._layers[name].warnings(used)]
        return f"; {causes[0]}" if causes else ""

    def _check_size(self, shapes: Sequence[BaseGeometry]) -> None:
        super()._check_size(shapes)
        if not shapes or self._units_from is None:
            return
        size, ends = size_of(shapes), repair.segments_of(shapely.get_parts(shapes))
        advice = "" if is_plausible(size) else units_advice(size / self._scale)
        if not self._units_from.has_header:
            advice = advice or "if that is wrong, set 'units'"
            self.warnings.append(f"it has no header, so metres were assumed and it is {size_text(size)} m; {advice}")
        elif advice and (size.max() < _LONG_WALL or np.median(np.hypot(*(ends[:, 1] - ends[:, 0]).T)) > _LONG_WALL):
            self.warnings.append(f"in the units that its header gives it is {size_text(size)} m; {advice}")


def _closed_paths(paths: list[BaseGeometry]) -> tuple[list[BaseGeometry], list[str]]:
    pieces = list({shapely.normalize(path).wkb: path for path in paths if not path.is_closed}.values())
    merged = lines_in(pieces)
    rings = [path for path in (*paths, *merged) if path.is_closed]
    mended = []
    if len(rest := merged[~shapely.is_closed(merged)]):
        # Lines that overshoot, stop short or have another line at a corner still make an outline.
        bridges = _bridges(rest)
        faces = shapely.get_parts(shapely.polygonize([shapely.union_all([*rest, *bridges], grid_size=1e-4)]))
        shells = shapely.polygons(shapely.get_exterior_ring(faces))
        # Faces side by side are one outline, and the lines between them are loose.
        for level in _levels(shells).values():
            rings += list(shapely.get_rings(areas_in(shapely.union_all(level))))
        if len(
            needed := bridges[
                shapely.intersects(shapely.centroid(bridges), repair.grown(shapely.union_all(faces), 1e-3))
            ]
        ):
            mended.append(f"closed {counted(len(needed), 'gap')} of up to {100 * _LOOSE_END:g} cm, at {places(needed)}")
    return [ring for ring in rings if ring.convex_hull.area > 0], mended


def _bridges(lines: NDArray[np.object_]) -> NDArray[np.object_]:
    """A short line from each free end to the nearest other one."""
    ends = shapely.get_coordinates([shapely.get_point(lines, 0), shapely.get_point(lines, -1)])
    distinct, uses = np.unique(ends, axis=0, return_counts=True)
    points = np.asarray(shapely.points(distinct[uses == 1]))
    pairs = shapely.STRtree(points).query_nearest(points, _LOOSE_END + 1e-4, exclusive=True, all_matches=False)
    one, other = points[np.unique(np.sort(pairs, axis=0), axis=1)]
    return np.asarray(shapely.shortest_line(one, other))


def _nested(rings: list[BaseGeometry], role: Role, warnings: list[str]) -> tuple[BaseGeometry, list[BaseGeometry]]:
    """The area, and the outlines that add to it."""
    crossings = {index: crossing for index, ring in enumerate(rings) if (crossing := repair.crossing_of(ring))}
    areas = [repair.filled(ring) for ring in rings]
    tree = shapely.STRtree(areas)
    for index, crossing in crossings.items():
        is_hole = role == "ground" and len(tree.query(areas[index], predicate="covered_by")) > 1
        if role != "obstacle" and not is_hole:
            raise ScenarioError(f"a ring crosses itself at {crossing}")
        warnings.append(repair.repair_note(crossing))
    area: BaseGeometry = shapely.Polygon()
    # Drawings often have the same outline twice, which would cancel itself.
    levels = _levels(list({shapely.normalize(shapely.simplify(a, 0)).wkb: a for a in areas if a.area}.values()))
    for depth, level in levels.items():
        area = area.union(shapely.union_all(level)) if depth % 2 else area.difference(shapely.union_all(level))
    return area, list(levels.get(1, ()))


def _levels(areas: Any) -> dict[int, NDArray[np.object_]]:
    """The areas by how many cover them, themselves included, from the outermost in."""
    areas = np.array(areas, object)
    tree, depths = shapely.STRtree(areas), np.zeros(len(areas), np.int64)
    # The largest first, so that too deep a nest shows before each pair in it has been compared.
    for batch in np.array_split(np.argsort(-shapely.area(areas)), len(areas) // 50 + 1):
        np.add.at(depths, tree.query(areas[batch], predicate="covers")[1], 1)
        if depths.max(initial=0) > _DEEPEST:
            raise ScenarioError(
                f"has outlines within each other more than {_DEEPEST} deep, at {place(areas[depths.argmax()])}"
            )
    return {int(depth): areas[depths == depth] for depth in np.unique(depths)}
