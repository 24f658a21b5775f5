"""The default model of release 0.1.0, which can still be read and scored but no longer trained.

It has no families. It remembers each emitter as an exemplar, and judges how a row departs from a near one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.learning.boundary import Boundary
from gr_rogue.learning.families.descriptions import Description, describe_in_blocks
from gr_rogue.learning.families.measures import Floats, Indices, Measures
from gr_rogue.learning.families.regions import FURTHEST
from gr_rogue.learning.families.wording import Wording

#: In widths of the kernel.
_REACH = 1.5


@dataclass(frozen=True)
class Exemplars:
    """Float arrays have the shape (exemplars, quantities)."""

    centers: Floats
    tolerances: Floats
    scatter: Floats
    #: The number of the emitter that each stands for.
    owners: Indices


@dataclass(frozen=True)
class ExemplarProfile:
    description: Description
    exemplars: Exemplars
    #: A row is compared with the exemplar that is this near, counting from 1.
    rank: int
    boundary: Boundary
    #: The radius that scores 1.
    limit: float
    #: Each emitter is its own measure, and any other is a stranger.
    small_site: bool
    #: The emitters that were not learned.
    set_aside: list[str]

    def score(self, rows: NDArray) -> NDArray[np.float64]:
        departures = self._depart(describe_in_blocks(self.description, rows))[1]
        boundary = self.boundary
        stretch = np.maximum(np.linalg.norm(departures, axis=1) * math.sqrt(2 * boundary.gamma) / _REACH, 1)
        points = np.vstack([np.zeros(departures.shape[1]), departures / stretch[:, None]])
        outputs = boundary.projection.weigh(points, boundary.weights)
        closeness = np.clip(outputs[1:] / outputs[0], 0.01, 1)
        return stretch * np.sqrt(np.log(1 / closeness) / boundary.gamma) / self.limit

    def explain(self, rows: NDArray, features: Sequence[str]) -> list[str]:
        measures = describe_in_blocks(self.description, rows)
        nearest, departures = self._depart(measures)
        titles = "a similar known device", "that device"
        return Wording(self.description, features).contrast(
            measures.values, departures, nearest=nearest, titles=titles
        )

    def nearest(self, row: NDArray, count: int) -> list[int]:
        ranking = self._rank(self.description.describe(row[None]), 8 * count + 8)[0]
        return [owner for owner in dict.fromkeys(self.exemplars.owners[ranking].tolist()) if owner >= 0][
            :count
        ]

    def check(self, emitters: int) -> None:
        """Raise `ValueError` unless the parts fit together: compiled loops do not check their bounds."""
        known = self.exemplars
        shape = (len(known.owners), len(self.description.limits.least))
        if not (
            known.centers.shape == known.tolerances.shape == known.scatter.shape == shape
            and known.owners.shape == shape[:1]
            and known.owners.max() < emitters
            and min(known.tolerances.min(), self.rank, self.limit) > 0
        ):
            raise ValueError("the exemplars do not fit the description")

    def _rank(self, measures: Measures, count: int) -> Indices:
        known = self.exemplars
        return _nearest(
            *measures, known.centers, known.tolerances, known.scatter, min(count, len(known.owners))
        )

    def _depart(self, measures: Measures) -> tuple[Floats, Floats]:
        known, chosen = self.exemplars, self._rank(measures, self.rank)[:, -1]
        doubt = np.maximum(measures.scatter, known.scatter[chosen]) / np.sqrt(measures.samples)
        departures = (measures.values - known.centers[chosen]) / np.hypot(known.tolerances[chosen], doubt)
        return known.centers[chosen], np.nan_to_num(departures).clip(-FURTHEST, FURTHEST)


@compiled
def _nearest(
    values: Floats,
    scatter: Floats,
    samples: Floats,
    centers: Floats,
    tolerances: Floats,
    usual_scatter: Floats,
    count: int,
) -> Indices:
    nearest, distances = np.zeros((len(values), count), np.int64), np.empty(len(centers))
    for row in range(len(values)):
        for exemplar in range(len(centers)):
            squares = 0.0
            for at in range(values.shape[1]):
                larger = max(scatter[row, at], usual_scatter[exemplar, at])
                variance = tolerances[exemplar, at] ** 2 + larger**2 / samples[row, at]
                square = (values[row, at] - centers[exemplar, at]) ** 2 / variance
                squares += 0.0 if math.isnan(square) else square
            distances[exemplar] = squares
        for place in range(count):
            nearest[row, place] = distances.argmin()
            distances[nearest[row, place]] = math.inf
    return nearest
