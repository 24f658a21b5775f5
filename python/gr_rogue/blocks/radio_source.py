"""Radio Source: any osmosdr radio, kept open, with its samples placed in time and frequency."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gr_rogue.blocks.commands import CMD, commanded, read_command
from gr_rogue.blocks.controls import refusing
from gr_rogue.blocks.messages import SYSTEM, MalformedMessage
from gr_rogue.blocks.streams import SampleSource
from gr_rogue.errors import InputError
from gr_rogue.pipelines.feeds import RadioFeed
from gr_rogue.radio.devices.settings import DEFAULT_DWELL_S, Settings
from gr_rogue.radio.rehearsal import rehearse

_log = logging.getLogger(__name__)


class radio_source(SampleSource):
    """Stream samples from a radio, which is reopened whenever it is unplugged, stalls or closes.

    The first sample, and the first after each retune or gap, has ``rx_time``, ``rx_rate`` and ``rx_freq``
    tags. ``rx_lost`` counts the samples that a gap has cost. An ``rx_time`` alone trims the crystal's
    drift against the system clock.

    The ``cmd`` input takes a dictionary or a pair, with the keys ``freq``, ``gain``, ``rate`` and ``ppm``.

    Parameters
    ----------
    device : str
        An osmosdr device string, such as ``rtl=0`` or ``rtl_tcp=HOST:1234``.
    samp_rate : float, optional
        The default is the radio's own, such as 2.048 MS/s for an RTL-SDR.
    center_hz : float or list of float, optional
        Several bands are scanned in turn. The default is 433.92 MHz.
    dwell_s : float
        How long each of several bands is heard, after the stale samples of the retune.
    gain_db : float, str or mapping, optional
        The fixed gain, or its stages, such as ``"IF=24,BB=20"``. By default one is chosen at the first start,
        and remembered.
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
        gain_db: float | str | Mapping[str, float] | None = None,
        ppm: int = 0,
    ) -> None:
        settings = Settings.checked(
            device, samp_rate=samp_rate, center_hz=center_hz, dwell_s=dwell_s, gain_db=gain_db, ppm=ppm
        )
        rehearse()
        self.feed = RadioFeed(settings)
        # A widget and a command may each change one setting at the same moment.
        self._changing = threading.Lock()
        super().__init__("radio_source")
        self.message_port_register_in(CMD)
        self.set_msg_handler(CMD, self._on_command)
        self.set_msg_handler(SYSTEM, self._outlive_sender)

    @property
    def samp_rate(self) -> float:
        """The rate that the radio is asked for. The ``rx_rate`` tag gives the one that it took."""
        return self.feed.settings.samp_rate

    @property
    def center_hz(self) -> float:
        """The first band."""
        return self.feed.settings.bands_hz[0]

    @refusing
    def set_center_hz(self, center_hz: float | Sequence[float]) -> None:
        """Move to another band, or scan others, while the flowgraph runs."""
        self._change(lambda settings: settings.with_bands(center_hz))

    @refusing
    def set_gain_db(self, gain_db: float | str | Mapping[str, float] | None) -> None:
        """Take another fixed gain."""
        self._change(lambda settings: settings.with_gain(gain_db))

    @refusing
    def set_samp_rate(self, samp_rate: float | None) -> None:
        """Reopen the radio at another rate."""
        self._change(lambda settings: settings.with_rate(samp_rate))

    @refusing
    def set_ppm(self, ppm: int) -> None:
        """Reopen the radio with another correction of its crystal."""
        self._change(lambda settings: settings.with_ppm(ppm))

    def open(self) -> None:
        self.feed = RadioFeed(self.feed.settings)

    def close(self) -> None:
        self.feed.stop()

    def _change(self, change: Callable[[Settings], Settings]) -> None:
        with self._changing:
            self.feed.retune(change(self.feed.settings))

    def _on_command(self, message: Any) -> None:
        self.attempt(self._obey, message)

    def _obey(self, message: Any) -> None:
        try:
            command = read_command(message)
            self._change(lambda settings: commanded(settings, self.feed.gain, command))
        except MalformedMessage as error:
            self.drop(error)
        except InputError as error:
            _log.warning("radio_source ignores a command: %s", error)

    def _outlive_sender(self, message: Any) -> None:
        """GNU Radio would end a source along with any block that sends it commands."""
