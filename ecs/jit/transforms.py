"""Composing two transforms with vector instructions and the same sums as `Vec3` and `Quat`."""

from typing import Any

from llvmlite import ir
from numba import types

from ecs.elements.addresses import record_at
from ecs.elements.transform import WorldTransform
from ecs.jit.native import I32, I64, Typed, as_i64, native

F32 = ir.FloatType()
# A transform's ten floats are read and written in these pieces. A load that matches a recent store need not wait.
PIECES = ((0, 4), (16, 4), (32, 2))


def compose_transforms(result: int, parent: int, local: int) -> None:
    """Each is the address of a position, a rotation and a scale."""
    made, above, own = (record_at(WorldTransform, each) for each in (result, parent, local))
    made.position = above.position + above.rotation.rotate(above.scale * own.position)
    made.rotation, made.scale = above.rotation * own.rotation, above.scale * own.scale


def _pick(builder: Any, first: Any, second: Any, *lanes: int) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes)))


def _pieces(builder: Any, address: Any) -> list[Any]:
    return [
        builder.inttoptr(builder.add(address, I64(offset)), ir.VectorType(F32, lanes).as_pointer())
        for offset, lanes in PIECES
    ]


def _load(builder: Any, address: Any) -> tuple[Any, Any, Any]:
    """Four lanes for each field. The last lane of a position or a scale means nothing."""
    first, second, third = (builder.load(each, align=1) for each in _pieces(builder, address))
    third = _pick(builder, third, third, 0, 1, 0, 1)
    return first, _pick(builder, first, second, 3, 4, 5, 6), _pick(builder, second, third, 3, 4, 5, 5)


def _store(builder: Any, address: Any, position: Any, rotation: Any, scale: Any) -> None:
    first, second = _pick(builder, position, rotation, 0, 1, 2, 4), _pick(builder, rotation, scale, 1, 2, 3, 4)
    values = first, second, _pick(builder, scale, scale, 1, 2)
    for value, pointer in zip(values, _pieces(builder, address), strict=True):
        builder.store(value, pointer, align=1)


def _cross(builder: Any, left: Any, right: Any) -> Any:
    def turned(vector: Any) -> Any:
        return _pick(builder, vector, vector, 1, 2, 0, 3)

    return turned(builder.fsub(builder.fmul(left, turned(right)), builder.fmul(turned(left), right)))


def _times_w(builder: Any, vector: Any, rotation: Any) -> Any:
    return builder.fmul(vector, _pick(builder, rotation, rotation, 3, 3, 3, 3))


def _rotated(builder: Any, rotation: Any, point: Any) -> Any:
    once = _cross(builder, rotation, point)
    twice = builder.fadd(once, once)
    return builder.fadd(builder.fadd(point, _times_w(builder, twice, rotation)), _cross(builder, rotation, twice))


def _product(builder: Any, left: Any, right: Any) -> Any:
    axis = builder.fadd(_times_w(builder, right, left), _times_w(builder, left, right))
    products = builder.fmul(left, right)
    x, y, z, w = (builder.extract_element(products, I32(lane)) for lane in range(4))
    w = builder.fsub(w, builder.fadd(builder.fadd(x, y), z))
    return builder.insert_element(builder.fadd(axis, _cross(builder, left, right)), w, I32(3))


@native(compose_transforms)
def _compose_transforms(result: Any, parent: Any, local: Any) -> Typed:
    def emit(context: Any, builder: Any, *values: Any) -> None:
        made, above, own = (
            as_i64(context, builder, *pair) for pair in zip((result, parent, local), values, strict=True)
        )
        (origin, turn, stretch), (position, rotation, scale) = _load(builder, above), _load(builder, own)
        position = builder.fadd(origin, _rotated(builder, turn, builder.fmul(stretch, position)))
        _store(builder, made, position, _product(builder, turn, rotation), builder.fmul(stretch, scale))

    return types.none, emit
