"""Pre-movement time: standing still until one's delay is over."""

import ecs
from ecs import Sum, Time, Write, f64
from systems.crowd.building.elements import Waiting
from systems.crowd.walking.elements import SpeedLimit
from systems.jit import compiled

# The clock is a sum of steps, so it may fall just short of a round time.
TICK_SLACK = 1e-6


class Delay(ecs.Fragment):
    until: f64 = 0.0
    """On the world's clock."""


def add_delays(world: ecs.World) -> None:
    """Make each walker who has a `Delay` stand until it ends."""
    world.add_resource(Waiting)
    world.add_processors(hold_delayed)


@ecs.processor(name="crowd.hold_delayed", group="walk.limits")
@compiled
def hold_delayed(limit: Write[SpeedLimit], delay: Delay, waiting: Sum[Waiting], time: Time) -> None:
    if time.elapsed + TICK_SLACK < delay.until:
        limit.stand()
        waiting.on_purpose += 1
