"""`jostle check`: a scenario set up as for a run, described and drawn, but not stepped."""

import io
import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from systems.crowd.building.carriageway import SharedRoads
from systems.crowd.building.site import Site
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.walking.models import find_model
from systems.drawing import figures, marks
from systems.drawing.plan import draw_scene
from systems.drawing.scene import Scene, SceneFloor
from systems.geometry.exits import NODE_REACH
from systems.geometry.openings import SOLID_DEPTH
from systems.plans.wkt import parts
from systems.results.files.atomic import write_figure
from systems.results.report import road_pictures, summary_text
from systems.scenario import Scenario, ScenarioError
from systems.simulation.plugins import Plugins
from systems.simulation.simulation import Simulation
from systems.traffic.network.road_map import RoadMap

if TYPE_CHECKING:
    from systems.simulation.vehicles import ScenarioTraffic

MOST_POCKETS = 5
MOST_NAMES = 16
MOST_DOTS = 20_000
_WIDTH = 13.0


class _Findings(NamedTuple):
    pockets: list[BaseGeometry]
    """The unreachable areas, largest first, in local coordinates."""
    radius: float
    starts: NDArray[np.float64]
    """Where those who are there from the start stand."""


def check(scenario: Scenario, picture: Path | None = None, plugins: Plugins | tuple[()] = ()) -> list[str]:
    """Lines that describe a scenario. Raises the `ScenarioError` that a run would, but first draws what it can."""
    try:
        simulation = Simulation(scenario, threads=1, plugins=plugins)
    except ScenarioError:
        if picture:
            _draw_what_can_be(scenario, picture)
        raise
    vehicles = simulation._vehicles
    roads, traffic = (None, []) if vehicles is None else (vehicles.roads, _describe_traffic(vehicles))
    if roads and not scenario.groups:
        if picture:
            write_figure(picture, _figure_of_roads(roads))
        return traffic
    drawing, site = simulation.drawing, simulation.site
    radius = max(radius for _, radius in site.wishes) if site.wishes else _widest(scenario)
    origins = {level.name: level.frame.origin for level in drawing.levels}
    starts = simulation.positions() - np.reshape([origins[name] for name in simulation.floors()], (-1, 2))
    findings = _Findings(_find_pockets(site, radius), radius, starts)
    if picture:
        write_figure(picture, _figure(scenario, drawing, findings))
    return _describe(scenario, drawing, site, findings) + traffic


def sketch(scenario: Scenario) -> bytes:
    """A PNG of a scenario's shapes. It needs no routes, so it is quick."""
    roads = _read_roads(scenario)
    if roads is None or isinstance(roads, SharedRoads):
        figure = _figure(scenario, SitePlan(scenario, roads=roads), None)
    else:
        figure = _figure_of_roads(roads)
    figure.savefig(png := io.BytesIO(), format="png", dpi=80)
    return png.getvalue()


def _read_roads(scenario: Scenario) -> RoadMap | None:
    """The network alone, if there are no people or its vehicles cannot be read."""
    if scenario.roads is None:
        return None
    # Here, so that a crowd does not wait for traffic.
    from systems.simulation.vehicles import ScenarioTraffic, read_roads

    with suppress(ScenarioError):
        if scenario.groups:
            return ScenarioTraffic(scenario).roads
    return RoadMap(read_roads(scenario))


def _widest(scenario: Scenario) -> float:
    return max(g.radius.max if g.radius else find_model(g.model).behaviour(g.behaviour).radius for g in scenario.groups)


def _draw_what_can_be(scenario: Scenario, picture: Path) -> None:
    """The picture often shows why a group has no way out, or where the plan is that an exit misses."""
    bare = scenario.model_copy(update={key: [] for key in ("exits", "stages", "lines", "areas", "stairs")})
    try:
        roads = _read_roads(scenario)
    except ScenarioError:
        return
    shared = roads if isinstance(roads, SharedRoads) else None
    for attempt in (scenario, bare) if shared or not roads else ():
        try:
            drawing, findings = SitePlan(attempt, layers_of=scenario, roads=shared), None
            if attempt is scenario:
                radius = _widest(scenario)
                findings = _Findings(_find_pockets(Site(drawing, radius), radius), radius, np.empty((0, 2)))
        except ScenarioError:
            continue
        write_figure(picture, _figure(scenario, drawing, findings))
        return
    if roads:
        write_figure(picture, _figure_of_roads(roads))


