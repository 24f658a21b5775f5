"""Reads the timing of a track, of amplitude or of frequency, that is keyed between two levels."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled

Track = NDArray[np.float32]

_LEAST_SAMPLES = 24


class Keying(NamedTuple):
    """A track as two levels."""

    low: float
    high: float
    #: The share of the track's variance that two levels explain. It is 0.64 for noise and 1 at best.
    separation: float
    #: When it passes from one level to the other, in samples.
    edges: NDArray[np.float64]
    #: Whether the first edge rises.
    rises_first: bool


@compiled
def _two_levels(track: Track) -> tuple[float, float, float]:
    """The means above and below the split that lies midway between them, and their separation."""
    count = len(track)
    mean = variance = skew = np.float32(0)
    for value in track:
        mean += value
    mean /= np.float32(count)
    for value in track:
        variance += (value - mean) ** 2
        skew += (value - mean) ** 2 * (value - mean)
    if variance <= 0:
        return mean, mean, 0.0
    # For two exact levels this is their middle, however seldom one of them occurs.
    split = mean + skew / variance / 2
    low = high = mean
    share = 0.0
    for _ in range(3):
        above = total = np.float32(0)
        for i in range(count):
            above += np.float32(track[i] > split)
            total += track[i] - mean if track[i] > split else np.float32(0)
        if above == 0 or above == count:
            return mean, mean, 0.0
        low, high, share = mean - total / (count - above), mean + total / above, above / count
        split = np.float32((low + high) / 2)
    return low, high, share * (1 - share) * (high - low) ** 2 * count / variance


@compiled
def _halved(track: Track) -> Track:
    smooth = np.empty((len(track) - 1) // 2, np.float32)
    for i in range(len(smooth)):
        smooth[i] = np.float32(0.25) * (track[2 * i] + track[2 * i + 2]) + np.float32(0.5) * track[2 * i + 1]
    return smooth


@compiled
def _crossings(track: Track, low: float, high: float, scale: int) -> tuple[NDArray[np.float64], bool]:
    middle, margin = (low + high) / 2, (high - low) / 8
    edges, count = np.empty(len(track)), 0
    starts_low = track[0] < middle
    direction, before = (1.0 if starts_low else -1.0), 0
    for i in range(len(track)):
        beyond = (track[i] - middle) * direction
        if beyond <= 0:
            before = i
        elif beyond > margin:
            between = (middle - track[before]) / (track[before + 1] - track[before])
            edges[count] = (before + between + 1) * scale - 1
            count += 1
            direction, before = -direction, i
    return edges[:count], starts_low


@compiled
def _read(track: Track) -> tuple[float, float, float, NDArray[np.float64], bool]:
    best, best_scale, best_score = track, 1, -1.0
    low = high = separation = 0.0
    scale, handicap = 1, 0.0
    while True:
        levels = _two_levels(track)
        if levels[2] - handicap > best_score:
            best, best_scale, best_score = track, scale, levels[2] - handicap
            low, high, separation = levels
        elif separation > 0.76 or scale >= 16 * best_scale:
            break
        if len(track) < 2 * _LEAST_SAMPLES:
            break
        track, scale, handicap = _halved(track), 2 * scale, handicap + 0.012
    edges, rises_first = _crossings(best, low, high, best_scale)
    return low, high, separation, edges, rises_first


def read_keying(track: Track) -> Keying:
    """Smooth a track as far as that parts its two levels better, and find its edges."""
    return Keying(*_read(track))


@compiled
def _shortest_common(lengths: NDArray[np.float64]) -> float:
    """The centre of the first cluster among sorted `lengths` that is too full to be glitches."""
    needed = min(max(2, len(lengths) // 12), 24)
    for i in range(len(lengths) - needed + 1):
        centre = lengths[i + needed // 2]
        if lengths[i + needed - 1] > 1.3 * lengths[i]:
            continue
        for _ in range(4):
            total, count = 0.0, 0
            for length in lengths:
                if 0.7 * centre < length < 1.36 * centre:
                    total += length
                    count += 1
            centre = total / count
        return centre
    return np.inf


@compiled
def _fit_clock(edges: NDArray[np.float64], period: float) -> tuple[float, float]:
    """The clock period near `period`, and the share of intervals that are whole multiples of it.

    Intervals run between edges of the same direction, so a lopsided threshold does not bias them.
    """
    fitting = tried = 0
    for longest in (3.5, 5.5, 12.5):
        time = ticks = 0.0
        fitting = tried = 0
        for i in range(len(edges) - 2):
            multiple = (edges[i + 2] - edges[i]) / period
            whole = math.floor(multiple + 0.5)
            if multiple < longest:
                tried += 1
                if whole >= 2 and abs(multiple - whole) < (0.25 if longest > 4 else 0.4):
                    time, ticks, fitting = time + multiple * period, ticks + whole, fitting + 1
        if ticks:
            period = time / ticks
    return period, fitting / max(tried, 4)


def shortest_element(edges: NDArray[np.float64]) -> tuple[float, float]:
    """The length of the shortest keyed element, and the share of edges that keep to it as a clock.

    The length is infinite if no length recurs.
    """
    runs = edges[1:] - edges[:-1]
    one, other = sorted(_shortest_common(np.sort(runs[side::2])) for side in (0, 1))
    if other > 1.6 * one or math.isinf(one):
        return one, 0.0
    guess = (one + other) / 2
    period, fit = _fit_clock(edges, guess)
    return (period, fit) if fit > 0.7 and abs(period / guess - 1) < 0.15 else (guess, 0.0)
