"""Where a burst's power lies, in frequency and in time."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled

#: The evidence, in nats, that marks the edge of a burst.
_EDGE_EVIDENCE = 7.0


@compiled
def excess_spectrum(spectrum: NDArray[np.complex64], reach: int, noise: float) -> NDArray[np.float32]:
    """The power above `noise` of the bins from ``-reach`` up to `reach`."""
    excess = np.empty(2 * reach, np.float32)
    negative = spectrum[len(spectrum) - reach :]
    for k in range(reach):
        excess[k] = negative[k].real ** 2 + negative[k].imag ** 2 - np.float32(noise)
    upper = excess[reach:]
    for k in range(reach):
        upper[k] = spectrum[k].real ** 2 + spectrum[k].imag ** 2 - np.float32(noise)
    return excess


@compiled
def occupied_band(excess: NDArray[np.float32], total: float, share: float) -> tuple[int, int]:
    """The bins that hold `share` of the `total`, with as much left out below as above.

    Noise makes the running sum cross each limit many times. Counting the bins on either side of a limit
    gives the middle of those crossings, where the first or the last would be biased.
    """
    below, above = total * (1 - share) / 2, total * (1 + share) / 2
    running, low, high = 0.0, 0, 1
    for value in excess:
        running += value
        low += running < below
        high += running < above
    return low, min(max(high, low + 1), len(excess))


@compiled
def peak_bin(excess: NDArray[np.float32], width: int) -> float:
    """The centre of power of the strongest stretch of `width` bins."""
    running, best, stop = 0.0, -np.inf, 0
    for k in range(len(excess)):
        running += excess[k] - (excess[k - width] if k >= width else 0.0)
        if running > best:
            best, stop = running, k + 1
    total = moment = 0.0
    for k in range(max(0, stop - width - width // 2), min(len(excess), stop + width // 2)):
        weight = max(excess[k], 0.0)
        total += weight
        moment += weight * k
    return moment / total


@compiled
def select_band(
    spectrum: NDArray[np.complex64], middle: int, reach: int, selected: NDArray[np.complex64]
) -> None:
    """Put the bins within `reach` of `middle` into `selected`, so that its transform is their signal."""
    selected[:] = 0
    taper = max(1.0, reach / 8)
    for k in range(-reach, reach + 1):
        gain = np.float32(min(1.0, (reach + 1 - abs(k)) / taper) / len(spectrum))
        source = middle + k
        selected[-k] = spectrum[source - len(spectrum) if source >= len(spectrum) else source] * gain


@compiled
def amplitudes(samples: NDArray[np.complex64]) -> tuple[NDArray[np.float32], float]:
    """The size of each sample, and their mean power weighted by itself: the power while they are on."""
    sizes = np.empty(len(samples), np.float32)
    total = squares = np.float32(0)
    for i in range(len(samples)):
        power = samples[i].real ** 2 + samples[i].imag ** 2
        sizes[i] = math.sqrt(power)
        total += power
        squares += power * power
    return sizes, squares / total


@compiled
def leading_edge(sizes: NDArray[np.float32], on_power: float, noise: float, oversampling: float) -> float:
    """Where a signal begins, by Page's cumulative sum, or 0 if that is not clear."""
    signal = max(on_power - 2 * noise, 0.5 * noise)
    limit = max((noise + signal) * noise / signal * math.log1p(signal / noise), noise + signal / 50)
    needed = _EDGE_EVIDENCE * oversampling * noise * (noise + signal) / signal
    total, start = 0.0, 0
    for i in range(len(sizes)):
        total += sizes[i] ** 2 - limit
        if total <= 0:
            total, start = 0.0, i + 1
        elif total > needed:
            break
    if total <= needed:
        return 0.0
    # Filters ring ahead of a strong signal, whose true edge is where it reaches half of its amplitude.
    half = math.sqrt(max(limit, 0.22 * signal))
    for i in range(max(start, 1), min(len(sizes), start + int(6 * oversampling))):
        if sizes[i] >= half:
            return i - (sizes[i] - half) / (sizes[i] - sizes[i - 1]) if sizes[i - 1] < half else start
    return start
