"""`Relation`: a fragment that points at another entity, and never dangles."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal

from ecs.elements.entity import Entity
from ecs.elements.fields import ENTITY_FIELD, FieldType
from ecs.elements.kinds import Fragment
from ecs.elements.record import NO_DEFAULT
from ecs.elements.schema import Field


class Relation(Fragment, abstract=True):
    """A fragment whose first field is `target`, a living entity. It may have more fields.

    The class keyword `on_target_destroyed` says what becomes of an entity whose target dies: `"remove"`, the default,
    takes the relation from it, and `"destroy"` destroys it too. `sparse=True` is as for any fragment.
    """

    __slots__ = ("_is_stored",)
    _options_ = ("sparse",)
    _kind_name_ = "relation"
    _cascades_: ClassVar[bool] = False
    _is_acyclic_: ClassVar[bool] = False

    if TYPE_CHECKING:
        target: Entity = Entity()
        """It changes only by `add`, `set` or their commands."""

    def __init_subclass__(cls, on_target_destroyed: Literal["remove", "destroy"] | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if on_target_destroyed not in (None, "remove", "destroy"):
            raise TypeError(
                f'{cls.__name__}: on_target_destroyed is "remove" or "destroy", not {on_target_destroyed!r}'
            )
        if on_target_destroyed:
            cls._cascades_ = on_target_destroyed == "destroy"

    @classmethod
    def _kind(cls) -> str:
        return "cascading " * cls._cascades_ + super()._kind()

    @classmethod
    def _first_fields(cls) -> list[Field]:
        return [Field("target", ENTITY_FIELD, NO_DEFAULT)]

    @classmethod
    def _field_type(cls, name: str, annotation: Any) -> FieldType:
        if name == "target" and annotation is not Entity:
            raise TypeError(
                f"{cls.__name__}.target is the Entity that a relation points at; give this field another name"
            )
        return super()._field_type(name, annotation)

    @classmethod
    def _why_fixed(cls, name: str) -> str | None:
        if name != "target":
            return None
        return f"{cls.__name__}.target changes only by a command, as in commands.set(entity, {cls.__name__}(other))."

    def _write(self, name: str, value: Any) -> None:
        if getattr(self, "_is_stored", False) and (reason := self._why_fixed(name)):
            raise ValueError(reason)
        super()._write(name, value)


class ChildOf(Relation, on_target_destroyed="destroy"):
    """The relation from a child to its parent. Children die with their parent, and a cycle is refused."""

    _is_acyclic_ = True


def guarded(record: Any) -> Any:
    """A live record that is handed out for writing. If it is a relation, its target then cannot be written."""
    if isinstance(record, Relation):
        record._is_stored = True
    return record
