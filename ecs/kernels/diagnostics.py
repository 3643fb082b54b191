"""Cutting Numba's pages of report down to the user's line and the reason."""

import dis
import inspect
import linecache
import re
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from ecs.errors import CompileError
from ecs.jit import internals
from ecs.jit.native import REFUSAL
from ecs.kernels.processor import Processor
from ecs.parameters.by_row.gather import GatherParameter

NOT_THE_USERS = (internals.NUMBA_FOLDER, str(Path(__file__).parents[1]), "<")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
HASH = re.compile(r"#[0-9a-f]{16}|_[0-9a-f]{16}\b")
PLACE = re.compile(r'File "(.+?)", line (\d+)|During: .* at (.+) \((\d+)\)|Raised from (.+) \((\d+)\)')
BOILERPLATE = ("Failed in ", "During: ", "Pass ")
LIBRARIES = tuple({sysconfig.get_path(each) for each in ("stdlib", "purelib", "platlib")})
READ_ONLY = "To change it, declare the parameter with Write[...]."
A_GATHER = (
    "{} is a Gather, which is a copy and cannot be written. To change each entity, take Write[...] of its fragment. "
    "To change another, use commands.set, or Write[Lookup[...]] with parallel=False."
)
A_LIBRARY = (
    "compiled code cannot call {}. Pass compiled=False to run this processor as plain Python, "
    "or make the call between steps and keep the result in a Resource."
)
A_LIST = (
    r"the global \1 is a list, which compiled code cannot use. Make it a tuple if it never changes. "
    "If it does, use an array in a Resource, or a Buffer, or pass compiled=False."
)
# Numba's words, and ours for them.
TRANSLATIONS = (
    (
        r"(?s).*(setitem\(readonly|[Cc]annot modify readonly|readonly output).*"
        r"|'NoneType' object has no attribute 'args'",  # What `+=` on a read-only array comes to.
        f"this array is read-only here. {READ_ONLY}",
    ),
    (r"(?s).*?use of a reflected list.*?assigned to variable '(\w+)' in globals.*", A_LIST),
    (r"(?s).*?Untyped global name '(\w+)': Cannot type (?:empty list|list element).*", A_LIST),
    (
        r"(?s).*?Unknown attribute '(\w+)' of type Module\(<module '(?!numpy|math|numba|ecs)([\w.]+)'.*",
        A_LIBRARY.format(r"\2.\1"),
    ),
    (
        r"(?s)No implementation of function.*?>>> (?:bool|not_|truth)\((?:OptionalType\()?Entity\b.*",
        "an Entity is neither true nor false. Write `entity.is_set` to test for a null handle, "
        "or `entity in lookup` to test that it is alive and has a fragment.",
    ),
    (
        r"(?s).*?Untyped global name '(\w+)'.*?<class 'function'>.*",
        r"\1 is plain Python. Decorate it with @numba.njit.",
    ),
    (
        r"(?s).*?Untyped global name '(\w+)'.*?<class '([\w.]+)'>.*",
        r"the global \1 is a \2, which compiled code cannot read. Use a number, a tuple or a Resource.",
    ),
    (
        r"(?s)The use of yield in a closure.*",
        "compiled code has no generator expressions or nested generators. Write a for loop, or put the expression in "
        "square brackets, as in sum([hit.damage for hit in hits]).",
    ),
    (
        r"(?s)(Use of unsupported opcode \(\w+\)).*",
        r"compiled code cannot do this (\1). Pass compiled=False for plain Python.",
    ),
    (r"(?s)No implementation of function.*?>>> ([^\n]*).*", r"compiled code has no \1."),
)


@contextmanager
def short_errors(processor: Processor) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Numba lets plain exceptions out too.
        report = COLOUR.sub("", str(error))
        filename, line = _place(error, report, processor)
        source = linecache.getline(filename, line).strip()
        reason = _library_call(report, processor) or _for_a_gather(_reason(report), source, processor)
        place = f'  File "{filename}", line {line}\n    {source}'.rstrip()
        short = CompileError(f"processor {processor.name!r} does not compile: {reason}\n{place}")
        short.report = report  # type: ignore[attr-defined]
        raise short from None


def _reason(report: str) -> str:
    if REFUSAL in report:
        return HASH.sub("", report.partition(REFUSAL)[2].splitlines()[0])
    text = "\n".join(line for line in report.splitlines() if line.strip() and not line.startswith(BOILERPLATE))
    for pattern, words in TRANSLATIONS:
        if match := re.fullmatch(pattern, text):
            text = match.expand(words)
            break
    return HASH.sub("", text.partition("\n")[0])[:400]


def _library_call(report: str, processor: Processor) -> str | None:
    """A function or class that was imported by name is not the user's to decorate."""
    if REFUSAL in report or not (untyped := re.search(r"Untyped global name '(\w+)'", report)):
        return None
    value = processor.python_function.__globals__.get(untyped[1])
    module = inspect.getmodule(value) if callable(value) else None
    if isinstance(module, ModuleType) and (getattr(module, "__file__", None) or "").startswith(LIBRARIES):
        return A_LIBRARY.format(f"{module.__name__.partition('.')[0]}.{untyped[1]}")
    return None


def _for_a_gather(reason: str, source: str, processor: Processor) -> str:
    """Compiled code sees a Gather as any read-only column, so go by the name that the line starts with."""
    gathers = [each.name for each in processor.parameters if isinstance(each, GatherParameter)]
    target = re.search(r"(\w+)[\w.]*(?:\[.*\][\w.]*)?\s*(?:[-+*/%|&^]*=(?!=)|\.(?:fill|sort)\()", source)
    others = [each.name for each in processor.parameters if each.name not in gathers and not each.writable]
    if READ_ONLY not in reason or not gathers or (target and target[1] in others):
        return reason
    if target and target[1] in gathers:
        return f"{reason.partition(READ_ONLY)[0]}{A_GATHER.format(repr(target[1]))}"
    return f"{reason} If it comes from {gathers[0]!r}: {A_GATHER.format('that')}"


def _place(error: Exception, report: str, processor: Processor) -> tuple[str, int]:
    """The innermost place in the user's code comes first in the report."""
    code = processor.python_function.__code__
    places = [[part for part in match.groups() if part] for match in PLACE.finditer(report)]
    found = [(name if name.startswith("<") else str(Path(name).resolve()), int(line)) for name, line in places]
    found += internals.places_being_compiled(error)
    if undefined := re.search(r"name '(\w+)' is not defined", report):  # Numba gives no place for this.
        uses = (each.positions for each in dis.get_instructions(code) if each.argval == undefined[1])
        found += [(code.co_filename, use.lineno) for use in uses if use and use.lineno]
    users = [each for each in found if each[0] == code.co_filename or not each[0].startswith(NOT_THE_USERS)]
    return users[0] if users else (code.co_filename, code.co_firstlineno)
