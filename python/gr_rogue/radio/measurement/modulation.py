"""Tells the family of a burst's modulation and its symbol rate, blind.

Rates and frequencies are in cycles a sample throughout.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.detection.packets import packets_in
from gr_rogue.radio.fourier import fast_size, transform
from gr_rogue.radio.measurement.keying import (
    Keying,
    Track,
    count_levels,
    read_element,
    read_keying,
    sweep_bias,
)
from gr_rogue.radio.measurement.lines import LineSearch, strongest_line

Samples = NDArray[np.complex64]

# Long bursts are judged by this many samples from their middle.
_LINE_SAMPLES = 3072
_FREQUENCY_SAMPLES = 32768
_LEAST_SAMPLES = 32
#: The evidence needed for a clock that may be anywhere, and for one where the spectrum's width puts it.
_CLEAR, _PLAUSIBLE = 6.0, 2.0


class Modulation(NamedTuple):
    """What the samples reveal."""

    family: str
    symbol_rate: float | None = None
    bits_per_symbol: int = 1
    #: The carrier, where the modulation tells it better than the spectrum does.
    carrier: float | None = None


class Channel(NamedTuple):
    """What the spectrum has told about the samples."""

    samp_rate: float
    #: The power of the noise among them.
    noise: float
    #: The widths that hold 99% and 80% of the signal.
    bandwidth: float
    core_width: float


UNKNOWN = Modulation("unknown")


def classify(samples: Samples, sizes: Track, channel: Channel) -> Modulation:
    """Classify a burst, trimmed to its ends, from its `samples` and their `sizes`."""
    if len(samples) < _LEAST_SAMPLES:
        return UNKNOWN
    peakiness, snr = _peakiness(sizes, channel.noise)
    if peakiness > 1.08 or len(samples) > _FREQUENCY_SAMPLES:
        envelope = read_keying(sizes)
        # BPSK passes through zero too, but does not stay there.
        lingers = envelope.separation > 0.82 or peakiness > 1.6
        if lingers and envelope.switches_off(channel.noise) and len(envelope.edges) >= 2:
            packets = packets_in(samples, envelope, samp_rate=channel.samp_rate, noise=channel.noise)
            if packets is None:
                return _on_off(samples, sizes, envelope, channel)
            start, stop = packets[np.diff(packets).argmax()].astype(int)
            samples, sizes = samples[start:stop], sizes[start:stop]
            peakiness, snr = _peakiness(sizes, channel.noise)
    if len(samples) < _LEAST_SAMPLES or not snr > 1:
        return UNKNOWN
    if channel.core_width * len(samples) < 4 and channel.bandwidth * len(samples) < 40:
        return Modulation("cw") if peakiness < 1.2 else UNKNOWN
    return _unkeyed(samples, channel, peakiness, snr)


def _unkeyed(samples: Samples, channel: Channel, peakiness: float, snr: float) -> Modulation:
    """Classify a signal that never switches off."""
    frequency, tails = _frequency_track(_middle(samples, _FREQUENCY_SAMPLES))
    tones = read_keying(frequency)
    steady = peakiness < 1.04 and tails < 4
    if not steady and tones.separation < 0.88:
        middle = _middle(samples, _LINE_SAMPLES)
        if not 1.08 < peakiness < 1.3 and strongest_line(middle)[1] > 0.25:
            # Of all the families only OOK keeps its carrier while its envelope varies.
            if peakiness > 1.4:
                return _faint_on_off(middle, channel)
        elif phase_keyed := _phase_keyed(middle, channel, peakiness, tones):
            return phase_keyed
        if peakiness > 1.6:
            return Modulation("ofdm") if _has_cyclic_prefix(_middle(samples, _FREQUENCY_SAMPLES)) else UNKNOWN
    if tones.separation < 0.86 and sweep_bias(frequency) > 0.3:
        return Modulation("chirp")
    # The turns of PSK's phase can pass for two tones, but never for two clean ones.
    may_be_fsk = peakiness < 1.15 or tones.separation > 0.78
    if may_be_fsk and (frequency_keyed := _frequency_keyed(frequency, tones, channel)):
        return frequency_keyed
    analogue = peakiness < 1.08 and snr > 6 and channel.bandwidth * len(samples) > 100
    return Modulation("fm") if analogue else UNKNOWN


def _middle(values: NDArray[Any], most: int) -> NDArray[Any]:
    first = max(0, len(values) - most) // 2
    return values[first : first + most]


def _on_off(samples: Samples, sizes: Track, envelope: Keying, channel: Channel) -> Modulation:
    element, fit = read_element(sizes, envelope)
    # Without a clock to confirm it, the shortest run of a noisy envelope may be the noise's own.
    if fit or envelope.separation > 0.8:
        return Modulation("ook", 1 / element or None)
    return _faint_on_off(_middle(samples, _LINE_SAMPLES), channel)


def _faint_on_off(samples: Samples, channel: Channel) -> Modulation:
    """OOK whose single pulses are lost in the noise may still show its clock."""
    sizes = np.abs(samples)
    search = LineSearch((sizes[2:] - sizes[:-2]) ** 2)
    rate, evidence = search.fundamental(channel.bandwidth / 4, channel.bandwidth, _CLEAR)
    return Modulation("ook", rate if evidence > _CLEAR else None)


def _frequency_keyed(frequency: Track, tones: Keying, channel: Channel) -> Modulation | None:
    carrier = (math.asin(max(tones.low, -1)) + math.asin(min(tones.high, 1))) / (4 * math.pi)
    element, fit = read_element(frequency, tones)
    if tones.separation > 0.88 and len(tones.edges) >= 4:
        return Modulation("fsk", 1 / element or None, carrier=carrier)
    frequency = _middle(frequency, 2 * _LINE_SAMPLES)
    swing = frequency - frequency.sum() / len(frequency)
    rate, evidence = (1 / element, _CLEAR) if fit and tones.separation > 0.7 else (0.0, 0.0)
    if fit < 0.9 or not rate:
        line, line_evidence = _frequency_clock(swing, tones, channel)
        if line_evidence > evidence:
            rate, evidence = line, line_evidence
    if evidence <= 0:
        return None
    # The more distinct levels there are at the clock's ticks, the less is needed of the clock itself.
    levels = count_levels(frequency, 1 / rate)
    if evidence < {0: 2 * _CLEAR, 2: _CLEAR, 4: 0}[levels]:
        return None
    # A whistle on analogue FM swings as regularly as a preamble, but carries no data.
    if strongest_line(swing)[1] > (0.2 if levels else 0.1):
        return None
    return Modulation("fsk", rate, max(1, levels // 2), carrier)


def _frequency_clock(swing: Track, tones: Keying, channel: Channel) -> tuple[float, float]:
    """The clock of a frequency track, and the evidence for it.

    The track moves between symbols, and is furthest out in their middle.
    """
    lag, best = max(2, tones.scale), (0.0, 0.0)
    features: list[Any] = [swing[lag:] - swing[:-lag], swing[1:] + swing[:-1]]
    for feature in features:
        search = LineSearch(feature * feature)
        rate, evidence = search.fundamental(channel.bandwidth / 24, 1.3 * channel.bandwidth, _CLEAR)
        if evidence > best[1]:
            best = rate, evidence
        if evidence > _CLEAR:
            break
    return best


def _phase_keyed(samples: Samples, channel: Channel, peakiness: float, tones: Keying) -> Modulation | None:
    bits, carrier = _phase_order(samples, channel)
    slopes = samples[2:] - samples[:-2]
    search = LineSearch(slopes.real**2 + slopes.imag**2)
    rate, evidence = search.clearest(0.75 * channel.core_width, 1.7 * channel.core_width)
    # The mean of a shaped pulse train's spectrum is half its peak at half the symbol rate.
    expected = channel.core_width / 0.83
    if evidence < _CLEAR:
        rate, evidence = search.clearest(0.85 * expected, 1.18 * expected)
    if bits:
        return Modulation("psk", rate if evidence > _PLAUSIBLE else None, bits, carrier)
    # A carrier that drifts leaves no line, but the envelope still dips with the clock.
    if 1.1 < peakiness < 1.6 and tones.separation < 0.76 and evidence > (_CLEAR + _PLAUSIBLE) / 2:
        return Modulation("psk", rate)
    return None


def _phase_order(samples: Samples, channel: Channel) -> tuple[int, float | None]:
    """The bits in a symbol of PSK and its carrier, from the power that strips its modulation; else 0."""
    chance = (math.log(len(samples)) + 4) / (channel.bandwidth * len(samples))
    for bits in (1, 2):
        samples = samples * samples
        line, share = strongest_line(samples)
        # FSK has lines too, but at its tones.
        if share > max(chance / bits, 0.25 / bits**2) and abs(line) < 0.2 * bits * channel.core_width:
            return bits, line / 2**bits
    return 0, None


def _has_cyclic_prefix(samples: Samples) -> bool:
    """Whether the signal resembles itself at one long lag, far more than at the others."""
    size = fast_size(2 * len(samples))
    correlation = np.abs(transform(np.abs(transform(samples, size)) ** 2, size)[: len(samples) // 3]) ** 2
    return len(correlation) > 64 and bool(correlation[24:].max() > 14 * correlation[24:].mean())


@compiled
def _peakiness(sizes: Track, noise: float) -> tuple[float, float]:
    """The signal's mean squared power over its squared mean power, without the noise, and its SNR.

    That is 1 for a constant envelope, 1.1 to 1.4 for filtered PSK and 2 for OFDM.
    """
    second = fourth = np.float32(0)
    for i in range(len(sizes)):
        second += sizes[i] * sizes[i]
        fourth += (sizes[i] * sizes[i]) ** 2
    signal = float(second) / len(sizes) - noise
    return (float(fourth) / len(sizes) - 4 * signal * noise - 2 * noise**2) / signal**2, signal / noise


@compiled
def _frequency_track(samples: Samples) -> tuple[Track, float]:
    """The sine of the turn from each sample to the next, and its kurtosis."""
    track = np.empty(len(samples) - 2, np.float32)
    mean = second = fourth = np.float32(0)
    for i in range(len(track)):
        turn = samples[i + 1] * samples[i].conjugate() + samples[i + 2] * samples[i + 1].conjugate()
        track[i] = turn.imag / math.sqrt(turn.real**2 + turn.imag**2 + np.float32(1e-30))
        mean += track[i]
    mean /= np.float32(len(track))
    for i in range(len(track)):
        second += (track[i] - mean) ** 2
        fourth += ((track[i] - mean) ** 2) ** 2
    return track, float(fourth * len(track) / second**2)
