"""The same files give the same in SUMO, which is run here, and in Jostle."""

from xml.etree import ElementTree

import numpy as np
import pytest

import ecs
from systems import traffic
from tests.systems.streets import routes_file
from validation.traffic.comparison import compare
from validation.traffic.networks import run_tool

pytest.importorskip("sumo")

# With no chance in SUMO's drivers, and with a default type that has none.
STEADY = 'sigma="0" speedDev="0"'
ROUTE = '<route id="r" edges="A0A1 A1B1"/>'
ROUND = ("A0A1", "A1B1", "B1B0", "B0A0", "A0A1")
LINE = """<net version="1.20">
<location netOffset="0,0" convBoundary="0,0,1000,0" origBoundary="0,0,1000,0" projParameter="!"/>
<edge id="A0A1" from="a" to="b"><lane id="A0A1_0" index="0" speed="13.89" {} shape="0,0 1000,0"/></edge>
<junction id="a" type="dead_end" x="0" y="0" incLanes="" intLanes=""/>
<junction id="b" type="dead_end" x="1000" y="0" incLanes="A0A1_0" intLanes=""/>
</net>"""
BUS_STOP = '<busStop id="s" lane="A0A1_0" startPos="200" endPos="230"/>'
ALONE = '<vehicle id="a" type="t" depart="0" departSpeed="max" {}><route edges="A0A1"/></vehicle>'


@pytest.fixture(scope="module")
def block(tmp_path_factory):
    """Four streets of 300 m round a block, with lights at `A1`."""
    path = tmp_path_factory.mktemp("block") / "block.net.xml"
    options = ["--grid.number", 2, "--grid.length", 300, "--no-turnarounds", "--tls.set", "A1"]
    run_tool("netgenerate", "--grid", *options, "--output-file", path)
    return path


@pytest.fixture
def both(block, tmp_path):
    """Gives the demand as it is read, and then each vehicle's departure and arrival in Jostle and in SUMO."""

    def run(elements, lane=None, program='<phase duration="99" state="GG"/>', signal='type="static"', begin=0):
        network, more, output = block, tmp_path / "more.xml", tmp_path / "trips.xml"
        lights = f'<tlLogic id="A1" programID="1" {signal}>'
        additions = "" if lane else f"{lights}{program}</tlLogic>{BUS_STOP}"
        more.write_text(f"<additional>{additions}</additional>", encoding="utf-8")
        if lane:
            (network := tmp_path / "line.net.xml").write_text(LINE.format(lane), encoding="utf-8")
        routes = routes_file(tmp_path, f'<vType id="DEFAULT_VEHTYPE" {STEADY}/>{elements}')
        files = ["-n", network, "-r", routes, "-a", more, "--tripinfo-output", output, "--xml-validation.net", "never"]
        run_tool("sumo", *files, "--begin", begin, "--step-length", 0.5, "--step-method.ballistic")
        theirs = {
            each.get("id"): [
                float(each.get(name).replace("begin", str(begin))) - begin for name in ("depart", "arrival")
            ]
            for each in ElementTree.parse(output).getroot()
        }
        roads, world = traffic.read_network(network, [more], begin=begin), ecs.World()
        cars = traffic.Traffic(world, roads, traffic.read_demand(roads, routes, more, begin=begin))
        while not cars.finished and world.time.elapsed < 2000:
            world.step(traffic.DT, steps=100)
        assert cars.summary()["collisions"] == 0
        assert sorted(trip.name for trip in cars.demand.trips) == sorted(theirs)
        return cars.demand, np.column_stack(cars.trip_times()), np.array([theirs[t.name] for t in cars.demand.trips])

    return run


@pytest.mark.parametrize(
    ("attributes", "speed"),
    [
        ('vClass="bicycle" maxSpeed="10"', 10),
        ('refId="DEFAULT_BIKETYPE" maxSpeed="10"', 10),
        ('refId="quick"', 10),
        ('vClass="bicycle" speedFactor="1.2"', 1.2 * 5.56),
        ('vClass="bicycle" maxSpeed="4" speedFactor="1.2"', 4),
        ('vClass="scooter" maxSpeed="10"', 5.56),
        ('desiredMaxSpeed="10" speedFactor="1.2"', 12),
        ('desiredMaxSpeed="10" speedFactor="1.2" maxSpeed="11"', 11),
    ],
)
def test_a_type_has_its_speed(both, attributes, speed):
    types = f'<vType id="quick" vClass="bicycle" maxSpeed="10"/><vType id="t" {attributes} {STEADY}/>'
    _, ours, theirs = both(types + ALONE.format('departPos="100"'), lane='length="1000"')
    assert ours[0, 1] - ours[0, 0] == pytest.approx(900 / speed, rel=0.002)
    assert ours == pytest.approx(theirs, abs=1.01)


