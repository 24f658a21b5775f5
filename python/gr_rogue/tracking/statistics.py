"""Robust statistics for compiled code."""

import math

from gr_rogue.jit import inner
from gr_rogue.sorting import insert_sorted
from gr_rogue.tracking.tables import Table

#: A normal distribution's sigma over its median absolute deviation, and its share beyond one sigma.
SIGMA_PER_DEVIATION = 1.4826
_BEYOND_SIGMA = 0.32


@inner
def misfit(squared_sigmas: float) -> float:
    """Return the negative log-likelihood of an error under Student's t with four degrees of freedom."""
    return 2.5 * math.log(1 + squared_sigmas / 4)


@inner
def toward_sigma(sigma: float, error: float, gain: float) -> float:
    """Step toward the size that a third of the errors exceed, which outliers cannot inflate."""
    return sigma * (1 + gain * ((abs(error) > sigma) - _BEYOND_SIGMA))


@inner
def sort_known(values: Table, count: int) -> int:
    """Sort those of the first few values that are not NaN to the front, and count them."""
    known = 0
    for index in range(count):
        if not math.isnan(values[index]):
            insert_sorted(values, known, values[index])
            known += 1
    return known


@inner
def _median(values: Table, count: int) -> float:
    sort_known(values, count)
    return (values[(count - 1) // 2] + values[count // 2]) / 2


@inner
def median_and_spread(values: Table, count: int) -> tuple[float, float]:
    """Return the median of the first few values and a sigma that outliers cannot inflate. They are spoilt."""
    centre = _median(values, count)
    for place in range(count):
        values[place] = abs(values[place] - centre)
    return centre, SIGMA_PER_DEVIATION * _median(values, count)
