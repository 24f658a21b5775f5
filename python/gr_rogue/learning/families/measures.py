"""Rows as the default model sees them: a few quantities, each with the doubt that the row leaves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.quantities import Tolerance

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

#: Two categories, such as modulations, are this many spreads apart, whichever they are.
CATEGORY_DISTANCE = 12.0
#: Two fifths of a normal distribution lie within this many deviations of its middle.
_TWO_FIFTHS = 0.524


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

    @property
    def doubt(self) -> Floats:
        """The standard error of each value."""
        return self.scatter / np.sqrt(self.samples)


class Limits(NamedTuple):
    """The `Tolerance` of each quantity of a description, as arrays."""

    least: Floats
    own: Floats
    kind: Floats
    most: Floats
    least_scatter: Floats
    most_scatter: Floats
    is_category: NDArray[np.bool_]

    @classmethod
    def of(cls, tolerances: Sequence[Tolerance], is_category: Sequence[bool] = ()) -> "Limits":
        rows = [(one.least, one.own, one.kind, one.most, *one.scatter) for one in tolerances]
        least, own, kind, most, least_scatter, most_scatter = np.array(rows, np.float32).T
        categories = np.array(is_category or [False] * len(rows))
        return cls(least, own, kind, most, least_scatter, most_scatter, categories)


class Census(NamedTuple):
    """A baseline's rows, and its emitters, each of which has one vote however much it talks."""

    rows: Measures
    #: The number of each row's emitter, counting from zero.
    owners: Indices
    #: Each emitter's median row, and how far its own rows stray from that.
    emitters: Measures
    variation: Floats
    limits: Limits
    #: Emitters whose neighbours are further away than this, in `places`, form no crowd.
    loosest: float

    @classmethod
    def of(cls, rows: Measures, owners: Indices, limits: Limits, loosest: float) -> "Census":
        values, scatter, samples = (_quantile_by_owner(array, owners, 0.5) for array in rows)
        scatter = np.maximum(scatter, limits.least_scatter)
        # Under half, so that two moods count as two modes and not as one wide one.
        strays = _quantile_by_owner(np.abs(rows.values - values[owners]), owners, 0.4)
        variation = np.nan_to_num(strays / _TWO_FIFTHS)
        return cls(rows, owners, Measures(values, scatter, samples), variation, limits, loosest)

    def places(self, emitters: Indices) -> Floats:
        """These emitters' usual rows, in units of the least difference between two kinds."""
        values = self.emitters.values[emitters]
        # An unknown category is one of its own, or it would be a bridge between the known ones.
        return np.where(self.limits.is_category, np.nan_to_num(values), values) / np.maximum(
            self.limits.least, self.limits.kind
        )

    def rows_of(self, emitters: Indices) -> Indices:
        """The numbers of these emitters' rows."""
        chosen = np.zeros(len(self.variation), bool)
        chosen[emitters] = True
        return np.flatnonzero(chosen[self.owners])


def _quantile_by_owner(values: Floats, owners: Indices, share: float) -> Floats:
    """A quantile of each owner's known values, column by column."""
    counts = np.bincount(owners)
    if len(counts) == len(owners):
        return values[np.argsort(owners, kind="stable")]
    starts = np.cumsum(counts) - counts
    quantiles = np.empty((len(counts), values.shape[1]), np.float32)
    for index, column in enumerate(values.T):
        ranked = column[np.lexsort((column, owners))]
        known = np.bincount(owners, ~np.isnan(column))
        quantiles[:, index] = ranked[starts + np.rint(share * np.maximum(known - 1, 0)).astype(int)]
    return quantiles
