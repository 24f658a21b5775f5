"""Where each family's rows may lie: the paper's projection and one-class SVM, in the family's own units.

A row's score is how far the SVM's output w·z(x) has fallen from its peak, against the family's limit. Two
things are settled before the SVM is asked, both with the help of landmarks, which are points well inside:

- What a row leaves in doubt is read in its favour. A value that rests on few transmissions moves toward
  the nearest landmark by its standard error, and an unknown one takes the landmark's.
- Far from the data the output is only the noise of the random features, which could let a row in. So a far
  row is judged where it leaves the kernel's reach, and the result is scaled up again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled, inner
from gr_rogue.learning.families.measures import CATEGORY_DISTANCE, Floats, Indices, Measures

#: The score of a row that there is no family to hold against, and a bound on absurd departures.
FURTHEST = 1e6
#: In widths of the kernel.
_REACH = 2.0
#: Below this share of its peak, the SVM's output is noise.
_FAINTEST = 0.03
#: The Taylor series of cos(2πt) in t², highest power first. Up to half a turn it is right to 5e-6.
_COSINE = tuple(np.float32((-4 * math.pi**2) ** n / math.factorial(2 * n)) for n in range(7, -1, -1))


@dataclass(frozen=True)
class Regions:
    """The regions of several families. Each array but the landmarks has an entry for each family."""

    #: A family's units, for each quantity. The spread is infinite where no member showed the quantity.
    centers: Floats
    spreads: Floats
    #: The usual standard deviation of a single sample.
    scatter: Floats
    #: In their family's units, one family after another.
    landmarks: Floats
    landmark_counts: Indices
    #: The directions and phases of the `gr_rogue.learning.projection.Projection`, and the SVM's weights.
    directions: Floats
    phases: Floats
    weights: Floats
    #: The kernel's standard deviation, the SVM's highest output, and the depth that scores 1.
    widths: Floats
    peaks: Floats
    limits: Floats
    #: For each quantity.
    is_category: NDArray[np.bool_]

    @classmethod
    def join(cls, parts: Sequence["Regions"]) -> "Regions":
        names = [field.name for field in fields(cls) if field.name != "is_category"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(**arrays, is_category=parts[0].is_category)

    def __len__(self) -> int:
        return len(self.limits)

    def best(self, measures: Measures, among: Indices | None = None) -> tuple[NDArray[np.float64], Indices]:
        """Each row's lowest score among some families, and which family gives it; −1 if there is none."""
        among = np.arange(len(self)) if among is None else among
        return _best(*measures, among, self._units, self._machines, self.limits)

    def likest(self, measures: Measures, among: Indices) -> Indices:
        """The family that each row agrees with in most respects, however far it departs in the others."""
        return _likest(*measures, among, self._units, self.landmark_counts)

    def compare(self, measures: Measures, family: int) -> tuple[Floats, Floats]:
        """Each row's nearest landmark in a family, as described values, and its departures in spreads."""
        nearest, departures = _compare(*measures, family, self._units, self.landmark_counts)
        spreads = np.where(np.isinf(self.spreads[family]), np.nan, self.spreads[family])
        return self.landmarks[nearest] * spreads + self.centers[family], departures

    def check(self, quantities: int) -> None:
        """Raise `ValueError` unless the parts fit together: compiled loops do not check their bounds."""
        count, dimension = self.weights.shape
        scalars = (self.widths, self.peaks, self.limits, self.landmark_counts)
        if not (
            self.centers.shape == self.spreads.shape == self.scatter.shape == (count, quantities)
            and self.directions.shape == (count, quantities, dimension)
            and self.phases.shape == self.weights.shape
            and self.is_category.shape == (quantities,)
            and all(array.shape == (count,) and (array > 0).all() for array in scalars)
            and self.landmarks.shape == (sum(self.landmark_counts.tolist()), quantities)
            and (self.spreads > 0).all()
        ):
            raise ValueError("the regions do not fit the description")

    @property
    def _units(self) -> tuple[NDArray, ...]:
        return self.centers, self.spreads, self.scatter, self.landmarks, self.is_category

    @property
    def _machines(self) -> tuple[NDArray, ...]:
        return self.landmark_counts, self.directions, self.phases, self.weights, self.widths, self.peaks


@compiled
def depth(output: float, peak: float, width: float) -> float:
    """An output of the SVM as a distance: that at which the kernel has fallen as far from its own peak."""
    return width * math.sqrt(2 * math.log(1 / min(max(output / peak, _FAINTEST), 1.0)))


