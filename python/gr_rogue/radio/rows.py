"""Turns samples into rows of power. Every sample passes through here, so this is the hot path."""

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.fourier import plan
from gr_rogue.radio.grid import Grid

# A batch, its transform and its source fit the second-level cache together.
_BATCH_SAMPLES = 16384
# Sizes are compared as the integers that their bits spell, which puts NaN above everything.
_RAIL_LOW, _RAIL_HIGH, _ABSURD = (int(np.float32(size).view(np.int32)) for size in (0.988, 1.008, 1e12))
_MAGNITUDE = 0x7FFFFFFF


class RowMaker:
    """Windows, transforms and squares the samples of one step, a batch at a time.

    Attributes
    ----------
    power
        The step's cells, from the lowest frequency up. White noise gives its own power in each.
    clipped
        How many samples of each row touched full scale.
    """

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._batch_rows = min(max(1, _BATCH_SAMPLES // grid.row_samples), grid.step_rows)
        self.batch_samples = self._batch_rows * grid.row_samples
        transform = plan((self._batch_rows * grid.frames, grid.bins))
        self._execute = transform.execute
        self._frames = transform.input_array.view(np.float32)
        self._spectra = transform.output_array.view(np.float32)
        # Alternating signs move 0 Hz to the middle bin.
        signs = 1 - 2 * (np.arange(grid.bins) % 2)
        self._window = np.repeat(grid.window * signs / np.sqrt(grid.frames), 2).astype(np.float32)
        self._dc_gain = float(np.abs(self._window[::2]).sum()) * grid.frames * grid.step_rows
        self._windowed_dc = np.zeros_like(self._window)
        self._dc_sum = np.zeros(2)
        self.dc = 0j
        self.power = np.zeros((grid.step_rows, grid.bins), np.float32)
        self.clipped = np.zeros(grid.step_rows, np.int64)

    def remove_dc(self, dc: complex) -> None:
        """Take `dc` off every later sample."""
        self.dc = dc
        np.multiply(self._window[::2], dc, out=self._windowed_dc.view(np.complex64), casting="same_kind")

    def take_mean(self) -> complex:
        """The mean of the samples of the step just finished."""
        real, imag = self._dc_sum.tolist()
        self._dc_sum[:] = 0
        return self.dc + complex(real, imag) / self._dc_gain

    def convert(self, page: NDArray[np.float32], batch: int) -> None:
        """Make the rows of one batch of a page of interleaved samples. NaN in the page becomes zero."""
        row, frames = batch * self._batch_rows, self._grid.frames
        _window_frames(page, row, frames, self._window, self._windowed_dc, self._frames, self.clipped)
        self._execute()
        _sum_power(self._spectra, row, frames, self.power, self._dc_sum)


@compiled
def _window_frames(
    page: NDArray[np.float32],
    first_row: int,
    frames: int,
    window: NDArray[np.float32],
    windowed_dc: NDArray[np.float32],
    windowed: NDArray[np.float32],
    clipped: NDArray[np.int64],
) -> None:
    size = len(window)
    for frame in range(len(windowed)):
        start = (first_row * frames + frame) * size
        values, out = page[start : start + size], windowed[frame]
        bits = values.view(np.int32)
        peak = np.int32(0)
        for i in range(size):
            out[i] = values[i] * window[i] - windowed_dc[i]
            peak = max(peak, np.int32(bits[i] & _MAGNITUDE))
        row = first_row + frame // frames
        if frame % frames == 0:
            clipped[row] = 0
        if peak == 0 or peak >= _ABSURD:
            for i in range(size):
                out[i] = 0
                if bits[i] & _MAGNITUDE >= _ABSURD:
                    values[i] = 0
        elif _RAIL_LOW <= peak <= _RAIL_HIGH:
            count = 0
            for i in range(size // 2):
                count += max(bits[2 * i] & _MAGNITUDE, bits[2 * i + 1] & _MAGNITUDE) >= _RAIL_LOW
            clipped[row] += count


@compiled
def _sum_power(
    spectra: NDArray[np.float32],
    first_row: int,
    frames: int,
    power: NDArray[np.float32],
    dc_sum: NDArray[np.float64],
) -> None:
    bins = power.shape[1]
    for frame in range(0, len(spectra), 2):
        one, other, out = spectra[frame], spectra[frame + 1], power[first_row + frame // frames]
        if frame % frames == 0:
            for k in range(bins):
                out[k] = 0
        for k in range(bins):
            out[k] += one[2 * k] ** 2 + other[2 * k] ** 2 + (one[2 * k + 1] ** 2 + other[2 * k + 1] ** 2)
        dc_sum[0] += one[bins] + other[bins]
        dc_sum[1] += one[bins + 1] + other[bins + 1]
