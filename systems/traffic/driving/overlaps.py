"""Which bodies overlap, judged from their rectangles alone."""

import math

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, Entity, Lookup, Sum, Write, f32, i64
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
    entities: Column[Entity],
    poses: Column[Pose],
    vehicles: Column[Vehicle],
    touching: Write[Column[Touching]],
    bodies: VehicleBodies,
    motions: Lookup[Motion],
    roads: Roads,
    bridges: Bridges,
    counts: Sum[VehicleCounts],
) -> None:
    """A pair is counted by the larger of the two, within whose diagonal the other's centre must be."""
    centres, radii = np.empty((len(poses), 2), np.float32), np.empty(len(poses), np.float32)
    for row in range(len(poses)):
        centres[row, 0], centres[row, 1], radii[row] = poses[row].x, poses[row].y, _diagonal(vehicles[row])
        touching[row].before, touching[row].now = touching[row].now, 0
    for other in bodies.within_each(entities, centres, radii):
        row, body = other.search, other.vehicle
        own = vehicles[row]
        if not rectangles_overlap(poses[row], own.length, own.width, other.pose, body.length, body.width):
            continue
        if (_diagonal(body), body.id) > (radii[row], own.id):
            continue
        road, other_road = (
            roads.tracks[motions[entities[row]].track].road,
            roads.tracks[motions[other.entity].track].road,
        )
        if not _is_among(bridges.pairs, i64(min(road, other_road)) << 32 | i64(max(road, other_road))):
            bit = 1 << i64(body.id) % 63
            counts.collisions += not touching[row].before & bit
            touching[row].now |= bit


@inlined
def _diagonal(vehicle: Vehicle) -> f32:
    return f32(math.sqrt(vehicle.length * vehicle.length + vehicle.width * vehicle.width))


@compiled
def _is_among(keys: np.ndarray, key: int) -> bool:
    for each in keys:  # noqa: SIM110  Numba compiles no generator expressions.
        if each == key:
            return True
    return False
