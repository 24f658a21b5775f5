"""The Burst Detector block."""

from gr_rogue.blocks.messages import pack_burst
from gr_rogue.blocks.streams import SampleSink
from gr_rogue.pipelines.streams import SampleStream
from gr_rogue.pipelines.tuning import Tuning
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
        tuning = Tuning(samp_rate=samp_rate, center_hz=center_hz, time=start_time)
        stream = SampleStream(BurstDetector, tuning=tuning, false_bursts_per_min=false_bursts_per_min)
        super().__init__("burst_detector", stream, pack=lambda bursts: pack_burst(*bursts), gathers=False)
