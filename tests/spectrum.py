"""A wide range of spectrum with its traffic, as a dongle hears it, and a listener that sweeps it."""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cache, lru_cache

import numpy as np

import rtl_tcp_server as rtl
from gr_rogue.pipelines.sweeping import SweepStream
from gr_rogue.pipelines.tuning import Tuning
from gr_rogue.radio.devices.scanner import Timeline
from gr_rogue.radio.devices.settings import Span
from gr_rogue.radio.sweeping.tour import plan_tours
from rtl_tcp_session import Session

START = 1_798_761_600.0
#: The antenna's noise in each hertz at a gain of 0, in dBFS.
NOISE_DB_HZ = -128.0
WIDTHS_HZ = {"cw": 200.0, "fm": 6e3, "fsk": 9e3, "ook": 8e3}
_TABLE = 2**20


@dataclass
class Transmitter:
    """Its SNR is in 6 kHz, or in its own width if that is more. With no `starts` it is always on."""

    hz: float
    snr_db: float
    keying: str = "cw"
    width_hz: float = 0.0
    #: The start and end of each transmission, and by how many decibels it is louder than usual.
    starts: list | None = None
    ends: list | None = None
    extra_db: list | None = None
    #: How far its power swings over minutes.
    fading_db: float = 0.0

    def __post_init__(self):
        self.width_hz = self.width_hz or WIDTHS_HZ[self.keying]

    def heard(self, start, end):
        """Yield when it is on within a stretch, and its power at a gain of 0."""
        phase = start / (40 + self.hz % 170) + self.hz
        power_db = NOISE_DB_HZ + 10 * np.log10(max(self.width_hz, 6e3)) + self.snr_db
        power_db += self.fading_db * (np.sin(phase) + np.sin(phase / 37)) / 2
        if self.starts is None:
            yield start, end, power_db
            return
        place = bisect_left(self.ends, start)
        while place < len(self.starts) and self.starts[place] < end:
            extra_db = self.extra_db[place] if self.extra_db else 0.0
            yield max(self.starts[place], start), min(self.ends[place], end), power_db + extra_db
            place += 1


def beacon(hz, snr_db, keying, *, start, on_s, period_s, end):
    starts = np.arange(start, end, period_s)
    return Transmitter(hz, snr_db, keying, starts=starts.tolist(), ends=(starts + on_s).tolist())


@cache
def _baseband(keying, samp_rate):
    rng, times = np.random.default_rng(3), np.arange(_TABLE) / samp_rate
    bits = rng.integers(2, size=4096)
    if keying == "ook":
        return bits[(times * 2000).astype(int) % 4096].astype(np.complex64) * np.float32(2**0.5)
    speech = np.sin(2 * np.pi * 380 * times) * np.sin(np.pi * np.arange(_TABLE) / _TABLE * 3)
    shift_hz = {
        "cw": 0 * times,
        "fm": 2500 * speech,
        "fsk": 4800 * (bits[(times * 4800).astype(int) % 4096] - 0.5),
    }
    return np.exp(2j * np.pi * np.cumsum(shift_hz[keying] - shift_hz[keying].mean()) / samp_rate).astype(
        np.complex64
    )


@lru_cache(maxsize=64)
def _noise_between(low, high, count=2**17):
    """Noise of unit density between two shares of the sample rate."""
    frequencies = np.fft.fftfreq(count)
    lines = np.random.default_rng(4).standard_normal(2 * count).view(complex) * (count / 2) ** 0.5
    return np.fft.ifft(lines * ((low < frequencies) & (frequencies < high))).astype(np.complex64)


def _stretch(table, first, count):
    first %= len(table)
    return (
        table[first : first + count]
        if first + count <= len(table)
        else np.resize(np.roll(table, -first), count)
    )


def _turning(cycles, first, count):
    coarse, fine = (
        np.exp(2j * np.pi * cycles * it) for it in (first + np.arange(0, count, 512), np.arange(512))
    )
    return np.outer(coarse.astype(np.complex64), fine.astype(np.complex64)).ravel()[:count]


@dataclass
class Spectrum:
    """A signal for `rtl_tcp_server`, with a dongle's DC offset, images, crystal and clipping."""

    transmitters: list[Transmitter]
    ppm: float = 0.0
    #: How far the crystal wanders in a day.
    drift_ppm: float = 0.0
    epoch: float = 0.0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(5))

    def within(self, center_hz, samp_rate, start):
        """Yield each transmitter in a band, and its offset there."""
        tuned_hz = center_hz * (1 + 1e-6 * (self.ppm + self.drift_ppm * np.sin(2 * np.pi * start / 86400)))
        for it in self.transmitters:
            if abs(it.hz - tuned_hz) < (samp_rate + it.width_hz) / 2:
                yield it, it.hz - tuned_hz

    def __call__(self, dongle, start, count):
        rate, start = dongle.samp_rate, start - self.epoch
        noise = (rate * 10 ** ((NOISE_DB_HZ + dongle.gain_db) / 10) + 10**-5.5) ** 0.5
        samples = np.float32(noise) * _stretch(rtl.unit_noise(), self.rng.integers(2**19), count)
        for it, offset_hz in self.within(dongle.center_hz, rate, start):
            for on, off, power_db in it.heard(start, start + count / rate):
                part = samples[round((on - start) * rate) : round((off - start) * rate)]
                amplitude, first = np.float32(10 ** ((power_db + dongle.gain_db) / 20)), round(on * rate)
                if it.keying == "wide":
                    low, high = (round((offset_hz + side * it.width_hz / 2) / rate, 3) for side in (-1, 1))
                    wave = _stretch(_noise_between(max(low, -1), min(high, 1)), first, len(part))
                    part += amplitude * np.float32((rate / it.width_hz) ** 0.5) * wave
                else:
                    wave = _stretch(_baseband(it.keying, rate), first, len(part))
                    part += amplitude * wave * _turning(round(offset_hz) / rate, first, len(part))
        samples.imag *= 1.03
        return rtl.to_bytes(samples + np.complex64(0.004 + 0.002j))


class Sweep:
    """The product's radio and listener, on simulated time."""

    def __init__(self, spectrum, low_hz, high_hz, **given):
        ranges = (Span(low_hz, high_hz),)
        [self.tour] = plan_tours([ranges])
        self.session = Session(spectrum, plan=self.tour, ranges_hz=ranges, **given)
        self._timeline = Timeline()
        self._stream = SweepStream(
            self.tour, name="roof", position=None, on_burst=None, tuning=Tuning(), false_bursts_per_min=0.2
        )

    def until(self, end):
        """Return the reports up to a time."""
        reports = []
        for chunk in self.session.until(end):
            if self._timeline.follow(chunk) == "break":
                tuning = {"samp_rate": chunk.samp_rate, "center_hz": chunk.center_hz, "cut_db": chunk.cut_db}
                reports += self._stream.retune(tuning | {"time": START + chunk.time})
            reports += self._stream.push(chunk.samples)
        return reports
