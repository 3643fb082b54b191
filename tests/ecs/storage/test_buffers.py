"""Buffers from Python: as values, in the world, and on the heap."""

import gc
import pickle
import tracemalloc
from copy import copy

import numpy as np
import pytest

import ecs
from ecs import Entity, Vec2, Write, i32
from tests.ecs import script
from tests.ecs.kinds import Flag, Link, Mass, Pack
from tests.ecs.script import ADD, ADD_CLASS, DESTROY, EARLIER, LATEST, REMOVE, SET, SPAWN, flush


class Trail(ecs.Buffer[i32]):
    pass


class Path(ecs.Buffer[Vec2]):
    pass


class Words(ecs.Buffer[ecs.Name], inline=0):
    pass


def lists(batch):
    return [each.tolist() for each in batch]


def test_a_value_is_a_list_whose_items_are_copies():
    path = Path([(1, 2), Vec2(3, 4)])
    first = path[0]
    first.x = 9
    path[-1].y += 1
    path.insert(0, (0, 0))
    assert list(path) == [(0, 0), (1, 2), (3, 5)]
    assert (path.pop(1), len(path), Vec2(3, 5) in path) == ((1, 2), 2, True)
    assert pickle.loads(pickle.dumps(path)) == copy(path) == Path([(0, 0), (3, 5)]) != Path()
    words = Words.ragged(["a", "b", "c"], [0, 3])
    assert pickle.loads(pickle.dumps(words)) == words


