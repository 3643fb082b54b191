"""A building from a bare drawing. Everything about it is a guess, and each guess is listed.

- Layers: By words in their names, in the AIA's scheme and the larger languages: walls, columns, windows, doors and
  exits. Hidden layers are left out. If none is named for walls, a layer named for the floor is its outline, or else the
  layer with the most line is the walls. `--walls` overrides this.
- Units: The header's, unless they make the doors' swings other than 0.55 to 1.4 m, or the building under 3 or over 500
  m across. `--units` overrides this.
- Doors: A gap up to 1.3 m wide at the end of a wall, or up to 2.6 m if it has two jambs or a door drawn in it. A door
  that is drawn over an unbroken wall opens it. A quarter circle with a leaf is a door even on the walls' layer.
- Rooms: The spaces between the doors. Each is named by the text in it.
- Exits: The lines and outlines on a layer for exits. Without one, each gap in the outer wall, unless a window is drawn
  across it. If there is no gap, one exit is made up so that the scenario runs.
"""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from systems.plans.dxf import doors
from systems.plans.dxf.document import DxfFile, open_dxf
from systems.plans.dxf.guessing import SOLID, guess_roles, guess_scale
from systems.plans.dxf.outlines import OutlineLayers, passed_over_notes, survey
from systems.plans.dxf.tracing import trace
from systems.plans.enclosure import enclosure, footprint, gaps_of, opened
from systems.plans.imported import ImportedBuilding, ImportedFloor, NamedShape, Remark
from systems.plans.repair import areas_in, counted, filled, grown, lines_in, places, segments_of
from systems.plans.units import METRES, check_size, size_of
from systems.plans.walls import THICKNESS, solid_walls
from systems.scenario.errors import ScenarioError

_FURTHEST_EXIT = 50.0
_NARROWEST_EXIT, _USUAL_EXIT = 0.5, 1.2
# How far from the outer face of a wall a door or a window in it may be drawn.
_IN_A_GAP = 0.6
# Areas, levels and sizes are written in rooms too.
_MEASUREMENT = re.compile(r"[\W\d]*(m2|m²|qm|sf|sq\.? ?(ft|m))\W*|.*\d[.,]\d.*|.*\d ?['\"x×].*", re.IGNORECASE)  # noqa: RUF001


def read_dxf_building(file: Path, *, units: str | None = None, walls: Any = None) -> ImportedBuilding:
    """One floor. `units`, and the names of the layers of `walls`, are guessed unless they are given."""
    if units is not None and units not in METRES:
        raise ScenarioError(f"the units must be one of {', '.join(METRES)}, not {units!r}")
    return _Reader(open_dxf(file), units, [walls] if isinstance(walls, str) else list(walls or ())).building()


