"""Taxis that a processor spawns, sends on from road to road, and takes off the roads after five fares."""

import ecs
from ecs import Commands, Entity, Random, Write
from systems import traffic
from systems.traffic import Itinerary, TripState

network = traffic.grid_network(3, 3)
ROADS = len(network.roads)


class Taxi(ecs.Fragment):
    fares: ecs.i32 = 0


class Firm(ecs.Resource):
    hired: ecs.i32 = 0
    retired: ecs.i32 = 0


@ecs.processor(every=20)
def hire(firm: Write[Firm], random: Random, commands: Commands) -> None:
    if firm.hired < 12:
        firm.hired += 1
        commands.spawn(Taxi, Itinerary(start=0, destination=random.integer(ROADS)))


@ecs.processor(parallel=False)
def dispatch(
    entity: Entity,
    taxi: Write[Taxi],
    itinerary: Write[Itinerary],
    firm: Write[Firm],
    random: Random,
    commands: Commands,
) -> None:
    if itinerary.state == TripState.DRIVING and itinerary.road == itinerary.destination:
        taxi.fares += 1
        itinerary.destination = random.integer(ROADS)
    if taxi.fares == 5:
        firm.retired += 1
        commands.destroy(entity)


world = ecs.World(seed=1)
cars = traffic.add_traffic(world, network, traffic.Demand(roaming=60))
firm = world.add_resource(Firm)
world.add_processors(hire, dispatch)
world.step(traffic.DT, steps=3600)

summary = cars.summary()
print(f"{firm.retired} of {firm.hired} taxis took five fares.")
print(f"{summary['running']} cars are still on the roads, and there were {summary['collisions']} collisions.")

# Output:
# 12 of 12 taxis took five fares.
# 60 cars are still on the roads, and there were 0 collisions.
