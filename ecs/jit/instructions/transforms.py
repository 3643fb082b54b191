"""Composing transforms with vector instructions and the same sums as `Vec3` and `Quat`."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types

from ecs.elements.addresses import record_at
from ecs.elements.transform import WorldTransform
from ecs.jit.native import I32, I64, Typed, as_i64, native

F32 = ir.FloatType()
# A transform's ten floats are read and written in these pieces. A load that matches a recent store need not wait.
PIECES = ((0, 4), (16, 4), (32, 2))


def compose_transforms(*addresses: int) -> None:
    """Takes the addresses of a result, its parent and its local transform, for each of one, two or four entities.

    No entity may be the parent of another. Compiled, they are done side by side, four lanes each.
    """
    for first in range(0, len(addresses), 3):
        made, above, own = (record_at(WorldTransform, each) for each in addresses[first : first + 3])
        made.position = above.position + above.rotation.rotate(above.scale * own.position)
        made.rotation, made.scale = above.rotation * own.rotation, above.scale * own.scale


def _shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes)))


def _pick(builder: Any, first: Any, second: Any, *lanes: int) -> Any:
    """The same choice for each entity: 0 to 3 are its lanes of `first`, and 4 to 7 those of `second`."""
    width = first.type.count
    chosen = [start + lane % 4 + lane // 4 * width for start in range(0, width, 4) for lane in lanes]
    return _shuffle(builder, first, second, chosen)


def _pointer(builder: Any, address: Any, offset: int, lanes: int) -> Any:
    return builder.inttoptr(builder.add(address, I64(offset)), ir.VectorType(F32, lanes).as_pointer())


def _load_piece(builder: Any, addresses: Sequence[Any], offset: int, lanes: int) -> Any:
    if len(addresses) == 1:
        loaded = builder.load(_pointer(builder, addresses[0], offset, lanes), align=1)
        return _shuffle(builder, loaded, loaded, range(4))
    half = len(addresses) // 2
    halves = (_load_piece(builder, each, offset, lanes) for each in (addresses[:half], addresses[half:]))
    return _shuffle(builder, next(halves), next(halves), range(8 * half))


def _load(builder: Any, addresses: Sequence[Any]) -> tuple[Any, Any, Any]:
    """Four lanes for each field. The last lane of a position or a scale means nothing."""
    first, second, third = (_load_piece(builder, addresses, *piece) for piece in PIECES)
    return first, _pick(builder, first, second, 3, 4, 5, 6), _pick(builder, second, third, 3, 4, 5, 6)


def _store(builder: Any, addresses: Sequence[Any], position: Any, rotation: Any, scale: Any) -> None:
    first, second = _pick(builder, position, rotation, 0, 1, 2, 4), _pick(builder, rotation, scale, 1, 2, 3, 4)
    third = _pick(builder, scale, scale, 1, 2, 3, 0)
    for number, address in enumerate(addresses):
        for value, (offset, lanes) in zip((first, second, third), PIECES, strict=True):
            piece = _shuffle(builder, value, value, range(4 * number, 4 * number + lanes))
            builder.store(piece, _pointer(builder, address, offset, lanes), align=1)


def _cross(builder: Any, left: Any, right: Any) -> Any:
    def turned(vector: Any) -> Any:
        return _pick(builder, vector, vector, 1, 2, 0, 3)

    return turned(builder.fsub(builder.fmul(left, turned(right)), builder.fmul(turned(left), right)))


def _everywhere(builder: Any, vector: Any, lane: int) -> Any:
    return _pick(builder, vector, vector, lane, lane, lane, lane)


def _times_w(builder: Any, vector: Any, rotation: Any) -> Any:
    return builder.fmul(vector, _everywhere(builder, rotation, 3))


def _rotated(builder: Any, rotation: Any, point: Any) -> Any:
    once = _cross(builder, rotation, point)
    twice = builder.fadd(once, once)
    return builder.fadd(builder.fadd(point, _times_w(builder, twice, rotation)), _cross(builder, rotation, twice))


def _product(builder: Any, left: Any, right: Any) -> Any:
    axis = builder.fadd(_times_w(builder, right, left), _times_w(builder, left, right))
    products = builder.fmul(left, right)
    x, y, z = (_everywhere(builder, products, lane) for lane in range(3))
    w = builder.fsub(products, builder.fadd(builder.fadd(x, y), z))
    return _pick(builder, builder.fadd(axis, _cross(builder, left, right)), w, 0, 1, 2, 7)


@native(compose_transforms)
def _compose_transforms(*addresses: Any) -> Typed:
    def emit(context: Any, builder: Any, *values: Any) -> None:
        given = [as_i64(context, builder, *pair) for pair in zip(addresses, values, strict=True)]
        (origin, turn, stretch), (position, rotation, scale) = _load(builder, given[1::3]), _load(builder, given[2::3])
        position = builder.fadd(origin, _rotated(builder, turn, builder.fmul(stretch, position)))
        _store(builder, given[::3], position, _product(builder, turn, rotation), builder.fmul(stretch, scale))

    return types.none, emit
