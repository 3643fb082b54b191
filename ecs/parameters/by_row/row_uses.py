"""Telling from a function's bytecode whether it may mix a resource's row numbers with those of its own query."""

import dis
import sys
from collections.abc import Collection, Iterator
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple

from ecs.jit.compiling.dependency_hash import closure_values, code_objects, globals_used, is_pinned, names_used


class Token(NamedTuple):
    """An instruction, as far as it matters here and the same in every version of Python."""

    action: str
    subject: object = None


INDEXING, LOOP = Token("index"), Token("FOR_ITER")


@lru_cache(maxsize=1024)
def _tokens(whole: CodeType) -> tuple[Token, ...]:
    tokens: list[Token] = []
    for each in (each for code in code_objects(whole) for each in dis.get_instructions(code)):
        name = each.opname
        if "_FAST" in name or "_DEREF" in name:  # One instruction may load or store two variables.
            actions = [word.lower() for word in name.split("_") if word in ("LOAD", "STORE")]
            tokens += map(Token, actions, each.argval if isinstance(each.argval, tuple) else [each.argval])
        elif name in ("BINARY_SUBSCR", "STORE_SUBSCR") or (name, each.argrepr) == ("BINARY_OP", "[]"):
            tokens.append(INDEXING)
        elif name in ("LOAD_ATTR", "UNPACK_SEQUENCE"):
            tokens.append(Token(name, each.argval))
        elif name != "EXTENDED_ARG":
            tokens.append(Token(name))
    return tuple(tokens)


def _reached(function: FunctionType, skipped_module: str) -> Iterator[FunctionType]:
    waiting, seen = [function], {function}
    while waiting:
        yield (function := waiting.pop())
        values = [*globals_used(function).values(), *closure_values(function)]
        modules = [each for each in values if isinstance(each, ModuleType) and not is_pinned(each)]
        values += [vars(module).get(name) for module in modules for name in names_used(function)]
        for each in (getattr(value, "py_func", value) for value in values if callable(value)):
            is_new = isinstance(each, FunctionType) and each not in seen
            if is_new and each.__module__ != skipped_module and not is_pinned(each):
                seen.add(each)
                waiting.append(each)


def reads_rows(function: FunctionType, resource: type, own_records: Collection[str]) -> bool:
    """Whether it, or a helper from outside the resource's module, takes the `row` of anything but `own_records`.

    A loop also does so by unpacking one of that module's named tuples.
    """
    members = vars(sys.modules[resource.__module__]).values() if resource.__module__ in sys.modules else ()
    tuples = [
        fields for each in members if isinstance(each, type) and "row" in (fields := vars(each).get("_fields", ()))
    ]
    has_own_module = resource.__module__ != function.__module__
    for each in _reached(function, resource.__module__ if has_own_module else ""):
        tokens, own = _tokens(each.__code__), own_records if each is function else ()
        for i, token in enumerate(tokens):
            if token == Token("LOAD_ATTR", "row") and not (tokens[i - 1].action == "load" and tokens[i - 1][1] in own):
                return True
            for fields in tuples if token.action == "UNPACK_SEQUENCE" and tokens[i - 1] == LOOP else ():
                if token.subject == len(fields) and Token("load", tokens[i + 1 + fields.index("row")][1]) in tokens:
                    return True
    return False


def depends_on_row_order(function: FunctionType, gathers: Collection[str], rows: Collection[str]) -> bool:
    """False if it uses each `Gather` only at its own `Row`, and its `Row` only as an index."""
    tokens = _tokens(function.__code__)
    for i, (action, name) in enumerate(tokens):
        if action == "load" and name in rows and tokens[i + 1] != INDEXING:
            return True
        if action == "load" and name in gathers and not (tokens[i + 1].action == "load" and tokens[i + 1][1] in rows):
            return True
    return False
