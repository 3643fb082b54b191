"""What a scenario needs from the systems above it. They supply it here, so that this package imports none of them."""

from collections.abc import Callable
from typing import Any

DEFAULT_STEP = 0.05
model_steps: dict[str, float] = {}
"""By name, the largest step at which each walking model is known to work. Defining a model enters it."""
draw_png: Callable[[Any], bytes] | None = None
"""Gives the picture of a scenario that a notebook shows. `systems.crowd` sets it."""
