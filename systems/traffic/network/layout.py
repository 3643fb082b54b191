"""A network's lanes and connections, checked and numbered as tracks."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from systems.traffic.network.columns import column_of
from systems.traffic.network.parts import NO_SIGNAL, Connection, Junction, Lane, Network, TrafficError
from systems.traffic.network.tables import KINK, NONE, Track, TrackSegment

MOST_LANES = 64
# Positions are single floats, which are good to a centimetre this far out.
FURTHEST = 100_000.0
SPEEDS, LENGTHS, HEAVIEST = (0.001, 1e6), (0.1, FURTHEST), 1e12
WIDEST_HAIRPIN = 8.0
KINK_COSINE = 0.35  # About 70 degrees.
ANY_CLASS = "ignoring"


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`arange(start, start + count)` for each, end to end."""
    return np.repeat(starts - starts_of(counts), counts) + np.arange(counts.sum())


def starts_of(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts) - counts


def allows(allow: frozenset[str] | None, vehicle_class: str) -> bool:
    return allow is None or vehicle_class in allow or vehicle_class == ANY_CLASS


class TrackLayout:
    """Lanes come first, road by road, and then connections, by junction and by the lane that they leave."""

    def __init__(self, network: Network, classes: Sequence[str], origin: tuple[float, float]) -> None:
        self.network = network
        if not network.roads:
            raise TrafficError("the network has no roads")
        for road in network.roads:
            if not 0 < len(road.lanes) <= MOST_LANES:
                raise TrafficError(f"road {road.name!r} needs from 1 to {MOST_LANES} lanes")
        self.lanes_of = np.array([len(road.lanes) for road in network.roads])
        self.first_lane = starts_of(self.lanes_of)
        self.lane_count = int(self.lanes_of.sum())
        self._number_connections()
        lanes = [lane for road in network.roads for lane in road.lanes] + [each.path for each in self.connections]
        self.tracks = column_of(Track, speed=np.zeros(len(lanes), np.float32))
        self._link()
        self.tracks.speed = self._checked([lane.speed for lane in lanes], "a speed", *SPEEDS)
        weights = [0.0] * self.lane_count + [each.weight for each in self.connections]
        self.tracks.weight = self._checked(weights, "a weight", 0, HEAVIEST)
        self._lay_shapes(lanes, origin)

        @cache
        def mask(allow: frozenset[str] | None) -> int:
            return sum(1 << bit for bit, name in enumerate(classes) if allows(allow, name))

        allow = np.array([mask(lane.allow) for lane in lanes], np.uint32)
        allow[self.lane_count :] &= allow[self.source] & allow[self.target]
        self.tracks.allow = allow

    def _number_connections(self) -> None:
        connections: list[Connection] = []
        owners, yields = [], []
        for number, junction in enumerate(self.network.junctions):
            first = len(connections)
            for connection in junction.connections:
                self._check(junction, connection)
                yields += [(len(connections), first + other) for other in connection.yields_to]
                connections.append(connection)
                owners.append(number)
        ends = np.array([(c.from_road, c.from_lane, c.to_road, c.to_lane) for c in connections], int).reshape(-1, 4)
        source, target = self.first_lane[ends[:, 0]] + ends[:, 1], self.first_lane[ends[:, 2]] + ends[:, 3]
        order = np.lexsort((source, owners))
        self.source, self.target, self.junction_of = source[order], target[order], np.array(owners, int)[order]
        self.connections: list[Connection] = [connections[number] for number in order]
        self.yields = (np.argsort(order) + self.lane_count)[np.array(yields, int).reshape(-1, 2)]

    def _check(self, junction: Junction, connection: Connection) -> None:
        roads = self.network.roads
        for road, lane in ((connection.from_road, connection.from_lane), (connection.to_road, connection.to_lane)):
            if not (0 <= road < len(roads) and 0 <= lane < len(roads[road].lanes)):
                raise TrafficError(
                    f"junction {junction.name!r} connects lane {lane} of road {road}, which is not there"
                )
        for other in connection.yields_to:
            if not 0 <= other < len(junction.connections):
                raise TrafficError(f"junction {junction.name!r} has no connection {other} to yield to")
        if not connection.visibility >= 0:
            raise TrafficError(f"junction {junction.name!r} needs a visibility of 0 or more")
        check_link(self.network, "junction", junction.name, connection.signal, connection.link)

    def _link(self) -> None:
        tracks, lanes = self.tracks, self.lane_count
        road = np.repeat(np.arange(len(self.lanes_of)), self.lanes_of)
        tracks.road = np.concatenate([road, road[self.source]])
        tracks.lane[:lanes], tracks.lanes[:lanes] = np.arange(lanes) - self.first_lane[road], self.lanes_of[road]
        tracks.is_roundabout[:lanes] = np.array([each.roundabout for each in self.network.roads])[road]
        tracks.source = np.concatenate([np.full(lanes, NONE), self.source])
        tracks.target = np.concatenate([np.full(lanes, NONE), self.target])
        tracks.links[:lanes] = np.bincount(self.source, minlength=lanes)
        sources, firsts = np.unique(self.source, return_index=True)
        tracks.first_link[sources] = lanes + firsts
        if np.count_nonzero(np.diff(self.source)) >= max(len(sources), 1):
            twice = sources[self.source[firsts + tracks.links[sources] - 1] != sources][0]
            raise TrafficError(f"{self.name_of(twice)} has connections in two junctions")

    def _lay_shapes(self, lanes: Sequence[Lane], origin: tuple[float, float]) -> None:
        shapes = [np.asarray(lane.shape, float) for lane in lanes]
        self._require(
            np.array([s.ndim == 2 and len(s) > 1 and s.shape[1] == 2 for s in shapes]),
            "needs two or more points (x, y)",
        )
        self.point_count = np.array([len(shape) for shape in shapes])
        self.first_point = first = starts_of(self.point_count)
        last = first + self.point_count - 1
        self.points = points = np.concatenate(shapes) - origin
        is_near = np.logical_and.reduceat((np.abs(points) <= FURTHEST).all(axis=1), first)
        self._require(is_near, f"is not within {FURTHEST / 1000:g} km of the origin")
        # A connection is pinned to its lanes, so that nobody jumps.
        points[first[self.lane_count :]], points[last[self.lane_count :]] = (
            points[last[self.source]],
            points[first[self.target]],
        )
        steps = np.diff(points, axis=0, append=points[-1:])
        steps[last] = 0
        lengths = np.hypot(*steps.T)
        self.along = starts_of(lengths)
        self.along -= np.repeat(self.along[first], self.point_count)
        self.scales = self._scales(lanes, self.along[last])
        scales = np.repeat(self.scales, self.point_count)
        self.along /= scales
        dx, dy = steps.T / np.maximum(lengths, 1e-12) * scales
        self.segments = column_of(TrackSegment, start=self.along, x=points[:, 0], y=points[:, 1], dx=dx, dy=dy)
        self.tracks.length, self.tracks.first_segment, self.tracks.last_segment = self.along[last], first, last - 1
        before, after = (
            steps[each] / np.maximum(lengths[each], 1e-12)[:, None]
            for each in (last[self.source] - 1, first[self.target])
        )
        width = np.hypot(*(points[last[self.source]] - points[first[self.target]]).T)
        self.tracks.turns_back[self.lane_count :] = ((before * after).sum(axis=1) < -0.5) & (width < WIDEST_HAIRPIN)
        links = slice(first[self.lane_count] if len(self.source) else len(points), None)
        heading = np.repeat(before, self.point_count[self.lane_count :], axis=0)
        is_sharp = ((steps[links] * heading).sum(axis=1) < KINK_COSINE * lengths[links]) & (self.along[links] < KINK)
        track = np.repeat(np.arange(len(lanes)), self.point_count)[links]
        self.tracks.is_kinked[track[is_sharp]] = True
        self._require(self.tracks.length[: self.lane_count] > 0.01, "has no length")

    def _scales(self, lanes: Sequence[Lane], drawn: np.ndarray) -> np.ndarray:
        """For each track, the metres on the map that a metre of driving covers."""
        is_given = np.array([lane.length is not None for lane in lanes]) & (np.arange(len(lanes)) < self.lane_count)
        given = self._checked([1.0 if lane.length is None else lane.length for lane in lanes], "a length", *LENGTHS)
        return np.where(is_given & (drawn > 0), drawn / given, 1.0)

    def _checked(self, given: Sequence[float], what: str, low: float, high: float) -> np.ndarray:
        """A number for each track, judged before it is narrowed to a single float."""
        values = np.array(given, float)
        self._require((low <= values) & (values <= high), f"needs {what} from {low:g} to {high:g}")
        return values

    def _require(self, is_right: np.ndarray, complaint: str) -> None:
        if not is_right.all():
            raise TrafficError(f"{self.name_of(int(np.argmin(is_right)))} {complaint}")

    def name_of(self, track: int) -> str:
        roads = self.network.roads
        if track < self.lane_count:
            return f"lane {self.tracks.lane[track]} of road {roads[self.tracks.road[track]].name!r}"
        connection = self.connections[track - self.lane_count]
        junction = self.network.junctions[self.junction_of[track - self.lane_count]]
        start, end = roads[connection.from_road].name, roads[connection.to_road].name
        return f"the way from {start!r} to {end!r} at junction {junction.name!r}"

    def shape_of(self, track: int) -> tuple[np.ndarray, np.ndarray]:
        """Its points, and their distances along it."""
        part = slice(self.first_point[track], self.first_point[track] + self.point_count[track])
        return self.points[part], self.along[part]


def check_link(network: Network, kind: str, name: str, signal: int, link: int) -> None:
    if signal == NO_SIGNAL:
        return
    if not 0 <= signal < len(network.signals):
        raise TrafficError(f"{kind} {name!r} obeys signal {signal}, which is not there")
    program = network.signals[signal]
    if program.phases and not 0 <= link < len(program.phases[0][1]):
        raise TrafficError(f"{kind} {name!r} obeys link {link} of signal {program.name!r}, whose phases are too short")
