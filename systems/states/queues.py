"""First come, first served: the queue that places, stages and gates all use.

A queue is any entity. To join it, add `InQueue(queue, ticket)`; to leave it, remove that, or die.
"""

import math

import ecs
from ecs import Entity, Lookup, Related, f64, i64
from systems.jit import compiled


class InQueue(ecs.Relation, sparse=True):
    """A place in the queue that is its `target`."""

    ticket: f64 = 0.0
    """The lowest is first, so a count or the time of joining will do. Ties go by handle index."""


@compiled
def next_in(queue: Entity, after: Entity, members: Related[InQueue], tickets: Lookup[InQueue]) -> Entity:
    """Who stands behind `after`, or first of all if that is `Entity()`. It is null if there is nobody."""
    passed = (tickets[after].ticket, i64(after.index)) if after.is_set else (-math.inf, 0)
    found, least = Entity(), math.inf
    for member in members.of(queue):
        ticket = tickets[member].ticket
        if ticket < least and (ticket, i64(member.index)) > passed:
            found, least = member, ticket
    return found


@compiled
def rank_of(entity: Entity, members: Related[InQueue], tickets: Lookup[InQueue]) -> int:
    """How many stand in front of someone who is in a queue."""
    own, rank = (tickets[entity].ticket, i64(entity.index)), 0
    for member in members.of(tickets[entity].target):
        rank += (tickets[member].ticket, i64(member.index)) < own
    return rank
