from functools import partial

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airwaves import CENTER_HZ, START_TIME, Air, assert_one_each, observations
from gr_rogue.errors import InputError
from gr_rogue.radio.detection.detector import BurstDetector
from gr_rogue.radio.detection.grid import Grid
from gr_rogue.radio.detection.rows import RowMaker
from gr_rogue.radio.detection.tape import Tape
from gr_rogue.radio.listener import Listener
from gr_rogue.records import Report
from gr_rogue.simulation.impairments import through_paths


@pytest.mark.parametrize("samp_rate", [12e3, 48e3, 250e3, 2.4e6, 20e6])
def test_one_set_of_defaults_serves_every_sample_rate(samp_rate):
    air = Air(min(2.0, 6e6 / samp_rate), samp_rate)
    at = 0.6 * len(air.samples) / samp_rate
    rate = samp_rate / 20 if samp_rate < 1e6 else 50e3
    truth = air.send(at=at, snr_db=10, offset_hz=samp_rate / 5, rate=rate, seconds=200 / rate)
    assert_one_each([truth], air.heard())


def test_nine_in_ten_bursts_are_found_whole_at_2_db():
    air = Air(6.5)
    waveforms = ["ook", "fsk", "gfsk", "bpsk", "qpsk"] * 8
    truths = [
        air.send(waveform, at=0.4 + 0.15 * i, snr_db=2, offset_hz=air.rng.uniform(-1e5, 1e5), width=2)
        for i, waveform in enumerate(waveforms)
    ]
    heard = air.heard()
    assert sum(any(map(truth.matches, heard)) for truth in truths) >= 36


def test_false_bursts_follow_the_rate_asked_for():
    air = Air(60, 48e3)
    assert len(air.heard()) <= 1
    assert 15 <= len(air.heard(false_bursts_per_min=100)) <= 300


def test_the_receivers_slope_and_dc_line_are_not_signals():
    air = Air(6)
    response = 1 - 0.8 * np.abs(2 * np.fft.fftfreq(len(air.samples))) ** 4
    air.samples[:] = np.fft.ifft(np.fft.fft(air.samples) * response) + 0.05 - 0.02j
    assert air.heard() == []


def test_a_burst_on_top_of_the_dc_line_is_found():
    air = Air(1.5)
    air.samples += 0.05
    truths = [air.send(kind, at=at, offset_hz=0, width=3) for kind, at in (("ook", 0.5), ("fsk", 1.0))]
    assert_one_each(truths, air.heard())


def busy_air():
    air = Air(1.0)
    air.tone(-90e3)
    air.samples[150_000:151_000] = np.nan
    for i, waveform in enumerate(["ppm", "fsk", "qpsk", "gfsk"]):
        air.send(waveform, at=0.05 + 0.22 * i, offset_hz=-50e3 + 40e3 * i, width=3, seconds=0.2)
    return air


BUSY = busy_air()


@given(st.lists(st.integers(0, len(BUSY.samples)), max_size=12))
def test_reports_do_not_depend_on_chunking(cuts):
    listener = BUSY.listener()
    reports = [report for chunk in np.split(BUSY.samples, sorted(cuts)) for report in listener.push(chunk)]
    assert reports + listener.flush() == BUSY.reports()


@given(
    st.lists(st.complex_numbers(width=64), min_size=1, max_size=8),
    st.integers(1, 4000),
    st.integers(0, 30_000),
)
def test_any_samples_give_reports_within_their_bounds(values, run, length):
    air = Air(1, 48e3)
    air.samples[5000 : 5000 + length] = np.resize(np.repeat(np.array(values, np.complex64), run), length)
    reports = air.reports()
    assert msgspec.json.decode(msgspec.json.encode(reports), type=list[Report]) == reports


@pytest.mark.parametrize("factor", [0.03, 0.3, 1.3, 3, 30])
def test_a_step_in_gain_is_neither_a_burst_nor_deafening(factor):
    air = Air(3)
    air.samples += 0.005
    truths = [air.send(at=at, snr_db=8) for at in (0.5, 1.1, 1.6, 2.05, 2.7)]
    air.samples[251_234:] *= factor
    assert_one_each(truths, air.heard())


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
@pytest.mark.parametrize("start", [0, 200_100])
def test_a_stretch_without_samples_is_passed_over(value, start):
    air = Air(2)
    air.samples += 0.01
    truth = air.send(at=1.5, snr_db=8)
    air.samples[start : start + 150_000] = value
    assert_one_each([truth], air.heard())


