"""Choosing the next segment of a walk.

Any staircase through a lattice is a shortest way, so a route is never stored or searched for: at each corner a
person takes a pavement or a crossing that leads towards their goal.
"""

from typing import NamedTuple

from ecs import Random
from systems.city.elements import Aim, CityPlan, RouteSegment
from systems.city.layout import (
    HALF_WIDTH,
    MARGIN,
    NO_PAVEMENT,
    PLACE_DEPTH,
    PLACE_WIDTH,
    block_at,
    middle_of,
    pavement_at,
    point_of,
)
from systems.jit import compiled, inlined
from systems.traffic import grid
from systems.traffic.grid import FRONTAGE, KERB, PAVEMENT_WIDTH, PITCH

# A segment ends this far into the pavement that comes next.
STEP_IN = 0.6
# To the right of a pavement's middle. People mostly keep right, and wait there, out of the way of those who come.
WALKING_LINES, WAITING_LINES = (-0.4, 1.7), (0.3, 2.1)
BACK_FROM_KERB = (0.4, 2.4)
# Lattice coordinates closer than this are the same.
SAME = 1.0

crossing_number = inlined(grid.crossing_number)


class Landmark(NamedTuple):
    """A door, in the middle of its pavement, or else a point to get away from."""

    x: float
    y: float
    is_threat: bool


@compiled
def choose_segment(segment: RouteSegment, x: float, y: float, goal: Landmark, plan: CityPlan, random: Random) -> None:
    """Set off from anywhere on a block."""
    column, row = pavement_at(x), pavement_at(y)
    if column == NO_PAVEMENT and row == NO_PAVEMENT:
        leave_for_pavement(segment, x, y, Aim.CORNER)
        return
    if goal.is_threat:
        east, north = _way_from(x - goal.x, column, 2 * plan.columns), _way_from(y - goal.y, row, 2 * plan.rows)
        if east == 0 and north == 0:  # Cornered at the end of the city.
            east = 1 if column == 0 else -1
        prefers_east = abs(x - goal.x) * random.uniform() > abs(y - goal.y) * random.uniform()
        goes_east = east != 0 and (north == 0 or prefers_east)
    else:
        (east, passes_x), (north, passes_y) = _way_to(x, goal.x, column), _way_to(y, goal.y, row)
        may_go_east = east != 0 and (north == 0 or not passes_x)
        goes_east = may_go_east and (north == 0 or passes_y or random.uniform() < 0.5)
    if row != NO_PAVEMENT and (goes_east or column == NO_PAVEMENT):
        _follow(segment, True, x, row, east, goal, plan, random)
    else:
        _follow(segment, False, y, column, north, goal, plan, random)


@inlined
def _way_from(offset: float, pavement: int, pavements: int) -> int:
    """The sign that leads away along one axis, or 0 if the city ends there."""
    sign = 1 if offset > 0 else -1
    return sign if pavement == NO_PAVEMENT or 0 <= pavement + sign < pavements else 0


@inlined
def _way_to(coordinate: float, goal: float, pavement: int) -> tuple[int, bool]:
    """The sign that leads there along one axis, and whether the next corner lies beyond it."""
    if pavement == NO_PAVEMENT:
        return 1 if goal > coordinate else -1, False
    here = middle_of(pavement)
    sign = 0 if abs(goal - here) < SAME else 1 if goal > here else -1
    return sign, abs(middle_of(pavement + sign) - here) > abs(goal - here) + SAME


