"""From a radio's raw stream to stretches of samples whose time and band are known."""

import logging
import math
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gr_rogue.formats.units import format_hz
from gr_rogue.radio.devices.clock import JUMP_S, SampleClock
from gr_rogue.radio.devices.settings import RTL_BUFFER_SAMPLES, Settings

# A retune flushes nothing, and the driver holds three buffers besides the one being filled.
_STALE_SAMPLES = 4 * RTL_BUFFER_SAMPLES
_LOCK_S = 0.1
_RATE_CHECK_S = 30.0
_log = logging.getLogger(__name__)


class Chunk(Struct, kw_only=True):
    """Consecutive samples from one band."""

    samples: NDArray[np.complex64]
    #: Of the first sample, on the clock that the caller uses.
    time: float
    samp_rate: float
    center_hz: float
    #: How many samples went missing before these. Those dropped at a retune are not missed.
    lost: int = 0


class Scanner:
    """Times one opening's samples, drops those that are stale, and says when to move to the next band.

    Every time is in seconds on one steady clock. `samp_rate` is the rate that the radio gave back.
    """

    def __init__(self, settings: Settings, *, samp_rate: float) -> None:
        self.settings = settings
        self._samp_rate = samp_rate
        self._clock = SampleClock(samp_rate=samp_rate, window_s=max(1.0, 3 * RTL_BUFFER_SAMPLES / samp_rate))
        # A radio that has just opened has no backlog, only a first buffer from before its settings.
        self._stale_samples = RTL_BUFFER_SAMPLES
        self._band = 0
        self._center_hz = math.nan
        self._valid_from = self._valid_until = math.inf
        self._lost = 0
        self._first_arrival: float | None = None
        self._counted = 0

    def tuned(self, center_hz: float, now: float) -> None:
        """Note that the radio has been set to `center_hz`."""
        self._center_hz = center_hz
        self._valid_from = now + _LOCK_S + self._stale_samples / self._samp_rate
        is_scanning = len(set(self.settings.bands_hz)) > 1
        self._valid_until = self._valid_from + self.settings.dwell_s if is_scanning else math.inf
        self._stale_samples = _STALE_SAMPLES

    def replan(self, settings: Settings) -> None:
        """Go on with the first band of `settings`, unless a retune is under way: then ask again."""
        if self._valid_from < math.inf:
            self.settings, self._band, self._valid_until = settings, -1, -math.inf

    def push(self, samples: NDArray[np.complex64], arrival: float) -> tuple[Chunk | None, float | None]:
        """Return what is usable of `samples`, and the band to tune to if it is time to move on."""
        self._check_rate(len(samples), arrival)
        time, lost = self._clock.push(len(samples), arrival)
        self._lost += lost
        start, stop = (
            round(min(max((edge - time) * self._samp_rate, 0), len(samples)))
            for edge in (self._valid_from, self._valid_until)
        )
        chunk = next_band_hz = None
        if start < stop:
            chunk = Chunk(
                samples=samples[start:stop],
                time=time + start / self._samp_rate,
                samp_rate=self._samp_rate,
                center_hz=self._center_hz,
                lost=self._lost,
            )
            self._lost = 0
        if stop < len(samples):
            self._valid_from = self._valid_until = math.inf
            self._band = (self._band + 1) % len(self.settings.bands_hz)
            next_band_hz = self.settings.bands_hz[self._band]
        return chunk, next_band_hz

    def _check_rate(self, count: int, arrival: float) -> None:
        """Measure the rate once, because a server may ignore the one that it is given, and not say so."""
        if self._first_arrival is None:
            self._first_arrival = arrival
        self._counted += count
        if (elapsed_s := arrival - self._first_arrival) >= _RATE_CHECK_S:
            self._first_arrival = math.inf
            if not math.isclose(rate := self._counted / elapsed_s, self._samp_rate, rel_tol=0.05):
                _log.warning(
                    "%s delivers %s and not %s: its link is too slow, or it ignores --rate",
                    self.settings.device,
                    *(format_hz(value, unit="S/s", digits=3) for value in (rate, self._samp_rate)),
                )


class Timeline:
    """Tells how each chunk follows from what a reader, counting samples, already believes."""

    _TRIM_S = 0.001

    def __init__(self) -> None:
        self._tuning: tuple[float, float] | None = None
        self._time = math.nan
        self._count = 0

    def follow(self, chunk: Chunk) -> Literal["same", "trim", "break"]:
        """Whether the reader is right, needs its clock trimmed, or must start afresh at `chunk`."""
        tuning = (chunk.samp_rate, chunk.center_hz)
        error_s = abs(chunk.time - self._time - self._count / chunk.samp_rate)
        is_break = tuning != self._tuning or chunk.lost > 0 or error_s >= JUMP_S
        if not is_break and error_s < self._TRIM_S:
            self._count += len(chunk.samples)
            return "same"
        self._tuning, self._time, self._count = tuning, chunk.time, len(chunk.samples)
        return "break" if is_break else "trim"
