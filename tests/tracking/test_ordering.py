import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gr_rogue.records import Rollcall, Status, Timing
from gr_rogue.tracking.aggregator import Aggregator
from gr_rogue.tracking.timeline import ordering
from gr_rogue.tracking.timeline.clocks import Clocks
from gr_rogue.tracking.timeline.ordering import DISORDER_S, PATIENCE_S, Sequencer
from tracking_towns import START, burst, in_order, track

DAY_S = 86400
WEEK_S = 7 * DAY_S
LISTENERS = ("north", "south", "east")


def traffic(start, end, listeners=LISTENERS, step=10):
    return [burst(time, listener) for time in range(start, end, step) for listener in listeners]


def shifted(reports, listener, by_s):
    return [replace(it, time=it.time + by_s) if it.listener == listener else it for it in reports]


def push(sequencer, reports):
    return [report for _, _, report in sequencer.push(reports, range(len(reports)))]


def date(reports):
    """Return the clocks, and the time that they give each report in the end."""
    clocks = Clocks()
    list(clocks.date(reports, range(len(reports))))
    clocks.flush()
    times = np.array([report.time for report in reports])
    for name, first, last, error_s in clocks.corrections(-1):
        times[[key for key in range(first, last + 1) if reports[key].listener == name]] -= error_s
    return clocks, times


@given(st.lists(st.floats(0, DISORDER_S - 0.1), min_size=1, max_size=300))
def test_reports_delayed_within_the_limit_all_come_out_in_order(delays_s):
    reports = [burst(3 * place) for place in range(len(delays_s))]
    arrivals = np.argsort([report.time + delay_s for report, delay_s in zip(reports, delays_s, strict=True)])
    sequencer = Sequencer()
    released = push(sequencer, [reports[place] for place in arrivals])
    assert released + [report for _, _, report in sequencer.flush()] == reports


@given(st.lists(st.tuples(st.sampled_from(LISTENERS), st.sampled_from([0, 50, 500, DAY_S, -START, 3e9]))))
def test_every_observation_is_released_in_its_turn_or_is_late(arrivals):
    reports = [burst(7 * place + error_s, name) for place, (name, error_s) in enumerate(arrivals * 3)]
    sequencer = Sequencer()
    turns = [turn for turn, _, _ in sequencer.push(reports, range(len(reports))) + sequencer.flush()]
    assert turns == sorted(turns)
    assert len(turns) + len(sequencer.late) == len(reports)


def test_a_report_beyond_the_limit_is_late_but_a_long_burst_is_used():
    sequencer = Sequencer()
    push(sequencer, [*traffic(0, 600), burst(500), burst(500, duration_s=90.0)])
    assert sequencer.late == [burst(500)]


def test_a_listener_that_lags_by_a_minute_is_waited_for():
    arrivals = sorted(traffic(0, 1800), key=lambda it: it.time + 60 * (it.listener == "east"))
    assert track(arrivals).unused == 0


def test_a_dead_listener_delays_the_others_no_longer_than_the_limit():
    sequencer = Sequencer()
    push(sequencer, traffic(0, 600))
    for report in traffic(600, 1200, LISTENERS[:2]):
        push(sequencer, [report])
        assert report.time - sequencer.watermark < PATIENCE_S + DISORDER_S + 15
    assert sequencer.clock - sequencer.watermark < DISORDER_S + 15


def test_backlogs_that_return_at_different_speeds_are_all_used():
    speeds = {"north": 1, "south": 2, "east": 5}
    backlog = sorted(traffic(600, 7800), key=lambda it: (it.time - START - 600) / speeds[it.listener])
    outcome = track(traffic(0, 600) + backlog)
    assert outcome.unused == 0
    assert len(outcome.emitters) == 1


def test_a_listener_that_returns_hours_late_is_counted_and_changes_no_row():
    live = traffic(0, 600) + traffic(600, 7800, LISTENERS[:2])
    backlog = traffic(600, 7200, ["east"])
    outcome = track(live + backlog)
    assert outcome.unused == len(backlog)
    np.testing.assert_array_equal(
        [row.values for row in outcome.rows], [row.values for row in track(live).rows]
    )


@pytest.mark.parametrize("error_s", [600, 3600, DAY_S, -3600, -DAY_S, -START, 72 * 365 * DAY_S])
@pytest.mark.parametrize("wild", ["north", "east"])
@pytest.mark.parametrize("from_s", [0, 900])
def test_one_wrong_clock_moves_nothing_and_is_corrected(error_s, wild, from_s):
    reports = traffic(0, from_s) + shifted(traffic(from_s, 3600), wild, error_s)
    assert all(START <= event.time <= START + 3610 for event in track(reports).events)
    clocks, times = date(reports)
    assert clocks.timings == {wild: Timing(error_s=pytest.approx(error_s, abs=10))}
    np.testing.assert_allclose(times, [it.time for it in traffic(0, 3600)], rtol=0, atol=10)


def test_of_two_listeners_the_one_that_is_ahead_is_corrected_until_it_is_set_right():
    pair = LISTENERS[:2]
    reports = shifted(traffic(0, 1800, pair), "north", DAY_S)
    assert list(date(reports)[0].timings) == ["north"]
    clocks, times = date(reports + traffic(1800, 2400, pair))
    assert clocks.timings == {}
    np.testing.assert_allclose(times, [it.time for it in traffic(0, 2400, pair)], rtol=0, atol=10)


@pytest.mark.parametrize("time", [0.0, 4.1e9])
@pytest.mark.parametrize("place", [0, 1, 50, 100])
def test_one_wild_timestamp_moves_nothing(time, place):
    reports = traffic(0, 1000, ["north"])
    reports.insert(place, replace(burst(0), time=time))
    outcome = track(reports)
    assert outcome.unused <= 1
    assert all(START - 20 <= event.time <= START + 1010 for event in outcome.events)


def test_an_aggregator_goes_on_after_a_lone_clock_has_led_it_a_month_ahead():
    reports = traffic(0, 900, ["north"]) + traffic(30 * DAY_S + 900, 30 * DAY_S + 1500, ["north"])
    outcome = track(reports + traffic(1500, 3000, ["north"]))
    assert outcome.unused == 0
    assert sum(emitter.transmissions for emitter in outcome.emitters.values()) == 300


@pytest.mark.parametrize("returning", [LISTENERS, LISTENERS[:1]])
def test_a_site_goes_on_after_a_week_with_no_windows_in_between(returning):
    outcome = track(traffic(0, 900) + traffic(WEEK_S, WEEK_S + 9000, returning))
    assert outcome.unused == 0
    assert len(outcome.emitters) == 1
    assert sum(isinstance(event, Rollcall) for event in outcome.events) == 3 + 30


def test_statuses_close_windows_when_nothing_is_heard():
    statuses = [
        Status(listener="north", time=START + time, duration_s=10, center_hz=433.92e6, samp_rate=250e3)
        for time in range(0, 400, 10)
    ]
    events = Aggregator().push(in_order(traffic(0, 100, ["north"]) + statuses)).events
    assert [event.time for event in events if isinstance(event, Rollcall)] == [START + 300]
    assert [event.time for event in events] == sorted(event.time for event in events)


def test_the_reports_that_wait_are_bounded(monkeypatch):
    monkeypatch.setattr(ordering, "MOST_WAITING", 1000)
    flood = [burst(600 + place / 1000) for place in range(5000)]
    sequencer = Sequencer()
    assert len(push(sequencer, traffic(0, 600) + flood)) + len(sequencer.late) > len(flood) - 2000
