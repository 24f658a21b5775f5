"""Sites of earlier releases are brought up to date whole, or not at all."""

import fcntl
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from gr_rogue.errors import RogueError
from gr_rogue.records import FEATURES
from gr_rogue.site.store import Store, migrations
from grown_package import SHIFTS_HZ, GrownPackage
from household import execute, parse_csv, table

ARCHIVES = sorted((Path(__file__).parents[1] / "stored").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def old(request, tmp_path):
    subprocess.run(["tar", "-xf", request.param, "-C", tmp_path], check=True)
    return tmp_path / "site"


def shape(site):
    query = """SELECT it.type, it.name, info.name, info.type, "notnull", pk FROM sqlite_master AS it
        LEFT JOIN pragma_table_info(it.name) AS info WHERE it.name NOT LIKE 'sqlite%'"""
    return set(execute(site, query)), execute(site, "PRAGMA user_version")


def test_a_migrated_site_has_the_tables_of_a_new_one(old, tmp_path):
    Store(old).close()
    Store(tmp_path / "new", create=True).close()
    assert shape(old) == shape(tmp_path / "new")


def test_nothing_that_was_stored_or_said_changes(old):
    tables = "observations", "statuses", "emitters", "feature_rows", "alerts", "names", "decisions", "members"
    queries = [
        f"SELECT {', '.join(row[1] for row in execute(old, f'PRAGMA table_info({name})'))} FROM {name}"
        for name in tables
    ]
    before = [execute(old, query) for query in queries]
    Store(old).close()
    assert [execute(old, query) for query in queries] == before


def test_a_step_that_fails_leaves_the_site_as_it_was(old, monkeypatch):
    before = shape(old)
    monkeypatch.setattr(migrations, "_STEPS", [*migrations._STEPS, lambda it: it.execute("DROP TABLE none")])
    monkeypatch.setattr(migrations, "SITE_VERSION", migrations.SITE_VERSION + 1)
    with pytest.raises(RogueError, match="no such table"):
        Store(old)
    assert shape(old) == before


def test_a_site_is_not_migrated_under_its_old_hub(old):
    execute(old, "PRAGMA user_version = 1")
    with (old / "hub.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(RogueError, match="stop it first"):
            Store(old)


def test_a_backup_before_upgrading_migrates_neither_the_site_nor_the_copy(old, tmp_path, run):
    before = shape(old)
    with (old / "hub.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("backup", old, tmp_path / "copy")
    assert shape(old) == shape(tmp_path / "copy") == before
    assert (tmp_path / "copy/models/0001.npz").read_bytes() == (old / "models/0001.npz").read_bytes()
    assert table(tmp_path / "copy", "observations") == table(old, "observations")


def test_a_backup_says_if_a_model_is_missing(old, tmp_path, run):
    (old / "models/0001.npz").unlink()
    assert "0001.npz is missing" in run("backup", old, tmp_path / "copy").stderr


def test_rows_are_read_by_the_names_of_their_features(old):
    before = table(old, "features")
    execute(old, "UPDATE layouts SET features = replace(features, '\"bitrate\"', '\"gone\"')")
    after = table(old, "features")
    assert np.isnan([row["bitrate"] for row in after]).all()
    kept = [name for name in FEATURES if name != "bitrate"]
    np.testing.assert_array_equal(
        *([[row[name] for name in kept] for row in rows] for rows in (before, after))
    )


def test_a_site_of_this_version_gains_the_parts_that_it_lacks(tmp_path):
    Store(tmp_path, create=True).close()
    whole = shape(tmp_path)
    execute(tmp_path, "DROP TABLE journal")
    execute(tmp_path, "DROP INDEX announcements_by_alert")
    execute(tmp_path, "ALTER TABLE announcements DROP COLUMN decided")
    Store(tmp_path).close()
    assert shape(tmp_path) == whole


def test_one_new_declaration_is_carried_from_a_log_to_an_alert_at_an_older_site(tmp_path, program):
    grown = GrownPackage(tmp_path, program)
    alerts = grown.run("hub", grown.log, "--site", grown.site, "--learn", "30m").splitlines()
    assert {json.loads(alert)["emitter"] for alert in alerts} == {"known0"}
    assert json.loads(alerts[0])["reason"].startswith("it shifts by")
    for what in ("observations", "features"):
        rows = [row for row in parse_csv(grown.run("export", grown.site, what)) if row["emitter"] == "known1"]
        assert rows[0]["shift_hz"] in ("", "nan")
        assert float(rows[-1]["shift_hz"]) == pytest.approx(SHIFTS_HZ["known1"])
