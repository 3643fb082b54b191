"""A vehicle's body, as a rectangle."""

import ecs
from ecs import f32
from systems.jit import inlined

# The tracks that a body can lie on. It is enough for a lorry, and a second's travel, over junctions a few metres apart.
TRAIL = 8


class Pose(ecs.Fragment):
    """The centre of a vehicle's body, and the unit vector along it."""

    x: f32 = 0.0
    y: f32 = 0.0
    heading_x: f32 = 1.0
    heading_y: f32 = 0.0


@inlined
def rectangles_overlap(one: Pose, length: f32, width: f32, other: Pose, other_length: f32, other_width: f32) -> bool:
    """No side of either separates them."""
    dx, dy = f32(2) * (other.x - one.x), f32(2) * (other.y - one.y)
    cos = abs(one.heading_x * other.heading_x + one.heading_y * other.heading_y)
    sin = abs(one.heading_x * other.heading_y - one.heading_y * other.heading_x)
    return (
        (abs(dy * one.heading_x - dx * one.heading_y) < width + other_length * sin + other_width * cos)
        & (abs(dx * one.heading_x + dy * one.heading_y) < length + other_length * cos + other_width * sin)
        & (abs(dy * other.heading_x - dx * other.heading_y) < other_width + length * sin + width * cos)
        & (abs(dx * other.heading_x + dy * other.heading_y) < other_length + length * cos + width * sin)
    )
