import math
import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from sklearn.metrics import adjusted_rand_score

from gr_rogue.records import Rollcall
from gr_rogue.tracking.aggregator import Aggregator
from household import HOUR, START, device, feed, in_order, neighbours, statuses, stranger, table
from tracking_towns import gather, make_town, track

AT_S = 2030.0
town = cache(make_town)


def changed(reports, listener, at_s=AT_S, *, ppm=0.0, db=0.0):
    """The reports, with one listener's carriers and powers stepped from a time on."""
    return [
        replace(it, carrier_hz=it.carrier_hz * (1 + ppm * 1e-6), power_db=it.power_db + db)
        if it.listener == listener and it.time > START + at_s
        else it
        for it in reports
    ]


def changes(outcome):
    """Return the last change that rollcalls told of each listener."""
    rolls = [entry for event in outcome.events if isinstance(event, Rollcall) for entry in event.listeners]
    return {entry.listener: entry.change for entry in rolls if entry.change}


def assert_tracked_as(outcome, undisturbed, truth):
    newcomers = (
        {row.emitter for row in it.rows if row.first_seen > START + AT_S} for it in (outcome, undisturbed)
    )
    assert len(next(newcomers)) <= len(next(newcomers))
    assert len(outcome.emitters) == len(undisturbed.emitters)
    ours, best = (
        adjusted_rand_score(truth[truth >= 0], it.labels[truth >= 0]) for it in (outcome, undisturbed)
    )
    assert ours > best - 0.03


def listener_alerts(site):
    return [(row["reason"], row["state"]) for row in table(site, "alerts") if row["kind"] == "listener"]


def flagged_hz(site):
    carriers_hz = {row["emitter"]: row["carrier_hz"] for row in table(site, "emitters")}
    return [carriers_hz[row["emitter"]] for row in table(site, "alerts") if row["kind"] != "listener"]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    site=st.sampled_from([(5, 1), (14, 1), (14, 2), (21, 4)]),
    log_ppm=st.floats(math.log(6), math.log(4000)),
    sign=st.sampled_from([-1, 1]),
    db=st.sampled_from([0, 0, -25, 14]),
    named=st.booleans(),
)
def test_a_step_of_tuning_and_gain_is_measured_and_changes_no_emitter(site, log_ppm, sign, db, named):
    reports, truth = town(3, emitters=site[0], listeners=site[1], hours=1.0)
    if named:
        reports = [
            replace(it, emitter=f"D{n}" if n >= 0 else None) for it, n in zip(reports, truth, strict=True)
        ]
    ppm = sign * math.exp(log_ppm)
    outcome, undisturbed = track(changed(reports, "L0", ppm=ppm, db=db)), track(reports)
    found = changes(outcome)
    assert (list(found), changes(undisturbed)) == (["L0"], {})
    assert (found["L0"].tuning_ppm, found["L0"].gain_db) == pytest.approx((ppm, db), abs=2)
    assert_tracked_as(outcome, undisturbed, truth)
    usual_hz = {it.emitter: it.carrier_hz for it in undisturbed.emitters.values()}
    for row, carrier_hz in zip(outcome.rows, outcome.column("carrier_hz"), strict=True):
        assert carrier_hz == pytest.approx(usual_hz.get(row.emitter, carrier_hz), rel=20e-6)


def test_one_listener_of_a_town_steps():
    reports, truth = town(5, emitters=200, listeners=9, hours=0.7)
    outcome = track(changed(reports, "L4", ppm=-25))
    assert {name: round(it.tuning_ppm) for name, it in changes(outcome).items()} == {"L4": -25}
    assert_tracked_as(outcome, track(reports), truth)


@pytest.mark.parametrize("scale", [0.73, 2.1, 5.6])
def test_a_step_is_found_on_any_band(scale):
    reports = [
        replace(it, carrier_hz=it.carrier_hz * scale) for it in in_order(neighbours(HOUR, named=False))
    ]
    outcome = track(changed(reports, "north", ppm=60))
    assert (len(outcome.emitters), round(changes(outcome)["north"].tuning_ppm)) == (6, 60)


@pytest.mark.parametrize("pause_s", [600, 30 * HOUR])
def test_a_dongle_is_swapped_while_the_listener_is_off(pause_s):
    reports = changed(in_order(neighbours(HOUR, named=False)), "north", ppm=-45)
    outcome = track([replace(it, time=it.time + pause_s * (it.time > START + AT_S)) for it in reports])
    assert (len(outcome.emitters), round(changes(outcome)["north"].tuning_ppm)) == (6, -45)


def test_emitters_are_not_forgotten_while_the_site_is_down():
    reports = in_order(neighbours(HOUR, named=False))
    outcome = track(
        [replace(it, time=it.time + 200 * 24 * HOUR * (it.time > START + AT_S)) for it in reports]
    )
    assert [it.first_seen < START + 100 for it in outcome.emitters.values()] == [True] * 6


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(("count", "shifted"), [(1, 1), (2, 1), (6, 1), (6, 3)])
def test_a_few_emitters_that_shift_together_are_no_fault_of_the_listener(count, shifted, named):
    reports = in_order(neighbours(HOUR, count, named=named))
    moved = changed(reports, "north", ppm=300, db=30)
    limit_hz = 433.5e6 + 61e3 * (shifted - 0.5)
    outcome = track(
        [new if old.carrier_hz < limit_hz else old for old, new in zip(reports, moved, strict=True)]
    )
    assert changes(outcome) == {}
    assert max(it.power_db["north"] for it in outcome.emitters.values()) > -25


