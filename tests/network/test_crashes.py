"""Real processes, killed at bad moments. Nothing may be lost or doubled."""

import csv
import json
import os
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from statistics import median

import pytest

import rtl_tcp_server as rtl
from gr_rogue.errors import RogueError
from gr_rogue.network import batches
from gr_rogue.network.spool import Spool
from gr_rogue.records import Observation
from gr_rogue.site.store import reading
from mosquitto_broker import START, observations, wait_until
from rtl_tcp_server import RtlTcpServer

#: The command, without the seconds for which it waits before it serves and before it reminds.
IMPATIENT = """
import sys
from gr_rogue.cli import main
from gr_rogue.network import connection, receiver, sender

receiver.GATHER_S, sender._FIRST_REMINDER_S = 0.5, 1.0
connection._FIRST_RECONNECT_S = connection.RECONNECT_S = 0.1
sys.exit(main())
"""


@pytest.fixture
def launch(cleanup, tmp_path):
    """Start a command in a process of its own, whose `said` gives its stderr so far."""

    def launch(*words, prelude=""):
        log = tmp_path / f"{len(list(tmp_path.glob('*.stderr')))}.stderr"
        with log.open("w") as stderr:
            process = subprocess.Popen(
                [sys.executable, "-c", prelude + IMPATIENT, *map(str, words)],
                cwd=Path(__file__).parents[1],
                stdout=subprocess.DEVNULL,
                stderr=stderr,
            )
        process.said = log.read_text
        cleanup.callback(kill, process)
        return process

    return launch


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def stored(run, site, tmp_path):
    def stored():
        run("export", site, "observations", "-o", tmp_path / "stored.csv")
        with (tmp_path / "stored.csv").open() as table:
            return sorted((row["listener"], float(row["time"])) for row in csv.DictReader(table))

    return stored


def kill(process):
    process.kill()
    process.wait()


def terminate(process):
    process.terminate()
    assert process.wait() == 0, process.said()


def count_stored(site):
    try:
        with reading(site) as store:
            return len(store.reports.sightings())
    except RogueError:
        return 0


def keys(reports):
    return sorted((report.listener, report.time) for report in reports)


def test_killing_the_hub_and_the_broker_in_mid_stream(broker, launch, start_listener, site, stored, cleanup):
    listeners = {name: start_listener(broker.url, name) for name in ("north", "south")}
    sent, done = [], threading.Event()

    def feed():
        while not done.wait(0.02) and len(sent) < 100_000:
            for name, listener in listeners.items():
                reports = observations(5, listener=name, start=START + len(sent))
                listener.push(reports)
                sent.extend(reports)

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    cleanup.callback(feeder.join)
    cleanup.callback(done.set)
    hub = launch("hub", "--broker", broker.url, "--site", site)
    for victim in ("hub", "broker"):
        target = len(sent)
        wait_until(lambda: count_stored(site) > target)  # noqa: B023
        if victim == "hub":
            kill(hub)
            hub = launch("hub", "--broker", broker.url, "--site", site)
        else:
            broker.kill()
            broker.start()
    done.set()
    feeder.join()
    wait_until(lambda: all(listener.is_settled for listener in listeners.values()))
    # What has been acknowledged must be on disk already.
    kill(hub)
    assert stored() == keys(sent)


def test_an_outage_of_more_than_a_thousand_batches(broker, launch, start_listener, site, stored, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_REPORTS", 3)
    sent, listeners = [], []
    for number, name in enumerate("abcdefghijkl"):
        reports = observations(300, listener=name, step_s=60, carrier_hz=430e6 + 1e6 * number)
        listeners.append(start_listener(broker.url, name))
        listeners[-1].push(reports)
        sent += reports
    assert len(sent) / batches.MAX_BATCH_REPORTS > 1000

    prelude = f"import patient_hub; patient_hub.await_listeners({len(listeners)})"
    hub = launch("hub", "--broker", broker.url, "--site", site, prelude=prelude)
    wait_until(lambda: all(listener.is_settled for listener in listeners))
    terminate(hub)
    assert stored() == keys(sent)
    with reading(site) as store:
        assert store.state().unused == 0


def test_killing_a_listener_whose_spool_is_full(broker, launch, run, site, stored, tmp_path):
    recording, silence = tmp_path / "busy_433.92M_250k.cu8", tmp_path / "none_433.92M_250k.cu8"
    recording.write_bytes(rtl.bursts(rtl.Dongle(samp_rate=250_000), 0.25, 250_000 * 100))
    silence.write_bytes(rtl.bursts(rtl.Dongle(samp_rate=250_000), 0.25, 25_000))
    source = ("--name", "north", "--start", START)
    lines = map(json.loads, run("listen", recording, *source).stdout.splitlines())
    heard = sorted((line["listener"], line["time"]) for line in lines if line.get("type") != "status")
    assert len(heard) >= 199

    network = ("--broker", broker.url, "--spool", tmp_path / "spool", "--spool-cap", "8k")
    listener = launch("listen", recording, *source, *network)
    wait_until(lambda: "waiting for the hub" in listener.said())
    assert "another listener" in run("listen", silence, *source, *network, status=1).stderr
    kill(listener)
    with closing(Spool(tmp_path / "spool" / "main.spool", listener="north")) as spool:
        assert spool.size_bytes >= 8000
        spooled = [json.loads(text) for _, text in spool.read(after=0, limit=999)]
    spooled = sorted(("north", report["time"]) for report in spooled if report["type"] == "observation")
    assert 0 < len(spooled) < len(heard)

    hub = launch("hub", "--broker", broker.url, "--site", site)
    run("listen", silence, *source, *network)
    assert stored() == spooled
    run("listen", recording, *source, *network)
    terminate(hub)
    assert stored() == heard


def children(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for task in tasks for pid in task.read_text().split()]


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_a_live_listener_reaches_the_hub_and_stops_though_its_radio_hangs(
    broker, launch, start_hub, tmp_path
):
    hub = start_hub(broker.url)

    def carriers_hz():
        return [report.carrier_hz for report in hub.reports if isinstance(report, Observation)]

    with RtlTcpServer() as server:
        listener = launch(
            "listen", server.device, "--rate", "1.024M", "--broker", broker.url, "--spool", tmp_path
        )
        wait_until(lambda: len(carriers_hz()) >= 3)
        server.hang_up()
        terminate(listener)
    assert median(carriers_hz()) == pytest.approx(433.92e6 + rtl.BURST_OFFSET_HZ, abs=500)


def test_killing_a_listener_leaves_no_orphan_even_while_osmosdr_opens(launch, tmp_path):
    os.mkfifo(pipe := tmp_path / "iq")
    listener = launch("listen", f"file={pipe},rate=1e6")
    (radio,) = wait_until(lambda: children(listener))
    wait_until(lambda: "osmosdr_python" in Path(f"/proc/{radio}/maps").read_text())
    wait_until(lambda: "(sleeping)" in Path(f"/proc/{radio}/status").read_text())
    kill(listener)
    wait_until(lambda: has_ended(radio))
