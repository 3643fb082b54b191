"""Traffic in a world: putting it there, and asking how it goes."""

from typing import Any

import numpy as np

import ecs
from systems.traffic.demand import Demand
from systems.traffic.driving.entering import Departures, Tally
from systems.traffic.driving.occupancy import Occupancy, make_occupancy
from systems.traffic.driving.overlaps import Contacts
from systems.traffic.driving.processors import make_processors
from systems.traffic.elements import Driver, Holds, Motion, Pose, Vehicle
from systems.traffic.gridlock import GRIDLOCK_SECONDS, Gridlock, find_causes
from systems.traffic.network.crossings import Crossings, make_crossings
from systems.traffic.network.lights import Lights, make_lights
from systems.traffic.network.parts import Network, TrafficError
from systems.traffic.network.tables import Roads
from systems.traffic.preparation import Preparation

DT = 0.5
"""The usual seconds between a driver's decisions. The most is 1."""

ELEMENTS = (Vehicle, Driver, Motion, Holds, Pose, Roads, Lights, Crossings, Occupancy, Departures, Tally, Contacts)
"""What `ecs.World.load` needs to be told of."""

MOST_CONTACTS = 1024


class Traffic:
    """Adds a network and its demand to a world, whose steps then move the vehicles.

    Drivers decide once in `every` steps, which must come to a second at most. With `glide`, poses are also
    moved in the steps between. Poses are in the network's coordinates less `origin`. A world that was loaded
    with traffic in it keeps that traffic, and only gets its processors back.

    Raises `TrafficError` for a network or a demand that cannot be run. `notes` names what will not be as asked.
    """

    def __init__(
        self,
        world: ecs.World,
        network: Network,
        demand: Demand,
        *,
        seed: int = 0,
        origin: tuple[float, float] = (0.0, 0.0),
        every: int = 1,
        glide: bool = True,
    ) -> None:
        if every < 1:
            raise TrafficError(f"`every` must be 1 or more, not {every}")
        self.world, self.network, self.demand, self.origin = world, network, demand, origin
        lights = make_lights(network.signals)
        prepared = Preparation(network, demand, seed, origin)
        self.notes = [*network.notes, *demand.notes, *prepared.notes]
        self._layout, self._left_out, prepared.roads.every = prepared.layout, prepared.left_out, every
        try:
            saved = world.resource(Roads)
        except ecs.MissingElementError:
            self._install(prepared, lights)
        else:
            if (saved.every, len(saved.tracks), len(self._tally.entered)) != (
                every,
                len(prepared.roads.tracks),
                len(prepared.fleet.type),
            ):
                raise TrafficError("this world already has traffic, with another network, demand or `every`")
        world.add_processors(*make_processors(every, glide))

    def _install(self, prepared: Preparation, lights: Lights) -> None:
        world, fleet, roads, trips = self.world, prepared.fleet, prepared.roads, len(self.demand.trips)
        if self.demand.roaming:
            motions, poses = fleet.scatter(roads, trips)
            world.spawn(self.demand.roaming, fleet.vehicles[trips:], fleet.drivers[trips:], motions, poses, Holds)
        entered, arrived, driven = (np.full(len(fleet.type), np.nan) for _ in range(3))
        entered[trips:] = world.time.elapsed
        most_at_once = int(roads.tracks.length.sum() / fleet.sizes[0].shortest) + len(roads.tracks)
        bridges = sorted(min(pair) << 32 | max(pair) for pair in self.network.bridges)
        for resource in (
            roads,
            lights,
            make_crossings(self.network.crossings),
            make_occupancy(roads, min(len(fleet.type), most_at_once)),
            prepared.departures,
            Tally(entered, arrived, driven),
            Contacts(np.zeros(MOST_CONTACTS, np.int64), np.array(bridges, np.int64)),
        ):
            world.add_resource(resource)

    @property
    def _tally(self) -> Tally:
        return self.world.resource(Tally)

    @property
    def finished(self) -> bool:
        """Whether every vehicle has arrived, but for any trips that `notes` says were left out."""
        return bool(np.count_nonzero(np.isnan(self._tally.arrived)) == np.count_nonzero(self._left_out))

    def trip_times(self) -> tuple[np.ndarray, np.ndarray]:
        """When each trip's vehicle entered and when it arrived, or NaN if it has yet to."""
        trips = len(self.demand.trips)
        return self._tally.entered[:trips].copy(), self._tally.arrived[:trips].copy()

    def distances(self) -> np.ndarray:
        """The metres that each vehicle has driven, by its `id`, or NaN if it has yet to enter."""
        driven, running = self._tally.driven.copy(), self.world.query(Vehicle, Motion)
        driven[running.read(Vehicle).id] = running.read(Motion).distance
        return driven

    def roads_of(self, motions: Any) -> np.ndarray:
        """The place in `network.roads` of each row of a `Motion` column. In a junction it is the road just left."""
        return self._layout.tracks.road[motions.track]

    def summary(self) -> dict[str, Any]:
        """Counts of vehicles, and means over the trips that have arrived or entered, which are `None` before any has.

        `waiting` have reached their time and not found room. `updates` counts each decision of each driver.
        """
        tally, (entered, arrived), gridlock = self._tally, self.trip_times(), self.gridlock()
        due = np.array([trip.depart for trip in self.demand.trips])
        departed, done = (int(np.count_nonzero(~np.isnan(times))) for times in (tally.entered, tally.arrived))
        return {
            "departed": departed,
            "arrived": done,
            "running": departed - done,
            "waiting": int(np.count_nonzero(np.isnan(entered) & ~self._left_out & (due <= self.world.time.elapsed))),
            "collisions": int(self.world.resource(Contacts).collisions),
            "mean_trip_time": _mean(arrived - entered),
            "mean_depart_delay": _mean(entered - due),
            "updates": int(tally.updates),
            "gridlock": gridlock and str(gridlock),
        }

    def gridlock(self) -> Gridlock | None:
        """Where traffic has stuck, if it has for five minutes and for two cycles of every signal.

        A queue is followed to its cause, so one that waits on traffic that still moves is not gridlock.
        """
        running = self.world.query(Motion, Pose)
        motions: Any = running.read(Motion)
        limit = max(GRIDLOCK_SECONDS, 2 * self.world.resource(Lights).programs.cycle.max(initial=0))
        causes = find_causes(motions, limit)
        if not len(causes):
            return None
        row = causes[np.argmax(motions.stood[causes])]
        pose = running.read(Pose)[row]
        return Gridlock(
            self._layout.name_of(int(motions.track[row])),
            float(pose.x) + self.origin[0],
            float(pose.y) + self.origin[1],
            self.world.time.elapsed - float(motions.stood[row]),
            len(causes),
        )


def _mean(values: np.ndarray) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
