import csv

import numpy as np
import pytest

from airwaves import CENTER_HZ, START_TIME, Air, assert_one_each, observations
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.detector import BurstDetector
from gr_rogue.radio.fourier import fast_size, transform
from gr_rogue.radio.listener import Listener
from gr_rogue.radio.measurement.measuring import measure
from gr_rogue.radio.recordings import open_recording

KEYED = [
    ("ook", 3, "ook", 1),
    ("manchester", 4, "ook", 1),
    ("pwm", 4, "ook", 1),
    ("ppm", 4, "ook", 1),
    ("fsk", 5, "fsk", 1),
    ("gfsk", 1.1, "fsk", 1),
    ("4fsk", 3, "fsk", 2),
    ("bpsk", 1.2, "psk", 1),
    ("qpsk", 1.2, "psk", 2),
]


@pytest.mark.parametrize(("waveform", "width", "family", "bits"), KEYED)
@pytest.mark.parametrize(("rate", "seconds"), [(1200, 0.25), (19200, 0.02), (19200, 0.5)])
def test_a_keyed_burst_is_measured_blind(waveform, width, family, bits, rate, seconds):
    air = Air(0.5 + seconds)
    truth = air.send(waveform, at=0.4, snr_db=18, rate=rate, width=width, seconds=seconds)
    (heard,) = air.heard()
    assert heard.modulation == family
    assert heard.symbol_rate == pytest.approx(rate, rel=0.005)
    assert heard.bitrate == pytest.approx(bits * rate, rel=0.005)
    assert heard.length_bits == pytest.approx(bits * rate * truth.duration_s, rel=0.02)
    assert heard.time == pytest.approx(truth.time, abs=1 / rate, rel=0)
    assert heard.duration_s == pytest.approx(truth.duration_s, abs=2 / rate)
    assert heard.carrier_hz == pytest.approx(truth.carrier_hz, abs=0.03 * truth.bandwidth_hz, rel=0)
    # The last half percent of OOK's power is spread over far sidelobes, which lie below the noise.
    assert heard.bandwidth_hz == pytest.approx(truth.bandwidth_hz, rel=0.3 if family == "ook" else 0.1)
    assert heard.power_db == pytest.approx(truth.power_db, abs=0.5)
    assert heard.snr_db == pytest.approx(18, abs=1)


@pytest.mark.parametrize(
    ("waveform", "rate", "width"),
    [("chirp", 977, 128), ("chirp", 30.5, 4096), ("ofdm", 2000, 64), ("fm", 3000, 4)],
)
def test_other_families_are_found_whole_and_have_no_symbol_rate(waveform, rate, width):
    air = Air(1.0, 500e3)
    truth = air.send(waveform, at=0.4, snr_db=15, rate=rate, width=width, seconds=0.5)
    assert_one_each([truth], heard := air.heard())
    assert (heard[0].modulation, heard[0].symbol_rate, heard[0].length_bits) == (waveform, None, None)
    assert heard[0].carrier_hz == pytest.approx(truth.carrier_hz, abs=0.03 * truth.bandwidth_hz, rel=0)
    assert heard[0].bandwidth_hz == pytest.approx(truth.bandwidth_hz, rel=0.1)


@pytest.mark.parametrize("whistles_hz", [[1000], [400, 1130]])
def test_whistles_on_analogue_fm_are_not_a_clock(whistles_hz):
    air = Air(1)
    times = np.arange(100_000) / air.samp_rate
    phase = sum(2000 / hz * np.sin(2 * np.pi * hz * times) for hz in whistles_hz)
    air.add(0.05 * np.exp(1j * (phase + 2 * np.pi * 40e3 * times)), 100_000)
    (heard,) = air.heard()
    assert (heard.modulation, heard.symbol_rate) == ("fm", None)


def test_unfiltered_psk_is_not_taken_for_fsk():
    air = Air(1)
    symbols = air.rng.choice([-0.1, 0.1], 500).repeat(100)
    air.add(symbols * np.exp(0.6j * np.arange(len(symbols))), 100_000)
    (heard,) = air.heard()
    assert (heard.modulation, heard.symbol_rate) == ("psk", pytest.approx(2500, rel=0.005))


def test_the_detector_and_the_measurement_make_up_the_listener():
    air = Air(1)
    air.tone(-60e3)
    air.send(at=0.5)
    detector = BurstDetector(samp_rate=air.samp_rate, center_hz=CENTER_HZ, start_time=START_TIME)
    bursts = detector.push(air.samples) + detector.flush()
    assert len(bursts) == 2
    assert observations(measure(burst, listener="north") for burst in bursts) == air.heard()


@pytest.mark.parametrize("scale", [1e-6, 1, 32768])
def test_a_burst_from_another_detector_needs_only_its_samples(scale):
    air = Air(0.07, 48e3)
    truth = air.send(at=0.01, offset_hz=3000)
    burst = Burst(
        samples=air.samples * np.float32(scale), samp_rate=48e3, center_hz=CENTER_HZ, time=START_TIME
    )
    heard = measure(burst, listener="north")
    assert truth.matches(heard)
    assert (heard.modulation, heard.symbol_rate) == ("fsk", pytest.approx(4800, rel=0.005))
    assert heard.snr_db == pytest.approx(20, abs=1.5)


@pytest.mark.parametrize("samples", [[], [1], [0] * 100, [np.nan] * 100])
def test_samples_that_hold_nothing_give_no_observation(samples):
    burst = Burst(samples=np.array(samples, np.complex64), samp_rate=48e3, center_hz=0, time=0)
    assert measure(burst, listener="north") is None


@pytest.mark.parametrize("count", [5, 100, 700, 5000])
def test_the_transform_agrees_with_numpy(count):
    samples, size = Air(count / 250e3).samples, fast_size(count)
    assert size >= count
    assert transform(samples, size) == pytest.approx(np.fft.fft(samples, size), abs=1e-5)


def test_real_transmissions_are_found_whole_on_their_carrier_with_their_rate(data):
    whole, carriers, rates = [], [], []
    with (data / "captures" / "manifest.csv").open() as manifest:
        files = [file for file in csv.DictReader(manifest) if file["scored"] == "yes"]
    for file in files:
        recording = open_recording(data / "captures" / file["path"], samp_rate=float(file["sample_rate"]))
        listener = Listener(name="north", samp_rate=recording.samp_rate)
        reports = [report for chunk in recording.chunks(1 << 17) for report in listener.push(chunk)]
        start, stop = map(float, file["spans_s"].split(";")[0].split("-"))
        covering = [
            heard
            for heard in observations(reports + listener.flush())
            if min(stop, heard.time + heard.duration_s) - max(start, heard.time) > 0.7 * (stop - start)
            and not heard.continuous
        ]
        whole.append(len(covering) == 1)
        if covering and file["carrier_offset_hz"]:
            carriers.append(abs(covering[0].carrier_hz - float(file["carrier_offset_hz"])) < 5e3)
        if covering and file["symbol_us"]:
            widths_s = np.array(file["symbol_us"].split(";"), float) * 1e-6
            rates.append(any(abs(widths_s * (covering[0].symbol_rate or 0) - 1) < 0.2))
    assert min(np.mean(whole), np.mean(carriers), np.mean(rates)) >= 0.95
