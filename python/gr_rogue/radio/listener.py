"""Samples in, observations and statuses out."""

import math
import statistics
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN, BurstDetector
from gr_rogue.radio.detection.grid import grid_for
from gr_rogue.radio.measurement.measuring import measure
from gr_rogue.radio.throngs import Throngs
from gr_rogue.records import Observation, Report, Status

_STATUS_S = 10.0
_MOST_BANDS = 256


@lru_cache(maxsize=8)
def _status_samples(samp_rate: float) -> int:
    """A status covers whole steps, so that its levels are those of its own samples."""
    step = grid_for(samp_rate).step_samples
    return step * max(1, round(_STATUS_S * samp_rate / step))


class Listener:
    """Detects and measures bursts, and gives an account of itself about every 10 s of samples.

    Brief bursts that have come thick and fast for a minute are summed up: see `gr_rogue.radio.throngs`.

    Parameters
    ----------
    name
        The listener's name in its reports.
    samp_rate, center_hz, start_time, false_bursts_per_min, keeps_floors
        As for `BurstDetector`.
    on_burst
        Called with each burst that gave an observation, and that observation.
    """

    def __init__(
        self,
        *,
        name: str,
        samp_rate: float,
        center_hz: float = 0.0,
        start_time: float = 0.0,
        false_bursts_per_min: float = DEFAULT_FALSE_BURSTS_PER_MIN,
        on_burst: Callable[[Burst, Observation], None] | None = None,
        keeps_floors: bool = True,
    ) -> None:
        self.name = name
        self._on_burst = on_burst
        self._detector = BurstDetector(
            samp_rate=samp_rate,
            center_hz=center_hz,
            start_time=start_time,
            false_bursts_per_min=false_bursts_per_min,
            whole=on_burst is not None,
            keeps_floors=keeps_floors,
        )
        self._samples_since_status = 0
        self._throngs_at = lru_cache(_MOST_BANDS)(lambda center_hz: Throngs())

    @property
    def time(self) -> float:
        """The time of the next sample."""
        return self._detector.time

    @property
    def room(self) -> NDArray[np.complex64]:
        """As for `BurstDetector`."""
        return self._detector.room

    def push(self, samples: NDArray[np.complex64]) -> list[Report]:
        """Take the next samples, full scale being 1, and return what is ready."""
        detector, reports = self._detector, []
        period = _status_samples(detector.samp_rate)
        while len(samples):
            due = period - self._samples_since_status
            part, samples = samples[:due], samples[due:]
            reports += self._observe(detector.push(part), detector.center_hz)
            self._samples_since_status += len(part)
            if len(part) == due:
                reports += self._status(detector.samp_rate, detector.center_hz, detector.time)
        return reports

    def retune(
        self, samp_rate: float | None = None, center_hz: float | None = None, time: float | None = None
    ) -> list[Report]:
        """Break the stream as `BurstDetector.retune` does, and return what was open, with a status."""
        detector = self._detector
        if detector.trim_clock(samp_rate, center_hz, time):
            return []
        before = detector.samp_rate, detector.center_hz, detector.time
        return self._observe(detector.retune(samp_rate, center_hz, time), before[1]) + self._status(*before)

    def flush(self) -> list[Report]:
        """End the stream, and return what was open, with a status."""
        return self.retune()

    def _observe(self, bursts: list[Burst], center_hz: float) -> list[Report]:
        reports: list[Report] = []
        throngs = self._throngs_at(center_hz)
        for burst in bursts:
            if (observation := measure(burst, listener=self.name)) and not throngs.take(observation):
                reports.append(observation)
                if self._on_burst:
                    self._on_burst(burst, observation)
        return reports

    def _status(self, samp_rate: float, center_hz: float, end_time: float) -> list[Report]:
        samples, self._samples_since_status = self._samples_since_status, 0
        levels = self._detector.take_levels()
        if not samples:
            return []
        # The median ignores the splatter of loud bursts.
        noise_db = round(10 * math.log10(statistics.median_low(levels.noise)), 2) if levels.noise else None
        status = Status(
            listener=self.name,
            time=max(0.0, end_time - samples / samp_rate),
            duration_s=samples / samp_rate,
            center_hz=center_hz,
            samp_rate=samp_rate,
            noise_db=noise_db,
            clipped_share=min(1.0, levels.clipped_samples / samples),
        )
        return [*self._throngs_at(center_hz).close(status.duration_s), status]
