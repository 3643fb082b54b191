"""The operators of `Vec2`, `Vec3` and `Quat`. Each is done in f32, one component at a time."""

import operator
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType as Ownership
from numba.core.imputils import iternext_impl, lower_constant
from numba.extending import NativeValue, box, lower_builtin, overload, typeof_impl, unbox

from ecs.elements.vectors import COMPONENT, Quat, Vec2, Vec3, Vector
from ecs.jit.compiling.copies import Mode, copy_method
from ecs.jit.compiling.indices import checked
from ecs.jit.internals import emit_helper_call
from ecs.jit.native import I64, Typed, as_i64, native, native_for, refusal
from ecs.jit.values import memory
from ecs.jit.values.records import require_writable
from ecs.jit.values.scalars import call_python
from ecs.jit.values.types import AnyVector, VectorArrayType, VectorIteratorType, VectorType

NUMBERS = (types.Integer, types.Float, types.Boolean)
OPERANDS = (AnyVector, types.Array, types.BaseTuple, *NUMBERS)
PAIRS = [pair for pair in product(OPERANDS, repeat=2) if AnyVector in pair]
IN_PLACE = {
    operator.add: operator.iadd,
    operator.sub: operator.isub,
    operator.mul: operator.imul,
    operator.truediv: operator.itruediv,
    operator.mod: operator.imod,
}
LARGEST_EXACT_QUOTIENT = 2.0**28  # Times any f32, it still fits the digits of an f64.


def vector_type(cls: type[Vector]) -> VectorType:
    return VectorType(cls._field_)


def components(context: Any, builder: Any, of: Any, source: Any, value: Any) -> list[Any]:
    """Anything that a field of type `of` can hold, as that many f32."""
    if isinstance(source, NUMBERS):
        return [memory.to_stored(context, builder, COMPONENT, source, value)] * of.length
    return list(cgutils.unpack_tuple(builder, memory.to_stored(context, builder, of, source, value)))


def _known_length(operand: Any) -> int | None:
    if isinstance(operand, AnyVector | VectorArrayType):
        return int(operand.of.length)
    return len(operand) if isinstance(operand, types.BaseTuple) else None


def _remainder(general: Any, builder: Any, pair: Sequence[Any]) -> Any:
    """The same bits as `general` gives, which calls the C library's slow `fmodf`."""
    double = ir.DoubleType()

    def call(name: str, *values: Any) -> Any:
        shape = ir.FunctionType(double, [double] * len(values))
        return builder.call(builder.module.declare_intrinsic(f"llvm.{name}", [double], shape), values)

    dividend, divisor = (builder.fpext(each, double) for each in pair)
    quotient = call("floor", builder.fdiv(dividend, divisor))
    rest = call("copysign", builder.fsub(dividend, builder.fmul(quotient, divisor)), divisor)
    result = cgutils.alloca_once_value(builder, builder.fptrunc(rest, ir.FloatType()))
    is_large = builder.fcmp_unordered(">=", call("fabs", quotient), double(LARGEST_EXACT_QUOTIENT))
    with builder.if_then(builder.or_(is_large, builder.fcmp_unordered("uno", rest, rest)), likely=False):
        builder.store(general(builder, pair), result)
    return builder.load(result)


def _by_component(function: Any, first: Any, second: Any) -> Typed:
    of = (first if isinstance(first, AnyVector) else second).of
    if not (memory.can_store(of, first) and memory.can_store(of, second)):
        return None

    def emit(context: Any, builder: Any, left: Any, right: Any) -> Any:
        combine = context.get_function(function, types.float32(types.float32, types.float32))
        combine = partial(_remainder, combine) if function is operator.mod else combine
        sides = components(context, builder, of, first, left), components(context, builder, of, second, right)
        return cgutils.pack_array(builder, [combine(builder, pair) for pair in zip(*sides, strict=True)])

    return vector_type(of.cls), emit


def _turned(first: Any, second: Any) -> Typed:
    """A rotation times a `Vec3` or another rotation."""
    if (length := _known_length(second)) is None:
        raise refusal("a Quat times an array could mean two things. Write Vec3(array) or Quat(array).")
    result = vector_type(Vec3 if length == 3 else Quat)
    if not memory.can_store(result.of, second):
        return None

    def emit(context: Any, builder: Any, left: Any, right: Any) -> Any:
        method = copy_method(Quat.rotate if length == 3 else Quat._compose, Mode())
        values = [
            memory.to_stored(context, builder, Quat._field_, first, left),
            memory.to_stored(context, builder, result.of, second, right),
        ]
        return emit_helper_call(context, builder, method, (vector_type(Quat), result), values)

    return result, emit


