"""`propagate_transforms` against composing `Vec3` and `Quat` one entity at a time."""

import numpy as np
import pytest

import ecs
from ecs import ChildOf, Entity, Quat, Transform, Vec3, WorldTransform
from ecs.parameters.interplay import hierarchy
from tests.ecs.kinds import Flag, Mass


def random_transforms(rng, count):
    rotations = rng.normal(size=(count, 4))
    rotations /= np.linalg.norm(rotations, axis=1, keepdims=True)
    return Transform(rng.uniform(-1, 1, (count, 3)), rotations, rng.uniform(0.5, 1.5, (count, 3)))


def expected(world, entity, known):
    if entity not in known:
        has = world.inspect(entity)
        own = has.get(Transform, Transform())
        position, rotation, scale = Vec3(own.position), Quat(own.rotation), Vec3(own.scale)
        if ChildOf in has:
            above = expected(world, has[ChildOf].target, known)
            position = above.position + above.rotation.rotate(above.scale * position)
            rotation, scale = above.rotation * rotation, above.scale * scale
        known[entity] = WorldTransform(position, rotation, scale)
    return known[entity]


def check(world, entities):
    known = {}
    for entity in entities:
        found, wanted = world.get(entity, WorldTransform), expected(world, entity, known)
        for field in ("position", "rotation", "scale"):
            assert np.allclose(found[field], wanted[field], rtol=1e-4, atol=1e-4)


def step_and_check(world):
    world.step(dt=1.0)
    check(world, world.query(WorldTransform).entities())


def forest(rng, count, **settings):
    """Parents lie both before and after their children."""
    world = ecs.World(**settings)
    entities = world.spawn(count, random_transforms(rng, count), WorldTransform, Mass(rng.integers(99, size=count)))
    ranked = entities[np.argsort(np.arange(count) + rng.normal(0, 5, count))]
    ranks = np.flatnonzero(rng.random(count) < 0.9)[1:]
    world.add(ranked[ranks], ChildOf(ranked[np.maximum(ranks - rng.geometric(0.2, len(ranks)), 0)]))
    world.add_processors(ecs.propagate_transforms)
    return world, entities


@pytest.mark.parametrize("max_rows", [5, None])
def test_it_follows_every_change_of_structure(max_rows):
    rng = np.random.default_rng(4)
    world, entities = forest(rng, 70, max_rows=max_rows)

    def some(cls=None):
        living = (world.query(cls) if cls else world.query()).entities()
        return living[rng.integers(len(living), size=6)]

    changes = [
        lambda: world.set(some(), random_transforms(rng, 6)),
        lambda: world.sort(Mass),
        lambda: world.set(some(ChildOf), ChildOf(world.query(none_of=[ChildOf]).entities()[0])),
        lambda: world.add(some(), Flag),
        lambda: world.remove(some(), WorldTransform),
        lambda: world.remove(world.query(none_of=[WorldTransform]).entities()[::2], Transform),
        lambda: world.remove(some(), Transform),
        lambda: world.add(world.query(none_of=[Transform]).entities(), Transform(position=(1, 2, 3))),
        lambda: world.spawn(6, WorldTransform, ChildOf(some())),
        lambda: world.destroy(entities[-3:]),
        lambda: world.remove(some(), ChildOf),
        world.compact,
        lambda: world.spawn(3000),
        lambda: world.spawn(2, random_transforms(rng, 2), WorldTransform),
        lambda: world.destroy(world.query().entities()),
    ]
    step_and_check(world)
    for change in changes:
        change()
        step_and_check(world)


def test_threads_and_a_clone_give_the_same_bits(two_threads, watch_threads):
    worlds, threads_used = [], watch_threads(hierarchy, "compose_tasks")
    for threads in (1, two_threads):
        rng, world = np.random.default_rng(5), ecs.World(max_rows=256, threads=threads)
        level = world.spawn(9000, random_transforms(rng, 9000), WorldTransform)
        for _ in range(4):
            parents = level[rng.integers(9000, size=9000)]
            level = world.spawn(9000, random_transforms(rng, 9000), WorldTransform, ChildOf(parents))
        world.add_processors(ecs.propagate_transforms)
        worlds += [world, world.clone()]
    for world in worlds:
        world.step(dt=1.0)
        assert threads_used() == set(range(world.threads))
    assert len({world.digest() for world in worlds}) == 1
    check(world, level[::500])


def test_tasks_done_side_by_side_give_the_bits_of_one_at_a_time():
    results = []
    for settings in ({"max_rows": 100}, {"chunk_bytes": 2**22}):  # In the second, a level is one task.
        rng, world = np.random.default_rng(6), ecs.World(**settings)
        entities = world.spawn(30_000, random_transforms(rng, 30_000), WorldTransform)
        children = np.flatnonzero(np.arange(30_000) % 6)
        world.add(entities[children], ChildOf(entities[children - rng.integers(1, children % 6 + 1)]))
        world.remove(entities[::97], WorldTransform)
        world.add_processors(ecs.propagate_transforms)
        world.step(dt=1.0)
        results.append(world.get(entities[world.has(entities, WorldTransform)], WorldTransform))
    assert np.array_equal(*results)
    check(world, entities[1:60])


@pytest.mark.parametrize("order", [1, -1])
def test_a_chain_a_million_deep(order):
    world = ecs.World()
    chain = world.spawn(1_000_000, Transform(position=(1, 0, 0)), WorldTransform)[::order]
    world.add(chain[1:], ChildOf(chain[:-1]))
    world.add_processors(ecs.propagate_transforms)
    world.step(dt=1.0)
    assert np.array_equal(world.get(chain, WorldTransform).position[:, 0], np.arange(1, 1_000_001))


def test_later_processors_see_the_change():
    seen = []

    @ecs.processor(phase="post_update", after=ecs.propagate_transforms, changed=[WorldTransform], compiled=False)
    def look(entity: Entity, placed: WorldTransform):
        seen.append(placed.position.x)

    world = ecs.World()
    (entity,) = world.spawn(1, WorldTransform)
    world.add_processors(look, ecs.propagate_transforms)
    for x in (1, 2):
        world.set(entity, Transform(position=(x, 0, 0)))
        world.step(dt=1.0)
    assert seen == [1, 2]


def test_relations_and_a_hierarchy_with_the_jit_off(run_python):
    program = """
        import numpy as np

        from tests.ecs.relations import test_hierarchy, test_related, test_relations

        test_hierarchy.step_and_check(test_hierarchy.forest(np.random.default_rng(1), 40, max_rows=8)[0])
        test_relations.test_placeholders_can_be_sources_and_targets()
        test_relations.test_child_of_refuses_a_cycle()
        world = test_related.ecs.World()
        entities = world.spawn(20)
        world.add(entities[np.random.default_rng(1).permutation(20)], test_related.Hunts(entities[0]))
        world.add(entities[0], test_related.Census(entities[0]))
        world.add_processors(test_related.CENSUS[True])
        world.step(dt=1.0)
        census = world.get(entities[0], test_related.Census)
        print(census.count, census.last == entities[-1], test_relations.related(world, entities[0]) == list(entities))
    """
    assert run_python(program, NUMBA_DISABLE_JIT=1) == "20 True True\n"
