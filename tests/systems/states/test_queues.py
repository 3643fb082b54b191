"""A queue is in order of ticket, and then of handle."""

import numpy as np

import ecs
from ecs import Entity, Lookup, Related, Write
from systems.states.queues import InQueue, close_ranks, next_in


class Seen(ecs.Fragment):
    first: Entity = Entity()
    behind: Entity = Entity()


@ecs.processor
def look(entity: Entity, seen: Write[Seen], place: InQueue, members: Related[InQueue], tickets: Lookup[InQueue]):
    seen.first = next_in(place.target, Entity(), members, tickets)
    seen.behind = next_in(place.target, entity, members, tickets)


def test_queues_agree_with_a_stable_sort():
    world, random = ecs.World(), np.random.default_rng(0)
    queues, which, tickets = world.spawn(3), random.integers(3, size=40), random.integers(6, size=40)
    people = world.spawn(40, Seen, InQueue(queues[which], tickets))
    world.add_processors(look)
    world.step(1)
    for queue in range(3):
        line = people[which == queue][np.argsort(tickets[which == queue], kind="stable")]
        seen = world.get(line, Seen)
        assert set(seen.first) == {line[0]} and list(seen.behind) == [*line[1:], Entity()]


def test_closing_the_ranks_keeps_their_order():
    @ecs.processor(compiled=False, parallel=False)
    def call_two(entity: Entity, seen: Seen, members: Related[InQueue], tickets: Write[Lookup[InQueue]]):
        getattr(close_ranks, "py_func", close_ranks)(entity, -2, members, tickets)

    world, tickets = ecs.World(), np.random.default_rng(0).integers(50, size=40)
    people = world.spawn(40, InQueue(world.spawn(2, Seen)[0], tickets))
    world.add_processors(call_two)
    world.step(1)
    assert world.get(people[np.argsort(tickets, kind="stable")], InQueue).ticket.tolist() == list(range(-2, 38))
