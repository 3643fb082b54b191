"""Types as a file describes them, and how a description differs from a class."""

from typing import Any

import numpy as np

from ecs.elements.entity import HANDLE
from ecs.elements.fields import BufferSlot, EnumField, FieldType, FixedArray, Number
from ecs.elements.resource import type_of_dtype
from ecs.elements.schema import MAX_RECORD_BYTES, NUMBERS, Schema
from ecs.snapshots.manifest import ManifestNode

PLAIN_DTYPES = {"Entity": HANDLE} | {
    Number(each).description: np.dtype(each) for each in (*NUMBERS, np.bool_, np.complex64, np.complex128)
}
DEEPEST_RECORD = 32


def origin_of(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def is_anonymous(of: FieldType) -> bool:
    """Whether the engine made this record type for a structured array, so that no program has its class."""
    return isinstance(of, Schema) and of.cls.__module__ == type_of_dtype.__module__


def describe(of: FieldType) -> Any:
    if isinstance(of, Schema):
        return {"name": of.name, "fields": [[name, describe(field.type)] for name, field in of.fields.items()]}
    if isinstance(of, FixedArray):
        return {"array": describe(of.of), "length": of.length}
    if isinstance(of, BufferSlot):
        return {"buffer": describe(of.of), "inline": of.inline}
    if isinstance(of, EnumField):
        return {"enum": Number(of.dtype).description, "members": {each.name: each.value for each in of.cls}}
    return of.description


def describe_class(schema: Schema) -> dict[str, Any]:
    return {"kind": schema.kind, "origin": origin_of(schema.cls), **describe(schema)}


def fields_of(saved: ManifestNode) -> dict[str, ManifestNode]:
    pairs = [each.items(2) for each in saved["fields"].items()]
    fields = {name.text(): of for name, of in pairs}
    saved.require(len(fields) == len(pairs), "has two fields of one name")
    return fields


def _shown(saved: ManifestNode) -> str:
    if "fields" in saved:
        return f"the record {saved['name'].text():.60}"
    if "array" in saved:
        inner = saved["array"].value
        return f"Array[{inner if isinstance(inner, str) else '...':.60}, {saved['length'].integer()}]"
    if "buffer" in saved:
        return f"a buffer with inline={saved['inline'].integer()}"
    return f"an enum stored as {saved['enum'].text():.60}" if "enum" in saved else saved.text()[:60]


def difference(saved: ManifestNode, of: FieldType, path: str) -> str | None:
    """Why values of the saved type are not values of this one, if they are not. An enum may have gained members."""
    if isinstance(of, Schema) and "fields" in saved:
        return _difference_of_fields(fields_of(saved), of, path)
    if isinstance(of, FixedArray) and "array" in saved and saved["length"].integer() == of.length:
        return difference(saved["array"], of.of, f"{path}[]")
    if isinstance(of, BufferSlot) and "buffer" in saved and saved["inline"].integer() == of.inline:
        return difference(saved["buffer"], of.of, f"{path}[]")
    if isinstance(of, EnumField) and "enum" in saved and saved["enum"].text() == Number(of.dtype).description:
        for name, value in saved["members"].entries().items():
            if of.cls.__members__.get(name) != value.integer(-(2**63), 2**63):
                return f"{path} has the member {name} = {value.value} in the file, and {of.cls.__name__} does not"
        return None
    if saved.value == describe(of):
        return None
    return f"{path} is {_shown(saved)} in the file, and {of.description} in the class"


def _difference_of_fields(saved: dict[str, ManifestNode], schema: Schema, path: str) -> str | None:
    lost = [f"{path}.{name} is in the file, but not in the class" for name in saved if name not in schema.fields]
    new = [f"{path}.{name} is in the class, but not in the file" for name in schema.fields if name not in saved]
    if lost or new:
        return "; ".join(lost[:3] + new[:3])
    for saved_name, (name, field) in zip(saved, schema.fields.items(), strict=True):
        if saved_name != name:
            return f"{path}.{saved_name} comes before {name} in the file, and after it in the class"
        if found := difference(saved[name], field.type, f"{path}.{name}"):
            return found
    return None


def anonymous_type(saved: ManifestNode) -> FieldType:
    """The type of a resource's array that needs no class: numbers, handles, or a structured dtype of them."""
    try:
        of = type_of_dtype(_dtype(saved, DEEPEST_RECORD))
    except (TypeError, ValueError) as error:
        raise saved.fault(f"is no type that an array can have ({error})") from None
    saved.require(not difference(saved, of, ""), "is no type that an array can have")
    return of


def _dtype(saved: ManifestNode, depth: int) -> np.dtype[Any]:
    if not depth:
        raise ValueError(f"it nests more than {DEEPEST_RECORD} deep")
    if "fields" in saved:
        return np.dtype([(name, _dtype(of, depth - 1)) for name, of in fields_of(saved).items()])
    if "array" in saved:
        inner = _dtype(saved["array"], depth - 1)
        return np.dtype((inner.base, (saved["length"].integer(1, MAX_RECORD_BYTES), *inner.shape)))
    if saved.text() not in PLAIN_DTYPES:
        raise ValueError(f"{saved.value!r:.60} is unknown")
    return PLAIN_DTYPES[saved.value]
