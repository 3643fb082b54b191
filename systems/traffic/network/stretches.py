"""From the meetings of tracks to the tables of stretches, zones and conflicts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from systems.traffic.network.columns import column_of
from systems.traffic.network.conflicts import Meetings
from systems.traffic.network.layout import TrackLayout, starts_of
from systems.traffic.network.sweeps import STEP, Size
from systems.traffic.network.tables import (
    ENTRANCE,
    LANE_END,
    NONE,
    ON_LANE,
    STOP_SHORT,
    WAITING_POINT,
    Conflict,
    Footway,
    LaneChoice,
    RoadTables,
    Stretch,
    Zone,
)

# Conflicts on a lane that are nearer each other than this make one stretch.
LEAST_BAY = 2.0
# A waiting point nearer the line than this would gain nothing.
LEAST_ADVANCE = 2.5
# Whoever waits at a line can see past it.
LEAST_VISIBILITY = STOP_SHORT + 0.5
# The room for the front of a vehicle that has to change lanes: the least, and what is plenty.
LEAST_CHANGE_ROOM, AMPLE_CHANGE_ROOM = 3.0, 30.0


def make_roads(layout: TrackLayout, sizes: Sequence[Size], used: np.ndarray, meetings: Meetings) -> RoadTables:
    """All of `RoadTables` but its choices."""
    tracks = layout.tracks
    yields = np.isin(_key(meetings.track, meetings.other), _key(*layout.yields.T))
    stretches, ends = _make_stretches(layout, meetings, yields)
    counts = np.bincount(stretches.track, minlength=len(tracks))
    tracks.first_stretch, tracks.last_stretch = starts_of(counts), np.cumsum(counts) - 1
    _find_change_room(layout, stretches, (used * [size.longest for size in sizes]).max(axis=1))

    order = _place_key(stretches.track, stretches.start)

    def zone_of(track: np.ndarray, size: np.ndarray, start: np.ndarray) -> np.ndarray:
        return (np.searchsorted(order, _place_key(track, start), "right") - 1) * len(sizes) + size

    zone = zone_of(meetings.track, meetings.size, meetings.start)
    zones = column_of(Zone, end=np.repeat(ends, len(sizes)))
    zone_ends = zones.end.astype(float)
    np.maximum.at(zone_ends, zone, meetings.end)
    zones.end = zone_ends

    by_zone = np.argsort(zone, kind="stable")
    of_people = meetings.other[by_zone] >= len(tracks)
    walked, driven = by_zone[of_people], by_zone[~of_people]
    zones.first_crossing, zones.last_crossing = _bounds(zone[walked], len(zones))
    zones.first_conflict, zones.last_conflict = _bounds(zone[driven], len(zones))
    each = meetings.where(driven)
    is_link = tracks.target[each.track] != NONE
    merges = is_link & (tracks.target[each.track] == tracks.target[each.other])
    diverges = is_link & (tracks.source[each.track] == tracks.source[each.other])
    crossed = np.concatenate([walked, driven[~merges & ~diverges]])
    stretches.keep_clear[zone[crossed] // len(sizes)] = True
    first_bays = tracks.first_stretch[: layout.lane_count]
    stretches.overflow[first_bays] = _overflow(layout, sizes, used, meetings.where(crossed))
    stretches.is_open_behind[first_bays] = _open_behind(layout, stretches, sizes, used, meetings)
    conflicts = column_of(
        Conflict,
        zone=zone_of(each.other, each.other_size, each.other_start),
        yields=yields[driven],
        merges=merges,
        diverges=diverges,
        **{name: getattr(each, name) for name in ("start", "end", "other_start", "other_end", "lead", "lag")},
    )
    footways = column_of(Footway, crossing=meetings.other[walked] - len(tracks), end=meetings.end[walked])
    return RoadTables(
        tracks,
        layout.segments,
        stretches,
        zones,
        conflicts,
        footways,
        _find_superiors(layout, stretches, used),
        layout.first_lane.astype(np.int32),
        column_of(LaneChoice, link=np.empty(0, int)),
        layout.scales.astype(np.float32),
        sizes=len(sizes),
    )


def _key(track: np.ndarray, other: np.ndarray) -> np.ndarray:
    return track.astype(np.int64) << 32 | other


def _place_key(track: np.ndarray, start: np.ndarray) -> np.ndarray:
    """In order of track and then of position, since the bits of positive floats sort as they do."""
    return _key(track, start.astype(np.float32).view(np.uint32))


def _bounds(zone: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(zone, minlength=count)
    return starts_of(counts), np.cumsum(counts)


def _make_stretches(layout: TrackLayout, meetings: Meetings, yields: np.ndarray) -> tuple[Any, np.ndarray]:
    """The stretches in order, and the least end of each."""
    length, lanes, connections = layout.tracks.length, np.arange(layout.lane_count), layout.connections
    links = np.arange(layout.lane_count, len(length))
    wait = np.array([0.0] * len(lanes) + [each.wait_at or 0.0 for each in connections])
    np.minimum.at(wait, meetings.track[yields], meetings.start[yields])
    waits = np.flatnonzero((wait >= LEAST_ADVANCE) & (wait < length))
    parts = {
        ON_LANE: _united(meetings.where(meetings.track < layout.lane_count)),
        LANE_END: (lanes, length[lanes], length[lanes]),
        ENTRANCE: (links, np.zeros(len(links)), np.where(np.isin(links, waits), wait[links], length[links])),
        WAITING_POINT: (waits, wait[waits], length[waits]),
    }
    kind = np.repeat(list(parts), [len(part[0]) for part in parts.values()])
    track, start, end = map(np.concatenate, zip(*parts.values(), strict=True))
    order = np.argsort(_place_key(track, start), kind="stable")
    kind, track, start, end = kind[order], track[order], start[order], end[order]
    stretches = column_of(Stretch, track=track, start=start, kind=kind, signal=NONE)
    stretches.bay_start[1:] = np.where(track[1:] == track[:-1], end[:-1], 0)
    entrances = kind == ENTRANCE
    stretches.signal[entrances] = [each.signal for each in connections]
    stretches.link[entrances] = [each.link for each in connections]
    stretches.stop[entrances] = [each.stop for each in connections]
    should_wait = np.array([each.wait_at is not None for each in connections], bool)
    stretches.clears_on_yellow[entrances] = should_wait & ~np.isin(links, waits)
    visibility = np.array([np.inf] * len(lanes) + [each.visibility for each in connections])
    stretches.visibility = np.clip(visibility, LEAST_VISIBILITY, 1e9)[track]
    stretches.yields = np.isin(track, meetings.track[yields])
    return stretches, end


def _find_superiors(layout: TrackLayout, stretches: Any, used: np.ndarray) -> np.ndarray:
    """A connection gives way at its last stretch, which starts at its waiting point if it has one."""
    from scipy.sparse import coo_array, csgraph

    pairs = layout.yields[used[layout.yields].any(axis=2).all(axis=1)]
    minor, major = pairs[np.argsort(pairs[:, 0], kind="stable")].T
    stretches.first_superior, stretches.last_superior = _bounds(layout.tracks.last_stretch[minor], len(stretches))
    stretches.yields |= np.isin(stretches.track, minor)
    graph = coo_array((np.ones(len(minor), bool), (minor, major)), (len(used), len(used)))
    group = csgraph.connected_components(graph, connection="strong")[1]
    stretches.yields_in_a_circle = np.bincount(group)[group[stretches.track]] > 1
    return layout.tracks.first_stretch[major].astype(np.int32)


def _overflow(layout: TrackLayout, sizes: Sequence[Size], used: np.ndarray, meetings: Meetings) -> np.ndarray:
    """For each lane, how far back a body on any connection into it has left the last of these meetings."""
    tracks, longest = layout.tracks, np.array([size.longest for size in sizes])
    taken, overflow = np.zeros(len(tracks)), np.full(layout.lane_count, np.inf)
    np.maximum.at(taken, meetings.track, meetings.end - longest[meetings.size])
    links = np.flatnonzero(used.any(axis=1) & (tracks.target != NONE))
    np.minimum.at(overflow, tracks.target[links], tracks.length[links] - taken[links])
    # A conflict that reaches the lane is only known to do so to within a sample.
    return np.where(np.isfinite(overflow), np.maximum(overflow - STEP, 0), 0)


def _open_behind(
    layout: TrackLayout, stretches: Any, sizes: Sequence[Size], used: np.ndarray, meetings: Meetings
) -> np.ndarray:
    """For each lane, whether its connections have no light and meet no other road's, as where a turning lane opens."""
    tracks, lanes = layout.tracks, layout.lane_count
    road = np.append(tracks.road, NONE)
    other = road[np.minimum(meetings.other, len(tracks))]
    foreign = meetings.where(
        (meetings.track >= lanes) & (other != road[meetings.track]) & (other != road[tracks.target[meetings.track]])
    )
    lit = lanes + np.flatnonzero(stretches.signal[tracks.first_stretch[lanes:]] != NONE)
    is_open = stretches.start[tracks.first_stretch[:lanes]] + _overflow(layout, sizes, used, foreign) > LEAST_BAY
    is_open[tracks.target[np.concatenate([foreign.track, lit])]] = False
    return is_open & np.isin(np.arange(lanes), layout.target)


