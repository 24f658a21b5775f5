"""The time of a radio's samples, which come with none.

Counting samples alone falls behind with every overflow, and drifts with the crystal. Arrival times alone
jitter with every buffer on the way. But samples never arrive early, so the least delay within a second or
two is steady: it creeps when the crystal drifts, and jumps when samples are lost.
"""

import math

#: A jump smaller than this is taken for drift, and is made up gradually.
JUMP_S = 0.025

# Well above any crystal's error, yet slow enough that a busy second cannot shake the clock.
_SLEW = 250e-6


class SampleClock:
    """Places a stream's samples on the steady clock by which they arrive.

    Parameters
    ----------
    window_s : float
        How long to look for the least delay. It must span several of the radio's buffers.
    """

    def __init__(self, *, samp_rate: float, window_s: float) -> None:
        self._samp_rate = samp_rate
        self._window_s = window_s
        self._count = 0
        # When the first sample was taken, if none has been lost since.
        self._origin = math.inf
        self._window_origin = math.inf
        self._window_end: float | None = None
        self._suspected_s: float | None = None
        self._settled = False

    def push(self, count: int, arrival: float) -> tuple[float, int]:
        """Note that `count` samples have arrived.

        Returns
        -------
        time : float
            When the first of them was taken, give or take the radio's own steady delay.
        lost : int
            How many samples have just proved to be missing. They went missing up to three windows ago.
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
        return self._origin + first / self._samp_rate, round(lost_s * self._samp_rate)

    def _correct(self, behind_s: float) -> float:
        suspected_s, self._suspected_s = self._suspected_s, None
        if behind_s <= -JUMP_S:
            self._origin += behind_s
        elif behind_s < JUMP_S:
            most_s = _SLEW * self._window_s
            self._origin += max(-most_s, min(behind_s, most_s))
        elif suspected_s is None or behind_s < suspected_s - JUMP_S / 2:
            # Late samples look like lost ones, but a stream that was only held up gains on its delay.
            self._suspected_s = behind_s
        else:
            self._origin += behind_s
            return behind_s
        return 0.0
