"""Tells a train of packets from on-off keying.

Both switch on and off, and the detector bridges the pauses of both. But a pulse of OOK is a bare carrier,
while a packet is modulated, and each packet is a burst of its own.
"""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.radio.burst import Burst
from gr_rogue.radio.fourier import fast_size, transform
from gr_rogue.radio.measurement.keying import Keying, read_keying
from gr_rogue.radio.measurement.occupancy import amplitudes, occupied_band, running_power

#: The least product of a packet's length and bandwidth. That of a bare pulse is about 1.
_LEAST_SYMBOLS = 16
#: Cheap oscillators sweep as they start, so short pulses can be wide too.
_SHORTEST_PACKET_S = 0.0025
_SHORTEST_PAUSE_S = 0.005
#: Below this, noise itself makes pauses.
_LEAST_SNR = 6.0


def packets_in(
    samples: NDArray[np.complex64], envelope: Keying, *, samp_rate: float, noise: float
) -> NDArray[np.float64] | None:
    """The start and stop of each time that the `envelope` is on, if those are packets rather than pulses."""
    edges = envelope.edges if envelope.rises_first else np.concatenate(([0.0], envelope.edges))
    spans = (np.append(edges, len(samples)) if len(edges) % 2 else edges).reshape(-1, 2)
    lengths = spans[:, 1] - spans[:, 0]
    if not len(spans) or lengths[lengths > _SHORTEST_PACKET_S * samp_rate].sum() < 0.7 * lengths.sum():
        return None
    start, stop = spans[lengths.argmax()].astype(int).tolist()
    size = fast_size(stop - start)
    running = running_power(transform(samples[start:stop], size), size // 2, noise * (stop - start))
    low, high = occupied_band(running, 0, size, 0.7)
    return spans if (high - low) * (stop - start) / size > _LEAST_SYMBOLS else None


def split_packets(burst: Burst) -> list[Burst]:
    """A burst for each packet, if this one is a train of them."""
    noise = burst.noise_power or 1.0
    samples = burst.samples / np.float32(math.sqrt(noise))
    envelope = read_keying(amplitudes(samples)[0])
    if not envelope.switches_off(1.0) or envelope.high**2 < _LEAST_SNR:
        return [burst]
    spans = packets_in(samples, envelope, samp_rate=burst.samp_rate, noise=1.0)
    if spans is None:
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
