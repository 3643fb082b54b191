"""The velocity nearest to a wish within half-planes and a top speed, by incremental linear programming.

A row (x, y, least) of `planes`, with (x, y) a unit, allows the velocities v with v · (x, y) ≥ least.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ecs import f32
from systems.jit import clamp, compiled, inlined

Planes = NDArray[np.float32]
_PARALLEL = 1e-5


@compiled
def best_velocity(planes: Planes, hard: int, spare: Planes, wish_x: f32, wish_y: f32, top: f32) -> tuple[f32, f32]:
    """If nothing is allowed, the first `hard` planes are kept and the worst breach of the others is made least.

    The wish must be no faster than `top`, the hard planes must allow standing still, and `spare` is as long as
    `planes`.
    """
    x, y, failed = _solve(planes, len(planes), wish_x, wish_y, top, False)
    worst = f32(0)
    for index in range(max(failed, hard), len(planes)):
        if _breach(planes, index, x, y) > worst:
            count = _no_worse_than(planes, index, hard, spare)
            new_x, new_y, failed = _solve(spare, count, planes[index, 0], planes[index, 1], top, True)
            if failed == count:  # Only rounding can make it fail.
                x, y = new_x, new_y
            worst = _breach(planes, index, x, y)
    return x, y


@inlined
def _breach(planes: Planes, index: int, x: f32, y: f32) -> f32:
    return planes[index, 2] - planes[index, 0] * x - planes[index, 1] * y


@inlined
def _no_worse_than(planes: Planes, index: int, hard: int, spare: Planes) -> int:
    """Fill `spare` with the hard planes, and with where each earlier one is breached no more than `index`."""
    count = 0
    for other in range(index):
        x, y, least = planes[other, 0], planes[other, 1], planes[other, 2]
        if other >= hard:
            x, y, least = x - planes[index, 0], y - planes[index, 1], least - planes[index, 2]
        length = math.sqrt(x * x + y * y)
        if length > f32(_PARALLEL):
            spare[count, 0], spare[count, 1], spare[count, 2] = x / length, y / length, least / length
            count += 1
    return count


@compiled
def _solve(planes: Planes, count: int, goal_x: f32, goal_y: f32, top: f32, furthest: bool) -> tuple[f32, f32, int]:
    """The point nearest the goal, or `furthest` along it, and how many planes it meets before one cannot be."""
    x, y = (goal_x * top, goal_y * top) if furthest else (goal_x, goal_y)
    for index in range(count):
        if _breach(planes, index, x, y) > f32(0):
            low, high = _free_part(planes, index, top)
            if low > high:
                return x, y, index
            normal_x, normal_y, least = planes[index, 0], planes[index, 1], planes[index, 2]
            along = goal_y * normal_x - goal_x * normal_y
            along = (high if along > f32(0) else low) if furthest else clamp(along, low, high)
            x, y = least * normal_x - along * normal_y, least * normal_y + along * normal_x
    return x, y, count


@inlined
def _free_part(planes: Planes, index: int, top: f32) -> tuple[f32, f32]:
    """The stretch of a plane's edge, measured from its point nearest 0, that the top speed and earlier planes allow."""
    normal_x, normal_y, least = planes[index, 0], planes[index, 1], planes[index, 2]
    if least * least > top * top:
        return f32(1), f32(0)
    high = math.sqrt(top * top - least * least)
    low = -high
    for other in range(index):
        slope = planes[other, 1] * normal_x - planes[other, 0] * normal_y
        breach = _breach(planes, other, least * normal_x, least * normal_y)
        if slope > f32(_PARALLEL):
            low = max(low, breach / slope)
        elif slope < f32(-_PARALLEL):
            high = min(high, breach / slope)
        elif breach > f32(_PARALLEL):
            return f32(1), f32(0)
    return low, high
