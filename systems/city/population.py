"""The city's places and people at the start."""

import numpy as np

import ecs
from systems.city.elements import Aim, Citizen, CityPlan, Fright, RouteSegment
from systems.city.layout import MOST_SEAT_ROWS, PLACES_A_BLOCK, QUEUE_LENGTH, SEATS_A_ROW, point_of, seat_offsets
from systems.crowd.walking.elements import Position, Walker
from systems.states import State, Visit, install_places
from systems.traffic.grid import FRONTAGE, PITCH

# Walking speeds are normal about Weidmann's mean, and cut at two deviations.
PACE, PACE_DEVIATION = 1.34, 0.2
SEATED_SHARE = 0.2
# Walkers start on a lattice of this spacing, each a little off their node.
SPACING, JITTER = 1.0, 0.25
LINES, NODES_A_LINE = 4, int((PITCH - 2 * FRONTAGE) / SPACING)


def populate(world: ecs.World, plan: CityPlan, random: np.random.Generator) -> None:
    """Some are in the places already, so that the city does not begin with all of them empty."""
    room = SEATS_A_ROW * random.integers(1, MOST_SEAT_ROWS + 1, plan.columns * plan.rows * PLACES_A_BLOCK)
    install_places(world, room, QUEUE_LENGTH)
    wanted = np.bincount(random.integers(0, len(room), int(SEATED_SHARE * plan.people)), minlength=len(room))
    taken = np.minimum(wanted, room)
    # Seats are given out from 0, in the order of spawning.
    place = np.repeat(np.arange(len(room)), taken)
    seat = np.arange(len(place)) - np.repeat(np.cumsum(taken) - taken, taken)
    points = point_of.py_func(place, plan.columns, *seat_offsets.py_func(seat))  # type: ignore[attr-defined]
    _spawn(world, "use", place, points, random)

    nodes = np.sort(random.choice(len(room) * LINES * NODES_A_LINE, plan.people - len(place), replace=False))
    place, line, node = np.unravel_index(nodes, (len(room), LINES, NODES_A_LINE))
    along, depth = np.array([node - (NODES_A_LINE - 1) / 2, -1.0 - line]) * SPACING
    along, depth = (each + random.uniform(-JITTER, JITTER, len(nodes)) for each in (along, depth))
    points = point_of.py_func(place, plan.columns, along, depth)  # type: ignore[attr-defined]
    _spawn(world, "walk", place, points, random)


def _spawn(
    world: ecs.World, state: str, place: np.ndarray, points: tuple[np.ndarray, np.ndarray], random: np.random.Generator
) -> None:
    pace = PACE + PACE_DEVIATION * random.standard_normal(len(place)).clip(-2, 2)
    values = Position(*points), Citizen(pace), Visit(place), State(state)  # type: ignore[arg-type]
    world.spawn(len(place), *values, RouteSegment(aim=Aim.SEAT), Walker(desired_speed=0), Fright)
