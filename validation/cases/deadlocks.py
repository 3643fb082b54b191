"""Places where other simulators freeze."""

from shapely import Point, box
from shapely.affinity import rotate

from systems.crowd.walking.models import find_model
from validation.case import Outcome, failure
from validation.venues import bottleneck, scenario, standing_at, time_to_empty, two_rooms


def _within(times: list[float], limit: float) -> Outcome:
    worst = max(times)
    return Outcome(worst < limit, f"out in {worst:.0f} s" if worst < float("inf") else "stalled")


@failure("Two people head-on on one line, in corridors of 0.6, 0.9 and 4.1 m", "Both get through")
def head_on(model: str) -> Outcome:
    times = []
    for width in (0.6, 0.9, 4.1):
        east, west = standing_at((2, width / 2), exit="1"), standing_at((18, width / 2), exit="0")
        exits = [box(0, 0, 1, width), box(19, 0, 20, width)]
        times.append(time_to_empty(scenario(box(0, 0, 20, width), exits, east, west, model=model)))
    return _within(times, 25)


@failure("Two mirror images at a 0.6 m door, side by side and face to face", "Both get through")
def mirror_images(model: str) -> Outcome:
    plan, exits = two_rooms(0.6)
    beside = scenario(plan, exits[:1], standing_at((-2, 1), (2, 1)), model=model)
    facing = scenario(plan, exits, standing_at((0, 2), exit="0"), standing_at((0, -2.3), exit="1"), model=model)
    return _within([time_to_empty(beside), time_to_empty(facing)], 20)


@failure("60 people at doors of 0.6 and 0.8 m", "No arch lasts 10 s")
def arches(model: str) -> Outcome:
    return _within([time_to_empty(bottleneck(width, 60, model=model, stall_time=10)) for width in (0.6, 0.8)], 130)


@failure("Two crowds of 20 meet in doors of 0.6 and 1 m", "All get through")
def counterflow_at_a_door(model: str) -> Outcome:
    south = {"count": 20, "area": box(-4, 1, 4, 4), "exit": "0"}
    north = {"count": 20, "area": box(-4, -4, 4, -1), "exit": "1"}
    venues = [scenario(*two_rooms(width), south, north, model=model, stall_time=20) for width in (0.6, 1.0)]
    return _within([time_to_empty(venue) for venue in venues], 200)


@failure("Two crowds of 60 meet in a 2 m corridor at 2 people/m²", "All get through")
def counterflow_in_a_corridor(model: str) -> Outcome:
    east, west = {"count": 60, "area": box(5, 0, 20, 2)}, {"count": 60, "area": box(20, 0, 35, 2)}
    exits, groups = [box(39, 0, 40, 2), box(0, 0, 1, 2)], [east | {"exit": "0"}, west | {"exit": "1"}]
    return _within([time_to_empty(scenario(box(0, 0, 40, 2), exits, *groups, model=model, stall_time=20))], 300)


@failure("Four crowds of 40 cross at a junction of 3 m corridors", "All get through")
def junction(model: str) -> Outcome:
    plan = box(-15, -1.5, 15, 1.5) | box(-1.5, -15, 1.5, 15)
    exits = [rotate(box(14, -2, 15, 2), 90 * turn, (0, 0)) for turn in range(4)]
    starts = [rotate(box(-13, -2, -3, 2), 90 * turn, (0, 0)) for turn in range(4)]
    groups = [{"count": 40, "area": area, "exit": str(turn)} for turn, area in enumerate(starts)]
    return _within([time_to_empty(scenario(plan, exits, *groups, model=model, seed=1, stall_time=20))], 200)


@failure("A lone walker off the axis of a passage; a round pillar dead ahead", "Arrives")
def lone_walker(model: str) -> Outcome:
    half = find_model(model).radius + 0.1
    plan = (box(0, 0, 12, 6.1) - Point(6, 3.05).buffer(1)) | box(12, 3.05 - half, 16, 3.05 + half)
    starts = [(1, 3.05), (1, 0.3), (0.01, 0.01)]
    venues = [scenario(plan, [box(15, 0, 16, 6)], standing_at(start), model=model) for start in starts]
    return _within([time_to_empty(venue) for venue in venues], 15)


@failure("A 3 m corridor with 100 people ends in a 0.8 m door", "Nobody is left in the corners")
def corners_beside_a_door(model: str) -> Outcome:
    plan, group = box(0, 0, 15, 3) | box(15, 1.1, 17, 1.9), {"count": 100, "area": box(0, 0, 15, 3)}
    return _within([time_to_empty(scenario(plan, [box(16, 0, 17, 3)], group, model=model, stall_time=20))], 130)


@failure("Two people on one point; 150 on one point", "They part and leave; no NaN")
def one_point(model: str) -> Outcome:
    groups = [standing_at(*[(5, 5)] * count) for count in (2, 150)]
    venues = [scenario(box(0, 0, 20, 10), [box(19, 0, 20, 10)], group, model=model) for group in groups]
    return _within([time_to_empty(venue) for venue in venues], 90)
