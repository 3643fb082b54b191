"""Roads, junctions, lights and footways as plain data, for a reader or a generator to fill.

Units are metres and seconds. A shape is an array of (x, y) rows. Things name each other by their place in
the network's lists.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

NO_SIGNAL = -1


class TrafficError(ValueError):
    """A network or a demand that cannot be run. The message names the cause."""


@dataclass(slots=True, eq=False)
class Lane:
    """A centre line, in the direction of travel, and its speed limit.

    `allow` holds the vehicle classes that may use it; `None` is all of them. `name` is its id in a SUMO network, by
    which route files ask for it. A road's lane with a `length` is driven as that long, however long its shape is.
    """

    shape: np.ndarray
    speed: float = 13.89
    width: float = 3.2
    allow: frozenset[str] | None = None
    name: str = ""
    length: float | None = None


def length_of(lane: Lane) -> float:
    return float(np.hypot(*np.diff(lane.shape, axis=0).T).sum()) if lane.length is None else lane.length


@dataclass(slots=True, eq=False)
class Road:
    """Lanes side by side in one direction, from the kerb outward.

    On a `roundabout`, drivers who pass an exit also take the inner lanes, and keep them until the road before their own
    exit. On trips, vehicles longer than 7 m keep to the outer lane, if their routes allow it.
    """

    name: str
    lanes: Sequence[Lane]
    roundabout: bool = False


@dataclass(slots=True, eq=False)
class Connection:
    """The way through a junction from the end of one lane to the start of another.

    `yields_to` holds places in the same junction's `connections`. With a `signal`, this connection obeys
    letter number `link` of its phases. A vehicle that must yield may wait `wait_at` metres inside the junction,
    as for a turn across oncoming traffic. It sees a gap only within `visibility` metres of where it would wait, and
    with `stop` it halts at the line first. Roaming vehicles choose among a lane's connections by `weight`, and a trip
    takes one of weight 0 only if it has no other way.
    """

    from_road: int
    from_lane: int
    to_road: int
    to_lane: int
    path: Lane
    yields_to: Sequence[int] = ()
    signal: int = NO_SIGNAL
    link: int = 0
    wait_at: float | None = None
    stop: bool = False
    weight: float = 1.0
    visibility: float = math.inf


@dataclass(slots=True, eq=False)
class Junction:
    """Where roads meet. `outline` is only drawn."""

    name: str
    position: tuple[float, float]
    connections: Sequence[Connection] = ()
    outline: np.ndarray | None = None


@dataclass(slots=True, eq=False)
class Signal:
    """A program: phases of (seconds, one letter for each link), the first beginning at `offset`.

    The letters are SUMO's: `G` green, `g` green but yield, `y` yellow, `r` and `u` red, `s` stop and then yield,
    `o` off and yield, `O` off.

    With `max_durations`, one for each phase, it is actuated. A phase then lasts at least its own seconds, and goes on
    while vehicles come less than `max_gap` seconds apart, over detectors `detector_gap` seconds before its green lines.
    """

    name: str
    phases: Sequence[tuple[float, str]]
    offset: float = 0.0
    max_durations: Sequence[float] = ()
    max_gap: float = 3.0
    detector_gap: float = 2.0

    @property
    def is_actuated(self) -> bool:
        """Whether any phase can be prolonged."""
        return any(most > least for (least, _), most in zip(self.phases, self.max_durations, strict=False))


@dataclass(slots=True, eq=False)
class Crossing:
    """Where people may be on the road: the strip `width` wide along `shape`, with square ends.

    It must cover their whole bodies. With a `signal`, people obey letter number `link` of its phases.
    """

    name: str
    shape: np.ndarray
    width: float = 4.0
    signal: int = NO_SIGNAL
    link: int = 0


@dataclass(slots=True, eq=False)
class Pavement:
    """A strip for people, `width` wide along `shape`."""

    name: str
    shape: np.ndarray
    width: float = 2.0


@dataclass(slots=True, eq=False)
class WalkingArea:
    """A corner that joins pavements and crossings."""

    name: str
    outline: np.ndarray


@dataclass(slots=True, eq=False)
class Network:
    """All that vehicles drive on. `notes` names what its source held that is not simulated.

    Vehicles take turns wherever their bodies could touch, except on the pairs of roads in `bridges`.
    """

    roads: Sequence[Road]
    junctions: Sequence[Junction] = ()
    signals: Sequence[Signal] = ()
    crossings: Sequence[Crossing] = ()
    pavements: Sequence[Pavement] = ()
    walking_areas: Sequence[WalkingArea] = ()
    bridges: Sequence[tuple[int, int]] = ()
    notes: Sequence[str] = ()
