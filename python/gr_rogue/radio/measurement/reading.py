"""The compiled whole of the measurement, from samples to numbers.

It takes long to compile, so it imports none of the records, whose every change would have it compiled again.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled, inner
from gr_rogue.radio.fourier import Transforms, fast_size, transform
from gr_rogue.radio.measurement.findings import CHIRP, OOK, Channel, Samples
from gr_rogue.radio.measurement.modulation import classify
from gr_rogue.radio.measurement.occupancy import (
    amplitudes,
    leading_edge,
    line_share,
    modulated_share,
    occupied_band,
    peak_bin,
    running_power,
    select_band,
    signal_extent,
    trim_skirts,
)

#: The band that is analysed is this much wider than the burst's, and is sampled at twice its width.
_SKIRT = 1.2
#: Noise is taken to be no further than this below the signal, as it must be in a simulation without any.
_LEAST_NOISE = 1e-9
#: A bare carrier's drift and fading stay within this width.
_LINE_HZ = 60.0


class Reading(NamedTuple):
    """What samples hold, in seconds from the first and hertz from their centre."""

    start_s: float
    duration_s: float
    carrier_hz: float
    bandwidth_hz: float
    #: 0 if they hold nothing but noise.
    power: float
    snr: float
    family: int
    #: `Modulation.rate`, in units of seconds.
    rate: float
    bits_per_symbol: int
    #: `Modulation.spacing`, in hertz or in seconds.
    spacing: float


@compiled
def read_samples(
    whole: Samples,
    head: int,
    count: int,
    samp_rate: float,
    passband: float,
    noise: float,
    has_edges: bool,
    clipped: bool,
    points: Samples,
    result: Samples,
    plans: NDArray[np.int64],
) -> tuple[float, float, float, float, float, float, int, float, int, float]:
    """The `Reading` of `count` samples: the `head` of the `whole`, and the rest from its end.

    A `noise` of 0 is not known. Plain arguments and results cross from Python faster than named tuples.
    """
    transforms = Transforms(points, result, plans)
    spliced, scale = _splice(whole, head, count)
    if not 1e-30 < scale < 1e30:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0, 0.0, 0, 0.0
    size = fast_size(max(count + count // 16, 256))
    spectrum, bin_hz = transform(spliced, size, transforms), samp_rate / size
    reach = min(size // 2, max(2, math.ceil(passband * size / 2)))
    noise = noise / scale if noise else _noise_among(running_power(spectrum, reach, 0.0)) / count
    noise = max(noise, _LEAST_NOISE)

    running, spread = running_power(spectrum, reach, noise * count), noise * math.sqrt(count * size)
    line = line_share(running, min(max(3 * size // count, int(_LINE_HZ / bin_hz)), 2 * reach))
    modulated = modulated_share(running, line, spread)
    first, last = signal_extent(running, spread, modulated)
    core_low, core_high = occupied_band(running, first, last, 1 - 0.4 * modulated)
    trim_skirts(running, first, last, core_low, core_high)
    total = running[last] - running[first]
    if not total > 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0, 0.0, 0, 0.0
    low, high = occupied_band(running, first, last, 0.99)
    middle, width, core_middle = (low + high) // 2, high - low, (core_low + core_high - 1) / 2

    kept = min(max(math.ceil(_SKIRT * width / 2), 12 * size // count), size // 2 - 1)
    bins = fast_size(4 * kept)
    selected = np.empty(bins, np.complex64)
    select_band(spectrum, middle - reach, kept, 1 / size, selected)
    samples = transform(selected, bins, transforms)[: math.ceil(bins * count / size)].copy()
    # The tapered ends of the selection pass a little less noise than its full width would.
    band_noise, band_rate = noise * 1.85 * kept / size, bins * bin_hz
    sizes, on_power = amplitudes(samples)
    start, stop = 0.0, float(len(samples))
    if has_edges:
        oversampling = bins / (2 * kept)
        start = leading_edge(sizes, on_power, band_noise, oversampling)
        stop = max(len(sizes) - 1 - leading_edge(sizes[::-1], on_power, band_noise, oversampling), start + 1)
    inside = slice(math.ceil(start), math.floor(stop) + 1)
    core = (core_high - core_low) / bins, (core_middle - middle) / bins
    channel = Channel(band_rate, band_noise, width / bins, core[0], core[1], line, clipped)
    family, rate, bits, carrier, spacing = classify(samples[inside], sizes[inside], channel, transforms)

    if not math.isnan(carrier):
        carrier_bin = middle + carrier * bins
    else:
        carrier_bin = (
            _keyed_carrier(running, low, high, core_high - core_low) if family == OOK else core_middle
        )
    measured_s = (stop - start) / band_rate
    power = total / size / (measured_s * samp_rate)
    return (
        start / band_rate,
        measured_s + (len(whole) - count) / samp_rate,
        (carrier_bin - reach) * bin_hz,
        width * bin_hz,
        power * scale,
        power / (noise * width / size),
        family,
        rate * band_rate * (band_rate if family == CHIRP else 1.0),
        bits,
        spacing / band_rate if family == OOK else spacing * band_rate,
    )


@inner
def _splice(whole: Samples, head: int, count: int) -> tuple[Samples, float]:
    """The two ends at a mean power of 1, which keeps fourth powers within single precision, and their own."""
    spliced = np.empty(count, np.complex64)
    floats, given, energy = spliced.view(np.float32), whole.view(np.float32), np.float32(0)
    for part, into in (
        (given[: 2 * head], floats),
        (given[len(given) - 2 * (count - head) :], floats[2 * head :]),
    ):
        for i in range(len(part)):
            into[i] = part[i]
            energy += part[i] * part[i]
    factor = np.float32((energy / count) ** -0.5)
    for i in range(len(floats)):
        floats[i] *= factor
    return spliced, float(energy) / count


@inner
def _keyed_carrier(running: NDArray[np.float64], low: int, high: int, core_bins: int) -> float:
    """The bin of OOK's carrier: a line if it is steady, and a hump if it sweeps with each pulse."""
    line = peak_bin(running, low, high, 2)
    power = running[min(round(line) + 2, high)] - running[max(round(line) - 1, low)]
    steady = power > (running[high] - running[low]) / 10
    return line if steady else peak_bin(running, low, high, max(2, core_bins // 3))


@inner
def _noise_among(running: NDArray[np.float64]) -> float:
    """The noise in each bin of a spectrum that a signal fills in part: the lower quartile of its zones."""
    count = min(32, len(running) - 1)
    width, zones = (len(running) - 1) // count, np.empty(count)
    for zone in range(count):
        zones[zone] = (running[(zone + 1) * width] - running[zone * width]) / width
    for _ in range(count // 4):
        zones[zones.argmin()] = np.inf
    return float(zones.min())
