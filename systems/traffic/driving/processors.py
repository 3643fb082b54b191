"""The processors of traffic. Each round of decisions is one serial pass, and then a parallel sweep."""

import numpy as np

import ecs
from ecs import Commands, Entity, Gather, Lookup, Time, Write, f32
from systems.jit import compiled
from systems.traffic.driving.changing import settle_changes
from systems.traffic.driving.entering import Departures, Tally, admit
from systems.traffic.driving.following import drive
from systems.traffic.driving.occupancy import Occupancy, clear, enter, enter_holds, line_up
from systems.traffic.driving.overlaps import Contacts, find_overlaps, pair_key
from systems.traffic.driving.paths import place_between
from systems.traffic.driving.right_of_way import let_through
from systems.traffic.elements import Driver, Holds, Motion, Pose, Vehicle
from systems.traffic.network.crossings import Crossings, reopen
from systems.traffic.network.lights import Lights, switch
from systems.traffic.network.tables import Roads

LONGEST_INTERVAL = 1.0
# Bodies are compared after one round of decisions in this many: once a second, at the usual interval.
COMPARE_EVERY = 2


@compiled
def direct_traffic(
    motions: Gather[Motion],
    entities: Gather[Entity],
    vehicles: Lookup[Vehicle],
    drivers: Lookup[Driver],
    holds: Lookup[Holds],
    roads: Roads,
    index: Write[Occupancy],
    lights: Write[Lights],
    crossings: Write[Crossings],
    departures: Write[Departures],
    tally: Write[Tally],
    time: Time,
    commands: Commands,
) -> None:
    """Index the vehicles, and settle all that they compete for: gaps, places to enter, and junctions."""
    now, interval = time.elapsed, time.dt * f32(roads.every)
    if not 0 < interval <= LONGEST_INTERVAL + 1e-4:
        raise ValueError("drivers must decide at least once a second: use a smaller dt, or a smaller `every`")
    if len(motions) > len(index.orders):
        raise ValueError("there are more vehicles than the demand has; only Traffic can make them")
    switch(lights, now)
    reopen(crossings, lights, now)
    clear(index)
    for row in range(len(motions)):
        motion, entity, ticket = motions[row], entities[row], 0
        if motion.early >= 0:
            tally.arrived[vehicles[entity].id], tally.driven[vehicles[entity].id] = now - motion.early, motion.distance
            commands.destroy(entity)
            continue
        if motion.holds:
            held = holds[entity]
            enter_holds(index, roads, crossings, row, motion, drivers[entity], held, interval)
            ticket = held.items[motion.holds - 1].ticket
        enter(index, roads, row, motion, ticket)
    line_up(index, motions)
    tally.updates += index.occupant_count
    settle_changes(index, roads, motions, entities, drivers, interval)
    admit(departures, tally, index, roads, motions, entities, drivers, commands, now, interval)
    let_through(index, roads, lights, crossings, motions, entities, drivers, holds, now, interval)


@compiled
def count_collisions(
    poses: Gather[Pose],
    vehicles: Gather[Vehicle],
    entities: Gather[Entity],
    motions: Lookup[Motion],
    roads: Roads,
    contacts: Write[Contacts],
) -> None:
    found, touching = np.empty(len(contacts.pairs), np.int64), 0
    for number in range(min(find_overlaps(poses, vehicles, found), len(found))):
        one, other = found[number] >> 32, found[number] & 0xFFFFFFFF
        road, other_road = (
            roads.tracks[motions[entities[one]].track].road,
            roads.tracks[motions[entities[other]].track].road,
        )
        if _holds(contacts.bridges, len(contacts.bridges), pair_key(road, other_road)):
            continue
        found[touching] = pair_key(vehicles[one].id, vehicles[other].id)
        contacts.collisions += not _holds(contacts.pairs, contacts.touching, found[touching])
        touching += 1
    for number in range(touching):
        contacts.pairs[number] = found[number]
    contacts.touching = touching


@compiled
def _holds(keys: np.ndarray, count: int, key: int) -> bool:
    for number in range(count):  # noqa: SIM110  Numba compiles no generator expressions.
        if keys[number] == key:
            return True
    return False


@compiled
def glide(pose: Write[Pose], motion: Motion, roads: Roads, time: Time) -> None:
    place_between(pose, motion, roads, time)


def make_processors(every: int, glides: bool) -> list[ecs.Processor]:
    # `direct_traffic` and `drive` have one query, so that their rows agree.
    fragments: list[type[ecs.Fragment]] = [Vehicle, Driver, Motion, Holds, Pose]
    processors = [
        # Its indices are its own, and checking them makes it several times slower.
        ecs.processor(group="traffic", all_of=fragments, every=every * COMPARE_EVERY, checked=False)(count_collisions),
        ecs.processor(group="traffic", all_of=fragments, every=every, after=["count_collisions"])(direct_traffic),
        ecs.processor(group="traffic", all_of=fragments, every=every, after=["direct_traffic"])(drive),
    ]
    if glides and every > 1:
        processors.append(ecs.processor(group="traffic", after=["drive"])(glide))
    return processors
