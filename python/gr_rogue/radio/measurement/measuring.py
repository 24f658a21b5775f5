"""Measures a burst, blind. ``docs/detection.md`` describes how."""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.radio.burst import Burst, LastingPiece
from gr_rogue.radio.fourier import transforms_up_to
from gr_rogue.radio.measurement.findings import CHIRP, FAMILIES, FM, FSK, OFDM, OOK, UNKNOWN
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
#: Margins of more samples than this are first trimmed to the nearest block.
_WIDEST_MARGIN, _BLOCK = 40_000, 4096
_FASTEST_SWEEP_HZ_PER_S = 1e15
_SHORTEST_OVER_S = 0.5
#: What fills the band, shows no modulation and stays below this SNR is taken for electrical noise.
_LOUDEST_CRACKLE = 10.0
#: No search finds a signal this faint, so what measures less was an error in the floor.
_LEAST_SNR = 0.1


class Ends(Burst, kw_only=True):
    """A burst whose two ends have proved to tell all, so that the samples between them were left as zeros."""

    reading: Reading


def measure(burst: Burst, *, listener: str) -> Observation | None:
    """Measure a burst, or a piece of a lasting signal. Returns ``None`` if there is nothing but noise."""
    if len(burst.samples) < _LEAST_SAMPLES:
        return None
    if isinstance(burst, LastingPiece):
        reading = _read_ends(burst, _MOST_SAMPLES // 2, _MOST_SAMPLES // 2, has_edges=False)
        placed = replace(burst, time=burst.piece_time)
        reading = reading._replace(start_s=0.0, duration_s=burst.piece_duration_s)
        return _observe(reading, placed, listener, continuous=True) if reading.snr > _LEAST_SNR else None
    if burst.margin_s * burst.samp_rate > _WIDEST_MARGIN:
        burst = _trimmed(burst)
    reading = burst.reading if isinstance(burst, Ends) else _read(burst)
    is_crackle = burst.fills_band and reading.family == UNKNOWN and reading.snr < _LOUDEST_CRACKLE
    if not reading.snr > _LEAST_SNR or (is_crackle and reading.bandwidth_hz > burst.samp_rate / 2):
        return None
    # An over lasts as long as its speaker likes, so its length tells as little as a piece's.
    is_over = reading.family == FM and reading.duration_s > _SHORTEST_OVER_S
    return _observe(reading, burst, listener, continuous=is_over)


def ends_to_try(count: int, samp_rate: float, margin_s: float) -> list[tuple[int, int]]:
    """How many of a burst's first and last samples are worth reading before all `count` are.

    A fast burst is much the same throughout, so its two ends, spliced, tell all in far less time.
    """
    margin = round(margin_s * samp_rate)
    if margin_s * samp_rate > _WIDEST_MARGIN:
        return []
    excerpts = _BRIEF_EXCERPTS if margin_s < _BRIEF_MARGIN_S else _EXCERPTS
    ends = [(margin + head, margin + tail) for head, tail in excerpts]
    return [(head, tail) for head, tail in ends if count - tail > 1.5 * head]


def most_read(samp_rate: float, margin_s: float) -> int:
    """How many samples at each end of a burst `measure` may read."""
    return round(margin_s * samp_rate) + 2 * _BLOCK + _MOST_SAMPLES


def read_by_ends(burst: Burst, head: int, tail: int) -> Reading | None:
    """What one of `ends_to_try` shows, if that is many symbols or sweeps and both edges of the burst."""
    reading = _read_ends(burst, head, tail)
    cycles = reading.rate * (head / burst.samp_rate - burst.margin_s)
    if reading.family == CHIRP:
        typical = cycles > _EXCERPT_SWEEPS * reading.bandwidth_hz
    else:
        typical = cycles > (_EXCERPT_SWEEPS if reading.family == OFDM else _EXCERPT_SYMBOLS)
    has_edges = len(burst.samples) / burst.samp_rate - reading.duration_s < 2 * burst.margin_s
    return reading if typical and has_edges else None


def _trimmed(burst: Burst) -> Burst:
    """A wide burst without most of the noise around it, which could be all that its two ends hold."""
    blocks = min(round(burst.margin_s * burst.samp_rate) // _BLOCK + 2, len(burst.samples) // _BLOCK)

    def noise_before(samples: NDArray[np.complex64]) -> int:
        powers = (np.abs(samples[: blocks * _BLOCK]) ** 2).reshape(blocks, _BLOCK).mean(axis=1)
        return max(int(np.argmax(powers > 1.2 * powers.min())) - 1, 0) * _BLOCK if blocks else 0

    first, last = noise_before(burst.samples), len(burst.samples) - noise_before(burst.samples[::-1])
    return replace(
        burst,
        samples=burst.samples[first:last],
        time=burst.time + first / burst.samp_rate,
        margin_s=2 * _BLOCK / burst.samp_rate,
    )


def _read(burst: Burst) -> Reading:
    for head, tail in ends_to_try(len(burst.samples), burst.samp_rate, burst.margin_s):
        if reading := read_by_ends(burst, head, tail):
            return reading
    return _read_ends(burst, _MOST_SAMPLES // 2, _MOST_SAMPLES // 2)


def _read_ends(burst: Burst, head: int, tail: int, *, has_edges: bool = True) -> Reading:
    samples = np.ascontiguousarray(burst.samples, np.complex64)
    count = min(len(samples), head + tail)
    transforms = transforms_up_to(max(4 * count, 4096))
    passband = (burst.passband_hz or burst.samp_rate) / burst.samp_rate
    noise = burst.noise_power or 0.0
    settings = float(burst.samp_rate), float(passband), float(noise), has_edges, bool(burst.clipped)
    return Reading(*read_samples(samples, min(head, count), count, *settings, *transforms))


def _observe(reading: Reading, burst: Burst, listener: str, *, continuous: bool) -> Observation:
    family, rate, duration_s, spacing = reading.family, reading.rate, reading.duration_s, reading.spacing
    symbol_rate = 0.0 if family in (CHIRP, OFDM) else rate
    bitrate = symbol_rate * reading.bits_per_symbol
    return Observation(
        listener=listener,
        time=burst.time + reading.start_s,
        duration_s=round(duration_s, 7),
        carrier_hz=round(burst.center_hz + reading.carrier_hz, 1),
        bandwidth_hz=round(reading.bandwidth_hz, 1),
        symbol_rate=round(symbol_rate, 3) if symbol_rate else None,
        bitrate=round(bitrate, 3) if bitrate else None,
        length_bits=round(bitrate * duration_s) if bitrate else None,
        sweep_hz_per_s=float(f"{rate:.5g}") if family == CHIRP and rate < _FASTEST_SWEEP_HZ_PER_S else None,
        ofdm_symbol_s=float(f"{1 / rate:.4g}") if family == OFDM else None,
        deviation_hz=round(spacing, 1) if family == FSK and spacing else None,
        pause_s=round(spacing, 8) if family == OOK and spacing else None,
        modulation=FAMILIES[family],
        power_db=round(10 * math.log10(reading.power), 2),
        snr_db=round(10 * math.log10(reading.snr), 2),
        continuous=continuous,
        clipped=burst.clipped,
        cut_short=burst.cut_short,
    )
