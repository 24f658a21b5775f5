"""PSK: a clock in the envelope, and a few phases at its ticks."""

import math

import numpy as np

from gr_rogue.jit import inner
from gr_rogue.radio.fourier import Transforms
from gr_rogue.radio.measurement.findings import (
    CLEAR,
    PLAUSIBLE,
    PSK,
    UNKNOWN,
    Channel,
    Modulation,
    Samples,
    finding,
)
from gr_rogue.radio.measurement.lines import clearest_line, spectrum_of, spectrum_of_track, strongest_line
from gr_rogue.radio.mixing import mix

_MOST_BITS = 3
_LEAST_SYMBOLS = 16


@inner
def _between(values: Samples, place: float) -> np.complex64:
    before = np.uint64(np.int64(place))
    one, other, share = values[before], values[before + np.uint64(1)], np.float32(place - np.int64(place))
    return np.complex64(
        complex(one.real + (other.real - one.real) * share, one.imag + (other.imag - one.imag) * share)
    )


@inner
def _symbols(samples: Samples, rate: float, carrier: float) -> Samples:
    """The sum over each symbol, at the timing that gathers the most power."""
    running = np.empty(len(samples) + 1, np.complex64)
    running[0] = total = np.complex64(0)
    for i in range(len(samples)):
        running[i + 1] = samples[i]
    mix(running[1:], carrier, 0j, 0)
    for i in range(len(running)):
        running[i] = total = total + running[i]
    period = 1 / rate
    width, count = max(1.0, 0.8 * period), int(len(samples) * rate) - 2
    symbols, timing, swing = np.empty(count, np.complex64), 0.0, 0j
    # The power at four timings gives the phase of its rise and fall, and the fifth pass takes the best.
    for quarter in range(5):
        timing = quarter / 4 if quarter < 4 else math.atan2(swing.imag, swing.real) / (2 * math.pi) % 1
        power = 0.0
        for i in range(count):
            start = (i + timing) * period
            symbol = _between(running, start + width) - _between(running, start)
            symbols[i] = symbol
            power += symbol.real * symbol.real + symbol.imag * symbol.imag
        swing += power * np.exp(0.5j * np.pi * quarter)
    return symbols


@inner
def _agreement(symbols: Samples) -> complex:
    """The mean turn from each symbol to the next, whose size is 1 if they all turn alike."""
    total, power = np.complex64(0), np.float32(1e-30)
    for i in range(len(symbols) - 1):
        total += symbols[i + 1] * symbols[i].conjugate()
        power += symbols[i].real * symbols[i].real + symbols[i].imag * symbols[i].imag
    return complex(total / power)


@inner
def _order(symbols: Samples, transforms: Transforms) -> tuple[int, float]:
    """The bits in a symbol, or 0; and the turn in cycles a symbol that is left when they are stripped.

    Doubling the phases once for each bit leaves a line. If the carrier wanders, neighbours still agree.
    """
    # What turns alike without any doubling is a carrier, or FSK.
    alike = abs(_agreement(symbols))
    count, bits, turn, best = len(symbols), 0, 0.0, alike / 1.5 if alike > 0.5 else 0.0
    raised = symbols.copy()
    for doublings in range(1, _MOST_BITS + 1):
        for i in range(count):
            size = math.sqrt(raised[i].real * raised[i].real + raised[i].imag * raised[i].imag)
            raised[i] *= raised[i] * np.float32(1 / (size + 1e-30))
        agreement = _agreement(raised)
        line, share = strongest_line(spectrum_of(raised, transforms), -0.5, 0.5)
        agreed = abs(agreement)
        if share * count < math.log(count) + 6:
            share = 0.0
        if agreed**2 * count > 12 and agreed > 2 * share:
            line, share = math.atan2(agreement.imag, agreement.real) / (2 * math.pi), agreed
        # Noise weakens each further doubling, so one that gains shows that the last fitted only a preamble.
        if share > 1.5 * best:
            bits, turn, best = doublings, line, share
        if best > 0.66:
            break
    return bits, turn


@inner
def _has_one_size(symbols: Samples, snr: float) -> bool:
    """Whether the symbols lie on one ring, as QAM's do not."""
    change = level = 1e-30
    for i in range(len(symbols) - 1):
        one, other = (
            symbols[i].real ** 2 + symbols[i].imag ** 2,
            symbols[i + 1].real ** 2 + symbols[i + 1].imag ** 2,
        )
        change, level = change + (one - other) ** 2 / 2, level + one * other
    return change / level < 0.18 + 2 / snr


@inner
def read_phase_keying(
    samples: Samples, channel: Channel, snr: float, shaped: bool, transforms: Transforms
) -> Modulation:
    """PSK, or else `UNKNOWN`.

    The phases of FSK can fall on a constellation too, but on one that turns with each symbol. So one
    that turns counts only if the signal is known to be `shaped` otherwise than FSK is.
    """
    slopes = np.empty(len(samples) - 2, np.float32)
    back = np.complex64(np.exp(-4j * np.pi * channel.middle))
    for i in range(len(slopes)):
        step = samples[i + 2] * back - samples[i]
        slopes[i] = step.real * step.real + step.imag * step.imag
    spectrum = spectrum_of_track(slopes, transforms)
    rate, evidence = clearest_line(spectrum, 0.55 * channel.core_width, 1.7 * channel.core_width)
    if evidence < CLEAR:
        # A shaped pulse train has 80% of its power within 0.83 times its symbol rate.
        rate, evidence = clearest_line(spectrum, 1.02 * channel.core_width, 1.42 * channel.core_width)
    if evidence <= PLAUSIBLE:
        rate = min(1.2 * channel.core_width, 0.5)
    if rate * len(samples) < _LEAST_SYMBOLS + 2:
        return finding(UNKNOWN)
    symbols = _symbols(samples, rate, channel.middle)
    bits, turn = _order(symbols, transforms)
    centred, known = abs(turn) < 0.17 * bits, evidence > PLAUSIBLE
    if bits and ((shaped and known) or (centred and bits <= (2 if known else 1))):
        carrier = channel.middle + turn * rate / 2**bits if centred else np.nan
        return finding(PSK, rate if known else 0.0, bits if _has_one_size(symbols, snr) else 0, carrier)
    return finding(PSK, rate) if shaped and evidence > CLEAR else finding(UNKNOWN)
