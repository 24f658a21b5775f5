"""Spectral lines that a nonlinearity draws out of a modulated signal: its clock, and PSK's carrier."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import inner
from gr_rogue.radio.fourier import Transforms, fast_size, transform
from gr_rogue.radio.measurement.findings import CLEAR, Samples, Track

#: A line is compared with this many independent bins on each side.
_SURROUNDINGS = 24


class Spectrum(NamedTuple):
    """The power in each bin, scaled so that a signal that is one line has 1 there."""

    power: Track
    #: The number of bins to each independent one.
    padding: float


@inner
def spectrum_of(values: Samples, transforms: Transforms) -> Spectrum:
    """The spectrum of complex values, from 0 to 1 cycle a sample."""
    count = len(values)
    size = fast_size(count * (4 if count < 256 else 2 if count < 2048 else 1))
    parts = transform(values, size, transforms).view(np.float32)
    power, total = np.empty(size, np.float32), np.float32(1e-30)
    for k in range(size):
        power[k] = parts[2 * k] * parts[2 * k] + parts[2 * k + 1] * parts[2 * k + 1]
        total += power[k]
    scale = np.float32(size / count / total)
    for k in range(size):
        power[k] *= scale
    return Spectrum(power, size / count)


@inner
def spectrum_of_track(track: Track, transforms: Transforms) -> Spectrum:
    """The spectrum of a real feature about its mean."""
    values, mean = np.empty(len(track), np.complex64), mean_of(track)
    parts = values.view(np.float32)
    for i in range(len(track)):
        parts[2 * i], parts[2 * i + 1] = track[i] - mean, 0
    return spectrum_of(values, transforms)


@inner
def mean_of(track: Track) -> np.float32:
    """The mean, by a loop that vectorises."""
    total = np.float32(0)
    for i in range(len(track)):
        total += track[i]
    return total / np.float32(len(track))


@inner
def variance_of(track: Track) -> np.float32:
    """The variance, by loops that vectorise."""
    mean, total = mean_of(track), np.float32(0)
    for i in range(len(track)):
        total += (track[i] - mean) * (track[i] - mean)
    return total / np.float32(len(track))


@inner
def _summit(power: Track, peak: int) -> float:
    """The frequency of a peak, between bins."""
    size = len(power)
    before, top, after = power[peak - 1] ** 0.5, power[peak] ** 0.5, power[(peak + 1) % size] ** 0.5
    return float(peak + min(max((after - before) / (2 * (2 * top - before - after) + 1e-30), -1), 1)) / size


@inner
def clearest_line(spectrum: Spectrum, lowest: float, highest: float) -> tuple[float, float]:
    """The frequency of the line in a range that stands highest above its surroundings, and its evidence.

    Chance gives an evidence above `e` about once in ``exp(e)`` times.
    """
    power, size = spectrum.power, len(spectrum.power)
    first = max(int(lowest * size), int(6 * spectrum.padding))
    last = min(int(highest * size) + 1, size // 2 - 1)
    if last - first < 3:
        return 0.0, 0.0
    reach = int(_SURROUNDINGS * spectrum.padding)
    start, stop = max(1, first - reach), min(size // 2, last + reach)
    running: NDArray[np.float64] = np.empty(stop + 1)
    running[start] = total = 0.0
    for k in range(np.uint64(start), np.uint64(stop)):
        total += power[k]
        running[k + np.uint64(1)] = total
    best, peak, guard = 0.0, first, max(1, reach // 16)
    for k in range(first, last):
        low, high = max(start, k - reach), min(stop, k + reach + 1)
        near_low, near_high = max(start, k - guard), min(stop, k + guard + 1)
        around = running[high] - running[low] - running[near_high] + running[near_low]
        height = power[k] * (high - low - near_high + near_low)
        if height > best * around and power[k - 1] <= power[k] >= power[k + 1]:
            best, peak = height / around, k
    return _summit(power, peak), best - math.log(1 + (last - first) / spectrum.padding)


@inner
def fundamental(spectrum: Spectrum, lowest: float, highest: float) -> tuple[float, float]:
    """Like `clearest_line`, but a clear line at a half or a third of its frequency is preferred.

    A sharp transition has harmonics as strong as the clock itself.
    """
    line, evidence = clearest_line(spectrum, lowest, highest)
    if evidence > CLEAR:
        slack = 2 / len(spectrum.power)
        for order in (3, 2):
            lower, lower_evidence = clearest_line(spectrum, line / order - slack, line / order + slack)
            if lower_evidence > max(CLEAR, evidence / 3):
                return lower, evidence
    return line, evidence


@inner
def strongest_line(spectrum: Spectrum, lowest: float, highest: float) -> tuple[float, float]:
    """The frequency of the strongest line in a range within ±0.5, and its share of all the power."""
    power, size = spectrum.power, len(spectrum.power)
    peak, best = 0, np.float32(0)
    for k in range(math.ceil(max(lowest, -0.5) * size), math.ceil(min(highest, 0.5) * size)):
        if power[k] > best:
            peak, best = k, power[k]
    # Without padding, a line may fall between two bins.
    beside = max(power[peak - 1], power[peak + 1]) if spectrum.padding < 2 else 0.0
    return _summit(power, peak), float(best + beside)
