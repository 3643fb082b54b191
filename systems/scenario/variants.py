"""A scenario with some of its keys set to a sweep's values."""

import typing
from typing import Any

from pydantic import BaseModel

from systems.scenario.errors import ScenarioError, at, excerpt, suggestion
from systems.scenario.schema import Scenario
from systems.scenario.sweep import Values, describe

EVERY = "*"


def variant(scenario: Scenario, values: Values) -> Scenario:
    """A checked copy of a scenario, with these values and no sweep."""
    keys: Values = _keys_of(scenario) | {"sweep": {}}
    # The narrower key wins: a table goes before the keys inside it, and `*` before a name.
    for key in sorted(values, key=lambda key: (key.count("."), -key.split(".").count(EVERY))):
        with at(f"sweep: {key}"):
            if key.partition(".")[0] in ("sweep", "format"):
                raise ScenarioError("cannot be swept")
            keys = _put(keys, type(scenario), key, values[key])
    with at(f"sweep: with {describe(values)}" if values else None):
        return scenario.replace(**keys)


def _keys_of(table: BaseModel) -> Values:
    return {key: value for key, value in table if key in table.model_fields_set}


def _put(holder: Any, kind: type[BaseModel] | None, key: str, value: Any) -> Any:
    """A copy of a table or list with a new value at a dotted key. `kind` is that of the table, or of the list's."""
    if isinstance(holder, list | tuple):
        return _put_in_list(list(holder), kind, key, value)
    if isinstance(holder, BaseModel):
        holder = _keys_of(holder)
    elif holder is None and kind:
        holder = {}
    elif not isinstance(holder, dict):
        raise ScenarioError(f"{key!r} is inside something that is not a table; sweep that as a whole")
    name, _, rest = key.partition(".")
    if kind and name not in kind.model_fields:
        raise ScenarioError(f"unknown key {excerpt(name)}; {suggestion(name, kind.model_fields)}")
    if not rest:
        return holder | {name: value}
    if kind is None:
        return holder | {name: _put(holder.get(name, {}), None, rest, value)}
    field = kind.model_fields[name]
    inner = holder.get(name, field.get_default(call_default_factory=True) if not field.is_required() else None)
    return holder | {name: _put(inner, _table_in(field.annotation), rest, value)}


def _put_in_list(tables: list[Any], kind: type[BaseModel] | None, key: str, value: Any) -> list[Any]:
    """Tables go by name, which may hold dots. So do traits, each of which is its name, or a table under its name."""
    names = [_name_of(table, kind) for table in tables]
    known = [name for name in names if name is not None]
    if not known:
        raise ScenarioError(f"nothing there has a name, so {key!r} cannot be found; sweep the list as a whole")
    name = max((name for name in known if f"{key}.".startswith(f"{name}.")), key=len, default=None)
    if name is None and key.partition(".")[0] != EVERY:
        first = key.partition(".")[0]
        raise ScenarioError(f"nothing there is called {excerpt(first)}; {suggestion(first, known)}")
    rest = key[len(name or EVERY) + 1 :]
    for index, own in enumerate(names):
        if own is None or name not in (own, None):
            continue
        if kind is None:
            entry = {own: {}} if isinstance(tables[index], str) else tables[index]
            tables[index] = {own: _put(entry[own], None, rest, value) if rest else value}
        elif rest:
            tables[index] = _put(tables[index], kind, rest, value)
        else:
            tables[index] = {"name": own} | value if isinstance(value, dict) else value
    return tables


def _name_of(table: Any, kind: type[BaseModel] | None) -> str | None:
    if kind:
        name = table.get("name") if isinstance(table, dict) else getattr(table, "name", None)
    else:
        name = next(iter(table)) if isinstance(table, dict) and len(table) == 1 else table
    return name if isinstance(name, str) else None


def _table_in(annotation: Any) -> type[BaseModel] | None:
    if typing.get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_in, typing.get_args(annotation))), None)
