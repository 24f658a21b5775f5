import json
import queue
import time
from email.utils import formatdate

import msgspec
import pytest
from msgspec.structs import replace

from gr_rogue.errors import InputError
from gr_rogue.network import couriers
from gr_rogue.network.broker import Broker
from gr_rogue.network.connection import Connection
from gr_rogue.network.couriers import Courier, Undelivered
from gr_rogue.network.destinations import AlertTopic, Webhook
from gr_rogue.records import Alert
from mosquitto_broker import wait_until

ALERTS = [Alert(id=n, time=n, kind="rogue", emitter=f"E{n}", reason="new", updated=n) for n in range(3)]


class ListOutbox:
    def __init__(self):
        self.delivered, self.refusals, self.troubles = 0, [], []
        self._resting_until = 0.0

    def note_trouble(self, trouble, rest_s):
        self.troubles.append(trouble)
        self._resting_until = time.time() + rest_s

    def resting_until(self):
        return self._resting_until

    def pending(self, is_last_call):
        return list(enumerate(ALERTS, 1))[self.delivered :][:2]

    def mark_delivered(self, number, refusal):
        self.refusals += [number] * bool(refusal)
        self.delivered = number

    def close(self):
        pass


def posted(webhook):
    return [msgspec.json.decode(request.body, type=Alert) for request in webhook.requests]


def deliver_all(webhook, cleanup):
    outbox = ListOutbox()
    cleanup.callback(Courier(lambda: outbox, Webhook(webhook.url)).close)
    wait_until(lambda: outbox.delivered == 3)
    return outbox


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(couriers, "_POLL_S", 0.002)


@pytest.mark.parametrize("failure", [503, 302, 429])
def test_an_alert_is_posted_again_until_it_is_taken(webhook, cleanup, caplog, failure):
    webhook.statuses = [200, failure]
    outbox = deliver_all(webhook, cleanup)
    assert posted(webhook) == [ALERTS[index] for index in (0, 1, 1, 2)]
    assert (outbox.refusals, len(outbox.troubles)) == ([], 1)
    assert f"answered {failure}" in caplog.text
    assert "secret-token" not in caplog.text


@pytest.mark.parametrize("status", [400, 404, 500])
def test_an_alert_that_is_always_refused_holds_up_no_other(webhook, cleanup, status):
    webhook.answer = lambda body: status if b"E0" in body else 204
    assert deliver_all(webhook, cleanup).refusals == [1]
    assert [it for it in posted(webhook) if it != ALERTS[0]] == ALERTS[1:]


@pytest.mark.parametrize("failures", [8, 9])
def test_a_long_outage_loses_nothing_and_ends_in_order(webhook, cleanup, failures):
    webhook.statuses = [500] * failures
    assert deliver_all(webhook, cleanup).refusals == []
    assert posted(webhook)[-3:] == ALERTS


def test_a_service_that_asks_for_a_pause_gets_it(webhook, cleanup):
    webhook.statuses, webhook.retry_after = [429], "0.4"
    deliver_all(webhook, cleanup)
    assert webhook.requests[1].time - webhook.requests[0].time >= 0.4


def test_the_pause_may_be_given_as_a_date_or_as_nonsense():
    def pause_s(header):
        return Undelivered.from_answer("it", 503, header).retry_after_s

    assert pause_s(formatdate(time.time() + 600, usegmt=True)) == pytest.approx(600, abs=30)
    assert [pause_s(it) for it in (None, "soon", "-5", "nan", "1e99")] == [None, None, 0, 0, 6 * 3600]


def test_slack_and_discord_get_the_field_that_each_needs_and_no_markup(webhook):
    Webhook(webhook.url).deliver(replace(ALERTS[0], emitter="<!here> @everyone", reason="it is new; context"))
    body = json.loads(webhook.requests[0].body)
    assert body["text"] == "Rogue &lt;!here&gt; @everyone: it is new."
    assert (body["content"], body["allowed_mentions"]) == (
        "Rogue <!here> @everyone: it is new.",
        {"parse": []},
    )


def test_closing_delivers_what_is_pending(webhook):
    outbox = ListOutbox()
    Courier(lambda: outbox, Webhook(webhook.url)).close(timeout_s=200)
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
    assert heard.get() == "ready"

    outbox = ListOutbox()
    cleanup.callback(Courier(lambda: outbox, AlertTopic(address)).close)
    assert [heard.get() for _ in ALERTS] == ALERTS


def test_alerts_stay_in_the_outbox_while_the_broker_is_down(broker, cleanup, caplog):
    broker.kill()
    outbox = ListOutbox()
    cleanup.callback(Courier(lambda: outbox, AlertTopic(Broker.from_url(broker.url))).close)
    wait_until(lambda: "cannot reach" in caplog.text)
    assert outbox.delivered == 0
    broker.start()
    wait_until(lambda: outbox.delivered == 3)
