"""Doors inside a plan. To whoever may not pass one now, it is a wall.

A door that passes only so many a second hands out turns. Those who are near it bid for the next, and it goes to the
nearest of them.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, Commands, Deposit, Entity, Sum, Time, Write, f32, f64, i32, i64
from systems.batches import batch_of
from systems.crowd.building.barriers import Barrier
from systems.crowd.building.elements import Waiting
from systems.crowd.building.timetable import Timetable, make_timetable
from systems.crowd.building.vertical.stairs import Echo
from systems.crowd.walking.elements import Heading, Impatience, Intent, Position, SpeedLimit, Velocity, Walker
from systems.geometry.exits import NO_EXIT
from systems.geometry.plan import Plan, list_starts
from systems.geometry.tiles import Tiles, tile_at
from systems.jit import clamp, compiled, inlined
from systems.navigation.heap import ITEM_BITS, key_of

# People bid for a turn from this far before a door, and lose their place if they get this far from it.
CALLING_DISTANCE = 1.0
LAPSING_DISTANCE = 1.6
# No more turns are given while those of this many seconds have yet to be used, or they would all pass at once.
TURNS_AHEAD = 1.5
# But those who hold them may be blocked by someone who does not. So one more is given after this many seconds.
OVERDUE = 3.0
NOBODY = np.iinfo(np.int64).max
NO_LEAF = -1
# Whoever is this near the place where a door stops them, and faces it, stands and waits.
_STOPPING = 0.06
# Someone who is this much further from a leaf than from its line is beside it, and not before it.
_BESIDE = 0.01
# Someone who has just passed, and is this impatient, must be free to shuffle along the door behind them.
_STUCK = 0.95


class DoorState(ecs.Record):
    first_leaf: i32 = 0
    leaves: i32 = 0
    exit: i32 = NO_EXIT
    one_way: bool = False
    is_doorway: bool = False
    interval: f64 = 0.0
    """The least seconds between two people."""
    service: f64 = 0.0
    opens_in: f64 = 0.0
    """Steps from now. It is 0 while the door is open."""
    free_at: f64 = 0.0
    next_leaf: i32 = 0
    """The one that is asked first, so that all have their share."""

    def gives_turns(self) -> bool:
        return self.interval > 0 or self.service > 0


class Leaf(ecs.Record):
    """A straight piece of a door."""

    x: f32 = 0.0
    y: f32 = 0.0
    out_x: f32 = 0.0
    out_y: f32 = 0.0
    half_width: f32 = 0.0
    door: i32 = 0
    gate: i32 = 0
    """The first leaf of the same gap. That one keeps `free_at` for them all."""
    free_at: f64 = 0.0
    called: i64 = NOBODY
    """The index of the entity whose turn begins in this step."""


class Doors(ecs.Resource):
    """Each tile's leaves."""

    states: Column[DoorState]
    leaves: Column[Leaf]
    starts: NDArray[np.uint32]
    listed: NDArray[np.uint32]
    give_turns: bool = False


class DoorTimes(Timetable):
    pass


class TurnBids(ecs.Resource):
    """By leaf, in the last step."""

    nearest: NDArray[np.int64]
    """The distance and the index of whoever is first in line, as one key."""
    passing: NDArray[np.int64]
    """How many have their turn, and are not through yet."""


class DoorTurn(ecs.Fragment):
    """The door that someone is at, if it gives turns."""

    leaf: i32 = NO_LEAF
    is_outward: bool = False
    may_pass: bool = False
    ready_at: f64 = 0.0
    """When they would have been served, with no queue."""