def _with_batch(function: Any, operands: Sequence[Any], result: Any) -> Typed:
    """NumPy's own operator, with the vector as a row that is broadcast."""
    row = memory.sequence_type(COMPONENT, False)
    call = result(*(row if isinstance(each, AnyVector) else each for each in operands))

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        arrays = list(values)
        for index, each in enumerate(operands):
            if isinstance(each, AnyVector):
                data = memory.on_stack(builder, memory.to_stored(context, builder, each.of, each, values[index]))
                arrays[index] = memory.sequence(context, builder, COMPONENT, False, data, [I64(each.of.length)])
        return context.get_function(function, call)(builder, arrays)

    return result, emit


def _is_batch(operand: Any) -> bool:
    return isinstance(operand, types.Array) and operand.ndim > 1 and isinstance(operand.dtype, types.Number)


def _arithmetic(function: Any, in_place: Any) -> None:
    @native_for(function, PAIRS)
    def _combine(first: Any, second: Any) -> Typed:
        for batch in filter(_is_batch, (first, second)):
            item = getattr(types, np.result_type(batch.dtype.name, np.float32).name)
            return _with_batch(function, (first, second), types.Array(item, batch.ndim, "C"))
        is_rotation = isinstance(first, AnyVector | VectorArrayType) and first.of.cls is Quat
        if function is operator.mul and is_rotation and not isinstance(second, NUMBERS):
            return _turned(first, second)
        return _by_component(function, first, second)

    @native_for(in_place, PAIRS)
    def _update(first: Any, second: Any) -> Typed:
        """A vector is replaced by a new one, and an array is written to."""
        if not isinstance(first, types.Array):
            return _combine(first, second)
        if not first.mutable:
            raise refusal("this array is read-only here. To change it, declare the parameter with Write[...].")
        if not isinstance(first.dtype, types.Float):
            return None
        if _is_batch(first):
            return _with_batch(in_place, (first, second), first)
        if (typed := _combine(first, second)) is None or not memory.can_store(typed[0].of, first):
            return None

        def emit(context: Any, builder: Any, array: Any, other: Any) -> Any:
            items = cgutils.unpack_tuple(builder, typed[1](context, builder, array, other))
            opened = context.make_array(first)(context, builder, array)
            for index, item in enumerate(items):
                place = cgutils.get_item_pointer(context, builder, first, opened, [I64(index)])
                builder.store(context.cast(builder, item, types.float32, first.dtype), place, align=1)
            context.nrt.incref(builder, first, array)
            return array

        return first, emit


def _comparison(function: Any) -> None:
    exact = product(AnyVector.__subclasses__(), repeat=2)  # To be chosen over the comparison of records.

    @native_for(function, [*exact, *(pair for pair in PAIRS if not set(pair) & set(NUMBERS))])
    def _compare(first: Any, second: Any) -> Typed:
        of = (first if isinstance(first, AnyVector) else second).of
        if not (memory.can_store(of, first) and memory.can_store(of, second)):
            return None

        def emit(context: Any, builder: Any, left: Any, right: Any) -> Any:
            sides = (memory.to_stored(context, builder, of, *each) for each in ((first, left), (second, right)))
            equal = memory.are_equal(builder, of, *sides)
            return equal if function is operator.eq else builder.not_(equal)

        return types.boolean, emit


for _pair in IN_PLACE.items():
    _arithmetic(*_pair)
_comparison(operator.eq)
_comparison(operator.ne)


@native(operator.neg, AnyVector)
def _negate(vector: Any) -> Typed:
    def emit(context: Any, builder: Any, value: Any) -> Any:
        items = components(context, builder, vector.of, vector, value)
        return cgutils.pack_array(builder, [builder.fneg(item) for item in items])

    return vector_type(vector.of.cls), emit


@native(len, AnyVector)
def _length(vector: Any) -> Typed:
    return types.intp, lambda context, builder, value: I64(vector.of.length)


def _position(context: Any, builder: Any, vector: Any, index_type: Any, index: Any) -> Any:
    """Always checked, which costs nothing for a constant or in a loop over the components."""
    return checked(context, builder, index_type, index, I64(vector.of.length))


def _pick(builder: Any, items: Sequence[Any], position: Any) -> Any:
    picked = items[0]
    for index, item in enumerate(items[1:], 1):
        picked = builder.select(builder.icmp_signed("==", position, I64(index)), item, picked)
    return picked


@native(operator.getitem, AnyVector, types.Integer)
def _item(vector: Any, index: Any) -> Typed:
    def emit(context: Any, builder: Any, value: Any, given: Any) -> Any:
        items = components(context, builder, vector.of, vector, value)
        return _pick(builder, items, _position(context, builder, vector, index, given))

    return types.float32, emit


