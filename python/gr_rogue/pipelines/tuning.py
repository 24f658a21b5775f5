"""A stream's rate, frequency and time, as its parameters and its source give them."""

import math
import time
from typing import TypedDict

_LIVE_WITHIN_S = 10.0
_SAME_TIME_S = 1e-6


class Stated(TypedDict, total=False):
    """What a source says of one sample and those after it."""

    samp_rate: float
    center_hz: float
    #: UTC seconds since 1970.
    time: float
    #: Seconds on a radio's own clock, which only measures gaps.
    radio_time: float
    #: How many samples are missing before it.
    lost: int
    #: Which dongle it comes from.
    radio: str
    #: How much less gain it had than the radio's own. Every new `center_hz` ends that.
    cut_db: float


class Tuning:
    """What holds for the next sample of a stream.

    Attributes
    ----------
    lost_samples : int
        How many the source has reported missing, since its owner last cleared this.
    radio : str or None
        The dongle that the source last named.
    cut_db : float
    guesses : dict
        What the system clock has had to stand in for. Tunings of the same samples share one, and so agree.
    """

    def __init__(
        self, *, samp_rate: float | None = None, center_hz: float = 0.0, time: float | None = None
    ) -> None:
        self.samp_rate = samp_rate
        self.center_hz = center_hz
        self.lost_samples = 0
        self.radio: str | None = None
        self.cut_db = 0.0
        self.guesses: dict[str, float] = {}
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

    def agree(self, guesses: dict[str, float]) -> None:
        """Share `guesses` with others that are about to take the same samples, and tell them the time."""
        self.guesses = guesses
        if self.time is not None:
            guesses.setdefault("time", self.time)

    def advance(self, count: int) -> float:
        """Pass `count` samples, and return the time of the first. Undated samples have just arrived."""
        first = self.time
        if first is None:
            arrived = time.time() - count / (self.samp_rate or math.inf)
            first = self._anchor = self.guesses.setdefault("time", arrived)
        self._count += count
        return first

    def apply(self, stated: Stated) -> dict[str, float]:
        """Adopt new values of ``samp_rate``, ``center_hz`` and ``time``, and return those that differ."""
        self.lost_samples += int(stated.get("lost", 0))
        self.radio = stated.get("radio", self.radio)
        self.cut_db = stated.get("cut_db", 0.0 if "center_hz" in stated else self.cut_db)
        now, new_time = self.time, stated.get("time")
        if "radio_time" in stated:
            if self._radio_epoch is None:
                begun = self.guesses.setdefault("time", time.time()) if now is None else now
                self._radio_epoch = begun - stated["radio_time"]
            new_time = self._radio_epoch + stated["radio_time"]
        changes: dict[str, float] = {}
        if "samp_rate" in stated and stated["samp_rate"] != self.samp_rate:
            changes["samp_rate"] = stated["samp_rate"]
        if "center_hz" in stated and stated["center_hz"] != self.center_hz:
            changes["center_hz"] = stated["center_hz"]
        if new_time is not None and (now is None or abs(new_time - now) > _SAME_TIME_S):
            changes["time"] = new_time
        if changes:
            self._anchor, self._count = changes.get("time", now), 0
            self.samp_rate = changes.get("samp_rate", self.samp_rate)
            self.center_hz = changes.get("center_hz", self.center_hz)
        return changes
