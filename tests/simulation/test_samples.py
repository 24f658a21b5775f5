"""Simulated samples, measured by plain methods that share nothing with the product's own."""

import csv
import json
from typing import get_args

import numpy as np
import pytest
from scipy import signal, special
from sigmf import sigmffile

from gr_rogue.formats import units
from gr_rogue.simulation import Town, load_scenario
from gr_rogue.simulation.impairments import through_paths
from gr_rogue.simulation.samples import render
from gr_rogue.simulation.scenario import Waveform
from gr_rogue.simulation.waveforms import synthesize

RATE = 250e3
SYMBOL_RATES = {"bpsk": 16e3, "qpsk": 16e3, "8psk": 16e3, "gfsk": 9600, "chirp": 156.25, "ofdm": 250}


def burst(waveform, offset_hz=0.0, **changes):
    settings = {"symbol_rate": SYMBOL_RATES.get(waveform, 3100), "bandwidth_hz": 20e3, "duration_s": 0.4}
    rng = np.random.default_rng(3)
    return synthesize(waveform, samp_rate=RATE, offset_hz=offset_hz, rng=rng, **settings | changes)


def band(samples):
    """The edges that leave 0.5% of the power on either side."""
    hz, density = map(
        np.fft.fftshift, signal.welch(samples, RATE, nperseg=2048, return_onesided=False, detrend=False)
    )
    return np.interp([0.005, 0.995], np.cumsum(density) / density.sum(), hz)


@pytest.mark.parametrize("waveform", get_args(Waveform))
def test_every_waveform_has_the_power_carrier_and_bandwidth_that_it_states(waveform):
    made = burst(waveform, offset_hz=-31_234.5)
    inside = made.samples[made.lead :][: round(made.duration_s * RATE)]
    low, high = band(made.samples)
    assert np.mean(abs(inside) ** 2) == pytest.approx(1, abs=0.01)
    assert (low + high) / 2 == pytest.approx(-31_234.5, abs=400)
    assert high - low == pytest.approx(made.bandwidth_hz, rel=0.1)
    assert made.bandwidth_hz == pytest.approx(20e3, rel=0.2)


@pytest.mark.parametrize(
    ("waveform", "on", "off"), [("manchester", {1, 2}, {1, 2}), ("pwm", {1, 2}, {1, 2}), ("ppm", {1}, {2, 4})]
)
def test_pulses_and_gaps_last_whole_elements(waveform, on, off):
    edges = np.flatnonzero(np.diff((level := abs(burst(waveform).samples)) > np.percentile(level, 90) / 2))
    runs = np.diff(edges)[:-3] * 3100 / RATE
    assert runs == pytest.approx(runs.round(), abs=0.05)
    assert (set(runs[::2].round()), set(runs[1::2].round())) == (on, off)


@pytest.mark.parametrize(("waveform", "tones"), [("fsk", 2), ("4fsk", 4)])
def test_frequency_keying_rests_on_its_tones_in_the_middle_of_each_symbol(waveform, tones):
    made = burst(waveform)
    middles = made.lead + ((np.arange(1000) + 0.5) * RATE / 3100).astype(int)
    turns = np.angle(made.samples[middles + 1] / made.samples[middles])
    assert set((turns / turns.max() * (tones - 1)).round()) == set(range(1 - tones, tones, 2))


