"""The commands' pipelines: stopping, waiting, keeping in step and committing."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowgraph_parts import SAMP_RATE, START, fsk_bursts
from gr_rogue.errors import RogueError
from gr_rogue.pipelines import hub as hub_pipeline
from gr_rogue.pipelines import inbox as inbox_module
from gr_rogue.pipelines.hub import HubFeeder
from gr_rogue.pipelines.inbox import Delivery, Inbox, source_of
from gr_rogue.pipelines.listeners import open_listeners
from gr_rogue.pipelines.listening import deliver_reports
from gr_rogue.pipelines.stopping import StopRequest, stopping_at_signals
from gr_rogue.records import Observation, Status
from gr_rogue.tracking.timeline import pacing
from household import table


def counting(name, made, count=None):
    for number in itertools.islice(itertools.count(), count):
        made.append((name, number))
        yield Delivery([(name, number)])


def everything_in(inbox):
    return (report for deliveries in inbox for delivery in deliveries for report in delivery.reports)


@settings(max_examples=15)
@given(st.lists(st.none() | st.integers(0, 300), min_size=1, max_size=4), st.integers(0, 500))
def test_whenever_it_is_stopped_an_inbox_yields_all_that_was_read_in_order(counts, stop_after):
    made, taken, stop = [], [], StopRequest()
    with Inbox([source_of(counting(n, made, count)) for n, count in enumerate(counts)], stop=stop) as inbox:
        for report in everything_in(inbox):
            taken.append(report)
            if len(taken) == stop_after + 1:
                stop.note_signal(signal.SIGTERM, None)
    assert sorted(taken, key=lambda report: report[0]) == sorted(made)


def test_a_fast_source_waits_for_a_slow_reader(monkeypatch):
    monkeypatch.setattr(inbox_module, "_ROOM", 10)
    made = []
    with Inbox([source_of(counting("a", made, 1000))], stop=StopRequest()) as inbox:
        leads = [len(made) - number for _, number in everything_in(inbox)]
    assert len(leads) == 1000
    assert max(leads) <= 21


def test_a_failing_source_stops_the_others_and_is_raised_after_their_reports():
    made, taken = [], []
    failing = itertools.chain(counting("a", made, 3), map(open, ["/no/log"]))
    with (
        pytest.raises(RogueError, match=r"^/no/log: No such file or directory$"),
        Inbox([source_of(failing), source_of(counting("b", made))], stop=StopRequest()) as inbox,
    ):
        for report in everything_in(inbox):
            taken.append(report)
    assert sorted(taken) == sorted(made)


def test_a_stopped_pipe_is_read_on_for_its_writers_last_reports(monkeypatch):
    monkeypatch.setattr(inbox_module, "_LAST_WORDS_S", 200)
    made, stop = [], StopRequest()
    stop.note_signal(signal.SIGINT, None)
    with Inbox([source_of(counting("a", made, 5), is_piped=True)], stop=stop) as inbox:
        assert len(list(everything_in(inbox))) == 5


def test_a_stopped_listener_accounts_for_every_sample_that_it_read(tmp_path):
    with (tmp_path / "long.cf32").open("wb") as file:
        fsk_bursts([0.3], 1).tofile(file)
        file.truncate(2**36)
    reports = []
    with (
        closing(open_listeners([file.name], samp_rate=SAMP_RATE)) as listeners,
        stopping_at_signals() as stop,
    ):

        def tick():
            if reports and not stop:
                os.kill(os.getpid(), signal.SIGTERM)

        deliver_reports(listeners.ready_sources(), outputs=[reports.extend], stop=stop, tick=tick)
    covered_s = sum(report.duration_s for report in reports if isinstance(report, Status))
    assert round(covered_s * SAMP_RATE) == listeners.samples_read < 2**33


def test_replays_reach_their_reader_in_order_of_time(tmp_path, monkeypatch):
    monkeypatch.setattr(pacing, "STALLED_S", 200)
    paths = []
    for name, second, length_s in (("late", 30, 8), ("long", 0, 40), ("early", 5, 8)):
        paths.append(tmp_path / f"{name}.sigmf-meta")
        capture = {"core:sample_start": 0, "core:datetime": f"2027-01-01T00:00:{second:02}Z"}
        overall = {"core:datatype": "cf32_le", "core:sample_rate": SAMP_RATE}
        paths[-1].write_text(json.dumps({"global": overall, "captures": [capture]}))
        np.tile(fsk_bursts([0.5], 1), length_s).tofile(paths[-1].with_suffix(".sigmf-data"))
    reports = []
    with closing(open_listeners(paths)) as listeners:
        deliver_reports(listeners.ready_sources(), outputs=[reports.extend], stop=StopRequest())
    times = np.array([report.time - START for report in reports if isinstance(report, Observation)])
    assert len(times) == 56
    assert np.max(np.maximum.accumulate(times) - times) < 3


def test_a_stalled_stream_holds_up_no_other_but_a_busy_one_does(monkeypatch):
    ahead, behind = pacing.Pace(), pacing.Pace()
    ahead.peers = [behind]
    ahead.reach(100)
    assert not ahead.wait_for_peers(0)
    monkeypatch.setattr(pacing, "STALLED_S", -1)
    assert ahead.wait_for_peers(0)
    with behind.busy():
        assert not ahead.wait_for_peers(0)
        threading.Thread(target=behind.reach, args=(100 - pacing.LEAD_S,)).start()
        assert ahead.wait_for_peers(60)


def test_waiting_reports_share_a_commit_and_receipts_follow_it(monkeypatch):
    monkeypatch.setattr(hub_pipeline, "IDLE_S", 0)
    steps = []
    hub = SimpleNamespace(
        push=lambda reports, **_: steps.append(reports), flush=lambda: steps.append("flush")
    )
    hub.idle = lambda quiet_s, now: steps.append("idle")
    for live in (False, True):
        feeder = HubFeeder(hub, live=live, confirm=steps.append)
        feeder.add([1], b"a")
        feeder.add([2], b"b")
        feeder.caught_up()
        feeder.add([3], b"c")
        feeder.finish(flush=live)
    assert steps == [[1, 2], b"a", b"b", [3], b"c", [1, 2], b"a", b"b", "idle", [3], b"c", "flush"]


def test_recordings_and_logs_need_no_gnu_radio(tmp_path):
    fsk_bursts([0.3, 0.7], 1).tofile(tmp_path / "a_250k.cf32")
    script = """
import sys
sys.modules.update(dict.fromkeys(["gnuradio", "pmt", "osmosdr"]))
from gr_rogue.cli import main
for line in ("listen a_250k.cf32 -o log", "hub log --site one", "monitor a_250k.cf32 --site two"):
    assert main(line.split()) == 0
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert [len(table(tmp_path / site, "observations")) for site in ("one", "two")] == [2, 2]


def test_a_hub_that_waits_for_the_writer_of_a_named_pipe_can_be_stopped(program, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    words = [*program, "hub", tmp_path / "pipe", "--site", tmp_path / "site"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert "learning" in process.stderr.readline()
        process.terminate()
        assert process.wait() == 0
