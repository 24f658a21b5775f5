"""The hub's side of the network: take listeners' batches, and acknowledge them once they are committed."""

import logging
import math
import secrets
import threading
import time
from collections import Counter
from contextlib import suppress

import msgspec

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.units import format_hz
from gr_rogue.network import batches
from gr_rogue.network.backlog import Backlog, Release
from gr_rogue.network.batches import Batch, Hello, Receipt
from gr_rogue.network.broker import Broker, listener_of
from gr_rogue.network.connection import RECONNECT_S, Connection
from gr_rogue.records import Report, Status

#: How long after connecting the hub waits, for listeners to reconnect and for a namesake to object.
GATHER_S = RECONNECT_S + 0.5

# Whatever arrives within this time shares one commit.
_COLLECT_S = 0.05
# One release is prepared while the one before it is committed.
_UNCOMMITTED_RELEASES = 2
# Within a second, a topic that wastes this much is flooding. An honest listener repeats a few batches.
_FLOOD_MESSAGES = 200
_MUTE_S = 5.0
_COMPLAINT_S = 60.0
_log = logging.getLogger(__name__)


class Receiver:
    """Receives the reports that listeners send to one hub.

    Parameters
    ----------
    band_hz : (float, float), optional
        Keep only the reports between these frequencies. The rest are acknowledged and dropped.

    Attributes
    ----------
    refused : int
        How many messages and reports were malformed.
    """

    def __init__(self, broker: Broker, *, band_hz: tuple[float, float] | None = None) -> None:
        if band_hz and not band_hz[0] < band_hz[1]:
            raise InputError(f"a band must rise, got {format_hz(band_hz[0])} to {format_hz(band_hz[1])}")
        self.refused = 0
        self._broker = broker
        self._band_hz = band_hz
        self._run = secrets.token_hex(8)
        self._connection = Connection(broker, account="hub", on_connect=self._greet, on_message=self._hear)

        # This guards all that follows.
        self._lock = threading.Lock()
        self._backlog = Backlog()
        self._releases: dict[bytes, Release] = {}
        self._failure: RogueError | None = None
        self._serving = False
        self._gather_until = math.inf
        self._complain_at: dict[str, float] = {}
        self._waste: Counter[str] = Counter()
        self._waste_since = 0.0
        self._trusted_topics: list[str] = []
        self._mute_until = math.inf

        self._connection.open()

    @property
    def muted(self) -> bool:
        """Whether a flood is being kept out at this moment."""
        return self._mute_until < math.inf

    def take(self) -> tuple[bytes, list[Report]] | None:
        """Wait a moment, and return what is due, if anything, in order of event time.

        Pass the ticket that comes with the reports to `acknowledge` once they are committed.
        """
        time.sleep(_COLLECT_S)
        with self._lock:
            if failure := self._failure or self._connection.refusal:
                raise failure
            now = time.monotonic()
            if now >= self._mute_until:
                self._listen_to_all()
            return self._release(now)

    def acknowledge(self, ticket: bytes) -> None:
        """Tell the listeners that the reports which `take` gave with `ticket` are safe."""
        with self._lock:
            release = self._releases.pop(ticket, None)
            if release is None:
                return
            self._backlog.commit(release, time.monotonic())
            for listener, receipt in release.receipts:
                self._send_receipt(listener, receipt)

    def close(self) -> None:
        """Leave the broker. Whatever was not acknowledged will be sent again."""
        self._connection.close()

    def _release(self, now: float) -> tuple[bytes, list[Report]] | None:
        gathering = now < self._gather_until
        self._serving = self._serving or not gathering
        if not self._serving or len(self._releases) >= _UNCOMMITTED_RELEASES:
            return None
        release = self._backlog.release(now, gathering=gathering)
        if not release.reports and not release.receipts:
            return None
        # Site Sink returns a ticket to every source that feeds it, so no two may have the same.
        ticket = secrets.token_bytes(12)
        self._releases[ticket] = release
        return ticket, release.reports

    def _send_receipt(self, listener: str, receipt: Receipt) -> None:
        self._connection.publish(self._broker.receipt_topic(listener), msgspec.json.encode(receipt))

    def _greet(self) -> None:
        with self._lock:
            self._gather_until = time.monotonic() + GATHER_S
            self._connection.subscribe([self._broker.hello_topic])
            self._listen_to_all()

    def _listen_to_all(self) -> None:
        self._connection.subscribe([self._broker.batch_topic(None)])
        self._connection.unsubscribe(self._trusted_topics)
        self._trusted_topics, self._mute_until = [], math.inf
        self._say_hello()

    def _say_hello(self) -> None:
        hello = Hello(version=1, run=self._run, serving=self._serving)
        self._connection.publish(self._broker.hello_topic, msgspec.json.encode(hello))

    def _hear(self, topic: str, payload: bytes) -> None:
        with self._lock:
            if topic == self._broker.hello_topic:
                with suppress(InputError):
                    self._meet(batches.decode(payload, Hello))
                return
            try:
                # A flood is not worth decoding.
                if self._is_flooding(topic) or not self._accept(topic, payload):
                    self._note_waste(topic)
            except InputError as error:
                self.refused += 1
                self._complain("refused a message on %.300r: %.300r", topic, str(error))
                self._note_waste(topic)

    def _meet(self, other: Hello) -> None:
        """Of two hubs with one name, each would clear what the other has missed. The newcomer leaves."""
        if not self._serving and (other.serving or other.run < self._run):
            self._failure = RogueError(
                f"a hub named {self._broker.hub!r} already uses the broker at {self._broker}: "
                "give this one a name of its own, as in mqtt://HOST/NAME, and its listeners the same URL"
            )
        elif other.serving:
            self._complain("another hub is named %r: stop one, or each may miss reports", self._broker.hub)
        else:
            self._say_hello()

    def _accept(self, topic: str, payload: bytes) -> bool:
        listener = listener_of(topic)
        batch = batches.decode(payload, Batch)
        if self._backlog.has_committed(listener, batch):
            self._send_receipt(listener, batch.receipt())
            return False
        if not self._backlog.wants(listener, batch):
            return False
        reports = batch.read(listener)
        if malformed := len(batch.reports) - len(reports):
            self.refused += malformed
            self._complain("dropped %d malformed reports from %r", malformed, listener)
        if self._band_hz:
            reports = [report for report in reports if _is_in_band(report, *self._band_hz)]
        if self.muted and topic not in self._trusted_topics:
            self._trust([topic])
        self._backlog.add(listener, batch, reports, time.monotonic())
        return True

    def _is_flooding(self, topic: str) -> bool:
        now = time.monotonic()
        if now - self._waste_since > 1:
            self._waste.clear()
            self._waste_since = now
        return self._waste[topic] >= _FLOOD_MESSAGES

    def _note_waste(self, topic: str) -> None:
        """Have the broker keep a flood from us, since merely reading it would delay everyone else.

        MQTT cannot leave one topic out of a wildcard, so for a while we ask for the others by name.
        """
        self._waste[topic] += 1
        if self._waste[topic] != _FLOOD_MESSAGES:
            return
        self._complain("%.300r is flooding, and is muted for %g s at a time", topic, _MUTE_S)
        if not self.muted:
            self._mute_until = time.monotonic() + _MUTE_S
            self._trust([self._broker.batch_topic(name) for name in self._backlog.listeners])
        self._connection.unsubscribe([self._broker.batch_topic(None), topic])

    def _trust(self, topics: list[str]) -> None:
        self._trusted_topics += topics
        self._connection.subscribe(topics)

    def _complain(self, template: str, *details: object) -> None:
        """Warn of each kind of trouble now and then, so that a flood cannot fill the log."""
        if time.monotonic() >= self._complain_at.get(template, 0):
            self._complain_at[template] = time.monotonic() + _COMPLAINT_S
            _log.warning(template, *details)


def _is_in_band(report: Report, low_hz: float, high_hz: float) -> bool:
    if isinstance(report, Status):
        return low_hz - report.samp_rate / 2 < report.center_hz < high_hz + report.samp_rate / 2
    return low_hz <= report.carrier_hz <= high_hz
