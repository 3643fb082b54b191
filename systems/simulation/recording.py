"""Everything that watches a run: its measurements, its files and its checkpoints."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ecs
from systems.crowd.building.site_plan import SitePlan
from systems.extras import require
from systems.results.files.checkpoint import CheckpointError
from systems.results.files.parquet import ParquetWriter
from systems.results.files.sqlite import SqliteWriter
from systems.results.folder import AREAS, CHECKPOINT, VEHICLE_TRAJECTORIES, Folder, file_stems
from systems.results.level_shapes import LevelShapes
from systems.results.result import Result
from systems.scenario import Scenario
from systems.scenario.errors import at
from systems.simulation.checkpoints import Checkpoints
from systems.simulation.console import uninterrupted
from systems.simulation.measuring import SAMPLE_INTERVAL, Measurements, result_of_nobody

if TYPE_CHECKING:
    from systems.simulation.vehicles import Vehicles


class Recorder:
    """Making one checks the folder and reads the checkpoint. Nothing is written before `begin`.

    It never changes the world, so stopping, saving and going on leave a run as it would have been.
    """

    def __init__(
        self,
        scenario: Scenario,
        out: str | os.PathLike[str] | None = None,
        *,
        overwrite: bool = False,
        checkpoint: bool | float = False,
        resume: bool = False,
        plugins: Sequence[Path] = (),
    ) -> None:
        checkpointing = resume or checkpoint is not False
        if checkpointing and out is None:
            raise ValueError("checkpoint= and resume= need out=, the folder that holds the checkpoint")
        if resume and overwrite:
            raise CheckpointError("--resume goes on with a run and --overwrite replaces it; give only one")
        self._scenario, self._dt, self._plugins = scenario, scenario.time_step, [path.name for path in plugins]
        has_frames = out is not None and scenario.frame_rate > 0
        self._files = _trajectory_files(scenario) if has_frames else {}
        self._vehicle_file = (
            f"{VEHICLE_TRAJECTORIES}.{scenario.output.format}" if has_frames and scenario.roads else None
        )
        # Each is 0 if there is nothing of its kind to record.
        self._sample_steps = round(SAMPLE_INTERVAL / self._dt) if scenario.groups else 0
        self._frame_steps = scenario.steps_per_frame if has_frames else 0
        self._folder = None if out is None else Folder(out, list(self._files.values()))
        self._checkpoints: Checkpoints | None = None
        self._saved: dict[str, Any] | None = None
        if self._folder and checkpointing:
            interval = None if isinstance(checkpoint, bool) else checkpoint
            self._checkpoints = Checkpoints(self._folder.path / CHECKPOINT, scenario, plugins, interval)
            if resume:
                self._saved = self._read(self._folder, self._checkpoints, may_start=checkpoint is not False)
        if self._folder and not overwrite and not resume:
            self._folder.require_no_results()
        self.resumed = self._saved is not None
        self.saved_state: dict[str, Any] | None = self._saved["simulation"] if self._saved else None
        """What `attach`'s `state` gave at the checkpoint, if this run is resumed."""
        self._begun = False
        self._torn = False
        """Whether a stretch was cut short, so that the world and the records may be out of step."""
        self._recorded = -1

    @staticmethod
    def _read(folder: Folder, checkpoints: Checkpoints, may_start: bool) -> dict[str, Any] | None:
        earlier = folder.earlier_results()
        if CHECKPOINT in earlier:
            return checkpoints.read()
        if earlier:
            raise CheckpointError(f"{folder.path} holds no {CHECKPOINT}: its run was not started with --checkpoint")
        if not may_start:
            raise CheckpointError(f"{folder.path} holds no run to resume; add --checkpoint to start one if need be")
        return None

    def saved_world(self, threads: int | None) -> ecs.World | None:
        """The world at the checkpoint, without its processors, if this run is resumed."""
        return self._checkpoints.read_world(threads) if self._checkpoints and self.resumed else None

    def attach(
        self,
        world: ecs.World,
        drawing: SitePlan | None,
        vehicles: "Vehicles | None",
        state: Callable[[], dict[str, Any]],
    ) -> None:
        """Watch this world, which has its resources. `state` gives all else that a checkpoint must hold."""
        self._world, self._vehicles, self._simulation_state = world, vehicles, state
        areas_file = self._folder.path / AREAS if self._folder else None
        interval = self._sample_steps * self._dt
        self.measured = Measurements(self._scenario, drawing, world, interval, areas_file) if drawing else None
        """Of the people, if there are any."""
        levels = self.measured.levels if self.measured and self._files else []
        self._writers = [self._writer(self._files[level.name], level) for level in levels]
        if vehicles is not None and self._vehicle_file:
            self._writers.append(self._writer(self._vehicle_file, vehicles.level()))
        if self._checkpoints:
            self._checkpoints.attach(world)
        if saved := self._saved:
            self._recorded = saved["recorded"]
            if self.measured:
                self.measured.restore(saved["measured"])
            for each, progress in zip(self._writers, saved["writers"], strict=True):
                each.restore(progress)
            self._saved = None

    def _writer(self, name: str, level: LevelShapes) -> SqliteWriter | ParquetWriter:
        assert self._folder
        writer = ParquetWriter if self._scenario.output.format == "parquet" else SqliteWriter
        return writer(self._folder.path / name, level, self._scenario.frame_rate)

    def begin(self) -> None:
        """Make ready to step. The first time, open the files and record the start."""
        if self._checkpoints and not self._begun:
            self._checkpoints.require_processors(self._world)
        if self._folder and not self._begun:
            self._folder.path.mkdir(parents=True, exist_ok=True)
        if self._checkpoints:
            self._checkpoints.lock()
        if self._begun:
            return
        with self.stretch():
            if self._folder and self.resumed:
                self._folder.reopen()
            elif self._folder:
                self._folder.clear()
                self._save()  # Before any other file, so that whatever a kill leaves can be resumed.
            if self.measured:
                self.measured.start()
            for writer in self._writers:
                writer.start()
            self._begun = True

    def next_step(self, step: int) -> float:
        """The first step after this one at which there is a frame to write, or people to measure."""
        periods = (self._sample_steps, self._frame_steps)
        return min((step - step % every + every for every in periods if every), default=math.inf)

    @contextmanager
    def stretch(self) -> Iterator[None]:
        """Round some steps. A Ctrl-C waits until they are recorded."""
        with uninterrupted():
            torn, self._torn = self._torn, True
            yield
            self._record()
            self._torn = torn
            if self._checkpoints and self._checkpoints.due() and not torn:
                self._save()

    def _record(self) -> None:
        step = self._world.time.step
        if step <= self._recorded:
            return
        if self._writers and step % self._frame_steps == 0:
            frame = step // self._frame_steps
            rows = list(self.measured.frame(frame)) if self.measured else []
            rows += [] if self._vehicles is None else [self._vehicles.frame(frame)]
            for writer, own in zip(self._writers, rows, strict=True):
                writer.write(frame, own)
        if self.measured and step % self._sample_steps == 0:
            self.measured.sample(round(step * self._dt, 9))
        if self._vehicles is not None and step % self._vehicles.sample_steps == 0:
            self._vehicles.sample(round(step * self._dt, 9))
        self._recorded = step

    def checkpoint(self) -> None:
        """Save now, whenever the last time was."""
        if self._checkpoints is None:
            raise ValueError("this run keeps no checkpoint; make the Simulation with out= and checkpoint=True")
        if self._torn:
            raise CheckpointError("a step was cut short, so this run cannot be saved; the last checkpoint still holds")
        with uninterrupted():
            self._save()

    def _save(self) -> None:
        if self._checkpoints:
            state = {"simulation": self._simulation_state(), "measured": self.measured and self.measured.state()}
            writers = [writer.state() for writer in self._writers]
            self._checkpoints.write({**state, "writers": writers, "recorded": self._recorded}, self._world)

    def finish(self, status: str, **figures: Any) -> Result:
        """Write the outputs so far. `figures` go into the summary, in place of any that are measured here."""
        with uninterrupted():
            try:
                if not self._torn:
                    self._save()
                result = self._result(status, figures)
                for writer in self._writers:
                    writer.close()
                if self._folder:
                    self._folder.write(result, self._scenario.output.report)
            finally:
                if self._checkpoints:
                    self._checkpoints.unlock()
        return result

    def _result(self, status: str, figures: dict[str, Any]) -> Result:
        figures = figures | {"trajectories": self._files}
        figures |= {} if self._vehicles is None else {"vehicle_trajectories": self._vehicle_file}
        figures |= {"plugins": self._plugins, "seed": self._scenario.seed, "version": version("jostle")}
        measured = self.measured
        result = measured.result(status, figures) if measured else result_of_nobody(self._scenario, status, figures)
        return result if self._vehicles is None else self._vehicles.added_to(result)


def _trajectory_files(scenario: Scenario) -> dict[str, str]:
    """By the name of each floor and stair."""
    if scenario.output.format == "parquet":
        with at(scenario.file), at("output.format"):
            require("pyarrow.parquet", "tables", "Parquet")
    levels = [level.name for levels in (scenario.floors, scenario.stairs) for level in levels]
    return {
        name: f"{stem}.{scenario.output.format}" for name, stem in file_stems(levels or [""]).items() if scenario.groups
    }
