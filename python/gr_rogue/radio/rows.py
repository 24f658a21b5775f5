"""Turns samples into rows of power. Every sample passes through here, so this is the hot path."""

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.butterflies import LANES, first_pass, first_pass_table, last_pass, middle_pass
from gr_rogue.radio.grid import Grid
from gr_rogue.radio.loops import uncounted

Floats = NDArray[np.float32]

_RAIL = 0.988
# Sizes are compared as the integers that their bits spell, which puts NaN above everything.
_RAIL_LOW, _RAIL_HIGH, _ABSURD = (int(np.float32(size).view(np.int32)) for size in (_RAIL, 1.008, 1e12))
_MAGNITUDE = 0x7FFFFFFF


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
        # Alternating signs move 0 Hz to the middle bin.
        window = grid.window * (1 - 2 * (np.arange(grid.bins) % 2)) / np.sqrt(grid.frames)
        table = aligned_empty(3 * grid.bins, np.float32, 0)
        table[:] = first_pass_table(window)
        turns = np.exp(-2j * np.pi * np.arange(0, grid.bins, LANES) / grid.bins).astype(np.complex64)
        self._dc_gain = float(np.abs(window).sum()) * grid.frames * grid.step_rows
        self._dc = np.zeros(1, np.complex64)
        self.dc = self._dc_sum = 0j
        self.power = aligned_empty(grid.step_rows * grid.bins, np.float32, 0).reshape(grid.step_rows, -1)
        self.clipped = np.zeros(grid.step_rows, np.int64)
        self._workspace = (
            self._dc.view(np.float32),
            table,
            turns.view(np.float32),
            *(aligned_empty(2 * grid.bins, np.float32, offset) for offset in (320, 2752)),
            grid.frames,
            self.power,
            self.clipped,
        )

    def remove_dc(self, dc: complex) -> None:
        """Take `dc` off every later sample."""
        self.dc = self._dc[0] = dc

    def blank_from(self, row: int) -> None:
        """Empty the rows that a stream did not reach."""
        self.power[row:] = self.clipped[row:] = 0

    @property
    def mean(self) -> complex:
        """The mean of the samples of the step just finished."""
        return self.dc + self._dc_sum / self._dc_gain

    def add(self, samples: NDArray[np.complex64], page: NDArray[np.complex64], filled: int) -> None:
        """Append `samples` to the first `filled` of a page, and add each frame that they complete to its row.

        NaN and infinity become zeros, and a frame that holds more than a few adds nothing.
        """
        dc_sum = _add_frames(samples, page, filled, *self._workspace)
        self._dc_sum = self._dc_sum + dc_sum if filled else dc_sum


@uncounted
def _blank_non_numbers(floats: Floats) -> int:
    count = 0
    for i in range(len(floats)):
        if np.float32(floats[i]).view(np.int32) & _MAGNITUDE >= _ABSURD:
            floats[i] = 0
            count += 1
    return count


@uncounted
def _count_clipped(floats: Floats) -> int:
    count = 0
    for i in range(len(floats) // 2):
        count += max(abs(floats[2 * i]), abs(floats[2 * i + 1])) >= _RAIL
    return count


@uncounted
def _finish(one: Floats, other: Floats, turns: Floats, power: Floats) -> complex:
    """Take a frame from its first pass, in `one`, to its `power`. Returns the bin of 0 Hz."""
    length, stride = len(power) // LANES, 1
    while length > LANES:
        if length >= 4 * LANES:
            length //= 4
            middle_pass(4, one, other, turns, length, stride)
            stride *= 4
        else:
            length //= 2
            middle_pass(2, one, other, turns, length, stride)
            stride *= 2
        one, other = other, one
    last_pass(one, power, stride)
    dc = 0j
    for leg in range(LANES):
        dc += (1 - 2 * (leg % 2)) * complex(
            one[2 * LANES * stride * leg], one[2 * LANES * stride * leg + LANES]
        )
    return dc


@uncounted
def _add_frames(
    samples: NDArray[np.complex64],
    page: NDArray[np.complex64],
    filled: int,
    dc: Floats,
    table: Floats,
    turns: Floats,
    one: Floats,
    other: Floats,
    frames: int,
    power: Floats,
    clipped: NDArray[np.int64],
) -> complex:
    arriving, stored = samples.view(np.float32), page.view(np.float32)
    bins = power.shape[1]
    size, groups = 2 * bins, bins // LANES**2
    position, end = 2 * filled, 2 * filled + len(arriving)
    dc_sum = 0j
    while position < end:
        frame = position // size
        start, stop = frame * size, (frame + 1) * size
        if position == start and stop <= end:
            source = arriving[start - 2 * filled : stop - 2 * filled]
        else:
            # A frame that arrives in parts is put together in the page.
            for i in range(position, min(end, stop)):
                stored[i] = arriving[i - 2 * filled]
            if end < stop:
                break
            source = stored[start:stop]
        position, row = stop, frame // frames
        if frame % frames == 0:
            clipped[row] = 0
            for k in range(bins):
                power[row, k] = 0
        peak = first_pass(source, stored[start:stop], dc, table, one, groups)
        if peak >= _ABSURD and _blank_non_numbers(stored[start:stop]) < size // 32:
            source = stored[start:stop]
            peak = first_pass(source, source, dc, table, one, groups)
        if 0 < peak < _ABSURD:
            if _RAIL_LOW <= peak <= _RAIL_HIGH:
                clipped[row] += _count_clipped(source)
            dc_sum += _finish(one, other, turns, power[row])
    return dc_sum
