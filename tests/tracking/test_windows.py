import numpy as np
import pytest

from gr_rogue.quantities import modulation_code
from gr_rogue.records import FEATURES, PAPER_FEATURES, Status
from tracking_towns import START, burst, in_order, track


def statuses(spans, center_hz=433.92e6, listener="north"):
    return [
        Status(listener=listener, time=START + time, duration_s=10, center_hz=center_hz, samp_rate=250e3)
        for start, end in spans
        for time in range(start, end, 10)
    ]


def test_the_111_features_match_values_worked_by_hand():
    # Five bursts in each window, a minute apart. In window w they last 10 w + 1, 2, 3, 4 and 5 ms.
    powers_db = {"far": -70.0, "near": -30.0, "third": -50.0, "second": -40.0}
    extra_bits = {"near": 0, "second": 1, "third": 2, "far": 3}
    reports = [
        burst(
            300 * (window - 1) + 60 * place + 7,
            listener,
            emitter="meter",
            power_db=power_db,
            duration_s=(10 * window + place + 1) / 1000,
            length_bits=100.0 * window + 2 * place + extra_bits[listener],
            bandwidth_hz=20e3 + 1000 * place,
        )
        for window in range(1, 14)
        for place in range(5)
        for listener, power_db in powers_db.items()
    ]
    row = next(row for row in track(reports).rows if row.time == START + 3600)
    windows = np.arange(1, 13)
    expected = [433.92e6, 22e3, 4800]
    for extra in range(3):
        expected += [*(windows / 100 + 0.003), *(100 * windows + 4 + extra), *[60] * 12]
    assert row.emitter == "meter"
    np.testing.assert_allclose(row.values[: len(PAPER_FEATURES)], expected, rtol=1e-9)
    further = [60, 0, 0, 2, 0.068 / 60, np.nan, np.nan]
    np.testing.assert_allclose(row.values[len(PAPER_FEATURES) :], further, atol=1e-6)


def test_the_duty_cycle_counts_the_repeats_of_a_train():
    times = [60 * train + 0.15 * repeat for train in range(10) for repeat in range(4)]
    outcome = track([burst(time, emitter="door", duration_s=0.1) for time in times])
    assert outcome.column("duty_cycle")[-1] == pytest.approx(0.4 / 60, rel=0.01)


@pytest.mark.parametrize("piece_s", [2, 10])
def test_a_lasting_signal_is_always_on_and_has_no_burst_length_whatever_its_pieces(piece_s):
    pieces = [burst(time, duration_s=piece_s, continuous=True) for time in range(0, 700, piece_s)]
    row = dict(zip(FEATURES, track(pieces).rows[-1].values, strict=True))
    assert row["duty_cycle"] == 1
    assert np.isnan([row[name] for name in (*PAPER_FEATURES[3:], "gap_spread")]).all()


@pytest.mark.parametrize("usual_s", [1, 2.5, 5, 10])
def test_digital_voice_is_one_lasting_emitter_whether_its_overs_come_as_bursts_or_as_pieces(usual_s):
    rng, reports, time = np.random.default_rng(1), [], 0.0
    while time < 3000:
        over_s = float(usual_s * rng.lognormal(0, 0.7))
        for done_s in range(0, int(over_s) + 1, 5):
            reports.append(burst(time + done_s, duration_s=min(over_s - done_s, 5), continuous=over_s >= 5))
        time += over_s + 3 + float(rng.exponential(10))
    rows = track(reports).rows
    assert len({row.emitter for row in rows}) == 1
    unknown = [FEATURES.index(name) for name in (*PAPER_FEATURES[3:], "gap_spread", "duty_cycle")]
    assert np.isnan([row.values[unknown] for row in rows if row.time > START + 150]).all()


def test_a_sensor_that_was_once_stuck_on_gets_its_length_and_period_back():
    reports = [burst(time, emitter="door", duration_s=0.1) for time in range(0, 6000, 60)]
    reports[20] = burst(1200, emitter="door", duration_s=5, continuous=True)
    assert track(reports).column("duty_cycle")[-1] == pytest.approx(0.1 / 60, rel=0.05)


def test_the_modulation_follows_a_change_but_not_one_wrong_guess():
    names = ["fsk"] * 7 + ["psk"] + ["fsk"] * 12 + ["ofdm"] * 20
    outcome = track([burst(30 * n + 1, emitter="plug", modulation=name) for n, name in enumerate(names)])
    codes = outcome.column("modulation")
    assert list(dict.fromkeys(codes[~np.isnan(codes)])) == [modulation_code("FSK"), modulation_code("ofdm")]


