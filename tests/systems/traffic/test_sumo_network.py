import gzip
import re

import pytest

from systems.traffic import TrafficError, read_demand, read_network
from systems.traffic.sumo.network import network_in

pytest.importorskip("sumolib")

NETWORK = """<net version="1.20">
<edge id=":j_0" function="internal"><lane id=":j_0_0" index="0" speed="9" length="10" shape="-5,0 5,0"/></edge>
<edge id=":j_1" function="internal"><lane id=":j_1_0" index="0" speed="6" length="3" shape="0,-5 0,-2"/></edge>
<edge id=":j_2" function="internal"><lane id=":j_2_0" index="0" speed="6" length="5" shape="0,-2 5,0"/></edge>
<edge id="a" from="w" to="j">
  <lane id="a_0" index="0" allow="pedestrian" width="2" speed="3" length="95" shape="-100,-3 -5,-3"/>
  <lane id="a_1" index="1" disallow="pedestrian" speed="14" length="95" shape="-100,0 -5,0"/>
</edge>
<edge id="b" from="s" to="j"><lane id="b_0" index="0" allow="bus" speed="8" length="95" shape="0,-100 0,-5"/></edge>
<edge id="c" from="j" to="e"><lane id="c_0" index="0" speed="14" length="95" shape="5,0 100,0"/></edge>
<tlLogic id="j" type="static" programID="0" offset="0">
  <phase duration="20" state="Gg"/><phase duration="9" state="rr"/>
</tlLogic>
<junction id="j" type="traffic_light" x="0" y="0" incLanes="a_0 a_1 b_0" intLanes=":j_0_0 :j_2_0">
  <request index="0" response="00" foes="10"/><request index="1" response="01" foes="01"/>
</junction>
<connection from="a" to="c" fromLane="1" toLane="0" via=":j_0_0" tl="j" linkIndex="0" dir="s" state="O"/>
<connection from="b" to="c" fromLane="0" toLane="0" via=":j_1_0" tl="j" linkIndex="1" dir="r" state="o"/>
<connection from=":j_0" to="c" fromLane="0" toLane="0" dir="s" state="M"/>
<connection from=":j_1" to="c" fromLane="0" toLane="0" via=":j_2_0" dir="r" state="m"/>
<connection from=":j_2" to="c" fromLane="0" toLane="0" dir="r" state="M"/>
</net>"""
OVERPASS = '<edge id="o" from="p" to="q"><lane id="o_0" index="0" speed="9" length="80" shape="50,-40 50,40"/></edge>'
MINOR_CROSSING = """<edge id=":j_w0" function="walkingarea">
  <lane id=":j_w0_0" index="0" allow="pedestrian" speed="1" length="2" shape="-9,-4 -5,-4 -5,-2"/></edge>
<edge id=":j_c0" function="crossing" crossingEdges="a">
  <lane id=":j_c0_0" index="0" allow="pedestrian" speed="1" length="4" shape="-7,-2 -7,2"/></edge>
<connection from=":j_w0" to=":j_c0" fromLane="0" toLane="0" dir="s" state="m"/>"""


@pytest.fixture
def read(tmp_path):
    def changed(old="", new="", additional=None, pack=bytes):
        assert old in NETWORK
        (tmp_path / "n.xml").write_bytes(pack(NETWORK.replace(old, new).encode()))
        (tmp_path / "more.xml").write_text(f"<additional>{additional or ''}</additional>", encoding="utf-8")
        return read_network(tmp_path / "n.xml", [tmp_path / "more.xml"])

    return changed


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_lanes_connections_priorities_and_signals_are_read(read, pack):
    network = read(pack=pack)
    straight, turn = network.junctions[0].connections
    assert [(road.name, [lane.speed for lane in road.lanes]) for road in network.roads] == [
        ("a", [14]),
        ("b", [8]),
        ("c", [14]),
    ]
    assert network.roads[1].lanes[0].allow == {"bus"}
    assert [(each.name, each.width) for each in network.pavements] == [("a_0", 2)]
    assert (straight.from_lane, list(straight.yields_to), straight.wait_at, straight.link) == (0, [], None, 0)
    assert (turn.from_road, turn.to_road, list(turn.yields_to), turn.wait_at, turn.link) == (1, 2, [0], 3, 1)
    assert turn.path.shape[[0, -1]].tolist() == [[0, -5], [5, 0]]
    assert network.signals[0].phases == [(20, "Gg"), (9, "rr")]
    assert network.notes == []


def test_a_depart_lane_counts_pavements_and_closed_lanes(read, tmp_path):
    lanes = "".join(
        f'<lane id="d_{index}" index="{index}" {access} speed="9" length="50" shape="0,{index + 9} 50,{index + 9}"/>'
        for index, access in enumerate(['allow="pedestrian"', 'disallow="all"', "", ""])
    )
    network = read("<tlLogic", f'<edge id="d" from="p" to="q">{lanes}</edge><tlLogic')
    trips = "".join(f'<trip id="{lane}" depart="0" from="d" to="d" departLane="{lane}"/>' for lane in (2, 3))
    (tmp_path / "r.xml").write_text(f"<routes>{trips}</routes>", encoding="utf-8")
    assert [trip.depart_lane for trip in read_demand(network, [tmp_path / "r.xml"]).trips] == [0, 1]


