"""A scenario as a world that can be stepped, changed and recorded."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ecs
from systems.crowd.building.site import Site
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.walking.elements import Person, Position, Walker
from systems.results.files.tables import Table
from systems.results.result import Result
from systems.scenario import Scenario
from systems.scenario.errors import ScenarioError, at, excerpt
from systems.simulation.console import progress_bar
from systems.simulation.pedestrians import Pedestrians
from systems.simulation.plugins import Plugin, Plugins, load_plugins
from systems.simulation.recording import Recorder

if TYPE_CHECKING:
    from systems.simulation.vehicles import Vehicles

# Small enough that a few thousand people give every thread some chunks.
CHUNK_ROWS = 512


class Simulation:
    """A scenario, set up and ready to step.

    With `out`, the outputs are written to that folder: trajectories as it steps, and the rest when `run` ends.
    `plugins` are Python files, modules or their names, or single traits, processors and resources.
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
    ) -> None:
        started = time.perf_counter()
        plugins = load_plugins(plugins)
        self.scenario = scenario if seed is None else scenario.replace(seed=seed)
        """What is run, with the seed that was asked for."""
        self.dt = self.scenario.time_step
        """Simulated seconds a step."""
        self._recorder = recorder = Recorder(
            self.scenario, out, overwrite=overwrite, checkpoint=checkpoint, resume=resume, plugins=plugins.files
        )
        with at(scenario.file):
            self._vehicles = vehicles = _read_vehicles(self.scenario)
            roads = vehicles.shared_roads if vehicles is not None else None
            self._people = people = Pedestrians(self.scenario, plugins.catalog, roads) if scenario.groups else None
        self._parts: list[Pedestrians | Vehicles] = [part for part in (people, vehicles) if part is not None]
        self.origin: NDArray[np.float64] = (
            np.floor(vehicles.roads.bounds[:2]) if vehicles and people is None else self.drawing.levels[0].frame.origin
        )
        """Where a `Position` of (0, 0) is in the plan's coordinates; with floors, in those of the first."""
        self._last_step = math.ceil(self.scenario.max_time / self.dt - 1e-9)
        self._begun = False
        self.step_seconds = 0.0
        """The wall-clock time spent stepping, without compiling, set-up or recording."""
        self.resumed = recorder.resumed
        """Whether this goes on from a checkpoint."""
        if recorder.saved_state is not None:
            self._restore(recorder.saved_state)
        saved = recorder.saved_world(threads)
        self.world = (
            ecs.World(max_rows=CHUNK_ROWS, seed=self.scenario.seed, threads=threads) if saved is None else saved
        )
        """Its people and vehicles are entities of this world. Step it with `advance` or `run`."""
        self._step = self.world.time.step
        self._furnish(plugins)
        self.unsupported: list[str] = [] if vehicles is None else vehicles.unsupported
        """What the scenario's SUMO files hold that is not simulated."""
        self._setup_seconds = time.perf_counter() - started

    @property
    def time(self) -> float:
        """Simulated seconds so far."""
        return round(self._step * self.dt, 9)

    @property
    def status(self) -> str:
        """`running`, or how the run ended: `finished`, `stalled` or `time_limit`."""
        if all(part.finished for part in self._parts):
            return "finished"
        if any(part.stalled for part in self._parts):
            return "stalled"
        return "time_limit" if self._step >= self._last_step else "running"

    @property
    def drawing(self) -> SitePlan:
        """The people's ground and shapes, in local coordinates."""
        return self._pedestrians.drawing

    @property
    def site(self) -> Site:
        """The people's walls and routes."""
        return self._pedestrians.site

    def ids(self) -> NDArray[np.int32]:
        """The ids of the people present, in ascending order."""
        return np.sort(self._walkers.read(Person)["id"])

    def positions(self) -> NDArray[np.float64]:
        """Where the people present are, in their floor's coordinates: one row of x and y for each of `ids()`."""
        return np.empty((0, 2)) if self._people is None else self.drawing.placed_points(self._people.points_by_id())

    def floors(self) -> NDArray[np.str_]:
        """The name of the floor or stair that each of `ids()` is on."""
        if self._people is None:
            return np.empty(0, np.str_)
        names = np.array([level.name for level in self.drawing.levels])
        return names[self.drawing.level_at(self._people.points_by_id())]

    def vehicles(self) -> Table:
        """The vehicles on the roads, by id, in the network's coordinates. Raises `ScenarioError` without roads.

        The columns are `id`, the centre `x` and `y`, `heading_x`, `heading_y`, `speed`, `length` and `width`.
        """
        if self._vehicles is None:
            raise ScenarioError("the scenario has no [roads], and so no vehicles")
        return self._vehicles.table()

    def entities(self, ids: ArrayLike) -> ecs.Column[ecs.Entity]:
        """The handles in `world` of these people. Raises `ScenarioError` for one who is not present."""
        wanted, present = np.atleast_1d(np.asarray(ids)), self._walkers.read(Person)["id"]
        if wanted.ndim > 1 or (len(wanted) and wanted.dtype.kind not in "iu"):
            raise ScenarioError(f"ids must be a whole number or a list of them, not {excerpt(ids)}")
        if len(absent := wanted[~np.isin(wanted, present)]):
            raise ScenarioError(f"nobody with the id {absent[0]} is present; they may have left, or have yet to enter")
        order = np.argsort(present)
        return self._walkers.entities()[order[np.searchsorted(present, wanted, sorter=order)]]

    def add(self, group: str, positions: ArrayLike, floor: str | None = None) -> NDArray[np.int64]:
        """Add a person of a group at each (x, y), and return their ids. Each enters as soon as there is room."""
        return self._pedestrians.add(group, positions, floor)

    def remove(self, ids: ArrayLike) -> None:
        """Take people out of the run. They do not count as having left by an exit."""
        self._pedestrians.remove(self._distinct(ids))

    def redirect(self, ids: ArrayLike, exit: str | None = None, journey: Sequence[str] = ()) -> None:
        """Give people a new journey and exit, in place of what is left of theirs. With no `exit` they choose one."""
        self._pedestrians.redirect(self._distinct(ids), exit, [journey] if isinstance(journey, str) else list(journey))

    def advance(self, seconds: float) -> None:
        """Step for this long, to the nearest step, or until the run ends. Ctrl-C stops it at a whole step."""
        if not seconds >= 0:
            raise ValueError(f"seconds must be 0 or more, not {seconds}")
        for _ in self._stretches(round(min(seconds / self.dt, self._last_step))):
            pass

    def checkpoint(self) -> None:
        """Save the run now. It must have been made with `checkpoint` or `resume`."""
        self._begin()
        self._recorder.checkpoint()

    def run(self, progress: bool = False) -> Result:
        """Step until the run ends, with a progress bar if asked. Outputs are written even after Ctrl-C."""
        self._begin()
        ending = " or ".join(part.ending for part in self._parts)
        try:
            with progress_bar(sum(map(len, self._parts)), ending, shown=progress) as bar:
                for _ in self._stretches(self._last_step):
                    if progress:
                        bar.set_postfix_str(f"{self.time:.0f} s simulated", refresh=False)
                        bar.update(sum(part.done() for part in self._parts) - bar.n)
        except BaseException:
            self._finish("interrupted")
            raise
        return self._finish(self.status)

    @property
    def _pedestrians(self) -> Pedestrians:
        if self._people is None:
            raise ScenarioError("the scenario has no [[groups]], and so no people")
        return self._people

    def _furnish(self, plugins: Plugins) -> None:
        people, vehicles = self._people, self._vehicles
        if vehicles is not None:
            with at(self.scenario.file):
                vehicles.furnish(self.world, self.origin, self.resumed)
        if people is not None:
            people.furnish(self.world)
        plugins.install(self.world)
        self._walkers = self.world.query(Person, Position, Walker)
        self._recorder.attach(self.world, None if people is None else people.drawing, vehicles, self._state)
        if people is not None and self._recorder.measured:
            people.report_to(self._recorder.measured, self.resumed)

    def _begin(self) -> None:
        """Compile whatever is new; and the first time, record the start."""
        started = time.perf_counter()
        self.world.step(self.dt, steps=0)
        self._step = self.world.time.step
        if not self._begun and not self.resumed and self._people is not None:
            self._people.warm_up()
        self._begun = True
        self._recorder.begin()
        self._setup_seconds += time.perf_counter() - started

    def _stretches(self, steps: int) -> Iterator[None]:
        """Take this many steps, pausing wherever Python has something to do."""
        self._begin()
        end = min(self._step + steps, self._last_step)
        while (step := self._step) < end and self.status == "running":
            stop = min(end, self._recorder.next_step(step), *(part.next_step(step) for part in self._parts))
            with self._recorder.stretch():
                started = time.perf_counter()
                self.world.step(self.dt, steps=int(stop) - step)
                self._step = self.world.time.step
                for part in self._parts:
                    part.tend(self._step)
                self.step_seconds += time.perf_counter() - started
            yield

    def _distinct(self, ids: ArrayLike) -> ecs.Column[ecs.Entity]:
        return self.entities(ids)[np.unique(np.atleast_1d(np.asarray(ids)), return_index=True)[1]]

    def _state(self) -> dict[str, Any]:
        """All that changes after set-up and is not in the world."""
        states = (part.state() for part in self._parts)
        return {key: value for state in states for key, value in state.items()} | {"step_seconds": self.step_seconds}

    def _restore(self, state: dict[str, Any]) -> None:
        for part in self._parts:
            part.restore(state)
        self.step_seconds = state["step_seconds"]

    def _finish(self, status: str) -> Result:
        return self._recorder.finish(
            status,
            simulated_time=self.time,
            dt=self.dt,
            setup_seconds=round(self._setup_seconds, 6),
            step_seconds=round(self.step_seconds, 6),
            **({} if self._people is None else self._people.figures()),
        )


def _read_vehicles(scenario: Scenario) -> "Vehicles | None":
    if scenario.roads is None:
        return None
    # Imported here, so that a crowd alone does not wait for traffic. A checkpoint needs the elements of both.
    from systems.crowd.building import kerbs  # noqa: F401
    from systems.simulation import vehicles

    return vehicles.Vehicles(scenario)
