"""What `world.schedule()` and `world.profile()` give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from ecs import display
from ecs.errors import counted
from ecs.kernels.processor import Processor
from ecs.parameters.parameter import Grain
from ecs.schedule.binding import Binding
from ecs.schedule.fusion import barrier
from ecs.schedule.scheduler import Scheduler


@dataclass(frozen=True)
class PlannedStage:
    """The `processors` of a `phase` that run together, by name."""

    phase: str
    processors: tuple[str, ...]
    barrier: str | None
    """Why its one processor runs alone."""

    @property
    def _note(self) -> str:
        return f"barrier: {self.barrier}" if self.barrier else "fused" * (len(self.processors) > 1)


class Schedule:
    """The order of a step. Printed or shown, it tells what is fused and what forces each barrier."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._processors = {name: binding.processor for name, binding in scheduler.bindings.items()}
        unfused = None if scheduler.fuse else "the world has fuse=False"
        self.stages = tuple(
            PlannedStage(
                phase, tuple(each.processor.name for each in runner.bindings), barrier(runner.processor) or unfused
            )
            for phase, runners in scheduler.stages().items()
            for runner in runners
        )
        """In the order in which they run."""
        scheduler.report_to_bindings()
        self.unmatched = tuple(name for name, binding in scheduler.bindings.items() if _has_never_matched(binding))
        """The processors whose query has never matched an entity, which is usually a missing fragment."""

    @property
    def order(self) -> list[str]:
        """The processors' names."""
        return [name for stage in self.stages for name in stage.processors]

    def _sections(self) -> Iterator[tuple[str, list[tuple[str, list[str], str]]]]:
        """Each heading, with a number, some labels and a note for each of its lines."""
        for phase, stages in groupby(enumerate(self.stages, start=1), key=lambda each: each[1].phase):
            lines, records = [], False
            for number, stage in stages:
                members = [self._processors[name] for name in stage.processors]
                lines.append((f"{number}. ", list(map(self._label, members)), stage._note))
                records |= any(each.records_commands for each in members)
            yield phase, lines + [("", ["then commands are played back"], "barrier: flush")] * records
        if observers := [each for each in self._processors.values() if each.observed]:
            yield "observers", [("", [self._label(each)], "") for each in observers]

    def _label(self, processor: Processor) -> str:
        name = processor.name
        if processor.observed:
            return f"{name}, when {processor.observed.__name__} is {'added' if processor.added else 'removed'}"
        notes = [f"in {processor.group}"] * bool(processor.group) + [f"every {processor.every}"] * (processor.every > 1)
        notes += [f"on {signal}" for signal in processor.signals] + ["never matched"] * (name in self.unmatched)
        return name + (f" ({', '.join(notes)})" if notes else "")

    def __repr__(self) -> str:
        lines = []
        for heading, entries in self._sections():
            lines.append(f"{heading}:")
            lines += [f"  {number}{' + '.join(labels)}{f'  [{note}]' * bool(note)}" for number, labels, note in entries]
        return "\n".join(lines) or "No processors."

    def _repr_html_(self) -> str:
        rows = []
        for heading, entries in self._sections():
            for position, (number, labels, note) in enumerate(entries):
                colour = display.COLOURS[1 if note.startswith("barrier") else 2] if number else display.GREY
                rows.append(
                    (heading * (not position), number, display.box(" \u2192 ".join(labels), colour=colour), note)
                )
        key = display.note("The processors in one box run one after another on each chunk while it is in cache.")
        title = f"A step of {counted(len(self.order), 'processor')} in {counted(len(self.stages), 'stage')}"
        return display.panel(title, display.table(("phase", "stage", "processors", ""), rows, "lrll"), key)


def _has_never_matched(binding: Binding) -> bool:
    processor = binding.processor
    has_query = (processor.grain is not Grain.STEP or processor.needs_rows) and not processor.observed
    return has_query and not processor.lazy and not binding.has_matched and not binding.matcher.count()


class Profile(Mapping[str, float]):
    """Seconds by processor, over `steps` steps. `upkeep` holds the engine's own work between them."""

    def __init__(self, scheduler: Scheduler) -> None:
        scheduler.report_to_bindings()
        self._seconds = {name: binding.seconds for name, binding in scheduler.bindings.items()}
        self.upkeep = dict(scheduler.steps.upkeep)
        self.steps = scheduler.steps.steps_profiled

    def __getitem__(self, name: str) -> float:
        return self._seconds[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._seconds)

    def __len__(self) -> int:
        return len(self._seconds)

    def _rows(self) -> tuple[str, list[tuple[str, float, float]]]:
        """A title, and each name with its milliseconds a step and its share, slowest first."""
        times = [*self._seconds.items(), *((f"({name})", seconds) for name, seconds in self.upkeep.items())]
        total = sum(seconds for _, seconds in times)
        rows = [(name, 1e3 * seconds / max(self.steps, 1), seconds / (total or 1)) for name, seconds in times]
        return f"{counted(self.steps, 'step')} took {total:.4g} s.", sorted(rows, key=lambda row: -row[1])

    def __repr__(self) -> str:
        title, rows = self._rows()
        width = max(len(name) for name, _, _ in rows)
        lines = (f"  {name:<{width}} {milliseconds:>11.4f} {share:>7.1%}" for name, milliseconds, share in rows)
        return "\n".join([title, f"  {'':<{width}} {'ms a step':>11} {'share':>7}", *lines])

    def _repr_html_(self) -> str:
        title, rows = self._rows()
        cells = (
            (name, f"{milliseconds:.4f}", f"{share:.1%}", display.meter(share)) for name, milliseconds, share in rows
        )
        return display.panel(title, display.table(("processor", "ms a step", "share", ""), cells, "lrrl"))
