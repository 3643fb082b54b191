"""Any world with positions, as a source of frames."""

import math
import sys
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import ecs
from systems.drawing.scene import Bounds, Scene, extent_of, moved, read_bounds, read_shapes, roomy, shifted
from systems.records import field_names, no_position, placing_field
from systems.view.colours import Colouring, Scale, vehicle_speed_scale
from systems.view.frame import ViewFrame
from systems.view.packing import extent
from systems.view.sources import fields
from systems.view.sources.fields import FieldPath
from systems.view.sources.headlines import Headline, headline_of, nouns_of
from systems.view.sources.kinds import ColourBy, Kinds, read_colour


class WorldSource:
    """A world, where its entities are, and how to draw and step them."""

    noun, plural = "Entity", "entities"

    def __init__(
        self,
        world: ecs.World,
        position: Any,
        dt: float | None = None,
        *,
        colour: Any = None,
        radius: Any = None,
        walls: Any = None,
        roads: Any = None,
        bounds: Any = None,
    ) -> None:
        if dt is not None and not 0 < dt < math.inf:
            raise ValueError(f"dt must be more than 0, not {dt}")
        self.world, self.position, self.dt = world, position, dt or 0.0
        self._query = world.query(_require_position(position))
        self._placing_field = placing_field(position) or ""
        self._radius = _read_radius(radius)
        road_map, shift = _road_map_of(roads)
        self._road_map = road_map
        shapes = read_shapes(roads, "roads") if road_map is None else list(moved(road_map.surfaces, -shift))
        self.scene = self._make_scene(read_shapes(walls, "walls"), shapes, bounds)
        if nouns := nouns_of(position):
            (self.noun, self.plural), self.scene = nouns, replace(self.scene, unit="m")
        if road_map is not None:
            details = replace(self.scene, origin=self.scene.origin + shift).with_roads(
                [], road_map.scenery, road_map.signals
            )
            self.scene = replace(self.scene, scenery=details.scenery, signals=details.signals)
        self.has_bounds = bool(bounds is not None or self.scene.floors or self.scene.walls or self.scene.roads)
        self.vehicle_colouring: Scale | None = None
        """None unless vehicles are shown beside the entities."""
        self.traffic: Any = roads if road_map is not None and hasattr(roads, "demand") else None
        """The `Traffic` that has the names of its vehicles and roads."""
        if self.traffic and not self._is_pose:
            self.show_vehicles()
        self.colour: ColourBy | None = None
        self.colouring: Colouring | None = None
        self.colour_by(read_colour(colour))

    def _make_scene(self, walls: list[Any], roads: list[Any], bounds: Any) -> Scene:
        if bounds is not None:
            whole = read_bounds(bounds)
        elif walls or roads:
            whole = extent_of([*walls, *roads])
        else:
            whole = roomy(extent(np.stack(self._coordinates(), axis=1).astype(np.float64)))
        # Far from zero, as in UTM, f32 is too coarse.
        corner, size = np.array(whole[:2]), max(whole[2] - whole[0], whole[3] - whole[1])
        origin = corner if abs(corner).max() > 8 * size else np.zeros(2)
        walls, roads = ([moved(shape, -origin) for shape in shapes] for shapes in (walls, roads))
        return Scene(shifted(whole, -origin), origin, walls=walls, roads=roads)

    @property
    def time(self) -> float:
        return float(self.world.time.elapsed)

    @property
    def ending(self) -> str | None:
        """Why there is nothing more to step."""
        return None

    @property
    def offset(self) -> NDArray[np.float64]:
        """From the plane to the position fragment's coordinates."""
        return self.scene.origin

    def advance(self, steps: int) -> None:
        self.world.step(self.dt, steps=steps)

    def signal_phases(self) -> dict[int, int]:
        """The phase of each actuated signal, by its number."""
        return self._road_map.actuated_phases(self.world) if self._road_map else {}

    def look_at(self, camera: Bounds) -> None:
        """A live view now has this in sight."""

    def show_vehicles(self) -> None:
        self.vehicle_colouring = vehicle_speed_scale()

    def colour_by(self, field: ColourBy | None) -> None:
        colouring = field.colouring() if isinstance(field, Kinds) else self._colouring(field) if field else None
        self.colour, self.colouring = field, colouring

    def _colouring(self, field: FieldPath) -> Colouring:
        return field.colouring(self.world, self.position)

    def title_of(self, field: FieldPath) -> str:
        return field.title

    def choices(self) -> list[FieldPath]:
        return fields.survey(self.world, self.position)

    def details(self, entity: ecs.Entity) -> dict[str, Any]:
        title, rows = self._headline(entity)
        return {"title": title, "sections": [*[("", rows)] * bool(rows), *fields.describe(self.world, entity)]}

    def _headline(self, entity: ecs.Entity) -> Headline:
        return headline_of(self.world, entity, self.traffic)

    @property
    def _is_pose(self) -> bool:
        return self.position is getattr(sys.modules.get("systems.traffic"), "Pose", None)

    def _coordinates(self) -> tuple[NDArray[Any], NDArray[Any]]:
        records = np.asarray(self._query.read(self.position))
        if "x" in (records.dtype.names or ()):
            return records["x"], records["y"]
        points = records[self._placing_field]
        return points[:, 0], points[:, 1]

    def frame(self) -> ViewFrame:
        """A copy of the present. Its ids are the handles."""
        coordinates = self._coordinates()
        points = np.empty((len(coordinates[0]), 2), np.float32)
        with np.errstate(over="ignore"):
            for axis, (values, offset) in enumerate(zip(coordinates, self.offset, strict=True)):
                points[:, axis] = values - offset if offset else values
        coloured = {}
        if self.colour and self.colouring:
            coloured[self.colouring.title] = self.colour.values(self.world, self.position, self.colouring)
        frame = ViewFrame(np.asarray(self._query.entities()).view(np.int64), points, coloured, self._radii())
        if not self.vehicle_colouring and not self._is_pose:
            return frame
        from systems.view.sources import vehicles  # Imported here, since most worlds have no use for traffic.

        if self._is_pose:
            return replace(frame, bodies=vehicles.bodies_of(self.world))
        return replace(frame, vehicles=vehicles.vehicle_frame(self.world, self.offset))

    def recorded_frame(self) -> ViewFrame:
        return self.frame()

    def _radii(self) -> NDArray[np.floating] | float:
        if not isinstance(self._radius, FieldPath):
            return self._radius
        radii = self._radius.values(self.world, self.position).astype(np.float32, copy=False)
        least, most = (float(radii.min()), float(radii.max())) if len(radii) else (0.0, 0.0)
        if not 0 <= least <= most < math.inf:
            return np.nan_to_num(radii, posinf=0).clip(0)
        return most if least == most else radii

    def home(self, frame: ViewFrame) -> Bounds:
        """What shows everything."""
        return self.scene.bounds if self.has_bounds else roomy(extent(frame.points))

    def scene_round(self, frames: list[ViewFrame]) -> Scene:
        """The scene, with room for these frames unless its bounds were given."""
        boxes = [shapely.box(*self.home(frame)) for frame in frames if len(frame.ids)]
        return self.scene if self.has_bounds or not boxes else replace(self.scene, bounds=extent_of(boxes))


