"""Evidence from afar: a hub wishes for the clips of flagged emitters, and listeners that may, send them.

Nothing is acknowledged. The hub goes on wishing for what it lacks, ever less often.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Literal, Protocol

import msgspec
from msgspec import Meta, Struct

from gr_rogue.errors import InputError, RogueError
from gr_rogue.network import batches
from gr_rogue.network.broker import Broker, escape, listener_of
from gr_rogue.network.connection import Connection
from gr_rogue.quantities import Hertz
from gr_rogue.records import Time

MOST_WISHES = 500
MOST_CLIP_BYTES = 2**24
LEAST_BYTES_PER_S = 1000
#: How often a hub looks for new alerts, and the least and most time until it repeats a wish.
ROUND_S, FIRST_REPEAT_S, LAST_REPEAT_S = 5.0, 20.0, 900.0

# A part takes this long at the stated rate, so that reports on the same link never wait long behind it.
_PART_S, _MOST_PART_BYTES = 0.25, 2**16
_log = logging.getLogger(__name__)

Key = tuple[str, float, float]
Worth = Annotated[int, Meta(ge=1, le=2)]
_Size = Annotated[int, Meta(ge=0, le=MOST_CLIP_BYTES)]


class Shelf(Protocol):
    """A `ClipStore`."""

    def has(self, key: Key) -> bool: ...
    def read(self, key: Key) -> tuple[bytes, bytes] | None: ...
    def adopt(self, key: Key, metadata: bytes, samples: bytes) -> None: ...
    def mark(self, key: Key, worth: int) -> None: ...


class Wishes(Struct, kw_only=True):
    """The clips that matter, the most urgent first: time, carrier, worth, and whether the hub lacks it."""

    version: Literal[1]
    clips: Annotated[list[tuple[Time, Hertz, Worth, bool]], Meta(max_length=MOST_WISHES)]


class Part(Struct, kw_only=True):
    """Some of one clip's `size` bytes, of which the first `metadata` are its metadata."""

    version: Literal[1]
    time: float
    carrier_hz: float
    size: _Size
    metadata: _Size
    offset: _Size
    content: bytes


