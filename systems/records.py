"""What systems need to know about a user's record classes."""

from typing import Any

import numpy as np

import ecs


def field_names(cls: Any) -> list[str]:
    """A record's fields are the public descriptors that it has an annotation for, and a relation's target."""
    annotated = [name for base in reversed(cls.__mro__) for name in getattr(base, "__annotations__", {})]
    fields = (name for name in dict.fromkeys(["target"] * issubclass(cls, ecs.Relation) + annotated) if name[0] != "_")
    return [name for name in fields if hasattr(getattr(cls, name, None), "__set__")]


def placing_field(cls: Any) -> str | None:
    """The field of two or three numbers that holds a position: one called `position`, or a first that is a vector."""
    names, default = field_names(cls), cls()
    if "position" in names and np.shape(default["position"]) in ((2,), (3,)):
        return "position"
    return names[0] if names and isinstance(default[names[0]], ecs.Vec2 | ecs.Vec3) else None


def no_position(cls: type) -> TypeError:
    return TypeError(
        f"{cls.__name__} needs the numbers x and y, or an array called position, as Transform has, or a Vec2 or Vec3 "
        "as its first field"
    )
