"""How people and vehicles share a crossing.

A person steps on only while `may_cross` or `is_clear` holds, and calls `claim` before traffic next runs. Then no
vehicle touches the crossing until the claim ends.
"""

from collections.abc import Sequence

import numpy as np

import ecs
from ecs import Column, f32, f64, i32
from systems.jit import compiled, inlined
from systems.traffic.network.columns import column_of
from systems.traffic.network.lights import YELLOW, Lights, colour_of
from systems.traffic.network.parts import NO_SIGNAL, Crossing

# A driver who has been kept waiting this long gets a turn, which lasts long enough for a few more to follow.
DRIVERS_PATIENCE = f32(10)
DRIVERS_TURN = 5.0
# However long drivers wait, people get this long after each turn, and no turn is renewed after so long.
PEOPLES_TURN = LONGEST_TURN = 10.0


class CrossingState(ecs.Record):
    asked_until: f64
    claimed_until: f64
    drivers_since: f64
    signal: i32
    link: i32
    green: bool
    clear: bool
    drivers_until: f64 = -PEOPLES_TURN


class Crossings(ecs.Resource):
    """The state of each of a network's crossings, for `is_green`, `is_clear`, `may_cross`, `ask` and `claim`."""

    states: Column[CrossingState]


def make_crossings(crossings: Sequence[Crossing]) -> Crossings:
    signals, links = np.array([(each.signal, each.link) for each in crossings], np.int32).reshape(-1, 2).T
    return Crossings(states=column_of(CrossingState, signal=signals, link=links))


@inlined
def is_green(crossings: Crossings, crossing: int) -> bool:
    """Whether the people's light is green, or there is none."""
    return crossings.states[crossing].green


@inlined
def is_clear(crossings: Crossings, crossing: int) -> bool:
    """Whether no vehicle is on a crossing, has been let through to it, or is having its turn."""
    return crossings.states[crossing].clear


@inlined
def may_cross(crossings: Crossings, crossing: int) -> bool:
    """Whether a crossing is both green and clear."""
    return is_green(crossings, crossing) and is_clear(crossings, crossing)


@inlined
def ask(crossings: Crossings, crossing: int, until: f64) -> None:
    """Wait at the kerb until a time on the world's clock. While the light is green, vehicles that can stop do."""
    state = crossings.states[crossing]
    state.asked_until = max(state.asked_until, until)


@inlined
def claim(crossings: Crossings, crossing: int, until: f64) -> None:
    """Keep vehicles off a crossing until a time on the world's clock. A later claim may extend it."""
    state = crossings.states[crossing]
    state.claimed_until = max(state.claimed_until, until)


@inlined
def is_taken(state: CrossingState, now: f64) -> bool:
    return state.claimed_until > now or (state.asked_until > now and state.green and state.drivers_until <= now)


@inlined
def give_drivers_a_turn(state: CrossingState, now: f64) -> None:
    if is_taken(state, now) and now >= state.drivers_until + PEOPLES_TURN:
        state.drivers_since, state.drivers_until, state.clear = now, now + DRIVERS_TURN, False
    elif now < min(state.drivers_until, state.drivers_since + LONGEST_TURN):
        state.drivers_until = now + DRIVERS_TURN


@compiled
def reopen(crossings: Crossings, lights: Lights, now: f64) -> None:
    """Clear every crossing, before the vehicles that hold one are entered."""
    for state in crossings.states:
        state.green = state.signal == NO_SIGNAL or colour_of(lights, state.signal, state.link) < YELLOW
        state.clear = state.drivers_until <= now
