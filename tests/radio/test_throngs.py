"""Dense brief bursts are summed up, and whatever differs from them is not."""

import numpy as np
import pytest

from airwaves import START_TIME, Air, observations
from gr_rogue.radio import throngs
from gr_rogue.radio.throngs import Throngs
from gr_rogue.records import Observation


def burst(time, **fields):
    usual = {"duration_s": 4e-4, "carrier_hz": 2430e6, "bandwidth_hz": 1e6, "modulation": "fsk"}
    return Observation(listener="roof", time=time, **usual | {"power_db": -40.0, "symbol_rate": 1e6} | fields)


def hops(start, per_s=100):
    """Ten seconds of a hopper on eleven channels, whose modulation is often not recognised."""
    rng = np.random.default_rng(start)
    return [
        burst(
            start + number / per_s,
            carrier_hz=2430e6 + 1e6 * int(rng.integers(11)),
            bandwidth_hz=1e6 * rng.uniform(0.8, 1.2),
            power_db=rng.normal(-40, 3),
            **({"modulation": "unknown", "symbol_rate": None} if number % 3 == 1 else {}),
        )
        for number in range(10 * per_s)
    ]


def sift(band, bursts):
    return [it for it in bursts if not band.take(it)] + band.close(10)


@pytest.fixture
def crowded():
    band = Throngs()
    assert [len(sift(band, hops(start))) for start in range(0, 60, 10)] == [1000] * 6
    return band


def test_after_a_minute_one_piece_stands_for_the_bursts_of_a_stretch(crowded):
    (piece,) = sift(crowded, hops(60))
    assert (piece.bursts, piece.continuous, piece.modulation, piece.symbol_rate) == (1000, True, "fsk", 1e6)
    assert (piece.time, piece.duration_s) == (60, pytest.approx(10, abs=0.02))
    assert (piece.carrier_hz, piece.bandwidth_hz) == (2435e6, pytest.approx(11e6, rel=0.01))
    assert piece.power_db == pytest.approx(-40 + 1.28 * 3, abs=0.5)


@pytest.mark.parametrize(
    "unlike",
    [
        {"bandwidth_hz": 3e5},
        {"modulation": "psk"},
        {"carrier_hz": 2446e6},
        {"power_db": -15},
        {"power_db": -65},
        {"duration_s": 0.02},
        {"duration_s": 6e-4},
        {"symbol_rate": 8.5e5},
    ],
)
def test_a_stranger_among_them_is_reported_burst_by_burst(crowded, unlike):
    for start in range(60, 160, 10):
        strangers = [burst(start + second, **unlike) for second in range(10)]
        assert sift(crowded, strangers + hops(start))[:-1] == strangers


def test_a_stranger_that_is_dense_itself_is_reported_for_a_minute(crowded):
    reports = [
        len(sift(crowded, hops(start) + [burst(start + n / 50, duration_s=1e-3) for n in range(500)]))
        for start in range(60, 140, 10)
    ]
    assert reports == [501] * 6 + [1] * 2


def test_a_throng_outlasts_a_lull_but_not_a_long_one(crowded):
    reports = [len(sift(crowded, hops(start, per_s=1))) for start in range(60, 700, 10)]
    assert (reports[:50], reports[-1]) == ([1] * 50, 10)


def test_ten_bursts_a_second_are_never_summed_up():
    band = Throngs()
    assert {len(sift(band, hops(start, per_s=10))) for start in range(0, 300, 10)} == {100}


def test_a_listener_accounts_for_every_burst_when_it_is_retuned(monkeypatch):
    monkeypatch.setattr(throngs, "_PATIENCE_S", 0.5)
    air = Air(0.8, 1e6)
    for number in range(30):
        air.send(at=0.35 + 0.012 * number, offset_hz=2e5, rate=1e5, width=1.1, seconds=0.001)
    listener = air.listener()
    first, second = (
        observations(listener.push(air.samples) + listener.retune(time=START_TIME + later))
        for later in (5, 10)
    )
    assert ([it.bursts for it in first], [it.bursts for it in second]) == ([None] * 30, [30])
