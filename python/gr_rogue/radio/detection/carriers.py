"""Carriers that are part of the floor, because they were on before the listener was or crept up slowly."""

from dataclasses import dataclass

import numpy as np

from gr_rogue.radio.detection.floor import Cells, Floor
from gr_rogue.radio.detection.waterfall import Outline

#: A carrier's strongest bin is at least this many times the noise.
_PROMINENCE = 3.0
_MOST_CARRIERS = 32
#: In fewer rows than this, noise alone has such peaks.
_LEAST_ROWS = 8
#: What lies this far below a carrier is taken for its own spurs, images and phase noise.
_SPUR_RATIO = 1e-4


@dataclass(frozen=True)
class Carrier:
    """Bins `low` to `high`, which hold `power` above their `noise`."""

    low: int
    high: int
    power: float
    noise: float

    def overlaps(self, low: int, high: int) -> bool:
        """Whether it shares or touches any of these bins."""
        return self.low <= high and low <= self.high

    def explains(self, outline: Outline) -> bool:
        """Whether an outline is no more than this carrier's own fading or modulation."""
        return self.overlaps(outline.low, outline.high) and outline.power < self.power

    def is_on(self, power: Cells) -> bool:
        """Whether these rows still hold it."""
        return float(power[:, self.low : self.high].sum()) > len(power) * (self.noise + self.power / 5)


def find_carriers(floor: Floor) -> list[Carrier]:
    """The strongest carriers in a floor, without the receiver's DC line."""
    if floor.rows_learned < _LEAST_ROWS:
        return []
    excess = floor.background - floor.noise
    middle = len(excess) // 2
    edges = np.flatnonzero(np.diff(excess > 0.5 * floor.noise, prepend=False, append=False))
    carriers = []
    for low, high in edges.reshape(-1, 2).tolist():
        peak = low + int(excess[low:high].argmax())
        dc_line = peak == middle and excess[peak] > 3 * max(excess[peak - 2], excess[peak + 2])
        if floor.background[peak] > _PROMINENCE * floor.noise[peak] and not dc_line:
            carriers.append(
                Carrier(low, high, float(excess[low:high].sum()), float(floor.noise[low:high].sum()))
            )
    carriers.sort(key=lambda carrier: -carrier.power)
    return [
        carrier for carrier in carriers[:_MOST_CARRIERS] if carrier.power > _SPUR_RATIO * carriers[0].power
    ]
