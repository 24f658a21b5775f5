"""Ways to describe a table's rows, and the choice among them.

A description names a few quantities, and says how closely ordinary rows can be expected to agree in
each. Feature rows are described by `Habits`, images by `Shape`, and any other table by `Columns`.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.learning.exemplars import Floats, Measures
from gr_rogue.learning.habits import CARRIER, STEADY_CARRIER, measure_habits
from gr_rogue.records import FEATURES, PAPER_FEATURES

#: From this many columns on, a row is a picture or a spectrum, whose single columns mean little.
WIDE = 256
_PRINCIPAL_DIRECTIONS = 16
_MOST_ROWS = 20_000


class Limits(NamedTuple):
    """Bounds on what may be learned about each quantity, in its own units."""

    least_tolerance: Floats
    #: The least tolerance where each emitter is its own measure, as at a small site.
    own_tolerance: Floats
    #: The least tolerance when counting a kind's members, which may be spread over a band's channels.
    kind_tolerance: Floats
    most_tolerance: Floats
    least_scatter: Floats
    most_scatter: Floats


_HABIT_LIMITS = Limits(
    *np.array(
        [
            # least, own, kind and most tolerance; least and most scatter
            [STEADY_CARRIER, STEADY_CARRIER, 5e-3, 1e-2, 0.0, 1e-1],  # carrier
            [0.08, 0.25, 0, 0.4, 0.2, 0.2],  # bandwidth
            [0.04, 0.30, 0, 0.4, 0.1, 0.1],  # bitrate
            [0.04, 0.12, 0, 0.4, 0.1, 1.5],  # duration
            [0.04, 0.30, 0, 0.4, 0.1, 1.5],  # length
            [0.04, 0.12, 0, 0.4, 0.4, 2.0],  # gap
            [0.15, 0.30, 0, 0.4, 1.0, 1.0],  # spread of the gaps
            [0.30, 0.50, 0, 0.8, 1.0, 1.0],  # spread of the carrier
        ],
        np.float32,
    ).T
)


@dataclass(frozen=True)
class Habits:
    """Feature rows, as the logarithms of physical quantities over listeners and windows."""

    #: The size of a usual carrier, since carriers differ by parts per million of it.
    carrier_unit: float

    @classmethod
    def fit(cls, rows: NDArray, *, in_hertz: bool) -> "Habits":
        usual = float(np.nan_to_num(known_quantile(np.abs(rows[:, CARRIER]), 0.5)))
        # Carriers near zero are offsets from an unknown centre, and no steadier for that.
        return cls(max(usual, 1e8) if in_hertz else usual or 1.0)

    @property
    def limits(self) -> Limits:
        return _HABIT_LIMITS

    def describe(self, rows: NDArray) -> Measures:
        values, scatter, samples = measure_habits(np.require(rows, np.float64, ["C", "W"]), self.carrier_unit)
        return Measures(values, np.minimum(scatter, self.limits.most_scatter), samples)


@dataclass(frozen=True)
class Columns:
    """Any table, with each column in units of its own spread."""

    #: A column counts as its logarithm above its knee. Infinite where it is taken as it is.
    knees: NDArray[np.float64]
    centers: NDArray[np.float64]
    spreads: NDArray[np.float64]

    @classmethod
    def fit(cls, rows: NDArray) -> "Columns":
        rows = rows[:: 1 + len(rows) // _MOST_ROWS].astype(np.float64)
        low, middle, high = known_quantile(rows, [0.1, 0.5, 0.9])
        skewed = (low > 0) & (high > 10 * low) & (high - middle > 2 * (middle - low))
        knees = np.where(skewed, low / 2, np.inf)
        least, low, middle, high, most = known_quantile(_straighten(rows, knees), [0, 0.1, 0.5, 0.9, 1])
        spreads = (high - low) / 2.56
        # A column that seldom changes has no spread between its deciles, and a constant one none at all.
        for other in ((most - least) / 2, np.abs(middle) / 10, 1e-3):
            spreads = np.where(spreads > 0, spreads, other)
        return cls(knees, middle, spreads)

    @property
    def limits(self) -> Limits:
        return _same_limits(len(self.knees), least=0.03, own=0.5, most=1.0)

    def describe(self, rows: NDArray) -> Measures:
        return _exact(((_straighten(rows, self.knees) - self.centers) / self.spreads).clip(-1e9, 1e9))

    def restore(self, values: NDArray) -> NDArray[np.float64]:
        """Undo `describe`."""
        straight = values * self.spreads + self.centers
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(np.isinf(self.knees), straight, np.sinh(straight) * self.knees)


@dataclass(frozen=True)
class Shape:
    """Images, by how they differ from the mean image.

    The three quantities are the logarithms of the difference's size, of its share outside the principal
    directions, and of its peak. Eq. 1 moves an anomaly so near the mean that no distance finds it, but
    leaves it too near, too faint and as foreign in direction as it was.
    """

    mean: Floats
    #: Orthonormal, of shape (directions, columns).
    basis: Floats

    @classmethod
    def fit(cls, rows: NDArray, rng: np.random.Generator) -> "Shape":
        from sklearn.utils.extmath import randomized_svd

        rows = rows[:: 1 + len(rows) // _MOST_ROWS].astype(np.float32)
        mean = column_means(rows).astype(np.float32)
        # With few rows, many directions would fit these rows far better than any to come.
        count = min(_PRINCIPAL_DIRECTIONS, max(1, len(rows) // 50))
        basis = randomized_svd(np.nan_to_num(rows - mean), count, n_iter=2, random_state=rng.integers(2**32))[
            2
        ]
        return cls(mean, basis)

    @property
    def limits(self) -> Limits:
        return _same_limits(3, least=0.1, own=0.2, most=1.0)

    def describe(self, rows: NDArray) -> Measures:
        offsets = np.subtract(rows, self.mean, dtype=np.float32)
        unknown = np.isnan(offsets)
        offsets[unknown] = 0
        known_share = 1 - unknown.mean(axis=1)
        energy = np.einsum("ij,ij->i", offsets, offsets) + 1e-20
        outside = (1 - np.square(offsets @ self.basis.T).sum(axis=1) / energy).clip(1e-4)
        squares = [energy / known_share.clip(1e-9), outside, np.abs(offsets).max(axis=1) ** 2 + 1e-20]
        return _exact(np.where(known_share[:, None] > 0, np.log(np.column_stack(squares)) / 2, np.nan))


@dataclass(frozen=True)
class Scaled:
    """The paper's description: the columns themselves, divided by their maxima as in its authors' data."""

    maxima: NDArray[np.float64]
    #: What takes the place of an unknown value.
    means: NDArray[np.float64]

    @classmethod
    def fit(cls, rows: NDArray) -> "Scaled":
        if rows.shape[1] == len(FEATURES) and are_feature_rows(rows):
            rows = rows[:, : len(PAPER_FEATURES)]
        maxima = np.nan_to_num(
            np.fmax(np.fmax.reduce(rows).astype(float), -np.fmin.reduce(rows).astype(float))
        )
        # A table that is already scaled stays as it is, and an image's pixels share one scale.
        if maxima.max() <= 1 or len(maxima) >= WIDE:
            maxima[:] = max(maxima.max(), 1)
        return cls(np.where(maxima > np.finfo(np.float32).tiny, maxima, 1), column_means(rows))

    def scale(self, rows: NDArray) -> Floats:
        scaled = np.divide(rows[:, : len(self.maxima)], self.maxima, dtype=np.float32)
        unknown = np.isnan(scaled)
        if unknown.any():
            np.copyto(scaled, self.means / self.maxima, where=unknown, casting="same_kind")
        return scaled


Description = Habits | Columns | Shape


def are_feature_rows(rows: NDArray) -> bool:
    """Whether a table has the width of feature rows, and like them no negative size or span of time."""
    return rows.shape[1] in (len(PAPER_FEATURES), len(FEATURES)) and not (rows[:1000, 1:] < 0).any()


def known_quantile(values: NDArray, share: float | list[float], axis: int = 0) -> NDArray:
    """Quantiles of the values that are known, and NaN where none is."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return np.nanquantile(values, share, axis=axis)


def column_means(rows: NDArray) -> NDArray[np.float64]:
    """The mean of each column's known values, and zero where it has none."""
    known = ~np.isnan(rows)
    return rows.sum(axis=0, where=known, dtype=np.float64) / np.maximum(known.sum(axis=0), 1)


def _straighten(rows: NDArray, knees: NDArray) -> NDArray[np.float64]:
    return np.where(np.isinf(knees), rows, np.arcsinh(rows / knees))


def _exact(values: NDArray) -> Measures:
    return Measures(
        values.astype(np.float32, order="C"), *(np.full(values.shape, v, np.float32) for v in (0, 1))
    )


def _same_limits(count: int, *, least: float, own: float, most: float) -> Limits:
    return Limits(*(np.full(count, value, np.float32) for value in (least, own, 0, most, 0, 0)))
