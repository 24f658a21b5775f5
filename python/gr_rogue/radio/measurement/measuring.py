"""Measures a burst, blind. ``docs/detection.md`` describes how."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled, inner
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.fourier import Transforms, fast_size, transform, transforms_up_to
from gr_rogue.radio.measurement.findings import CHIRP, FAMILIES, FM, OFDM, OOK, UNKNOWN, Channel, Samples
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
from gr_rogue.records import Observation

_LEAST_SAMPLES = 4
#: The samples from a burst's start and end that are tried first. Brief bursts are many, and get fewer.
_EXCERPTS = ((4000, 1000),)
_BRIEF_EXCERPTS = ((1100, 140), *_EXCERPTS)
_BRIEF_MARGIN_S = 0.001
_EXCERPT_SYMBOLS = 250
_EXCERPT_SWEEPS = 8
#: A longer burst is measured by its two ends, whatever it holds.
_MOST_SAMPLES = 180_000
#: The band that is analysed is this much wider than the burst's, and is sampled at twice its width.
_SKIRT = 1.2
#: Noise is taken to be no further than this below the signal, as it must be in a simulation without any.
_LEAST_NOISE = 1e-9
#: A bare carrier's drift and fading stay within this width.
_LINE_HZ = 60.0
_FASTEST_SWEEP_HZ_PER_S = 1e15
_SHORTEST_OVER_S = 0.5
#: What fills the band, shows no modulation and stays below this SNR is taken for electrical noise.
_LOUDEST_CRACKLE = 10.0


class _Reading(NamedTuple):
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


def measure(burst: Burst, *, listener: str) -> Observation | None:
    """Measure a burst. Returns ``None`` if its samples hold nothing but noise."""
    count = len(burst.samples)
    if count < _LEAST_SAMPLES:
        return None
    # A fast burst is much the same throughout, so its two ends, spliced, tell all in far less time.
    margin = round(burst.margin_s * burst.samp_rate)
    for excerpt, ending in _BRIEF_EXCERPTS if burst.margin_s < _BRIEF_MARGIN_S else _EXCERPTS:
        head, tail = margin + excerpt, margin + ending
        if count - tail > 3 * head // 2 and head + tail < _MOST_SAMPLES and not burst.continuous:
            reading = _read_ends(burst, head, tail)
            if _stands_for_whole(reading, burst, excerpt):
                return _observe(reading, burst, listener)
    reading = _read_ends(burst, _MOST_SAMPLES // 2, _MOST_SAMPLES // 2)
    is_crackle = burst.fills_band and reading.family == UNKNOWN and reading.snr < _LOUDEST_CRACKLE
    is_crackle = is_crackle and reading.bandwidth_hz > burst.samp_rate / 2
    return (
        _observe(reading, burst, listener) if reading.power and (burst.continuous or not is_crackle) else None
    )


def _read_ends(burst: Burst, head: int, tail: int) -> _Reading:
    samples = np.ascontiguousarray(burst.samples, np.complex64)
    count = min(len(samples), head + tail)
    transforms = transforms_up_to(max(4 * count, 4096))
    passband = (burst.passband_hz or burst.samp_rate) / burst.samp_rate
    noise = burst.noise_power or 0.0
    settings = (
        float(burst.samp_rate),
        float(passband),
        float(noise),
        not burst.continuous,
        bool(burst.clipped),
    )
    return _Reading(*_read(samples, min(head, count), count, *settings, *transforms))


def _stands_for_whole(reading: _Reading, burst: Burst, excerpt: int) -> bool:
    """Whether a spliced burst showed many symbols or sweeps, and both of its edges within the margins."""
    cycles = reading.rate * excerpt / burst.samp_rate
    if reading.family == CHIRP:
        typical = cycles > _EXCERPT_SWEEPS * reading.bandwidth_hz
    else:
        typical = cycles > (_EXCERPT_SWEEPS if reading.family == OFDM else _EXCERPT_SYMBOLS)
    return typical and len(burst.samples) / burst.samp_rate - reading.duration_s < 2 * burst.margin_s


def _observe(reading: _Reading, burst: Burst, listener: str) -> Observation:
    family, rate = reading.family, reading.rate
    duration_s = burst.piece_duration_s or reading.duration_s
    symbol_rate = 0.0 if family in (CHIRP, OFDM) else rate
    bitrate = symbol_rate * reading.bits_per_symbol
    return Observation(
        listener=listener,
        time=burst.time + reading.start_s if burst.piece_time is None else burst.piece_time,
        duration_s=round(duration_s, 7),
        carrier_hz=round(burst.center_hz + reading.carrier_hz, 1),
        bandwidth_hz=round(reading.bandwidth_hz, 1),
        symbol_rate=round(symbol_rate, 3) if symbol_rate else None,
        bitrate=round(bitrate, 3) if bitrate else None,
        length_bits=round(bitrate * duration_s) if bitrate else None,
        sweep_hz_per_s=float(f"{rate:.5g}") if family == CHIRP and rate < _FASTEST_SWEEP_HZ_PER_S else None,
        ofdm_symbol_s=float(f"{1 / rate:.4g}") if family == OFDM else None,
        modulation=FAMILIES[family],
        power_db=round(10 * math.log10(reading.power), 2),
        snr_db=round(10 * math.log10(reading.snr), 2),
        # An over lasts as long as its speaker likes, so its length tells as little as a piece's.
        continuous=burst.continuous or (family == FM and duration_s > _SHORTEST_OVER_S),
        clipped=burst.clipped,
        cut_short=burst.cut_short,
    )


@compiled
def _read(
    whole: Samples,
    head: int,
    count: int,
    samp_rate: float,
    passband: float,
    noise: float,
    has_edges: bool,
    clipped: bool,
    source: Samples,
    result: Samples,
    function: int,
    plans: NDArray[np.int64],
) -> tuple[float, float, float, float, float, float, int, float, int]:
    """The `_Reading` of `count` samples: the `head` of the `whole`, and the rest from its end.

    A `noise` of 0 is not known. Plain arguments and results cross from Python faster than named tuples.
    """
    transforms = Transforms(source, result, function, plans)
    spliced, scale = _splice(whole, head, count)
    if not 1e-30 < scale < 1e30:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0, 0.0, 0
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
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0, 0.0, 0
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
    family, rate, bits, carrier = classify(samples[inside], sizes[inside], channel, transforms)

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
