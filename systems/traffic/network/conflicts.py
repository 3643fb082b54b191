"""Every place at which two tracks, or a track and a crossing, are too near for both to be used at once.

Pairs that are the same but for where they lie are worked out once, so a city of like junctions costs little.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from systems.traffic.network.columns import column_of
from systems.traffic.network.layout import TrackLayout, check_link, ranges, starts_of
from systems.traffic.network.parts import TrafficError
from systems.traffic.network.sweeps import STEP, Meeting, Size, Sweeper, find_meetings


class Meetings(NamedTuple):
    """One row for each side of each meeting. Crossings are numbered on from the last track, and have no side."""

    track: np.ndarray
    size: np.ndarray
    other: np.ndarray
    other_size: np.ndarray
    start: np.ndarray
    end: np.ndarray
    other_start: np.ndarray
    other_end: np.ndarray
    lead: np.ndarray
    lag: np.ndarray

    def where(self, chosen: np.ndarray) -> "Meetings":
        return Meetings(*(field[chosen] for field in self))


def meetings_of(
    layout: TrackLayout, sizes: Sequence[Size], used: np.ndarray, origin: tuple[float, float], as_released: bool
) -> Meetings:
    """`used` says, by track and size, whether such a vehicle ever comes there."""
    tracks, strips = len(used), _strips(layout, origin)
    points = np.concatenate([layout.points, *strips])
    counts = np.concatenate([layout.point_count, [len(strip) for strip in strips]]).astype(int)
    present = np.concatenate([used, np.tile(np.arange(len(sizes)) == 0, (len(strips), 1))])
    one, other = _near_pairs(layout, sizes, present, points, counts)
    _, samples, kind = np.unique(_pair_keys(layout, sizes, present, points, counts, one, other), True, True)

    # Each kind of pair is tried for every two sizes that come there.
    kind_of, size, other_size = np.nonzero(present[one[samples], :, None] & present[other[samples], None, :])
    wanted = np.stack([one[samples][kind_of] * len(sizes) + size, other[samples][kind_of] * len(sizes) + other_size], 1)
    sweeps, pairs = np.unique(wanted.ravel(), return_inverse=True)
    sweeper = Sweeper(layout, used.sum(axis=1) > 0, as_released)
    for track, number in (divmod(sweep, len(sizes)) for sweep in sweeps.tolist()):
        if track < tracks:
            sweeper.add_track(track, sizes[number])
        else:
            sweeper.add_strip(strips[track - tracks], layout.network.crossings[track - tracks].width)
    found = _meet(sweeper, pairs.reshape(-1, 2))

    per_kind = np.bincount(kind_of[found.pair], minlength=len(samples))
    row, pair = ranges(starts_of(per_kind)[kind], per_kind[kind]), np.repeat(np.arange(len(kind)), per_kind[kind])
    sides = [(one[pair], size[found.pair][row]), (other[pair], other_size[found.pair][row])]
    spans = [
        _widened(layout, sizes, *sides[0], found.start[row], found.end[row]),
        _widened(layout, sizes, *sides[1], found.other_start[row], found.other_end[row]),
    ]
    lead, lag = found.lead[row] - STEP, found.lag[row] - STEP
    forward = (*sides[0], *sides[1], *spans[0], *spans[1], lead, lag)
    backward = (*sides[1], *sides[0], *spans[1], *spans[0], lag, lead)
    both = Meetings(*map(np.concatenate, zip(forward, backward, strict=True)))
    return both.where(both.track < tracks)


def _strips(layout: TrackLayout, origin: tuple[float, float]) -> list[np.ndarray]:
    strips = []
    for crossing in layout.network.crossings:
        shape = np.asarray(crossing.shape, float)
        if not (shape.ndim == 2 and len(shape) > 1 and shape.shape[1] == 2 and np.isfinite(shape).all()):
            raise TrafficError(f"crossing {crossing.name!r} needs two or more points (x, y)")
        if not 0 < crossing.width < np.inf:
            raise TrafficError(f"crossing {crossing.name!r} needs a width above 0")
        check_link(layout.network, "crossing", crossing.name, crossing.signal, crossing.link)
        strips.append(shape - origin)
    return strips


def _near_pairs(
    layout: TrackLayout, sizes: Sequence[Size], present: np.ndarray, points: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    lanes, tracks = layout.lane_count, len(layout.tracks)
    longest = (present * [size.longest for size in sizes]).max(axis=1)
    reach = (present * [size.width for size in sizes]).max(axis=1) / 2 + 1
    reach[:lanes] += longest[:lanes] / 2 * (counts[:lanes] > 2)
    reach[lanes:tracks] += longest[lanes:tracks]
    reach[tracks:] = [crossing.width / 2 for crossing in layout.network.crossings]
    low, high = (extreme.reduceat(points, starts_of(counts)) for extreme in (np.minimum, np.maximum))
    items = np.flatnonzero(present.any(axis=1))
    boxes = shapely.box(*(low - reach[:, None])[items].T, *(high + reach[:, None])[items].T)
    one, other = shapely.STRtree(boxes).query(boxes)
    is_once = one < other
    one, other = items[one[is_once]], items[other[is_once]]
    is_level = one < tracks
    if len(layout.network.bridges):
        # A connection counts as part of both its roads.
        road, count = layout.tracks.road.astype(np.int64), len(layout.lanes_of)
        ends = [np.append(road[lane], np.full(len(counts) - tracks, count)) for lane in _ends(layout, tracks)]
        over, under = np.array(layout.network.bridges).T
        keys = np.concatenate([over * (count + 1) + under, under * (count + 1) + over])
        for own in ends:
            for others in ends:
                is_level &= ~np.isin(own[one] * (count + 1) + others[other], keys)
    return one[is_level], other[is_level]


def _ends(layout: TrackLayout, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The lanes that each connection joins. Anything else is both its own."""
    source, target = np.arange(count), np.arange(count)
    links = slice(layout.lane_count, len(layout.tracks))
    source[links], target[links] = layout.source, layout.target
    return source, target


