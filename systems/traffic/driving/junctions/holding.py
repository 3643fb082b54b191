"""A vehicle's own holds: taking them, dropping them, and handing them back."""

from ecs import f32, f64, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import STANDING, TWO, ZERO, braking_distance
from systems.traffic.driving.junctions.tickets import has_later_in_line, is_awaited
from systems.traffic.driving.junctions.ways import can_clear_on_yellow
from systems.traffic.driving.occupancy import Census, Holders, Instruction, OwnCar, RoadIndex
from systems.traffic.driving.paths import face_gate, has_room_for
from systems.traffic.elements import Driver, Hold
from systems.traffic.network.lights import Lights, stays_green, stays_open
from systems.traffic.network.tables import ENTRANCE, NONE, RoadTables

# Someone who has stood this long without using a ticket hands it back, so that it holds nobody else up.
IDLE_SECONDS = f32(3)


@compiled
def take_grant(holders: Holders, roads: RoadTables, car: OwnCar, told: Instruction) -> None:
    for _ in range(told.grants):
        grant = holders.items[len(car.holds)]
        car.holds.append(Hold(grant.ticket, car.motion.distance - grant.position, grant.stretch, grant.leg))
    gate = holders.items[len(car.holds)]
    face_gate(roads, car, car.plan, i64(gate.stretch), i64(gate.leg), car.motion.distance - gate.position)
    car.patience.reserved, car.patience.full_bay, car.patience.idle = told.reserved, NONE, ZERO


@inlined
def review_holds(
    census: Census, index: RoadIndex, roads: RoadTables, lights: Lights, car: OwnCar, interval: f32
) -> None:
    """Drop the holds that are behind, and hand back those before which it will stop."""
    while len(car.holds):
        hold = car.holds[0]
        if car.motion.distance - hold.origin <= roads.zones[hold.stretch * roads.sizes + car.driver.size].end:
            break
        car.holds.pop(0)

    needed, first, to_first = braking_distance(car.driver, car.motion.speed), 0, ZERO
    for number in range(len(car.holds)):
        hold = car.holds[number]
        stretch = roads.stretches[hold.stretch]
        distance = f32(hold.origin - car.motion.distance) + stretch.start
        if number == 0 or hold.ticket != car.holds[number - 1].ticket:
            first, to_first = number, distance
            is_idle = (
                car.patience.idle > IDLE_SECONDS and distance > ZERO and _is_at_rest_before(roads, hold, car.driver)
            )
            # A new ticket would put it after anybody behind who has been let through too.
            if is_idle and not has_later_in_line(census, index, roads, i64(hold.stretch), car.driver, hold.ticket):
                return _hand_back(roads, car, first)
        if (
            stretch.signal == NONE
            or distance <= needed
            or stays_green(lights, stretch.signal, stretch.link, TWO * interval)
            or can_clear_on_yellow(roads, lights, stretch, distance, car, interval)
        ):
            continue
        if to_first > needed:
            return _hand_back(roads, car, first)
        is_late = not stays_open(
            lights, stretch.signal, stretch.link, interval + distance / max(car.motion.speed, STANDING)
        )
        is_queued = index.bays[_gate_before(roads, hold)[0]].is_queued
        if is_late and (is_queued or not _is_in_the_way(census, index, roads, car, number)):
            return _hand_back(roads, car, number)
    return None


@inlined
def _gate_before(roads: RoadTables, hold: Hold) -> tuple[int, int, f64]:
    """The gate, with its leg and origin, that a vehicle faced before it was given a hold."""
    stretch = roads.stretches[hold.stretch]
    if stretch.kind != ENTRANCE:
        return hold.stretch, hold.leg, hold.origin
    lane = roads.tracks[roads.tracks[stretch.track].source]
    return lane.last_stretch, hold.leg - lane.lanes if hold.leg >= 0 else hold.leg + 1, hold.origin - lane.length


@inlined
def _is_at_rest_before(roads: RoadTables, hold: Hold, driver: Driver) -> bool:
    gate = roads.stretches[_gate_before(roads, hold)[0]]
    return gate.kind < ENTRANCE and has_room_for(gate, driver)


@compiled
def _hand_back(roads: RoadTables, car: OwnCar, first: int) -> None:
    gate, leg, origin = _gate_before(roads, car.holds[first])
    while len(car.holds) > first:
        car.holds.pop()
    car.patience.reserved = NONE
    face_gate(roads, car, car.plan, i64(gate), i64(leg), origin)


@compiled
def _is_in_the_way(census: Census, index: RoadIndex, roads: RoadTables, car: OwnCar, kept: int) -> bool:
    """Whether another stream counts on its leaving the first `kept` holds. To stop in them could lock both."""
    for number in range(kept):
        hold = car.holds[number]
        position = f32(car.motion.distance - hold.origin)
        if is_awaited(census, index, roads, i64(hold.stretch), car.driver, position, hold.ticket, False):
            return True
    return False
