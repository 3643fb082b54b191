"""Seeing a world move: live in a notebook, replayed in a browser, or drawn by Matplotlib."""

from systems.view.notebook.live_view import Camera, LiveView, live
from systems.view.notebook.sliders import Slider
from systems.view.plots.stills import draw_density, draw_frame, draw_paths
from systems.view.plots.video import save_video
from systems.view.recordings.recording import Recording, record
from systems.view.recordings.run_folder import load
from systems.view.replay import save_replay

__all__ = [
    "Camera",
    "LiveView",
    "Recording",
    "Slider",
    "draw_density",
    "draw_frame",
    "draw_paths",
    "live",
    "load",
    "record",
    "save_replay",
    "save_video",
]
