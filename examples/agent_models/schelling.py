"""Schelling's segregation: whoever has under 8 alike within two cells moves to an empty one. Draws schelling.png."""

import matplotlib.pyplot as plt
import numpy as np

import ecs


class Group(ecs.Fragment):
    value: ecs.i8 = 0


class Town(ecs.Grid):
    at: ecs.Cell
    group: Group


class Rules(ecs.Resource):
    radius: int = 2
    wanted: int = 8


@ecs.processor(parallel=False, order="random")
def settle(at: ecs.Write[ecs.Cell], group: Group, town: Town, rules: Rules, random: ecs.Random) -> None:
    alike = 0
    for other in town.moore(at, rules.radius):
        alike += other.group.value == group.value
    if alike < rules.wanted:
        at.move_to(town.random_empty(random))


def make_world(seed: int, side: int = 100, residents: int = 8000) -> ecs.World:
    world, homes = ecs.World(seed=seed), np.random.default_rng(seed).choice(side * side, residents, replace=False)
    world.spawn(residents, ecs.Cell(homes % side, homes // side), Group(np.arange(residents) % 2))
    world.add_grid(Town, size=(side, side))
    world.add_resource(Rules)
    world.add_processors(settle)
    return world


if __name__ == "__main__":
    (world := make_world(seed=1)).step(dt=1.0, steps=20)
    at, group = (world.query(Group).read(each) for each in (ecs.Cell, Group))
    plt.axes(aspect=1, title="After 20 steps").scatter(at.x, at.y, s=2, c=group.value, marker="s", cmap="coolwarm")
    plt.savefig("schelling.png")
