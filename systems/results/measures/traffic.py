"""What vehicles did, by vehicle, by road and over time, in memory that does not grow with the run's length."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from systems.results.files.tables import Table
from systems.results.measures.ledger import DECIMALS
from systems.traffic.network.road_map import RoadMap

if TYPE_CHECKING:
    from systems.traffic.demand import Demand

# Below this speed a vehicle is waiting, as in SUMO.
STANDING = 0.1
_MOST_MOMENTS = 1024
_TOTALS = np.dtype([(name, np.float64) for name in ("seconds", "metres", "waiting")])


@dataclass(frozen=True, eq=False)
class TrafficScene:
    """What the pictures of traffic need beside the tables."""

    roads: RoadMap
    history: Table
    """`time`, and the mean number `standing` round it."""
    stranded: Table
    """The vehicles on the roads at the end, as `Simulation.vehicles` gives them."""


class TrafficLog:
    """Samples are `interval` seconds apart. A vehicle's id is its place among the trips."""

    def __init__(self, roads: RoadMap, demand: "Demand", interval: float) -> None:
        self._names, self._demand, self._interval = [road.name for road in roads.network.roads], demand, interval
        self._waiting = np.zeros(len(demand.trips))
        self._last_road = np.full(len(demand.trips), -1, np.int32)
        self._by_road = np.zeros(len(self._names), _TOTALS)
        self._moments = np.zeros((_MOST_MOMENTS, 3))
        """Sums over runs of samples: of 1, of the time, and of the vehicles that stood."""
        self._samples, self._samples_a_moment = 0, 1

    def sample(self, time: float, ids: NDArray[np.int32], speeds: NDArray[np.float32], roads: NDArray[Any]) -> None:
        standing = speeds < STANDING
        self._waiting[ids[standing]] += self._interval
        self._last_road[ids] = roads
        np.add.at(self._by_road["seconds"], roads, self._interval)
        np.add.at(self._by_road["metres"], roads, speeds * np.float64(self._interval))
        np.add.at(self._by_road["waiting"], roads[standing], self._interval)
        if self._samples == _MOST_MOMENTS * self._samples_a_moment:
            merged = self._moments[::2] + self._moments[1::2]
            self._moments = np.concatenate([merged, np.zeros_like(merged)])
            self._samples_a_moment *= 2
        self._moments[self._samples // self._samples_a_moment] += (1, time, np.count_nonzero(standing))
        self._samples += 1

    def history(self) -> Table:
        samples, times, standing = self._moments[: -(-self._samples // self._samples_a_moment)].T
        return {"time": times / samples, "standing": standing / samples}

    def vehicles(self, entered: NDArray[Any], arrived: NDArray[Any], distances: NDArray[Any]) -> Table:
        """The columns of vehicles.csv. What has not happened is NaN."""
        trips, types = self._demand.trips, self._demand.types
        kinds, never_entered = np.array([trip.type for trip in trips], np.intp), np.isnan(entered)
        return {
            "id": np.arange(len(trips)),
            "name": np.array([trip.name for trip in trips], object),
            "type": np.array([kind.name for kind in types], object)[kinds],
            "length": np.array([kind.length for kind in types], np.float64)[kinds],
            "width": np.array([kind.width for kind in types], np.float64)[kinds],
            "from_road": np.array([trip.route[0] for trip in trips], object),
            "to_road": np.array([trip.route[-1] for trip in trips], object),
            "due_time": np.array([trip.depart for trip in trips], np.float64).round(DECIMALS),
            "depart_time": entered.astype(np.float64).round(DECIMALS),
            "arrival_time": arrived.astype(np.float64).round(DECIMALS),
            "waiting_time": np.where(never_entered, np.nan, self._waiting.round(DECIMALS)),
            "distance": np.where(never_entered, np.nan, distances.astype(np.float64).round(1)),
        }

    def roads(self, entered: NDArray[Any], arrived: NDArray[Any]) -> Table:
        """The columns of roads.csv."""
        counts = dict.fromkeys(self._names, 0)
        for id in np.flatnonzero(~np.isnan(entered)).tolist():
            route = self._demand.trips[id].route
            if np.isnan(arrived[id]):
                route = route[: route.index(self._names[self._last_road[id]]) + 1 if self._last_road[id] >= 0 else 1]
            for name in route:
                counts[name] += 1
        totals = self._by_road
        return {
            "road": np.array(self._names, object),
            "vehicles": np.array(list(counts.values()), np.int64),
            "mean_speed": (totals["metres"] / np.where(totals["seconds"], totals["seconds"], np.nan)).round(DECIMALS),
            "waiting_time": totals["waiting"].round(DECIMALS),
        }

    def state(self) -> dict[str, Any]:
        arrays = {"waiting": self._waiting, "last_road": self._last_road, "by_road": self._by_road}
        return arrays | {"moments": self._moments, "samples": [self._samples, self._samples_a_moment]}

    def restore(self, state: dict[str, Any]) -> None:
        self._waiting, self._last_road, self._by_road = state["waiting"], state["last_road"], state["by_road"]
        self._moments, (self._samples, self._samples_a_moment) = state["moments"], state["samples"]


def mean_waits(roads: Table) -> NDArray[np.float64]:
    """Seconds a vehicle, for each row of roads.csv."""
    return roads["waiting_time"] / np.maximum(roads["vehicles"], 1)