def test_scattered_non_numbers_do_not_hide_a_burst():
    air = Air(1)
    truth = air.send(at=0.5, snr_db=8)
    air.samples[::100] = np.nan
    assert_one_each([truth], air.heard())


def test_a_simulation_without_noise_is_heard():
    air = Air(1.5, noise_power=0)
    truths = [air.send("ook", at=0.5, width=4), air.send("fsk", at=1.0, width=4)]
    assert_one_each(truths, air.heard())


@pytest.mark.parametrize("kind", ["ook", "gfsk", "chirp"])
def test_a_first_burst_without_noise_does_not_become_the_floor(kind):
    air = Air(1, noise_power=0)
    assert_one_each([air.send(kind, at=at, width=4) for at in (0.1, 0.6)], air.heard())


@pytest.mark.parametrize("zeros", [0, 3000, 40_000])
@pytest.mark.parametrize("count", range(100_000, 106_000, 750))
def test_no_silence_or_padding_lets_a_strong_carrier_hide_a_weak_one_in_a_short_run(count, zeros):
    turns = 2j * np.pi * np.arange(count) / 1e6
    noise = 1e-3 * np.random.default_rng(count).standard_normal(2 * count).view(complex)
    samples = (noise + 0.1 * np.exp(200e3 * turns) + 1e-3 * np.exp(-130e3 * turns)).astype(np.complex64)
    samples[:zeros] = 0
    listener = Listener(name="roof", samp_rate=1e6)
    heard = observations(listener.push(samples) + listener.flush())
    assert {round(it.carrier_hz, -3) for it in heard} == {-130e3, 200e3}


def test_bursts_in_the_first_and_last_samples_are_marked_cut_short():
    air = Air(1)
    truths = [air.send(at=at) for at in (0, 0.5, 0.95)]
    heard = air.heard()
    assert_one_each(truths, heard)
    assert [observation.cut_short for observation in heard] == [True, False, True]


@pytest.mark.parametrize("count", [0, 1, 127, 129, 2000])
def test_a_stream_of_next_to_nothing_gives_no_burst(count):
    assert Air(count / 250e3).heard() == []


def test_a_burst_is_heard_beside_one_50_db_louder():
    air = Air(0.8, 1e6)
    loud = air.send("qpsk", at=0.4, snr_db=70, offset_hz=100e3, rate=10e3, width=1.2, seconds=0.15)
    assert_one_each([loud, air.send(at=0.45, offset_hz=300e3)], air.heard())


@pytest.mark.parametrize("offset_hz", [-300e3, -100e3, 450e3])
@pytest.mark.parametrize(("at", "seconds"), [(0.403, 0.044), (0.398, 0.048), (0.42, 0.006)])
def test_a_weak_packet_is_heard_while_a_strong_one_is_on_elsewhere(offset_hz, at, seconds):
    air = Air(0.6, 1e6)
    strong = air.send(
        at=0.4,
        snr_db=45 if offset_hz < -200e3 else 35,
        offset_hz=300e3 if offset_hz < 0 else -150e3,
        rate=19200,
    )
    weak = air.send(at=at, snr_db=15, offset_hz=offset_hz, rate=19200, seconds=seconds)
    assert_one_each([strong, weak], air.heard())


@pytest.mark.parametrize("waveforms", [("gfsk", "gfsk"), ("ook", "fsk"), ("ook", "ook"), ("bpsk", "ook")])
def test_two_signals_that_start_and_end_together_stay_two(waveforms):
    air = Air(0.8)
    truths = [
        air.send(waveform, at=0.4, offset_hz=offset_hz, snr_db=snr_db, width=2, seconds=0.1)
        for waveform, offset_hz, snr_db in zip(waveforms, (-20e3, 45e3), (22, 18), strict=True)
    ]
    assert_one_each(truths, air.heard())


@pytest.mark.parametrize(("rate", "width"), [(50, 200), (300, 300), (2000, 60), (10e3, 12)])
def test_the_tones_of_wide_fsk_are_one_burst(rate, width):
    air = Air(0.9)
    truth = air.send("fsk", at=0.4, offset_hz=10e3, snr_db=10, rate=rate, width=width, seconds=0.2)
    assert_one_each([truth], air.heard())


def test_a_slow_chirp_as_weak_as_the_noise_is_one_burst():
    air = Air(2.2)
    truth = air.send("chirp", at=0.5, snr_db=0, offset_hz=0, rate=30.5, width=4096, seconds=1.5)
    assert_one_each([truth], air.heard())


