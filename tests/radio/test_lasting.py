"""Signals that stay on, and what the receiver makes by itself."""

from functools import partial

import numpy as np
import pytest
from scipy import signal

from airwaves import CENTER_HZ, START_TIME, Air, assert_one_each, observations
from gr_rogue.radio.listener import Listener
from gr_rogue.radio.recordings import open_recording
from gr_rogue.simulation.impairments import with_image


def split(heard):
    return [one for one in heard if one.continuous], [one for one in heard if not one.continuous]


def assert_covers(pieces, start, stop):
    """The pieces follow each other without gap or overlap."""
    edges = [start, *(piece.time + piece.duration_s - START_TIME for piece in pieces)]
    assert [piece.time - START_TIME for piece in pieces] == pytest.approx(edges[:-1], abs=0.03)
    assert edges[-1] == pytest.approx(stop, abs=0.05)


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("doppler_hz", [0.3, 2])
def test_a_lasting_signal_that_fades_is_one_run_of_pieces(start, doppler_hz):
    air = Air(17, 48e3, seed=start)
    air.send(at=start, offset_hz=9e3, snr_db=30, seconds=17, doppler_hz=doppler_hz)
    pieces, bursts = split(air.heard())
    assert_covers(pieces, start, 17)
    assert {(piece.modulation, round(piece.symbol_rate, -1)) for piece in pieces} == {("fsk", 4800)}
    assert len(bursts) <= 1


def test_each_over_of_a_handheld_is_fm_of_one_width_whatever_its_length():
    air, overs = Air(27, 48e3), [(1, 1.5), (4, 8), (13.5, 3), (18, 5.4), (24.5, 1)]
    truths = [
        air.send("voice", at=at, offset_hz=9e3, rate=3000, width=2.5, seconds=long) for at, long in overs
    ]
    heard = air.heard()
    assert {(piece.modulation, piece.continuous) for piece in heard} == {("fm", True)}
    for truth, (at, long) in zip(truths, overs, strict=True):
        pieces = [piece for piece in heard if at - 0.1 < piece.time - START_TIME < at + long]
        assert_covers(pieces, at, at + long)
        assert [piece.bandwidth_hz for piece in pieces] == pytest.approx(
            [truth.bandwidth_hz] * len(pieces), rel=0.4
        )


@pytest.mark.parametrize(
    ("waveform", "rate", "width", "snr_db"), [("gfsk", 4800, 1.5, 19), ("ofdm", 1000, 90, 27)]
)
def test_a_burst_on_top_of_a_lasting_signal_is_heard(waveform, rate, width, snr_db):
    air = Air(2)
    send = air.send_ofdm if waveform == "ofdm" else partial(air.send, waveform)
    send(at=0, snr_db=12, offset_hz=60e3, rate=rate, width=width, seconds=2)
    truth = air.send(at=1.2, snr_db=snr_db, offset_hz=60e3, rate=2400)
    pieces, bursts = split(air.heard())
    assert_covers(pieces, 0, 2)
    assert [burst.time for burst in bursts] == pytest.approx([truth.time], abs=0.01, rel=0)


def test_a_burst_is_not_measured_with_the_lasting_signal_beside_it():
    air = Air(0.8)
    air.send("4fsk", at=0, snr_db=36, offset_hz=-95e3, width=2, seconds=0.8)
    air.send("qpsk", at=0.6, offset_hz=0, rate=100e3, width=1.2, seconds=0.001)
    (burst,) = split(air.heard())[1]
    assert (burst.duration_s, burst.bandwidth_hz) == pytest.approx((0.001, 120e3), rel=0.15)


def test_a_carrier_is_not_measured_by_the_splatter_of_passing_bursts():
    air = Air(4)
    air.tone(-40e3, amplitude=0.01)
    for at in np.arange(0.5, 3.8, 0.6):
        air.send("pwm", at=at, snr_db=50, rate=2000, width=9, seconds=0.15)
    (piece,), _ = split(air.heard())
    assert (piece.modulation, piece.power_db) == ("cw", pytest.approx(-40, abs=0.5))


