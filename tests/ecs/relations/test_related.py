"""`Related`, and relations in compiled processors, snapshots and clones."""

from collections import defaultdict

import numba
import numpy as np
import pytest

import ecs
from ecs import ChildOf, Commands, Entity, Related, Write, i64
from ecs.schedule import stage
from tests.ecs.relations.test_relations import Feeds, Follows, Hunts
from tests.ecs.snapshots.files import Opened


class Census(ecs.Fragment):
    about: Entity = Entity()
    count: i64 = 0
    order: i64 = 0
    last: Entity = Entity()
    includes_me: bool = False
    thread: i64 = 0


def take_census(entity: Entity, census: Write[Census], hunters: Related[Hunts]):
    sources = hunters.of(census.about)
    census.count, census.order, census.includes_me = hunters.count(census.about), 0, entity in sources
    for source in sources:
        census.order = (census.order * 31 + source.index + source.serial) % 1_000_003
    if sources:
        census.last = sources[-1] if entity.index % 2 else sources[len(sources) - 1]
    census.thread = numba.get_thread_id()


CENSUS = {compiled: ecs.processor(take_census, compiled=compiled) for compiled in (True, False)}


@pytest.mark.parametrize(("compiled", "threads"), [(True, 1), (True, 2), (False, 1)])
def test_related_agrees_with_a_scan(two_threads, compiled, threads):
    world, rng = ecs.World(max_rows=8, threads=threads), np.random.default_rng(2)
    world.destroy(world.spawn(50))
    entities = world.spawn(250 if compiled else 100, Census)
    world.add_processors(CENSUS[compiled])
    for _ in range(2):
        living = entities[world.is_valid(entities)]
        world.add(living[rng.permutation(len(living))], Hunts(living[rng.geometric(0.3, len(living))]))
        world.destroy(living[1])
        living = np.delete(living, 1)
        late = world.spawn(1000)[-1]  # Its slot is newer than the links.
        about = [[Entity(), late, Entity(2**31 + 5, 1), *entities[:12]][i] for i in rng.integers(15, size=len(living))]
        world.set(living, Census(about))
        world.step(dt=1.0)

        hunters = sorted(world.query(Hunts).entities(), key=lambda entity: entity.index)
        by_target = defaultdict(list)
        for hunter, target in zip(hunters, world.get(hunters, Hunts).target, strict=True):
            by_target[target].append(hunter)
        for entity, census in zip(living, world.get(living, Census), strict=True):
            sources, order = by_target[census.about], 0
            for source in sources:
                order = (order * 31 + source.index + source.serial) % 1_000_003
            assert (census.count, census.order, census.includes_me) == (len(sources), order, entity in sources)
            assert census.last == (sources or [Entity()])[-1]
    assert set(world.query(Census).read(Census).thread.tolist()) == set(range(threads))


@pytest.mark.parametrize("compiled", [True, False])
def test_an_index_past_the_sources_raises(compiled):
    @ecs.processor(compiled=compiled)
    def first_child(entity: Entity, children: Related[ChildOf]):
        children.of(entity)[0]

    world = ecs.World()
    world.spawn(1)
    world.add_processors(first_child)
    with pytest.raises(ecs.ProcessorError) as raised:
        world.step(dt=1.0)
    assert isinstance(raised.value.__cause__, IndexError)


def by_record(entity: Entity, hunts: Write[Hunts]):
    hunts.target = entity


def by_field(entities: ecs.Column[Entity], column: Write[ecs.Column[Hunts]]):
    column.target[0] = entities[0]


def by_row(entities: ecs.Column[Entity], column: Write[ecs.Column[Hunts]]):
    column[0] = Hunts(entities[0])


def by_lookup(entity: Entity, lookup: Write[ecs.Lookup[Hunts]]):
    lookup[entity].target = entity


def by_replacing(entity: Entity, lookup: Write[ecs.Lookup[Hunts]]):
    lookup[entity] = Hunts(entity)


