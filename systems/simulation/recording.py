"""Writing a run to its folder: trajectories and areas as it steps, checkpoints between steps, the rest at the end."""

import math
import os
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import ecs
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.walking.elements import Facing
from systems.extras import require
from systems.results.files.checkpoint import CheckpointError
from systems.results.files.parquet import ParquetWriter
from systems.results.files.signal_phases import PhaseWriter
from systems.results.files.sqlite import SqliteWriter, frame_rows
from systems.results.files.tables import append_csv, write_csv
from systems.results.folder import AREAS, CHECKPOINT, SIGNAL_PHASES, VEHICLE_TRAJECTORIES, Folder, file_stems
from systems.results.level_shapes import all_in_one
from systems.results.measures.areas import AreaSamples
from systems.results.result import Result
from systems.scenario import Scenario
from systems.scenario.errors import at
from systems.simulation.checkpoints import Checkpoints
from systems.simulation.ending import time_of
from systems.simulation.measuring import pairs, steps_per_sample, whereabouts
from systems.simulation.places import level_shapes

if TYPE_CHECKING:
    from systems.simulation.vehicles import ScenarioTraffic


class RunFiles:
    """Making one checks the folder and reads its checkpoint. Nothing is written before the first step, or `open`.

    It only reads the world, and how far the files have got is kept here. So a world is the same with or without it.
    """

    def __init__(
        self,
        scenario: Scenario,
        out: str | os.PathLike[str],
        plugins: Sequence[Path],
        *,
        overwrite: bool,
        checkpoint: bool | float,
        resume: bool,
        snapshot: str | os.PathLike[str] | None,
    ) -> None:
        if resume and overwrite:
            raise CheckpointError("--resume goes on with a run and --overwrite replaces it; give only one")
        self._scenario, has_frames = scenario, scenario.frame_rate > 0
        self.trajectories = _trajectory_files(scenario) if has_frames else {}
        self.vehicle_trajectories = (
            f"{VEHICLE_TRAJECTORIES}.{scenario.output.format}" if has_frames and scenario.roads else None
        )
        inputs = [*scenario.input_files(), *plugins, *([] if snapshot is None else [Path(snapshot)])]
        self.folder = Folder(out, list(self.trajectories.values()), inputs)
        self.checkpoints: Checkpoints | None = None
        self.saved: dict[str, Any] | None = None
        """What the checkpoint holds beside the world, if this run is resumed."""
        if resume or checkpoint is not False:
            interval = None if isinstance(checkpoint, bool) else checkpoint
            self.checkpoints = Checkpoints(self.folder.path / CHECKPOINT, scenario, plugins, interval)
        if self.checkpoints and resume:
            self.saved = self._read(self.checkpoints, may_start=checkpoint is not False)
        elif not overwrite:
            self.folder.require_no_results()
        self._is_open = self._has_started = False
        self._recorded, self._area_rows = -1, 0

    def _read(self, checkpoints: Checkpoints, may_start: bool) -> dict[str, Any] | None:
        earlier, path = self.folder.earlier_results(), self.folder.path
        if CHECKPOINT in earlier:
            return checkpoints.read()
        if earlier:
            raise CheckpointError(f"{path} holds no {CHECKPOINT}: its run was not started with --checkpoint")
        if not may_start:
            raise CheckpointError(f"{path} holds no run to resume; add --checkpoint to start one if need be")
        return None

    def attach(self, world: ecs.World, site_plan: SitePlan | None, vehicles: "ScenarioTraffic | None") -> None:
        """Record this world as each step begins. A clone of it has the same processor, and writes nothing."""
        self._site_plan, self._vehicles, scenario = site_plan, vehicles, self._scenario
        self._areas, recorded = site_plan.areas if site_plan else {}, weakref.ref(world)
        levels = level_shapes(site_plan) if site_plan and self.trajectories else []
        files = [(self.trajectories[level.name], level) for level in levels]
        self._is_one_table = scenario.output.one_table and len(files) > 1
        files = [(files[0][0], all_in_one(levels))] if self._is_one_table else files
        files += [(self.vehicle_trajectories, vehicles.level())] if vehicles and self.vehicle_trajectories else []
        writer = ParquetWriter if scenario.output.format == "parquet" else SqliteWriter
        self._writers = [writer(self.folder.path / name, level, scenario.frame_rate) for name, level in files]
        self._phases = None
        if vehicles and self.vehicle_trajectories and vehicles.roads.actuated:
            names = [signal.name for signal in vehicles.roads.network.signals]
            self._phases = PhaseWriter(self.folder.path / SIGNAL_PHASES, names)
        if self.saved:
            self._recorded = self.saved["state"]["recorded"]
            if self._phases:
                self._phases.restore(self.saved["state"].get("signal_phases", 0))
            for each, progress in zip(self._writers, self.saved["state"]["writers"], strict=True):
                each.restore(progress)
        periods = [scenario.steps_per_frame] if files else []
        periods += [steps_per_sample(scenario.time_step)] if self._areas else []

        @ecs.processor(
            name="simulation.write_files",
            phase="pre_update",
            group="jostle.recording",
            after="jostle.measuring",
            every=math.gcd(*periods) or 1,
            compiled=False,
        )
        def write_files(world: ecs.World) -> None:
            if world is recorded():
                self.record(world)

        world.add_processors([write_files] * bool(periods))

    def open(self) -> None:
        """Claim the folder. The first time, clear it of what does not belong to this run so far."""
        if not self._is_open:
            self.folder.path.mkdir(parents=True, exist_ok=True)
        if self.checkpoints:
            self.checkpoints.lock()
        if not self._is_open:
            self.folder.reopen() if self.saved else self.folder.clear()
            self._is_open = True

    def record(self, world: ecs.World) -> None:
        """Write what is due at this moment and has not been written."""
        self.open()
        if not self._has_started:
            for writer in self._writers:
                writer.start()
            if self._phases:
                self._phases.start()
            self._has_started = True
        if (step := world.time.step) > self._recorded and self._writers:
            frame, since = divmod(step, self._scenario.steps_per_frame)
            for writer, rows in zip(self._writers, self._frame(world, frame), strict=True) if not since else ():
                writer.write(frame, rows)
            if self._phases and self._vehicles and not since:
                self._phases.write(time_of(world), self._vehicles.roads.actuated_phases(world))
        self._recorded = step
        if self._areas and (samples := world.resource(AreaSamples)).count > self._area_rows:
            # The world has every row, so a resumed run writes the file afresh.
            write = append_csv if self._area_rows else write_csv
            write(self.folder.path / AREAS, samples.table(self._areas, self._area_rows))
            self._area_rows = samples.count

    def _frame(self, world: ecs.World, number: int) -> Iterator[NDArray[np.void]]:
        """The rows for each writer."""
        if self._site_plan:
            (ids, points), facing = whereabouts(world), pairs(world, Facing)
            levels, placed = self._site_plan.locate(points)
            if self._is_one_table:
                yield frame_rows(number, ids, placed, facing, levels)
            else:
                ends = np.cumsum(np.bincount(levels, minlength=len(self._site_plan.levels)))
                for on in np.split(np.argsort(levels, kind="stable"), ends[:-1]):
                    yield frame_rows(number, ids[on], placed[on], facing[on])
        if self._vehicles:
            yield self._vehicles.frame(number)

    def progress(self) -> dict[str, Any]:
        """How far the files have got, for a checkpoint. They are on the disk when it returns."""
        progress = {"writers": [writer.state() for writer in self._writers], "recorded": self._recorded}
        return progress | ({"signal_phases": self._phases.state()} if self._phases else {})

    def close(self, result: Result) -> None:
        for writer in self._writers:
            writer.close()
        self.folder.write(result, self._scenario.output.report)


def _trajectory_files(scenario: Scenario) -> dict[str, str]:
    """By the name of each floor and stair."""
    if scenario.output.format == "parquet":
        with at(scenario.file), at("output.format"):
            require("pyarrow.parquet", "tables", "Parquet")
    levels = [level.name for levels in (scenario.floors, scenario.stairs, scenario.lifts) for level in levels]
    stems = dict.fromkeys(levels, "trajectories") if scenario.output.one_table else file_stems(levels)
    return {
        name: f"{stem}.{scenario.output.format}"
        for name, stem in (stems or file_stems([""])).items()
        if scenario.groups
    }
