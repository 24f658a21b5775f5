"""Where a listener that moves was when it took its samples, from a GPX file or from gpsd."""

import logging
import math
import re
import socket
import threading
import time
from bisect import bisect_left
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from gr_rogue.errors import InputError
from gr_rogue.formats.gpx import read_gpx
from gr_rogue.formats.ground import STILL_M, Fix, Position, to_place
from gr_rogue.radio.recordings import Recording

GPSD_PORT = 2947

#: One fix holds for so long, and a straight line between two for so long.
_FIX_HOLDS_S, _LINE_HOLDS_S = 5.0, 60.0
#: Samples wait no longer than this for their status.
_KEPT_S = 600.0
_RECONNECT_S, _SILENT_S = 2.0, 30.0
_LONGEST_LINE = 2**16
_WATCH = b'?WATCH={"enable":true,"json":true};\n'
_log = logging.getLogger(__name__)


class Route:
    """Gives the position at any time from fixes around it, or ``None`` where those leave it in doubt."""

    def __init__(self, name: str, fixes: list[Fix]) -> None:
        self._name, self._fixes = name, fixes
        self._is_lost = False

    def __call__(self, when: float) -> Position | None:
        position = _interpolate(self._fixes, when)
        if position is None and not self._is_lost:
            _log.warning(
                "%s gives no position for %s: what is heard then is not placed", self._name, _date(when)
            )
        self._is_lost = position is None
        return position

    def close(self) -> None:
        """Let go of the source of the fixes."""


class _Report(msgspec.Struct):
    """What is needed of gpsd's reports. Only one of the class TPV, in mode 2 or 3, holds a fix."""

    kind: str = msgspec.field(name="class")
    mode: int = 0
    lat: Annotated[float, Meta(ge=-90, le=90)] | None = None
    lon: Annotated[float, Meta(ge=-180, le=180)] | None = None


class Gpsd(Route):
    """Follows a gpsd, which may come and go. Like the samples, its fixes are dated by the system clock."""

    def __init__(self, host: str, port: int) -> None:
        super().__init__(f"gpsd at {host}:{port}", [])
        self._address = host, port
        self._closed = threading.Event()
        self._link: socket.socket | None = None
        threading.Thread(target=self._work, name="gpsd", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        if link := self._link:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def _work(self) -> None:
        has_warned = False
        while not self._closed.is_set():
            try:
                self._link = socket.create_connection(self._address, _SILENT_S)
            except OSError as error:
                if not has_warned:
                    _log.warning(
                        "cannot reach %s (%s), and will keep trying", self._name, error.strerror or error
                    )
                has_warned = True
            else:
                has_warned = False
                with suppress(OSError), self._link as link:
                    self._watch(link)
            self._closed.wait(_RECONNECT_S)

    def _watch(self, link: socket.socket) -> None:
        link.sendall(_WATCH)
        with link.makefile("rb") as lines:
            while not self._closed.is_set() and (line := lines.readline(_LONGEST_LINE)):
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    it = msgspec.json.decode(line, type=_Report)
                    if it.kind == "TPV" and it.mode >= 2 and it.lat is not None and it.lon is not None:
                        now = time.time()
                        # A new list, since other threads search the old one. The clock may have stepped back.
                        kept = [fix for fix in self._fixes if now - _KEPT_S < fix.time < now]
                        self._fixes = [*kept, Fix(now, it.lat, it.lon)]


def open_route(source: str, recording: Recording | None) -> Route:
    """Open ``gpsd``, ``gpsd://HOST:PORT`` or a GPX file, for a radio or for the samples of `recording`."""
    is_file = recording is not None and recording.sample_count is not None
    if match := re.fullmatch(r"gpsd(?:[:=]/*(.*))?", source, re.IGNORECASE):
        if is_file:
            raise InputError("gpsd tells where a radio is now: give a recording its track as a GPX file")
        try:
            address = urlsplit(f"//{match[1] or ''}")
            host, port = (address.hostname or "127.0.0.1").encode("idna").decode(), address.port or GPSD_PORT
        except ValueError:
            raise InputError(f"{source!r} is no address: write it like gpsd://HOST:{GPSD_PORT}") from None
        return Gpsd(host, port)
    fixes = read_gpx(Path(source))
    start, end = time.time(), math.inf
    if recording and (is_file or recording.captures[0].time is not None):
        start = recording.captures[0].time or 0.0
        end = (recording.captures[-1].time or start) + (
            recording.sample_count or math.inf
        ) / recording.samp_rate
    if start > fixes[-1].time + _FIX_HOLDS_S or end < fixes[0].time - _FIX_HOLDS_S:
        raise InputError(
            f"{source} runs from {_date(fixes[0].time)} to {_date(fixes[-1].time)},"
            f" but the samples begin at {_date(start)}" + ": check --start" * is_file
        )
    return Route(source, fixes)


def _interpolate(fixes: list[Fix], when: float) -> Position | None:
    index = bisect_left(fixes, (when,))
    around = fixes[max(index - 1, 0) : index + 1]
    if len(around) == 2:
        before, after = around
        # A logger may pause while it stands still.
        if after.time - before.time <= _LINE_HOLDS_S or abs(to_place(before[1:], *after[1:])) < STILL_M:
            share = (when - before.time) / (after.time - before.time)
            longitude = before.longitude + share * math.remainder(after.longitude - before.longitude, 360)
            latitude = before.latitude + share * (after.latitude - before.latitude)
            return round(latitude, 7), round(math.remainder(longitude, 360), 7)
    return next((fix[1:] for fix in around if abs(fix.time - when) <= _FIX_HOLDS_S), None)


def _date(when: float) -> str:
    return f"{datetime.fromtimestamp(when, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"
