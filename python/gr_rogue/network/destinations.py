"""Where programs get each announcement of an alert as JSON: an MQTT topic, or a webhook."""

import html
import http.client
import queue
import threading
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import urlsplit

import msgspec

from gr_rogue import __version__
from gr_rogue.errors import InputError
from gr_rogue.formats.sentences import sentence
from gr_rogue.network.broker import Broker
from gr_rogue.network.connection import Connection
from gr_rogue.network.couriers import Undelivered
from gr_rogue.records import Alert

_TIMEOUT_S = 10.0


class AlertTopic:
    """The hub's alert topic on a broker."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._connected = threading.Event()
        self._answers: queue.SimpleQueue[tuple[int, bool]] = queue.SimpleQueue()
        self._connection = Connection(
            broker,
            account="hub",
            persist=True,
            on_connect=self._connected.set,
            on_published=lambda number, accepted: self._answers.put((number, accepted)),
        )
        self._connection.open()

    def deliver(self, alert: Alert) -> None:
        """Publish, and wait for the broker's confirmation."""
        self._connected.wait(_TIMEOUT_S)
        sent = self._connection.publish(self._broker.alert_topic, msgspec.json.encode(alert), confirmed=True)
        try:
            while sent is not None:
                number, accepted = self._answers.get(timeout=_TIMEOUT_S)
                if number == sent and accepted:
                    return
                if number == sent:
                    break
        except queue.Empty:
            pass
        raise Undelivered(f"the broker at {self._broker} has not taken it")

    def close(self) -> None:
        """Leave the broker."""
        self._connection.close()


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow with a GET that has no body, and call that a success."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Webhook:
    """An HTTP or HTTPS address that takes a POST. Its path is often a secret, so it is never shown."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or parts.username is not None or not url.isascii() or len(url.split()) != 1:
            raise InputError("a webhook's URL looks like https://HOST/PATH, with no account and no spaces")
        self.url = url
        self._host = parts.netloc
        self._opener = urllib.request.build_opener(_NoRedirects)

    def deliver(self, alert: Alert) -> None:
        """Post, and expect a status of 2xx."""
        # Slack shows `text` and Discord `content`, and each refuses a post without. Neither may take a name
        # for markup that calls everybody.
        words = sentence(alert)
        chat = {"text": html.escape(words, quote=False), "content": words, "allowed_mentions": {"parse": []}}
        payload = msgspec.json.encode(msgspec.to_builtins(alert) | chat)
        headers = {"Content-Type": "application/json", "User-Agent": f"gr-rogue/{__version__}"}
        try:
            self._opener.open(urllib.request.Request(self.url, payload, headers), timeout=_TIMEOUT_S).close()
        except urllib.error.HTTPError as error:
            error.close()
            who, retry_after = f"the webhook at {self._host}", error.headers.get("Retry-After")
            raise Undelivered.from_answer(who, error.code, retry_after) from None
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else type(error).__name__
            raise Undelivered(f"cannot reach the webhook at {self._host} ({cause})") from None

    def close(self) -> None:
        """Nothing stays open between posts."""
