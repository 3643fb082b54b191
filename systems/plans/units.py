"""From a plan's units to metres."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from systems.scenario.errors import ScenarioError

Points = NDArray[np.float64]
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
# A point a quarter of the globe from the zone has no projection. It is put this far off, and so outside any plan.
_FAR = 1e8


def could_be_degrees(points: Points) -> bool:
    return bool((np.abs(points) <= (180, 90)).all())


class Utm(NamedTuple):
    """A zone of the Universal Transverse Mercator system. Within it, lengths are true to 0.1 %."""

    zone: int
    south: bool

    @classmethod
    def at(cls, longitude: float, latitude: float) -> "Utm":
        return cls(int((longitude + 180) // 6) % 60 + 1, bool(latitude < 0))

    @property
    def crs(self) -> str:
        return f"EPSG:{32700 + self.zone if self.south else 32600 + self.zone}"

    def project(self, points: Points) -> Points:
        """Longitudes and latitudes as metres. Eastings are far above 180, so metres are left as they are."""
        if not could_be_degrees(points):
            return points
        metres = np.column_stack(_from_degrees(self.crs).transform(points[:, 0], points[:, 1]))
        return np.nan_to_num(metres, posinf=_FAR)


def to_metres(layers: dict[str, list[BaseGeometry]], units: str) -> tuple[Utm | None, list[str]]:
    """Convert the shapes where they are. Gives the projection, if they were in degrees, and a note of it."""
    projection = None
    if units == "degrees":
        points = shapely.get_coordinates([shape for layer in layers.values() for shape in layer])
        if not could_be_degrees(points):
            raise ScenarioError("is in degrees, but has a longitude beyond 180 or a latitude beyond 90")
        projection = Utm.at(*np.median(points, axis=0))
    convert = projection.project if projection else lambda points: points * METRES[units]
    for layer in layers.values() if units != "m" else ():
        layer[:] = [shapely.transform(shape, convert) for shape in layer]
    return projection, [f"projected from degrees to metres in {projection.crs}"] if projection else []


@cache
def _from_degrees(crs: str) -> Any:
    import pyproj  # Most plans are in metres, and need not wait for it.

    return pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
