"""Relations never dangle, however they are made, changed or lost."""

import time

import numpy as np
import pytest

import ecs
from ecs import ChildOf, Commands, Entity, Write
from tests.ecs.kinds import Flag, Mass


class Hunts(ecs.Relation):
    hunger: ecs.i32 = 1


class Follows(ecs.Relation, sparse=True):
    pass


class Feeds(ecs.Relation, on_target_destroyed="destroy"):
    pass


class Carries(ecs.Relation, requires=[Mass]):
    pass


def flush(world, record):
    """One step, whose commands `record` gives."""

    @ecs.processor(compiled=False)
    def once(commands: Commands):
        record(commands)

    world.add_processors(once)
    try:
        world.step(dt=1.0)
    finally:
        world.remove_processors(once)


def related(world, entity, cls=Hunts):
    return list(world.related(entity, cls))


@pytest.mark.parametrize("cls", [Hunts, Follows, ChildOf])
def test_every_way_to_make_or_change_one_is_seen_from_its_target(cls):
    world = ecs.World()
    first, second = world.spawn(2)
    (spawned,), built, (added, commanded) = world.spawn(1, cls(first)), world.build().add(cls(first)), world.spawn(2)
    built = built.commit()
    world.add(added, cls(first))
    flush(world, lambda commands: commands.add(commanded, cls(first)))
    assert related(world, first, cls) == [spawned, added, commanded, built]

    world.set(built, cls(second))
    world.add(added, cls(second))
    flush(world, lambda commands: commands.set(spawned, cls(second)))
    assert (related(world, first, cls), related(world, second, cls)) == ([commanded], [spawned, added, built])

    world.query(cls).write(cls, cls(first))
    world.add(added, cls)  # A class keeps what is there.
    world.remove(spawned, cls)
    assert (related(world, first, cls), related(world, second, cls)) == ([added, commanded, built], [])


def test_targets_do_not_split_archetypes():
    world = ecs.World()
    world.spawn(100, Hunts(world.spawn(100)))
    assert len(list(world.query(Hunts).chunks())) == 1


def test_placeholders_can_be_sources_and_targets():
    world = ecs.World()
    doomed, old = world.spawn(2)

    def record(commands):
        commands.destroy(doomed)  # Its slot is the next to be taken.
        parent = commands.spawn(Mass(1))
        commands.spawn(Mass(2), ChildOf(parent))
        commands.add(old, ChildOf(parent))
        brief = commands.spawn()
        commands.spawn(Mass(3), ChildOf(brief))
        commands.destroy(brief)

    flush(world, record)
    parent, child = sorted(world.query(Mass).entities(), key=lambda entity: world.get(entity, Mass).value)
    assert (parent.index, len(world), world.dropped) == (doomed.index, 3, 0)
    assert related(world, parent, ChildOf) == [old, child]


@pytest.mark.parametrize("observed", [False, True])
def test_a_compiled_command_can_bring_a_world_its_first_relation(observed):
    world, lost = ecs.World(), []
    first, second, third = world.spawn(3, Mass)

    @ecs.observer(removed=Mass, compiled=False)
    def note(entity: Entity):
        lost.append(entity)

    world.add_processors(adopt_and_die, [note] * observed)
    world.step(dt=1.0)
    assert (world.is_valid([first, second, third]).any(), len(world), world.dropped) == (False, 3, 3)
    assert world.query(Flag, none_of=[ChildOf]).count() == 3
    assert lost == [first, second, third] * observed


@ecs.processor(all_of=[Mass])
def adopt_and_die(entity: Entity, commands: Commands):
    parent, survivor = commands.spawn(), commands.spawn(Flag)
    commands.add(entity, ChildOf(parent))
    commands.destroy(parent)
    commands.add(survivor, ChildOf(entity))


