"""Exits that close, or pass only so many a second. Whoever cannot leave yet stands in the exit until their turn."""

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, Commands, Entity, Gather, Time, Write, f64, i32
from systems.crowd.behaviour.waiting import Pause
from systems.crowd.behaviour.wayfinding import Signposts
from systems.crowd.building.elements import Departure, Goal
from systems.crowd.walking.elements import Person, Position
from systems.crowd.walking.movement import move
from systems.geometry.exits import NO_EXIT, Exits, exit_at
from systems.geometry.tiles import Tiles
from systems.jit import compiled
from systems.scenario.people import Exit


class Gates(ecs.Resource):
    """By exit."""

    is_open: NDArray[np.bool_]
    interval: NDArray[np.float64]
    """The least seconds between two people."""
    free_at: NDArray[np.float64]


class AtGate(ecs.Fragment):
    exit: i32 = 0
    since: f64 = 0.0


def make_gates(exits: list[Exit], max_flows: list[float]) -> Gates | None:
    """None if no exit ever holds anybody up."""
    intervals = 1 / np.array(max_flows)
    if not intervals.any() and all(exit.open is None for exit in exits):
        return None
    return Gates(is_open=np.ones(len(exits), bool), interval=intervals, free_at=np.zeros(len(exits)))


@ecs.processor(none_of=[AtGate], after=[move])
@compiled
def reach_gates(
    entity: Entity,
    pause: Write[Pause],
    position: Position,
    goal: Goal,
    person: Person,
    tiles: Tiles,
    exits: Exits,
    gates: Gates,
    signposts: Signposts,
    time: Time,
    commands: Commands,
) -> None:
    """In place of `leave`. A closed exit does not stop those who are on their way to another."""
    exit = exit_at(tiles, exits, position.x, position.y, goal.exit)
    if exit != NO_EXIT and not gates.is_open[exit] and signposts.exit[goal.route] != exit:
        exit = exit_at(tiles, exits, position.x, position.y, signposts.exit[goal.route])
    if exit == NO_EXIT:
        return
    if gates.is_open[exit] and gates.interval[exit] == 0:
        commands.spawn(Departure(person.id, exit, time.elapsed + time.dt))
        commands.destroy(entity)
    else:
        pause.in_line = True
        commands.add(entity, AtGate(exit, time.elapsed))


@ecs.processor(after=[reach_gates])
@compiled
def pass_gates(
    waiting: Gather[AtGate],
    people: Gather[Person],
    entities: Gather[Entity],
    gates: Write[Gates],
    time: Time,
    commands: Commands,
) -> None:
    """Let out those whose turn has come, first come first served."""
    now, gone = time.elapsed + time.dt, np.zeros(len(waiting), np.bool_)
    for exit in range(len(gates.is_open)):
        while gates.is_open[exit] and gates.free_at[exit] <= now:
            first = -1
            for row in range(len(waiting)):
                if waiting[row].exit == exit and not gone[row]:
                    first = row if first < 0 or waiting[row].since < waiting[first].since else first
            if first < 0:
                break
            gone[first] = True
            # A turn that fell within this step counts from when it fell, so rounding to steps loses no flow.
            gates.free_at[exit] = max(gates.free_at[exit], time.elapsed) + gates.interval[exit]
            commands.spawn(Departure(people[first].id, exit, now))
            commands.destroy(entities[first])


def step_out_of_line(world: ecs.World, entities: Column[Entity]) -> None:
    """For those who have been sent elsewhere."""
    entities = entities[world.has(entities, AtGate)]
    pauses = world.get(entities, Pause)
    pauses["in_line"] = False
    world.set(entities, pauses)
    world.remove(entities, AtGate)
