"""The Numba types. Whether a reference may be written through is part of its type."""

from functools import lru_cache
from typing import Any

from llvmlite import ir
from numba import from_dtype, types
from numba.extending import models, register_model

from ecs.elements.fields import (
    ArraySlot,
    EntityField,
    EnumField,
    FieldType,
    FixedArray,
    NameField,
    Number,
)
from ecs.elements.resource import Resource
from ecs.elements.schema import Schema, schemas_by_signature
from ecs.elements.vectors import VectorField
from ecs.jit.native import I64, pointer_model

# Numba pickles types into cached code, so a type holds only a signature and finds its fields here.
_field_types: dict[str, Any] = {}


def field_type_of(signature: str) -> Any:
    """Code from the cache can return a record for which this process has never made a Numba type."""
    return _field_types.get(signature) or schemas_by_signature[signature]


class Described(types.Type):
    """A Numba type that is about one field type, `of`."""

    def __init__(self, of: FieldType, label: str) -> None:
        self.signature = of.signature
        _field_types[self.signature] = of
        if isinstance(of, Schema):
            schemas_by_signature[self.signature] = of
        super().__init__(label.format(self.signature))

    @property
    def of(self) -> Any:
        return field_type_of(self.signature)


@pointer_model
class RefType(Described):
    """A record where it is stored."""

    mutable = True

    def __init__(self, schema: Schema, writable: bool) -> None:
        self.writable = writable
        super().__init__(schema, "Write[{}]" if writable else "{}")

    def unify(self, context: Any, other: Any) -> Any:
        if isinstance(other, RefType) and other.signature == self.signature:
            return RefType(self.of, self.writable and other.writable)
        return other if isinstance(other, ValueType) and other.signature == self.signature else None


class ValueType(Described):
    """A record that was constructed, held in registers."""

    def __init__(self, of: FieldType) -> None:
        super().__init__(of, "value of {}")


@pointer_model
class LocalType(RefType):
    """A record that was constructed and is changed, held on the stack."""

    LABEL = "changeable "

    def __init__(self, of: FieldType) -> None:
        self.writable = True
        Described.__init__(self, of, self.LABEL + "{}")


class AnyVector(Described, types.IterableType):
    """A `Vec2`, `Vec3` or `Quat`, wherever it is held. Its class is `of.cls`."""

    @property
    def iterator_type(self) -> Any:
        return VectorIteratorType(VectorType(self.of))


class VectorType(AnyVector, ValueType):
    def __init__(self, of: VectorField) -> None:
        Described.__init__(self, of.cls._field_, "{}")


@pointer_model
class LocalVectorType(AnyVector, LocalType):
    __init__ = LocalType.__init__


class VectorIteratorType(types.SimpleIteratorType):
    def __init__(self, vector: VectorType) -> None:
        self.vector = vector
        super().__init__(f"iterator over {vector}", types.float32)


class VectorArrayType(types.Array):
    """A field of a `Transform`. Whatever NumPy makes from it is a plain array."""

    def __init__(self, vector: VectorType, writable: bool) -> None:
        self.vector = vector
        name = f"{'' if writable else 'readonly '}array(float32, 1d, C) of a {vector}"
        super().__init__(types.float32, 1, "C", readonly=not writable, name=name)

    @property
    def of(self) -> Any:
        return self.vector.of

    @property
    def key(self) -> Any:
        return self.name

    @property
    def mangling_args(self) -> Any:
        return self.name, ()

    def unify(self, context: Any, other: Any) -> Any:
        if isinstance(other, AnyVector | VectorArrayType) and other.of is self.of:
            return self.vector if isinstance(other, AnyVector) else VectorArrayType(self.vector, False)
        return super().unify(context, other)


register_model(VectorArrayType)(models.ArrayModel)


CONSTRUCT = "jostle.construct"


@pointer_model
class ClassType(Described, types.Callable):
    """A record class, a vector class, `Entity` or `Name`, uncalled."""

    def __init__(self, of: FieldType) -> None:
        super().__init__(of, "class {}")

    def get_call_type(self, context: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        from ecs.jit.values.constants import type_construction  # It needs all the other types.

        return type_construction(self, arguments, keywords)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, call: Any) -> str:
        return CONSTRUCT


