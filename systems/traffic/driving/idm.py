"""The intelligent driver model (Treiber, Hennecke and Helbing, 2000)."""

import math

from ecs import Time, f32
from systems.jit import inlined
from systems.traffic.elements import Driver
from systems.traffic.network.tables import RoadTables

ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
FAR = f32(1e9)
HARDEST_BRAKING = f32(9)
STANDING = f32(0.1)
# The share of `decel` with which drivers plan to stop at a line. The rest is in hand for a light that changes.
LINE_BRAKING = f32(0.75)
# The share of `accel` that the model keeps up from a standstill to town speeds.
MEAN_ACCEL = f32(0.8)
# Drivers who must yield see others this many seconds away.
FORESIGHT = f32(8)


@inlined
def smaller(one: f32, other: f32) -> f32:
    """One instruction. `min` takes two, which tells in a driver's long chain of dependent steps."""
    return other if other < one else one


@inlined
def larger(one: f32, other: f32) -> f32:
    return other if other > one else one


@inlined
def interval_of(roads: RoadTables, time: Time) -> f32:
    """The seconds between a driver's decisions."""
    return time.dt * f32(roads.every)


@inlined
def crowding(driver: Driver, speed: f32, gap: f32, speed_ahead: f32) -> f32:
    """The square of the wanted gap over the real one. Times `accel`, it is the braking for what is ahead."""
    closing = speed * (speed - speed_ahead) / (TWO * f32(math.sqrt(driver.accel * driver.decel)))
    ratio = (driver.min_gap + larger(ZERO, speed * driver.headway + closing)) / larger(gap, f32(0.01))
    return ratio * ratio


@inlined
def acceleration(driver: Driver, speed: f32, desired: f32, crowded: f32) -> f32:
    """Someone above their desired speed sheds it in comfort."""
    ratio = speed / desired
    free = larger(driver.accel * (ONE - (ratio * ratio) * (ratio * ratio)), -driver.decel)
    return larger(free - driver.accel * crowded, -larger(HARDEST_BRAKING, driver.decel))


@inlined
def travel(speed: f32, accel: f32, seconds: f32) -> tuple[f32, f32]:
    """The distance and the new speed. Nobody reverses."""
    after = speed + accel * seconds
    if after < ZERO:
        return speed * speed / (-TWO * accel), ZERO
    return HALF * (speed + after) * seconds, after


@inlined
def braking_distance(driver: Driver, speed: f32) -> f32:
    return speed * speed / (TWO * driver.decel)


@inlined
def braking_for(driver: Driver, speed: f32, distance: f32, interval: f32) -> f32:
    """The most acceleration after which a driver can still stop at a line in comfort."""
    decel = LINE_BRAKING * driver.decel
    left, step = distance - HALF * speed * interval, HALF * decel * interval
    if left <= ZERO:
        return -smaller(speed * speed / larger(TWO * distance, f32(1e-6)), larger(HARDEST_BRAKING, driver.decel))
    return (f32(math.sqrt(step * step + TWO * decel * left)) - step - speed) / interval


@inlined
def asking_distance(driver: Driver, speed: f32, interval: f32) -> f32:
    """How far ahead a driver needs leave to go on, so as not to brake for want of it."""
    return f32(4) + TWO * speed * interval + braking_distance(driver, speed) / LINE_BRAKING


@inlined
def horizon(driver: Driver, speed: f32, interval: f32) -> f32:
    """How far ahead a driver looks."""
    return f32(8) + speed * (interval + HALF) + TWO * braking_distance(driver, speed)


@inlined
def time_to(distance: f32, speed: f32, accel: f32, top_speed: f32) -> f32:
    """The time to cover a distance, speeding up evenly as far as `top_speed`."""
    distance = larger(distance, ZERO)
    if speed >= top_speed:
        return TWO * distance / (speed + top_speed)
    final = smaller(f32(math.sqrt(speed * speed + TWO * accel * distance)), top_speed)
    return (final - speed) / accel + (distance - (final * final - speed * speed) / (TWO * accel)) / top_speed
