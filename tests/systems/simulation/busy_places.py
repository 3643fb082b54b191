"""Two scenarios that use every feature between them, since floors and roads cannot be in one."""

from shapely import LineString, box

from tests.systems.results.runs import station

OUTPUT = {"fps": 2, "report": False}


def busy_station(folder):
    return station(**OUTPUT)


def busy_street(folder):
    from tests.systems.streets import street  # It skips the test without sumolib.

    return street(
        folder,
        exits=[{"name": "north", "area": box(8, 3.2, 10, 6.2), "max_flow": 0.4}],
        stages=[{"name": "kiosk", "area": box(-7, -6.2, -5, -5), "wait": {"min": 1, "max": 2}, "capacity": 2}],
        groups=[{"name": "walkers", "count": 12, "rate": 1, "area": box(-12, -6.2, -8, -3.2), "journey": ["kiosk"]}],
        lines=[{"name": "pavement", "line": LineString([(-4, -6.2), (-4, -3.2)])}],
        areas=[{"name": "kerb", "area": box(-2, -6.2, 2, -3.2)}],
        output=OUTPUT,
    )
