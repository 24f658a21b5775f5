"""The two ways in which a model scores rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_rogue.formats.columns import MOST_COLUMNS
from gr_rogue.learning.boundary import Boundary
from gr_rogue.learning.descriptions import Description, Scaled
from gr_rogue.learning.exemplars import Exemplars, Floats, Measures

#: Rows are described about this many numbers at a time, which bounds the memory for any table.
_BLOCK = 1 << 20


@dataclass(frozen=True)
class PaperProfile:
    """The paper's method: the boundary lies around the scaled rows themselves."""

    description: Scaled
    boundary: Boundary

    def score(self, rows: NDArray) -> NDArray[np.float64]:
        return self.boundary.excess(self.description.scale(rows))

    def check(self, *, columns: int, emitters: int) -> None:
        """Raise `ValueError` unless the parts fit together."""
        if self.description.means.shape != self.description.maxima.shape or not 0 < columns <= MOST_COLUMNS:
            raise ValueError("the scales do not fit the columns")


@dataclass(frozen=True)
class DefaultProfile:
    """The boundary lies around the ways in which ordinary rows depart from the most similar emitters."""

    description: Description
    exemplars: Exemplars
    #: A row is compared with the exemplar that is this near, counting from 1.
    rank: int
    boundary: Boundary
    #: The radius, in tolerances, that scores 1.
    limit: float

    def score(self, rows: NDArray) -> NDArray[np.float64]:
        return self.score_measures(describe_in_blocks(self.description, rows))

    def score_measures(self, measures: Measures) -> NDArray[np.float64]:
        return self.boundary.radius(self.departures(measures)) / self.limit

    def departures(self, measures: Measures) -> Floats:
        return self.exemplars.depart(measures, self.rank)

    def check(self, *, columns: int, emitters: int) -> None:
        """Raise `ValueError` unless the parts fit together: compiled loops do not check their bounds."""
        known = self.exemplars
        shape = (len(known), len(self.description.limits.least_tolerance))
        if not (
            0 < columns <= MOST_COLUMNS
            and known.centers.shape == known.tolerances.shape == known.scatter.shape == shape
            and known.owners.shape == shape[:1]
            and known.owners.max() < emitters
            and known.tolerances.min() > 0
            and self.rank > 0
            and self.limit > 0
        ):
            raise ValueError("the exemplars do not fit the description")


def describe_in_blocks(description: Description, rows: NDArray) -> Measures:
    """Describe any number of rows without copying them all at once."""
    if rows.size <= _BLOCK:
        return description.describe(rows)
    blocks = map(description.describe, np.array_split(rows, min(len(rows), 1 + rows.size // _BLOCK)))
    return Measures(*map(np.concatenate, zip(*blocks, strict=True)))
