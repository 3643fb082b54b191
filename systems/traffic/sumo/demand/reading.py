"""From the elements of route and additional files to trips."""

import os
from collections.abc import Iterable
from pathlib import Path
from random import Random

from systems.scenario import limits
from systems.scenario.errors import ScenarioError, at
from systems.traffic.demand import Demand, Trip, VehicleType
from systems.traffic.network.parts import Network, TrafficError
from systems.traffic.sumo.demand import flows, vehicle_types
from systems.traffic.sumo.demand.ends import Ends
from systems.traffic.sumo.demand.entries import Entry, Omissions, opened
from systems.traffic.sumo.demand.routes import DemandRoutes
from systems.traffic.sumo.xml_files import XmlNode, elements

Paths = Iterable[str | os.PathLike[str]]

# The reader of networks takes these from additional files.
_SIGNALS = ("tlLogic", "WAUT", "wautJunction")
_TRIGGERS = ("triggered", "containerTriggered", "split")
_REFUSED = {
    "include": "is not supported; list the other file itself",
    "edge": "belongs in a network; this should be a file of routes, or an additional file",
    "input": "belongs in a SUMO configuration; name the files that it lists",
}


def read_demand(network: Network, routes: Paths, additional: Paths = (), *, seed: int = 0) -> Demand:
    """The vehicles in SUMO's route and additional files, plain or gzipped. The additional ones are read first.

    `seed` decides whatever the files leave to chance. `Demand.notes` names all in them that is not simulated.
    Raises `TrafficError`, with the file, line and element, for one that cannot be run.
    """
    reader, notes = _Reader(network, Random(seed)), []
    for paths, passed_over in ((additional, _SIGNALS), (routes, ())):
        for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
            omissions = Omissions()
            try:
                with at(path):
                    for node in elements(path):
                        if node.tag not in passed_over:
                            reader.read(node, omissions)
            except ScenarioError as error:
                raise TrafficError(str(error)) from None
            notes += [f"{path.name}: {sentence}" for sentence in omissions.sentences()]
    return Demand(tuple(reader.types_used) or (VehicleType(),), list(reader.trips.values()), notes=notes)


class _Reader:
    def __init__(self, network: Network, random: Random) -> None:
        self._random = random
        self._types, self._routes = vehicle_types.VehicleTypes(), DemandRoutes(network)
        self._readers = {
            "vType": self._types.read_type,
            "vTypeDistribution": self._types.read_distribution,
            "route": self._routes.read_route,
            "routeDistribution": self._routes.read_distribution,
            "vehicle": self._read_vehicle,
            "trip": self._read_vehicle,
            "flow": self._read_flow,
            "interval": self._read_interval,
        }
        self.types_used: dict[VehicleType, int] = {}
        self.trips: dict[str, Trip] = {}

    def read(self, node: XmlNode, omissions: Omissions) -> None:
        if node.tag in _REFUSED:
            raise ScenarioError(f"{node.place}: {_REFUSED[node.tag]}")
        if node.tag in self._readers:
            with opened(node, omissions) as entry:
                self._readers[node.tag](entry)
        else:
            omissions.add(f"<{node.tag[:40]}> is left out")

    def _read_vehicle(self, entry: Entry) -> None:
        depart = entry.unread.get("depart")
        if depart in _TRIGGERS:
            entry.omissions.add(f'a vehicle with depart="{depart}" is left out')
            entry.unread, entry.unread_children = {}, []
            return
        if depart == "begin":
            entry.unread["depart"] = "0"
        flows.require_room(1, limits.VEHICLES - len(self.trips))
        self._add(entry, [(entry.text("id"), entry.time("depart"))])

    def _read_flow(self, entry: Entry, interval: flows.Interval = (0.0, None)) -> None:
        name = entry.text("id")
        times = flows.departures(entry, interval, self._random, limits.VEHICLES - len(self.trips))
        self._add(entry, ((f"{name}.{index}", time) for index, time in enumerate(times)))

    def _read_interval(self, entry: Entry) -> None:
        interval = flows.interval_of(entry)
        for child in entry.children("flow"):
            with opened(child, entry.omissions) as flow:
                self._read_flow(flow, interval)

    def _add(self, entry: Entry, departures: Iterable[tuple[str, float]]) -> None:
        kinds = self._types.find(entry.text("type", vehicle_types.DEFAULT))
        factor = vehicle_types.speed_factor(entry.text("speedFactor")) if entry.has("speedFactor") else None
        wishes, is_whole = self._routes.wishes_of(entry)
        ends = Ends(entry, self._random)
        for name, time in departures:
            kind = vehicle_types.with_own_factor(kinds.draw(self._random), factor)
            if kind.vehicle_class in vehicle_types.OFF_ROAD:
                entry.omissions.add(f"a vehicle of the vClass {kind.vehicle_class} is left out")
                continue
            if name in self.trips:
                raise ScenarioError("another vehicle has this id")
            route = ends.part_of(self._routes.drivable(wishes.draw(self._random), is_whole, kind.vehicle_class))
            first, last = self._routes.roads[route[0]], self._routes.roads[route[-1]]
            self.trips[name] = Trip(
                name,
                time,
                route,
                type=self.types_used.setdefault(kind, len(self.types_used)),
                depart_lane=ends.lane(first, kind),
                depart_position=ends.position(first),
                depart_speed=ends.speed(first, kind),
                arrival_position=ends.arrival(last),
            )
