import itertools

import numpy as np
import pytest

from systems.scenario import Scenario, ScenarioError
from systems.scenario.sweep import combinations
from systems.scenario.variants import variant

AREA = "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"
BASE = Scenario(
    geometry={"wkt": AREA},
    exits=[{"name": "east", "area": AREA}],
    groups=[
        {"name": "hall", "count": 1, "speed": {"mean": 1.2, "sd": 0.1}, "traits": ["plain", {"tiring": {"after": 3}}]},
        {"name": "hall.2", "count": 2},
    ],
)


def swept(room_file, text):
    return Scenario.load(room_file(('line = "LINESTRING (5 0, 5 4)"', f'line = "LINESTRING (5 0, 5 4)"\n{text}')))


@pytest.mark.parametrize(
    "text",
    [
        '[sweep]\n"groups.visitors.count" = [5, 6]',
        "[sweep]\ngroups.visitors.count = [5, 6]",
        "[sweep.groups.visitors]\ncount = [5, 6]",
    ],
)
def test_each_way_to_write_a_dotted_key_is_the_same(room_file, text):
    scenario = swept(room_file, text)
    assert scenario.sweep == {"groups.visitors.count": [5, 6]}
    variants = [variant(scenario, values) for values in combinations(scenario.sweep)]
    assert [(each.groups[0].count, each.sweep, each.file) for each in variants] == [
        (5, {}, scenario.file),
        (6, {}, scenario.file),
    ]


def test_the_last_key_changes_fastest():
    assert [tuple(each.values()) for each in combinations({"a": [1, 2], "b": "xy"})] == [
        (1, "x"),
        (1, "y"),
        (2, "x"),
        (2, "y"),
    ]


def test_any_values_that_have_an_order_are_a_list():
    sweep = BASE.replace(sweep={"max_time": np.array([1.5, 2]), "stall_time": range(2, 4), "dt": iter([0.1])}).sweep
    assert sweep == {"max_time": [1.5, 2.0], "stall_time": [2, 3], "dt": [0.1]}
    for values, message in ((itertools.count(), "values, not more"), ({1, 2}, "a list"), ("12", "a list")):
        with pytest.raises(ScenarioError, match=message):
            BASE.replace(sweep={"max_time": values})
    assert type(sweep["max_time"][0]) is float


@pytest.mark.parametrize(
    ("key", "value", "read", "expected"),
    [
        ("max_time", 9, lambda s: s.max_time, 9),
        ("output.fps", 0, lambda s: (s.output.fps, s.output.report), (0, True)),
        ("groups.hall.count", 7, lambda s: [g.count for g in s.groups], [7, 2]),
        ("groups.hall.2.count", 7, lambda s: [g.count for g in s.groups], [1, 7]),
        ("groups.*.count", 7, lambda s: [g.count for g in s.groups], [7, 7]),
        ("groups.hall.speed.mean", 0.9, lambda s: (s.groups[0].speed.mean, s.groups[0].speed.sd), (0.9, 0.1)),
        ("groups.hall.speed", 0.9, lambda s: (s.groups[0].speed.mean, s.groups[0].speed.max), (None, 0.9)),
        ("groups.hall.2", {"count": 9}, lambda s: (s.groups[1].name, s.groups[1].count), ("hall.2", 9)),
        ("groups.hall.traits.tiring.after", 8, lambda s: s.groups[0].traits, ["plain", {"tiring": {"after": 8}}]),
        ("groups.hall.traits.plain.size", 8, lambda s: s.groups[0].traits[0], {"plain": {"size": 8}}),
        ("exits.east.open", [[0, 5]], lambda s: s.exits[0].open, [(0, 5)]),
    ],
)
def test_a_key_reaches_its_value_and_leaves_the_original_alone(key, value, read, expected):
    before = BASE.model_dump()
    assert read(variant(BASE, {key: value})) == expected
    assert BASE.model_dump() == before


@pytest.mark.parametrize("order", [1, -1])
def test_a_name_wins_over_a_star_in_either_order(order):
    values = dict([("groups.hall.count", 9), ("groups.*.count", 3)][::order])
    assert [group.count for group in variant(BASE, values).groups] == [9, 3]


def test_keys_that_are_valid_only_together_can_be_swept():
    delay = variant(BASE, {"groups.hall.delay.mean": 5, "groups.hall.delay.sd": 1}).groups[0].delay
    assert (delay.mean, delay.sd) == (5, 1)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("group.hall.count", 1, "sweep: group.hall.count: unknown key 'group'; did you mean 'groups'?"),
        ("groups.hal.count", 1, "nothing there is called 'hal'; did you mean 'hall'?"),
        ("groups.hall.cuont", 1, "unknown key 'cuont'; did you mean 'count'?"),
        ("groups.hall.delay.man", 1, "unknown key 'man'; did you mean 'mean'?"),
        ("groups.hall.count.x", 1, "is not a table"),
        ("groups.hall.exit.x", 1, "is not a table"),
        ("stages.a.wait", 1, "nothing there has a name"),
        ("groups.hall.count", -1, "sweep: with groups.hall.count = -1: groups.hall.count: must be greater than"),
        ("groups.hall.exit", "west", "there is no exit 'west'"),
        ("sweep.a", 1, "cannot be swept"),
    ],
)
def test_a_bad_key_or_value_is_named(key, value, message):
    with pytest.raises(ScenarioError) as caught:
        variant(BASE, {key: value})
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dt = 0.05", "sweep: dt: must be a list of values in square brackets, not 0.05"),
        ("dt = []", "needs from 1 to 1,000 values, not 0"),
        ("max_time = [5, 5.0]", "lists 5.0 twice"),
        ("seed = [1, 2]", "seed: cannot be swept"),
        ('"output.fps" = [1]\noutput.fps = [2]', "output.fps: is given twice"),
        (f"dt = {list(range(40))}\nmax_time = {list(range(40))}", "1,600 variants; the limit is 1,000"),
    ],
)
def test_a_bad_table_is_refused_on_loading(room_file, text, message):
    with pytest.raises(ScenarioError) as caught:
        swept(room_file, f"[sweep]\n{text}")
    assert message in str(caught.value)