def test_a_common_drift_is_followed_without_an_alert():
    reports = [
        replace(it, carrier_hz=it.carrier_hz * (1 + 10e-6 * math.sin((it.time - START) / HOUR)))
        for it in in_order(neighbours(4 * HOUR, named=False))
    ]
    outcome = track(reports)
    assert (len(outcome.emitters), changes(outcome)) == (6, {})


@pytest.mark.parametrize(("listeners", "ppm"), [(2, 700), (3, -700), (4, 3000)])
def test_a_listener_that_is_far_off_from_the_start_is_aligned(listeners, ppm):
    names = ("north", "south", "east", "west")[:listeners]
    outcome = track(changed(in_order(neighbours(HOUR, listeners=names, named=False)), "south", -1, ppm=ppm))
    assert len(outcome.emitters) == 6
    ((name, change),) = changes(outcome).items()
    # Of two, either may be the faulty one.
    assert change.mistuned_ppm == pytest.approx(ppm if name == "south" else -ppm, abs=2)
    assert name == "south" or listeners == 2


@pytest.mark.parametrize("seed", range(3))
def test_powers_that_each_change_their_own_way_are_a_move(seed):
    reports, truth = town(3, emitters=14, listeners=2, hours=1.0)
    rng = np.random.default_rng(seed)
    steps_db = rng.uniform(5, 25, 15) * rng.choice([-1, 1], 15)
    reports_after = [changed([it], "L0", db=steps_db[n])[0] for it, n in zip(reports, truth, strict=True)]
    outcome = track(reports_after)
    assert {name: (it.has_moved, it.gain_db) for name, it in changes(outcome).items()} == {"L0": (True, 0)}
    assert_tracked_as(outcome, track(reports), truth)


def test_a_change_comes_out_the_same_however_it_is_cut_and_restored():
    reports = changed(town(3, emitters=14, listeners=2, hours=1.0)[0], "L0", ppm=90, db=12)
    rng, aggregator, progresses, start = random.Random(1), Aggregator(), [], 0
    while start < len(reports):
        end = start + rng.randint(1, 80)
        progresses.append(aggregator.push(reports[start:end]))
        if abs(reports[start].time - START - AT_S) < 250:
            aggregator = Aggregator.restore(aggregator.snapshot())
        start = end
    cut, whole = gather([*progresses, aggregator.flush()], len(reports)), track(reports)
    assert (cut.emitters, changes(cut)) == (whole.emitters, changes(whole))
    np.testing.assert_array_equal([it.values for it in cut.rows], [it.values for it in whole.rows])


@pytest.mark.parametrize(
    ("listeners", "at_s", "named"), [(1, 1.5 * HOUR, False), (1, 1.5 * HOUR, True), (3, 0.3 * HOUR, False)]
)
def test_a_step_gives_one_alert_and_hides_no_rogue(tmp_path, listeners, at_s, named):
    options = {"listeners": ("north", "south", "east")[:listeners], "named": named}
    # A fast sender would be confirmed anew long before the others have shown the step.
    reports = neighbours(3 * HOUR, **options) + device("fast", 434.5e6, 4, 0.01, end_s=3 * HOUR, **options)
    reports += stranger(1.5 * HOUR + 5, 2 * HOUR, **options)
    feed(tmp_path, changed(reports, "north", at_s, ppm=-900))
    reason = "north has changed its tuning by -900 ppm; this is allowed for"
    assert listener_alerts(tmp_path) == [(reason, "closed")]
    assert flagged_hz(tmp_path) == pytest.approx([434.31e6], abs=1e3)


def test_a_step_of_gain_that_lifts_the_floor_is_one_alert(tmp_path):
    floors = statuses("north", 0, 1.5 * HOUR) + statuses("north", 1.5 * HOUR, 3 * HOUR, noise_db=-25.0)
    feed(tmp_path, changed(neighbours(3 * HOUR, named=False), "north", 1.5 * HOUR, db=15), floors)
    assert listener_alerts(tmp_path) == [
        ("north has changed its gain by +15 dB; this is allowed for", "closed")
    ]
    assert flagged_hz(tmp_path) == []


@pytest.mark.parametrize(
    ("moves_s", "reasons"),
    [([1.5 * HOUR], ["north has moved by 110 m; this is allowed for"]), (range(0, int(2 * HOUR), 30), [])],
)
@pytest.mark.parametrize("seed", range(2))
def test_a_listener_that_says_it_has_moved_splits_no_emitter(tmp_path, moves_s, reasons, seed):
    def stop(report):
        return int(np.searchsorted(moves_s, report.time - START, side="right"))

    reports = [
        replace(it, power_db=random.Random(f"{it.bitrate} {stop(it)} {seed}").uniform(-70, -20))
        for it in neighbours(2 * HOUR, named=False)
    ]
    places = [
        replace(it, latitude=50 + stop(it) / 1000, longitude=8.0) for it in statuses("north", 0, 2 * HOUR)
    ]
    feed(tmp_path, reports, places)
    assert [reason for reason, _ in listener_alerts(tmp_path)] == reasons
    assert (len(table(tmp_path, "emitters")), flagged_hz(tmp_path)) == (6, [])
