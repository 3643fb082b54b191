"""The element that marks people of any model but the default."""

import ecs
from ecs import f32, i32


class Sight(ecs.ConstSharedFragment):
    """How far a model looks, and for how many people."""

    metres: f32 = 0.0
    people: i32 = 1
