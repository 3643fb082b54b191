"""`Commands` in compiled code: a pointer to a buffer, with methods that append to it."""

from typing import Any

from llvmlite import ir
from numba import types

from ecs.commands import stream
from ecs.commands.recording import why_not_switchable
from ecs.commands.stream import COMMAND_BYTES, PLACEHOLDER, CommandBuffer, claim, code_of
from ecs.elements.buffer import Buffer
from ecs.elements.fields import NAME_FIELD
from ecs.elements.kinds import Element
from ecs.elements.schema import Schema
from ecs.jit.copies import call_helper
from ecs.jit.native import (
    I64,
    POINTER,
    Typed,
    native_method,
    pointer_model,
    refusal,
    unwrapped,
)
from ecs.jit.values import memory
from ecs.jit.values.constants import ClassType, require_plain
from ecs.jit.values.types import ENTITY, RefType, ValueType
from ecs.storage.layout import WORD, aligned
from ecs.storage.sorting import why_not_sortable


@pointer_model
class CommandsType(types.Type):
    mutable = True


COMMANDS = CommandsType("Commands")


def _append(context: Any, builder: Any, buffer: Any, entity: Any, code: int, *value: Any, size: int = 0) -> None:
    padded = aligned(size, WORD)
    buffer_type = RefType(CommandBuffer._schema_, writable=True)
    address = call_helper(context, builder, claim, (buffer_type, buffer), (types.int64, I64(COMMAND_BYTES + padded)))
    start = builder.inttoptr(address, POINTER)
    if padded > size:  # Shared values are told apart by their words.
        memory.store_stored(builder, memory.offset(builder, start, COMMAND_BYTES + padded - WORD), I64(0))
    for position, part in enumerate((entity, I64(code), *value)):
        memory.store_stored(builder, memory.offset(builder, start, WORD * position), part)


def _require_entity(entity: Any, method: str) -> None:
    if entity != ENTITY:
        raise refusal(f"the first argument of commands.{method} is an Entity, not {entity}.")


def _element_class(argument: Any, method: str, kinds: Any, wanted: str) -> type[Element]:
    schema = argument.of if isinstance(argument, kinds) else None
    if not isinstance(schema, Schema) or not issubclass(schema.cls, Element):
        raise refusal(f"commands.{method} takes {wanted}, not {argument}.")
    return schema.cls


def _append_default(context: Any, builder: Any, buffer: Any, entity: Any, operation: int, cls: type[Element]) -> None:
    schema, code = cls._schema_, code_of(operation, cls)
    if issubclass(cls, Buffer):
        _append(context, builder, buffer, entity, code, I64(0), size=WORD)
    else:
        stored = memory.constant(schema, schema.defaults)
        _append(context, builder, buffer, entity, code, stored, size=schema.dtype.itemsize)


def _with_value(element: Any, method: str, beside: Any = ()) -> Any:
    """An emitter that appends an add or a set of this value, or of this class's defaults."""
    if method == "set":
        cls = _element_class(element, method, (RefType, ValueType), "a value, such as Health(5)")
    else:
        cls = _element_class(element, method, (RefType, ValueType, ClassType), "an element or its class")
    schema, is_class = cls._schema_, isinstance(element, ClassType)
    require_plain(schema)
    code = code_of(stream.SET if method == "set" else stream.ADD, cls)
    given = {getattr(getattr(unwrapped(each), "of", None), "key", None) for each in beside}
    required = [each for each in cls._requires_ if method != "set" and each._schema_.key not in given]
    for each in required:
        require_plain(each._schema_)

    def emit(context: Any, builder: Any, buffer: Any, entity: Any, value: Any) -> None:
        if is_class:
            _append_default(context, builder, buffer, entity, stream.ADD_DEFAULT, cls)
        else:
            stored = memory.to_stored(context, builder, schema, element, value)
            _append(context, builder, buffer, entity, code, stored, size=schema.dtype.itemsize)
        for each in required:
            _append_default(context, builder, buffer, entity, stream.ADD_REQUIRED, each)

    return emit


