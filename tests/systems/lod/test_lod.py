"""Levels follow distance, far entities tick in turn, and nobody gains or loses time."""

import numpy as np
import pytest

import ecs
from ecs import Time, Write, f64, i32
from systems import lod

PERIODS = {10: 4, 30: 16}


class Spot(ecs.Fragment):
    x: f64 = 0.0
    y: f64 = 0.0


class Age(ecs.Fragment):
    seconds: f64 = 0.0
    ticks: i32 = 0
    longest: f64 = 0.0


class Key(ecs.Fragment):
    value: i32 = 0


class Marked(ecs.Tag):
    pass


@ecs.processor(chunk_filter=lod.is_due)
def grow(age: Write[Age], elapsed: lod.Elapsed | None, time: Time):
    dt = time.dt if elapsed is None else elapsed.dt
    age.seconds += dt
    age.ticks += 1
    age.longest = max(age.longest, dt)


def make(x, periods=PERIODS, **settings):
    world = ecs.World(**settings)
    entities = world.spawn(len(x), Spot(x=np.asarray(x, float)), Age, Key)
    lod.install(world, Spot, periods)
    world.add_processors(grow)
    return world, entities, world.build().add(lod.Viewer).commit()


def levels(world, entities):
    return world.get(entities, lod.Level).number.tolist()


def test_far_entities_tick_less_often():
    world, entities, _ = make([5, 20, 50])
    world.step(0.5, steps=65)
    assert levels(world, entities) == [0, 1, 2]
    assert world.has(entities, lod.Far).tolist() == [False, True, True]
    assert world.get(entities, Age).ticks.tolist() == [65, 17, 5]
    assert world.get(entities, Age).seconds.tolist() == [32.5] * 3
    world.step(0.5)
    assert {chunk[lod.Level].number: chunk[lod.Tick].due for chunk in world.query(Age).chunks()} == {0: 1, 1: 0, 2: 0}


def test_a_level_is_kept_within_the_hysteresis():
    world, entities, _ = make([0])
    seen = []
    for x in (10.9, 11.1, 10.1, 9.9, 32, 34, 30.5, 29, 100, 10.5, 0):
        world.set(entities, Spot(x))
        world.step(1, steps=16)
        seen += levels(world, entities)
    assert seen == [0, 1, 1, 0, 1, 2, 2, 1, 2, 1, 0]


def test_the_nearest_viewer_counts_and_none_means_full_detail():
    world, entities, viewer = make([0, 100, 200])
    other = world.build().add(lod.Viewer(x=200, z=20)).commit()
    world.step(1)
    assert levels(world, entities) == [0, 2, 1]
    world.destroy([viewer, other])
    world.step(1, steps=16)
    assert levels(world, entities) == [0, 0, 0] and not world.has(entities, lod.Far).any()


def test_the_stagger_spreads_the_work_evenly():
    world, entities, _ = make(np.full(16 * 1024, 500))
    world.step(1)
    ticks = []
    for _ in range(32):
        world.step(1)
        ticks.append(world.get(entities, Age).ticks.sum())
    assert set(np.diff(ticks)) == {1024}


def churn(world, entities, viewer, lengths, seed=0):
    """Every way for a row to change level or chunk. Gives the entities, and when each was born."""
    random, born = np.random.default_rng(seed), np.full(len(entities), world.time.elapsed)
    for dt in lengths:
        world.set(viewer, lod.Viewer(random.uniform(0, 30)))
        world.add(random.choice(entities, 200), Marked)
        world.remove(random.choice(entities, 200), Marked)
        world.set(entities, Key(random.integers(0, 1000, len(entities))))
        world.sort(Key)
        world.destroy(entities[:5])
        entities = np.concatenate([entities[5:], world.spawn(5, Spot(x=random.uniform(0, 90, 5)), Age, Key)])
        born = np.append(born[5:], [world.time.elapsed] * 5)
        world.step(dt)
    return entities, born


