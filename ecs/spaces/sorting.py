"""A stable sort of f32s."""

from ecs.jit.kernel import helper, inlined
from ecs.jit.primitives import fill_bytes, load_i32, load_i64, store_i32, store_i64

FEW = 24  # Insertion is the quicker way to sort this many.
DIGITS, RADIX = 4, 256
TALLY_BYTES = 4 * DIGITS * RADIX


@inlined
def sort_bytes(count: int) -> int:
    """The scratch memory that `sort_floats` needs."""
    return 16 * count + TALLY_BYTES


@inlined
def _keyed(floats: int, position: int) -> int:
    bits = load_i32(floats + 4 * position)
    return (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | position


@inlined
def _tally(tallies: int, digit: int, word: int) -> int:
    byte = (word >> (32 + 8 * digit)) + (RADIX // 2 if digit == DIGITS - 1 else 0) & RADIX - 1
    return tallies + 4 * (RADIX * digit + byte)


@helper
def sort_floats(floats: int, count: int, scratch: int) -> int:
    """Give the address of `count` i64s in `scratch`, whose low halves are the floats' positions in rising order."""
    words, spare, tallies = scratch, scratch + 8 * count, scratch + 16 * count
    if count <= FEW:
        for position in range(count):
            word, place = _keyed(floats, position), position
            while place and load_i64(words + 8 * place - 8) > word:
                store_i64(words + 8 * place, load_i64(words + 8 * place - 8))
                place -= 1
            store_i64(words + 8 * place, word)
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
