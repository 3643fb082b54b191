"""From a network and a demand to the resources that traffic runs on."""

from dataclasses import replace

import numpy as np

from systems.traffic.demand import Demand, Trip
from systems.traffic.distinct_routes import DistinctRoutes
from systems.traffic.driving.entering import FASTEST, ScheduledTrip, TripQueue, TripSchedule
from systems.traffic.driving.idm import FAR
from systems.traffic.elements import RoadEntry
from systems.traffic.fleet import Fleet
from systems.traffic.journeys.stops import PlannedStop, StopSchedule
from systems.traffic.network.columns import column_of, table_of
from systems.traffic.network.conflicts import meetings_of
from systems.traffic.network.lane_plans import plan_routes, with_crossovers
from systems.traffic.network.layout import TrackLayout, ranges, starts_of
from systems.traffic.network.parts import Network, TrafficError
from systems.traffic.network.ring_lanes import forbid_cramped_changes, with_long_vehicles_outside
from systems.traffic.network.stretches import make_roads
from systems.traffic.network.tables import ENTRANCE, NONE, STOP_SHORT, LaneChoice, RoadTables


class Preparation:
    def __init__(
        self,
        network: Network,
        demand: Demand,
        seed: int,
        origin: tuple[float, float],
        anywhere: bool = False,
        as_released: bool = False,
    ) -> None:
        """With `anywhere`, the tables are also for any type of vehicle on any road."""
        self.demand, self.fleet, self.notes = demand, Fleet(demand, seed, anywhere), []
        self._routes = DistinctRoutes(network, demand, self.fleet)
        # Roundabouts are used sparingly if all routes are known, and none of them then gets stuck.
        is_sparing = not (anywhere or demand.roaming) and any(road.roundabout for road in network.roads)
        crossovers = 0
        while True:
            laid = with_long_vehicles_outside(network, demand) if is_sparing else network
            self.layout = TrackLayout(laid, self.fleet.classes, origin)
            used = self._used()
            meetings = meetings_of(self.layout, self.fleet.sizes, used, origin, as_released)
            self.roads: RoadTables = make_roads(self.layout, self.fleet.sizes, used, meetings)
            if is_sparing:
                forbid_cramped_changes(self.roads, self.fleet.sizes[-1].longest)
            stuck = self._plan()
            if not len(stuck):
                break
            if is_sparing and self._is_near_roundabout(stuck):
                is_sparing = False
                continue
            network = replace(self._mend(stuck), roads=network.roads)
            crossovers += len(stuck)
        if crossovers:
            self.notes.append("some routes change lanes inside a junction, since the road after it is too short")
        if demand.roaming:
            # Roamers cannot pull over, so nobody waits where that could lock them in.
            self.roads.stretches.is_open_behind[:], self.roads.hoped_for_room = False, 0
        self.timetable = self._timetable()

    def _used(self) -> np.ndarray:
        """By track and size, whether such a vehicle can come there."""
        tracks, routes, drivers, lanes = self.layout.tracks, self._routes, self.fleet.drivers, self.layout.lane_count
        count, road = len(self.layout.lanes_of), tracks.road.astype(np.int64)
        turn = road * count + np.where(tracks.target == NONE, 0, road[tracks.target])
        used = np.zeros((len(tracks), len(self.fleet.sizes)), bool)
        kinds = drivers.size.astype(np.int64) << 32 | drivers.class_bit
        reroutes = np.array([each.reroute_period is not None for each in self.demand.types])[self.fleet.type]
        unbound = np.unique(kinds[reroutes | (np.arange(len(kinds)) >= len(self.demand.trips))])
        for kind in np.unique(kinds).tolist():
            if kind in unbound:
                comes = np.ones(len(tracks), bool)
            else:
                legs = np.flatnonzero(kinds[routes.trip] == kind)
                going_on = legs[~routes.is_last[legs]]
                comes = np.isin(turn, routes.road[going_on] * count + routes.road[going_on + 1])
                comes[:lanes] = np.isin(road[:lanes], routes.road[legs])
            used[:, kind >> 32] |= comes & (tracks.allow & (kind & 0xFFFFFFFF) > 0)
        return used

    def _plan(self) -> np.ndarray:
        """Fill in the choices, and give the legs from which there is no way on."""
        routes, layout = self._routes, self.layout
        widths = layout.lanes_of[routes.road]
        self._first_choice, is_stuck = np.append(0, np.cumsum(widths)), np.zeros(len(widths), bool)
        self.roads.choices = column_of(LaneChoice, link=np.zeros(widths.sum(), np.int32))
        if len(widths):
            class_bits = self.fleet.drivers.class_bit[routes.trip[routes.first_leg]]
            table = np.column_stack([routes.first_leg, routes.end_leg, class_bits, self._first_choice[routes.end_leg]])
            plan_routes(self.roads, layout.first_lane[routes.road], routes.stop_lane, table, is_stuck)
        return np.flatnonzero(is_stuck)

    def _is_near_roundabout(self, legs: np.ndarray) -> bool:
        """Whether any of these legs is on one, or leads to one."""
        routes, layout = self._routes, self.layout
        roads = routes.road[np.concatenate([legs, legs[~routes.is_last[legs]] + 1])]
        return bool(layout.tracks.is_roundabout[layout.first_lane[roads]].any())

    def _mend(self, stuck: np.ndarray) -> Network:
        routes, roads = self._routes, self.layout.network.roads
        pairs = {(int(routes.road[leg]), int(routes.road[leg + 1])) for leg in stuck if not routes.is_last[leg]}
        if network := with_crossovers(self.layout, pairs):
            return network
        leg = stuck[routes.trip[stuck] == routes.trip[stuck[0]]][-1]
        trip = self.demand.trips[routes.trip[leg]]
        who = f"trip {trip.name!r}, of class {self.demand.types[trip.type].vehicle_class!r},"
        if routes.is_last[leg]:
            raise TrafficError(f"{who} may use no lane of road {roads[routes.road[leg]].name!r}")
        start, end = (roads[road].name for road in routes.road[leg : leg + 2])
        raise TrafficError(f"{who} has no way from road {start!r} to road {end!r}")

    def _timetable(self) -> TripSchedule:
        trips, routes, layout = self.demand.trips, self._routes, self.layout
        count = len(trips)
        has_room, suits, can_go = self._places_to_enter()
        first_choice = self._first_choice[:-1]
        possible = np.flatnonzero(np.add.reduceat(has_room & suits, first_choice)) if count else np.empty(0, int)
        asked = routes.first_leg[np.array(routes.of_trip, int)]
        leg = np.append(possible, len(routes.road))[np.searchsorted(possible, asked)]
        self.left_out = np.append(routes.trip, NONE)[leg] != routes.trip[asked]
        self._note(self.left_out, "are left out, since no road of their route has room for the vehicle to enter")
        leg[self.left_out] = asked[self.left_out]
        self._note(leg != asked, "enter further along their route, since its first road has no room for them")

        road = routes.road[leg]
        lane = np.array([NONE if trip.depart_lane is None else trip.depart_lane for trip in trips], int)
        for number in np.flatnonzero((lane < NONE) | (lane >= layout.lanes_of[routes.road[asked]]))[:1]:
            raise TrafficError(f"trip {trips[number].name!r} departs in lane {lane[number]}, which its road lacks")
        lane[leg != asked] = NONE
        is_unfit = (lane != NONE) & ~(has_room & can_go)[first_choice[leg] + np.maximum(lane, 0)]
        self._note(is_unfit, "enter in another lane than they ask for, since they could not go on from that one")
        lane[is_unfit] = NONE

        self.stops = self._stop_schedule(leg)
        time = np.array([trip.depart for trip in trips], float)
        entries = column_of(
            RoadEntry,
            time=time,
            vehicle=self.fleet.vehicles[:count],
            driver=self.fleet.drivers[:count],
            seed=self.fleet.seeds[:count],
            first_lane=layout.first_lane[road] + np.maximum(lane, 0),
            last_lane=layout.first_lane[road] + np.where(lane == NONE, layout.lanes_of[road] - 1, lane),
            position=np.where(leg == asked, [trip.depart_position or 0.0 for trip in trips], 0.0),
            speed=np.array([_speed_of(trip) for trip in trips]),
        )
        end = routes.end_leg[np.array(routes.of_trip, int)]
        roads_before = np.append(0, np.cumsum(routes.stop_lane == NONE))
        scheduled = column_of(
            ScheduledTrip,
            entry=entries,
            first_choice=first_choice[leg],
            end_choice=self._first_choice[end],
            first_road=roads_before[leg],
            end_road=roads_before[end],
        )
        queue = road * 256 + lane
        order = np.lexsort((time, queue))
        order = order[~self.left_out[order]]
        counts = np.unique(queue[order], return_counts=True)[1]
        queues = column_of(TripQueue, next=starts_of(counts), end=np.cumsum(counts))
        return TripSchedule(scheduled[order], queues, routes.road[routes.stop_lane == NONE])

    def _stop_schedule(self, entry_legs: np.ndarray) -> StopSchedule:
        """Each driver is told where the first stop is. Any before the road on which they enter is left out."""
        routes, trips, rows = self._routes, self.demand.trips, []
        counts = np.zeros(len(trips) * any(trip.stops for trip in trips), int)
        for number, trip in ((number, trip) for number, trip in enumerate(trips) if trip.stops):
            first, end = entry_legs[number], routes.end_leg[routes.of_trip[number]]
            legs = self._first_choice[first + np.flatnonzero(routes.stop_lane[first:end] != NONE)]
            stops, counts[number] = trip.stops[len(trip.stops) - len(legs) :], len(legs)
            positions = [*(FAR if stop.position is None else stop.position for stop in stops)]
            positions.append(self.fleet.drivers.arrival[number])
            self.fleet.drivers.arrival[number] = positions[0]
            rows += [
                (stop.until, stop.duration, stop.length, leg - self._first_choice[first], position, stop.parking)
                for stop, leg, position in zip(stops, legs, positions[1:], strict=True)
            ]
        table = table_of(PlannedStop, rows, "until", "duration", "length", "leg", "next_position", "parks")
        return StopSchedule(table, starts_of(counts), np.cumsum(counts))

    def _places_to_enter(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each choice: whether its lane has a bay for the vehicle, suits the route, and at least leads on."""
        routes, tracks, stretches, choices = self._routes, self.roads.tracks, self.roads.stretches, self.roads.choices
        widths = self.layout.lanes_of[routes.road]
        lane, trip = ranges(self.layout.first_lane[routes.road], widths), np.repeat(routes.trip, widths)
        last = stretches.start - np.float32(STOP_SHORT)
        is_bay = (stretches.kind < ENTRANCE) & (last >= stretches.bay_start)
        furthest = np.maximum.reduceat(np.where(is_bay, last, 0), tracks.first_stretch)
        drivers = self.fleet.drivers
        has_room = (furthest[lane] >= drivers.size_length[trip]) & (tracks.allow[lane] & drivers.class_bit[trip] > 0)
        return has_room, choices.will_do, (choices.link != NONE) | (choices.shift != 0)

    def _note(self, concerned: np.ndarray, what: str) -> None:
        if concerned.any():
            first, more = self.demand.trips[int(np.argmax(concerned))].name, np.count_nonzero(concerned) - 1
            self.notes.append(f"trips that {what}: {first!r}" + (f", and {more:,} more" if more else ""))


def _speed_of(trip: Trip) -> float:
    return FASTEST if trip.depart_speed is None else trip.depart_speed
