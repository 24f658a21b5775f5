"""What one of a town's listeners would sample."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.records import Observation
from gr_rogue.simulation.impairments import through_paths, with_image
from gr_rogue.simulation.observations import FAMILIES, is_lasting
from gr_rogue.simulation.population import random_stream
from gr_rogue.simulation.town import Town
from gr_rogue.simulation.waveforms import synthesize

_CHUNK_SAMPLES = 2**18
# No detector finds a burst this far under the noise in its own band, so it is not drawn.
_NEGLIGIBLE_SNR_DB = -15.0
_DC_OVER_NOISE_DB = -10.0


class Rendered(NamedTuple):
    """A stretch of one listener's samples."""

    #: Full scale is 1, and nothing is clipped yet.
    samples: NDArray[np.complex64]
    #: What a perfect detector would report, by this listener's clock and crystal, with the true
    #: `emitter`. Each burst comes once, no later than its first sample.
    bursts: list[Observation]
    share_done: float


def sample_count(town: Town) -> int:
    """How many samples each listener takes."""
    return round(town.scenario.duration_s * town.scenario.samp_rate)


def render(town: Town, listener: int = 0) -> Iterator[Rendered]:
    """Yield the samples of ``town.listeners[listener]``, with its noise and its DC line.

    The first is taken when the listener's clock shows ``town.clock_time(listener, 0)``.
    """
    total = sample_count(town)
    rng = random_stream(town.scenario, "noise", listener)
    noise_db = town.noise_db(town.scenario.samp_rate)[listener]
    dc = np.complex64(10 ** ((noise_db + _DC_OVER_NOISE_DB) / 20) * np.exp(2j * np.pi * rng.random()))
    coming = _bursts(town, listener)
    ahead = next(coming, None)
    sounding: list[tuple[int, NDArray[np.complex64]]] = []
    for start in range(0, total, _CHUNK_SAMPLES):
        end = min(start + _CHUNK_SAMPLES, total)
        bursts = []
        # Bursts come in order of their starts, but their filters' rises come earlier: look ahead.
        while ahead and ahead[0] < end + _CHUNK_SAMPLES:
            sounding.append(ahead[:2])
            bursts.append(ahead[2])
            ahead = next(coming, None)
        samples = rng.standard_normal(2 * (end - start), np.float32).view(np.complex64)
        samples *= np.float32(10 ** (noise_db / 20) / math.sqrt(2))
        samples += dc
        for first, signal in sounding:
            part = signal[max(start - first, 0) : max(end - first, 0)]
            samples[max(first - start, 0) :][: len(part)] += part
        sounding = [(first, signal) for first, signal in sounding if first + len(signal) > end]
        if town.scenario.image_db is not None:
            samples = with_image(samples, town.scenario.image_db)
        yield Rendered(samples, bursts, end / total)


def _bursts(town: Town, listener: int) -> Iterator[tuple[int, NDArray[np.complex64], Observation]]:
    """Yield each burst's first sample's number, its samples and its truth."""
    scenario, receiver = town.scenario, town.listeners[listener]
    density_db = town.noise_db(1)[listener]
    for part in town.slices():
        rows = zip(part.transmissions.tolist(), part.power_db[:, listener].tolist(), strict=True)
        for number, ((who, start_s, duration_s, carrier_hz, bandwidth_hz), power_db) in enumerate(rows):
            if power_db - density_db - 10 * math.log10(bandwidth_hz) < _NEGLIGIBLE_SNR_DB:
                continue
            emitter = town.emitters[who]
            carrier_hz *= 1 + 1e-6 * receiver.frequency_error_ppm
            signal = synthesize(
                emitter.waveform,
                samp_rate=scenario.samp_rate,
                symbol_rate=emitter.symbol_rate,
                bandwidth_hz=bandwidth_hz,
                duration_s=duration_s,
                offset_hz=carrier_hz - scenario.center_hz,
                rng=random_stream(scenario, "content", part.number, number),
            )
            samples = signal.samples
            if scenario.delay_spread_s or scenario.doppler_hz:
                samples = through_paths(
                    samples,
                    samp_rate=scenario.samp_rate,
                    delay_spread_s=scenario.delay_spread_s,
                    doppler_hz=scenario.doppler_hz,
                    rng=random_stream(scenario, "paths", listener, part.number, number),
                )
            first = round(start_s * (1 + 1e-6 * receiver.clock_drift_ppm) * scenario.samp_rate)
            family, bits = FAMILIES[emitter.waveform]
            keyed = not math.isnan(bits)
            truth = Observation(
                listener=receiver.name,
                time=float(town.clock_time(listener, start_s)),
                duration_s=signal.duration_s,
                carrier_hz=carrier_hz,
                bandwidth_hz=signal.bandwidth_hz,
                symbol_rate=emitter.symbol_rate if keyed else None,
                bitrate=emitter.symbol_rate * bits if keyed else None,
                length_bits=round(emitter.symbol_rate * bits * signal.duration_s) if keyed else None,
                modulation=family,
                power_db=power_db,
                snr_db=float(power_db - density_db - 10 * math.log10(signal.bandwidth_hz)),
                continuous=is_lasting(emitter),
                emitter=emitter.name,
            )
            yield first - signal.lead, samples * np.float32(10 ** (power_db / 20)), truth
