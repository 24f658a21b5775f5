"""The Listener block."""

from collections.abc import Callable

from gr_rogue.blocks.messages import REPORTS, Batch, pack
from gr_rogue.blocks.sample_sinks import SampleSink
from gr_rogue.pipelines.streams import ListenerStream
from gr_rogue.pipelines.tuning import Tuning
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN
from gr_rogue.records import Observation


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
        self._listening = ListenerStream(
            name=name,
            position=position,
            on_burst=on_burst,
            tuning=Tuning(samp_rate=samp_rate, center_hz=center_hz, time=start_time),
            false_bursts_per_min=false_bursts_per_min,
        )
        super().__init__(
            "listener", self._listening, pack=lambda reports: pack(Batch(REPORTS, reports)), gathers=True
        )

    @property
    def observations(self) -> int:
        """How many it has made."""
        return self._listening.observations
