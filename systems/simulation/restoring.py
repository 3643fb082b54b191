"""Putting a saved world back together with what its scenario makes."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import ecs
from systems.crowd.behaviour.sources import Roster
from systems.geometry.exits import Exits
from systems.geometry.tiles import Tiles
from systems.navigation.routes import Routes
from systems.records import field_names
from systems.results.files.checkpoint import CheckpointError
from systems.results.measures.traffic import TrafficLog
from systems.simulation.ending import Ending

# A resource's array of this many bytes is left out of a checkpoint while it is as the scenario made it.
_LARGE = 1024


def known_classes() -> list[type[ecs.Record]]:
    """Every element and resource that has been defined: by the systems, by earlier versions or by the user."""
    from systems.simulation import migration  # noqa: F401  It imports traffic, which a new crowd need not wait for.

    def descendants(base: Any) -> list[Any]:
        return [each for child in base.__subclasses__() for each in (child, *descendants(child))]

    return [each for each in descendants(ecs.Record) if not each.__module__.startswith("ecs.")]


def load_snapshot(path: str | os.PathLike[str], threads: int | None) -> ecs.World:
    try:
        return ecs.World.load(path, known_classes(), threads=threads)
    except ecs.SnapshotError as error:
        raise CheckpointError(str(error).replace("elements= must list", "nothing here defines")) from None


def require_same_scenario(world: ecs.World, loaded: list[ecs.Resource], snapshot: object) -> None:
    """A snapshot does not name its scenario, but its step, plan, exits and groups give most others away."""

    def marks(resources: list[ecs.Resource]) -> list[Any]:
        found: dict[type, Any] = {type(each): each for each in resources}
        fields = (Ending, "dt"), (Tiles, "table"), (Exits, "starts"), (Roster, "groups"), (TrafficLog, "interval")
        return [np.asarray(getattr(found[kind], name)).tobytes() if kind in found else None for kind, name in fields]

    if marks(loaded) != marks(world.resources()):
        raise CheckpointError(f"{snapshot} is not from a run of this scenario; give the one that it was saved from")


class AsMade:
    """The large arrays of a world's resources, as its scenario made them. Routes alone can take gigabytes.

    Make one when the systems have been added, before any value is restored or anyone is spawned. `loaded` are the
    resources that the world was loaded with, and `left_out` names the class and field of each array that they lacked.
    """

    def __init__(self, world: ecs.World, loaded: list[ecs.Resource], left_out: list[list[str]]) -> None:
        self._arrays: dict[tuple[type[ecs.Resource], str], tuple[int, bytes]] = {}
        for resource in world.resources():
            kind, is_new = type(resource), not any(resource is each for each in loaded)
            for name in field_names(kind):
                value, is_made = getattr(resource, name), is_new or [kind.__name__, name] in left_out
                if is_made and isinstance(value, np.ndarray) and value.nbytes >= _LARGE:
                    self._arrays[kind, name] = len(value), _digest(value)

    @contextmanager
    def left_out_of(self, world: ecs.World) -> Iterator[list[list[str]]]:
        """Within this block, the world lacks whatever is still as it was made. Of `Routes`, the later ones stay."""
        same = []
        for (kind, name), (length, digest) in self._arrays.items():
            array = getattr(owner := world.resource(kind), name)
            if (len(array) == length or kind is Routes) and _digest(array[:length]) == digest:
                same.append((owner, name, array, length))
        try:
            for owner, name, array, length in same:
                setattr(owner, name, array[length:])
            yield [[type(owner).__name__, name] for owner, name, *_ in same]
        finally:
            for owner, name, array, _ in same:
                setattr(owner, name, array)


def restore_values(world: ecs.World, loaded: list[ecs.Resource], left_out: list[list[str]]) -> None:
    """Give their saved values to the resources that have taken the place of loaded ones."""
    for saved in loaded:
        live = world.resource(kind := type(saved))
        for name in field_names(kind) if live is not saved else ():
            made, value = getattr(live, name), getattr(saved, name)
            if [kind.__name__, name] in left_out:
                setattr(live, name, np.concatenate([made, value]) if len(value) else made)
            elif isinstance(made, np.ndarray) and (made.shape, made.dtype) == (value.shape, value.dtype):
                np.asarray(made)[...] = value  # Whoever made the resource may still hold its arrays.
            else:
                setattr(live, name, value)


def _digest(array: np.ndarray) -> bytes:
    return str(array.shape).encode() + hashlib.sha256(np.asarray(array).reshape(-1).view(np.uint8).data).digest()
