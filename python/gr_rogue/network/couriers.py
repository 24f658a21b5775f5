"""Carrying alerts out of a site, at least once, to an MQTT topic or a webhook."""

import http.client
import logging
import queue
import threading
import urllib.error
import urllib.request
from collections.abc import Callable
from contextlib import closing
from typing import Any, Protocol
from urllib.parse import urlsplit

import msgspec

from gr_rogue import __version__
from gr_rogue.errors import InputError, RogueError
from gr_rogue.network.broker import Broker
from gr_rogue.network.connection import Connection
from gr_rogue.records import Alert

_POLL_S = 0.25
_LONGEST_PAUSE_S = 60.0
_TIMEOUT_S = 10.0
_log = logging.getLogger(__name__)


class Outbox(Protocol):
    """The announcements of alerts that one destination has yet to get."""

    def pending(self) -> list[tuple[int, Alert]]: ...
    def mark_delivered(self, number: int) -> None: ...
    def close(self) -> None: ...


class Destination(Protocol):
    """Somewhere that takes JSON. `deliver` returns once it has, and otherwise raises `RogueError`."""

    def deliver(self, payload: bytes) -> None: ...
    def close(self) -> None: ...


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

    def deliver(self, payload: bytes) -> None:
        """Publish, and wait for the broker's confirmation."""
        self._connected.wait(_TIMEOUT_S)
        sent = self._connection.publish(self._broker.alert_topic, payload, confirmed=True)
        try:
            while sent is not None:
                number, accepted = self._answers.get(timeout=_TIMEOUT_S)
                if number == sent and accepted:
                    return
                if number == sent:
                    break
        except queue.Empty:
            pass
        raise RogueError(f"the broker at {self._broker} has not taken it")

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
        self._url = url
        self._host = parts.netloc
        self._opener = urllib.request.build_opener(_NoRedirects)

    def deliver(self, payload: bytes) -> None:
        """Post, and expect a status of 2xx."""
        headers = {"Content-Type": "application/json", "User-Agent": f"gr-rogue/{__version__}"}
        try:
            self._opener.open(urllib.request.Request(self._url, payload, headers), timeout=_TIMEOUT_S).close()
        except urllib.error.HTTPError as error:
            error.close()
            raise RogueError(f"the webhook at {self._host} answered {error.code}") from None
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else type(error).__name__
            raise RogueError(f"cannot reach the webhook at {self._host} ({cause})") from None

    def close(self) -> None:
        """Nothing stays open between posts."""


class Courier:
    """A thread that delivers an outbox's alerts in order, and retries each until it has arrived.

    Parameters
    ----------
    open_outbox : callable
        Called in the courier's thread, as SQLite requires.
    """

    def __init__(self, open_outbox: Callable[[], Outbox], destination: Destination) -> None:
        self._open_outbox = open_outbox
        self._destination = destination
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="courier", daemon=True)
        self._thread.start()

    def close(self, *, timeout_s: float = 1.5) -> None:
        """Try once more, then stop. What is left stays in the outbox for the next start."""
        self._closing.set()
        self._thread.join(timeout_s)
        if self._thread.is_alive():
            _log.warning("some alerts are not yet delivered, and will be sent at the next start")
        self._destination.close()

    def _work(self) -> None:
        pause_s = _POLL_S
        while True:
            try:
                with closing(self._open_outbox()) as outbox:
                    while True:
                        last_round = self._closing.is_set()
                        self._deliver_pending(outbox)
                        pause_s = _POLL_S
                        if last_round:
                            return
                        self._closing.wait(_POLL_S)
            # Whatever the cause, alerts must not stop for good while the hub runs on.
            except Exception as error:
                if pause_s == _POLL_S:
                    _log.warning("an alert is not yet delivered, and will be sent again: %s", error)
                if self._closing.is_set():
                    return
                pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
                self._closing.wait(pause_s)

    def _deliver_pending(self, outbox: Outbox) -> None:
        while pending := outbox.pending():
            for number, alert in pending:
                self._destination.deliver(msgspec.json.encode(alert))
                outbox.mark_delivered(number)