def add_barriers(world: ecs.World, plan: Plan, barriers: Sequence[Barrier], dt: float) -> None:
    """Hold every walker at these doors until they may pass. For the door of an exit, the world must have its exits."""
    leaves, sizes = [leaf for each in barriers for leaf in each.leaves], [len(each.leaves) for each in barriers]
    gates = np.array([len(gate) for each in barriers for gate in each.gates])
    (x, y), (out_x, out_y) = np.transpose([o.middle for o in leaves]), np.transpose([o.outward for o in leaves])
    keys = {key: [getattr(each, key) for each in barriers] for key in ("exit", "one_way", "is_doorway", "service")}
    intervals = [1 / each.max_flow for each in barriers]
    leaf, tile = plan.tiles_near([each.line for each in leaves], LAPSING_DISTANCE)
    doors = Doors(
        states=batch_of(DoorState, first_leaf=np.cumsum(sizes) - sizes, leaves=sizes, interval=intervals, **keys),
        leaves=batch_of(
            Leaf,
            x=x,
            y=y,
            out_x=out_x,
            out_y=out_y,
            half_width=[each.half_width for each in leaves],
            door=np.repeat(np.arange(len(sizes)), sizes),
            gate=np.repeat(gates.cumsum() - gates, gates),
        ),
        starts=list_starts(tile, plan.tile_count),
        listed=leaf.astype(np.uint32),
        give_turns=any(intervals) or any(keys["service"]),
    )
    bids = TurnBids(np.full(len(leaves), NOBODY), np.zeros(len(leaves), np.int64))
    for resource in (doors, bids, make_timetable([each.open for each in barriers], dt, DoorTimes), Waiting):
        world.add_resource(resource)
    world.add_processors(work_doors, hold_at_doors)


@ecs.processor(name="crowd.work_doors", phase="pre_update")
@compiled
def work_doors(
    doors: Write[Doors], bids: Write[TurnBids], times: DoorTimes, exit_times: Timetable | None, time: Time
) -> None:
    """Open and close them, and give the turns that fall in this step."""
    now = time.elapsed + f64(time.dt)
    for index in range(len(doors.states)):
        door = doors.states[index]
        opens_at = times.opens_at(index, time.step)
        if exit_times is not None and door.exit != NO_EXIT:
            opens_at = exit_times.opens_at(door.exit, time.step)
        door.opens_in, first = max(opens_at - time.step, 0.0), door.next_leaf
        for count in range(door.leaves if door.gives_turns() else 0):
            own = door.first_leaf + (first + count) % door.leaves
            leaf, gate = doors.leaves[own], doors.leaves[doors.leaves[own].gate]
            is_due = door.opens_in == 0 and max(door.free_at, gate.free_at) <= now
            has_room = bids.passing[own] < 1 + TURNS_AHEAD / max(door.interval, door.service)
            has_room |= now > gate.free_at + OVERDUE
            leaf.called = NOBODY
            if is_due and has_room and bids.nearest[own] != NOBODY:
                leaf.called, door.next_leaf = bids.nearest[own] & ITEM_BITS, (first + count + 1) % door.leaves
                # A turn that fell within this step counts from when it fell, so rounding to steps loses no flow.
                door.free_at = max(door.free_at, time.elapsed) + door.interval
                gate.free_at = max(gate.free_at, time.elapsed) + door.service
            bids.nearest[own], bids.passing[own] = NOBODY, 0


@inlined
def _from_leaf(leaf: Leaf, position: Position) -> tuple[f32, f32, f32]:
    """The vector to someone from the nearest point of a leaf, and how far out through it they are."""
    dx, dy = position.x - leaf.x, position.y - leaf.y
    across = clamp(dy * leaf.out_x - dx * leaf.out_y, -leaf.half_width, leaf.half_width)
    return dx + across * leaf.out_y, dy - across * leaf.out_x, dx * leaf.out_x + dy * leaf.out_y


@inlined
def _aims_beside(leaf: Leaf, position: Position, heading: Heading) -> bool:
    """Whether someone who is making for a leaf's line would cross it beyond one of its ends."""
    dx, dy = position.x - leaf.x, position.y - leaf.y
    out, outward = dx * leaf.out_x + dy * leaf.out_y, heading.x * leaf.out_x + heading.y * leaf.out_y
    return out * outward < 0 and abs(dx * heading.y - dy * heading.x) > leaf.half_width * abs(outward)


@inlined
def _is_open(door: DoorState, is_outward: bool) -> bool:
    return door.opens_in == 0 and (is_outward or not door.one_way)