def test_irregular_gaps_are_averaged_in_the_window_where_they_end():
    outcome = track([burst(time, emitter="door") for time in (5, 15, 35, 65, 290, 340, 410)])
    assert outcome.column("gap_s_l1_w11")[-1] == pytest.approx((10 + 20 + 30 + 225) / 4)
    assert outcome.column("gap_s_l1_w12")[-1] == pytest.approx((50 + 70) / 2)


def test_empty_windows_missing_listeners_and_nulls_are_nan():
    times = [*range(0, 300, 30), *range(600, 900, 30)]
    values = dict(
        zip(FEATURES, track([burst(time, length_bits=None) for time in times]).rows[-1].values, strict=True)
    )
    known = {name for name in PAPER_FEATURES[3:] if not np.isnan(values[name])}
    assert known == {
        f"{quantity}_l1_w{window}" for quantity in ("duration_s", "gap_s") for window in (10, 12)
    }


def test_rows_come_by_the_fourth_burst_as_evidence_grows_and_at_each_close_with_a_burst():
    outcome = track(in_order([burst(time) for time in range(5, 4200, 40)] + statuses([(0, 5000)])))
    times = [row.time - START for row in outcome.rows]
    assert {125, 165, 205} <= set(times)
    assert [time for time in times if time % 300 == 0] == list(range(300, 4201, 300))
    assert [row.partial for row in outcome.rows] == [time < 3605 for time in times]


def test_a_device_slower_than_twelve_windows_has_a_gap_in_every_row():
    outcome = track([burst(hour * 3600) for hour in range(12)], window_s=60)
    assert len(outcome.emitters) == 1
    np.testing.assert_allclose(outcome.column("gap_s_l1_w12"), 3600)


def test_missed_bursts_do_not_stretch_a_periodic_gap():
    rng = np.random.default_rng(1)
    heard = [burst(30 * beat + rng.normal(0, 0.1)) for beat in range(1, 400) if rng.random() < 0.7]
    outcome = track(heard)
    np.testing.assert_allclose(
        outcome._replace(events=outcome.rows[5:]).window_values("gap_s"), 30, rtol=0.02
    )


def test_a_weak_listener_shares_the_gaps_of_the_emitter():
    rng = np.random.default_rng(2)
    times = np.cumsum(rng.uniform(10, 30, 400))
    weak = [burst(time, "south", power_db=-60.0) for time in times if rng.random() < 0.4]
    outcome = track(in_order([burst(time) for time in times] + weak))
    assert np.nanmean(outcome.column("gap_s_l2_w12")) == pytest.approx(20, rel=0.1)


def test_repeats_within_a_train_are_no_gaps():
    outcome = track([burst(60 * train + 0.3 * repeat) for train in range(40) for repeat in range(4)])
    assert [emitter.transmissions for emitter in outcome.emitters.values()] == [160]
    np.testing.assert_allclose(outcome.window_values("gap_s"), 60, rtol=1e-6)


def test_an_emitter_faster_than_a_train_keeps_its_own_gap():
    np.testing.assert_allclose(track([burst(place / 2) for place in range(1000)]).window_values("gap_s"), 0.5)


def test_a_changed_period_shows_in_the_gaps():
    outcome = track([burst(time) for time in (*range(0, 1800, 20), *range(1800, 5400, 60))])
    assert len(outcome.emitters) == 1
    assert outcome.column("gap_s_l1_w12")[-1] == pytest.approx(60)


@pytest.mark.parametrize("has_statuses", [True, False])
def test_downtime_is_not_silence(has_statuses):
    times = np.cumsum(np.random.default_rng(3).uniform(20, 100, 200))
    heard = [burst(time) for time in times if not 3000 < time < 4500]
    outcome = track(in_order(heard + has_statuses * statuses([(0, 3000), (4500, 12000)])))
    assert outcome.window_values("gap_s").max() < 130


def test_scanning_does_not_stretch_random_gaps():
    times = np.cumsum(np.random.default_rng(4).exponential(20, 3000))
    here = statuses([(start, start + 10) for start in range(0, 60000, 30)])
    away = statuses([(start + 10, start + 30) for start in range(0, 60000, 30)], center_hz=868.3e6)
    outcome = track(in_order([burst(time) for time in times if time % 30 < 10] + here + away), window_s=1800)
    assert np.mean(outcome.window_values("gap_s")) == pytest.approx(20, rel=0.15)


@pytest.mark.parametrize(("draw", "expected"), [("normal", 0.05), ("exponential", 1.0)])
def test_the_spread_of_gaps_tells_a_schedule_from_random_arrivals(draw, expected):
    rng = np.random.default_rng(5)
    gaps = rng.normal(100, 5, 600) if draw == "normal" else rng.exponential(100, 600)
    outcome = track([burst(time) for time in np.cumsum(gaps)])
    assert np.nanmedian(outcome.column("gap_spread")) == pytest.approx(expected, rel=0.2)
