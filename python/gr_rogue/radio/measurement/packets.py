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
