"""What the tables of a scenario are made of."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from systems.scenario.errors import excerpt, suggestion


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


Number = Annotated[float, BeforeValidator(_not_a_boolean)]
Integer = Annotated[int, BeforeValidator(_not_a_boolean)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
# A shapely geometry is as good as its text.
Wkt = Annotated[str, BeforeValidator(lambda value: getattr(value, "wkt", value))]


class ScenarioTable(BaseModel):
    """A table of keys, none of which is ever ignored."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, ser_json_inf_nan="constants")

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_keys(cls, keys: object) -> object:
        for key in keys if isinstance(keys, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {excerpt(key)}; {suggestion(str(key), cls.model_fields)}")
        return keys

    def _require_one_of(self, first: str, second: str) -> None:
        if (getattr(self, first) is None) == (getattr(self, second) is None):
            raise ValueError(f"needs either {first!r} or {second!r}, and not both")


class Layer(ScenarioTable):
    """A layer of a DXF plan, or the features of a GeoJSON plan that have this name."""

    layer: Name


def _text_or_layer(value: object) -> str | Layer:
    """By hand, because a union would report a mistake once for each of its members."""
    value = getattr(value, "wkt", value)
    if isinstance(value, str | Layer):
        return value
    if isinstance(value, dict):
        return Layer.model_validate(value)
    raise ValueError(f'must be WKT or {{ layer = "NAME" }}, not {excerpt(value)}')


Shape = Annotated[str | Layer, PlainValidator(_text_or_layer)]


class Placed(ScenarioTable):
    """Something with a name and a place."""

    name: Name
    floor: Name | None = None


def with_paths(value: Any, change: Callable[[Path], Any]) -> Any:
    """A copy of a scenario, or of part of one, in which each path is changed."""
    if isinstance(value, Path):
        return change(value)
    if isinstance(value, BaseModel):
        given = value.model_fields_set
        return value.model_copy(update={key: with_paths(each, change) for key, each in value if key in given})
    if isinstance(value, dict):
        return {key: with_paths(each, change) for key, each in value.items()}
    return type(value)(with_paths(each, change) for each in value) if type(value) in (list, tuple) else value