def _united(meetings: Meetings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    each = meetings.where(np.lexsort((meetings.start, meetings.track)))
    if not len(each.track):
        return each.track, each.start, each.end
    base = each.track * (float(each.end.max()) + 2 * LEAST_BAY)
    is_new = (base + each.start)[1:] > np.maximum.accumulate(base + each.end)[:-1] + LEAST_BAY
    firsts = np.flatnonzero(np.append(True, is_new))
    return each.track[firsts], each.start[firsts], np.maximum.reduceat(each.end, firsts)


def _find_change_room(layout: TrackLayout, stretches: Any, longest: np.ndarray) -> None:
    """For each road, a run of places that are in a bay of every lane: the last ample one, or else the longest."""
    tracks, lanes = layout.tracks, slice(layout.lane_count)
    road, length = tracks.road[lanes], tracks.length[lanes].astype(float)
    shortest = np.minimum.reduceat(length, layout.first_lane)
    inner = np.maximum.reduceat(longest[lanes] * (tracks.lane[lanes] > 0), layout.first_lane)
    # On a roundabout only those in an inner lane have to change.
    is_ring = tracks.is_roundabout[layout.first_lane] & (inner > 0)
    body = np.where(is_ring, inner, np.maximum.reduceat(longest[lanes], layout.first_lane)) / shortest
    # As shares of the road's length.
    first, last = body.copy(), np.ones(len(body))
    taken: dict[int, list[tuple[float, float]]] = {}
    on_lanes = np.flatnonzero(stretches.kind == ON_LANE)
    for lane, start, end in zip(
        stretches.track[on_lanes], stretches.start[on_lanes], stretches.bay_start[on_lanes + 1], strict=True
    ):
        taken.setdefault(int(road[lane]), []).append((start / length[lane], end / length[lane]))
    for number, spans in taken.items():
        runs, free = [], body[number]
        for start, end in [*sorted(spans), (1.0, 1.0)]:
            runs.append((free, start))
            free = max(free, end)
        first[number], last[number] = max(
            reversed(runs), key=lambda run: min(run[1] - run[0], AMPLE_CHANGE_ROOM / shortest[number])
        )
    room = (last - first) * shortest - STOP_SHORT
    tracks.change_until[lanes] = last[road] * length
    tracks.change_room[lanes] = np.where(room >= LEAST_CHANGE_ROOM, room, 0)[road]
