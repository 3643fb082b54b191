"""`jostle check`: a scenario set up as for a run, described and drawn, but not stepped."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np

from systems.check.findings import find
from systems.check.picture import figure_of_plans, figure_of_roads
from systems.check.text import describe_crowd, describe_traffic
from systems.crowd.building.site import Site
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.building.streets.carriageway import SharedRoads
from systems.crowd.walking.models import find_model
from systems.results.files.atomic import write_figure
from systems.scenario import Scenario, ScenarioError
from systems.simulation.plugins import Plugins
from systems.simulation.simulation import Simulation
from systems.traffic.network.road_map import RoadMap

_PLACED = ("exits", "stages", "lines", "areas", "stairs", "lifts", "doors", "zones", "rooms")


def check(scenario: Scenario, picture: Path | None = None, plugins: Plugins | tuple[()] = ()) -> list[str]:
    """Lines that describe a scenario. Raises the `ScenarioError` that a run would, but first draws what it can."""
    scenario = scenario._unrolled()
    try:
        simulation = Simulation(scenario, threads=1, plugins=plugins)
    except ScenarioError:
        if picture:
            _draw_what_can_be(scenario, picture)
        raise
    vehicles = simulation._vehicles
    roads, traffic = (None, []) if vehicles is None else (vehicles.roads, describe_traffic(vehicles))
    if roads and not scenario.groups:
        if picture:
            write_figure(picture, figure_of_roads(roads))
        return traffic
    plan, site = simulation.drawing, simulation.site
    size = max(size for _, size in site.wishes) if site.wishes else _widest(scenario)
    origins = {level.name: level.frame.origin for level in plan.levels}
    starts = simulation.positions() - np.reshape([origins[name] for name in simulation.floors()], (-1, 2))
    findings = find(plan, site, size, starts)
    if picture:
        write_figure(picture, figure_of_plans(scenario, plan, findings))
    return describe_crowd(simulation._population, findings) + traffic


def sketch(scenario: Scenario) -> bytes:
    """A PNG of a scenario's shapes. It needs no routes, so it is quick."""
    roads = _read_roads(scenario)
    if roads is None or isinstance(roads, SharedRoads):
        figure = figure_of_plans(scenario._unrolled(), SitePlan(scenario, roads=roads), None)
    else:
        figure = figure_of_roads(roads)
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
    """Half of the narrowest gap that the widest body passes."""
    sizes = []
    for group in scenario.groups:
        model = find_model(group.model)
        sizes.append(model.narrowest_gap(group.radius.max if group.radius else model.behaviour(group.behaviour).radius))
    return round(float(max(sizes)) / 2, 4)


def _draw_what_can_be(scenario: Scenario, picture: Path) -> None:
    """The picture often shows why a group has no way out, or where the plan is that an exit misses."""
    bare = scenario.model_copy(update={key: [] for key in _PLACED})
    try:
        roads = _read_roads(scenario)
    except ScenarioError:
        return
    shared = roads if isinstance(roads, SharedRoads) else None
    for attempt in (scenario, bare) if shared or not roads else ():
        try:
            drawing, findings = SitePlan(attempt, layers_of=scenario, roads=shared), None
            if attempt is scenario:
                size = _widest(scenario)
                findings = find(drawing, Site(drawing, size), size, np.empty((0, 2)))
        except ScenarioError:
            continue
        write_figure(picture, figure_of_plans(scenario, drawing, findings))
        return
    if roads:
        write_figure(picture, figure_of_roads(roads))
