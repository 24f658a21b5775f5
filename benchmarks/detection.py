"""The tables of docs/detection.md: python benchmarks/detection.py [TABLE...] [--seed N]

The tables are example, captures, sensitivity, names, lasting and crowd. The first also draws the page's
picture. `captures` reads real recordings from the folder that GR_ROGUE_DATA names, and is left out without
one. The others are simulated.
"""

import argparse
import csv
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gr_rogue.radio.listener import Listener
from gr_rogue.radio.recordings import open_recording
from gr_rogue.records import Observation
from gr_rogue.simulation.impairments import through_paths, with_image
from gr_rogue.simulation.observations import FAMILIES
from gr_rogue.simulation.waveforms import synthesize

NOISE = 1e-4
PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "detection.png"


class Radio(NamedTuple):
    waveform: str
    symbol_rate: float
    bandwidth_hz: float
    duration_s: float


class Sent(NamedTuple):
    radio: Radio
    time: float
    carrier_hz: float


def hear(samples, samp_rate):
    listener = Listener(name="bench", samp_rate=samp_rate)
    reports = listener.push(samples) + listener.flush()
    return sorted((it for it in reports if isinstance(it, Observation)), key=lambda it: it.time)


def overlap_s(heard, start, stop):
    return max(0.0, min(stop, heard.time + heard.duration_s) - max(start, heard.time))


class Scene:
    """White noise, to which bursts are added at an SNR within their own 99% bandwidth."""

    def __init__(self, rng, samp_rate, seconds):
        self.rng, self.samp_rate, self.sent = rng, samp_rate, []
        self.samples = rng.standard_normal(2 * round(seconds * samp_rate), np.float32).view(np.complex64)
        self.samples *= np.float32((NOISE / 2) ** 0.5)

    def send(self, radio, at, carrier_hz, snr_db, **paths):
        settings = radio._asdict() | {"samp_rate": self.samp_rate, "offset_hz": carrier_hz, "rng": self.rng}
        signal = synthesize(**settings)
        wave = signal.samples * (10 ** (snr_db / 10) * NOISE * signal.bandwidth_hz / self.samp_rate) ** 0.5
        if paths:
            wave = through_paths(wave, samp_rate=self.samp_rate, rng=self.rng, **paths)
        self.samples[round(at * self.samp_rate) - signal.lead :][: len(wave)] += wave
        reached = radio._replace(bandwidth_hz=signal.bandwidth_hz, duration_s=signal.duration_s)
        self.sent.append(Sent(reached, at, carrier_hz))

    def matches(self, heard):
        """For each burst, the longest report in its band, or None."""

        def longest(sent):
            span, reach = (sent.time, sent.time + sent.radio.duration_s), sent.radio.bandwidth_hz / 2 + 1e3
            rivals = [
                one
                for one in heard
                if overlap_s(one, *span) and abs(one.carrier_hz - sent.carrier_hz) < reach
            ]
            return max(rivals, key=lambda one: overlap_s(one, *span), default=None)

        return [(sent, longest(sent)) for sent in self.sent]


def series(rng, samp_rate, radios, snr_db, **paths):
    starts = 0.5 + np.cumsum([0] + [radio.duration_s + 0.07 for radio in radios])
    scene = Scene(rng, samp_rate, starts[-1] + 0.1)
    for radio, at in zip(radios, starts, strict=False):
        scene.send(radio, at, rng.uniform(-1, 1) * (0.45 * samp_rate - radio.bandwidth_hz), snr_db, **paths)
    return scene.matches(hear(scene.samples, samp_rate))


def is_whole(sent, heard):
    stop = sent.time + sent.radio.duration_s
    return bool(heard) and overlap_s(heard, sent.time, stop) > 0.7 * max(
        sent.radio.duration_s, heard.duration_s
    )


def error(sent, heard, field):
    value = heard and getattr(heard, field)
    return abs(value / getattr(sent.radio, field) - 1) if value else np.inf


