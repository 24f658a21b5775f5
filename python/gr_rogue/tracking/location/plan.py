"""The plan of a site: where its listeners stand, and grids of the places where an emitter may be.

A place is a complex number of metres from one listener: east is real, and north is imaginary.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gr_rogue.formats.ground import to_place

#: How far beyond its listeners a site's emitters may reach, in units of the listeners' spread.
REACHES = np.array([0.15, 0.3, 0.5, 0.8, 1.3, 2.2])

# Listeners closer together than this stand in one place, as far as power can tell.
_SAME_PLACE_M = 3.0
# Only this many listeners around the strongest count, so that cost does not grow with the network.
_NEIGHBOURS = 16
_GRID_POINTS = 61
_NEGLIGIBLE = 1e-6


class Mesh:
    """Places around an origin, closest together near it. A map of them has shape (north, east).

    Attributes
    ----------
    places, area : ndarray
        Maps of the places, and of their cells' areas.
    """

    def __init__(self, axis_m: NDArray[np.float64]) -> None:
        self._axis_m = axis_m
        self.places = axis_m + 1j * axis_m[:, None]
        steps_m = np.gradient(axis_m)
        self.area = np.outer(steps_m, steps_m)

    def mass(self, density: NDArray[np.float64]) -> NDArray[np.float64]:
        """The probability of each cell."""
        mass = density * self.area
        return mass / mass.sum()

    def median(self, density: NDArray[np.float64]) -> complex:
        """The place with the least mean distance to the emitter, by Weiszfeld's iteration."""
        mass = self.mass(density)
        places, weights = self.places[mass > _NEGLIGIBLE], mass[mass > _NEGLIGIBLE]
        cell_m = math.sqrt(self.area.min())
        centre = np.sum(places * weights)
        for _ in range(5):
            pull = weights / (abs(places - centre) + cell_m)
            centre = np.sum(places * pull) / pull.sum()
        return complex(centre)

    def radius_m(self, density: NDArray[np.float64], centre: complex, share: float) -> float:
        """The radius of the circle that holds this share of the probability."""
        return self._quantile(abs(self.places - centre), density, share)

    def region(self, density: NDArray[np.float64], share: float) -> list[list[NDArray[np.complex128]]]:
        """The smallest region that holds this share: polygons, each a boundary and then its holes."""
        from contourpy import FillType, contour_generator

        height = np.log(density)
        # A little under the last cell's height, so that the outline goes around it and not through it.
        level = -self._quantile(-height, density, share) - 0.05
        outlines = contour_generator(self._axis_m, self._axis_m, height, fill_type=FillType.OuterOffset)
        filled: Any = outlines.filled(level, height.max() + 1)
        return [np.split(points @ [1, 1j], offsets[1:-1]) for points, offsets in zip(*filled, strict=True)]

    def _quantile(self, values: NDArray[np.float64], density: NDArray[np.float64], share: float) -> float:
        mass = self.mass(density)
        values, mass = values[mass > _NEGLIGIBLE], mass[mass > _NEGLIGIBLE]
        order = np.argsort(values)
        return float(values[order[np.searchsorted(np.cumsum(mass[order]), share)]])


class Grid(Mesh):
    """The places around one listener.

    Attributes
    ----------
    names : list of str
        The listeners nearby.
    distance_db : ndarray
        For each of them, a map of ``10 log10(distance)``, less the mean of all.
    priors : ndarray
        For each of `REACHES`, a map of the density of emitters.
    """

    def __init__(self, listeners: Mapping[str, complex]) -> None:
        self.names = list(listeners)
        stands = np.array(list(listeners.values()))
        # The median is not stretched by one far listener, or by one whose position was mistyped.
        apart = abs(stands[:, None] - stands)
        distinct = apart[apart > _SAME_PLACE_M]
        spread_m = 0.7 * float(np.median(distinct)) if len(distinct) else _SAME_PLACE_M
        super().__init__(0.5 * spread_m * np.sinh(np.linspace(-3.2, 3.2, _GRID_POINTS)))

        # The last term is how far a cell's places lie, on average, from a listener in its middle.
        distance_db = 5 * np.log10(abs(self.places - stands[:, None, None]) ** 2 + self.area / 8)
        self.distance_db = (distance_db - distance_db.mean(axis=0)).astype(np.float32)

        # The distance beyond the listeners' convex hull is the most by which a place outdoes them all
        # in any one direction.
        directions = np.exp(2j * np.pi * np.arange(24) / 24)
        hull_m = (stands[:, None] * directions).real.max(axis=0)
        beyond_m = ((self.places[..., None] * directions).real - hull_m).max(axis=-1).clip(min=0)
        priors = 1 / (1 + (beyond_m / (REACHES[:, None, None] * spread_m)) ** 6)
        self.priors = priors / np.sum(priors * self.area, axis=(1, 2), keepdims=True)


class Plan:
    """The listeners of a site, from each one's latitude and longitude in degrees."""

    def __init__(self, positions: Mapping[str, tuple[float, float]]) -> None:
        self.positions = dict(positions)
        self._grids: dict[str, Grid] = {}

    def grid(self, origin: str) -> Grid:
        """The places around the listener `origin`."""
        if origin not in self._grids:
            places = {name: self._place(origin, name) for name in (origin, *self.positions)}
            nearest = sorted(places, key=lambda name: abs(places[name]))[:_NEIGHBOURS]
            self._grids[origin] = Grid({name: places[name] for name in nearest})
        return self._grids[origin]

    def stand_apart(self, names: Iterable[str], count: int) -> bool:
        """Whether these listeners stand in at least `count` different places."""
        apart: list[str] = []
        for name in names:
            if all(abs(self._place(other, name)) > _SAME_PLACE_M for other in apart):
                apart.append(name)
            if len(apart) == count:
                return True
        return False

    def _place(self, origin: str, name: str) -> complex:
        return to_place(self.positions[origin], *self.positions[name])
