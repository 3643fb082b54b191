import sys

import imageio_ffmpeg
import numpy as np
import pytest
import shapely
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from PIL import Image

from systems import crowd, view
from systems.view.colours import KEY_COLOURS
from systems.view.plots import video
from systems.view.recordings import recording
from tests.systems.venues import trajectories, written_paths
from tests.systems.view import worlds
from tests.systems.view.worlds import Marked, Place


@pytest.fixture
def axes():
    return Figure(figsize=(4, 3)).add_subplot()


def discs(axes):
    return next(each for each in axes.collections if isinstance(each, EllipseCollection))


def test_a_worlds_frame(axes):
    world, entities = worlds.sparks()
    world.add(entities[:2], Marked)
    walls = shapely.box(0, 0, 100, 60).difference(shapely.box(60, 5, 90, 20))
    assert view.draw_frame(world, Place, axes=axes, colour=Marked, radius=2, walls=walls) is axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["has it", "has not"]
    picture = video.FigureCanvasAgg(axes.figure)
    picture.draw()

    def colour_at(*point):
        x, y = axes.transData.transform(point).astype(int)
        return "#{:02x}{:02x}{:02x}".format(*np.asarray(picture.buffer_rgba())[-y, x])

    shown = [colour_at(*point) for point in [(20, 15), (30, 20), (25, 40), (75, 12)]]
    assert shown == [KEY_COLOURS[0], "#aab1bc", "#ffffff", "#e4e7ec"]


def test_a_simulations_frame_is_in_the_plans_coordinates(axes):
    simulation = crowd.Simulation(worlds.room(), threads=1)
    points = np.asarray(discs(view.draw_frame(simulation, axes=axes)).get_offsets())
    assert np.sort(points, axis=0) == pytest.approx(np.sort(simulation.positions(), axis=0), abs=1e-4)


def test_a_runs_frame_is_between_its_recorded_ones(room_run, axes):
    rows = trajectories(room_run)
    before, after = (rows[rows[:, 0] == frame] for frame in (1, 2))
    after = np.array([next((row for row in after if row[1] == old[1]), old) for old in before])  # Leavers stay put.
    view.draw_frame(room_run, axes=axes, time=0.125, colour="exit")
    assert np.asarray(discs(axes).get_offsets()) == pytest.approx((0.75 * before + 0.25 * after)[:, 2:4], abs=1e-4)
    axes.figure.draw_without_rendering()  # The exit's name would be bad mathematics.


def test_paths_are_those_of_the_file(room_run, axes):
    drawn = view.draw_paths(room_run, axes=axes).collections[-1].get_paths()
    for path, written in zip(drawn, written_paths(room_run).values(), strict=True):
        assert path.vertices == pytest.approx(written, abs=1e-4)


def test_a_path_breaks_where_it_wraps_round(axes):
    clip = view.record(worlds.sparks()[0], Place, dt=1, seconds=15, bounds=(0, 0, 100, 60))
    paths = view.draw_paths(clip, axes=axes).collections[-1].get_paths()
    assert len(paths) == 10
    assert all((np.diff(path.vertices[:, 0]) == 1).all() for path in paths)


def test_one_floor_is_in_its_own_coordinates(floors_run, axes):
    simulation = crowd.Simulation(worlds.two_floors(), threads=1)
    view.draw_frame(floors_run, axes=axes, floor="first/1")
    assert np.asarray(discs(axes).get_offsets()) == pytest.approx(simulation.positions(), abs=1e-4)
    assert (axes.get_xlim()[0], axes.get_xlim()[1]) == pytest.approx((0, 8), abs=1)


def test_density_adds_up_to_the_people(room_run, axes):
    at_start, mean = (view.draw_density(room_run, axes=axes, time=time, cell=0.5).images[-1] for time in (0, None))
    assert at_start.get_array().sum() * 0.25 == 20
    assert mean.get_array().sum() * 0.25 == pytest.approx(len(trajectories(room_run)) / len(view.load(room_run).times))


def test_record_steps_for_as_long_as_it_is_asked(monkeypatch):
    world, _ = worlds.sparks()
    assert view.record(world, Place, dt=0.25, seconds=1.25, fps=2).times.tolist() == [0, 0.5, 1, 1.25]
    simulation = crowd.Simulation(worlds.room(), threads=1)
    assert (view.record(simulation).times[-1], simulation.status) == (simulation.time, "finished")
    monkeypatch.setattr(recording, "MOST_SAMPLES", 1000)
    with pytest.raises(ValueError, match="at most 1,000 positions"):
        view.record(world, Place, dt=0.25, seconds=1000)
    assert world.time.step == 5


def test_a_gif_and_an_mp4_play_for_the_right_time(tmp_path):
    clip = view.record(worlds.sparks()[0], Place, dt=1, seconds=8, radius=3, colour=(worlds.Spark, "heat"))
    for name in ("clip.gif", "clip.mp4"):
        view.save_video(clip, tmp_path / name, speed=10, fps=5, width=301)
    with Image.open(tmp_path / "clip.gif") as gif:
        assert (gif.n_frames, gif.info["duration"], gif.width) == (5, 200, 300)
    about, *frames = imageio_ffmpeg.read_frames(tmp_path / "clip.mp4")
    assert (len(frames), about["fps"], about["size"]) == (5, 5, gif.size)
    assert frames[0] != frames[-1]
    with pytest.raises(FileExistsError):
        view.save_video(clip, tmp_path / "clip.gif")


def test_a_missing_extra_names_its_command(room_run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[video\]"'):
        view.save_video(room_run, tmp_path / "run.mp4")


def test_bad_arguments_are_refused(room_run, tmp_path, axes):
    for attempt, complaint in [
        (lambda: view.draw_frame(room_run, axes=axes, time=999), "time must be from 0 to"),
        (lambda: view.draw_frame(room_run, axes=axes, colour="mood"), "it has 'speed', 'group', 'exit'"),
        (lambda: view.draw_frame(room_run, axes=axes, radius=1), "takes no radius"),
        (lambda: view.draw_density(room_run, axes=axes, cell=1e-6), "at most 16,000,000 cells"),
        (lambda: view.draw_paths(worlds.sparks()[0]), "such as view.record makes"),
        (lambda: view.record(worlds.sparks()[0], Place, dt=1), "as in seconds=10"),
        (lambda: view.save_video(room_run, tmp_path / "run.avi"), "must end in .gif or .mp4"),
        (lambda: view.save_video(room_run, tmp_path / "run.gif", speed=1e-4), "too many for a GIF"),
    ]:
        with pytest.raises((TypeError, ValueError), match=complaint):
            attempt()
    assert not list(tmp_path.iterdir())
