"""One element of each kind, shared by the tests so that processors over them compile once."""

import ecs
from ecs import Entity, i32, u8


class Mass(ecs.Fragment):
    value: i32 = 7


class Link(ecs.Fragment):
    value: u8 = 1
    target: Entity = Entity()


class Flag(ecs.Tag):
    pass


class Scratch(ecs.ChunkFragment):
    value: i32 = 2


class Species(ecs.ConstSharedFragment):
    value: u8 = 0
    legs: ecs.f64 = 2.0


class Team(ecs.SharedFragment):
    value: i32 = 1


class Burn(ecs.Fragment, sparse=True):
    value: i32 = 3
    target: Entity = Entity()


class Stunned(ecs.Tag, sparse=True):
    pass


class Shield(ecs.Fragment, enableable=True):
    value: i32 = 4


class Awake(ecs.Tag, enableable=True):
    pass


class Note(ecs.Fragment, objects=True):
    value: object = 5


class Pack(ecs.Buffer[Link], inline=2, enableable=True):
    """Its items have an odd size, and hold a handle."""


class Walker(ecs.Fragment, requires=[Shield, Burn, Species, Pack]):
    value: i32 = 6


class Chases(ecs.Relation, requires=[Shield]):
    value: u8 = 1


class Serves(ecs.Relation, sparse=True, on_target_destroyed="destroy"):
    value: i32 = 2


class Within(ecs.ChildOf):
    value: i32 = 3


class Total(ecs.Resource):
    value: ecs.i64 = 0


RELATIONS = (Chases, Serves, Within)  # By name, as a cascade takes them.
PLAIN_KINDS = (Mass, Link, Flag, Scratch, Species, Team, Burn, Stunned, Shield, Awake, Pack, Walker, *RELATIONS)
KINDS = (*PLAIN_KINDS, Note)


def values(world, entities, cls=Mass):
    return world.get(entities, cls)["value"].tolist()


def lengths(query):
    return [len(chunk) for chunk in query.chunks()]
