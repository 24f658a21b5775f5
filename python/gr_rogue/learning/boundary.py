"""The projection and the one-class SVM together, as both profiles use them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.learning.projection import Projection, draw_projections, most_compact
from gr_rogue.learning.svm import fit_one_class_svm

#: Random features follow the kernel faithfully only within about this many of its widths.
_REACH = 1.5


@dataclass(frozen=True)
class Boundary:
    """A hyperplane among random Fourier features that encloses the points it was fitted to."""

    projection: Projection
    weights: NDArray[np.float32]
    offset: float
    gamma: float

    @classmethod
    def fit(
        cls,
        points: NDArray,
        *,
        dimension: int,
        candidates: int,
        gamma: float,
        nu: float,
        rng: np.random.Generator,
    ) -> "Boundary":
        """Choose the most compact of `candidates` projections, and fit the SVM in it."""
        drawn = draw_projections(
            candidates, columns=points.shape[1], dimension=dimension, gamma=gamma, rng=rng
        )
        projection = most_compact(drawn, points, rng=rng)
        weights, offset = fit_one_class_svm(projection(points), nu=nu)
        return cls(projection, weights.astype(np.float32), offset, gamma)

    def excess(self, points: NDArray) -> NDArray[np.float64]:
        """How far outside the hyperplane each point is: the negative of the SVM's decision function."""
        return self.offset - self.projection.weigh(points, self.weights)

    def radius(self, points: NDArray) -> NDArray[np.float64]:
        """The SVM's output as a distance from the origin, for a boundary that was fitted around it.

        The output itself flattens out far from the data, and there the error of the random features could
        let a point in. So a far point is judged where its direction leaves the kernel's reach, and the
        result is scaled up again.
        """
        near, stretch = _pull_in(points, _REACH / math.sqrt(2 * self.gamma))
        return _as_distances(self.projection.weigh(near, self.weights), stretch, self._at_origin, self.gamma)

    @cached_property
    def _at_origin(self) -> float:
        return float(self.projection.weigh(np.zeros((1, len(self.projection.directions))), self.weights)[0])


@compiled
def _pull_in(points: NDArray, reach: float) -> tuple[NDArray, NDArray]:
    """The points moved to within `reach` of the origin, and how many times further out each was."""
    near, stretch = np.empty(points.shape, np.float32), np.empty(len(points))
    for row in range(len(points)):
        squares = 0.0
        for value in points[row]:
            squares += value * value
        stretch[row] = max(math.sqrt(squares) / reach, 1.0)
        for column in range(points.shape[1]):
            near[row, column] = points[row, column] / stretch[row]
    return near, stretch


@compiled
def _as_distances(outputs: NDArray, stretch: NDArray, at_origin: float, gamma: float) -> NDArray:
    """Invert the kernel exp(−γ distance²)."""
    distances = np.empty(len(outputs))
    for row in range(len(outputs)):
        closeness = min(max(outputs[row] / at_origin, 0.01), 1.0)
        distances[row] = stretch[row] * math.sqrt(abs(math.log(closeness)) / gamma)
    return distances
