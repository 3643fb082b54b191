"""Bringing a city of format 1 up to date."""

from typing import Any

import numpy as np

import ecs
from ecs import f32, i64, u32
from systems.batches import batch_of
from systems.city.alarm import PanicBounds
from systems.city.elements import FORMAT, CityPlan, RouteSegment
from systems.crowd.walking import migration as walking
from systems.spatial import NeighbourGrid


class Leg(RouteSegment):
    """The name that `RouteSegment` had."""


class Order(ecs.Fragment):
    key: u32 = 0


class VehicleOrder(Order):
    pass


class PanicGrid(NeighbourGrid):
    count: i64 = 0
    west: f32 = 0.0
    south: f32 = 0.0
    east: f32 = 0.0
    north: f32 = 0.0


RELEASED = (Leg, Order, VehicleOrder, PanicGrid, *walking.RELEASED)
"""To list in `World.load`."""


def migrate(world: ecs.World) -> None:
    walking.migrate(world)
    people, old = world.query(Leg).entities(), np.asarray(world.query(Leg).read(Leg))
    segments: Any = batch_of(RouteSegment, **{name: old[name] for name in old.dtype.names or ()})
    world.add(people, segments)
    for element in (Leg, Order, VehicleOrder):
        world.remove(world.query(element).entities(), element)
    world.add_resource(PanicGrid)  # A resource cannot be removed, but an empty one takes no room.
    world.add_resource(PanicBounds)
    world.resource(CityPlan).format = FORMAT
