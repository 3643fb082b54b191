"""What a person is made of, and the events that people leave behind."""

import math

import ecs
from ecs import f32, f64, i32, u32


class Position(ecs.Fragment):
    """In local coordinates: add `Simulation.origin` for the plan's own."""

    x: f32 = 0.0
    y: f32 = 0.0


class Velocity(ecs.Fragment):
    """Metres a second: what `walk` chose and, after `move`, what the walls allowed."""

    x: f32 = 0.0
    y: f32 = 0.0


class Heading(ecs.Fragment):
    """The unit vector along which a person would walk if alone. `steer` reads it from their route."""

    x: f32 = 0.0
    y: f32 = 0.0


class Walker(ecs.Fragment):
    """How a person walks. One whose `desired_speed` is 0 stands still."""

    desired_speed: f32 = 1.34
    radius: f32 = 0.17
    time_gap: f32 = 0.65
    """The seconds that they keep between themselves and the person in front."""


class Person(ecs.Fragment):
    """Who someone is in the scenario and its outputs."""

    id: i32 = 0
    """As in the outputs."""
    group: i32 = 0
    """An index into the scenario's groups."""


class Facing(ecs.Fragment):
    """The way a person is turned. It is shorter than a unit while they are torn between directions."""

    x: f32 = 0.0
    y: f32 = 0.0


class Impatience(ecs.Fragment):
    """From 0 to 1. It rises while a person is held up with nobody to queue behind."""

    level: f32 = 0.0


class Goal(ecs.Fragment):
    route: i32 = 0
    exit: i32 = 0
    """An index into the scenario's exits, or `ANY_EXIT`."""


class Progress(ecs.Fragment):
    nearest: f32 = math.inf
    """The least distance to the goal so far."""


class Place(ecs.Fragment):
    """The key that keeps rows in spatial order."""

    key: u32 = 0


class Previous(ecs.Fragment):
    """The position a step ago. People have it only where there are lines to count them at."""

    x: f32 = 0.0
    y: f32 = 0.0


class Departure(ecs.Fragment):
    person: i32 = 0
    exit: i32 = 0
    time: f64 = 0.0


class Crossing(ecs.Fragment):
    person: i32 = 0
    line: i32 = 0
    time: f64 = 0.0
    rightwards: bool = False


class Workload(ecs.Resource):
    agent_steps: int = 0


class Activity(ecs.Resource):
    """Counts since the simulation last looked."""

    trying: int = 0
    gaining: int = 0