@pytest.mark.parametrize("start", [0, 0.5])
def test_a_faint_signal_is_heard_beside_one_50_db_stronger(start):
    air = Air(3, 125e3)
    air.send(at=0, snr_db=62, offset_hz=-30e3, seconds=3)
    air.send(at=start, snr_db=12, offset_hz=42e3, seconds=3)
    strong, faint = sorted(air.heard(), key=lambda piece: piece.carrier_hz)
    assert_covers([strong], 0, 3)
    assert_covers([faint], start, 3)


@pytest.mark.parametrize(("start", "stop"), [(0, 3), (0.5, 3), (1, 1.1)])
@pytest.mark.parametrize("waveform", ["gfsk", "qpsk"])
def test_a_neighbour_on_the_skirt_of_a_strong_signal_is_heard(waveform, start, stop):
    air = Air(3, 60e3)
    truths = [
        air.send(waveform, at=-0.01, snr_db=55, offset_hz=-10e3, rate=9600, width=1.2, seconds=3.02),
        air.send(at=start, snr_db=22, offset_hz=6e3, rate=2400, seconds=stop - start),
    ]
    assert_one_each(truths, air.heard())


def test_eighty_carriers_are_all_heard():
    air = Air(0.4, 1e6)
    offsets_hz = 6e3 + 12e3 * np.arange(-40, 40) + air.rng.uniform(-500, 500, 80)
    spectrum = np.zeros(len(air.samples), complex)
    spectrum[np.round(0.4 * offsets_hz).astype(int)] = np.resize([0.003, 0.008], 80)
    air.add(np.fft.ifft(spectrum, norm="forward"), 0)
    assert sorted(one.carrier_hz - CENTER_HZ for one in air.heard()) == pytest.approx(offsets_hz, abs=300)


def overdriven(samples):
    return samples.view(np.float32).clip(-1, 1).view(np.complex64)


@pytest.mark.parametrize("breaks", [False, True])
@pytest.mark.parametrize(("loud_db", "cut_db"), [(30, 30), (62, 12), (68, 25)])
def test_nothing_hides_in_the_floor_from_before_a_cut_in_gain(loud_db, cut_db, breaks):
    air = Air(4.5, 125e3)
    air.send(at=0, snr_db=loud_db, offset_hz=-35e3, seconds=4.5)
    air.send(at=0, snr_db=18, offset_hz=16e3, seconds=4.5)
    air.send(at=2, snr_db=15, offset_hz=46e3, seconds=2.5)
    burst = air.send(at=2, snr_db=15, offset_hz=31e3)
    before, after = overdriven(air.samples[:125_000]), air.samples[125_000:] / np.float32(10 ** (cut_db / 20))
    listener = air.listener()
    reports = listener.push(before) + (listener.retune() if breaks else []) + listener.push(after)
    pieces, bursts = split(observations(reports + listener.flush()))
    late = [piece for piece in pieces if piece.time + piece.duration_s > START_TIME + 4.4]
    starts = {round(piece.carrier_hz - CENTER_HZ, -3): piece.time - START_TIME for piece in late}
    assert starts == pytest.approx({-35e3: 1.3, 16e3: 1.3, 46e3: 2}, abs=0.4)
    assert_one_each([burst], [one for one in bursts if one.time > START_TIME + 1.5])


def test_a_signal_that_has_faded_since_the_last_visit_is_heard_at_the_next():
    listener, heard = Air(0).listener(), []
    for visit, snr_db in enumerate((30, 14)):
        air = Air(0.5, seed=visit)
        air.send(at=-0.1, snr_db=snr_db, seconds=0.7)
        heard += observations(listener.push(air.samples) + listener.retune(time=START_TIME + 10))
    assert [one.snr_db for one in heard] == pytest.approx([30, 14], abs=1.5)


@pytest.mark.parametrize("snr_db", [57, 66])
def test_the_ghosts_of_a_lasting_signal_that_clips_are_not_reported(snr_db):
    air = Air(1.5)
    truth = air.send(at=0, snr_db=snr_db, offset_hz=23e3, seconds=1.5)
    air.samples = overdriven(air.samples)
    assert_one_each([truth], air.heard())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rate", [50, 100])
