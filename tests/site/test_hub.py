import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gr_rogue.errors import RogueError
from gr_rogue.site import watch
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import Store, reading
from household import (
    HOUR,
    START,
    device,
    feed,
    in_order,
    incidents,
    neighbours,
    statuses,
    stranger,
    table,
    write_log,
)

LISTENERS = {"listeners": ("north", "south"), "named": False}
TRAFFIC = in_order(
    neighbours(2 * HOUR, **LISTENERS),
    stranger(1.5 * HOUR, 2 * HOUR, **LISTENERS),
    statuses("north", 0, 2 * HOUR),
)


def contents(site):
    tables = {name: table(site, name) for name in ("observations", "emitters", "alerts", "statuses")}
    return tables | {"features": repr(table(site, "features"))}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    site = tmp_path_factory.mktemp("undisturbed")
    feed(site, TRAFFIC)
    return contents(site)


def test_only_the_stranger_is_flagged_and_soon(undisturbed):
    (alert,) = undisturbed["alerts"]
    flagged = [row for row in undisturbed["observations"] if row["emitter"] == alert["emitter"]]
    assert {round(row["carrier_hz"], -4) for row in flagged} == {434.31e6}
    assert alert["kind"] == "rogue"
    assert 0 < alert["time"] - flagged[0]["time"] < 180
    assert len(undisturbed["emitters"]) == 7


def test_observations_are_kept_exactly_as_received(undisturbed):
    received = sorted((r.time, r.carrier_hz, r.power_db) for r in TRAFFIC if hasattr(r, "power_db"))
    assert [(r["time"], r["carrier_hz"], r["power_db"]) for r in undisturbed["observations"]] == received


@settings(max_examples=5)
@given(st.lists(st.integers(1, len(TRAFFIC)), min_size=1, max_size=4), st.booleans())
def test_a_hub_that_dies_or_stops_anywhere_reaches_the_same_site(tmp_path_factory, undisturbed, cuts, dies):
    site = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(watch, "CHECKPOINT_REPORTS", 900)
        for cut in sorted(cuts):
            with closing(Hub(site, learn_s=HOUR)) as hub:
                for start in range(0, cut, 400):
                    hub.push(TRAFFIC[start : min(cut, start + 400)])
                if dies:
                    with pytest.raises(TypeError):
                        hub.push(None)
        feed(site, TRAFFIC)
    assert contents(site) == undisturbed


def test_the_command_survives_kill_9(tmp_path, program, run):
    log = write_log(tmp_path / "log", neighbours(36 * HOUR, **LISTENERS), stranger(30 * HOUR, 31 * HOUR))
    words = ["hub", log, "--learn", "1h", "--site"]
    with subprocess.Popen([*program, *words, tmp_path / "killed"], stdout=subprocess.DEVNULL) as hub:
        while hub.poll() is None and not stored(tmp_path / "killed"):
            time.sleep(0.005)
        hub.kill()
    run(*words, tmp_path / "killed")
    run(*words, tmp_path / "whole")
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")


def stored(site):
    try:
        with Store(site) as store:
            return store.state().observations
    except RogueError:
        return 0


def test_the_same_reports_given_twice_add_nothing(tmp_path, undisturbed):
    feed(tmp_path, TRAFFIC, TRAFFIC)
    assert feed(tmp_path, TRAFFIC) == []
    assert contents(tmp_path) == undisturbed


def test_a_second_hub_is_refused(tmp_path):
    with closing(Hub(tmp_path)), pytest.raises(RogueError, match="another hub"):
        Hub(tmp_path)
    Hub(tmp_path).close()


def test_a_full_disk_is_a_clear_error_and_loses_nothing(tmp_path, undisturbed):
    with closing(Hub(tmp_path, learn_s=HOUR)) as hub:
        hub.push(TRAFFIC[:500])
        hub._store._database.execute("PRAGMA max_page_count = 1")
        with pytest.raises(RogueError, match="disk is full"):
            hub.push(TRAFFIC[500:])
    feed(tmp_path, TRAFFIC)
    assert contents(tmp_path) == undisturbed


def test_shortening_the_learning_judges_what_was_stored(tmp_path, undisturbed):
    assert feed(tmp_path, TRAFFIC, learn_s=24 * HOUR) == []
    feed(tmp_path, learn_s=HOUR)
    (alert,), (expected,) = table(tmp_path, "alerts"), undisturbed["alerts"]
    assert alert["late_s"] == pytest.approx(TRAFFIC[-1].time - alert["time"], abs=11)
    assert alert["reason"] == f"{expected['reason']} (raised 29.2 min late)"
    assert alert | {"reason": "", "late_s": None} == expected | {"reason": ""}


def test_downtime_does_not_count_as_learning(tmp_path):
    with closing(Hub(tmp_path, learn_s=HOUR)) as hub:
        hub.push(statuses("north", 0, 0.5 * HOUR) + statuses("north", 2 * HOUR, 2.25 * HOUR))
        hub.flush()
        assert hub.is_learning
        assert hub.state.learned_s == pytest.approx(0.75 * HOUR, abs=400)


def test_a_learning_that_an_outage_parts_learns_what_came_before_it_too(tmp_path):
    before = device("timer", 434.1e6, 60, 0.1, end_s=HOUR)
    after = device("timer", 434.1e6, 45, 0.1, start_s=30 * HOUR, end_s=32 * HOUR)
    feed(tmp_path, before, after, learn_s=2 * HOUR)
    with reading(tmp_path) as store:
        customs, usuals = store.models.customs(1)
    assert usuals["timer"].periods_s == pytest.approx([60, 45], rel=0.03)
    assert customs.span_s == 2 * HOUR


def test_a_site_keeps_its_window(tmp_path):
    feed(tmp_path, TRAFFIC[:50], window_s=20)
    with pytest.raises(RogueError, match="--window 20 s"):
        Hub(tmp_path, window_s=300)
    feed(tmp_path, TRAFFIC[50:200])
    assert {row["window_s"] for row in table(tmp_path, "features")} == {20}


def test_retention_deletes_only_what_is_older(tmp_path, undisturbed):
    feed(tmp_path, TRAFFIC, retention_s=600)
    kept = table(tmp_path, "observations")
    assert kept == undisturbed["observations"][-len(kept) :]
    assert START + 2 * HOUR - kept[0]["time"] == pytest.approx(600, abs=120)
    assert incidents(tmp_path) == [("rogue", undisturbed["alerts"][0]["emitter"], "open")]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [("PRAGMA user_version = 99", "newer gr-rogue"), ("PRAGMA application_id = 7", "other program")],
)
def test_a_database_that_is_not_ours_is_left_alone(tmp_path, damage, cause):
    Hub(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "site.db")) as database:
        database.execute(damage)
    with pytest.raises(RogueError, match=cause):
        Hub(tmp_path)
