"""Buffer classes as constructors in compiled code, and their instances as constants."""

from functools import partial
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed, lower_constant
from numba.core.typing import signature, templates
from numba.core.typing.typeof import Purpose
from numba.extending import (
    NativeValue,
    box,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    register_model,
    typeof_impl,
    unbox,
)

from ecs.elements.addresses import address_of
from ecs.elements.fields import NAME_FIELD
from ecs.elements.interplay.buffer import Buffer, BufferClass, inline_slot
from ecs.elements.schema import Schema
from ecs.jit import internals
from ecs.jit.native import I64, Typed, as_i64, native, pointer_model, refusal, unwrapped
from ecs.jit.values import memory, methods
from ecs.jit.values.markers import FieldMarker, MarkerType, name_of_type
from ecs.jit.values.scalars import call_python
from ecs.jit.values.types import ClassType, field_type_of
from ecs.jit.views import IterableViewType, View, ViewType, _ViewModel

CONSTRUCT = "jostle.construct_buffer"
WHAT_IT_HAS = "It has len, indexing, iteration and `in`, and with Write[...] append, insert, pop and clear."


class ItemsView(View):
    """A buffer's value. A subclass has `_count()`, and `_copy_to(address)`."""

    _of: FieldMarker
    _item: FieldMarker


_views: dict[str, type[ItemsView]] = {}


def compile_buffers_as(stored: type[ItemsView], made: type[ItemsView]) -> None:
    """After the two markers, `stored` has how many items are inline and a slot's address, and `made` any sequence."""
    _views.update(stored=stored, made=made)


def _markers(schema: Schema, writable: bool = False) -> tuple[Any, Any]:
    return MarkerType(schema, writable), MarkerType(schema.cls._item_, False)


def _stored_type(schema: Schema, writable: bool = False) -> Any:
    return BufferType(_views["stored"], (*_markers(schema, writable), types.int64, types.int64))


def _view(context: Any, builder: Any, numba_type: ViewType, *members: Any) -> Any:
    marker = context.get_dummy_value()
    made = cgutils.make_anonymous_struct(builder, [marker, marker, *members], context.get_value_type(numba_type))
    return impl_ret_borrowed(context, builder, numba_type, made)


class BufferType(IterableViewType):
    """A view of a slot, which also has the methods and properties of its buffer's class."""

    @property
    def of(self) -> Schema:
        return self.members[0].of

    def __str__(self) -> str:
        return f"Write[{self.of.name}]" if self.members[0].writable else self.of.name


register_model(BufferType)(_ViewModel)
lower_setattr_generic(BufferType)(methods.write)


@templates.infer_getattr
class _OwnMembers(templates.AttributeTemplate):
    key = BufferType

    def generic_resolve(self, owner: BufferType, name: str) -> Any:
        if (source := internals.type_being_stored()) is not None:
            methods.check_store(owner, name, source)
            return source
        if (member := methods.find(owner, name)) is not None:
            return methods.type_of(owner, name, member)
        if name not in owner.cls._members_ and not hasattr(owner.cls, name):
            raise refusal(f"in compiled code a buffer has no {name!r}. {WHAT_IT_HAS}")
        return None


@lower_getattr_generic(BufferType)
def _read(context: Any, builder: Any, owner: BufferType, value: Any, name: str) -> Any:
    if name in owner.cls._members_:
        return builder.extract_value(value, owner.cls._members_.index(name))
    return methods.read(context, builder, owner, value, name)


