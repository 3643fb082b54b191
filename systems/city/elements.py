"""What a citizen is made of, beside the fragments of the crowd's model."""

import enum

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import f32, f64, i8, i32

FORMAT = 2


class Citizen(ecs.Fragment):
    """A person of the city."""

    pace: f32 = 1.34
    """The metres a second that they walk when nobody is in the way."""
    distance: f32 = 0.0
    """The metres that they have covered."""
    has_errand: bool = False


class Panicked(ecs.Tag):
    """On those who are fleeing. Others catch it from them."""


class Seated(ecs.Tag):
    """On those who are using a place. No processor of the city sweeps them."""


class Fright(ecs.Fragment):
    """The last alarm that reached someone: where it was, and the world time until which it spreads."""

    x: f32 = 0.0
    y: f32 = 0.0
    until: f64 = 0.0


class Aim(enum.IntEnum):
    """The first three end at a line, and the rest at a spot."""

    CORNER = 0
    FAR_SIDE = 1
    DOOR = 2
    KERB = 3
    QUEUE = 4
    SEAT = 5


class RouteSegment(ecs.Fragment):
    """A straight part of a route: where it ends, its direction, and the box that the walker's centre stays in."""

    x: f32 = 0.0
    y: f32 = 0.0
    left: f32 = 0.0
    bottom: f32 = 0.0
    right: f32 = 0.0
    top: f32 = 0.0
    crossing: i32 = 0
    aim: Aim = Aim.CORNER
    east: i8 = 0
    north: i8 = 0
    is_done: bool = True


class CityPlan(ecs.Resource):
    """All that is needed to build the city's fixed parts again."""

    distances: NDArray[np.float64]
    periods: NDArray[np.int64]
    """Its levels of detail."""
    format: i32 = FORMAT
    columns: i32 = 1
    rows: i32 = 1
    people: i32 = 0
    vehicles: i32 = 0
    seed: ecs.u64 = 0
    claim_seconds: f64 = 0.0
    """More than the longest time between two looks at someone who is on a crossing."""
