"""Keeping a radio open for months: it is reopened whenever it is unplugged, stalls or closes."""

import logging
import math
import threading
import time
from collections import deque
from contextlib import closing

import numpy as np

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.units import format_hz, format_seconds
from gr_rogue.radio.devices.driver import Driver
from gr_rogue.radio.devices.scanner import Chunk, Scanner
from gr_rogue.radio.devices.settings import RTL_BUFFER_SAMPLES, Loaded, Settings, Tuned

#: How long a radio may be silent, besides the time that its buffers take to fill.
STALL_S = 2.0
FIRST_PAUSE_S = 0.5

_LONGEST_PAUSE_S = 15.0
# After streaming for this long, a radio's past failures are forgotten.
_HEALTHY_S = 10.0
_FIRST_ATTEMPTS = 3
# Some radios load firmware when they open. osmosdr retries a refused rtl_tcp connection for ever.
_OPEN_S = 60.0
CONNECT_S = 3.0
# Room for a reader that pauses, as when it compiles its code on the first run: 8 s at 2 MS/s.
_QUEUE_SAMPLES = 1 << 24
_log = logging.getLogger(__name__)


class Supervisor:
    """Reads one radio in a thread of its own, and hands out chunks in UTC with their losses counted."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._closing = threading.Event()
        # This guards the queue and the failure.
        self._changed = threading.Condition()
        self._queue: deque[Chunk] = deque()
        self._queued_samples = 0
        self._failure: Exception | None = None
        self._lost = 0
        self._last_delivery: float | None = None
        self._trouble = ""
        self._thread = threading.Thread(target=self._supervise, name="radio", daemon=True)
        self._thread.start()

    def take(self, timeout_s: float) -> Chunk | None:
        """Return the next chunk, or ``None`` if none comes in time.

        Raises
        ------
        RogueError
            The radio never opened, or cannot do what was asked.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._failure, timeout_s)
            if self._failure:
                raise self._failure
            if not self._queue:
                return None
            chunk = self._queue.popleft()
            self._queued_samples -= len(chunk.samples)
            return chunk

    def retune(self, settings: Settings) -> None:
        """Go on with `settings`, which differ only in their bands."""
        self._settings = settings

    def close(self) -> None:
        """End the radio's process. This takes about a second at most."""
        self._closing.set()
        self._thread.join()

    def _supervise(self) -> None:
        try:
            self._reopen_until_closed()
        except Exception as error:
            # The reader's thread raises it.
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _reopen_until_closed(self) -> None:
        device, failures = self._settings.device, 0
        while not self._closing.is_set():
            opened = time.monotonic()
            settings = self._settings
            try:
                with closing(Driver(settings)) as driver:
                    self._stream(driver, settings)
            except RogueError as error:
                healthy = self._last_delivery is not None and self._last_delivery - opened > _HEALTHY_S
                failures = 1 if healthy else failures + 1
                if self._last_delivery is None:
                    if isinstance(error, InputError) or failures >= _FIRST_ATTEMPTS:
                        raise RogueError(f"cannot open the radio {device}: {error}") from None
                elif str(error) != self._trouble:
                    _log.warning("lost the radio %s, and will keep reopening it: %s", device, error)
                    self._trouble = str(error)
                self._closing.wait(min(FIRST_PAUSE_S * 2 ** min(failures - 1, 10), _LONGEST_PAUSE_S))

    def _stream(self, driver: Driver, settings: Settings) -> None:
        scanner: Scanner | None = None
        tuned: Tuned | None = None
        is_first = True
        deadline, delay = time.monotonic() + _OPEN_S, "GNU Radio does not load"
        tune_by = math.inf
        stall_s = STALL_S + 3 * RTL_BUFFER_SAMPLES / settings.samp_rate
        while not self._closing.is_set():
            event = driver.poll(0.1)
            now = time.monotonic()
            if isinstance(event, np.ndarray) and scanner and tuned:
                deadline = now + stall_s
                if scanner.settings is not self._settings:
                    scanner.replan(self._settings)
                chunk, next_band_hz = scanner.push(event, now)
                if next_band_hz is not None:
                    driver.tune(next_band_hz)
                    tune_by = now + 2 * stall_s
                if chunk:
                    if is_first:
                        self._announce(tuned, now)
                        is_first = False
                    self._deliver(chunk, now)
            elif isinstance(event, Loaded):
                deadline = now + (CONNECT_S if settings.driver == "rtl_tcp" else _OPEN_S)
                delay = "it does not answer"
            elif isinstance(event, Tuned):
                tuned, tune_by = event, math.inf
                scanner = scanner or Scanner(settings, samp_rate=tuned.samp_rate)
                scanner.tuned(tuned.center_hz, now)
                deadline, delay = now + stall_s, f"it sent no samples for {format_seconds(stall_s)}"
            elif now > deadline:
                raise RogueError(delay)
            if now > tune_by:
                raise RogueError("it does not retune")

    def _announce(self, tuned: Tuned, now: float) -> None:
        self._trouble = ""
        if self._last_delivery is not None:
            self._lost += round((now - self._last_delivery) * tuned.samp_rate)
        bands = ", ".join(map(format_hz, self._settings.bands_hz))
        rate = format_hz(tuned.samp_rate, unit="S/s")
        _log.info(
            "listening to %s at %s, %s, gain %.3g dB", self._settings.device, bands, rate, tuned.gain_db
        )

    def _deliver(self, chunk: Chunk, now: float) -> None:
        self._last_delivery = now
        self._lost += chunk.lost
        # Losses are judged by the steady clock, so that a step of the system's is never taken for one.
        chunk.time += _system_clock_offset()
        with self._changed:
            if self._queued_samples > _QUEUE_SAMPLES:
                self._lost += len(chunk.samples)
                return
            chunk.lost, self._lost = self._lost, 0
            self._queue.append(chunk)
            self._queued_samples += len(chunk.samples)
            self._changed.notify_all()


def _system_clock_offset() -> float:
    """Read both clocks at one moment, which takes another try if the thread was interrupted between."""
    while True:
        before, system, after = time.monotonic(), time.time(), time.monotonic()
        if after - before < 1e-4:
            return system - before
