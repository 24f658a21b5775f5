"""Statistics of tables in which NaN stands for what is not known."""

import warnings

import numpy as np
from numpy.typing import NDArray


def known_quantile(values: NDArray, share: float | list[float], axis: int = 0) -> NDArray:
    """Quantiles of the values that are known, and NaN where none is."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return np.nanquantile(values, share, axis=axis)


def known_median(values: NDArray) -> NDArray:
    """The middle one of each column's known values, which is thus a value that occurs, or NaN."""
    ranked, known = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    return np.take_along_axis(ranked, np.expand_dims(np.maximum(known - 1, 0) // 2, 0), axis=0)[0]


def column_means(rows: NDArray) -> NDArray[np.float64]:
    """The mean of each column's known values, and zero where it has none."""
    known = ~np.isnan(rows)
    return rows.sum(axis=0, where=known, dtype=np.float64) / np.maximum(known.sum(axis=0), 1)
