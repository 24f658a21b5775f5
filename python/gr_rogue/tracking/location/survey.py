"""Where an emitter is, from every place at which a listener heard it, or listened in vain.

Places that lie close together share a shadow, so they are gathered into cells, and each cell is one witness.
It gives its mean power, or else says that this lay below the listeners' floor, the more surely the longer
they were there.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.formats.ground import STILL_M, Position, to_coordinates, to_place
from gr_rogue.tracking.location.locator import LEAST_LISTENERS, Location
from gr_rogue.tracking.location.plan import Mesh

Array = NDArray[np.float64]
Places = NDArray[np.complex128]

# A listener is not placed further than this from a position that it gave.
_FIX_HOLDS_S = 60.0
# Where in its stretch a status's position may lie. Ours give the start, and another program's may not.
_MOMENTS = (0.0, 0.5, 1.0)
_STEPS_IN_STRETCH = 4
# In units of the spread of the places at which it was heard, which is taken to be at least so many metres.
_CELL, _SILENCE_REACH, _LEAST_SPREAD_M = 0.25, 4.0, 60.0
_MOST_CELLS = 400
_AXIS = 0.3 * np.sinh(np.linspace(-3.2, 3.2, 35))
# Nothing comes closer than this, since emitters are indoors or overhead.
_NEAREST_M = 10.0
_EXPONENTS, _USUAL_EXPONENT = (2.2, 3.0, 3.8), 3.0
# Those who heard it were the lucky ones, so its true level lies this far below what they say.
_LEVELS_DB = np.arange(0, -14, -2, np.float32)[:, None]
_SHADOWING_DB, _SHADOW_M = 7.0, 110.0
# The floor lies about at the weakest power that was heard. A burst may be lost above it, as in a collision.
_FLOOR_QUANTILE, _MOST_SURE = 0.03, 0.9
# As many imagined cells vouch for a gain of zero.
_GAIN_DOUBT = 10


class Trail(NamedTuple):
    """One listener's account of one emitter. Times rise."""

    listener: str
    #: Rows of a status's time and duration, and its latitude and longitude.
    fixes: Array
    #: Rows of the time and duration of each stretch in which it was tuned to the emitter.
    stretches: Array
    #: Rows of the time and power of each reception.
    receptions: Array

    def place(self, times: Array, origin: Position, moment: float) -> Places:
        """Return where the listener then was, or NaN."""
        start, duration_s, latitude, longitude = self.fixes.T
        places = np.interp(times, start + moment * duration_s, to_place(origin, latitude, longitude))
        latest = (np.searchsorted(start, times + _FIX_HOLDS_S / 2) - 1).clip(min=0)
        is_known = (start[latest] - _FIX_HOLDS_S < times) & (
            times < (start + duration_s)[latest] + _FIX_HOLDS_S
        )
        return np.where(is_known, places, np.nan)


class _Heard(NamedTuple):
    """An emitter's receptions: their places, their powers less the gains, and the numbers of their trails."""

    origin: Position
    places: Places
    powers_db: Array
    trails: NDArray[np.int64]


