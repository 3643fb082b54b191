"""The examples in examples/agent_models, beside Mesa and mpe2."""

from collections.abc import Iterator

from benchmarks.results import Result


def measure() -> Iterator[Result]:
    from benchmarks.agents import arenas, comparison

    yield from comparison.measure()
    yield arenas.measure()
