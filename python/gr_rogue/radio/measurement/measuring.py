"""Measures a burst, blind. ``docs/detection.md`` describes how."""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.radio.burst import Burst
from gr_rogue.radio.fourier import fast_size, transform
from gr_rogue.radio.measurement.modulation import Channel, classify
from gr_rogue.radio.measurement.occupancy import (
    amplitudes,
    leading_edge,
    occupied_band,
    peak_bin,
    running_power,
    select_band,
    signal_extent,
    trim_skirts,
)
from gr_rogue.records import Observation

_LEAST_SAMPLES = 4
_EXCERPT_SAMPLES = 4000
_EXCERPT_SYMBOLS = 250
#: The most noise that the detector leaves at each end of a fast burst.
_MARGIN_S = 0.008
#: The band that is analysed is this much wider than the burst's, and is sampled at twice its width.
_SKIRT = 1.2
#: Noise is taken to be no further than this below the signal, as it must be in a simulation without any.
_LEAST_NOISE = 1e-9


def measure(burst: Burst, *, listener: str) -> Observation | None:
    """Measure a burst. Returns ``None`` if its samples hold nothing but noise."""
    head = _EXCERPT_SAMPLES + round(_MARGIN_S * burst.samp_rate)
    tail = head - 3 * _EXCERPT_SAMPLES // 4
    skipped = len(burst.samples) - head - tail
    if skipped > head // 2 and not burst.continuous:
        # A fast burst is much the same throughout, so its two ends, spliced, tell all in far less time.
        spliced = replace(burst, samples=np.concatenate((burst.samples[:head], burst.samples[-tail:])))
        observation = _measure(spliced, listener, skipped / burst.samp_rate)
        if observation and _stands_for_whole(observation, burst):
            return observation
    return _measure(burst, listener, 0.0)


def _stands_for_whole(observation: Observation, burst: Burst) -> bool:
    """Whether a spliced burst showed many symbols, and both of its edges within the margins."""
    symbols = (observation.symbol_rate or 0) * _EXCERPT_SAMPLES / burst.samp_rate
    outside_s = len(burst.samples) / burst.samp_rate - (observation.duration_s or 0)
    return symbols > _EXCERPT_SYMBOLS and outside_s < 2 * _MARGIN_S


def _measure(burst: Burst, listener: str, skipped_s: float) -> Observation | None:
    count = len(burst.samples)
    energy = float(np.vdot(burst.samples, burst.samples).real)
    if count < _LEAST_SAMPLES or not 1e-30 < energy < 1e30:
        return None
    # From here on the samples have a mean power of 1, which keeps fourth powers within single precision.
    scale = energy / count
    size = fast_size(max(count + count // 16, 256))
    spectrum = transform(burst.samples, size, scale**-0.5)
    bin_hz = burst.samp_rate / size
    reach = min(size // 2, max(2, math.ceil((burst.passband_hz or burst.samp_rate) / bin_hz / 2)))
    if burst.noise_power is None:
        noise = _noise_among(np.diff(running_power(spectrum, reach, 0.0))) / count
    else:
        noise = burst.noise_power / scale
    noise = max(noise, _LEAST_NOISE)

    running = running_power(spectrum, reach, noise * count)
    extent = signal_extent(running, noise * math.sqrt(count * size))
    core_low, core_high = occupied_band(running, *extent, 0.8)
    trim_skirts(running, *extent, core_low, core_high)
    total = float(running[extent[1]] - running[extent[0]])
    if not total > 0:
        return None
    low, high = occupied_band(running, *extent, 0.99)
    middle, width = (low + high) // 2 - reach, high - low

    kept = min(max(math.ceil(_SKIRT * width / 2), 12 * size // count), size // 2 - 1)
    selected = np.empty(fast_size(4 * kept), np.complex64)
    select_band(spectrum, middle, kept, selected)
    samp_rate = len(selected) * bin_hz
    samples = transform(selected, len(selected))[: math.ceil(len(selected) * count / size)].copy()
    # The tapered ends of the selection pass a little less noise than its full width would.
    band_noise = noise * 1.85 * kept / size
    sizes, on_power = amplitudes(samples)
    start, stop = 0.0, float(len(samples))
    if not burst.continuous:
        oversampling = len(selected) / (2 * kept)
        start = leading_edge(sizes, on_power, band_noise, oversampling)
        stop = len(sizes) - 1 - leading_edge(sizes[::-1].copy(), on_power, band_noise, oversampling)
        stop = max(stop, start + 1)
    inside = slice(math.ceil(start), math.floor(stop) + 1)
    channel = Channel(samp_rate, band_noise, width / len(selected), (core_high - core_low) / len(selected))
    modulation = classify(samples[inside], sizes[inside], channel)

    if modulation.carrier is not None:
        carrier_bin = reach + middle + modulation.carrier * len(selected)
    elif modulation.family == "ook":
        carrier_bin = _keyed_carrier(running, low, high, core_high - core_low)
    else:
        carrier_bin = (core_low + core_high - 1) / 2
    measured_s = (stop - start) / samp_rate
    duration_s = burst.piece_duration_s or measured_s + skipped_s
    power = total / size / (measured_s * burst.samp_rate)
    symbol_rate = modulation.symbol_rate * samp_rate if modulation.symbol_rate else None
    bitrate = symbol_rate * modulation.bits_per_symbol if symbol_rate else None
    return Observation(
        listener=listener,
        time=burst.time + start / samp_rate if burst.piece_time is None else burst.piece_time,
        duration_s=round(duration_s, 7),
        carrier_hz=round(burst.center_hz + (carrier_bin - reach) * bin_hz, 1),
        bandwidth_hz=round(width * bin_hz, 1),
        symbol_rate=round(symbol_rate, 3) if symbol_rate else None,
        bitrate=round(bitrate, 3) if bitrate else None,
        length_bits=round(bitrate * duration_s) if bitrate else None,
        modulation=modulation.family,
        power_db=round(10 * math.log10(power * scale), 2),
        snr_db=round(10 * math.log10(power / (noise * width / size)), 2),
        continuous=burst.continuous,
        clipped=burst.clipped,
        cut_short=burst.cut_short,
    )


def _keyed_carrier(running: NDArray[np.float64], low: int, high: int, core_bins: int) -> float:
    """The bin of OOK's carrier: a line if it is steady, and a hump if it sweeps with each pulse."""
    line = peak_bin(running, low, high, 2)
    power = running[min(round(line) + 2, high)] - running[max(round(line) - 1, low)]
    steady = power > (running[high] - running[low]) / 10
    return line if steady else peak_bin(running, low, high, max(2, core_bins // 3))


def _noise_among(power: NDArray[np.float64]) -> float:
    """The noise in each bin of a spectrum that a signal fills in part."""
    zones = min(32, len(power))
    return float(np.quantile(power[: len(power) // zones * zones].reshape(zones, -1).mean(axis=1), 0.25))
