"""Frames over time: kept from a world as it steps, or read from a run's folder."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ecs
from systems.drawing.scene import Points, Scene
from systems.geometry.signal_lines import PhaseChange, as_they_ran
from systems.view.colours import Colouring
from systems.view.frame import ViewFrame
from systems.view.sources.choosing import stepped_source_of
from systems.view.sources.world import WorldSource

MOST_SAMPLES = 100_000_000
"""Positions that `record` will hold, in about 2 GB."""
Facts = Callable[[NDArray[np.int64]], dict[str, list[Any]]]
"""For some ids, what never changes of each, by title. `SETS_OFF` is the end of a person's pre-movement time."""
SETS_OFF = "sets off"


@dataclass(frozen=True, repr=False, eq=False)
class Recording:
    """Made by `record` or `load`, for `draw_frame`, `draw_paths`, `draw_density`, `save_video` and `save_replay`."""

    times: NDArray[np.float64]
    """The simulated time of each frame."""
    _scene: Scene
    _read: Callable[[int, int], ViewFrame]
    """Gives a frame by its index, with those whose id is a multiple of the second number, in order of id."""
    _colourings: Sequence[Colouring]
    _noun: str
    _plural: str
    _vehicle_colourings: Sequence[Colouring] = ()
    """Empty unless its frames have `vehicles`."""
    _files: Sequence[Path] = ()
    """Those that it reads."""
    _facts: "Facts | None" = None
    _vehicle_facts: "Facts | None" = None

    def __repr__(self) -> str:
        return f"<Recording of {len(self.times):,} frames, from {self.times[0]:g} to {self.times[-1]:g} s>"


def record(
    source: Any,
    position: type[ecs.Fragment] | None = None,
    /,
    *,
    dt: float | None = None,
    seconds: float | None = None,
    fps: float = 10.0,
    **style: Any,
) -> Recording:
    """Step a world or a simulation, and keep about `fps` frames of each simulated second.

    A simulation with no `seconds` runs to its end. `style` is the `colour`, `radius`, `walls`, `roads` and `bounds`
    of `live`; of a city, only what is within `bounds` is kept. Raises `ValueError` past 100 million positions.
    """
    watched = stepped_source_of(source, position, dt, **style)
    if seconds is None and isinstance(source, ecs.World):
        raise TypeError("say how long to record this world, as in seconds=10")
    if not 0 < fps < math.inf or not (seconds is None or 0 <= seconds < math.inf):
        raise ValueError(f"fps must be more than 0 and seconds 0 or more, not fps={fps} and seconds={seconds}")
    stride = max(round(1 / (fps * watched.dt)), 1)
    left = math.inf if seconds is None else round(seconds / watched.dt)
    times, frames = [watched.time], [watched.recorded_frame().each(_in_order)]
    shown: dict[int, int] = {}
    samples, changes = _size(frames[0]), _changes(watched, shown)
    _require_room(0 if seconds is None else samples * left / stride)
    while left > 0 and not watched.ending:
        watched.advance(int(min(stride, left)))
        left -= stride
        times.append(watched.time)
        frames.append(watched.recorded_frame().each(_in_order))
        changes += _changes(watched, shown)
        _require_room(samples := samples + _size(frames[-1]))
    return _recording_of(watched, times, frames, changes)


def still_of(watched: WorldSource) -> Recording:
    """The present, as a recording of one frame."""
    return _recording_of(watched, [watched.time], [watched.recorded_frame()], _changes(watched, {}))


def _changes(watched: WorldSource, shown: dict[int, int]) -> list[PhaseChange]:
    """Those since the actuated signals were in the phases `shown`, which this brings up to date."""
    changed = {signal: phase for signal, phase in watched.signal_phases().items() if shown.get(signal) != phase}
    shown |= changed
    return [PhaseChange(watched.time, *each) for each in changed.items()]


def _recording_of(
    watched: WorldSource, times: list[float], frames: list[ViewFrame], changes: list[PhaseChange]
) -> Recording:
    def read(index: int, stride: int) -> ViewFrame:
        return frames[index] if stride == 1 else frames[index].each(lambda layer: layer.take(layer.ids % stride == 0))

    if colouring := watched.colouring:
        for frame in frames:
            colouring.learn(frame.values[colouring.title])
    colourings = [colouring] if colouring else []
    of_vehicles = [watched.vehicle_colouring] if watched.vehicle_colouring else []
    scene = watched.scene_round(frames)
    scene = replace(scene, signals=as_they_ran(scene.signals, changes))
    return Recording(np.array(times), scene, read, colourings, watched.noun, watched.plural, of_vehicles)


def _size(frame: ViewFrame) -> int:
    return sum(len(layer.ids) for layer in frame.layers)


