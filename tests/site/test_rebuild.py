"""`rebuild` and `backup`: a site is its reports and its operator's word, and all else follows."""

import shutil
from contextlib import closing

import pytest
from msgspec.structs import replace

from gr_rogue.records import Observation
from gr_rogue.site import baseline, decisions
from gr_rogue.site.backup import back_up
from gr_rogue.site.hub import Hub
from gr_rogue.site.rebuild import rebuild
from gr_rogue.site.store import Store
from household import (
    HOUR,
    START,
    device,
    execute,
    feed,
    in_order,
    incidents,
    neighbours,
    statuses,
    stranger,
    table,
)

HEARD = {"listeners": ("north", "south"), "named": False}


def traffic(start_h, end_h):
    start_s, end_s = start_h * HOUR, end_h * HOUR
    visit = stranger(max(start_s, 1.5 * HOUR), end_s, **HEARD)
    return in_order(neighbours(end_s, start_s=start_s, **HEARD), visit, statuses("north", start_s, end_s))


def at(site, carrier_hz):
    (row,) = [row for row in table(site, "emitters") if abs(row["carrier_hz"] - carrier_hz) < 1e3]
    return row


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Six neighbours, of which one is named and one rejected, and a stranger that has been flagged."""
    site = tmp_path_factory.mktemp("original")
    feed(site, traffic(0, 3))
    decisions.give_name(site, at(site, 433.5e6)["emitter"], "doorbell")
    decisions.reject(site, [at(site, 433.561e6)["emitter"]])
    return site


@pytest.fixture
def site(original, tmp_path):
    return shutil.copytree(original, tmp_path / "site")


def who_is_who(site):
    return {
        (round(row["carrier_hz"] / 1e6, 3), row["emitter"], row["name"], row["standing"])
        for row in table(site, "emitters")
    }


def test_rebuilding_what_is_sound_changes_nothing(site, original, run):
    run("rebuild", site)
    for name in ("observations", "alerts", "statuses"):
        assert table(site, name) == table(original, name)
    assert who_is_who(site) == who_is_who(original)


def test_reports_of_one_moment_are_worked_out_again_in_the_order_in_which_they_came(tmp_path):
    # rtl_433 writes whole seconds, and which of two bursts is tracked first may decide whose they are.
    heard = [Observation(listener="a", time=START, carrier_hz=hz, power_db=-9.0) for hz in (5e8, 3e8, 4e8)]
    with closing(Hub(tmp_path)) as hub:
        hub.push(heard)
    with Store(tmp_path) as store:
        assert [report for reports, _ in store.reports.by_true_time(0) for report in reports] == heard


def test_rebuilding_restores_all_that_follows_from_the_reports(site, original):
    for damage in ("DELETE FROM feature_rows", "UPDATE checkpoints SET tracks = x'00', time = 9e999"):
        execute(site, damage)
    rebuild(site)
    assert len(table(site, "features")) == len(table(original, "features"))
    feed(site, traffic(3, 4))
    assert who_is_who(site) == who_is_who(original)


@pytest.mark.parametrize("retrained", [False, True])
def test_a_site_can_change_its_window(site, original, run, retrained):
    if retrained:
        baseline.retrain(site)
    run("rebuild", site, "--window", "2m")
    newcomer = device("late", 434.6e6, 35, 0.6, start_s=3.2 * HOUR, end_s=4 * HOUR, **HEARD)
    feed(site, traffic(3, 4), newcomer, window_s=120)
    assert {row["window_s"] for row in table(site, "features")} == {120}
    assert who_is_who(site) == who_is_who(original) | {(434.6, at(site, 434.6e6)["emitter"], None, "rogue")}
    assert [row["id"] for row in table(site, "alerts")] == [1, 2, 3]


def test_a_longer_learning_does_not_absorb_what_was_flagged(site, original):
    rebuild(site, learn_s=2.5 * HOUR)
    assert execute(site, "SELECT time FROM models")[-1][0] == pytest.approx(START + 2.5 * HOUR, abs=60)
    assert who_is_who(site) == who_is_who(original)


def test_a_shorter_learning_finds_what_had_been_learned(tmp_path):
    feed(tmp_path, traffic(0, 3), learn_s=2.5 * HOUR)
    assert incidents(tmp_path) == []
    rebuild(tmp_path, learn_s=HOUR)
    assert incidents(tmp_path) == [("rogue", at(tmp_path, 434.31e6)["emitter"], "open")]


def test_the_operators_model_stays_in_force(site, run):
    decisions.approve(site, [at(site, 434.31e6)["emitter"]])
    baseline.retrain(site)
    rebuild(site)
    assert run("models", site).stdout.splitlines()[1].endswith("active")
    assert at(site, 434.31e6)["standing"] == "approved"


@pytest.mark.parametrize("window_s", [None, 120])
def test_an_emitter_whose_reports_retention_has_deleted_is_still_known(tmp_path, window_s):
    def seldom(start_h, end_h):
        return device("seldom", 434.6e6, 35, 0.6, start_s=start_h * HOUR, end_s=end_h * HOUR, **HEARD)

    for hour in range(6):
        feed(
            tmp_path,
            neighbours((hour + 1) * HOUR, start_s=hour * HOUR, **HEARD),
            seldom(hour, min(hour + 1, 1.5)),
            retention_s=2 * HOUR,
        )
    before = who_is_who(tmp_path)
    assert table(tmp_path, "observations")[0]["time"] > START + 3 * HOUR
    rebuild(tmp_path, window_s=window_s)
    feed(tmp_path, neighbours(7 * HOUR, start_s=6 * HOUR, **HEARD), seldom(6, 7))
    assert who_is_who(tmp_path) == before
    assert [(it["cause"], it["state"]) for it in table(tmp_path, "alerts")] == [("missing", "closed")]


def test_an_interrupted_rebuild_leaves_the_site_as_it_was(site, original):
    def interrupt(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rebuild(site, window_s=60, advance=interrupt)
    assert repr(table(site, "features")) == repr(table(original, "features"))
    assert who_is_who(site) == who_is_who(original)


def test_a_site_whose_hub_runs_is_not_rebuilt(site, run):
    with closing(Hub(site)):
        assert "stop it first" in run("rebuild", site, status=1).stderr


def test_a_backup_of_a_running_site_has_every_report_and_goes_on_alike(site, tmp_path):
    reports = traffic(3, 4)
    with closing(Hub(site)) as hub:
        for report in reports[:333]:
            hub.push([report])
        assert (site / "inbox.jsonl").stat().st_size
        back_up(site, tmp_path / "copy")
    assert (tmp_path / "copy").stat().st_mode & 0o077 == 0
    for it in (site, tmp_path / "copy"):
        feed(it, reports[333:])
    for name in ("observations", "emitters", "alerts", "features"):
        assert repr(table(tmp_path / "copy", name)) == repr(table(site, name))


def test_a_backup_replaces_nothing(site, original, run):
    assert "in the way" in run("backup", original, site, status=1).stderr


def test_a_site_that_is_given_its_own_export_stores_nothing_twice(site, original, run, tmp_path):
    run("export", site, "observations", "-o", tmp_path / "export.csv")
    run("hub", tmp_path / "export.csv", "--site", site)
    assert table(site, "observations") == table(original, "observations")


def test_decoders_that_claim_one_burst_are_all_kept(tmp_path):
    burst = stranger(0, 60)[0]
    feed(tmp_path, [burst])
    feed(tmp_path, [replace(burst, emitter="other"), burst])
    assert sorted(row["emitter"] for row in table(tmp_path, "observations")) == ["other", "stranger"]


def test_a_slip_in_the_settings_leaves_the_baseline_alone(tmp_path, run):
    late = [device(f"late{n}", 434e6 + n * 1e5, 30, 0.1, start_s=600, end_s=HOUR) for n in range(4)]
    feed(tmp_path, neighbours(HOUR, count=1), *late, learn_s=HOUR / 2)
    before = table(tmp_path, "emitters"), incidents(tmp_path)
    assert "less than one window" in run("rebuild", tmp_path, "--learn", "1s", status=1).stderr
    assert "from 5 emitters to 1" in run("rebuild", tmp_path, "--learn", "8m", status=1).stderr
    assert (table(tmp_path, "emitters"), incidents(tmp_path)) == before
    run("rebuild", tmp_path, "--learn", "8m", "--force")
    assert len(incidents(tmp_path)) == 4
