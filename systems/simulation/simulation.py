"""A scenario as a world that can be stepped, changed and recorded."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ecs
from systems.compile_bar import compile_bar
from systems.crowd.behaviour import setup
from systems.crowd.behaviour.population import Population, points_of
from systems.crowd.behaviour.sources import Roster
from systems.crowd.building.elements import Goal
from systems.crowd.building.site import Site
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.walking.elements import Person, Position, Walker
from systems.results.files.checkpoint import CheckpointError
from systems.results.files.tables import Table
from systems.results.folder import AREAS
from systems.results.result import Result
from systems.results.run_data import describe_files
from systems.scenario import Scenario
from systems.scenario.errors import ScenarioError, at, excerpt
from systems.simulation.console import Stopwatch, progress_bar, uninterrupted
from systems.simulation.ending import Ending, PositionError, Status, add_ending, forget_stall, status_of, time_of
from systems.simulation.measuring import CrowdMeasures, require_numbers, steps_per_sample
from systems.simulation.plugins import Plugin, Plugins, load_plugins
from systems.simulation.recording import RunFiles
from systems.simulation.restoring import AsMade, load_snapshot, require_same_scenario, restore_values
from systems.simulation.skipping import EmptyTime
from systems.simulation.summary import result_of_crowd, result_of_nobody

if TYPE_CHECKING:
    from systems.simulation.vehicles import ScenarioTraffic

# Small enough that a few thousand people give every thread some chunks.
CHUNK_ROWS = 512
CHUNK_BYTES = 65_536  # About what that many walkers fill.


class Simulation:
    """A scenario made into a world. Stepping that world is the run, whether by `advance`, `run` or `world.step`.

    With `out`, the outputs are written to that folder: trajectories as it steps, and the rest when `run` ends.
    `plugins` are Python files, modules or their names, or single traits, processors and resources.
    With `snapshot`, it goes on from a file that `world.save` wrote in a run of the same scenario; the
    trajectories then begin there, and all other outputs cover the whole run.
    Raises `ScenarioError` for bad input, and `FileExistsError` for a folder with earlier results unless
    `overwrite` or `resume` is set; nothing has been written by then.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        out: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        seed: int | None = None,
        threads: int | None = None,
        plugins: Plugins | Plugin | Iterable[Plugin] = (),
        checkpoint: bool | float = False,
        resume: bool = False,
        snapshot: str | os.PathLike[str] | None = None,
    ) -> None:
        started, plugins = time.perf_counter(), load_plugins(plugins)
        if out is None and (resume or checkpoint is not False):
            raise ValueError("checkpoint= and resume= need out=, the folder that holds the checkpoint")
        if resume and snapshot is not None:
            raise ValueError("resume= goes on from the folder's checkpoint and snapshot= from a file; give only one")
        self.scenario = scenario = (scenario if seed is None else scenario.replace(seed=seed))._unrolled()
        """What is run, with the seed that was asked for and a table for each storey."""
        self.dt = scenario.time_step
        """Simulated seconds a step."""
        options: dict[str, Any] = {"overwrite": overwrite, "checkpoint": checkpoint, "resume": resume}
        self._files = files = (
            None if out is None else RunFiles(scenario, out, plugins.files, snapshot=snapshot, **options)
        )
        self._checkpoints, self._plugins = files and files.checkpoints, [path.name for path in plugins.files]
        if self._checkpoints:
            self.scenario = scenario = scenario._with_default_model(self._checkpoints.default_model)
        with at(scenario.file):
            self._vehicles = vehicles = _read_vehicles(
                scenario, bool(self._checkpoints and self._checkpoints.began_in_release)
            )
            roads = vehicles.shared_roads if vehicles else None
            self._crowd = Population(scenario, plugins.catalog, roads) if scenario.groups else None
        self._input_files = describe_files([*scenario.input_files(), *plugins.files])
        self.origin: NDArray[np.float64] = (
            np.floor(vehicles.roads.bounds[:2]) if vehicles and not self._crowd else self.drawing.levels[0].frame.origin
        )
        """Where a `Position` of (0, 0) is in the plan's coordinates; with floors, in those of the first."""
        saved = files.saved if files else None
        self.resumed = saved is not None
        """Whether this goes on from a checkpoint."""
        if self._checkpoints and saved:
            world = self._checkpoints.read_world(threads)
        elif snapshot is not None:
            world = load_snapshot(snapshot, threads)
        else:
            world = ecs.World(CHUNK_BYTES, max_rows=CHUNK_ROWS, seed=scenario.seed, threads=threads)
        self.world = world
        """All of the run's state. Its people and vehicles are entities."""
        self._build(plugins, saved, snapshot)
        self.unsupported: list[str] = vehicles.unsupported if vehicles else []
        """What the scenario's SUMO files hold that is not simulated."""
        self._stopwatch = Stopwatch(world, saved["state"]["step_seconds"] if saved else 0.0)
        self._has_begun = self._is_torn = False
        self._setup_seconds = time.perf_counter() - started

    def _build(self, plugins: Plugins, saved: dict[str, Any] | None, snapshot: object) -> None:
        """Add each system. They replace the resources of a loaded world, which then get their saved values back."""
        world, scenario, crowd, vehicles = self.world, self.scenario, self._crowd, self._vehicles
        loaded, left_out = world.resources(), saved["left_out"] if saved else []
        if is_released := saved is not None and saved["format"] == 1:
            from systems.simulation import migration

            migration.migrate_walkers(world)
        # What watches the run comes first in a step, and so sees the world as the last one left it.
        self._measures = CrowdMeasures(world, crowd) if crowd else None
        if vehicles:
            vehicles.add_measures(world)
        if vehicles:
            with at(scenario.file):
                vehicles.add_traffic(world, self.origin)
        if self._files:
            self._files.attach(world, crowd.site_plan if crowd else None, vehicles)
        if crowd:
            setup.add_crowd(world, crowd)
        add_ending(world, scenario)
        ours = world.schedule().order
        # Vehicles and measured areas have something to show for every moment.
        self._empty_time = None if vehicles or scenario.areas else EmptyTime(world, list(ours))
        if snapshot is not None:
            require_same_scenario(world, loaded, snapshot)
        plugins.install(world)
        if self._checkpoints:
            self._checkpoints.attach(AsMade(world, loaded, left_out), ours)
        restore_values(world, loaded, left_out)
        if is_released and saved and self._files:
            migration.migrate(world, saved["state"], crowd, self._files.folder.path / AREAS)
        if crowd and not loaded:
            setup.start_crowd(world, crowd)
        ending = world.resource(Ending)
        ending.last_step = math.ceil(scenario.max_time / self.dt - 1e-9)
        if vehicles and (is_released or not loaded):
            ending.vehicles_remain = not vehicles.finished

    @property
    def time(self) -> float:
        """Simulated seconds so far."""
        return time_of(self.world)

    @property
    def status(self) -> str:
        """`running`, or how the run ended: `finished`, `stalled` or `time_limit`."""
        return status_of(self.world).name.lower()

    @property
    def step_seconds(self) -> float:
        """The wall-clock time spent stepping, without compiling, set-up or recording."""
        return self._stopwatch.read()

    @step_seconds.setter
    def step_seconds(self, seconds: float) -> None:
        self._stopwatch.set(seconds)

    @property
    def drawing(self) -> SitePlan:
        """The people's ground and shapes, in local coordinates."""
        return self._population.site_plan

    @property
    def site(self) -> Site:
        """The people's walls and routes."""
        return self._population.site

    def ids(self) -> NDArray[np.int32]:
        """The ids of the people present, in ascending order."""
        return np.sort(self._people.read(Person)["id"])

    def positions(self) -> NDArray[np.float64]:
        """Where the people present are, in their floor's coordinates: one row of x and y for each of `ids()`."""
        return self.drawing.placed_points(self._points_by_id()) if self._crowd else np.empty((0, 2))

    def floors(self) -> NDArray[np.str_]:
        """The name of the floor or stair that each of `ids()` is on."""
        if self._crowd is None:
            return np.empty(0, np.str_)
        return np.array([level.name for level in self.drawing.levels])[self.drawing.level_at(self._points_by_id())]

    def local(self, points: ArrayLike, floor: str | None = None) -> NDArray[np.float64]:
        """Rows of x and y on a floor's plan, in the coordinates of `Position` and `Destination`."""
        return self.drawing.level(floor).frame.local_points(setup.as_points(points))

    def vehicles(self) -> Table:
        """The vehicles on the roads, by id, in the network's coordinates. Raises `ScenarioError` without roads.

        The columns are `id`, the centre `x` and `y`, `heading_x`, `heading_y`, `speed`, `length` and `width`.
        """
        if self._vehicles is None:
            raise ScenarioError("the scenario has no [roads], and so no vehicles")
        return self._vehicles.table()

    def entities(self, ids: ArrayLike) -> ecs.Column[ecs.Entity]:
        """The handles in `world` of these people. Raises `ScenarioError` for one who is not present."""
        wanted, present = np.atleast_1d(np.asarray(ids)), self._people.read(Person)["id"]
        if wanted.ndim > 1 or (len(wanted) and wanted.dtype.kind not in "iu"):
            raise ScenarioError(f"ids must be a whole number or a list of them, not {excerpt(ids)}")
        if len(absent := wanted[~np.isin(wanted, present)]):
            raise ScenarioError(f"nobody with the id {absent[0]} is present; they may have left, or have yet to enter")
        order = np.argsort(present)
        return self._people.entities()[order[np.searchsorted(present, wanted, sorter=order)]]

    def add(self, group: str, positions: ArrayLike, floor: str | None = None) -> NDArray[np.int64]:
        """Add a person of a group at each (x, y), and return their ids. Each enters as soon as there is room."""
        ids = setup.add_people(self.world, self._population, group, positions, floor)
        forget_stall(self.world)
        return ids

    def remove(self, ids: ArrayLike) -> None:
        """Take people out of the run. They do not count as having left by an exit."""
        setup.remove_people(self.world, self._distinct(ids))
        forget_stall(self.world)

    def redirect(self, ids: ArrayLike, exit: str | None = None, journey: Sequence[str] = ()) -> None:
        """Give people a new journey and exit, in place of what is left of theirs. With no `exit` they choose one."""
        world, population, entities = self.world, self._population, self._distinct(ids)
        aimless = entities[~world.has(entities, Goal)]  # They were spawned through the world.
        world.add(aimless, Goal(route=int(self.site.targets.radius.argmax())))
        try:
            setup.redirect_people(
                world, population, entities, exit, [journey] if isinstance(journey, str) else [*journey]
            )
        except ScenarioError:
            world.remove(aimless, Goal)
            raise
        forget_stall(world)

    def advance(self, seconds: float) -> None:
        """Step for this long, to the nearest step, or until the run ends. Ctrl-C stops it at a whole step.

        While nobody is there it moves the clock on without stepping, unless the scenario has vehicles, measured areas
        or processors of your own. Checkpoints are written by this and by `run`, and never by `world.step`.
        """
        if not seconds >= 0:
            raise ValueError(f"seconds must be 0 or more, not {seconds}")
        self._begin()
        for _ in self._stretches(seconds):
            pass

    def checkpoint(self) -> None:
        """Save the run now. It must have been made with `checkpoint` or `resume`."""
        if self._checkpoints is None:
            raise ValueError("this run keeps no checkpoint; make the Simulation with out= and checkpoint=True")
        if self._is_torn:
            raise CheckpointError("a step was cut short, so this run cannot be saved; the last checkpoint still holds")
        self._begin()
        with uninterrupted():
            self._save()

    def run(self, progress: bool = False) -> Result:
        """Step until the run ends, with a progress bar if asked. Outputs are written even after Ctrl-C."""
        with compile_bar(progress):
            self._begin()
        ending = " or ".join(["left"] * bool(self._crowd) + ["arrived"] * bool(self._vehicles))
        try:
            with progress_bar(self._progress()[1], ending, shown=progress) as bar:
                for _ in self._stretches(math.inf):
                    if progress:
                        bar.set_postfix_str(f"{self.time:.0f} s simulated", refresh=False)
                        bar.update(self._progress()[0] - bar.n)
        except BaseException:
            self._finish("interrupted")
            raise
        return self._finish(self.status)

    @property
    def _population(self) -> Population:
        if self._crowd is None:
            raise ScenarioError("the scenario has no [[groups]], and so no people")
        return self._crowd

    @property
    def _people(self) -> Any:
        return self.world.query(Person, Walker)

    def _points_by_id(self) -> NDArray[np.float64]:
        return points_of(self._people.read(Position))[np.argsort(self._people.read(Person)["id"])]

    def _distinct(self, ids: ArrayLike) -> ecs.Column[ecs.Entity]:
        return self.entities(ids)[np.unique(np.atleast_1d(np.asarray(ids)), return_index=True)[1]]

    def _progress(self) -> tuple[int, int]:
        """How many people and vehicles are done, and of how many."""
        roster, (arrived, trips) = self.world.resource(Roster), self._vehicles.progress() if self._vehicles else (0, 0)
        return len(roster.people) - roster.to_come - self._people.count() + arrived, len(roster.people) + trips

    def _begin(self) -> None:
        """Compile whatever is new, and claim the folder."""
        started, is_first = time.perf_counter(), not self._has_begun
        self.world.step(self.dt, steps=0)
        if self._checkpoints and is_first:
            self._checkpoints.require_processors(self.world)
        if self._files:
            with uninterrupted():
                self._files.open()
                if is_first and not self.resumed:
                    self._save()  # Before any other file, so that whatever a kill leaves can be resumed.
        self._has_begun = True
        self._setup_seconds += time.perf_counter() - started

    def _stretches(self, seconds: float) -> Iterator[None]:
        """Step for so long, and pause now and then for a Ctrl-C, a checkpoint and the caller."""
        world, stretch = self.world, steps_per_sample(self.dt)
        ending, status = world.resource(Ending), status_of(world)
        end = world.time.step + round(min(seconds / self.dt, ending.last_step))
        self._stopwatch.read()
        try:
            while (step := world.time.step) < end and status == Status.RUNNING:
                with uninterrupted():
                    was_torn, self._is_torn = self._is_torn, True
                    self._stopwatch.step(self.dt, min(end - step, stretch - step % stretch))
                    self._is_torn, status = was_torn, ending.status
                    if self._empty_time and status == Status.RUNNING:
                        self._empty_time.skip(min(end, int(ending.last_step)))
                    if self._checkpoints and self._checkpoints.due():
                        self._save()
                yield
        except ecs.ProcessorError as error:
            try:  # The search for neighbours may be the first to meet such a position, and it knows no ids.
                require_numbers(world)
            except PositionError as cause:
                raise ecs.ProcessorError(str(cause)) from error
            raise
        finally:
            self._stopwatch.read()

    def _save(self) -> None:
        if self._files and self._checkpoints and not self._is_torn:
            self._checkpoints.write(self._files.progress() | {"step_seconds": self.step_seconds}, self.world)

    def _finish(self, status: str) -> Result:
        files = self._files
        with uninterrupted():
            try:
                if not self._is_torn:
                    self._record_the_present()
                self._save()
                result = self._result(status)
                if files:
                    files.close(result)
            finally:
                if self._checkpoints:
                    self._checkpoints.unlock()
        return result

    def _record_the_present(self) -> None:
        """What the next step would begin with. If one follows after all, it does not do so again."""
        if self._measures:
            self._measures.sample(self.world)
        if self._vehicles:
            self._vehicles.sample(self.world)
        if self._files:
            self._files.record(self.world)

    def _result(self, status: str) -> Result:
        files, vehicles = self._files, self._vehicles
        seconds = {"setup_seconds": round(self._setup_seconds, 6), "step_seconds": round(self.step_seconds, 6)}
        figures: dict[str, Any] = {"dt": self.dt, **seconds, "trajectories": files.trajectories if files else {}}
        figures |= {"vehicle_trajectories": files and files.vehicle_trajectories} if vehicles else {}
        figures |= {"plugins": self._plugins, "seed": self.scenario.seed, "version": version("jostle")}
        if self._measures:
            result = result_of_crowd(self.world, self._measures, status, figures)
        else:
            result = result_of_nobody(self.world, self.scenario, status, figures)
        result._scene.input_files.extend(self._input_files)
        return vehicles.added_to(result) if vehicles else result


def _read_vehicles(scenario: Scenario, as_released: bool) -> "ScenarioTraffic | None":
    if scenario.roads is None:
        return None
    from systems.simulation.vehicles import ScenarioTraffic  # Here, so that a crowd alone does not wait for traffic.

    return ScenarioTraffic(scenario, as_released)
