"""Tells the family of a burst's modulation and its symbol rate, blind."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.fourier import fast_size, transform
from gr_rogue.radio.keying import Track, read_keying, shortest_element

#: A clock is sought in no more samples than this.
_CLOCK_SAMPLES = 8192
_FREQUENCY_SAMPLES = 32768
_LEAST_SAMPLES = 32


class Modulation(NamedTuple):
    """What the samples reveal. Rates and frequencies are in cycles a sample."""

    family: str
    symbol_rate: float | None = None
    bits_per_symbol: int = 1
    #: The carrier, where the modulation tells it better than the spectrum does.
    carrier: float | None = None


UNKNOWN = Modulation("unknown")


def classify(samples: NDArray[np.complex64], sizes: Track, *, noise: float, bandwidth: float) -> Modulation:
    """Classify a burst, trimmed to its ends, from its `samples` and their `sizes`.

    `noise` is the power of the noise among them, and `bandwidth` is in cycles a sample.
    """
    if len(samples) < _LEAST_SAMPLES:
        return UNKNOWN
    envelope = read_keying(sizes)
    off_power = (envelope.low**2 - 0.8 * noise) / (envelope.high**2 - 0.8 * noise)
    if envelope.separation > 0.74 and off_power < 0.125 and len(envelope.edges) >= 4:
        element, _ = shortest_element(envelope.edges)
        return Modulation("ook", 1 / element or None)

    peakiness, snr = _peakiness(sizes, noise)
    if snr < 1:
        return UNKNOWN
    middle = _middle(samples, _FREQUENCY_SAMPLES)
    frequency, tails = _frequency_track(middle)
    if peakiness < 1.1 or (tails < 2.2 and peakiness < 1.6):
        return _frequency_modulation(middle, frequency, bandwidth)
    return _linear_modulation(_middle(samples, _CLOCK_SAMPLES), peakiness, bandwidth)


def _middle(values: NDArray, most: int) -> NDArray:
    first = max(0, len(values) - most) // 2
    return values[first : first + most]


def _frequency_modulation(samples: NDArray[np.complex64], frequency: Track, bandwidth: float) -> Modulation:
    tones = read_keying(frequency)
    carrier = (math.asin(max(tones.low, -1)) + math.asin(min(tones.high, 1))) / (4 * math.pi)
    element, fit = shortest_element(tones.edges)
    if tones.separation > 0.72 and (fit > 0.85 or (tones.separation > 0.86 and element < math.inf)):
        return Modulation("fsk", 1 / element, carrier=carrier)
    slopes = _squared_slopes(_middle(frequency, _CLOCK_SAMPLES))
    rate = _clock_line(slopes, bandwidth / 16, 1.25 * bandwidth)
    if rate:
        return Modulation("fsk", rate, carrier=carrier)
    if tones.separation > 0.72 and fit:
        return Modulation("fsk", 1 / element, carrier=carrier)
    return UNKNOWN


def _linear_modulation(samples: NDArray[np.complex64], peakiness: float, bandwidth: float) -> Modulation:
    power = samples.real**2 + samples.imag**2
    rate = _clock_line(power, 0.4 * bandwidth, 1.1 * bandwidth)
    if rate:
        return Modulation("psk", rate)
    return UNKNOWN


@compiled
def _peakiness(sizes: Track, noise: float) -> tuple[float, float]:
    """The signal's mean squared power over its squared mean power, without the noise, and its SNR.

    That is 1 for a constant envelope, 1.2 to 1.4 for filtered PSK and 2 for OFDM.
    """
    second = fourth = np.float32(0)
    for size in sizes:
        second += size * size
        fourth += (size * size) ** 2
    signal = second / len(sizes) - noise
    return (fourth / len(sizes) - 4 * signal * noise - 2 * noise**2) / signal**2, signal / noise


@compiled
def _frequency_track(samples: NDArray[np.complex64]) -> tuple[Track, float]:
    """The sine of the turn from each sample to the next, and its kurtosis."""
    track = np.empty(len(samples) - 2, np.float32)
    mean = second = fourth = np.float32(0)
    for i in range(len(track)):
        turn = samples[i + 1] * samples[i].conjugate() + samples[i + 2] * samples[i + 1].conjugate()
        track[i] = turn.imag / math.sqrt(turn.real**2 + turn.imag**2 + np.float32(1e-30))
        mean += track[i]
    mean /= np.float32(len(track))
    for value in track:
        second += (value - mean) ** 2
        fourth += ((value - mean) ** 2) ** 2
    return track, fourth * len(track) / second**2


def _squared_slopes(track: Track) -> Track:
    return (track[2:] - track[:-2]) ** 2


def _clock_line(feature: Track, lowest: float, highest: float) -> float | None:
    """The frequency of the clearest line in the spectrum of `feature`, if chance cannot explain it."""
    size = fast_size(len(feature) * (4 if len(feature) < 1024 else 1))
    spectrum = transform(feature - feature.sum() / len(feature), size)
    first, last = (
        max(2, int(lowest * size), 8 * size // len(feature)),
        min(int(highest * size), size // 2 - 1),
    )
    if last - first < 4:
        return None
    line, prominence = _clearest_line(spectrum, first, last, 24 * size // len(feature))
    return line / size if prominence > math.log((last - first) * len(feature) / size) + 4 else None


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
    before, top, after = math.sqrt(power[peak - 1]), math.sqrt(power[peak]), math.sqrt(power[peak + 1])
    return start + peak + (after - before) / (2 * (2 * top - before - after)), best
