"""Taking a stream of samples to a detector, however it is retuned and in step with other replays."""

import math
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError, require_positive
from gr_rogue.formats.causes import cause_of
from gr_rogue.formats.ground import Position
from gr_rogue.pipelines.tuning import Stated, Tuning
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.devices.levels import converter_noise_db
from gr_rogue.radio.listener import Listener
from gr_rogue.records import Observation, Report, Status
from gr_rogue.tracking.timeline.pacing import LEAD_S, Pace

_PROBE_SAMPLES = 2048
_Result = TypeVar("_Result")


class Detector(Protocol[_Result]):
    """A `BurstDetector`, or a `Listener`."""

    @property
    def room(self) -> NDArray[np.complex64]: ...
    def push(self, samples: NDArray[np.complex64]) -> list[_Result]: ...
    def retune(
        self, samp_rate: float | None = None, center_hz: float | None = None, time: float | None = None
    ) -> list[_Result]: ...
    def flush(self) -> list[_Result]: ...


class SampleStream(Generic[_Result]):
    """Holds a detector, which it makes once the first samples have shown their rate and time.

    Parameters
    ----------
    make_detector : callable
        Takes the keywords of `BurstDetector`.
    tuning : Tuning
        What holds until the source states otherwise.

    Attributes
    ----------
    false_bursts_per_min : float
        A change takes effect after the next `flush`.
    """

    def __init__(
        self, make_detector: Callable[..., Detector[_Result]], *, tuning: Tuning, false_bursts_per_min: float
    ) -> None:
        require_positive(false_bursts_per_min=false_bursts_per_min)
        if tuning.samp_rate is not None:
            require_positive(samp_rate=tuning.samp_rate)
        self.tuning = tuning
        self.pace = Pace()
        self.false_bursts_per_min = false_bursts_per_min
        self._make_detector = make_detector
        self._detector: Detector[_Result] | None = None

    @property
    def room(self) -> NDArray[np.complex64] | None:
        """Where the detector will keep the next samples. A retune clears it."""
        return self._detector.room if self._detector else None

    def wait_for_turn(self, count: int, *, timeout_s: float) -> int:
        """Return how many of `count` samples may be pushed now: none, while other replays are behind."""
        if not self.pace.peers or (now := self.tuning.time) is None:
            return count
        self.pace.reach(now)
        if self.tuning.is_live():
            return count
        if not self.pace.wait_for_peers(timeout_s):
            return 0
        return min(count, math.ceil(LEAD_S * (self.tuning.samp_rate or 1)))

    def retune(self, stated: Stated) -> list[_Result]:
        """Follow what the source states of the next sample, and return what a break in the stream ends."""
        changes = self.tuning.apply(stated)
        return self._finished(self._detector.retune(**changes)) if changes and self._detector else []

    def push(self, samples: NDArray[np.complex64]) -> list[_Result]:
        """Take the next samples, and return what is ready."""
        if not len(samples):
            return []
        if self.tuning.samp_rate is None:
            raise InputError(
                "a listener or burst detector needs samp_rate if its source does not tag the rate"
            )
        start_time = self.tuning.advance(len(samples))
        self._detector = self._detector or self._make_detector(
            samp_rate=self.tuning.samp_rate,
            center_hz=self.tuning.center_hz,
            start_time=start_time,
            false_bursts_per_min=self.false_bursts_per_min,
        )
        return self._finished(self._detector.push(samples))

    def flush(self) -> list[_Result]:
        """Return what was open. Any further samples start a new detector."""
        detector, self._detector = self._detector, None
        return self._finished(detector.flush()) if detector else []

    def _finished(self, results: list[_Result]) -> list[_Result]:
        return results


class ListenerStream(SampleStream[Report]):
    """A listener's stream, whose statuses carry its position and the samples that its source has lost.

    A listener that moves gives its `position` as a function of time.

    Attributes
    ----------
    observations : int
        How many it has made.
    """

    keeps_floors = True

    def __init__(
        self,
        *,
        name: str,
        position: Position | Callable[[float], Position | None] | None,
        on_burst: Callable[[Burst, Observation], None] | None,
        tuning: Tuning,
        false_bursts_per_min: float,
    ) -> None:
        def make_listener(**settings: Any) -> Listener:
            return Listener(name=name, on_burst=on_burst, keeps_floors=self.keeps_floors, **settings)

        super().__init__(make_listener, tuning=tuning, false_bursts_per_min=false_bursts_per_min)
        self.name = name
        self.observations = 0
        self._converter_db: float | None = None
        self._told_radio: str | None = None
        fixed = _identity(name, None if callable(position) else position)
        self._position_at = position if callable(position) else lambda time: (fixed.latitude, fixed.longitude)

    def push(self, samples: NDArray[np.complex64]) -> list[Report]:
        if self._converter_db is None and len(samples) >= _PROBE_SAMPLES:
            self._converter_db = round(converter_noise_db(samples[:_PROBE_SAMPLES]), 1)
        return super().push(samples)

    def _finished(self, results: list[Report]) -> list[Report]:
        for report in results:
            if isinstance(report, Status):
                report.latitude, report.longitude = self._position_at(report.time) or (None, None)
                report.lost_samples += self.tuning.lost_samples
                self.tuning.lost_samples = 0
                report.converter_db, self._converter_db = self._converter_db, None
                if self.tuning.radio != self._told_radio:
                    report.radio = self._told_radio = self.tuning.radio
            else:
                self.observations += 1
        return results


def _identity(name: str, position: tuple[float, float] | None) -> Status:
    """Hold the name and position to the limits that every reader of a status will apply."""
    latitude, longitude = position or (None, None)
    fields = {"listener": name, "latitude": latitude, "longitude": longitude}
    try:
        return msgspec.convert(
            fields | dict.fromkeys(("time", "duration_s", "center_hz", "samp_rate"), 0), Status
        )
    except msgspec.ValidationError as error:
        raise InputError(f"a listener cannot have that name or position: {cause_of(error)}") from None
