"""The Burst Detector block."""

from typing import Any

from gr_rogue.blocks.base import OUT
from gr_rogue.blocks.messages import pack_burst
from gr_rogue.blocks.streams import SampleSink
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN, BurstDetector


class burst_detector(SampleSink):
    """Finds the bursts in a complex stream, and publishes each as a PDU of narrow-band samples.

    Its parameters are the Listener's of the same names.
    """

    def __init__(
        self,
        *,
        samp_rate: float | None = None,
        center_hz: float = 0.0,
        start_time: float | None = None,
        false_bursts_per_min: float = DEFAULT_FALSE_BURSTS_PER_MIN,
    ) -> None:
        super().__init__(
            "burst_detector",
            samp_rate=samp_rate,
            center_hz=center_hz,
            start_time=start_time,
            false_bursts_per_min=false_bursts_per_min,
        )

    def make_detector(self, **settings: Any) -> BurstDetector:
        return BurstDetector(**settings)

    def deliver(self, results: list[Burst]) -> None:
        for burst in results:
            self.outlet.message_port_pub(OUT, pack_burst(burst))
