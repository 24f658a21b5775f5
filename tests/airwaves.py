"""Noise with known bursts in it, for the tests of detection and measurement."""

from typing import NamedTuple

import numpy as np

from gr_rogue.radio.listener import Listener
from gr_rogue.records import Observation
from gr_rogue.simulation.impairments import through_paths
from gr_rogue.simulation.waveforms import synthesize

NOISE_POWER = 1e-4
START_TIME = 1_700_000_000.0
CENTER_HZ = 434e6


class Truth(NamedTuple):
    time: float
    duration_s: float
    carrier_hz: float
    bandwidth_hz: float
    power_db: float

    def matches(self, observation):
        """Whether the observation is of this burst, and of the whole of it."""
        slack_s = max(0.1 * self.duration_s, 0.001)
        return (
            abs(observation.time - self.time) < slack_s
            and abs(observation.duration_s - self.duration_s) < 2 * slack_s
            and abs(observation.carrier_hz - self.carrier_hz) < max(self.bandwidth_hz / 4, 500)
        )


class Air:
    def __init__(self, seconds, samp_rate=250e3, seed=0, noise_power=NOISE_POWER):
        self.samp_rate, self.rng = samp_rate, np.random.default_rng(seed)
        white = self.rng.standard_normal(2 * round(seconds * samp_rate), np.float32).view(np.complex64)
        self.samples = white * np.float32(np.sqrt(noise_power / 2))

    def send(
        self, waveform="gfsk", *, at, snr_db=20, offset_hz=30e3, rate=4800, width=1.5, seconds=0.05, **paths
    ):
        """Add a burst whose bandwidth is `width` times its symbol rate. It may come over `paths`."""
        signal = synthesize(
            waveform,
            samp_rate=self.samp_rate,
            symbol_rate=rate,
            bandwidth_hz=width * rate,
            duration_s=seconds,
            offset_hz=offset_hz,
            rng=self.rng,
        )
        power = 10 ** (snr_db / 10) * NOISE_POWER * signal.bandwidth_hz / self.samp_rate
        samples = signal.samples
        if paths:
            paths = {"delay_spread_s": 0, "doppler_hz": 0} | paths
            samples = through_paths(samples, samp_rate=self.samp_rate, rng=self.rng, **paths)
        self.add(samples * np.sqrt(power), round(at * self.samp_rate) - signal.lead)
        carrier_hz = CENTER_HZ + offset_hz
        return Truth(
            START_TIME + at, signal.duration_s, carrier_hz, signal.bandwidth_hz, 10 * np.log10(power)
        )

    def send_ofdm(self, *, at, seconds, rate, **settings):
        """Like `send`, but quicker: the same 300 symbols go out again and again."""
        part = Air(min(seconds, 300 / rate), self.samp_rate, seed=self.rng.integers(2**32), noise_power=0)
        truth = part.send("ofdm", at=0, seconds=len(part.samples) / self.samp_rate, rate=rate, **settings)
        self.add(np.resize(part.samples, round(seconds * self.samp_rate)), round(at * self.samp_rate))
        return truth._replace(time=START_TIME + at, duration_s=seconds)

    def tone(self, offset_hz, *, start=0.0, stop=np.inf, amplitude=0.02):
        times = np.arange(len(self.samples)) / self.samp_rate
        self.add(amplitude * np.exp(2j * np.pi * offset_hz * times) * ((start <= times) & (times < stop)), 0)

    def add(self, wave, first):
        wave = wave[max(0, -first) : len(self.samples) - first]
        self.samples[max(0, first) :][: len(wave)] += wave

    def listener(self, **options):
        return Listener(
            name="north", samp_rate=self.samp_rate, center_hz=CENTER_HZ, start_time=START_TIME, **options
        )

    def reports(self, **options):
        listener = self.listener(**options)
        return listener.push(self.samples) + listener.flush()

    def heard(self, **options):
        return observations(self.reports(**options))


def observations(reports):
    return sorted((report for report in reports if isinstance(report, Observation)), key=lambda o: o.time)


def assert_one_each(truths, heard):
    assert [sum(map(truth.matches, heard)) for truth in truths] == [1] * len(truths), heard
    assert len(heard) == len(truths), heard