def entity_of(identifier: int) -> ecs.Entity:
    return ecs.Entity(identifier & 0xFFFFFFFF, (identifier >> 32) & 0xFFFFFFFF)


def _road_map_of(roads: Any) -> tuple[Any, NDArray[np.float64]]:
    """If `roads` is a `Traffic` or a `Network`: its `RoadMap`, and where the world's (0, 0) is in that."""
    traffic = sys.modules.get("systems.traffic")
    if traffic is None or not isinstance(roads, traffic.Traffic | traffic.Network):
        return None, np.zeros(2)
    from systems.traffic.network.road_map import RoadMap

    return RoadMap(getattr(roads, "network", roads)), np.array(getattr(roads, "origin", (0, 0)), np.float64)


def _require_position(position: Any) -> Any:
    if not fields.is_element(position):
        raise TypeError(f"name the fragment that holds positions, as in (world, Position); not {position!r:.60}")
    names, default = field_names(position), position()
    if "x" in names:
        is_place = "y" in names and all(isinstance(default[axis], int | float) for axis in "xy")
    else:
        is_place = placing_field(position) is not None
    if not is_place:
        raise no_position(position)
    return position


def _read_radius(radius: Any) -> FieldPath | float:
    if radius is None:
        return 0.0
    if not isinstance(radius, int | float | np.number):
        return FieldPath.named(radius, "radius")
    if not 0 < radius < math.inf:
        raise ValueError(f"radius must be more than 0, not {radius}")
    return float(radius)
