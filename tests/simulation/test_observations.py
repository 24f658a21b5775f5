"""The simulated town, against the physics and statistics that it claims."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json
from scipy import stats

from gr_rogue.errors import InputError
from gr_rogue.radio.listener import Listener
from gr_rogue.records import Observation, Report, Status
from gr_rogue.simulation import Kind, Town, load_scenario, observe
from gr_rogue.simulation.samples import render


def kind(**changes):
    fields = {"carrier_hz": 433.92e6, "bandwidth_hz": 20e3, "symbol_rate": 4800, "duration_s": 0.05}
    return Kind(name="sensor", **fields | {"waveform": "fsk", "period_s": 10.0} | changes)


def street(**changes):
    """A town with nothing in it but what a test asks for."""
    plain = {"kinds": [kind()], "civilians": 1, "side_m": 50, "duration_s": "1h", "false_bursts_per_min": 0}
    return Town(load_scenario("home", **plain | changes))


def heard(town):
    return [
        (report, emitter)
        for part in observe(town)
        for report, emitter in zip(part.reports, part.emitters, strict=True)
        if isinstance(report, Observation)
    ]


def sent(town):
    return np.concatenate([part.transmissions for part in town.slices()])


def test_a_seed_fixes_the_town_and_a_longer_run_starts_the_same():
    short, long = (sent(Town(load_scenario("town", seed=4, duration_s=span))) for span in (700, 1500))
    assert len(short) > 3000
    assert np.array_equal(short[:-5], long[: len(short) - 5])
    assert heard(street(seed=1)) == heard(street(seed=1)) != heard(street(seed=2))


@settings(max_examples=12)
@given(st.integers(0, 2**40), st.integers(0, 30), st.integers(1, 5), st.floats(0.01, 100))
def test_reports_are_valid_and_hide_the_truth_and_statuses_cover_the_run(seed, civilians, listeners, span_s):
    town = Town(load_scenario("town", seed=seed, civilians=civilians, listeners=listeners, duration_s=span_s))
    reports = [report for part in observe(town) for report in part.reports]
    assert json.decode(json.encode(reports), type=list[Report]) == reports
    assert all(report.emitter is None for report in reports if isinstance(report, Observation))
    for listener in town.listeners:
        own = [each for each in reports if isinstance(each, Status) and each.listener == listener.name]
        assert sum(status.duration_s for status in own) == pytest.approx(span_s)
        assert (own[0].latitude, own[0].longitude) == (listener.latitude, listener.longitude)


def test_schedules_are_periodic_or_poisson_across_slices():
    periodic = street(duration_s="10h")
    assert np.diff(sent(periodic)["start_s"]) == pytest.approx(periodic.emitters[0].period_s, rel=1e-3)
    random = street(duration_s="10h", kinds=[kind(schedule="random")])
    gaps = np.diff(sent(random)["start_s"])
    assert stats.kstest(gaps, stats.expon(scale=random.emitters[0].period_s).cdf).pvalue > 0.01


def test_power_follows_free_space_loss():
    town = street(civilians=40, side_m=2000, path_loss_exponent=2, shadowing_db=0, fading_db=0, duration_s=20)
    (part,), (listener,) = town.slices(), town.listeners
    degrees = np.array(list(town.positions().values())) - (listener.latitude, listener.longitude)
    kilometres = 111.195 * np.hypot(degrees[:, 0], degrees[:, 1] * np.cos(np.radians(listener.latitude)))
    loss_db = 32.45 + 20 * np.log10(433.92 * np.hypot(kilometres, 0.01))
    snr_db = town.column("power_dbm") - loss_db - (town.scenario.noise_dbm_hz + 10 * np.log10(20e3))
    simulated_db = (part.power_db - town.noise_db(20e3))[:, 0]
    assert simulated_db == pytest.approx(snr_db[part.transmissions["emitter"]], abs=0.02)


def test_each_listener_adds_its_own_errors():
    town = street(listeners=3, frequency_error_ppm=100, clock_error_s=1, clock_drift_ppm=50)
    truth, observations = sent(town), heard(town)
    for listener in town.listeners:
        own = [report for report, _ in observations if report.listener == listener.name]
        ppm = 1e6 * (np.array([report.carrier_hz for report in own]) / truth["carrier_hz"] - 1)
        late_s = np.array([report.time for report in own]) - town.scenario.start_time - truth["start_s"]
        drift, error_s = np.polyfit(truth["start_s"], late_s, 1)
        assert ppm.mean() == pytest.approx(listener.frequency_error_ppm, abs=0.1)
        assert error_s == pytest.approx(listener.clock_error_s, abs=1e-4)
        assert 1e6 * drift == pytest.approx(listener.clock_drift_ppm, abs=0.1)


def test_weak_bursts_are_measured_worse_and_the_weakest_are_missed():
    town = street(civilians=100, side_m=900, collisions=False, duration_s="10m")
    bandwidths = {emitter.name: emitter.bandwidth_hz for emitter in town.emitters}
    rows = [(r.snr_db, r.bandwidth_hz / bandwidths[name], r.deviation_hz is None) for r, name in heard(town)]
    snr_db, ratio, null = np.array(rows).T
    assert len(rows) < 0.8 * len(sent(town))
    assert ratio[snr_db < 6].std() > 1.1 * ratio[snr_db > 25].std()
    assert null[snr_db < 6].mean() > 0.5
    assert null[snr_db > 25].mean() < 0.01


@pytest.mark.parametrize(
    ("waveform", "symbol_rate", "trait"),
    [
        ("fsk", 2e3, "deviation_hz"),
        ("ppm", 2e3, "pause_s"),
        ("chirp", 250, "sweep_hz_per_s"),
        ("ofdm", 500, "ofdm_symbol_s"),
    ],
)
def test_a_log_has_the_traits_that_the_listener_measures_on_samples(waveform, symbol_rate, trait):
    radio = kind(waveform=waveform, symbol_rate=symbol_rate, bandwidth_hz=20e3, duration_s=0.1, period_s=1.0)
    town = street(
        civilians=1,
        kinds=[radio],
        rogue_kinds=[],
        samp_rate=125e3,
        center_hz=radio.carrier_hz - 25e3,
        duration_s=4,
    )
    listener = Listener(name="L1", samp_rate=125e3)
    real = [it for part in render(town, 0) for it in listener.push(part.samples) if hasattr(it, trait)]
    assert getattr(heard(town)[0][0], trait) == pytest.approx(getattr(real[-1], trait), rel=0.15)


def test_collisions_cost_what_aloha_predicts():
    # Of two that overlap the weaker is lost, so a burst with a share u of the others above it survives
    # with a chance of exp(-2Gu).
    town = street(civilians=50, kinds=[kind(schedule="random", duration_s=0.1)], crystal_error_ppm=0)
    load = 50 * 0.1 / 10
    assert len(heard(town)) / len(sent(town)) == pytest.approx(-np.expm1(-2 * load) / (2 * load), abs=0.015)


def test_false_bursts_come_at_the_rate_asked_and_belong_to_nobody():
    emitters = [emitter for _, emitter in heard(street(civilians=0, listeners=2, false_bursts_per_min=10))]
    assert emitters == [None] * len(emitters)
    assert len(emitters) == pytest.approx(1200, abs=110)


def test_a_hopper_uses_each_of_its_channels():
    town = street(kinds=[kind(channels=8, channel_spacing_hz=50e3)])
    channels = (sent(town)["carrier_hz"] - town.emitters[0].carrier_hz) / 50e3 + 3.5
    assert set(channels.round()) == set(range(8))


def test_visitors_come_at_the_rate_asked_pass_by_and_leave_the_residents_as_they_were():
    cars = {"visitors_per_day": 2400, "visitor_kinds": [kind(period_s=2.0)], "visit_s": 60, "shadowing_db": 0}
    town = street(fading_db=0, **cars)
    visitors, part = town.emitters[1:], next(town.slices())
    assert (town.emitters[0], len(visitors)) == (street().emitters[0], pytest.approx(100, abs=30))
    is_own = part.transmissions["emitter"] == 1
    times = town.scenario.start_time + part.transmissions["start_s"][is_own]
    assert visitors[0].arrival_time < times[0] < times[-1] < visitors[0].arrival_time + 60
    power_db = part.power_db[is_own, 0]
    assert power_db.max() > max(power_db[0], power_db[-1]) + 15


def test_people_trigger_devices_in_clusters_and_by_day():
    times = sent(street(kinds=[kind(schedule="triggered", period_s=600.0)], duration_s="10d"))["start_s"]
    assert np.mean(times % 86400 < 7 * 3600) < 0.05
    assert np.mean(np.diff(times) < 60) == pytest.approx(0.52, abs=0.07)


def test_trains_vary_in_length_as_bursts_or_as_one_longer_burst():
    apart = sent(street(kinds=[kind(repeats=(2, 4), pause_s=0.1)]))["start_s"]
    starts = np.flatnonzero(np.diff(apart, prepend=-9) > 1)
    assert set(np.diff(starts)) == {2, 3, 4}
    assert np.diff(apart)[starts[0]] == pytest.approx(0.15, rel=0.02)
    joined = sent(street(kinds=[kind(repeats=(2, 4))]))["duration_s"]
    assert set((joined / 0.05).round()) == {2, 3, 4}


def test_the_weather_pulls_a_carrier_and_a_spur_goes_with_it():
    town = street(kinds=[kind(wander_ppm=40, spur_db=25, period_s=600.0)], duration_s="9d", fading_db=0)
    bursts, power_db = sent(town), np.concatenate([part.power_db[:, 0] for part in town.slices()])
    assert 30e-6 < np.ptp(bursts["carrier_hz"][::2]) / 433.92e6 < 80e-6
    np.testing.assert_array_equal(bursts["start_s"][::2], bursts["start_s"][1::2])
    np.testing.assert_allclose(power_db[::2] - power_db[1::2], 25)


def test_only_the_moving_share_moves_and_on_the_hour():
    town = street(civilians=40, moving_share=0.25)
    start = town.scenario.start_time
    assert town.positions(start + 3599) == town.positions()
    assert len(set(town.positions(start + 3601).items()) - set(town.positions().items())) == 10


def test_newcomers_and_late_rogues_are_silent_until_they_arrive():
    town = Town(load_scenario("town", duration_s=900, arrival_s=300, arrival_spread_s=100, listeners=1))
    transmissions = sent(town)
    roles = town.column("role")[transmissions["emitter"]]
    assert set(roles[transmissions["start_s"] < 300]) == {"civilian", "planted"}
    assert len(set(transmissions["emitter"][roles == "late"])) == 20


def test_kinds_come_in_proportion_to_their_weights():
    town = Town(load_scenario("town", seed=9))
    counts = Counter(emitter.kind for emitter in town.emitters if emitter.role == "civilian")
    assert counts == {kind.name: 10 * kind.weight for kind in town.scenario.kinds}


@pytest.mark.parametrize("severity", [0, 0.3, 1])
def test_a_borrowed_radio_keeps_foreign_habits_as_far_as_the_severity_leaves_them(severity):
    town = street(planted_rogues=20, borrowing_share=1, habit_factor=3, severity=severity, rate_error=0)
    rogues = [emitter for emitter in town.emitters if emitter.rogue]
    assert {rogue.symbol_rate for rogue in rogues} == {4800}
    expected = {round(10 + severity * (foreign - 10), 6) for foreign in (30, 10 / 3)}
    assert {round(rogue.period_s, 6) for rogue in rogues} == expected


def test_slices_do_not_grow_with_the_town_or_the_run():
    town = Town(load_scenario("town", civilians=2000, duration_s="52w"))
    assert len(next(observe(town)).reports) < 25_000


@pytest.mark.parametrize(
    "changes",
    [
        {"civilians": 5000, "listeners": 9, "kinds": [kind(period_s=0.06)]},
        {"civilians": 100_000, "listeners": 1000, "kinds": [kind(period_s=1e6)]},
    ],
)
def test_a_town_too_large_to_simulate_is_refused(changes):
    with pytest.raises(InputError, match="the limit is"):
        street(**changes)
