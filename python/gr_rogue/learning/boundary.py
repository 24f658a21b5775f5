"""The projection and the one-class SVM together, as both profiles use them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_rogue.learning.projection import Projection, draw_projections, most_compact
from gr_rogue.learning.svm import EXACT, fit_one_class_svm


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
        tolerance: float = EXACT,
    ) -> "Boundary":
        """Choose the most compact of `candidates` projections, and fit the SVM in it."""
        drawn = draw_projections(
            candidates, columns=points.shape[1], dimension=dimension, gamma=gamma, rng=rng
        )
        projection = most_compact(drawn, points, rng=rng)
        weights, offset = fit_one_class_svm(projection(points), nu=nu, tolerance=tolerance)
        return cls(projection, weights.astype(np.float32), offset, gamma)

    def excess(self, points: NDArray) -> NDArray[np.float64]:
        """How far outside the hyperplane each point is: the negative of the SVM's decision function."""
        return self.offset - self.projection.weigh(points, self.weights)
