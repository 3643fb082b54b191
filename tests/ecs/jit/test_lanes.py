"""Vector primitives mean the same on a machine that has no instruction to pack lanes."""

PROGRAM = """
import numpy as np

import ecs
from ecs.elements.addresses import address_of
from ecs.jit.instructions.lanes import count_bits, least_bits, list_lanes, load_floats, rounded

def chosen(values, out):
    lanes = load_floats(address_of(values))
    mask = rounded(lanes * 0.5) <= 2
    list_lanes(address_of(out), 100, mask)
    return count_bits(mask), least_bits(lanes, ~mask)

compiled, out = ecs.kernel(chosen), np.zeros(16, np.int32)
for values in np.random.default_rng(0).integers(0, 12, (200, 16)).astype(np.float32):
    for function in (chosen, compiled):
        count, least = function(values, out)
        assert out[:count].tolist() == (100 + np.flatnonzero(values <= 5)).tolist()
        assert least == values[values > 5].view(np.int32).min(initial=2**31 - 1)
print("ok")
"""


def test_on_the_plainest_processor(run_python):
    assert run_python(PROGRAM, NUMBA_CPU_NAME="generic") == "ok\n"
