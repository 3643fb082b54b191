"""A scenario's shapes, read, checked and put in local coordinates."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from systems.crowd.building.barriers import door_barriers, exit_barriers
from systems.crowd.building.flights import LEVEL_SPEED as LEVEL_SPEED
from systems.crowd.building.flights import StairsAndLifts
from systems.crowd.building.queue_plan import lay_queues
from systems.crowd.building.streets.carriageway import SharedRoads
from systems.crowd.building.streets.pavements import CLEAR_OF_CROSSINGS, beside_roads, footways_of
from systems.crowd.building.zones import SlowGround
from systems.geometry.door_posts import free_ends, open_ends, posts_at
from systems.geometry.doorways import CRAMPED_FLOW, Doorways, doorways_of
from systems.geometry.levels import LevelIndex, PlanLevel
from systems.plans import Sheet, floor_warnings, read_floors
from systems.plans.repair import places
from systems.plans.sheet import Layers
from systems.plans.wkt import parse_area, parse_line, parts
from systems.scenario import Scenario, ScenarioError
from systems.scenario.errors import at
from systems.scenario.keys.doors import Door
from systems.scenario.tables import Layer

# Keeps a line that was drawn on a slanted wall from missing it by rounding.
_TOUCH = 1e-3


class SitePlan:
    """The shapes of a scenario, in local coordinates. Making one is quick, so bad input is refused early."""

    def __init__(self, scenario: Scenario, layers_of: Scenario | None = None, roads: SharedRoads | None = None) -> None:
        """For part of a scenario, `layers_of` is the whole, which settles what its plan's layers are for."""
        scenario, layers_of = scenario._unrolled(), layers_of and layers_of._unrolled()
        self.has_floors, self.roads = bool(scenario.floors), roads
        sheets = read_floors(layers_of or scenario)
        if roads:
            with at("geometry" if sheets else "roads.network"):
                sheets = {"": beside_roads(sheets[""], roads) if sheets else footways_of(roads)}
        links = StairsAndLifts(scenario, sheets, _line_on)
        _add_posts(scenario, sheets)
        self._drawn = dict(sheets)
        doorways = _add_doorways(scenario, sheets, links, roads)
        sheets |= links.own_sheets(sheets)
        self.levels = links.levels(sheets)
        """The floors, then the stairs and then the lifts. A plan without floors is one level, with an empty name."""
        self._indices, self._index = {name: index for index, name in enumerate(sheets)}, LevelIndex(self.levels)
        self.flights, self.lifts = links.flights(self.levels, self._indices), links.shafts(self.levels, self._indices)
        areas = [level.area for level in self.levels]
        self.area: BaseGeometry = shapely.MultiPolygon(list(shapely.get_parts(areas))) if len(areas) > 1 else areas[0]
        self.frame, self.walkable = self.levels[0].frame, self.levels[0].walkable
        self.by_crossings = shapely.union_all(shapely.buffer(roads.crossings, CLEAR_OF_CROSSINGS) if roads else [])
        """Where nobody may start."""
        if not self.by_crossings.is_empty:
            self.by_crossings = self.frame.local(self.by_crossings)
        self.exits, self.stages = self._shapes(scenario, "exits"), self._shapes(scenario, "stages")
        self.lines, self.areas = self._shapes(scenario, "lines"), self._shapes(scenario, "areas")
        self.queues = lay_queues(self._queue_lines(scenario), self.stages, self.area)
        self.rooms = self._shapes(scenario, "rooms")
        self.doors, self.zones = self._shapes(scenario, "doors"), self._shapes(scenario, "zones")
        self.findings: list[str] = []
        """Warnings that need routes. Whoever finds those sets them."""
        self.goals = dict(self.exits)
        """What must be reached to leave by each exit: the end of its doorway, if it has one."""
        self.max_flows = [exit.max_flow or math.inf for exit in scenario.exits]
        for index, exit in enumerate(scenario.exits):
            if (own := doorways.get(exit.name)) and not own.ground.is_empty:
                self.goals[exit.name] = self.level(exit.floor).frame.local(own.goal)
            if own and own.is_cramped:
                self.max_flows[index] = min(self.max_flows[index], CRAMPED_FLOW * self.exits[exit.name].length)
        self.capacities = [exit.capacity for exit in scenario.exits]
        self.barriers = door_barriers(scenario.doors, self.doors, self.area)
        self.barriers += exit_barriers(scenario.exits, self.exits, self.goals, self.area)
        self.slow_ground = [SlowGround(self.zones[zone.name], zone.speed_factor, zone.open) for zone in scenario.zones]

    @property
    def warnings(self) -> list[str]:
        """What was repaired, assumed or left out in reading the plans, and what cannot be reached."""
        return [*self.findings, *floor_warnings({level.name: level.sheet for level in self.levels})]

    def level(self, floor: str | None) -> PlanLevel:
        """`None` is the only floor."""
        if floor is None and len(self._drawn) == 1:
            return self.levels[0]
        if floor not in self._indices or not self.has_floors:
            known = f"expected one of {', '.join(self._indices)}" if self.has_floors else "the plan has no floors"
            raise ScenarioError(f"{'needs a floor' if floor is None else f'there is no floor {floor!r}'}; {known}")
        return self.levels[self._indices[floor]]

    def level_at(self, points: NDArray[np.floating]) -> NDArray[np.int64]:
        """The index in `levels` of each local point."""
        return self._index.at(points)

    def level_of(self, shape: BaseGeometry) -> int:
        return int(self.level_at(shapely.get_coordinates(shape)[:1])[0])

    def locate(self, points: NDArray[np.floating]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The level of each local point, and where it is in that level's own coordinates."""
        levels, origins = self.level_at(points), np.array([level.frame.origin for level in self.levels])
        return levels, points + (origins[levels] if len(origins) > 1 else origins[0])

    def placed_points(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        return self.locate(points)[1]

    def clipped(self, shape: str | Layer | None, floor: str | None = None) -> BaseGeometry:
        """The part of an area that is walkable as drawn; without one, all that is indoors. Doorways are left out."""
        level = self.level(floor)
        sheet = self._drawn.get(level.name, level.sheet)
        plan = sheet.indoors if shape is None and sheet.indoors is not None else sheet.walkable
        ground = level.area if plan is level.walkable else level.frame.local(plan)
        if shape is None:
            return ground
        drawn = _drawn_area(shape, level.sheet)
        common = parts(level.frame.local(drawn).intersection(ground))
        if not (polygons := [part for part in common if part.area > 0]):
            raise _miss(drawn, level)
        return shapely.union_all(polygons)

    def unclipped(self, shape: str | Layer, floor: str | None = None) -> BaseGeometry:
        level = self.level(floor)
        return level.frame.local(_drawn_area(shape, level.sheet))

    def _shapes(self, scenario: Scenario, key: str) -> dict[str, BaseGeometry]:
        shapes = {}
        for table in getattr(scenario, key):
            is_line = getattr(table, "line", None) is not None
            with at(f"{key}.{table.name}.{'line' if is_line else 'area'}"):
                shapes[table.name] = (
                    self._line(table.line, table.floor) if is_line else self.clipped(table.area, table.floor)
                )
        return shapes

    def _queue_lines(self, scenario: Scenario) -> dict[str, BaseGeometry]:
        lines = {}
        for stage in scenario.stages:
            if stage.queue is not None:
                with at(f"stages.{stage.name}.queue"):
                    lines[stage.name] = self._line(stage.queue, stage.floor)
        return lines

    def _line(self, shape: str | Layer, floor: str | None) -> BaseGeometry:
        level = self.level(floor)
        drawn = _drawn_line(shape, level.sheet)
        # Far ends would cost float32 its precision near the plan, and might reach another floor.
        line = shapely.clip_by_rect(level.frame.local(drawn), *_frame_round(level.area))
        if not shapely.dwithin(line, level.area, _TOUCH):
            raise _miss(drawn, level)
        return line


def _add_posts(scenario: Scenario, sheets: dict[str, Sheet]) -> None:
    """Cut them out of `sheets`, for each door and exit that may hold people up."""
    tables: dict[str, list[Any]] = {name: [] for name in sheets}
    for table in (*scenario.doors, *(exit for exit in scenario.exits if exit.line is not None and exit.closes)):
        tables[table.floor or next(iter(sheets))].append(table)
    for name, own in tables.items():
        sheet, barring = sheets[name], []
        doors: list[BaseGeometry] = []
        exits: list[BaseGeometry] = []
        for table in own:
            with at(f"{'doors' if isinstance(table, Door) else 'exits'}.{table.name}.line"):
                line = _line_on(sheet, table.line)
            (doors if isinstance(table, Door) else exits).append(line)
            barring += [line] * (isinstance(table, Door) and not table.is_plain)
        if not len(ends := free_ends([*barring, *exits], sheet.walkable)):
            continue
        if len(gaps := open_ends(free_ends(barring, sheet.walkable), [*doors, *exits], sheet.walkable)):
            sheet.warnings.append(
                f"a door stops short of the wall at {places(gaps)}, so people can pass beside it; "
                "draw it from jamb to jamb"
            )
        posts = posts_at(ends)
        sheets[name] = replace(sheet, walkable=sheet.walkable - posts, indoors=sheet.indoors and sheet.indoors - posts)


def _add_doorways(
    scenario: Scenario, sheets: dict[str, Sheet], links: StairsAndLifts, roads: SharedRoads | None
) -> dict[str, Doorways]:
    """Extend `sheets` behind each exit that is a line on a wall."""
    found = {}
    for name, sheet in sheets.items():
        added, closed = [], shapely.union_all([*links.voids(name), *([roads.closed] if roads else [])])
        for exit in scenario.exits:
            if exit.line is not None and exit.floor in (None, name):
                with at(f"exits.{exit.name}.line"):
                    line = shapely.clip_by_rect(_line_on(sheet, exit.line), *_frame_round(sheet.walkable))
                if not line.is_empty:
                    found[exit.name] = doorways_of(line, sheet.walkable, closed)
                    added += shapely.get_parts(found[exit.name].ground).tolist()
        if added:
            sheets[name] = replace(sheet, walkable=shapely.union_all([sheet.walkable, *added]))
    return found


def _frame_round(area: BaseGeometry) -> tuple[float, float, float, float]:
    left, bottom, right, top = area.bounds
    return left - 1, bottom - 1, right + 1, top + 1


def _line_on(sheet: Sheet, shape: str | Layer) -> BaseGeometry:
    """In the floor's own metres."""
    line = _drawn_line(shape, sheet)
    return shapely.transform(line, sheet.projection.project) if sheet.projection else line


def _drawn_area(shape: str | Layer, sheet: Sheet) -> BaseGeometry:
    return parse_area(shape) if isinstance(shape, str) else _layers(sheet).area(shape.layer)


def _drawn_line(shape: str | Layer, sheet: Sheet) -> BaseGeometry:
    return parse_line(shape) if isinstance(shape, str) else _layers(sheet).line(shape.layer)


def _layers(sheet: Sheet) -> Layers:
    if sheet.layers is None:
        raise ScenarioError("names a layer, but only DXF and GeoJSON plans have layers")
    return sheet.layers


def _miss(shape: BaseGeometry, level: PlanLevel) -> ScenarioError:
    ground = f"the floor {level.name!r}" if level.name else "the plan"
    return ScenarioError(f"misses the walkable area: it spans {_span(shape)}, and {ground} {_span(level.walkable)}")


def _span(shape: BaseGeometry) -> str:
    return "({:.10g}, {:.10g}) to ({:.10g}, {:.10g})".format(*shape.bounds)
