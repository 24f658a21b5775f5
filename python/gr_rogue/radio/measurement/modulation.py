"""Tells the family of a burst's modulation, blind, by trying each in turn.

A family is named only on evidence of its own, since a wrong name is worse than none.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import inner
from gr_rogue.radio.fourier import Transforms
from gr_rogue.radio.measurement.envelope import (
    STEADY_PATH_S,
    has_sharp_edges,
    is_tilted,
    peakiness,
    read_faint_on_off,
    read_on_off,
    strongest_stretch,
)
from gr_rogue.radio.measurement.findings import (
    CHIRP,
    CW,
    FM,
    LINE_SAMPLES,
    OFDM,
    UNKNOWN,
    Channel,
    Modulation,
    Samples,
    Track,
    finding,
)
from gr_rogue.radio.measurement.frequency import (
    CLEAN_TONES,
    frequency_track,
    is_audio,
    read_clean_tones,
    read_frequency_keying,
)
from gr_rogue.radio.measurement.keying import Keying, read_element, read_keying, switches_off
from gr_rogue.radio.measurement.packets import longest_packet, on_spans
from gr_rogue.radio.measurement.phase import read_phase_keying
from gr_rogue.radio.measurement.repetition import prefix_lag, sweep_rate

#: Long bursts are judged by this many samples.
MOST_SAMPLES = 32768
_LEAST_SAMPLES = 32
#: A modulation's own envelope has changed after this many samples, since there are about 3 to a symbol.
_LAG = 10


class _Look(NamedTuple):
    """What the first look at a signal that never switches off has shown."""

    #: Its frequency, that as two levels, and its kurtosis.
    track: Track
    tones: Keying
    tails: float
    #: As `peakiness` gives them.
    overall: float
    peaky: float
    snr: float
    #: The number of independent samples.
    extent: float
    #: Its phase jumps.
    spiky: bool
    #: Where its strongest stretch begins.
    first: int


@inner
def classify(samples: Samples, sizes: Track, channel: Channel, transforms: Transforms) -> Modulation:
    """Classify a burst, trimmed to its ends, from its `samples` and their `sizes`."""
    if len(samples) < _LEAST_SAMPLES:
        return finding(UNKNOWN)
    overall = peakiness(sizes, channel.noise, _LAG)[0]
    if overall > 1.08 or len(samples) > MOST_SAMPLES:
        envelope = read_keying(sizes, np.bool_(False))
        # BPSK passes through zero too, but does not stay there.
        lingers = envelope.separation > 0.82 or overall > 1.6
        switched = lingers and switches_off(envelope, channel.noise) and len(envelope.edges) >= 2
        switched = switched and has_sharp_edges(sizes, envelope, channel.samp_rate)
        if switched and not is_tilted(samples, sizes, channel):
            spans = on_spans(envelope, len(samples))
            start, stop = longest_packet(samples, spans, channel.samp_rate, channel.noise, transforms)
            if stop == start and _are_hisses(sizes, spans, channel):
                spacing = prefix_lag(samples[:MOST_SAMPLES], channel, transforms)
                return finding(OFDM, 1 / spacing) if spacing else finding(UNKNOWN)
            if stop == start:
                keyed = read_on_off(sizes, envelope)
                if keyed.rate or envelope.separation > 0.8:
                    return keyed
                start = strongest_stretch(sizes, LINE_SAMPLES)
                return read_faint_on_off(sizes[start : start + LINE_SAMPLES], channel, transforms)
            samples, sizes = samples[start:stop], sizes[start:stop]
    if len(samples) < _LEAST_SAMPLES:
        return finding(UNKNOWN)
    start = strongest_stretch(sizes, MOST_SAMPLES)
    stop = start + MOST_SAMPLES
    return _unkeyed(samples[start:stop], sizes[start:stop], channel, transforms)


@inner
def _are_hisses(sizes: Track, spans: NDArray[np.float64], channel: Channel) -> bool:
    """Whether the pulses are like noise inside, as the symbols of an idle LTE cell are and OOK's are not."""
    on = 0.0
    for i in range(len(spans)):
        on += spans[i, 1] - spans[i, 0]
    if on < 6 * _LAG * len(spans) or channel.line_share > 0.05 or channel.clipped:
        return False
    _, peaky, snr = peakiness(sizes, channel.noise, _LAG)
    return peaky > 1.7 and snr > 2


