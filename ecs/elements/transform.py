"""The built-in fragments for a place in three dimensions."""

from typing import Any

from ecs.elements.fields import FieldType
from ecs.elements.kinds import Fragment
from ecs.elements.vectors import Quat, Vec3, VectorField


class Transform(Fragment):
    """A position, a rotation and a scale along each axis. For a child, they are relative to its parent.

    Its fields take and act as `Vec3` and `Quat`. They are also arrays, so reading one gives a view and not a copy.
    """

    position: Vec3 = (0.0, 0.0, 0.0)  # type: ignore[assignment]
    rotation: Quat = (0.0, 0.0, 0.0, 1.0)  # type: ignore[assignment]
    scale: Vec3 = (1.0, 1.0, 1.0)  # type: ignore[assignment]

    @classmethod
    def _field_type(cls, name: str, annotation: Any) -> FieldType:
        is_own = cls.__module__ == __name__
        return VectorField(annotation, as_array=True) if is_own else super()._field_type(name, annotation)


class WorldTransform(Fragment, requires=[Transform]):
    """An entity's `Transform` after those of all its ancestors. `propagate_transforms` sets it."""

    position: Vec3 = Vec3(0.0, 0.0, 0.0)
    rotation: Quat = Quat(0.0, 0.0, 0.0, 1.0)
    scale: Vec3 = Vec3(1.0, 1.0, 1.0)
