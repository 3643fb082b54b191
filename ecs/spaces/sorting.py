"""A stable sort of f32s."""

import math

from ecs.jit.instructions.lanes import from_bits, load_f32
from ecs.jit.instructions.primitives import fill_bytes, load_i32, load_i64, store_i32, store_i64
from ecs.jit.kernel import helper, inlined

FEW = 24  # Insertion is the quicker way to sort this many.
DIGITS, RADIX = 4, 256
TALLY_BYTES = 4 * DIGITS * RADIX


@inlined
def sort_bytes(count: int) -> int:
    """The scratch memory that `sort_floats` needs."""
    return 16 * count + TALLY_BYTES


@inlined
def _keyed(floats: int, position: int) -> int:
    return _ordered(load_i32(floats + 4 * position)) << 32 | position


@inlined
def _tally(tallies: int, digit: int, word: int) -> int:
    byte = (word >> (32 + 8 * digit)) + (RADIX // 2 if digit == DIGITS - 1 else 0) & RADIX - 1
    return tallies + 4 * (RADIX * digit + byte)


@inlined
def _insert(words: int, place: int, word: int) -> None:
    while place and load_i64(words + 8 * place - 8) > word:
        store_i64(words + 8 * place, load_i64(words + 8 * place - 8))
        place -= 1
    store_i64(words + 8 * place, word)


@inlined
def _ordered(bits: int) -> int:
    """From the bits of an f32 to an integer that is in the same order, and back."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)


@inlined
def _sort_evenly_spread(floats: int, count: int, words: int, tallies: int) -> bool:
    """Deal them into buckets of one width, and finish by insertion. It gives up if any bucket gets more than a few."""
    least = most = _ordered(load_i32(floats))
    for position in range(count):
        key = _ordered(load_i32(floats + 4 * position))
        least, most = min(least, key), max(most, key)
    low = from_bits(_ordered(least)) * 1.0
    width = from_bits(_ordered(most)) - low
    if not 0 < width < math.inf:
        return False
    scale, taken, fullest, places = (count - 1) / width, 0, 0, tallies + 4 * count
    fill_bytes(tallies, 0, 4 * count)
    for position in range(count):
        store_i32(places + 4 * position, int((load_f32(floats + 4 * position) - low) * scale))
    for position in range(count):
        tally = tallies + 4 * load_i32(places + 4 * position)
        store_i32(tally, load_i32(tally) + 1)
    for bucket in range(count):
        these = load_i32(tallies + 4 * bucket)
        store_i32(tallies + 4 * bucket, taken)
        taken, fullest = taken + these, max(fullest, these)
    if fullest > FEW:
        return False
    for position in range(count):
        tally, word = tallies + 4 * load_i32(places + 4 * position), _keyed(floats, position)
        place = load_i32(tally)
        store_i32(tally, place + 1)
        store_i64(words + 8 * place, word)
    # Few buckets hold more than three. Two passes of exchanges, with no branch to guess, put the others in order.
    for _ in range(2):
        greatest = load_i64(words)
        for place in range(1, count):
            word = load_i64(words + 8 * place)
            store_i64(words + 8 * place - 8, min(word, greatest))
            greatest = max(word, greatest)
        store_i64(words + 8 * count - 8, greatest)
    for place in range(1, count):
        if load_i64(words + 8 * place - 8) > load_i64(words + 8 * place):
            _insert(words, place, load_i64(words + 8 * place))
    return True


@helper
def sort_floats(floats: int, count: int, scratch: int) -> int:
    """Give the address of `count` i64s in `scratch`, whose low halves are the floats' positions in rising order."""
    words, spare, tallies = scratch, scratch + 8 * count, scratch + 16 * count
    if count <= FEW:
        for position in range(count):
            _insert(words, position, _keyed(floats, position))
        return words
    if _sort_evenly_spread(floats, count, words, spare):
        return words
    fill_bytes(tallies, 0, TALLY_BYTES)
    for position in range(count):
        word = _keyed(floats, position)
        store_i64(words + 8 * position, word)
        for digit in range(DIGITS):
            tally = _tally(tallies, digit, word)
            store_i32(tally, load_i32(tally) + 1)
    for digit in range(DIGITS):
        if load_i32(_tally(tallies, digit, load_i64(words))) == count:
            continue
        total = 0
        for byte in range(RADIX * digit, RADIX * (digit + 1)):
            these = load_i32(tallies + 4 * byte)
            store_i32(tallies + 4 * byte, total)
            total += these
        for position in range(count):
            word = load_i64(words + 8 * position)
            tally = _tally(tallies, digit, word)
            place = load_i32(tally)
            store_i32(tally, place + 1)
            store_i64(spare + 8 * place, word)
        words, spare = spare, words
    return words


@inlined
def sorted_position(order: int, rank: int) -> int:
    return load_i64(order + 8 * rank) & 0xFFFFFFFF
