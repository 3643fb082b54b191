"""Standing still on purpose, in any model.

The models see someone who waits as a walker with no speed and no heading. Both are put back before anything else
runs, so that other processors read and write a person's own values.
"""

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Time, Write, f32, f64
from systems.crowd.walking.collision_free_speed import walk
from systems.crowd.walking.elements import Heading, Velocity, Walker
from systems.crowd.walking.movement import move
from systems.jit import compiled, inlined

# The clock is a sum of steps, so it may fall just short of a round time.
TICK_SLACK = 1e-6


class Pause(ecs.Fragment):
    """People have it only where the scenario can make them wait."""

    until: f64 = 0.0
    """The end of their delay."""
    held: bool = False
    """At a stage or in its queue."""
    in_line: bool = False
    """At an exit. They keep their heading, so that others queue behind them and do not push past."""
    desired_speed: f32 = 0.0
    heading_x: f32 = 0.0
    heading_y: f32 = 0.0


@inlined
def waits(pause: Pause, now: float) -> bool:
    return pause.held | pause.in_line | (now + TICK_SLACK < pause.until)


@ecs.processor(before=[walk])
@compiled
def stand(pause: Write[Pause], walker: Write[Walker], heading: Write[Heading], time: Time) -> None:
    if waits(pause, time.elapsed):
        pause.desired_speed, pause.heading_x, pause.heading_y = walker.desired_speed, heading.x, heading.y
        walker.desired_speed = 0
        if not pause.in_line:
            heading.x = heading.y = 0


@ecs.processor(after=[walk], before=[move])
@compiled
def stand_easy(
    pause: Pause, walker: Write[Walker], heading: Write[Heading], velocity: Write[Velocity], time: Time
) -> None:
    if waits(pause, time.elapsed):
        heading.x, heading.y = pause.heading_x, pause.heading_y
        if walker.desired_speed == 0:
            walker.desired_speed = pause.desired_speed
        else:  # A processor has given them a speed since `stand`. They keep it for when the wait is over.
            velocity.x = velocity.y = 0


def is_delayed(world: ecs.World, pauses: ecs.Column[Pause]) -> NDArray[np.bool_]:
    return np.asarray(world.time.elapsed + TICK_SLACK < pauses["until"])
