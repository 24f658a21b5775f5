"""A stream's rate, frequency and time, as its parameters and tags give them."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any

import pmt

from gr_rogue.blocks.messages import RECORDED, RX_FREQ, RX_LOST, RX_RATE, RX_TIME

#: A radio's time before 2001 counts from when it was opened, as with gr-soapy's RTL-SDR or a plain USRP.
_EARLIEST_UTC = 1e9
_LIVE_WITHIN_S = 10.0
_SAME_TIME_S = 1e-6
_SETTINGS = {str(RX_RATE): "samp_rate", str(RX_FREQ): "center_hz", str(RX_TIME): "time", str(RX_LOST): "lost"}
_RANGES = {"samp_rate": (1, 1e12), "center_hz": (-1e12, 1e12), "time": (0, 1e11), "lost": (0, 1e15)}


class Tuning:
    """What holds for the next sample of a stream.

    Attributes
    ----------
    lost_samples : int
        How many the source has reported missing, since its owner last cleared this.
    """

    def __init__(self, *, samp_rate: float | None, center_hz: float, time: float | None) -> None:
        self.samp_rate = samp_rate
        self.center_hz = center_hz
        self.lost_samples = 0
        # Counting samples from an anchor keeps rounding from building up over months.
        self._anchor = time
        self._count = 0
        self._radio_epoch: float | None = None

    @property
    def time(self) -> float | None:
        """UTC seconds since 1970, or ``None`` while nothing has given the time."""
        if self._anchor is None or not self.samp_rate:
            return self._anchor
        return self._anchor + self._count / self.samp_rate

    def is_live(self) -> bool:
        """Whether the samples are about as old as a radio's would be."""
        now = self.time
        return now is not None and abs(now - time.time()) < _LIVE_WITHIN_S

    def advance(self, count: int) -> float:
        """Pass `count` samples, and return the time of the first. Undated samples have just arrived."""
        first = self.time
        if first is None:
            first = self._anchor = time.time() - count / (self.samp_rate or math.inf)
        self._count += count
        return first

    def read_tags(self, tags: Iterable[Any], *, on_malformed: Callable[[str], None]) -> dict[str, float]:
        """Gather what the tags of one sample say, for `apply`."""
        stated: dict[str, float] = {}
        for tag in tags:
            if (setting := _SETTINGS.get(str(tag.key))) is None:
                continue
            value = _number(tag.value)
            low, high = _RANGES[setting]
            if not low <= value <= high:
                on_malformed(f"the tag {tag.key} has the value {tag.value}")
            elif setting == "time" and value < _EARLIEST_UTC and not pmt.eq(tag.srcid, RECORDED):
                stated["radio_time"] = value
            else:
                stated[setting] = value
        return stated

    def apply(self, stated: dict[str, float]) -> dict[str, float]:
        """Adopt new values of ``samp_rate``, ``center_hz`` and ``time``, and return those that differ."""
        self.lost_samples += int(stated.get("lost", 0))
        now, new_time = self.time, stated.get("time")
        if "radio_time" in stated:
            if self._radio_epoch is None:
                self._radio_epoch = (time.time() if now is None else now) - stated["radio_time"]
            new_time = self._radio_epoch + stated["radio_time"]
        changes: dict[str, float] = {
            setting: stated[setting]
            for setting in ("samp_rate", "center_hz")
            if setting in stated and stated[setting] != getattr(self, setting)
        }
        if new_time is not None and (now is None or abs(new_time - now) > _SAME_TIME_S):
            changes["time"] = new_time
        if changes:
            self._anchor, self._count = changes.get("time", now), 0
            self.samp_rate = changes.get("samp_rate", self.samp_rate)
            self.center_hz = changes.get("center_hz", self.center_hz)
        return changes


def _number(value: Any) -> float:
    """Read a number, or whole seconds and their fraction. Anything else is NaN."""
    try:
        plain = pmt.to_python(value)
        return float(sum(plain) if isinstance(plain, tuple) else plain + 0)
    except (TypeError, ValueError):
        return math.nan
