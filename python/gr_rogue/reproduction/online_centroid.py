"""The detector with which the paper compares its own."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import euclidean_distances

from gr_rogue.learning.estimators import Detector

_BATCH = 256


class OnlineCentroid(Detector):
    """Kloft and Laskov's online centroid detector, with nearest-out replacement (JMLR 13, 2012).

    The first half of the rows is the working set, and fixes the radius. Each later row that falls inside
    the radius replaces its nearest neighbour in the set, which moves the centre.

    Parameters
    ----------
    outside_share : float
        The share of the first rows that the radius leaves out. The paper's is a hard margin, with none.
    """

    _allow_nan = False

    def __init__(self, *, outside_share: float = 0.0) -> None:
        self.outside_share = outside_share

    def fit(self, X: ArrayLike, y: None = None) -> "OnlineCentroid":
        """Take the rows in the order given."""
        rows = self._validated(X, reset=True).astype(np.float64)
        working, arriving = np.array_split(rows, 2)
        self.center_ = working.mean(axis=0)
        self.offset_ = -float(np.quantile(self._strangeness(working), 1 - self.outside_share))
        for batch in np.array_split(arriving, 1 + len(arriving) // _BATCH) if len(arriving) else ():
            # One product of matrices is far quicker than one of a matrix and a vector for each row.
            distances, mutual = euclidean_distances(batch, working), euclidean_distances(batch)
            for index, row in enumerate(batch):
                if np.linalg.norm(row - self.center_) <= -self.offset_:
                    nearest = distances[index].argmin()
                    self.center_ += (row - working[nearest]) / len(working)
                    working[nearest], distances[:, nearest] = row, mutual[index]
        return self

    def _strangeness(self, rows: NDArray) -> NDArray[np.float64]:
        return np.linalg.norm(rows - self.center_, axis=1)
