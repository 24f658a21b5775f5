"""The floor's loops, through which every row passes: its gain, its cells, and what the floor learns of it."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.detection.grid import Cells
from gr_rogue.radio.loops import uncounted

ZONES = 16
_MEDIAN_ROWS = 9


@compiled
def mean_power(values: NDArray[np.float32]) -> float:
    """The mean, for which NumPy takes ten times as long with cold caches."""
    total = np.float32(0)
    for k in range(len(values)):
        total += values[k]
    return float(total) / len(values)


@uncounted
def _insert(ordered: NDArray[np.float32], count: int, value: float) -> None:
    while count and ordered[count - 1] > value:
        ordered[count] = ordered[count - 1]
        count -= 1
    ordered[count] = value


@uncounted
def _median_above_zero(values: NDArray[np.float32], scratch: NDArray[np.float32]) -> float:
    count = 0
    for value in values:
        if value > 0:
            _insert(scratch, count, value)
            count += 1
    return scratch[count // 2] if count else 0.0


@compiled
def row_levels(
    power: Cells, background: NDArray[np.float32], shares: NDArray[np.float32], zones: NDArray[np.int64]
) -> NDArray[np.float32]:
    """The gain of each row, from the second to fourth quietest of its `zones`."""
    rows, bins = power.shape
    width = bins // ZONES
    weights, levels = np.empty(bins, np.float32), np.empty(rows, np.float32)
    for k in range(bins):
        weights[k] = shares[k] / background[k]
    for row in range(rows):
        first = second = third = fourth = np.float32(np.inf)
        for zone in zones:
            total = np.float32(0)
            for k in range(np.uint64(zone * width), np.uint64((zone + 1) * width)):
                total += power[row, k] * weights[k]
            fourth = min(fourth, max(third, total))
            third = min(third, max(second, total))
            second = min(second, max(first, total))
            first = min(first, total)
        levels[row] = second + third + fourth
    return levels


@compiled
def normalise_rows(
    power: Cells,
    levels: NDArray[np.float32],
    background: NDArray[np.float32],
    noise: NDArray[np.float32],
    row_error: float,
    cells: Cells,
    gains: NDArray[np.float32],
) -> tuple[float, float, int]:
    """Fill `cells` and `gains`. Returns the usual and the highest gain, and how many rows were heard."""
    rows, bins = power.shape
    highest, heard, weighed, weights = 0.0, 0, np.float32(0), np.empty(bins, np.float32)
    scratch = np.empty(rows, np.float32)
    usual = _median_above_zero(levels, scratch)
    for row in range(rows):
        if levels[row] <= 0:
            gains[row] = 0
            for k in range(bins):
                cells[row, k] = 1
            continue
        # Each estimate is noisier than the one before, and replaces it only when they clearly differ.
        gain = np.float32(usual)
        if abs(levels[row] - gain) > 1.5 * row_error * gain:
            first = max(0, min(row - _MEDIAN_ROWS // 2, rows - _MEDIAN_ROWS))
            local = _median_above_zero(levels[first : first + _MEDIAN_ROWS], scratch)
            if abs(local - gain) > 1.5 * row_error * gain:
                gain = np.float32(local)
            if levels[row] > gain * (1 + 4 * row_error):
                gain = levels[row]
        gains[row], highest, heard = gain, max(highest, float(gain)), heard + 1
        # A carrier may keep its power when the noise sinks, and must not look like a burst then.
        carrier_gain = max(gain, np.float32(1))
        if gain != weighed:
            weighed = gain
            for k in range(bins):
                weights[k] = np.float32(1) / (gain * noise[k] + carrier_gain * (background[k] - noise[k]))
        for k in range(bins):
            cells[row, k] = power[row, k] * weights[k]
    return usual, highest, heard


@compiled
def learn_bins(
    cells: Cells,
    gains: NDArray[np.float32],
    disturbed: NDArray[np.bool_],
    clipped: NDArray[np.int64],
    usual_gain: float,
    frames: int,
    rows_learned: float,
    background: NDArray[np.float32],
    noise: NDArray[np.float32],
) -> None:
    """Move `background` and `noise` towards the unclaimed cells of the rows that were as usual."""
    rows, bins = len(cells), len(noise)
    totals, counts = np.zeros(bins, np.float32), np.zeros(bins, np.float32)
    for row in range(rows):
        if 0.8 * usual_gain < gains[row] < 1.25 * usual_gain and not disturbed[row] and clipped[row] < frames:
            for k in range(bins):
                totals[k] += max(cells[row, k], np.float32(0))
                counts[k] += np.float32(cells[row, k] > 0)
    drift = 1 + (usual_gain - 1) / 4
    for k in range(bins):
        steady = noise[k] != background[k]
        background[k] *= drift
        noise[k] *= drift
        if counts[k] <= rows / 4:
            continue
        ratio, spread = totals[k] / counts[k], 1 / math.sqrt(counts[k] * frames)
        # A carrier that has gone must not leave its bins deaf, so a clear fall is followed quickly.
        gone = ratio < 0.5 and ratio < 1 - 4 * spread
        weight = 0.7 if gone else counts[k] / rows_learned
        updated = max(background[k] * (1 + weight * (min(ratio, 1 + 4 * spread) - 1)), 1e-30)
        noise[k] = min(noise[k], updated) if steady else updated
        background[k] = updated