class _Reader:
    def __init__(self, file: DxfFile, units: str | None, walls: list[str]) -> None:
        self._floor = ImportedFloor("ground", shapely.Polygon())
        self._remarks: list[Remark] = []
        rough = survey(file)
        self._roles = guess_roles(rough, walls, self._say)
        scale = METRES[units] if units else guess_scale(file.scale, rough, self._roles, self._say)
        self._drawing = trace(file.document, scale)
        # What is passed over is told at the end, when it is known which texts name rooms.
        self._layers = OutlineLayers(self._drawing._replace(passed_over=Counter()), scale)
        self._passed_over = self._drawing.passed_over

    def building(self) -> ImportedBuilding:
        floor, layers = self._floor, self._layers
        symbols = self._shapes("door")
        lines, solids = layers.wall_shapes(self._named(*SOLID)) if self._named(*SOLID) else ([], [])
        lines, swung = self._without_doors(lines)
        outline = layers.floor(self._named("floor")) if self._named("floor") else None
        if outline is None:
            check_size(size_of([*lines, *solids]), layers.conversion.scale)
        whole = solid_walls(lines, solids, THICKNESS) if lines or solids else shapely.Polygon()
        building = footprint(whole) if outline is None else outline
        swings = [
            each for each in doors.swings_in(self._shapes("door", 1)) if doors.LEAF[0] <= each.radius <= doors.LEAF[1]
        ]
        over_walls = doors.doors_on_walls(swings, self._shapes("door", 1), whole)
        if over_walls:
            self._say(
                "guessed", f"{counted(len(over_walls), 'door')} drawn over unbroken walls, at {places(over_walls)}"
            )
        exits = self._drawn_exits(building, outline is None)
        walls = opened(whole, [*over_walls, *(exit for exit in exits if not exit.area)], [])
        obstacles = shapely.union_all([layers.area(name, "obstacle") for name in self._named("obstacle")])
        indoors = shapely.union_all(
            [piece for piece in areas_in(building.difference(walls).difference(obstacles)) if piece.area > 0.05]
        )
        if not indoors.area:
            raise ScenarioError("its walls and obstacles leave no floor; name the layers of the walls with --walls")
        gaps = gaps_of(building, walls) if outline is None else self._doors_on_outline(outline, swings)
        floor.walkable, floor.walls = indoors, shapely.union_all([walls, obstacles])
        if outline is None:
            ground = enclosure(building, walls, exits, [])
            floor.walkable, indoors = (area.difference(obstacles) for area in ground)
        exits = exits or self._outside_doors(gaps, [*symbols, *swung], indoors)
        floor.exits = [NamedShape(f"exit {number}", exit) for number, exit in enumerate(exits, 1)]
        self._find_rooms(indoors, [*symbols, *swung], [*gaps, *exits])
        if len(separate := areas_in(building)) > 1 and outline is None:
            text = (
                f"{len(separate):,} separate buildings, at {places(separate)}; if they are storeys, they are not joined"
            )
            self._say("guessed", text)
        notes = [*layers.warnings, *passed_over_notes(self._passed_over), *layers.notes[1:]]
        self._remarks += [Remark("note", text, floor) for text in dict.fromkeys(notes)]
        return ImportedBuilding([floor], remarks=self._remarks)

    def _say(self, kind: Any, text: str, shape: BaseGeometry | None = None) -> None:
        point = None if shape is None else tuple(shapely.get_coordinates(shape.centroid)[0].tolist())
        self._remarks.append(Remark(kind, text, self._floor, point))

    def _named(self, *roles: str) -> list[str]:
        return [name for name, role in self._roles.items() if role in roles]

    def _shapes(self, role: str, dimensions: int | None = None) -> list[BaseGeometry]:
        shapes = [shape for name in self._named(role) for shape in self._layers.shapes[name]]
        return [shape for shape in shapes if dimensions in (None, shapely.get_dimensions(shape))]

    def _without_doors(self, lines: list[BaseGeometry]) -> tuple[list[BaseGeometry], list[BaseGeometry]]:
        """The walls less any swing and leaf that is drawn among them, and those swings."""
        swings = [each for each in doors.swings_in(lines) if doors.LEAF[0] <= each.radius <= doors.LEAF[1]]
        found = doors.with_leaves(swings, lines)
        if arcs := [swing.arc for swing, _ in found]:
            self._say("guessed", f"{counted(len(arcs), 'quarter circle')} among the walls are doors, at {places(arcs)}")
        symbols = {id(shape) for swing, leaves in found for shape in (swing.arc, *leaves)}
        return [line for line in lines if id(line) not in symbols], arcs

    def _drawn_exits(self, building: BaseGeometry, has_apron: bool) -> list[BaseGeometry]:
        """The straight lines and the outlines on the layers for exits. Arrows and signs are drawn there too."""
        exits: list[BaseGeometry] = []
        others: list[BaseGeometry] = []
        paths = self._shapes("exit", 1)
        arcs = {
            id(shape)
            for swing, leaves in doors.with_leaves(doors.swings_in(paths), paths)
            for shape in (swing.arc, *leaves)
        }
        if arcs:  # They are doors, which the gaps in the outer wall will show.
            self._roles |= dict.fromkeys(self._named("exit"), "door")
            return []
        for shape in (
            *lines_in(list({shapely.normalize(path).wkb: path for path in paths}.values())),
            *self._shapes("exit", 2),
        ):
            exit = filled(shape) if shapely.is_ring(shape) else shape.simplify(0.01)
            if exit.area and shapely.area(shapely.intersection(exit, exits[-50:])).sum() > exit.area / 2:
                continue  # It is the hatch of an outline.
            is_fit = exit.area >= 0.1 or (shapely.get_num_coordinates(exit) == 2 and exit.length >= _NARROWEST_EXIT)
            is_near = shapely.dwithin(exit, building, _FURTHEST_EXIT if has_apron else 1e-3)
            (exits if is_fit and is_near else others).append(exit)
        if others:
            self._say(
                "left out", f"shapes on the layers for exits that are small, bent or off the plan, at {places(others)}"
            )
        return exits

    def _doors_on_outline(self, outline: BaseGeometry, swings: list[doors.Swing]) -> Any:
        rim = shapely.multilinestrings(shapely.get_exterior_ring(areas_in(outline)))
        lines = doors.doors_on_walls(swings, self._shapes("door", 1), grown(rim, 0.01))
        return lines_in(
            [grown(line, 0.05).intersection(rim).intersection(line.buffer(0.05, cap_style="flat")) for line in lines]
        )

    def _outside_doors(self, gaps: Any, symbols: list[BaseGeometry], indoors: BaseGeometry) -> list[BaseGeometry]:
        """A gap is a window if something other than a door is drawn across it, unless every gap is like that."""
        gaps = gaps[(shapely.length(gaps) >= _NARROWEST_EXIT) & shapely.dwithin(gaps, indoors, 0.01)]
        near_doors = shapely.STRtree([*symbols, *self._shapes("door")]).query(gaps, "dwithin", _IN_A_GAP)[0]
        has_door = np.isin(np.arange(len(gaps)), near_doors)
        layers = [name for name in self._layers.shapes if self._roles.get(name) not in (*SOLID, "annotation")]
        others = shapely.STRtree([shape for name in layers for shape in self._layers.shapes[name]])
        is_window = ~has_door & np.array([_is_glazed(gap, others) for gap in gaps], bool)
        is_exit = ~is_window | is_window.all()
        for gap, door, exit in zip(gaps, has_door, is_exit, strict=True):
            verdict = (
                "with a door in it is an exit" if door else "is an exit" if exit else "with lines across it is a window"
            )
            self._say("guessed", f"a gap of {gap.length:.2f} m in the outer wall {verdict}", gap)
        self._floor.walkable = indoors
        if is_exit.any():
            return list(gaps[is_exit])
        edges = segments_of(max(areas_in(indoors), key=lambda piece: piece.area).exterior)
        rim = shapely.union_all(shapely.get_exterior_ring(areas_in(grown(grown(indoors, 1), -1))))
        lines = np.asarray(shapely.linestrings(edges))
        longest = lines[np.lexsort((shapely.length(lines), shapely.dwithin(shapely.centroid(lines), rim, 0.01)))[-1]]
        exit = longest.intersection(longest.centroid.buffer(_USUAL_EXIT / 2, quad_segs=64))
        self._say(
            "guessed",
            f"no outside door was found, so an exit {exit.length:.2g} m wide was made up; move it to the real one",
            exit,
        )
        return [exit]

    def _find_rooms(self, indoors: BaseGeometry, symbols: list[BaseGeometry], outside: list[BaseGeometry]) -> None:
        floor, outer = self._floor, shapely.STRtree(outside)
        doorways = [
            line for line in doors.doorways_in(indoors, symbols) if not len(outer.query(line.centroid, "dwithin", 0.45))
        ]
        rooms = doors.rooms_of(indoors, doorways)
        # A gap with the same room on both sides, as beside a screen, is no door.
        sides = np.bincount(
            shapely.STRtree(rooms).query(shapely.centroid(np.array(doorways, object)), "dwithin", 0.02)[0],
            minlength=len(doorways),
        )
        doorways = [line for line, count in zip(doorways, sides, strict=True) if count == 2]
        rooms = doors.rooms_of(indoors, doorways)
        labels = [(" ".join(text.split("\n")[0].split()), point, kind) for text, point, kind in self._drawing.labels]
        labels = [label for label in labels if 0 < len(label[0]) <= 40 and not _MEASUREMENT.fullmatch(label[0])]
        names: dict[int, str] = {}
        kinds: dict[int, str] = {}
        for room, label in shapely.STRtree([point for _, point, _ in labels]).query(rooms, "contains").T:
            # A word is a better name than a number.
            if room not in names or sum(map(str.isalpha, labels[label][0])) > sum(map(str.isalpha, names[room])):
                names[room], kinds[room] = labels[label][0].encode(errors="replace").decode(), labels[label][2]
        self._passed_over -= Counter(kinds.values())
        floor.rooms = [NamedShape(names.get(index, f"room {index + 1}"), room) for index, room in enumerate(rooms)]
        floor.doors = [NamedShape(f"door {number}", line) for number, line in enumerate(doorways, 1)]
        found = f"{counted(len(rooms), 'room')} and {counted(len(doorways), 'inner door')}"
        self._say(
            "guessed", f"{found}, from the gaps in the walls; {len(names):,} of the rooms are named by text in them"
        )


def _is_glazed(gap: shapely.LineString, shapes: shapely.STRtree) -> bool:
    """Whether a shape runs the length of a gap and stays in it, as a grid line or a slab's edge does not."""
    within = shapes.geometries[shapes.query(grown(gap, _IN_A_GAP), "contains")]
    spans = [np.ptp(shapely.line_locate_point(gap, shapely.points(shapely.get_coordinates(each)))) for each in within]
    return bool(sum(spans) > 0.7 * gap.length and max(spans) > 0.3 * gap.length)
