"""Who keeps to the outer lane of a roundabout. It is for routes that are known, and can be checked to need no other."""

from dataclasses import replace

from systems.traffic.demand import Demand
from systems.traffic.network.layout import allows
from systems.traffic.network.parts import Lane, Network
from systems.traffic.network.tables import RoadTables

LONGEST_INSIDE = 7.0


def with_long_vehicles_outside(network: Network, demand: Demand) -> Network:
    """Two of them cannot go round side by side. Inner lanes are closed to their classes, unless one is needed."""
    types = [demand.types[number] for number in {trip.type for trip in demand.trips}]
    rings = {number for number, road in enumerate(network.roads) if road.roundabout and len(road.lanes) > 1}
    short = {each.vehicle_class for each in types if each.length <= LONGEST_INSIDE}
    long = {each.vehicle_class for each in types} - short
    if not rings or not long:
        return network
    turns, outer_turns = set(), set()
    for link in (link for junction in network.junctions for link in junction.connections):
        ends = ((link.from_road, link.from_lane), (link.to_road, link.to_lane))
        if any(road in rings for road, _ in ends):
            turns.add((link.from_road, link.to_road))
            lanes = [link.path, *(network.roads[road].lanes[lane] for road, lane in ends)]
            is_open = all(allows(lane.allow, name) for lane in lanes for name in long)
            if is_open and not any(road in rings and lane > 0 for road, lane in ends):
                outer_turns.add((link.from_road, link.to_road))
    stops = {stop.road for trip in demand.trips for stop in trip.stops if stop.lane}
    rings -= {road for turn in turns - outer_turns for road in turn}
    rings -= {number for number in rings if network.roads[number].name in stops}

    def closed(lane: Lane) -> Lane:
        return replace(lane, allow=frozenset(name for name in short if allows(lane.allow, name)))

    roads = [
        replace(road, lanes=[road.lanes[0], *map(closed, road.lanes[1:])]) if number in rings else road
        for number, road in enumerate(network.roads)
    ]
    return replace(network, roads=roads)


def forbid_cramped_changes(roads: RoadTables, longest: float) -> None:
    """A ring jams if those inside must change lanes in less room than the longest vehicle, so all stay outside."""
    tracks = roads.tracks
    tracks.change_room[tracks.is_roundabout & (tracks.change_room < longest)] = 0
