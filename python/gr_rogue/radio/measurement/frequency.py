"""FSK and analogue FM, told apart by whether the frequency keeps to a few levels at the ticks of a clock."""

import math
from typing import NamedTuple

import numpy as np

from gr_rogue.jit import inner
from gr_rogue.radio.fourier import Transforms
from gr_rogue.radio.measurement.findings import (
    CLEAR,
    FSK,
    PSK,
    UNKNOWN,
    Channel,
    Modulation,
    Samples,
    Track,
    finding,
)
from gr_rogue.radio.measurement.keying import Keying, read_element, two_levels
from gr_rogue.radio.measurement.lines import (
    fundamental,
    mean_of,
    spectrum_of,
    spectrum_of_track,
    strongest_line,
    variance_of,
)

_EYE_SYMBOLS = 160
_TIMINGS = 8
_SETTLED_TERMS = 512
_SPILL = 0.23
#: The mean squared step between symbols, in units of their variance. It is 2 for random data.
_LEAST_MOVEMENT = 0.15
_SYLLABLE_S = 0.02
_AUDIO_HZ = 3500.0
#: Two tones that explain this share of the frequency's variance need no clock to prove them.
CLEAN_TONES = 0.88


class Eye(NamedTuple):
    """The frequency in the middle of each symbol."""

    #: 2 or 4, or 0 if it keeps to neither number.
    levels: int
    #: The evidence in nats that the levels add to that of the clock.
    evidence: float
    #: It repeats within a few symbols, as a whistle does, and so carries no data.
    periodic: bool
    #: It leaves the carrier only for a moment of each symbol, which is a jump in phase.
    jumps: bool


@inner
def frequency_track(samples: Samples, noise: float) -> tuple[Track, float]:
    """The sine of the turn from each sample to the next, and its kurtosis.

    Where the signal sinks into the noise, as in a fade, the track shrinks to 0 instead of going wild.
    """
    track = np.empty(len(samples) - 2, np.float32)
    parts, least = samples.view(np.float32), np.float32(4 * noise**2 + 1e-30)
    for i in range(len(track)):
        a, b, c, d = parts[2 * i], parts[2 * i + 1], parts[2 * i + 2], parts[2 * i + 3]
        e, f = parts[2 * i + 4], parts[2 * i + 5]
        real, imag = c * (a + e) + d * (b + f), d * (a - e) + c * (f - b)
        track[i] = imag / math.sqrt(real * real + imag * imag + least)
    mean, second, fourth = mean_of(track), np.float32(0), np.float32(0)
    for i in range(len(track)):
        square = (track[i] - mean) * (track[i] - mean)
        second += square
        fourth += square * square
    return track, float(fourth * len(track) / (second * second))


@inner
def _ticks(track: Track, period: float, count: int) -> Track:
    """The turn in each of `count` late symbols, past any preamble, with a row for each timing."""
    first = 7 * int(len(track) - (count + 3) * period) // 8 + 1
    running = np.empty(min(int((count + 3) * period), len(track) - first - 1) + 1)
    running[0] = total = 0.0
    # The track is a mean over two samples, which blurs short symbols, and so does interpolation.
    sharpening = min(4 / period**2, 0.5)
    for i in range(len(running) - 1):
        at = first + i
        total += track[at] + sharpening * (2 * track[at] - track[at - 1] - track[at + 1])
        running[i + 1] = total
    width, ticks = max(1.0, 0.6 * period - 1), np.empty((_TIMINGS, count), np.float32)
    for timing in range(_TIMINGS):
        for i in range(count):
            start = (i + timing / _TIMINGS) * period
            low, high = np.uint64(start), np.uint64(start + width)
            before = running[low] + (running[low + np.uint64(1)] - running[low]) * (start - low)
            after = running[high] + (running[high + np.uint64(1)] - running[high]) * (start + width - high)
            sine = (after - before) / width
            ticks[timing, i] = sine + sine * sine * sine / 5
    return ticks


