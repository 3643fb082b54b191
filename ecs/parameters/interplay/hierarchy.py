"""The parameter through which `propagate_transforms` does its work."""

from typing import Any

from ecs.elements.addresses import address_of, record_at
from ecs.elements.interplay.relation import ChildOf
from ecs.elements.transform import Transform, WorldTransform
from ecs.execution.hooks import (
    DONE,
    NEEDS_THREADS,
    Argument,
    ArgumentPlan,
    Run,
    hook_code,
    must_start_threads,
    share_code,
    spread,
)
from ecs.jit.instructions.primitives import load_i32
from ecs.jit.kernel import entry
from ecs.parameters.parameter import Grain, Host, Parameter
from ecs.parameters.source import SweepSource
from ecs.parameters.visit import ChunkVisit
from ecs.relations.levels import TASKS_IN_STEP, HierarchyLevels, refresh, stamp_world_transforms
from ecs.relations.transforms import compose_tasks
from ecs.storage.memory.blocks import Block, free_with
from ecs.storage.tables import Tables


class Hierarchy:
    """A processor that takes this has every `WorldTransform` set just before it runs."""


@entry
def propagate(tables: Tables, run: Run, argument: Argument) -> int:
    levels = record_at(HierarchyLevels, argument.state)
    refresh(tables, levels)
    starts = levels.level_starts
    for at in range(starts.address, starts.address + starts.size - 4, 4):
        levels.first_task, levels.end_task = load_i32(at), load_i32(at + 4)
        groups = (levels.end_task - levels.first_task + TASKS_IN_STEP - 1) // TASKS_IN_STEP
        if groups > 1 and must_start_threads(run):
            return NEEDS_THREADS
        spread(run, levels.task_code, argument.state, groups)
    stamp_world_transforms(tables, levels, run.version)
    return DONE


class HierarchyParameter(Parameter):
    grain = Grain.STEP

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name, Hierarchy) if annotation is Hierarchy else None

    @property
    def barrier(self) -> str:
        return "walks the hierarchy"

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        return "None"

    def bind(self, host: Host) -> None:
        super().bind(host)
        number, links = host.context.storage.elements.number, host.context.relations.links_of(ChildOf)
        self._levels = HierarchyLevels(links.address, number(Transform), number(WorldTransform))
        fields = (self._levels[name] for name in HierarchyLevels._schema_.fields)
        self._blocks = free_with(self, [each for each in fields if isinstance(each, Block)])

    def argument(self) -> ArgumentPlan:
        self._levels.task_code = share_code(compose_tasks)
        return ArgumentPlan(state=address_of(self._levels), before=hook_code(propagate))

    @property
    def nbytes(self) -> int:
        return sum(each.capacity for each in self._blocks)

    def value(self, visit: ChunkVisit) -> Any:
        return None