@inner
def _unkeyed(samples: Samples, sizes: Track, channel: Channel, transforms: Transforms) -> Modulation:
    """Classify a signal that never switches off."""
    overall, peaky, snr = peakiness(sizes, channel.noise, _LAG)
    extent = channel.bandwidth * len(samples)
    if not snr > 0.3:
        return finding(UNKNOWN)
    if channel.line_share > 0.8 and extent < 40:
        return finding(CW if overall < min(1.05 + 1 / snr, 1.2) and snr > 1 else UNKNOWN)
    spacing = prefix_lag(samples, channel, transforms) if peaky > 1.55 and channel.line_share < 0.25 else 0.0
    if spacing:
        return finding(OFDM, 1 / spacing)
    track, tails = frequency_track(samples, channel.noise)
    tones = read_keying(track, channel.clipped)
    # Jumps in phase are spikes in frequency, which smoothing can turn into two tones.
    spiky = tails > 5 and snr > 10 and overall < 1.1
    clean = tones.separation > CLEAN_TONES and len(tones.edges) >= 4
    two_tones = read_clean_tones(samples, track, tones) if clean else finding(UNKNOWN)
    if clean and not spiky and (two_tones.rate or tails < 3):
        return two_tones
    sweep = sweep_rate(samples, channel, snr) if peaky < 1.6 else 0.0
    if sweep:
        return finding(CHIRP, sweep)
    if not snr > 1:
        return finding(UNKNOWN)

    look = _Look(
        track, tones, tails, overall, peaky, snr, extent, spiky, strongest_stretch(sizes, LINE_SAMPLES)
    )
    found, shaped = _by_envelope(samples, sizes, look, channel, transforms)
    if found.family != UNKNOWN:
        return found
    if two_tones.rate:
        return two_tones
    # The turns of PSK's phase can pass for two tones, but never for two clean ones.
    return found if shaped and tones.separation < 0.8 else _by_frequency(samples, look, channel, transforms)


@inner
def _by_envelope(
    samples: Samples, sizes: Track, look: _Look, channel: Channel, transforms: Transforms
) -> tuple[Modulation, bool]:
    """Faint OOK or PSK; and whether the modulation shapes the envelope, as FSK and FM do not."""
    excerpt, peaky = slice(look.first, look.first + LINE_SAMPLES), look.peaky
    has_carrier = channel.line_share > 0.25
    if look.overall > 1.4 and has_carrier:
        # Of all the families only OOK keeps its carrier while its envelope varies, and faster than a fade.
        lag = min(max(int(STEADY_PATH_S * channel.samp_rate), _LAG), len(sizes) // 4)
        if peakiness(sizes, channel.noise, lag)[1] > 1.25:
            return read_faint_on_off(sizes[excerpt], channel, transforms), True
    shaped = peaky > 1.09 + 0.3 / look.snr + 3 / look.extent and (
        look.tails > 1.8 or look.tones.separation < 0.8
    )
    shaped = shaped and not is_tilted(samples[excerpt], sizes[excerpt], channel)
    if (peaky > 1.04 or look.tails > 4) and not has_carrier:
        unlike_fsk = look.spiky or (shaped and peaky < 1.7)
        return read_phase_keying(samples[excerpt], channel, look.snr, unlike_fsk, transforms), shaped
    return finding(UNKNOWN), shaped


@inner
def _by_frequency(samples: Samples, look: _Look, channel: Channel, transforms: Transforms) -> Modulation:
    """FSK whose tones are not clean, FM, or a bare carrier."""
    track, snr, extent = look.track, look.snr, look.extent
    excerpt = slice(max(0, look.first - LINE_SAMPLES // 2), look.first + 3 * LINE_SAMPLES // 2)
    audio = is_audio(track, track[excerpt], channel, transforms)
    # At this SNR the frequency of FSK never strays far beyond its tones.
    if not (audio and look.tails > 3.5 and snr > 8 and extent > 200):
        element, fit = read_element(track, look.tones)
        keyed = read_frequency_keying(
            samples[excerpt], track[excerpt], look.tones, element, fit, audio, channel, transforms
        )
        if keyed.family != UNKNOWN:
            return keyed
    if look.peaky > 1.08:
        return finding(UNKNOWN)
    if channel.line_share > 0.98:
        return finding(CW)
    # Without the marks of sound, it is analogue only if a clock could not have been missed.
    plain = not channel.clipped and extent > 600 and snr > 6 + 12_000 / extent
    return finding(FM if plain or (audio and snr > 3 and extent > 200) else UNKNOWN)
