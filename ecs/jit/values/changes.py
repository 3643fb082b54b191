"""Changing a record or a vector that compiled code has constructed.

Such a value is held in registers, where nothing can point to it. If a function turns out to change one, or to pass
it to a function that does, it is put on the stack where it is made. Its names then refer to it, as they do in Python.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.core.imputils import impl_ret_borrowed

from ecs.elements.schema import Schema
from ecs.jit.compiling import passes
from ecs.jit.compiling.passes import STORES, Body, inputs_of, kind_of
from ecs.jit.native import I64, POINTER, Typed, native, refusal
from ecs.jit.values import memory
from ecs.jit.values.records import IS_A_VALUE
from ecs.jit.values.types import (
    AnyVector,
    ColumnType,
    LocalType,
    RefType,
    ValueType,
    VectorType,
    local_type,
    stored_form,
    value_type,
)

ARRAYS = (types.Array, ColumnType)
POINTERS = (RefType, *ARRAYS)
ITEMS = ("getitem", "static_getitem")
CANNOT_BE_KEPT = (
    "a record or vector that this function changes lives only while it runs, so it cannot be kept in a list or a "
    "dict, or in a generator, and its arrays cannot be returned. Keep or return a copy, or change it in a helper."
)


def hold(value: Any, *in_use: Any) -> Any:
    """The value, in a place on the stack to which none of `in_use` points."""
    return value


def release(value: Any) -> Any:
    """A copy that no longer points to the stack."""
    return value


@native(hold)
def _hold(value: Any, *in_use: Any) -> Typed:
    if not isinstance(value, ValueType):  # A helper has handed back what it was given.
        return value, lambda context, builder, reference, *others: reference

    def emit(context: Any, builder: Any, stored: Any, *others: Any) -> Any:
        taken = [at for each in zip(in_use, others, strict=True) for at in _addresses(context, builder, *each)]
        chosen, *spares = (
            builder.bitcast(cgutils.alloca_once(builder, stored_form(value.of)), POINTER) for _ in range(len(taken) + 1)
        )
        for spare in spares:
            is_taken, start = cgutils.false_bit, builder.ptrtoint(chosen, I64)
            for address in taken:
                distance = builder.sub(builder.ptrtoint(address, I64), start)
                is_taken = builder.or_(is_taken, builder.icmp_unsigned("<", distance, I64(value.of.dtype.itemsize)))
            chosen = builder.select(is_taken, spare, chosen)
        memory.store_stored(builder, chosen, stored)
        return chosen

    return local_type(value.of), emit


def _addresses(context: Any, builder: Any, numba_type: Any, value: Any) -> Iterator[Any]:
    if isinstance(numba_type, RefType):
        yield value
    elif isinstance(numba_type, types.Array | ColumnType):
        yield context.make_helper(builder, numba_type, value).data
    elif isinstance(numba_type, types.Optional):
        yield from _addresses(context, builder, numba_type.type, context.make_helper(builder, numba_type, value).data)
    elif isinstance(numba_type, types.BaseTuple):
        for each in zip(numba_type, cgutils.unpack_tuple(builder, value), strict=True):
            yield from _addresses(context, builder, *each)
    elif isinstance(numba_type, types.BoundFunction):
        yield from _addresses(context, builder, numba_type.this, value)


def _released(numba_type: Any) -> Any:
    if isinstance(numba_type, types.BaseTuple):
        return types.BaseTuple.from_types(list(map(_released, numba_type)), getattr(numba_type, "instance_class", None))
    if isinstance(numba_type, types.Optional):
        return types.Optional(_released(numba_type.type))
    return value_type(numba_type.of) if isinstance(numba_type, RefType) else numba_type


@native(release, unwraps=False)
def _release(value: Any) -> Typed:
    def emit(context: Any, builder: Any, given: Any) -> Any:
        return impl_ret_borrowed(
            context, builder, _released(value), context.cast(builder, given, value, _released(value))
        )

    return _released(value), emit


def _may_point(numba_type: Any, kinds: Any) -> bool:
    if isinstance(numba_type, types.BaseTuple):
        return any(_may_point(each, kinds) for each in numba_type)
    if isinstance(numba_type, types.Optional | types.BoundFunction):
        return _may_point(numba_type.type if isinstance(numba_type, types.Optional) else numba_type.this, kinds)
    return isinstance(numba_type, kinds)


def _places(body: Body) -> list[Any]:
    return [assignment for assignment, call in body.expressions("call") if body.calls(call, hold)]


def _derived(body: Body, names: set[str], kinds: Any = POINTERS) -> set[str]:
    """These variables, and all of these kinds of type that may point to the same memory."""
    names, count = set(names), 0
    while count < (count := len(names)):
        for each in body.assignments:
            is_derived = any(source.name in names for source in inputs_of(each)) and not _makes_another(
                body, each.value
            )
            if is_derived and _may_point(body.type_of(each.target), kinds):
                names.add(each.target.name)
    return names


def _makes_another(body: Body, value: Any) -> bool:
    if body.calls(value, hold):
        return isinstance(body.type_of(value.args[0]), ValueType)
    if kind_of(value) == "getattr":
        return bool(value.attr == "copy")
    return kind_of(value) in ("binop", "unary") or (
        kind_of(value) == "call" and isinstance(body.type_of(value.func), types.Function) and _copies(body, value)
    )


def _copies(body: Body, call: Any) -> bool:
    function = body.type_of(call.func).typing_key
    is_of_vectors = all(isinstance(body.type_of(each), AnyVector) for each in call.args)
    return function is not hold and (function in (np.array, np.copy) or isinstance(function, np.ufunc) or is_of_vectors)


def _origin(body: Body, variable: Any) -> Any:
    """The one expression that a nameless variable stands for, or None."""
    pending, seen, found = [variable], set(), []
    while pending:
        if not (each := pending.pop()).is_temp or each.name not in body.definitions:
            return None
        if each.name not in seen:
            seen.add(each.name)
            assignment = body.definitions[each.name]
            if isinstance(assignment.value, ir.Var) or kind_of(assignment.value) == "phi":
                pending += inputs_of(assignment)
            else:
                found.append(assignment.value)
    return found[0] if len(found) == 1 else None


def _write_back(body: Body, store: Any) -> bool:
    """`p.value.x = 1` changes a copy of `p.value`, and then assigns that."""
    read = _origin(body, store.target)
    if kind_of(read) not in ("getattr", *ITEMS) or isinstance(owner := body.type_of(read.value), types.BaseTuple):
        return False
    is_record = isinstance(owner, RefType | ValueType)
    if isinstance(owner, types.Module) or (read.op == "getattr" and is_record and not _is_field(owner, read.attr)):
        return False
    store.target = body.through(store, hold, body.compute(store, ir.Expr(read.op, read.loc, **read._kws)))
    following = body.after(store)
    changed = body.through(following, release, store.target)
    if read.op == "getattr":
        body.insert(following, ir.SetAttr(read.value, read.attr, changed, store.loc))
    else:
        index = read.index if read.op == "getitem" else read.index_var
        body.insert(following, ir.SetItem(read.value, index, changed, store.loc))
    return True


def _is_field(owner: Any, name: str) -> bool:
    return isinstance(owner.of, Schema) and name in owner.of.fields


def _put_on_stack(body: Body, wanted: list[Any]) -> bool:
    """Follow each variable back to where its value is made, and hold it there."""
    seen, changed = set(), False
    while wanted:
        if (variable := wanted.pop()).name in seen or variable.name not in body.definitions:
            continue
        seen.add(variable.name)
        assignment, result = body.definitions[variable.name], body.type_of(variable)
        value, kind = assignment.value, kind_of(assignment.value)
        owner = body.type_of(value.value) if kind in ("getattr", *ITEMS) else None
        is_copy = isinstance(result, VectorType) and kind == "getattr" and not _is_array_field(owner, value.attr)
        is_part = isinstance(owner, types.BaseTuple) or (isinstance(owner, ValueType) and not is_copy)
        if isinstance(value, ir.Var) or kind in ("phi", "build_tuple", "exhaust_iter") or is_part:
            wanted += inputs_of(assignment)
        elif isinstance(result, ValueType) and kind in ("call", "binop", "inplace_binop", "unary", "getattr", *ITEMS):
            is_item = kind in ITEMS and variable.is_temp and not isinstance(result, VectorType)
            if is_item or _is_collection(owner) or isinstance(owner, types.Module):
                continue  # The original is meant, and a change to a copy would be lost.
            if kind == "call" and isinstance(body.type_of(value.func), types.Dispatcher | types.BoundFunction):
                wanted += inputs_of(assignment)  # It may return one of its arguments.
            assignment.value = body.call(assignment, hold, body.compute(assignment, value))
            changed = True
    return changed


def _is_collection(numba_type: Any) -> bool:
    return isinstance(numba_type, types.Container | types.DictType) and not isinstance(numba_type, types.BaseTuple)


def _is_array_field(owner: Any, name: str) -> bool:
    return isinstance(owner, ValueType) and getattr(owner.of.fields[name].type, "as_array", False)


def _repair(body: Body) -> bool:
    if body.error is None:
        local = _derived(body, {each.target.name for each in _places(body)})
        results = [(assignment, cast) for assignment, cast in body.expressions("cast") if cast.value.name in local]
        results = [each for each in results if _may_point(body.type_of(each[1].value), RefType)]
        for assignment, cast in results:  # Numba casts what is returned.
            cast.value = body.through(assignment, release, cast.value)
        return bool(results)
    stores = [each for each in body.statements() if isinstance(each, STORES)]
    stores = [each for each in stores if _may_point(body.type_of(each.target), ValueType) or _is_tuple(body, each)]
    if sum(_write_back(body, each) for each in stores if isinstance(body.type_of(each.target), ValueType)):
        return True
    wanted = [each.target for each in stores]
    for assignment, value in body.expressions("call", "getattr"):
        if body.type_of(assignment.target) == types.unknown and (
            value.op == "getattr" or IS_A_VALUE in str(body.error)
        ):
            wanted += inputs_of(assignment)
    return _put_on_stack(body, wanted)


def _is_tuple(body: Body, store: Any) -> bool:
    """An array field of a value is read as a tuple."""
    return isinstance(body.type_of(store.target), types.BaseTuple)


def _review(body: Body) -> None:
    """In a loop, a statement makes a new value each time, so it must spare any earlier one that is still needed."""
    if not (places := _places(body)):
        return
    local, variables = _derived(body, {each.target.name for each in places}), body.state.typemap
    arrays = _derived(body, {name for name in local if isinstance(variables[name], ARRAYS)}, ARRAYS)
    containers = (each for each in variables.values() if _is_collection(each))
    if (
        any(cast.value.name in arrays for _, cast in body.expressions("cast"))
        or any(LocalType.LABEL in str(each) for each in containers)
        or body.state.func_ir.is_generator
    ):
        raise refusal(CANNOT_BE_KEPT)
    for place in places:
        call, own = place.value, {place.target.name}
        earlier = _derived(body, own) & body.needed_after(place) - own
        call.args = [call.args[0], *(body.definitions[name].target for name in sorted(earlier))]
        body.retype(call)


passes.repairs.append(_repair)
passes.reviews.append(_review)
