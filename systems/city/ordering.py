"""Keeping the rows of a large city in the order of the tables that they read, which about halves a step's time."""

import ecs
from ecs import Commands, Gather, Write
from systems.city.elements import CityPlan, Order, VehicleOrder
from systems.city.layout import block_at
from systems.city.walking import AVOIDING
from systems.crowd.walking.elements import Position
from systems.jit import compiled
from systems.spatial.grid import NeighbourGrid, column_of, row_of
from systems.traffic import Pose
from systems.traffic.grid import PITCH

PEOPLE_STEPS, VEHICLE_STEPS = 50, 300
# Fewer than these fit in the processor's cache in any order.
MANY_PEOPLE, MANY_VEHICLES = 20_000, 5_000


@ecs.processor(every=PEOPLE_STEPS, after="stride", **AVOIDING)
@compiled
def rank_walkers(order: Write[Order], position: Position, grid: NeighbourGrid) -> None:
    """By the grid's table, which a city wraps round many times. Searches then read it from end to end."""
    order.key = (row_of(grid, position.y) * grid.columns + column_of(grid, position.x)) & (grid.cells - 1)


@ecs.processor(every=PEOPLE_STEPS, after=rank_walkers, **AVOIDING)
def sort_walkers(orders: Gather[Order], commands: Commands) -> None:
    """With level of detail there may be few enough to leave."""
    if len(orders) >= MANY_PEOPLE:
        commands.sort(Order)


@ecs.processor(every=VEHICLE_STEPS, group="city", after="traffic")
def rank_vehicles(order: Write[VehicleOrder], pose: Pose, plan: CityPlan) -> None:
    order.key = block_at(pose.y + PITCH / 2) * (plan.columns + 1) + block_at(pose.x + PITCH / 2)


@ecs.processor(every=VEHICLE_STEPS, group="city", after=rank_vehicles)
def sort_vehicles(commands: Commands) -> None:
    commands.sort(VehicleOrder)


def keep_in_order(world: ecs.World, plan: CityPlan) -> None:
    if plan.people >= MANY_PEOPLE:
        world.add_processors(rank_walkers, sort_walkers)
    if plan.vehicles >= MANY_VEHICLES:
        world.add(world.query(Pose, none_of=[VehicleOrder]).entities(), VehicleOrder)
        world.add_processors(rank_vehicles, sort_vehicles)
