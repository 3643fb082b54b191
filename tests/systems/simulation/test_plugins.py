import importlib
import sys

import numpy as np
import pytest
from shapely import box

import ecs
from systems import cli, crowd
from tests.systems.venues import scenario

CORRIDOR, END = box(0, 0, 32, 4), [box(31, 0, 32, 4)]
PLUGIN = """\
import ecs
from systems import crowd
from systems.crowd import move


class Luggage(ecs.Fragment):
    speed: ecs.f32 = 1.0


class Slope(ecs.Resource):
    factor: ecs.f32 = 1.0


@ecs.trait(requires=[crowd.Walker])
def laden(speed: ecs.f32 = 1.0):
    if speed <= 0:
        raise ValueError("speed must be above 0")
    return Luggage(speed)


@ecs.trait
def child():
    return crowd.Walker(desired_speed=0.75, radius=0.12)


@ecs.trait
def broken():
    return {}["key"]


@ecs.processor(after=[move])
def drag(walker: ecs.Write[crowd.Walker], luggage: Luggage, slope: Slope) -> None:
    walker.desired_speed = luggage.speed * slope.factor
"""


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "luggage.py"
    path.write_text(PLUGIN)
    return path


def walkers(*groups):
    return scenario(CORRIDOR, END, *({"count": 1, "area": box(0.5, 0, 1.5, 4), **group} for group in groups))


def speeds(result):
    people = result.people
    return (31 - people["start_x"]) / (people["exit_time"] - people["start_time"])


def test_a_trait_and_its_parameters_reach_only_their_group_and_late_arrivals_too(plugin):
    groups = [{}, {"traits": ["laden"]}, {"traits": [{"laden": {"speed": 0.5}}], "rate": 1, "start": 5}]
    result = crowd.Simulation(walkers(*groups), plugins=[plugin]).run()
    assert speeds(result) == pytest.approx([1.34, 1.0, 0.5], rel=0.05)


def test_a_groups_keys_win_over_its_traits_and_its_traits_over_its_behaviour(plugin):
    simulation = crowd.Simulation(walkers({"traits": "child"}, {"traits": "child", "speed": 2}), plugins=str(plugin))
    walker = simulation.world.get(simulation.entities([0, 1]), crowd.Walker)
    assert walker["desired_speed"].tolist() == [0.75, 2]
    assert walker["radius"] == pytest.approx(0.12)


def test_a_module_its_name_its_file_and_its_parts_do_the_same(plugin, monkeypatch):
    monkeypatch.chdir(plugin.parent)
    monkeypatch.delitem(sys.modules, "luggage", raising=False)
    named, path_before = walkers({"traits": {"laden": {"speed": 0.8}}}), list(sys.path)
    times = [crowd.Simulation(named, plugins=["luggage"]).run().summary["evacuation_time"]]
    module = importlib.import_module("luggage")
    for venue, plugins in [
        (named, [module]),
        (named, ["luggage.py", module]),
        (named, [module.laden, module.drag, module.Slope()]),
        (walkers({"traits": [module.laden(speed=0.8)]}), [module.drag, module.Slope()]),
    ]:
        times.append(crowd.Simulation(venue, plugins=plugins).run().summary["evacuation_time"])
    del sys.modules["luggage"]
    assert times == [pytest.approx(30 / 0.8, rel=0.03)] * 5
    assert sys.path == path_before


def test_a_resource_that_a_plugin_makes_is_used_and_never_shared(plugin):
    plugin.write_text(PLUGIN + "\nslope = Slope(0.5)\n")
    plugins = crowd.load_plugins([plugin])
    first, second = (crowd.Simulation(walkers({"traits": "laden"}), plugins=plugins) for _ in range(2))
    first.world.resource(sys.modules["jostle_plugin_luggage"].Slope).factor = 2
    assert speeds(second.run()) == pytest.approx([0.5], rel=0.03)


