"""Keeping the vehicles of a large city in the order of the tables that they read."""

import ecs
from ecs import Commands, Write
from systems.city.elements import CityPlan, VehicleOrder
from systems.city.layout import block_at
from systems.traffic import Pose
from systems.traffic.grid import PITCH

VEHICLE_STEPS = 300
# Fewer than these fit in the processor's cache in any order.
MANY_VEHICLES = 5_000


@ecs.processor(every=VEHICLE_STEPS, group="city", after="traffic")
def rank_vehicles(order: Write[VehicleOrder], pose: Pose, plan: CityPlan) -> None:
    order.key = block_at(pose.y + PITCH / 2) * (plan.columns + 1) + block_at(pose.x + PITCH / 2)


@ecs.processor(every=VEHICLE_STEPS, group="city", after=rank_vehicles)
def sort_vehicles(commands: Commands) -> None:
    commands.sort(VehicleOrder)


def keep_in_order(world: ecs.World, plan: CityPlan) -> None:
    if plan.vehicles >= MANY_VEHICLES:
        world.add(world.query(Pose, none_of=[VehicleOrder]).entities(), VehicleOrder)
        world.add_processors(rank_vehicles, sort_vehicles)
