"""Birds steer by those in sight, one at a time in random order, under a wrapped sky. Draws flocking.png."""

import matplotlib.pyplot as plt
import numpy as np

import ecs
from ecs import Vec2, Write, f32


class Position(ecs.Fragment):
    value: Vec2


class Heading(ecs.Fragment):
    value: Vec2


class Birds(ecs.Space):
    at: Position
    heading: Heading


class Rules(ecs.Resource):
    side: f32 = 150.0
    sight: f32 = 15.0
    separation: f32 = 1.0
    speed: f32 = 1.0
    cohere: f32 = 0.03
    separate: f32 = 0.015
    match: f32 = 0.05


@ecs.processor(parallel=False, order="random")
def fly(at: Write[Position], heading: Write[Heading], birds: Birds, rules: Rules) -> None:
    towards, away, along, seen = Vec2(), Vec2(), Vec2(), 0
    for other in birds.within(at, rules.sight):
        towards += other.offset
        along += other.heading.value
        if other.distance < rules.separation:
            away -= other.offset
        seen += 1
    steer = (towards * rules.cohere + away * rules.separate + along * rules.match) / max(seen, 1)
    heading.value = ((heading.value + steer) / 2).normalized()
    at.value = (at.value + heading.value * rules.speed) % rules.side


def make_world(seed: int, side: float = 150.0, birds: int = 400) -> ecs.World:
    world, random = ecs.World(seed=seed), np.random.default_rng(seed)
    world.spawn(birds, Position(random.uniform(0, side, (birds, 2))), Heading(random.uniform(-1, 1, (birds, 2))))
    world.add_space(Birds, wrap=(side, side))
    world.add_resource(Rules(side=side))
    world.add_processors(fly)
    return world


if __name__ == "__main__":
    world = make_world(seed=1)
    figure, panels = plt.subplots(1, 2, figsize=(9, 4.7), layout="constrained")
    for panel, steps, title in zip(panels, (0, 100), ("At the start", "After 100 steps"), strict=True):
        world.step(dt=1.0, steps=steps)
        at, way = (world.query(Position, Heading).read(each).value for each in (Position, Heading))
        panel.quiver(*at.T, *way.T, np.arctan2(way[:, 1], way[:, 0]), cmap="hsv", scale=40, width=0.004)
        panel.set(xlim=(0, 150), ylim=(0, 150), xticks=[], yticks=[], aspect=1, title=title)
    figure.savefig("flocking.png")
