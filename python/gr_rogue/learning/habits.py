"""Reduces a feature row to the eight quantities that say what an emitter is and how it behaves."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.records import PAPER_FEATURES, STRONGEST_LISTENERS, WINDOW_QUANTITIES, WINDOWS

QUANTITIES = ("carrier", "bandwidth", "bitrate", "duration", "length", "gap", "gap_spread", "carrier_spread")
CARRIER, BANDWIDTH, BITRATE, DURATION, LENGTH, GAP, GAP_SPREAD, CARRIER_SPREAD = range(len(QUANTITIES))

#: A spread of the carrier below this share of it is the error of measuring it, and not hopping.
STEADY_CARRIER = 5e-5

#: How many transmissions a window is taken to hold where the table does not say.
_USUAL_IN_A_WINDOW = 3
_STATIC = 3
_EXTRAS = len(PAPER_FEATURES)
_LISTENER_STRIDE = WINDOWS * len(WINDOW_QUANTITIES)
_COUNT = len(QUANTITIES)


@compiled
def measure_habits(rows: NDArray[np.float64], carrier_unit: float) -> tuple[NDArray, NDArray, NDArray]:
    """Describe rows of the paper's 111 features, or of all `FEATURES`.

    Returns
    -------
    values, scatter, samples : arrays of shape (n, 8)
        Each of `QUANTITIES`, or NaN; its standard deviation from one transmission to the next, as far as
        the row shows it; and how many transmissions it rests on. The carrier is in units of
        `carrier_unit`, the spread of the gaps is as given, and the others are natural logarithms.
    """
    values = np.full((len(rows), _COUNT), np.nan, np.float32)
    scatter = np.zeros((len(rows), _COUNT), np.float32)
    samples = np.ones((len(rows), _COUNT), np.float32)
    logs = np.empty(WINDOWS)
    for index in range(len(rows)):
        row = rows[index]
        counted = len(row) > _EXTRAS and row[_EXTRAS] >= 1
        transmissions = row[_EXTRAS] if counted else 1.0
        values[index, CARRIER] = row[CARRIER] / carrier_unit
        for quantity in (BANDWIDTH, BITRATE):
            if row[quantity] > 0:
                values[index, quantity] = math.log(row[quantity])
        for quantity in (DURATION, LENGTH, GAP):
            windows = _sorted_logs(row, _STATIC + (quantity - DURATION) * WINDOWS, logs)
            if windows:
                transmissions = max(transmissions, windows * (1 if counted else _USUAL_IN_A_WINDOW))
                values[index, quantity], deviation = _middle_and_deviation(logs, windows)
                scatter[index, quantity] = deviation * math.sqrt(transmissions / windows)
        for quantity in range(_COUNT):
            samples[index, quantity] = transmissions
        if counted:
            # n transmissions leave n − 1 gaps, and the logarithm of a few gaps' mean has a long tail.
            # One or two in all the windows may be all that was heard of a faint emitter.
            samples[index, GAP] = max(transmissions - 2, 0.04)
            samples[index, GAP_SPREAD] = samples[index, CARRIER_SPREAD] = max(transmissions - 3, 0.25)
        if len(row) > _EXTRAS:
            values[index, GAP_SPREAD] = row[_EXTRAS + 1]
            if row[_EXTRAS + 1] > scatter[index, GAP]:
                scatter[index, GAP] = row[_EXTRAS + 1]
            if row[_EXTRAS + 2] >= 0:
                scatter[index, CARRIER] = row[_EXTRAS + 2] / carrier_unit
                values[index, CARRIER_SPREAD] = math.log1p(scatter[index, CARRIER] / STEADY_CARRIER)
    return values, scatter, samples


@compiled
def _sorted_logs(row: NDArray, start: int, logs: NDArray) -> int:
    """Fill `logs` with each window's median over the listeners, in rising order, and count them."""
    count = 0
    for column in range(start, start + WINDOWS):
        lowest = second = math.inf
        heard = 0
        for listener in range(STRONGEST_LISTENERS):
            value = row[column + listener * _LISTENER_STRIDE]
            # Tables write an empty window as zero or as NaN, and this is false for both.
            if value > 0:
                heard += 1
                lowest, second = min(lowest, value), min(second, max(lowest, value))
        if heard:
            # Of two, the lower: a listener that misses bursts reports gaps that are too long.
            median = math.log(second if heard == STRONGEST_LISTENERS else lowest)
            place = count
            while place and logs[place - 1] > median:
                logs[place] = logs[place - 1]
                place -= 1
            logs[place] = median
            count += 1
    return count


@compiled
def _middle_and_deviation(logs: NDArray, count: int) -> tuple[float, float]:
    """The mean of the middle half of sorted values, and the deviation of all from it."""
    trimmed = (count + 1) // 4
    middle = squares = 0.0
    for index in range(trimmed, count - trimmed):
        middle += logs[index] / (count - 2 * trimmed)
    for index in range(count):
        squares += (logs[index] - middle) ** 2
    return middle, math.sqrt(squares / max(count - 1, 1))
