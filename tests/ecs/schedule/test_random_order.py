"""One entity at a time: `order="random"`, and `Write[Lookup[T]]`."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

import ecs
from ecs import Column, Commands, Entity, Lookup, Row, Sum, Write, i32, i64


class Ticket(ecs.Fragment):
    number: i32 = -1
    row: i32 = -1
    friend: Entity = Entity()


class Gifts(ecs.Fragment):
    count: i32 = 0


class Rare(ecs.Fragment, sparse=True):
    count: i32 = 0


class Awake(ecs.Tag, enableable=True):
    pass


class Receipt(ecs.Fragment):
    number: i32 = 0


class Desk(ecs.Resource):
    served: i64 = 0


class Tally(ecs.Resource):
    visits: i64 = 0


def queue(ticket: Write[Ticket], row: Row, desk: Write[Desk], tally: Sum[Tally], commands: Commands):
    ticket.number, ticket.row = desk.served, row
    commands.spawn(Receipt(desk.served))
    desk.served += 1
    tally.visits += 1


def give(ticket: Ticket, gifts: Write[Lookup[Gifts]], rare: Write[Lookup[Rare]]):
    gifts[ticket.friend].count += 1
    if rare.has(ticket.friend):
        rare[ticket.friend] = Rare(gifts[ticket.friend].count * 10)


QUEUES, GIVES = (
    {each: ecs.processor(function, parallel=False, order="random", compiled=each, **more) for each in (True, False)}
    for function, more in ((queue, {"all_of": [Awake]}), (give, {}))
)


def queueing(count, compiled=True, **options):
    world = ecs.World(**{"max_rows": 4, **options})
    people = world.spawn(count, Ticket, Awake)
    world.add_resource(Desk)
    world.add_resource(Tally)
    world.add_processors(QUEUES[compiled])
    return world, people


def test_each_match_has_one_turn_and_its_commands_keep_that_order():
    world, people = queueing(90)
    world.disable(people[::3], Awake)
    world.step(1.0)
    tickets, awake = world.get(people, Ticket), np.arange(90) % 3 != 0
    assert sorted(tickets.number[awake]) == list(range(60)) != list(tickets.number[awake])
    assert tickets.row[awake].tolist() == list(range(60))
    assert set(tickets.number[~awake]) == {-1}
    assert world.query(Receipt).read(Receipt).number.tolist() == list(range(60))
    assert world.resource(Tally).visits == 60


def test_every_permutation_is_as_likely_across_chunks():
    world, people = queueing(4, max_rows=3)
    seen = Counter()
    for _ in range(1200):
        world.step(1.0)
        seen[tuple(world.get(people, Ticket).number % 4)] += 1
    assert len(seen) == 24
    assert stats.chisquare(list(seen.values())).pvalue > 0.01


def test_the_order_follows_the_seed_alone():
    def order(**options):
        world, people = queueing(70, **options)
        world.step(1.0, 2)
        return world.get(people, Ticket).number.tolist()

    assert order() == order(compiled=False) == order(threads=1, max_rows=64) != order(seed=1)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_write_through_a_lookup_is_seen_at_once_and_counts_as_a_change(compiled):
    changed = []

    @ecs.processor(changed=[Gifts], compiled=False, after="give")
    def watch(entities: Column[Entity]):
        changed.extend(entities)

    world = ecs.World(max_rows=1)
    friends = world.spawn(3, Gifts)
    world.add(friends[0], Rare)
    world.spawn(7, Ticket(friend=friends[np.arange(7) % 2]))
    world.add_processors(GIVES[compiled], watch)
    world.step(1.0)
    changed.clear()
    world.step(1.0)
    assert world.get(friends, Gifts).count.tolist() == [8, 6, 0]
    assert world.get(friends[0], Rare).count == 80
    assert set(changed) == set(friends[:2])


def by_chunk(tickets: Column[Ticket]): ...


def by_copy(own: Write[Column[Rare]], mask: ecs.Mask, others: Write[Lookup[Rare]]): ...


@pytest.mark.parametrize(
    ("function", "keywords", "words"),
    [
        (give, {"order": "random"}, "needs parallel=False"),
        (give, {}, "race.*parallel=False"),
        (by_chunk, {"order": "random", "parallel": False}, "one entity"),
        (by_copy, {"parallel": False}, "is a copy"),
        (give, {"order": "random", "parallel": False, "chunk_filter": lambda: True}, "no chunk_filter"),
    ],
)
def test_what_cannot_go_one_at_a_time_is_refused(function, keywords, words):
    with pytest.raises(ecs.CompileError, match=words):
        ecs.processor(function, **keywords)


def test_the_schedule_marks_a_processor_that_has_never_matched():
    world, people = queueing(2)
    world.add_processors(GIVES[True])
    world.remove(people, Ticket)
    assert world.schedule().unmatched == ("queue", "give")
    assert "queue (never matched)" in repr(world.schedule())
    world.remove_processors("give")
    world.add(people, Ticket)
    assert world.schedule().unmatched == ()
    world.step(1.0)
    world.destroy(people)
    assert world.schedule().unmatched == ()


def test_a_bare_dt_is_told_where_the_clock_is():
    def move(ticket: Ticket, dt: float): ...

    with pytest.raises(ecs.CompileError, match=r"take `time: ecs.Time`, and use time.dt"):
        ecs.processor(move)


class Crowd(ecs.Space):
    at: ecs.Cell


class Floor(ecs.Grid):
    at: ecs.Cell


@pytest.mark.parametrize("also_writes", [False, True])
def test_spaces_and_grids_follow_what_a_turn_sets_through_the_world(also_writes):
    found, cell = [], Write[ecs.Cell] if also_writes else ecs.Cell

    @ecs.processor(order="random", compiled=False)
    def leave(entity: Entity, at: cell, world: ecs.World, crowd: Crowd, floor: Floor):
        found.append((crowd.count((0, 0), 1.0), len(floor.here((0, 0)))))
        if also_writes and len(found) % 2 == 0:
            at.x = 7
        else:
            world.set(entity, ecs.Cell(7, 0))

    world = ecs.World(max_rows=2)
    world.spawn(6, ecs.Cell)
    world.add_grid(Floor, size=(8, 1))
    world.add_processors(leave)
    world.step(dt=1)
    assert found == [(left, left) for left in range(5, -1, -1)]
    assert world.space(Crowd).count((7, 0), 1.0) == 6
    assert list(world.grid(Floor).here((7, 0))) == list(world.clone().grid(Floor).here((7, 0)))


def test_a_space_stays_live_when_only_its_fragment_is_defined_again(run_python):
    program = """
        import ecs

        class At(ecs.Fragment):
            value: ecs.Vec2

        class Crowd(ecs.Space):
            at: At

        class At(ecs.Fragment):
            value: ecs.Vec2

        @ecs.processor(order="random", compiled=False)
        def leave(at: ecs.Write[At], crowd: Crowd):
            print(crowd.count(at, 1.0))
            at.value = (9, 9)

        world = ecs.World()
        world.spawn(3, At)
        world.add_processors(leave)
        world.step(dt=1)
    """
    assert run_python(program, NUMBA_DISABLE_JIT=1).split() == ["2", "1", "0"]


@pytest.mark.parametrize(
    "call", [lambda w: w.record(Gifts), lambda w: w.add_grid(Floor, (1, 1)), lambda w: w.add_space(Crowd)]
)
def test_what_no_command_can_do_is_sent_between_steps(call):
    @ecs.processor(compiled=False)
    def meddle(world: ecs.World):
        call(world)

    world = ecs.World()
    world.add_processors(meddle)
    with pytest.raises(ecs.ProcessorError, match="do it between steps"):
        world.step(dt=1)
