"""Measures a burst, blind. ``docs/detection.md`` describes how."""

import math

import numpy as np

from gr_rogue.radio.burst import Burst
from gr_rogue.radio.fourier import transforms_up_to
from gr_rogue.radio.measurement.findings import CHIRP, FAMILIES, FM, OFDM, UNKNOWN
from gr_rogue.radio.measurement.reading import Reading, read_samples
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
_FASTEST_SWEEP_HZ_PER_S = 1e15
_SHORTEST_OVER_S = 0.5
#: What fills the band, shows no modulation and stays below this SNR is taken for electrical noise.
_LOUDEST_CRACKLE = 10.0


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


def _read_ends(burst: Burst, head: int, tail: int) -> Reading:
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
    return Reading(*read_samples(samples, min(head, count), count, *settings, *transforms))


def _stands_for_whole(reading: Reading, burst: Burst, excerpt: int) -> bool:
    """Whether a spliced burst showed many symbols or sweeps, and both of its edges within the margins."""
    cycles = reading.rate * excerpt / burst.samp_rate
    if reading.family == CHIRP:
        typical = cycles > _EXCERPT_SWEEPS * reading.bandwidth_hz
    else:
        typical = cycles > (_EXCERPT_SWEEPS if reading.family == OFDM else _EXCERPT_SYMBOLS)
    return typical and len(burst.samples) / burst.samp_rate - reading.duration_s < 2 * burst.margin_s


def _observe(reading: Reading, burst: Burst, listener: str) -> Observation:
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
