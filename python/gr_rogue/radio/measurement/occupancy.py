"""Where a burst's power lies, in frequency and in time."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import inner

#: The evidence, in nats, that marks the edge of a burst, beyond what the number of tries calls for.
_EDGE_EVIDENCE = 4.0
_SKIRT_FALL = 0.6
_LEAST_MODULATED = 0.02


@inner
def running_power(spectrum: NDArray[np.complex64], reach: int, noise: float) -> NDArray[np.float64]:
    """For the bins from ``-reach`` to `reach`, the power above `noise` in all those below."""
    running, total = np.empty(2 * reach + 1), 0.0
    running[0] = 0
    for bins, sums in (
        (spectrum[len(spectrum) - reach :], running[1:]),
        (spectrum[:reach], running[reach + 1 :]),
    ):
        for k in range(len(bins)):
            sums[k] = bins[k].real ** 2 + bins[k].imag ** 2 - noise
    for k in range(len(running)):
        running[k] = total = total + running[k]
    return running


@inner
def occupied_band(running: NDArray[np.float64], first: int, last: int, share: float) -> tuple[int, int]:
    """The bins that hold `share` of the power from `first` to `last`, with as much left out on each side.

    Noise makes the `running` sum cross each limit many times. Counting the bins on either side of a limit
    gives the middle of those crossings, where the first or the last would be biased.
    """
    spare = (running[last] - running[first]) * (1 - share) / 2
    below, above = running[first] + spare, running[last] - spare
    low, high = first, first + 1
    for k in range(np.uint64(first + 1), np.uint64(last)):
        low += running[k] < below
        high += running[k] < above
    return low, max(high, low + 1)


@inner
def line_share(running: NDArray[np.float64], width: int) -> float:
    """The share of the power that the strongest stretch of `width` bins holds."""
    bits, later = np.int64(0), running[width:]
    for k in range(len(later)):
        # Positive floats order as their bits do, and only integers' extremes vectorise.
        bits = max(bits, np.float64(later[k] - running[k]).view(np.int64))
    return min(float(np.int64(bits).view(np.float64)) / max(running[-1], 1e-30), 1.0)


@inner
def modulated_share(running: NDArray[np.float64], line: float, spread: float) -> float:
    """The share of the power, up to a half, that shapes the spectrum around a `line` with that share.

    In speech's pauses FM is a bare carrier, which may hold most of the power but tells nothing of the width.
    """
    doubt = 3 * spread * math.sqrt(len(running)) / max(running[-1], 1e-30)
    return min(1 - line, 0.5) if 1 - line > max(_LEAST_MODULATED, doubt) else 0.5


@inner
def signal_extent(running: NDArray[np.float64], spread: float, modulated: float) -> tuple[int, int]:
    """The bins in which a signal can be told from noise that has this `spread` in each.

    The noise in the rest would swamp the half percent of power that decides each end of a bandwidth.
    `modulated` is as `modulated_share` gives it.
    """
    size = len(running) - 1
    low, high = occupied_band(running, 0, size, 1 - 0.8 * modulated)
    for _ in range(32):
        width, before = high - low, (low, high)
        # The longer strides reach across the nulls between sidelobes, and to FSK's other tone.
        for stride, deviations in ((2 + width // 8, 2.0), (3 + width // 2, 2.5), (4 + 2 * width, 3.5)):
            first, last = max(0, low - stride), min(size, high + stride)
            least = deviations * spread * math.sqrt(stride)
            low = first if running[low] - running[first] > least else low
            high = last if running[last] - running[high] > least else high
            if before != (low, high):
                break
        if before == (low, high):
            break
    margin = 1 + (high - low) // 10
    return max(0, low - margin), min(size, high + margin)


@inner
def trim_skirts(running: NDArray[np.float64], first: int, last: int, low: int, high: int) -> None:
    """Scale down what the spectrum holds beyond the core from `low` to `high` that a skirt could not.

    Each octave of a skirt holds about half as much as the one before, or less. A ghost, or the noise that
    a loud burst brings, does not fall away like that, and would make the bandwidth jump about.
    """
    total = running[last] - running[first]
    for direction, edge, end in ((1, high, last), (-1, low, first)):
        width, before, earlier = max(2, (high - low + 1) // 2), total / 5, 0.0
        source = running[edge]
        while edge != end:
            far = edge + direction * min(width, abs(end - edge))
            far_source, base = running[far], running[edge]
            power = (far_source - source) * direction
            most = _SKIRT_FALL * max(before, _SKIRT_FALL * earlier, 0.0)
            # What holds this much is no by-product, but the rarer tone of FSK.
            scale = most / power if most < power < total / 16 else 1.0
            for k in range(edge + direction, far + direction, direction):
                running[k] = base + (running[k] - source) * scale
            source, edge, width, earlier, before = far_source, far, 2 * width, before, power * scale


@inner
def peak_bin(running: NDArray[np.float64], low: int, high: int, width: int) -> float:
    """The centre of power of the strongest stretch of `width` bins from `low` to `high`."""
    best, start = -np.inf, low
    for k in range(low, max(low, high - width) + 1):
        power = running[min(k + width, high)] - running[k]
        if power > best:
            best, start = power, k
    total = moment = 0.0
    for k in range(max(low, start - width // 2), min(high, start + width + width // 2)):
        weight = max(running[k + 1] - running[k], 0.0)
        total += weight
        moment += weight * k
    return moment / total if total else start


@inner
def select_band(
    spectrum: NDArray[np.complex64], middle: int, reach: int, scale: float, selected: NDArray[np.complex64]
) -> None:
    """Put the bins within `reach` of `middle` into `selected`, so that its transform is their signal."""
    for k in range(np.uint64(reach), np.uint64(len(selected) - reach)):
        selected[k] = 0
    slope, k = np.float32(1 / max(1.0, reach / 8)), -reach
    while k <= reach:
        # A stretch ends where the spectrum or the selection, which runs backwards, wraps around.
        source = (middle + k) % len(spectrum)
        count = min(len(spectrum) - source, 1 - k if k <= 0 else reach + 1 - k)
        given, last = spectrum[source : source + count].view(np.float32), np.uint64(-k % len(selected))
        for i in range(count):
            gain = min(np.float32(1), np.float32(reach + 1 - abs(k + i)) * slope) * np.float32(scale)
            selected[last - np.uint64(i)] = complex(given[2 * i] * gain, given[2 * i + 1] * gain)
        k += count


@inner
def amplitudes(samples: NDArray[np.complex64]) -> tuple[NDArray[np.float32], float]:
    """The size of each sample, and their mean power weighted by itself: the power while they are on."""
    sizes = np.empty(len(samples), np.float32)
    total = squares = np.float32(0)
    for i in range(len(samples)):
        power = samples[i].real ** 2 + samples[i].imag ** 2
        sizes[i] = math.sqrt(power)
        total += power
        squares += power * power
    return sizes, float(squares / total)


@inner
def leading_edge(sizes: NDArray[np.float32], on_power: float, noise: float, oversampling: float) -> float:
    """Where a signal begins, by Page's cumulative sum, or 0 if that is not clear."""
    signal = max(on_power - 2 * noise, 0.5 * noise)
    limit = max((noise + signal) * noise / signal * math.log1p(signal / noise), noise + signal / 20)
    needed = (
        (_EDGE_EVIDENCE + math.log(1 + len(sizes) / oversampling))
        * oversampling
        * noise
        * (noise + signal)
        / signal
    )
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
