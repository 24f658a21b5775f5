"""Finds bursts in a stream of samples. ``docs/detection.md`` describes how."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError, require_positive
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.grid import grid_for
from gr_rogue.radio.detection.stream import Band, Levels, Stream

DEFAULT_FALSE_BURSTS_PER_MIN = 0.2

_SAMP_RATES = (1e3, 1e9)
_MOST_BANDS = 256
#: A new time this close to the expected one corrects the clock, and does not break the stream.
_TRIM_S = 0.025


class BurstDetector:
    """Finds bursts in complex samples, and cuts each out at a few times its own bandwidth.

    The bursts do not depend on how the stream is divided among calls to `push`.

    Parameters
    ----------
    samp_rate
        Samples a second.
    center_hz
        The frequency at the centre of the band.
    start_time
        The time of the first sample, in UTC seconds since 1970.
    false_bursts_per_min
        How often noise alone may pass for a burst. A tenfold rise gains about 0.3 dB.
    whole
        If false, a long burst may hold only the samples that `measure` reads, which is quicker.
    keeps_floors
        If false, each run finds its floor anew, which suits brief visits that lie far apart.
    """

    def __init__(
        self,
        *,
        samp_rate: float,
        center_hz: float = 0.0,
        start_time: float = 0.0,
        false_bursts_per_min: float = DEFAULT_FALSE_BURSTS_PER_MIN,
        whole: bool = True,
        keeps_floors: bool = True,
    ) -> None:
        require_positive(false_bursts_per_min=false_bursts_per_min)
        require_tuning(samp_rate, center_hz, start_time)
        self._new_stream = partial(Stream, false_bursts_per_min=false_bursts_per_min, whole=whole)
        self._bands: dict[tuple[float, float], Band] = {}
        self._keeps_floors = keeps_floors
        self._stream = self._new_stream(grid_for(samp_rate))
        self._begin(center_hz, start_time)

    @property
    def samp_rate(self) -> float:
        """Samples a second."""
        return self._stream.grid.samp_rate

    @property
    def center_hz(self) -> float:
        """The frequency at the centre of the band."""
        return self._stream.band.center_hz

    @property
    def time(self) -> float:
        """The time of the next sample."""
        return self._stream.time

    @property
    def room(self) -> NDArray[np.complex64]:
        """Where the next samples will be kept. To save a copy, read them into it and push that."""
        return self._stream.room

    def push(self, samples: NDArray[np.complex64]) -> list[Burst]:
        """Take the next samples, full scale being 1, and return the bursts that have ended."""
        return self._stream.push(samples)

    def retune(
        self, samp_rate: float | None = None, center_hz: float | None = None, time: float | None = None
    ) -> list[Burst]:
        """Break the stream, and return the bursts that were open. What is not given stays as it was.

        The floors of the last 256 bands are kept, so a scan hears at once when it returns. A `time` within
        25 ms of the expected one, on the same band, only corrects the clock.
        """
        if self.trim_clock(samp_rate, center_hz, time):
            return []
        samp_rate = self.samp_rate if samp_rate is None else samp_rate
        center_hz = self.center_hz if center_hz is None else center_hz
        time = self.time if time is None else time
        require_tuning(samp_rate, center_hz, time)
        bursts = self._stream.end()
        if samp_rate != self.samp_rate:
            levels = self._stream.levels
            self._stream = self._new_stream(grid_for(samp_rate))
            self._stream.levels = levels
        self._begin(center_hz, time)
        return bursts

    def flush(self) -> list[Burst]:
        """End the stream, and return the bursts that were open."""
        return self.retune()

    def trim_clock(self, samp_rate: float | None, center_hz: float | None, time: float | None) -> bool:
        """Correct the clock if that is all that this tuning asks for, and say whether it was."""
        same_band = samp_rate in (None, self.samp_rate) and center_hz in (None, self.center_hz)
        if time is None or not same_band or not abs(time - self.time) <= _TRIM_S:
            return False
        self._stream.shift_clock(time - self.time)
        return True

    def take_levels(self) -> Levels:
        """The noise and clipping of the steps finished since the last call."""
        levels, self._stream.levels = self._stream.levels, Levels()
        return levels

    def _begin(self, center_hz: float, time: float) -> None:
        key = (self.samp_rate, center_hz)
        self._bands[key] = band = self._bands.pop(key, None) or Band(center_hz)
        if len(self._bands) > _MOST_BANDS:
            del self._bands[next(iter(self._bands))]
        if not self._keeps_floors:
            band.floor = None
        self._stream.begin(band, time)


def require_tuning(samp_rate: float, center_hz: float, time: float) -> None:
    """Refuse what no detector can follow."""
    require_positive(samp_rate=samp_rate)
    if not _SAMP_RATES[0] <= samp_rate <= _SAMP_RATES[1]:
        raise InputError(f"samp_rate must be between 1 kS/s and 1 GS/s, got {samp_rate:g}")
    if not math.isfinite(center_hz) or not math.isfinite(time):
        raise InputError(f"the frequency and time must be finite, got {center_hz:g} Hz at {time:g} s")
