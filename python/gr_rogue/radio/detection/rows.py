"""Turns samples into rows of power. Every sample passes through here, so this is the hot path."""

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.detection.grid import Grid
from gr_rogue.radio.fourier import Plan, execute
from gr_rogue.radio.loops import uncounted

Floats = NDArray[np.float32]

# Sizes are compared as the integers that their bits spell, which puts NaN above everything.
_RAIL_LOW, _RAIL_HIGH, _ABSURD = (int(np.float32(size).view(np.int32)) for size in (0.988, 1.008, 1e12))
#: Where 12 bits end that were stored in 16. Other samples pass through there, but do not pile up.
_SHORT_LOW, _SHORT_HIGH = (int(np.float32(size / 32768).view(np.int32)) for size in (2047, 2048))
_PILE = 4
_MAGNITUDE = 0x7FFFFFFF
#: A DC offset is taken out of this many bins on each side. Further out, it has leaked less than -100 dB.
_DC_REACH = 64


class RowMaker:
    """Windows, transforms and squares the samples of one step.

    Attributes
    ----------
    power
        The step's cells, from the lowest frequency up. White noise gives its own power in each.
    """

    def __init__(self, grid: Grid) -> None:
        self._plan = plan = Plan(grid.bins)
        # Alternating signs move 0 Hz to the middle bin.
        window = grid.window * (1 - 2 * (np.arange(grid.bins) % 2)) / np.sqrt(grid.frames)
        leakage = np.fft.fft(window).astype(np.complex64)
        self._dc_response = leakage[max(0, grid.bins // 2 - _DC_REACH) : grid.bins // 2 + _DC_REACH]
        self._dc_gain = float(leakage[grid.bins // 2].real) * grid.frames * grid.step_rows
        self._dc_leakage = np.zeros_like(self._dc_response)
        self.dc = self._dc_sum = 0j
        self.power = aligned_empty(grid.step_rows * grid.bins, np.float32, 0).reshape(grid.step_rows, -1)
        # The last says that a sample of the step lay beyond full scale, which is then no limit.
        self._clipped = np.zeros(grid.step_rows + 1, np.int64)
        interleaved = aligned_empty(2 * grid.bins, np.float32, 512)
        interleaved[:] = np.repeat(window, 2)
        self._workspace = (
            interleaved,
            *(array.view(np.float32) for array in (self._dc_leakage, plan.source, plan.result)),
            *plan.handle,
            grid.frames,
            self.power,
            self._clipped,
        )

    def remove_dc(self, dc: complex) -> None:
        """Take `dc` off every later sample."""
        self.dc = dc
        self._dc_leakage[:] = self._dc_response * dc

    def blank_from(self, row: int) -> None:
        """Empty the rows that a stream did not reach."""
        self.power[row:] = self._clipped[row:-1] = 0

    @property
    def clipped(self) -> NDArray[np.int64]:
        """How many samples of each row touched full scale."""
        return np.zeros(len(self.power), np.int64) if self._clipped[-1] else self._clipped[:-1]

    @property
    def mean(self) -> complex:
        """The mean of the samples of the step just finished."""
        return self._dc_sum / self._dc_gain

    def add(self, page: NDArray[np.complex64], start: int, stop: int) -> None:
        """Add to its row each frame that samples `start` to `stop` of a page complete.

        NaN and infinity become zeros, and a frame that holds more than a few adds nothing.
        """
        dc_sum = _add_frames(page, start, stop, *self._workspace)
        self._dc_sum = self._dc_sum + dc_sum if start else dc_sum


@uncounted
def _blank_non_numbers(floats: Floats) -> int:
    count = 0
    for i in range(len(floats)):
        if np.float32(floats[i]).view(np.int32) & _MAGNITUDE >= _ABSURD:
            floats[i] = 0
            count += 1
    return count


@uncounted
def _count_clipped(floats: Floats, rail: int) -> int:
    bits, count = floats.view(np.int32), 0
    for i in range(len(bits) // 2):
        count += max(bits[2 * i] & _MAGNITUDE, bits[2 * i + 1] & _MAGNITUDE) >= rail
    return count


@uncounted
def _window(frame: Floats, window: Floats, windowed: Floats) -> np.int32:
    """Window a frame, and return the bits of the largest size among its floats."""
    peak = np.int32(0)
    for i in range(len(window)):
        value = np.float32(frame[i])
        windowed[i] = value * window[i]
        peak = max(peak, np.int32(value.view(np.int32) & _MAGNITUDE))
    return peak


@uncounted
def _add_power(spectrum: Floats, dc_leakage: Floats, row: Floats) -> None:
    centre = spectrum[len(row) - len(dc_leakage) // 2 :]
    for i in range(len(dc_leakage)):
        centre[i] -= dc_leakage[i]
    for k in range(len(row)):
        row[k] += spectrum[2 * k] ** 2 + spectrum[2 * k + 1] ** 2


@uncounted
def _add_frames(
    page: NDArray[np.complex64],
    start: int,
    stop: int,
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
    floats, bins, dc_sum = page.view(np.float32), power.shape[1], 0j
    if start < bins:
        clipped[-1] = 0
    for number in range(start // bins, stop // bins):
        frame, row = floats[2 * bins * number : 2 * bins * (number + 1)], number // frames
        if number % frames == 0:
            clipped[row] = 0
            for k in range(bins):
                power[row, k] = 0
        peak = _window(frame, window, windowed)
        if peak >= _ABSURD and _blank_non_numbers(frame) < bins // 16:
            peak = _window(frame, window, windowed)
        if 0 < peak < _ABSURD:
            if _RAIL_LOW <= peak <= _RAIL_HIGH:
                clipped[row] += _count_clipped(frame, _RAIL_LOW)
            elif peak > _RAIL_HIGH:
                clipped[-1] = 1
            elif _SHORT_LOW <= peak <= _SHORT_HIGH:
                piled = _count_clipped(frame, _SHORT_LOW)
                clipped[row] += piled if piled >= _PILE else 0
            execute(function, plan)
            dc_sum += complex(spectrum[bins], spectrum[bins + 1])
            _add_power(spectrum, dc_leakage, power[row])
    return dc_sum
