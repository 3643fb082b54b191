"""How far a rigid body sticks out of its place on the track in a bend, and the room that it needs to turn back."""

import math

from ecs import f32, i64, u32
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import HALF, ONE, TWO, ZERO, larger, smaller
from systems.traffic.driving.occupancy import Census, OwnCar, RoadIndex, rear_at
from systems.traffic.elements import Footprint, Motion, Vehicle
from systems.traffic.network.tables import KINK, NONE, RoadTables, Track

# So much of a body's swing in a bend is left to the gap that drivers keep anyway.
SLIGHT_SWING = f32(0.1)
# A body that is longer than a car pivots in a hairpin, and lies across so many metres behind it for each metre more.
CAR_LENGTH, HAIRPIN_SWEEP = f32(5), f32(1.2)
# The sine of a body's angle to the track is at most 1. In a hairpin the one behind is at an angle too.
HAIRPIN_SLANT = f32(1.5)
# A body touches nothing on the lane beyond until its front is this far into a hairpin.
HAIRPIN_MOUTH = f32(1)
# The corner of a body in a hairpin reaches back over its mouth by about this much.
HAIRPIN_CORNER = f32(1)


@inlined
def swing_of(roads: RoadTables, motion: Motion, body: Footprint, vehicle: Vehicle, chord: f32) -> f32:
    """At a crawl gaps are too small for two bodies to share a hairpin, so the one behind is kept out of it."""
    swing = _overhang(roads, motion, body, vehicle, chord)
    if motion.speed < TWO:
        rear = motion.offset - vehicle.length
        if rear < ZERO and _has_turned_back(roads, body):
            return larger(swing, rear + roads.tracks[u32(body.trail[0])].length) + HAIRPIN_CORNER
        track = roads.tracks[u32(motion.track)]
        if rear > ZERO and track.turns_back:
            return larger(swing, rear) + HAIRPIN_CORNER
        # Beyond a kink the whole width of a body lies back over the lane that it has left.
        if ZERO < rear < f32(KINK) and track.is_kinked:
            return larger(swing, rear) + vehicle.width
    return swing


@inlined
def _overhang(roads: RoadTables, motion: Motion, body: Footprint, vehicle: Vehicle, chord: f32) -> f32:
    """A body overhangs its chord, and its corners stick out by the angle between the chord and the track."""
    shortfall = larger(vehicle.length - chord, ZERO)
    if (shortfall < HALF * SLIGHT_SWING) & (shortfall * vehicle.width * vehicle.width < f32(0.003) * vehicle.length):
        return ZERO  # So would the rest, slowly.
    shortfall = larger(vehicle.length - chord / smaller(roads.scales[u32(motion.track)], ONE), ZERO)
    slant, least = smaller(f32(math.sqrt(f32(6) * shortfall / vehicle.length)), ONE), ZERO
    if _has_turned_back(roads, body):
        slant = HAIRPIN_SLANT
        if motion.offset < vehicle.length:
            least = HAIRPIN_SWEEP * larger(vehicle.length - CAR_LENGTH, ZERO)
    pivot = shortfall * shortfall / vehicle.length
    return larger(HALF * (shortfall + slant * vehicle.width) + pivot - SLIGHT_SWING, least)


@compiled
def gap_in_a_bend(census: Census, index: RoadIndex, roads: RoadTables, car: OwnCar, gap: f32) -> f32:
    """What the swing leaves of a gap. A body that pivots reaches no further ahead for its front's moving on."""
    track, offset, body = roads.tracks[u32(car.motion.track)], car.motion.offset, car.body
    if track.turns_back:
        if offset < HAIRPIN_MOUTH and must_wait_to_turn_back(census, index, track, body, False):
            gap = smaller(gap, HAIRPIN_MOUTH - offset)
        offset -= track.length
    elif _has_turned_back(roads, body):
        track = roads.tracks[u32(body.trail[0])]
    else:
        return gap - body.swing
    return gap - smaller(body.swing, larger(_pivot_reach(track, body) - offset, ONE))


@inlined
def must_wait_to_turn_back(census: Census, index: RoadIndex, hairpin: Track, body: Footprint, is_in_use: bool) -> bool:
    """A long vehicle waits in the mouth of a hairpin until all the ground that it pivots on is free."""
    beyond = index.tracks[u32(hairpin.target)]
    is_taken = rear_at(census, beyond, i64(beyond.first))[0] < _pivot_reach(hairpin, body)
    return (is_in_use or is_taken) and body.length > CAR_LENGTH


@inlined
def _pivot_reach(hairpin: Track, body: Footprint) -> f32:
    """How far along the lane beyond a hairpin a body reaches as it turns about its centre."""
    return body.length - HALF * hairpin.length + HALF


@inlined
def _has_turned_back(roads: RoadTables, body: Footprint) -> bool:
    return body.trail[0] != NONE and roads.tracks[u32(body.trail[0])].turns_back
