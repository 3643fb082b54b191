"""The vehicles of a world, as oriented rectangles."""

import numpy as np
from numpy.typing import NDArray

import ecs
from systems.traffic import Motion, Pose, Vehicle
from systems.view.colours import VEHICLE_SPEED
from systems.view.frame import ViewFrame


def bodies_of(world: ecs.World) -> NDArray[np.float32] | None:
    """`ViewFrame.bodies` for those with a `Pose`, if all of them are vehicles."""
    query = world.query(Pose, Vehicle)
    if query.count() != world.query(Pose).count():
        return None
    poses, vehicles = query.read(Pose), query.read(Vehicle)
    angles = np.arctan2(poses["heading_y"], poses["heading_x"])
    return np.column_stack([angles, vehicles["length"], vehicles["width"]]).astype(np.float32, copy=False)


def vehicle_frame(world: ecs.World, offset: NDArray[np.float64]) -> ViewFrame:
    query = world.query(Pose, Vehicle, Motion)
    poses = query.read(Pose)
    points = np.column_stack([poses["x"] - offset[0], poses["y"] - offset[1]]).astype(np.float32)
    values = {VEHICLE_SPEED: np.array(query.read(Motion)["speed"])}
    return ViewFrame(np.asarray(query.entities()).view(np.int64), points, values, bodies=bodies_of(world))
