"""Studies of a function that returns a world."""

import enum

import numpy as np
import pytest

import ecs
from systems import studies
from systems.studies.experiments.fingerprints import fingerprint

pytestmark = pytest.mark.usefixtures("no_report")


class Season(enum.IntEnum):
    DRY = 0
    WET = 1


class Plant(ecs.Fragment):
    height: ecs.i32 = 0


class Totals(ecs.Resource):
    height: ecs.i64 = 0
    centre: ecs.Vec2
    map: np.ndarray


class Weather(ecs.Resource):
    season: Season = Season.WET


@ecs.processor(compiled=False, parallel=False)
def grow(plant: ecs.Write[Plant], totals: ecs.Write[Totals], commands: ecs.Commands):
    plant.height += 1
    totals.height += 1
    if plant.height == 10:
        commands.stop()


def garden(seed, plants=1):
    world = ecs.World(seed=seed)
    world.spawn(plants, Plant(seed))
    world.add_resource(Totals(centre=(1, 2), map=np.zeros(9)))
    world.add_resource(Weather)
    world.add_processors(grow)
    world.record(Totals)
    world.record(Weather, every=2)
    world.record(Plant, every=3)
    return world


def as_lists(table):
    return {name: column.tolist() for name, column in table.items()}


def test_each_world_is_stepped_and_measured(run_here):
    def tallest(world):
        return {"tallest": world.query(Plant).read(Plant).height.max(), "seconds": world.time.elapsed}

    study = run_here(garden, 2, seed=6, sweep={"plants": [1, 3]}, steps=100, dt=0.5, measure=tallest)
    assert as_lists(study.runs) == {
        "seed": [6, 7, 6, 7],
        "plants": [1, 1, 3, 3],
        "status": ["finished"] * 4,
        "tallest": [10] * 4,
        "seconds": [2.0, 1.5, 2.0, 1.5],
        "Totals.height": [4, 3, 12, 9],
        "Totals.centre[0]": [1] * 4,
        "Totals.centre[1]": [2] * 4,
        "Weather.season": ["WET"] * 4,
        "entities": [1, 1, 3, 3],
        "steps": [4, 3, 4, 3],
        "error": [""] * 4,
    }


def test_histories_are_tidy_and_come_back_from_the_folder(run_here, tmp_path, read_csv):
    options = {"sweep": {"plants": [1, 2]}, "steps": 3, "out": tmp_path}
    run_here(garden, 1, **options)
    resumed = run_here(garden, 2, resume=True, **options)
    for study in (resumed, studies.load(tmp_path)):
        resources = as_lists(study.history())
        assert (resources["seed"], resources["plants"]) == ([0, 0, 0, 1, 1, 1] * 2, [1] * 6 + [2] * 6)
        assert (resources["step"], resources["Totals.height"]) == ([1, 2, 3] * 4, [1, 2, 3] * 2 + [2, 4, 6] * 2)
        assert resources["Weather.season"] == ["", "WET", ""] * 4
        plants = as_lists(study.history(Plant))
        assert (plants["entity.index"], plants["Plant.height"]) == ([1, 1, 1, 2, 1, 2], [3, 4, 3, 3, 4, 4])
        assert as_lists(study.history("Weather"))["step"] == [2] * 4
    assert [row["Totals.height"] for row in read_csv(tmp_path / "history.csv")] == [*"123123246246"]
    with pytest.raises(studies.StudyError, match="differs in its steps"):
        run_here(garden, 2, resume=True, **options | {"steps": 4})
    with pytest.raises(studies.StudyError, match=r"no run recorded 'Plants'.*Plant"):
        resumed.history("Plants")


