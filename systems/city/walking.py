"""Moving citizens along their legs.

In full detail the crowd's collision-free speed model steers them round each other. Further off they keep to their own
line at their own pace, since one tick there is longer than a sidestep.
"""

import math
from typing import Any

import numpy as np

import ecs
from ecs import Column, Commands, Entity, Gather, Random, Time, Write, f32
from systems import lod
from systems.city.behaviour import goal_of, set_off
from systems.city.elements import Aim, Citizen, CityPlan, Fright, Leg, Panicked, Seated
from systems.city.planning import DECISION_STEPS
from systems.city.routes import choose_leg, step_off_kerb
from systems.crowd.walking import collision_free_speed, movement
from systems.crowd.walking.elements import Facing, Heading, Impatience, Position, Velocity, Walker, Workload
from systems.geometry.tiles import CELLS, Tiles
from systems.geometry.walls import Walls
from systems.jit import clamp, compiled, inlined
from systems.spatial.grid import NeighbourGrid, make_grid, rebuild
from systems.states import Visit
from systems.traffic.network.crossings import Crossings, ask, claim, is_clear, may_cross

# People make for the point of their line that is this far ahead.
LOOK_AHEAD = 3.0
AT_SPOT, AT_LINE = 0.25, 0.01
# Someone who is this impatient, and this near their spot, waits where they are. Further off they would block the way.
HELD_UP, NEAR_ENOUGH = 0.15, 0.9
# Nobody lingers in the road: they squeeze on at this share of their speed, so that a full corner cannot stop traffic.
LEAST_CROSSING_SPEED = 0.3
RUNNING = 2.2
AVOIDING: dict[str, Any] = {"none_of": [lod.Far, Seated], "group": "city"}
# More than the crowd's model looks, since pavements are sparse and a search costs by the rows that it reads.
SEARCH_RADIUS = 2.0


def make_resources(bounds: tuple[float, float, float, float], people: int) -> list[ecs.Resource]:
    """What the crowd's model needs. It is given no walls, since each leg has its own box."""
    nowhere = Tiles(table=np.zeros((1, 1), np.uint32))  # type: ignore[call-arg]
    no_walls = Walls(starts=np.zeros(CELLS + 1, np.uint32))  # type: ignore[call-arg]
    return [make_grid(bounds, SEARCH_RADIUS, people), Workload(), nowhere, no_walls]


@ecs.processor(none_of=[Seated], chunk_filter=lod.is_due, parallel=False, group="city", after=set_off, before="traffic")
@compiled
def use_crossings(
    legs: Write[Column[Leg]],
    entities: Column[Entity],
    panicked: Panicked | None,
    far: lod.Far | None,
    crossings: Write[Crossings],
    plan: CityPlan,
    time: Time,
    commands: Commands,
) -> None:
    """Nobody's box reaches into the road without a claim that outlasts the next look at them."""
    if far is None and time.step % DECISION_STEPS:
        return
    until = time.elapsed + plan.claim_seconds
    for row in range(len(legs)):
        leg = legs[row]
        if leg.aim == Aim.KERB:
            # Those who flee heed the vehicles, but not the light.
            if may_cross(crossings, leg.crossing) if panicked is None else is_clear(crossings, leg.crossing):
                if leg.is_done:
                    commands.signal(entities[row], "crossing")
                step_off_kerb(leg)
            else:
                ask(crossings, leg.crossing, until)
        if leg.aim == Aim.FAR_SIDE:
            claim(crossings, leg.crossing, until)


# The query is that of `avoid`, so that their rows agree.
@ecs.processor(all_of=[Velocity, Facing, Impatience, Walker, Heading], after=use_crossings, **AVOIDING)
@compiled
def index_walkers(positions: Gather[Position], entities: Gather[Entity], grid: Write[NeighbourGrid]) -> None:
    rebuild(grid, positions, entities)


avoid = ecs.processor(collision_free_speed.walk.function, name="avoid", after="apply_limits", **AVOIDING)
apply_limits = ecs.processor(movement.apply_limits.function, after=index_walkers, **AVOIDING)


