"""What a building knows of the people in it, and the events that they leave behind."""

import math

import ecs
from ecs import f32, f64, i32, i64


class Progress(ecs.Fragment):
    nearest: f32 = math.inf
    """The least distance to the goal so far. Whatever changes the goal makes it infinite again."""


class Goal(ecs.Fragment, requires=[Progress]):
    route: i32 = 0
    exit: i32 = 0
    """The index of the exit that they may leave by, or `ANY_EXIT`. It is `NO_EXIT` during a journey."""


class Previous(ecs.Fragment):
    """The position a step ago, if it is known. People have it only where there are lines to count them at."""

    x: f32 = math.nan
    y: f32 = math.nan


class Departure(ecs.Fragment):
    person: i32 = 0
    exit: i32 = 0
    time: f64 = 0.0


class Crossing(ecs.Fragment):
    person: i32 = 0
    line: i32 = 0
    time: f64 = 0.0
    rightwards: bool = False


class Waiting(ecs.Resource, reset=True):
    """Counts of people in this step, which tell a wait from a stall."""

    on_purpose: i64 = 0
    """They wait for a time that will come: the end of a delay or a stay, or their turn at an exit or a kerb."""
    at_closed_exit: i64 = 0
    """They stand in an exit that has closed for good."""
    with_way_out: i64 = 0
    """They are not bound for such an exit. It is counted only where an exit can hold people up."""
