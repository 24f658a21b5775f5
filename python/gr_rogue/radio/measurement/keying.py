"""Reads the timing of a track, of amplitude or of frequency, that is keyed between two levels."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import inner
from gr_rogue.radio.measurement.findings import Track

_LEAST_SAMPLES = 24
#: Runs that noise makes, unlike keyed ones, vary by more than this share of their length.
_LARGEST_SPREAD = 0.14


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
    #: The number of samples over which the track was smoothed.
    scale: int


@inner
def switches_off(envelope: Keying, noise: float) -> bool:
    """Whether a track of amplitudes, with `noise` of this power, has a level that is off."""
    # The mean amplitude of noise, squared, is π/4 of its power.
    off, on = envelope.low**2 - math.pi / 4 * noise, envelope.high**2 - math.pi / 4 * noise
    return envelope.separation > 0.74 and off < on / 8


@inner
def two_levels(track: Track) -> tuple[Any, Any, Any]:
    """The means above and below the split that lies midway between them, and their separation."""
    count = len(track)
    mean = variance = skew = np.float32(0)
    for i in range(count):
        mean += track[i]
    mean /= np.float32(count)
    for i in range(count):
        variance += (track[i] - mean) ** 2
        skew += (track[i] - mean) ** 2 * (track[i] - mean)
    if variance <= 0:
        return mean, mean, 0.0
    # For two exact levels this is their middle, however seldom one of them occurs.
    split = np.float32(mean + skew / variance / 2)
    low = high = mean
    share = np.float32(0)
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


@inner
def _halved(track: Track) -> Track:
    smooth = np.empty((len(track) - 1) // 2, np.float32)
    for i in range(len(smooth)):
        smooth[i] = np.float32(0.25) * (track[2 * i] + track[2 * i + 2]) + np.float32(0.5) * track[2 * i + 1]
    return smooth


@inner
def _crossings(track: Track, low: float, high: float, scale: int) -> tuple[NDArray[np.float64], bool]:
    middle, margin = (low + high) / 2, (high - low) / 8
    top, bottom = np.float32(middle + margin), np.float32(middle - margin)
    flips, count, starts_low = np.empty(len(track) + 1, np.int32), np.uint64(0), track[0] < middle
    # Noise would foil the prediction of any branch here.
    was_high = np.uint64(not starts_low)
    for i in range(len(track)):
        is_high = (was_high | np.uint64(track[i] > top)) & np.uint64(track[i] >= bottom)
        flips[count] = i
        count, was_high = count + (is_high ^ was_high), is_high
    edges, direction = np.empty(count), 1.0 if starts_low else -1.0
    for number in range(len(edges)):
        before = flips[number] - 1
        while before > 0 and (track[before] - middle) * direction > 0:
            before -= 1
        between = (middle - track[before]) / (track[before + 1] - track[before])
        edges[number], direction = (before + between + 1) * scale - 1, -direction
    return edges, starts_low


@inner
def read_keying(track: Track, beats: bool) -> Keying:
    """Smooth a track as far as that parts its two levels better, and find its edges.

    If it may hold `beats`, which can pass for levels, smoothing is tried even after it has begun to hurt.
    """
    chosen, chosen_scale, scale = track, 1, 1
    low = high = separation = best = 0.0
    while True:
        levels = two_levels(track)
        best = max(best, levels[2])
        # Smoothing that costs next to nothing is worth having, since it removes glitches.
        if levels[2] >= best - 0.008:
            chosen, chosen_scale = track, scale
            low, high, separation = levels
        elif (best > 0.76 or scale >= 16 * chosen_scale) and not (beats and len(track) > 256):
            break
        if len(track) < 2 * _LEAST_SAMPLES:
            break
        track, scale = _halved(track), 2 * scale
    edges, rises_first = _crossings(chosen, low, high, chosen_scale)
    return Keying(low, high, separation, edges, rises_first, chosen_scale)


@inner
def _shortest_common(edges: NDArray[np.float64]) -> tuple[float, float]:
    """The centre and relative spread of the shortest cluster of every other run, glitches aside."""
    runs = np.empty(len(edges) // 2)
    for i in range(len(runs)):
        runs[i] = edges[2 * i + 1] - edges[2 * i]
    # Counting runs in classes of about 7% spares a sort.
    counts = np.zeros(256, np.int64)
    for run in runs:
        counts[min(251, int(np.float32(10) * np.log2(np.float32(1 + run))))] += 1
    needed = min(max(2, len(runs) // 12), 24)
    for first in range(252):
        if not counts[first] or counts[first : first + 4].sum() < needed:
            continue
        centre, spread = 2 ** ((first + 2) / 10) - 1, 0.0
        for _ in range(5):
            total = squares = count = 0.0
            for run in runs:
                if 0.7 * centre < run < 1.36 * centre:
                    total, squares, count = total + run, squares + run * run, count + 1
            if not count:
                return np.inf, 0.0
            before, centre = centre, total / count
            spread = math.sqrt(max(0.0, squares * count / total**2 - 1))
            if centre == before:
                break
        return centre, spread
    return np.inf, 0.0


@inner
def shortest_pause(keying: Keying) -> float:
    """The shortest time at the low level that recurs, or 0."""
    edges = keying.edges[1 if keying.rises_first else 0 :]
    pause, spread = _shortest_common(edges)
    return pause if pause < math.inf and spread < _LARGEST_SPREAD else 0.0


@inner
def _fit_clock(edges: NDArray[np.float64], period: float, tolerance: float) -> tuple[float, float]:
    """The clock period near `period`, and the share of intervals that are whole multiples of it.

    Intervals run between edges of the same direction, so a lopsided threshold does not bias them.
    """
    fitting = tried = 0
    for longest, allowed in ((3.5, 0.4), (5.5, 0.3), (12.5, tolerance)):
        time = ticks = 0.0
        fitting = tried = 0
        for i in range(len(edges) - 2):
            multiple = (edges[i + 2] - edges[i]) / period
            whole = math.floor(multiple + 0.5)
            if multiple < longest:
                tried += 1
                if whole >= 2 and abs(multiple - whole) < allowed:
                    time, ticks, fitting = time + multiple * period, ticks + whole, fitting + 1
        if ticks:
            period = time / ticks
    return period, fitting / max(tried, 4)


@inner
def _shortest_element(edges: NDArray[np.float64]) -> tuple[float, float]:
    """The length of the shortest keyed element, and the share of edges that keep to it as a clock.

    Pulse-width and pulse-position codes need have no clock. The length is infinite if none recurs.
    """
    if len(edges) < 3:
        return math.inf, 0.0
    (one, spread), (other, other_spread) = _shortest_common(edges), _shortest_common(edges[1:])
    if other < one:
        one, other, spread = other, one, other_spread
    if math.isinf(one):
        return one, 0.0
    # When both levels have the shortest element, a bias of the threshold cancels in their mean.
    guess, tolerance, needed = ((one + other) / 2, 0.25, 0.72) if other < 1.6 * one else (one, 0.12, 0.8)
    period, fit = _fit_clock(edges, guess, tolerance)
    # Half of all random intervals lie within a quarter period of a tick.
    chance = 2 * tolerance + 1.7 / math.sqrt(len(edges) - 1)
    if fit > max(needed, min(chance, 0.9)) and abs(period / guess - 1) < 0.15:
        return period, fit
    return guess if spread < _LARGEST_SPREAD else math.inf, 0.0


@inner
def read_element(track: Track, keying: Keying) -> tuple[float, float]:
    """`_shortest_element` of a track's keying, or, if glitches hide it, of the track smoothed further."""
    element, fit = _shortest_element(keying.edges)
    scale = 1
    while math.isinf(element) and scale < 8 * keying.scale and len(track) > 2 * _LEAST_SAMPLES:
        track, scale = _halved(track), 2 * scale
        low, high, separation = two_levels(track)
        if scale > keying.scale and separation > keying.separation - 0.05:
            element, fit = _shortest_element(_crossings(track, low, high, scale)[0])
    return element, fit