@inner
def _svm_output(point: Floats, directions: Floats, phases: Floats, weights: Floats, angles: Floats) -> float:
    """w·z(x). Unlike a product of matrices, this gives a row the same bits whichever rows come with it."""
    for feature in range(len(angles)):
        angles[feature] = phases[feature]
    for at in range(len(point)):
        for feature in range(len(angles)):
            angles[feature] += point[at] * directions[at, feature]
    total = np.float32(0)
    for feature in range(len(angles)):
        turns = angles[feature] * np.float32(0.5 / math.pi)
        turns -= np.rint(turns)
        # The library's cosine would keep this loop from using vector instructions.
        cosine = np.float32(0)
        for coefficient in _COSINE:
            cosine = cosine * (turns * turns) + coefficient
        total += weights[feature] * cosine
    return float(total) * math.sqrt(2 / len(angles))


@inner
def _depart(
    row: tuple, family: int, units: tuple, first: int, end: int, bound: float, work: NDArray
) -> tuple[int, float]:
    """Find a row's nearest landmark from `first` to `end`, and its squared distance, if under `bound`.

    The row's departures from it are then in ``work[0]``.
    """
    (values, scatter, samples), (centers, spreads, usual_scatter, landmarks, is_category) = row, units
    for at in range(len(values)):
        doubt = max(scatter[at], usual_scatter[family, at]) / spreads[family, at]
        work[1, at] = (values[at] - centers[family, at]) / spreads[family, at]
        work[2, at] = 1 / math.sqrt(1 + doubt * doubt / samples[at])
    nearest = first
    for landmark in range(first, end):
        squares = 0.0
        for at in range(len(values)):
            offset = work[1, at] - landmarks[landmark, at]
            most = CATEGORY_DISTANCE if is_category[at] else FURTHEST
            work[3, at] = 0.0 if math.isnan(offset) else work[2, at] * min(max(offset, -most), most)
            squares += work[3, at] ** 2
            if squares >= bound:
                break
        if squares < bound:
            nearest, bound = landmark, squares
            for at in range(len(values)):
                work[0, at] = work[3, at]
    return nearest, bound


@compiled
def _compare(
    values: Floats, scatter: Floats, samples: Floats, family: int, units: tuple, counts: Indices
) -> tuple[Indices, Floats]:
    nearest, departures = np.empty(len(values), np.int64), np.empty_like(values)
    work, end = np.zeros((4, values.shape[1])), np.cumsum(counts)[family]
    for index in range(len(values)):
        row = values[index], scatter[index], samples[index]
        nearest[index] = _depart(row, family, units, end - counts[family], end, math.inf, work)[0]
        for at in range(values.shape[1]):
            departures[index, at] = work[0, at]
    return nearest, departures


@compiled
def _likest(
    values: Floats, scatter: Floats, samples: Floats, among: Indices, units: tuple, counts: Indices
) -> Indices:
    chosen, work, ends = np.full(len(values), -1), np.zeros((4, values.shape[1])), np.cumsum(counts)
    for index in range(len(values)):
        row, least = (values[index], scatter[index], samples[index]), math.inf
        for family in among:
            _depart(row, family, units, ends[family] - counts[family], ends[family], math.inf, work)
            unlikeness = 0.0
            for at in range(values.shape[1]):
                unlikeness += math.log1p(work[0, at] ** 2)
            if unlikeness < least:
                chosen[index], least = family, unlikeness
    return chosen


@compiled
def _best(
    values: Floats,
    scatter: Floats,
    samples: Floats,
    among: Indices,
    units: tuple,
    machines: tuple,
    limits: Floats,
) -> tuple[NDArray[np.float64], Indices]:
    """Ask the SVM of each family that is within reach of a row, and that of its nearest in any case."""
    counts, directions, phases, weights, widths, peaks = machines
    scores, chosen, ends = np.full(len(values), FURTHEST), np.full(len(values), -1), np.cumsum(counts)
    work, gaps = np.zeros((4, values.shape[1])), np.empty(len(among))
    point, angles = np.empty(values.shape[1], np.float32), np.empty(weights.shape[1], np.float32)
    for index in range(len(values)):
        row, nearest, its_place = (values[index], scatter[index], samples[index]), math.inf, 0
        for place, family in enumerate(among):
            bound = max((_REACH * widths[family]) ** 2, nearest * limits[family] ** 2) * 1.01
            gaps[place] = _depart(
                row, family, units, ends[family] - counts[family], ends[family], bound, work
            )[1]
            if gaps[place] / limits[family] ** 2 < nearest:
                nearest, its_place = gaps[place] / limits[family] ** 2, place
        for place, family in enumerate(among):
            stretch = max(math.sqrt(gaps[place]) / (_REACH * widths[family]), 1.0)
            if stretch > 1 and place != its_place:
                continue
            landmark = _depart(
                row, family, units, ends[family] - counts[family], ends[family], math.inf, work
            )[0]
            for at in range(len(point)):
                point[at] = units[3][landmark, at] + work[0, at] / stretch
            output = _svm_output(point, directions[family], phases[family], weights[family], angles)
            score = depth(output, peaks[family], widths[family]) * stretch / limits[family]
            if score < scores[index] or chosen[index] < 0:
                scores[index], chosen[index] = score, family
    return scores, chosen
