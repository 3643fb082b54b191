"""One question put to a space. Its answer comes in batches, into memory on the stack of whoever asks."""

import math

from ecs.elements.addresses import record_at
from ecs.elements.entity import Entity
from ecs.elements.fields import f32, f64, i32, i64
from ecs.elements.state import Struct
from ecs.jit.instructions.lanes import LANES, as_f32
from ecs.jit.kernel import helper, inlined
from ecs.spaces.geometry import folded, is_finite
from ecs.spaces.index import SMALL_ARENA, SpaceIndex, find_arena
from ecs.spaces.numbers import read_integer
from ecs.storage.rows import is_alive, locate, place_of
from ecs.storage.tables import ABSENT, Tables

BATCH = SMALL_ARENA  # `within` pauses once it has found this many.
FOUND = 128  # The entries found, as i32, start this far after a `Search`.
SEARCH_BYTES = FOUND + 4 * (BATCH + 2 * LANES)


class Search(Struct):
    given_x: f64
    given_y: f64
    given_z: f64
    x: f32  # The same, folded into a wrapped space.
    y: f32
    z: f32
    radius: f32
    viewer: Entity
    forecast: i64  # The address of one, or zero.
    arena: i64
    wanted: i64  # For `nearest`, how many more. For `within`, zero to count them and list none.
    resume: i64  # Zero at first. Then an entry for `within`, and a rank for `nearest`.
    strip: i32
    has_arena: bool  # If not, the viewer's is looked up.
    is_done: bool
    is_vast: bool
    wraps: bool  # Whether an offset to an entry that was found may cross the seam.


class SpaceError(ValueError):
    """Raised with a message, and then the index and the serial of the entity that it is about."""

    def __str__(self) -> str:
        message, index, serial = self.args
        return message.format(Entity(index, serial) if index else "the caller")


@helper
def _refuse(search: Search) -> None:
    index, serial = search.viewer.index, search.viewer.serial
    if not is_finite(search.x, search.y, search.z):
        raise SpaceError("{} searched a space from a point that is not a finite f32", index, serial)
    raise SpaceError("{} searched a space with a radius that is not a number", index, serial)


@helper
def _locate_arena(index: SpaceIndex, search: Search) -> int:
    stored = locate(record_at(Tables, index.tables), index.arena_element, search.viewer, True)
    if stored <= 0:
        raise SpaceError(
            "{} is in no arena, and searched a space that keeps arenas apart. Give it the space's `apart` fragment, "
            "or search as another entity with `space.of(entity)`.",
            search.viewer.index,
            search.viewer.serial,
        )
    return stored


@inlined
def _look_up_arena(index: SpaceIndex, search: Search) -> None:
    tables, stored = record_at(Tables, index.tables), 0
    if is_alive(tables, search.viewer):
        slot = tables.slots[search.viewer.index]
        place = place_of(tables, tables.chunks[slot.chunk].archetype, index.arena_element)
        if place.offset != ABSENT and not place.mask:
            stored = tables.chunks[slot.chunk].address + place.offset + slot.row * index.arena_format.size
    search.arena, search.has_arena = read_integer(index.arena_format, stored or _locate_arena(index, search)), True


@inlined
def begin(index: SpaceIndex, search: Search) -> int:
    """Check the question, and give the number of the arena to search, or NOWHERE."""
    search.is_done, search.wraps = True, index.wraps
    search.x, search.y, search.z = as_f32(search.given_x), as_f32(search.given_y), as_f32(search.given_z)
    if index.wraps:
        search.x, search.y = folded(search.given_x, index.x.period), folded(search.given_y, index.y.period)
        search.z = folded(search.given_z, index.z.period)
    if not is_finite(search.x, search.y, search.z) or math.isnan(search.radius):
        _refuse(search)
    if index.is_apart and not search.has_arena:
        _look_up_arena(index, search)
    return find_arena(index, search.arena)
