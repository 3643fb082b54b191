"""Sliders that set a field of a resource or of a shared fragment."""

import math
from dataclasses import dataclass
from typing import Any

import ecs
from systems.records import field_names
from systems.view.sources.fields import no_such_field


@dataclass(frozen=True)
class Slider:
    """`target` is a resource or its class, or the value that names a group of a `SharedFragment`.

    The step is by default 1 for an integer, and otherwise a 200th of the range.
    """

    target: Any
    field: str
    low: float
    high: float
    step: float | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        if not issubclass(self._class, ecs.Resource) and not isinstance(self.target, ecs.SharedFragment):
            raise TypeError(f"a slider sets a Resource or one value of a SharedFragment, not {self.target!r:.60}")
        if self.field not in field_names(self._class):
            raise no_such_field(self._class, self.field)
        if not -math.inf < self.low < self.high < math.inf or not (self.step is None or 0 < self.step < math.inf):
            raise ValueError(f"the slider for {self.field!r} needs low < high and a step over 0, all finite")

    @property
    def _class(self) -> type:
        return self.target if isinstance(self.target, type) else type(self.target)


class BoundSlider:
    """It looks its record up each time, since a cell may have replaced the resource."""

    def __init__(self, slider: Slider, world: ecs.World) -> None:
        if not isinstance(slider, Slider):
            raise TypeError(f"sliders takes a list of view.Slider, not {slider!r:.60}")
        self._slider, self._world = slider, world
        value = self._record()[slider.field]
        if not isinstance(value, int | float):
            raise TypeError(f"a slider needs one number, and {slider._class.__name__}.{slider.field} is {value!r:.40}")
        self._is_whole = isinstance(value, int)

    def _record(self) -> Any:
        slider = self._slider
        if issubclass(slider._class, ecs.Resource):
            return self._world.resource(slider._class)
        return self._world.shared(slider.target)

    def to_json(self) -> dict[str, Any]:
        slider = self._slider
        step = slider.step or (1 if self._is_whole else (slider.high - slider.low) / 200)
        label = slider.label or slider.field.replace("_", " ")
        return {"label": label, "low": float(slider.low), "high": float(slider.high), "step": float(step)}

    def get(self) -> float | None:
        value = float(self._record()[self._slider.field])
        return value if math.isfinite(value) else None

    def set(self, value: float) -> None:
        value = min(max(value, self._slider.low), self._slider.high)
        self._record()[self._slider.field] = round(value) if self._is_whole else value
