"""Keeping bursts under a quota."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sigmf import sigmffile

from gr_rogue.errors import RogueError
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.evidence.clips import FLAGGED, RAISING, ClipStore, find_clips
from gr_rogue.records import Observation

START = 1798761600.123456
# Samples and metadata take one block each.
CLIP_BYTES = 8192


def key(number, listener="roof"):
    return listener, START + number, 433.92e6


def add(store, number, listener="roof", size=500):
    _, time, carrier_hz = key(number, listener)
    samples = np.full(size, number + 1j, np.complex64)
    store.add(
        Burst(samples=samples, samp_rate=1e4, center_hz=433.921e6, time=time - 0.01),
        Observation(listener=listener, time=time, duration_s=0.03, carrier_hz=carrier_hz, power_db=-30.0),
    )


def kept(folder, count):
    return [number for number, path in enumerate(find_clips(folder, map(key, range(count)))) if path]


@pytest.fixture
def store(tmp_path):
    with closing(ClipStore(tmp_path / "clips", quota_bytes=20 * CLIP_BYTES)) as store:
        yield store


def test_a_clip_is_valid_sigmf_that_only_its_owner_can_read(store, tmp_path):
    add(store, 7)
    found, missing = find_clips(tmp_path / "clips", [key(7), key(7, "shed")])
    clip = sigmffile.fromfile(str(found))
    clip.validate()
    assert missing is None
    assert clip.read_samples().tolist() == [7 + 1j] * 500
    assert [(a["core:sample_start"], a["core:sample_count"]) for a in clip.get_annotations()] == [(100, 300)]
    assert not any(path.stat().st_mode & 0o077 for path in (found.parent, *found.parent.iterdir()))


def test_the_oldest_go_first_and_those_of_flagged_emitters_last(store, tmp_path):
    store.worth = lambda *observation: observation in (key(2), key(5))
    for number in range(50):
        add(store, number)
    assert kept(tmp_path / "clips", 50) == [2, 5, *range(32, 50)]


def test_the_clip_that_raised_an_alert_outlasts_its_emitter_s_others_and_a_restart(store, tmp_path):
    for number in range(3):
        add(store, number)
    store.mark(key(1), RAISING)
    store.mark(key(2), FLAGGED)
    store.close()
    with closing(ClipStore(tmp_path / "clips", quota_bytes=20 * CLIP_BYTES)) as again:
        for number in range(3, 60):
            add(again, number)
            again.mark(key(number), FLAGGED)
    assert kept(tmp_path / "clips", 60) == [1, *range(41, 60)]
    assert len(list((tmp_path / "clips").iterdir())) == 3 * 20


def test_flagged_clips_leave_room_for_new_ones(store, tmp_path):
    store.worth = lambda listener, time, carrier_hz: time < START + 39.5
    for number in range(60):
        add(store, number)
    assert kept(tmp_path / "clips", 60) == [*range(24, 40), *range(56, 60)]


def test_a_later_run_counts_earlier_clips_and_spares_other_files(store, tmp_path):
    folder = tmp_path / "clips"
    for number in range(20):
        add(store, number)
    with pytest.raises(RogueError, match="another program"):
        ClipStore(folder, quota_bytes=10**6)
    store.close()
    (folder / "mine.sigmf-data").write_bytes(bytes(10**6))
    find_clips(folder, [key(1)])[0].unlink()
    with closing(ClipStore(folder, quota_bytes=15 * CLIP_BYTES)) as again:
        again.worth = lambda *observation: observation == key(3)
        for number in (19, 20):
            add(again, number)
    assert kept(folder, 21) == [3, *range(7, 21)]
    assert len(list(folder.iterdir())) == 2 * 15 + 1


def test_a_full_disk_costs_the_clips_and_one_warning(store, tmp_path, caplog):
    with mock.patch("os.open", side_effect=OSError(28, "No space left on device")):
        add(store, 0)
        add(store, 1)
    add(store, 2)
    assert kept(tmp_path / "clips", 3) == [2]
    assert ["No space left" in message for message in caplog.messages] == [True]


@given(st.lists(st.tuples(st.text(min_size=1, max_size=200), st.integers(1, 4000)), max_size=25))
def test_the_quota_and_the_folder_hold_whatever_listeners_send_at_once(tmp_path_factory, bursts):
    folder = tmp_path_factory.mktemp("site") / "clips"
    with closing(ClipStore(folder, quota_bytes=100_000)) as store, ThreadPoolExecutor(3) as listeners:
        list(listeners.map(lambda number: add(store, number, *bursts[number]), range(len(bursts))))
    assert sum(entry.stat().st_size for entry in os.scandir(folder)) <= 100_000
    assert list(folder.parent.iterdir()) == [folder]
    found = find_clips(folder, [key(number, listener) for number, (listener, _) in enumerate(bursts)])
    assert set(filter(None, found)) == set(folder.glob("*.sigmf-meta"))