@inlined
def _follow(
    segment: RouteSegment,
    goes_east: bool,
    along: float,
    pavement: int,
    sign: int,
    goal: Landmark,
    plan: CityPlan,
    random: Random,
) -> None:
    """Go along a pavement: to the kerb if that is next, or else to the goal's door or the next corner."""
    block, corner, middle = block_at(along), pavement_at(along), middle_of(pavement)
    goal_along, goal_across = (goal.x, goal.y) if goes_east else (goal.y, goal.x)
    if corner != NO_PAVEMENT and (corner % 2 == 1) == (sign > 0):
        street, lines, segment.aim = block + (sign > 0), WAITING_LINES, Aim.KERB
        segment.crossing = crossing_number(plan.columns, plan.rows, street, pavement, goes_east)
        end = street * PITCH - sign * (KERB + random.uniform(BACK_FROM_KERB[0], BACK_FROM_KERB[1]))
        low, high = middle_of(corner) - HALF_WIDTH, middle_of(corner) + HALF_WIDTH
    else:
        low, high, lines = block * PITCH + KERB + MARGIN, (block + 1) * PITCH - KERB - MARGIN, WALKING_LINES
        if not goal.is_threat and abs(goal_across - middle) < SAME and low < goal_along < high:
            end, segment.aim = goal_along, Aim.DOOR
        else:
            end, segment.aim = (block + 0.5) * PITCH + sign * (PITCH / 2 - FRONTAGE + STEP_IN), Aim.CORNER
    line = middle + (-sign if goes_east else sign) * random.uniform(lines[0], lines[1])
    _lay(segment, goes_east, sign, end, line, (low, high), (middle - HALF_WIDTH, middle + HALF_WIDTH))


@inlined
def _lay(
    segment: RouteSegment,
    goes_east: bool,
    sign: int,
    end: float,
    line: float,
    length: tuple[float, float],
    width: tuple[float, float],
) -> None:
    segment.x, segment.y = (end, line) if goes_east else (line, end)
    segment.east, segment.north = (sign, 0) if goes_east else (0, sign)
    segment.left, segment.right = length if goes_east else width
    segment.bottom, segment.top = width if goes_east else length
    segment.is_done = False


@inlined
def step_off_kerb(segment: RouteSegment) -> None:
    """Stretch a segment that ended at the kerb over the street."""
    goes_east, sign = segment.east != 0, segment.east + segment.north
    street = (block_at(segment.x if goes_east else segment.y) + (sign > 0)) * PITCH
    line, width = (
        (segment.y, (segment.bottom, segment.top)) if goes_east else (segment.x, (segment.left, segment.right))
    )
    length = (street - FRONTAGE + MARGIN, street + FRONTAGE - MARGIN)
    _lay(segment, goes_east, sign, street + sign * (KERB + STEP_IN), line, length, width)
    segment.aim = Aim.FAR_SIDE


@compiled
def leave_for_pavement(segment: RouteSegment, x: float, y: float, aim: Aim) -> None:
    """Go straight out of a place."""
    middle_x, middle_y = (block_at(x) + 0.5) * PITCH, (block_at(y) + 0.5) * PITCH
    goes_east = abs(x - middle_x) > abs(y - middle_y)
    along, middle, line, centre = (x, middle_x, y, middle_y) if goes_east else (y, middle_y, x, middle_x)
    sign, reach = 1 if along > middle else -1, PITCH / 2 - KERB - MARGIN
    end, width = middle + sign * (PITCH / 2 - FRONTAGE + STEP_IN), (centre - PLACE_WIDTH, centre + PLACE_WIDTH)
    _lay(segment, goes_east, sign, end, line, (middle - reach, middle + reach), width)
    segment.aim = aim


@compiled
def go_to_spot(segment: RouteSegment, place: int, columns: int, along: float, depth: float, aim: Aim) -> None:
    """From in front of a place. Only someone who has a seat may leave the pavement."""
    segment.x, segment.y = point_of(place, columns, along, depth)
    near_x, near_y = point_of(place, columns, -PLACE_WIDTH, MARGIN - PAVEMENT_WIDTH)
    far_x, far_y = point_of(place, columns, PLACE_WIDTH, PLACE_DEPTH if aim == Aim.SEAT else -MARGIN)
    segment.left, segment.right = min(near_x, far_x), max(near_x, far_x)
    segment.bottom, segment.top = min(near_y, far_y), max(near_y, far_y)
    segment.aim, segment.is_done = aim, False
