"""Every report is judged, and wrong clocks are corrected to the times at which reports were really made."""

import math
import random
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from faults import DAY, UNSET, Noise, Outage, Step, Swap, deliver, faults_of, make_home, misdating_s, verdicts
from gr_rogue.formats.logs import LogWriter
from gr_rogue.pipelines.logs import LogReader
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import reading
from gr_rogue.tracking.timeline.clocks import Clocks
from gr_rogue.tracking.timeline.ordering import Sequencer
from gr_rogue.tracking.timeline.revisions import Dated
from gr_rogue.web.bursts import picture
from household import (
    HOUR,
    START,
    execute,
    feed,
    in_order,
    incidents,
    neighbours,
    statuses,
    stranger,
    table,
    write_log,
)

ROGUE_S = 3 * HOUR


def assert_caught_alone(site, home):
    own, false = verdicts(site, home)
    assert own
    assert [alert["reason"] for alert in false if alert["state"] != "closed"] == []
    assert np.mean([bool(it["emitter"]) for it in table(site, "observations") if it["symbol_rate"]]) > 0.97


def write_as_they_came(path, reports):
    with closing(LogWriter(path)) as log:
        log.write(reports)
    return path


def read_logs(site, logs):
    with closing(Hub(site, learn_s=HOUR)) as hub:
        for reports in LogReader(logs):
            hub.push(reports)
        hub.flush()


def draw_faults(rng, listeners):
    for _ in range(rng.randint(1, 4)):
        listener = rng.choice(listeners)
        start_s = rng.choice([0, rng.uniform(0, 4 * HOUR), rng.uniform(ROGUE_S - 600, ROGUE_S + 1200)])
        length_s = 10 ** rng.uniform(0.5, 4.2)
        if (draw := rng.random()) < 0.2:
            yield Swap(
                listener, start_s, rng.choice([-1, 1]) * 10 ** rng.uniform(0.5, 3), rng.uniform(-10, 10)
            )
        elif draw < 0.3:
            yield Noise(listener, start_s, start_s + min(length_s, 900), rng.uniform(1, 8))
        elif draw < 0.5:
            yield Outage(listener, start_s, start_s + min(length_s, HOUR), rng.choice([math.inf, 20, 2]))
        else:
            yield Step(listener, start_s, start_s + length_s, rng.choice([-1, 1]) * 10 ** rng.uniform(0, 7.5))


@settings(max_examples=8, phases=[Phase.generate])
@given(st.integers(0, 2**32))
def test_any_mix_of_faults_ends_with_the_rogue_flagged_and_no_other(tmp_path_factory, seed):
    rng, site = random.Random(seed), tmp_path_factory.mktemp("site")
    listeners = "ABC"[: rng.randint(1, 3)]
    home = make_home(listeners, list(draw_faults(rng, listeners)), has_statuses=rng.random() < 0.7)
    deliver(site, home, seed=seed, restarts=rng.choice([0, 2]))
    assert_caught_alone(site, home)


@pytest.mark.parametrize(
    ("listeners", "fault", "state"),
    [
        ("A", Step("A", 2 * HOUR, 2 * HOUR + 40, 30 * DAY), "closed"),
        ("A", Step("A", 2.5 * HOUR, 3.2 * HOUR, 30 * DAY), "closed"),
        ("A", Step("A", 2.5 * HOUR, 3.2 * HOUR, 603), "closed"),
        ("A", Step("A", 2 * HOUR, math.inf, UNSET), "open"),
        ("A", Step("A", 2 * HOUR, math.inf, -HOUR - 3), "open"),
        ("A", Step("A", 0, HOUR, UNSET), "closed"),
        ("AB", Step("B", 2 * HOUR, math.inf, -33), "open"),
        ("AB", Step("B", 0, math.inf, DAY), "open"),
        ("ABC", Step("C", 0, math.inf, -1803), "open"),
    ],
)
def test_a_wrong_clock_is_corrected_and_named_once(tmp_path, listeners, fault, state):
    home = make_home(listeners, [fault])
    deliver(tmp_path, home)
    assert_caught_alone(tmp_path, home)
    assert np.abs(misdating_s(tmp_path, home)).max() < 1
    assert faults_of(tmp_path) == [(fault.listener, "clock", state)]
    with reading(tmp_path) as store:
        assert picture(store, "1h")["end"] == pytest.approx(START + 4 * HOUR, abs=30)


