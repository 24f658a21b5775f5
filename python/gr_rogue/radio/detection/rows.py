"""Turns samples into rows of power. Every sample passes through here, so this is the hot path."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.detection.grid import SEAM_SHARE, Grid
from gr_rogue.radio.detection.periodogram import Periodogram, add_power, periodogram_for, take_frame
from gr_rogue.radio.lanes import address_of
from gr_rogue.radio.loops import uncounted

Floats = NDArray[np.float32]

# Sizes are compared as the integers that their bits spell, which puts NaN above everything.
_RAIL_LOW, _RAIL_HIGH, _ABSURD = (int(np.float32(size).view(np.int32)) for size in (0.988, 1.008, 1e12))
#: Where 12 bits end that were stored in 16. Other samples pass through there, but do not pile up.
_SHORT_LOW, _SHORT_HIGH = (int(np.float32(size / 32768).view(np.int32)) for size in (2047, 2048))
_PILE = 4
_MAGNITUDE = 0x7FFFFFFF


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
        window = grid.window / np.float32(grid.frames**0.5)
        self._gram = periodogram_for(window)
        self._dc_gain = float(window.sum()) * grid.frames * grid.step_rows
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
        self._workspace = (
            *self._gram,
            self._dc_samples.view(np.float32),
            grid.frames,
            self.power,
            self._rows.clipped[held:],
            self._rows.seams[held:],
            self._is_unbounded,
        )

    def remove_dc(self, dc: complex) -> None:
        """Take `dc` off every later sample."""
        self.dc = self._dc_samples[:] = dc
        self._gram.dc.view(np.complex64)[:] = dc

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
        return self.dc + self._dc_sum / self._dc_gain

    def add(self, samples: NDArray[np.complex64], page: NDArray[np.complex64], start: int) -> None:
        """Copy `samples` to `start` of a page, if they are not there, and add each frame that they complete.

        NaN and infinity become zeros, and a frame that holds more than a few adds nothing.
        """
        # Numba would otherwise compile the loop a second time, for samples that cannot be written.
        samples = samples.view()
        samples.flags.writeable = False
        dc_sum = _add_frames(samples, page, start, *self._workspace)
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
def _seam_power(frame: Floats, dc: Floats) -> np.float32:
    total, end = np.float32(0), frame[len(frame) - len(dc) :]
    for i in range(len(dc)):
        total += (frame[i] - dc[i]) * (frame[i] - dc[i]) + (end[i] - dc[i]) * (end[i] - dc[i])
    return total / np.float32(len(dc))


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
    samples: NDArray[np.complex64],
    page: NDArray[np.complex64],
    start: int,
    window: Floats,
    turns: Floats,
    joining_turns: Floats,
    places: NDArray[np.int32],
    points: Floats,
    dc_lanes: Floats,
    peaks: Floats,
    dc: Floats,
    frames: int,
    power: Floats,
    clipped: NDArray[np.int64],
    seams: Floats,
    is_unbounded: NDArray[np.bool_],
) -> complex:
    # Plain arguments cross from Python faster than a named tuple.
    gram = Periodogram(window, turns, joining_turns, places, points, dc_lanes, peaks)
    bins, stop, dc_sum = power.shape[1], start + len(samples), 0j
    if start < bins:
        is_unbounded[0] = False
    # Whole frames are copied as they are read.
    for low, high in ((start, min(start + -start % bins, stop)), (max(stop - stop % bins, start), stop)):
        for i in range(low, high):
            page[i] = samples[i - start]
    for number in range(start // bins, stop // bins):
        first, row = bins * number, number // frames
        kept, cells = page[first : first + bins], power[row]
        frame = kept.view(np.float32)
        if number % frames == 0:
            clipped[row] = seams[row] = 0
            for k in range(bins):
                cells[k] = 0
        source = address_of(samples) + 8 * (first - start)
        peak = take_frame(gram, source if first >= start else address_of(kept), address_of(kept))
        if peak >= _ABSURD and _blank_non_numbers(frame) < bins // 16:
            peak = take_frame(gram, address_of(kept), address_of(kept))
        if 0 < peak < _ABSURD:
            if _RAIL_LOW <= peak <= _RAIL_HIGH:
                clipped[row] += _count_clipped(frame, _RAIL_LOW)
            elif peak > _RAIL_HIGH:
                is_unbounded[0] = True
            elif _SHORT_LOW <= peak <= _SHORT_HIGH:
                piled = _count_clipped(frame, _SHORT_LOW)
                clipped[row] += piled if piled >= _PILE else 0
            seams[row] = max(seams[row], _seam_power(frame, dc))
            dc_sum += add_power(gram, cells, source + 8 * bins, address_of(kept) + 8 * bins)
    return dc_sum
