import numpy as np
import pytest
from shapely import LineString, Point, box

from systems.crowd.building.site import Site
from systems.crowd.building.site_plan import SitePlan
from systems.scenario import Scenario, ScenarioError, limits

NOBODY = [{"name": "nobody", "count": 0}]


def corridor():
    exits = [{"name": str(x), "area": box(x, 0, x + 1, 4)} for x in (0, 20, 39)]
    stages = [{"name": "desk", "area": box(30, 0, 31, 4)}]
    site_plan = SitePlan(Scenario(geometry={"wkt": box(0, 0, 40, 4)}, exits=exits, stages=stages, groups=NOBODY))
    return site_plan, Site(site_plan, 0.2)


def distance(site_plan, site, route, point, floor=None):
    return site.routes.distance[
        route, site.plan.nodes_at(site_plan.level(floor).frame.local_points(np.array([point])))
    ][0]


def test_routes_to_any_exits_or_a_stage_are_added_once_and_keep_their_places():
    site_plan, site = corridor()
    routes = [site.route(goal, 0.2) for goal in [(0, 1, 2), (2, 0), "desk", [0, 2], (2,)]]
    assert routes == [0, 1, 2, 1, 3]
    lengths = [distance(site_plan, site, route, (15, 2)) for route in range(4)]
    assert lengths == pytest.approx([5, 14, 15, 24], abs=0.25)


def test_one_route_too_many_is_refused_and_the_rest_are_kept(monkeypatch):
    _, site = corridor()
    monkeypatch.setattr(limits, "ROUTE_NODES", 2 * site.nodes)
    site.routes_for([((0,), 0.2), ((0,), 0.15)])
    with pytest.raises(ScenarioError, match=r"3 route\(s\) over 160 m² take about .* GB for [\d,]+ nodes; the limit"):
        site.route("desk", 0.2)
    assert len(site.wishes) == len(site.routes.distance) == 2


def test_a_route_over_many_floors_counts_each_stair_as_the_time_that_it_takes():
    west, east = LineString([(0, 0), (0, 2)]), LineString([(10, 0), (10, 2)])
    stairs = [
        {"name": f"s{k}", "lower": {"floor": str(k), "line": east}, "upper": {"floor": str(k + 1), "line": west}}
        | {"length": 4, "up_speed": 1.34 / 3, "down_speed": 1.34 / 2}
        for k in range(6)
    ]
    floors = [{"name": str(k), "wkt": box(0, 0, 10, 2)} for k in range(7)]
    exits = [{"name": floor, "floor": floor, "area": box(4, 0, 6, 2)} for floor in "06"]
    site_plan = SitePlan(Scenario(floors=floors, stairs=stairs, exits=exits, groups=[NOBODY[0] | {"floor": "0"}]))
    site = Site(site_plan, 0.2)
    assert distance(site_plan, site, site.route((0,), 0.2), (5, 1), "6") == pytest.approx(59 + 6 * 8, abs=0.5)
    assert distance(site_plan, site, site.route((1,), 0.2), (5, 1), "0") == pytest.approx(59 + 6 * 12, abs=0.5)


def test_a_finely_sampled_curve_makes_few_walls():
    plan = Point(0, 0).buffer(10, quad_segs=5000)
    site_plan = SitePlan(
        Scenario(geometry={"wkt": plan}, exits=[{"name": "a", "area": box(0, 0, 1, 1)}], groups=NOBODY)
    )
    assert len(Site(site_plan, 0.2).walls.segments) < 2500
