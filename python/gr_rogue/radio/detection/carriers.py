"""Finds the signals that are part of the floor: they were on before the listener was, or crept up slowly."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.detection.floor import Floor
from gr_rogue.radio.detection.grid import Cells
from gr_rogue.radio.detection.grouping import COMB_TEETH, NEAR_HZ

#: Bins `low` to `high`.
Span = tuple[int, int]

#: A carrier's strongest bin is at least this many times the noise.
_PROMINENCE = 3.0
#: In fewer rows than this, noise alone has such peaks.
_LEAST_ROWS = 8
#: A valley this far below the peaks on both sides parts two signals, unless they prove to be FSK's tones.
_VALLEY = 1 / 30
_MOST_TONES = 64


def standing_out(floor: Floor) -> list[Span]:
    """The stretches of a floor that stand above its noise."""
    if floor.rows_learned < _LEAST_ROWS:
        return []
    excess = floor.background - floor.noise
    edges = np.flatnonzero(np.diff(excess > 0.5 * floor.noise, prepend=False, append=False))
    spans = []
    for low, high in edges.reshape(-1, 2).tolist():
        peak = low + int(excess[low:high].argmax())
        if floor.background[peak] > _PROMINENCE * floor.noise[peak]:
            spans.append((low, high))
    return spans


def is_on(span: Span, floor: Floor, power: Cells) -> bool:
    """Whether some rows still hold the signal that stands in a span of the floor, however it has faded."""
    low, high = span
    first = max(low - 2, 0)
    around = power[:, first : high + 2].mean(axis=0) - floor.gain * floor.noise[first : high + 2]
    heard, peak = around[low - first : high - first], first + int(around.argmax())
    # The floor also rises under the skirts of frequent bursts, but those are no peaks.
    if not low <= peak < high:
        return False
    if heard.sum() > (floor.background[low:high] - floor.noise[low:high]).sum() / 5:
        return True
    return bool(np.median(power[:, peak]) > _PROMINENCE * floor.gain * floor.noise[peak])


def one_for_each_signal(spans: list[Span], floor: Floor, power: Cells, bin_hz: float) -> list[Span]:
    """Part the `spans` at deep valleys, and join a comb's teeth, and FSK's tones by rows of `power`."""
    excess = floor.background - floor.noise
    parts = _join_combs([part for span in spans for part in _split(excess, *span)], excess)
    if len(parts) > _MOST_TONES or len(power) < _LEAST_ROWS:
        return parts
    joined = parts[:1]
    for low, high in parts[1:]:
        before = joined[-1]
        near = (low - before[1]) * bin_hz < NEAR_HZ
        if near and _take_turns(power[:, slice(*before)].sum(axis=1), power[:, low:high].sum(axis=1)):
            joined[-1] = before[0], high
        else:
            joined.append((low, high))
    return joined


def _split(excess: NDArray[np.float32], low: int, high: int) -> list[Span]:
    part = excess[low:high]
    rim = np.minimum(np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1])
    valley = low + int((part / rim).argmin())
    if excess[valley] > _VALLEY * rim[valley - low]:
        return [(low, high)]
    return _split(excess, low, valley) + _split(excess, valley + 1, high)


def _join_combs(spans: list[Span], excess: NDArray[np.float32]) -> list[Span]:
    """Even lines at even spaces are one signal that repeats quickly, as a sweep does."""
    peaks = [low + int(excess[low:high].argmax()) for low, high in spans]
    powers = [float(excess[low:high].sum()) for low, high in spans]
    spaces, joined, first = [after - before for before, after in pairwise(peaks)], [], 0
    while first < len(spans):
        last = first
        while (
            last < len(spaces)
            # The line at 0 Hz is taken off with the DC offset.
            and min(abs(spaces[last] - spaces[first]), abs(spaces[last] / 2 - spaces[first])) <= 1
            and 1 / 4 < powers[last + 1] / powers[last] < 4
        ):
            last += 1
        last = last if last - first + 1 >= COMB_TEETH else first
        joined.append((spans[first][0], spans[last][1]))
        first = last + 1
    return joined


def _take_turns(one: NDArray[np.float32], other: NDArray[np.float32]) -> bool:
    """Whether one band gains, row by row, what the other loses."""
    if not one.sum() / 7 < other.sum() < 7 * one.sum():
        return False
    one, other = np.diff(one).astype(float), np.diff(other).astype(float)
    least = max(0.4, 3.5 / len(one) ** 0.5)
    return bool(one @ other < -min(least, 0.8) * np.sqrt((one @ one) * (other @ other)))
