"""A data-oriented entity engine, compiled by Numba.

Its goals, in order: results that are right and repeatable; native speed; an interface learnt in one sitting;
errors that say what to change.

>>> import ecs
>>> class Position(ecs.Fragment):
...     x: ecs.f32 = 0.0
>>> @ecs.processor
... def drift(position: ecs.Write[Position], time: ecs.Time) -> None:
...     position.x += 2.0 * time.dt
>>> world = ecs.World()
>>> entities = world.spawn(1000, Position)
>>> world.add_processors(drift)
>>> world.step(dt=0.5, steps=3)
>>> world.get(entities[0], Position)
Position(x=3.0)
"""

from ecs.authoring import positions
from ecs.authoring.catalog import Catalog
from ecs.authoring.configs import EntityConfig
from ecs.authoring.spawners import Spawner
from ecs.authoring.traits import Trait, trait
from ecs.commands.recording import Commands
from ecs.elements.column import Column
from ecs.elements.entity import Entity
from ecs.elements.fields import f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.interplay.cell import Cell
from ecs.elements.interplay.message import Message
from ecs.elements.interplay.relation import ChildOf, Relation
from ecs.elements.kinds import ChunkFragment, ConstSharedFragment, Fragment, SharedFragment, Tag
from ecs.elements.name import Name
from ecs.elements.record import Record
from ecs.elements.resource import Resource
from ecs.elements.schema import Array
from ecs.elements.transform import Transform, WorldTransform
from ecs.elements.vectors import Quat, Vec2, Vec3
from ecs.errors import (
    CompileError,
    ConfigError,
    DeadEntityError,
    EmptyChunksWarning,
    MissingElementError,
    ProcessorError,
    ProcessorWarning,
    ScheduleError,
    SnapshotError,
    StructuralChangeError,
)
from ecs.execution.clock import Time
from ecs.grids.declaration import Grid
from ecs.jit.kernel import kernel, on_compile
from ecs.kernels.processor import Processor, observer, processor
from ecs.kernels.propagation import propagate_transforms
from ecs.parameters.annotations import Gather, Mask, Max, Min, PerRow, Row, Sum, Write
from ecs.parameters.chance.random import Random
from ecs.parameters.interplay.deposit import Deposit
from ecs.parameters.interplay.inbox import Inbox
from ecs.parameters.interplay.related import Related
from ecs.parameters.interplay.send import Send
from ecs.parameters.lookup import Lookup
from ecs.spaces.cells.declaration import CellList
from ecs.spaces.declaration import Space
from ecs.storage.layout import layout
from ecs.world.query import Query
from ecs.world.world import World

__all__ = [
    "Array",
    "Buffer",
    "Catalog",
    "Cell",
    "CellList",
    "ChildOf",
    "ChunkFragment",
    "Column",
    "Commands",
    "CompileError",
    "ConfigError",
    "ConstSharedFragment",
    "DeadEntityError",
    "Deposit",
    "EmptyChunksWarning",
    "Entity",
    "EntityConfig",
    "Fragment",
    "Gather",
    "Grid",
    "Inbox",
    "Lookup",
    "Mask",
    "Max",
    "Message",
    "Min",
    "MissingElementError",
    "Name",
    "PerRow",
    "Processor",
    "ProcessorError",
    "ProcessorWarning",
    "Quat",
    "Query",
    "Random",
    "Record",
    "Related",
    "Relation",
    "Resource",
    "Row",
    "ScheduleError",
    "Send",
    "SharedFragment",
    "SnapshotError",
    "Space",
    "Spawner",
    "StructuralChangeError",
    "Sum",
    "Tag",
    "Time",
    "Trait",
    "Transform",
    "Vec2",
    "Vec3",
    "World",
    "WorldTransform",
    "Write",
    "f32",
    "f64",
    "i8",
    "i16",
    "i32",
    "i64",
    "kernel",
    "layout",
    "observer",
    "on_compile",
    "positions",
    "processor",
    "propagate_transforms",
    "trait",
    "u8",
    "u16",
    "u32",
    "u64",
]
