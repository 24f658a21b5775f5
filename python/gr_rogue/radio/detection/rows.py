"""Turns samples into rows of power. Every sample passes through here, so this is the hot path."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.detection.grid import SEAM_SHARE, Grid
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


class Rows(NamedTuple):
    """Some rows in order of time."""

    #: Their cells, from the lowest frequency up. White noise gives its own power in each.
    power: Floats
    #: How many samples of each touched full scale.
    clipped: NDArray[np.int64]
    #: The greatest power at either end of any of its frames.
    seams: Floats
    #: A brief burst was erased from it.
    disturbed: NDArray[np.bool_]


class RowMaker:
    """Windows, transforms and squares the samples of one step.

    Attributes
    ----------
    power
        The step's cells.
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
        self._held_back = held = grid.held_back_rows
        count = held + grid.step_rows
        cells = aligned_empty(count * grid.bins, np.float32, 0).reshape(count, -1)
        self._rows = Rows(
            cells, np.zeros(count, np.int64), np.zeros(count, np.float32), np.zeros(count, bool)
        )
        self.power = cells[held:]
        # A sample of the step lay beyond full scale, which is then no limit.
        self._is_unbounded = np.zeros(1, bool)
        self._dc_samples = np.zeros(round(SEAM_SHARE * grid.bins), np.complex64)
        interleaved = aligned_empty(2 * grid.bins, np.float32, 512)
        interleaved[:] = np.repeat(window, 2)
        self._workspace = (
            interleaved,
            aligned_empty(2 * grid.bins, np.float32, 3584),
            *(
                array.view(np.float32)
                for array in (self._dc_samples, self._dc_leakage, plan.source, plan.result)
            ),
            *plan.handle,
            grid.frames,
            self.power,
            self._rows.clipped[held:],
            self._rows.seams[held:],
            self._is_unbounded,
        )

    def remove_dc(self, dc: complex) -> None:
        """Take `dc` off every later sample."""
        self.dc = self._dc_samples[:] = dc
        self._dc_leakage[:] = self._dc_response * dc

    def blank_from(self, row: int) -> None:
        """Empty the rows of the step that a stream did not reach."""
        for array in self._rows:
            array[self._held_back + row :] = 0

    def latest(self, earlier: int, rows: int) -> Rows:
        """The first `rows` of the step, after so many of those that were held back."""
        if self._is_unbounded[0]:
            self._rows.clipped[:] = 0
        if earlier == self._held_back and rows == len(self.power):
            return self._rows
        return Rows._make(array[self._held_back - earlier : self._held_back + rows] for array in self._rows)

    def hold_back(self) -> None:
        """Keep the last rows of the step before those of the next."""
        _hold_back(*self._rows, self._held_back)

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
def _seam_power(frame: Floats, dc: Floats) -> np.float32:
    total, end = np.float32(0), frame[len(frame) - len(dc) :]
    for i in range(len(dc)):
        total += (frame[i] - dc[i]) * (frame[i] - dc[i]) + (end[i] - dc[i]) * (end[i] - dc[i])
    return total / np.float32(len(dc))


@uncounted
def _add_squares(spectrum: Floats, dc_leakage: Floats, squares: Floats) -> None:
    centre = spectrum[(len(spectrum) - len(dc_leakage)) // 2 :]
    for i in range(len(dc_leakage)):
        centre[i] -= dc_leakage[i]
    for i in range(len(squares)):
        squares[i] += spectrum[i] * spectrum[i]


@uncounted
def _fold(squares: Floats, row: Floats) -> None:
    """Add real and imaginary parts. That shuffles, and so is done once for a row and not for each frame."""
    for k in range(len(row)):
        row[k] = squares[2 * k] + squares[2 * k + 1]


@uncounted
def _hold_back(
    power: Floats, clipped: NDArray[np.int64], seams: Floats, disturbed: NDArray[np.bool_], held: int
) -> None:
    step = len(power) - held
    for row in range(held):
        clipped[row], seams[row], disturbed[row] = (
            clipped[step + row],
            seams[step + row],
            disturbed[step + row],
        )
        cells, later = power[row], power[step + row]
        for k in range(len(cells)):
            cells[k] = later[k]
    disturbed[held:] = False


@uncounted
def _add_frames(
    page: NDArray[np.complex64],
    start: int,
    stop: int,
    window: Floats,
    squares: Floats,
    dc: Floats,
    dc_leakage: Floats,
    windowed: Floats,
    spectrum: Floats,
    function: int,
    plan: int,
    frames: int,
    power: Floats,
    clipped: NDArray[np.int64],
    seams: Floats,
    is_unbounded: NDArray[np.bool_],
) -> complex:
    floats, bins, dc_sum = page.view(np.float32), power.shape[1], 0j
    if start < bins:
        is_unbounded[0] = False
    for number in range(start // bins, stop // bins):
        frame, row = floats[2 * bins * number : 2 * bins * (number + 1)], number // frames
        if number % frames == 0:
            clipped[row] = seams[row] = 0
            for i in range(len(squares)):
                squares[i] = 0
        peak = _window(frame, window, windowed)
        if peak >= _ABSURD and _blank_non_numbers(frame) < bins // 16:
            peak = _window(frame, window, windowed)
        if 0 < peak < _ABSURD:
            if _RAIL_LOW <= peak <= _RAIL_HIGH:
                clipped[row] += _count_clipped(frame, _RAIL_LOW)
            elif peak > _RAIL_HIGH:
                is_unbounded[0] = True
            elif _SHORT_LOW <= peak <= _SHORT_HIGH:
                piled = _count_clipped(frame, _SHORT_LOW)
                clipped[row] += piled if piled >= _PILE else 0
            seams[row] = max(seams[row], _seam_power(frame, dc))
            execute(function, plan)
            dc_sum += complex(spectrum[bins], spectrum[bins + 1])
            _add_squares(spectrum, dc_leakage, squares)
        if (number + 1) % frames == 0 or number + 1 == stop // bins:
            _fold(squares, power[row])
    return dc_sum
