"""Moving citizens along their segments.

In full detail the crowd's walking steers them round each other. Further off they keep to their own
line at their own pace, since one tick there is longer than a sidestep.
"""

import math

import ecs
from ecs import Column, Commands, Entity, Random, Time, Write, f32
from systems import lod
from systems.city.behaviour import goal_of, set_off
from systems.city.elements import Aim, Citizen, CityPlan, Fright, Panicked, RouteSegment, Seated
from systems.city.planning import DECISION_STEPS
from systems.city.routes import choose_segment, step_off_kerb
from systems.crowd.walking.elements import Heading, Impatience, Position, SpeedLimit, Velocity, Walker
from systems.crowd.walking.movement import take_limit
from systems.jit import clamp, compiled, inlined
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


@ecs.processor(
    none_of=[Seated], chunk_filter=lod.is_due, parallel=False, group="city", after=set_off, before=["walk", "traffic"]
)
@compiled
def use_crossings(
    segments: Write[Column[RouteSegment]],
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
    for row in range(len(segments)):
        segment = segments[row]
        if segment.aim == Aim.KERB:
            # Those who flee heed the vehicles, but not the light.
            if may_cross(crossings, segment.crossing) if panicked is None else is_clear(crossings, segment.crossing):
                if segment.is_done:
                    commands.signal(entities[row], "crossing")
                step_off_kerb(segment)
            else:
                ask(crossings, segment.crossing, until)
        if segment.aim == Aim.FAR_SIDE:
            claim(crossings, segment.crossing, until)


@ecs.processor(none_of=[Seated], chunk_filter=lod.is_due, group="city", after="move")
@compiled
def stride(
    entity: Entity,
    position: Write[Position],
    velocity: Write[Velocity],
    heading: Write[Heading],
    walker: Write[Walker],
    limit: Write[SpeedLimit],
    segment: Write[RouteSegment],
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
    """Keep within the segment's box, and take up the next segment. What is left of a long tick is spent on that."""
    speed = walker.desired_speed = citizen.pace if panicked is None else citizen.pace * f32(RUNNING)
    if far is None:  # The crowd's `move` knows nothing of the box, so its stride is made again.
        position.x, position.y = position.x - velocity.x * time.dt, position.y - velocity.y * time.dt
    else:
        speed = take_limit(limit, speed)
    left = speed * (time.dt if elapsed is None else elapsed.dt)
    while not segment.is_done:
        if far is None:
            if segment.aim == Aim.FAR_SIDE:
                _hurry(velocity, segment, speed * f32(LEAST_CROSSING_SPEED))
            _move(position, citizen, segment, velocity.x * time.dt, velocity.y * time.dt)
            left = f32(0)
        else:
            x, y, length = _way_on(position, segment)
            length = min(length, left)
            _move(position, citizen, segment, x * length, y * length)
            left -= length
        if _is_at_end(position, segment, far is None and impatience.level > f32(HELD_UP)):
            if segment.aim <= Aim.FAR_SIDE:
                goal = goal_of(visit, fright, panicked is not None, plan)
                choose_segment(segment, position.x, position.y, goal, plan, random)
            else:
                _stop(entity, segment, commands)
        if left <= f32(0):
            break
    x, y, _ = _way_on(position, segment)
    heading.x, heading.y = (f32(0), f32(0)) if segment.is_done else (x, y)
    if far is None and segment.is_done:
        limit.stand()
    if far is not None or segment.is_done:
        velocity.x, velocity.y = heading.x * speed, heading.y * speed


@inlined
def _hurry(velocity: Velocity, segment: RouteSegment, least: f32) -> None:
    east, north = f32(segment.east), f32(segment.north)
    lacking = max(least - velocity.x * east - velocity.y * north, f32(0))
    velocity.x, velocity.y = velocity.x + lacking * east, velocity.y + lacking * north


@inlined
def _move(position: Position, citizen: Citizen, segment: RouteSegment, dx: f32, dy: f32) -> None:
    x, y = clamp(position.x + dx, segment.left, segment.right), clamp(position.y + dy, segment.bottom, segment.top)
    dx, dy = x - position.x, y - position.y
    position.x, position.y = x, y
    citizen.distance += math.sqrt(dx * dx + dy * dy)


@inlined
def _way_on(position: Position, segment: RouteSegment) -> tuple[f32, f32, f32]:
    """A unit vector, and how far to go along it before looking again."""
    dx, dy, east, north = segment.x - position.x, segment.y - position.y, f32(segment.east), f32(segment.north)
    share = f32(1)
    if segment.aim <= Aim.DOOR:
        ahead = dx * east + dy * north
        dx, dy = dx + (f32(LOOK_AHEAD) - ahead) * east, dy + (f32(LOOK_AHEAD) - ahead) * north
        share = clamp(ahead * f32(1 / LOOK_AHEAD), f32(0), f32(1))
    length = math.sqrt(dx * dx + dy * dy) + f32(1e-9)
    return dx / length, dy / length, length * share


@inlined
def _is_at_end(position: Position, segment: RouteSegment, is_held_up: bool) -> bool:
    dx, dy = segment.x - position.x, segment.y - position.y
    if segment.aim <= Aim.DOOR:
        return dx * f32(segment.east) + dy * f32(segment.north) < f32(AT_LINE)
    reach = f32(NEAR_ENOUGH) if is_held_up and segment.aim != Aim.SEAT else f32(AT_SPOT)
    return dx * dx + dy * dy < reach * reach


@inlined
def _stop(entity: Entity, segment: RouteSegment, commands: Commands) -> None:
    segment.is_done = True
    if segment.aim == Aim.KERB:
        commands.signal(entity, "halted")
    elif segment.aim != Aim.QUEUE:
        commands.signal(entity, "arrived")


PROCESSORS = (set_off, use_crossings, stride)