def test_the_command_takes_a_plugin(plugin, room_file, tmp_path):
    path = room_file(("count = 20", "count = 20\ntraits = [{ laden = { speed = 0.25 } }]"))
    assert cli.main(["run", str(path), "--out", str(tmp_path / "out"), "--plugin", str(plugin), "--quiet"]) == 0
    times = np.genfromtxt(tmp_path / "out/people.csv", delimiter=",", names=True)["exit_time"]
    assert times.min() == pytest.approx(5 / 0.25, rel=0.15)


@pytest.mark.parametrize(
    ("traits", "message"),
    [
        (["ladem"], r"groups\.0\.traits\.ladem: there is no trait 'ladem'\. Did you mean 'laden'\?"),
        ([{"laden": {"sped": 1}}], r"groups\.0\.traits\.laden.*'sped'.*'speed'"),
        ([{"laden": {"speed": "fast"}}], r"groups\.0\.traits\.laden\.speed"),
        ([{"laden": {"speed": -1}}], r"groups\.0\.traits\.laden: speed must be above 0"),
        ([7], r"groups\.0\.traits: .*7"),
        (["broken"], r"groups\.0\.traits: a trait raised KeyError"),
    ],
)
def test_a_mistake_in_traits_names_its_place(plugin, traits, message):
    with pytest.raises(crowd.ScenarioError, match=message):
        crowd.Simulation(walkers({"traits": traits}), plugins=[plugin])


def test_a_scenario_never_runs_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "greeting.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for name in ("greeting", "greeting.hello", str(tmp_path / "greeting.py")):
        with pytest.raises(crowd.ScenarioError, match=r"there is no trait.*--plugin"):
            crowd.Simulation(walkers({"traits": [name]}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = (\n", "line 1 of bad.py: SyntaxError"),
        ("\n\n1 / 0\n", "line 3: ZeroDivisionError"),
        ("import ecs\nimport not_installed\n", "line 2: ModuleNotFoundError: No module named 'not_installed'"),
        ("raise SystemExit(0)\n", "line 1: SystemExit"),
        (PLUGIN.replace("walker: ecs.Write[crowd.Walker]", "walker: crowd.Walker"), "processor 'drag'"),
        (PLUGIN.replace("after=[move]", "after=['mvoe']"), "mvoe"),
    ],
)
def test_a_bad_plugin_is_bad_input(room_file, tmp_path, capsys, source, message):
    (bad := tmp_path / "bad.py").write_text(source)
    assert cli.main(["run", str(room_file()), "--out", str(tmp_path / "out"), "--plugin", str(bad), "--quiet"]) == 2
    error = capsys.readouterr().err
    assert f"plug-in {bad}: " in error
    assert message in error
    assert "Traceback" not in error
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ("absent.py", "plug-in absent.py: there is no such file"),
        ("absent.module", "plug-in absent.module: there is no such module"),
        (__file__[:-1] + "c", "there is no such file"),
        (ecs.World, "a plug-in must be a file, a module"),
    ],
)
def test_a_plugin_that_is_not_one_is_refused(plugin, message):
    with pytest.raises(crowd.ScenarioError, match=message):
        crowd.load_plugins([plugin])


def test_a_run_with_a_trait_resumes_only_with_the_same_parameters(plugin, tmp_path):
    laden = crowd.load_plugins(plugin).catalog.traits["laden"]
    keys = {"out": tmp_path / "out", "plugins": sys.modules["jostle_plugin_luggage"]}
    slow, quick = (walkers({"traits": [laden(speed)]}).replace(output={"report": False}) for speed in (0.5, 2))
    first = crowd.Simulation(slow, checkpoint=True, **keys)
    first.advance(5)
    first.checkpoint()
    del first
    with pytest.raises(crowd.CheckpointError, match="groups"):
        crowd.Simulation(quick, resume=True, **keys)
    assert speeds(crowd.Simulation(slow, resume=True, **keys).run()) == pytest.approx([0.5], rel=0.03)
