import csv
import ctypes

import numpy as np
import pytest
from numba import njit

from airwaves import CENTER_HZ, NOISE_POWER, START_TIME, Air, assert_one_each, observations
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.detector import BurstDetector
from gr_rogue.radio.fourier import fast_size, transform, transforms_up_to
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
    ("8psk", 1.2, "psk", 3),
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


@pytest.mark.parametrize(
    ("rate", "width", "snr_db"), [(977, 128, 4), (977, 128, 25), (122, 1024, 10), (3906, 32, 15)]
)
def test_a_chirp_has_its_sweep_rate(rate, width, snr_db):
    air = Air(0.7, 500e3)
    air.send("chirp", at=0.4, snr_db=snr_db, rate=rate, width=width, seconds=0.2)
    (heard,) = air.heard()
    assert (heard.sweep_hz_per_s, heard.ofdm_symbol_s) == (pytest.approx(width * rate**2, rel=0.02), None)


@pytest.mark.parametrize(
    ("rate", "deviation_hz", "snr_db"), [(2000, 20e3, 14), (2000, 20e3, 35), (9600, 5e3, 25)]
)
def test_fsk_has_its_deviation_whatever_its_level_and_its_data(rate, deviation_hz, snr_db):
    air = Air(0.6)
    tones = np.where(air.rng.random(200) < 0.3, deviation_hz, -deviation_hz).repeat(round(250e3 / rate))
    amplitude = np.sqrt(10 ** (snr_db / 10) * NOISE_POWER * (2 * deviation_hz + rate) / 250e3)
    air.add(amplitude * np.exp(2j * np.pi * np.cumsum(40e3 + tones) / 250e3), 100_000)
    (heard,) = air.heard()
    assert (heard.deviation_hz, heard.pause_s) == (pytest.approx(deviation_hz, rel=0.02), None)


@pytest.mark.parametrize("snr_db", [14, 35])
def test_ook_has_its_shortest_pause_though_its_pulses_are_shorter(snr_db):
    air = Air(0.7)
    runs = np.column_stack([np.full(60, 125), air.rng.choice([330, 700], 60)]).ravel()
    pulses = np.resize([1.0, 0.0], len(runs)).repeat(runs) * np.sqrt(10 ** (snr_db / 10) * NOISE_POWER / 5)
    air.add(pulses * np.exp(2j * np.pi * 0.2 * np.arange(len(pulses))), 100_000)
    (heard,) = air.heard()
    assert (heard.pause_s, heard.deviation_hz) == (pytest.approx(330 / 250e3, rel=0.01), None)


@pytest.mark.parametrize(("rate", "width"), [(2000, 64), (250, 400)])
def test_ofdm_has_its_symbol_time_without_the_prefix(rate, width):
    air = Air(0.7, 500e3)
    air.send("ofdm", at=0.4, snr_db=10, rate=rate, width=width, seconds=0.2)
    (heard,) = air.heard()
    assert (heard.ofdm_symbol_s, heard.sweep_hz_per_s) == (pytest.approx(0.8 / rate, rel=0.01), None)


@pytest.mark.parametrize(
    ("waveform", "rate", "width", "seconds", "family"),
    [
        ("gfsk", 9600, 1.1, 0.08, "fsk"),
        ("4fsk", 4800, 2, 0.08, "fsk"),
        ("qpsk", 9600, 1.2, 0.08, "psk"),
        ("pwm", 2000, 5, 0.1, "ook"),
        ("chirp", 250, 128, 0.1, "chirp"),
        ("ofdm", 500, 64, 0.1, "ofdm"),
        ("voice", 3000, 2.5, 1.0, "fm"),
    ],
)
def test_echoes_and_fading_change_no_name(waveform, rate, width, seconds, family):
    air, settings = Air(0.5 + 12 * (seconds + 0.8), 100e3), {"rate": rate, "width": width, "seconds": seconds}
    for at in 0.5 + np.arange(12) * (seconds + 0.8):
        air.send(waveform, at=at, snr_db=28, offset_hz=20e3, delay_spread_s=3e-6, doppler_hz=4, **settings)
    names = [heard.modulation for heard in air.heard()]
    assert set(names) <= {family, "unknown"}
    assert names.count(family) >= 11


