"""Which bodies overlap, judged from their rectangles alone."""

import math

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Entity, Lookup, Sum, Write, f32, i64
from systems.jit import compiled, inlined
from systems.traffic.elements import Motion, Touching, Vehicle, VehicleCounts
from systems.traffic.network.bodies import Pose, rectangles_overlap
from systems.traffic.network.tables import Roads


class Bridges(ecs.Resource):
    pairs: NDArray[np.int64]
    """Roads of which one passes over the other, as the lower number in the high half of the higher."""


class VehicleBodies(ecs.Space, all_of=[Touching]):
    pose: Pose
    vehicle: Vehicle


@compiled
def count_collisions(
    entity: Entity,
    pose: Pose,
    vehicle: Vehicle,
    touching: Write[Touching],
    bodies: VehicleBodies,
    motions: Lookup[Motion],
    roads: Roads,
    bridges: Bridges,
    counts: Sum[VehicleCounts],
) -> None:
    """A pair is counted by the larger of the two, within whose diagonal the other's centre must be."""
    size, known = _diagonal_squared(vehicle), len(touching)
    for other in bodies.within(pose, f32(math.sqrt(size))):
        body = other.vehicle
        if not rectangles_overlap(pose, vehicle.length, vehicle.width, other.pose, body.length, body.width):
            continue
        if (_diagonal_squared(body), body.id) > (size, vehicle.id):
            continue
        road, other_road = roads.tracks[motions[entity].track].road, roads.tracks[motions[other.entity].track].road
        if not _is_among(bridges.pairs, i64(min(road, other_road)) << 32 | i64(max(road, other_road))):
            counts.collisions += other.entity not in touching
            touching.append(other.entity)
    for _ in range(known):
        touching.pop(0)


@inlined
def _diagonal_squared(vehicle: Vehicle) -> f32:
    return vehicle.length * vehicle.length + vehicle.width * vehicle.width


@compiled
def _is_among(keys: np.ndarray, key: int) -> bool:
    for each in keys:  # noqa: SIM110  Numba compiles no generator expressions.
        if each == key:
            return True
    return False
