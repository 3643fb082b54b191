"""Reading a number whose type is known only at run time, so that one kernel serves every placing fragment."""

from typing import Any

import numpy as np

from ecs.elements.fields import i32
from ecs.elements.state import Struct
from ecs.jit.instructions.lanes import load_f32, load_f64
from ecs.jit.instructions.primitives import load_i32, load_i64, load_u8
from ecs.jit.kernel import helper, inlined


class NumberFormat(Struct):
    offset: i32
    size: i32
    is_float: bool
    is_signed: bool


def format_of(offset: int, dtype: np.dtype[Any]) -> NumberFormat:
    return NumberFormat(offset, dtype.itemsize, dtype.kind == "f", dtype.kind == "i")


@inlined
def read_integer(of: NumberFormat, record: int) -> int:
    """One of eight bytes is read as signed."""
    address = record + of.offset
    if of.size == 8:
        return load_i64(address)
    if of.size == 4:
        return load_i32(address) if of.is_signed else load_i32(address) & 0xFFFFFFFF
    bits = load_u8(address) | (load_u8(address + 1) << 8 if of.size == 2 else 0)
    sign = (1 << (8 * of.size - 1)) * of.is_signed
    return (bits ^ sign) - sign


@helper
def read_number(of: NumberFormat, record: int) -> float:
    if of.is_float:
        return load_f32(record + of.offset) * 1.0 if of.size == 4 else load_f64(record + of.offset)
    whole = read_integer(of, record)
    return whole + (2.0**64 if whole < 0 and not of.is_signed else 0.0)
