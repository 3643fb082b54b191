"""From a plan's units to metres."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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


@cache
def _from_degrees(crs: str) -> Any:
    import pyproj  # Most plans are in metres, and need not wait for it.

    return pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
