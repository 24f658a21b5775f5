"""Turns samples into rows of power. Every sample passes through here, so this is the hot path."""

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.fourier import Plan, aligned_empty, execute
from gr_rogue.radio.grid import Grid

Floats = NDArray[np.float32]

# Sizes are compared as the integers that their bits spell, which puts NaN above everything.
_RAIL_LOW, _RAIL_HIGH, _ABSURD = (int(np.float32(size).view(np.int32)) for size in (0.988, 1.008, 1e12))
_MAGNITUDE = 0x7FFFFFFF
#: A DC offset is taken out of this many bins on each side. Further out, it has leaked less than -80 dB.
_DC_REACH = 32


class RowMaker:
    """Stores, windows, transforms and squares the samples of one step.

    Attributes
    ----------
    power
        The step's cells, from the lowest frequency up. White noise gives its own power in each.
    clipped
        How many samples of each row touched full scale.
    """

    def __init__(self, grid: Grid) -> None:
        self._plan = plan = Plan(grid.bins)
        # Alternating signs move 0 Hz to the middle bin.
        window = grid.window * (1 - 2 * (np.arange(grid.bins) % 2)) / np.sqrt(grid.frames)
        leakage = np.fft.fft(window).astype(np.complex64)
        self._dc_response = leakage[grid.bins // 2 - _DC_REACH : grid.bins // 2 + _DC_REACH]
        self._dc_gain = float(leakage[grid.bins // 2].real) * grid.frames * grid.step_rows
        self._dc_leakage = np.zeros_like(self._dc_response)
        self.dc = self._dc_sum = 0j
        self.power = aligned_empty(grid.step_rows * grid.bins, np.float32, 0).reshape(grid.step_rows, -1)
        self.clipped = np.zeros(grid.step_rows, np.int64)
        interleaved = aligned_empty(2 * grid.bins, np.float32, 512)
        interleaved[:] = np.repeat(window, 2)
        self._workspace = (
            interleaved,
            *(array.view(np.float32) for array in (self._dc_leakage, plan.source, plan.result)),
            *plan.handle,
            grid.frames,
            self.power,
            self.clipped,
        )

    def remove_dc(self, dc: complex) -> None:
        """Take `dc` off every later sample."""
        self.dc = dc
        self._dc_leakage[:] = self._dc_response * dc

    def blank_from(self, row: int) -> None:
        """Empty the rows that a stream did not reach."""
        self.power[row:] = self.clipped[row:] = 0

    @property
    def mean(self) -> complex:
        """The mean of the samples of the step just finished."""
        return self._dc_sum / self._dc_gain

    def add(self, samples: NDArray[np.complex64], page: NDArray[np.complex64], filled: int) -> None:
        """Append `samples` to the first `filled` of a page, and add each frame that they complete to its row.

        A frame that holds NaN or infinity adds nothing, and those values are stored as zeros.
        """
        dc_sum = _add_frames(samples, page, filled, *self._workspace)
        self._dc_sum = self._dc_sum + dc_sum if filled else dc_sum


@compiled
def _inspect(stored: Floats, peak: int) -> int:
    """Count a frame's clipped samples. If it is empty or broken, blank what is not a number and return -1."""
    bits, clipped = stored.view(np.int32), 0
    if peak == 0 or peak >= _ABSURD:
        for i in range(len(stored)):
            if bits[i] & _MAGNITUDE >= _ABSURD:
                stored[i] = 0
        return -1
    for i in range(len(stored) // 2):
        clipped += max(bits[2 * i] & _MAGNITUDE, bits[2 * i + 1] & _MAGNITUDE) >= _RAIL_LOW
    return clipped


@compiled
def _add_frames(
    samples: NDArray[np.complex64],
    page: NDArray[np.complex64],
    filled: int,
    window: Floats,
    dc_leakage: Floats,
    windowed: Floats,
    spectrum: Floats,
    function: int,
    plan: int,
    frames: int,
    power: Floats,
    clipped: NDArray[np.int64],
) -> complex:
    arriving, stored = samples.view(np.float32), page.view(np.float32)
    size, bins = len(window), power.shape[1]
    position, end = 2 * filled, 2 * filled + len(arriving)
    dc_sum = 0j
    while position < end:
        frame = position // size
        # Unsigned indices spare the loops a test for negative ones, so that they vectorise.
        source, start, peak = np.uint64(position - 2 * filled), np.uint64(frame * size), np.int32(0)
        if position == frame * size and position + size <= end:
            for i in range(np.uint64(size)):
                value = np.float32(arriving[source + i])
                stored[start + i], windowed[i] = value, value * window[i]
                peak = max(peak, np.int32(value.view(np.int32) & _MAGNITUDE))
        else:
            for i in range(min(end, (frame + 1) * size) - position):
                stored[position + i] = arriving[position - 2 * filled + i]
            if end < (frame + 1) * size:
                break
            for i in range(np.uint64(size)):
                windowed[i] = stored[start + i] * window[i]
                peak = max(peak, np.int32(np.float32(stored[start + i]).view(np.int32) & _MAGNITUDE))
        position = (frame + 1) * size

        row = frame // frames
        if frame % frames == 0:
            clipped[row] = 0
            for k in range(bins):
                power[row, k] = 0
        if peak == 0 or peak >= _ABSURD or _RAIL_LOW <= peak <= _RAIL_HIGH:
            count = _inspect(stored[position - size : position], peak)
            if count < 0:
                continue
            clipped[row] += count
        execute(function, plan)
        dc_sum += complex(spectrum[bins], spectrum[bins + 1])
        for i in range(np.uint64(len(dc_leakage))):
            spectrum[np.uint64(bins - 2 * _DC_REACH) + i] -= dc_leakage[i]
        for k in range(bins):
            power[row, k] += spectrum[2 * k] ** 2 + spectrum[2 * k + 1] ** 2
    return dc_sum
