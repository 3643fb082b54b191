"""What citizens do, as a state machine, and where each state sends them."""

import ecs
from ecs import Commands, Entity, Random, Write
from systems.city.elements import Aim, Citizen, CityPlan, Fright, Panicked, RouteSegment, Seated
from systems.city.layout import (
    NO_PAVEMENT,
    PLACES_A_BLOCK,
    QUEUE_LENGTH,
    QUEUE_SPACING,
    block_at,
    pavement_at,
    point_of,
    seat_offsets,
)
from systems.city.routes import Landmark, choose_segment, go_to_spot, leave_for_pavement
from systems.crowd.walking.elements import Position
from systems.jit import compiled, inlined
from systems.states import Machine, Places, State, Visit, Visiting
from systems.traffic.grid import PAVEMENT_WIDTH

# An errand leads up to this many blocks away, each way.
ERRAND_BLOCKS = 1
# A queue stands along the front of its place: this far from the door, and from the wall.
QUEUE_START, QUEUE_DEPTH = 1.5, -0.35

# "arrived" comes before "alarm", so that when both come in one step the arrival is not taken for a later one.
BEHAVIOUR = Machine(
    {
        "walk": {"signal": "set off", "on": {"arrived": "queue", "alarm": "flee", "halted": "wait"}},
        "wait": {"on": {"crossing": "walk", "alarm": "flee"}},
        "queue": {
            "tags": [Visiting],
            "signal": "set off",
            "on": {"granted": "enter", "full": "walk", "alarm": "flee"},
            "after": [30, 90],
            "then": "walk",
        },
        "enter": {"tags": [Visiting], "signal": "set off", "on": {"arrived": "use", "alarm": "escape"}},
        "use": {"tags": [Visiting, Seated], "on": {"alarm": "escape"}, "after": [20, 120], "then": "leave"},
        "leave": {"tags": [Visiting], "signal": "set off", "on": {"arrived": "walk", "alarm": "escape"}},
        "escape": {"tags": [Visiting, Panicked], "signal": "set off", "on": {"arrived": "flee"}},
        "flee": {"tags": [Panicked], "signal": "set off", "after": [25, 45], "then": "walk"},
    }
)


@ecs.processor(signals="set off", group="city")
def set_off(
    entity: Entity,
    segment: Write[RouteSegment],
    citizen: Write[Citizen],
    visit: Write[Visit],
    state: State,
    position: Position,
    fright: Fright,
    places: Places,
    plan: CityPlan,
    random: Random,
    commands: Commands,
) -> None:
    """Start on what a new state asks for."""
    x, y = position.x, position.y
    if state.name == "walk" or state.name == "flee":
        is_fleeing = state.name == "flee"
        if not (citizen.has_errand or is_fleeing):
            visit.place = _choose_place(x, y, visit.place, plan, random)
        citizen.has_errand = not is_fleeing
        if segment.aim != Aim.FAR_SIDE:  # Whoever is in the road goes on over it.
            choose_segment(segment, x, y, goal_of(visit, fright, is_fleeing, plan), plan, random)
    elif state.name == "queue":
        citizen.has_errand = False
        if visit.at >= 0 and visit.seat < 0:
            # Counted by tickets, so that nobody takes the spot of someone who is still there.
            spot = (places.visits[visit.at] + places.waiting[visit.at]) % QUEUE_LENGTH
            go_to_spot(segment, visit.at, plan.columns, QUEUE_START + spot * QUEUE_SPACING, QUEUE_DEPTH, Aim.QUEUE)
    elif state.name == "enter":
        along, depth = seat_offsets(visit.seat)
        go_to_spot(segment, visit.at, plan.columns, along, depth, Aim.SEAT)
    elif state.name == "leave" or state.name == "escape":
        if pavement_at(x) == NO_PAVEMENT and pavement_at(y) == NO_PAVEMENT:
            leave_for_pavement(segment, x, y, Aim.DOOR)
        else:
            segment.is_done = True
            commands.signal(entity, "arrived")


@inlined
def goal_of(visit: Visit, fright: Fright, is_fleeing: bool, plan: CityPlan) -> Landmark:
    if is_fleeing:
        return Landmark(ecs.f64(fright.x), ecs.f64(fright.y), is_fleeing)
    x, y = point_of(visit.place, plan.columns, 0.0, -PAVEMENT_WIDTH / 2)
    return Landmark(x, y, is_fleeing)


@compiled
def _choose_place(x: float, y: float, last: int, plan: CityPlan, random: Random) -> int:
    """Any that is near, but the last."""
    while True:
        column, row = _block_near(x, plan.columns, random), _block_near(y, plan.rows, random)
        place = (row * plan.columns + column) * PLACES_A_BLOCK + random.integer(PLACES_A_BLOCK)
        if place != last:
            return place


@inlined
def _block_near(coordinate: float, blocks: int, random: Random) -> int:
    """A step over the border stays at home, which keeps people spread evenly."""
    block = block_at(coordinate) + random.integer(2 * ERRAND_BLOCKS + 1) - ERRAND_BLOCKS
    return min(max(block, 0), blocks - 1)
