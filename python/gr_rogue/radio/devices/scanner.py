"""From a radio's raw stream to stretches of samples whose time and band are known."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gr_rogue.errors import RogueError
from gr_rogue.formats.units import format_hz, format_seconds
from gr_rogue.radio.devices.clock import JUMP_S, QUEUE_DOUBT_S, SampleClock
from gr_rogue.radio.devices.driver import Abilities

#: No crystal is so far off, and the usual rates differ by more.
_RATE_ERROR = 0.01
#: The rate is told once it has been measured for this long.
_RATE_CHECK_S = 3.0


class WrongRateError(RogueError):
    """The samples do not have the rate that was asked for, so that every measurement would be wrong."""


class Chunk(Struct, kw_only=True):
    """Consecutive samples from one band."""

    samples: NDArray[np.complex64]
    #: Of the first sample, on the clock that the caller uses.
    time: float
    samp_rate: float
    center_hz: float
    #: How many samples went missing before these. Those dropped at a retune are not missed.
    lost: int = 0
    #: How much less gain they had than the radio's own.
    cut_db: float = 0.0
    #: How long after its time the last of them came.
    late_s: float = 0.0
    #: How far before their end the stream last came on time, also if those samples were dropped.
    unsure_s: float = 0.0
    #: How far the clock has just been put forward for a loss, which lies where the chunks began to be late.
    step_s: float = 0.0

    @property
    def end(self) -> float:
        """The time of the sample after the last."""
        return self.time + len(self.samples) / self.samp_rate


class Scanner:
    """Times one opening's samples, drops those that are stale, and says when a band has had its time.

    A band is left only once its last sample has been read, and the next is heard only from samples that
    were taken after the retune. So none is put on the wrong band, however late the stream runs.
    Every time is in seconds on one steady clock.
    """

    def __init__(self, abilities: Abilities, *, now: float) -> None:
        self._abilities, self._opened = abilities, now
        self._samp_rate = samp_rate = abilities.samp_rate
        buffer_s = abilities.buffer_samples / samp_rate
        self._queue_s = abilities.kind.queued_buffers * buffer_s
        # The first samples may be of another rate, so they are counted off and never reach the clock.
        self._unsettled = round(abilities.retune_s * samp_rate)
        self._clock = SampleClock(
            samp_rate=samp_rate,
            window_s=max(1.0, 2 * buffer_s),
            queued_since=now + abilities.retune_s if self._queue_s else None,
        )
        self._center_hz = math.nan
        self._valid_from = self._dwell_s = math.inf
        self._lost = 0
        self._on_time_until = -math.inf
        #: How many samples had come by the first arrival after the radio had settled, and have come in all.
        self._mark: tuple[float, int] | None = None
        self._counted = 0
        #: The samples have come at the rate that was asked for.
        self.has_kept_up = False

    @property
    def behind_s(self) -> float:
        """How much of the stream has not arrived when it should have, and is not yet counted as lost."""
        return self._clock.behind_s

    def leave(self) -> None:
        """Note that the radio is about to be set otherwise."""
        self._valid_from = math.inf

    def tuned(self, center_hz: float, now: float, *, dwell_s: float) -> None:
        """Note that the driver has taken a setting."""
        is_first = math.isnan(self._center_hz)
        self._center_hz = center_hz
        self._valid_from = -math.inf if is_first else now + self._abilities.retune_s
        self.stay(dwell_s)

    def stay(self, dwell_s: float) -> None:
        """Hear the band for `dwell_s` more."""
        self._dwell_s = dwell_s

    def push(self, samples: NDArray[np.complex64], arrival: float) -> tuple[Chunk | None, bool]:
        """Return what is usable of `samples`, and whether it is time to move on."""
        self._counted += len(samples)
        samples, self._unsettled = samples[self._unsettled :], max(0, self._unsettled - len(samples))
        if not len(samples):
            return None, False
        time, lost = self._clock.push(len(samples), arrival)
        self._lost += lost
        end = time + len(samples) / self._samp_rate
        if arrival - end < JUMP_S:
            self._on_time_until = end
        self._check_rate(arrival)
        self._check_backlog()
        stale_s = self._valid_from + self._clock.doubt_s - time
        start = round(min(max(stale_s * self._samp_rate, 0), len(samples)))
        if start == len(samples):
            return None, False
        chunk = Chunk(
            samples=samples[start:],
            time=time + start / self._samp_rate,
            samp_rate=self._samp_rate,
            center_hz=self._center_hz,
            lost=self._lost,
            late_s=arrival - end,
            unsure_s=end - self._on_time_until,
            step_s=self._lost / self._samp_rate,
        )
        # What has arrived before a retune is sent is of this band, so a dwell ends with a whole chunk.
        self._valid_from, self._lost = -math.inf, 0
        self._dwell_s -= len(chunk.samples) / self._samp_rate
        return chunk, self._dwell_s <= 0

    @property
    def _is_hopeless(self) -> bool:
        """Whether the queue may overflow, or never empty. What it drops could not be told."""
        return self.behind_s > 0.9 * self._queue_s or self._clock.keeps_falling_behind

    def _check_backlog(self) -> None:
        if self._queue_s and self._is_hopeless:
            raise RogueError(
                f"it has fallen {format_seconds(self.behind_s)} behind: "
                "its link or its server is too slow, so lower --rate"
            )

    def _check_rate(self, arrival: float) -> None:
        """A server may ignore the rate that it is given, and not say so.

        No delay can bring more samples than there has been time for. Fewer may be the link's doing, unless
        it has been so from the very start.
        """
        since, before = self._mark = self._mark or (arrival, self._counted)
        elapsed_s, queue_s = arrival - self._opened, self._queue_s
        if not queue_s or arrival - since < _RATE_CHECK_S or elapsed_s > QUEUE_DOUBT_S + 2 * _RATE_CHECK_S:
            return
        rate = (self._counted - before) / (arrival - since)
        # What was on its way when the rate was set may have had any other.
        surplus = self._counted - self._abilities.stale_samples - self._abilities.buffer_samples
        is_fast = min(surplus / elapsed_s, rate) > (1 + _RATE_ERROR) * self._samp_rate
        self.has_kept_up |= math.isclose(rate, self._samp_rate, rel_tol=_RATE_ERROR / 2)
        if is_fast or (self._is_hopeless and rate < (1 - _RATE_ERROR) * self._samp_rate):
            came, asked = (format_hz(it, unit="S/s", digits=3) for it in (rate, self._samp_rate))
            cause = "it ignores --rate, so give the one that it has"
            cause = cause if is_fast else "it ignores --rate or its link is too slow, so lower --rate"
            raise WrongRateError(f"it delivers {came} and not {asked}: {cause}")


class Timeline:
    """Tells how each chunk follows from what a reader, counting samples, already believes."""

    _TRIM_S = 0.001

    def __init__(self) -> None:
        self._tuning: tuple[float, float] | None = None
        self._time = math.nan
        self._count = 0

    def follow(self, chunk: Chunk) -> Literal["same", "trim", "break"]:
        """Whether the reader is right, needs its clock trimmed, or must start afresh at `chunk`."""
        tuning = (chunk.samp_rate, chunk.center_hz)
        error_s = abs(chunk.time - self._time - self._count / chunk.samp_rate)
        is_break = tuning != self._tuning or chunk.lost > 0 or error_s >= JUMP_S
        if not is_break and error_s < self._TRIM_S:
            self._count += len(chunk.samples)
            return "same"
        self._tuning, self._time, self._count = tuning, chunk.time, len(chunk.samples)
        return "break" if is_break else "trim"
