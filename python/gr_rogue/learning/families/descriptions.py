"""Ways to describe a table's rows, and the choice among them.

A description names a few quantities, and says how closely ordinary rows can be expected to agree in
each. Feature rows are described by `Habits`, images by `Shape`, and any other table by `Columns`.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gr_rogue.learning.families.habits import Habits
from gr_rogue.learning.families.measures import Floats, Limits, Measures
from gr_rogue.learning.statistics import column_means, known_quantile
from gr_rogue.quantities import Tolerance

_PRINCIPAL_DIRECTIONS = 16
_MOST_ROWS = 20_000
#: Rows are described about this many numbers at a time, which bounds the memory for any table.
_BLOCK = 1 << 20

_OF_A_COLUMN = Tolerance(least=0.03, own=0.5, most=1.0, scatter=(0, 0))
_OF_A_SHAPE = Tolerance(least=0.1, own=0.2, most=1.0, scatter=(0, 0))


@dataclass(frozen=True)
class Columns:
    """Any table, with each column in units of its own spread."""

    #: With no radio by which to know a twin, only smallness can give poison away.
    rare_share = 0.06
    loosest = math.inf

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

    @cached_property
    def limits(self) -> Limits:
        return Limits.of([_OF_A_COLUMN] * len(self.knees))

    def describe(self, rows: NDArray) -> Measures:
        return _exact(((_straighten(rows, self.knees) - self.centers) / self.spreads).clip(-1e9, 1e9))

    def restore(self, values: NDArray) -> NDArray[np.float64]:
        """Undo `describe`."""
        straight = values * self.spreads + self.centers
        # Described values have single precision, which would turn a zero into 2e-08.
        straight[np.abs(straight) < 1e-6 * np.abs(self.centers)] = 0
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(np.isinf(self.knees), straight, np.sinh(straight) * self.knees)


@dataclass(frozen=True)
class Shape:
    """Images, by how they differ from the mean image.

    The three quantities are the logarithms of the difference's size, of its share outside the principal
    directions, and of its peak. Eq. 1 moves an anomaly so near the mean that no distance finds it, but
    leaves it too near, too faint and as foreign in direction as it was.
    """

    rare_share = 0.0
    loosest = math.inf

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

    @cached_property
    def limits(self) -> Limits:
        return Limits.of([_OF_A_SHAPE] * 3)

    def describe(self, rows: NDArray) -> Measures:
        offsets = np.subtract(rows, self.mean, dtype=np.float32)
        unknown = np.isnan(offsets)
        offsets[unknown] = 0
        known_share = 1 - unknown.mean(axis=1)
        energy = np.einsum("ij,ij->i", offsets, offsets) + 1e-20
        outside = (1 - np.square(offsets @ self.basis.T).sum(axis=1) / energy).clip(1e-4)
        squares = [energy / known_share.clip(1e-9), outside, np.abs(offsets).max(axis=1) ** 2 + 1e-20]
        return _exact(np.where(known_share[:, None] > 0, np.log(np.column_stack(squares)) / 2, np.nan))

    def restore(self, values: NDArray) -> NDArray[np.float64]:
        """The three quantities, from their logarithms."""
        return np.exp(values.clip(max=100))


Description = Habits | Columns | Shape


def describe_in_blocks(description: Description, rows: NDArray) -> Measures:
    """Describe any number of rows without copying them all at once."""
    if rows.size <= _BLOCK:
        return description.describe(rows)
    blocks = map(description.describe, np.array_split(rows, min(len(rows), 1 + rows.size // _BLOCK)))
    return Measures(*map(np.concatenate, zip(*blocks, strict=True)))


def _straighten(rows: NDArray, knees: NDArray) -> NDArray[np.float64]:
    return np.where(np.isinf(knees), rows, np.arcsinh(rows / knees))


def _exact(values: NDArray) -> Measures:
    return Measures(
        values.astype(np.float32, order="C"), *(np.full(values.shape, v, np.float32) for v in (0, 1))
    )
