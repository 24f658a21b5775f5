"""The time of a radio's samples, which come with none.

Counting samples alone falls behind with every overflow, and drifts with the crystal. Arrival times alone
jitter with every buffer on the way. But samples never arrive early, so the least delay within a second or
two is steady: it creeps when the crystal drifts, and jumps when samples are lost.

A queue on the way makes it jump too. Its delay goes on growing while the link is slow, and shrinks once
the link is fast, so behind a queue only a delay that stays as it is for long is a loss.
"""

import math
from collections import deque

#: A jump smaller than this is taken for drift, and is made up gradually.
JUMP_S = 0.025
#: How long a delay must stay as it is to be a loss, if there is a queue on the way.
QUEUE_PATIENCE_S = 15.0
#: How long such a loss may yet prove to have been a delay, and how long a delay may go on growing.
QUEUE_DOUBT_S = 60.0

# Well above any crystal's error, yet slow enough that a busy second cannot shake the clock.
_SLEW = 250e-6
# No link stays so near to its stream's rate. Such a growth is a trickle of losses.
_TRICKLE = 0.02


class SampleClock:
    """Places a stream's samples on the steady clock by which they arrive.

    Parameters
    ----------
    window_s : float
        How long to look for the least delay. It must span several of the radio's buffers.
    queued_since : float, optional
        If there is a queue on the way, the earliest time at which the first sample can have been taken.
    """

    def __init__(self, *, samp_rate: float, window_s: float, queued_since: float | None = None) -> None:
        self._samp_rate = samp_rate
        self._window_s = window_s
        self._is_queued = queued_since is not None
        self._count = 0
        # When the first sample was taken, if none has been lost since.
        self._origin = math.inf
        self._window_origin = math.inf
        self._window_end: float | None = None
        self._settled = False
        self._patience = max(2, round(QUEUE_PATIENCE_S / window_s)) if self._is_queued else 2
        # The least delay of each window since the last that had none.
        self._delays_s: deque[float] = deque(maxlen=max(2, round(QUEUE_DOUBT_S / window_s)))
        self._past_origins = deque([] if queued_since is None else [queued_since], self._delays_s.maxlen)

    @property
    def behind_s(self) -> float:
        """By how much the samples have been late or missing for two windows or more, with no verdict yet."""
        return min(self._delays_s[-1], self._delays_s[-2]) if len(self._delays_s) > 1 else 0.0

    @property
    def doubt_s(self) -> float:
        """How much older than their times the samples may be, if what seemed a loss was a delay."""
        return max(0.0, self._origin - min(self._past_origins, default=math.inf))

    @property
    def keeps_falling_behind(self) -> bool:
        """Whether the delay has lasted for `QUEUE_DOUBT_S`, and is as great as ever."""
        return len(self._delays_s) == self._delays_s.maxlen and self._delays_s[-1] == max(self._delays_s)

    def push(self, count: int, arrival: float) -> tuple[float, int]:
        """Note that `count` samples have arrived.

        Returns
        -------
        time : float
            When the first of them was taken, give or take the radio's own steady delay.
        lost : int
            How many samples have just proved to be missing. They went missing up to three windows ago,
            or `QUEUE_PATIENCE_S` behind a queue.
        """
        first = self._count
        self._count += count
        self._window_origin = min(self._window_origin, arrival - self._count / self._samp_rate)
        if not self._settled:
            self._origin = self._window_origin
        lost_s = 0.0
        if self._window_end is None:
            self._window_end = arrival + self._window_s
        elif arrival >= self._window_end:
            lost_s = self._correct(self._window_origin - self._origin)
            self._window_origin, self._window_end = math.inf, arrival + self._window_s
            self._settled = True
            if self._is_queued:
                self._past_origins.append(self._origin)
        return self._origin + first / self._samp_rate, round(lost_s * self._samp_rate)

    def _correct(self, behind_s: float) -> float:
        if behind_s < JUMP_S:
            most_s = _SLEW * self._window_s
            self._origin += behind_s if behind_s <= -JUMP_S else max(-most_s, min(behind_s, most_s))
            self._delays_s.clear()
            return 0.0
        self._delays_s.append(behind_s)
        if len(self._delays_s) < self._patience:
            return 0.0
        recent, half = list(self._delays_s)[-self._patience :], self._patience // 2
        earlier_s, later_s = min(recent[:half]), min(recent[half:])
        most_growth_s = _TRICKLE * half * self._window_s if self._is_queued else math.inf
        # Late samples look like lost ones, but a stream that was only held up gains on its delay.
        if not -JUMP_S / 2 <= later_s - earlier_s <= most_growth_s:
            return 0.0
        self._origin += later_s
        self._delays_s.clear()
        return later_s
