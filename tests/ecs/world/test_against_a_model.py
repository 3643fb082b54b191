"""Storage and commands agree with a dictionary, whatever is done in whatever order."""

import random
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from ecs import Entity
from tests.ecs import script
from tests.ecs.kinds import (
    KINDS,
    PLAIN_KINDS,
    RELATIONS,
    Awake,
    Burn,
    Flag,
    Link,
    Mass,
    Scratch,
    Shield,
    Species,
    Stunned,
    Team,
)
from tests.ecs.model import LAYOUTS, WRITABLE, Harness

seeds = st.integers(0, 2**32).map(random.Random)


def some_handle(rng, harness, among):
    """Most often one of `among`, and otherwise any that there has been."""
    return rng.choice(among if among and rng.random() < 0.95 else harness.model.ever)


def some_element(rng, harness, cls, count=None, classes=True):
    """A class, a value, or a value for each of `count` entities."""
    if classes and rng.random() < (0.05 if cls in RELATIONS else 0.3):
        return cls
    value, link = rng.randrange(200), rng.choice(harness.model.ever)
    if cls in RELATIONS:
        link = some_handle(rng, harness, list(harness.model.entities))
    if count is not None and cls is not Scratch and rng.random() < 0.5:
        value = np.array([rng.randrange(200) for _ in range(count)], int)
    return script.element_of(cls, value, link)


def some_script(rng, harness, kinds, length, crowd):
    """Instructions aimed at `crowd` entities. The fewer those are, the more the instructions conflict."""
    living = list(harness.model.entities)
    targets = [*rng.sample(living, min(crowd, len(living))), script.LATEST, script.LATEST, script.EARLIER]
    actors = rng.sample(living, min(crowd, len(living))) or [Entity(1, 1)]
    kinds, instructions = rng.sample(kinds, rng.randint(1, len(kinds))), []
    recorders = rng.sample(range(4), rng.randint(1, 4))
    for _ in range(length):
        if not instructions or rng.random() < 0.6:  # Otherwise like the last, since playback hurries over such runs.
            (operation,), cls = rng.choices(range(8), weights=[2, 1, 4, 3, 3, 4, 1, 2]), rng.choice(kinds)
            recorder = script.IN_PYTHON if cls._objects_ else rng.choice(recorders)
        instructions.append(
            script.Instruction(
                operation=operation,
                target=some_handle(rng, harness, targets),
                kind=KINDS.index(cls),
                value=rng.randrange(200),
                link=some_handle(rng, harness, targets),
                recorder=recorder,
                actor=rng.choice(actors) if recorder == script.PER_ENTITY else Entity(),
            )
        )
    return instructions


class Machine(RuleBasedStateMachine):
    def __init__(self, layout, kinds):
        super().__init__()
        self.harness, self.kinds = Harness(**layout), kinds

    @initialize(rng=seeds)
    def start(self, rng):
        self.spawn(rng, 7)
        self.step(rng, 30, 3)

    @rule(rng=seeds, count=st.sampled_from([0, 1, 2, 3, 4, 7, 12]))
    def spawn(self, rng, count):
        kinds = rng.choices(self.kinds, k=rng.randrange(6)) + [Mass] * (rng.random() < 0.5)
        self.harness.spawn(count, [some_element(rng, self.harness, cls, count) for cls in kinds])

    @precondition(lambda self: self.harness.layout.get("max_rows") == 128 and len(self.harness.model.ever) < 100)
    @rule(rng=seeds, count=st.integers(127, 130))
    def fill_a_chunk(self, rng, count):
        self.spawn(rng, count)

    @rule(
        rng=seeds,
        method=st.sampled_from(["add", "remove", "set", "destroy", "disable", "enable"]),
        form=st.sampled_from(["one", "batch", "view"]),
    )
    def call(self, rng, method, form):
        harness = self.harness
        cls = rng.choice(
            [each for each in self.kinds if each._enableable_] if method in ("enable", "disable") else self.kinds
        )
        among = [e for e, has in harness.model.entities.items() if cls in has or method in ("add", "destroy")]
        target = [some_handle(rng, harness, among) for _ in range(rng.randrange(8))]
        if form == "one":
            target = some_handle(rng, harness, among)
        elif form == "view" and len(harness.world):
            target = rng.choice([chunk[Entity] for chunk in harness.world.query().chunks()])[:: rng.choice([1, -1, 2])]
        if method in ("add", "set"):
            cls = some_element(rng, harness, cls, None if form == "one" else len(target), classes=method == "add")
        harness.call(method, target, *([] if method == "destroy" else [cls]))

    @rule(rng=seeds, length=st.integers(0, 40), crowd=st.sampled_from([1, 3, 20]))
    def step(self, rng, length, crowd):
        self.harness.step(some_script(rng, self.harness, self.kinds, length, crowd))

    @rule(rng=seeds, count=st.integers(0, 12), steps=st.integers(0, 2))
    def send(self, rng, count, steps):
        harness = self.harness
        targets = [some_handle(rng, harness, list(harness.model.entities)) for _ in range(count)]
        harness.send(targets, [rng.randrange(200) for _ in targets], rng.choice(harness.model.ever))
        for _ in range(steps):
            self.step(rng, 5, 20)

    @rule(rng=seeds, crowd=st.sampled_from([3, 6, 20]))
    def relate(self, rng, crowd):
        self.harness.step(some_script(rng, self.harness, RELATIONS, 40, crowd))

    @rule(rng=seeds)
    def query(self, rng):
        self.harness.check_query(*(rng.sample(self.kinds, rng.choice([0, 1, 1, 2])) for _ in range(3)))

    @rule(rng=seeds)
    def write(self, rng):
        cls = rng.choice([cls for cls in WRITABLE if cls in self.kinds])
        self.harness.write_query(cls, {"none_of": rng.sample(self.kinds, rng.randrange(2))}, rng.randrange(200))
        self.harness.write_team(rng.randrange(3), rng.randrange(200))

    @rule(cls=st.sampled_from([Mass, Shield]))
    def sort(self, cls):
        self.harness.sort(cls)

    @rule()
    def compact(self):
        self.harness.compact()

    @precondition(lambda self: self.kinds is PLAIN_KINDS)
    @rule()
    def save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            self.harness.reload(Path(folder) / "world")

    @invariant()
    def agrees(self):
        self.harness.check(self.kinds)
        self.harness.check_query([Mass], [Awake, Burn, Flag], [Stunned])