@pytest.mark.parametrize(
    ("lane", "kind", "ends", "metres"),
    [
        ('length="1240"', "passenger", "", 1235),
        ('length="1240"', "passenger", 'departPos="1100" arrivalPos="-40"', 100),
        ('length="400"', "passenger", 'departPos="100" arrivalPos="center"', 100),
        ('length="1000" allow="all"', "passenger", "", 995),
        ('length="1000" allow="public_transport"', "bus", "", 988),
        ('length="1000" allow="transport"', "truck", "", 992.9),
    ],
)
def test_a_lane_has_its_length_and_its_classes(both, lane, kind, ends, metres):
    _, ours, theirs = both(f'<vType id="t" vClass="{kind}" {STEADY}/>' + ALONE.format(ends), lane=lane)
    assert ours[0, 1] - ours[0, 0] == pytest.approx(metres / 13.89, abs=0.6)
    assert ours == pytest.approx(theirs, abs=1.2)


def test_a_former_name_closes_a_lane_to_its_class(tmp_path):
    (tmp_path / "n.xml").write_text(LINE.format('length="1000" disallow="public_transport"'), encoding="utf-8")
    assert traffic.read_network(tmp_path / "n.xml").roads[0].lanes[0].allow & {"bus", "truck"} == {"truck"}


@pytest.mark.parametrize(
    ("way", "route"),
    [
        ('from="A0A1" to="A0A1" departPos="200" arrivalPos="50">', ROUND),
        ('from="A0A1" to="A0A1" departPos="50" arrivalPos="200">', ROUND[:1]),
        ('from="A0A1" to="A0A1" departPos="100"><stop edge="A0A1" endPos="50" duration="9"/>', ROUND),
        ('from="A0A1" to="A0A1"><stop lane="B1B0_0" duration="30"/>', ROUND),
        ('from="A0A1">', ROUND[:1]),
        ('from="A0A1" via="B1B0">', ROUND[:3]),
        ('from="A0A1"><stop edge="B1B0" until="0:03:00"/>', ROUND[:3]),
        ('to="B0A0"><stop edge="B1B0" endPos="100" duration="20" parking="true"/>', ROUND[2:4]),
        ('from="A0A1" to="A1B1" departPos="stop" departSpeed="0"><stop busStop="s" duration="20"/>', ROUND[:2]),
    ],
)
def test_a_trip_takes_its_way(both, way, route):
    demand, ours, theirs = both(f'<trip id="a" depart="0" {way}</trip>')
    assert demand.trips[0].route == route
    # The intelligent driver model takes about a second longer to get out of each corner.
    assert ours == pytest.approx(theirs, abs=1.5 * len(route))


STOP = '<stop lane="A1B1_0" endPos="-50" until="100"/>'
TWO = 'id="f" begin="20" period="50" number="2"'


@pytest.mark.parametrize(
    ("elements", "untils"),
    [
        (f'<route id="r" edges="A0A1 A1B1">{STOP}</route><flow {TWO} route="r"/>', [120, 170]),
        (f'{ROUTE}<flow {TWO} route="r">{STOP}</flow>', [100, 150]),
        (f'<flow {TWO}><route edges="A0A1 A1B1">{STOP}</route></flow>', [100, 150]),
        (
            f'<route id="r" edges="{" ".join(ROUND[:4])}" repeat="1" cycleTime="200">{STOP}</route>'
            '<vehicle id="a" depart="0" route="r"/>',
            [100, 300],
        ),
    ],
)
def test_a_timetable_moves_with_each_vehicle_and_round(both, elements, untils):
    demand, ours, theirs = both(elements)
    assert [stop.until for trip in demand.trips for stop in trip.stops] == untils
    assert ours == pytest.approx(theirs, abs=3)


