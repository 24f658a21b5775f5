"""A spectrogram that is fine in time and coarse in frequency, made only of the rows that call for it."""

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.detection.grid import Cells
from gr_rogue.radio.fftw import execute
from gr_rogue.radio.loops import uncounted

Floats = NDArray[np.float32]

#: What stays on is told from the means of this many slots.
_BLOCK = 8
#: The least of many such means of noise is this far below their average.
_BIAS = 1.8


@uncounted
def fill_slots(
    samples: NDArray[np.complex64],
    window: Floats,
    dc: Floats,
    windowed: Floats,
    spectrum: Floats,
    function: int,
    plan: int,
    slots: Cells,
) -> None:
    """Fill `slots` with the power of two frames each. `dc` is the windowed offset, which is taken off."""
    floats, size = samples.view(np.float32), len(window)
    for number in range(2 * len(slots)):
        frame, slot = floats[number * size : (number + 1) * size], slots[number // 2]
        for i in range(size):
            windowed[i] = frame[i] * window[i] - dc[i]
        execute(function, plan)
        if number % 2:
            for k in range(len(slot)):
                slot[k] += spectrum[2 * k] * spectrum[2 * k] + spectrum[2 * k + 1] * spectrum[2 * k + 1]
        else:
            for k in range(len(slot)):
                slot[k] = spectrum[2 * k] * spectrum[2 * k] + spectrum[2 * k + 1] * spectrum[2 * k + 1]


@compiled
def normalise_slots(power: Cells, floor: Floats, longest: int, cells: Cells) -> Cells:
    """Fill `cells` with `power` over the floor, and return that floor for each block of slots.

    Whatever stays on for over `longest` slots, or until either end of them, counts as floor. That is a
    morphological opening in time.
    """
    blocks, bins = len(power) // _BLOCK, power.shape[1]
    reach = longest // _BLOCK + 1
    # The least over a span that doubles, and then the greatest, cost one pass for each doubling.
    levels = np.full((blocks + 2 * reach, bins), np.float32(np.inf))
    for block in range(blocks):
        level = levels[block + reach]
        level[:] = 0
        for slot in range(block * _BLOCK, (block + 1) * _BLOCK):
            for k in range(bins):
                level[k] += power[slot, k]
    for is_least in (True, False):
        span = 1
        while span < reach:
            step = min(span, reach - span)
            _combine(levels, step, is_least)
            span += step
    local, weights = levels[1 : blocks + 1], np.empty(bins, np.float32)
    for block in range(blocks):
        for k in range(bins):
            local[block, k] = max(floor[k], np.float32(_BIAS / _BLOCK) * local[block, k])
            weights[k] = np.float32(1) / local[block, k]
        for slot in range(block * _BLOCK, (block + 1) * _BLOCK):
            for k in range(bins):
                cells[slot, k] = power[slot, k] * weights[k]
    return local


@uncounted
def _combine(levels: Cells, step: int, is_least: bool) -> None:
    """Make each row the least, or else the greatest, of itself and the row `step` later."""
    for block in range(len(levels) - step):
        # Positive floats order as their bits do, and only integers' extremes vectorise.
        ours, theirs = levels[block].view(np.int32), levels[block + step].view(np.int32)
        if is_least:
            for i in range(len(ours)):
                ours[i] = min(ours[i], theirs[i])
        else:
            for i in range(len(ours)):
                ours[i] = max(ours[i], theirs[i])
