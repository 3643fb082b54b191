"""The stored file of format 1 must load for ever."""

import pytest

import ecs
from ecs import Entity
from tests.ecs.snapshots import everything as e
from tests.ecs.snapshots.files import SAMPLE

WALKERS = [Entity(1, 2), *(Entity(index, 1) for index in range(2, 11))]


@pytest.fixture
def world():
    return ecs.World.load(SAMPLE, e.CLASSES)


def test_it_has_the_digest_and_the_future_that_the_first_release_gave_it(world):
    assert world.digest() == "0d993a3c885ecc46ca69b7af1a2792a65e5a568b74fe01ab6a18c536fa914d0c"
    world.add_processors(*e.PROCESSORS)
    world.step(0.25, steps=6)
    assert world.digest() == "2d3b9aae892d101d52f7104f37729d6c6ebba140cca3aad56bd8b30d64a0b188"


def test_rows_and_values(world):
    chunks = [(chunk[e.Position].x.tolist(), chunk[e.Visits].count) for chunk in world.query(e.Position).chunks()]
    assert chunks == [([0, 3, 2], 70), ([4, 7, 6], 7), ([8, 9], 7)]
    route = [e.Point(1.5, "start"), e.Point(2.5, "fin de l'été")]
    assert list(world.query(e.Red).read(e.Profile)) == [e.Profile("Åsa", 5, WALKERS[3], False, route, [4, 5, 6])]
    assert world.get(Entity(12, 1), ecs.Transform) == ecs.Transform(position=(1, 2, 3))


def test_masks_and_sparse_elements(world):
    assert world.query(e.Shield).read(e.Shield).power.tolist() == [3, 2, 4, 7, 6, 8]
    assert world.get(WALKERS[9], e.Shield) == e.Shield(9)
    assert list(world.query(e.Visible).entities()) == [Entity(12, 1)]
    assert list(world.query(e.Stunned).entities()) == [WALKERS[4]]
    assert world.get([WALKERS[8], WALKERS[2]], e.Wound).depth.tolist() == [0.5, 0.25]


def test_shared_values_keep_their_keys(world):
    assert world.get(WALKERS[0], e.Tuning) == e.Tuning(2.0)
    assert world.get(Entity(13, 1), e.Squad).morale == 11
    assert [world.shared(e.Squad(key)).morale for key in (1, 2, 11)] == [11, 22, 11]
    assert world.shared(e.Squad(1)) is not world.shared(e.Squad(11))


def test_resources_and_the_clock(world):
    terrain = world.resource(e.Terrain)
    assert (terrain.title, terrain.corner.tolist()) == ("hills", [8, 9])
    assert terrain.heights.tolist() == [[0, 1, 2], [3, 4, 5]] and list(terrain.points) == [e.Point(4.0, "summit")]
    assert terrain.anything.dtype == e.ODD and terrain.anything["span"].tolist() == [[0.5, 1.5]]
    assert world.time == ecs.Time(0.25, 0.5, 2)


def test_the_next_handles(world):
    assert list(world.spawn(3)) == [Entity(2, 2), Entity(6, 2), Entity(14, 1)]


def test_signals_and_what_processors_have_seen(world):
    world.add_processors(e.listen)
    world.step(0.25, steps=2)
    assert world.get([WALKERS[0], WALKERS[2]], e.Seen).pokes.tolist() == [1, 0]
    world.step(0.25, steps=3)
    assert world.get([WALKERS[0], WALKERS[2]], e.Seen).pokes.tolist() == [1, 1]


def test_names_come_back_in_a_process_that_never_met_them(run_python):
    program = f"""
        import ecs
        from tests.ecs.snapshots.everything import CLASSES, Terrain
        print(ecs.World.load({str(SAMPLE)!r}, CLASSES).resource(Terrain).points[0].label)
    """
    assert run_python(program, NUMBA_DISABLE_JIT=1) == "summit\n"