@ecs.processor(none_of=[Seated], chunk_filter=lod.is_due, group="city", after=avoid)
@compiled
def stride(
    entity: Entity,
    position: Write[Position],
    velocity: Write[Velocity],
    heading: Write[Heading],
    walker: Write[Walker],
    leg: Write[Leg],
    citizen: Write[Citizen],
    impatience: Impatience,
    visit: Visit,
    fright: Fright,
    panicked: Panicked | None,
    far: lod.Far | None,
    elapsed: lod.Elapsed | None,
    plan: CityPlan,
    time: Time,
    random: Random,
    commands: Commands,
) -> None:
    """Move, within the leg's box, and take up the next leg. What is left of a long tick is spent on that."""
    speed = citizen.pace if panicked is None else citizen.pace * f32(RUNNING)
    left = speed * (time.dt if elapsed is None else elapsed.dt)
    while not leg.is_done:
        if far is None:
            if leg.aim == Aim.FAR_SIDE:
                _hurry(velocity, leg, speed * f32(LEAST_CROSSING_SPEED))
            _move(position, citizen, leg, velocity.x * time.dt, velocity.y * time.dt)
            left = f32(0)
        else:
            x, y, length = _way_on(position, leg)
            length = min(length, left)
            _move(position, citizen, leg, x * length, y * length)
            left -= length
        if _is_at_end(position, leg, far is None and impatience.level > f32(HELD_UP)):
            if leg.aim <= Aim.FAR_SIDE:
                goal = goal_of(visit, fright, panicked is not None, plan)
                choose_leg(leg, position.x, position.y, goal, plan, random)
            else:
                _stop(entity, leg, commands)
        if left <= f32(0):
            break
    x, y, _ = _way_on(position, leg)
    heading.x, heading.y, walker.desired_speed = (f32(0), f32(0), f32(0)) if leg.is_done else (x, y, speed)
    if far is not None or leg.is_done:
        velocity.x, velocity.y = heading.x * speed, heading.y * speed


@inlined
def _hurry(velocity: Velocity, leg: Leg, least: f32) -> None:
    east, north = f32(leg.east), f32(leg.north)
    lacking = max(least - velocity.x * east - velocity.y * north, f32(0))
    velocity.x, velocity.y = velocity.x + lacking * east, velocity.y + lacking * north


@inlined
def _move(position: Position, citizen: Citizen, leg: Leg, dx: f32, dy: f32) -> None:
    x, y = clamp(position.x + dx, leg.left, leg.right), clamp(position.y + dy, leg.bottom, leg.top)
    dx, dy = x - position.x, y - position.y
    position.x, position.y = x, y
    citizen.distance += math.sqrt(dx * dx + dy * dy)


@inlined
def _way_on(position: Position, leg: Leg) -> tuple[f32, f32, f32]:
    """A unit vector, and how far to go along it before looking again."""
    dx, dy, east, north = leg.x - position.x, leg.y - position.y, f32(leg.east), f32(leg.north)
    share = f32(1)
    if leg.aim <= Aim.DOOR:
        ahead = dx * east + dy * north
        dx, dy = dx + (f32(LOOK_AHEAD) - ahead) * east, dy + (f32(LOOK_AHEAD) - ahead) * north
        share = clamp(ahead * f32(1 / LOOK_AHEAD), f32(0), f32(1))
    length = math.sqrt(dx * dx + dy * dy) + f32(1e-9)
    return dx / length, dy / length, length * share


@inlined
def _is_at_end(position: Position, leg: Leg, is_held_up: bool) -> bool:
    dx, dy = leg.x - position.x, leg.y - position.y
    if leg.aim <= Aim.DOOR:
        return dx * f32(leg.east) + dy * f32(leg.north) < f32(AT_LINE)
    reach = f32(NEAR_ENOUGH) if is_held_up and leg.aim != Aim.SEAT else f32(AT_SPOT)
    return dx * dx + dy * dy < reach * reach


@inlined
def _stop(entity: Entity, leg: Leg, commands: Commands) -> None:
    leg.is_done = True
    if leg.aim == Aim.KERB:
        commands.signal(entity, "halted")
    elif leg.aim != Aim.QUEUE:
        commands.signal(entity, "arrived")


PROCESSORS = (set_off, use_crossings, index_walkers, apply_limits, avoid, stride)
