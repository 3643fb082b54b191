"""The resources of one world."""

import os
from copy import copy
from typing import Any

from ecs.elements.record import schema_of
from ecs.elements.resource import Epoch, Resource
from ecs.errors import MissingElementError
from ecs.execution.clock import Time


def _after_fork() -> None:
    Epoch.now += 1  # A processor's own `prange` may have to be compiled again without threads.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Resources:
    def __init__(self, mutex: object) -> None:
        self._mutex = mutex
        self.time = Time()
        self.by_key: dict[int, Resource] = {Time._schema_.key: self.time}

    def add(self, value: Resource | type[Resource]) -> Any:
        resource = value() if isinstance(value, type) and issubclass(value, Resource) else value
        if not isinstance(resource, Resource) or isinstance(resource, Time):
            raise TypeError(f"add_resource takes an instance of a subclass of ecs.Resource, not {value!r:.60}")
        if resource._mutex not in (None, self._mutex):  # Worlds share no state.
            resource = copy(resource)
        resource._mutex = self._mutex
        Epoch.now += 1
        self.by_key[resource._schema_.key] = resource
        return resource

    def find(self, cls: type[Resource]) -> Any:
        return self.by_key.get(cls._schema_.key)

    def get(self, cls: type[Resource], needed_by: str = "") -> Any:
        if schema_of(cls).kind != "resource":
            raise TypeError(f"{cls.__name__} is a {cls._schema_.kind}, not a Resource")
        if (resource := self.find(cls)) is None:
            name = cls.__name__
            raise MissingElementError(f"this world has no {name}{needed_by}; call world.add_resource({name}(...))")
        return resource
