from types import SimpleNamespace

import numpy as np
import pytest
from shapely import Point, box

from systems import crowd
from systems.crowd.walking.models.registry import BUILT_IN
from validation.venues import scenario, simulate

PLAN = box(0, 0, 24, 8) - box(11, 0, 11.05, 3) - box(11, 5, 11.05, 8) - box(3, 4, 8, 4.05) - Point(15, 4).buffer(0.6)


@pytest.fixture(scope="session")
def mixed():
    """Every model, in both directions through a door in a thin wall."""
    groups = [
        {"count": 25, "area": area, "exit": exit, "model": model}
        for model in BUILT_IN
        for exit, area in (("0", box(2, 0, 11, 8)), ("1", box(11, 0, 22, 8)))
    ]
    return scenario(PLAN, [box(23, 0, 24, 8), box(0, 0, 1, 8)], *groups, dt=0.02)


@pytest.fixture(scope="session")
def one_step(mixed):
    """What everyone had before a step of a jam, and what they saw and chose in it, in order of id."""
    simulation = simulate(mixed)
    simulation.advance(7)
    world, ids = simulation.world, simulation.ids()
    entities = simulation.entities(ids)

    def read(kind, whose=entities):
        return np.array(np.asarray(world.get(whose, kind)).tolist())

    step = SimpleNamespace(plan=PLAN, dt=simulation.dt, position=simulation.positions(), entities=entities)
    step.velocity, step.heading, step.walker = map(read, (crowd.Velocity, crowd.Heading, crowd.Walker))
    step.model = np.array([mixed.groups[group].model for group in read(crowd.Person)[:, 1]])
    simulation.advance(simulation.dt)
    assert np.array_equal(simulation.ids(), ids)
    step.chosen, step.impatience = read(crowd.Velocity), read(crowd.Impatience)[:, 0]
    seeing = np.flatnonzero(world.has(entities, crowd.Surroundings))
    seen = np.asarray(world.get(entities[seeing], crowd.Surroundings))
    step.people = {me: each["people"][: each["people_count"]] for me, each in zip(seeing, seen, strict=True)}
    step.walls = {me: each["walls"][: each["wall_count"]] for me, each in zip(seeing, seen, strict=True)}
    return step
