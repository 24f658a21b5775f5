"""Makes a `Burst` of a stretch of the tape."""

import math
from functools import partial

import numpy as np
from msgspec.structs import asdict

from gr_rogue.radio.burst import MARGIN_S, Burst
from gr_rogue.radio.detection.grid import BRIEF_ROWS, Grid
from gr_rogue.radio.detection.tape import FLAT_SHARE, Tape
from gr_rogue.radio.measurement.findings import Samples
from gr_rogue.radio.measurement.measuring import Ends, ends_to_try, most_read, read_by_ends

#: How many samples to make at each end, or ``None`` for all.
_Ends = tuple[int, int] | None

_MOST_OF_BAND = 0.7
_MOST_MARGIN_ROWS = 5
_FADE = np.sin(np.linspace(0, np.pi / 2, 64, dtype=np.float32)) ** 2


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

    def samples(self, start: float, stop: float, offset_hz: float, decimation: int) -> Samples:
        """Rows `start` to `stop` around one frequency, as far as the tape holds them."""
        cycles = offset_hz / self._grid.samp_rate
        return self._tape.cut(*self._span(start, stop), cycles=cycles, decimation=decimation, dc=self.dc)

    def burst(
        self,
        start: float,
        stop: float,
        low: float,
        high: float,
        noise: float,
        *,
        clipped: bool = False,
        cut_short: bool = False,
        by_ends: bool = False,
    ) -> Burst:
        """Rows `start` to `stop` and bins `low` to `high`, in which each cell has this much `noise`.

        With `by_ends`, the middle of a long burst is left as zeros, as far as `measure` does not read it.
        """
        grid, (first, last) = self._grid, self._span(start, stop)
        rate, decimation = grid.samp_rate, self.decimation(high - low)
        offset_hz = (grid.offset_hz((low + high) / 2) + rate / 2) % rate - rate / 2
        tuned = partial(self._tape.cut, cycles=offset_hz / rate, decimation=decimation, dc=self.dc)

        def cut(ends: _Ends) -> Samples:
            samples = tuned(first, last, ends=ends)
            if decimation == 1 and not cut_short and last - first > (BRIEF_ROWS + 2) * grid.row_samples:
                # No filter has taken out a loud neighbour, whose clicks would pass for the burst's edges.
                samples[: len(_FADE)] *= _FADE
                samples[-len(_FADE) :] *= _FADE[::-1]
            return samples

        count, margin_s = -((first - last) // decimation), min(MARGIN_S, _MOST_MARGIN_ROWS * grid.row_s)
        ends = ends_to_try(count, rate / decimation, margin_s) if by_ends else None
        most = most_read(rate / decimation, margin_s)
        all_read = (most, most) if by_ends and count > 3 * most else None
        burst = Burst(
            samples=cut(ends[0] if ends else all_read),
            margin_s=margin_s,
            samp_rate=rate / decimation,
            center_hz=self.center_hz + offset_hz,
            time=self.start_time + first / rate,
            passband_hz=(high - low) * grid.bin_hz,
            noise_density_db=10 * math.log10(max(noise, 1e-30) / rate),
            clipped=clipped,
            cut_short=cut_short,
            fills_band=high - low > _MOST_OF_BAND * grid.bins,
        )
        if ends:
            if reading := read_by_ends(burst, *ends[0]):
                return Ends(**asdict(burst), reading=reading)
            burst.samples = cut(all_read)
        return burst

    def _span(self, start: float, stop: float) -> tuple[int, int]:
        first = max(round(start * self._grid.row_samples), self._tape.first_sample)
        return first, max(first, min(round(stop * self._grid.row_samples), self._tape.end_sample))
