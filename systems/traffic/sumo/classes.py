"""SUMO's vehicle classes, and the lists of them that lanes and connections have."""

from xml.etree.ElementTree import Element

FORMER_NAMES = {
    "public_transport": "bus",
    "public_emergency": "emergency",
    "public_authority": "authority",
    "public_army": "army",
    "transport": "truck",
    "lightrail": "tram",
    "cityrail": "rail_urban",
    "rail_slow": "rail",
}
OFF_ROAD = frozenset(
    {"pedestrian", "wheelchair", "ship", "container", "cable_car", "aircraft", "drone", "subway", "cityrail"}
    | {"rail", "rail_urban", "rail_electric", "rail_fast", "rail_slow"}
)
"""Types of these classes may be defined, but their vehicles are left out."""
ON_ROAD = frozenset(
    {"passenger", "private", "hov", "evehicle", "custom1", "custom2", "ignoring", "authority", "army", "vip", "taxi"}
    | {"emergency", "delivery", "truck", "trailer", "bus", "coach", "motorcycle", "moped", "bicycle", "scooter", "tram"}
)


def unknown_classes(part: Element) -> set[str]:
    """The words in its `allow` and `disallow` that name no class."""
    given = f"{part.get('allow', '')} {part.get('disallow', '')}".split()
    return set(given).difference(ON_ROAD, OFF_ROAD, FORMER_NAMES, ["all"])


def spell_out_permissions(node: Element) -> None:
    """Rewrite `allow` and `disallow` for sumolib, which knows neither `allow="all"` nor what a former name means."""
    for part in node.iter():
        allow, disallow = (part.attrib.pop(name, "").split() for name in ("allow", "disallow"))
        # As in SUMO, `allow` wins where there are both.
        name, classes = ("allow", allow) if allow else ("disallow", disallow)
        if "all" in classes and name == "disallow":
            part.set(name, "all")
        elif classes and "all" not in classes:
            meant = {FORMER_NAMES.get(each, each) for each in classes}
            part.set(
                name, " ".join(sorted(meant | {old for old, new in FORMER_NAMES.items() if new in meant and not allow}))
            )