def _in_order(frame: ViewFrame) -> ViewFrame:
    return frame.take(np.argsort(frame.ids))


def _require_room(samples: float) -> None:
    if samples > MOST_SAMPLES:
        raise ValueError(f"a recording holds at most {MOST_SAMPLES:,} positions; lower fps or seconds")


def spread(count: int, most: int) -> NDArray[np.intp]:
    """At most this many of `count` indices, evenly apart, with the first and the last."""
    return np.unique([*range(0, count, math.ceil(count / (most - 1)) if count > most else 1), count - 1])


def crowding(recording: Recording) -> tuple[float, int]:
    """About how many a frame has: on average, with their vehicles; and at most, without."""
    frames = [recording._read(index, 1) for index in spread(len(recording.times), 7)]
    return float(np.mean([_size(frame) for frame in frames])), max(len(frame.ids) for frame in frames)


def matches(ids: NDArray[np.int64], later: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows, in two frames, of those who are in both."""
    found = np.searchsorted(later, ids).clip(max=len(later) - 1)
    rows = np.flatnonzero(later[found] == ids) if len(later) else np.empty(0, np.intp)
    return rows, found[rows]


def playhead(recording: Recording) -> Callable[[float], ViewFrame]:
    """Gives the frame at any time, with each entity on its way from one recorded place to the next."""
    times, read = recording.times, lru_cache(maxsize=2)(recording._read)

    def frame_at(time: float) -> ViewFrame:
        if not times[0] - 1e-6 <= time <= times[-1] + 1e-6:
            raise ValueError(f"time must be from {times[0]:g} to {times[-1]:g} s, not {time}")
        index = max(int(np.searchsorted(times, time + 1e-6, side="right")) - 1, 0)
        frame = read(index, 1)
        if time - times[index] < 1e-6 or index + 1 == len(times):
            return frame
        share = (time - times[index]) / (times[index + 1] - times[index])
        pairs = zip(frame.layers, read(index + 1, 1).layers, strict=True)
        moved, *vehicles = (_between(layer, following, share, recording._scene) for layer, following in pairs)
        return replace(moved, vehicles=vehicles[0] if vehicles else None)

    return frame_at


def _between(frame: ViewFrame, following: ViewFrame, share: float, scene: Scene) -> ViewFrame:
    (rows, later_rows), points, bodies = matches(frame.ids, following.ids), frame.points.copy(), frame.bodies
    starts, ends = points[rows], following.points[later_rows]
    points[rows] += share * (ends - starts) * ~scene.jumps(starts, ends)[:, None]
    if bodies is not None and following.bodies is not None:
        bodies, turns = bodies.copy(), following.bodies[later_rows, 0] - bodies[rows, 0]
        bodies[rows, 0] += share * ((turns + math.pi) % math.tau - math.pi)
    return replace(frame, points=points, bodies=bodies)


@dataclass(frozen=True)
class Tracks:
    """Samples by entity and then by time. A track is an unbroken stretch of one entity's."""

    samples: ViewFrame
    frames: NDArray[np.intp]
    """The frame of each sample."""
    starts: NDArray[np.intp]
    """The first sample of each track, and then the number of samples."""

    @classmethod
    def of(cls, frames: Sequence[ViewFrame], scene: Scene) -> "Tracks":
        sizes = [len(frame.ids) for frame in frames]
        points: Points = np.concatenate([frame.points for frame in frames])
        values = {title: np.concatenate([frame.values[title] for frame in frames]) for title in frames[0].values}
        samples = ViewFrame(np.concatenate([frame.ids for frame in frames]), points, values, _all_radii(frames))
        if bodies := [frame.bodies for frame in frames if frame.bodies is not None]:
            samples = replace(samples, bodies=np.concatenate(bodies) if len(bodies) == len(frames) else None)
        order = np.argsort(samples.ids, kind="stable")
        order = order[np.isfinite(points[order]).all(axis=1)]
        samples, numbers = samples.take(order), np.repeat(np.arange(len(frames)), sizes)[order]
        breaks = (np.diff(samples.ids) != 0) | (np.diff(numbers) != 1)
        breaks |= scene.jumps(samples.points[:-1], samples.points[1:])
        return cls(samples, numbers, np.unique(np.r_[0, np.flatnonzero(breaks) + 1, len(order)]))


def _all_radii(frames: Sequence[ViewFrame]) -> NDArray[np.floating] | float:
    radii = [frame.radii for frame in frames if len(frame.ids)] or [0.0]
    if all(isinstance(radius, float) for radius in radii) and len(set(radii)) == 1:
        return radii[0]
    return np.concatenate([np.broadcast_to(np.float32(frame.radii), len(frame.ids)) for frame in frames])
