"""Ctrl-C stops between steps."""

import signal
import threading

import pytest

import ecs
from ecs import Commands, Time, Write
from tests.ecs.kinds import Flag, Mass, Total


@pytest.fixture(autouse=True)
def pythons_own_handler():
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("only the main thread receives signals")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@ecs.processor(phase="post_update")
def tally(total: Write[Total], commands: Commands):
    total.value += 1
    commands.spawn(Flag)


def interrupted(presses):
    @ecs.processor(compiled=False)
    def press(time: Time):
        for _ in range(presses * (time.step == 2)):
            signal.raise_signal(signal.SIGINT)

    world = ecs.World()
    world.add_resource(Total)
    world.add_processors(press, tally)
    with pytest.raises(KeyboardInterrupt):
        world.step(dt=1, steps=10)
    return world


def test_the_step_under_way_is_finished():
    world = interrupted(presses=1)
    assert (world.time.step, world.resource(Total).value, len(world)) == (3, 3, 3)


def test_a_second_press_breaks_out_of_python_and_leaves_a_usable_world():
    world = interrupted(presses=2)
    assert (world.time.step, len(world)) == (2, 2)
    world.remove_processors("press")
    world.step(dt=1)
    assert (world.time.step, len(world)) == (3, 3)


@pytest.mark.parametrize("flushes", [False, True])
def test_quick_steps_that_each_enter_python_stop_at_once(flushes):
    @ecs.processor(compiled=False)
    def press(entity: ecs.Entity, time: Time, commands: Commands):
        if flushes:
            commands.set(entity, Mass(time.step))
        if time.step == 5:
            signal.raise_signal(signal.SIGINT)

    world = ecs.World()
    world.spawn(1, Mass)
    world.add_processors(press)
    with pytest.raises(KeyboardInterrupt):
        world.step(dt=1, steps=100)
    assert world.time.step == 6
