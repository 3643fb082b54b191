"""What a driver sees of a roundabout on entering it."""

from ecs import i64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import TWO
from systems.traffic.driving.occupancy import Census, RoadIndex
from systems.traffic.network.tables import NONE, RoadTables, Track

# A driver who enters sees so many roads of a roundabout, which is all of most.
ROADS_IN_SIGHT = 5


@inlined
def joins_roundabout(roads: RoadTables, track: Track) -> bool:
    return track.target != NONE and roads.tracks[track.target].is_roundabout


@compiled
def is_held_up(census: Census, index: RoadIndex, roads: RoadTables, lane: int) -> bool:
    """Whether a queue has formed in any lane of a roundabout, from this lane's road on."""
    for _ in range(ROADS_IN_SIGHT):
        track = roads.tracks[lane]
        for each in range(lane - track.lane, lane - track.lane + track.lanes):
            first = index.bays[roads.tracks[each].last_stretch].first
            if first >= 0:
                head = census.cars[first]
                if head.motion.speed < TWO and head.gate.origin <= head.motion.distance:
                    return True
        for link in range(track.first_link, track.first_link + track.links):
            if joins_roundabout(roads, roads.tracks[link]):
                lane = i64(roads.tracks[link].target)
    return False