def test_the_splatter_of_a_loud_chirp_among_echoes_is_no_burst():
    air, shifts = Air(1.9, 500e3), np.random.default_rng(0).random((12, 32, 1))
    for number, packet in enumerate(((np.arange(1024) / 1024 + shifts) % 1 / 4 + 0.075).reshape(12, -1)):
        chirps = 0.9 * np.exp(2j * np.pi * np.cumsum(packet))
        paths = {"samp_rate": 500e3, "delay_spread_s": 3e-6, "doppler_hz": 4, "rng": air.rng}
        air.add(through_paths(chirps, **paths), 150_000 + 65_000 * number)
    assert {one.modulation for one in air.heard()} == {"chirp"}


def test_the_repeats_of_a_remote_control_are_one_burst():
    air = Air(1)
    first, _, last = (air.send("pwm", at=0.4 + 0.08 * i, rate=2000, width=6) for i in range(3))
    assert_one_each([first._replace(duration_s=last.time + last.duration_s - first.time)], air.heard())


def test_packets_that_follow_closely_are_separate_bursts():
    air = Air(1)
    assert_one_each([air.send(at=0.4 + 0.065 * i) for i in range(3)], air.heard())


@pytest.mark.parametrize("waveform", ["pwm", "gfsk"])
def test_clipping_is_marked_and_its_ghosts_and_images_are_folded(waveform):
    air = Air(1)
    truth = air.send(waveform, at=0.4, snr_db=62, offset_hz=23e3, rate=2000, width=4, seconds=0.1)
    air.samples += 0.05 * air.samples.conj()
    floats = air.samples.view(np.float32)
    floats[:] = floats.clip(-1, 1)
    *heard, status = air.reports()
    assert_one_each([truth], heard)
    assert heard[0].clipped
    assert status.clipped_share == pytest.approx(np.mean((abs(floats) > 0.988).reshape(-1, 2).any(axis=1)))


@pytest.mark.parametrize("rail", [2048, 32768])
def test_clipping_is_seen_in_twelve_bits_that_were_stored_in_sixteen(rail):
    air = Air(1)
    air.send(at=0.4, snr_db=58)
    floats = air.samples.view(np.float32)
    floats[:] = np.rint(floats * 2048).clip(-rail, rail - 1) / 32768
    assert [heard.clipped for heard in air.heard()] == [rail == 2048]


@pytest.mark.parametrize("start", [0, 1])
def test_a_carrier_is_reported_in_pieces_for_as_long_as_it_lasts(start):
    air = Air(16, 48e3)
    air.tone(-10e3, start=start, stop=13)
    burst = air.send(at=8, offset_hz=10e3, rate=1200)
    heard = air.heard()
    pieces = [observation for observation in heard if observation.continuous]
    assert_one_each([burst], [observation for observation in heard if not observation.continuous])
    assert len(pieces) == 3
    assert sum(piece.duration_s for piece in pieces) == pytest.approx(13 - start, abs=0.2)
    for piece in pieces:
        assert piece.carrier_hz == pytest.approx(CENTER_HZ - 10e3, abs=50)
        assert piece.power_db == pytest.approx(20 * np.log10(0.02), abs=1)


@pytest.mark.parametrize(("waveform", "width"), [("fm", 4), ("ofdm", 30), ("gfsk", 1.5)])
@pytest.mark.parametrize("start", [0, 1])
def test_a_modulated_signal_that_stays_on_never_becomes_noise(waveform, width, start):
    air = Air(12, 100e3)
    rate = 3000 if width < 10 else 1000
    send = air.send_ofdm if waveform == "ofdm" else partial(air.send, waveform)
    truth = send(at=start, offset_hz=20e3, rate=rate, width=width, seconds=12)
    heard = air.heard()
    assert [observation.continuous for observation in heard] == [True] * 3
    assert sum(piece.duration_s for piece in heard) == pytest.approx(12 - start, abs=0.2)
    assert [piece.bandwidth_hz for piece in heard] == pytest.approx([truth.bandwidth_hz] * 3, rel=0.25)


@pytest.mark.parametrize("samp_rate", [12e3, 250e3, 2.4e6])
def test_a_burst_is_reported_within_a_third_of_a_second_of_its_end(samp_rate):
    air = Air(1.2, samp_rate)
    truth = air.send(at=0.6, offset_hz=3000, rate=1200, seconds=0.1)
    assert_one_each([truth], observations(air.listener().push(air.samples[: round(1.03 * samp_rate)])))


