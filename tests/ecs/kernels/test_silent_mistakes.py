"""What would go wrong quietly gets a warning with its line, and what cannot work gets its cure."""

import inspect
import linecache
import random
import warnings
from random import gauss

import pandas as pd
import pytest
from numba import njit
from pandas import isna

import ecs
from ecs import Array, Entity, Gather, Write, i32, u8
from ecs.jit import kernel


class Tally(ecs.Fragment):
    n: i32 = 0
    bins: Array[u8, 2] = (0, 0)


@njit
def add_half(tally):
    tally.n += 0.5  # warns


def lose_fractions(tally: Write[Tally]):
    add_half(tally)
    tally.bins[0] = tally.n / 3  # warns
    tally.bins[1] = Tally(tally.n * 0.7).n  # warns
    tally.n = 2.0
    tally.n = tally.n // 0.5
    tally.n += int(1.5)


def draw(tally: Write[Tally]):
    tally.n = random.randint(5, 5)  # warns
    tally.n += int(gauss(0.0, 0.0))  # warns


def run(processor):
    """The tally after a step, and the warnings."""
    world = ecs.World()
    (entity,) = world.spawn(1, Tally(10))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ecs.ProcessorWarning)
        world.add_processors(processor)
        world.step(1)
    return world.get(entity, Tally), caught


def assert_at_marked_lines(caught, *functions):
    lines = [line for each in functions for line in inspect.getsourcelines(each)[0] if "# warns" in line]
    assert sorted(linecache.getline(each.filename, each.lineno) for each in caught) == sorted(lines)


def test_a_float_stored_in_an_integer_field_warns_and_still_runs():
    tally, caught = run(ecs.processor(lose_fractions))
    assert tally == Tally(5, (3, 7))
    assert_at_marked_lines(caught, lose_fractions, add_half.py_func)
    assert all("Tally." in str(each.message) and "f32" in str(each.message) for each in caught)


def test_cached_code_warns_at_the_line_where_it_now_stands(monkeypatch):
    def defined(filename, padding):
        names = {"Write": Write, "Tally": Tally, "__name__": "model"}
        exec(compile(f"def creep(tally: Write[Tally]):\n{padding}    tally.n += 0.5", filename, "exec"), names)
        return ecs.processor(names["creep"])

    assert [(each.filename, each.lineno) for each in run(defined("old.py", ""))[1]] == [("old.py", 2)]
    monkeypatch.setattr(kernel, "_loaded", {})
    with kernel.on_compile(pytest.fail):
        moved = defined("new.py", "\n\n\n")
        for _ in range(2):  # From the disk, and then as a known processor.
            assert [(each.filename, each.lineno) for each in run(moved)[1]] == [("new.py", 5)]


@pytest.mark.parametrize("compiled", [True, False])
def test_the_standard_librarys_random_warns_and_still_runs(compiled):
    tally, caught = run(ecs.processor(draw, compiled=compiled))
    assert tally.n == 5
    assert_at_marked_lines(caught, draw)
    assert all("ecs.Random" in str(each.message) for each in caught)


def test_a_parameter_named_random_does_not_warn():
    @ecs.processor(compiled=False)
    def draw_well(tally: Write[Tally], random: ecs.Random):
        tally.n = int(random.uniform() >= 0)

    assert run(draw_well) == (Tally(1), [])


SIZES, SEEN = [1, 2], []


def read_a_list(tally: Write[Tally]):
    tally.n = SIZES[0]


def append_to_a_list(tally: Tally):
    SEEN.append(tally.n)


def call_pandas(tally: Tally):
    pd.Series(tally.bins)


def call_pandas_by_name(tally: Tally):
    isna(tally.n)


def ask_an_entity(entity: Entity, tally: Write[Tally]):
    if entity:
        tally.n = 1


def sum_a_generator(tally: Write[Tally]):
    tally.n = sum(each for each in tally.bins)


def write_a_gather(tallies: Gather[Tally]):
    tallies[0].n = 1


def write_a_gathers_array(tallies: Gather[Tally]):
    tallies.n[0] += 1


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (read_a_list, "SIZES is a list.*tuple.*Resource"),
        (append_to_a_list, "SEEN is a list.*compiled=False"),
        (call_pandas, "pandas.Series.*compiled=False"),
        (call_pandas_by_name, "pandas.isna.*compiled=False"),
        (ask_an_entity, "is_set"),
        (sum_a_generator, "for loop.*square brackets"),
        (write_a_gather, r"'tallies' is a Gather.*Write\[.*commands.set"),
        (write_a_gathers_array, "'tallies' is a Gather"),
    ],
)
def test_a_message_names_the_cure(function, words):
    with pytest.raises(ecs.CompileError, match=words):
        ecs.World().add_processors(ecs.processor(function))


def test_a_fragment_with_a_constructor_is_told_to_declare_fields():
    with pytest.raises(TypeError, match=r"Remove __init__.*x: f32"):

        class Spot(ecs.Fragment):
            def __init__(self, x):
                self.x = x

    class Half(ecs.Fragment):
        x: i32

        def __init__(self, x):
            self.x = x

    with pytest.raises(TypeError, match="Remove __init__"):
        Half(1)
