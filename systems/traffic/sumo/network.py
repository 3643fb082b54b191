"""SUMO's networks and signal programs."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from systems.extras import require
from systems.scenario.errors import ScenarioError
from systems.traffic.network.parts import (
    NO_SIGNAL,
    Connection,
    Crossing,
    Junction,
    Lane,
    Network,
    Pavement,
    Road,
    Signal,
    TrafficError,
    WalkingArea,
)
from systems.traffic.sumo.classes import OFF_ROAD, spell_out_permissions
from systems.traffic.sumo.features import Features
from systems.traffic.sumo.signals import is_off, program_over, signal_of
from systems.traffic.sumo.xml_files import XmlNode, elements

# Roads that cross further than this from the ends of either, with no junction, are taken to be on two levels.
BRIDGE_DISTANCE = 5.0
# No road that is shorter than this joins two levels.
SHORTEST_RAMP = 50.0
FURTHEST = 1e9
# A lane is driven as long as it is drawn if that is this near its `length`, or if a car would be stretched over it.
LENGTH_SLACK, SHORTEST_OWN_LENGTH = 1.0, 5.0
# SUMO's, where a connection gives none.
VISIBILITY = 4.5


def read_network(
    path: str | os.PathLike[str], additional: Iterable[str | os.PathLike[str]] = (), *, begin: float = 0.0
) -> Network:
    """Read a `.net.xml` file, plain or gzipped. The last program for a signal wins, also from `additional` files.

    `begin` is the time in the files at which the world's clock is 0.

    What is not simulated is named in the network's `notes`, or raises `TrafficError` if results would be wrong.
    """
    return network_in(path, additional, begin, as_released=False)


def network_in(
    path: str | os.PathLike[str], additional: Iterable[str | os.PathLike[str]], begin: float, as_released: bool
) -> Network:
    """A run that version 0.1 began goes on `as_released`: with the open lanes and the bridges that it found."""
    with _reading(path):
        reader = require("sumolib.net", "roads", "reading a SUMO network").NetReader(
            withInternal=True, withPedestrianConnections=True, withMacroConnectors=True
        )
        features, programs, responses, visibilities = Features(Path(path).name), {}, {}, {}
        reader.startElement("net", {"version": "1.0"})
        for node in elements(Path(path)):
            with _at(node):
                if node.tag == "tlLogic":
                    programs[node.attrib["id"]] = (path, node)
                    continue
                if not as_released:
                    spell_out_permissions(node)
                features.see(node)
                _feed(reader, node)
                if node.tag == "connection" and "visibility" in node.attrib:
                    lanes = (f"{node.attrib[end]}_{node.attrib[f'{end}Lane']}" for end in ("from", "to"))
                    visibilities[tuple(lanes)] = float(node.attrib["visibility"])
                # sumolib offers who yields to whom only pair by pair, each by a search of the junction.
                for request in node.findall("request"):
                    responses[node.attrib["id"], int(request.attrib["index"])] = request.attrib["response"]
    for extra in additional:
        with _reading(extra):
            for node in elements(Path(extra)):
                with _at(node):
                    features.see_additional(node)
                    if node.tag == "tlLogic":
                        if node.attrib["id"] not in programs:
                            raise TrafficError("the network has no such signal")
                        programs[node.attrib["id"]] = (extra, program_over(programs[node.attrib["id"]][1], node))
    signals = []
    for source, node in programs.values():
        if is_off(node):
            features.unlit.add(node.attrib["id"])
            continue
        with _reading(source), _at(node):
            features.see_program(node, Path(source).name)
            signals.append(signal_of(node, begin))
    with _reading(path):
        try:
            return _Converter(reader.getNet(), signals, features, responses, visibilities).network(as_released)
        except TrafficError:
            raise
        except (KeyError, IndexError, ValueError) as error:
            raise TrafficError(f"names a lane, link or signal that it does not define: {error}") from None


@contextmanager
def _reading(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (ScenarioError, TrafficError) as error:
        raise TrafficError(f"{path}: {error}") from None


@contextmanager
def _at(node: XmlNode) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise TrafficError(f"{node.place}: {error} is missing, or is named and not defined") from None
    except (ScenarioError, ValueError, IndexError, AttributeError) as error:
        raise TrafficError(f"{node.place}: {error}") from None


def _feed(reader: Any, node: Any) -> None:
    reader.startElement(node.tag, node.attrib)
    for child in node:
        _feed(reader, child)
    reader.endElement(node.tag)


def _points(shape: Any) -> np.ndarray:
    points = np.array(shape, float).reshape(-1, 2)
    if not (np.abs(points) < FURTHEST).all():
        raise TrafficError(f"has a shape with a coordinate that is not a number below {FURTHEST:g}")
    return points


def _line(lane: Any) -> np.ndarray:
    """A lane's shape. One of no length gets SUMO's least, in a direction that is of no account."""
    shape = _points(lane.getShape())
    if len(shape) < 2 or not 0.01 <= lane.getWidth() <= 100:
        raise TrafficError(f"lane {lane.getID()!r} needs two or more points, and a width from 0.01 to 100")
    return shape if np.ptp(shape, axis=0).max() >= 0.05 else np.array([shape[0], shape[0] + (0.1, 0.0)])


def _drawn(shape: Any) -> float:
    return sum(math.dist(*ends) for ends in pairwise(shape))


def _classes(lane: Any) -> frozenset[str]:
    return frozenset(lane.getPermissions())


def _is_pavement(lane: Any) -> bool:
    return "pedestrian" in _classes(lane) and not _is_for_vehicles(lane)


def _is_for_vehicles(lane: Any) -> bool:
    return bool(_classes(lane) - OFF_ROAD)


class _Converter:
    def __init__(
        self,
        net: Any,
        signals: list[Signal],
        features: Features,
        responses: dict[tuple[str, int], str],
        visibilities: dict[tuple[str, ...], float],
    ) -> None:
        self._visibilities = visibilities
        self._net, self._signals, self._features, self._responses = net, signals, features, responses
        self._signal_numbers = {signal.name: number for number, signal in enumerate(signals)}
        self._signal_numbers |= dict.fromkeys(("", *features.unlit), NO_SIGNAL)
        self._places: dict[Any, tuple[int, int]] = {}
        self._edges: dict[str, list[Any]] = defaultdict(list)
        for edge in net.getEdges():
            self._edges[edge.getFunction().replace("connector", "")].append(edge)

    def network(self, as_released: bool) -> Network:
        roads: list[Road] = []
        pavements, driven = [], []
        circular = {name for each in self._net.getRoundabouts() for name in each.getEdges()}
        for edge in self._edges[""]:
            lanes = [lane for lane in edge.getLanes() if _is_for_vehicles(lane)]
            self._places |= {lane: (len(roads), number) for number, lane in enumerate(lanes)}
            if lanes:
                roads.append(Road(edge.getID(), [self._lane(lane) for lane in lanes], edge.getID() in circular))
                driven.append(edge)
                if lanes[-1].getIndex() - lanes[0].getIndex() >= len(lanes):
                    self._features.note(
                        "lane changes cross a closed lane or a pavement between two lanes", edge.getID()
                    )
            elif any(_classes(lane) and not _is_pavement(lane) for lane in edge.getLanes()):
                self._features.note("railways and waterways are left out", edge.getID())
            pavements += [
                Pavement(lane.getID(), _line(lane), lane.getWidth()) for lane in edge.getLanes() if _is_pavement(lane)
            ]
        if not roads:
            raise TrafficError("has no edges for vehicles; is it a SUMO network (.net.xml)?")
        areas = [WalkingArea(edge.getID(), _points(edge.getLane(0).getShape())) for edge in self._edges["walkingarea"]]
        junctions = [self._junction(node) for node in self._net.getNodes() if node.getType() is not None]
        crossings = [self._crossing(edge) for edge in self._edges["crossing"]]
        bridges = _bridges(roads, driven, as_released)
        for over, under in bridges:
            self._features.note(
                "roads that cross with no junction are taken for bridges", f"{roads[over].name} and {roads[under].name}"
            )
        return Network(roads, junctions, self._signals, crossings, pavements, areas, bridges, self._features.notes())

    def _lane(self, lane: Any) -> Lane:
        shape = _line(lane)
        drawn = _drawn(shape)
        given, all_drawn = lane.getLength(), [_drawn(each.getShape()) for each in lane.getEdge().getLanes()]
        # Unless it is told otherwise, netconvert gives every lane of an edge their mean length.
        is_own = not min(all_drawn) - LENGTH_SLACK <= given <= max(all_drawn) + LENGTH_SLACK
        if is_own and given < min(drawn, SHORTEST_OWN_LENGTH):
            is_own = False
            self._features.note(f"a `length` below {SHORTEST_OWN_LENGTH:g} m gives way to a longer shape", lane.getID())
        return Lane(shape, lane.getSpeed(), lane.getWidth(), _classes(lane), lane.getID(), given if is_own else None)

    def _junction(self, node: Any) -> Junction:
        links = [
            link
            for edge in node.getIncoming()
            for lane in edge.getLanes()
            for link in lane.getOutgoing()
            if lane in self._places and link.getToLane() in self._places
        ]
        requests = [link.getJunctionIndex() for link in links]
        connections = []
        for link, request in zip(links, requests, strict=True):
            response = self._responses.get((node.getID(), request), "")[::-1]
            superiors = [number for number, other in enumerate(requests) if response[other : other + 1] == "1"]
            connections.append(self._connection(link, superiors))
        outline = _points(node.getShape())
        return Junction(node.getID(), node.getCoord(), connections, outline if len(outline) > 2 else None)

    def _connection(self, link: Any, superiors: list[int]) -> Connection:
        source, target = link.getFromLane(), link.getToLane()
        inner, via = [], link.getViaLaneID()
        while via and self._net.getLane(via) not in inner:
            inner.append(self._net.getLane(via))
            via = inner[-1].getOutgoing()[0].getViaLaneID()
        if not inner:
            self._features.note("connections with no internal lane are driven in a straight line", source.getID())
        shapes = [_points(lane.getShape()) for lane in inner] or [
            _points([source.getShape()[-1], target.getShape()[0]])
        ]
        if inner and sum(lane.getLength() for lane in inner) > 1.5 * sum(map(_drawn, shapes)) + 10:
            self._features.note("connections are as long as their shapes, not as their `length`", inner[0].getID())
        speed = min(lane.getSpeed() for lane in inner or [source, target])
        allow = frozenset(filter(link.allows, _classes(inner[0] if inner else source)))
        return Connection(
            *self._places[source],
            *self._places[target],
            Lane(np.concatenate(shapes), speed, source.getWidth(), allow),
            # At a zipper or an all-way stop, whoever comes first goes first.
            yields_to=() if link.getState() in "Zw" else superiors,
            signal=self._signal_numbers[link.getTLSID()],
            link=max(link.getTLLinkIndex(), 0),
            wait_at=inner[0].getLength() if len(inner) > 1 else None,
            stop=link.getState() in "sw",
            visibility=self._visibilities.get((source.getID(), target.getID()), VISIBILITY),
        )

    def _crossing(self, edge: Any) -> Crossing:
        lane = edge.getLane(0)
        crossing = Crossing(edge.getID(), _line(lane), lane.getWidth())
        for link in lane.getIncomingConnections():
            if link.getTLSID():
                crossing.signal, crossing.link = self._signal_numbers[link.getTLSID()], link.getTLLinkIndex()
            elif link.getState() == "m":
                self._features.note("vehicles yield at every crossing, even one with no `priority`", edge.getID())
        return crossing


def _nodes_near(nodes: set[Any]) -> set[Any]:
    edges = [edge for node in nodes for edge in (*node.getIncoming(), *node.getOutgoing())]
    short = [edge for edge in edges if edge.getLength() < SHORTEST_RAMP]
    return nodes | {end for edge in short for end in (edge.getFromNode(), edge.getToNode())}


def _bridges(roads: list[Road], edges: list[Any], as_released: bool) -> list[tuple[int, int]]:
    lines = [shapely.LineString(road.lanes[0].shape) for road in roads]
    found = []
    for one, other in shapely.STRtree(lines).query(lines, "crosses").T.tolist():
        ends = [{edges[road].getFromNode(), edges[road].getToNode()} for road in (one, other)]
        if one < other and not (ends[0] if as_released else _nodes_near(ends[0])) & ends[1]:
            where = lines[one].intersection(lines[other]).centroid.coords[0]
            nearest = [min(math.dist(where, lines[road].coords[end]) for end in (0, -1)) for road in (one, other)]
            if max(nearest) > BRIDGE_DISTANCE:
                found.append((one, other))
    return found
