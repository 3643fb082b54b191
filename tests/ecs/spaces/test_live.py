"""In a random order, each entity finds the others where the earlier ones left them."""

import numpy as np
import pytest

import ecs
from ecs import Lookup, Vec2, Write, i64
from tests.ecs.spaces.reference import SIDE, Flat, Plane, Room, Rooms, Weight, nearest_first, scatter

RADIUS = 4.0


class Hop(ecs.Fragment):
    by: Vec2
    to_room: i64


class Saw(ecs.Fragment):
    turn: i64
    weight: i64
    in_order: i64
    closest: i64


class Turns(ecs.Resource):
    taken: i64 = 0


def hopper(space, compiled):
    """Each one looks, makes its nearest heavier and pushes it, and then hops."""

    def hop(
        at: Write[Flat],
        room: Write[Room],
        hop: Hop,
        saw: Write[Saw],
        others: space,
        places: Write[Lookup[Flat]],
        weights: Write[Lookup[Weight]],
        turns: Write[Turns],
    ):
        saw.turn, saw.weight, saw.closest = turns.taken, 0, 0
        turns.taken += 1
        for other in others.within(at, RADIUS):
            saw.weight += other.weight.value
            saw.in_order = (saw.in_order * 31 + other.entity.index) % 1_000_003
        for other in others.nearest(at):
            saw.closest = other.entity.index
            weights[other.entity].value += 1
            places[other.entity].value += Vec2(0.25, 0.0)
        at.value += hop.by
        room.number = hop.to_room

    return ecs.processor(hop, parallel=False, order="random", compiled=compiled)


HOP, HOP_ROOMS = hopper(Plane, compiled=True), hopper(Rooms, compiled=True)


def hopping_world(processor, space, count, stride, wrap, rooms=1, leavers=0.0):
    random, world = np.random.default_rng(count), ecs.World(max_rows=300)
    room = random.integers(0, rooms, count)
    hops = Hop(random.normal(0, stride, (count, 2)), np.where(random.random(count) < leavers, room + 1, room))
    handles = world.spawn(count, Flat(scatter("even", count, 2, random)), Weight, Room(room), hops, Saw)
    world.add_space(space, wrap=wrap)
    world.add_resource(Turns)
    world.add_processors(processor)
    return world, handles


def step_and_replay(world, handles, wrap):
    points, weights = world.get(handles, Flat).value.copy(), world.get(handles, Weight).value.copy()
    rooms, hops = world.get(handles, Room).number.copy(), world.get(handles, Hop)
    world.step(dt=1.0)
    saw = world.get(handles, Saw)
    for row in np.argsort(saw.turn):
        mates = (rooms == rooms[row]) & (np.arange(len(points)) != row)
        near = nearest_first(points, points[row], RADIUS, wrap, mates)
        closest = (near if len(near) else nearest_first(points, points[row], np.inf, wrap, mates))[:1]
        assert (saw.weight[row], saw.closest[row]) == (weights[near].sum(), sum(closest + 1))
        weights[closest] += 1
        points[closest, 0] += 0.25
        points[row] += hops.by[row]
        rooms[row] = hops.to_room[row]
    assert (world.get(handles, Flat).value == points).all()


@pytest.mark.parametrize("wrap", [None, (SIDE, SIDE)])
@pytest.mark.parametrize(("count", "stride"), [(150, 5.0), (700, 0.5), (700, 6.0), (700, 100.0)])
def test_small_steps_and_long_leaps(count, stride, wrap):
    world, handles = hopping_world(HOP, Plane, count, stride, wrap)
    world.step(dt=1.0)
    step_and_replay(world, handles, wrap)


@pytest.mark.parametrize(("count", "rooms", "leavers"), [(60, 8, 0.3), (1100, 2, 0.005)])
def test_entities_that_change_arena(count, rooms, leavers):
    step_and_replay(*hopping_world(HOP_ROOMS, Rooms, count, 10.0, None, rooms, leavers), None)


def test_a_python_processor():
    step_and_replay(*hopping_world(hopper(Plane, compiled=False), Plane, 40, 10.0, None), None)


def test_a_turn_may_touch_an_entity_that_is_newer_than_the_index():
    @ecs.processor(parallel=False, order="random", compiled=False)
    def nudge(at: Write[Flat], hop: Hop, others: Plane):
        at.value += Vec2(others.count(at, np.inf), 0)

    world = ecs.World()
    world.spawn(2, Flat, Weight, Hop)
    world.add_processors(nudge)
    world.step(dt=1.0)
    world.space(Plane).count((0, 0), 1)
    newest = world.spawn(200_000, Flat)[-1]
    world.add(newest, Hop)
    world.step(dt=1.0)
    assert world.get(newest, Flat).value == (2, 0)


def test_a_clone_and_a_loaded_world_find_neighbours_in_the_same_order(tmp_path):
    world, _ = hopping_world(HOP, Plane, 900, 6.0, (SIDE, SIDE))
    world.step(dt=1.0, steps=2)
    world.save(tmp_path / "world")
    loaded = ecs.World.load(tmp_path / "world", elements=[Flat, Weight, Room, Hop, Saw, Turns])
    loaded.add_processors(HOP)
    worlds = [world, world.clone(), loaded]
    for each in worlds:
        each.step(dt=1.0, steps=2)
    assert len({each.digest() for each in worlds}) == 1


def test_a_hop_to_nowhere_names_the_entity():
    world, handles = hopping_world(HOP, Plane, 20, 1.0, None)
    world.set(handles[4], Hop(Vec2(np.nan, 0.0)))
    with pytest.raises(ecs.ProcessorError, match=r"Entity\(index=5, serial=1\) .* not finite"):
        world.step(dt=1.0)
