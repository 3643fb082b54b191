"""The numbers of a run, which its reports and pictures are made from."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from systems.results.files.tables import Table
from systems.results.level_shapes import LevelShapes
from systems.scenario import Scenario

if TYPE_CHECKING:
    from systems.results.measures.traffic import TrafficScene


@dataclass(frozen=True, eq=False)
class PictureData:
    """What the pictures need beside the tables. Points are local, each with the index of its level."""

    scenario: Scenario
    levels: list[LevelShapes]
    followed: NDArray[np.int64]
    paths: NDArray[np.float32]
    """By followed person, sample and axis; NaN while they are absent."""
    path_levels: NDArray[np.intp]
    stranded: NDArray[np.float32]
    """Where those who had not left were at the end."""
    stranded_levels: NDArray[np.intp]
    traffic: "TrafficScene | None" = None


@dataclass(frozen=True, eq=False, repr=False)
class RunData:
    summary: dict[str, Any]
    """The contents of summary.json."""
    people: Table
    """people.csv: a row for each person."""
    crossings: Table
    """crossings.csv: a row for each person's first crossing of each line."""
    areas: Table
    """areas.csv: a row for each area every half second."""
    maps: Table
    """maps.csv: a row for each square metre on which someone was seen."""
    _scene: PictureData
    vehicles: Table = field(default_factory=dict)
    """vehicles.csv: a row for each vehicle. Without roads it has no columns."""
    roads: Table = field(default_factory=dict)
    """roads.csv: a row for each road."""
