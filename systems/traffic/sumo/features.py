"""What a SUMO network may hold that is not simulated as SUMO would, so that none of it goes unnamed."""

from xml.etree.ElementTree import Element

from systems.traffic.network.parts import TrafficError
from systems.traffic.sumo.classes import OFF_ROAD, unknown_classes
from systems.traffic.sumo.signals import ACTUATED, GAPS
from systems.traffic.sumo.xml_files import XmlNode

# `prohibition` is netconvert's input, and is already part of each junction's requests.
_READ = {"location", "type", "edge", "lane", "junction", "request", "connection", "prohibition", "roundabout", "param"}
_ELEMENTS = {
    "neigh": "nobody overtakes on the opposite lane (`neigh`)",
    "stopOffset": "vehicles stop at the lane's end, whatever its `stopOffset`",
    "restriction": "speed limits by vehicle class (`restriction`) are not applied",
    "preference": "routing `preference`s are not applied",
    "taz": "districts (`taz`) are not used",
}
_ATTRIBUTES = {
    "changeLeft": "bans on changing lanes (`changeLeft`, `changeRight`) are not obeyed",
    "changeRight": "bans on changing lanes (`changeLeft`, `changeRight`) are not obeyed",
    "acceleration": "an `acceleration` lane is driven as any other",
    "friction": "`friction` has no effect",
    "keepClear": "every junction is kept clear, whatever its `keepClear`",
    "indirect": "an `indirect` turn is made in one go",
    "linkIndex2": "a second signal inside a junction or on a crossing (`linkIndex2`) is not obeyed",
}
_OWN_RULES = {"condition", "assignment", "function", "earliestEnd", "latestEnd", "earlyTarget", "finalTarget"}
_IN_A_PROGRAM = {
    "tlLogic": {"id", "type", "programID", "offset"},
    "phase": {"duration", "state", "minDur", "maxDur", "name", "next", "vehext", "yellow", "red", *_OWN_RULES},
    "param": {"key", "value"},
}
_OF_NO_ACCOUNT = {"show-detectors", "file", "freq"}
_RAILWAY_JUNCTIONS = {"rail_signal", "rail_crossing"}
_JUNCTIONS = {"unregulated", "traffic_light_unregulated"}


def _may_be_driven(lane: Element) -> bool:
    return lane.get("disallow") != "all" and not set(lane.get("allow", "all").split()) <= OFF_ROAD


class Features:
    def __init__(self, file: str) -> None:
        self._file = file
        self._places: dict[str, list[str]] = {}
        self.unlit: set[str] = set()
        """The signals that connections may name, but that are switched off or a railway's."""

    def note(self, what: str, place: str, file: str | None = None) -> None:
        self._places.setdefault(f"{file or self._file}: {what}", []).append(place)

    def notes(self) -> list[str]:
        return [
            f"{what} ({places[0]}" + (f", and {len(places) - 1:,} more)" if len(places) > 1 else ")")
            for what, places in self._places.items()
        ]

    def see(self, node: XmlNode) -> None:
        """Look over one child of a network's root."""
        for part in node.iter():
            if part.tag not in _READ:
                self.note(_ELEMENTS.get(part.tag, f"the element `{part.tag[:60]}` is not read"), node.place)
            for name in sorted(part.attrib.keys() & _ATTRIBUTES.keys()):
                self.note(_ATTRIBUTES[name], node.place)
            for name in sorted(unknown_classes(part)):
                self.note(f"`{name[:60]}` is no vehicle class, so it opens or closes a lane to nobody", node.place)
        if node.tag == "edge" and node.get("bidi") and any(map(_may_be_driven, node.findall("lane"))):
            raise TrafficError("a road or tramway that is driven both ways (`bidi`) is not supported")
        if node.tag == "junction" and node.get("type") in _RAILWAY_JUNCTIONS:
            self.note("rail signals and level crossings are always open", node.place)
            self.unlit.add(node.attrib["id"])
        if node.tag == "junction" and node.get("type") in _JUNCTIONS:
            self.note("vehicles take turns at an unregulated junction, and do not pass through each other", node.place)

    def see_additional(self, node: XmlNode) -> None:
        """All else in such a file is for the reader of the demand to name."""
        if node.tag in ("WAUT", "wautJunction"):
            raise TrafficError("switching between signal programs is not supported")

    def see_program(self, node: XmlNode, file: str) -> None:
        """Look over a program that is in force."""
        kind = node.get("type", "static")
        if kind not in ("static", *ACTUATED):
            raise TrafficError(f"signals of type `{kind[:60]}` are not supported, only fixed-time and actuated ones")
        if kind == "delay_based":
            self.note("`delay_based` signals run as `actuated` ones", node.place, file)
        for part in (each for each in (node, *node) if each.tag not in _OWN_RULES):
            if part.tag not in _IN_A_PROGRAM:
                self.note(f"the element `{part.tag[:60]}` is not read", node.place, file)
                continue
            for name in sorted(part.attrib.keys() - _IN_A_PROGRAM[part.tag]):
                self.note(f"the attribute `{name[:60]}` of a `{part.tag}` is not read", node.place, file)
        given = {name for part in node for name in (part.tag, *part.attrib)} & _OWN_RULES
        given |= {part.get("key", "")[:60] for part in node.findall("param")} - {*GAPS, *_OF_NO_ACCOUNT}
        for name in sorted(given) if kind == "actuated" else ():
            self.note(f"`{name}` has no effect on an actuated signal", node.place, file)
        if any("next" in phase.attrib for phase in node.findall("phase")):
            raise TrafficError("phases that name their `next` are not supported")
