"""The paper's method, exactly: one boundary around the scaled rows themselves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError, require_positive
from gr_rogue.formats.columns import WIDE, name_of_column, places
from gr_rogue.learning.boundary import Boundary
from gr_rogue.learning.model_file import MOST_BYTES
from gr_rogue.learning.statistics import column_means
from gr_rogue.records import PAPER_FEATURES

_FLOAT_BYTES = 4


@dataclass(frozen=True)
class Scaled:
    """The paper's description: the columns themselves, divided by their maxima as in its authors' data."""

    maxima: NDArray[np.float64]
    #: What takes the place of an unknown value.
    means: NDArray[np.float64]
    #: The columns that it takes, unless they are simply the first ones.
    columns: tuple[int, ...] = ()

    @classmethod
    def fit(cls, rows: NDArray, features: tuple[str, ...] = ()) -> "Scaled":
        """Of feature rows, whose columns `features` names, it takes only the paper's."""
        columns: tuple[int, ...] = ()
        if features[: len(PAPER_FEATURES)] == PAPER_FEATURES:
            rows = rows[:, : len(PAPER_FEATURES)]
        elif features:
            columns = tuple(places(features, PAPER_FEATURES).tolist())
            rows = rows.take(columns, axis=1)
        maxima = np.nan_to_num(
            np.fmax(np.fmax.reduce(rows).astype(float), -np.fmin.reduce(rows).astype(float))
        )
        # A table that is already scaled stays as it is, and an image's pixels share one scale.
        if maxima.max() <= 1 or len(maxima) >= WIDE:
            maxima[:] = max(maxima.max(), 1)
        return cls(np.where(maxima > np.finfo(np.float32).tiny, maxima, 1), column_means(rows), columns)

    def scale(self, rows: NDArray) -> NDArray[np.float32]:
        taken = rows.take(self.columns, axis=1) if self.columns else rows[:, : len(self.maxima)]
        scaled = np.divide(taken, self.maxima, dtype=np.float32)
        unknown = np.isnan(scaled)
        if unknown.any():
            np.copyto(scaled, self.means / self.maxima, where=unknown, casting="same_kind")
        return scaled


@dataclass(frozen=True)
class PaperProfile:
    description: Scaled
    boundary: Boundary

    def score(self, rows: NDArray) -> NDArray[np.float64]:
        return self.boundary.excess(self.description.scale(rows))

    def explain(self, rows: NDArray, features: Sequence[str]) -> list[str]:
        """Name the column in which each row is furthest from the mean, which is all that this model keeps."""
        scaled = self.description
        furthest = np.abs(scaled.scale(rows) - scaled.means / scaled.maxima).argmax(axis=1)
        columns = np.take(scaled.columns, furthest) if scaled.columns else furthest
        return [
            f"{name_of_column(features, column)} is {row[column]:.6g}; the baseline's mean: {mean:.6g}"
            if not math.isnan(row[column])
            else "its habits are like those of known devices"
            for row, column, mean in zip(rows, columns, scaled.means[furthest], strict=True)
        ]

    def nearest(self, row: NDArray, count: int) -> list[int]:
        """It remembers no emitter."""
        return []

    def check(self, emitters: int) -> None:
        """Raise `ValueError` unless the parts fit together."""
        if self.description.means.shape != self.description.maxima.shape:
            raise ValueError("the scales do not fit the columns")


def usual_candidates(columns: int, dimension: int) -> int:
    """The paper gives no N. It is 1,000 for feature rows, and falls to 10 as projections grow costly.

    Beyond some 8,000 columns it falls further, so that they fit in twice the largest model's bytes.
    """
    size = columns * dimension
    return min(max(20_000_000 // size, 10), 1000, max(2 * MOST_BYTES // (size * _FLOAT_BYTES), 1))


def train_paper(
    rows: NDArray,
    description: Scaled,
    share: float,
    candidates: int | None,
    nu: float,
    gamma: float,
    rng: np.random.Generator,
) -> PaperProfile:
    columns = len(description.maxima)
    dimension = max(1, round(share * columns))
    # The directions are nearly all of the file, which must stay small enough to be opened.
    if (columns + 8) * (dimension + 8) * _FLOAT_BYTES > MOST_BYTES:
        raise InputError(
            f"the paper's model of {columns:,} columns would exceed {MOST_BYTES >> 20} MiB: "
            "lower --dimension, or use the default profile"
        )
    candidates = usual_candidates(columns, dimension) if candidates is None else candidates
    require_positive(candidates=candidates, gamma=gamma)
    points = description.scale(rows)
    boundary = Boundary.fit(points, dimension=dimension, candidates=candidates, gamma=gamma, nu=nu, rng=rng)
    return PaperProfile(description, boundary)
