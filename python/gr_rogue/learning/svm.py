"""The linear one-class SVM of Schölkopf and others, in time proportional to the rows."""

import math

import numpy as np
from numpy.typing import NDArray

_MOST_STEPS = 500
#: The duality gap at which to stop, as a share of |w|². Single-precision features allow no less.
EXACT = 2e-7


def fit_one_class_svm(
    features: NDArray, *, nu: float, tolerance: float = EXACT
) -> tuple[NDArray[np.float64], float]:
    """Separate `features`, of shape (n, r), from the origin by the widest margin.

    The dual problem asks for the point nearest the origin among the averages of the rows in which none
    weighs more than 1/(νn). That set's corner in any direction is the mean of the νn rows that lie
    furthest that way, so Frank–Wolfe steps find it with one pass over the rows each.

    Returns
    -------
    weights, offset
        A row z is inside the boundary if ``z @ weights >= offset``; at most a share `nu` of the rows is
        not. Both are scikit-learn's ``coef_`` and ``offset_`` divided by νn.
    """
    outside = nu * len(features)
    whole = min(math.floor(outside), len(features) - 1)
    shares = np.append(np.ones(whole), outside - whole) / outside
    corners = np.empty((0, features.shape[1]))
    weights = features.mean(axis=0, dtype=np.float64)
    for _ in range(_MOST_STEPS):
        margins = features @ weights.astype(features.dtype)
        lowest = np.argpartition(margins, whole)[: whole + 1]
        corner = shares @ features[lowest].astype(np.float64)
        if len(corners) and weights @ (weights - corner) <= tolerance * (weights @ weights) + 1e-12:
            break
        corners = np.vstack([corners, corner])
        mixture = _nearest_mixture(corners)
        weights, corners = mixture @ corners, corners[mixture > 0]
    return weights, float(np.partition(features @ weights.astype(features.dtype), whole)[whole])


def _nearest_mixture(corners: NDArray[np.float64]) -> NDArray[np.float64]:
    """The convex combination of `corners` that is nearest the origin."""
    from scipy.optimize import nnls

    # Least squares with one more equation, "the shares sum to one", has this solution up to its scale.
    system = np.vstack([corners.T, np.ones(len(corners))])
    target = np.append(np.zeros(corners.shape[1]), 1.0)
    mixture = nnls(system, target, maxiter=100 * len(corners))[0]
    return mixture / mixture.sum()
