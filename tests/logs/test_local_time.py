import json
import random
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from gr_rogue.formats.logs import runs
from gr_rogue.formats.logs.dialects.local_time import LocalTimes
from gr_rogue.pipelines.logs import LogReader
from gr_rogue.records import Observation

HOUR = 3600
#: When each zone's clocks go back. Lord Howe's do so by half an hour, and Santiago's at midnight.
CHANGES = {
    "Europe/Berlin": "2021-10-31T01:00+00:00",
    "America/St_Johns": "2021-11-07T04:30+00:00",
    "America/Santiago": "2021-04-04T03:00+00:00",
    "Australia/Lord_Howe": "2021-04-03T15:00+00:00",
}


@pytest.fixture(params=CHANGES)
def zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        patch.setattr(runs, "_RUN_BYTES", 3000)
        time.tzset()
        yield request.param
    time.tzset()


def line(stamp, listener="shed", number=0):
    fields = {"time": stamp, "model": "M", "id": number, "freq": 433.9, "rssi": -3, "listener": listener}
    return json.dumps(fields) + "\n"


def heard(listener, start_s, end_s, period_s):
    return [(moment, listener) for moment in range(start_s, end_s, period_s)]


def errors(tmp_path, zone, lines, *, piped=False):
    """Write lines at so many seconds from the change, and return the errors of the times that are read."""
    change = datetime.fromisoformat(CHANGES[zone]).timestamp()
    path = tmp_path / "log"
    path.write_text(
        "".join(
            line(f"{datetime.fromtimestamp(change + moment, ZoneInfo(zone)):%F %T}", listener, number)
            for number, (moment, listener) in enumerate(lines)
        )
    )
    batches = runs.Log(path).stream() if piped else LogReader([path])
    times = {report.emitter: report.time for batch in batches for report in batch}
    return {times[f"M/{number}"] - change - moment for number, (moment, _) in enumerate(lines)}


NIGHTS = {
    "whole": heard("a", -3 * HOUR, 3 * HOUR, 47),
    "begins in the first pass": heard("a", -900, 2 * HOUR, 47),
    "begins in the second": heard("a", 300, 2 * HOUR, 47),
    "ends in the first": heard("a", -2 * HOUR, -300, 47),
    "ends in the second": heard("a", -2 * HOUR, 300, 47),
    "resumes in the second": heard("a", -9 * HOUR, -8 * HOUR, 47) + heard("a", 300, 2 * HOUR, 47),
    "pauses in the first": heard("a", -2 * HOUR, -300, 47) + heard("a", 5 * HOUR, 6 * HOUR, 47),
    "hourly": heard("a", -9 * HOUR - 600, 9 * HOUR, HOUR),
    "every 70 minutes": heard("a", -7 * HOUR - 600, 9 * HOUR, 4200),
    "joined": heard("a", -2 * HOUR, 3 * HOUR, 47) + heard("b", -900, 3 * HOUR, 53),
    "twice": 2 * heard("a", -2 * HOUR, 3 * HOUR, 47),
    "one is seldom heard": sorted(heard("a", -2 * HOUR, 2 * HOUR, 47) + heard("b", -9000, 9000, 4900)),
    "in batches": sorted(
        heard("a", -2 * HOUR, 2 * HOUR, 47) + heard("b", -2 * HOUR, 2 * HOUR, 53),
        key=lambda line: ((line[0] + 200) // 600, line[1]),
    ),
    "two years": heard("a", -900, 300, 47) + heard("a", 364 * 24 * HOUR - 900, 364 * 24 * HOUR + 9000, 47),
    "spring": heard("a", 100 * 24 * HOUR, 200 * 24 * HOUR, 3000),
}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("night", NIGHTS)
def test_local_times_become_true_ones_when_the_clocks_go_back(tmp_path, zone, night, piped):
    assert errors(tmp_path, zone, NIGHTS[night], piped=piped) == {0}


@pytest.mark.parametrize("seed", range(5))
def test_listeners_that_come_and_go_and_lag_get_true_times(tmp_path, zone, seed):
    rng = random.Random(seed)
    lines = heard("steady", -2 * HOUR, 2 * HOUR, rng.randrange(20, 300))
    for listener in "abcd":
        start_s = rng.randrange(-2 * HOUR, HOUR)
        lines += heard(listener, start_s, start_s + rng.randrange(2 * HOUR), rng.randrange(20, 3000))
    lags = {listener: rng.uniform(0, 200) for _, listener in lines}
    assert errors(tmp_path, zone, sorted(lines, key=lambda line: line[0] + lags[line[1]])) == {0}


def observed(moment):
    return Observation(listener="a", time=moment, carrier_hz=1e8, power_db=0.0)


@pytest.mark.parametrize("age_s", [0, HOUR])
def test_a_live_line_is_settled_at_once_by_the_clock(age_s):
    now, times = time.time(), LocalTimes(live=True)
    times.add(observation := observed(now - age_s), HOUR)
    assert not times.in_doubt
    assert observation.time == pytest.approx(now, abs=1e-3)


def test_a_pipe_that_pauses_after_every_line_gets_true_times():
    times = LocalTimes(live=True)
    for moment in range(8 * HOUR, 14 * HOUR, 170):
        is_repeated = 10 * HOUR <= moment < 12 * HOUR
        times.add(observation := observed(moment - HOUR * (moment // HOUR == 11)), HOUR * is_repeated)
        times.settle()
        assert observation.time == moment


@pytest.mark.parametrize("stamp", ["1799036096+0100", "1799036096.000000-0330", "1799036096Z", 1799036096])
def test_seconds_since_1970_are_the_same_in_any_zone(tmp_path, stamp):
    (tmp_path / "log").write_text(line(stamp))
    assert [report.time for batch in LogReader([tmp_path / "log"]) for report in batch] == [1799036096]