def test_an_additional_file_replaces_a_program_or_only_its_offset(read):
    (new,) = read(additional='<tlLogic id="j" programID="1"><phase duration="5" state="GG"/></tlLogic>').signals
    (shifted,) = read(additional='<tlLogic id="j" programID="0" offset="7"/>').signals
    assert (new.phases, new.offset) == ([(5, "GG")], 0)
    assert (shifted.phases, shifted.offset) == ([(20, "Gg"), (9, "rr")], 7)


def test_a_file_may_be_one_program_with_nothing_round_it(read, tmp_path):
    read()
    (tmp_path / "bare.xml").write_text('<tlLogic id="j"><phase duration="5" state="GG"/></tlLogic>', encoding="utf-8")
    assert read_network(tmp_path / "n.xml", [tmp_path / "bare.xml"]).signals[0].phases == [(5, "GG")]


def test_a_railway_is_left_out_and_its_level_crossing_is_open(tmp_path):
    text = NETWORK.replace('allow="bus"', 'allow="rail"').replace('id="b" from', 'id="b" bidi="-b" from')
    text = re.sub("<tlLogic.*</tlLogic>", "", text, flags=re.S).replace("traffic_light", "rail_crossing")
    (tmp_path / "n.xml").write_text(text, encoding="utf-8")
    network = read_network(tmp_path / "n.xml")
    assert [road.name for road in network.roads] == ["a", "c"]
    assert [way.signal for way in network.junctions[0].connections] == [-1]
    assert "always open" in network.notes[0] and "railways and waterways are left out (b)" in network.notes[1]


def test_a_signal_that_is_switched_off_leaves_the_right_of_way(read):
    network = read(additional='<tlLogic id="j" type="static" programID="off"/>')
    assert [(way.signal, list(way.yields_to)) for way in network.junctions[0].connections] == [(-1, []), (-1, [0])]
    assert not network.signals


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ('type="static"', 'type="delay_based"', "delay_based"),
        ('allow="bus"', 'allow="bus" changeLeft="bus"', "changeLeft"),
        ('state="O"', 'state="O" keepClear="0"', "keepClear"),
        ("</net>", "<novelty/></net>", "novelty"),
        ('speed="8" length="95"', 'speed="8" length="1"', "`length` below 5 m"),
        ('speed="9" length="10"', 'speed="9" length="90"', "connections are as long as their shapes"),
        ("<tlLogic", f"{OVERPASS}<tlLogic", "bridges"),
        ("</net>", f"{MINOR_CROSSING}</net>", "no `priority`"),
        ('allow="bus"', 'disallow="truck,bus"', "`truck,bus` is no vehicle class"),
        ('allow="bus"', 'allow="bus Taxi"', "`Taxi` is no vehicle class"),
        ('<phase duration="9"', '<Phase duration="9"', "the element `Phase` is not read (line 11: tlLogic 'j')"),
        ('duration="9"', 'duration="9" mindur="5"', "`mindur` of a `phase`"),
        ('offset="0"', 'Offset="5"', "`Offset` of a `tlLogic`"),
    ],
)
def test_what_is_not_simulated_is_named(read, old, new, word):
    (note,) = read(old, new).notes
    assert note.startswith("n.xml: ")
    assert word in note


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"old": 'type="static"', "new": 'type="NEMA"'}, "`NEMA` are not supported"),
        ({"old": 'duration="9"', "new": 'duration="9" next="0"'}, "`next`"),
        ({"old": 'id="c" from', "new": 'id="c" bidi="a" from'}, "`bidi`"),
        ({"old": 'speed="8"', "new": 'speed="fast"'}, "line 9: edge 'b'"),
        ({"old": "0,-100 0,-5", "new": "nan,-100 0,-5"}, "not a number"),
        ({"old": "</net>", "new": ""}, "not valid XML.*cut short"),
        ({"pack": lambda data: data.replace(b'id="b"', 'id="Süd"'.encode("cp1252"))}, "line 9 is not UTF-8"),
        ({"old": 'id="b"', "new": "id=\N{LEFT DOUBLE QUOTATION MARK}b"}, "not valid XML.*line 9, column 9$"),
        ({"additional": '<WAUT id="w"/>'}, "more.xml: line 1: WAUT"),
        ({"additional": '<tlLogic id="k"/>'}, "no such signal"),
        ({"additional": '<tlLogic id="j" programID="other" offset="7"/>'}, "its programID is not '0'"),
    ],
)
def test_what_would_give_wrong_results_is_refused(read, change, message):
    with pytest.raises(TrafficError, match=message):
        read(**change)


def test_a_run_of_the_release_goes_on_with_the_bridges_that_it_found(read, tmp_path):
    """Roads that a short one joins are on one level. The release took them for a bridge, and numbered by that."""
    ramp = '<edge id="p" from="j" to="p"><lane id="p_0" index="0" speed="9" length="9" shape="50,-50 50,-41"/></edge>'
    assert read("<tlLogic", f"{OVERPASS}{ramp}<tlLogic").bridges == []
    assert len(network_in(tmp_path / "n.xml", (), 0, as_released=True).bridges) == 1
