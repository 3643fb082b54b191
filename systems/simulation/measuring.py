"""Reading a world into the tables of a result."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import ecs
from systems.crowd.behaviour.sources import Roster
from systems.crowd.building.elements import Crossing, Departure, Progress
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.walking.elements import Facing, Intent, Person, Position, Velocity, Walker
from systems.geometry.levels import GAP
from systems.results.files.sqlite import frame_rows
from systems.results.files.tables import Table
from systems.results.level_shapes import LevelShapes, Shapes
from systems.results.measures import areas
from systems.results.measures.crossings import Crossings
from systems.results.measures.ledger import Ledger
from systems.results.measures.maps import JAM_SPEED, Maps
from systems.results.measures.speeds import Speedometer
from systems.results.measures.stall import largest_knot
from systems.results.measures.traces import Traces
from systems.results.result import PictureData, Result
from systems.scenario import Scenario

# Simulated seconds between samples for areas, maps and paths.
SAMPLE_INTERVAL = 0.5
# Fewer events than this stay in the world, where they cost less than taking them out would.
EVENTS_A_BATCH = 512


class Measurements:
    """Samples are `interval` seconds apart."""

    def __init__(
        self, scenario: Scenario, drawing: SitePlan, world: ecs.World, interval: float, areas_file: Path | None
    ) -> None:
        self._scenario, self._drawing, self._world, self._interval = scenario, drawing, world, interval
        self._people = world.query(Person, Position, Velocity, Facing, Walker, Progress)
        self.ledger = Ledger([group.name for group in scenario.groups], list(drawing.exits))
        self._crossings = Crossings(list(drawing.lines))
        self._maps = Maps(shapely.bounds(drawing.area), interval)
        self._traces, self._speedometer = Traces(), Speedometer(interval, jump=GAP / 2)
        self.levels, self._roster_counts = _levels(drawing), (0, 0)
        self._areas = areas.AreaMeter(drawing.areas, areas_file) if drawing.areas else None

    def start(self) -> None:
        if self._areas:
            self._areas.start()

    def read_roster(self) -> None:
        roster = self._world.resource(Roster)
        if (counts := (len(roster.people), roster.to_come)) != self._roster_counts:
            people, self._roster_counts = np.asarray(roster.people), counts
            points, known = np.column_stack([people["x"], people["y"]]), len(self.ledger)
            self._traces.expect(known, len(people) - known)
            self.ledger.expect(people["group"][known:], points[known:], people["due"][known:])
            self.ledger.enter(np.arange(len(people)), people["entered"], points)

    def note_events(self, destroy: bool) -> None:
        self.read_roster()
        for event, note in ((Departure, self.ledger.depart), (Crossing, self._crossings.note)):
            if (query := self._world.query(event)).count() >= (EVENTS_A_BATCH if destroy else 1):
                note(query.read(event))
                if destroy:
                    self._world.destroy(query.entities())

    def frame(self, number: int) -> Iterator[NDArray[np.void]]:
        """The trajectory rows of each level."""
        ids, points, facing = self._people.read(Person)["id"], self._pairs(Position), self._pairs(Facing)
        levels = self._drawing.level_at(points)
        for index, level in enumerate(self._drawing.levels):
            on = levels == index
            yield frame_rows(number, ids[on], points[on] + level.frame.origin, facing[on])

    def sample(self, time: float) -> None:
        self.read_roster()
        ids, points = self._people.read(Person)["id"], self._pairs(Position)
        wanted = self._wanted_speeds(time, points)
        speeds = self._speedometer.measure(ids, points, self._pairs(Velocity), walking=wanted > 0)
        jammed = speeds < JAM_SPEED * wanted
        # Someone who has just come in has yet to take a step.
        jammed[jammed] = self.ledger.start_times[ids[jammed]] < time
        self.ledger.hold_up(ids[jammed], self._interval)
        self._maps.sample(points, jammed)
        self._traces.sample(ids, points)
        if self._areas:
            self._areas.sample(time, points, speeds)

    def _wanted_speeds(self, time: float, points: NDArray[np.float32]) -> NDArray[np.float32]:
        """In the step that has just ended. Those who wait at an exit want to go on; those at a stage do not."""
        speeds = self._people.read(Walker)["desired_speed"]
        intents = self._people.read(Intent)
        speeds[(intents["speed"] == 0) & (intents["heading_x"] == 0) & (intents["heading_y"] == 0)] = 0
        if self._drawing.flights:
            limits = np.full(len(self.levels), np.inf, np.float32)
            for flight in self._drawing.flights:
                limits[flight.level] = min(flight.up_speed, flight.down_speed)
            speeds = np.minimum(speeds, limits[self._drawing.level_at(points)])
        return speeds

    def _pairs(self, fragment: type[Position | Velocity | Facing]) -> NDArray[np.float32]:
        return np.asarray(self._people.read(fragment)).view(np.float32).reshape(-1, 2)

    def result(self, status: str, figures: dict[str, Any]) -> Result:
        self.note_events(destroy=False)  # Freeing their handles early would change the rest of the run.
        ledger, drawing = self.ledger, self._drawing
        exits, removed = ledger.exit_counts(), ledger.removed()
        in_areas = self._areas.table() if self._areas else areas.empty_table()
        summary = {
            "status": status,
            "agents": len(ledger),
            "exited": sum(exits.values()),
            "removed": removed,
            "remaining": len(ledger) - sum(exits.values()) - removed,
            "simulated_time": figures["simulated_time"],
            "evacuation_time": ledger.last_exit_time() if status == "finished" else None,
            "stall": self._stall(figures["simulated_time"]) if status == "stalled" else None,
            "exits": exits,
            "lines": self._crossings.summaries(),
            "areas": self._areas.summaries(in_areas) if self._areas else {},
            "groups": ledger.group_summaries(),
            "backlog": ledger.backlogs(figures["simulated_time"], self._scenario.time_step),
            **({"crs": crs} if (crs := drawing.levels[0].crs) else {}),
            **figures,
        }
        people = ledger.table(drawing.placed_points(ledger.starts)) | self._floors("start_floor", ledger.starts)
        return Result(summary, people, self._crossings.table(), in_areas, self._map_table(), self._scene())

    def _floors(self, column: str, points: NDArray[Any]) -> Table:
        names = np.array([level.name for level in self._drawing.levels], object)
        return {column: names[self._drawing.level_at(points)]} if self._drawing.has_floors else {}

    def _map_table(self) -> Table:
        centres, values = self._maps.squares()
        x, y = self._drawing.placed_points(centres).round(5).T
        return {**self._floors("floor", centres), "x": x, "y": y, **values}

    def _stall(self, time: float) -> dict[str, Any] | None:
        """The head of the largest knot of people who want to move: the one in it who has got nearest a goal."""
        points = self._pairs(Position)
        trying = np.flatnonzero(self._wanted_speeds(time, points) > 0)
        if not len(trying):
            return None
        knot = trying[largest_knot(points[trying])]
        head = points[[knot[self._people.read(Progress)["nearest"][knot].argmin()]]]
        (x, y), level = self._drawing.placed_points(head)[0].tolist(), self._drawing.level_at(head)[0]
        return {
            "x": round(x, 2),
            "y": round(y, 2),
            "floor": self._drawing.levels[level].name or None,
            "people": len(knot),
        }

    def _scene(self) -> PictureData:
        drawing, paths, stranded = self._drawing, self._traces.paths(), self._pairs(Position)
        path_levels = drawing.level_at(np.nan_to_num(paths).reshape(-1, 2)).reshape(paths.shape[:2])
        followed = self._traces.followed
        return PictureData(
            self._scenario, self.levels, followed, paths, path_levels, stranded, drawing.level_at(stranded)
        )

    def _parts(self) -> dict[str, Any]:
        parts = {"ledger": self.ledger, "crossings": self._crossings, "maps": self._maps, "traces": self._traces}
        return parts | {"speeds": self._speedometer} | ({"areas": self._areas} if self._areas else {})

    def state(self) -> dict[str, Any]:
        return {name: part.state() for name, part in self._parts().items()}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.restore(state[name])


def result_of_nobody(scenario: Scenario, status: str, figures: dict[str, Any]) -> Result:
    """For a scenario with no people: the same keys and columns, with nothing in them."""
    summary: dict[str, Any] = {"status": status, **dict.fromkeys(("agents", "exited", "removed", "remaining"), 0)}
    summary |= {"simulated_time": figures["simulated_time"], "evacuation_time": None, "stall": None}
    summary |= {key: {} for key in ("exits", "lines", "areas", "groups", "backlog", "unreachable_area")}
    summary |= {"agent_steps": 0, "exit_choice": None, **figures}
    nowhere, nobody = np.empty((0, 2), np.float32), np.empty(0, np.int64)
    maps = {"x": np.empty(0), "y": np.empty(0), **Maps((0, 0, 1, 1), SAMPLE_INTERVAL).squares()[1]}
    scene = PictureData(scenario, [], nobody, Traces().paths(), nobody, nowhere, nobody)
    people = Ledger([], []).table(np.empty((0, 2)))
    return Result(summary, people, Crossings([]).table(), areas.empty_table(), maps, scene)


def _levels(drawing: SitePlan) -> list[LevelShapes]:
    def placed(shapes: Shapes) -> list[Shapes]:
        by_level: list[Shapes] = [{} for _ in drawing.levels]
        for name, shape in shapes.items():
            index = drawing.level_of(shape)
            by_level[index][name] = drawing.levels[index].frame.placed(shape)
        return by_level

    landings: list[Shapes] = [{} for _ in drawing.levels]
    for flight in drawing.flights:
        for floor, line in flight.ends:
            landings[floor][flight.name] = drawing.levels[floor].frame.placed(line)
        landings[flight.level]["top"] = drawing.levels[flight.level].frame.placed(flight.openings[-1].line)
    marks = zip(*map(placed, (drawing.exits, drawing.lines, drawing.areas, drawing.stages)), landings, strict=True)
    return [
        LevelShapes(level.name, level.walkable, level.frame.origin, level.is_stair, *own)
        for level, own in zip(drawing.levels, marks, strict=True)
    ]