class ClipSharer:
    """Keeps the clips that one hub wishes for, and sends them if its owner has given a rate."""

    def __init__(self, broker: Broker, shelf: Shelf, *, name: str, bytes_per_s: float | None) -> None:
        if bytes_per_s is not None and not bytes_per_s >= LEAST_BYTES_PER_S:
            raise InputError(
                f"clips need at least {LEAST_BYTES_PER_S} bytes a second: give a rate such as 20k"
            )
        self._shelf, self._name, self._bytes_per_s = shelf, name, bytes_per_s or 0.0
        self._topic = broker.clip_topic(name)
        self._wanted: deque[Key] = deque()
        #: A wish that crosses a clip on its way must not have it sent again.
        self._latest: tuple[Key | None, float] = None, 0.0
        self._closed = threading.Event()
        self._connection = Connection(
            broker,
            account=escape(name),
            persist=True,
            is_quiet=True,
            on_connect=lambda: self._connection.subscribe([broker.wish_topic(name)]),
            on_message=self._hear,
        )
        self._connection.open()
        if bytes_per_s:
            threading.Thread(target=self._work, name="clips", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._connection.close()

    def _hear(self, topic: str, payload: bytes) -> None:
        with suppress(InputError):
            clips = batches.decode(payload, Wishes).clips
            for when, carrier_hz, worth, _ in clips:
                self._shelf.mark((self._name, when, carrier_hz), worth)
            self._wanted = deque((self._name, when, hz) for when, hz, _, is_lacking in clips if is_lacking)

    def _work(self) -> None:
        while not self._closed.is_set():
            if not (wanted := self._wanted):
                self._closed.wait(_PART_S)
                continue
            key, (latest, sent_at) = wanted.popleft(), self._latest
            if (key != latest or time.monotonic() > sent_at + ROUND_S) and (clip := self._shelf.read(key)):
                self._send(key, *clip)
                self._latest = key, time.monotonic()

    def _send(self, key: Key, metadata: bytes, samples: bytes) -> None:
        if len(whole := metadata + samples) > MOST_CLIP_BYTES:
            return
        step = min(round(_PART_S * self._bytes_per_s), _MOST_PART_BYTES)
        which = {"time": key[1], "carrier_hz": key[2], "size": len(whole), "metadata": len(metadata)}
        for offset in range(0, len(whole), step):
            part = Part(version=1, offset=offset, content=whole[offset : offset + step], **which)  # type: ignore[arg-type]
            payload = msgspec.msgpack.encode(part)
            # On a link that is slower than the rate, nothing may pile up.
            while self._connection.is_up and self._connection.is_sending and not self._closed.wait(0.01):
                pass
            if self._closed.wait((len(payload) + len(self._topic)) / self._bytes_per_s):
                return
            if self._connection.publish(self._topic, payload) is None:
                self._wanted = deque()
                return


class _Asking(Struct):
    """What a hub wants of one listener."""

    worths: dict[Key, int] = {}
    #: Those that have come. The hub's own quota may since have let them go.
    taken: set[Key] = set()
    due: float = 0.0
    pause_s: float = 0.0
    #: The clip that is on its way.
    coming: Key | None = None
    content: bytearray = bytearray()


class ClipFetcher:
    """A thread that wishes for clips on behalf of a hub, and keeps those that come.

    Parameters
    ----------
    find_wanted : callable
        Returns the worth of each clip that matters now, the most urgent first.
    """

    def __init__(self, broker: Broker, shelf: Shelf, find_wanted: Callable[[], Mapping[Key, int]]) -> None:
        self._broker, self._shelf, self._find_wanted = broker, shelf, find_wanted
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._askings: dict[str, _Asking] = {}
        self._troubles: set[str] = set()
        self._connection = Connection(
            broker, account="hub", persist=True, is_quiet=True, on_connect=self._greet, on_message=self._hear
        )
        self._connection.open()
        self._thread = threading.Thread(target=self._work, name="clips", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._connection.close()
        self._thread.join()

    def _greet(self) -> None:
        with self._lock:
            for asking in self._askings.values():
                asking.due = asking.pause_s = 0.0

    def _work(self) -> None:
        while not self._closed.wait(ROUND_S):
            try:
                wanted = self._find_wanted()
            except (RogueError, OSError) as error:
                self._warn(f"no clips are fetched: {error}")
                continue
            by_listener: dict[str, dict[Key, int]] = {}
            for key, worth in wanted.items():
                if len(its := by_listener.setdefault(key[0], {})) < MOST_WISHES:
                    its[key] = worth
            with self._lock:
                self._askings = {name: self._askings.get(name) or _Asking() for name in by_listener}
                for name, worths in by_listener.items():
                    # A name from a log may be none that a topic can hold.
                    with suppress(InputError):
                        self._ask(name, self._askings[name], worths)

    def _ask(self, listener: str, asking: _Asking, worths: dict[Key, int]) -> None:
        if worths != asking.worths:
            asking.worths, asking.taken = worths, asking.taken & worths.keys()
            asking.due = asking.pause_s = 0.0
        if time.monotonic() < asking.due:
            return
        clips = [
            (*key[1:], worth, not (key in asking.taken or self._shelf.has(key)))
            for key, worth in worths.items()
        ]
        # Only who has been asked is heard.
        self._connection.subscribe([self._broker.clip_topic(listener)])
        self._connection.publish(
            self._broker.wish_topic(listener), msgspec.json.encode(Wishes(version=1, clips=clips))
        )
        asking.pause_s = min(max(2 * asking.pause_s, FIRST_REPEAT_S), LAST_REPEAT_S)
        asking.due = time.monotonic() + asking.pause_s if any(it[-1] for it in clips) else math.inf

    def _hear(self, topic: str, payload: bytes) -> None:
        listener = listener_of(topic)
        with self._lock:
            try:
                if listener in self._askings and not self._closed.is_set():
                    self._take(listener, self._askings[listener], msgspec.msgpack.decode(payload, type=Part))
            except (msgspec.DecodeError, RecursionError, UnicodeDecodeError, InputError):
                self._warn(f"refused a malformed clip from {listener!r}")
            except (RogueError, OSError) as error:
                self._warn(f"a clip is not kept: {error}")

    def _take(self, listener: str, asking: _Asking, part: Part) -> None:
        key = listener, part.time, part.carrier_hz
        if key not in asking.worths or key in asking.taken:
            return
        if part.offset == 0:
            asking.coming, asking.content = key, bytearray()
        if (key, part.offset) != (asking.coming, len(asking.content)):
            return
        asking.content += part.content
        asking.due, asking.pause_s = time.monotonic() + FIRST_REPEAT_S, 0.0
        if len(asking.content) >= part.size:
            whole, asking.coming, asking.content = bytes(asking.content[: part.size]), None, bytearray()
            asking.taken.add(key)
            self._shelf.adopt(key, whole[: part.metadata], whole[part.metadata :])
            self._shelf.mark(key, asking.worths[key])

    def _warn(self, trouble: str) -> None:
        if trouble not in self._troubles:
            self._troubles.add(trouble)
            _log.warning("%s", trouble)
