"""Processors that record whatever commands a script in a resource asks for, compiled and in Python."""

import numba
import numpy as np

import ecs
from ecs import Column, Commands, Entity, i32
from tests.ecs.kinds import (
    KINDS,
    RELATIONS,
    Awake,
    Burn,
    Chases,
    Flag,
    Link,
    Mass,
    Pack,
    Scratch,
    Serves,
    Shield,
    Species,
    Stunned,
    Team,
    Walker,
    Within,
)

SPAWN, DESTROY, ADD, ADD_CLASS, SET, REMOVE, ENABLE, DISABLE = range(8)
FIRST, SECOND, PER_ENTITY, IN_PYTHON = range(4)  # Who records an instruction, in the order in which they run.
LATEST, EARLIER = Entity(0, 1), Entity(0, 2)  # Stand for the last two placeholders of the same call.


class Instruction(ecs.Record):
    operation: i32
    target: Entity
    kind: i32  # A position in KINDS.
    value: i32
    link: Entity  # For the kinds that hold a handle.
    recorder: i32
    actor: Entity  # For PER_ENTITY, whose call records it.


class Script(ecs.Resource):
    instructions: Column[Instruction]


def script_of(instructions):
    return Script(list(instructions))


def _pack(value, link):
    """`value % 5` items, which count up from `value`."""
    values = np.atleast_1d(value)
    links = [link] * len(values) if isinstance(link, Entity) else link
    items = [Link(first + i, to) for first, to in zip(values.tolist(), links, strict=True) for i in range(first % 5)]
    return Pack.ragged(items, values % 5) if np.ndim(value) else Pack(items)


def element_of(cls, value, link):
    """An element of any kind from the same two values, which may be arrays."""
    if cls in (Species, Team):
        return cls(value % 3)  # Few values, so that groups have members.
    if cls in RELATIONS:
        return cls(link, value)
    if cls is Pack:
        return _pack(value, link)
    if cls._objects_ and np.ndim(value):
        return cls(value.astype(object))
    return cls(value, link) if cls in (Link, Burn) else cls() if issubclass(cls, ecs.Tag) else cls(value)


@numba.njit(inline="always")
def _change(commands, operation, target, cls, value):
    if operation == ADD:
        commands.add(target, value)
    elif operation == ADD_CLASS:
        commands.add(target, cls)
    elif operation == SET:
        commands.set(target, value)
    else:
        commands.remove(target, cls)


@numba.njit
def _record(commands, instructions, recorder, actor):
    latest, earlier = Entity(), Entity()
    for each in instructions:
        if each.recorder != recorder or each.actor != actor:
            continue
        operation, kind, value = each.operation, each.kind, each.value
        target = latest if each.target == Entity(0, 1) else earlier if each.target == Entity(0, 2) else each.target
        link = latest if each.link == Entity(0, 1) else earlier if each.link == Entity(0, 2) else each.link
        if operation == SPAWN:
            earlier = latest
            latest = commands.spawn(Mass(value), Link(value, link)) if kind % 2 else commands.spawn()
        elif operation == DESTROY:
            commands.destroy(target)
        elif operation == ENABLE and kind % 2:
            commands.enable(target, Awake)
        elif operation == ENABLE:
            commands.enable(target, Shield)
        elif operation == DISABLE and kind % 2:
            commands.disable(target, Awake)
        elif operation == DISABLE:
            commands.disable(target, Shield)
        elif kind == 0:
            _change(commands, operation, target, Mass, Mass(value))
        elif kind == 1:
            _change(commands, operation, target, Link, Link(value, link))
        elif kind == 2:
            _change(commands, operation, target, Flag, Flag())
        elif kind == 3:
            _change(commands, operation, target, Scratch, Scratch(value))
        elif kind == 4:
            _change(commands, operation, target, Species, Species(value % 3))
        elif kind == 5:
            _change(commands, operation, target, Team, Team(value % 3))
        elif kind == 6:
            _change(commands, operation, target, Burn, Burn(value, link))
        elif kind == 7:
            _change(commands, operation, target, Stunned, Stunned())
        elif kind == 8:
            _change(commands, operation, target, Shield, Shield(value))
        elif kind == 9:
            _change(commands, operation, target, Awake, Awake())
        elif kind == 10:
            _change(commands, operation, target, Pack, Pack([Link(value + i, link) for i in range(value % 5)]))
        elif kind == 11:
            _change(commands, operation, target, Walker, Walker(value))
        elif kind == 12:
            _change(commands, operation, target, Chases, Chases(link, value))
        elif kind == 13:
            _change(commands, operation, target, Serves, Serves(link, value))
        else:
            _change(commands, operation, target, Within, Within(link, value))


@ecs.processor
def first(script: Script, commands: Commands):
    _record(commands, script.instructions, FIRST, Entity())


@ecs.processor
def second(script: Script, commands: Commands):
    _record(commands, script.instructions, SECOND, Entity())


@ecs.processor(all_of=[Mass], none_of=[Stunned])
def per_entity(entity: Entity, script: Script, commands: Commands):
    _record(commands, script.instructions, PER_ENTITY, entity)


def play(instructions, to):
    """Give instructions, one at a time, to anything that has the methods of `Commands`."""
    latest = earlier = Entity()
    for each in instructions:
        target, link = ({LATEST: latest, EARLIER: earlier}.get(e, e) for e in (each.target, each.link))
        operation, cls = each.operation, KINDS[each.kind]
        if operation == SPAWN:
            elements = (Mass(each.value), Link(each.value, link)) if each.kind % 2 else ()
            earlier, latest = latest, to.spawn(*elements)
        elif operation == DESTROY:
            to.destroy(target)
        elif operation in (ENABLE, DISABLE):
            (to.enable if operation == ENABLE else to.disable)(target, Awake if each.kind % 2 else Shield)
        elif operation in (ADD_CLASS, REMOVE):
            (to.add if operation == ADD_CLASS else to.remove)(target, cls)
        else:
            (to.add if operation == ADD else to.set)(target, element_of(cls, each.value, link))


@ecs.processor(compiled=False)
def in_python(script: Script, commands: Commands):
    play([each for each in script.instructions if each.recorder == IN_PYTHON], commands)


RECORDERS = (first, second, per_entity, in_python)


def flush(world, *instructions, recorder=FIRST):
    """One step that records these, each given as (operation, target, class, value, link) or the start of that."""
    rows = []
    for given in instructions:
        operation, target, cls, value, link = *given, *(None, Entity(), Flag, 0, Entity())[len(given) :]
        rows.append(Instruction(operation, target, KINDS.index(cls), value, link, recorder))
    world.add_resource(script_of(rows))
    if not world.schedule().order:
        world.add_processors(first, in_python)
    world.step(dt=1.0)
