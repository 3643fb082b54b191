"""Storage and commands agree with a dictionary, whatever is done in whatever order."""

import random

import numpy as np
import pytest

from ecs import Entity
from tests.ecs import script
from tests.ecs.kinds import (
    KINDS,
    PLAIN_KINDS,
    RELATIONS,
    Awake,
    Burn,
    Chases,
    Flag,
    Link,
    Mass,
    Pack,
    Scratch,
    Shield,
    Species,
    Stunned,
    Team,
    Walker,
)
from tests.ecs.model import LAYOUTS, WRITABLE, Harness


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


class Machine:
    """Each method in `RULES` is one kind of move. A seeded generator picks the moves and all their details."""

    def __init__(self, seed, layout, kinds, observed, path):
        self.rng, self.harness, self.kinds, self.path = random.Random(seed), Harness(observed, **layout), kinds, path

    @property
    def living(self):
        return list(self.harness.model.entities)

    def run(self, moves):
        for rule in self.rng.choices(list(RULES), list(RULES.values()), k=moves):
            while len(self.living) < 12:
                self.spawn()
            rule(self)
            self.harness.check(self.kinds)
            self.harness.check_query([Mass], [Awake, Burn, Flag], [Stunned])

    def spawn(self):
        rng, count = self.rng, self.rng.choice([0, 1, 2, 3, 4, 7, 12])
        if self.harness.layout.get("max_rows") == 128 and len(self.living) < 30 and rng.random() < 0.15:
            count = rng.randint(127, 130)
        kinds = rng.choices(self.kinds, k=rng.randrange(5))
        kinds += [cls for cls in (Mass, Link, Walker) if rng.random() < 0.5]  # These send, listen and tend a buffer.
        self.harness.spawn(count, [some_element(rng, self.harness, cls, count) for cls in kinds])

    def call(self):
        rng, harness = self.rng, self.harness
        method = rng.choice(["add", "remove", "set", "destroy", "disable", "enable"])
        form = rng.choice(["one", "batch", "view"])
        cls = rng.choice(
            [each for each in self.kinds if each._enableable_] if method in ("enable", "disable") else self.kinds
        )
        among = [e for e, has in harness.model.entities.items() if cls in has or method in ("add", "destroy")]
        target = [some_handle(rng, harness, among) for _ in range(rng.randrange(8))]
        if form == "one":
            target = some_handle(rng, harness, among)
        elif form == "view":
            target = rng.choice([chunk[Entity] for chunk in harness.world.query().chunks()])[:: rng.choice([1, -1, 2])]
        if method in ("add", "set"):
            cls = some_element(rng, harness, cls, None if form == "one" else len(target), classes=method == "add")
        harness.call(method, target, *([] if method == "destroy" else [cls]))

    def step(self):
        rng = self.rng
        kinds = rng.choice([self.kinds, self.kinds, RELATIONS, (Pack, Walker, Chases, Link)])
        self.harness.step(some_script(rng, self.harness, kinds, rng.randint(0, 40), rng.choice([1, 3, 6, 20])))

    def weave(self):
        """Chance alone seldom gives a target many sources, or a cascade a second level."""
        rng = self.rng
        if len(self.living) < 30 and rng.random() < 0.3:
            self.harness.spawn(24, [Mass])
        living = self.living
        targets = rng.sample(living, rng.choice([1, 1, 3, 8, 12]))
        sources = rng.choice([living, targets + living[:3]])  # Among few, cycles are common.
        kinds = [KINDS.index(cls) for cls in rng.sample(RELATIONS, rng.randint(1, 3))]
        links = [(rng.choice(sources), rng.choice(kinds), 1, rng.choice(targets)) for _ in range(rng.choice([8, 80]))]
        self.harness.step([script.Instruction(script.ADD, *each) for each in links])
        if rng.random() < 0.7:
            self.harness.call("destroy", targets[:2])

    def send(self):
        rng, harness = self.rng, self.harness
        targets = [some_handle(rng, harness, self.living) for _ in range(rng.randint(0, 24))]
        harness.send(targets, [rng.randrange(200) for _ in targets], rng.choice(harness.model.ever))

    def query(self):
        self.harness.check_query(*(self.rng.sample(self.kinds, self.rng.choice([0, 1, 1, 2])) for _ in range(3)))

    def write(self):
        rng = self.rng
        cls = rng.choice([cls for cls in WRITABLE if cls in self.kinds])
        self.harness.write_query(cls, {"none_of": rng.sample(self.kinds, rng.randrange(2))}, rng.randrange(200))
        self.harness.write_team(rng.randrange(3), rng.randrange(200))

    def sort(self):
        self.harness.sort(self.rng.choice([Mass, Shield]))

    def compact(self):
        self.harness.compact()

    def copy(self):
        if self.kinds is PLAIN_KINDS and self.rng.random() < 0.6:  # Objects cannot be saved.
            self.harness.reload(self.path)
        else:
            self.harness.clone()


RULES = {
    Machine.spawn: 2,
    Machine.call: 6,
    Machine.step: 7,
    Machine.weave: 3,
    Machine.send: 2,
    Machine.query: 1,
    Machine.write: 1,
    Machine.sort: 1,
    Machine.compact: 1,
    Machine.copy: 1,
}
EVENTS = [
    *(f"lost the target of a {cls.__name__}" for cls in RELATIONS),
    *("cascaded twice", "refused a cycle", "listed many sources"),
    *("outgrew a slot", "read a message", "kept a message", "mailed the dead"),
]


@pytest.mark.parametrize(
    ("seed", "layout", "kinds", "observed"),
    [
        (0, "default", PLAIN_KINDS, True),
        (1, "unity", PLAIN_KINDS, False),
        (2, "tiny", KINDS, True),
        (3, "tiny", PLAIN_KINDS, False),
    ],
    ids=["default", "unity", "objects", "tiny"],
)
def test_any_history_agrees_with_the_model(seed, layout, kinds, observed, tmp_path):
    machine = Machine(seed, LAYOUTS[layout], kinds, observed, tmp_path / "world")
    machine.run(moves=120)
    assert [event for event in EVENTS if not machine.harness.model.events[event]] == []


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
