"""Treating any collection as a sequence. Each function means the same in Python."""

import copy
from collections.abc import Mapping, Set
from numbers import Number
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import cpu_target

from ecs.jit.inline_calls import inline_call
from ecs.jit.native import Typed, native, refusal
from ecs.jit.values import memory
from ecs.jit.values.types import ColumnType, RefType, value_type
from ecs.jit.views import View, ViewType

NO_ORDER = "expected items in an order, such as a tuple, an array or neighbours. For a set, pass sorted(items)."
FIXED = "these items cannot be reordered. Pass a list, or an array, column or buffer that is declared with Write[...]."
INDEXED = (types.UniTuple, types.Array, types.List, types.ListType, ColumnType)


class Recounted(View):
    """What can be looped over again and again, as a sequence that takes no memory."""

    _items: Any

    def __len__(self) -> int:
        count = 0
        for _ in self._items:
            count += 1
        return count

    def __getitem__(self, position: int) -> Any:
        for item in self._items:
            if position == 0:
                return item
            position -= 1
        raise IndexError("there is no such item")


def _recounted(items: Any) -> Any:
    return Recounted(items)


def _listed(items: Any) -> Any:
    return [item for item in items]  # noqa: C416


def _copied(array: Any) -> Any:
    return array.copy()


def _unchanged(numba_type: Any) -> Typed:
    return numba_type, lambda context, builder, value: impl_ret_borrowed(context, builder, numba_type, value)


def _of_one_type(mixed: Any) -> Typed:
    common = len(mixed) and cpu_target.typing_context.unify_types(*map(types.unliteral, mixed))
    if not common:
        raise refusal("expected a tuple of one or more items, all of one type.")
    alike = types.UniTuple(common, len(mixed))
    return alike, lambda context, builder, value: impl_ret_borrowed(
        context, builder, alike, context.cast(builder, value, mixed, alike)
    )


def as_sequence(items: Any) -> Any:
    """Something with `len` and indexing that has these items, in their order."""
    if isinstance(items, Set | Mapping | Number):
        raise TypeError(NO_ORDER)
    return items if hasattr(type(items), "__len__") and _can_be_indexed(type(items)) else list(items)


def _can_be_indexed(cls: type) -> bool:
    return hasattr(cls, "__getitem__") and not getattr(cls, "_refuses_indexing_", False)


@native(as_sequence)
def _as_sequence(items: Any) -> Typed:
    if isinstance(items, INDEXED) or (isinstance(items, ViewType) and _can_be_indexed(items.cls)):
        return _unchanged(items)
    if isinstance(items, types.BaseTuple):
        return _of_one_type(items)
    if isinstance(items, types.Set | types.DictType) or not isinstance(items, types.IterableType):
        raise refusal(NO_ORDER)
    return inline_call(_recounted if isinstance(items, ViewType) else _listed, items)


def require_assignable(items: Any) -> None:
    if isinstance(items, tuple) or not hasattr(type(items), "__setitem__"):
        raise TypeError(FIXED)


@native(require_assignable)
def _require_assignable(items: Any) -> Typed:
    is_fixed = isinstance(items, types.BaseTuple | types.RangeType | types.Array) and not items.mutable
    if is_fixed or (isinstance(items, ViewType) and not hasattr(items.cls, "__setitem__")):
        raise refusal(FIXED)
    return types.none, lambda context, builder, value: None


def detached(item: Any) -> Any:
    """An item of a sequence that stays as it is when its place is written."""
    return copy.copy(item) if hasattr(item, "dtype") or hasattr(item, "_schema_") else item


@native(detached)
def _detached(item: Any) -> Typed:
    def copy_record(context: Any, builder: Any, pointer: Any) -> Any:
        return memory.from_stored(context, builder, item.of, memory.load_stored(builder, item.of, pointer))

    if isinstance(item, RefType):
        return value_type(item.of), copy_record
    if isinstance(item, types.Record):
        return item, lambda context, builder, pointer: cgutils.alloca_once_value(builder, builder.load(pointer))
    if isinstance(item, ColumnType):
        raise refusal("an item that is itself an array of records cannot be moved. Put that array in a record.")
    return inline_call(_copied, item) if isinstance(item, types.Array) else _unchanged(item)