@ecs.processor(name="crowd.hold_at_doors", after=["walk"], before=["move"], none_of=[Echo])
@compiled
def hold_at_doors(
    entity: Entity,
    velocity: Write[Velocity],
    limit: Write[SpeedLimit],
    turn: Write[DoorTurn] | None,
    position: Position,
    heading: Heading,
    intent: Intent,
    impatience: Impatience,
    walker: Walker,
    tiles: Tiles,
    doors: Doors,
    bids: Deposit[TurnBids],
    waiting: Sum[Waiting],
    time: Time,
    commands: Commands,
) -> None:
    tile, own_gate = tile_at(tiles, position.x, position.y), NO_LEAF
    if turn is None:
        if doors.give_turns:
            commands.add(entity, DoorTurn)
    else:
        if turn.leaf != NO_LEAF or doors.starts[tile] < doors.starts[tile + 1]:
            key = _keep_turn(turn, i64(entity.index), position, heading, walker, doors, tile, time.elapsed)
            if turn.may_pass:
                own_gate = doors.leaves[turn.leaf].gate
                bids.passing.add(turn.leaf, 1)
            elif key != NOBODY:
                bids.nearest.min(turn.leaf, key)
    for entry in range(doors.starts[tile], doors.starts[tile + 1]):
        leaf = doors.leaves[doors.listed[entry]]
        door, (away_x, away_y, out) = doors.states[leaf.door], _from_leaf(leaf, position)
        may_pass = _is_open(door, out <= 0) and (leaf.gate == own_gate or not door.gives_turns())
        distance = math.sqrt(away_x * away_x + away_y * away_y)
        if may_pass or (door.is_doorway and out > 0) or distance == 0:
            continue
        away_x, away_y, room = away_x / distance, away_y / distance, max(distance - walker.radius, f32(0))
        closing, facing = -(velocity.x * away_x + velocity.y * away_y), -(heading.x * away_x + heading.y * away_y)
        excess = max(closing - room / time.dt, f32(0))
        goes_by = intent.speed > 0 and abs(facing) < (0.1 if _is_open(door, out <= 0) else 0.7)
        goes_round = distance > abs(out) + f32(_BESIDE) or _aims_beside(leaf, position, heading)
        is_stuck = facing < 0 and impatience.level > _STUCK
        if excess > 0 and not (goes_by or is_stuck or goes_round):
            # A slide could take them into someone, so they only slow down.
            velocity.x, velocity.y = velocity.x * (1 - excess / closing), velocity.y * (1 - excess / closing)
        else:
            velocity.x, velocity.y = velocity.x + excess * away_x, velocity.y + excess * away_y
        if room < _STOPPING and facing > 0.7 and not goes_round and (out <= 0 or not door.one_way):
            limit.lower(0)
            waiting.on_purpose += door.opens_in < math.inf
            waiting.at_closed_exit += door.opens_in == math.inf and door.exit != NO_EXIT


@compiled
def _keep_turn(
    turn: DoorTurn, me: int, position: Position, heading: Heading, walker: Walker, doors: Doors, tile: int, now: float
) -> int:
    """Note the door that someone is at, and whether it has called them. Returns their bid, or `NOBODY`."""
    if turn.leaf != NO_LEAF:
        leaf = doors.leaves[turn.leaf]
        away_x, away_y, out = _from_leaf(leaf, position)
        turn.may_pass |= leaf.called == me
        if (out <= 0) != turn.is_outward or math.hypot(away_x, away_y) > LAPSING_DISTANCE:
            turn.leaf, turn.may_pass = NO_LEAF, False
    nearest, least, is_outward = NO_LEAF, f32(CALLING_DISTANCE), False
    for entry in range(doors.starts[tile], doors.starts[tile + 1]):
        leaf = doors.leaves[doors.listed[entry]]
        door, (away_x, away_y, out) = doors.states[leaf.door], _from_leaf(leaf, position)
        distance, faces = math.hypot(away_x, away_y), heading.x * away_x + heading.y * away_y < 0
        is_before = distance < abs(out) + f32(_BESIDE)  # And not beside it, where the next gate may be.
        if door.gives_turns() and _is_open(door, out <= 0) and faces and is_before and distance < least:
            nearest, least, is_outward = i64(doors.listed[entry]), distance, out <= 0
    if nearest == NO_LEAF:
        return NOBODY
    if turn.leaf == NO_LEAF or doors.leaves[turn.leaf].gate != doors.leaves[nearest].gate:
        service = doors.states[doors.leaves[nearest].door].service
        walk = max(least - walker.radius, 0.0) / max(walker.desired_speed, 0.1)
        turn.may_pass, turn.ready_at = False, now + walk + service if service else now
    turn.leaf, turn.is_outward = nearest, is_outward
    return key_of(least, me) if now >= turn.ready_at else NOBODY
