"""A road network as shapes, in its own coordinates."""

import cmath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import ecs
from systems.geometry.shapes import Shapes, polygons_of
from systems.geometry.signal_lines import ASPECTS, SignalLines, phase_at
from systems.scenario.errors import ScenarioError
from systems.traffic.network.lights import Lights
from systems.traffic.network.parts import Connection, Network

_Bar = tuple[int, int, tuple[complex, complex]]
"""A signal, a link of it, and two ends as x + iy."""
# Metres. The first vehicle in the queue then leaves the bar in sight.
_PAST_THE_LINE = 0.3


class RoadMap:
    """Each kind of shape is an array of geometries, which may overlap. It is made when it is first wanted."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._lanes = [lane for road in network.roads for lane in road.lanes]
        self.lane_roads = np.repeat(np.arange(len(network.roads)), [len(road.lanes) for road in network.roads])
        """For each of `centre_lines`, its place in the network's roads."""
        self.centre_lines = _lines(self._lanes)

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        left, bottom, right, top = shapely.total_bounds(np.concatenate([self.surfaces, self.footways])).tolist()
        return left, bottom, right, top

    @cached_property
    def lanes(self) -> Shapes:
        return _strips(self._lanes)

    @cached_property
    def turns(self) -> Shapes:
        """The lanes within junctions."""
        return _strips([way.path for junction in self.network.junctions for way in junction.connections])

    @cached_property
    def junctions(self) -> Shapes:
        """Those that vehicles pass. One without an outline has the hull of its lanes."""
        used = [junction for junction in self.network.junctions if junction.connections]
        hulls = [
            shapely.MultiPolygon(list(_strips([way.path for way in each.connections]))).convex_hull
            for each in used
            if each.outline is None
        ]
        return polygons_of([*_outlined([each.outline for each in used if each.outline is not None]), *hulls])

    @cached_property
    def surfaces(self) -> Shapes:
        """The roads as they are drawn."""
        return np.concatenate([self.lanes, self.junctions])

    @cached_property
    def markings(self) -> Shapes:
        """The left edge of each lane."""
        return shapely.offset_curve(self.centre_lines, [lane.width / 2 for lane in self._lanes], join_style="mitre")

    @cached_property
    def footways(self) -> Shapes:
        """Pavements and walking areas."""
        corners = _outlined([area.outline for area in self.network.walking_areas])
        return np.concatenate([_strips(self.network.pavements), polygons_of(corners)])

    @cached_property
    def crossings(self) -> Shapes:
        return _strips(self.network.crossings)

    @cached_property
    def signals(self) -> list[SignalLines]:
        groups = defaultdict(list)
        for signal, link, line in (*_stop_lines(self.network), *_crossing_ends(self.network)):
            for program in self.network.signals[signal : signal + 1]:
                phases = tuple((float(s), ASPECTS.get(letters[link : link + 1], "")) for s, letters in program.phases)
                groups[float(program.offset), phases, signal if signal in self.actuated else None].append(line)
        found = (
            SignalLines(offset, phases, np.array(lines).view(np.float64).reshape(-1, 2, 2), actuated)
            for (offset, phases, actuated), lines in groups.items()
        )
        return [each for each in found if each.is_sound()]  # `Traffic` says what is wrong with the others.

    @cached_property
    def actuated(self) -> dict[int, list[float]]:
        """By the number of each signal that traffic prolongs, the least seconds of its phases."""
        signals = enumerate(self.network.signals)
        return {number: [seconds for seconds, _ in each.phases] for number, each in signals if each.is_actuated}

    def actuated_phases(self, world: ecs.World) -> dict[int, int]:
        """The phase that each of those is in. It is empty for a world that has no traffic on this network."""
        for lights in (each for each in world.resources() if isinstance(each, Lights)) if self.actuated else ():
            if len(offsets := lights.programs["offset"].tolist()) == len(self.network.signals):
                now = world.time.elapsed
                return {number: phase_at(seconds, offsets[number], now) for number, seconds in self.actuated.items()}
        return {}

    @property
    def scenery(self) -> dict[str, Shapes]:
        """What is drawn over the `surfaces`."""
        return {"markings": self.markings, "pavements": self.footways, "crossings": self.crossings}


def _stop_lines(network: Network) -> Iterator[_Bar]:
    """A lane's width is shared among its lights, from the sharpest right turn to the sharpest left."""
    turns: dict[tuple[int, int], list[Connection]] = defaultdict(list)
    for way in (way for junction in network.junctions for way in junction.connections if way.signal >= 0):
        turns[way.from_road, way.from_lane].append(way)
    for (road, number), ways in turns.items():
        lane = network.roads[road].lanes[number]
        end, ahead = _end_of(lane.shape)
        bends = [cmath.phase((complex(*way.path.shape[-1]) - end) / ahead) for way in ways]
        lights = list(dict.fromkeys((ways[index].signal, ways[index].link) for index in np.argsort(bends)))
        edges = [
            end + ahead * complex(_PAST_THE_LINE, lane.width * (k / len(lights) - 0.5)) for k in range(len(lights) + 1)
        ]
        yield from ((*light, line) for light, line in zip(lights, pairwise(edges), strict=True))


def _crossing_ends(network: Network) -> Iterator[_Bar]:
    for crossing in network.crossings:
        for end, ahead in map(_end_of, (crossing.shape, crossing.shape[::-1]) if crossing.signal >= 0 else ()):
            half = 0.5j * crossing.width * ahead
            yield crossing.signal, crossing.link, (end - half, end + half)


def _end_of(shape: np.ndarray) -> tuple[complex, complex]:
    """The last point of a line, and its direction there."""
    end, *earlier = (complex(*point) for point in shape[::-1])
    stride = next((end - point for point in earlier if point != end), 1)
    return end, stride / abs(stride)


def _lines(parts: Sequence[Any]) -> Shapes:
    if not len(parts):
        return np.empty(0, object)
    if any(len(part.shape) < 2 for part in parts):
        raise ScenarioError("has a lane whose shape is not two points or more")
    owners = np.repeat(np.arange(len(parts)), [len(part.shape) for part in parts])
    return np.asarray(shapely.linestrings(np.concatenate([part.shape for part in parts]), indices=owners))


def _strips(parts: Sequence[Any]) -> Shapes:
    """Of things that have a `shape` and a `width`."""
    halves = [part.width / 2 for part in parts]
    return polygons_of(shapely.buffer(_lines(parts), halves, cap_style="flat", quad_segs=2))


def _outlined(outlines: Sequence[NDArray[np.float64]]) -> list[BaseGeometry]:
    """SUMO's outlines may cross themselves, or have no area."""
    rings = [shapely.Polygon(outline) for outline in outlines if len(outline) > 2]
    return list(shapely.make_valid(np.array(rings, object), method="structure", keep_collapsed=False))