@pytest.mark.parametrize(("waveform", "phases"), [("bpsk", 2), ("qpsk", 4)])
def test_phase_keying_has_a_line_at_its_own_power_and_not_below(waveform, phases):
    samples = burst(waveform).samples
    lines = [abs(np.mean(samples**n)) / np.mean(abs(samples) ** n) for n in (phases // 2, phases)]
    assert lines[0] < 0.1 < 0.3 < lines[1]


def test_what_lies_outside_the_band_is_lost_and_not_folded_back():
    samples = burst("qpsk", offset_hz=RATE / 2).samples
    assert np.sum(abs(samples) ** 2) / (0.4 * RATE) == pytest.approx(0.5, abs=0.03)
    assert abs(np.fft.fft(samples)[len(samples) // 2 :]).max() < 0.01


def test_scattered_paths_fade_as_clarkes_model_has_it_and_spread_as_asked():
    rng, pulse = np.random.default_rng(0), np.eye(1, 64, dtype=np.complex64)[0]
    gains = np.array(
        [
            through_paths(np.ones(50, np.complex64), samp_rate=100, delay_spread_s=0, doppler_hz=2, rng=rng)
            for _ in range(1000)
        ]
    )
    assert np.mean(gains * gains[:, :1].conj(), axis=0) == pytest.approx(
        special.j0(0.04 * np.pi * np.arange(50)), abs=0.1
    )
    assert np.mean(abs(gains) ** 2 < 0.1) == pytest.approx(1 - np.exp(-0.1), abs=0.015)
    profile = sum(
        abs(through_paths(pulse, samp_rate=1e6, delay_spread_s=10e-6, doppler_hz=0, rng=rng)) ** 2
        for _ in range(300)
    )
    assert np.sqrt(np.cov(np.arange(64), aweights=profile, ddof=0)) == pytest.approx(10, rel=0.15)


def test_a_lasting_signal_has_no_gaps_and_an_image_as_far_down_as_asked():
    kind = {
        "name": "link",
        "waveform": "gfsk",
        "carrier_hz": 433.97e6,
        "bandwidth_hz": 8e3,
        "symbol_rate": 4800,
        "duration_s": 0.5,
        "period_s": 0.5,
    }
    settings = {
        "duration_s": 2,
        "civilians": 1,
        "late_rogues": 0,
        "side_m": 20,
        "fading_db": 0,
        "image_db": 25,
    }
    parts = list(render(Town(load_scenario("demo", kinds=[kind], **settings))))
    samples = np.concatenate([part.samples for part in parts])[round(0.51 * RATE) : round(1.49 * RATE)]
    power = abs(np.fft.fft(samples)) ** 2
    assert 10 * np.log10(power[: len(power) // 2].sum() / power[len(power) // 2 :].sum()) == pytest.approx(
        25, abs=1
    )
    assert abs(samples).reshape(-1, 100).mean(axis=1).min() > 0.7 * abs(samples).mean()
    assert {truth.continuous for part in parts for truth in part.bursts} == {True}


def test_each_burst_lies_where_the_truth_says_and_the_rest_is_noise():
    town = Town(load_scenario("demo", seed=2, duration_s=12, civilians=3, side_m=100, clock_drift_ppm=100))
    parts = list(render(town, 1))
    samples = np.concatenate([part.samples for part in parts])
    samples -= samples.mean()
    noise = 10 ** (town.noise_db(RATE)[1] / 10)
    quiet = np.ones(len(samples), bool)
    truths = [truth for part in parts for truth in part.bursts]
    for truth in truths:
        first = round((truth.time - town.clock_time(1, 0)) * RATE)
        inside = samples[first : first + round(truth.duration_s * RATE)]
        assert 10 * np.log10(np.mean(abs(inside) ** 2) - noise) == pytest.approx(truth.power_db, abs=0.2)
        assert truth.carrier_hz - 433.92e6 == pytest.approx(band(inside).mean(), abs=2500)
        quiet[first - 50 : first + len(inside) + 50] = False
    assert len(samples) == 12 * RATE
    assert len(truths) >= 8
    assert np.mean(abs(samples[quiet]) ** 2) == pytest.approx(noise, rel=0.01)


@pytest.mark.parametrize(
    ("sample_format", "step", "limit"), [("cu8", 2**-6, 1), ("cs16", 2**-14, 1), ("cf32", 0, np.inf)]
)
def test_recordings_are_valid_sigmf_and_hold_the_samples(run, tmp_path, sample_format, step, limit):
    words = ("--duration", "2s", "--listeners", 2, "--seed", 5, "--format", sample_format)
    paths = run("simulate", "demo", *words, "--set", "noise_floor_db=-8", "-o", tmp_path).stdout.split()
    town = Town(load_scenario("demo", duration_s=2, listeners=2, seed=5, noise_floor_db=-8))
    parts = list(render(town, 1))
    recording = sigmffile.fromfile(paths[1])
    recording.validate()
    expected = np.concatenate([part.samples for part in parts]).view(np.float32)
    assert expected.max() > 1
    assert abs(recording.read_samples().view(np.float32) - expected.clip(-limit, limit)).max() <= step
    start = units.parse_time(recording.get_captures()[0]["core:datetime"])
    assert start == pytest.approx(town.clock_time(1, 0), abs=1e-5)
    assert recording.get_annotations() == []
    with (tmp_path / "truth.csv").open() as file:
        listed = [row["emitter"] for row in csv.DictReader(file) if row["listener"] == "L2"]
    assert listed == [truth.emitter for part in parts for truth in part.bursts] != []


def test_logs_and_their_truth_agree_line_for_line(run, tmp_path):
    paths = run("simulate", "--duration", "1m", "--set", "habit_factor=[2, 3]", "-o", tmp_path).stdout.split()
    lines = [json.loads(line) for path in paths for line in (tmp_path / path).read_text().splitlines()]
    with (tmp_path / "truth.csv").open() as file:
        rows = list(csv.DictReader(file))
    truth = json.loads((tmp_path / "truth.json").read_text())
    assert len(paths) == 9
    assert not any(line.get("emitter") for line in lines)
    seen = sorted((line["listener"], line["time"]) for line in lines if "carrier_hz" in line)
    assert seen == sorted((row["listener"], float(row["time"])) for row in rows)
    assert {row["emitter"] for row in rows} <= {"", *(emitter["name"] for emitter in truth["emitters"])}
    assert truth["scenario"]["habit_factor"] == [2, 3]


def test_a_second_simulation_replaces_the_first_and_nothing_else(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    run("simulate", "demo", "--duration", "5s", "-o", tmp_path)
    for _ in range(2):
        run("simulate", "demo", "--duration", "5s", "--listeners", 1, "-o", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"notes.txt", "L1.jsonl", "truth.csv", "truth.json"}
    assert (tmp_path / "L1.jsonl").read_text().count('"status"') == 1


@pytest.mark.parametrize("name", ["L1.jsonl", "truth.json"])
def test_a_file_that_is_not_from_a_simulation_is_not_overwritten(run, tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert "would be overwritten" in run("simulate", "demo", "-o", tmp_path, status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]


def test_samples_that_cannot_fit_the_disk_are_refused_before_any_is_written(run, tmp_path):
    refusal = run("simulate", "town", "--samples", "--duration", "1000w", "-o", tmp_path, status=1)
    assert "has room for" in refusal.stderr
    assert not list(tmp_path.iterdir())
