"""Which bodies overlap, judged from their rectangles alone."""

import math

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, f32, i32, i64, u64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import TWO
from systems.traffic.elements import Pose, Vehicle

# Bodies are tested this many at a time, as one vector, whether or not all are near.
BLOCK = 8


class Contacts(ecs.Resource):
    """The count of collisions, with the pairs that now overlap so that each is counted once."""

    pairs: NDArray[np.int64]
    bridges: NDArray[np.int64]
    """Pairs of roads of which one passes over the other, as sorted keys."""
    touching: i32 = 0
    collisions: i64 = 0


@inlined
def pair_key(one: int, other: int) -> int:
    return i64(min(one, other)) << 32 | i64(max(one, other))


@inlined
def rectangles_overlap(one: Pose, length: f32, width: f32, other: Pose, other_length: f32, other_width: f32) -> bool:
    """No side of either separates them."""
    dx, dy = TWO * (other.x - one.x), TWO * (other.y - one.y)
    cos = abs(one.heading_x * other.heading_x + one.heading_y * other.heading_y)
    sin = abs(one.heading_x * other.heading_y - one.heading_y * other.heading_x)
    return (
        (abs(dy * one.heading_x - dx * one.heading_y) < width + other_length * sin + other_width * cos)
        & (abs(dx * one.heading_x + dy * one.heading_y) < length + other_length * cos + other_width * sin)
        & (abs(dy * other.heading_x - dx * other.heading_y) < other_width + length * sin + width * cos)
        & (abs(dx * other.heading_x + dy * other.heading_y) < other_length + length * cos + width * sin)
    )


@compiled
def find_overlaps(poses: Column[Pose], vehicles: Column[Vehicle], found: np.ndarray) -> int:
    """Write the `pair_key` of rows that overlap, as many as fit, and give their number."""
    cells, count = 1 << int(math.log2(2 * len(poses) + 64) + 1), 0
    stride = int(math.sqrt(cells)) * 2 // 3 * 2 + 3
    homes, starts, rows, bodies = _sort_by_cell(poses, vehicles, cells, stride)
    for place in range(len(poses)):
        home = homes[rows[place]]
        above = (home + stride - 1) & (cells - 1)
        # The rest of its cell with the next, and the three above. The other four find it.
        for first, end in ((place + 1, starts[home + 2]), (starts[above], starts[above + 3])):
            for block in range(first, end, BLOCK):
                if not _touches_any(bodies, place, block):
                    continue
                for other in range(block, min(block + BLOCK, end)):
                    if _touches(bodies, u64(place), u64(other)):
                        if count < len(found):
                            found[count] = pair_key(rows[place], rows[other])
                        count += 1
    return count


@inlined
def _sort_by_cell(
    poses: Column[Pose], vehicles: Column[Vehicle], cells: int, stride: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each row's cell, each cell's first place, and each place's row and body. Cells wrap, so places come twice."""
    total, reach = len(poses), f32(1)
    for vehicle in vehicles:
        reach = max(reach, vehicle.length * vehicle.length + vehicle.width * vehicle.width)
    per_metre = f32(0.99 / math.sqrt(reach))
    homes, starts = np.empty(total, np.int64), np.zeros(cells + 3, np.int64)
    for row in range(total):
        homes[row] = (math.floor(poses[row].y * per_metre) * stride + math.floor(poses[row].x * per_metre)) & (
            cells - 1
        )
        starts[u64(homes[row])] += 1
    end = 0
    for cell in range(cells):
        starts[cell] = end = end + starts[cell]
    rows, bodies = np.empty(2 * total, np.int32), np.zeros((6, 2 * total + BLOCK), np.float32)
    for row in range(total):
        pose, vehicle, home = poses[row], vehicles[row], u64(homes[row])
        starts[home] -= 1
        for place in (u64(starts[home]), u64(starts[home] + total)):
            rows[place], bodies[0, place], bodies[1, place] = row, pose.x, pose.y
            bodies[2, place], bodies[3, place] = pose.heading_x, pose.heading_y
            bodies[4, place], bodies[5, place] = vehicle.length, vehicle.width
    for cell in range(3):
        starts[cells + cell] = starts[cell] + total
    return homes, starts, rows, bodies


@inlined
def _touches(bodies: np.ndarray, one: int, other: int) -> bool:
    pose = Pose(bodies[0, one], bodies[1, one], bodies[2, one], bodies[3, one])
    other_pose = Pose(bodies[0, other], bodies[1, other], bodies[2, other], bodies[3, other])
    return rectangles_overlap(pose, bodies[4, one], bodies[5, one], other_pose, bodies[4, other], bodies[5, other])


@inlined
def _touches_any(bodies: np.ndarray, one: int, first: int) -> bool:
    touches = False
    for number in range(BLOCK):
        touches |= _touches(bodies, u64(one), u64(first + number))
    return touches
