"""The baseline as the default model remembers it, and how a row departs from its nearest members."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled

Floats = NDArray[np.float32]

#: No departure counts for more tolerances than this, so that absurd values cannot overflow.
_FURTHEST = 1e6


class Measures(NamedTuple):
    """Described rows. Each array has the shape (rows, quantities)."""

    #: NaN where the quantity is not known.
    values: Floats
    #: The standard deviation of a single sample, as far as the row itself shows it.
    scatter: Floats
    #: How many samples the value rests on.
    samples: Floats

    def take(self, rows: NDArray | slice) -> "Measures":
        """Select rows."""
        return Measures(*(array[rows] for array in self))


@dataclass(frozen=True)
class Exemplars:
    """Points that stand for the baseline's emitters. Float arrays have the shape (exemplars, quantities).

    A row's departure from an exemplar is their difference over √(tolerance² + scatter² / samples), with
    the larger of their two scatters. So a row that rests on three transmissions gets a wide margin,
    and a quantity that either lacks counts for nothing.
    """

    centers: Floats
    tolerances: Floats
    scatter: Floats
    #: The number of the emitter that each stands for.
    owners: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.owners)

    def take(self, chosen: NDArray) -> "Exemplars":
        """Select exemplars."""
        return Exemplars(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def join(self, other: "Exemplars") -> "Exemplars":
        """Return these followed by the `other`."""
        names = [field.name for field in fields(self)]
        return Exemplars(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))

    def nearest(self, measures: Measures, count: int, *, without: NDArray | None = None) -> NDArray[np.int64]:
        """The `count` exemplars nearest each row, in order, passing over those of its owner in `without`."""
        without = np.array([-1] * len(measures.values), np.int64) if without is None else without
        return _nearest(*measures, without, *self._by_quantity, self.owners, min(count, len(self)))

    def departures(self, measures: Measures, chosen: NDArray[np.int64]) -> Floats:
        """How many margins each row lies above or below its `chosen` exemplar, in each quantity."""
        return _departures(
            *measures, np.ascontiguousarray(chosen), self.centers, self.tolerances, self.scatter
        )

    def depart(self, measures: Measures, rank: int, *, without: NDArray | None = None) -> Floats:
        """Each row's departures from the exemplar that is `rank`-th nearest, counting from 1."""
        return self.departures(measures, self.nearest(measures, rank, without=without)[:, -1])

    @cached_property
    def _by_quantity(self) -> tuple[Floats, ...]:
        # An infinite tolerance takes the place of NaN, so that the inner loop has no branch.
        unknown = np.isnan(self.centers)
        arrays = (
            np.where(unknown, 0, self.centers),
            np.where(unknown, 1e30, self.tolerances**2),
            self.scatter**2,
        )
        return tuple(np.ascontiguousarray(array.T, np.float32) for array in arrays)


@compiled
def _departures(
    values: Floats,
    scatter: Floats,
    samples: Floats,
    chosen: NDArray,
    centers: Floats,
    tolerances: Floats,
    usual_scatter: Floats,
) -> Floats:
    departures = np.zeros(values.shape, np.float32)
    for row, exemplar in enumerate(chosen):
        for quantity in range(values.shape[1]):
            larger = max(scatter[row, quantity], usual_scatter[exemplar, quantity])
            margin = math.sqrt(tolerances[exemplar, quantity] ** 2 + larger**2 / samples[row, quantity])
            departure = (values[row, quantity] - centers[exemplar, quantity]) / margin
            if not np.isnan(departure):
                departures[row, quantity] = min(max(departure, -_FURTHEST), _FURTHEST)
    return departures


@compiled
def _nearest(
    values: Floats,
    scatter: Floats,
    samples: Floats,
    without: NDArray,
    centers: Floats,
    variances: Floats,
    sample_variances: Floats,
    owners: NDArray,
    count: int,
) -> NDArray[np.int64]:
    nearest = np.zeros((len(values), count), np.int64)
    distances = np.empty(len(owners), np.float32)
    best = np.empty(count, np.float32)
    for row in range(len(values)):
        for exemplar in range(len(owners)):
            distances[exemplar] = np.inf if owners[exemplar] == without[row] else 0
        for quantity in range(values.shape[1]):
            value = values[row, quantity]
            if np.isnan(value):
                continue
            own, weight = (
                scatter[row, quantity] * scatter[row, quantity],
                np.float32(1 / samples[row, quantity]),
            )
            center, variance, sample_variance = (
                centers[quantity],
                variances[quantity],
                sample_variances[quantity],
            )
            for exemplar in range(len(owners)):
                offset = value - center[exemplar]
                larger = own if own > sample_variance[exemplar] else sample_variance[exemplar]
                distances[exemplar] += offset * offset / (variance[exemplar] + larger * weight)
        for place in range(count):
            best[place] = np.inf
        worst = best[-1]
        for exemplar in range(len(owners)):
            if distances[exemplar] < worst:
                place = count - 1
                while place and best[place - 1] > distances[exemplar]:
                    best[place], nearest[row, place] = best[place - 1], nearest[row, place - 1]
                    place -= 1
                best[place], nearest[row, place] = distances[exemplar], exemplar
                worst = best[-1]
    return nearest
