"""Carrying news out of a site at least once, so that nothing which is refused holds up the rest."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

from gr_rogue.errors import RogueError

_POLL_S = 0.25
_LONGEST_PAUSE_S = 60.0
_LONGEST_RETRY_AFTER_S = 6 * 3600.0
#: After so many failures, the fault may be the parcel's own.
_TRIES_ALONE = 4
#: The statuses of 4xx that mean "not now": a timeout, too early, and too many requests.
_PASSING = (408, 425, 429)
_log = logging.getLogger(__name__)


class Undelivered(RogueError):
    """A destination has not taken a parcel. If that `is_final`, it never will."""

    def __init__(self, cause: str, *, is_final: bool = False, retry_after_s: float | None = None) -> None:
        super().__init__(cause)
        self.is_final, self.retry_after_s = is_final, retry_after_s

    @classmethod
    def from_answer(cls, who: str, status: int, retry_after: str | None) -> "Undelivered":
        """Read an HTTP status, and the header ``Retry-After``."""
        wait_s = _read_retry_after(retry_after)
        is_final = 400 <= status < 500 and status not in _PASSING and wait_s is None
        return cls(f"{who} answered {status}", is_final=is_final, retry_after_s=wait_s)


def _read_retry_after(header: str | None) -> float | None:
    for read in (float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()):
        with suppress(TypeError, ValueError, OverflowError):
            return min(_LONGEST_RETRY_AFTER_S, max(0.0, read(header or "")))
    return None


class Outbox(Protocol):
    """The parcels that one destination has yet to get, each with the receipt that settles it."""

    def pending(self, *, is_last_call: bool = False) -> Sequence[tuple[Any, Any]]: ...
    def mark_delivered(self, receipt: Any, *, refusal: str | None = None) -> None: ...
    def note_trouble(self, trouble: str, rest_s: float = 0.0) -> None: ...

    def resting_until(self) -> float: ...
    def close(self) -> None: ...


class Destination(Protocol):
    """Somewhere that takes parcels. `deliver` returns once it has, and otherwise raises `Undelivered`."""

    def deliver(self, parcel: Any) -> None: ...
    def close(self) -> None: ...


class Courier:
    """A thread that delivers an outbox's parcels in order, and retries each until it is taken or refused.

    Parameters
    ----------
    open_outbox : callable
        Called in the courier's thread, and again after a failure of the outbox itself.
    """

    def __init__(self, open_outbox: Callable[[], Outbox], destination: Destination) -> None:
        self._open_outbox = open_outbox
        self._destination = destination
        self._failures = 0
        #: The parcel that was taken ahead of one that has been given up, and is not to be sent again.
        self._overtaker: Any = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="courier", daemon=True)
        self._thread.start()

    def hurry(self) -> None:
        """Begin the last round, without waiting for its end."""
        self._closing.set()

    def close(self, *, timeout_s: float = 1.5) -> None:
        """Try once more, then stop. What is left stays in the outbox for the next start."""
        self.hurry()
        self._thread.join(timeout_s)
        if self._thread.is_alive() or self._failures:
            _log.warning("some alerts are not yet delivered, and will be sent at the next start")
        self._destination.close()

    def _work(self) -> None:
        while True:
            try:
                with closing(self._open_outbox()) as outbox:
                    while self._rest(outbox) and self._make_round(outbox):
                        pass
                    return
            # Whatever the cause, alerts must not stop for good while the hub runs on.
            except Exception as error:
                if self._closing.wait(self._note_failure(error)):
                    return

    def _rest(self, outbox: Outbox) -> bool:
        """Wait as the service has asked, even of an earlier hub. Not even a last round may come sooner."""
        rest_s = min(outbox.resting_until() - time.time(), _LONGEST_RETRY_AFTER_S)
        if rest_s <= 0:
            return True
        self._failures = max(self._failures, 1)
        return not self._closing.wait(rest_s)

    def _make_round(self, outbox: Outbox) -> bool:
        """Deliver what is pending and pause. Tell whether another round may follow."""
        is_last, pause_s = self._closing.is_set(), _POLL_S
        try:
            while pending := outbox.pending(is_last_call=is_last):
                for place, (receipt, parcel) in enumerate(pending):
                    refusal = self._deliver(parcel, pending[place + 1 : place + 2])
                    outbox.mark_delivered(receipt, refusal=refusal)
                    self._failures = 0
        except Undelivered as error:
            pause_s = self._note_failure(error)
            outbox.note_trouble(str(error), error.retry_after_s or 0.0)
        self._closing.wait(pause_s)
        return not is_last

    def _deliver(self, parcel: Any, following: Sequence[tuple[Any, Any]]) -> str | None:
        """Deliver a parcel, or return why it is refused for good."""
        overtaker, self._overtaker = self._overtaker, None
        if parcel == overtaker:
            return None
        try:
            self._destination.deliver(parcel)
        except Undelivered as error:
            if not error.is_final:
                if error.retry_after_s is not None or self._failures < _TRIES_ALONE or not following:
                    raise
                if not self._is_singled_out(parcel, following[0][1]):
                    return None
                self._overtaker = following[0][1]
            _log.warning("an alert is refused, and will not be sent again: %s", error)
            return str(error)
        return None

    def _is_singled_out(self, parcel: Any, other: Any) -> bool:
        """Tell whether the destination takes another parcel, and even then not this one."""
        self._destination.deliver(other)
        try:
            self._destination.deliver(parcel)
        except Undelivered as error:
            if error.retry_after_s is not None:
                raise
            return True
        return False

    def _note_failure(self, error: Exception) -> float:
        """Return how long to pause."""
        if not self._failures:
            _log.warning("an alert is not yet delivered, and will be sent again: %s", error)
        self._failures += 1
        return min(_POLL_S * 2 ** min(self._failures, 16), _LONGEST_PAUSE_S)