def example(rng):
    scene = Scene(rng, 250e3, 1.3)
    scene.send(Radio("4fsk", 4800, 10e3, 1.28), 0.002, 95e3, 35)
    for at in (0.35, 0.42, 0.49):
        scene.send(Radio("pwm", 2500, 8e3, 0.05), at, 45e3, 22)
    scene.send(Radio("fsk", 2000, 50e3, 0.12), 0.45, -40e3, 15)
    scene.send(Radio("gfsk", 9600, 11e3, 0.1), 0.68, 20e3, 3)
    scene.send(Radio("chirp", 61, 31.25e3, 0.2), 0.85, -35e3, 15)
    scene.send(Radio("qpsk", 100e3, 120e3, 0.001), 1.14, 0, 20)
    samples = with_image(scene.samples[2500:-7500], 25)
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.specgram(samples, NFFT=256, Fs=250e3, cmap="Greys", vmin=-94, vmax=-68)
    axes.set(xlabel="Seconds", ylabel="kHz from the centre", yticks=np.arange(-100e3, 101e3, 50e3))
    axes.yaxis.set_major_formatter(lambda hz, _: f"{hz / 1e3:.0f}")
    print("| | time | duration_s | carrier_hz | bandwidth_hz | modulation | symbol_rate | snr_db |")
    for number, one in enumerate(hear(samples, 250e3), 1):
        left, low = one.time - 0.006, one.carrier_hz - one.bandwidth_hz / 2 - 3e3
        size = one.duration_s + 0.012, one.bandwidth_hz + 6e3
        axes.add_patch(Rectangle((left, low), *size, fill=False, color="tab:red"))
        axes.text(
            max(left - 0.02, 0.005),
            low + size[1] + (-9e3 if left > 0 else 2e3),
            number,
            color="tab:red",
            weight="bold",
        )
        rate = f"{one.symbol_rate:,.0f}" if one.symbol_rate else ""
        print(
            f"| {number} | {one.time:.3f} | {one.duration_s:.3f} | {one.carrier_hz:,.0f} |",
            f"{one.bandwidth_hz:,.0f} | `{one.modulation}` | {rate} | {one.snr_db:.0f} |",
        )
    figure.savefig(PICTURE, dpi=100)


def sensitivity(rng):
    def packet(waveform, width):
        rate = 1e3 * 100 ** rng.random()
        return Radio(waveform, rate, width * rate, max(40 / rate, 0.005 * 30 ** rng.random()))

    kinds = [("ook", 3), ("fsk", 3), ("gfsk", 1.3), ("bpsk", 1.2), ("qpsk", 1.2)] * 30
    print("| SNR | Found | Found whole | Symbol rate within 2% | Median error of duration | of bandwidth |")
    for snr_db in (2, 4, 10, 20):
        pairs = series(rng, 1e6, [packet(*kind) for kind in kinds], snr_db)
        shares = np.mean(
            [(bool(pair[1]), is_whole(*pair), error(*pair, "symbol_rate") < 0.02) for pair in pairs], 0
        )
        errors = [
            np.median([error(*pair, field) for pair in pairs]) for field in ("duration_s", "bandwidth_hz")
        ]
        print(
            f"| {snr_db} dB |", *(f"{share:.0%} |" for share in shares), *(f"{size:.2%} |" for size in errors)
        )
    print("False bursts in a minute of noise:", len(hear(Scene(rng, 1e6, 60).samples, 1e6)))


