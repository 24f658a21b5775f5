"""Latitudes and longitudes as metres on flat ground, which suits a site of some tens of kilometres."""

import math
from typing import Any, NamedTuple

import numpy as np

METRES_PER_DEGREE = 111_195.0
#: A receiver of GPS that stands still wanders by less.
STILL_M = 30.0

Position = tuple[float, float]


class Fix(NamedTuple):
    """Where something was at one time, in degrees."""

    time: float
    latitude: float
    longitude: float


def to_place(origin: Position, latitude: Any, longitude: Any) -> Any:
    """Return a complex number of metres from `origin`, or an array of them. East is real, north imaginary."""
    east = ((longitude - origin[1] + 180) % 360 - 180) * math.cos(math.radians(origin[0]))
    return METRES_PER_DEGREE * (east + 1j * (latitude - origin[0]))


def to_coordinates(origin: Position, places: Any) -> Any:
    """Return ``[longitude, latitude]`` of a place around `origin`, or a list of them for an array."""
    east = np.real(places) / (METRES_PER_DEGREE * math.cos(math.radians(origin[0])))
    north = np.imag(places) / METRES_PER_DEGREE
    return np.stack([origin[1] + east, origin[0] + north], axis=-1).round(7).tolist()
