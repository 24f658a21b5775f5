"""Makes a `Burst` of a stretch of the tape."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.grid import Grid
from gr_rogue.radio.detection.tape import FLAT_SHARE, Tape

_MOST_OF_BAND = 0.7


class Cutter:
    """Knows when and where the samples of a run were taken.

    Attributes
    ----------
    start_time, center_hz
        The time of the run's first sample, and the frequency at the centre of its band.
    dc
        The receiver's DC offset, which is taken off every cut.
    """

    def __init__(self, grid: Grid, tape: Tape) -> None:
        self._grid, self._tape = grid, tape
        self.start_time = self.center_hz = 0.0
        self.dc = 0j

    def time_of(self, row: float) -> float:
        """When a row of the run begins."""
        return self.start_time + row * self._grid.row_s

    def decimation(self, bins: float) -> int:
        """The most by which a band of this many bins may be decimated."""
        return max(1, int(FLAT_SHARE * self._grid.bins / bins))

    def samples(self, start: float, stop: float, offset_hz: float, decimation: int) -> NDArray[np.complex64]:
        """Rows `start` to `stop` around one frequency, as far as the tape holds them."""
        first = self._first_sample(start)
        last = max(first, min(round(stop * self._grid.row_samples), self._tape.end_sample))
        cycles = offset_hz / self._grid.samp_rate
        return self._tape.cut(first, last, cycles=cycles, decimation=decimation, dc=self.dc)

    def burst(self, start: float, stop: float, low: float, high: float, noise: float) -> Burst:
        """Rows `start` to `stop` and bins `low` to `high`, in which each cell has this much `noise`."""
        grid = self._grid
        rate, decimation = grid.samp_rate, self.decimation(high - low)
        offset_hz = (grid.offset_hz((low + high) / 2) + rate / 2) % rate - rate / 2
        return Burst(
            samples=self.samples(start, stop, offset_hz, decimation),
            samp_rate=rate / decimation,
            center_hz=self.center_hz + offset_hz,
            time=self.start_time + self._first_sample(start) / rate,
            passband_hz=(high - low) * grid.bin_hz,
            fills_band=high - low > _MOST_OF_BAND * grid.bins,
            noise_density_db=10 * math.log10(max(noise, 1e-30) / rate),
        )

    def _first_sample(self, row: float) -> int:
        return max(round(row * self._grid.row_samples), self._tape.first_sample)
