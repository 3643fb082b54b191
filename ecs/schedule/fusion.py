"""Which processors can run one after another on a chunk while it is in cache."""

from collections.abc import Iterable, Iterator, Sequence

from ecs.elements.kinds import Element, stored_bytes
from ecs.jit.kernel import JIT_IS_OFF
from ecs.kernels.processor import Processor
from ecs.parameters.elements import SingleParameter
from ecs.parameters.parameter import Grain
from ecs.storage.layout import ALIGNMENT

STRIP_BYTES = (
    8192  # Measured: from 4 to 16 KB are alike. Less pays for more calls, and more leaves the first-level cache.
)


def barrier(processor: Processor) -> str | None:
    """Why a processor has to run alone, or None if it touches only its own chunk."""
    if not processor.compiled or JIT_IS_OFF:
        return "runs as Python"
    if processor.grain is Grain.STEP:
        return "runs once a step"
    for each in processor.parameters:
        if each.barrier:
            return each.barrier
    if processor.is_triggered:
        return "runs on chosen entities"
    if processor.order == "random":
        return "goes in a random order"
    return None if processor.parallel else "has parallel=False"


def streamed_columns(stage: Sequence[Processor]) -> set[type[Element]]:
    """The fragments whose columns a stage reads from end to end. Of a wide one it may use only a little."""
    parameters = (each for processor in stage if not processor.is_masked for each in processor.parameters)
    return {cls for each in parameters for cls in each.streamed if 0 < stored_bytes(cls) <= ALIGNMENT}


def strip_rows(stage: Sequence[Processor]) -> int:
    """How many rows a stage's processors can all run on before any moves on. Zero if they need whole chunks."""
    parameters = [each for processor in stage for each in processor.parameters]
    by_row = all(processor.grain is Grain.ENTITY and not processor.chunk_filter for processor in stage)
    if len(stage) == 1 or not by_row or any(isinstance(each, SingleParameter) and each.writable for each in parameters):
        return 0
    row_bytes = sum(map(stored_bytes, streamed_columns(stage)))
    return max(128, STRIP_BYTES // max(row_bytes, 1) // 64 * 64)


def fused(processors: Iterable[Processor], fuse: bool) -> Iterator[list[Processor]]:
    """Cut one phase's processors into stages."""
    stage: list[Processor] = []
    for processor in processors:
        if stage and (not fuse or barrier(processor) or barrier(stage[-1])):
            yield stage
            stage = []
        stage.append(processor)
    if stage:
        yield stage
