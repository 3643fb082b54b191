"""A history is what reading the world after each step would have given."""

import enum

import numpy as np
import pandas as pd
import pytest

import ecs
from ecs import Commands, Entity, Sum, Write, f32, i32, i64
from tests.ecs.kinds import Burn, Flag, Mass, Note, Scratch, Shield, Species, Team


class Mood(enum.IntEnum):
    CALM = 0
    CROSS = 1


class Inner(ecs.Record):
    depth: i32 = 3


class Mixed(ecs.Fragment):
    at: ecs.Vec2 = ecs.Vec2(1, 2)
    aim: Entity = Entity(4, 5)
    mood: Mood = Mood.CROSS
    name: ecs.Name = "Ann"
    inner: Inner = Inner()


class Totals(ecs.Resource, reset=True):
    mass: i64 = 0
    count: f32 = 0.5


class Weather(ecs.Resource):
    wind: i32 = 1
    grid: np.ndarray
    rain: f32 = 2.0


@ecs.processor
def grow(mass: Write[Mass], totals: Sum[Totals]):
    mass.value += 1
    totals.mass += mass.value
    totals.count += 1


@ecs.processor(compiled=False)
def churn(entity: Entity, mass: Mass, commands: Commands):
    if mass.value % 5 == 0:
        commands.destroy(entity)
        commands.spawn(Mass(entity.index), Shield(mass.value), Species(mass.value % 2), Scratch)
    elif mass.value % 5 == 1:
        commands.add(entity, Burn(mass.value))
        commands.disable(entity, Shield)
    elif mass.value % 5 == 2:
        commands.add(entity, Flag)
        commands.add(entity, Team(entity.index % 2))


def flat(values):
    return [part for each in values for part in (each if isinstance(each, tuple) else [each])]


def growing(*processors):
    world = ecs.World(max_rows=3)
    world.spawn(11, Mass(np.arange(11)), Shield)
    world.add_resource(Totals)
    world.add_processors(grow, *processors)
    return world


@pytest.mark.parametrize("cls", [Mass, Shield, Burn, Flag, Species, Team, Scratch])
def test_every_kind_of_element_is_recorded_after_the_commands(cls):
    recorded, watched, expected = growing(churn), growing(churn), []
    recorded.record(cls, every=2)
    recorded.step(dt=1, steps=7)
    for step in range(1, 8):
        watched.step(dt=1)
        query = watched.query(cls)
        rows = zip(query.entities().tolist(), np.asarray(query.read(cls)).tolist(), strict=True)
        expected += [(step, entity, *flat(values)) for entity, values in rows if step % 2 == 0]
    assert expected and recorded.history(cls).tolist() == expected
    assert recorded.digest() == watched.digest()


def test_a_resources_scalars_are_recorded_and_follow_its_replacement():
    world = growing()
    world.add_resource(Weather)
    world.record(Totals)
    world.record(Weather)
    world.step(dt=1, steps=2)
    world.add_resource(Weather(7, np.ones(3), 8))
    world.step(dt=1)
    assert world.history(Totals).tolist() == [(1, 66, 11.5), (2, 77, 11.5), (3, 88, 11.5)]
    assert world.history(Weather).dtype.names == ("step", "wind", "rain")
    assert world.history(Weather).tolist() == [(1, 1, 2), (2, 1, 2), (3, 7, 8)]


def test_pandas_takes_a_history_as_it_is():
    world = ecs.World()
    entities = world.spawn(2, Mixed)
    world.record(Mixed)
    assert len(world.history(Mixed)) == 0
    world.step(dt=1, steps=3)
    frame = pd.DataFrame(world.history(Mixed))
    row = {"at[0]": 1, "at[1]": 2, "aim.index": 4, "aim.serial": 5, "mood": "CROSS", "name": "Ann", "inner.depth": 3}
    assert frame.drop(columns="entity").iloc[-1].to_dict() == {"step": 3, **row}
    assert frame.groupby("entity").step.sum().tolist() == [6, 6]
    assert frame.pivot(index="step", columns="entity", values="at[1]").shape == (3, 2)
    assert len(frame[frame.entity == entities[1]]) == 3 and len(frame.to_csv().splitlines()) == 7
    assert world.is_valid(world.history(Mixed)["entity"]).all()


def test_recording_can_be_changed_stopped_and_cleared():
    world = growing()
    for every in (1, None, 3):
        world.record(Mass, every)
        world.step(dt=1, steps=300 if every == 3 else 2)
    held = world.memory().histories
    steps = world.history(Mass, clear=True)["step"]
    assert steps[::11].tolist() == [1, 2, *range(6, 304, 3)]
    assert held >= len(steps) * 9 > world.memory().histories
    world.step(dt=1, steps=2)
    assert world.history(Mass)["step"].tolist() == [306] * 11


def test_a_step_that_fails_is_not_recorded_and_one_that_stops_is():
    @ecs.processor(compiled=False)
    def end(time: ecs.Time, commands: Commands):
        assert time.step != 2
        if time.step == 1:
            commands.stop()

    world = growing(end)
    world.record(Totals)
    world.step(dt=1, steps=5)
    with pytest.raises(ecs.ProcessorError):
        world.step(dt=1)
    assert world.history(Totals)["step"].tolist() == [1, 2]


@pytest.mark.parametrize("copy_by", ["load", "clone"])
def test_a_copy_has_the_history_and_goes_on_recording(copy_by, tmp_path):
    world, recorded = growing(), {Totals: 1, Mixed: 2, Flag: 1, Mass: None}
    world.spawn(2, Mixed, Flag)
    for cls, every in recorded.items():
        world.record(cls, every)
    world.step(dt=1, steps=3)
    if copy_by == "load":
        world.save(tmp_path / "world")
        copy = ecs.World.load(tmp_path / "world", elements=[*recorded, Shield])
        copy.add_processors(grow)
    else:
        copy = world.clone()
    copy.step(dt=1, steps=3)
    assert (len(world.history(Totals)), len(copy.history(Totals))) == (3, 6)
    world.step(dt=1, steps=3)
    assert all(copy.history(cls).tolist() == world.history(cls).tolist() for cls in recorded)


class Trail(ecs.Buffer[f32]):
    pass


def declared(base, **fields):
    return type("Declared", (base,), {"__annotations__": fields})


@pytest.mark.parametrize(
    ("cls", "error", "complaint"),
    [
        (declared(ecs.Fragment, entity=Entity), TypeError, "Declared.entity another name"),
        (declared(ecs.Resource, step=i64), TypeError, "Declared.step another name"),
        (declared(ecs.Resource, grid=np.ndarray), TypeError, "no scalars"),
        (Trail, TypeError, "plain fragment"),
        (Note, TypeError, "plain fragment"),
        (Inner, TypeError, "a resource or a fragment"),
        (Mass(), TypeError, "pass its class"),
        (Weather, ecs.MissingElementError, "add_resource"),
    ],
)
def test_what_cannot_be_recorded_is_explained(cls, error, complaint):
    with pytest.raises(error, match=complaint):
        ecs.World().record(cls)


def test_wrong_calls_are_explained():
    world = ecs.World()
    with pytest.raises(ValueError, match="at least 1"):
        world.record(Mass, every=0)
    with pytest.raises(ValueError, match=r"world\.record\(Mass\)"):
        world.history(Mass)
