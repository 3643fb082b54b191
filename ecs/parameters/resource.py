"""A resource, or the clock."""

from typing import Any

from ecs.elements.record import schema_of
from ecs.elements.resource import Resource
from ecs.execution.clock import Time
from ecs.execution.hooks import ArgumentPlan
from ecs.parameters.annotations import is_subclass
from ecs.parameters.parameter import SAFE_WAYS, Declaration, Parameter, runs_on_threads
from ecs.parameters.source import SweepSource
from ecs.parameters.visit import ChunkVisit


def resource_class(cls: Any, taker: str) -> Any:
    if not issubclass(schema_of(cls).cls, Resource) or cls is Time:
        raise TypeError(f"{taker} takes a Resource, not {cls.__name__}")
    return cls


def refuse_shared_write(parameter: Parameter, processor: Declaration) -> None:
    if parameter.writable and runs_on_threads(processor):
        name = parameter.cls.__name__
        raise TypeError(f"Write[{name}] is a race: every thread would write the same value. {SAFE_WAYS}")


class ResourceUser(Parameter):
    """A kind whose class is a resource. That is found, or None if it is optional, before `argument` is asked for."""

    resource: Any = None

    def argument(self) -> ArgumentPlan:
        return ArgumentPlan(address=self.resource._address if self.resource else 0)


class ResourceParameter(ResourceUser):
    is_direct = can_be_written = can_be_optional = True

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name, schema_of(annotation).cls) if is_subclass(annotation, Resource) else None

    def check(self, processor: Declaration) -> None:
        if self.writable and self.cls is Time:
            raise TypeError("Write takes any resource but Time, which only the world moves on")
        refuse_shared_write(self, processor)

    @property
    def barrier(self) -> str | None:
        return f"writes {self.cls.__name__}, which chunks share" if self.writable else None

    @property
    def suits_a_filter(self) -> bool:
        return not self.writable

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        sweep.record(name, self.cls, address, self.writable, copy=not self.writable and not self.optional)
        return f"({name} if {address} else None)" if self.optional else name

    def value(self, visit: ChunkVisit) -> Any:
        return self.resource if self.writable or self.resource is None else self.resource._read_only()
