"""Senders and receivers through a stock broker."""

import itertools
import logging
from contextlib import closing

import msgspec
import pytest

from gr_rogue.network import batches, receiver
from gr_rogue.network.broker import Broker
from gr_rogue.network.connection import Connection
from gr_rogue.network.spool import Spool
from gr_rogue.records import Observation, Status
from mosquitto_broker import START, observations, status, wait_until
from patient_hub import await_listeners

CAP_BYTES = 100_000


@pytest.fixture
def stranger(broker, cleanup):
    """A client that publishes whatever a test likes."""
    connection = Connection(Broker.from_url(broker.url), account="stranger")
    connection.open()
    cleanup.callback(connection.close)
    wait_until(lambda: connection.is_up)
    return connection


def batch(reports, **fields):
    return msgspec.json.encode({"version": 1, "run": "r", "first": 1, "last": 1, "reports": reports} | fields)


def deliver(listener, reports):
    listener.push(reports)
    listener.flush()
    wait_until(lambda: listener.is_settled)


def distinct(reports):
    return {msgspec.json.encode(report) for report in reports}


@pytest.mark.parametrize("order", list(itertools.permutations(["broker", "listener", "hub"]))[::2])
def test_the_order_of_starting_does_not_matter(broker, start_listener, start_hub, order):
    broker.kill()
    sent = observations(3000)
    for part in order:
        if part == "broker":
            broker.start()
        elif part == "hub":
            hub = start_hub(broker.url)
        else:
            listener = start_listener(broker.url)
            listener.push(sent)
    wait_until(lambda: listener.is_settled)
    assert distinct(hub.reports) == distinct(sent)


def test_only_the_hubs_commit_clears_the_spool(broker, start_listener, start_hub):
    forgetful = start_hub(broker.url)
    forgetful.commits = False
    listener = start_listener(broker.url)
    listener.push(observations(10))
    wait_until(lambda: forgetful.reports)
    forgetful.close()
    assert not listener.is_settled

    hub = start_hub(broker.url)
    wait_until(lambda: listener.is_settled)
    assert hub.reports == observations(10)


def test_sending_again_gives_a_running_hub_nothing_twice(broker, stranger, start_listener, start_hub):
    hub, listener, sent = start_hub(broker.url), start_listener(broker.url), observations(900)
    deliver(listener, sent[:30])
    for first in range(30, 900, 30):
        listener.push(sent[first : first + 30])
        stranger.publish("rogue-hub/main/hello", b'{"version": 1, "run": "r", "serving": true}')
        wait_until(lambda: len(hub.reports) >= first - 90)  # noqa: B023
    deliver(listener, [])
    assert hub.reports == sent


def test_the_name_comes_from_the_topic_and_stays_text(broker, start_listener, start_hub):
    hub = start_hub(broker.url)
    deliver(start_listener(broker.url, name="süd/#+ 1%"), observations(2, listener="north"))
    assert hub.reports == observations(2, listener="süd/#+ 1%")


def test_the_longest_reports_still_fit_the_size_limit(broker, start_listener, start_hub):
    sent = observations(600)
    for report in sent:
        report.emitter = report.modulation = "\x01" * 200
    hub = start_hub(broker.url)
    deliver(start_listener(broker.url), sent)
    assert distinct(hub.reports) == distinct(sent)


def test_a_report_that_the_hub_cannot_read_does_not_block_the_spool(broker, start_listener, start_hub):
    sent = observations(3)
    sent[1].power_db = float("nan")
    hub = start_hub(broker.url)
    deliver(start_listener(broker.url), sent)
    assert (hub.reports, hub.receiver.refused) == (sent[::2], 1)


def test_a_live_listener_drops_at_the_cap_and_tells_the_hub(broker, start_listener, start_hub):
    listener = start_listener(broker.url, spool_cap_bytes=CAP_BYTES)
    for stretch in range(20):
        start = START + 10 * stretch
        listener.push([*observations(50, start=start), status(start)])
    hub = start_hub(broker.url)
    wait_until(lambda: listener.is_settled)
    deliver(listener, [status(START + 200), status(START + 210)])

    statuses = [report for report in hub.reports if isinstance(report, Status)]
    *before, full, recovered, well = statuses
    assert [(s.spool_full, s.duration_s) for s in (full, recovered, well)] == [
        (True, 0),
        (True, 0),
        (False, 10),
    ]
    assert CAP_BYTES <= full.spool_bytes < 1.2 * CAP_BYTES
    assert [s.spool_bytes for s in before] == sorted(s.spool_bytes for s in before)
    # Whatever time is claimed as covered has all of its observations.
    assert len(hub.reports) - len(statuses) == 50 * len(before) > 0


