"""The kernel's half of a live view: it steps the world, answers the browser and sends frames.

All of it runs on the kernel's event loop, in short turns. The loop stands still while a cell runs, so a cell
never meets a world that is being stepped.
"""

import asyncio
import math
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, ClassVar

import numpy as np

import ecs
from systems.drawing.scene import Bounds, read_bounds
from systems.results.report.summary_text import vehicles
from systems.view.colours import Colouring, plain_legend
from systems.view.frame import ViewFrame
from systems.view.notebook.pacing import BUSY_FRAME_RATE, FRAME_RATE, Audience, Pacer
from systems.view.notebook.sliders import BoundSlider
from systems.view.packing import Packer, Picture
from systems.view.sources.kinds import ColourBy, Kinds
from systems.view.sources.world import WorldSource, entity_of

Send = Callable[[dict[str, Any], list[memoryview]], None]
_ROUNDS_OF_A_MESSAGE = 8
"""A kernel takes several rounds of its event loop to bring a message, or a cell, from its socket."""


class Player:
    _of_world: ClassVar[weakref.WeakValueDictionary[int, "Player"]] = weakref.WeakValueDictionary()
    """The one that last played each world. It holds the world, so the id is not reused."""

    def __init__(
        self, watched: WorldSource, sliders: Sequence[BoundSlider], send: Send, loop: asyncio.AbstractEventLoop | None
    ) -> None:
        self.watched, self._sliders, self._send, self._loop = watched, sliders, send, loop
        self.playing, self.speed = False, 1.0
        self.selected: ecs.Entity | None = None
        self.floor: str | None = None
        self.error: Exception | None = None
        self.camera: Bounds = watched.scene.bounds
        self._camera_move: dict[str, Any] = {"version": 0, "viewer": None, "margin": True}
        self._pixels_across = 900
        self._awaits_entities = not watched.has_bounds and not watched.world.query(watched.position).count()
        self._pacer, self._audience = Pacer(watched.dt), Audience()
        self._packer = Packer(watched.scene.unit, watched.plural)
        self._choices: dict[str, ColourBy] | None = None
        self._chosen_kinds: Kinds | None = None
        self._recent: deque[tuple[int, ViewFrame]] = deque(maxlen=2)
        self._timer: asyncio.Handle | None = None
        self._is_stale = self._is_open = True
        self._may_be_mended = False
        self._note = ""
        self._was_playing = False
        """When the error stopped it."""

    def take_over(self) -> None:
        """Pause any other view of this world."""
        other = self._of_world.get(id(self.watched.world))
        if other is not None and other is not self and (other.playing or other._was_playing):
            other.pause()
            other._note = "Paused: another view has taken over this world."
        self._of_world[id(self.watched.world)] = self

    def play(self) -> None:
        self.take_over()
        self.playing, self._was_playing, self.error, self._note = self._is_open, False, None, ""
        self._pacer.restart(perf_counter())
        self.refresh()

    def pause(self) -> None:
        self.playing = self._was_playing = False
        self.refresh()

    def step(self, steps: int) -> None:
        self.take_over()
        self.error, self._note = None, ""
        self.pause()
        self.watched.advance(steps)

    def set_speed(self, speed: float) -> None:
        if not speed > 0:
            raise ValueError(f"speed must be more than 0, or math.inf for flat out, not {speed}")
        self.speed = float(speed)
        self._pacer.restart(perf_counter())
        self.refresh()

    def colour_by(self, field: ColourBy | None) -> None:
        self.watched.colour_by(field)
        self.survey()

    def show_floor(self, name: str | None) -> None:
        bounds, _ = self.watched.scene.window(name)
        self.floor = name
        self.look_at(bounds, margin=True)

    def look_at(self, bounds: Bounds, viewer: str | None = None, margin: bool = False) -> None:
        self.camera = bounds
        self.watched.look_at(bounds)
        self._camera_move = {"version": self._camera_move["version"] + 1, "viewer": viewer, "margin": margin}
        self.refresh()

    def after_cell(self) -> None:
        """The cell may have mended what stopped it, so it tries again. The error stays until that has worked."""
        self._pacer.forget_cost()
        if self._was_playing:
            self.playing, self._was_playing = True, False
            self._pacer.restart(perf_counter())
        self._may_be_mended = self.error is not None
        self.survey()

    def survey(self) -> None:
        """Look again at what there is to colour by."""
        self._choices = None
        self.refresh()

    def refresh(self) -> None:
        self._is_stale = True
        self._wake(0)

    def close(self) -> None:
        self.playing = self._was_playing = self._is_open = False
        self._recent.clear()
        self._wake(math.inf)

    def receive(self, message: dict[str, Any]) -> None:
        """Safe on any thread. JupyterLab delivers a widget's messages on one of their own, even during a cell."""
        if self._loop:
            self._loop.call_soon_threadsafe(self._guarded, self._obey, message)

    def _obey(self, message: dict[str, Any]) -> None:
        viewer = message["viewer"]
        match message:
            case {"kind": "drawn", "frame": frame}:
                self._audience.drew(viewer, frame)
                return self._wake(0)
            case {"kind": "scene"}:
                scene, sliders = self.watched.scene.to_json(), [slider.to_json() for slider in self._sliders]
                self._send({"kind": "scene", "viewer": viewer, "scene": scene, "sliders": sliders}, [])
            case {"kind": "hello"}:
                self._audience.greet(viewer)
                self._pacer.restart(perf_counter())
            case {"kind": "goodbye"}:
                self._audience.part(viewer)
            case {"kind": "play", "playing": playing}:
                (self.play if playing else self.pause)()
            case {"kind": "step"}:
                self.step(1)
            case {"kind": "speed", "speed": speed}:
                self.set_speed(float(speed))
            case {"kind": "colour", "title": title}:
                self.colour_by(self._menu().get(title))
            case {"kind": "floor", "name": name}:
                self.show_floor(name or None)
            case {"kind": "camera", "bounds": bounds, "width": width}:
                self._pixels_across = width
                self.look_at(read_bounds(bounds), viewer)
            case {"kind": "pick", "frame": frame, "x": x, "y": y, "reach": reach}:
                self.selected = self._pick(frame, x, y, reach)
            case {"kind": "pick"}:
                self.selected = None
            case {"kind": "slide", "index": index, "value": value}:
                self._sliders[index].set(value)
            case {"kind": "survey"}:
                self._choices = None
        self.refresh()

    def _pick(self, number: int, x: float, y: float, reach: float) -> ecs.Entity | None:
        """Looks in the frame that was clicked, since things have moved on."""
        frame = dict(self._recent).get(number) or self.watched.frame()
        found = []
        for layer in frame.layers:
            distances = np.hypot(layer.points[:, 0] - x, layer.points[:, 1] - y)
            if len(near := np.flatnonzero(distances <= np.maximum(reach, layer.reaches))):
                found.append((distances[near].min(), int(layer.ids[near[distances[near].argmin()]])))
        return entity_of(min(found)[1]) if found else None

    def _guarded(self, work: Callable[..., None], *arguments: Any) -> None:
        """Nobody would see an exception on the event loop, so it pauses the view and is shown there."""
        if not self._is_open:
            return
        try:
            work(*arguments)
        except Exception as error:
            self._stop_for(error)
            self.refresh()

    def _stop_for(self, error: Exception) -> None:
        self.error, self._was_playing, self.playing = error, self.playing or self._was_playing, False

    def _wake(self, delay: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        if self._loop and self._is_open and self._audience and delay < math.inf:
            self._timer = self._loop.call_later(delay, self._give_way, self._loop, _ROUNDS_OF_A_MESSAGE)

    def _give_way(self, loop: asyncio.AbstractEventLoop, rounds: int) -> None:
        """Or else a message would wait for a slice of steps at each of its rounds."""
        if rounds:
            self._timer = loop.call_later(0, self._give_way, loop, rounds - 1)
        else:
            self._turn()

    def _turn(self) -> None:
        self._audience.forget_the_silent(perf_counter())
        # The frame goes first, so that the browser draws it while the world steps.
        if self._is_stale and self._audience.wait(perf_counter()) == 0:
            self._send_frame()
        if self.playing and self._audience:
            self._guarded(self._advance)
        elif self._may_be_mended and self._audience:
            self._guarded(self._compile)
        self._may_be_mended = False
        now = perf_counter()
        next_step = self._pacer.wait(now, self.speed) if self.playing else math.inf
        self._wake(min(next_step, self._audience.wait(now) if self._is_stale else math.inf))

    def _advance(self) -> None:
        started = perf_counter()
        if steps := self._pacer.due(started, self.speed):
            self._is_stale = True
            self.watched.advance(steps)
            self._pacer.took(steps, started, perf_counter())
            self.playing, self.error = not self.watched.ending, None

    def _compile(self) -> None:
        self.watched.advance(0)
        self.error, self._is_stale = None, True

    def _send_frame(self) -> None:
        started = perf_counter()
        self._audience.frames += 1
        try:
            header, buffers = self._compose()
        except Exception as error:
            self._stop_for(error)
            header, buffers = {"kind": "failure", "error": _explain(error)}, []
        self._send(header | {"number": self._audience.frames}, buffers)
        self._is_stale = False
        self._audience.sent(started, perf_counter(), BUSY_FRAME_RATE if self._is_behind else FRAME_RATE)

    @property
    def _is_behind(self) -> bool:
        pace = self._pacer.pace
        return self.playing and (self.speed == math.inf or bool(pace and pace < 0.9 * self.speed))

    def _compose(self) -> tuple[dict[str, Any], list[memoryview]]:
        watched, frame = self.watched, self.watched.frame()
        self._recent.append((self._audience.frames, frame))
        home = watched.home(frame)
        if self._awaits_entities and len(frame.ids):
            self._awaits_entities = False
            self.look_at(home, margin=True)
        picture = self._packer.density(frame.points, self.camera, self._pixels_across)
        pictures = [picture := picture or self._points(frame, watched.colouring)]
        header: dict[str, Any] = {
            "kind": "frame",
            "picture": picture.description,
            "legend": picture.legend or (watched.colouring.legend() if watched.colouring else plain_legend()),
            "camera": self._camera_move | {"bounds": self.camera},
            "home": home,
            "time": watched.time,
            "phases": {str(signal): phase for signal, phase in watched.signal_phases().items()},
            "playing": self.playing,
            "speed": "Infinity" if self.speed == math.inf else self.speed,
            "colours": list(self._menu()),
            "colour": self._title_of(watched.colour) if watched.colour else "",
            "floor": self.floor or "",
            "sliders": [slider.get() for slider in self._sliders],
            "status": self._status(frame),
            "note": self._note or ("Too many to draw one by one. Zoom in to see them." if picture.legend else ""),
            "error": _explain(self.error) if self.error else "",
        }
        if frame.vehicles and (colouring := watched.vehicle_colouring):
            pictures.append(self._points(frame.vehicles, colouring))
            header["vehicles"] = {"picture": pictures[-1].description, "legend": colouring.legend()}
        buffers = [array.reshape(-1).view(np.uint8).data for each in pictures for array in each.buffers.values()]
        return header | self._selection(frame), buffers

    def _points(self, frame: ViewFrame, colouring: Colouring | None) -> Picture:
        codes = colouring.codes(frame.values[colouring.title]) if colouring else None
        return self._packer.points(frame.points, codes, frame.radii, self.camera, frame.bodies)

    def _menu(self) -> dict[str, ColourBy]:
        if self._choices is None:
            watched = self.watched
            if isinstance(watched.colour, Kinds):  # No survey would find it again.
                self._chosen_kinds = watched.colour
            listed = filter(None, [self._chosen_kinds, *watched.choices(), watched.colour])
            self._choices = {self._title_of(field): field for field in listed}
        return self._choices

    def _title_of(self, colour: ColourBy) -> str:
        return colour.title if isinstance(colour, Kinds) else self.watched.title_of(colour)

    def _selection(self, frame: ViewFrame) -> dict[str, Any]:
        if self.selected is None:
            return {}
        if not self.watched.world.is_valid(self.selected):
            return {"details": {"title": "It has gone", "sections": []}}
        selection: dict[str, Any] = {"details": self.watched.details(self.selected)}
        for layer in frame.layers:
            chosen = layer.take(np.flatnonzero(layer.ids == np.asarray(self.selected).view(np.int64)))
            if len(chosen.ids) and np.isfinite(chosen.points).all():
                x, y = chosen.points[0].tolist()
                selection["mark"] = {"x": x, "y": y, "radius": float(np.max(chosen.reaches))}
        return selection

    def _status(self, frame: ViewFrame) -> str:
        watched, pace, count = self.watched, self._pacer.pace, len(frame.ids)
        parts = [f"{count:,} {watched.noun.lower() if count == 1 else watched.plural}", f"{watched.time:,.2f} s"]
        parts[1:1] = [vehicles(len(frame.vehicles.ids))] if frame.vehicles else []
        if pace and self._is_behind:
            parts.append(f"reaching {float(f'{pace:.2g}'):,g}\N{MULTIPLICATION SIGN}")
        return " · ".join(filter(None, [*parts, watched.ending]))


def _explain(error: Exception) -> str:
    """As the engine's errors show themselves in a cell: the message and the user's lines."""
    if render := getattr(error, "_render_traceback_", None):
        return "\n".join(render())
    return "".join(traceback.format_exception_only(error)).rstrip()
