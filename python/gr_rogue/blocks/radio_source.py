"""Radio Source: any osmosdr radio, kept open, with its samples placed in time and frequency."""

from collections.abc import Sequence

from gr_rogue.blocks.streams import SampleSource
from gr_rogue.pipelines.feeds import RadioFeed
from gr_rogue.radio.devices.settings import DEFAULT_DWELL_S, Settings


class radio_source(SampleSource):
    """Stream samples from a radio, which is reopened whenever it is unplugged, stalls or closes.

    The first sample, and the first after each retune or gap, has ``rx_time``, ``rx_rate`` and ``rx_freq``
    tags. ``rx_lost`` counts the samples that a gap has cost. An ``rx_time`` alone trims the crystal's
    drift against the system clock.

    Parameters
    ----------
    device : str
        An osmosdr device string, such as ``rtl=0`` or ``rtl_tcp=HOST:1234``.
    samp_rate : float, optional
        The default is 2.048 MS/s.
    center_hz : float or list of float, optional
        Several bands are scanned in turn. The default is 433.92 MHz.
    dwell_s : float
        How long each of several bands is heard, after the stale samples of the retune.
    gain_db : float, optional
        The fixed gain. The default is two thirds of the radio's range.
    ppm : int
        The error of the radio's crystal.
    """

    feed: RadioFeed

    def __init__(
        self,
        *,
        device: str = "rtl=0",
        samp_rate: float | None = None,
        center_hz: float | Sequence[float] | None = None,
        dwell_s: float = DEFAULT_DWELL_S,
        gain_db: float | None = None,
        ppm: int = 0,
    ) -> None:
        self._settings = Settings.checked(
            device, samp_rate=samp_rate, center_hz=center_hz, dwell_s=dwell_s, gain_db=gain_db, ppm=ppm
        )
        self.samp_rate = self._settings.samp_rate
        self.center_hz = self._settings.bands_hz[0]
        super().__init__("radio_source")
        self.open()

    def set_center_hz(self, center_hz: float | Sequence[float]) -> None:
        """Move to another band, or scan others, while the flowgraph runs."""
        self.feed.retune(self.feed.settings.with_bands(center_hz))
        self._settings = self.feed.settings
        self.center_hz = self._settings.bands_hz[0]

    def open(self) -> None:
        self.feed = RadioFeed(self._settings)

    def close(self) -> None:
        self.feed.stop()
