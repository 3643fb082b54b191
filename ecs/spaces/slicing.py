"""Choosing where to cut a large arena, from a sample of its points."""

import math

from ecs.jit.instructions.lanes import LANES, bits_of, from_bits, least_bits, load_f32, load_floats, store_f32
from ecs.jit.instructions.primitives import mix
from ecs.jit.kernel import helper, inlined
from ecs.spaces.geometry import first_lanes
from ecs.spaces.index import LEAST_STRIP, Slicing, SpaceIndex
from ecs.spaces.sorting import sort_floats, sorted_position

PROBES = 31
# With these heights, in mean spacings, a search for ten neighbours tests under sixteen entries in each strip. Among
# random points the median distance to the nearest is 0.47 spacings on a plane, and 0.55 in a volume.
HEIGHT_IN_2D, HEIGHT_IN_3D = 3.3 / 0.47, 2.4 / 0.55
DENSEST_SAMPLE = 2  # As a `sample_shift`.


@inlined
def sample_shift(count: int) -> int:
    return DENSEST_SAMPLE + (count >= 2**10) + (count >= 2**11) + (count >= 2**13)


@inlined
def sampled_member(sample: int, shift: int) -> int:
    """One from each run of members. Always taking the first would see only one edge of a lattice."""
    return (sample << shift) + (mix(0, sample) & (1 << shift) - 1)


@inlined
def sample_column(index: SpaceIndex, slicing: Slicing, axis: int) -> int:
    return index.samples + axis * index.capacity + 4 * slicing.first_sample


@helper
def _natural_height(index: SpaceIndex, slicing: Slicing, count: int, scratch: int) -> float:
    """It follows the density that a typical point sees, whatever the empty space between clusters."""
    xs, ys, zs = sample_column(index, slicing, 0), sample_column(index, slicing, 1), sample_column(index, slicing, 2)
    for probe in range(PROBES):
        at, least = 4 * (probe * count // PROBES), bits_of(math.inf)
        for start in range(0, count, LANES):
            dx, dy = load_floats(xs + 4 * start) - load_f32(xs + at), load_floats(ys + 4 * start) - load_f32(ys + at)
            dz = load_floats(zs + 4 * start) - load_f32(zs + at)
            near = dx * dx + dy * dy + dz * dz
            nearer = (near > 0) & (near < from_bits(least)) & first_lanes(count - start)
            if nearer:
                least = least_bits(near, nearer)
        store_f32(scratch + 4 * probe, from_bits(least))
    order = sort_floats(scratch, PROBES, scratch + 4 * PROBES)
    median = math.sqrt(load_f32(scratch + 4 * sorted_position(order, PROBES // 2)) * 1.0)
    if not index.has_z:
        return HEIGHT_IN_2D * median / math.sqrt(1 << slicing.sample_shift)
    return HEIGHT_IN_3D * median / (1.6, 2.0, 2.5, 3.2)[slicing.sample_shift - DENSEST_SAMPLE]  # Cube roots.


@helper
def _cut(values: int, order: int, count: int, height: float, edges: int) -> int:
    """Write the edges of slices that are at least this high and hold two samples each. Gives how many there are."""
    slices, last = 1, 0
    for rank in range(count):
        value = load_f32(values + 4 * sorted_position(order, rank))
        if rank >= last + 2 and value * 1.0 - load_f32(values + 4 * sorted_position(order, last)) >= height:
            store_f32(edges + 4 * slices, value)
            slices, last = slices + 1, rank
    for post in range(1, (slices + LANES - 1) >> 4):
        store_f32(edges + 4 * (slices + post - 1), load_f32(edges + 4 * LANES * post))
    return slices


@helper
def plan_slices(index: SpaceIndex, slicing: Slicing, members: int, scratch: int) -> None:
    count = members >> slicing.sample_shift
    height = index.cell or _natural_height(index, slicing, count, scratch)
    slicing.y_edges = index.edges + 4 * slicing.first_sample
    slicing.z_edges = slicing.y_edges + index.capacity
    ys, zs = sample_column(index, slicing, 1), sample_column(index, slicing, 2)
    by_y = sort_floats(ys, count, scratch)
    by_z = sort_floats(zs, count, scratch + 16 * count) if index.has_z else 0
    while True:
        slicing.strip_count = _cut(ys, by_y, count, height, slicing.y_edges)
        slicing.slab_count = _cut(zs, by_z, count, height, slicing.z_edges) if index.has_z else 1
        if slicing.strip_count * slicing.slab_count * LEAST_STRIP <= members:
            break
        height *= 1.4
    slicing.slack, slicing.drift = (height if height < math.inf else 0.0), 0.0