@lower_cast(BufferType, ClassType)
def _class_of(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """The receiver of a class method."""
    return context.get_dummy_value()


@typeof_impl.register(Buffer)
def _type_of_buffer(value: Buffer, context: Any) -> Any:
    """Compiled code can change only an entity's buffer. It is given a copy of any other."""
    writable = context.purpose == Purpose.argument and value._home.is_stored and value._home.writable
    return _stored_type(value._schema_, writable) if value._lengths is None else None


def _slot_of(value: Buffer) -> int:
    return value._home.slot()


@unbox(BufferType)
def _unbox(numba_type: BufferType, value: Any, c: Any) -> Any:
    address = call_python(c, _slot_of, value)
    slot = cgutils.alloca_once_value(c.builder, I64(0))
    with c.builder.if_then(cgutils.is_not_null(c.builder, address)):
        c.builder.store(c.pyapi.long_as_longlong(address), slot)
        c.pyapi.decref(address)
    view = _view(c.context, c.builder, numba_type, I64(numba_type.of.cls._slot_().inline), c.builder.load(slot))
    return NativeValue(view, is_error=c.pyapi.c_api_error())


def _copy_at(signature: str, slot: int) -> Buffer:
    cls = field_type_of(signature).cls
    view: Any = _views["stored"](FieldMarker(cls._schema_), FieldMarker(cls._item_), 0, slot)
    items = np.empty(view._count(), cls._item_.dtype)
    view._copy_to(address_of(items))
    return cls._of(items, None)


@box(BufferType)
def _box(numba_type: BufferType, view: Any, c: Any) -> Any:
    """A copy, so that a buffer can be printed or returned."""
    slot = c.pyapi.long_from_longlong(c.builder.extract_value(view, len(numba_type.members) - 1))
    boxed = call_python(c, partial(_copy_at, numba_type.of.signature), slot)
    c.pyapi.decref(slot)
    return boxed


@lower_constant(BufferType)
def _constant(context: Any, builder: Any, numba_type: ViewType, value: Buffer) -> Any:
    content = inline_slot(value._items)
    slot = cgutils.global_constant(builder, "buffer", cgutils.make_bytearray(content))
    return _view(context, builder, numba_type, I64(len(value)), builder.ptrtoint(slot, I64))


@pointer_model
class BufferClassType(ClassType):
    def get_call_type(self, context: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        name, of = self.of.name, self.of.cls._item_
        if keywords or len(arguments) > 1:
            raise refusal(f"{name}(items) takes one tuple, list or array of {name_of_type(of)}, by position.")
        if not arguments or arguments[0] == types.Tuple(()):
            return signature(_stored_type(self.of), *arguments)
        items = unwrapped(arguments[0])
        if isinstance(items, types.BaseTuple) and all(memory.can_store(of, each) for each in items):
            items = types.UniTuple(_common(context, name, items), len(items))
        is_sequence = isinstance(items, types.IterableType) and context.resolve_function_type(len, (items,), {})
        if not is_sequence or not memory.can_store(of, items.iterator_type.yield_type):
            hint = ' Write each text as Name("text").' if of is NAME_FIELD else ""
            raise refusal(f"{name}(items) takes a tuple, list or array of {name_of_type(of)}, not {items}.{hint}")
        return signature(ViewType(_views["made"], (*_markers(self.of), items)), items)

    def get_impl_key(self, call: Any) -> str:
        return CONSTRUCT


def _common(context: Any, name: str, items: Any) -> Any:
    if (common := context.unify_types(*map(types.unliteral, items))) is None:
        raise refusal(f"the items given to {name} must all have one type, and these are {items}.")
    return common


typeof_impl.register(BufferClass)(
    lambda cls, context: BufferClassType(cls._schema_) if "_schema_" in vars(cls) else None
)
lower_constant(BufferClassType)(lambda context, builder, numba_type, cls: context.get_dummy_value())


@lower_builtin(CONSTRUCT, types.VarArg(types.Any))
def _construct(context: Any, builder: Any, call: Any, values: Any) -> Any:
    made = call.return_type
    if made.cls is _views["made"]:
        return _view(context, builder, made, *values)
    return _constant(context, builder, made, made.members[0].of.cls())


def require_writable(of: FieldMarker) -> None:
    """Compiled code only."""
    raise NotImplementedError


@native(require_writable)
def _require_writable(of: Any) -> Typed:
    if not of.writable:
        raise refusal(f"this {of.of.name} is read-only here. To change it, declare the parameter with Write[...].")
    return types.none, lambda context, builder, _: None


def as_position(of: FieldMarker, index: int) -> int:
    """Any integer as an i64. Compiled code only."""
    raise NotImplementedError


@native(as_position)
def _as_position(of: Any, index: Any) -> Typed:
    if not isinstance(index, types.Integer):
        raise refusal(f"an index of {of.of.name} is one integer, not {index}.")
    return types.int64, lambda context, builder, _, value: as_i64(context, builder, index, value)
