"""The Burst Detector block."""

from typing import Any

from gr_rogue.blocks.messages import pack_find
from gr_rogue.blocks.sample_sinks import SampleSink
from gr_rogue.errors import InputError
from gr_rogue.pipelines.bursts.finding import Find, Finder
from gr_rogue.pipelines.bursts.whole import WholeFinder, require_keepable
from gr_rogue.pipelines.streams import SampleStream
from gr_rogue.pipelines.tuning import Tuning
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN

_PDU_RATES = (100.0, 20e6)


class burst_detector(SampleSink):
    """Finds the bursts in a complex stream, and publishes each as a PDU of narrow-band samples.

    Parameters
    ----------
    samp_rate, center_hz, start_time, false_bursts_per_min
        As for the Listener.
    pdu_rate : float, optional
        Give every PDU this sample rate, and its carrier at 0 Hz. By default its rate suits its width.
    whole : bool
        Publish a long transmission with all its samples when it ends, and not as an excerpt of every 5 s.
    measurements : bool
        Add the burst's measurements, such as ``modulation``, to each PDU's dictionary.
    """

    def __init__(
        self,
        *,
        samp_rate: float | None = None,
        center_hz: float = 0.0,
        start_time: float | None = None,
        false_bursts_per_min: float = DEFAULT_FALSE_BURSTS_PER_MIN,
        pdu_rate: float | None = None,
        whole: bool = False,
        measurements: bool = False,
    ) -> None:
        if pdu_rate is not None and not _PDU_RATES[0] <= pdu_rate <= _PDU_RATES[1]:
            raise InputError(f"pdu_rate must be between 100 S/s and 20 MS/s, got {pdu_rate:g}")
        self._pdu_rate, self._whole, self._measurements = pdu_rate, whole, measurements
        finder = WholeFinder(later_rate=pdu_rate or 0.0) if whole else Finder()
        tuning = Tuning(samp_rate=samp_rate, center_hz=center_hz, time=start_time)
        stream = SampleStream(finder.begin, tuning=tuning, false_bursts_per_min=false_bursts_per_min)
        super().__init__("burst_detector", stream, pack=lambda finds: self._pack(*finds), gathers=False)

    def require_rate(self, samp_rate: float) -> None:
        super().require_rate(samp_rate)
        if self._whole:
            require_keepable(samp_rate)

    def to_basic_block(self) -> Any:
        self._outlet.converters.enlarge()
        return self._impl.to_basic_block()

    def _pack(self, find: Find) -> Any:
        if self._pdu_rate:
            # SciPy's filters take a second to load.
            from gr_rogue.pipelines.bursts.resampling import resampled

            burst = resampled(
                find.burst, samp_rate=float(self._pdu_rate), center_hz=find.observation.carrier_hz
            )
            find = find._replace(burst=burst)
        return pack_find(find, measurements=self._measurements)