@pytest.mark.parametrize(
    "fault",
    [Step("A", 2 * HOUR, math.inf, 30 * DAY), Step("A", 0, 2 * HOUR, DAY), Step("A", 0, math.inf, UNSET)],
)
def test_the_machine_tells_the_time_for_a_lone_live_listener(tmp_path, fault):
    home = make_home("A", [fault], end_s=3.3 * HOUR, rogue_s=(ROGUE_S, 3.3 * HOUR))
    deliver(tmp_path, home, is_live=True)
    assert_caught_alone(tmp_path, home)
    assert np.abs(misdating_s(tmp_path, home)).max() < 15


@pytest.mark.parametrize(
    ("listeners", "faults"),
    [
        ("ABC", [Step("C", 2 * HOUR, 2 * HOUR + 50, 1.5)]),
        ("AB", [Swap("B", 0, 450, 0), Step("A", 2 * HOUR, math.inf, -29)]),
    ],
    ids=["two small steps", "mistuned"],
)
def test_listeners_find_each_other_again(tmp_path, listeners, faults):
    home = make_home(listeners, faults)
    deliver(tmp_path, home)
    assert_caught_alone(tmp_path, home)


def test_an_alert_on_a_backlog_has_its_burst_s_time_and_says_that_it_is_late(tmp_path):
    in_time, late = tmp_path / "in time", tmp_path / "late"
    deliver(in_time, make_home("AB", []))
    home = make_home("AB", [Outage("B", ROGUE_S - 60, 3.5 * HOUR)])
    deliver(late, home)
    ((expected,), _), ((alert,), false) = verdicts(in_time, home), verdicts(late, home)
    assert (alert["time"], false, expected["late_s"]) == (expected["time"], [], None)
    assert alert["late_s"] >= START + 3.5 * HOUR - alert["time"]
    assert alert["reason"].endswith(" late)")


def test_a_listener_that_stays_behind_is_an_alert_until_it_has_caught_up(tmp_path):
    announced = deliver(tmp_path, make_home("AB", [Outage("B", 2 * HOUR, 2.3 * HOUR, 2)]))
    assert [it.state for it in announced if it.fault == "clock"] == ["open", "closed"]
    assert "behind" in next(it.reason for it in announced if it.fault == "clock")


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0), (0, 2, 1)])
def test_logs_in_any_order_give_the_alerts_of_one_run(tmp_path, order):
    reports = in_order(neighbours(3 * HOUR), statuses("north", 0, 3 * HOUR), stranger(2.2 * HOUR, 3 * HOUR))
    for hour in order:
        feed(tmp_path, [it for it in reports if hour <= (it.time - START) / HOUR < hour + 1])
    assert [it for it in incidents(tmp_path) if it[2] == "open"] == [("rogue", "stranger", "open")]


@pytest.mark.parametrize(
    ("has_rogue", "listeners", "expected"),
    [
        (True, ["north"], [("north", "backdated", "open")]),
        (False, ["north"], []),
        (True, ["north", "south"], []),
    ],
)
def test_a_log_that_may_be_a_slow_clock_s_widens_no_trust_in_silence(
    tmp_path, has_rogue, listeners, expected
):
    def stretch(start_s, end_s):
        return neighbours(end_s, count=3, start_s=start_s, listeners=listeners)

    feed(tmp_path, stretch(0, 1.2 * HOUR))
    rogue = stranger(-2.9 * HOUR, -2 * HOUR, listeners=listeners) * has_rogue
    announced = feed(tmp_path, stretch(-3 * HOUR, -1.8 * HOUR), rogue)
    assert [it for it in faults_of(tmp_path) if it[1] == "backdated"] == expected
    if expected:
        assert "now trusts stranger for" in next(it.reason for it in announced if it.fault == "backdated")
        feed(tmp_path, stretch(-1.8 * HOUR, 0))
        assert ("north", "backdated", "closed") in faults_of(tmp_path)


def test_a_replay_repeats_however_it_is_cut(tmp_path):
    home = make_home("AB", [Step("B", HOUR, 2 * HOUR, 7), Outage("B", 2.9 * HOUR, 3.2 * HOUR)])
    first, second = (deliver(tmp_path / str(most), home, most=most) for most in (150, 9000))
    assert first == second


@pytest.mark.parametrize("error_s", [-DAY, 2.5 * HOUR])
def test_a_log_of_its_own_is_aligned_by_the_bursts_that_it_shares(tmp_path, error_s):
    home = make_home("AB", [Step("B", 0, math.inf, error_s)])
    logs = [write_log(tmp_path / name, [it for it in home.reports if it.listener == name]) for name in "AB"]
    read_logs(tmp_path / "site", logs)
    assert_caught_alone(tmp_path / "site", home)
    assert np.ptp(misdating_s(tmp_path / "site", home)) < 2.5


