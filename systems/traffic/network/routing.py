"""The fastest way between roads, at their speed limits."""

import heapq
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from systems.traffic.network.layout import allows
from systems.traffic.network.parts import Lane, Network, TrafficError


class Router:
    """Finds routes in a network, and remembers them."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._numbers = {road.name: number for number, road in enumerate(network.roads)}
        self._graphs: dict[str, list[dict[int, float]]] = {}
        self._found: dict[tuple[int, int, str], list[int]] = {}

    def route(self, names: Sequence[str], vehicle_class: str = "passenger") -> tuple[str, ...]:
        """The names of all the roads on the way through these, in turn. Raises `TrafficError` if there is none."""
        for name in names:
            if name not in self._numbers:
                raise TrafficError(f"road {name!r} is not in the network")
        stops = [self._numbers[name] for name in names]
        route = stops[:1]
        for start, end in pairwise(stops):
            if (key := (start, end, vehicle_class)) not in self._found:
                self._found[key] = self._search(*key)
            route += self._found[key]
        return tuple(self._network.roads[road].name for road in route)

    def _search(self, start: int, end: int, vehicle_class: str) -> list[int]:
        if vehicle_class not in self._graphs:
            self._graphs[vehicle_class] = self._graph(vehicle_class)
        graph, before, frontier = self._graphs[vehicle_class], {}, [(0.0, start, start)]
        while frontier and end not in before:
            seconds, road, previous = heapq.heappop(frontier)
            if road not in before:
                before[road] = previous
                for following, cost in graph[road].items():
                    if following not in before:
                        heapq.heappush(frontier, (seconds + cost, following, road))
        if end not in before:
            first, last = (self._network.roads[road].name for road in (start, end))
            raise TrafficError(f"class {vehicle_class!r} has no way from road {first!r} to road {last!r}")
        route = []
        while end != start:
            route.append(end)
            end = before[end]
        return route[::-1]

    def _graph(self, vehicle_class: str) -> list[dict[int, float]]:
        """From the end of each road, the seconds to the end of each that follows it."""
        roads = self._network.roads
        graph: list[dict[int, float]] = [{} for _ in roads]
        for junction in self._network.junctions:
            for each in junction.connections:
                source, target = roads[each.from_road].lanes[each.from_lane], roads[each.to_road].lanes[each.to_lane]
                if all(allows(lane.allow, vehicle_class) for lane in (source, each.path, target)):
                    seconds, known = _seconds(each.path) + _seconds(target), graph[each.from_road]
                    known[each.to_road] = min(seconds, known.get(each.to_road, seconds))
        return graph


def _seconds(lane: Lane) -> float:
    return float(np.hypot(*np.diff(lane.shape, axis=0).T).sum()) / max(lane.speed, 1e-9)