def test_a_store_into_an_item_lands_although_the_buffer_grew_meanwhile():
    def grow():
        for _ in range(1000):
            pack.append(Link())
        return 2

    pack = Pack([Link(1)])
    pack[0].value += grow()
    assert pack[0] == Link(3)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: Trail([1, 2])[2], IndexError, "index 2 is out of range for a Trail of 2"),
        (lambda: Trail([1, 2])[-3], IndexError, "out of range"),
        (lambda: Trail([1, 2])[:1], TypeError, "one integer"),
        (lambda: Trail().pop(), IndexError, "out of range"),
        (lambda: Trail([1]).insert(2, 0), IndexError, "out of range"),
        (lambda: Trail().append([1, 2]), TypeError, "is one i32"),
        (lambda: Trail(3), TypeError, "expected a list"),
        (lambda: Trail([0.5]), ValueError, "does not fit"),
        (lambda: Trail([[1], [2]]), ValueError, "use ragged"),
        (lambda: Trail.ragged([1, 2], [1]), ValueError, "add up to 1"),
        (lambda: Trail.ragged([1], [2, -1]), ValueError, "zero or more"),
        (lambda: Trail.ragged([], [2**62] * 4), ValueError, "add up to"),
        (lambda: Trail.ragged([1], [1]).append(2), TypeError, "is a batch"),
        (lambda: ecs.World().spawn(3, Trail.ragged([1], [1])), ValueError, "1 lengths, for 3 entities"),
        (lambda: ecs.World().spawn(10**7, Trail(np.zeros(10**6, np.int32))), MemoryError, "this machine has"),
        (lambda: ecs.World().set(Entity(), np.arange(3)), TypeError, "give it to its class"),
        (lambda: type("Bad", (ecs.Fragment,), {"__annotations__": {"trail": Trail}}), TypeError, "element of its own"),
        (lambda: ecs.World().sort(Trail), TypeError, "is a buffer"),
        (lambda: type("Bad", (ecs.Buffer,), {}), TypeError, "needs the type of its items"),
    ],
)
def test_a_mistake_is_explained(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_get_gives_copies_and_a_batch_goes_back_as_it_came():
    world = ecs.World()
    entities = world.spawn(3, Trail.ragged(np.arange(41), [1, 0, 40]), Path([(1, 2)]), Words(["a"]))
    world.get(entities[0], Trail)[0] = 7
    world.set(entities, world.get(entities[::-1], Trail))
    assert lists(world.get(entities, Trail)) == [list(range(1, 41)), [], [0]]
    assert world.get(entities[2], Path).tolist() == [[1, 2]]
    assert "Trail([0])  [buffer]" in repr(world.inspect(entities[2]))
    table = world.query(Trail, Path, Words).to_pandas()
    assert table[["Trail", "Path", "Words"]].iloc[2].tolist() == [[0], [[1, 2]], ["a"]]
    assert world.query(Trail).to_arrow()["Trail"].to_pylist()[1:] == [[], [0]]


def test_a_chunk_gives_a_read_only_copy_and_never_an_address():
    world = ecs.World()
    entities = world.spawn(2, Trail(range(100)))
    (chunk,) = world.query(Trail).chunks()
    kept = chunk[Trail]
    with pytest.raises(ValueError, match="read-only"):
        kept[0][0] = 1
    with pytest.raises(TypeError, match=r"use query\.write"):
        chunk[Write[Trail]]
    world.destroy(entities)
    assert lists(kept) == [list(range(100))] * 2
    with pytest.raises(ecs.DeadEntityError):
        chunk[Trail]


def test_each_way_to_write_counts_as_a_change():
    @ecs.processor(changed=[Trail], compiled=False)
    def notice(entity: Entity):
        seen.append(world.time.step)

    world, seen = ecs.World(), []
    entity = world.build().add(Trail).commit()
    world.add_processors(notice)
    for change in (world.query(Trail).write, lambda cls, value: world.set(entity, value)):
        world.step(dt=1, steps=2)
        change(Trail, Trail([1]))
    world.step(dt=1, steps=2)
    assert seen == [0, 2, 4]


@pytest.mark.parametrize("recorder", [script.FIRST, script.IN_PYTHON], ids=["compiled", "python"])
def test_commands_take_effect_in_order_and_placeholders_in_items_are_replaced(recorder):
    world = ecs.World()
    emptied, replaced, kept = world.spawn(3, script.element_of(Pack, 4, Entity()))
    flush(
        world,
        *[(SET, emptied, Pack, 3), (REMOVE, emptied, Pack), (ADD_CLASS, emptied, Pack)],
        *[(ADD, replaced, Flag), (SET, replaced, Pack, 13), (SET, replaced, Pack, 11)],
        (ADD_CLASS, kept, Pack),
        *[(SPAWN,), (SPAWN, Entity(), Link), (ADD, EARLIER, Pack, 3, LATEST)],
        recorder=recorder,
    )
    assert [world.get(each, Pack).value.tolist() for each in (emptied, replaced, kept)] == [[], [11], [4, 5, 6, 7]]
    (child,) = world.query(Link).entities()
    (parent,) = set(world.query(Pack).entities()) - {emptied, replaced, kept}
    assert list(world.get(parent, Pack).target) == [child] * 3


def test_short_ones_take_no_memory_and_long_ones_are_counted():
    world = ecs.World()
    entities = world.spawn(10, Trail(range(14)))
    assert (world.memory().buffers, world.memory().fragments) == (0, 640)
    world.set(entities[:3], Trail(range(15)))
    assert world.memory().buffers == 3 * 15 * 4


ENDINGS = {
    "destroy": lambda world, entities: world.destroy(entities),
    "remove": lambda world, entities: world.remove(entities, Pack),
    "set": lambda world, entities: world.set(entities, Pack()),
    "write": lambda world, entities: world.query(Pack).write(Pack, Pack()),
    "destroy after a move": lambda world, entities: flush(
        world, *[(each, e, Mass) for e in entities for each in (ADD, DESTROY)], recorder=script.IN_PYTHON
    ),
    "remove and add": lambda world, entities: flush(
        world, *[(each, e, Pack) for e in entities for each in (REMOVE, ADD_CLASS)], recorder=script.IN_PYTHON
    ),
    "the world's end": None,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_heap_is_given_back(ending):
    """The allocator's own record is asked, since the world cannot count what it has lost track of."""
    size, value = 9 * 10_007, Pack(Link(np.ones(10_007, int)))

    def blocks():
        return sum(trace.size == size and trace.domain == 0 for trace in tracemalloc.take_snapshot().traces)

    world = ecs.World(max_rows=4, threads=1)
    flush(world)
    world.spawn(1, Pack)
    tracemalloc.start()
    try:
        entities = world.spawn(10, value)
        assert blocks() == 10
        if ENDINGS[ending]:
            ENDINGS[ending](world, entities)
        else:
            del world
            gc.collect()
        assert blocks() == 0
    finally:
        tracemalloc.stop()


def test_when_memory_runs_out_the_world_is_left_whole(run_python):
    program = """
        import ecs
        from ecs.storage.buffers import slots
        from tests.ecs.kinds import Flag, Link, Pack

        @ecs.processor
        def replace(entity: ecs.Entity, pack: Pack, commands: ecs.Commands):
            commands.add(entity, Flag)
            commands.set(entity, Pack([Link(2)] * 3))

        @ecs.processor
        def extend(pack: ecs.Write[Pack]):
            pack.append(Link(3))

        world = ecs.World()
        entity = world.build().add(Pack([Link(1)] * 2)).commit()
        slots.reallocate = lambda address, size: 0
        for processors in ([], [replace], [extend]):
            world.add_processors(processors)
            try:
                world.step(dt=1) if processors else world.spawn(2, Pack([Link()] * 3))
            except (MemoryError, ecs.ProcessorError) as error:
                print(type(error.__cause__ or error).__name__, len(world), world.get(entity, Pack).value)
        print(world.has(entity, Flag))
    """
    assert run_python(program, NUMBA_DISABLE_JIT=1).splitlines() == ["MemoryError 1 [1 1]"] * 3 + ["True"]


def test_a_config_gives_items_and_a_spawner_deals_out_a_batch(tmp_path):
    (tmp_path / "guards.toml").write_text("[configs.guard.elements]\nPath = { items = [[1, 2], [3, 4]] }\n")
    guard = ecs.Catalog(Path).read(tmp_path / "guards.toml").configs["guard"]
    world, spawner = ecs.World(), ecs.Spawner({guard: 1, ecs.EntityConfig(Path([(5, 6)]), Pack([Link(3)])): 1})
    made = spawner.spawn(world, 4, Trail.ragged(range(6), [0, 1, 2, 3]))
    assert lists(world.get(made, Trail)) == [[], [0], [1, 2], [3, 4, 5]]
    assert sorted(lists(world.get(made, Path))) == [[[1, 2], [3, 4]]] * 2 + [[[5, 6]]] * 2
    with pytest.raises(ecs.ConfigError, match=r"items\[1\]"):
        ecs.EntityConfig(overrides={Trail: {"items": [1, True]}})
    with pytest.raises(ecs.ConfigError, match="given whole"):
        spawner.spawn(world, 1, overrides={Trail: {"items": [1]}})