def test_a_failed_run_has_no_history(run_here):
    study = run_here(lambda seed: garden(seed, 1 // seed), 2, steps=2)
    assert (study.runs["status"].tolist(), study.history()["seed"].tolist()) == (["failed", "finished"], [1, 1])


@pytest.mark.parametrize("damage", [('"step": [1, 2]', '"step": [1]'), ('"step": [1, 2]', '"step": [1, "2"]')])
def test_a_damaged_history_is_refused(run_here, tmp_path, damage):
    run_here(garden, steps=2, out=tmp_path)
    (tmp_path / "study.jsonl").write_text((tmp_path / "study.jsonl").read_text().replace(*damage))
    with pytest.raises(studies.StudyError, match="line 2 is damaged"):
        studies.load(tmp_path)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (garden, {}, "has taken no step; give the study steps="),
        (lambda seed: 4, {"steps": 3}, "must return its ecs.World, not 4"),
        (garden, {"steps": 1, "measure": lambda world: [1]}, "measure= must return a number or a dictionary"),
    ],
)
def test_a_mistake_fails_the_run_and_names_the_cure(run_here, function, options, message):
    assert message in run_here(function, **options).runs["error"][0]


@pytest.mark.parametrize("options", [{"steps": -1}, {"steps": 1, "dt": np.nan}, {"dt": 0.1}, {"measure": "height"}])
def test_bad_options_are_refused_before_anything_runs(run_here, options):
    with pytest.raises(studies.StudyError, match=list(options)[-1]):
        run_here(garden, **options)


DECLARATIONS = """
class At(ecs.Fragment):
    value: ecs.Vec2 = ecs.Vec2(1, 2)
class Bird(ecs.Tag, requires=[At]): pass
class Path(ecs.Buffer[ecs.i32], inline=2): pass
class Hunts(ecs.Relation, on_target_destroyed="destroy"): pass
class Hit(ecs.Message):
    damage: ecs.i32 = 3
class Count(ecs.Resource, reset=True):
    hits: ecs.i64 = 0
class Near(ecs.Space, all_of=[Bird]):
    at: At
class Town(ecs.Grid):
    at: ecs.Cell
@ecs.processor(compiled=False, parallel=False, order="random")
def peck(at: At, near: Near, send: ecs.Send[Hit], path: ecs.Write[Path]):
    path.append(1)
    for other in near.within(at, 1.0):
        send.to(other.entity, Hit())
@ecs.processor(compiled=False)
def suffer(inbox: ecs.Inbox[Hit], path: Path, count: ecs.Sum[Count]):
    count.hits += len(path) * sum(hit.damage for hit in inbox)
def model(seed):
    world = ecs.World(seed=seed)
    birds = world.spawn(3, Bird, Path)
    world.spawn(2, Hunts(birds[0]))
    world.add_resource(Count)
    world.add_grid(Town, (2, 2))
    world.add_processors(peck, suffer)
    world.record(Count)
    world.destroy(birds[0])
    return world
"""


def model_in(text):
    exec(text, names := {"__name__": "__main__", "ecs": ecs})
    return names["model"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Vec2(1, 2)", "Vec2(1, 3)"),
        (", requires=[At]", ""),
        ("Buffer[ecs.i32]", "Buffer[ecs.i64]"),
        ("inline=2", "inline=0"),
        ('"destroy"', '"remove"'),
        ("= 3", "= 4"),
        ("reset=True", "reset=False"),
        ("all_of=[Bird]", "none_of=[Bird]"),
        (', order="random"', ""),
    ],
)
def test_a_fingerprint_covers_what_each_kind_of_class_declares(old, new):
    assert fingerprint(model_in(DECLARATIONS)) != fingerprint(model_in(DECLARATIONS.replace(old, new)))


def test_running_a_model_does_not_change_its_fingerprint():
    model = model_in(DECLARATIONS)
    before = fingerprint(model)
    model(0).step(1.0)
    assert fingerprint(model) == before == fingerprint(model_in(DECLARATIONS))


def test_every_kind_of_class_reaches_a_worker_process(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # The worker then starts sooner.
    study = studies.run(model_in(DECLARATIONS), steps=2, workers=1)
    assert (study.runs["error"].tolist(), study.runs["entities"].tolist()) == ([""], [2])
    assert study.history()["Count.hits"].tolist() == [6, 12]