@pytest.mark.parametrize("is_null", [False, True], ids=["dead", "null"])
def test_a_call_with_a_target_that_is_not_alive_raises_and_changes_nothing(is_null):
    world = ecs.World()
    prey, other, dead = world.spawn(3)
    wolves, idle = world.spawn(2, Hunts(prey)), world.spawn(2)
    world.destroy(dead)
    bad, before = Hunts([other, Entity() if is_null else dead]), world.digest()
    for call in (
        lambda: world.spawn(2, bad),
        lambda: world.build().add(Hunts).commit(),
        lambda: world.add(idle, bad),
        lambda: world.add(idle, Hunts),
        lambda: world.set(wolves, bad),
        lambda: world.query(Hunts).write(Hunts, bad),
    ):
        with pytest.raises(ecs.DeadEntityError, match="Hunts needs a living target"):
            call()
        assert (world.digest(), related(world, prey), related(world, other)) == (before, list(wolves), [])


def test_a_spawner_checks_targets_before_it_spawns():
    world = ecs.World()
    prey, dead = world.spawn(2)
    world.destroy(dead)
    spawner = ecs.Spawner({ecs.EntityConfig(Mass): 1, ecs.EntityConfig(Flag): 1})
    for targets in ([prey, dead], [dead, prey]):
        with pytest.raises(ecs.ConfigError, match="Hunts needs a living target"):
            spawner.spawn(world, 2, Hunts(targets))
    assert len(world) == 1
    made = spawner.spawn(world, 4, Hunts(prey))
    assert set(related(world, prey)) == set(made)


def test_a_command_with_a_dead_target_is_dropped_with_what_it_requires():
    world = ecs.World(strict=True)
    prey, dead, idle = world.spawn(3)
    (wolf,) = world.spawn(1, Hunts(prey, 5))

    def record(commands):
        commands.destroy(dead)
        commands.set(wolf, Hunts(dead, 6))
        commands.add(idle, Carries(dead))
        commands.add(idle, Follows)
        commands.add(prey, Carries(idle))

    with pytest.raises(ecs.DeadEntityError, match=r"commands\.set on .* dropped: a Hunts needs a living target"):
        flush(world, record)
    assert (world.dropped, world.get(wolf, Hunts), world.elements(idle)) == (3, Hunts(prey, 5), [])
    assert world.elements(prey) == [Carries, Mass]


def test_child_of_refuses_a_cycle():
    world = ecs.World()
    root, child, grandchild, other = world.spawn(4)
    world.add([child, grandchild], ChildOf([root, child]))
    before = world.digest()
    for sources, targets in [(root, root), (root, grandchild), (child, grandchild), ([other, root], [child, other])]:
        with pytest.raises(ValueError, match="its own ancestor"):
            world.add(sources, ChildOf(targets))
        assert (world.digest(), related(world, child, ChildOf)) == (before, [grandchild])

    def record(commands):
        commands.add(root, ChildOf(grandchild))
        commands.remove(child, ChildOf)
        commands.add(root, ChildOf(grandchild))

    flush(world, record)
    assert (world.dropped, related(world, grandchild, ChildOf)) == (1, [root])


def test_observers_see_a_cascade_before_it_happens_and_may_stop_it():
    world, seen = ecs.World(), []
    (root,) = world.spawn(1)
    (child,) = world.spawn(1, ChildOf(root), Mass)
    (wolf,) = world.spawn(1, Hunts(child))

    @ecs.observer(removed=Hunts, compiled=False)
    def note(entity: Entity, hunts: Hunts, world: ecs.World):
        seen.append((entity, related(world, hunts.target), related(world, root, ChildOf)))
        if len(seen) == 1:
            raise ValueError

    world.add_processors(note)
    with pytest.raises(ecs.ProcessorError):
        world.destroy(root)
    assert len(world) == 3
    world.destroy(root)
    assert seen == [(wolf, [wolf], [child])] * 2
    assert (len(world), world.elements(wolf)) == (1, [])


