import sqlite3
from contextlib import closing

import msgspec
import pytest

from gr_rogue.errors import RogueError
from gr_rogue.network.broker import Broker
from gr_rogue.network.spool import Spool, spool_path
from mosquitto_broker import observations


def test_reports_outlast_the_process_and_numbers_are_never_used_again(tmp_path):
    reports = observations(5)
    with closing(Spool(tmp_path / "s", listener="north")) as spool:
        spool.append(reports[:4])
        spool.clear(3, 4)
    with closing(Spool(tmp_path / "s", listener="north")) as spool:
        spool.append(reports[4:])
        assert spool.read(after=1, limit=9) == [(n, msgspec.json.encode(reports[n - 1])) for n in (2, 5)]


def test_size_is_the_room_on_disk_and_returns_to_zero(tmp_path):
    with closing(Spool(tmp_path / "s", listener="north")) as spool:
        spool.append(observations(4000))
        size_bytes = spool.size_bytes
        spool.clear(1, 4000)
        assert spool.size_bytes == 0
    assert size_bytes == pytest.approx((tmp_path / "s").stat().st_size, rel=0.03)


def test_a_second_user_is_refused(tmp_path):
    with (
        closing(Spool(tmp_path / "s", listener="north")),
        pytest.raises(RogueError, match="another listener"),
    ):
        Spool(tmp_path / "s", listener="north")


def test_another_listener_may_have_the_spool_only_once_it_is_empty(tmp_path):
    Spool(tmp_path / "s", listener="south").close()
    with closing(Spool(tmp_path / "s", listener="north")) as spool:
        spool.append(observations(1))
    with pytest.raises(RogueError, match="reports of the listener 'north'"):
        Spool(tmp_path / "s", listener="south")


def test_a_newer_or_foreign_file_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer")) as db:
        db.execute("PRAGMA user_version = 2")
    (tmp_path / "text").write_text("not a spool" * 99)
    with pytest.raises(RogueError, match="version 2"):
        Spool(tmp_path / "newer", listener="north")
    with pytest.raises(RogueError, match="not a database"):
        Spool(tmp_path / "text", listener="north")
    assert (tmp_path / "text").read_text() == "not a spool" * 99


def test_default_spools_are_apart_and_stay_inside_the_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    paths = {
        spool_path(None, listener=name, broker=Broker.from_url(url)).resolve()
        for name in ("north", "../../..")
        for url in ("mqtt://a", "mqtt://b", "mqtt://a/..%2F..")
    }
    assert len(paths) == 6
    assert all(path.parents[1] == tmp_path / "gr-rogue" / "spool" for path in paths)
