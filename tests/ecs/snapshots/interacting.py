"""A small world with all that format 2 added. `sample-2.snapshot` is `build()`, and is never made again."""

import ecs
from ecs import ChildOf, Entity, Inbox, Name, Send, Sum, Vec2, Write, f32, i32, i64
from tests.ecs.snapshots.everything import Mood


class At(ecs.Fragment):
    point: Vec2


class Stop(ecs.Record):
    name: Name
    point: Vec2


class Route(ecs.Buffer[Stop], inline=1, enableable=True):
    pass


class Hunts(ecs.Relation, sparse=True):
    hunger: f32 = 1.0


class Wolf(ecs.Tag, requires=[At, Route]):
    pass


class Howl(ecs.Message):
    word: Name = ""
    mood: Mood = Mood.CALM
    volume: i32 = 1


class Noise(ecs.Resource, reset=True):
    heard: i64 = 0


class Pack(ecs.Space, all_of=[Wolf]):
    at: At


class Dens(ecs.Grid):
    at: ecs.Cell


CLASSES = [Wolf, Hunts, Howl, Noise]


@ecs.processor(compiled=False)
def listen(route: Write[Route], at: At, howls: Inbox[Howl], noise: Sum[Noise]):
    for howl in howls:
        route.append(Stop(howl.word, at.point))
        noise.heard += howl.volume


@ecs.processor(compiled=False, after=listen)
def howl(hunts: Hunts, at: Write[At], howls: Send[Howl]):
    at.point += Vec2(1, 0)
    howls.to(hunts.target, Howl("awoo", Mood.ANGRY, 3))


PROCESSORS = (listen, howl)
WOLVES = [Entity(index, 1) for index in (1, 2, 3)]


def build():
    world = ecs.World(chunk_bytes=1024, max_rows=2, seed=3)
    wolves = world.spawn(3, Wolf, At([(0.5, 0), (5, 0), (7.5, 0)]))
    world.add(wolves[1:], Hunts(wolves[0], [0.25, 0.5]))
    world.set(wolves[1], Route([Stop("brook", (1, 2))]))
    world.disable(wolves[1], Route)
    world.spawn(1, ChildOf(wolves[2]), ecs.WorldTransform, ecs.Cell(2, 1))
    world.add_resource(Noise)
    world.add_space(Pack, wrap=(10, None), cell=2.0)
    world.add_grid(Dens, (3, 2), wrap=True)
    world.add_processors(*PROCESSORS)
    world.record(Noise)
    world.record(At, every=2)
    world.step(0.5, steps=2)
    return world
