"""How a burst's amplitude varies: keyed, shaped by its modulation, or faded by the path.

Fading is told from the other two by its slowness. Whatever compares the envelope with itself a moment
later is blind to it.
"""

import math

import numpy as np

from gr_rogue.jit import inner
from gr_rogue.radio.fourier import Transforms
from gr_rogue.radio.measurement.findings import CLEAR, OOK, Channel, Modulation, Samples, Track, finding
from gr_rogue.radio.measurement.keying import Keying, read_element, shortest_pause
from gr_rogue.radio.measurement.lines import fundamental, mean_of, spectrum_of_track

#: A path changes little in this time, even between cars.
STEADY_PATH_S = 0.002
_BLOCK = 128


@inner
def peakiness(sizes: Track, noise: float, lag: int) -> tuple[float, float, float]:
    """The signal's mean squared power, without the noise, against two measures of its mean; and its SNR.

    Against its squared mean, that is 1 for a constant envelope, 1.1 to 1.4 for filtered PSK and 2 for
    OFDM, and more if it fades. The second figure is against its product with itself `lag` samples on,
    which leaves out the fading.
    """
    second = fourth = product = np.float32(0)
    later = sizes[lag:]
    for i in range(len(later)):
        one, other = sizes[i] * sizes[i], later[i] * later[i]
        second += one + other
        fourth += one * one + other * other
        product += one * other
    signal = float(second) / (2 * len(later)) - noise
    square = float(fourth) / (2 * len(later)) - 4 * signal * noise - 2 * noise**2
    nearby = float(product) / len(later) - 2 * signal * noise - noise**2
    return square / signal**2, square / max(nearby, 0.1 * signal**2), signal / noise


@inner
def has_sharp_edges(sizes: Track, envelope: Keying, samp_rate: float) -> bool:
    """Whether the envelope steps from one level to the other, as a key makes it and a fade does not."""
    width = max(2, min(envelope.scale, int(STEADY_PATH_S * samp_rate)))
    total, count = 0.0, 0
    for edge in envelope.edges[:64]:
        at = int(edge + 0.5)
        if width < at < len(sizes) - width - 1:
            total += abs(mean_of(sizes[at + 1 : at + 1 + width]) - mean_of(sizes[at - width : at]))
            count += 1
    return total >= 0.35 * count * (envelope.high - envelope.low)


@inner
def is_tilted(samples: Samples, sizes: Track, channel: Channel) -> bool:
    """Whether weak and strong samples differ in frequency, as when echoes weaken one tone of FSK."""
    middle, strong, weak = mean_of(sizes), 0j, 0j
    count = level = 0.0
    for i in range(0, len(samples) - 1, 1 + len(samples) // 512):
        turn = samples[i + 1] * samples[i].conjugate() / (sizes[i] * sizes[i + 1] + 1e-30)
        if sizes[i] > middle:
            strong += turn
        else:
            weak, count, level = weak + turn, count + 1, level + math.log(sizes[i] + 1e-15)
    if count < 16 or math.exp(2 * level / count) < max(3 * channel.noise, middle**2 / 100):
        return False
    apart = weak * strong.conjugate()
    shift = abs(math.atan2(apart.imag, apart.real)) / (2 * math.pi)
    return shift > 0.3 * channel.core_width


@inner
def strongest_stretch(sizes: Track, most: int) -> int:
    """Where `most` samples begin that fade least. If all are alike, they are those in the middle."""
    middle = max(0, len(sizes) - most) // 2
    if middle < _BLOCK:
        return middle
    running = np.zeros(len(sizes) // _BLOCK + 1)
    for block in range(len(running) - 1):
        level = mean_of(sizes[block * _BLOCK : (block + 1) * _BLOCK])
        running[block + 1] = running[block] + math.log(level + 1e-9)
    span, first = most // _BLOCK, middle
    best = running[middle // _BLOCK + span] - running[middle // _BLOCK] + 0.1 * span
    for block in range(len(running) - span):
        if running[block + span] - running[block] > best:
            best, first = running[block + span] - running[block], block * _BLOCK
    return first


@inner
def read_on_off(sizes: Track, envelope: Keying) -> Modulation:
    """OOK, with the rate of its shortest element and its shortest pause, if the edges show them."""
    element, fit = read_element(sizes, envelope)
    # Without a clock to confirm it, the shortest run of a noisy envelope may be the noise's own.
    is_clear = envelope.separation > 0.8
    rate = 1 / element if fit or is_clear else 0.0
    return finding(OOK, rate, 1, np.nan, shortest_pause(envelope) if rate and is_clear else 0.0)


@inner
def read_faint_on_off(sizes: Track, channel: Channel, transforms: Transforms) -> Modulation:
    """OOK whose single pulses are lost in the noise may still show its clock."""
    steps = np.empty(len(sizes) - 2, np.float32)
    for i in range(len(steps)):
        steps[i] = (sizes[i + 2] - sizes[i]) * (sizes[i + 2] - sizes[i])
    spectrum = spectrum_of_track(steps, transforms)
    rate, evidence = fundamental(spectrum, channel.bandwidth / 4, channel.bandwidth)
    return finding(OOK, rate if evidence > CLEAR else 0.0, 1)
