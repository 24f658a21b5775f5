import queue
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec
import pytest

from gr_rogue.errors import InputError
from gr_rogue.network.broker import Broker
from gr_rogue.network.connection import Connection
from gr_rogue.network.couriers import AlertTopic, Courier, Webhook
from gr_rogue.records import Alert
from mosquitto_broker import wait_until

ALERTS = [Alert(id=n, time=n, kind="rogue", emitter=f"E{n}", reason="new", updated=n) for n in range(3)]


class ListOutbox:
    def __init__(self):
        self.delivered = 0

    def pending(self):
        return list(enumerate(ALERTS, 1))[self.delivered :][:2]

    def mark_delivered(self, number):
        self.delivered = number

    def close(self):
        pass


@pytest.fixture
def webhook(cleanup, monkeypatch):
    """A server that answers with its `statuses` in turn, and then with 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            server.requests.append((self.command, msgspec.json.decode(body, type=Alert) if body else None))
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_GET = do_POST

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.statuses = [], []
    server.url = f"http://127.0.0.1:{server.server_port}/secret-token"
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    cleanup.callback(server.server_close)
    cleanup.callback(server.shutdown)
    return server


@pytest.mark.parametrize("failure", [503, 302])
def test_an_alert_is_posted_again_until_it_is_taken(webhook, cleanup, caplog, failure):
    webhook.statuses = [200, failure]
    outbox = ListOutbox()
    cleanup.callback(Courier(lambda: outbox, Webhook(webhook.url)).close)
    wait_until(lambda: outbox.delivered == 3)
    assert webhook.requests == [("POST", ALERTS[index]) for index in (0, 1, 1, 2)]
    assert f"answered {failure}" in caplog.text
    assert "secret-token" not in caplog.text


def test_closing_delivers_what_is_pending(webhook):
    outbox = ListOutbox()
    Courier(lambda: outbox, Webhook(webhook.url)).close(timeout_s=30)
    assert outbox.delivered == 3


@pytest.mark.parametrize(
    "url", ["file:///tmp/x", "roof/hook", "http://a:b@roof/", "http://roof:x/", "http://r/ x"]
)
def test_a_webhook_must_be_a_plain_web_address(url):
    with pytest.raises(InputError):
        Webhook(url)


def test_alerts_reach_the_topic_in_order(broker, cleanup):
    address, heard = Broker.from_url(f"{broker.url}/harbour"), queue.Queue()

    def subscribe():
        reader.subscribe(["rogue-hub/harbour/alerts"])
        # The broker answers in order, so this confirms the subscription too.
        reader.publish("ready", b"", confirmed=True)

    reader = Connection(
        address,
        account="alerts",
        on_connect=subscribe,
        on_published=lambda *_: heard.put("ready"),
        on_message=lambda _, payload: heard.put(msgspec.json.decode(payload, type=Alert)),
    )
    reader.open()
    cleanup.callback(reader.close)
    assert heard.get(timeout=30) == "ready"

    outbox = ListOutbox()
    cleanup.callback(Courier(lambda: outbox, AlertTopic(address)).close)
    assert [heard.get(timeout=30) for _ in ALERTS] == ALERTS


def test_alerts_stay_in_the_outbox_while_the_broker_is_down(broker, cleanup, caplog):
    broker.kill()
    outbox = ListOutbox()
    cleanup.callback(Courier(lambda: outbox, AlertTopic(Broker.from_url(broker.url))).close)
    wait_until(lambda: "cannot reach" in caplog.text)
    assert outbox.delivered == 0
    broker.start()
    wait_until(lambda: outbox.delivered == 3)
