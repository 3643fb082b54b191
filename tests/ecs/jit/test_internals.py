"""Each use of Numba's private interface does what the engine relies on. These fail first on a new Numba."""

import gc
import itertools
import math
import re

import numba
import numpy as np
import pytest
from numba import njit, prange, types
from numba.core.errors import TypingError
from numba.extending import register_jitable

import ecs
from ecs import Write, f32
from ecs.elements.addresses import address_of
from ecs.jit.codes import guarded_call, reraise
from ecs.jit.instructions.primitives import mix, nanoseconds


@njit
def refuse_above(value, limit):
    if value > limit:
        raise ValueError("too large", value)
    return value


@ecs.kernel
def checked(value):
    return refuse_above(value, 10)


@ecs.kernel
def call_by_address(address, value):
    return guarded_call(address, value)


@ecs.kernel
def raise_again(failure):
    reraise(failure)


def test_an_exception_is_caught_by_address_and_raised_later():
    address = checked.address(types.int64)
    assert call_by_address(address, 7) == (7, 0)
    _, failure = call_by_address(address, 11)
    with pytest.raises(ValueError) as caught:
        raise_again(failure)
    assert caught.value.args == ("too large", 11)


@ecs.kernel(parallel=True)
def check_all(threads, limit):
    for i in prange(len(threads)):
        threads[i] = numba.get_thread_id()
        refuse_above(np.int64(i), limit)


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
@pytest.mark.parametrize("limit", [10, 997])
def test_prange_raises_its_first_exception_from_any_thread(limit):
    threads = np.zeros(1000, np.int64)
    with pytest.raises(ValueError) as caught:
        check_all(threads, limit)
    assert caught.value.args == ("too large", limit + 1)
    assert threads[998] != 0 or (limit == 10 and threads.any())


def test_numba_is_left_as_it_was(run_python, tmp_path):
    """After an import, while a kernel is typed, and once it is compiled; and other code keeps Numba's `prange`."""
    program = """
        import sys
        import numba
        import numpy as np
        from numba.core.registry import cpu_target
        from numba.extending import intrinsic

        def functions():
            modules = [module for name, module in sys.modules.items() if name.startswith(("numba", "llvmlite"))]
            classes = [each for module in modules for each in vars(module).values() if isinstance(each, type)]
            owners = [*modules, *classes, cpu_target.typing_context, cpu_target.target_context]
            return [(name, each) for owner in owners for name, each in vars(owner).items() if callable(each)]

        def report():
            print([name for name, each in functions() if str(getattr(each, "__module__", "")).startswith("ecs")])

        import ecs
        report()

        @numba.njit
        def require(value):
            if not value:
                raise ValueError("zero")

        @numba.njit(parallel=True)
        def theirs(values):
            for i in numba.prange(len(values)):
                require(values[i])

        MARK, typed = str(-(2**63) + 1), []  # The mark is how one of our loops passes on an exception.

        @intrinsic
        def meddle(context):
            if not typed:
                typed.append(report())

            def emit(context, builder, call, values):
                theirs.compile((numba.float64[::1],))
                return context.get_dummy_value()

            return numba.none(), emit

        @ecs.kernel(parallel=True)
        def ours(values):
            meddle()
            for i in numba.prange(len(values)):
                require(values[i])

        ours(np.ones(4))
        report()
        print([MARK in each.inspect_llvm(each.signatures[0]) for each in (ours, theirs)])
    """
    assert run_python(program, JOSTLE_CACHE_DIR=tmp_path).splitlines() == ["[]", "[]", "[]", "[True, False]"]


@njit
def announce(value):
    print("value", value)


def test_an_unlinked_helper_can_print(capsys):
    ecs.kernel(lambda value: announce(value))(5)
    assert capsys.readouterr().out == "value 5\n"


@njit("f4(f4)")
def narrow(value):
    return value


def test_a_helper_keeps_its_declared_signature():
    assert ecs.kernel(lambda value: narrow(value))(0.1) == float(f32(0.1))


