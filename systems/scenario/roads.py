"""The keys that say where vehicles drive, and which."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from systems.scenario.tables import ScenarioTable

# With vehicles alone, a step and a frame last as long as drivers take between decisions.
VEHICLE_STEP = 0.5

Files = Annotated[list[Path], BeforeValidator(lambda value: [value] if isinstance(value, str | os.PathLike) else value)]


class Roads(ScenarioTable):
    network: Path
    routes: Files = Field(default_factory=list)
    additional: Files = Field(default_factory=list)