def _find_pockets(site: Site, radius: float) -> list[BaseGeometry]:
    """A passage that survives this much shrinking is always a route, so one point can speak for each piece."""
    inset = radius + NODE_REACH * site.plan.spacing
    cores = shapely.get_parts(site.plan.area.buffer(-inset, quad_segs=4))
    cores = cores[~shapely.is_empty(cores)]
    points = shapely.get_coordinates(shapely.point_on_surface(cores))
    goals = [goal for goal, size in site.wishes if isinstance(goal, tuple) and size == radius]
    if others := set(range(len(site.exit_areas))).difference(*goals):
        goals.append(tuple(others))
    reached = np.any([site.has_way_out(site.route(goal, radius), points) for goal in goals], axis=0)
    regrown = shapely.union_all(shapely.buffer(cores[~reached], inset, join_style="mitre", mitre_limit=2))
    pieces = [piece for piece in shapely.get_parts(regrown.intersection(site.plan.area)) if piece.area > 0.01]
    return sorted(pieces, key=lambda piece: -piece.area)


def _describe(scenario: Scenario, drawing: SitePlan, site: Site, findings: _Findings) -> list[str]:
    lines = []
    for level in drawing.levels:
        left, bottom, right, top = level.walkable.bounds
        title = f"{'Stair' if level.is_stair else 'Floor'} {level.name!r}" if level.name else "Plan"
        lines.append(f"{title}: {level.area.area:,.1f} m² walkable, {right - left:,.1f} by {top - bottom:,.1f} m")
        lines += [f"  {note}" for note in level.sheet.notes]
    counts = {key: len(getattr(scenario, key)) for key in ("groups", "exits", "stages", "lines", "areas")}
    listed = ", ".join(f"{count} {key[:-1] if count == 1 else key}" for key, count in counts.items() if count)
    lines.append(f"{summary_text.people(len(findings.starts))} at the start; {listed}")
    megabytes = (site.routes.distance.nbytes + site.routes.direction.nbytes) / 1e6
    lines.append(f"Routes: {len(site.wishes)}, with nodes {site.plan.spacing:g} m apart, in {megabytes:,.1f} MB")
    lines.append(_verdict(findings) + (":" if findings.pockets else "."))
    for pocket in findings.pockets[:MOST_POCKETS]:
        level = drawing.levels[drawing.level_of(pocket)]
        middle = pocket.centroid if pocket.contains(pocket.centroid) else pocket.point_on_surface()
        x, y = level.frame.placed(middle).coords[0]
        lines.append(f"  {pocket.area:,.1f} m² at ({x:.1f}, {y:.1f}){f' on {level.name!r}' if level.name else ''}")
    if len(findings.pockets) > MOST_POCKETS:
        lines.append(f"  and {len(findings.pockets) - MOST_POCKETS:,} smaller")
    return lines


def _describe_traffic(vehicles: "ScenarioTraffic") -> list[str]:
    network, times = vehicles.roads.network, [trip.depart for trip in vehicles.demand.trips]
    kilometres = shapely.length(vehicles.roads.centre_lines).sum() / 1000
    junctions = sum(bool(junction.connections) for junction in network.junctions)
    counts = {"junction": junctions, "signal program": len(network.signals), "crossing": len(network.crossings)}
    listed = ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    due = f", due from {min(times):,g} to {max(times):,g} s" if times else ""
    return [
        f"Roads: {len(network.roads):,}, with {kilometres:,.1f} km of lanes; {listed}",
        f"{summary_text.vehicles(len(times))}{due}",
        *summary_text.unsupported_lines(vehicles.unsupported),
    ]


def _figure_of_roads(roads: RoadMap) -> Figure:
    scene = road_pictures.scene_of(roads)
    figure = figures.new_figure(_WIDTH, min(0.92 * _WIDTH * scene.aspect, 11) + 1.2)
    draw_scene(axes := figure.add_subplot(), scene)
    lit = [each.position for each in roads.network.junctions if any(way.signal >= 0 for way in each.connections)]
    if lit:
        style: dict[str, Any] = {"s": 40, "color": figures.SERIES[1], "edgecolors": "white", "zorder": 3}
        figures.legend(axes, [axes.scatter(*np.transpose(lit), **style)], ["traffic lights"], loc="upper right")
    return figure


