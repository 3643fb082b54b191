"""Handles and names, which are both one i64."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.core.typing import templates
from numba.extending import NativeValue, box, lower_getattr_generic, typeof_impl, unbox

from ecs.elements.addresses import word_of
from ecs.elements.entity import Entity
from ecs.elements.fields import ENTITY_FIELD, NAME_FIELD
from ecs.elements.name import Name, name_of
from ecs.jit.native import I64, Typed, native
from ecs.jit.values import memory
from ecs.jit.values.types import ENTITY, NAME, WordType

ATTRIBUTES = {ENTITY: {"index": types.int64, "serial": types.int64, "is_set": types.boolean}, NAME: {"id": types.int64}}
LOW_HALF = 2**32 - 1


@templates.infer_getattr
class _WordAttributes(templates.AttributeTemplate):
    key = WordType

    def generic_resolve(self, owner: WordType, name: str) -> Any:
        return ATTRIBUTES[owner].get(name)


@lower_getattr_generic(WordType)
def _attribute(context: Any, builder: Any, owner: WordType, word: Any, name: str) -> Any:
    if name in ("index", "is_set"):
        index = builder.and_(word, I64(LOW_HALF))
        return index if name == "index" else cgutils.is_not_null(builder, index)
    return builder.lshr(word, I64(32)) if name == "serial" else word


def _comparison(function: Any, symbol: str) -> None:
    def compare(first: Any, second: Any) -> Typed:
        of = ENTITY_FIELD if first == ENTITY else NAME_FIELD
        if not (memory.can_store(of, first) and memory.can_store(of, second)):
            return None
        return types.boolean, lambda context, builder, a, b: builder.icmp_unsigned(
            symbol, memory.to_stored(context, builder, of, first, a), memory.to_stored(context, builder, of, second, b)
        )

    for pair in ((WordType, WordType), (WordType, types.StringLiteral), (types.StringLiteral, WordType)):
        native(function, *pair)(compare)


_comparison(operator.eq, "==")
_comparison(operator.ne, "!=")


@native(word_of)
def _word_of(entity: Any) -> Typed:
    return (types.int64, lambda context, builder, word: word) if entity == ENTITY else None


@native(hash, WordType)
def _hash(value: Any) -> Typed:
    return types.intp, lambda context, builder, word: builder.lshr(builder.mul(word, I64(2 * LOW_HALF + 1)), I64(1))


typeof_impl.register(Entity)(lambda value, context: ENTITY)
typeof_impl.register(Name)(lambda value, context: NAME)


def _word(value: Any) -> int:
    return value.id if isinstance(value, Name) else word_of(Entity(*value.item()))


def _entity(word: int) -> Entity:
    return Entity(word & LOW_HALF, word >> 32 & LOW_HALF)


@lower_constant(WordType)
def _constant(context: Any, builder: Any, numba_type: WordType, value: Any) -> Any:
    return I64(_word(value))


def call_python(c: Any, function: Any, argument: Any) -> Any:
    callee = c.pyapi.unserialize(c.pyapi.serialize_object(function))
    result = c.pyapi.call_function_objargs(callee, [argument])
    c.pyapi.decref(callee)
    return result


@unbox(WordType)
def _unbox(numba_type: WordType, value: Any, c: Any) -> Any:
    word = call_python(c, _word, value)
    unboxed = c.pyapi.long_as_longlong(word)
    c.pyapi.decref(word)
    return NativeValue(unboxed, is_error=c.pyapi.c_api_error())


@box(WordType)
def _box(numba_type: WordType, word: Any, c: Any) -> Any:
    number = c.pyapi.long_from_longlong(word)
    boxed = call_python(c, _entity if numba_type == ENTITY else name_of, number)
    c.pyapi.decref(number)
    return boxed