@pytest.mark.parametrize("function", [by_record, by_field, by_row, by_lookup, by_replacing])
@pytest.mark.parametrize("compiled", [True, False])
def test_no_processor_writes_a_target(function, compiled):
    world = ecs.World()
    (prey,) = world.spawn(1)
    (wolf,) = world.spawn(1, Hunts(prey))
    with pytest.raises((ecs.CompileError, ecs.ProcessorError), match=r"commands\.set|read-only"):
        world.add_processors(ecs.processor(function, compiled=compiled, parallel=False, all_of=[Hunts]))
        world.step(dt=1.0)
    assert world.get(wolf, Hunts).target == prey


@pytest.mark.parametrize("annotation", [Related, Related[Census], Related[ecs.Relation]])
def test_related_needs_a_relation(annotation):
    def wrong(related: annotation):
        pass

    with pytest.raises(ecs.CompileError, match=r"Related\[ecs.ChildOf\]"):
        ecs.processor(wrong)


@ecs.processor
def churn(entity: Entity, hunts: Write[Hunts], children: Related[ChildOf], random: ecs.Random, commands: Commands):
    hunts.hunger += children.count(hunts.target)
    luck = random.uniform()
    if luck < 0.02:
        commands.destroy(entity)
    elif luck < 0.2:
        commands.spawn(ChildOf(hunts.target), Hunts(entity), Follows(entity))
    elif luck < 0.3:
        commands.add(hunts.target, ChildOf(entity))
    elif luck < 0.35:
        commands.add(entity, Feeds(hunts.target))


def test_threads_snapshots_and_clones_give_one_history(two_threads, watch_threads, tmp_path):
    def begun(threads):
        world = ecs.World(max_rows=16, threads=threads)
        entities = world.spawn(1000)
        world.add(entities[::-1], Hunts(entities[np.random.default_rng(3).integers(300, size=1000) ** 2 // 300]))
        world.add_processors(churn)
        world.step(dt=1.0, steps=4)
        return world

    threads_used = watch_threads(stage, "run_lane")
    world = begun(1)
    assert threads_used() == {0}
    world.save(tmp_path / "world")
    loaded = ecs.World.load(tmp_path / "world", elements=[Feeds, Follows, ChildOf, Hunts])
    loaded.add_processors(churn)
    with ecs.on_compile(pytest.fail):
        twin = world.clone()
    worlds = [world, loaded, twin, begun(two_threads)]
    assert threads_used() == {0, 1}
    for each in worlds:
        each.step(dt=1.0, steps=6)
    assert len({each.digest() for each in worlds}) == 1
    assert world.dropped and world.query(Hunts, ChildOf).count()
    for cls in (Hunts, Follows, Feeds, ChildOf):
        assert world.is_valid(world.query(cls).read(cls).target).all()


@pytest.mark.parametrize(
    ("target", "problem"), [(0, "not alive"), (2 + (1 << 32), "cycle of ChildOf"), (3 + (1 << 32), "not alive")]
)
def test_a_snapshot_whose_relations_are_broken_is_refused(tmp_path, target, problem):
    world = ecs.World()
    (parent,) = world.spawn(1)
    world.spawn(1, ChildOf(parent))
    world.destroy(world.spawn(1))
    world.save(tmp_path / "world")
    opened = Opened(tmp_path / "world")
    opened.put(opened["ChildOf"]["values"], np.int64, 0, target)
    with pytest.raises(ecs.SnapshotError, match=problem):
        ecs.World.load(opened.write(tmp_path / "world"), elements=[ChildOf])


def test_an_inspection_shows_both_directions():
    world = ecs.World()
    (prey,) = world.spawn(1)
    wolves = world.spawn(2, Hunts(prey))
    assert "Hunts of 2 entities  [points here]" in repr(world.inspect(prey))
    assert f"Hunts(target={prey}, hunger=1)  [relation]" in repr(world.inspect(wolves[0]))