class Surveyor:
    """Locates the emitters of a site with listeners that move.

    Parameters
    ----------
    teachers : sequence
        The trails of some emitters, from which to learn the listeners' gains and what their positions mean.
    """

    def __init__(self, teachers: Sequence[Sequence[Trail]] = ()) -> None:
        self.gains_db: dict[str, float] = {}
        residuals = {}
        for self._moment in _MOMENTS:
            residuals[self._moment] = [pair for trails in teachers for pair in self._residuals_db(trails)]
        self._moment = min(
            _MOMENTS, key=lambda it: sum(db**2 for _, db in residuals[it]) / (len(residuals[it]) + 1)
        )
        by_listener = defaultdict(list)
        for listener, residual_db in residuals[self._moment]:
            by_listener[listener].append(residual_db)
        self.gains_db = {name: sum(its) / (len(its) + _GAIN_DOUBT) for name, its in by_listener.items()}

    def locate(self, trails: Sequence[Trail], gap_s: float) -> Location | None:
        """Locate an emitter that sends every `gap_s`. Return ``None`` unless three places heard it."""
        if (heard := self._gather(trails)) is None:
            return None
        spots, spot_db = _in_cells(heard.places, heard.powers_db, STILL_M)
        if len(spots) < LEAST_LISTENERS:
            return None
        middle = _middle(spots, spot_db)
        spread_m = max(math.sqrt(np.mean(abs(spots - middle) ** 2)), _LEAST_SPREAD_M)
        cell_m = _CELL * spread_m
        cells, powers_db = _in_cells(heard.places - middle, heard.powers_db, cell_m)
        strongest = np.argsort(-powers_db)[:_MOST_CELLS]
        silent, silent_s = self._find_silence(trails, heard, middle, cell_m)
        near = np.argsort(abs(silent))[: min(_MOST_CELLS, np.sum(abs(silent) < _SILENCE_REACH * spread_m))]
        mesh = Mesh(spread_m * _AXIS)
        log_fits = _fit(
            _distances_db(mesh, cells[strongest]),
            powers_db[strongest] - np.quantile(heard.powers_db, _FLOOR_QUANTILE),
            _distances_db(mesh, silent[near]),
            -_MOST_SURE * np.expm1(-silent_s[near] / gap_s),
        )
        log_fits *= min(cell_m / _SHADOW_M, 1.0)
        density = (
            np.exp(log_fits - log_fits.max()).sum(axis=(0, 1), dtype=float).reshape(mesh.area.shape) + 1e-30
        )
        location = Location(strongest=trails[heard.trails[heard.powers_db.argmax()]].listener)
        location.fill_in(_shifted(heard.origin, middle), mesh, mesh.median(density), density)
        return location

    def _gather(self, trails: Sequence[Trail]) -> _Heard | None:
        hearing = [(number, it) for number, it in enumerate(trails) if len(it.receptions) and len(it.fixes)]
        if not hearing:
            return None
        origin: Position = tuple(hearing[0][1].fixes[-1, 2:].tolist())
        places = np.concatenate([it.place(it.receptions[:, 0], origin, self._moment) for _, it in hearing])
        powers_db = np.concatenate(
            [it.receptions[:, 1] - self.gains_db.get(it.listener, 0) for _, it in hearing]
        )
        numbers = np.concatenate([np.full(len(it.receptions), number) for number, it in hearing])
        known = np.isfinite(places)
        return _Heard(origin, places[known], powers_db[known], numbers[known]) if known.any() else None

    def _residuals_db(self, trails: Sequence[Trail]) -> list[tuple[str, float]]:
        """Return by how much each listener's cells exceed a rough fit."""
        if (heard := self._gather(trails)) is None:
            return []
        middle, levels = _middle(*_in_cells(heard.places, heard.powers_db, STILL_M)), []
        for number in np.unique(heard.trails).tolist():
            is_its = heard.trails == number
            cells, db = _in_cells(heard.places[is_its], heard.powers_db[is_its], STILL_M)
            db += 10 * _USUAL_EXPONENT * np.log10(np.hypot(abs(cells - middle), 2 * STILL_M))
            levels += [(trails[number].listener, level_db) for level_db in db.tolist()]
        mean_db = sum(db for _, db in levels) / len(levels)
        return [(listener, db - mean_db) for listener, db in levels]

    def _find_silence(
        self, trails: Sequence[Trail], heard: _Heard, middle: complex, cell_m: float
    ) -> tuple[Places, Array]:
        """Return the cells in which it was never heard, and for how long listeners were in each."""
        steps = (np.arange(_STEPS_IN_STRETCH) + 0.5) / _STEPS_IN_STRETCH
        placed = [it for it in trails if len(it.fixes)]
        times = [(it.stretches[:, :1] + it.stretches[:, 1:] * steps).ravel() for it in placed]
        places = np.concatenate(
            [it.place(its, heard.origin, self._moment) for it, its in zip(placed, times, strict=True)]
        )
        spent_s = np.concatenate([it.stretches[:, 1].repeat(len(steps)) / len(steps) for it in placed])
        places -= middle
        is_silent = np.isfinite(places) & ~np.isin(
            np.round(places / cell_m), np.round((heard.places - middle) / cell_m)
        )
        return _in_cells(places[is_silent], spent_s[is_silent], cell_m, sums=True)


def _shifted(origin: Position, place: complex) -> Position:
    longitude, latitude = to_coordinates(origin, place)
    return latitude, longitude


def _in_cells(places: Places, values: Array, cell_m: float, *, sums: bool = False) -> tuple[Places, Array]:
    """Return the mean place in each cell, and the mean or the sum of its values."""
    _, cells, counts = np.unique(np.round(places / cell_m), return_inverse=True, return_counts=True)
    east, north, totals = (np.bincount(cells, it, len(counts)) for it in (places.real, places.imag, values))
    return (east + 1j * north) / counts, totals / (1 if sums else counts)


def _middle(places: Places, powers_db: Array) -> complex:
    """A first guess, which weighs each place by the inverse square of the distance that it suggests."""
    return complex(np.average(places, weights=10 ** ((powers_db - powers_db.max()) / (5 * _USUAL_EXPONENT))))


def _distances_db(mesh: Mesh, cells: Places) -> NDArray[np.float32]:
    """Shape (cells, places). The last term is how far a mesh cell's places lie from its middle."""
    apart = mesh.places.ravel().astype(np.complex64) - cells.astype(np.complex64)[:, None]
    return 5 * np.log10(
        apart.real**2 + apart.imag**2 + (_NEAREST_M**2 + mesh.area.ravel() / 8).astype(np.float32)
    )


def _fit(
    heard_db: NDArray[np.float32], powers_db: Array, silent_db: NDArray[np.float32], sureness: Array
) -> NDArray[np.float32]:
    """Return the log-likelihood for each exponent, level and place. Powers are relative to the floor."""
    fits, slope = [], np.float32(1.7 / _SHADOWING_DB)
    sure = sureness.astype(np.float32)[:, None]
    for exponent in _EXPONENTS:
        levels_db = powers_db.astype(np.float32)[:, None] + np.float32(exponent) * heard_db
        fit = -len(levels_db) * (levels_db.var(axis=0) + _LEVELS_DB**2) / (2 * _SHADOWING_DB**2)
        # A logistic curve stands in for the normal's chance of exceeding the floor.
        odds = np.exp((slope * (np.float32(exponent) * silent_db - levels_db.mean(axis=0))).clip(-30, 30))
        for row, lower_db in zip(fit, _LEVELS_DB, strict=True):
            row += np.log(1 - sure / (1 + odds * np.exp(-slope * lower_db))).sum(axis=0)
        fits.append(fit)
    return np.array(fits)