def test_a_cascade_releases_python_objects():
    class Label(ecs.Fragment, objects=True):
        value: object = None

    world = ecs.World()
    (root,) = world.spawn(1)
    (child,) = world.spawn(1, ChildOf(root), Label("kept"))
    world.destroy(root)
    assert "kept" not in world._storage.elements.objects(Label)["value"][child.index :]


def test_an_add_too_large_for_a_chunk_leaves_no_link():
    class Bulk(ecs.Fragment):
        data: ecs.Array[ecs.u8, 300]

    class Hauls(ecs.Relation):
        data: ecs.Array[ecs.u8, 300]

    world = ecs.World(chunk_bytes=512)
    (target,), (full,), (free,) = world.spawn(1), world.spawn(1, Bulk), world.spawn(1)
    with pytest.raises(ValueError, match="chunk"):
        flush(world, lambda commands: commands.add([full, free], Hauls(target)))
    assert related(world, target, Hauls) == [free]


@pytest.mark.parametrize("cls", [Hunts, Follows])
def test_python_processors_cannot_write_a_target(cls):
    def by_record(relation: Write[cls], entity: Entity):
        relation.target = entity

    def by_field(column: Write[ecs.Column[cls]], entities: ecs.Column[Entity], mask: ecs.Mask):
        column.target[:] = entities

    def by_row(column: Write[ecs.Column[cls]], entities: ecs.Column[Entity], mask: ecs.Mask):
        column[0].target = entities[0]

    def by_whole_row(column: Write[ecs.Column[cls]], entities: ecs.Column[Entity], mask: ecs.Mask):
        column[0] = cls(entities[0])

    def by_set(entity: Entity, world: ecs.World, relation: cls):
        world.set(entity, cls(entity))

    for function in (by_record, by_field, by_row, by_whole_row, by_set):
        world = ecs.World()
        (prey,) = world.spawn(1)
        (wolf,) = world.spawn(1, cls(prey))
        world.add_processors(ecs.processor(function, compiled=False))
        with pytest.raises(ecs.ProcessorError, match=r"command|read-only"):
            world.step(dt=1.0)
        assert world.get(wolf, cls).target == prey


def test_a_chunk_view_writes_every_field_but_the_target():
    world = ecs.World()
    (prey,) = world.spawn(1)
    wolves = world.spawn(2, Hunts(prey))
    for chunk in world.query(Hunts).chunks():
        column = chunk[Write[Hunts]]
        column.hunger += 2
        column[1:][0].hunger = 9
        world.set(wolves[0], Hunts(prey, column[0].hunger + 1))
        for write in (
            lambda column=column: setattr(column, "target", wolves),
            lambda column=column: setattr(column[1:][0], "target", wolves[0]),
            lambda column=column: column[:1].__setitem__(0, Hunts(wolves[0])),
        ):
            with pytest.raises(ValueError, match=r"commands\.set"):
                write()
    copy = world.get(wolves, Hunts)
    assert (copy.hunger.tolist(), list(copy.target)) == ([4, 9], [prey, prey])
    copy.target = wolves  # A copy is the caller's own.


def test_related_takes_one_living_entity_and_a_relation():
    world = ecs.World()
    entities = world.spawn(2)
    with pytest.raises(TypeError, match="one entity"):
        world.related(entities, Hunts)
    with pytest.raises(TypeError, match="not a relation"):
        world.related(entities[0], Mass)
    with pytest.raises(ecs.DeadEntityError):
        world.related(Entity(), Hunts)


def test_long_lists_stay_in_order_of_index():
    world, rng = ecs.World(), np.random.default_rng(1)
    prey, wolves = world.spawn(3), world.spawn(70_000)
    for count in (70_000, 40, 1):
        chosen = wolves[rng.permutation(len(wolves))[:count]]
        world.add(chosen, Hunts(prey[rng.integers(3, size=count)]))
        for each in prey:
            assert np.array_equal(world.related(each, Hunts), wolves[world.get(wolves, Hunts).target == each])


