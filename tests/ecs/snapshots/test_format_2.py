"""Buffers, relations and the parts of a world, in a file. The stored one must load for ever."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecs
from ecs import Entity, SnapshotError, Vec2, World
from tests.ecs.snapshots import interacting as i
from tests.ecs.snapshots.files import SAMPLE, Opened
from tests.ecs.snapshots.interacting import WOLVES
from tests.ecs.snapshots.test_bad_files import ODD_VALUES, REMOVE, slots_of

SAMPLE_2 = SAMPLE.with_name("sample-2.snapshot")


@pytest.fixture
def world():
    return World.load(SAMPLE_2, i.CLASSES)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("snapshots") / "changed.snapshot"


def test_buffers_and_relations(world):
    assert world.get(WOLVES, i.Route).lengths.tolist() == [2, 1, 0]
    assert list(world.get(WOLVES[1], i.Route)) == [i.Stop("brook", (1, 2))] and not world.has(WOLVES[1], i.Route)
    assert list(world.related(WOLVES[0], i.Hunts)) == WOLVES[1:]
    world.destroy(WOLVES[2])
    assert len(world) == 2 and world.get(WOLVES[1], i.Hunts) == i.Hunts(WOLVES[0], 0.25)


def test_the_settings_of_spaces_and_grids(world):
    assert list(world.space(i.Pack).within(Vec2(0.25, 0), 0.8)) in ([WOLVES[0], WOLVES[2]], [WOLVES[2], WOLVES[0]])
    assert list(world.grid(i.Dens).here(ecs.Cell(-1, -1))) == [Entity(4, 1)]


def test_messages_arrive_and_histories_go_on(world):
    world.add_processors(*i.PROCESSORS)
    world.step(0.5, steps=2)
    assert world.history(i.Noise).tolist() == [(1, 0), (2, 6), (3, 6), (4, 6)]
    assert world.history(i.At)["step"].tolist() == [2, 2, 2, 4, 4, 4]
    assert world.get(WOLVES[0], i.Route).name.tolist() == ["awoo"] * 6


def test_the_original_a_loaded_world_and_a_clone_stay_alike(world, path):
    original = i.build()
    original.save(path)
    worlds = [original, original.clone(), world, World.load(path, [*i.CLASSES, i.Pack, i.Dens])]
    for each in worlds[2:]:
        each.add_processors(*i.PROCESSORS)
    for _ in range(3):
        assert len({each.digest() for each in worlds}) == 1
        for each in worlds:
            each.step(0.5)


CHANGES = {
    "an item": lambda w: w.set(WOLVES[1], i.Route([i.Stop("brook", (1, 3))])),
    "a message": lambda w: w.send(WOLVES[0], i.Howl()),
    "a wrap": lambda w: w.add_space(i.Pack, wrap=(11, None), cell=2.0),
    "a grid": lambda w: w.add_grid(i.Dens, (3, 2)),
}


@pytest.mark.parametrize("what", CHANGES)
def test_a_change_shows_in_the_digest_of_a_clone_alone(what):
    world = i.build()
    before, twin = world.digest(), world.clone()
    CHANGES[what](twin)
    assert world.digest() == before != twin.digest()


def test_looking_changes_no_digest():
    world = ecs.World()
    before = world.digest()
    assert (world.recorded(), len(world.space(i.Pack).within(Vec2(), 1.0)), world.digest()) == ([], 0, before)


def test_memory_counts_each_feature():
    world = i.build()
    world.space(i.Pack).count(Vec2(), 1.0)
    memory = world.memory()
    assert all(memory.parts[name] > 0 for name in ("buffers", "relations", "spaces", "messages", "histories"))
    assert re.search(r"histories +[\d,]+", str(memory))


def test_the_class_of_a_message_on_its_way_must_be_listed():
    with pytest.raises(SnapshotError, match="it holds Howl, which elements= must list"):
        World.load(SAMPLE_2, [i.Wolf, i.Hunts, i.Noise])


def test_an_array_may_become_a_vector_and_a_buffer_keeps_its_room():
    class At(ecs.Fragment):
        point: ecs.Array[ecs.f32, 2]

    class Route(ecs.Buffer[i.Stop], inline=4, enableable=True):
        pass

    class Wolf(ecs.Tag):
        pass

    others = [Wolf, At, *i.CLASSES[1:]]
    assert World.load(SAMPLE_2, [i.Route, *others]).get(WOLVES[0], At).point.tolist() == [0.5, 0]
    with pytest.raises(SnapshotError, match=r"a buffer with inline=1 in the file, and .*inline=4"):
        World.load(SAMPLE_2, [Route, *others])


def letters(opened):
    return opened["parts"]["messages"][0]


INCONSISTENCIES = {
    "Route.name the value 5,": lambda f: f.put(f["Route"]["items"], "<i8", 0, 5),
    "items has 48 bytes, not 4 items": lambda f: f.put(f["Route"]["lengths"], "<u4", 0, 3),
    "Hunts": lambda f: f.put(f["Hunts"]["values"], "<u4", 1, 9),
    "ChildOf": lambda f: f.put(f["ChildOf"]["values"], "<u4", 0, 4),
    "message.mood the value 2,": lambda f: f.put(letters(f)["tables"]["message"]["values"], "<i4", 2, 2),
    "has another type": lambda f: letters(f)["tables"]["to"].update(type="i64"),
    "repeats an earlier section": lambda f: f["parts"]["grids"].append(f["parts"]["grids"][0]),
    "has no 'width' that is a whole number": lambda f: f["parts"]["grids"][0]["settings"].update(width=1.5),
    "not made of finite numbers": lambda f: f["parts"]["spaces"][0]["settings"].update(cell=np.inf),
    "'weather', which this version of Jostle does not know": lambda f: f["parts"].update(weather=[]),
    "of a later format than its file": lambda f: setattr(f, "version", 1),
}


@pytest.mark.parametrize("message", INCONSISTENCIES)
def test_an_inconsistent_file_with_a_right_checksum(path, message):
    opened = Opened(SAMPLE_2)
    INCONSISTENCIES[message](opened)
    with pytest.raises(SnapshotError, match=f"cannot load .*{path.name}: .*{re.escape(message)}"):
        World.load(opened.write(path), i.CLASSES)


def is_refused_or_sound(path):
    try:
        world = World.load(path, i.CLASSES)
    except SnapshotError:
        return True
    world.save(path)
    assert World.load(path, i.CLASSES).digest() == world.clone().digest() == world.digest()
    if "update" in Opened(path)["phases"]:
        world.add_processors(*i.PROCESSORS)
        world.step(1.0, steps=2)
    for cls in world.recorded():
        world.history(cls)
    world.destroy(world.query().entities())
    return len(world) == world.memory().buffers == 0


@settings(max_examples=60)
@given(st.randoms(use_true_random=True), st.sampled_from([0, 1, 2, 3, 4, 128, 255]))
def test_any_byte_in_the_body(path, random, byte):
    opened = Opened(SAMPLE_2)
    opened.body[random.randrange(len(opened.body))] = byte
    assert is_refused_or_sound(opened.write(path))


@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.sampled_from(ODD_VALUES))
def test_any_value_in_what_the_format_added(path, random, value):
    opened = Opened(SAMPLE_2)
    owner, key = random.choice(list(slots_of([opened[name] for name in ("parts", "Route", "Hunts", "ChildOf")]))[1:])
    if value is REMOVE:
        del owner[key]
    else:
        owner[key] = value
    assert is_refused_or_sound(opened.write(path))
