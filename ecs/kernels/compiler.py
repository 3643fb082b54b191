"""Compiling a processor, or finding it in the cache."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ecs.elements.name import Name
from ecs.elements.schema import Schema
from ecs.execution.stages import CallFrame
from ecs.jit.compiling.copies import Mode
from ecs.jit.compiling.dependency_hash import DependencyHash, uses_prange
from ecs.jit.compiling.findings import Notice, unseeded_draws
from ecs.jit.kernel import Kernel, with_options
from ecs.jit.values.types import RefType
from ecs.kernels.diagnostics import short_errors
from ecs.kernels.processor import Processor
from ecs.parameters.parameter import Grain
from ecs.parameters.source import SweepSource

ABSENT_OPTIONAL = re.compile(r"expected .*?(\w+)#\w+\]*, got None")


@dataclass(frozen=True)
class Compiled:
    address: int
    uses_threads: bool  # It has a `prange` of its own.
    dependencies: DependencyHash
    kernel: Kernel
    notices: list[Notice]

    def restore(self, error: BaseException) -> BaseException:
        """The exception as its user would know it. A cached class from `__main__` comes back as a mere copy."""
        if isinstance(error, TypeError) and (absent := ABSENT_OPTIONAL.fullmatch(str(error))):
            return TypeError(f"an optional {absent[1]} is absent here; test it with `is not None` first")
        for cls in self.dependencies.classes:
            if (
                issubclass(cls, BaseException)
                and cls.__qualname__ == type(error).__qualname__
                and not isinstance(error, cls)
            ):
                return cls(*error.args)
        return error


_known: WeakKeyDictionary[Processor, dict[object, Compiled]] = WeakKeyDictionary()


def compile_processor(processor: Processor, schemas: Mapping[type, Schema], debug: bool, threads: bool) -> Compiled:
    """`schemas` holds the types of the resources' present arrays. Raises `CompileError`."""
    known = _known.setdefault(processor, {})
    variant = debug, threads, *(schema.signature for schema in schemas.values())
    if variant not in known or not known[variant].dependencies.is_current():
        known[variant] = _compile(processor, schemas, debug, threads)
    for notice in known[variant].notices:
        notice.warn()
    return known[variant]


def warn_of_python(processor: Processor) -> None:
    """The warnings that apply to a processor that is not compiled."""
    for notice in unseeded_draws(processor.python_function):
        notice.warn()


def _compile(processor: Processor, schemas: Mapping[type, Schema], debug: bool, threads: bool) -> Compiled:
    runs_once = processor.grain is Grain.STEP
    # Commands, messages and deposits are recorded in order, so a function that takes them keeps to one thread.
    in_order = processor.records_commands or any(each.records_in_order for each in processor.parameters)
    threads = threads and runs_once and processor.parallel and not in_order
    with short_errors(processor):
        parallel = threads and uses_prange(processor.python_function)
        function = with_options(processor.function, forceinline=not runs_once, parallel=parallel)
        chunk_filter = processor.chunk_filter and with_options(processor.chunk_filter)
        threads = threads and DependencyHash(function, chunk_filter).uses_prange
        sweep = SweepSource(processor, schemas, debug, has_prange=threads).write(function, chunk_filter)
        mode = Mode(threads=threads, boundscheck=debug, checked=processor.checked)
        kernel = Kernel(sweep, {"no_cpython_wrapper": True}, mode)
        address = kernel.address(RefType(CallFrame._schema_, writable=True))
    for text in kernel.dependencies.strings:  # Cached code stores a name's id without ever meeting its text.
        Name(text)
    draws = (notice for each in kernel.dependencies.functions for notice in unseeded_draws(each))
    return Compiled(address, threads, kernel.dependencies, kernel, [*kernel.notices, *draws])
