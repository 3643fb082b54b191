"""The world's clock."""

from ecs.elements.fields import f32, f64, i64
from ecs.elements.resource import Resource


class Time(Resource):
    """The clock: this step's length, and the time and the number of steps before it."""

    dt: f32 = 0.0
    elapsed: f64 = 0.0
    step: i64 = 0
