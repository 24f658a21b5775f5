"""Spectral lines that a nonlinearity draws out of a modulated signal: its clock, and PSK's carrier."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.fourier import fast_size, transform

#: A line is compared with this many independent bins on each side.
_SURROUNDINGS = 24


def _padded_size(count: int) -> int:
    return fast_size(count * (4 if count < 512 else 2 if count < 2048 else 1))


class LineSearch:
    """The spectrum of a real feature, in which a clock may show as a line."""

    def __init__(self, feature: NDArray[np.float32]) -> None:
        self._count, self._size = len(feature), _padded_size(len(feature))
        self._spectrum = transform(feature - feature.sum() / len(feature), self._size)

    def clearest(self, lowest: float, highest: float) -> tuple[float, float]:
        """The frequency of the clearest line in a range, in cycles a sample, and the evidence for it.

        Chance gives an evidence above `e` about once in ``exp(e)`` times.
        """
        padding = self._size / self._count
        first = max(int(lowest * self._size), int(6 * padding))
        last = min(int(highest * self._size) + 1, self._size // 2 - 1)
        if last - first < 3:
            return 0.0, 0.0
        line, prominence = _clearest_line(self._spectrum, first, last, int(_SURROUNDINGS * padding))
        return line / self._size, prominence - math.log(1 + (last - first) / padding)

    def fundamental(self, lowest: float, highest: float, clear: float) -> tuple[float, float]:
        """Like `clearest`, but a line at half its frequency is preferred if its evidence is `clear`.

        A sharp transition has harmonics as strong as the clock itself.
        """
        line, evidence = self.clearest(lowest, highest)
        if evidence > clear:
            half, half_evidence = self.clearest(0.49 * line, 0.51 * line)
            if half_evidence > max(clear, evidence / 3):
                return half, evidence
        return line, evidence


def strongest_line(values: NDArray[np.complex64]) -> tuple[float, float]:
    """The frequency of the strongest line of `values`, in cycles a sample, and its share of their power."""
    size = _padded_size(len(values))
    spectrum = transform(values, size)
    peak = _strongest_bin(spectrum)
    before, top, after = (abs(complex(spectrum[k % size])) for k in (peak - 1, peak, peak + 1))
    place = peak + (after - before) / (2 * (2 * top - before - after) or 1)
    # Without padding, a line may fall between two bins.
    power = top**2 + (max(before, after) ** 2 if size < 2 * len(values) else 0)
    return (place / size + 0.5) % 1 - 0.5, power / (len(values) * float(np.vdot(values, values).real) or 1)


@compiled
def _strongest_bin(spectrum: NDArray[np.complex64]) -> int:
    peak, best = 0, np.float32(0)
    for k in range(len(spectrum)):
        power = spectrum[k].real ** 2 + spectrum[k].imag ** 2
        if power > best:
            peak, best = k, power
    return peak


@compiled
def _clearest_line(spectrum: NDArray[np.complex64], first: int, last: int, reach: int) -> tuple[float, float]:
    """The bin that stands highest above its surroundings, to a fraction, and how many times as high."""
    start, stop = max(1, first - reach), min(len(spectrum) // 2, last + reach)
    power, running = np.empty(stop - start), np.zeros(stop - start + 1)
    for k in range(stop - start):
        power[k] = spectrum[start + k].real ** 2 + spectrum[start + k].imag ** 2
        running[k + 1] = running[k] + power[k]
    best, peak, guard = 0.0, first - start, max(1, reach // 16)
    for k in range(first - start, last - start):
        if power[k] < power[k - 1] or power[k] < power[k + 1]:
            continue
        low, high = max(0, k - reach), min(len(power), k + reach + 1)
        near_low, near_high = max(0, k - guard), min(len(power), k + guard + 1)
        around = running[high] - running[low] - running[near_high] + running[near_low]
        prominence = power[k] * (high - low - near_high + near_low) / around
        if prominence > best:
            best, peak = prominence, k
    if not best:
        return 0.0, 0.0
    before, top, after = math.sqrt(power[peak - 1]), math.sqrt(power[peak]), math.sqrt(power[peak + 1])
    return start + peak + (after - before) / (2 * (2 * top - before - after)), best
