"""The log of a task's deposits, and its replay into the arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ecs.elements.fields import FixedArray, Number
from ecs.jit.inline_calls import specialised
from ecs.jit.instructions.primitives import load_i32, load_i64, load_u8, prefetch, store_i32, store_i64, store_u8
from ecs.jit.kernel import inlined
from ecs.jit.values.markers import FieldMarker, load, store
from ecs.storage.memory.blocks import Block, extend

# An entry is two words. The first is the item's address, then its size, kind and operation. The second is the value.
ENTRY_BYTES = 16
ADD, MIN, MAX = 0, 1, 2
SIGNED, UNSIGNED, FLOAT = 0, 4, 8
OPERATION, KIND, SIZE_SHIFT, ADDRESS_SHIFT = 0b11, 0b1100, 4, 8
KINDS = {"b": UNSIGNED, "i": SIGNED, "u": UNSIGNED, "f": FLOAT, "c": FLOAT}
F32, F64 = FieldMarker(Number(np.float32)), FieldMarker(Number(np.float64))
SIGN_BIT = -(2**63)
READ_AHEAD = 16 * ENTRY_BYTES


@inlined
def _append(log: Block, address: int, code: int) -> int:
    """Gives the address for the value."""
    entry = extend(log, ENTRY_BYTES)
    store_i64(entry, address << ADDRESS_SHIFT | code)
    return entry + 8


@specialised
def append_deposit(log: Any, address: Any, operation: Any, item: Any, value: Any) -> Any:
    """Log a deposit of `value` at `address`, which holds a number of the type of `item`."""
    kind, size = item.dtype.kind, item.dtype.itemsize
    accepted = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}[kind]
    if not isinstance(value, Number) or value.dtype.kind not in accepted:
        given = value.description if value else "this"
        cure = "Convert it with int() or round(), or make the array one of floats" if kind in "iu" else "Convert it"
        raise TypeError(f"an array of {item.description} cannot take a deposit of {given}. {cure}.")
    if kind == "c":
        return _of_complex(size // 2)
    code = size << SIZE_SHIFT | KINDS[kind]
    return _of_float(code) if kind == "f" else _of_bool(code) if kind == "b" else _of_integer(code, item.dtype)


def _of_float(code: int) -> Callable[..., None]:
    def append(log: Block, address: int, operation: int, item: Any, value: Any) -> None:
        store(F64, _append(log, address, code | operation), np.float64(value))

    return append


def _of_complex(part_bytes: int) -> Callable[..., None]:
    code = part_bytes << SIZE_SHIFT | FLOAT

    def append(log: Block, address: int, operation: int, item: Any, value: Any) -> None:
        if operation != ADD:
            raise TypeError("complex numbers have no order, so they take deposits by add alone")
        store(F64, _append(log, address, code), np.complex128(value).real)
        store(F64, _append(log, address + part_bytes, code), np.complex128(value).imag)

    return append


def _of_bool(code: int) -> Callable[..., None]:
    def append(log: Block, address: int, operation: int, item: Any, value: Any) -> None:
        store_i64(_append(log, address, code | (MIN if operation == MIN else MAX)), value)

    return append


def _of_integer(code: int, dtype: np.dtype[Any]) -> Callable[..., None]:
    least, greatest = float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)
    least_step, complaint = min(least, -greatest), f"a deposit does not fit in its array of {Number(dtype).description}"

    def append(log: Block, address: int, operation: int, item: Any, value: Any) -> None:
        if not (least_step if operation == ADD else least) <= np.float64(value) <= greatest:
            raise ValueError(complaint)
        store_i64(_append(log, address, code | operation), value)

    return append


@specialised
def _position(index: Any, length: Any) -> Any:
    if not isinstance(index, Number) or index.dtype.kind not in "iu":
        raise TypeError("a deposit's indices are whole numbers. Convert each with int().")
    is_signed = index.dtype.kind == "i"

    def position(index: Any, length: int) -> int:
        at = np.int64(index)
        at += length if is_signed and at < 0 else 0
        if at < 0 or at >= length:
            raise IndexError("a deposit's index is outside its array")
        return int(at)

    return position


@specialised
def flat_position(shape: Any, index: Any) -> Any:
    """Where an index, or a tuple of them, is in a contiguous array. Negative ones count from the end."""
    count = index.length if isinstance(index, FixedArray) else isinstance(index, Number)
    if count != shape.length:
        example = "i" if shape.length == 1 else f"({', '.join('ijkl'[: shape.length])})"
        raise TypeError(f"a deposit takes one index for each dimension of its array, as in add({example}, value).")
    if isinstance(index, Number):
        return lambda shape, index: _position(index, shape[0])
    if count == 1:
        return lambda shape, index: _position(index[0], shape[0])
    return lambda shape, index: flat_position(shape[:-1], index[:-1]) * shape[-1] + _position(index[-1], shape[-1])


@inlined
def _combine_floats(address: int, size: int, operation: int, value: float) -> None:
    """As `np.minimum` and `np.maximum` do, these keep a NaN."""
    old, value = (
        (np.float64(load(F32, address)), np.float64(np.float32(value))) if size == 4 else (load(F64, address), value)
    )
    if operation == ADD:
        value += old  # Two f32s that are added as f64s and then rounded give their f32 sum exactly.
    elif old != old or (old <= value if operation == MIN else old >= value):
        return
    if size == 4:
        store(F32, address, np.float32(value))
    else:
        store(F64, address, value)


@inlined
def _combine_integers(address: int, size: int, operation: int, is_signed: bool, value: int) -> None:
    if size == 8:
        old, flip = load_i64(address), 0 if is_signed else SIGN_BIT
    else:
        last = address + size - 1
        bits = load_i32(address) if size == 4 else load_u8(address) | load_u8(last) << 8
        sign = 1 << 8 * size - 1
        old, flip = (bits & sign - 1) + (-(bits & sign) if is_signed else bits & sign), 0
    if operation == ADD:
        value += old
    elif (old ^ flip <= value ^ flip) == (operation == MIN):
        return
    if size == 8:
        store_i64(address, value)
    elif size == 4:
        store_i32(address, value)
    else:
        store_u8(address + size - 1, value >> 8)
        store_u8(address, value)


@inlined
def replay(log: Block) -> None:
    end = log.address + log.size
    for entry in range(log.address, end, ENTRY_BYTES):
        prefetch(load_i64(min(entry + READ_AHEAD, end - ENTRY_BYTES)) >> ADDRESS_SHIFT)
        word = load_i64(entry)
        address, size, operation = word >> ADDRESS_SHIFT, word >> SIZE_SHIFT & 0xF, word & OPERATION
        if word & KIND == FLOAT:
            _combine_floats(address, size, operation, load(F64, entry + 8))
        else:
            _combine_integers(address, size, operation, word & KIND == SIGNED, load_i64(entry + 8))
