"""Stand-ins for `min` and `max`, with the same results.

Numba compiles a new function for each pair of types that they are given, which is a large share of a cold
start. And LLVM turns `p.x = min(p.x, limit)` into a masked store, several times slower than a plain one on AMD
processors. It does not see that pattern through a product with 1, which changes no number. `llvm.canonicalize`
would do the same, but LLVM 22 aborts on it for a vector of two f32.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import overload

from ecs.jit import internals
from ecs.jit.native import Typed, native


def minimum(*values: Any) -> Any:
    return min(*values)


def maximum(*values: Any) -> Any:
    return max(*values)


def _are_numbers(values: tuple[Any, ...]) -> bool:
    return len(values) > 1 and all(isinstance(each, types.Integer | types.Float) for each in values)


def _hidden_one(builder: Any, kind: ir.Type) -> Any:
    """LLVM may not assume the value of a constant that is marked as initialised elsewhere."""
    name = f"jostle_one_{kind}"
    if (one := builder.module.globals.get(name)) is None:
        one = ir.GlobalVariable(builder.module, kind, name)
        one.initializer, one.global_constant, one.linkage = kind(1), True, "internal externally_initialized"
    return builder.load(one)


def _teach(function: Any, beats: Any) -> None:
    @native(function)
    def _of_numbers(*values: Any) -> Typed:
        if not _are_numbers(values):
            return None
        result = internals.common_type(*map(types.unliteral, values))

        def emit(context: Any, builder: Any, *given: Any) -> Any:
            best, *others = (context.cast(builder, *each, result) for each in zip(given, values, strict=True))
            compare = context.get_function(beats, types.boolean(result, result))
            for other in others:
                best = builder.select(compare(builder, (other, best)), other, best)
            return builder.fmul(best, _hidden_one(builder, best.type)) if isinstance(result, types.Float) else best

        return result, emit

    @overload(function, strict=False)
    def _of_anything_else(*values: Any) -> Any:
        return None if _are_numbers(values) else function


_teach(minimum, operator.lt)
_teach(maximum, operator.gt)
STAND_INS = {"min": minimum, "max": maximum}