class ColumnType(Described, types.IterableType):
    """Records or handles that are evenly spaced in memory."""

    mutable = True

    def __init__(self, of: FieldType, writable: bool, packed: bool = True) -> None:
        self.writable, self.packed = writable, packed
        label = "Column[{}]" if packed else "strided Column[{}]"
        super().__init__(of, f"Write[{label}]" if writable else label)

    @property
    def iterator_type(self) -> Any:
        return ColumnIteratorType(self)


class ColumnIteratorType(types.SimpleIteratorType):
    def __init__(self, column: ColumnType) -> None:
        self.column = column
        super().__init__(f"iterator over {column}", reference_type(column.of, column.writable))


class WordType(types.Type):
    """A value that is one i64."""


ENTITY, NAME = WordType("Entity"), WordType("Name")


@register_model(WordType)
class _WordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, I64)


@register_model(ValueType)
@register_model(VectorType)
class _ValueModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, stored_form(numba_type.of))


@register_model(ColumnType)
class _ColumnModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, [("data", types.voidptr), ("length", types.intp), ("step", types.intp)])


@register_model(ColumnIteratorType)
class _IteratorModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(
            manager, numba_type, [("column", numba_type.column), ("row", types.EphemeralPointer(types.intp))]
        )


@register_model(VectorIteratorType)
class _VectorIteratorModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        members = [("vector", numba_type.vector), ("position", types.EphemeralPointer(types.intp))]
        super().__init__(manager, numba_type, members)


def stored_form(of: FieldType) -> Any:
    """The LLVM type that has the same bytes as a field."""
    if isinstance(of, Schema):
        return ir.LiteralStructType([stored_form(field.type) for field in of.fields.values()], packed=True)
    if isinstance(of, FixedArray):
        return ir.ArrayType(stored_form(of.of), of.length)
    if isinstance(of, ArraySlot):
        return ir.ArrayType(I64, of.dtype.shape[0])
    if of.dtype.kind == "f":
        return ir.FloatType() if of.dtype.itemsize == 4 else ir.DoubleType()
    return ir.IntType(of.dtype.itemsize * 8)


def value_type(of: FieldType) -> Any:
    """The type of a copy of a field."""
    if isinstance(of, Schema):
        return ValueType(of)
    if isinstance(of, VectorField) and not of.as_array:
        return VectorType(of)
    if isinstance(of, FixedArray):
        return types.UniTuple(value_type(of.of), of.length)
    if isinstance(of, EnumField):
        return types.IntEnumMember(of.cls, types.int64)
    if isinstance(of, EntityField | NameField):
        return ENTITY if isinstance(of, EntityField) else NAME
    return from_dtype(of.dtype)


def local_type(of: FieldType) -> Any:
    return LocalVectorType(of) if isinstance(of, VectorField) else LocalType(of)


def reference_type(of: FieldType, writable: bool) -> Any:
    """The type of a field that is reached through a reference. Records and arrays, but not vectors, stay references."""
    if isinstance(of, Schema):
        return RefType(of, writable)
    if isinstance(of, VectorField):
        return VectorArrayType(VectorType(of), writable) if of.as_array else VectorType(of)
    if isinstance(of, FixedArray):
        return sequence_type(of.of, writable)
    if isinstance(of, ArraySlot):
        return sequence_type(of.of, writable, dimensions=of.dimensions)
    return value_type(of)


def sequence_type(of: FieldType, writable: bool, packed: bool = True, dimensions: int = 1) -> Any:
    """The type of many items: a NumPy array where they are numbers, and otherwise a column."""
    innermost = of.innermost if isinstance(of, FixedArray) else of
    if not isinstance(innermost, Number):
        return ColumnType(of, writable, packed)
    layout = "C" if packed else "A"
    return types.Array(from_dtype(innermost.dtype), dimensions + of.dtype.ndim, layout, readonly=not writable)


Resource._reference_type = staticmethod(lru_cache(maxsize=4096)(RefType))
