"""<route> and <routeDistribution>, and the routes of those who give only where from and where to."""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise

from systems.scenario.errors import ScenarioError, excerpt
from systems.traffic.network.parts import Lane, Network, TrafficError
from systems.traffic.network.routing import Router
from systems.traffic.sumo.demand.choices import HEAVIEST, Catalogue, WeightedChoice, distribution
from systems.traffic.sumo.demand.entries import Entry, opened

Route = tuple[str, ...]

_LONGEST_ROUTE = 100_000
_OTHER_ENDS = [f"{end}{kind}" for kind in ("Taz", "Junction", "XY", "LonLat") for end in ("from", "to")]


def admits(lane: Lane, vehicle_class: str) -> bool:
    return lane.allow is None or vehicle_class == "ignoring" or vehicle_class in lane.allow


class DemandRoutes:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.roads = {road.name: road for road in network.roads}
        self._catalogue: Catalogue[Route] = Catalogue("route")
        self._distinct: dict[Route, Route] = {}
        self._drivable: dict[tuple[Route, bool, str], Route] = {}

    def read_route(self, entry: Entry) -> list[tuple[Route, float]]:
        """With its weight in a distribution. A reference to a distribution gives all its members."""
        weight = entry.number("probability", 1.0, 0, HEAVIEST)
        if entry.has("refId"):
            return self._catalogue.find(entry.text("refId")).scaled_to(weight)
        names = entry.text("edges").split()
        if not names:
            raise ScenarioError("has no edges")
        route = tuple(names) * (1 + entry.whole_number("repeat", 0, _LONGEST_ROUTE // len(names)))
        choice = WeightedChoice([(self._distinct.setdefault(route, route), weight)])
        if entry.has("id"):
            self._catalogue.define(entry.text("id"), choice)
        return list(choice.weighted)

    def read_distribution(self, entry: Entry) -> WeightedChoice[Route]:
        members = self._catalogue.listed(entry, "routes")
        for child in entry.children("route"):
            with opened(child, entry.omissions) as member:
                members += self.read_route(member)
        choice = distribution(members)
        if entry.has("id"):
            self._catalogue.define(entry.text("id"), choice)
        return choice

    def wishes_of(self, entry: Entry) -> tuple[WeightedChoice[Route], bool]:
        """A vehicle's routes, and whether they are whole. If not, they hold only the roads to pass."""
        for child in entry.children("route", "routeDistribution")[:1]:
            with opened(child, entry.omissions) as inner:
                return WeightedChoice(self.read_route(inner)) if child.tag == "route" else self.read_distribution(
                    inner
                ), True
        if entry.has("route"):
            return self._catalogue.find(entry.text("route")), True
        if entry.has("from") and entry.has("to"):
            return WeightedChoice(
                [((entry.text("from"), *entry.text("via", "").split(), entry.text("to")), 1.0)]
            ), False
        if other := next((name for name in _OTHER_ENDS if entry.has(name)), None):
            raise ScenarioError(f"{other} is not supported; give 'from' and 'to' edges, or route it with duarouter")
        raise ScenarioError("needs a route, or 'from' and 'to'")

    def drivable(self, wish: Route, is_whole: bool, vehicle_class: str) -> Route:
        """The route itself once it is checked, or else the quickest through its roads."""
        if (key := (wish, is_whole, vehicle_class)) not in self._drivable:
            for name in wish:
                self._require_road(name, vehicle_class)
            self._drivable[key] = self._checked(wish, vehicle_class) if is_whole else self._found(wish, vehicle_class)
        return self._drivable[key]

    def _require_road(self, name: str, vehicle_class: str) -> None:
        if name not in self.roads:
            raise ScenarioError(f"the network has no edge {excerpt(name)} that carries vehicles")
        if not any(admits(lane, vehicle_class) for lane in self.roads[name].lanes):
            raise ScenarioError(f"the edge {excerpt(name)} is closed to the vClass {vehicle_class}")

    def _checked(self, route: Route, vehicle_class: str) -> Route:
        for pair in pairwise(route):
            if not any(all(admits(lane, vehicle_class) for lane in way) for way in self._ways.get(pair, ())):
                start, end = map(excerpt, pair)
                raise ScenarioError(f"the edge {start} does not lead to {end} for the vClass {vehicle_class}")
        return route

    def _found(self, stops: Route, vehicle_class: str) -> Route:
        try:
            return tuple(self._router.route(stops, vehicle_class))
        except TrafficError as error:
            raise ScenarioError(str(error)) from None

    @cached_property
    def _router(self) -> Router:
        return Router(self._network)

    @cached_property
    def _ways(self) -> dict[tuple[str, str], list[tuple[Lane, Lane, Lane]]]:
        """By pair of roads: the lanes before, through and after the junction."""
        ways, roads = defaultdict(list), self._network.roads
        for junction in self._network.junctions:
            for way in junction.connections:
                start, end = roads[way.from_road], roads[way.to_road]
                ways[start.name, end.name].append((start.lanes[way.from_lane], way.path, end.lanes[way.to_lane]))
        return ways