@inner
def _eye(track: Track, rate: float) -> Eye:
    count = min(int(len(track) * rate) - 4, _EYE_SYMBOLS)
    if count < 12:
        return Eye(0, 0.0, False, False)
    ticks, spreads, widest = _ticks(track, 1 / rate, count), np.empty(_TIMINGS), 0
    if _hardly_moves(ticks[0]):
        return Eye(0, -math.inf, False, False)
    for timing in range(_TIMINGS):
        spreads[timing] = variance_of(ticks[timing])
        widest = timing if spreads[timing] > spreads[widest] else widest
    two, blur, equalised = 0.0, 1.0, np.empty(count - 2, np.float32)
    for timing in range(_TIMINGS):
        values = ticks[timing]
        low, high, separation = two_levels(values)
        # Four even levels lie a quarter of the distance between the two means to each side of them.
        error = np.float32(0)
        for i in range(count):
            error += (min(abs(values[i] - low), abs(values[i] - high)) - (high - low) / 4) ** 2
        # Values that keep to no levels have a blur of 1.
        blur = min(blur, 48 * error / count / ((high - low) ** 2 + 1e-30))
        # A Gaussian filter spills each symbol into its neighbours, which makes two levels look like four.
        for i in range(count - 2):
            equalised[i] = values[i + 1] - np.float32(_SPILL) * (values[i] + values[i + 2])
        two = max(two, separation, two_levels(equalised)[2])
    periodic = _is_periodic(ticks[widest])
    jumps = spreads[(widest + _TIMINGS // 2) % _TIMINGS] < spreads[widest] / 8 and rate < 0.2 and not periodic
    if blur < min(0.72, 1 - 2.5 / math.sqrt(count)) and two < 0.9:
        return Eye(4, 0.5 * count * (0.8 - blur) ** 2, periodic, jumps)
    # A sine that is sampled at random has a separation of 0.81.
    evidence = 30 * count * max(two - 0.84, 0.0) ** 2
    return Eye(2 if two > 0.89 or (two > 0.8 and blur > 0.9) else 0, evidence, periodic, jumps)


@inner
def _hardly_moves(values: Track) -> bool:
    """Whether each value all but repeats the last, as on a slow sweep. Data changes at every other tick."""
    steps = np.float32(0)
    for i in range(len(values) - 1):
        steps += (values[i + 1] - values[i]) * (values[i + 1] - values[i])
    return bool(steps < _LEAST_MOVEMENT * variance_of(values) * len(values))


@inner
def _is_periodic(values: Track) -> bool:
    mean, least = mean_of(values), 0.65 * variance_of(values)
    for lag in range(2, 7):
        later, total = values[lag:], np.float32(0)
        for i in range(len(later)):
            total += (values[i] - mean) * (later[i] - mean)
        if abs(total) > least * len(later):
            return True
    return False


@inner
def _clock(track: Track, lag: int, channel: Channel, transforms: Transforms) -> tuple[float, float]:
    """The clock of a frequency track and the evidence for it, from its movement over `lag` samples.

    With a lag of 0 it is from the track's being furthest out in the middle of a symbol. A lag of 1 suits
    the symbols that are as short as the bandwidth allows, and only those are sought.
    """
    later, mean = track[max(lag, 1) :], mean_of(track)
    feature = np.empty(len(later), np.float32)
    sign, offset = (np.float32(-1), np.float32(0)) if lag else (np.float32(1), mean + mean)
    for i in range(len(feature)):
        value = later[i] + sign * track[i] - offset
        feature[i] = value * value
    lowest = channel.bandwidth / (2 if lag == 1 else 24)
    return fundamental(spectrum_of_track(feature, transforms), lowest, 1.4 * channel.bandwidth)


@inner
def _minimum_shift(samples: Samples, channel: Channel, transforms: Transforms) -> Modulation:
    """MSK and GMSK hide their clock well, but their square has two lines, a symbol rate apart."""
    squared, centre, width = samples * samples, 2 * channel.middle, channel.core_width
    spectrum = spectrum_of(squared, transforms)
    low, low_share = strongest_line(spectrum, centre - 1.4 * width, centre - 0.6 * width)
    high, high_share = strongest_line(spectrum, centre + 0.6 * width, centre + 1.4 * width)
    weaker, stronger = min(low_share, high_share), max(low_share, high_share)
    if weaker < max(0.02, stronger / 4, 9 / (channel.bandwidth * len(samples))):
        return finding(UNKNOWN)
    # Lines in the signal itself would make such a pair too.
    if strongest_line(spectrum_of(samples, transforms), -0.5, 0.5)[1] > weaker / 2:
        return finding(UNKNOWN)
    return finding(FSK, high - low, 1, (high + low) / 4)


@inner
def is_audio(track: Track, excerpt: Track, channel: Channel, transforms: Transforms) -> bool:
    """Whether the frequency swings as sound does and data does not: in syllables, or at a pitch."""
    if len(track) < _SYLLABLE_S * channel.samp_rate:
        return False
    block = max(128, int(_SYLLABLE_S * channel.samp_rate))
    blocks, total, squares = len(track) // block, 0.0, 0.0
    for first in range(0, blocks * block, block):
        swing = variance_of(track[first : first + block])
        total, squares = total + swing, squares + swing * swing
    if blocks >= 4 and squares * blocks > 1.15 * total**2:
        return True
    # A pitch glides, so its harmonics are lines only over a short time.
    part = excerpt[max(0, len(excerpt) - 2 * block) // 2 :][: 2 * block]
    share = strongest_line(spectrum_of_track(part, transforms), 0.0, _AUDIO_HZ / channel.samp_rate)[1]
    return bool(share > 0.03 + 6 / (channel.bandwidth * len(part)))


@inner
def read_clean_tones(samples: Samples, track: Track, tones: Keying) -> Modulation:
    """FSK whose two tones stand clear of the noise, so that its edges can be timed."""
    element = read_element(track, tones)[0]
    deviation = _deviation(samples, tones, element) if element < math.inf else 0.0
    return finding(FSK, 1 / element, 1, _between(tones), deviation)


@inner
def _deviation(samples: Samples, tones: Keying, element: float) -> float:
    """Half the distance between two tones where they have settled, or 0 if one of them never does.

    The turn is taken over two samples, across which the noise is not alike, and so does not shrink it.
    """
    edges, ours, theirs, terms = tones.edges, np.complex64(0), np.complex64(0), 0
    # A preamble's single symbols are too short for a smooth tone to settle, so this begins at the end.
    for run in range(len(edges) - 2, -1, -1):
        first, last = int(edges[run] + 0.6 * element + 0.5), int(edges[run + 1] - 0.6 * element + 0.5)
        for i in range(first, min(last + 1, first + _SETTLED_TERMS // 8)):
            ours += samples[i + 2] * samples[i].conjugate() if run % 2 else np.complex64(0)
            theirs += np.complex64(0) if run % 2 else samples[i + 2] * samples[i].conjugate()
            terms += 1
        if terms > _SETTLED_TERMS:
            break
    if ours == 0 or theirs == 0:
        return 0.0
    return abs(math.atan2(ours.imag, ours.real) - math.atan2(theirs.imag, theirs.real)) / (8 * math.pi)


@inner
def _between(tones: Keying) -> float:
    return (math.asin(max(tones.low, -1)) + math.asin(min(tones.high, 1))) / (4 * math.pi)


@inner
def read_frequency_keying(
    samples: Samples,
    track: Track,
    tones: Keying,
    element: float,
    fit: float,
    audio: bool,
    channel: Channel,
    transforms: Transforms,
) -> Modulation:
    """FSK that is smooth, noisy or has four tones, or else `UNKNOWN`."""
    best, best_evidence = finding(UNKNOWN), 0.0
    for method in range(4):
        if method == 0:
            clock = CLEAR + min(CLEAR, len(tones.edges) * (fit - 0.7) ** 2 / 2)
            rate = 1 / element if fit and tones.separation > 0.69 else 0.0
        else:
            rate, clock = _clock(track, (0, max(2, tones.scale), 0, 1)[method], channel, transforms)
        # Slow symbols in a wide band have clean tones unless they are noisy. The pitch of a voice is slow.
        if (
            clock < -2
            or not 0 < rate < min(0.6, 1.5 * channel.bandwidth)
            or (audio and rate < channel.bandwidth / 4 and tones.separation < 0.82)
        ):
            continue
        eye = _eye(track, rate)
        # A ghost inside the band beats with the signal as regularly as any clock.
        if (audio or channel.clipped) and (eye.periodic or not eye.levels):
            continue
        if eye.jumps and clock > CLEAR and tones.separation < 0.7 and not audio:
            return finding(PSK, rate)
        evidence = clock + eye.evidence + (0.0 if eye.levels else -CLEAR / 2)
        if evidence > max(best_evidence, 2 * CLEAR if audio else 0.9 * CLEAR):
            best, best_evidence = finding(FSK, rate, eye.levels // 2, _between(tones)), evidence
            if eye.levels and (evidence > 2 * CLEAR or fit > 0.9):
                break
    if not best.bits_per_symbol and not audio:
        shifted = _minimum_shift(samples, channel, transforms)
        if shifted.family == FSK and (best.family != FSK or abs(shifted.rate / best.rate - 1) < 0.02):
            return shifted
    return best
