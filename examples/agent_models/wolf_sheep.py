"""Sheep graze and wolves hunt on a grid, one animal at a time in random order. Draws wolf_sheep.png."""

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Cell, Commands, Entity, Lookup, Random, Time, Write


class Energy(ecs.Fragment):
    left: float = 0.0


class Sheep(ecs.Fragment):
    is_eaten: bool = False


class Wolf(ecs.Tag):
    pass


class Species(ecs.ConstSharedFragment):
    gain: float
    fertility: float


class Grass(ecs.Resource):
    ripe_at: NDArray[np.int32]  # For each cell, the step from which it can be eaten.
    regrowth: int = 10


class Flock(ecs.Grid):
    at: Cell
    sheep: Sheep


# Commands are played at the end of a phase, so the wolves find this step's lambs and none of its dead.
@ecs.processor(all_of=[Sheep], parallel=False, order="random", phase="pre_update")
def graze(
    me: Entity,
    at: Write[Cell],
    energy: Write[Energy],
    species: Species,
    flock: Flock,
    grass: Write[Grass],
    time: Time,
    random: Random,
    commands: Commands,
) -> None:
    at.move_to(random.choice(flock.von_neumann(at).cells))
    energy.left -= 1
    if grass.ripe_at[at.x, at.y] <= time.step:
        grass.ripe_at[at.x, at.y] = time.step + grass.regrowth
        energy.left += species.gain
    if energy.left < 0:
        commands.destroy(me)
    elif random.chance(species.fertility):
        energy.left /= 2
        commands.spawn(at, energy, species, Sheep)


@ecs.processor(all_of=[Wolf], parallel=False, order="random")
def hunt(
    me: Entity,
    at: Write[Cell],
    energy: Write[Energy],
    species: Species,
    flock: Flock,
    sheep: Write[Lookup[Sheep]],
    random: Random,
    commands: Commands,
) -> None:
    at.move_to(random.choice(flock.von_neumann(at).cells))
    energy.left -= 1
    prey, found = Entity(), 0
    for other in flock.here(at):
        if not other.sheep.is_eaten:
            found += 1
            prey = other.entity if random.chance(1 / found) else prey  # Each is as likely in the end.
    if found:
        sheep[prey].is_eaten = True  # The next wolf sees this at once.
        commands.destroy(prey)
        energy.left += species.gain
    if energy.left < 0:
        commands.destroy(me)
    elif random.chance(species.fertility):
        energy.left /= 2
        commands.spawn(at, energy, species, Wolf)


def make_world(seed: int, side: int = 100, sheep: int = 1000, wolves: int = 500, regrowth: int = 10) -> ecs.World:
    world, random = ecs.World(seed=seed), np.random.default_rng(seed)
    for count, kind, species in ((sheep, Sheep, Species(5, 0.4)), (wolves, Wolf, Species(13, 0.2))):
        at, energy = Cell(*random.integers(0, side, (2, count))), Energy(random.uniform(0, 2 * species.gain, count))
        world.spawn(count, at, energy, species, kind)
    is_growing = random.integers(0, 2, (side, side))
    world.add_resource(Grass(is_growing * random.integers(0, regrowth, (side, side)), regrowth))
    world.add_grid(Flock, size=(side, side))
    world.add_processors(graze, hunt)
    return world


if __name__ == "__main__":
    world, history = make_world(seed=1), []
    for _ in range(100):
        world.step(dt=1.0)
        history.append((world.query(Sheep).count(), world.query(Wolf).count()))

    figure, (field, chart) = plt.subplots(1, 2, figsize=(11, 4.3), width_ratios=(1, 1.6), layout="constrained")
    field.imshow(world.resource(Grass).ripe_at.T <= 100, cmap="Greens", vmax=3, origin="lower")
    for kind, colour, counts in zip((Sheep, Wolf), ("#0072b2", "#d55e00"), np.transpose(history), strict=True):
        at = world.query(Cell, kind).read(Cell)
        field.scatter(at.x, at.y, s=3, color=colour, linewidths=0)
        chart.plot(counts, color=colour, label=kind.__name__)
    field.set(xticks=[], yticks=[], title="The pasture at the end")
    chart.set(xlabel="Step", ylabel="Animals", ylim=0, title="Wolves rise after sheep do")
    chart.legend()
    figure.savefig("wolf_sheep.png")
