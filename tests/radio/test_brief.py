"""Bursts that are short, wide or many."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airwaves import START_TIME, Air, assert_one_each, observations
from gr_rogue.radio.listener import Listener
from gr_rogue.radio.recordings import open_recording


def is_exactly(truth, heard):
    return (
        abs(heard.time - truth.time) < max(15e-6, 0.05 * truth.duration_s)
        and heard.duration_s == pytest.approx(truth.duration_s, rel=0.2)
        and abs(heard.carrier_hz - truth.carrier_hz) < truth.bandwidth_hz / 4
        and heard.bandwidth_hz == pytest.approx(truth.bandwidth_hz, rel=0.4)
    )


def assert_each_exactly(truths, heard):
    assert len(heard) == len(truths)
    assert all(map(is_exactly, sorted(truths), heard))


@pytest.mark.parametrize(
    ("waveform", "rate", "width", "offset_hz"), [("qpsk", 1.9e6, 1.2, 0), ("gfsk", 800e3, 1.1, 3e5)]
)
def test_50_microseconds_are_heard_wherever_they_fall_in_a_frame(waveform, rate, width, offset_hz):
    air = Air(0.65, 2.4e6)
    starts = 0.35 + np.arange(24) * (26 + 1 / 24) * 1024 / air.samp_rate
    truths = [
        air.send(waveform, at=at, snr_db=15, offset_hz=offset_hz, rate=rate, width=width, seconds=50e-6)
        for at in starts
    ]
    heard = air.heard()
    assert [one.time for one in heard] == pytest.approx([truth.time for truth in truths], abs=1e-5, rel=0)


@pytest.mark.parametrize("seconds", [0.0005, 0.004, 0.012, 0.3])
@pytest.mark.parametrize("snr_db", [8, 35])
def test_a_burst_that_fills_the_band_is_no_step_in_gain(seconds, snr_db):
    air = Air(0.9, 1e6)
    truth = air.send_ofdm(at=0.45, snr_db=snr_db, offset_hz=0, rate=25e3, width=39, seconds=seconds)
    assert_each_exactly([truth], heard := air.heard())
    assert heard[0].modulation == "ofdm"


def test_a_long_burst_is_heard_though_its_margins_alone_are_more_than_is_measured():
    air = Air(0.3, 20e6)
    packet = Air(0.001, 20e6, noise_power=0)
    packet.send("ofdm", at=0, offset_hz=0, rate=250e3, width=64, seconds=0.001)
    air.add(np.tile(packet.samples, 30), 5_013_504)
    (heard,) = air.heard()
    assert (heard.time - START_TIME, heard.duration_s) == pytest.approx((0.2506752, 0.03), abs=1e-5)
    assert heard.modulation == "ofdm"


def test_the_tones_of_brief_packets_leave_nothing_behind():
    air = Air(0.45, 3.2e6)
    truths = [
        air.send(
            "gfsk",
            at=0.35 + 0.003 * hop,
            snr_db=30,
            offset_hz=1e5 * hop - 1e6,
            rate=1e5,
            width=2,
            seconds=8e-4,
        )
        for hop in range(20)
    ]
    assert_each_exactly(truths, air.heard())


def test_a_crackle_of_noise_over_the_whole_band_is_no_burst():
    air = Air(1)
    for first, length in ((100_000, 200), (150_000, 1500), (200_000, 8000)):
        air.samples[first : first + length] *= 2
    assert air.heard() == []


def hopping(air, first_s, count):
    channels = air.rng.permuted(np.tile(np.arange(-4, 5) * 450e3, (count, 1)), axis=1)[:, 0]
    return [
        air.send(
            at=first_s + 625e-6 * hop,
            snr_db=air.rng.uniform(12, 28),
            offset_hz=offset_hz,
            rate=300e3,
            width=1.1,
            seconds=4e-4,
        )
        for hop, offset_hz in enumerate(channels)
    ]


CROWDED = Air(0.55, 5e6)
HOPS = hopping(CROWDED, 0.3, 350)


def test_each_of_1600_hops_a_second_is_a_burst():
    assert_each_exactly(HOPS, CROWDED.heard())


@settings(max_examples=5)
@given(st.lists(st.integers(0, len(CROWDED.samples)), max_size=6))
def test_brief_bursts_do_not_depend_on_chunking(cuts):
    listener = CROWDED.listener()
    reports = [report for chunk in np.split(CROWDED.samples, sorted(cuts)) for report in listener.push(chunk)]
    assert reports + listener.flush() == CROWDED.reports()


def test_a_sensor_is_heard_through_wide_packets_and_they_through_it():
    air = Air(0.7, 2.4e6)
    packets = [
        air.send("ofdm", at=at, snr_db=18, offset_hz=0, rate=30e3, width=70, seconds=4e-4)
        for at in np.arange(0.35, 0.65, 0.005)
    ]
    sensor = air.send(at=0.452, snr_db=25, offset_hz=4e5, seconds=0.1)
    heard = air.heard()
    assert_each_exactly(packets, [one for one in heard if one.duration_s < 0.01])
    assert [one.duration_s for one in heard if one.duration_s > 0.01] == pytest.approx(
        [sensor.duration_s], rel=0.1
    )


@pytest.mark.parametrize(
    ("waveform", "rate", "width"),
    [
        ("ook", 100e3, 4),
        ("ppm", 20e3, 9),
        ("pwm", 2000, 9),
        ("chirp", 3906, 128),
        ("chirp", 500, 2000),
        ("fsk", 2000, 100),
    ],
)
@pytest.mark.parametrize("snr_db", [15, 40])
def test_the_pulses_and_sweeps_of_a_long_burst_are_no_bursts_of_their_own(waveform, rate, width, snr_db):
    air = Air(0.5, 2.4e6)
    truth = air.send(waveform, at=0.37, snr_db=snr_db, offset_hz=2e5, rate=rate, width=width, seconds=0.08)
    assert_one_each([truth], air.heard())


def test_a_chirp_that_echoes_cut_into_stretches_is_still_one_burst():
    air, paths = Air(2.6, 500e3), {"delay_spread_s": 3e-6, "doppler_hz": 2}
    for at in np.arange(0.4, 2.4, 0.1):
        air.send("chirp", at=at, snr_db=25, offset_hz=130e3, rate=977, width=128, seconds=0.04, **paths)
    assert [heard.modulation for heard in air.heard()] == ["chirp"] * 20


def test_real_mode_s_replies_are_reported_apart(data):
    recording = open_recording(data / "air" / "ads_b.sigmf-meta")
    listener = Listener(name="north", samp_rate=recording.samp_rate, start_time=START_TIME)
    heard = observations(listener.push(next(recording.chunks(1 << 20))) + listener.flush())
    # The protocol's replies last 64 or 120 µs, at a million pulses a second.
    replies = [one for one in heard if min(abs(one.duration_s - 64e-6), abs(one.duration_s - 120e-6)) < 5e-6]
    assert (
        sum(one.modulation == "ook" and one.symbol_rate == pytest.approx(1e6, rel=0.01) for one in replies)
        >= 30
    )


def test_packets_that_follow_each_other_on_overlapping_channels_stay_apart():
    air = Air(0.6, 1e6)
    truths = [
        air.send(at=0.35 + 0.02 * hop, offset_hz=-2e5 + 45e3 * hop, rate=75e3, width=1.1, seconds=0.01)
        for hop in range(9)
    ]
    assert_one_each(truths, air.heard())