@pytest.mark.parametrize(
    ("layout", "kinds"), [("default", "saved"), ("unity", "saved"), ("tiny", "objects"), ("tiny", "saved")]
)
def test_any_history_agrees_with_the_model(layout, kinds):
    kinds = KINDS if kinds == "objects" else PLAIN_KINDS  # Objects cannot be saved.
    run_machine(lambda: Machine(LAYOUTS[layout], kinds), settings=settings(max_examples=15, stateful_step_count=25))


@pytest.mark.parametrize("observed", [True, False])
def test_a_dense_web_of_relations_agrees_with_the_model(observed, tmp_path):
    """Few histories of the machine destroy a target with many sources, so these begin each round with a web."""
    rng, harness = random.Random(2), Harness(observed, **LAYOUTS["tiny"])
    for round_ in range(12):
        harness.spawn(24 - min(20, len(harness.model.entities)), [Mass])
        living = list(harness.model.entities)
        links = [(rng.choice(living), KINDS.index(rng.choice(RELATIONS)), 1, rng.choice(living)) for _ in range(50)]
        harness.step([script.Instruction(script.ADD, *each) for each in links])
        if round_ == 6:
            harness.reload(tmp_path / "world")
        harness.call("destroy", rng.sample(living, 2))
        harness.step(some_script(rng, harness, RELATIONS, 30, crowd=12))
        harness.check(PLAIN_KINDS)


def compare_a_large_world(seed, layout, count):
    rng, harness = random.Random(seed), Harness(observed=False, **layout)
    for kinds in ([Mass, Link], [Mass, Shield, Awake, Burn], [Mass, Species, Team, Scratch]):
        harness.spawn(count // 3, [some_element(rng, harness, cls, count // 3) for cls in kinds])
    # Whole chunks go to one archetype while the rows of others scatter, in one flush.
    whole = [entity for chunk in list(harness.world.query(Link).chunks())[::2] for entity in chunk[Entity]]
    moves = [script.Instruction(script.ADD_CLASS, entity, KINDS.index(Flag)) for entity in whole[:1500]]
    harness.step(moves + some_script(rng, harness, PLAIN_KINDS, 1500, crowd=1000))
    harness.call("add", harness.world.query(Shield).entities(), Flag)
    harness.call("destroy", harness.world.query(Mass).entities()[::3])
    harness.call("remove", harness.world.query(Flag).entities()[100:], Flag)
    harness.step(some_script(rng, harness, PLAIN_KINDS, 1000, crowd=300))
    harness.sort(Mass)
    harness.compact()
    harness.check(PLAIN_KINDS)


def test_a_large_world_agrees_with_the_model():
    compare_a_large_world(seed=1, layout=LAYOUTS["unity"], count=21_000)