@pytest.mark.parametrize(
    ("elements", "begin", "times"),
    [
        ('<interval begin="0" end="10"><flow id="f" route="r" number="5" period="5"/></interval>', 0, [0, 5, 10]),
        ('<interval begin="0" end="10"><flow id="f" route="r" period="5"/></interval>', 0, [0, 5]),
        ('<flow id="f" route="r" begin="begin" end="16:00:30" number="2"/>', 57_600, [0, 15]),
        ('<flow id="f" route="r" end="115" period="7"/>', 100, [0, 7, 14]),
        ('<flow id="f" route="r" begin="0" end="115" period="7"/><trip id="a" depart="50" from="A0A1"/>', 100, [5, 12]),
        ('<vehicle id="a" route="r" depart="57610"><stop edge="A1B1" until="57700"/></vehicle>', 57_600, [10]),
        ("".join(f'<vehicle id="{n}" depart="{n}"><route id="r" edges="A0A1"/></vehicle>' for n in (0, 9)), 0, [0, 9]),
    ],
)
def test_vehicles_depart_on_time(both, elements, begin, times):
    demand, ours, theirs = both(ROUTE + elements, begin=begin)
    assert [trip.depart for trip in demand.trips] == theirs[:, 0].tolist() == times
    assert ours == pytest.approx(theirs, abs=3)


def test_a_random_edge_is_any_of_the_route(both):
    demand, ours, theirs = both(f'{ROUTE}<flow id="f" route="r" number="40" period="9" departEdge="random"/>')
    assert {trip.route for trip in demand.trips} == {ROUND[:2], ROUND[1:2]}
    assert [np.mean(np.diff(times) < 35) for times in (ours, theirs)] == pytest.approx([0.5, 0.5], abs=0.2)


@pytest.mark.parametrize(("offset", "begin", "green"), [("begin", 100, 60), ("0:00:10", 0, 70), ("0", 100, 50)])
def test_a_signal_keeps_its_clock(both, offset, begin, green):
    program = '<phase duration="0:01:00" state="rr"/><phase duration="30" state="GG"/>'
    vehicle = f'{ROUTE}<vehicle id="a" route="r" depart="begin" arrivalPos="5"/>'
    _, ours, theirs = both(vehicle, program=program, signal=f'type="static" offset="{offset}"', begin=begin)
    assert ours[0, 1] == pytest.approx(green + 3, abs=1)
    assert ours == pytest.approx(theirs, abs=1.5)


@pytest.mark.parametrize(("period", "last"), [(2.5, 65), (6, 23)])
def test_an_actuated_green_lasts_while_vehicles_come(both, period, last):
    """The first reaches the line as the least green ends. The most is 40 s longer."""
    program = '<phase duration="24" minDur="24" maxDur="64" state="GG"/><phase duration="3" state="yy"/>'
    flow = f'{ROUTE}<flow id="f" route="r" period="{period}" number="30" arrivalPos="5" departSpeed="max"/>'
    _, *times = both(flow, program=program + '<phase duration="200" state="rr"/>', signal='type="actuated"')
    assert [each[each[:, 1] < 100, 1].max() for each in times] == pytest.approx([last, last], abs=2.5)


@pytest.mark.parametrize("seed", [0, 2, 3, 29])
def test_the_most_that_sumo_clears_is_cleared_as_fast(tmp_path, seed):
    """One network of each family, from those that the driving was tuned on. `validation.traffic` runs others."""
    case = compare(seed, tmp_path)
    assert case.passed, str(case)


@pytest.mark.parametrize("seed", [39, 107, 219])
def test_a_roundabout_lets_in_as_many(tmp_path, seed):
    """Drivers set off as the other goes by (39), take the last place on a moving ring (107), and pass buses (219)."""
    case = compare(seed, tmp_path)
    assert case.passed, str(case)


@pytest.mark.parametrize("seed", [1, 26])
def test_short_turning_lanes_and_busy_side_roads_pass_as_many(tmp_path, seed):
    """Queues stand in lane splits (1), and a side road sees more of the main road than its first vehicle (26)."""
    case = compare(seed, tmp_path)
    assert case.passed, str(case)
