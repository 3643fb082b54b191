"""Which lanes suit each road of a route, worked out backward from its end."""

import dataclasses
from typing import Any

import numpy as np

import ecs
from ecs import Column, i32, u32
from systems.jit import compiled
from systems.traffic.network.layout import MOST_LANES, Layout
from systems.traffic.network.parts import Connection, Network
from systems.traffic.network.tables import ARRIVES, NONE, Choice, Track

# A change of lanes costs this over the metres that there are for it. Costs this near count as equal, so a
# change is left for later if it will then have 250 m. A vehicle may enter in a lane that leaves it 100 m.
CHANGE_COST, TOLERANCE = 100.0, 0.4
WILL_DO = 1.0
LAST_RESORT = 1000.0


class Leg(ecs.Record):
    """One road of a route."""

    first_lane: i32
    first_choice: i32
    class_bit: u32
    is_last: bool
    is_stuck: bool
    """Whether no lane of it leads to a lane of the next road from which the route goes on."""


@ecs.kernel(error_model="numpy")
def plan_lanes(tracks: Column[Track], legs: Column[Leg], choices: Column[Choice]) -> None:
    staying, best = np.zeros(MOST_LANES), np.zeros(MOST_LANES)
    for number in range(len(legs) - 1, -1, -1):
        leg, next_road = legs[number], tracks[legs[min(number + 1, len(legs) - 1)].first_lane].road
        count = tracks[leg.first_lane].lanes
        leg.is_stuck = True
        for lane in range(count):
            track, choice = tracks[leg.first_lane + lane], choices[leg.first_choice + lane]
            choice.link, choice.other_link, staying[lane] = NONE, NONE, np.inf
            if leg.is_last and track.allow & leg.class_bit:
                choice.link, choice.other_link, staying[lane] = ARRIVES, ARRIVES, 0.0
            for link in range(track.first_link, track.first_link + (0 if leg.is_last else track.links)):
                target = tracks[tracks[link].target]
                if target.road == next_road and tracks[link].allow & leg.class_bit:
                    cost = best[target.lane] + (0.0 if tracks[link].weight > 0 else LAST_RESORT)
                    if cost < staying[lane] - TOLERANCE:
                        choice.link, choice.other_link, staying[lane] = link, link, cost
                    elif cost < staying[lane] + TOLERANCE:
                        choice.other_link = link
            leg.is_stuck &= choice.link == NONE
        for lane in range(count):
            choice = choices[leg.first_choice + lane]
            choice.shift, cost, lowest = _best_change(tracks, leg, staying, lane)
            choice.will_do = choice.link != NONE and staying[lane] <= lowest + WILL_DO
            best[lane] = 0.0 if leg.is_stuck else cost


@compiled
def _best_change(tracks: Column[Track], leg: Leg, staying: np.ndarray, lane: int) -> tuple[int, float, float]:
    """The side on which there is a better lane, the least cost of the rest of the route, and that lane's."""
    track = tracks[leg.first_lane + lane]
    shift, cost, lowest = 0, staying[lane], staying[lane] - TOLERANCE
    for side in (-1, 1):
        other = lane + side
        while (
            track.change_room > 0 and 0 <= other < track.lanes and tracks[leg.first_lane + other].allow & leg.class_bit
        ):
            cost = min(cost, staying[other] + abs(other - lane) * CHANGE_COST / track.change_room)
            if staying[other] + abs(other - lane) * 1e-3 < lowest:
                shift, lowest = side, staying[other] + abs(other - lane) * 1e-3
            other += side
    return shift, cost, lowest


def with_crossovers(layout: Layout, pairs: set[tuple[int, int]]) -> Network | None:
    """The network with a last-resort connection to every lane that the first road of a pair does not reach.

    They are for roads too short to change lanes on. Gives `None` if there is none to add.
    """
    network, junctions, added = layout.network, [], 0
    for junction in network.junctions:
        connections, copies = list(junction.connections), {}
        for pair in sorted(pairs & {(each.from_road, each.to_road) for each in connections}):
            there = [
                (number, each) for number, each in enumerate(connections) if (each.from_road, each.to_road) == pair
            ]
            for lane in sorted(set(range(len(network.roads[pair[1]].lanes))) - {each.to_lane for _, each in there}):
                number, nearest = min(there, key=lambda item: abs(item[1].to_lane - lane))
                copies[len(connections)] = number
                connections.append(_bent(nearest, lane, network.roads[pair[1]].lanes[lane].shape[0]))
        for number, each in enumerate(connections if copies else ()):
            more = [copy for copy, original in copies.items() if original in each.yields_to]
            connections[number] = dataclasses.replace(each, yields_to=[*each.yields_to, *more])
        junctions.append(dataclasses.replace(junction, connections=connections))
        added += len(copies)
    return dataclasses.replace(network, junctions=junctions) if added else None


def _bent(connection: Connection, lane: int, end: Any) -> Connection:
    shape = np.asarray(connection.path.shape, float)
    path = dataclasses.replace(
        connection.path, shape=shape + np.linspace(0, 1, len(shape))[:, None] * (end - shape[-1])
    )
    return dataclasses.replace(connection, to_lane=lane, path=path, weight=0.0)
