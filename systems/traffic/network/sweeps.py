"""The ground that bodies cover along each track, and where two such sweeps meet.

A pose belongs to the last connection that the body touches, or else to its lane.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import ecs
from ecs import Column, f32, i32
from systems.jit import inlined
from systems.traffic.network.bodies import TRAIL, Pose, rectangles_overlap
from systems.traffic.network.columns import column_of
from systems.traffic.network.layout import TrackLayout

STEP = 0.5
# Added on every side of a body, for what it covers between two samples in a tight bend.
MARGIN = 0.15
# At its sides, this and what it turns through between two samples will do, if that is less.
LEAST_MARGIN = 0.03
# Two sweeps that part for this far meet twice, and not once at length.
APART = 10.0


class Size(NamedTuple):
    """Vehicles that are alike enough to share conflicts."""

    shortest: float
    longest: float
    width: float


class SweepSample(ecs.Record):
    pose: Pose
    length: f32
    width: f32
    position: f32
    front: i32
    first_mate: i32
    last_mate: i32
    """The tracks on which another vehicle's front would be in line with this body, and so follow it anyway."""
    stride: f32
    """The most that its front moves on the map from one sample to the next."""


class Meeting(ecs.Record):
    pair: i32
    start: f32
    end: f32
    other_start: f32
    other_end: f32
    lead: f32
    lag: f32


_FIELDS = (
    "x",
    "y",
    "heading_x",
    "heading_y",
    "length",
    "width",
    "position",
    "front",
    "first_mate",
    "last_mate",
    "stride",
)


