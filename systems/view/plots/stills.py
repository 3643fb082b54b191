"""Frames, paths and density on Matplotlib's axes.

Each function takes a run's folder or a `Recording`. Those that show one moment also take a `Simulation`, or a `World`
and its position fragment, with the `colour`, `radius`, `walls`, `roads` and `bounds` of `live`. Each draws on `axes`,
or on a new figure of pyplot's, and gives the axes. With several floors, `floor` picks one.
"""

import io
import math
import os
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import ecs
from systems.drawing.figures import new_figure
from systems.drawing.scene import Scene
from systems.view.colours import VEHICLE_SPEED, Colouring, Key
from systems.view.packing import MOST_POINTS
from systems.view.plots.canvas import Canvas, colours_of, density_of
from systems.view.recordings.recording import Recording, Tracks, crowding, playhead, spread, still_of
from systems.view.recordings.run_folder import recording_of
from systems.view.sources.choosing import source_of
from systems.view.sources.world import WorldSource

_FRAMES_OF_A_PATH = 500
_FRAMES_OF_A_MEAN = 200
_POINTS_OF_A_STILL = 50_000


def draw_frame(
    source: Any,
    position: type[ecs.Fragment] | None = None,
    /,
    *,
    axes: Axes | None = None,
    time: float | None = None,
    floor: str | None = None,
    colour: Any = None,
    **style: Any,
) -> Axes:
    """Everyone now or, of a recording, at `time`, by default its start. Above 300,000 it draws their density.

    A run's `colour` is "speed", "group" or "exit"; with vehicles alone, "speed" or "type".
    """
    recording = _recording(source, position, style, colour)
    colouring = colouring_of(recording, colour if _is_recorded(source) else None)
    time = recording.times[0] if time is None else time
    frame = playhead(recording)(time)
    if len(frame.ids) > MOST_POINTS:
        return draw_density(recording, axes=axes, time=time, floor=floor)
    canvas = _canvas(axes, recording, floor)
    canvas.points(canvas.own(frame), colouring)
    if frame.vehicles:
        canvas.points(frame.vehicles, recording._vehicle_colourings[0])
    canvas.signals(time)
    canvas.explain(colouring, recording._vehicle_colourings)
    return canvas.axes


def draw_paths(
    source: Recording | str | os.PathLike[str],
    /,
    *,
    axes: Axes | None = None,
    floor: str | None = None,
    colour: str | None = None,
    most: int = 1000,
) -> Axes:
    """The paths of everyone, or of about `most` at a time. A path has the colour of its end; a run's, of its exit."""
    if most < 1:
        raise ValueError(f"most must be at least 1, not {most}")
    recording = recording_of(source)
    keys = [each for each in recording._colourings if isinstance(each, Key)]
    colouring = keys[-1] if keys and colour is None else colouring_of(recording, colour)
    stride = max(math.ceil(crowding(recording)[1] / most), 1)
    frames = [recording._read(index, stride) for index in spread(len(recording.times), _FRAMES_OF_A_PATH)]
    canvas = _canvas(axes, recording, floor)
    tracks = Tracks.of([canvas.own(frame) for frame in frames], recording._scene)
    lines = np.split(tracks.samples.points, tracks.starts[1:])[:-1]
    canvas.paths(lines, colours_of(tracks.samples.take(tracks.starts[1:] - 1), colouring))
    canvas.explain(colouring)
    return canvas.axes


def draw_density(
    source: Any,
    position: type[ecs.Fragment] | None = None,
    /,
    *,
    axes: Axes | None = None,
    time: float | None = None,
    floor: str | None = None,
    cell: float | None = None,
    **style: Any,
) -> Axes:
    """Entities per unit of area, in squares `cell` wide: now, or at `time`, or else the mean over a recording."""
    recording = _recording(source, position, style)
    times = recording.times[spread(len(recording.times), _FRAMES_OF_A_MEAN)] if time is None else [time]
    canvas, frame_at = _canvas(axes, recording, floor), playhead(recording)
    grid = canvas.grid(cell)
    total: Any = sum(density_of(canvas.own(frame_at(each)).points, *grid) for each in times)
    canvas.explain_density(canvas.density(total / len(times), grid[0]))
    return canvas.axes


def colouring_of(recording: Recording, title: str | None) -> Colouring | None:
    """The first by default. A title may be given without its unit."""
    for colouring in recording._colourings:
        if title in (None, colouring.title, _short(colouring)):
            return colouring
    if title is None:
        return None
    titles = ", ".join(repr(_short(each)) for each in recording._colourings)
    advice = f"it has {titles}" if titles else "give `record` a colour"
    raise ValueError(f"this recording cannot be coloured by {title!r:.60}; {advice}")


def _short(colouring: Colouring) -> str:
    return "speed" if colouring.title == VEHICLE_SPEED else colouring.title.partition(" (")[0]


def still_png(watched: WorldSource) -> bytes:
    recording, picture = still_of(watched), io.BytesIO()
    figure = new_figure(*_inches(recording._scene))
    draw = draw_frame if crowding(recording)[1] <= _POINTS_OF_A_STILL else draw_density
    draw(recording, axes=figure.add_subplot())
    figure.savefig(picture, format="png", dpi=90, bbox_inches="tight")
    return picture.getvalue()


def _is_recorded(source: Any) -> bool:
    return isinstance(source, Recording | str | os.PathLike)


def _recording(source: Any, position: Any, style: dict[str, Any], colour: Any = None) -> Recording:
    if not _is_recorded(source):
        return still_of(source_of(source, position, colour=colour, **style))
    if given := ["position"] * (position is not None) + list(style):
        raise TypeError(f"a folder or a recording takes no {given[0]}")
    return recording_of(source)


def _inches(scene: Scene, floor: str | None = None) -> tuple[float, float]:
    (left, bottom, right, top), _ = scene.window(floor)
    height = float(np.clip(6.6 * (top - bottom) / (right - left), 1.5, 5.5))
    return float(np.clip(height * (right - left) / (top - bottom), 2, 6.6)) + 1.6, height + 0.6


def _canvas(axes: Axes | None, recording: Recording, floor: str | None) -> Canvas:
    scene = recording._scene
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(figsize=_inches(scene, floor), layout="compressed").add_subplot()
    return Canvas(axes, scene, floor, recording._plural)
