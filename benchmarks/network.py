"""A hundred listeners through Mosquitto to one hub: python benchmarks/network.py

The listeners are real senders with real spools, fed by the simulator at a fixed rate. The hub is the
command. The peer is the usual way to put a sensor on MQTT: paho, with a confirmed message for each report.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

import msgspec
import numpy as np
from paho.mqtt import client as mqtt

from gr_rogue.network.broker import Broker
from gr_rogue.network.receiver import GATHER_S, Receiver
from gr_rogue.network.sender import Sender
from gr_rogue.records import Observation
from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.site.store import Store

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))
from mosquitto_broker import Mosquitto, wait_until  # noqa: E402

STEP_S = 0.25
# Three minutes of the town, by when the hub has calibrated its listeners and loaded its compiled code.
WARM_UP_REPORTS = 160_000


def simulate(listeners, count):
    town = Town(load_scenario("town", seed=5, listeners=listeners, civilians=2000, side_m=3000))
    if listeners == 1:
        town = Town(load_scenario("crowded", seed=5, duration_s=count / 500))
    reports = chain.from_iterable(heard.reports for heard in observe(town))
    return list(islice((report for report in reports if isinstance(report, Observation)), count))


def push(senders, reports):
    by_listener = defaultdict(list)
    for report in reports:
        by_listener[report.listener].append(report)
    for name, own in by_listener.items():
        senders[name].push(own)


def cpu_s(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def sustain(broker, folder, reports, rate):
    """Offer `rate` reports a second to the real hub, and watch the backlog."""
    site, step = folder / "site", round(rate * STEP_S)
    command = [sys.executable, ROOT / "apps" / "gr-rogue", "hub", "--broker", broker.url, "--site", site]
    with ExitStack() as stack:
        senders = {
            name: Sender(Broker.from_url(broker.url), name=name, spool=folder / name)
            for name in {report.listener for report in reports}
        }
        for sender in senders.values():
            stack.callback(sender.close)

        def drain():
            wait_until(lambda: all(sender.is_settled for sender in senders.values()), 600)

        # The hub starts as after an outage, with a backlog at every listener.
        push(senders, reports[:WARM_UP_REPORTS])
        hub = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        stack.callback(hub.terminate)
        drain()
        store = stack.enter_context(Store(site))
        started, hub_s, broker_s, backlog = time.monotonic(), cpu_s(hub), cpu_s(broker.process), []
        for turn, first in enumerate(range(WARM_UP_REPORTS, len(reports), step)):
            time.sleep(max(0, started + turn * STEP_S - time.monotonic()))
            backlog.append(first - store.state().observations)
            push(senders, reports[first : first + step])
        drain()
        elapsed_s, count, state = (
            time.monotonic() - started,
            len(reports) - WARM_UP_REPORTS,
            store.state(),
        )
        hub_s, broker_s = cpu_s(hub) - hub_s, cpu_s(broker.process) - broker_s

    print(f"{len(senders)} listeners delivered {count / elapsed_s:,.0f} observations a second")
    print(f"  stored {state.observations:,} of {len(reports):,}; {state.unused:,} too late to use")
    medians = [int(np.median(quarter)) for quarter in np.array_split(backlog, 4)]
    print(f"  median backlog in each quarter of the run: {medians}")
    print(f"  observations per CPU second: hub {count / hub_s:,.0f}, broker {count / broker_s:,.0f}")


def transport_ours(broker, folder, reports):
    address = Broker.from_url(f"{broker.url}/transport")
    receiver, sender = Receiver(address), Sender(address, name="one", spool=folder / "one")
    time.sleep(GATHER_S + 0.5)
    started = time.process_time() + cpu_s(broker.process)
    for first in range(0, len(reports), 25):
        sender.push(reports[first : first + 25])
    while not sender.is_settled:
        if taken := receiver.take():
            receiver.acknowledge(taken[0])
    spent_s = time.process_time() + cpu_s(broker.process) - started
    sender.close()
    receiver.close()
    return len(reports) / spent_s


def transport_peer(broker, reports):
    heard, subscribed = [], []
    publisher, subscriber = (mqtt.Client(mqtt.CallbackAPIVersion.VERSION2) for _ in range(2))
    subscriber.on_message = lambda client, userdata, message: heard.append(json.loads(message.payload))
    subscriber.on_subscribe = lambda *_: subscribed.append(True)
    for client in (publisher, subscriber):
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
    subscriber.subscribe("peer", qos=1)
    wait_until(lambda: subscribed)
    plain = msgspec.to_builtins(reports)
    started = time.process_time() + cpu_s(broker.process)
    for count, report in enumerate(plain, 1):
        publisher.publish("peer", json.dumps(report), qos=1)
        # Beyond a thousand waiting messages, the broker would drop some.
        if count % 500 == 0 or count == len(plain):
            wait_until(lambda: len(heard) >= count)  # noqa: B023
    spent_s = time.process_time() + cpu_s(broker.process) - started
    for client in (publisher, subscriber):
        client.disconnect()
    return len(reports) / spent_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=100, help="a lone one hears a crowded band")
    parser.add_argument("--rate", type=int, default=10_000, help="observations a second")
    parser.add_argument("--seconds", type=int, default=40)
    arguments = parser.parse_args()
    reports = simulate(arguments.listeners, WARM_UP_REPORTS + arguments.rate * arguments.seconds)
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as broker:
        ours, peer = (
            transport_ours(broker, Path(scratch), reports[:100_000]),
            transport_peer(broker, reports[:20_000]),
        )
        print(f"transport, observations per CPU second of sender, broker and receiver: {ours:,.0f}")
        print(f"  a message for each, with no spool: {peer:,.0f}; ratio {ours / peer:.1f}")
        sustain(broker, Path(scratch), reports, arguments.rate)


if __name__ == "__main__":
    main()
