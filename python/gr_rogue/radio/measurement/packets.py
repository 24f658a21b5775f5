"""Tells a train of packets from on-off keying.

Both switch on and off, and the detector bridges the pauses of both. But a pulse of OOK is a bare carrier,
while a packet is modulated, and each packet is a burst of its own.
"""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.jit import compiled, inner
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.fourier import Transforms, fast_size, transform, transforms_up_to
from gr_rogue.radio.measurement.envelope import has_sharp_edges
from gr_rogue.radio.measurement.findings import Samples
from gr_rogue.radio.measurement.keying import Keying, read_keying, switches_off
from gr_rogue.radio.measurement.occupancy import amplitudes, occupied_band, running_power

_MOST_SAMPLES = 16384
#: The least product of a packet's length and bandwidth. That of a bare pulse is about 1.
_LEAST_SYMBOLS = 16
#: Cheap oscillators sweep as they start, so short pulses can be wide too.
_SHORTEST_PACKET_S = 0.0025
_SHORTEST_PAUSE_S = 0.005
#: Below this, noise itself makes pauses.
_LEAST_SNR = 6.0
#: A brief packet spreads most of its power over at least this width. Ten times that needs fewer symbols.
LEAST_PACKET_HZ = 30e3
_LEAST_BRIEF_SYMBOLS, _LEAST_WIDE_SYMBOLS = 24, 8
#: A click is wide too, but shorter than this.
_SHORTEST_BRIEF_S = 30e-6
_BRIEF_SAMPLES = 2048


@inner
def on_spans(envelope: Keying, count: int) -> NDArray[np.float64]:
    """The start and stop of each time that the envelope of `count` samples is on."""
    first = 0 if envelope.rises_first else 1
    edges = np.full((first + len(envelope.edges) + 1) // 2 * 2, float(count))
    for i in range(first + len(envelope.edges)):
        edges[i] = envelope.edges[i - first] if i >= first else 0.0
    return edges.reshape(len(edges) // 2, 2)


@inner
def longest_packet(
    samples: Samples, spans: NDArray[np.float64], samp_rate: float, noise: float, transforms: Transforms
) -> tuple[int, int]:
    """The start and stop of the longest of the `spans`, if those are packets; or 0 and 0 for pulses."""
    start = stop = 0
    on = in_packets = 0.0
    for i in range(len(spans)):
        length = spans[i, 1] - spans[i, 0]
        on += length
        in_packets += length if length > _SHORTEST_PACKET_S * samp_rate else 0.0
        if length > stop - start:
            start, stop = int(spans[i, 0]), int(spans[i, 1])
    if stop <= start or in_packets < 0.7 * on:
        return 0, 0
    part = samples[start : min(stop, start + _MOST_SAMPLES)]
    size = fast_size(len(part))
    running = running_power(transform(part, size, transforms), size // 2, noise * len(part))
    low, high = occupied_band(running, 0, size, 0.7)
    return (start, stop) if (high - low) * len(part) / size > _LEAST_SYMBOLS else (0, 0)


@compiled
def _packets(samples: Samples, samp_rate: float, transforms: Transforms) -> NDArray[np.float64]:
    """The spans of the packets among samples whose noise has a power of 1. There are none in OOK."""
    sizes = amplitudes(samples)[0]
    envelope = read_keying(sizes, np.bool_(False))
    spans = on_spans(envelope, len(samples))
    keyed = switches_off(envelope, 1.0) and has_sharp_edges(sizes, envelope, samp_rate)
    if (
        keyed
        and envelope.high**2 > _LEAST_SNR
        and longest_packet(samples, spans, samp_rate, 1.0, transforms)[1]
    ):
        return spans
    return spans[:0]


@compiled
def _spread(
    samples: Samples, noise: float, points: Samples, result: Samples, plans: NDArray[np.int64]
) -> tuple[float, float]:
    """The length that holds most of the power, in samples; and the least share of the spectrum that does."""
    running = np.zeros(len(samples) + 1)
    for i in range(len(samples)):
        running[i + 1] = running[i] + samples[i].real ** 2 + samples[i].imag ** 2 - noise
    first, last = occupied_band(running, 0, len(samples), 0.9)
    size = fast_size(len(samples))
    spectrum = transform(samples, size, Transforms(points, result, plans))
    # Sorting the bins by their octave above the noise is close enough.
    powers, counts, total = np.zeros(128), np.zeros(128), 0.0
    for value in spectrum:
        level = np.float32((value.real * value.real + value.imag * value.imag) / (noise * len(samples)))
        if level > 2:
            octave = min((level.view(np.int32) >> 23) - 127, 127)
            powers[octave], counts[octave], total = (
                powers[octave] + level,
                counts[octave] + 1,
                total + float(level),
            )
    left, bins = 0.8 * total, 0.0
    for octave in range(127, -1, -1):
        if powers[octave] and left > 0:
            bins, left = bins + counts[octave] * min(left / powers[octave], 1.0), left - powers[octave]
    return float(last - first), bins / size


def is_packet(burst: Burst) -> bool:
    """Whether a brief burst is modulated, and so is more than a click or one pulse of a longer train."""
    samples = burst.samples[:_BRIEF_SAMPLES]
    length, width = _spread(samples, float(burst.noise_power or 1.0), *transforms_up_to(_MOST_SAMPLES))
    width_hz = width * burst.samp_rate
    needed = _LEAST_WIDE_SYMBOLS if width_hz > 10 * LEAST_PACKET_HZ else _LEAST_BRIEF_SYMBOLS
    # Clipping spreads even a bare pulse.
    needed *= 4 if burst.clipped else 1
    return (
        width_hz > LEAST_PACKET_HZ
        and length * width > needed
        and length > _SHORTEST_BRIEF_S * burst.samp_rate
    )


def split_packets(burst: Burst) -> list[Burst]:
    """A burst for each packet, if this one is a train of them."""
    samples = burst.samples / np.float32(math.sqrt(burst.noise_power or 1.0))
    spans = _packets(samples, float(burst.samp_rate), transforms_up_to(_MOST_SAMPLES))
    if not len(spans):
        return [burst]
    margin = int(_SHORTEST_PAUSE_S / 2 * burst.samp_rate)
    parted = np.flatnonzero(spans[1:, 0] - spans[:-1, 1] > 2 * margin)
    starts = [0, *(spans[parted + 1, 0].astype(int) - margin).tolist()]
    stops = [*(spans[parted, 1].astype(int) + margin).tolist(), len(samples)]
    at_ends = spans[0, 0] < margin / 2, spans[-1, 1] > len(samples) - margin / 2
    return [
        replace(
            burst,
            samples=burst.samples[start:stop],
            time=burst.time + start / burst.samp_rate,
            cut_short=burst.cut_short
            and bool((at_ends[0] and not start) or (at_ends[1] and stop == len(samples))),
        )
        for start, stop in zip(starts, stops, strict=True)
    ]