@native_method(CommandsType, "spawn")
def _spawn(commands: Any, *elements: Any) -> Typed:
    adders = [_with_value(unwrapped(element), "spawn", elements) for element in elements]

    def emit(context: Any, builder: Any, buffer: Any, *values: Any) -> Any:
        spawned, nonce = (CommandBuffer._schema_.fields[name] for name in ("spawned", "nonce"))
        counter = memory.offset(builder, buffer, spawned.offset)
        number = memory.load_stored(builder, spawned.type, counter)
        memory.store_stored(builder, counter, builder.add(number, I64(1)))
        serial = memory.load_stored(builder, nonce.type, memory.offset(builder, buffer, nonce.offset))
        placeholder = builder.or_(builder.add(number, I64(PLACEHOLDER)), builder.shl(serial, I64(32)))
        _append(context, builder, buffer, placeholder, stream.SPAWN)
        for add, value in zip(adders, values, strict=True):
            add(context, builder, buffer, placeholder, value)
        return placeholder

    return ENTITY, emit


@native_method(CommandsType, "destroy")
def _destroy(commands: Any, entity: Any) -> Typed:
    _require_entity(entity, "destroy")
    return types.none, lambda context, builder, buffer, word: _append(context, builder, buffer, word, stream.DESTROY)


@native_method(CommandsType, "add")
def _add(commands: Any, entity: Any, element: Any) -> Typed:
    _require_entity(entity, "add")
    return types.none, _with_value(element, "add")


@native_method(CommandsType, "set")
def _set(commands: Any, entity: Any, value: Any) -> Typed:
    _require_entity(entity, "set")
    return types.none, _with_value(value, "set")


def _with_class(method: str, operation: int, objection: Any) -> None:
    def typer(commands: Any, entity: Any, cls: Any) -> Typed:
        _require_entity(entity, method)
        element = _element_class(cls, method, ClassType, "an element's class")
        if reason := objection(element):
            raise refusal(reason + ".")
        code = code_of(operation, element)
        return types.none, lambda context, builder, buffer, word, _: _append(context, builder, buffer, word, code)

    typer.__name__ = method
    native_method(CommandsType, method)(typer)


_with_class("remove", stream.REMOVE, lambda cls: None)
_with_class("enable", stream.ENABLE, why_not_switchable)
_with_class("disable", stream.DISABLE, why_not_switchable)


@native_method(CommandsType, "signal")
def _signal(commands: Any, entity: Any, name: Any, delay: Any = 0.0) -> Typed:
    _require_entity(entity, "signal")
    if not memory.can_store(NAME_FIELD, name) or not isinstance(delay, types.Integer | types.Float):
        raise refusal("commands.signal takes an entity, a constant string or a Name, and a delay in seconds.")

    def emit(context: Any, builder: Any, buffer: Any, word: Any, text: Any, seconds: Any) -> None:
        seconds, double = context.cast(builder, seconds, delay, types.float64), ir.DoubleType()
        too_soon = builder.fcmp_unordered("<", seconds, double(0.0))
        with builder.if_then(builder.or_(too_soon, builder.fcmp_ordered("==", seconds, double(float("inf")))), False):
            message = "a signal's delay is a finite number of seconds, zero or more"
            context.call_conv.return_user_exc(builder, ValueError, (message,))
        identifier = memory.to_stored(context, builder, NAME_FIELD, name, text)
        _append(context, builder, buffer, word, stream.SIGNAL, identifier, seconds, size=stream.SIGNAL_BYTES)

    return types.none, emit


@native_method(CommandsType, "sort")
def _sort(commands: Any, cls: Any) -> Typed:
    element = _element_class(cls, "sort", ClassType, "a fragment's class")
    if reason := why_not_sortable(element):
        raise refusal(reason + ".")
    code = code_of(stream.SORT, element)
    return types.none, lambda context, builder, buffer, _: _append(context, builder, buffer, I64(0), code)


@native_method(CommandsType, "stop")
def _stop(commands: Any) -> Typed:
    return types.none, lambda context, builder, buffer: _append(context, builder, buffer, I64(0), stream.STOP)