def test_a_world_with_no_relation_keeps_nothing_for_them():
    world = ecs.World()
    world.destroy(world.spawn(1000, Mass)[::2])
    assert world.memory().relations == 0
    world.spawn(1, Hunts(world.query(Mass).entities()[0]))
    assert world.memory().relations >= 24 * 1000


# Mistakes that other engines have shipped.


def test_destroying_an_entity_with_two_relations_to_one_other_or_one_to_itself():
    for first in range(2):
        world = ecs.World()
        pair = world.spawn(2)
        for cls in (Hunts, Follows, Feeds):
            world.add(pair[0], cls(pair[1]))
        world.add(pair[1], Hunts(pair[1]))
        world.add(pair[1], Feeds(pair[1]))
        world.destroy(pair[first])
        if first == 0:
            assert [related(world, pair[1], cls) for cls in (Hunts, Follows, Feeds)] == [[pair[1]], [], [pair[1]]]
            world.destroy(pair[1])
        assert (len(world), world.dropped) == (0, 0)
        assert not any(related(world, each, cls) for each in world.spawn(2) for cls in (Hunts, Follows, Feeds))


@pytest.mark.parametrize("destroy_first", [False, True])
def test_a_new_parent_and_the_death_of_the_old_one_in_one_flush(destroy_first):
    world = ecs.World()
    old, new = world.spawn(2)
    (child,) = world.spawn(1, ChildOf(old))
    calls = [lambda commands: commands.set(child, ChildOf(new)), lambda commands: commands.destroy(old)]
    flush(world, lambda commands: [call(commands) for call in calls[:: -1 if destroy_first else 1]])
    assert (world.is_valid(child), world.dropped) == (not destroy_first, destroy_first)
    assert related(world, new, ChildOf) == [child] * (not destroy_first)


def test_a_recycled_slot_has_no_sources():
    world = ecs.World()
    (prey,) = world.spawn(1)
    wolves = world.spawn(20, Hunts(prey))
    flush(world, lambda commands: (commands.destroy(prey), commands.spawn(Flag)))
    (heir,) = world.query(Flag).entities()
    assert (heir.index, related(world, heir), world.has(wolves, Hunts).any()) == (prey.index, [], False)


def cpu_seconds(work):
    started = time.thread_time()
    work()
    return time.thread_time() - started


def test_a_parent_of_300_000_children_dies_in_milliseconds():
    def destroy_a_family(size):
        world = ecs.World()
        (parent,) = world.spawn(1)
        world.spawn(size, ChildOf(parent))
        seconds = cpu_seconds(lambda: world.destroy(parent))
        assert len(world) == 0
        return seconds

    destroy_a_family(1)
    assert min(destroy_a_family(300_000) for _ in range(3)) < 0.15


@pytest.mark.parametrize("shape", ["chain from the root", "chain from the leaf", "ring", "star"])
def test_a_million_relations_are_made_and_lost_in_linear_time(shape):
    def make_and_lose(size):
        world = ecs.World()
        entities = world.spawn(size)
        if shape == "ring":
            world.add(entities, Feeds(np.roll(entities, 1)))
        elif shape == "star":
            world.add(entities[np.random.default_rng(1).permutation(size)], Hunts(entities[0]))
        else:
            order = 1 if shape == "chain from the root" else -1
            world.add(entities[1:][::order], ChildOf(entities[:-1][::order]))
            with pytest.raises(ValueError, match="ancestor"):
                world.add(entities[0], ChildOf(entities[-1]))
        world.destroy(entities[0])
        assert (len(world), world.query(Hunts).count()) == ((size - 1) * (shape == "star"), 0)

    make_and_lose(20)
    assert cpu_seconds(lambda: make_and_lose(1_000_000)) < 10  # A quadratic way would take many minutes.
