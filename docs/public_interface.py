"""Which names are public. The site's reference shows them, and tests/public-interface.txt pins them."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import griffe

import ecs

ROOT = Path(__file__).parents[1]
SYSTEMS = ("crowd", "studies", "view", "traffic", "city", "lod", "states", "spatial")
MODULES = ("ecs", "ecs.authoring.positions", *(f"systems.{name}" for name in SYSTEMS))
SPELLINGS = {"ecs.authoring.positions": "ecs.positions"}
# Classes that are not imported or constructed, but that public calls return.
RETURNED = {
    "ecs": (
        "ecs.world.builder.Builder",
        "ecs.world.query.Chunk",
        "ecs.spaces.in_python.SpaceQuery",
        "ecs.grids.reader.GridReader",
        "ecs.world.inspection.Inspection",
        "ecs.storage.layout.Layout",
        "ecs.world.memory.Memory",
        "ecs.world.memory.ArchetypeMemory",
        "ecs.schedule.reports.Schedule",
        "ecs.schedule.reports.PlannedStage",
        "ecs.schedule.reports.Profile",
    ),
    "systems.traffic": ("systems.traffic.gridlock.Gridlock",),
}
# Classes whose fields are internal, and members that only the project itself calls.
_OPAQUE = {
    "systems.crowd.walking.surroundings.Surroundings",
    "systems.spatial.grid.NeighbourGrid",
    "systems.states.places.Places",
    "systems.traffic.network.crossings.Crossings",
    "systems.traffic.elements.Motion",
    "systems.traffic.elements.Parked",
}
_INTERNAL = {
    *(f"systems.scenario.schema.Scenario.{name}" for name in ("input_files", "resolve", "steps_per_frame")),
    "systems.traffic.network.parts.Signal.is_actuated",
    "systems.traffic.network.routing.Router.loop",
}
_UNNAMED_BASES = {"Distributions", "RunData", "Vector"}
_NOT_CONSTRUCTED = {
    *_OPAQUE,
    *(path for paths in RETURNED.values() for path in paths),
    "ecs.authoring.traits.Trait",
    "ecs.commands.recording.Commands",
    "ecs.elements.column.Column",
    "ecs.grids.declaration.Grid",
    "ecs.parameters.lookup.Lookup",
    "ecs.spaces.declaration.Space",
    "ecs.kernels.processor.Processor",
    "ecs.parameters.chance.random.Random",
    "ecs.world.query.Query",
    "systems.results.result.Result",
    "systems.studies.study.Study",
    "systems.view.notebook.live_view.LiveView",
    "systems.view.recordings.recording.Recording",
}


@cache
def _packages() -> griffe.ModulesCollection:
    loader = griffe.GriffeLoader(search_paths=[ROOT], allow_inspection=False)
    for package in ("ecs", "systems"):
        loader.load(package)
    return loader.modules_collection


def entries(module: str, packages: griffe.ModulesCollection | None = None) -> Iterator[tuple[str, griffe.Object]]:
    """A module's public names as users spell them, each followed by its public members."""
    packages = packages or _packages()
    found, prefix = packages[module], SPELLINGS.get(module, module)
    named = {f"{prefix}.{name}": _target(found[str(name)]) for name in found.exports or ()}
    named |= {path.rpartition(".")[2]: packages[path] for path in RETURNED.get(module, ())}
    for name, item in named.items():
        yield name, item
        yield from ((f"{name}.{each.name}", each) for each in _offered(item))


def _offered(item: griffe.Object) -> list[griffe.Object]:
    return [each for each in _members(item) if _is_offered(each)] if item.is_class else []


def _members(cls: griffe.Object) -> Iterator[griffe.Object]:
    """Its own, and those of a base that users never name."""
    inherited = (each for base in cls.mro() if base.name in _UNNAMED_BASES for each in base.members.values())
    return iter(({each.name: each for each in inherited} | dict(cls.members)).values())


def _target(member: griffe.Object | griffe.Alias) -> griffe.Object:
    return member.final_target if isinstance(member, griffe.Alias) else member


def _is_offered(member: griffe.Object) -> bool:
    """An attribute is public only if it is documented, or is an argument of the constructor."""
    if member.name.startswith("_") or member.is_alias or member.path in _INTERNAL:
        return False
    if member.is_function or "property" in member.labels:
        return True
    return member.has_docstring and member.parent.path not in _OPAQUE


def signature(item: griffe.Object) -> str:
    """The parameters and their defaults, or nothing for what users do not call."""
    if item.path in _NOT_CONSTRUCTED or not (item.is_function or item.is_class):
        return ""
    if item.is_class and not {"__init__", "__new__"} & item.members.keys():
        fields = [each for each in item.attributes.values() if each.annotation and "property" not in each.labels]
        texts = [each.name + f"={each.value}" * bool(each.value) for each in fields if not each.name.startswith("_")]
        return f"({', '.join(texts)})" if texts else ""
    found = pkgutil.resolve_name(item.path)
    if isinstance(found, ecs.Processor):
        return ""
    if item.is_class:
        found = found.__init__ if "__init__" in item.members else found.__new__
    parameters = list(inspect.signature(found).parameters.values())
    parameters = parameters[item.is_class or parameters[0].name == "self" :] if parameters else []
    bare = inspect.Signature([each.replace(annotation=each.empty, default=_short(each.default)) for each in parameters])
    return re.sub(r"<class '(?:\w+\.)*(\w+)'>", r"\1", str(bare)).replace("Ellipsis", "...")


def _short(default: object) -> object:
    return default if len(repr(default)) < 80 else ...


class PublicOnly(griffe.Extension):
    """Shows mkdocstrings the members and signatures that `entries` and `signature` give, and no others."""

    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        modules = [module for module in MODULES if module.partition(".")[0] == pkg.name]
        items = [item for module in modules for _name, item in entries(module, pkg.modules_collection)]
        # All is worked out before any class is changed, as one may be the base of another.
        shown = [(item, signature(item), _offered(item)) for item in items if item.parent.is_module]
        for item, parameters, members in shown:
            if item.is_function and not parameters:  # A processor is added to a world, and not called.
                item.parent.set_member(item.name, griffe.Attribute(item.name, docstring=item.docstring))
            elif item.is_class:
                item.members, item.bases = {each.name: each for each in members}, []
                if parameters:
                    stub = griffe.visit("stub", filepath=None, code=f"def __init__{parameters}: ...")
                    item.set_member("__init__", stub["__init__"])