def test_primitives_mean_the_same_compiled():
    compiled = ecs.kernel(lambda first, second: (mix(first, second), nanoseconds()))
    for pair in itertools.product([0, 1, -1, 2**63 - 1, -(2**63)], repeat=2):
        before, (mixed, now), after = nanoseconds(), compiled(*pair), nanoseconds()
        assert mixed == mix(*pair)
        assert before <= now <= after
    assert mix(0, 0) % 2**64 == 0xE220A8397B1DCDAF  # SplitMix64's first output for the seed 0.


def test_address_of_agrees_with_numpy():
    view = np.arange(10)[3:]
    assert address_of(view) == view.ctypes.data


def test_min_and_max_agree_with_pythons():
    compiled = ecs.kernel(lambda a, b: (min(a, b), max(a, b), min(a, b, 1), max((a, b))))
    for a, b in itertools.product([0.0, -0.0, 1.5, -math.inf, math.nan, 5e-324], repeat=2):
        assert repr(compiled(a, b)) == repr((min(a, b), max(a, b), float(min(a, b, 1)), max((a, b))))
    assert compiled(-3, 2) == (-3, 2, -3, 2)


def test_min_and_max_compile_in_vectors_of_any_width(run_python, tmp_path):
    """In a process of its own, since LLVM aborts on what it cannot compile."""
    program = """
        import numpy as np
        import ecs

        @ecs.kernel
        def limit(values, bounds):
            for i in range(len(values)):
                values[i] = min(values[i], ecs.f32(1.5))
            for i in range(len(values)):
                values[i] = max(values[i], ecs.f32(-1))
            x, y = min(values[0], bounds[0]), min(values[1], bounds[1])
            bounds[0], bounds[1] = x * x, y * y

        for kind in (np.float32, np.float64):
            limit(values := np.array([9, -8, 0], kind), bounds := np.array([0.5, 7], kind))
            print(*values, *bounds)
    """
    assert run_python(program, JOSTLE_CACHE_DIR=tmp_path).splitlines() == ["1.5 -1.0 0.0 0.25 1.0"] * 2


class Point(ecs.Fragment):
    x: f32 = 0.0
    y: f32 = 0.0


class Gains(ecs.Resource):
    values: np.ndarray


@njit
def gained(value, gains):
    values = gains.values
    return (value if value > 0 else -value) * values[0]  # An array that is held across a branch.


def test_a_per_entity_function_is_vectorised(tmp_path, monkeypatch):
    monkeypatch.setenv("JOSTLE_CACHE_DIR", str(tmp_path))  # Cached code has no LLVM text to read.

    @ecs.processor
    def amplify(point: Write[Point], gains: Gains, time: ecs.Time):
        point.x = min(gained(point.x, gains), time.dt)
        point.y += time.dt

    world = ecs.World()
    world.add_resource(Gains(np.ones(2, np.float32)))
    world.add_processors(amplify)
    (code,) = world._scheduler.bindings["amplify"].compiled.kernel.inspect_llvm().values()
    assert re.search(r"fadd <\d+ x float>", code)


@register_jitable
def ratio(top, bottom):
    return top / bottom


@njit(fastmath=True)
def rough_ratio(top, bottom):
    return ratio(top, bottom)


def test_a_call_keeps_its_own_code_when_a_helper_types_the_same_call():
    def both(top, bottom):
        return ratio(top, bottom), rough_ratio(top, 2.0)

    kernel = ecs.kernel(both)
    assert kernel(1.0, 4.0) == (0.25, 0.5)
    divisions = re.findall(r"fdiv( fast)? double", kernel.inspect_llvm(kernel.signatures[0]))
    assert "" in divisions


def test_the_garbage_collector_is_left_as_it_was():
    with pytest.raises(TypingError):
        ecs.kernel(lambda value: value.missing)(1)
    assert gc.isenabled()
    gc.disable()
    try:
        with pytest.raises(TypingError):
            ecs.kernel(lambda value: value.absent)(1)
        assert not gc.isenabled()
    finally:
        gc.enable()