def names(rng):
    radios = {
        "OOK, 2 kBd": Radio("pwm", 2e3, 10e3, 0.1),
        "GFSK, 10 kBd": Radio("gfsk", 10e3, 11e3, 0.08),
        "4FSK, 4.8 kBd": Radio("4fsk", 4800, 10e3, 0.08),
        "QPSK, 10 kBd": Radio("qpsk", 10e3, 12e3, 0.08),
        "8PSK, 10 kBd": Radio("8psk", 10e3, 12e3, 0.08),
        "Chirps, 31 kHz": Radio("chirp", 244, 31.25e3, 0.15),
        "OFDM, 32 kHz": Radio("ofdm", 500, 32e3, 0.1),
        "Speech on FM": Radio("voice", 3000, 7.5e3, 1.0),
    }
    print("| Right / wrong | 10 dB | 25 dB | 25 dB, echoes and fading |")
    for label, radio in radios.items():
        (family, bits), cells = FAMILIES[radio.waveform], []
        for snr_db, paths in ((10, {}), (25, {}), (25, {"delay_spread_s": 3e-6, "doppler_hz": 4})):
            heard = [one for _, one in series(rng, 125e3, [radio] * 50, snr_db, **paths) if one]
            named = [one for one in heard if one.modulation != "unknown"]
            wrong = sum(
                one.modulation != family
                or abs((one.symbol_rate or radio.symbol_rate) / radio.symbol_rate - 1) > 0.05
                or bool(one.bitrate and round(one.bitrate / one.symbol_rate) != bits)
                for one in named
            )
            cells.append(f"{(len(named) - wrong) / 50:.0%} / {wrong / 50:.0%} |")
        print(f"| {label} |", *cells)


def lasting(rng):
    """4.8 kBd GFSK that is on for 8 s, from the start in half of the runs and from 1 s in the others."""
    radio, station = Radio("gfsk", 4800, 6e3, 7.9), Radio("gfsk", 9600, 11e3, 8.9)
    cases = {
        "At 3 dB": {"snr_db": 3},
        "At 6 dB": {"snr_db": 6},
        "At 25 dB, fading at 2 Hz": {"snr_db": 25, "paths": {"delay_spread_s": 3e-6, "doppler_hz": 2}},
        "At 12 dB, beside a station at 55 dB and its image": {"snr_db": 12, "station_db": 55},
        "At 20 dB, after a cut in gain that ends clipping": {"snr_db": 20, "station_db": 56, "cut_db": 20},
    }

    def run(at, snr_db, paths=None, station_db=None, cut_db=0):
        scene, carrier_hz = Scene(rng, 100e3, 9), rng.uniform(5e3, 15e3)
        scene.send(radio, at, carrier_hz, snr_db, **paths or {})
        if station_db:
            scene.send(station, 0.002, -32e3, station_db)
        samples, since = with_image(scene.samples[1000:], 30), at
        if cut_db:
            samples[200_000:] /= 10 ** (cut_db / 20)
            samples, since = samples.view(np.float32).clip(-1, 1).view(np.complex64), 2
        heard = [one for one in hear(samples, 100e3) if one.time + one.duration_s > since + 0.5]
        ours = [one for one in heard if abs(one.carrier_hz - carrier_hz) < 3e3]
        others = sum(abs(one.carrier_hz + 32e3) > 5e3 for one in heard) - len(ours)
        return sum(overlap_s(one, since, at + 7.89) for one in ours) / (at + 7.89 - since), others

    print("| Signal | Time covered | Other reports in 10 runs |")
    for label, case in cases.items():
        covered, others = np.transpose([run(at, **case) for at in (0.003, 1) * 5])
        print(f"| {label} | {covered.mean():.0%} | {others.sum():.0f} |")


def crowd(rng):
    wide_packets(rng)
    for per_s in (50, 200):
        narrow_packets(rng, per_s)


def narrow_packets(rng, per_s):
    """Packets at 12 to 35 dB at any time and carrier, except on top of each other."""
    scene = Scene(rng, 2.4e6, 0.6 + 400 / per_s)
    for at in np.sort(rng.uniform(0.5, 0.5 + 400 / per_s, 400)):
        carrier_hz = rng.uniform(-1.05e6, 1.05e6)
        on = [sent for sent in scene.sent if sent.time + sent.radio.duration_s > at - 0.001]
        if all(abs(sent.carrier_hz - carrier_hz) > 130e3 for sent in on):
            scene.send(
                Radio("gfsk", 75e3, 85e3, rng.uniform(0.002, 0.01)), at, carrier_hz, rng.uniform(12, 35)
            )
    whole = np.mean([is_whole(*pair) for pair in scene.matches(hear(scene.samples, 2.4e6))])
    print(f"| GFSK, 85 kHz, 2 to 10 ms | {per_s} a second in 2.4 MHz | {whole:.0%} |")


