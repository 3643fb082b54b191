"""From a plan's units to metres."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}

# WGS 84, and Krüger's series for the transverse Mercator projection, which is good to a millimetre.
_FLATTENING = 1 / 298.257223563
_N = _FLATTENING / (2 - _FLATTENING)
_ECCENTRICITY = 2 * math.sqrt(_N) / (1 + _N)
_SCALE = 0.9996 * 6_378_137 / (1 + _N) * (1 + _N**2 / 4 + _N**4 / 64)
_SERIES = (_N / 2 - 2 * _N**2 / 3 + 5 * _N**3 / 16, 13 * _N**2 / 48 - 3 * _N**3 / 5, 61 * _N**3 / 240)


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
        longitude = np.radians(points[:, 0] - (6 * self.zone - 183))
        sine = np.sin(np.radians(points[:, 1].clip(-89.9, 89.9)))
        slope = np.sinh(np.arctanh(sine) - _ECCENTRICITY * np.arctanh(_ECCENTRICITY * sine))
        across = (np.sin(longitude) / np.hypot(1, slope)).clip(-0.99, 0.99)
        sphere = np.arctan2(slope, np.cos(longitude)) + 1j * np.arctanh(across)
        plane = _SCALE * (sphere + sum(term * np.sin(2 * k * sphere) for k, term in enumerate(_SERIES, 1)))
        return np.column_stack([plane.imag + 500_000, plane.real + 10_000_000 * self.south])
