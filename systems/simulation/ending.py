"""How a run ends: with everyone gone, in a stall, or out of time."""

import enum
import math
import warnings

import ecs
from ecs import Column, Commands, Sum, Time, Write, f32, f64, i64
from systems.crowd.behaviour.sources import Roster
from systems.crowd.building.elements import Goal, Progress, Waiting
from systems.crowd.walking.destinations import Destination
from systems.crowd.walking.elements import Person, Position, Walker
from systems.geometry.tiles import Tiles, node_at
from systems.jit import compiled
from systems.navigation.routes import Routes
from systems.scenario import Scenario

# Simulated seconds between looks for a stall.
REVIEW_INTERVAL = 2.0
# Less than about a body's width is a jam packing tighter, not progress. The slowest need only a second's walk.
LEAST_GAIN = 0.3
LEAST_GAIN_OF_THE_SLOWEST = 0.04


class Status(enum.IntEnum):
    RUNNING = 0
    FINISHED = 1
    STALLED = 2
    TIME_LIMIT = 3


class Ending(ecs.Resource):
    status: Status = Status.RUNNING
    """As the last step left it."""
    dt: f64 = 0.0
    last_step: i64 = 0
    review_steps: i64 = 1
    stall_time: f64 = 0.0
    last_gain: f64 = 0.0
    """When the crowd was last seen to get anywhere, or to have no need to."""
    stalled: bool = False
    vehicles_remain: bool = False
    gridlocked: bool = False

    def status_with(self, people: int, step: int) -> Status:
        """`people` are those who are present or yet to come."""
        if people == 0 and not self.vehicles_remain:
            return Status.FINISHED
        if self.stalled or self.gridlocked:
            return Status.STALLED
        return Status.TIME_LIMIT if step >= self.last_step else Status.RUNNING


class Headcount(ecs.Resource, reset=True):
    present: i64 = 0


class Activity(ecs.Resource):
    """Counts since the last look for a stall."""

    trying: int = 0
    gaining: int = 0


class PositionError(ValueError):
    """Its arguments are the id of someone, and what of theirs is not a number if that is not their position."""

    def __str__(self) -> str:
        person, what, *_ = *self.args, "position"
        return (
            f"person {person} has a {what} that is NaN or infinite; check what your code writes to Position, "
            "Velocity, Heading and Walker"
        )


def add_ending(world: ecs.World, scenario: Scenario) -> None:
    """Make `world.step` return when the run ends. The world must have its crowd, if there is one."""
    dt = scenario.time_step
    review_steps = max(round(REVIEW_INTERVAL / dt), 1)
    for resource in (Ending(dt=dt, review_steps=review_steps, stall_time=scenario.stall_time), Headcount, Activity):
        world.add_resource(resource)
    if scenario.groups:
        # Someone who has been given a destination of their own has no need to get nearer their goal.
        reviewing = ecs.processor(every=review_steps, after="steering", none_of=[Destination])
        world.add_processors(reviewing(review), count_people)
    else:
        world.add_resource(Roster)
        world.add_resource(Waiting)
    world.add_processors(end_run)


def status_of(world: ecs.World) -> Status:
    """With whatever has been changed since the last step."""
    people = world.query(Person, Walker).count() + world.resource(Roster).to_come
    return world.resource(Ending).status_with(people, world.time.step)


def time_of(world: ecs.World) -> float:
    """Simulated seconds, free of the rounding in a sum of steps."""
    return round(world.time.step * world.resource(Ending).dt, 9)


def warn_of_another_step(world: ecs.World) -> None:
    """For a processor. Arrivals, opening times and frames are all counted in the scenario's steps."""
    if not math.isclose(given := world.time.dt, dt := world.resource(Ending).dt, rel_tol=1e-6):
        message = f"this scenario's step is {dt:g} s and not {given:g} s, so its times will be wrong"
        warnings.warn(f"{message}; step its world with simulation.dt", stacklevel=1)


def forget_stall(world: ecs.World) -> None:
    """A change from outside may end one."""
    ending = world.resource(Ending)
    ending.stalled, ending.last_gain = False, time_of(world)


@compiled
def review(
    progress: Write[Progress],
    position: Position,
    goal: Goal,
    walker: Walker,
    tiles: Tiles,
    routes: Routes,
    activity: Sum[Activity],
) -> None:
    """Note who is getting anywhere."""
    distance = routes.distance[goal.route, node_at(tiles, position.x, position.y)]
    activity.trying += walker.desired_speed > 0
    least = max(min(walker.desired_speed, f32(LEAST_GAIN)), f32(LEAST_GAIN_OF_THE_SLOWEST))
    if math.isfinite(distance) and distance < progress.nearest - least:
        progress.nearest = distance
        activity.gaining += 1


@ecs.processor(
    name="simulation.count_people", all_of=[Walker], phase="post_update", group="jostle.ending", checked=False
)
@compiled
def count_people(people: Column[Person], positions: Column[Position], headcount: Sum[Headcount]) -> None:
    headcount.present += len(people)
    finite = True
    for i in range(len(people)):  # With no early exit, so that it is vectorised.
        finite &= abs(positions[i].x + positions[i].y) < f32(math.inf)
    for i in range(0 if finite else len(people)):
        if not math.isfinite(positions[i].x + positions[i].y):
            raise PositionError(people[i].id)


@ecs.processor(name="simulation.end_run", phase="post_update", after="jostle.ending", group="jostle.ending")
@compiled
def end_run(
    ending: Write[Ending],
    activity: Write[Activity],
    headcount: Headcount,
    roster: Roster,
    waiting: Waiting,
    time: Time,
    commands: Commands,
) -> None:
    step = time.step + 1
    if step % ending.review_steps == 0:
        # A crowd behind exits that have closed for good churns, so that someone always gets a little nearer.
        shut_in = waiting.at_closed_exit > 0 and waiting.with_way_out == 0
        if (activity.gaining > 0 and not shut_in) or activity.trying == 0 or waiting.on_purpose > 0:
            ending.last_gain = step * ending.dt
        activity.gaining = activity.trying = 0
        ending.stalled = step * ending.dt - ending.last_gain >= ending.stall_time - 1e-9
    ending.status = ending.status_with(headcount.present + roster.to_come, step)
    if ending.status != Status.RUNNING:
        commands.stop()