def wide_packets(rng):
    """Brief packets at 12 to 25 dB that follow each other at random, each after at least 100 µs."""
    radios = {
        "OFDM, 16 MHz, 200 µs": Radio("ofdm", 250e3, 16e6, 200e-6),
        "GFSK, 1 MHz, 366 µs": Radio("gfsk", 1e6, 1e6, 366e-6),
        "GFSK, 260 kHz, 1 ms": Radio("gfsk", 250e3, 260e3, 1e-3),
        "QPSK, 2.4 MHz, 50 µs": Radio("qpsk", 2e6, 2.4e6, 50e-6),
    }
    scene, at, labels = Scene(rng, 20e6, 1.0), 0.25, []
    while at < 0.99:
        labels.append(rng.choice(list(radios)))
        radio = radios[labels[-1]]
        scene.send(radio, at, rng.uniform(-1, 1) * (9e6 - radio.bandwidth_hz / 2), rng.uniform(12, 25))
        at += radio.duration_s + 100e-6 + rng.exponential(500e-6)
    heard = hear(scene.samples, 20e6)
    whole = np.array([is_whole(*pair) for pair in scene.matches(heard)])
    traffic = f"{len(labels) / 0.74:,.0f} a second in 20 MHz"
    for label in radios:
        print(f"| {label} | {traffic} | {whole[np.array(labels) == label].mean():.0%} |")
    print(f"Other reports: {len(heard) - whole.sum()}")


def captures(_):
    if "GR_ROGUE_DATA" not in os.environ:
        return
    folder, figures = Path(os.environ["GR_ROGUE_DATA"]) / "captures", {}
    with (folder / "manifest.csv").open() as manifest:
        files = [file for file in csv.DictReader(manifest) if file["scored"] == "yes"]
    for file in files:
        recording = open_recording(folder / file["path"], samp_rate=float(file["sample_rate"]), center_hz=0)
        spans = [tuple(map(float, span.split("-"))) for span in file["spans_s"].split(";") if span]
        start, stop = max(spans, key=lambda span: span[1] - span[0])
        heard = hear(np.concatenate(list(recording.chunks(1 << 20))), recording.samp_rate)
        # The receiver's steady spurs are not in the truth.
        heard = [one for one in heard if stop - start > 1 or not one.continuous]
        shares = [[overlap_s(one, *span) / (span[1] - span[0]) for one in heard] for span in spans]
        best = max(
            heard, key=lambda one: (round(overlap_s(one, start, stop) / (stop - start), 1), one.power_db)
        )
        found = {"Transmissions found whole": np.mean([max(share) >= 0.7 for share in shares])}
        if file["spans_complete"] == "yes":
            found["Reported once, with no ghost"] = np.mean([0 < sum(share) <= 1.2 for share in shares])
        if file["carrier_offset_hz"]:
            miss_hz = abs(best.carrier_hz - float(file["carrier_offset_hz"]))
            found["Carrier within 5 kHz (OOK) or 10 kHz"] = miss_hz <= (
                5e3 if file["modulation"] == "ook" else 10e3
            )
        if file["symbol_us"]:
            ratios = np.array(file["symbol_us"].split(";"), float) * 1e-6 * (best.symbol_rate or 1e-9)
            found["Symbol rate within 20% of a keyed element"] = any(abs(1 / ratios - 1) <= 0.2)
        if file["modulation"] in ("ook", "fsk"):
            found["OOK told from FSK"] = best.modulation == file["modulation"]
        for label, value in found.items():
            figures.setdefault(label, []).append(value)
    for label, values in figures.items():
        print(f"| {label} | {np.mean(values):.0%} |")


def main():
    tables = {table.__name__: table for table in (example, captures, sensitivity, names, lasting, crowd)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", choices=[*tables, []], metavar="TABLE")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for name in options.tables or tables:
        print(f"\n{name}")
        tables[name](np.random.default_rng(options.seed))


if __name__ == "__main__":
    main()
