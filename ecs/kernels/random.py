"""Counter-based random numbers: a stream is a pure function of seed, step, processor and entity."""

import math
import operator
from typing import Any

from numba import types
from numba.core import cgutils

from ecs.elements.addresses import word_of
from ecs.elements.entity import Entity
from ecs.jit import internals
from ecs.jit.copies import call_helper
from ecs.jit.kernel import in_python, inlined
from ecs.jit.native import (
    I64,
    POINTER,
    REFUSAL,
    Typed,
    as_i64,
    native,
    native_method,
    pointer_model,
    refusal,
)
from ecs.jit.primitives import emit_mix, mix
from ecs.jit.values.types import ENTITY

USE_OF = (
    "a per-chunk function draws from random.of(entity), and one with a prange from random.of(index), "
    "so that results depend on neither the layout nor the threads."
)
KEY, STREAM, DRAWS = range(3)  # The words that a compiled stream points at.


@inlined
def _uniform(bits: int, low: float, high: float) -> float:
    return low + (high - low) * (((bits >> 11) & (2**53 - 1)) * 2.0**-53)


@inlined
def _normal(first: int, second: int, mean: float, sd: float) -> float:
    """The Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - _uniform(first, 0.0, 1.0)))
    return mean + sd * radius * math.cos(_uniform(second, 0.0, 2.0 * math.pi))


@inlined
def _integer(bits: int, n: int) -> int:
    if n < 1:
        raise ValueError("random.integer(n) needs an n of at least 1")
    return (bits & (2**63 - 1)) % n


class Random:
    """This entity's random numbers for this processor and step. They are the same on any number of threads."""

    def __init__(self, key: int, entity: int | None) -> None:
        self._key, self._entity, self._draws = key, entity, 0

    def _bits(self) -> int:
        if self._entity is None:
            raise TypeError(USE_OF)
        self._draws += 1
        return mix(mix(self._key, self._entity), self._draws - 1)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """A number from `low` up to `high`."""
        return in_python(_uniform)(self._bits(), low, high)

    def normal(self, mean: float = 0.0, sd: float = 1.0) -> float:
        """A number from the normal distribution."""
        return in_python(_normal)(self._bits(), self._bits(), mean, sd)

    def integer(self, n: int) -> int:
        """One of 0 to `n - 1`."""
        return in_python(_integer)(self._bits(), operator.index(n))

    def of(self, entity: Entity | int) -> "Random":
        """An entity's stream, or that of a loop index, from its start. Keep it to draw more than once."""
        return Random(self._key, word_of(entity) if isinstance(entity, Entity) else ~operator.index(entity))


@pointer_model
class RandomType(types.Type):
    mutable = True


class MadeStreamType(RandomType, internals.StackType):
    why_it_cannot_be_kept = (
        f"{REFUSAL}what random.of gives cannot be returned, put in a list or kept across a yield. "
        "Pass `random` on, and call `of` where you draw."
    )


MADE_STREAM = pointer_model(MadeStreamType)("stream from random.of")
RANDOM, RANDOM_SOURCE = RandomType("Random"), RandomType("Random with no stream of its own")


def _word(builder: Any, stream: Any, number: int) -> Any:
    return builder.gep(builder.bitcast(stream, I64.as_pointer()), [I64(number)])


def _new_stream(builder: Any, key: Any, entity: Any) -> Any:
    words = cgutils.pack_array(builder, [key, emit_mix(builder, key, entity), I64(0)])
    return builder.bitcast(cgutils.alloca_once_value(builder, words), POINTER)


def start_stream(kind: Any, key: int, entity: int) -> Any:
    """A stream of the Numba type `kind`. Compiled code only."""
    raise NotImplementedError


@native(start_stream)
def _start_stream(kind: Any, key: Any, entity: Any) -> Typed:
    return kind.instance_type, lambda context, builder, _, *values: _new_stream(builder, *values)


@native_method(RandomType, "of")
def _of(random: Any, entity: Any) -> Typed:
    if entity != ENTITY and not isinstance(entity, types.Integer):
        raise refusal(f"random.of takes an Entity or a loop index, not {entity}.")

    def emit(context: Any, builder: Any, stream: Any, word: Any) -> Any:
        word = word if entity == ENTITY else builder.not_(as_i64(context, builder, entity, word))
        return _new_stream(builder, builder.load(_word(builder, stream, KEY)), word)

    return MADE_STREAM, emit


def _draw(random: Any, transform: Any, words: int, result: Any, *arguments: Any) -> Typed:
    if random == RANDOM_SOURCE:
        raise refusal(USE_OF)
    allowed = types.Integer if result == types.int64 else types.Integer | types.Float
    if not all(isinstance(argument, allowed) for argument in arguments):
        return None

    def emit(context: Any, builder: Any, stream: Any, *values: Any) -> Any:
        seed, counter = builder.load(_word(builder, stream, STREAM)), _word(builder, stream, DRAWS)
        drawn = builder.load(counter)
        builder.store(builder.add(drawn, I64(words)), counter)
        bits = [(types.int64, emit_mix(builder, seed, builder.add(drawn, I64(i)))) for i in range(words)]
        given = [(result, context.cast(builder, *each, result)) for each in zip(values, arguments, strict=True)]
        return call_helper(context, builder, transform, *bits, *given)

    return result, emit


@native_method(RandomType, "uniform")
def uniform(random: Any, low: Any = 0.0, high: Any = 1.0) -> Typed:
    return _draw(random, _uniform, 1, types.float64, low, high)


@native_method(RandomType, "normal")
def normal(random: Any, mean: Any = 0.0, sd: Any = 1.0) -> Typed:
    return _draw(random, _normal, 2, types.float64, mean, sd)


@native_method(RandomType, "integer")
def integer(random: Any, n: Any) -> Typed:
    return _draw(random, _integer, 1, types.int64, n)
