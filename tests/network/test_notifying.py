"""What people and Home Assistant are told. Every service here is a server on loopback."""

import json
import shutil
import socketserver
import threading
import time
from contextlib import closing

import jinja2
import pytest
from msgspec.structs import replace

from gr_rogue.network.broker import Broker
from gr_rogue.network.connection import Connection
from gr_rogue.network.couriers import Undelivered
from gr_rogue.notifying import messages, postbag
from gr_rogue.notifying.messages import Message
from gr_rogue.notifying.outputs import Outputs
from gr_rogue.notifying.services import Service
from gr_rogue.site import decisions
from gr_rogue.site.outbox import enrol_outputs, read_outputs
from gr_rogue.site.policy import changing_policy
from gr_rogue.site.store import Store
from household import HOUR, START, device, feed, neighbours, stranger, table, write_log
from mosquitto_broker import wait_until


def stretch(start_h, end_h):
    return neighbours(end_h * HOUR, count=3, start_s=start_h * HOUR)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A site that has learned, and has flagged one stranger. It is half past one at night in UTC."""
    site = tmp_path_factory.mktemp("notifying") / "depot"
    feed(site, stretch(0, 1.5), stranger(1.2 * HOUR, 1.3 * HOUR))
    return site


@pytest.fixture
def site(original, tmp_path):
    return shutil.copytree(original, tmp_path / "depot")


@pytest.fixture
def url(webhook):
    return webhook.url.replace("http", "json")


@pytest.fixture
def hub(site, tmp_path, run, webhook, monkeypatch):
    """Run the command on some reports, and return the messages that it sent."""
    # However slowly it runs, its alerts are one burst.
    monkeypatch.setattr(postbag, "GATHER_S", 1000)

    def hub(reports, *flags):
        webhook.requests.clear()
        hub.stderr = run("hub", write_log(tmp_path / "log", reports), "--site", site, *flags).stderr
        (tmp_path / "log").unlink()
        return [json.loads(request.body) for request in webhook.requests]

    return hub


def rogues(count, start_h, end_h):
    span = {"start_s": start_h * HOUR, "end_s": end_h * HOUR}
    return [it for n in range(count) for it in device(f"r{n}", 434.4e6 + 5e4 * n, 15, 0.5 + n, **span)]


def test_an_alert_is_told_once_with_a_link_and_the_past_is_not(hub, url, webhook):
    flags = "--notify", url, "--page-url", "https://roof.example"
    [message] = hub(stretch(1.5, 2) + rogues(1, 1.6, 2), *flags)
    assert message["title"] == "depot: 1 rogue"
    told, link = message["message"].splitlines()
    assert told.startswith("Rogue r0 at 434.4 MHz")
    assert link == "https://roof.example/#/emitter?id=r0"
    assert hub(stretch(2, 2.5) + rogues(1, 2, 2.5), *flags) == []
    posted = hub(stretch(2.5, 3) + rogues(2, 2.5, 3), "--webhook", webhook.url)
    assert {it["emitter"] for it in posted} - {"r0"} == {"r1"}


def test_a_burst_is_one_message_and_the_url_may_come_from_a_file(hub, url, tmp_path, site):
    (tmp_path / "urls").write_bytes(f"\ufeff# the roof\r\n\r\n {url} \r\n".encode())
    with Store(site) as store:
        store.note_page_url("http://roof:1/")
    [message] = hub(stretch(1.5, 2) + rogues(7, 1.6, 2), "--notify-file", tmp_path / "urls")
    assert message["title"] == "depot: 7 rogues"
    assert message["message"].splitlines()[5:] == ["And 2 more.", "http://roof:1/#/alerts"]


def test_a_live_message_waits_for_its_burst_and_not_for_what_the_operator_did(site, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(postbag, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    enrol_outputs(site, {"phone": "Phone"}, ["phone"])
    with closing(postbag.Postbag(site, "phone")) as bag:

        def titles_at(moment):
            now[0] = moment
            return [(bag.mark_delivered(receipt), message.title)[1] for receipt, message in bag.pending()]

        decisions.approve(site, ["stranger"])
        decisions.undo(site, ["stranger"])
        decisions.reject(site, ["known0"])
        assert titles_at(0) == titles_at(100) == []
        feed(site, stretch(1.5, 1.7), rogues(1, 1.5, 1.7))
        assert titles_at(200) == []
        feed(site, stretch(1.7, 1.9), rogues(2, 1.7, 1.9))
        assert titles_at(204) == ["depot: 2 rogues"]
        feed(site, stretch(1.9, 2.1), rogues(3, 1.9, 2.1))
        assert (titles_at(205), titles_at(220), titles_at(235)) == ([], [], ["depot: 1 rogue"])


def test_notices_and_visitors_wait_for_the_morning(hub, url, site, monkeypatch):
    monkeypatch.setattr(
        postbag, "DIGEST_HOUR", time.localtime(table(site, "alerts")[0]["time"] + 3 * HOUR).tm_hour
    )
    decisions.acknowledge(site, [1])
    without_one = [it for it in stretch(1.5, 4.9) if it.emitter != "known0"]
    car = [
        replace(it, model="Ford")
        for it in device("car", 433.561e6, 5, 0.07, start_s=2 * HOUR, end_s=2 * HOUR + 14)
    ]
    early = [it for it in without_one if it.time < START + 3 * HOUR]
    assert hub(early + car, "--notify", url) == []
    [message] = hub([it for it in without_one if it.time >= START + 3 * HOUR], "--notify", url)
    assert message["title"] == "depot, daily digest: 1 notice, 1 visitor"
    assert "known0 at 433.5 MHz: has been silent" in message["message"]
    assert ": 1 Ford." in message["message"]


def test_a_failure_is_kept_for_the_page_and_sent_later_and_no_secret_is_written(
    hub, url, webhook, site, monkeypatch
):
    monkeypatch.setenv("GR_ROGUE_NOTIFY", url)
    webhook.answer = lambda body: 503
    hub(stretch(1.5, 2) + rogues(1, 1.6, 2))
    with Store(site) as store:
        assert [it.trouble for it in read_outputs(store).values()] == ["JSON answered 503"]
    assert "secret-token" not in hub.stderr
    assert not [path for path in site.rglob("*.*") if b"secret-token" in path.read_bytes()]
    webhook.answer = lambda body: 200
    assert [message["title"] for message in hub(stretch(2, 2.1))] == ["depot: 1 rogue"]
    with Store(site) as store:
        assert [it.trouble for it in read_outputs(store).values()] == [None]


@pytest.mark.parametrize(("flag", "status"), [("--notify", 404), ("--notify", 503), ("--webhook", 404)])
def test_a_corrected_url_gets_what_the_wrong_one_did_not_take(hub, url, webhook, flag, status):
    url = url if flag == "--notify" else webhook.url
    assert hub(stretch(1.5, 1.8) + rogues(1, 1.5, 1.8), flag, url)
    webhook.answer = lambda body: status
    refused = hub(stretch(1.8, 2.1) + rogues(2, 1.8, 2.1), flag, f"{url}-mistyped")
    assert "r1" in str(refused)
    webhook.answer = lambda body: 200
    assert set(map(str, hub([], flag, f"{url}-new"))) == set(map(str, refused))
    assert hub([], flag, f"{url}-newer") == []


def test_a_pause_that_was_asked_for_outlasts_a_restart(hub, url, webhook, site):
    webhook.statuses, webhook.retry_after = [429], "3600"
    assert len(hub(stretch(1.5, 1.8) + rogues(1, 1.5, 1.8), "--notify", url)) == 1
    assert hub([], "--notify", url) == []
    assert "not yet delivered" in hub.stderr
    with Store(site) as store:
        [output] = read_outputs(store).values()
    assert output.resting_until == pytest.approx(output.troubled_since + 3600, abs=5)


@pytest.mark.parametrize(("command", "code"), [("RCPT", 550), ("RCPT", 450), ("MAIL", 553), ("DATA", 451)])
def test_a_mail_server_s_refusal_is_final_if_it_says_so(cleanup, command, code):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                self.wfile.write(b"%d so\r\n" % (code if line[:4].decode().upper() == command else 250))

    server = cleanup.enter_context(socketserver.TCPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.handle_request, daemon=True).start()
    url = f"mailto://127.0.0.1:{server.server_address[1]}?from=hub@roof.example&to=me@roof.example"
    with pytest.raises(Undelivered, match=f"answered {code}") as caught:
        Service(url, "").deliver(Message("a", "b"))
    assert caught.value.is_final == (code >= 500)


@pytest.mark.parametrize(
    ("status", "retry_after", "verdict"), [(400, None, (True, None)), (429, "7", (False, 7))]
)
def test_the_answer_is_seen_through_apprise(webhook, status, retry_after, verdict):
    webhook.statuses, webhook.retry_after = [status], retry_after
    with pytest.raises(Undelivered, match=f"ntfy answered {status}") as caught:
        Service(webhook.url.replace("http", "ntfy") + "?mode=private", "").deliver(Message("a", "b"))
    assert (caught.value.is_final, caught.value.retry_after_s) == verdict


def test_recipients_who_have_a_message_do_not_get_it_again_for_the_sake_of_another(webhook):
    service = Service(webhook.url.replace("http", "ntfy") + "/second?mode=private", "")
    for statuses, is_final in (([200, 500], True), ([500, 200], True), ([500, 500], False)):
        webhook.statuses = statuses
        with pytest.raises(Undelivered) as caught:
            service.deliver(Message("a", "b"))
        assert caught.value.is_final == is_final


def test_a_name_calls_nobody_and_hides_no_link(site):
    name = "@everyone <!channel> [the page](http://a.example)"
    decisions.give_name(site, "stranger", name)
    with Store(site) as store:
        body = messages.about_alerts(store, store.alerts.unresolved(), "http://me@roof/").body
    assert not [markup for markup in ("@everyone", "<!", "](") if markup in body]
    assert name in body.replace("\u200b", "")
    assert body.endswith("\nhttp://me@roof/#/emitter?id=stranger")


def test_a_repair_that_does_not_hold_is_told_once_and_a_lasting_fault_is_in_the_digest(site):
    enrol_outputs(site, {"phone": "Phone"}, ["phone"])
    told = []
    with closing(postbag.Postbag(site, "phone")) as bag:
        for minutes in (0, 10, 20, 30):
            with changing_policy(site) as (_, incidents, now):
                incidents.close(incidents.by_fault.get(("roof", "silent")), now + 60 * (minutes - 5))
                incidents.fault("roof", "silent", now + 60 * minutes, "is silent")
            told.append([bag.mark_delivered(it) for it, _ in bag.pending(is_last_call=True)])
    assert list(map(len, told)) == [1, 1, 0, 0]
    with Store(site) as store:
        assert messages.digest(store, [], now, "").body.startswith("Listener fault: roof is silent.")


def test_a_test_message_says_how_it_went_and_a_bad_url_is_not_repeated(run, url, webhook):
    assert "JSON took the test message" in run("notify", url).stderr
    webhook.statuses = [403]
    assert run("notify", url, status=1).stderr == "gr-rogue: JSON answered 403\n"
    refusal = run("notify", url, "nosuch://secret-token", status=1).stderr
    assert "number 2" in refusal
    assert "secret-token" not in refusal


def test_home_assistant_finds_the_site_and_follows_its_state(site, broker, cleanup):
    address = Broker.from_url(broker.url)

    topics = {}
    reader = Connection(
        address,
        account="alerts",
        on_connect=lambda: reader._client.subscribe("#"),
        on_message=lambda topic, payload: topics.update({topic: payload.decode()}),
    )
    cleanup.callback(reader.close)

    def entities():
        configs = [
            json.loads(text) for topic, text in [*topics.items()] if topic.startswith("homeassistant/")
        ]
        return {
            it["name"]: jinja2.Template(it["value_template"]).render(
                value_json=json.loads(topics[it["state_topic"]])
            )
            for it in configs
            if topics.get(it["availability_topic"]) == "online" and it["state_topic"] in topics
        }

    with Outputs(broker=address).delivering(site):
        reader.open()
        wait_until(lambda: entities().get("Rogue transmitter") == "ON")
        assert wait_until(lambda: entities().get("Latest alert")).startswith("Rogue stranger: ")
        decisions.acknowledge(site, [1])
        wait_until(lambda: entities().get("Rogues") == "0")
    wait_until(lambda: entities() == {})
