import re
from contextlib import closing

import pytest
from msgspec.structs import replace

from gr_rogue.site import decisions
from gr_rogue.site.hub import Hub
from household import HOUR, feed, incidents, neighbours, statuses, table

BOTH = ("north", "south")


def reasons(site):
    return [row["reason"] for row in table(site, "alerts")]


def test_a_quiet_band_is_no_fault(tmp_path):
    coverage = statuses("north", 0, 3 * HOUR) + statuses("south", 0, 3 * HOUR)
    assert feed(tmp_path, neighbours(HOUR / 10, listeners=BOTH), coverage) == []


@pytest.mark.parametrize(
    ("fault", "word"),
    [
        ({"noise_db": -25.0}, "jammed"),
        ({"noise_db": -60.0}, "deaf"),
        ({"noise_db": None}, "deaf"),
        ({"clipped_share": 0.4}, "overloaded"),
        ({"lost_samples": 5_000_000}, "overloaded"),
        ({"spool_full": True}, "spool"),
    ],
)
def test_a_fault_in_the_statuses_is_one_incident_that_closes(tmp_path, fault, word):
    feed(tmp_path, statuses("north", 0, 600), statuses("north", 600, 900, **fault))
    assert incidents(tmp_path) == [("listener", "north", "open")]
    assert word in reasons(tmp_path)[0]
    feed(
        tmp_path,
        statuses("north", 900, 960),
        statuses("north", 960, 1200, **fault),
        statuses("north", 1200, 1500),
    )
    assert incidents(tmp_path) == [("listener", "north", "closed")]


@pytest.mark.parametrize(("noise_db", "end_s"), [(-48.0, 400), (-70.0, 400), (-30.0, 6.2 * HOUR)])
def test_a_listener_that_is_deaf_from_its_start_has_an_alert_until_it_hears(tmp_path, noise_db, end_s):
    feed(tmp_path, statuses("north", 0, end_s, noise_db=noise_db), learn_s=9 * HOUR)
    assert incidents(tmp_path) == [("listener", "north", "open")]
    assert "heard next to nothing since it started" in reasons(tmp_path)[0]
    later = statuses("north", end_s, end_s + 900, noise_db=noise_db)
    feed(tmp_path, later, neighbours(end_s + 900, start_s=end_s), learn_s=9 * HOUR)
    assert incidents(tmp_path) == [("listener", "north", "closed")]


def test_a_new_listener_that_hears_none_of_what_the_others_hear_has_an_alert(tmp_path):
    feed(tmp_path, neighbours(HOUR), statuses("north", 0, HOUR), statuses("south", 0, HOUR))
    assert incidents(tmp_path) == [("listener", "south", "open")]


def test_a_low_floor_is_no_fault_in_a_listener_that_hears(tmp_path):
    assert feed(tmp_path, statuses("north", 0, HOUR, noise_db=-70.0), neighbours(HOUR / 10)) == []


def test_one_loud_burst_is_no_overload(tmp_path):
    loud = statuses("north", 600, 610, clipped_share=0.3, noise_db=-20.0)
    assert feed(tmp_path, statuses("north", 0, 600), loud, statuses("north", 610, 900)) == []


def test_acknowledging_accepts_a_new_floor(tmp_path):
    (alert,) = feed(tmp_path, statuses("north", 0, 600), statuses("north", 600, 900, noise_db=-25.0))
    decisions.acknowledge(tmp_path, [alert.id])
    feed(tmp_path, statuses("north", 900, 1500, noise_db=-25.0))
    assert incidents(tmp_path) == [("listener", "north", "closed")]


@pytest.mark.parametrize(
    ("south_reports_until_s", "word"), [(0, "silent"), (HOUR, "silent"), (2 * HOUR, "deaf")]
)
def test_a_listener_that_stops_hearing_what_others_hear(tmp_path, south_reports_until_s, word):
    heard = neighbours(HOUR, listeners=BOTH) + neighbours(2 * HOUR, start_s=HOUR)
    feed(tmp_path, heard, statuses("south", 0, south_reports_until_s))
    assert incidents(tmp_path) == [("listener", "south", "open")]
    assert word in reasons(tmp_path)[0]


def test_a_live_hub_notices_that_its_only_listener_is_gone(tmp_path):
    with closing(Hub(tmp_path)) as hub:
        hub.push(statuses("north", 0, 600))
        assert hub.idle(30) == []
        assert [alert.listener for alert in hub.idle(200) + hub.idle(201)] == ["north"]
        hub.push(statuses("north", 900, 1500))
    assert incidents(tmp_path) == [("listener", "north", "closed")]


@pytest.mark.parametrize("error_s", [-1e9, 86400])
def test_a_wild_clock_is_an_alert_and_accuses_nobody(tmp_path, error_s):
    heard = sorted(neighbours(2 * HOUR, listeners=(*BOTH, "wild"), named=False), key=lambda o: o.time)
    heard = [replace(o, time=o.time + error_s) if o.listener == "wild" else o for o in heard]
    with closing(Hub(tmp_path, learn_s=HOUR)) as hub:
        hub.push(heard)
        hub.flush()
        assert not hub.is_learning
    assert incidents(tmp_path) == [("listener", "wild", "open")]
    assert "clock" in reasons(tmp_path)[0]
    assert len(table(tmp_path, "observations")) == len(heard)


def test_an_outage_is_told_once_and_its_record_says_how_long_it_lasted(tmp_path):
    away = statuses("south", 0, 600) + statuses("south", 600 + HOUR, 1200 + HOUR)
    announced = feed(tmp_path, statuses("north", 0, 1200 + HOUR), away)
    assert [alert.state for alert in announced] == ["open", "closed"]
    [minutes] = re.findall(r"no report for ([\d.]+) min", reasons(tmp_path)[0])
    assert float(minutes) == pytest.approx(60, abs=5)


@pytest.mark.parametrize(("noise_db", "alerts"), [(-55.0, 0), (-67.0, 1)])
def test_a_fine_converter_on_a_silent_band_is_deaf_only_at_its_own_floor(tmp_path, noise_db, alerts):
    feed(tmp_path, statuses("north", 0, 900, noise_db=noise_db, converter_db=-70.0))
    assert len(incidents(tmp_path)) == alerts


def test_another_dongle_is_an_alert_that_names_both_and_closes(tmp_path):
    feed(tmp_path, statuses("north", 0, 60, radio="serial 1"), statuses("north", 60, 120))
    feed(tmp_path, statuses("north", 120, 180, radio="serial 2"))
    assert incidents(tmp_path) == [("listener", "north", "open")]
    assert "serial 2, and had the one with serial 1" in reasons(tmp_path)[0]
    feed(tmp_path, statuses("north", 180, 1.2 * HOUR))
    assert incidents(tmp_path) == [("listener", "north", "closed")]
