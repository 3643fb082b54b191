"""Whatever brings an element also brings the defaults of those that it requires."""

import pytest

import ecs
from ecs import Commands, Entity
from tests.ecs import script
from tests.ecs.kinds import Burn, Flag, Mass, Note, Pack, Scratch, Shield, Species, Team, Walker
from tests.ecs.script import ADD, ADD_CLASS, DISABLE, REMOVE, SET, flush

BROUGHT = [Burn, Pack, Shield, Species, Walker]
both_ways = pytest.mark.parametrize("recorder", [script.FIRST, script.IN_PYTHON], ids=["compiled", "python"])


class Runner(ecs.Tag, requires=[Walker, Mass]):
    pass


class Diarist(ecs.Tag, requires=[Note, Scratch, Team]):
    pass


def test_spawning_and_building_bring_them_and_a_given_value_wins_wherever_it_stands():
    world = ecs.World()
    made = [*world.spawn(1, Runner, Shield(9)), world.build().add(Shield(9)).add(Runner).commit()]
    for entity in made:
        assert list(world.inspect(entity).values()) == [
            *(Burn(), Mass(), Pack(), Runner(), Shield(9), Species(), Walker()),
        ]


def test_adding_keeps_what_is_there_and_leaves_it_disabled():
    world = ecs.World()
    armed, bare = world.build().add(Shield(9)).add(Burn(8)).add(Species(2)).commit(), world.build().commit()
    world.disable(armed, Shield)
    world.add([armed, bare], Walker(1))
    assert [world.get(armed, cls) for cls in (Shield, Burn, Species)] == [Shield(9), Burn(8), Species(2)]
    assert world.has([armed, bare], Shield).tolist() == [False, True]
    assert world.elements(armed) == world.elements(bare) == BROUGHT


@both_ways
def test_commands_bring_them_one_at_a_time(recorder):
    world = ecs.World()
    off, renewed, later, stripped = world.spawn(4, Shield(9))
    flush(
        world,
        *[(DISABLE, off), (ADD, off, Walker, 1)],
        *[(REMOVE, renewed, Shield), (ADD_CLASS, renewed, Walker)],
        *[(ADD_CLASS, later, Walker), (SET, later, Burn, 5)],
        *[(ADD_CLASS, stripped, Walker), (REMOVE, stripped, Burn), (SET, stripped, Walker, 2)],
        (ADD_CLASS, Entity(), Walker),
        recorder=recorder,
    )
    assert (world.has(off, Shield), world.get(off, Shield), world.get(renewed, Shield)) == (False, Shield(9), Shield())
    assert (world.get(later, Burn), world.has(stripped, Burn)) == (Burn(5), False)
    assert world.dropped == 1


@pytest.mark.parametrize("compiled", [True, False])
def test_a_command_that_spawns_brings_them_and_observers_see_them(compiled):
    @ecs.processor(compiled=compiled)
    def breed(commands: Commands):
        commands.spawn(Runner, Mass(3))

    @ecs.observer(added=Shield, compiled=False)
    def notice(entity: Entity, shield: Shield):
        seen.append(shield.value)

    world, seen = ecs.World(), []
    world.add_processors(breed, notice)
    world.step(dt=1)
    (made,) = world.query().entities()
    assert ({*world.elements(made)}, world.get(made, Mass)) == ({*BROUGHT, Runner, Mass}, Mass(3))
    world.spawn(1, Walker)
    world.add(world.spawn(1), Walker)
    world.add(made, Walker)
    assert seen == [4, 4, 4]


def test_objects_are_brought_from_python_and_refused_in_compiled_code():
    @ecs.processor
    def hire(commands: Commands):
        commands.spawn(Diarist)

    world = ecs.World()
    world.add(batch := world.spawn(2, Flag), Diarist)
    assert [world.get(batch[1], cls) for cls in (Note, Scratch, Team)] == [Note(5), Scratch(), Team()]
    with pytest.raises(ecs.CompileError, match="Note, which Diarist requires, holds Python objects"):
        world.add_processors(hire)


def test_an_add_whose_requirements_do_not_fit_in_a_chunk_changes_nothing():
    world = ecs.World(chunk_bytes=256)
    entity = world.build().add(Mass).commit()
    with pytest.raises(ValueError, match="chunk_bytes"):
        world.add(entity, Walker)
    assert world.elements(entity) == [Mass]


def test_a_config_counts_them_for_a_trait_and_for_positions():
    class Placed(ecs.Tag, requires=[ecs.Transform]):
        pass

    @ecs.trait(requires=[ecs.Transform])
    def visible():
        return Flag

    with pytest.raises(ecs.ConfigError, match="requires the element Transform"):
        ecs.EntityConfig(visible)
    world = ecs.World()
    made = ecs.Spawner(ecs.EntityConfig(visible, Placed), lambda count, random: [[1, 2]] * count).spawn(world, 1)
    assert tuple(world.get(made[0], ecs.Transform).position) == (1, 2, 0)
