"""Archetypes and shared values that nothing uses are freed, and nothing else is."""

import gc
import weakref

import numpy as np
import pytest

import ecs
from ecs import Commands, Entity, Lookup, Write, i32
from ecs.storage import archetypes
from tests.ecs.kinds import Flag, Mass, Pack, Team, values


class Stage(ecs.ConstSharedFragment):
    value: i32 = 0


class Visits(ecs.Fragment):
    count: i32 = 0
    mass_seen: i32 = 0


@ecs.processor
def move_on(entity: Entity, stage: Stage, visits: Write[Visits], masses: Lookup[Mass], commands: Commands):
    visits.count += 1
    visits.mass_seen += masses[entity].value
    commands.set(entity, Stage(stage.value + 10))


def wandering(count=10):
    world = ecs.World(chunk_bytes=1024)
    entities = world.spawn(count, Stage(np.arange(count)), Mass(np.arange(count)), Visits)
    world.add_processors(move_on)
    return world, entities


def visit(world, entity, teams):
    for number in teams:
        world.set(entity, Team(number))


def test_memory_stays_flat_while_shared_values_come_and_go():
    world, entities = wandering()
    query, totals = world.query(Stage), []
    for _ in range(8):
        world.step(1.0, steps=50)
        totals.append(world.memory().total)
        assert len(world._storage.archetypes.known) < 600 and len(world._storage.archetypes.shared_values) < 1200
        assert list(query.entities()) == list(entities)
    assert max(totals[4:]) <= max(totals[:4])
    assert values(world, entities, Stage) == list(range(4000, 4010))
    assert world.get(entities, Visits).tolist() == [(400, 400 * i) for i in range(10)]


@pytest.mark.filterwarnings("ignore::ecs.EmptyChunksWarning")
def test_a_step_that_frees_as_many_archetypes_as_it_makes_misses_nobody():
    world, entities = wandering(300)
    world.remove_processors(move_on)
    world.set(entities, Stage(np.arange(300) * 1000))
    world.add_processors(move_on)
    world.step(1.0, steps=6)
    assert world._storage.archetypes.freeings >= 3
    assert set(world.get(entities, Visits).count.tolist()) == {6}


def test_the_rest_keep_their_order_and_their_values():
    world, stayers = ecs.World(chunk_bytes=1024), []
    (rover,) = world.spawn(1, Team(-1), Flag)
    for number in range(700):
        world.set(rover, Team(number))
        if number % 100 == 50:
            stayers += list(world.spawn(1, Team(-number), Mass(number), Pack(np.zeros(5, Pack._item_.dtype))))
    assert world._storage.archetypes.freeings
    assert list(world.query(Mass).entities()) == stayers
    assert values(world, stayers, Team) == [-each for each in values(world, stayers)] == list(range(-50, -700, -100))
    assert world.get(stayers, Pack).lengths.tolist() == [5] * 7


def test_a_shared_value_stays_if_it_was_written_or_is_held():
    world = ecs.World(chunk_bytes=1024)
    (rover,) = world.spawn(1, Team(-3))
    seen_in_a_chunk = next(iter(world.query(Team).chunks()))[Write[Team]]
    world.shared(Team(-1)).value = 77
    held, forgotten = world.shared(Team(-2)), weakref.ref(world.shared(Team(-4)))
    visit(world, rover, range(600))
    gc.collect()
    assert forgotten() is None and world.shared(Team(-2)) is held
    held.value, seen_in_a_chunk.value = 88, 99
    del held, seen_in_a_chunk
    visit(world, rover, range(600, 1200))
    assert [world.shared(Team(key)).value for key in (-1, -2, -3, -4)] == [77, 88, 99, -4]


def test_values_that_no_entity_ever_had_are_freed():
    world = ecs.World()
    for number in range(2000):
        world.shared(Stage(number))
    assert world.memory().shared_values <= 256 * 8


def test_a_loaded_world_and_a_clone_free_at_the_same_moments(tmp_path):
    """An archetype that is needed again is swept last if it was freed, and in its old place if not."""
    world = ecs.World(chunk_bytes=1024)
    (rover,) = world.spawn(1, Team(0))
    (stayer,) = world.spawn(1, Team(-1))
    visit(world, rover, range(400))
    world.save(tmp_path / "saved")
    worlds, orders = [world, ecs.World.load(tmp_path / "saved", [Team]), world.clone()], set()
    for number in range(400, 700):
        for each in worlds:
            visit(each, rover, [number, 0])
        assert len({tuple(each.query(Team).entities()) for each in worlds}) == 1
        orders.add(tuple(world.query(Team).entities()))
    assert orders == {(rover, stayer), (stayer, rover)}


def test_archetypes_with_no_shared_value_are_freed_with_their_layouts(monkeypatch):
    monkeypatch.setattr(archetypes, "MANY_EMPTY_WITHOUT_VALUES", 256)
    parts = [type(f"Part{i}", (ecs.Fragment,), {"__annotations__": {"value": i32}}) for i in range(10)]
    world = ecs.World(chunk_bytes=1024)
    rovers = world.spawn(3, Mass([1, 2, 3]))
    twin = world.clone()
    for turn in range(1, 1024):  # A Gray code: every combination, one change at a time.
        part = parts[(turn & -turn).bit_length() - 1]
        world.remove(rovers, part) if world.has(rovers[0], part) else world.add(rovers, part(turn))
    assert len(world._storage.archetypes.compositions) < 600
    assert (values(world, rovers), values(world, rovers, parts[9])) == ([1, 2, 3], [512] * 3)
    twin.add(rovers[1], Flag)
    assert values(twin, rovers) == [1, 2, 3]
