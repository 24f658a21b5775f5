"""Radio Source: any osmosdr radio, kept open, with its samples placed in time and frequency."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from gr_rogue.blocks import messages
from gr_rogue.blocks.base import Block
from gr_rogue.radio.devices.scanner import Chunk, Timeline
from gr_rogue.radio.devices.settings import DEFAULT_DWELL_S, Settings
from gr_rogue.radio.devices.supervisor import Supervisor


class radio_source(Block):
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
        super().__init__("radio_source", out_sig=[np.complex64])
        self._settings = Settings.checked(
            device, samp_rate=samp_rate, center_hz=center_hz, dwell_s=dwell_s, gain_db=gain_db, ppm=ppm
        )
        self.samp_rate = self._settings.samp_rate
        self.center_hz = self._settings.bands_hz[0]
        self._supervisor: Supervisor | None = None
        self._timeline = Timeline()
        self._unsent: NDArray[np.complex64] = np.empty(0, np.complex64)

    def set_center_hz(self, center_hz: float | Sequence[float]) -> None:
        """Move to another band, or scan others, while the flowgraph runs."""
        self._settings = self._settings.with_bands(center_hz)
        self.center_hz = self._settings.bands_hz[0]
        if self._supervisor:
            self._supervisor.retune(self._settings)

    def general_work(self, input_items: Any, output_items: Any) -> int:
        count = self.attempt(self._fill, output_items[0])
        return -1 if count is None else count

    def close(self) -> None:
        if self._supervisor:
            self._supervisor.close()
            self._supervisor = None

    def _fill(self, output: NDArray[np.complex64]) -> int:
        # The radio opens only now, or its samples would pile up while the other blocks are made.
        self._supervisor = self._supervisor or Supervisor(self._settings)
        filled = 0
        while filled < len(output):
            if not len(self._unsent):
                chunk = self._supervisor.take(0 if filled else 0.1)
                if chunk is None:
                    break
                self._tag(chunk, self.nitems_written(0) + filled)
                self._unsent = chunk.samples
            count = min(len(self._unsent), len(output) - filled)
            output[filled : filled + count] = self._unsent[:count]
            self._unsent = self._unsent[count:]
            filled += count
        return filled

    def _tag(self, chunk: Chunk, offset: int) -> None:
        change = self._timeline.follow(chunk)
        if change != "same":
            self.add_item_tag(0, offset, messages.RX_TIME, messages.time_to_tag(chunk.time))
        if change == "break":
            self.add_item_tag(0, offset, messages.RX_RATE, pmt.from_double(chunk.samp_rate))
            self.add_item_tag(0, offset, messages.RX_FREQ, pmt.from_double(chunk.center_hz))
        if chunk.lost:
            self.add_item_tag(0, offset, messages.RX_LOST, pmt.from_long(chunk.lost))