def _verdict(findings: _Findings) -> str:
    body = f"for a body {2 * findings.radius:g} m wide"
    if not findings.pockets:
        return f"No unreachable area {body}"
    return f"Unreachable area {body}, {sum(pocket.area for pocket in findings.pockets):,.1f} m² in all"


def _figure(scenario: Scenario, drawing: SitePlan, findings: _Findings | None) -> Figure:
    floors = [index for index, level in enumerate(drawing.levels) if not level.is_stair]
    bounds = np.array([drawing.levels[index].walkable.bounds for index in floors])
    aspects = (bounds[:, 3] - bounds[:, 1]) / (bounds[:, 2] - bounds[:, 0])
    columns = int(np.clip(round(math.sqrt(1.4 * aspects.sum())), 1, len(floors)))
    rows = [aspects[first : first + columns] for first in range(0, len(floors), columns)]
    heights = [min(0.92 * _WIDTH / columns * (row.max() + 0.05), 11 if len(rows) == 1 else 6) for row in rows]
    figure = figures.new_figure(_WIDTH, min(sum(heights) + 0.8 * len(rows) + 0.4, 60))
    grid = figure.add_gridspec(len(rows), columns, height_ratios=heights)
    for index in floors:
        _draw_floor(figure.add_subplot(grid[index]), scenario, drawing, index, findings)
    if findings:
        figure.suptitle(
            _verdict(findings), fontweight="bold", color=figures.ALARM if findings.pockets else figures.WALL
        )
    return figure


def _draw_floor(axes: Axes, scenario: Scenario, drawing: SitePlan, index: int, findings: _Findings | None) -> None:
    level = drawing.levels[index]
    plan = Scene.of_floors([SceneFloor(level.name, level.walkable, np.zeros(2))], {})
    draw_scene(axes, road_pictures.scene_of(drawing.roads, plan))
    axes.set_title(figures.label(level.name), loc="left", **figures.LITERAL)
    ends = [
        (f"{flight.name} ({way})", opening.strip(0, SOLID_DEPTH))
        for flight in drawing.flights
        for way, opening in zip(("up", "down"), flight.openings[::2], strict=True)
    ]
    kinds = [
        (figures.EXIT, drawing.exits.items(), True),
        (figures.STAIR, ends, True),
        (figures.STAGE, drawing.stages.items(), True),
        (figures.LINE, drawing.lines.items(), True),
        (figures.AREA, drawing.areas.items(), False),
        (figures.SERIES[0], _group_areas(scenario, drawing), False),
    ]
    for colour, shapes, filled in kinds:
        here = [(name, shape) for name, shape in shapes if drawing.level_of(shape) == index]
        for name, shape in here:
            marks.mark(axes, level.frame.placed(shape), colour, name if len(here) <= MOST_NAMES else "", filled)
    if findings:
        if pockets := [pocket for pocket in findings.pockets if drawing.level_of(pocket) == index]:
            path = marks.outline(level.frame.placed(shapely.union_all(pockets)))
            axes.add_patch(PathPatch(path, fc=(figures.ALARM, 0.45), ec=figures.ALARM, hatch="////", lw=1, zorder=2.6))
        starts = findings.starts[:: len(findings.starts) // MOST_DOTS + 1]
        starts = starts[drawing.level_at(starts) == index] + level.frame.origin
        size = np.clip(500 / np.ptp(axes.get_xlim()), 0.5, 14)
        axes.scatter(starts[:, 0], starts[:, 1], s=size, color=figures.SERIES[0], linewidths=0, zorder=2)


def _group_areas(scenario: Scenario, drawing: SitePlan) -> list[tuple[str, BaseGeometry]]:
    """As drawn, within the floor's bounds: clipped to the floor, their outlines would hide its walls."""
    areas = []
    for group in scenario.groups:
        with suppress(ScenarioError):  # The error is reported with its place; the rest can still be drawn.
            if group.area is not None:
                area = drawing.unclipped(group.area, group.floor) & drawing.level(group.floor).area.envelope
                areas.append((group.name, shapely.union_all([part for part in parts(area) if part.area])))
    return [(name, area) for name, area in areas if area.area]