class Sweeper:
    """Collects sweeps, each as samples in order of position.

    Those `as_released` are as version 0.1 made them, since the stretches that it stored are numbered by them.
    """

    def __init__(self, layout: TrackLayout, used: np.ndarray, as_released: bool) -> None:
        self._as_released = as_released
        self._layout, self._lengths = layout, layout.tracks.length.astype(float)
        self._sources, self._targets = layout.tracks.source, layout.tracks.target
        self._before: dict[int, list[int]] = defaultdict(list)
        for link in (np.flatnonzero(used[layout.lane_count :]) + layout.lane_count).tolist():
            self._before[int(self._targets[link])].append(link)
        self._sweeps: list[np.ndarray] = []
        self._mates: list[int] = []

    def add_track(self, track: int, size: Size) -> None:
        length, target = self._lengths[track], int(self._targets[track])
        if target < 0:
            chains, first, last = [[track]], size.longest, length
        else:
            chains = [[*trail, track, target] for trail in self._trails(track, size.longest, TRAIL)]
            first, last = 0.0, length + min(size.longest, self._lengths[target])
        positions = np.append(np.arange(first, last, STEP), last) if first <= last else np.empty(0)
        lengths = sorted({size.shortest, size.longest})
        if target >= 0 and not self._as_released:
            positions = self._refined(chains, positions, lengths)
        parts = [self._samples(chain, positions, body, size.width) for chain in chains for body in lengths]
        self._sweeps.append(np.stack(parts, axis=1).reshape(-1, len(_FIELDS)))

    def _refined(self, chains: list[list[int]], positions: np.ndarray, lengths: list[float]) -> np.ndarray:
        """More samples where a body pivots, as a long one does in a hairpin."""
        parts = np.ones(len(positions) - 1)
        for chain in chains:
            for length in lengths:
                heading = self._chords(chain, positions, length)[1]
                parts = np.maximum(parts, _turns(heading) * length / 2 / STEP)
        knots = np.append(0, np.cumsum(np.ceil(parts)))
        return np.interp(np.arange(knots[-1] + 1), knots, positions)

    def add_strip(self, shape: np.ndarray, width: float) -> None:
        steps = np.diff(shape, axis=0)
        lengths = np.hypot(*steps.T)
        rows = np.zeros((len(steps), len(_FIELDS)))
        rows[:, :2], rows[:, 2:4] = shape[:-1] + steps / 2, steps / np.maximum(lengths, 1e-9)[:, None]
        rows[:, 4], rows[:, 5], rows[:, 7] = lengths, width, -1
        self._sweeps.append(rows[lengths > 0])

    def _predecessors(self, track: int) -> list[int]:
        return self._before[track] if self._sources[track] < 0 else [int(self._sources[track])]

    def _trails(self, track: int, length: float, depth: int) -> Iterator[list[int]]:
        """Every run of tracks that leads to one and is long enough for a body."""
        if length <= 0 or depth == 0 or not self._predecessors(track):
            yield []
            return
        for before in self._predecessors(track):
            for trail in self._trails(before, length - self._lengths[before], depth - 1):
                yield [*trail, before]

    def _chords(self, chain: list[int], positions: np.ndarray, length: float) -> tuple[np.ndarray, np.ndarray]:
        """A body's centre and heading at each position on the last track but one, as complex numbers."""
        starts = np.cumsum([0, *self._lengths[chain[:-1]]])
        shapes = [self._layout.shape_of(track) for track in chain]
        xs, ys = np.concatenate([points for points, _ in shapes]).T
        along = np.concatenate([start + distances for start, (_, distances) in zip(starts, shapes, strict=True)])
        fronts = positions + starts[max(len(chain) - 2, 0)]
        front, rear = (np.interp(at, along, xs) + 1j * np.interp(at, along, ys) for at in (fronts, fronts - length))
        return (front + rear) / 2, (front - rear) / np.maximum(np.abs(front - rear), 1e-9)

    def _samples(self, chain: list[int], positions: np.ndarray, length: float, width: float) -> np.ndarray:
        starts = np.cumsum([0, *self._lengths[chain[:-1]]])
        fronts = positions + starts[max(len(chain) - 2, 0)]
        centre, heading = self._chords(chain, positions, length)
        front_link, rear_link = (np.searchsorted(starts[1:], at, "right") for at in (fronts, fronts - length))
        # A track that folds back over the one before it meets those who follow on that.
        is_past = (fronts - length - starts[rear_link] > length) & (not self._as_released)
        spans, span = np.unique((rear_link * len(chain) + front_link) * 2 + is_past, return_inverse=True)
        bounds = [len(self._mates)]
        for first, last, has_passed in ((*divmod(each // 2, len(chain)), each % 2) for each in spans.tolist()):
            just_before = {track for trail in self._trails(chain[first], 1.0 - has_passed, TRAIL) for track in trail}
            self._mates += [*sorted(just_before), *chain[first : last + 1]]
            bounds.append(len(self._mates))
        first_mate, last_mate = np.array(bounds)[[span, span + 1]]
        body = np.full((2, len(positions)), [[length + 2 * MARGIN], [width + 2 * MARGIN]])
        if len(positions) > 1 and not self._as_released:
            turns = np.maximum(np.append(_turns(heading), 0), np.append(0, _turns(heading)))
            body[1] = width + 2 * np.minimum(LEAST_MARGIN + turns * length / 4, MARGIN)
        # On a lane that is drawn far shorter than it is, a whole body would reach over the junction.
        scales = self._layout.scales[chain]
        body[0] -= length * np.maximum(1 - 2 * scales[front_link], 0)
        stride = np.full(len(positions), STEP * max(scales.max(), 1))
        pose = [centre.real, centre.imag, heading.real, heading.imag]
        return np.stack([*pose, *body, positions, np.array(chain)[front_link], first_mate, last_mate, stride], axis=1)

    def finish(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """The samples, where each sweep starts among them, and the mates."""
        fields = dict(zip(_FIELDS, np.concatenate([np.empty((0, len(_FIELDS))), *self._sweeps]).T, strict=True))
        pose = column_of(Pose, **{name: fields.pop(name) for name in _FIELDS[:4]})
        starts = np.cumsum([0, *map(len, self._sweeps)])
        return column_of(SweepSample, pose=pose, **fields), starts, np.array(self._mates, np.int32)


def _turns(headings: np.ndarray) -> np.ndarray:
    return np.abs(np.angle(headings[1:] * headings[:-1].conj()))


@ecs.kernel(error_model="numpy")
def find_meetings(
    samples: Column[SweepSample], starts: np.ndarray, mates: np.ndarray, pairs: np.ndarray, found: Column[Meeting]
) -> int:
    """Write where each pair of sweeps meets, as far as `found` has room, and give the number of meetings."""
    count = 0
    for pair in range(len(pairs)):
        one, other = pairs[pair]
        is_open, last = False, f32(0)
        for number in range(starts[one], starts[one + 1]):
            sample = samples[number]
            low, high = _touched(samples, mates, sample, starts[other], starts[other + 1])
            if low > high:
                continue
            is_new = not is_open or sample.position > last + APART
            count += is_new
            is_open, last, meeting = True, sample.position, found[min(count, len(found)) - 1]
            if is_new:
                meeting.pair, meeting.start, meeting.other_start, meeting.other_end = pair, last, low, high
                meeting.lead, meeting.lag = np.inf, np.inf
            meeting.end, meeting.other_start, meeting.other_end = (
                last,
                min(meeting.other_start, low),
                max(meeting.other_end, high),
            )
            meeting.lead, meeting.lag = min(meeting.lead, last - high), min(meeting.lag, low - last)
    return count


@inlined
def _touched(
    samples: Column[SweepSample], mates: np.ndarray, sample: SweepSample, number: int, end: int
) -> tuple[f32, f32]:
    low, high = f32(np.inf), f32(-np.inf)
    while number < end:
        other = samples[number]
        reach = (sample.length + sample.width + other.length + other.width) / 2
        apart = math.sqrt((other.pose.x - sample.pose.x) ** 2 + (other.pose.y - sample.pose.y) ** 2) - reach
        number += 1
        if apart > 0:
            # No centre moves faster than its front. A crossing's parts all have one position, and are each tried.
            number += int(max(apart - other.length, 0) / other.stride) if other.front >= 0 else 0
            continue
        touches = rectangles_overlap(sample.pose, sample.length, sample.width, other.pose, other.length, other.width)
        if touches and not (_is_in_line(mates, sample, other) or _is_in_line(mates, other, sample)):
            low, high = min(low, other.position), max(high, other.position)
    return low, high


@inlined
def _is_in_line(mates: np.ndarray, leader: SweepSample, follower: SweepSample) -> bool:
    is_in_line = False
    for mate in range(leader.first_mate, leader.last_mate):
        is_in_line |= mates[mate] == follower.front
    return is_in_line
