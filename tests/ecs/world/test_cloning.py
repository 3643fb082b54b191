"""A clone is independent of its original, goes on like it, and compiles nothing."""

import gc
import threading

import numpy as np
import pytest

import ecs
from ecs import ChildOf, StructuralChangeError, Write
from tests.ecs.kinds import Burn, Flag, Mass, Note, Shield, Team, values
from tests.ecs.snapshots import everything as e


class Trail(ecs.Buffer[ecs.i64]):
    pass


class Heights(ecs.Resource):
    whole: np.ndarray
    tail: np.ndarray

    def __init__(self, count):
        whole = np.arange(count, dtype=np.float32)
        super().__init__(whole, whole[2:])


def busy():
    world = e.build()
    world.add_processors(e.wander)
    world.step(0.25, steps=2)
    return world


def test_it_goes_on_bit_for_bit_and_leaves_the_original_alone():
    world, unwatched = busy(), busy()
    before, twin = world.digest(), world.clone()
    assert twin.digest() == before and twin.schedule().order == world.schedule().order
    twin.step(0.25, steps=20)
    twin.shared(e.Squad(1)).morale += 1
    twin.resource(e.Terrain).heights[0, 0] += 1
    assert world.digest() == before
    twin.shared(e.Squad(1)).morale -= 1
    twin.resource(e.Terrain).heights[0, 0] -= 1
    for each in (world, unwatched):
        each.step(0.25, steps=20)
    assert world.digest() == twin.digest() == unwatched.digest() != before
    assert world.query(e.Seen).read(e.Seen).pokes.any()


def test_neither_cloning_nor_the_clones_steps_compile():
    world = busy()
    world.add(world.spawn(2, Trail(range(99))), ChildOf(world.spawn(1)[0]))
    world.step(0.25, steps=20)
    compiled = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("numba.core.dispatcher.Dispatcher.compile", lambda *arguments: compiled.append(arguments))
        patch.setattr("numba.core.codegen.JITCPUCodegen._add_module", lambda *arguments: compiled.append(arguments))
        world.clone().clone().step(0.25, steps=5)
    assert not compiled


@pytest.mark.parametrize(("chunk_bytes", "count"), [(1024, 3000), (131_072, 30), (131_072, 40_000)])
def test_it_outlives_its_original(chunk_bytes, count):
    world = ecs.World(chunk_bytes)
    lengths = np.arange(count) % 20
    entities = world.spawn(count, Mass(np.arange(count)), Shield, Trail.ragged(np.arange(lengths.sum()), lengths))
    world.add(entities[::3], Team(np.arange(len(entities[::3])) % 2))
    world.add(entities[::7], Burn(9))
    world.add(entities[1:], ChildOf(entities[0]))
    world.disable(entities[::2], Shield)
    world.destroy(entities[5::11])
    before, twin = world.digest(), world.clone()
    world.set(world.query(Trail).entities(), Trail(range(50)))
    del world
    gc.collect()
    assert twin.digest() == before
    assert twin.get(entities[19], Trail).tolist() == list(range(171, 190))
    twin.destroy(entities[0])
    assert len(twin) == twin.memory().buffers == 0


def test_views_of_the_original_hold_no_memory_of_the_clone():
    world = ecs.World(chunk_bytes=1024)
    entities = world.spawn(200, Mass)
    views = [chunk[Write[Mass]] for chunk in world.query(Mass).chunks()]
    world.destroy(entities)
    twin = world.clone()
    twin.spawn(200, Mass(1))
    views[0].value[:] = 5
    assert set(twin.query(Mass).read(Mass).value.tolist()) == {1}
    assert twin.memory().pooled_chunks < 1024


def test_settings_and_the_clock_are_kept():
    world = ecs.World(512, 3, seed=-7, threads=1, strict=True, phases=["only"])
    world.step(0.5, steps=3)

    @ecs.processor(compiled=False, phase="only")
    def kill_twice(entity: ecs.Entity, commands: ecs.Commands):
        commands.destroy(entity)
        commands.destroy(entity)

    twin = world.clone()
    twin.spawn(4, Flag)
    assert (twin.threads, twin.time, twin.memory().archetypes[0].capacity) == (1, world.time, 3)
    twin.add_processors(kill_twice)
    assert world.schedule().order == []
    with pytest.raises(ecs.DeadEntityError):
        twin.step(1.0)


def test_observers_come_along_and_are_not_fired_by_cloning():
    seen = []

    @ecs.observer(added=Mass, compiled=False)
    def welcome(mass: Mass):
        seen.append(mass.value)

    world = ecs.World()
    world.add_processors(welcome)
    first = world.spawn(1, Mass(1))
    twin = world.clone()
    twin.add(twin.spawn(1), Mass(2))
    assert (seen, values(twin, first), len(world)) == ([1, 2], [1], 1)


def test_objects_are_copied_deeply_and_stay_one():
    world, things = ecs.World(), [[1]]
    first, second, third = (world.build().add(Note(value)).commit() for value in (things, things, world))
    twin = world.clone()
    twin.get(first, Note).value[0].append(2)
    assert (things, twin.get(second, Note).value) == ([[1]], [[1, 2]])
    assert twin.get(third, Note).value is twin
    world.set(first, Note(threading.Lock()))
    with pytest.raises(TypeError, match=r"cannot clone the object in Note\.value.*__deepcopy__"):
        world.clone()


def test_arrays_that_share_memory_still_do():
    world = ecs.World()
    original = world.add_resource(Heights(4))
    copied = world.clone().resource(Heights)
    copied.whole[3] = 9
    assert (copied.tail.tolist(), original.tail.tolist()) == ([2, 9], [2, 3])


def test_it_is_refused_while_processors_run():
    @ecs.processor(compiled=False)
    def copy(world: ecs.World):
        world.clone()

    world = ecs.World()
    world.add_processors(copy)
    with pytest.raises(ecs.ProcessorError) as caught:
        world.step(1.0)
    assert isinstance(caught.value.__cause__, StructuralChangeError)
