"""Actuated signals, which hold a green for as long as vehicles keep coming."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

import ecs
from ecs import Column, Time, Write, f32, i32
from systems.jit import compiled
from systems.traffic.driving.idm import ZERO, interval_of
from systems.traffic.driving.occupancy import Census, RoadIndex, place_at, rear_at
from systems.traffic.network.columns import table_of
from systems.traffic.network.layout import TrackLayout
from systems.traffic.network.lights import Lights
from systems.traffic.network.parts import NO_SIGNAL, Signal
from systems.traffic.network.tables import NONE, RoadTables

# A detector is no further from the line than the queue that the shortest green clears, at this many metres a second.
QUEUE_SPEED = 7.5 / 1.9


class Detector(ecs.Record):
    lane: i32
    position: f32


class ActuatedPhase(ecs.Record):
    first_detector: i32
    last_detector: i32
    extension: f32
    """The most by which it may be prolonged."""


class Controller(ecs.Record):
    signal: i32
    first_phase: i32
    max_gap: f32
    phase: i32 = NONE
    extended: f32 = 0.0


class Actuators(ecs.Resource):
    controllers: Column[Controller]
    phases: Column[ActuatedPhase]
    detectors: Column[Detector]


def make_actuators(layout: TrackLayout) -> Actuators:
    links: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for lane, connection in zip(layout.source.tolist(), layout.connections, strict=True):
        links[connection.signal][lane].append(connection.link)
    controllers = []
    phases: list[tuple[int, int, float]] = []
    detectors: list[tuple[int, float]] = []
    for number, signal in enumerate(layout.network.signals):
        if not signal.is_actuated:
            continue
        controllers.append((number, len(phases), signal.max_gap))
        for (least, letters), most in zip(signal.phases, signal.max_durations, strict=True):
            first = len(detectors)
            for lane, own in links[number].items():
                track = layout.tracks[lane]
                if most > least and _is_served(signal, letters, own, track.lanes == 1):
                    distance = min(signal.detector_gap * track.speed, (least + 1) * QUEUE_SPEED)
                    detectors.append(_place_before(layout, lane, distance))
            phases.append((first, len(detectors), most - least))
    return Actuators(
        table_of(Controller, controllers, "signal", "first_phase", "max_gap"),
        table_of(ActuatedPhase, phases, "first_detector", "last_detector", "extension"),
        table_of(Detector, detectors, "lane", "position"),
    )


def _place_before(layout: TrackLayout, lane: int, distance: float) -> tuple[int, float]:
    """A place so far before a lane's end, on the road before if only one lane leads to it and no light is between."""
    while distance > layout.tracks.length[lane]:
        links = np.flatnonzero(layout.target == lane)
        if len(links) != 1 or layout.connections[links[0]].signal != NO_SIGNAL:
            return lane, 0.0
        lane, distance = int(layout.source[links[0]]), distance - layout.tracks.length[lane]
    return lane, layout.tracks.length[lane] - distance


def _is_served(signal: Signal, letters: str, links: Sequence[int], is_only_lane: bool) -> bool:
    """Whether all in a lane can go. Those who must yield now, and have a phase of their own, do not hold this one."""
    has_own = [any(others[link] == "G" for _, others in signal.phases) and not is_only_lane for link in links]
    return all(letters[link] in ("G" if own else "Gg") for link, own in zip(links, has_own, strict=True))


@compiled
def hold_greens(
    actuators: Write[Actuators], lights: Write[Lights], census: Census, index: RoadIndex, roads: RoadTables, time: Time
) -> None:
    """A program runs on its shortest phases. To prolong one, the whole of it is put back."""
    interval = interval_of(roads, time)
    for controller in actuators.controllers:
        program, number = lights.programs[controller.signal], 0
        while lights.phases[program.first_phase + number].first_aspect != program.showing:
            number += 1
        if number != controller.phase:
            controller.phase, controller.extended = number, ZERO
        phase, more = actuators.phases[controller.first_phase + number], ZERO
        for entry in range(phase.first_detector, phase.last_detector):
            detector = actuators.detectors[entry]
            use = index.tracks[detector.lane]
            rear, speed = rear_at(census, use, place_at(census, use, detector.position))
            if rear - speed * interval <= detector.position:
                more = min(controller.max_gap - program.left, phase.extension - controller.extended)
        if more > ZERO:
            program.offset, program.left = program.offset + more, program.left + more
            controller.extended += more
