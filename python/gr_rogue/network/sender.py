"""A listener's side of the network: spool each report, and send it until the hub has committed it."""

import logging
import secrets
import threading
import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import msgspec

from gr_rogue.errors import InputError, require_positive
from gr_rogue.network import DEFAULT_SPOOL_CAP_BYTES, batches
from gr_rogue.network.admission import Admission
from gr_rogue.network.batches import BATCHES_IN_FLIGHT, Batch, Hello, Receipt
from gr_rogue.network.broker import Broker, escape
from gr_rogue.network.connection import Connection
from gr_rogue.network.spool import Spool, spool_path
from gr_rogue.records import Report

_FIRST_RESEND_S = 3.0
_LAST_RESEND_S = 60.0
_ENVELOPE_BYTES = 200
_FIRST_REMINDER_S = 4.0
_REMINDER_S = 600.0
_log = logging.getLogger(__name__)


class Sender:
    """Delivers one listener's reports to one hub, at least once.

    Only the hub's receipt clears a report, because a broker confirms messages that it then drops.

    Parameters
    ----------
    spool : path, optional
        The spool's folder.
    spool_cap_bytes : int
        At this size a live listener drops new reports, and says so to the hub.
    finite : bool
        The reports come from a recording, which can wait. So nothing is dropped, the caller heeds
        `must_wait`, and a broker that turns us away is an error. A live listener would go on spooling.
    """

    def __init__(
        self,
        broker: Broker,
        *,
        name: str,
        spool: Path | str | None = None,
        spool_cap_bytes: int = DEFAULT_SPOOL_CAP_BYTES,
        finite: bool = False,
    ) -> None:
        require_positive(spool_cap_bytes=spool_cap_bytes)
        self._broker = broker
        self._batch_topic, self._receipt_topic = broker.batch_topic(name), broker.receipt_topic(name)
        self._connection = Connection(
            broker, account=escape(name), persist=not finite, on_connect=self._greet, on_message=self._hear
        )
        self._spool = Spool(spool_path(spool, listener=name, broker=broker), listener=name)
        self._admission = Admission(self._spool, cap_bytes=spool_cap_bytes, finite=finite)
        self._run = secrets.token_hex(8)

        # This guards the spool and all that follows.
        self._changed = threading.Condition()
        self._closed = False
        self._failure: Exception | None = None
        self._still_reading = finite
        self._receipts: list[Receipt] = []
        self._in_flight: set[Receipt] = set()
        #: Where unacknowledged batches end. Sent again, they end there too, so that the hub knows them.
        self._cuts: set[int] = set()
        self._sent_up_to = 0
        self._resend_after_s = _FIRST_RESEND_S
        self._waiting_since = 0.0
        self._remind_at = time.monotonic() + _FIRST_REMINDER_S

        self._connection.open()
        threading.Thread(target=self._work, name="sender", daemon=True).start()

    def push(self, reports: Sequence[Report]) -> None:
        """Spool reports, and fill in what each `Status` says of the spool. This never waits for the hub."""
        with self._changed:
            self._raise_failure()
            self._admission.admit(reports)
            self._changed.notify_all()

    def flush(self) -> None:
        """Note that the last report has been pushed."""
        with self._changed:
            self._still_reading = False

    @property
    def must_wait(self) -> bool:
        """Whether a recording should pause, because the spool is at its cap."""
        with self._changed:
            self._raise_failure()
            return not self._closed and self._admission.must_wait

    @property
    def is_settled(self) -> bool:
        """Whether the hub has everything."""
        with self._changed:
            self._raise_failure()
            return self._spool.is_empty and not self._admission.is_holding

    def close(self, *, linger_s: float = 1.0) -> None:
        """Give the hub a moment to acknowledge the last reports, and keep the rest for the next start."""
        with self._changed:
            if self._closed:
                return
            self._admission.admit_all()
            self._changed.wait_for(lambda: not self._connection.is_up or self._spool.is_empty, linger_s)
            if not self._spool.is_empty:
                _log.info("some reports wait in %s for the next start", self._spool.path)
            self._closed = True
            self._spool.close()
            self._changed.notify_all()
        self._connection.close()

    def _remind(self) -> None:
        if self._spool.is_empty:
            self._remind_at = time.monotonic() + _FIRST_REMINDER_S
        elif time.monotonic() >= self._remind_at:
            self._remind_at = time.monotonic() + _REMINDER_S
            _log.info(
                "waiting for the hub %r on the broker at %s: reports are kept in %s",
                *(self._broker.hub, self._broker, self._spool.path),
            )

    def _raise_failure(self) -> None:
        if failure := self._failure or self._connection.refusal:
            raise failure

    def _greet(self) -> None:
        self._connection.subscribe([self._receipt_topic, self._broker.hello_topic])
        self._start_over()

    def _hear(self, topic: str, payload: bytes) -> None:
        with suppress(InputError):
            if topic == self._broker.hello_topic:
                batches.decode(payload, Hello)
                self._start_over()
            elif (receipt := batches.decode(payload, Receipt)).run == self._run:
                with self._changed:
                    self._receipts.append(receipt)
                    self._changed.notify_all()

    def _start_over(self, resend_after_s: float = _FIRST_RESEND_S) -> None:
        with self._changed:
            self._in_flight.clear()
            self._sent_up_to = 0
            self._resend_after_s = resend_after_s
            self._changed.notify_all()

    def _work(self) -> None:
        with self._changed:
            try:
                while not self._closed:
                    self._clear_acknowledged()
                    self._admission.admit()
                    # On a slow link, a second copy would only queue behind the first.
                    if self._connection.is_sending:
                        self._waiting_since = time.monotonic()
                    elif self._in_flight and time.monotonic() - self._waiting_since > self._resend_after_s:
                        self._start_over(min(2 * self._resend_after_s, _LAST_RESEND_S))
                    while self._send_next():
                        pass
                    self._remind()
                    self._changed.wait(1)
            except Exception as error:
                # The listener's own thread raises it.
                self._failure = error

    def _clear_acknowledged(self) -> None:
        while self._receipts:
            receipt = self._receipts.pop(0)
            self._spool.clear(receipt.first, receipt.last)
            self._in_flight.discard(receipt)
            self._cuts.discard(receipt.last)
            self._resend_after_s = _FIRST_RESEND_S
            self._waiting_since = time.monotonic()
            self._remind_at = self._waiting_since + _FIRST_REMINDER_S
            self._changed.notify_all()

    def _send_next(self) -> bool:
        # While the hub is silent, one batch is enough to ask whether it is back.
        room = BATCHES_IN_FLIGHT if self._resend_after_s == _FIRST_RESEND_S else 1
        if len(self._in_flight) >= room or not self._connection.is_up:
            return False
        rows = self._spool.read(after=self._sent_up_to, limit=batches.MAX_BATCH_REPORTS + 1)
        ends = list(accumulate((len(text) + 1 for _, text in rows), initial=_ENVELOPE_BYTES))[1:]
        count = min(bisect_right(ends, batches.MAX_MESSAGE_BYTES), batches.MAX_BATCH_REPORTS)
        count = next((index for index, row in enumerate(rows[:count], 1) if row[0] in self._cuts), count)
        is_last = count == len(rows)
        # A batch that is not full waits its turn, so batches grow by themselves when the hub is busy.
        if not rows or (is_last and self._in_flight):
            return False
        batch = Batch(
            version=1,
            run=self._run,
            first=rows[0][0],
            last=rows[count - 1][0],
            after=self._sent_up_to if self._in_flight else 0,
            more=self._still_reading or self._admission.is_holding or not is_last,
            reports=[msgspec.Raw(text) for _, text in rows[:count]],
        )
        if self._connection.publish(self._batch_topic, msgspec.json.encode(batch), confirmed=True) is None:
            return False
        if not self._in_flight:
            self._waiting_since = time.monotonic()
        self._in_flight.add(batch.receipt())
        self._cuts.add(batch.last)
        self._sent_up_to = batch.last
        return True
