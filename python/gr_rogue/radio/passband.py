"""Chooses the band that is cut out for a burst: its patches and their skirts, but no neighbour."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.floor import Cells

#: A skirt has ended when a stretch a quarter as wide as the band so far holds less than this share.
_NEGLIGIBLE = 0.0006


@compiled
def _room(burst: np.void, other: np.void, lowest: float, highest: float) -> tuple[float, float]:
    """Narrow the limits `lowest` and `highest` so that they leave out a neighbour."""
    if other.start < burst.stop and burst.start < other.stop:
        # The gap is shared out by the widths of the two, since a wide signal has wide skirts.
        width = burst.high - burst.low
        share = min(max(width / (width + other.high - other.low), 0.3), 0.7)
        if other.low >= burst.high:
            highest = min(highest, burst.high + (other.low - burst.high) * share)
        elif other.high <= burst.low:
            lowest = max(lowest, burst.low - (burst.low - other.high) * share)
    return lowest, highest


@compiled
def passband(
    cells: Cells,
    gains: NDArray[np.float32],
    clipped: NDArray[np.int64],
    frames: int,
    groups: NDArray[np.void],
    leader: int,
    finished: NDArray[np.void],
) -> tuple[float, float, float, bool, bool]:
    """The edges of a burst's band, the floor's gain, whether it clipped, and whether it paused.

    The edges are in bins, and may lie beyond the ends of the spectrum.
    """
    bins, burst = cells.shape[1], groups[leader]
    start, stop, low, high = burst.start, burst.stop, burst.low, burst.high
    lowest, highest = (low + high - bins) / 2, (low + high + bins) / 2
    # Only a signal at the very edge of the band goes on at the other edge.
    if 1 + (high - low) // 2 < min(low, bins - high):
        lowest, highest = 0.0, float(bins)
    for i in range(len(groups)):
        if groups[i].parent == i:
            lowest, highest = _room(burst, groups[i], lowest, highest)
    for other in finished:
        lowest, highest = _room(burst, other, lowest, highest)

    spectrum = np.zeros(bins, np.float32)
    gain, clipped_samples, least_on, most_on = 0.0, 0, np.inf, 0.0
    for row in range(start, stop):
        gain += gains[row] / (stop - start)
        clipped_samples += clipped[row]
        on = (abs(cells[row, low:high].sum()) / (high - low) - 1) * gains[row]
        most_on = max(most_on, on)
        if start < row < stop - 1:
            least_on = min(least_on, on)
        for k in range(bins):
            spectrum[k] += abs(cells[row, k]) - np.float32(1)
    # A loud burst splatters or compresses the receiver, so the noise is best read before it.
    if start >= 3 and gains[start - 3] and gains[start - 2]:
        gain = min(gains[start - 3], gains[start - 2])
    total = spectrum[low:high].sum()
    below = above = True
    while below or above:
        width = max(1, (high - low) // 4)
        least = max(_NEGLIGIBLE * total, 2 * math.sqrt(1.4 * width * (stop - start) / frames))
        under = over = 0.0
        for k in range(width):
            under += spectrum[(low - 1 - k) % bins]
            over += spectrum[(high + k) % bins]
        below = below and under > least and low > lowest
        above = above and over > least and high < highest
        low, high = low - width * below, high + width * above
    margin = 0.5 + (high - low) / 20
    return (
        max(low - margin, lowest),
        min(high + margin, highest),
        gain,
        clipped_samples > (stop - start) // 2,
        least_on < most_on / 20,
    )