@native(operator.setitem, AnyVector, types.Integer, types.Any)
def _set_item(vector: Any, index: Any, source: Any) -> Typed:
    require_writable(vector, f"This {vector.of.name}")
    if not memory.can_store(COMPONENT, source):
        return None

    def emit(context: Any, builder: Any, pointer: Any, given: Any, item: Any) -> None:
        distance = builder.mul(_position(context, builder, vector, index, given), I64(COMPONENT.dtype.itemsize))
        stored = memory.to_stored(context, builder, COMPONENT, source, item)
        memory.store_stored(builder, memory.offset(builder, pointer, distance), stored)

    return types.none, emit


@native(operator.setitem, types.Array, types.Any, AnyVector)
def _set_row(array: Any, index: Any, vector: Any) -> Typed:
    """`rows[i] = vector` and `array[:] = vector` mean what they do for a tuple."""
    if not array.mutable:
        raise refusal("this array is read-only here. To change it, declare the parameter with Write[...].")
    if not isinstance(array.dtype, types.Number) or (array.ndim == 1 and isinstance(index, types.Integer)):
        return None
    items = types.UniTuple(types.float32, vector.of.length)

    def emit(context: Any, builder: Any, target: Any, where: Any, value: Any) -> None:
        stored = memory.to_stored(context, builder, vector.of, vector, value)
        if array.ndim != 2 or not isinstance(index, types.Integer):
            context.get_function(operator.setitem, types.none(array, index, items))(builder, (target, where, stored))
            return
        opened, row = context.make_array(array)(context, builder, target), as_i64(context, builder, index, where)
        memory.require_shape(context, builder, [builder.extract_value(opened.shape, 1)], (items.count,))
        checks = {"wraparound": index.signed, "boundscheck": context.enable_boundscheck}
        for column, item in enumerate(cgutils.unpack_tuple(builder, stored)):
            place = cgutils.get_item_pointer(context, builder, array, opened, [row, I64(column)], **checks)
            builder.store(context.cast(builder, item, types.float32, array.dtype), place, align=1)

    return types.none, emit


@lower_builtin("getiter", AnyVector)
def _iterate(context: Any, builder: Any, call: Any, values: Any) -> Any:
    (vector,), iterator = call.args, cgutils.create_struct_proxy(call.return_type)(context, builder)
    iterator.vector = memory.to_stored(context, builder, vector.of, vector, values[0])
    iterator.position = cgutils.alloca_once_value(builder, I64(0))
    return iterator._getvalue()


@lower_builtin("iternext", VectorIteratorType)
@iternext_impl(Ownership.UNTRACKED)
def _next(context: Any, builder: Any, call: Any, values: Any, result: Any) -> None:
    iterator = cgutils.create_struct_proxy(call.args[0])(context, builder, values[0])
    items, position = cgutils.unpack_tuple(builder, iterator.vector), builder.load(iterator.position)
    result.set_valid(builder.icmp_signed("<", position, I64(len(items))))
    result.yield_(_pick(builder, items, position))
    builder.store(builder.add(position, I64(1)), iterator.position)


@overload(np.array)
@overload(np.asarray)
def _as_array(vector: Any) -> Any:
    def copy(vector: Any) -> Any:
        items = np.empty(len(vector), np.float32)
        for index in range(len(vector)):
            items[index] = vector[index]
        return items

    return copy if isinstance(vector, AnyVector) else None


typeof_impl.register(Vector)(lambda vector, context: vector_type(type(vector)))


@lower_constant(VectorType)
def _constant(context: Any, builder: Any, numba_type: VectorType, vector: Vector) -> Any:
    return memory.constant(numba_type.of, vector._data)


def _bytes_of(vector: Vector) -> bytes:
    return vector._data.tobytes()


def _vector_of(content: bytes) -> Vector:
    items = np.frombuffer(content, np.float32)
    return (Vec2, Vec3, Quat)[len(items) - 2](items)


@unbox(VectorType)
def _unbox(numba_type: VectorType, vector: Any, c: Any) -> Any:
    content = call_python(c, _bytes_of, vector)
    stored = memory.load_stored(c.builder, numba_type.of, c.pyapi.bytes_as_string(content))
    c.pyapi.decref(content)
    return NativeValue(stored)


def _box(numba_type: Any, vector: Any, c: Any) -> Any:
    pointer = memory.on_stack(c.builder, memory.to_stored(c.context, c.builder, numba_type.of, numba_type, vector))
    content = c.pyapi.bytes_from_string_and_size(pointer, I64(numba_type.of.dtype.itemsize))
    boxed = call_python(c, _vector_of, content)
    c.pyapi.decref(content)
    return boxed


for _cls in AnyVector.__subclasses__():
    box(_cls)(_box)
