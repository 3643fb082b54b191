"""Finding the class for each type that a file names. Nothing is ever imported."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ecs.elements.interplay.cell import Cell
from ecs.elements.interplay.relation import ChildOf
from ecs.elements.kinds import classes_by_key
from ecs.elements.record import Record, schema_of
from ecs.elements.transform import Transform, WorldTransform
from ecs.errors import SnapshotError
from ecs.execution.clock import Time
from ecs.snapshots.descriptions import describe_class, difference, origin_of
from ecs.snapshots.manifest import ManifestNode
from ecs.spaces.declaration import MemberDeclaration

BUILT_IN = Transform, WorldTransform, Cell, ChildOf, Cell, Time


def _mismatch(saved: ManifestNode, cls: type[Record]) -> str | None:
    kind, schema = saved["kind"].text(), cls._schema_
    if kind != schema.kind:
        return f"{schema.name} is declared as {kind!r} in the file, and as {schema.kind!r} in the class"
    return difference(saved, schema, schema.name)


def _by_name(classes: Iterable[type[Record]]) -> dict[str, list[type[Record]]]:
    groups = defaultdict(list)
    for cls in {schema_of(each).key: each for each in classes}.values():
        groups[cls.__name__].append(cls)
    return groups


class Classes:
    """Types are matched by name, kind and fields. The module only tells apart two that are alike in all three."""

    def __init__(self, given: Iterable[type[Record]]) -> None:
        self._given = _by_name(
            cls for cls in given if not (isinstance(cls, type) and issubclass(cls, MemberDeclaration))
        )
        required = (each for classes in self._given.values() for cls in classes for each in cls._requires_)
        self._implied = _by_name([*BUILT_IN, *required])
        self._defined = _by_name(classes_by_key.values())
        self.missing: list[str] = []

    def _fitting(self, saved: ManifestNode) -> list[type[Record]]:
        name, origin = saved["name"].text(), saved["origin"].text()
        given, implied = ([c for c in each[name] if not _mismatch(saved, c)] for each in (self._given, self._implied))
        at_home = ([cls for cls in each if origin_of(cls) == origin] for each in (given, implied))
        package = origin.partition(".")[0] + "."  # A class may have moved within its package since.
        moved = ([cls for cls in each if origin_of(cls).startswith(package)] for each in (given, implied))
        return next(filter(None, (*at_home, *moved)), given or implied)

    def needed(self, saved: ManifestNode) -> Any:
        """The class for a type that has values in the file. If there is none, its name is added to `missing`."""
        name, origin, fitting = saved["name"].text(), saved["origin"].text(), self._fitting(saved)
        if len(fitting) > 1:
            raise SnapshotError(f"{origin} could be {' or '.join(map(origin_of, fitting))}; give only one of them")
        if fitting:
            return fitting[0]
        namesakes = self._given[name] + [cls for cls in self._implied[name] if origin_of(cls) == origin]
        for cls in sorted(namesakes, key=lambda cls: origin_of(cls) != origin):
            raise SnapshotError(f"{origin_of(cls)} does not match the file's {origin}: {_mismatch(saved, cls)}")
        self.missing.append(name)
        return None

    def spare(self, saved: ManifestNode) -> Any:
        """The class, or None, for a type that only empty archetypes have. They keep their place if it is found."""
        origin, fitting = saved["origin"].text(), self._fitting(saved)
        defined = [cls for cls in self._defined[saved["name"].text()] if origin_of(cls) == origin]
        same = [cls for cls in fitting + defined if origin_of(cls) == origin and not _mismatch(saved, cls)]
        return same[0] if same else fitting[0] if len(fitting) == 1 else None

    def require_all(self) -> None:
        if self.missing:
            raise SnapshotError(f"it holds {', '.join(dict.fromkeys(self.missing))}, which elements= must list")


def refuse_twins(matches: Iterable[tuple[ManifestNode, type[Record]]]) -> None:
    """Two types of the file cannot become one class."""
    seen: dict[int, ManifestNode] = {}
    for saved, cls in matches:
        if (other := seen.setdefault(cls._schema_.key, saved)) is not saved:
            raise SnapshotError(
                f"it holds both {other['origin'].text()} and {saved['origin'].text()}, and {origin_of(cls)} fits "
                f"both; list each in elements=, from the module that it was saved from"
            )


def sort_key(cls: type[Record]) -> tuple[str, str, str]:
    """An order of classes that depends on their modules only where nothing else tells them apart."""
    description = describe_class(cls._schema_)
    return cls.__name__, f"{description['kind']} {description['fields']}", description["origin"]
