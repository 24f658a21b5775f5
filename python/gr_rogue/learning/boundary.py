"""The projection and the one-class SVM together, as both profiles use them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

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
        stretch = np.maximum(np.linalg.norm(points, axis=1) * np.sqrt(2 * self.gamma) / _REACH, 1)
        closeness = self.projection.weigh(points / stretch[:, None], self.weights) / self._at_origin
        return stretch * np.sqrt(np.log(1 / closeness.clip(0.01, 1)) / self.gamma)

    @cached_property
    def _at_origin(self) -> float:
        return float(self.projection.weigh(np.zeros((1, len(self.projection.directions))), self.weights)[0])
