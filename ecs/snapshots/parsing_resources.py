"""A file's resources, as instances that no world has yet."""

import math

import numpy as np

from ecs.elements.column import view
from ecs.elements.fields import ArraySlot, FieldType, Number
from ecs.elements.resource import Resource
from ecs.errors import SnapshotError
from ecs.execution.clock import Time
from ecs.snapshots.classes import Classes
from ecs.snapshots.container import bytes_of
from ecs.snapshots.descriptions import anonymous_type, difference
from ecs.snapshots.manifest import ManifestNode
from ecs.snapshots.symbols import SymbolReader

MAX_ARRAY_BYTES = 2**48  # With each empty dimension taken as one, since an empty array costs the file nothing.


def parse_resource(saved: ManifestNode, cls: type[Resource], classes: Classes, symbols: SymbolReader) -> Resource:
    saved.require(issubclass(cls, Resource) and cls is not Time, "is not a resource")
    resource = object.__new__(cls)
    Resource.__init__(resource)  # Not the class's own, which may want arguments.
    for name, field in cls._schema_.fields.items():
        value, path = saved["values"][name], f"{cls.__name__}.{name}"
        if isinstance(field.type, ArraySlot):
            of = _item_type(value["items"], field.type, classes, path)
            array = _array(value, of, symbols, path)
            # An empty array sets the type. The whole one would be cast, which refuses strays.
            resource._write(name, view(of, np.empty((0,) * (array.ndim - of.dtype.ndim), of.dtype)))
            resource._hold(name, array)
        else:
            stored = symbols.values(value, field.type, 1, path)
            bytes_of(resource._data)[field.offset :][: stored.nbytes] = bytes_of(stored)
    return resource


def _item_type(saved: ManifestNode, slot: ArraySlot, classes: Classes, path: str) -> FieldType:
    if slot.declared:
        if found := difference(saved, slot.of, f"{path}[]"):
            raise SnapshotError(found)
        return slot.of
    if "origin" not in saved:
        return anonymous_type(saved)
    cls = classes.needed(saved)
    classes.require_all()
    is_plain = cls._schema_.dtype.itemsize and not cls._schema_.dtype.hasobject and not issubclass(cls, Resource)
    saved.require(is_plain, "is no type that an array can have")
    return cls._schema_


def _array(saved: ManifestNode, of: FieldType, symbols: SymbolReader, path: str) -> np.ndarray:
    shape = [each.integer() for each in saved["shape"].items()]
    most = ArraySlot.MAX_DIMENSIONS if isinstance(of, Number) else 1
    saved["shape"].require(1 <= len(shape) <= most, f"does not have 1 to {most} dimensions")
    extent = of.dtype.itemsize * math.prod(max(length, 1) for length in shape)
    saved["shape"].require(extent <= MAX_ARRAY_BYTES, "is too large")
    stored = symbols.values(saved["values"], of, math.prod(shape), path)
    array = np.empty(shape, of.dtype)
    bytes_of(array)[:] = bytes_of(stored)
    return array
