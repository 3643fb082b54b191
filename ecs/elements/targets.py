"""Telling `p.value.x = 1`, which must reach storage, from `v = p.value`, which must give a copy."""

import dis
from functools import lru_cache
from types import CodeType, FrameType


def leads_to_a_store(frame: FrameType) -> bool:
    """Whether the attribute or item that `frame` is reading begins the target of an assignment."""
    return frame.f_lasti in _reads_before_stores(frame.f_code)


@lru_cache(maxsize=1024)
def _reads_before_stores(code: CodeType) -> frozenset[int]:
    """A read qualifies if its text starts where a store's target does, and ends sooner."""
    spans = [((line, column), (end_line, end_column)) for line, end_line, column, end_column in code.co_positions()]
    stores = [
        spans[each.offset // 2] for each in dis.get_instructions(code) if each.opname in ("STORE_ATTR", "STORE_SUBSCR")
    ]
    ends = {start: end for start, end in stores if None not in (*start, *end)}
    return frozenset(2 * i for i, (start, end) in enumerate(spans) if start in ends and end < ends[start])