def test_a_recording_waits_at_the_cap_and_says_for_what(
    broker, start_listener, start_hub, caplog, monkeypatch
):
    monkeypatch.setattr("gr_rogue.network.sender._FIRST_REMINDER_S", 0)
    caplog.set_level(logging.INFO, "gr_rogue")
    listener = start_listener(broker.url, spool_cap_bytes=CAP_BYTES, finite=True)
    listener.push([*observations(1000), status(START)])
    assert listener.must_wait
    wait_until(lambda: "waiting for the hub 'main'" in caplog.text)

    hub = start_hub(broker.url)
    wait_until(lambda: listener.is_settled)
    assert not listener.must_wait
    assert hub.reports[:-1] == observations(1000)
    assert (hub.reports[-1].spool_full, hub.reports[-1].duration_s) == (True, 10)


def test_the_cap_holds_however_much_a_recording_brings_at_once_and_a_stop_keeps_the_rest(
    broker, start_listener, tmp_path
):
    listener = start_listener(broker.url, spool=tmp_path, spool_cap_bytes=CAP_BYTES, finite=True)
    listener.push(observations(5000))
    assert listener.must_wait
    assert CAP_BYTES <= listener._spool.size_bytes <= CAP_BYTES + 2 * 4096
    listener.close(linger_s=0)
    with closing(Spool(tmp_path / "main.spool", listener="north")) as spool:
        assert len(spool.read(after=0, limit=9999)) == 5000


def test_each_hub_gets_its_own_band_however_late_it_starts(broker, start_listener, start_hub):
    low = [*observations(5), status(START)]
    high = [*observations(5, carrier_hz=868.3e6), status(START + 1, center_hz=868.3e6)]
    to_low, to_high = (start_listener(f"{broker.url}/{hub}") for hub in ("low", "high"))
    to_high.push(low + high)

    low_hub = start_hub(f"{broker.url}/low", band_hz=(433e6, 435e6))
    deliver(to_low, low + high)
    assert not to_high.is_settled
    high_hub = start_hub(f"{broker.url}/high", band_hz=(863e6, 870e6))
    wait_until(lambda: to_high.is_settled)

    for hub, band in ((low_hub, low), (high_hub, high)):
        assert hub.reports[:-1] == band[:-1]
        assert hub.reports[-1].center_hz == band[-1].center_hz


def test_a_second_hub_of_one_name_leaves_before_it_takes_anything(
    broker, start_listener, start_hub, monkeypatch
):
    first, listener = start_hub(broker.url), start_listener(broker.url)
    deliver(listener, observations(1))
    # However long the first takes to object.
    monkeypatch.setattr(receiver, "GATHER_S", 1000)
    second = start_hub(broker.url)
    deliver(listener, observations(1, start=START + 1))
    assert "a name of its own" in str(wait_until(lambda: second.failure))
    assert (len(distinct(first.reports)), first.failure, second.reports) == (2, None, [])


def test_malformed_and_huge_messages_cost_only_their_sender(broker, stranger, start_listener, start_hub):
    hub, listener = start_hub(broker.url), start_listener(broker.url)
    deliver(listener, observations(1))
    one = msgspec.to_builtins(observations(1))
    malformed = [b"", b"\xff", b"[" * 99_999, batch(one, version=2), batch(one * 501), batch(7), batch([{}])]
    huge = [b" " * batches.MAX_MESSAGE_BYTES + batch(one), b"x" * 5_000_000]
    for payload in huge + malformed:
        stranger.publish("rogue/stranger/main/batch", payload)
    for topic in ("rogue/north/main/receipt", "rogue-hub/main/hello"):
        stranger.publish(topic, b"{")
    # The broker keeps the larger one from the hub altogether.
    wait_until(lambda: hub.receiver.refused == len(malformed) + 1)

    deliver(listener, observations(1, start=START + 1))
    assert hub.reports == observations(2, step_s=1)


def test_a_flood_is_kept_from_the_hub_while_others_deliver(
    broker, stranger, start_listener, start_hub, caplog, monkeypatch
):
    monkeypatch.setattr(receiver, "_MUTE_S", 1000)
    hub, listener = start_hub(broker.url), start_listener(broker.url)
    deliver(listener, observations(1))

    def flood(count):
        for _ in range(count):
            stranger.publish("rogue/stranger/main/batch", b"junk")

    wait_until(lambda: flood(300) or hub.receiver.muted)
    # The first receipt shows that the broker has muted it, and the second that what it had let by has come.
    for second in (1, 2):
        deliver(listener, observations(1, start=START + second))
    refused = hub.receiver.refused
    flood(1000)
    deliver(listener, observations(1, start=START + 3))
    assert hub.receiver.refused == refused
    assert distinct(hub.reports) == distinct(observations(4, step_s=1))
    assert ["is flooding" in message for message in caplog.messages] == [False, True]


def test_backlogs_reach_the_hub_in_order_of_event_time(broker, start_listener, start_hub, monkeypatch):
    await_listeners(3, monkeypatch.setattr)
    listeners = []
    for name, count in (("busy", 9000), ("middling", 3000), ("quiet", 30)):
        listeners.append(start_listener(broker.url, name=name))
        listeners[-1].push(observations(count, step_s=86400 / count))
    hub = start_hub(broker.url)
    wait_until(lambda: all(listener.is_settled for listener in listeners))
    times = [report.time for report in hub.reports if isinstance(report, Observation)]
    assert len(times) == 12_030
    assert times == sorted(times)
