"""The storage of buffers: one entity's slot, many at once, and what a processor sees of one."""

from ecs.storage.buffers.batches import duplicate_blocks, heap_bytes, read_slots, release_with, write_slots

__all__ = ["duplicate_blocks", "heap_bytes", "read_slots", "release_with", "write_slots"]
