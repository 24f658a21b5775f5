"""Taking SIGINT and SIGTERM as a request to stop in good order."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

#: One request may come as several signals: `timeout` signals its child, and then the whole group.
_SAME_REQUEST_S = 2.0


class StopRequest:
    """True once a signal has come. A signal's handler may not take a lock, so this is no `Event`."""

    def __init__(self) -> None:
        self._made_at: float | None = None

    def __bool__(self) -> bool:
        return self._made_at is not None

    def note_signal(self, number: int, frame: object) -> None:
        """Handle a signal. A later one is from a user who will not wait, and ends the process."""
        if self._made_at is None:
            self._made_at = time.monotonic()
        elif time.monotonic() - self._made_at > _SAME_REQUEST_S:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


@contextmanager
def stopping_at_signals() -> Iterator[StopRequest]:
    """Meanwhile, SIGINT and SIGTERM only make the request true."""
    request = StopRequest()
    # Python lets only the main thread handle signals.
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, request.note_signal) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
