"""A log that is rotated while it is being written."""

import json
import os
import shutil
from contextlib import closing

import pytest

from gr_rogue.formats.logs import LogWriter
from gr_rogue.records import Observation


def report(time):
    return [Observation(listener="north", time=time, carrier_hz=1e6, power_db=-40)]


def contents(log):
    return [line.get("time", line["type"]) for line in map(json.loads, log.read_text().splitlines())]


@pytest.mark.parametrize(
    "rotate",
    [
        lambda log, old: log.rename(old),
        lambda log, old: (log.rename(old), log.touch()),
        lambda log, old: (shutil.copy(log, old), log.unlink()),
        lambda log, old: (shutil.copy(log, old), os.truncate(log, 0)),
    ],
    ids=["renamed", "replaced", "deleted", "truncated"],
)
def test_it_goes_on_in_the_new_file_and_loses_nothing(tmp_path, monkeypatch, rotate):
    log = tmp_path / "log"
    monkeypatch.chdir(tmp_path)
    with closing(LogWriter("log")) as writer:
        monkeypatch.chdir("/")
        for time in range(3):
            writer.write(report(time))
            rotate(log, tmp_path / f"log.{time}")
        writer.write(report(3))
    assert [contents(path) for path in sorted(tmp_path.iterdir())] == [["log", time] for time in (3, 0, 1, 2)]


def test_while_no_new_file_can_be_made_the_renamed_one_is_kept(tmp_path, caplog):
    (folder := tmp_path / "logs").mkdir()
    with closing(LogWriter(folder / "log")) as writer:
        folder.rename(tmp_path / "old")
        writer.write(report(0))
        writer.write(report(1))
        folder.mkdir()
        writer.write(report(2))
        assert (contents(tmp_path / "old" / "log"), contents(folder / "log")) == (["log", 0, 1], ["log", 2])
        assert len(caplog.records) == 1
        shutil.rmtree(folder)
        with pytest.raises(FileNotFoundError):
            writer.write(report(3))
