"""The one processor that ships with the engine."""

from ecs.kernels.processor import processor
from ecs.parameters.interplay.hierarchy import Hierarchy


@processor(phase="post_update")
def propagate_transforms(hierarchy: Hierarchy) -> None:
    """Set each `WorldTransform` from the entity's `Transform` and those of all its ancestors by `ChildOf`.

    It runs in `post_update`. An entity with no `Transform` counts as having the default one.
    """