@pytest.mark.parametrize(("lengths", "error"), [([0.25] * 100, 0), ([0.5, 0.125, 2] * 30, 0), ([0.1] * 100, 2e-8)])
def test_nobody_gains_or_loses_time(lengths, error):
    world, entities, viewer = make(np.linspace(0, 90, 5000), max_rows=64)
    entities, born = churn(world, entities, viewer, lengths)
    ages = world.get(entities, Age)
    assert set(levels(world, entities)) == {0, 1, 2} and ages.ticks[:4000].min() < len(lengths) / 2
    assert ages.longest.max() <= 16 * max(lengths) + 100 * error
    assert (born + ages.seconds).tolist() == pytest.approx(world.get(entities, lod.Elapsed).until, rel=1e-15, abs=0)
    world.destroy(viewer)
    world.step(lengths[0], steps=17)
    assert np.abs(born + world.get(entities, Age).seconds - world.time.elapsed).max() <= error


def test_entities_without_it_tick_at_every_step():
    world, _, _ = make([50])
    plain = world.spawn(1, Age)
    world.step(0.5, steps=8)
    assert world.get(plain[0], Age) == Age(4, 8, 0.5)


def test_installing_again_changes_the_levels():
    world, entities, _ = make([20, 50])
    world.step(1, steps=2)
    lod.install(world, Spot, {15: 2})
    world.step(1, steps=17)
    assert world.get(entities, lod.Level).period.tolist() == [2, 2]
    assert world.get(entities, Age).seconds.tolist() == [19, 19]


def test_a_transform_is_measured_in_three_dimensions():
    world, _, _ = make([0])
    birds = world.spawn(2, ecs.Transform(position=[[0, 0, 5], [0, 0, 50]]))
    lod.install(world, ecs.Transform, PERIODS)
    world.step(1)
    assert levels(world, birds) == [0, 2]


def test_a_saved_world_resumes_exactly(tmp_path):
    world, entities, viewer = make(np.linspace(0, 90, 3000), max_rows=64)
    entities, _ = churn(world, entities, viewer, [0.1] * 7)
    world.save(tmp_path / "world")
    loaded = ecs.World.load(tmp_path / "world", [Spot, Age, Key, Marked, *lod.ELEMENTS])
    lod.install(loaded, Spot, PERIODS)
    loaded.add_processors(grow)
    for each in (world, loaded):
        churn(each, entities, viewer, [0.1] * 20, seed=1)
    assert loaded.digest() == world.digest()


@pytest.mark.parametrize(
    ("position", "periods", "options", "message"),
    [
        (Spot, [10, 20], {}, "maps distances to steps"),
        (Spot, {0: 2}, {}, "distance of more than 0"),
        (Spot, {"10": 2}, {}, "distance of more than 0"),
        (Spot, {10: 0.5}, {}, "whole number of steps"),
        (Spot, {10: 4, 20: 2}, {}, "cannot fall with distance"),
        (Spot, dict.fromkeys(range(1, 9), 2), {}, "at most 7"),
        (Spot, PERIODS, {"hysteresis": -1}, "hysteresis"),
        (Spot, PERIODS, {"phases": ("early", "late")}, "phase"),
        (Age, PERIODS, {}, "Age needs the numbers x and y"),
        (Spot(), PERIODS, {}, "name the fragment"),
    ],
)
def test_mistakes_are_named(position, periods, options, message):
    world = ecs.World()
    world.spawn(1, Spot)
    before = world.digest()
    with pytest.raises((ValueError, TypeError, ecs.ScheduleError), match=message):
        lod.install(world, position, periods, **options)
    assert world.digest() == before


def test_a_fragment_that_starts_with_a_vector_is_a_position():
    class Flat(ecs.Fragment):
        at: ecs.Vec2
        heading: ecs.Vec3

    world = ecs.World()
    entities = world.spawn(3, Flat([(1, 1), (0, 20), (30, 30)]))
    lod.install(world, Flat, PERIODS)
    world.spawn(1, lod.Viewer)
    world.step(0.1, steps=2)
    assert levels(world, entities) == [0, 1, 2]
