"""The executor runs steps natively, enters Python only to grow something, and goes on where it was."""

import numpy as np
import pytest

import ecs
from ecs import Commands, Entity, Gather, Lookup, Random, Row, Sum, Time, Write, f32, i64
from ecs.execution import executor
from ecs.schedule.stage import StageRunner


class Mass(ecs.Fragment):
    value: f32 = 1.0
    friend: Entity = Entity()


class Awake(ecs.Tag, enableable=True):
    pass


class Old(ecs.Tag):
    pass


class Books(ecs.Resource):
    birth_rate: f32 = 0.0
    death_rate: f32 = 0.0
    fail_at: i64 = -1
    seen: np.ndarray = np.zeros(2)


class Total(ecs.Resource):
    mass: f32 = 0.0


@ecs.processor
def survey(everyone: Gather[Mass], books: Write[Books], time: Time) -> None:
    books.seen[0] += len(everyone) * time.elapsed
    if time.step == books.fail_at:
        raise ValueError("as asked")


@ecs.processor(all_of=[Awake])
def share(mass: Write[Mass], row: Row, everyone: Gather[Mass]) -> None:
    mass.value = f32(0.5) * (mass.value + everyone[(row + 1) % len(everyone)].value) + f32(row % 3)


@ecs.processor
def live(entity: Entity, mass: Mass, books: Books, random: Random, commands: Commands) -> None:
    if random.uniform() < books.birth_rate:
        commands.spawn(Mass(mass.value, entity), Awake)
    if random.uniform() < books.death_rate:
        commands.destroy(entity)
    elif random.uniform() < books.death_rate:
        commands.add(entity, Old)
        commands.disable(entity, Awake)


@ecs.processor(every=3)
def shrink(mass: Write[Mass], time: Time) -> None:
    mass.value *= f32(1) - time.dt


@ecs.processor(parallel=False, all_of=[Old])
def visit(mass: Write[Mass], others: Lookup[Mass]) -> None:
    if others.has(mass.friend):
        mass.value += f32(0.01) * others[mass.friend].value


@ecs.processor(every=7)
def weigh(mass: Mass, total: Sum[Total]) -> None:
    total.mass += mass.value


def make_world(**options):
    world = ecs.World(max_rows=16, **options)
    world.spawn(20, Mass(np.arange(20)), Awake)
    world.add_resource(Books)
    world.add_resource(Total)
    world.add_processors(survey, share, live, shrink, visit, weigh)
    return world


def history(world, step):
    """Quiet spells, growth past every buffer, a collapse, an empty world, and changes from outside."""
    for births, deaths, steps in [(0, 0, 30), (0.005, 0.005, 60), (0.15, 0.01, 40), (0, 0.2, 25), (0, 1, 4), (0, 0, 5)]:
        world.add_resource(Books(births, deaths, seen=world.resource(Books).seen))
        for count in (1, steps, 2):
            step(world, 0.1, count)
            yield world.time, len(world), world.digest()
    world.spawn(3, Mass, Old)
    world.resource(Books).seen = np.ones(5, np.float32)
    step(world, 0.25, 10)
    yield world.time, len(world), world.digest()


@pytest.fixture
def runs_by_python(monkeypatch):
    runs, serve = [], StageRunner.serve
    monkeypatch.setattr(StageRunner, "serve", lambda self, *given: runs.append(self) or serve(self, *given))
    return runs


def step_with_new_stages(world, dt, steps):
    """So that nothing which was made for one step can be stale in the next."""
    for _ in range(steps):
        world.remove_processors()
        world.step(dt)


def test_a_history_is_the_same_as_when_everything_is_made_anew_each_step(runs_by_python):
    kept = list(history(make_world(threads=1), ecs.World.step))
    requests = len(runs_by_python)
    assert kept == list(history(make_world(), ecs.World.step))
    assert kept == list(history(make_world(threads=1), step_with_new_stages))
    sizes = [size for _, size, _ in kept]
    assert (max(sizes) > 2000, min(sizes)) == (True, 0)
    assert requests < 2 * kept[-1][0].step  # Each step has six stages.


def test_quiet_steps_need_no_python_and_are_profiled(runs_by_python):
    world = make_world(threads=1)
    world.step(0.1, 8)
    runs_by_python.clear()
    world.profile(reset=True)
    world.step(0.1, 500)
    assert runs_by_python == []
    assert (world.time.step, world.time.elapsed) == (508, np.cumsum([0.1] * 508)[-1])
    assert (world.profile().steps, world.profile()["share"] > 0) == (500, True)


def test_a_failure_among_quiet_steps_leaves_the_clock_at_its_step():
    world = make_world(threads=1)
    world.remove_processors(weigh)
    world.step(0.25, 2)
    world.resource(Books).fail_at = 40
    with pytest.raises(ecs.ProcessorError, match="'survey' raised ValueError: as asked"):
        world.step(0.5, 100)
    assert world.time == Time(dt=0.5, elapsed=19.5, step=40)


def test_an_interrupt_as_the_executor_returns_leaves_no_commands_behind(monkeypatch):
    world, run = make_world(threads=1), executor.run_steps
    world.remove_processors(weigh, visit)
    world.step(0.1, 2)
    world.resource(Books).birth_rate = 1

    def interrupted(*given):
        if (request := run(*given)) == executor.FLUSH:
            raise KeyboardInterrupt
        return request

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(executor, "run_steps", interrupted)
        world.step(0.1)
    world.step(0.1)
    assert (len(world), world.time.step) == (40, 3)


def test_an_archetype_that_was_made_empty_is_swept_once_it_fills():
    world = ecs.World(threads=1)
    world.spawn(1, Mass)
    world.add_processors(shrink)
    world.step(0.5, 3)
    storage = world._storage  # A spawn that raises in a notebook does this, with no other change.
    storage.archetypes.with_element(storage.archetypes.known[-1].number, storage.elements.number(Old), None)
    world.remove_processors()  # The stages are made anew.
    world.step(0.5, 3)
    late = world.spawn(1, Mass, Old)
    world.step(0.5, 6)
    assert world.get(late, Mass).value.tolist() == [0.25]


def test_a_lookup_follows_births_and_deaths_with_no_python(runs_by_python):
    world = ecs.World(threads=1)
    world.spawn(200, Mass, Old)
    world.add_resource(Books(0.02, 0.02))
    world.add_processors(live, visit)
    world.step(0.1, 5)
    runs_by_python.clear()
    world.step(0.1, 30)
    assert len(runs_by_python) < 5
    assert 0 < len(world.query(Old)) != 200
