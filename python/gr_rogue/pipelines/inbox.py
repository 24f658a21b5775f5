"""Where the reports of several threads meet, and wait for the one thread that takes them."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import TracebackType
from typing import NamedTuple

from gr_rogue.pipelines.failures import explained
from gr_rogue.pipelines.stopping import StopRequest
from gr_rogue.records import Report

#: Reports gather for this long, since each write or commit has a cost of its own.
GATHER_S = 0.05
#: How many reports may wait before a source pauses.
_ROOM = 10_000
#: A live source loses samples if it pauses, so it gets room for the hub's longest training.
_LIVE_ROOM = 200_000
#: Ctrl-C stops both ends of a pipe at once, so its reader stays this long for the writer's last reports.
_LAST_WORDS_S = 1.8


class Delivery(NamedTuple):
    """Reports, and what their source wants back once they are stored."""

    reports: Sequence[Report]
    receipt: bytes | None = None


#: Puts reports into an inbox until there are no more, or the inbox `is_stopping`.
Source = Callable[["Inbox"], None]


class Inbox:
    """Runs each source in a thread, and yields what they have put, at least every `GATHER_S`.

    Use it in a ``with`` block. Iteration ends only once every source has returned and all that it put
    has been yielded, so a stop loses nothing. A source's failure stops the others, and is raised then.
    """

    def __init__(self, sources: Sequence[Source], *, stop: StopRequest) -> None:
        self._stop = stop
        self._threads = [threading.Thread(target=self._run, args=(each,), daemon=True) for each in sources]
        self._is_abandoned = False
        # This guards all that follows.
        self._changed = threading.Condition()
        self._waiting: list[Delivery] = []
        self._count = 0
        self._running = len(sources)
        self._failure: Exception | None = None

    def __enter__(self) -> "Inbox":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._is_abandoned = True
        for thread in self._threads:
            thread.join()

    def __iter__(self) -> Iterator[list[Delivery]]:
        is_last = False
        while not is_last:
            with self._changed:
                self._changed.wait_for(lambda: self.is_full or not self._running, GATHER_S)
                deliveries, self._waiting, self._count = self._waiting, [], 0
                is_last = not self._running
                self._changed.notify_all()
            yield deliveries
        if self._failure:
            raise self._failure

    @property
    def is_stopping(self) -> bool:
        """Whether the sources should put what they hold, and return."""
        return bool(self._stop or self._failure or self._is_abandoned)

    @property
    def is_full(self) -> bool:
        """Whether as many reports wait as a replay is allowed."""
        return self._count >= _ROOM

    def put(self, reports: Sequence[Report], receipt: bytes | None = None) -> None:
        """Add reports. This never waits, so call `wait_for_room` before making more."""
        if reports or receipt is not None:
            with self._changed:
                self._waiting.append(Delivery(reports, receipt))
                self._count += len(reports)
                if self.is_full:
                    self._changed.notify_all()

    def wait_for_room(self, *, live: bool = False) -> None:
        """Pause a source while too many reports wait."""
        while self._count >= (_LIVE_ROOM if live else _ROOM) and not self.is_stopping:
            with self._changed:
                if self._count:
                    self._changed.wait(GATHER_S)

    def _run(self, source: Source) -> None:
        failure = None
        try:
            source(self)
        except Exception as error:
            failure = explained(error, "reading")
        with self._changed:
            self._failure = self._failure or failure
            self._running -= 1
            self._changed.notify_all()


def source_of(deliveries: Iterable[Delivery], *, is_piped: bool = False) -> Source:
    """Make a source of anything that yields, if only an empty delivery, at least every half second."""

    def put_all(inbox: Inbox) -> None:
        last_running = time.monotonic()
        for delivery in deliveries:
            inbox.put(*delivery)
            inbox.wait_for_room()
            if not inbox.is_stopping:
                last_running = time.monotonic()
            elif not is_piped or inbox.is_full or time.monotonic() - last_running > _LAST_WORDS_S:
                return

    return put_all
