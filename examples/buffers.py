"""A buffer is a list that each entity owns. Here each courier works through a route of its own length."""

import ecs
from ecs import Vec2, Write


class Position(ecs.Fragment):
    value: Vec2 = Vec2()


class Route(ecs.Buffer[Vec2], requires=[Position]):
    pass


@ecs.processor
def deliver(at: Write[Position], route: Write[Route]) -> None:
    if len(route) > 0:
        at.value = route.pop(0)


world = ecs.World()
couriers = world.spawn(2, Route.ragged([(1, 0), (0, 1), (0, 2), (0, 3)], lengths=[1, 3]))
world.add_processors(deliver)
for _ in range(2):
    world.step(dt=1.0)
    print("at", world.get(couriers, Position).value.tolist(), "stops left:", world.get(couriers, Route).lengths)

# Output:
# at [[1.0, 0.0], [0.0, 1.0]] stops left: [0 2]
# at [[1.0, 0.0], [0.0, 2.0]] stops left: [0 1]
