"""While reports go unjudged, or none come, a hub says so within minutes, and soon catches up."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from faults import DAY, Outage, faults_of, make_home
from gr_rogue.site import vigil
from gr_rogue.site.hub import Hub
from gr_rogue.site.rework import Rework
from household import (
    HOUR,
    START,
    execute,
    feed,
    in_order,
    neighbours,
    statuses,
)

ROGUE_S = 3 * HOUR


class Machine:
    """Stands in for the clock that a live hub's timers go by."""

    def __init__(self, monkeypatch):
        self.seconds = 0.0
        monkeypatch.setattr(vigil, "time", self)

    def monotonic(self):
        return self.seconds


def test_a_feed_without_statuses_that_stops_is_an_alert_within_minutes(tmp_path):
    with closing(Hub(tmp_path, learn_s=HOUR)) as hub:
        hub.push(in_order(neighbours(600)))
        assert hub.idle(60) == []
        assert [(it.listener, it.fault) for it in hub.idle(300)] == [("north", "silent")]
        hub.push(in_order(neighbours(1800, start_s=900)))
    assert faults_of(tmp_path) == [("north", "silent", "closed")]


def test_a_hub_that_never_hears_a_listener_says_so(tmp_path):
    with closing(Hub(tmp_path)) as hub:
        (alert,) = hub.idle(130, now=START)
        assert (alert.time, alert.reason) == (START, "no listener has reported: nothing is being judged")
    feed(tmp_path, neighbours(600))
    assert faults_of(tmp_path) == [(None, "blind", "closed")]


def test_a_clock_that_stands_still_is_an_alert_within_minutes(tmp_path, monkeypatch):
    machine, announced = Machine(monkeypatch), []
    with closing(Hub(tmp_path)) as hub:
        for report in in_order(neighbours(1500)):
            machine.seconds = report.time - START
            announced += hub.push([replace(report, time=min(report.time, START + 600))], now=report.time)
    assert [(it.fault, it.state) for it in announced] == [("blind", "open")]
    assert announced[0].time < START + 600 + 360
    assert announced[0].late_s is None


@pytest.mark.parametrize(("rate", "side"), [(0.8, "behind"), (1.2, "ahead of"), (1.0001, None)])
def test_a_lone_clock_at_the_wrong_rate_is_an_alert(tmp_path, monkeypatch, rate, side):
    machine, announced = Machine(monkeypatch), []
    with closing(Hub(tmp_path)) as hub:
        for report in in_order(neighbours(2400, count=1)):
            machine.seconds = report.time - START
            announced += hub.push([replace(report, time=START + rate * machine.seconds)], now=report.time)
    assert [it.fault for it in announced] == ["drift"] * bool(side)
    assert all(f"min {side} the hub's clock" in it.reason for it in announced)


def test_a_backlog_that_shrinks_is_no_drift(tmp_path, monkeypatch):
    machine, announced = Machine(monkeypatch), []
    with closing(Hub(tmp_path)) as hub:
        for report in in_order(neighbours(HOUR, count=1)):
            made_s = report.time - START
            machine.seconds = made_s if made_s < 300 else max(made_s, 1500 + (made_s - 300) / 2)
            announced += hub.push([report], now=START + machine.seconds)
    assert [it for it in announced if it.fault == "drift"] == []


@pytest.mark.parametrize(
    "misdate",
    [lambda time: 20 + time % 60, lambda time: 20.0, lambda time: START + 1800],
    ids=["starts again every minute", "stands in 1970", "stands"],
)
def test_one_listener_of_two_that_keeps_no_time_is_one_steady_alert(tmp_path, misdate):
    reports = [
        replace(it, time=misdate(it.time)) if it.listener == "B" and it.time > START + 1800 else it
        for it in make_home("AB", [], end_s=HOUR, rogue_s=(0, 0)).reports
    ]
    with closing(Hub(tmp_path)) as hub:
        announced = hub.push(reports)
    assert [(it.listener, it.fault, it.state) for it in announced] == [("B", "clock", "open")]
    assert announced[0].time < START + 1800 + 420


def test_a_listener_whose_last_line_is_wild_is_still_missed(tmp_path):
    reports = in_order(statuses("A", 0, HOUR), statuses("B", 0, 1800))
    last = max(place for place, it in enumerate(reports) if it.listener == "B")
    reports[last] = replace(reports[last], time=START + DAY)
    with closing(Hub(tmp_path)) as hub:
        assert [(it.listener, it.fault) for it in hub.push(reports)] == [("B", "silent")]


def test_the_machine_places_a_live_listener_that_has_gone_back_behind_its_logs(tmp_path):
    feed(tmp_path, neighbours(HOUR), learn_s=None)
    with closing(Hub(tmp_path)) as hub:
        for report in in_order(neighbours(HOUR + 600, start_s=HOUR)):
            hub.push([replace(report, time=report.time - 3 * DAY)], now=report.time)
    errors_s = [error_s for (error_s,) in execute(tmp_path, "SELECT DISTINCT error_s FROM observations")]
    assert errors_s == pytest.approx([0, -3 * DAY], abs=15)
    assert faults_of(tmp_path) == [("north", "clock", "open")]


def test_a_feed_that_may_be_an_older_log_or_a_slow_clock_is_an_alert(tmp_path):
    feed(tmp_path, neighbours(HOUR), learn_s=None)
    with closing(Hub(tmp_path)) as hub:
        (alert,) = hub.push(in_order(neighbours(HOUR - DAY, start_s=-DAY)), now=START + HOUR)
    assert (alert.fault, "behind" in alert.reason) == ("clock", True)


def test_a_replay_does_not_go_back_for_each_of_many_late_reports(tmp_path, monkeypatch):
    reworks, run = [], Rework.run
    monkeypatch.setattr(Rework, "run", lambda self: reworks.append(self.since) or run(self))
    reports = statuses("north", 0, 6 * HOUR)
    for place in range(len(reports) - 60, len(reports) // 2, -60):
        reports.insert(place, replace(reports[place // 3], listener="south"))
    with closing(Hub(tmp_path)) as hub:
        hub.push(reports)
        hub.flush()
        assert hub.state.stale_since is None
    assert 1 <= len(reworks) <= 5


def test_a_trickle_of_late_reports_is_judged_every_few_minutes_and_not_with_each(tmp_path, monkeypatch):
    machine, reworks, run = Machine(monkeypatch), [], Rework.run
    monkeypatch.setattr(Rework, "run", lambda self: reworks.append(machine.seconds) or run(self))
    feed(tmp_path, statuses("north", 0, 2000), statuses("south", 0, 1000))
    with closing(Hub(tmp_path)) as hub:
        for status in statuses("south", 1000, 1600):
            machine.seconds += 10
            hub.push([status], now=START + DAY + machine.seconds)
            hub.idle(3)
    assert 3 <= len(reworks) <= 6


def test_a_live_hub_judges_a_backlog_as_soon_as_it_has_come(tmp_path):
    home = make_home("AB", [Outage("B", ROGUE_S - 60, 3.5 * HOUR)], end_s=3.5 * HOUR)
    with closing(Hub(tmp_path, learn_s=HOUR)) as hub:
        announced = hub.push(home.reports) + hub.idle(3)
    assert [it.late_s > 0 for it in announced if it.kind == "rogue"] == [True]
