"""Shoppers walk from stall to stall, each to a destination of their own. One stall is fenced off."""

import matplotlib.pyplot as plt
import numpy as np
import shapely
from shapely import box

import ecs
from ecs import Random, Write, i32
from systems import crowd

STALLS = np.array([(3, 3), (15, 18), (27, 3), (27, 17), (3, 17), (15, 10)], np.float32)
fence = box(13, 8, 17, 12) - box(13.1, 8.1, 16.9, 11.9)
market = box(0, 0, 30, 20) - shapely.union_all([box(7, 0, 9, 13), box(21, 7, 23, 20), fence])


class Shopper(ecs.Fragment):
    visits: i32 = 0
    given_up: i32 = 0


@ecs.processor(any_of=[crowd.Arrived, crowd.Unreachable])
def choose_stall(
    shopper: Write[Shopper], goal: Write[crowd.Destination], arrived: crowd.Arrived | None, random: Random
) -> None:
    if arrived is None:
        shopper.given_up += 1
    else:
        shopper.visits += 1
    stall = STALLS[random.integer(len(STALLS))]
    goal.x, goal.y = stall[0] + random.uniform(-1.5, 1.5), stall[1] + random.uniform(-1.5, 1.5)


world = ecs.World(seed=1)
crowd.add_walking(world, market)
world.add_processors(choose_stall)
x = np.linspace(10, 20, 20)
shoppers = world.spawn(20, Shopper, crowd.Walker, crowd.Position(x, 2), crowd.Destination(x, 3))
world.record(crowd.Position, every=4)
world.step(dt=0.05, steps=2400)

figure, axes = plt.subplots(figsize=(9, 6.2), layout="constrained")
for ring in shapely.get_rings(shapely.get_parts(market)):
    axes.plot(*ring.xy, color="0.2")
tracks = world.history(crowd.Position)
axes.plot(tracks["x"], tracks["y"], ".", color="#2a6fbb", markersize=1, alpha=0.5)
axes.plot(*STALLS.T, "s", color="#e07b20", markersize=9)
axes.set(aspect="equal", title="Two minutes of errands")
figure.savefig("errands.png", dpi=130)

totals = world.get(shoppers, Shopper)
print(f"{totals.visits.sum()} visits, and {totals.given_up.sum()} errands given up; saved errands.png")
