"""`Buffer`: a list that each entity owns."""

import operator
import typing
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from ecs.elements.column import shown, value_of, view
from ecs.elements.fields import BufferSlot, FieldType
from ecs.elements.kinds import Element
from ecs.elements.record import NO_DEFAULT
from ecs.elements.schema import Field, not_plain_data, plain_type

T = TypeVar("T")


class Buffer(Element, Generic[T], abstract=True):
    """A list of any field type that each entity owns: `class Path(ecs.Buffer[Vec2])`.

    `Path(items)` is one entity's, and `Path.ragged(items, lengths)` is a batch. Reading an item gives a copy, and
    `path[i].x = 1` changes it in place. The class keyword `inline=n` sets how many items fit in the chunk before
    memory is allocated, and `enableable=True` is as for a fragment.
    """

    __slots__ = ("_items", "_lengths")
    _kind_name_ = "buffer"
    _options_ = ("enableable",)
    _has_column_ = True
    _inline_: ClassVar[int | None] = None
    _item_: ClassVar[FieldType]

    if TYPE_CHECKING:
        items: Any = ()
        """All its items as one array. In a batch, those of one entity follow those of the last."""

    def __init_subclass__(cls, inline: int | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if inline is not None and operator.index(inline) < 0:
            raise TypeError(f"{cls.__name__}: inline is a number of items, zero or more, not {inline}")
        cls._inline_ = cls._inline_ if inline is None else inline

    @classmethod
    def _first_fields(cls) -> list[Field]:
        for base in vars(cls).get("__orig_bases__", ()):
            if typing.get_origin(base) is Buffer:
                (annotation,) = typing.get_args(base)
                if (of := plain_type(annotation)) is None:
                    raise not_plain_data(cls.__name__, "items", annotation)
                cls._item_ = of
        if not hasattr(cls, "_item_"):
            raise TypeError(f"{cls.__name__} needs the type of its items, as in class {cls.__name__}(Buffer[i32])")
        return [Field("items", BufferSlot(cls._item_, cls._inline_), NO_DEFAULT)]

    @classmethod
    def _field_type(cls, name: str, annotation: Any) -> FieldType:
        raise TypeError(f"{cls.__name__} is a Buffer, so it cannot have the field {name!r}; put that in a Fragment")

    def __init__(self, items: Any = ()) -> None:
        self._data = self._schema_.defaults
        self._lengths: np.ndarray | None = None
        self._write("items", items)

    @classmethod
    def ragged(cls, items: Any, lengths: Any) -> Self:
        """A batch: the first `lengths[0]` items are the first entity's, and so on. Indexing it gives their arrays."""
        made, counts = cls(items), np.asarray(lengths)
        if counts.ndim != 1 or (counts.size and (counts.dtype.kind not in "iu" or counts.min() < 0)):
            raise ValueError(f"{cls.__name__}.ragged takes one length for each entity, a whole number of zero or more")
        if counts.sum() != len(made._items):
            raise ValueError(f"the lengths add up to {counts.sum():,}, but there are {len(made._items):,} items")
        return cls._of(made._items, counts.astype(np.int64))

    @classmethod
    def _of(cls, items: np.ndarray, lengths: np.ndarray | None) -> Self:
        made = object.__new__(cls)
        made._items, made._lengths = items, lengths
        made._data = np.broadcast_to(cls._schema_.defaults, () if lengths is None else lengths.shape)
        return made

    @property
    def lengths(self) -> np.ndarray:
        """How many items each entity of a batch has."""
        return np.array([len(self._items)]) if self._lengths is None else self._lengths.copy()

    def _read(self, name: str) -> Any:
        return view(self._item_, self._items)

    def _stored(self, name: str) -> np.ndarray:
        return self._items

    def _write(self, name: str, value: Any) -> None:
        self._require_one()
        of = self._item_
        try:
            items = of.cast(value) if hasattr(value, "_schema_") or len(value) else np.empty(0, of.dtype)
            if items.ndim != 1 + of.dtype.ndim:
                raise ValueError(f"expected a list of {of.description}. For many entities, use ragged(items, lengths)")
        except (TypeError, ValueError) as error:
            raise type(error)(f"{type(self).__name__}: {error}") from None
        self._items = np.array(items, order="C")

    def _take(self, rows: np.ndarray) -> Self:
        """Some of a batch."""
        every = self.lengths
        lengths = every[rows]
        shifts = (np.cumsum(every) - every)[rows] - (np.cumsum(lengths) - lengths)
        return self._of(self._items[np.repeat(shifts, lengths) + np.arange(lengths.sum())], lengths)

    def _only(self) -> Self:
        """The one buffer of a batch of one."""
        return self._of(self._items, None)

    def _require_one(self) -> None:
        if self._lengths is not None:
            raise TypeError(f"this {type(self).__name__} is a batch; make another with ragged(items, lengths)")

    def __len__(self) -> int:
        return len(self._items if self._lengths is None else self._lengths)

    def __getitem__(self, index: int) -> T:  # type: ignore[override]
        index = range(len(self))[index]
        if self._lengths is None:
            return value_of(self._item_, self._items[index, ...])
        return view(self._item_, self._items[self._lengths[:index].sum() :][: self._lengths[index]])

    def __setitem__(self, index: int, item: T) -> None:  # type: ignore[override]
        self._require_one()
        self._items[index] = self._item_.cast(item)

    def __iter__(self) -> Iterator[T]:  # type: ignore[override]
        if self._lengths is None:
            return (self[index] for index in range(len(self)))
        ends = np.cumsum(self._lengths)
        return (view(self._item_, self._items[end - n : end]) for end, n in zip(ends, self._lengths, strict=True))

    def append(self, item: T) -> None:
        """Add an item at the end."""
        self.insert(len(self), item)

    def insert(self, index: int, item: T) -> None:
        """Add an item before that at `index`, as a list does."""
        self._require_one()
        self._items = np.concatenate([self._items[:index], self._item_.cast(item)[None], self._items[index:]])

    def pop(self, index: int = -1) -> T:
        """Remove an item and give it. Raises `IndexError` if there is none."""
        self._require_one()
        item, self._items = self[index], np.delete(self._items, index, axis=0)
        return item

    def clear(self) -> None:
        """Remove every item."""
        self._write("items", ())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Buffer) or other._schema_.key != self._schema_.key:
            return NotImplemented
        return np.array_equal(self.lengths, other.lengths) and np.array_equal(self._items, other._items)

    def __copy__(self) -> Self:
        return self._of(self._items.copy(), self._lengths)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._of, (self._items, self._lengths)

    def __repr__(self) -> str:
        name, items = type(self).__name__, shown(self._read("items"))
        return f"{name}({items})" if self._lengths is None else f"{name}.ragged({items}, {shown(self._lengths)})"