def test_fsk_that_is_slow_enough_to_watch_is_one_signal(rate, seed):
    air = Air(2.5, 60e3, seed=seed)
    air.send("fsk", at=-0.1, snr_db=15, offset_hz=8e3, rate=rate, width=20e3 / rate, seconds=2.7)
    (heard,) = air.heard()
    assert (heard.modulation, heard.carrier_hz) == ("fsk", pytest.approx(CENTER_HZ + 8e3, abs=500))
    assert_covers([heard], 0, 2.5)


def test_the_symbols_of_an_idle_cell_are_ofdm_and_not_ook():
    air, cell = Air(1, 500e3), Air(1, 500e3, noise_power=0)
    cell.send_ofdm(at=0, snr_db=25, offset_hz=60e3, rate=1000, width=200, seconds=1)
    air.add(cell.samples * (np.arange(len(cell.samples)) // 500 % 2), 0)
    assert [(one.modulation, one.continuous) for one in air.heard()] == [("ofdm", True)]


@pytest.mark.parametrize(("low", "high"), [(0.27, 0.5), (0.1, 0.2), (-0.28, 0.5), (-0.5, -0.42)])
def test_noise_with_steep_sides_is_one_signal_and_no_ofdm(low, high):
    air = Air(0.5, 1e6)
    shares = np.fft.fftfreq(len(air.samples))
    air.add(30 * np.fft.ifft(np.fft.fft(air.samples) * ((low < shares) & (shares < high))), 0)
    (heard,) = air.heard()
    assert (heard.modulation, heard.bandwidth_hz) == ("unknown", pytest.approx(1e6 * (high - low), rel=0.1))


@pytest.mark.parametrize("seed", range(8))
def test_the_tones_of_lasting_fsk_are_one_signal_and_its_neighbour_is_another(seed):
    air = Air(1.5, seed=seed)
    truths = [
        air.send("fsk", at=0, offset_hz=-50e3, snr_db=25, rate=300, width=130, seconds=1.5),
        air.send(at=0, offset_hz=-5e3, snr_db=30, seconds=1.5),
    ]
    assert_one_each(truths, air.heard())


def test_a_train_of_slots_stays_a_train_however_long_it_is():
    air = Air(8, 48e3)
    truths = [air.send(at=0.5 + 0.06 * slot, offset_hz=5e3, seconds=0.028) for slot in range(120)]
    pieces, bursts = split(air.heard())
    assert not pieces
    assert sum(any(map(truth.matches, bursts)) for truth in truths) >= 119


@pytest.mark.parametrize("start", [0, 0.5])
def test_a_fast_sweep_is_one_signal_and_not_its_many_lines(start):
    air = Air(3, 500e3)
    phase = np.cumsum(np.resize(np.linspace(-0.25, 0.25, 25), round((3 - start) * air.samp_rate)))
    air.add(0.03 * np.exp(2j * np.pi * phase), round(start * air.samp_rate))
    (heard,) = air.heard()
    assert (heard.duration_s, heard.continuous) == (pytest.approx(3 - start, abs=0.02), True)
    assert 250e3 < heard.bandwidth_hz < 420e3


@pytest.mark.parametrize("start", [0, 0.5])
def test_an_image_is_not_reported_and_a_transmitter_in_its_place_is(start):
    air = Air(7, 100e3)
    air.send(at=start, snr_db=50, offset_hz=25e3, seconds=6)
    alone = air.samples.copy()
    air.samples = with_image(alone, 28)
    assert {round(piece.carrier_hz - CENTER_HZ, -3) for piece in air.heard()} == {25e3}
    air.samples = alone
    air.send(at=0, snr_db=22, offset_hz=-25e3, seconds=7)
    assert {round(piece.carrier_hz - CENTER_HZ, -3) for piece in air.heard()} == {25e3, -25e3}


@pytest.mark.parametrize("offset_hz", [0, 400])
def test_a_narrow_signal_that_the_receiver_is_tuned_to_is_not_its_dc_line(offset_hz):
    air = Air(1)
    air.samples += 0.02
    assert_one_each([air.send(at=0, offset_hz=offset_hz, rate=1200, seconds=1)], air.heard())


@pytest.mark.parametrize("offset_hz", [-60, 150])
def test_a_bare_carrier_within_the_dc_line_is_heard(offset_hz):
    air = Air(1)
    air.samples += 0.02
    air.tone(offset_hz, amplitude=0.003)
    assert [one.carrier_hz - CENTER_HZ for one in air.heard()] == pytest.approx([offset_hz], abs=20)


def test_a_long_burst_on_a_faint_carrier_does_not_become_that_carrier():
    air = Air(4.5, 48e3)
    air.tone(9e3, amplitude=0.01)
    truth = air.send(at=0.6, snr_db=35, offset_hz=9e3, seconds=3.4)
    assert_one_each([truth], split(air.heard())[1])


@pytest.mark.parametrize("width_hz", [2, 40])
def test_a_wandering_dc_line_is_no_signal_and_hides_none(width_hz):
    air = Air(6)
    walk = signal.lfilter([1], [1, 2 * np.pi * width_hz / air.samp_rate - 1], Air(6, seed=1).samples)
    air.samples += 0.1 + 0.004 * walk / walk.std()
    truths = [air.send(at=2), air.send("ook", at=4, offset_hz=0, snr_db=25, rate=2000, width=4)]
    assert_one_each(truths, air.heard())


@pytest.mark.parametrize("share", [0.25, 0.6])
@pytest.mark.parametrize("carrier", [0, 0.05])
def test_noise_behind_a_channel_filter_is_no_signal(share, carrier):
    air = Air(3)
    air.tone(-15e3, amplitude=carrier)
    truth = air.send(at=1.5, offset_hz=15e3, snr_db=10)
    filtered = signal.oaconvolve(air.samples, signal.firwin(201, share, window=("kaiser", 8)), "same")
    air.samples = (filtered + Air(3, seed=1, noise_power=1e-8).samples).astype(np.complex64)
    pieces, bursts = split(air.heard())
    assert_one_each([truth], bursts)
    assert [piece.modulation for piece in pieces] == ["cw"] * bool(carrier)


def test_ofdm_around_the_centre_is_not_taken_for_a_filters_noise():
    air = Air(1.5)
    truth = air.send_ofdm(at=0, offset_hz=0, rate=1000, width=120, seconds=1.5)
    assert_one_each([truth], air.heard())


@pytest.mark.parametrize(
    ("name", "samp_rate", "seconds", "carriers_hz", "symbol_rate"),
    [("radiosondes.wav", None, 20, (-10.6e3, 11.2e3), 2500), ("p25_c4fm.cu8", 48e3, 2, (0,), 4800)],
)
def test_real_lasting_signals_are_covered(data, name, samp_rate, seconds, carriers_hz, symbol_rate):
    recording = open_recording(data / "air" / name, samp_rate=samp_rate)
    listener = Listener(name="north", samp_rate=recording.samp_rate, start_time=START_TIME)
    heard = observations(
        [report for chunk in recording.chunks(1 << 17) for report in listener.push(chunk)] + listener.flush()
    )
    for carrier_hz in carriers_hz:
        assert_covers([piece for piece in heard if abs(piece.carrier_hz - carrier_hz) < 500], 0, seconds)
    assert {(piece.modulation, round(piece.symbol_rate, -1)) for piece in heard} == {("fsk", symbol_rate)}


@pytest.mark.parametrize(("share", "seconds"), [(0.7, 1.5), (1.0, 1.5), (0.85, 6)])
def test_a_jammer_over_most_of_the_band_leaves_the_floor_as_it_was(share, seconds):
    air = Air(seconds + 2)
    sweep = np.resize(np.linspace(-share / 2, share / 2, 20) + 0.02, round(seconds * 250e3))
    air.add(0.1 * np.exp(2j * np.pi * np.cumsum(sweep)), 150_000)
    faint = air.send(at=seconds + 1.5, snr_db=6)
    *jamming, last = air.heard()
    assert len(jamming) == 1 + seconds // 5
    assert sum(piece.duration_s for piece in jamming) == pytest.approx(seconds, abs=0.05)
    assert faint.matches(last)


def test_noise_over_the_whole_band_is_a_burst_if_it_ends_within_seconds():
    air = Air(4)
    air.samples[150_000:900_000] *= 10
    (heard,) = air.heard()
    assert (heard.time - START_TIME, heard.duration_s) == pytest.approx((0.6, 3), abs=0.01)
