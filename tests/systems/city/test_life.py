"""What must hold in a city, with level of detail and without, judged from where everyone is."""

from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from systems import lod
from systems.city import Citizen, City, Panicked
from systems.city.behaviour import BEHAVIOUR
from systems.crowd import Position
from systems.states import Places, State
from systems.traffic import Motion
from tests.systems.city.watching import RADIUS, gaps_to_vehicles, nearest_neighbours, points, within

STEPS, ALARM_STEP = 1800, 1200


@pytest.fixture(scope="module", params=[False, {30: 4, 70: 16}], ids=["full detail", "level of detail"])
def life(request):
    """Three busy minutes, with an alarm, and with a viewer that jumps about."""
    city = City(2, people=700, vehicles=50, level_of_detail=request.param, seed=3)
    shown, random = city._street_scene(), np.random.default_rng(0)
    blocks, walkable = shapely.union_all(shown.pavements), shapely.union_all([*shown.pavements, *shown.crossings])
    walkable = (walkable - shapely.union_all(shown.buildings)).buffer(-RADIUS)
    shapely.prepare([blocks, walkable, *shown.places, *shown.crossings])
    people = city.world.query(Citizen).entities()
    seen = SimpleNamespace(city=city, gaps=[], strays=0, inside=[], states=[], spacing=[], strides=[], yielded=0)
    last = city.world.get(people, Position)
    for step in range(STEPS):
        if step % 100 == 0:
            city.look_from(*random.uniform(50, 150, 2))
        if step == ALARM_STEP:
            seen.heard = city.raise_alarm(110, 110, radius=8, seconds=15)
        city.world.step(city.dt)
        now, everyone = city.world.get(people, Position), points(city)
        seen.strides.append(np.hypot(now.x - last.x, now.y - last.y).max())
        last = now
        # Nobody who is further from a kerb than this can be touched.
        exposed = everyone[(abs(everyone.real % 100 - 50) > 41) | (abs(everyone.imag % 100 - 50) > 41)]
        seen.gaps.append(gaps_to_vehicles(city, exposed).min(initial=99))
        if step % 10 == 0:
            seen.strays += np.count_nonzero(~within([walkable], everyone))
            seen.inside.append(within(shown.places, everyone).sum(axis=1))
            seen.states.append(BEHAVIOUR.count(city.world))
            gaps = gaps_to_vehicles(city, everyone[~within([blocks], everyone)[0]]).min(axis=0, initial=99)
            seen.yielded += np.count_nonzero((gaps < 5) & (city.world.query(Motion).read(Motion).speed < 0.1))
        if step % 100 == 99:
            seen.spacing.append(nearest_neighbours(city))
    seen.summary = city.summary()
    return seen


def test_no_person_touches_a_vehicle_though_they_meet(life):
    assert 0 < min(life.gaps) < 1.5
    assert life.yielded > 10
    assert life.summary["vehicles"]["collisions"] == 0 and life.summary["vehicles"]["mean_distance"] > 300


def test_people_keep_to_pavements_crossings_and_places_and_never_jump(life):
    assert life.strays == 0
    fastest_run, longest_period = 1.74 * 2.2, 16 if life.summary["level_of_detail"] else 1
    assert max(life.strides) < fastest_run * longest_period * life.city.dt + 0.01


def test_places_fill_but_never_exceed_their_room(life):
    room, most = life.city.world.resource(Places).room, np.max(life.inside, axis=0)
    assert (most <= room).all() and (most == room).any()
    assert life.summary["places"]["refusals"] > 0


def test_every_state_is_used_and_nobody_is_stuck(life):
    assert all(any(counts[name] for counts in life.states) for name in life.states[0])
    assert life.city.world.query(Citizen).read(Citizen).distance.min() > 10


def test_the_alarm_spreads_and_dies_down(life):
    panicked = [counts["flee"] + counts["escape"] for counts in life.states]
    assert not any(panicked[: ALARM_STEP // 10])
    assert 0 < life.heard < max(panicked) / 3 and max(panicked) < 700 and panicked[-1] < max(panicked) / 10
    assert life.city.world.query(Panicked).count() == sum(
        life.summary["people"]["states"][s] for s in ("flee", "escape")
    )


def test_people_avoid_each_other_only_in_full_detail(life):
    overlapping = np.mean(np.concatenate(life.spacing) < 1.8 * RADIUS)
    assert overlapping > 0.03 if life.summary["level_of_detail"] else overlapping < 0.02


def test_panic_passes_only_between_people_who_are_near():
    city = City(1, people=4, vehicles=0)
    people = city.world.query(Citizen).entities()
    city.world.set(people, Position(x=np.array([20, 24, 28, 80]), y=10.5))
    city.world.set(people, Citizen(pace=0))
    assert city.raise_alarm(20, 10.5, radius=1) == 1
    city.advance(15)
    assert city.world.has(people, Panicked).tolist() == [True, True, True, False]


def test_people_flee_away_from_the_alarm():
    city = City(2, vehicles=0)
    city.raise_alarm(110, 110, radius=30, seconds=0)
    city.advance(0.5)
    fleeing = city.world.query(Panicked).entities()
    city.advance(20)
    positions = city.world.get(fleeing, Position)
    assert len(fleeing) == city.world.query(Panicked).count() > 10
    assert np.hypot(positions.x - 110, positions.y - 110).min() > 30


def test_the_calm_step_into_the_road_only_at_their_light():
    city = City(2, vehicles=0)
    people, signal = city.world.query(Citizen).entities(), city.traffic.network.signals[4]
    began = []
    was_over = np.zeros(len(people), bool)
    for _ in range(150):
        city.advance(1)
        positions = city.world.get(people, Position)
        is_over = (abs(positions.x - 100) < 8) & (abs(positions.y - 100) < 13)  # Going east or west, at the middle.
        began += [(city.time - signal.offset) % 74] * np.count_nonzero(is_over & ~was_over)
        was_over = is_over
    # Their light is green for the first 12 s, and they may be a few metres from the kerb.
    assert len(began) > 20 and max(began) < 12 + 8


def test_level_of_detail_hardly_changes_how_far_people_and_vehicles_go():
    cities = [City(6, level_of_detail=periods) for periods in (False, {50: 4, 100: 16})]
    for city in cities:
        city.advance(75)
    full, coarse = (city.summary() for city in cities)
    assert coarse["people"]["in_full_detail"] < 200 and not cities[0].world.query(lod.Level).count()
    for kind in ("people", "vehicles"):
        assert coarse[kind]["mean_distance"] == pytest.approx(full[kind]["mean_distance"], rel=0.05)
    assert set(cities[1].world.query(State).read(State).name) >= {"walk", "wait", "use"}


def test_a_packed_corner_does_not_keep_people_in_the_road():
    city = City(2, people=1600, vehicles=0)
    people = city.world.query(Citizen).entities()
    paces, slowest = city.world.get(people, Citizen).pace, 1
    city.advance(60)
    for _ in range(70):
        before = city.world.get(people, Position).x
        city.advance(1)
        after = city.world.get(people, Position).x
        in_the_road = (abs(before - 100) < 8) & (abs(after - 100) < 8)
        slowest = (abs(after - before) / paces)[in_the_road].min(initial=slowest)
    assert slowest == pytest.approx(0.3, abs=0.01)
