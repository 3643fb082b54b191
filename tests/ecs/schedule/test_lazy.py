import pytest

import ecs
from ecs import Commands, Entity, Time, Write, i32
from ecs.jit.kernel import JIT_IS_OFF


class Count(ecs.Fragment):
    steps: i32 = 0
    extras: i32 = 0


class Rare(ecs.Tag):
    pass


@ecs.processor
def count_steps(count: Write[Count]) -> None:
    count.steps += 1


@ecs.processor(all_of=[Rare], lazy=True)
def count_extras(count: Write[Count]) -> None:
    count.extras += 1


@ecs.processor(phase="pre_update", compiled=False)
def become_rare(entity: Entity, count: Count, time: Time, commands: Commands) -> None:
    if time.step == 3:
        commands.add(entity, Rare)


@pytest.mark.parametrize("fuse", [True, False])
def test_a_lazy_processor_runs_from_the_step_in_which_an_entity_first_matches(fuse):
    world = ecs.World(fuse=fuse)
    one = world.build().add(Count).commit()
    world.add_processors(count_steps, count_extras, become_rare)
    world.step(dt=1.0)
    assert world.schedule().unmatched == ()
    for each in (world.clone(), world):
        each.step(dt=1.0, steps=4)
        assert each.get(one, Count) == Count(5, 2)


@pytest.mark.skipif(JIT_IS_OFF, reason="nothing is compiled")
def test_a_lazy_processor_is_not_compiled_before_that():
    @ecs.processor(all_of=[Rare], lazy=True)
    def broken(count: Count) -> None:
        count.extras += 1

    world = ecs.World()
    one = world.build().add(Count).commit()
    world.add_processors(count_steps, broken)
    world.step(dt=1.0)
    world.add(one, Rare)
    for _ in range(2):
        with pytest.raises(ecs.CompileError):
            world.step(dt=1.0)
    assert world.get(one, Count) == Count(1, 0)


def test_a_once_a_step_processor_cannot_be_lazy():
    def tick(time: Time) -> None:
        pass

    with pytest.raises(ecs.CompileError, match="once-a-step"):
        ecs.processor(tick, lazy=True)


def test_a_processor_on_demand_runs_only_while_another_takes_what_it_writes():
    class Tally(ecs.Resource):
        steps: int = 0

    @ecs.processor(on_demand=True, compiled=False)
    def count(tally: ecs.Write[Tally]):
        tally.steps += 1

    @ecs.processor(compiled=False)
    def read(tally: Tally):
        pass

    world = ecs.World()
    tally = world.add_resource(Tally)
    world.add_processors(count)
    world.step(1.0, 2)
    world.add_processors(read)
    world.step(1.0, 3)
    world.remove_processors(read)
    world.step(1.0, 4)
    assert tally.steps == 3
