"""Two armies of 10,000 tanks meet. Draws battle.png.

Each tank follows a path of any length, in a buffer. Its turret is a child, which rides on it and dies with it. A turret
finds the nearest enemy in a space, and the damage goes by message.
"""

import math

import matplotlib.pyplot as plt
import numpy as np

import ecs
from ecs import (
    ChildOf,
    Commands,
    Entity,
    Inbox,
    Quat,
    Random,
    Send,
    Sum,
    Time,
    Transform,
    Vec3,
    WorldTransform,
    Write,
    f32,
    i64,
)

WIDTH, DEPTH, SPEED, REACH = 1000.0, 600.0, 6.0, 25.0


class Red(ecs.Tag):
    pass


class Blue(ecs.Tag):
    pass


class Path(ecs.Buffer[Vec3]):
    """The next waypoint is the last."""


class Tank(ecs.Fragment, requires=[WorldTransform]):
    armour: f32 = 100.0


class Turret(ecs.Fragment, requires=[WorldTransform]):
    reload: f32 = 2.0
    ready_at: f32 = 0.0


class Hit(ecs.Message):
    damage: f32 = 0.0


class Reds(ecs.Space, all_of=[Tank, Red]):
    at: WorldTransform


class Blues(ecs.Space, all_of=[Tank, Blue]):
    at: WorldTransform


class Standing(ecs.Resource, reset=True):
    red: i64 = 0
    blue: i64 = 0


@ecs.processor
def drive(place: Write[Transform], path: Write[Path], time: Time) -> None:
    if len(path):
        way = path[-1] - Vec3(place.position)
        place.position = Vec3(place.position) + way.normalized() * min(way.length(), SPEED * time.dt)
        place.rotation = Quat.from_axis_angle(Vec3(0, 0, 1), math.atan2(way.y, way.x))
        if way.length() <= SPEED * time.dt:
            path.pop()


@ecs.processor(phase="post_update", after=[ecs.propagate_transforms])
def fire(
    turret: Write[Turret],
    at: WorldTransform,
    red: Red | None,
    reds: Reds,
    blues: Blues,
    hits: Send[Hit],
    time: Time,
    random: Random,
) -> None:
    if time.elapsed < turret.ready_at:
        return
    target = Entity()
    if red is None:
        for enemy in reds.nearest(at, radius=REACH):
            target = enemy.entity
    else:
        for enemy in blues.nearest(at, radius=REACH):
            target = enemy.entity
    if target.is_set:
        hits.to(target, Hit(random.triangular(0, 5, 15)))
        turret.ready_at = time.elapsed + turret.reload


@ecs.processor(phase="post_update", after=[fire])
def suffer(
    me: Entity, tank: Write[Tank], red: Red | None, hits: Inbox[Hit], standing: Sum[Standing], commands: Commands
) -> None:
    for hit in hits:
        tank.armour -= hit.damage
    if tank.armour <= 0:
        commands.destroy(me)
    elif red is None:
        standing.blue += 1
    else:
        standing.red += 1


def muster(world: ecs.World, side: type, count: int, reload: float, random: np.random.Generator) -> None:
    """Each tank winds its way to the far edge by 2 to 40 waypoints."""
    starts, lengths = random.uniform((0, 0, 0), (0.4 * WIDTH, DEPTH, 0), (count, 3)), random.integers(2, 41, count)
    owners = np.repeat(np.arange(count), lengths)
    share_left = (np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]) / lengths[owners]
    waypoints = starts[owners] + random.normal(0, (0, 10, 0), (len(owners), 3))
    waypoints[:, 0] = WIDTH - share_left * (WIDTH - waypoints[:, 0])
    if side is Blue:
        starts[:, 0], waypoints[:, 0] = WIDTH - starts[:, 0], WIDTH - waypoints[:, 0]
    tanks = world.spawn(count, Tank, side, Transform(position=starts), Path.ragged(waypoints, lengths))
    world.spawn(count, Turret(reload), side, Transform(position=(0.5, 0, 1.5)), ChildOf(tanks))


def make_world(seed: int, tanks: int = 20_000) -> ecs.World:
    world, random = ecs.World(seed=seed), np.random.default_rng(seed)
    muster(world, Red, tanks // 2, 2.0, random)
    muster(world, Blue, tanks // 2, 3.0, random)
    world.add_resource(Standing)
    world.add_processors(drive, ecs.propagate_transforms, fire, suffer)
    return world


if __name__ == "__main__":
    world = make_world(seed=1)
    world.record(Standing)
    figure, (field, chart) = plt.subplots(1, 2, figsize=(11, 4), width_ratios=(1.4, 1), layout="constrained")
    world.step(dt=1.0, steps=45)
    sides = {Red: "#d55e00", Blue: "#0072b2"}
    for side, colour in sides.items():
        at = world.query(Tank, side).read(Transform).position
        field.scatter(at[:, 0], at[:, 1], s=2, color=colour, linewidths=0)
    world.step(dt=1.0, steps=55)

    history = world.history(Standing)
    for side, colour in sides.items():
        chart.plot(history["step"], history[side.__name__.lower()], color=colour, label=side.__name__)
    field.set(xticks=[], yticks=[], aspect=1, title="After 45 seconds")
    chart.set(xlabel="Seconds", ylabel="Tanks", ylim=0, title="Red reloads in 2 seconds, and Blue in 3")
    chart.legend()
    figure.savefig("battle.png")
