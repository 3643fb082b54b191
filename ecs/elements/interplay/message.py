"""`Message`: a record that one entity sends to another."""

from typing import TYPE_CHECKING, Any, ClassVar

from ecs.elements.entity import Entity
from ecs.elements.fields import FieldType
from ecs.elements.record import Record


class Message(Record, abstract=True):
    """Plain fields that one entity sends to another, with `Send` and `Inbox`."""

    _is_received_: ClassVar[bool] = False
    _received_: ClassVar[type["Message"]]

    if TYPE_CHECKING:

        @property
        def sender(self) -> Entity:
            """Who sent a message that is in an inbox. Null if no one entity did."""

    @classmethod
    def _kind(cls) -> str:
        return "message"

    @classmethod
    def _field_type(cls, name: str, annotation: Any) -> FieldType:
        if name == "sender" and not cls._is_received_:
            raise TypeError(f"{cls.__name__}: every message has a sender already; give this field another name")
        return super()._field_type(name, annotation)


def received(cls: type[Message]) -> type[Message]:
    """The class of a message in an inbox: its fields, and then `sender`."""
    if "_received_" not in vars(cls):
        members = {"__annotations__": {"sender": Entity}, "__module__": cls.__module__, "_is_received_": True}
        members["__qualname__"] = f"{cls.__qualname__}._received_"
        cls._received_ = type(cls.__name__, (cls,), members)
    return cls._received_


def as_sent(cls: type[Message]) -> Any:
    """The user's own class, given that or the class of its messages in an inbox."""
    return cls.__base__ if cls._is_received_ else cls
