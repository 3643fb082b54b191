"""What is being watched: a world with positions, or a crowd's simulation."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import ecs
from systems.drawing.scene import Bounds, Points, Scene, extent_of, moved, read_bounds, read_shapes, roomy, shifted
from systems.records import field_names, no_position, placing_field
from systems.view.colours import Colouring, Scale, vehicle_speed_scale
from systems.view.packing import extent
from systems.view.sources import fields
from systems.view.sources.fields import FieldPath


@dataclass(frozen=True)
class ViewFrame:
    """One moment. Its arrays have a row for each entity."""

    ids: NDArray[np.int64]
    points: Points
    """In the scene's plane."""
    values: dict[str, NDArray[Any]]
    """By the title of a colouring."""
    radii: NDArray[np.floating] | float = 0.0
    """Zero leaves the size to the picture."""
    bodies: NDArray[np.float32] | None = None
    """If they are vehicles, and so rectangles: the angle, length and width of each."""
    vehicles: "ViewFrame | None" = None
    """Those that drive among them, if they are not vehicles themselves. `take` leaves them all."""

    def take(self, rows: Any) -> "ViewFrame":
        values = {title: column[rows] for title, column in self.values.items()}
        radii = self.radii[rows] if isinstance(self.radii, np.ndarray) else self.radii
        bodies = None if self.bodies is None else self.bodies[rows]
        return ViewFrame(self.ids[rows], self.points[rows], values, radii, bodies, self.vehicles)

    def each(self, change: Callable[["ViewFrame"], "ViewFrame"]) -> "ViewFrame":
        """The same change to these and to their vehicles."""
        return replace(change(self), vehicles=self.vehicles and change(self.vehicles))

    @property
    def layers(self) -> list["ViewFrame"]:
        return [self, self.vehicles] if self.vehicles else [self]

    @property
    def reaches(self) -> NDArray[np.floating] | float:
        """How far each extends from its centre."""
        return self.radii if self.bodies is None else self.bodies[:, 1] / 2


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
        self.scene = self._make_scene(read_shapes(walls, "walls"), read_shapes(roads, "roads"), bounds)
        self.has_bounds = bool(bounds is not None or self.scene.floors or self.scene.walls or self.scene.roads)
        self.vehicle_colouring: Scale | None = None
        """None unless vehicles are shown beside the entities."""
        self.colour: FieldPath | None = None
        self.colouring: Colouring | None = None
        self.colour_by(None if colour is None else FieldPath.named(colour, "colour"))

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

    def look_at(self, camera: Bounds) -> None:
        """A live view now has this in sight."""

    def show_vehicles(self) -> None:
        self.vehicle_colouring = vehicle_speed_scale()

    def colour_by(self, field: FieldPath | None) -> None:
        self.colour, self.colouring = field, self._colouring(field) if field else None

    def _colouring(self, field: FieldPath) -> Colouring:
        return field.colouring(self.world, self.position)

    def title_of(self, field: FieldPath) -> str:
        return field.title

    def choices(self) -> list[FieldPath]:
        return fields.survey(self.world, self.position)

    def details(self, entity: ecs.Entity) -> dict[str, Any]:
        return {"title": f"Entity {entity.index}", "sections": fields.describe(self.world, entity)}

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
        if not self.vehicle_colouring and self.position is not getattr(
            sys.modules.get("systems.traffic"), "Pose", None
        ):
            return frame
        from systems.view.sources import vehicles  # Imported here, since most worlds have no use for traffic.

        if self.position is vehicles.Pose:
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


def source_of(source: Any, position: Any = None, dt: float | None = None, **style: Any) -> WorldSource:
    if isinstance(source, ecs.World):
        return WorldSource(source, position, dt, **style)
    # Imported here, since a plain world has no use for crowds.
    from systems.view.sources.simulation import CrowdSource, Simulation, TrafficSource
    from systems.view.sources.streets import StreetSource

    if not isinstance(source, Simulation) and not hasattr(source, "_street_scene"):
        raise TypeError(f"expected a World or a Simulation, not {source!r:.60}")
    if position is not None or dt is not None:
        raise TypeError(f"a {type(source).__name__} has its own positions and dt; leave them out")
    if not isinstance(source, Simulation):
        return StreetSource(source, **style)
    return (CrowdSource if source.scenario.groups else TrafficSource)(source, **style)


def stepped_source_of(source: Any, position: Any, dt: float | None, **style: Any) -> WorldSource:
    subject = source_of(source, position, dt, **style)
    if not subject.dt:
        raise TypeError("say how many seconds a step of this world takes, as in dt=0.05")
    return subject


def entity_of(identifier: int) -> ecs.Entity:
    return ecs.Entity(identifier & 0xFFFFFFFF, (identifier >> 32) & 0xFFFFFFFF)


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
