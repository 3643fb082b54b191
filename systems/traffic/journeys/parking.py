"""Vehicles that leave the carriageway for a while, to park or to end a deadlock, and come back where they left."""

import numpy as np

import ecs
from ecs import Commands, Entity, Time, Write, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.entering import EnteringCar, spot_on, try_to_enter
from systems.traffic.driving.idm import FAR, ZERO, interval_of
from systems.traffic.driving.occupancy import Census, RoadIndex
from systems.traffic.elements import (
    Driver,
    Footprint,
    GateAhead,
    Holds,
    LanePlan,
    LaneWish,
    Motion,
    Parked,
    Patience,
    Rank,
    RoadEntry,
    Vehicle,
    VehicleCounts,
)
from systems.traffic.gridlock import GRIDLOCK_SECONDS, find_causes
from systems.traffic.network.bodies import Pose
from systems.traffic.network.lights import Lights
from systems.traffic.network.tables import NONE, STOPS, RoadTables

# A deadlock is looked for at one decision in this many. It has lasted for so many seconds, and cycles of any signal.
REVIEW_EVERY, DEADLOCK_SECONDS, DEADLOCK_CYCLES = 60, 0.4 * GRIDLOCK_SECONDS, 1.25
# One who stands alone at the root of a queue may only be waiting for a gap, and is given this many times as long.
ALONE, NEAR_METRES = 2.0, 30.0
# Whoever pulls over stays out of the way for this long.
PULL_OVER_SECONDS = 30.0


def end_deadlocks(world: ecs.World, counts: Write[VehicleCounts], time: Time, commands: Commands) -> None:
    """Have those at the root of a deadlock pull over. It is the last resort, and the one that always works.

    A queue is in no deadlock if its cause is a light that does not let it through.
    """
    running = world.query(Motion, GateAhead, Patience, Footprint, Pose)
    motions = running.read(Motion)
    if not (motions.stood >= DEADLOCK_SECONDS).any():
        return
    limit = max(DEADLOCK_SECONDS, DEADLOCK_CYCLES * world.resource(Lights).programs.cycle.max(initial=0))
    gates, patience, poses = running.read(GateAhead), running.read(Patience), running.read(Pose)
    causes = np.unique(find_causes(motions, gates, patience, running.read(Footprint), limit))
    # One who was let through at the last green, and could not move, is not held by the light.
    is_at_light = gates.asks & (gates.to_stop < 1) & (patience.refused == 0) & (patience.idle == 0)
    in_junction = (world.resource(RoadTables).tracks.target[motions.track] != NONE) & (motions.stood >= limit)
    for row in causes[~is_at_light[causes] & (motions.leg[causes] >= 0)]:
        is_near = np.hypot(poses.x - poses.x[row], poses.y - poses.y[row]) < NEAR_METRES
        if motions.stood[row] >= ALONE * limit or patience.full_bay[row] != NONE or (in_junction & is_near).any():
            commands.add(running.entities()[row], Parked(time.elapsed + PULL_OVER_SECONDS))
            counts.pulled_over += 1


@compiled
def leave_road(
    entity: Entity,
    parked: Write[Parked],
    motion: Motion,
    vehicle: Vehicle,
    driver: Driver,
    plan: LanePlan,
    roads: RoadTables,
    commands: Commands,
) -> None:
    """One in a junction will come back just beyond it."""
    entry, track = parked.entry, roads.tracks[motion.track]
    entry.vehicle, entry.driver, entry.seed, entry.speed = vehicle, driver, motion.seed, ZERO
    entry.position, parked.distance = motion.offset if track.target == NONE else ZERO, motion.distance
    if not _find_place(entry, plan, roads, i64(motion.track if track.target == NONE else track.target), motion.leg):
        commands.remove(entity, Parked)
        return
    commands.remove(entity, Motion)
    commands.remove(entity, GateAhead)
    commands.remove(entity, Footprint)
    commands.remove(entity, Pose)


@inlined
def _find_place(entry: RoadEntry, plan: LanePlan, roads: RoadTables, lane: int, leg: int) -> bool:
    """The road that it is on or, if the vehicle cannot stand there, the nearest before it or else after it."""
    before, before_leg, position = lane, i64(leg), entry.position
    while before != NONE:
        if _has_a_spot(entry, plan, roads, before, before_leg):
            return True
        entry.position, (before, before_leg) = FAR, _leg_before(plan, roads, before, before_leg)
    entry.position, after_leg = position, i64(leg)
    while lane != NONE and not _has_a_spot(entry, plan, roads, lane, after_leg):
        link, lanes = NONE, roads.tracks[lane].lanes
        for number in range(after_leg, after_leg + lanes):
            link = max(link, plan[number].link)
        entry.position, lane, after_leg = ZERO, NONE if link == NONE else roads.tracks[link].target, after_leg + lanes
    return lane != NONE


@inlined
def _leg_before(plan: LanePlan, roads: RoadTables, lane: int, leg: int) -> tuple[int, int]:
    """A lane of the road before, and its leg; or `NONE`. A plan names its roads only by their connections."""
    for number in range(leg - 1, -1, -1):
        if plan[number].link == STOPS:
            return lane, leg - roads.tracks[lane].lanes
        if plan[number].link >= 0:
            source = i64(roads.tracks[plan[number].link].source)
            return source, number - roads.tracks[source].lane
    return NONE, leg


@compiled
def _has_a_spot(entry: RoadEntry, plan: LanePlan, roads: RoadTables, lane: int, leg: int) -> bool:
    entry.leg, entry.first_lane, has_one = leg, lane - roads.tracks[lane].lane, False
    entry.last_lane = entry.first_lane + roads.tracks[lane].lanes - 1
    for each in range(entry.first_lane, entry.last_lane + 1):
        has_one |= spot_on(roads, entry, plan, each)[0] != NONE
    return has_one


@compiled
def return_to_road(
    entity: Entity,
    parked: Parked,
    plan: LanePlan,
    holds: Write[Holds],
    new: Write[EnteringCar],
    census: Write[Census],
    index: Write[RoadIndex],
    roads: RoadTables,
    time: Time,
    commands: Commands,
) -> None:
    interval, car = interval_of(roads, time), new.car
    if time.elapsed + interval + 1e-6 < parked.until:
        return
    if try_to_enter(census, index, roads, parked.entry, plan, new, parked.distance, interval):
        holds.clear()
        commands.remove(entity, Parked)
        commands.add(entity, car.motion)
        commands.add(entity, car.gate)
        commands.add(entity, car.body)
        commands.add(entity, new.pose)
        commands.add(entity, Patience(NONE, NONE, ZERO, ZERO, False))
        commands.add(entity, LaneWish(0, False, False, False))
        commands.add(entity, Rank(NONE))
