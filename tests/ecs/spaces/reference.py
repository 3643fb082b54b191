"""Brute force, and the ways of scattering points that spaces are checked on."""

import numpy as np

import ecs
from ecs import Vec2, Vec3, f32, i32, i64

SIDE = 64


class Flat(ecs.Fragment):
    value: Vec2


class Solid(ecs.Fragment):
    value: Vec3


class Weight(ecs.Fragment):
    value: i32 = 1


class Room(ecs.Fragment):
    number: i64 = 0


class Ask(ecs.Fragment):
    radius: f32 = 1.0
    k: i32 = 1


class Plane(ecs.Space):
    at: Flat
    weight: Weight


class Volume(ecs.Space):
    at: Solid
    weight: Weight


class Rooms(ecs.Space, apart=Room):
    at: Flat
    weight: Weight


def scatter(layout, count, dimensions, random):
    points = random.uniform(0, SIDE, (count, dimensions))
    if layout == "lattice":  # Many lie on one spot, and at exactly a whole radius.
        points = np.floor(points / 2)
    elif layout == "clusters":
        sizes = 10.0 ** random.integers(-3, 1, (5, 1))
        points = np.resize(points[:5], points.shape) + np.resize(sizes, (count, 1)) * random.normal(size=points.shape)
    elif layout == "outliers":
        points[:3] = np.array([[1e9], [-1e30], [3e25]])[:count]
    elif layout == "one spot":
        points[:] = 7
    elif layout in ("row", "column"):
        points[:, int(layout == "row")] = -0.0
    elif layout == "negative":
        points -= 1.5 * SIDE
    return points.astype(np.float32)


LAYOUTS = ["even", "lattice", "clusters", "outliers", "one spot", "row", "column", "negative"]


def offsets_and_squares(points, origin, wrap=None):
    """In f32, as the engine promises, but with the squares that overflow in f64."""
    offsets = np.zeros_like(points)
    for axis in range(points.shape[1]):
        ends, period = np.append(points[:, axis], np.float32(origin[axis])), wrap and wrap[axis]
        if period:
            ends = (ends.astype(float) % period).astype(np.float32) % np.float32(period)
        gaps = ends[:-1] - ends[-1]
        offsets[:, axis] = np.where(abs(gaps) > period / 2, gaps - np.sign(gaps) * period, gaps) if period else gaps
    with np.errstate(over="ignore"):
        squares = sum(each * each for each in offsets.T)
    shrunk = sum(each * each for each in (offsets * np.float32(2.0**-66)).T)
    return offsets, np.where(np.isinf(squares), shrunk.astype(float) * 2.0**132, squares)


def nearest_first(points, origin, radius, wrap=None, among=True):
    """The rows within the radius, by distance and then by row."""
    squares = offsets_and_squares(points, origin, wrap)[1]
    rows = np.flatnonzero((np.sqrt(squares).astype(np.float32) <= np.float32(radius)) & among)
    return rows[np.argsort(squares[rows], kind="stable")]
