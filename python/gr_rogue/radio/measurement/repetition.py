"""Chirps and OFDM, which both show in the product of a signal with itself some time later."""

import cmath
import math

import numpy as np

from gr_rogue.jit import inner
from gr_rogue.radio.fourier import Transforms, fast_size, transform
from gr_rogue.radio.measurement.findings import Channel, Samples

_SEARCH_TERMS, _FITTING_TERMS = 384, 4096
#: Nearer than this many times one over the bandwidth, any signal resembles itself, and so do its echoes.
_LEAST_CARRIERS = 10
_PROMINENCE = 6.0


@inner
def _bend(samples: Samples, lag: int, other: int, terms: int) -> complex:
    """The mean of a phasor that turns by the change, over `other` samples, of the turn over `lag`.

    A carrier and a path's gain cancel in it. A steady sweep of `s` leaves an angle of 2π·s·lag·other,
    and whatever rises as often as it falls leaves none. Its size is at most 1.
    """
    span = len(samples) - lag - other
    total, weight = np.complex64(0), np.float32(1e-30)
    for i in range(0, span, max(1, span // terms)):
        term = samples[i] * samples[i + lag + other] * (samples[i + lag] * samples[i + other]).conjugate()
        total += term
        weight += math.sqrt(term.real * term.real + term.imag * term.imag)
    return complex(total / weight)


@inner
def sweep_rate(samples: Samples, channel: Channel, snr: float) -> float:
    """How fast the frequency sweeps, up or down, in cycles a sample each sample; 0 unless it does."""
    best, best_lag, lag = 0j, 0, 2
    while lag < min(len(samples) // 8, 400):
        bend = _bend(samples, lag, lag, _SEARCH_TERMS)
        if abs(bend.imag) > abs(best.imag):
            best, best_lag = bend, lag
        # Once the angle has passed a quarter turn, or is lost, longer lags add nothing.
        if bend.real < (0.0 if abs(best.imag) > 0.2 else 0.05):
            break
        lag += (lag + 1) // 2
    independent = min(_FITTING_TERMS, len(samples) * channel.bandwidth)
    needed = 0.12 + 3 / math.sqrt(independent)
    if abs(best.imag) < needed:
        return 0.0
    best = _bend(samples, best_lag, best_lag, _FITTING_TERMS)
    if abs(best.imag) < max(needed, 0.4 * abs(best)):
        return 0.0
    # At half a turn, sweeps up and sweeps down agree, and LoRa has both.
    rate = abs(cmath.phase(best)) / (2 * math.pi * best_lag**2)
    for _ in range(2):
        lag = max(1, int(math.sqrt(0.5 / rate)))
        other = max(1, int(0.5 / rate / lag + 0.5))
        if 2 * (lag + other) > len(samples):
            return 0.0
        bend = _bend(samples, lag, other, _FITTING_TERMS)
        if bend.real > -max(needed / 2, 0.35 * (snr / (snr + 1.5)) ** 2):
            return 0.0
        rate = (0.5 + math.copysign(1, best.imag) * cmath.phase(-bend) / (2 * math.pi)) / (lag * other)
    # A carrier that drifts as it warms sweeps too, but crosses its band only once.
    return rate if rate * len(samples) > 1.5 * channel.bandwidth else 0.0


@inner
def prefix_lag(samples: Samples, channel: Channel, transforms: Transforms) -> float:
    """The lag at which OFDM's cyclic prefixes recur, one over its carriers' spacing; 0 if none do."""
    count = len(samples)
    first, last = int(_LEAST_CARRIERS / channel.bandwidth), count // 3
    if last < 2 * first:
        return 0.0
    size = fast_size(count + last)
    spectrum = transform(samples, size, transforms)
    power = np.empty(size, np.complex64)
    for k in range(size):
        power[k] = spectrum[k].real * spectrum[k].real + spectrum[k].imag * spectrum[k].imag
    correlation = transform(power, size, transforms)
    likeness = np.empty(last + 1, np.float32)
    for lag in range(last + 1):
        likeness[lag] = correlation[lag].real ** 2 + correlation[lag].imag ** 2
    # Pilots and preambles recur too, but at longer lags, and in a smaller share of the signal.
    peak, total = first, 0.0
    for lag in range(first, last):
        total += likeness[lag]
        peak = lag if likeness[lag] > likeness[peak] else peak
    if not likeness[peak] > (7 + math.log(last)) * total / (last - first):
        return 0.0
    # Any signal with steep sides resembles itself less and less. A prefix stands out among its neighbours.
    since, until, around = peak // 2, peak - 1 - first // 5, 0.0
    for lag in range(since, until):
        around += likeness[lag]
    if likeness[peak] * (until - since) < _PROMINENCE * around:
        return 0.0
    before, top, after = likeness[peak - 1] ** 0.5, likeness[peak] ** 0.5, likeness[peak + 1] ** 0.5
    return float(peak + min(max((after - before) / (2 * (2 * top - before - after)), -1), 1))
