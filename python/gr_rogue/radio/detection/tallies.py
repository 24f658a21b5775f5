"""How much a lasting signal's band holds, row by row."""

from typing import NamedTuple

import numpy as np

from gr_rogue.radio.detection.grid import Cells
from gr_rogue.radio.loops import uncounted


class Tally(NamedTuple):
    """What some bins of some rows hold."""

    #: The mean and the greatest of the rows' sums.
    mean: float
    peak: float
    #: The share of rows above a threshold, and the number of rows up to the last of those.
    share: float
    last_on: int
    #: The rows' mean moment of inertia about their common centre.
    spread: float


def tally(power: Cells, low: int, high: int, threshold: float) -> Tally:
    """Sum bins `low` to `high` of each row."""
    return Tally(*_sum_rows(power, low, high, float(threshold)))


@uncounted
def _sum_rows(power: Cells, low: int, high: int, threshold: float) -> tuple[float, float, float, int, float]:
    total = moment = inertia = peak = 0.0
    on = last_on = 0
    for row in range(len(power)):
        part, first, second = np.float32(0), np.float32(0), np.float32(0)
        cells = power[row, low:high]
        for k in range(len(cells)):
            place = np.float32(k - len(cells) // 2)
            part, first, second = part + cells[k], first + cells[k] * place, second + cells[k] * place * place
        total, moment, inertia = total + float(part), moment + float(first), inertia + float(second)
        peak = max(peak, float(part))
        if part > threshold:
            on, last_on = on + 1, row + 1
    spread = (inertia - moment**2 / (total + 1e-30)) / len(power)
    return total / len(power), peak, on / len(power), last_on, spread