def _mix(*parts: np.ndarray) -> np.ndarray:
    key = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        key += part.astype(np.uint64) + np.uint64(1)
        key *= np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    return key


def _centimetres(metres: np.ndarray) -> np.ndarray:
    # Not rounded at the half, where round figures lie.
    return np.floor(metres * 100 + 0.37).astype(np.int64)


def _pair_keys(
    layout: TrackLayout,
    sizes: Sequence[Size],
    present: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
    one: np.ndarray,
    other: np.ndarray,
) -> np.ndarray:
    """Equal for pairs with the same shapes, the same neighbours and the same step from one to the other."""
    first, tracks = starts_of(counts), len(layout.tracks)
    x, y = _centimetres(points - np.repeat(points[first], counts, axis=0)).T
    shape = np.add.reduceat(_mix(x, y, ranges(np.zeros_like(counts), counts)), first)
    source, target = _ends(layout, len(counts))
    width = np.concatenate([np.zeros(tracks), [crossing.width for crossing in layout.network.crossings]])
    # Behind a lane that is shorter than a body, more of the network matters. Such a track shares with none,
    # and nor does one whose length is not that of its shape.
    is_short = np.append(layout.tracks.length < sizes[-1].longest + 1, np.zeros(len(counts) - tracks, bool))
    is_short[:tracks] |= layout.scales != 1
    own = np.where(is_short[source] | is_short[target], np.arange(len(counts)), -1)
    key = _mix(shape, shape[source], shape[target], present @ (1 << np.arange(len(sizes))), _centimetres(width), own)
    joints = sum(
        (a[one] == b[other]) << bit
        for bit, (a, b) in enumerate((a, b) for a in (source, target) for b in (source, target))
    )
    x, y = points[first].T
    return _mix(
        key[one], key[other], np.asarray(joints), _centimetres(x[other] - x[one]), _centimetres(y[other] - y[one])
    )


def _meet(sweeper: Sweeper, pairs: np.ndarray) -> Any:
    sweeps, room = sweeper.finish(), len(pairs) + 1
    while True:
        found = column_of(Meeting, pair=np.zeros(room, np.int32))
        count = find_meetings(*sweeps, pairs, found) if len(pairs) else 0
        if count <= room:
            return found[:count]
        room = count


def _widened(
    layout: TrackLayout, sizes: Sequence[Size], track: np.ndarray, size: np.ndarray, start: np.ndarray, end: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Out to the samples that did not touch, but not beyond the sweep."""
    track = np.minimum(track, len(layout.tracks) - 1)
    length, target = layout.tracks.length, layout.tracks.target[track]
    beyond = np.minimum(np.array([each.longest for each in sizes])[size], length[target])
    return np.maximum(start - STEP, 0), np.minimum(end + STEP, length[track] + np.where(target < 0, 0, beyond) - 0.01)
