"""Bringing an index up to date with the world."""

from ecs.elements.addresses import record_at
from ecs.jit.kernel import entry
from ecs.spaces.building import IDLE, build_part, next_phase
from ecs.spaces.index import SpaceIndex
from ecs.spaces.live import note_homes
from ecs.spaces.members import NEW_MEMBERS, UNCHANGED, Members, list_members, survey
from ecs.storage.tables import Tables

READY, NEEDS_ROOM, HAS_STRAYS = 0, 1, 2


@entry
def refresh(index_address: int) -> int:
    index = record_at(SpaceIndex, index_address)
    tables, members = record_at(Tables, index.tables), record_at(Members, index.members)
    change = survey(tables, members)
    if change == UNCHANGED:
        return READY
    list_members(tables, members)
    known, members.known = members.known, NEW_MEMBERS  # Unless this build is finished.
    if members.count > index.room or (index.is_live and tables.slot_count > index.slot_room):
        return NEEDS_ROOM
    index.count, index.regroups, index.phase = members.count, change == NEW_MEMBERS, IDLE
    while next_phase(index, members, 1):
        for part in range(index.parts):
            build_part(index_address, part)
    if index.has_strays:
        return HAS_STRAYS
    if index.is_live:
        note_homes(index)
    members.known = known
    return READY
