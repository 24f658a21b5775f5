"""The Listener block."""

from collections.abc import Callable
from typing import Any

import msgspec

from gr_rogue.blocks.streams import SampleSink
from gr_rogue.errors import InputError
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN
from gr_rogue.radio.listener import Listener
from gr_rogue.records import Observation, Report, Status


class listener(SampleSink):
    """Finds and measures the bursts in a complex stream, and publishes batches of reports.

    Parameters
    ----------
    name : str
        Tells this listener's reports from others'.
    samp_rate, center_hz, start_time : float, optional
        They hold until the tags ``rx_rate``, ``rx_freq`` and ``rx_time`` say otherwise. With no start,
        in UTC seconds since 1970, the first sample is dated by the system clock.
    false_bursts_per_min : float
        How often noise alone may pass for a burst.
    position : (float, float), optional
        Latitude and longitude in degrees, which every status then carries.
    on_burst : callable, optional
        Called in the block's thread with each burst, samples included, and its observation.

    Attributes
    ----------
    observations : int
        How many it has made.
    """

    def __init__(
        self,
        *,
        name: str = "listener",
        samp_rate: float | None = None,
        center_hz: float = 0.0,
        start_time: float | None = None,
        false_bursts_per_min: float = DEFAULT_FALSE_BURSTS_PER_MIN,
        position: tuple[float, float] | None = None,
        on_burst: Callable[[Burst, Observation], None] | None = None,
    ) -> None:
        self._identity = _identity(name, position)
        self._on_burst = on_burst
        self.observations = 0
        super().__init__(
            "listener",
            samp_rate=samp_rate,
            center_hz=center_hz,
            start_time=start_time,
            false_bursts_per_min=false_bursts_per_min,
        )

    def make_detector(self, **settings: Any) -> Listener:
        return Listener(name=self._identity.listener, on_burst=self._on_burst, **settings)

    def deliver(self, results: list[Report]) -> None:
        for report in results:
            if isinstance(report, Status):
                report.latitude, report.longitude = self._identity.latitude, self._identity.longitude
                report.lost_samples += self.tuning.lost_samples
                self.tuning.lost_samples = 0
            else:
                self.observations += 1
        self.outlet.gather(results, stream_time=self.tuning.time or 0.0)


def _identity(name: str, position: tuple[float, float] | None) -> Status:
    """Hold the name and position to the limits that every reader of a status will apply."""
    latitude, longitude = position or (None, None)
    fields = {"listener": name, "latitude": latitude, "longitude": longitude}
    try:
        return msgspec.convert(
            fields | dict.fromkeys(("time", "duration_s", "center_hz", "samp_rate"), 0), Status
        )
    except msgspec.ValidationError as error:
        raise InputError(f"a listener cannot have that name or position: {error}") from None
