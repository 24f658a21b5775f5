"""True times for local ones, which name two moments in the hour that repeats when clocks go back.

The order of the lines tells which is meant. A listener whose times step back shows where the clocks
changed, and the lines of other listeners follow their neighbours. With no such step, the lost hour goes
where a silence of that length is least surprising.
"""

import time
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_rogue.records import Observation

#: How far one listener's lines may be out of order.
_JITTER_S = 60.0
#: How far the lines of different listeners may be, and how far a live line may be from the present.
_SKEW_S = 900.0
_RECENT_LINES = 64


@dataclass
class _Doubt:
    #: It has the earlier of its two times, until that is settled.
    observation: Observation
    repeat_s: float


class LocalTimes:
    """Corrects the times of one log's observations in place, once the lines after them have told enough.

    Parameters
    ----------
    live : bool
        The lines may be arriving as they are heard, so that this machine's clock can settle them at once.
    """

    def __init__(self, *, live: bool) -> None:
        self._live = live
        self._doubts: list[_Doubt] = []
        self._latest: dict[str, float] = {}
        self._recent: deque[float] = deque(maxlen=_RECENT_LINES)
        #: The first time that followed the latest doubtful one.
        self._after: float | None = None

    @property
    def in_doubt(self) -> bool:
        """Whether any time may still change."""
        return bool(self._doubts)

    def add(self, observation: Observation, repeat_s: float) -> None:
        """Take the next line. `repeat_s` is how much later the clock showed its time again, or zero."""
        if repeat_s and self._live:
            lag_s = time.time() - observation.time
            if min(abs(lag_s), abs(lag_s - repeat_s)) < _SKEW_S:
                observation.time += repeat_s * (lag_s > repeat_s / 2)
                repeat_s = 0.0
        if repeat_s:
            if self._doubts and not self._is_near(observation.time):
                self.settle()
            self._doubts.append(_Doubt(observation, repeat_s))
            self._after = None
        elif not self._doubts:
            self._note(observation)
        else:
            self._after = self._after or observation.time
            if not self._is_near(observation.time):
                self.settle()
                self._note(observation)

    def settle(self) -> None:
        """Give each doubtful observation the likelier of its times, by what is known so far."""
        if not self._doubts:
            return
        observations = [doubt.observation for doubt in self._doubts]
        for observation, is_later in zip(observations, self._later_ones(observations), strict=True):
            observation.time += self._doubts[0].repeat_s * bool(is_later)
            self._note(observation)
        self._doubts, self._after = [], None

    def _note(self, observation: Observation) -> None:
        self._latest[observation.listener] = observation.time
        self._recent.append(observation.time)

    def _is_near(self, moment: float) -> bool:
        """Whether a line is so near the repeated hour that more doubtful ones may follow it."""
        first = self._doubts[0]
        return -first.repeat_s - _SKEW_S < moment - first.observation.time < 2 * first.repeat_s + _SKEW_S

    def _later_ones(self, observations: list[Observation]) -> NDArray[np.bool_]:
        repeat_s = self._doubts[0].repeat_s
        times = np.array([observation.time for observation in observations])
        lines_of: dict[str, list[int]] = {}
        for line, observation in enumerate(observations):
            lines_of.setdefault(observation.listener, []).append(line)
        later, sure = np.zeros((2, len(times)), bool)
        for listener, lines in lines_of.items():
            steps = _steps(self._latest.get(listener), times[lines], None, repeat_s)
            if steps.min() < -_JITTER_S:
                sure[lines] = True
                later[lines[steps.argmin() :]] = True
        if not sure.any():
            return np.arange(len(times)) >= self._likeliest_change(times, repeat_s)
        witnesses = np.flatnonzero(sure)
        nearest = witnesses[np.maximum(np.searchsorted(witnesses, np.arange(len(times)), "right") - 1, 0)]
        return (times + repeat_s * later)[nearest] - times > repeat_s / 2

    def _likeliest_change(self, times: NDArray, repeat_s: float) -> int:
        """Return how many of the doubtful lines came before the clocks went back."""
        steps = _steps(self._recent[-1] if self._recent else None, times, self._after, repeat_s)
        if steps.min() < -_SKEW_S:
            return int(steps.argmin())
        gaps = np.diff([*self._recent, *times])
        usual_s = np.median(gaps[gaps > 0]) if (gaps > 0).any() else repeat_s
        # Gaps have heavy tails, so an hour more is least strange in one that is long already.
        known = np.isfinite(steps)
        now, longer = (np.log1p(((steps[known] + more_s) / usual_s - 1) ** 2) for more_s in (0, repeat_s))
        surprise = np.zeros(len(steps))
        surprise[known] = longer - now
        # Of equals the last, which leaves the times as they are.
        return len(times) - int(surprise[::-1].argmin())


def _steps(before: float | None, times: NDArray, after: float | None, repeat_s: float) -> NDArray:
    """Return the steps into, through and out of doubtful times, were all of them the earlier of their two.

    The last step leaves out the repeated hour. A step is infinite where a log begins or ends.
    """
    start = -np.inf if before is None or before > times[0] + repeat_s + _SKEW_S else before
    end = np.inf if after is None or after < times[-1] + repeat_s else after - repeat_s
    return np.diff([start, *times, end])