def test_a_scan_hears_a_band_at_once_when_it_returns():
    listener = Air(0).listener()
    for visit in range(3):
        for band, gain in enumerate((1, 4)):
            air = Air(0.1 if visit else 0.5, seed=10 * visit + band)
            truth = air.send(at=0.01, snr_db=8, seconds=0.08)
            time = START_TIME + 10 * visit + 5 * band
            listener.retune(center_hz=CENTER_HZ + band * 1e6, time=time)
            heard = observations(listener.push(air.samples * gain) + listener.flush())
            assert_one_each(
                [truth._replace(time=time + 0.01, carrier_hz=truth.carrier_hz + band * 1e6)], heard
            )


def test_a_small_correction_of_the_clock_does_not_cut_a_burst():
    air = Air(1)
    truth = air.send(at=0.48)
    listener = air.listener()
    reports = listener.push(air.samples[:125_000]) + listener.retune(time=START_TIME + 0.501)
    reports += listener.push(air.samples[125_000:]) + listener.flush()
    assert_one_each([truth], reports[:-1])


def test_statuses_cover_the_stream_and_tell_quiet_from_deaf():
    air = Air(25, 12e3)
    air.send(at=3, snr_db=60, offset_hz=2000, rate=1200, seconds=1)
    air.samples[110_000:250_000] = 0
    statuses = [report for report in air.reports() if hasattr(report, "noise_db")]
    assert [status.noise_db for status in statuses] == [
        pytest.approx(-40, abs=0.5),
        None,
        pytest.approx(-40, abs=0.5),
    ]
    ends = [status.time + status.duration_s for status in statuses]
    assert [status.time for status in statuses] == pytest.approx([START_TIME, *ends[:-1]], abs=1e-4, rel=0)
    assert ends[-1] == pytest.approx(START_TIME + 25, abs=1e-4, rel=0)


@pytest.mark.parametrize(
    "options", [{"samp_rate": 0}, {"samp_rate": 1e12}, {"center_hz": np.nan}, {"false_bursts_per_min": -1}]
)
def test_impossible_settings_are_refused(options):
    with pytest.raises(InputError):
        BurstDetector(**{"samp_rate": 250e3} | options)


@given(st.integers(1, 40), st.integers(0, 1500), st.floats(-0.5, 0.5), st.floats(-0.3, 0.3))
def test_a_cut_keeps_a_tone_across_pages_and_removes_dc(decimation, start, cycles, detuning):
    tape, tone_cycles = Tape(page_samples=1024, pages=5), cycles + detuning / decimation
    for page in range(4):
        tape.new_page()[:] = 3 + np.exp(2j * np.pi * tone_cycles * (1024 * page + np.arange(1024)))
    tape.end_sample = 4096
    narrow = tape.cut(start, 4000, cycles=cycles, decimation=decimation, dc=3 + 0j)[5:-5]
    assert narrow[1:] / narrow[:-1] == pytest.approx(np.exp(2j * np.pi * detuning), abs=0.01)
    assert abs(narrow) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("samp_rate", [12e3, 250e3, 500e3, 1e6, 2.4e6, 10e6])
def test_rows_agree_with_numpy_at_every_frame_size(samp_rate):
    grid = Grid(samp_rate)
    samples = Air(grid.step_samples / samp_rate, samp_rate).samples
    rows, page = RowMaker(grid), np.zeros_like(samples)
    rows.remove_dc(0.01j)
    rows.add(samples, page, 0)
    spectra = np.fft.fft((samples - 0.01j).reshape(-1, grid.frames, grid.bins) * grid.window)
    np.testing.assert_allclose(rows.power, np.fft.fftshift(abs(spectra) ** 2, -1).mean(axis=1), rtol=1e-3)
    np.testing.assert_array_equal(page, samples)


def test_a_long_burst_is_measured_alike_whether_or_not_all_of_it_is_cut_out():
    air, kept = Air(0.8), []
    air.send("qpsk", at=0.3, rate=25e3, width=1.2, seconds=0.4)
    assert air.reports() == air.reports(on_burst=lambda burst, _: kept.append(burst.samples))
    assert [samples.all() for samples in kept] == [True]


def test_samples_put_in_the_listeners_room_give_the_same_reports():
    air = Air(1.5)
    air.send(at=0.7, snr_db=15, offset_hz=4e4)
    settings = {"name": "roof", "samp_rate": air.samp_rate}
    copying, in_place = Listener(**settings), Listener(**settings)
    reports, done = [], 0
    while count := len(part := air.samples[done : done + min(5000, len(in_place.room))]):
        in_place.room[:count] = part
        reports += in_place.push(in_place.room[:count])
        done += count
    assert len(reports) == 1
    assert reports + in_place.flush() == copying.push(air.samples) + copying.flush()
