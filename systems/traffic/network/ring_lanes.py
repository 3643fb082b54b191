"""Keeping long vehicles to the outer lane of a roundabout, since two of them cannot go round it side by side."""

from collections.abc import Sequence
from dataclasses import replace

from systems.traffic.demand import VehicleType
from systems.traffic.network.layout import allows
from systems.traffic.network.parts import Lane, Network

LONGEST_INSIDE = 7.0


def with_long_vehicles_outside(network: Network, types: Sequence[VehicleType]) -> Network:
    """Inner lanes are closed to each class that has only long types, wherever the outer lane leads everywhere."""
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
    rings -= {road for turn in turns - outer_turns for road in turn}

    def closed(lane: Lane) -> Lane:
        return replace(lane, allow=frozenset(name for name in short if allows(lane.allow, name)))

    roads = [
        replace(road, lanes=[road.lanes[0], *map(closed, road.lanes[1:])]) if number in rings else road
        for number, road in enumerate(network.roads)
    ]
    return replace(network, roads=roads)
