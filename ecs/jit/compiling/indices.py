"""Checking an index with one comparison.

Numba first wraps a negative index round, and then tests both ends. Taken as unsigned, a negative index is too large,
so one test catches all that is unusual, and the wrapping moves out of the way.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils, compiler_machinery, typed_passes

from ecs.jit.compiling.shortcuts import LeanLower

OUT_OF_BOUNDS = "index is out of bounds"


def checked(context: Any, builder: Any, index_type: Any, index: Any, length: Any) -> Any:
    """The position that an index stands for. The code raises `IndexError` if there is none."""
    position, usual = context.cast(builder, index, index_type, types.intp), builder.block
    with builder.if_then(builder.icmp_unsigned(">=", position, length), likely=False):
        wrapped = builder.add(position, length)
        is_outside = builder.icmp_unsigned(">=", wrapped, length) if index_type.signed else cgutils.true_bit
        with builder.if_then(
            builder.or_(is_outside, builder.icmp_signed(">=", position, length.type(0))), likely=False
        ):
            context.call_conv.return_user_exc(builder, IndexError, (OUT_OF_BOUNDS,))
        unusual = builder.block
    result = builder.phi(position.type)
    result.add_incoming(position, usual)
    result.add_incoming(wrapped, unusual)
    return result


class _Lower(LeanLower):
    def lower_getitem(self, result_type: Any, expression: Any, array: Any, index: Any, call: Any) -> Any:
        if not self._takes_whole_numbers(call):
            return super().lower_getitem(result_type, expression, array, index, call)
        item = self._access(operator.getitem, call, array, index)
        return self.context.cast(self.builder, item, call.return_type, result_type)

    def lower_setitem(self, array: Any, index: Any, value: Any, call: Any) -> Any:
        if not (self._takes_whole_numbers(call) and isinstance(call.args[2], types.Number | types.Boolean)):
            return super().lower_setitem(array, index, value, call)
        return self._access(operator.setitem, call, array, index, value)

    def _takes_whole_numbers(self, call: Any) -> bool:
        array, index = call.args[:2]
        parts = index if isinstance(index, types.BaseTuple) else [index]
        return (
            self.context.enable_boundscheck
            and isinstance(array, types.Array)
            and 0 < len(parts) <= array.ndim
            and all(isinstance(each, types.Integer) for each in parts)
        )

    def _access(self, function: Any, call: Any, *variables: Any) -> Any:
        context, builder, (array_type, index_type, *rest) = self.context, self.builder, call.args
        array, index, *others = (self._cast_var(*each) for each in zip(variables, call.args, strict=True))
        lengths = cgutils.unpack_tuple(builder, context.make_array(array_type)(context, builder, array).shape)
        is_tuple = isinstance(index_type, types.BaseTuple)
        parts = (
            zip(index_type, cgutils.unpack_tuple(builder, index), strict=True) if is_tuple else [(index_type, index)]
        )
        positions = [checked(context, builder, *part, length) for part, length in zip(parts, lengths, strict=False)]
        unsigned = types.UniTuple(types.uintp, len(positions)) if is_tuple else types.uintp
        index = cgutils.pack_array(builder, positions) if is_tuple else positions[0]
        unchecked = context.subtarget(enable_boundscheck=False)
        return unchecked.get_function(function, call.return_type(array_type, unsigned, *rest))(
            builder, (array, index, *others)
        )


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class IndexLowering(typed_passes.NativeLowering):
    _name = "jostle_index_lowering"
    lowering_class = _Lower
