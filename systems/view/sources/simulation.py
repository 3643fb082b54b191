"""A simulation as something to watch: its floors, exits and roads, and its names for things."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ecs
from systems.crowd.building.elements import Goal
from systems.crowd.walking.elements import Person, Position, Velocity, Walker
from systems.drawing.scene import Scene, moved, read_bounds, shifted
from systems.results.side_by_side import scene_floors
from systems.simulation.places import level_shapes
from systems.simulation.simulation import Simulation
from systems.view.colours import Colouring, Key, speed_scale, vehicle_speed_scale
from systems.view.sources.fields import FieldPath
from systems.view.sources.headlines import Headline
from systems.view.sources.world import WorldSource

SPEED, GROUP, EXIT = FieldPath(Velocity), FieldPath(Person, ("group",)), FieldPath(Goal, ("exit",))


class _Simulated(WorldSource):
    def __init__(self, simulation: Simulation, position: Any, **style: Any) -> None:
        self._simulation = simulation
        super().__init__(simulation.world, position, simulation.dt, **style)
        self.traffic = simulation._vehicles and simulation._vehicles._traffic
        self._road_map = simulation._vehicles and simulation._vehicles.roads

    def _ground(self) -> Scene:
        raise NotImplementedError

    def _make_scene(self, walls: list[Any], roads: list[Any], bounds: Any) -> Scene:
        scene = self._ground()
        if (vehicles := self._simulation._vehicles) is not None:
            scene = scene.with_roads(vehicles.roads.surfaces, vehicles.roads.scenery, vehicles.roads.signals)
        walls, roads = ([moved(shape, -scene.origin) for shape in shapes] for shapes in (walls, roads))
        whole = scene.bounds if bounds is None else shifted(read_bounds(bounds), -scene.origin)
        return replace(scene, bounds=whole, walls=walls, roads=[*scene.roads, *roads])

    @property
    def time(self) -> float:
        return self._simulation.time

    @property
    def ending(self) -> str | None:
        status = self._simulation.status
        return None if status == "running" else status.replace("_", " ")

    @property
    def offset(self) -> NDArray[np.float64]:
        return np.zeros(2)  # The scene's plane is the simulation's own.

    def advance(self, steps: int) -> None:
        self._simulation.advance(steps * self.dt)


class TrafficSource(_Simulated):
    """A simulation with no people."""

    def __init__(self, simulation: Simulation, *, colour: Any = None, **style: Any) -> None:
        from systems.traffic import Motion, Pose, Vehicle  # Here, so that a crowd does not wait for traffic.

        assert simulation._vehicles is not None
        self._vehicles = simulation._vehicles
        self._speed, self._type = FieldPath(Motion, ("speed",)), FieldPath(Vehicle, ("type",))
        super().__init__(simulation, Pose, colour=colour or (Motion, "speed"), **style)

    def _ground(self) -> Scene:
        return Scene.of_bounds(self._vehicles.roads.bounds, self._simulation.origin)

    def _colouring(self, field: FieldPath) -> Colouring:
        if field == self._type:
            names = dict(enumerate(kind.name for kind in self._vehicles.demand.types))
            return Key("type", lambda index: names.get(index, "other"))
        return vehicle_speed_scale() if field == self._speed else super()._colouring(field)

    def title_of(self, field: FieldPath) -> str:
        return {self._speed: "speed", self._type: "type"}.get(field, field.title)

    def choices(self) -> list[FieldPath]:
        return list(dict.fromkeys([self._speed, self._type, *super().choices()]))


class CrowdSource(_Simulated):
    def __init__(self, simulation: Simulation, *, colour: Any = None, radius: Any = None, **style: Any) -> None:
        colour, radius = colour or Velocity, (Walker, "radius") if radius is None else radius
        super().__init__(simulation, Position, colour=colour, radius=radius, **style)
        if simulation.scenario.roads:
            self.show_vehicles()

    def _ground(self) -> Scene:
        drawing = self._simulation.drawing
        floors = scene_floors(level_shapes(drawing), [level.frame.origin for level in drawing.levels])
        return Scene.of_floors(floors, drawing.exits)

    def _colouring(self, field: FieldPath) -> Colouring:
        if field == SPEED:
            return speed_scale()
        if field in (GROUP, EXIT):
            names = self._names(field)
            return Key(self.title_of(field), lambda index: names.get(index, "any"), known=names)
        return super()._colouring(field)

    def _names(self, field: FieldPath) -> dict[int, str]:
        scenario = self._simulation.scenario
        return dict(enumerate(each.name for each in (scenario.groups if field == GROUP else scenario.exits)))

    def title_of(self, field: FieldPath) -> str:
        return {SPEED: "speed", GROUP: "group", EXIT: "assigned exit"}.get(field, field.title)

    def choices(self) -> list[FieldPath]:
        return list(dict.fromkeys([SPEED, GROUP, EXIT, *super().choices()]))

    def _headline(self, entity: ecs.Entity) -> Headline:
        """Begins with what the outputs would say, since `Position` is local and `Person.group` an index."""
        headline, world = super()._headline(entity), self.world
        if not all(world.has(entity, cls) for cls in (Person, Position)):
            return headline
        person, position = world.get(entity, Person), world.get(entity, Position)
        point = np.array([[position.x, position.y]], np.float32)
        floor = self.scene.floors[self.scene.floor_at(point)[0]]
        rows = [("group", self._names(GROUP).get(person.group, "other")), *[("floor", floor.name)] * bool(floor.name)]
        rows.append(("on the plan", "{:.2f}, {:.2f}".format(*(point[0] + floor.origin))))
        return Headline(f"Person {person.id}", [*rows, *headline.rows])