@pytest.mark.parametrize("cuts_s", [[2 * HOUR], [1.9 * HOUR, 2.5 * HOUR]])
def test_a_clock_that_is_lost_is_followed_through_rotated_logs(tmp_path, cuts_s):
    home, logs = make_home("A", [Step("A", 2 * HOUR, math.inf, UNSET)]), []
    for start_s, end_s in pairwise([-HOUR, *cuts_s, math.inf]):
        part = [report for _, report, time in home.arrivals if start_s <= time - START < end_s]
        logs.append(write_as_they_came(tmp_path / f"log{len(logs)}", part))
    read_logs(tmp_path / "site", logs)
    assert_caught_alone(tmp_path / "site", home)
    assert np.abs(misdating_s(tmp_path / "site", home)).max() < 1


@pytest.mark.parametrize("length_s", [60, 100, 115])
def test_a_log_that_begins_with_one_clock_ahead_does_not_lead_the_others_astray(tmp_path, length_s):
    home = make_home("AB", [Step("B", 0, length_s, HOUR / 2)], end_s=HOUR, rogue_s=(0, 0))
    read_logs(tmp_path / "site", [write_as_they_came(tmp_path / "log", home.reports)])
    assert np.abs(misdating_s(tmp_path / "site", home)).max() < 1


@pytest.mark.parametrize("listeners", ["A", "AB"])
def test_a_run_that_begins_with_a_long_leap_of_every_clock_at_once_comes_back(tmp_path, listeners):
    faults = [Step(name, HOUR, 1.3 * HOUR, 60 * DAY) for name in listeners]
    home = make_home(listeners, faults, end_s=1.5 * HOUR, rogue_s=(0, 0))
    cut = next(place for place, it in enumerate(home.reports) if it.time > START + DAY)
    for reports in (home.reports[:cut], home.reports[cut:]):
        with closing(Hub(tmp_path)) as hub:
            hub.push(reports)
            hub.flush()
    assert np.abs(misdating_s(tmp_path, home)).max() < 2.5


def test_clocks_that_all_step_back_over_their_own_reports_do_not_vouch_for_each_other(tmp_path):
    home = make_home(
        "AB", [Step(name, HOUR, math.inf, -3003) for name in "AB"], end_s=1.5 * HOUR, rogue_s=(0, 0)
    )
    deliver(tmp_path, home)
    assert np.abs(misdating_s(tmp_path, home)).max() < 2.5
    assert sorted(faults_of(tmp_path)) == [("A", "clock", "open"), ("B", "clock", "open")]


def test_reports_of_one_moment_keep_their_order_though_some_were_held():
    first, second = (statuses(name, 0, 10)[0] for name in "AB")
    sequencer = Sequencer()
    assert [key for _, key, _ in sequencer.push([second, first], [1, 0]) + sequencer.flush()] == [0, 1]


@pytest.mark.parametrize("length_s", [20, 2 * HOUR])
def test_retention_does_not_follow_a_leap(tmp_path, length_s):
    reports = in_order(neighbours(6 * HOUR + length_s))
    reports = [replace(it, time=it.time + 60 * DAY * (it.time > START + 6 * HOUR)) for it in reports]
    feed(tmp_path, reports, retention_s=3 * HOUR)
    assert table(tmp_path, "observations")[0]["time"] == pytest.approx(START + 3 * HOUR + length_s, abs=300)


def test_a_site_that_followed_a_leap_before_clocks_were_corrected_recovers(tmp_path, monkeypatch):
    def believe_all(self, reports, keys, **witnesses):
        self.key = keys[-1]
        yield Dated(list(reports), list(keys))

    home = make_home("A", [Step("A", 2 * HOUR, 2 * HOUR + 40, 30 * DAY)])
    with monkeypatch.context() as patch:
        patch.setattr(Clocks, "date", believe_all)
        patch.setattr(Hub, "_catch_up", lambda *_, **__: None)
        deliver(tmp_path, home)
    assert verdicts(tmp_path, home) == ([], [])
    execute(tmp_path, "DELETE FROM state WHERE key = 'clocks'")
    execute(tmp_path, "UPDATE state SET value = json_remove(value, '$.stale_since') WHERE key = 'site'")
    feed(tmp_path, learn_s=None)
    assert_caught_alone(tmp_path, home)