@pytest.mark.parametrize("snr_db", [12, 35])
@pytest.mark.parametrize("bt", [0.3, 0.5])
def test_gmsk_has_one_bit_in_a_symbol(bt, snr_db):
    air, pulse = Air(1.5, 100e3), np.exp(-0.5 * (np.arange(-30, 31) * bt / 1.325) ** 2)
    for first in range(40_000, 140_000, 20_000):
        turns = np.convolve(air.rng.choice([-0.025, 0.025], 800).repeat(10), pulse / pulse.sum(), "same")
        air.add(10 ** (snr_db / 20 - 2.5) * np.exp(2j * np.pi * np.cumsum(turns + 0.2)), first)
    heard = air.heard()
    assert [one.modulation for one in heard] == ["fsk"] * 5
    assert [one.bitrate for one in heard] == pytest.approx([10e3] * 5, rel=0.005)


@pytest.mark.parametrize("offset_hz", [20e3, 45e3, -13e3])
def test_ghosts_inside_a_clipped_burst_give_it_no_false_rate(offset_hz):
    air = Air(1.5)
    for at in (0.4, 0.7, 1.0):
        air.send("fsk", at=at, snr_db=66, offset_hz=offset_hz, rate=2000, width=32, seconds=0.12)
    air.samples.view(np.float32).clip(-1, 1, out=air.samples.view(np.float32))
    assert [one.symbol_rate or 2000 for one in air.heard()] == pytest.approx([2000] * 3, rel=0.01)


@pytest.mark.parametrize("whistles_hz", [[1000], [400, 1130]])
def test_whistles_on_analogue_fm_are_not_a_clock(whistles_hz):
    air = Air(1)
    times = np.arange(100_000) / air.samp_rate
    phase = sum(2000 / hz * np.sin(2 * np.pi * hz * times) for hz in whistles_hz)
    air.add(0.05 * np.exp(1j * (phase + 2 * np.pi * 40e3 * times)), 100_000)
    (heard,) = air.heard()
    assert (heard.modulation, heard.symbol_rate) == ("fm", None)


@pytest.mark.parametrize(("bits", "turn"), [(1, 0), (1, 0.5), (2, 0), (2, 0.5)])
def test_unfiltered_psk_is_not_taken_for_fsk_though_its_constellation_turns(bits, turn):
    air = Air(1)
    phases = (air.rng.integers(2**bits, size=500) + turn * np.arange(500)).repeat(100) / 2**bits
    air.add(0.1 * np.exp(2j * np.pi * phases + 0.6j * np.arange(len(phases))), 100_000)
    (heard,) = air.heard()
    assert (heard.modulation, heard.bitrate) == ("psk", pytest.approx(2500 * bits, rel=0.005))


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


@pytest.mark.parametrize("skipped", [0, 20, 40])
def test_splatter_at_the_edge_of_the_band_does_not_report_a_real_slot_again(data, skipped):
    samples = np.fromfile(data / "air" / "dmr_call.sigmf-data", np.complex64)[skipped:]
    listener = Listener(name="north", samp_rate=48e3)
    heard = observations(listener.push(samples) + listener.flush())
    assert sum(abs(one.carrier_hz) < 5e3 for one in heard) == 26


def test_a_thread_of_another_library_keeps_its_plans_between_calls():
    """GNU Radio's threads lose their `threading.local` at each return, and planning takes milliseconds."""
    libc, thread, seen = ctypes.CDLL(None), ctypes.c_ulong(), []
    work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: seen.append(transforms_up_to(4096)))
    for _ in range(2):
        libc.pthread_create(ctypes.byref(thread), None, work, None)
        libc.pthread_join(thread, None)
    assert seen[0] is seen[1]


def test_the_transforms_agree_with_numpy():
    padded = njit(lambda values, transforms: transform(values, fast_size(len(values)), transforms))
    for count in (5, 65, 81, 100, 150, 190, 300, 380, 600, 700, 1100, 4096, 5000, 6145, 40_000):
        samples = Air(count / 250e3).samples
        spectrum = padded(samples, transforms_up_to(count))
        assert count <= len(spectrum) <= max(64, 4 * count / 3)
        assert spectrum == pytest.approx(np.fft.fft(samples, len(spectrum)), abs=1e-5)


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


def test_a_slow_chirp_is_not_named_by_the_part_of_a_sweep_at_each_end():
    air = Air(3.4, 400e3)
    for number in range(8):
        air.send("chirp", at=0.4 + 0.37 * number, snr_db=30, rate=125e3 / 4096, width=4096, seconds=0.3)
    assert [one.sweep_hz_per_s for one in air.heard()] == pytest.approx([125e3**2 / 4096] * 8, rel=0.01)
