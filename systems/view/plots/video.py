"""A recording as a GIF or an MP4."""

import math
import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from systems.drawing.scene import COLOURS
from systems.extras import require
from systems.results.files.atomic import new_file
from systems.results.report.summary_text import vehicles
from systems.view.colours import Colouring
from systems.view.frame import ViewFrame
from systems.view.packing import MOST_POINTS
from systems.view.plots.canvas import Canvas, density_of
from systems.view.plots.stills import colouring_of
from systems.view.recordings.recording import Recording, crowding, playhead, spread
from systems.view.recordings.run_folder import recording_of

Pixels = NDArray[np.uint8]

MOST_GIF_PIXELS = 1_000_000_000
"""Over all frames. A GIF is put together in memory."""
_GIF_COLOURS = 40
_INCHES_ACROSS = 8
_CAPTION_INCHES = 0.32


def save_video(
    source: Recording | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    speed: float = 1.0,
    fps: float = 20.0,
    width: int = 800,
    floor: str | None = None,
    colour: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a run's folder or a recording as a `.gif` or an `.mp4`, with `speed` simulated seconds to a second.

    Raises `FileExistsError` if there is a file at `path`, unless `overwrite` is set. MP4 needs the `video` extra.
    """
    kind = Path(path).suffix.lower()
    if kind not in (".gif", ".mp4"):
        raise ValueError(f"a video's name must end in .gif or .mp4, not {path}")
    if not (0 < speed < math.inf and 0 < fps <= (50 if kind == ".gif" else 240) and 100 <= width <= 4096):
        raise ValueError(
            "speed must be more than 0, fps up to 50 for a GIF or 240 for an MP4, and width from 100 to 4,096; "
            f"not speed={speed}, fps={fps} and width={width}"
        )
    ffmpeg = require("imageio_ffmpeg", "video", "an MP4") if kind == ".mp4" else None
    fps = fps if ffmpeg else 100 / round(100 / fps)  # A GIF counts in hundredths of a second.
    recording = recording_of(source)
    first, last = recording.times[[0, -1]]
    count = math.ceil((last - first) * fps / speed - 1e-6) + 1
    with new_file(Path(path), overwrite, recording._files) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        film = _Film(recording, floor, colouring_of(recording, colour), width)
        if not ffmpeg and count * math.prod(film.size) > MOST_GIF_PIXELS:
            raise ValueError(f"{count:,} frames of this size are too many for a GIF; raise speed, or save an .mp4")
        times = (min(first + index * speed / fps, last) for index in range(count))
        if ffmpeg:
            _write_mp4(ffmpeg, draft, map(film.shoot, times), film.size, fps)
        else:
            _write_gif(draft, film.shoot, list(times), fps)


class _Film:
    """The ground and the legend are drawn once, and each frame over a copy of them."""

    def __init__(self, recording: Recording, floor: str | None, colouring: Colouring | None, width: int) -> None:
        self._recording, self._colouring, self._frame_at = recording, colouring, playhead(recording)
        self._figure = Figure(dpi=width / _INCHES_ACROSS)
        self._agg = FigureCanvasAgg(self._figure)
        self._canvas = canvas = Canvas(self._figure.add_subplot(), recording._scene, floor, recording._plural)
        canvas.axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
        canvas.axes.spines[:].set_visible(False)
        self._figure.set_facecolor(canvas.axes.get_facecolor())
        self._densest = self._explain()
        self.size = self._arrange(width)
        self._caption = self._figure.text(0.02, 1 - 0.2 / self._figure.get_figheight(), "", va="center", fontsize=11)
        self._caption.set_color(COLOURS["wall"])
        self._agg.draw()
        self._backdrop = self._agg.copy_from_bbox(self._figure.bbox)

    def _explain(self) -> float | None:
        """Adds the legend. If there are too many to draw one by one, gives the top of the scale of density."""
        recording, canvas = self._recording, self._canvas
        if crowding(recording)[1] <= MOST_POINTS:
            canvas.explain(self._colouring, recording._vehicle_colourings)
            return None
        grid = canvas.grid(None)
        samples = (recording._read(index, 1).points for index in spread(len(recording.times), 7))
        image = canvas.density(np.max([density_of(points, *grid) for points in samples], axis=0), grid[0])
        canvas.explain_density(image)
        image.remove()
        return image.get_clim()[1]

    def _arrange(self, width: int) -> tuple[int, int]:
        """Gives the size in pixels, which is even, as video codecs need."""
        figure, axes = self._figure, self._canvas.axes
        shape = float(np.ptp(axes.get_ylim()) / np.ptp(axes.get_xlim()))
        key = axes.get_legend()
        key_size = (
            np.divide(key.get_window_extent().size, figure.dpi) + 0.2
            if key
            else (0.8 * bool(axes.child_axes), 1.5 * max(len(axes.child_axes), 1))
        )
        across = _INCHES_ACROSS - min(key_size[0], _INCHES_ACROSS / 2)
        height = max(min(across * shape, 0.8 * _INCHES_ACROSS), key_size[1])
        size = width // 2 * 2, round((height + _CAPTION_INCHES + 0.1) * figure.dpi / 2) * 2
        figure.set_size_inches(*np.add(size, 0.01) / figure.dpi)
        tall = figure.get_figheight()
        axes.set_position((0, 0.1 / tall, across / _INCHES_ACROSS, height / tall))
        shared = len(axes.child_axes) + bool(key) > 1
        for bar, low in zip(axes.child_axes, (0.08, 0.53), strict=False):
            bar.set(axes_locator=None)
            bar.set_position((across / _INCHES_ACROSS + 0.01, low if shared else 0.2, 0.015, 0.35 if shared else 0.55))
            bar.tick_params(labelsize=8, length=0, colors=COLOURS["wall"])
            bar.spines[:].set_visible(False)
            bar.yaxis.label.set(fontsize=9, color=COLOURS["wall"])
        return size

    def _draw(self, frame: ViewFrame) -> Any:
        if self._densest is None:
            return self._canvas.points(frame, self._colouring)
        grid = self._canvas.grid(None)
        return self._canvas.density(density_of(frame.points, *grid), grid[0], self._densest)

    def shoot(self, time: float) -> Pixels:
        frame, recording = self._canvas.own(self._frame_at(time)), self._recording
        self._agg.restore_region(self._backdrop)
        noun = recording._noun.lower() if len(frame.ids) == 1 else recording._plural
        caption = f"{time:.{int(np.ptp(recording.times) < 60)}f} s   {len(frame.ids):,} {noun}"
        drawn = [self._draw(frame)]
        if frame.vehicles:
            caption += f"   {vehicles(len(frame.vehicles.ids))}"
            drawn.insert(0, self._canvas.points(frame.vehicles, recording._vehicle_colourings[0]))
        self._caption.set_text(caption)
        for artist in (*drawn, *self._canvas.signals(time)):
            self._figure.draw_artist(artist)
            artist.remove()
        self._figure.draw_artist(self._caption)
        return np.asarray(self._agg.buffer_rgba())[..., :3].copy()


def _write_gif(path: Path, shoot: Callable[[float], Pixels], times: list[float], fps: float) -> None:
    """All frames share a palette, so that what stands still does not flicker, and is stored once."""
    samples = np.concatenate([shoot(times[index]) for index in spread(len(times), 5)])
    palette = Image.fromarray(samples).quantize(_GIF_COLOURS, Image.Quantize.FASTOCTREE)
    # The scene's colours are added as they are, since the pale ones would be merged.
    exact = [part for colour in COLOURS.values() for part in bytes.fromhex(colour[1:])]
    palette.putpalette([*exact, *(palette.getpalette() or ())[: 3 * _GIF_COLOURS]])
    frames = (Image.fromarray(shoot(time)).quantize(palette=palette, dither=Image.Dither.NONE) for time in times)
    next(frames).save(path, "GIF", save_all=True, append_images=frames, duration=round(1000 / fps), loop=0)


def _write_mp4(ffmpeg: Any, path: Path, frames: Iterable[Pixels], size: tuple[int, int], fps: float) -> None:
    options = ["-f", "mp4", "-crf", "20", "-movflags", "+faststart"]
    writer = ffmpeg.write_frames(
        str(path.absolute()), size, fps=fps, quality=None, macro_block_size=2, output_params=options
    )
    with closing(writer):
        writer.send(None)
        for frame in frames:
            writer.send(frame)
