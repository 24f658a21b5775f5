"""Random Fourier features (Eq. 2 of the paper), their compactness (Eq. 3) and Algorithm 1."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_FIRST_ROUND_ROWS = 256
_KEPT_ONE_IN = 4
#: Work proceeds in blocks of about this many numbers, which stay in the processor's cache.
_BLOCK = 1 << 18


@dataclass(frozen=True)
class Projection:
    """The map z(x) = √(2/r) cos(x `directions` + `phases`), whose inner products approach an RBF kernel.

    The paper prints the factor as √2/r, with which they would not.
    """

    #: √(2γ) times the paper's A, of shape (columns, r).
    directions: NDArray[np.float32]
    #: The paper's b, of shape (r,).
    phases: NDArray[np.float32]

    def __call__(self, rows: NDArray) -> NDArray[np.float32]:
        """Project rows of shape (n, columns) to shape (n, r)."""
        features = self._cosines(rows)
        features *= math.sqrt(2 / len(self.phases))
        return features

    def weigh(self, rows: NDArray, weights: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return ``self(rows) @ weights`` without holding every row's features at once."""
        step = max(64, _BLOCK // len(weights))
        if len(rows) > step:
            return np.concatenate(
                [self.weigh(rows[at : at + step], weights) for at in range(0, len(rows), step)]
            )
        return self._cosines(rows).dot(weights).astype(np.float64) * math.sqrt(2 / len(weights))

    def _cosines(self, rows: NDArray) -> NDArray[np.float32]:
        angles = rows.astype(np.float32, copy=False).dot(self.directions)
        angles += self.phases
        return np.cos(angles, out=angles)


def draw_projections(
    count: int, *, columns: int, dimension: int, gamma: float, rng: np.random.Generator
) -> list[Projection]:
    """Draw `count` projections from `columns` to `dimension` for the kernel exp(−`gamma` |x − y|²)."""
    directions = rng.standard_normal((count, columns, dimension), np.float32)
    directions *= math.sqrt(2 * gamma)
    phases = rng.uniform(0, 2 * np.pi, (count, dimension)).astype(np.float32)
    return [Projection(*pair) for pair in zip(directions, phases, strict=True)]


def compactness(features: NDArray) -> float:
    """Eq. 3: the centroid's distance from the origin over the rows' mean distance from the centroid."""
    centroid = np.full(len(features), 1 / len(features), features.dtype) @ features
    offsets = features - centroid
    scatter = float(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)).mean())
    return math.sqrt(centroid @ centroid) / scatter if scatter else math.inf


def most_compact(candidates: list[Projection], rows: NDArray, *, rng: np.random.Generator) -> Projection:
    """Algorithm 1: the candidate under which `rows` are most compact.

    A sample of rows is enough to tell most candidates from the best. So each round keeps a quarter of
    them and takes four times the rows, and the last round takes all.
    """
    order = rng.permutation(len(rows))
    size = _FIRST_ROUND_ROWS
    while len(candidates) > 1:
        last = 2 * size >= len(rows) or len(candidates) <= _KEPT_ONE_IN
        sample = (rows if last else rows[order[:size]]).astype(np.float32, copy=False)
        ranking = np.argsort([-compactness(candidate(sample)) for candidate in candidates], kind="stable")
        kept = 1 if last else max(_KEPT_ONE_IN, len(candidates) // _KEPT_ONE_IN)
        candidates = [candidates[index] for index in ranking[:kept]]
        size *= _KEPT_ONE_IN
    return Projection(candidates[0].directions.copy(), candidates[0].phases.copy())
