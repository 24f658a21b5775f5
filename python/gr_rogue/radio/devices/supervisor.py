"""Keeping a radio open for months: it is reopened whenever it is unplugged, stalls or closes."""

import logging
import threading
import time
from collections import deque
from contextlib import closing

from msgspec.structs import replace

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.units import format_hz
from gr_rogue.radio.devices.driver import Abilities, Driver, Opened
from gr_rogue.radio.devices.gains import Gain, format_gain
from gr_rogue.radio.devices.memory import Memory
from gr_rogue.radio.devices.osmosdr_driver import OsmosdrDriver
from gr_rogue.radio.devices.reception import Plan, Reception, in_turn
from gr_rogue.radio.devices.rtl_tcp import RtlTcp
from gr_rogue.radio.devices.scanner import Chunk, WrongRateError
from gr_rogue.radio.devices.settings import EVERYTHING, Settings, format_ranges
from gr_rogue.radio.devices.usb import Dongle

FIRST_PAUSE_S = 0.5

_LONGEST_PAUSE_S = 15.0
# After streaming for this long, a radio's past failures are forgotten.
_HEALTHY_S = 10.0
_FIRST_ATTEMPTS = 3
_POLL_S = 0.1
# Looking up a host's name cannot be interrupted.
_CLOSE_S = 5.0
# Room for a reader that pauses, as when it compiles its code on the first run: 8 s at 2 MS/s.
_QUEUE_SAMPLES = 1 << 24
_log = logging.getLogger(__name__)


class Supervisor:
    """Reads one radio in a thread of its own, and hands out chunks in UTC with their losses counted.

    The radio opens at the first `take`, or its samples would pile up while the rest is made.

    Parameters
    ----------
    listener : str, optional
        The name under which its gain and its dongle are remembered. With none, they are not.
    plan : Plan
        Which bands it visits, and for how long.
    reopens : bool
        Otherwise a radio that is lost is a failure.

    Attributes
    ----------
    settings : Settings
        Those in force.
    abilities : Abilities or None
        What the radio can do, once it has opened.
    gain : Gain
        The one that it has, once it is heard.
    """

    def __init__(
        self, settings: Settings, *, listener: str | None = None, plan: Plan = in_turn, reopens: bool = True
    ) -> None:
        self.settings, self._plan, self._reopens = settings, plan, reopens
        self.abilities: Abilities | None = None
        self.gain: Gain = {}
        self._memory = Memory(listener, settings.device)
        # What to go back to if the radio refuses a change.
        self._fallback = settings
        self._closing = threading.Event()
        # This guards the queue, the failure and changes of the settings.
        self._changed = threading.Condition()
        self._queue: deque[Chunk] = deque()
        self._queued_samples = 0
        self._failure: Exception | None = None
        self._lost = 0
        # An empty chunk at the end of the last that was delivered, on the steady clock.
        self._end: Chunk | None = None
        self._trouble = ""
        self._sound_rate = 0.0
        self._thread = threading.Thread(target=self._supervise, name="radio", daemon=True)

    @property
    def dongle(self) -> Dongle | None:
        """Which radio on USB it has opened, if it was asked for by number."""
        return placement.own if (placement := self._memory.placement) else None

    def take(self, timeout_s: float) -> Chunk | None:
        """Return the next chunk, or ``None`` if none comes in time. The last of an opening may be empty.

        Raises
        ------
        RogueError
            The radio never opened, or cannot do what was asked.
        """
        with self._changed:
            if not self._thread.ident and not self._closing.is_set():
                self._thread.start()
            self._changed.wait_for(lambda: self._queue or self._failure, timeout_s)
            if self._failure:
                raise self._failure
            if not self._queue:
                return None
            chunk = self._queue.popleft()
            self._queued_samples -= len(chunk.samples)
            return chunk

    def retune(self, settings: Settings) -> None:
        """Go on with other settings for the same device. Another rate or ppm reopens it.

        What the radio refuses only when it is tried is logged, and the old settings come back.

        Raises
        ------
        InputError
            The radio is known not to have them. Nothing has changed.
        """
        with self._changed:
            if self.abilities:
                try:
                    self.abilities.require(settings)
                except InputError as error:
                    raise InputError(f"{settings.device}: {error}") from None
            if settings != self.settings:
                self.settings = settings

    def close(self) -> None:
        """Let go of the radio. This takes about a second at most."""
        self._closing.set()
        if self._thread.ident:
            self._thread.join(_CLOSE_S)

    def _supervise(self) -> None:
        try:
            self._reopen_until_closed()
        except Exception as error:
            # The reader's thread raises it.
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _reopen_until_closed(self) -> None:
        device, failures = self.settings.device, 0
        while not self._closing.is_set():
            opened = time.monotonic()
            try:
                self._run(self.settings)
            except RogueError as error:
                if isinstance(error, InputError) and self._fall_back(error):
                    continue
                # A rate that has once been right is not ignored, so it is the link that has become slow.
                if isinstance(error, WrongRateError) and self._sound_rate != self.settings.samp_rate:
                    raise RogueError(f"cannot use the radio {device}: {error}") from None
                failures = 1 if self._end and self._end.time - opened > _HEALTHY_S else failures + 1
                if not self._end:
                    if isinstance(error, InputError) or failures >= _FIRST_ATTEMPTS:
                        raise RogueError(f"cannot open the radio {device}: {error}") from None
                elif not self._reopens:
                    raise RogueError(f"lost the radio {device}: {error}") from None
                elif str(error) != self._trouble:
                    _log.warning("lost the radio %s, and will keep reopening it: %s", device, error)
                    self._trouble = str(error)
                self._closing.wait(min(FIRST_PAUSE_S * 2 ** min(failures - 1, 10), _LONGEST_PAUSE_S))

    def _fall_back(self, refusal: InputError) -> bool:
        with self._changed:
            if self.settings is self._fallback:
                return False
            self.settings = self._fallback
        _log.warning("%s keeps its settings: %s", self.settings.device, refusal)
        return True

    def _run(self, settings: Settings) -> None:
        """Open the radio, and stream until it must be closed."""
        driver: Driver = (
            RtlTcp(settings)
            if settings.driver == "rtl_tcp"
            else OsmosdrDriver(settings, self._memory.placement)
        )
        with closing(driver):
            while not isinstance(opened := driver.poll(_POLL_S), Opened):
                if self._closing.is_set():
                    return
            self.abilities = opened.abilities
            if opened.placement:
                self._memory.keep_placement(opened.placement)
            reception = Reception(
                driver, opened.abilities, settings, memory=self._memory, plan=self._plan, now=time.monotonic()
            )
            try:
                self._stream(driver, reception)
            finally:
                # No verdict will come on the last samples, so the reader need not wait for one.
                if self._end and self._end.unsure_s:
                    self._deliver(replace(self._end, unsure_s=0.0))

    def _stream(self, driver: Driver, reception: Reception) -> None:
        is_first, unheard_hz = True, set(reception.settings.bands_hz)
        while not self._closing.is_set():
            if (wanted := self.settings) is not reception.settings and not reception.is_retuning:
                if (wanted.given_rate, wanted.ppm) != (reception.settings.given_rate, reception.settings.ppm):
                    return
                reception.follow(wanted, time.monotonic())
                unheard_hz = set(wanted.bands_hz)
            event = driver.poll(_POLL_S)
            assert not isinstance(event, Opened)
            for chunk in reception.take(event, time.monotonic()):
                self.gain = reception.gain
                if is_first:
                    self._announce(chunk, reception.settings)
                    is_first = False
                # Settings have proved themselves once each of their bands has been heard.
                if unheard_hz:
                    unheard_hz = {hz for hz in unheard_hz if abs(hz - chunk.center_hz) > chunk.samp_rate / 4}
                    self._fallback = self._fallback if unheard_hz else reception.settings
                if reception.scanner.has_kept_up:
                    self._sound_rate = reception.settings.samp_rate
                self._deliver(chunk)
        # Whether it was late or lost, what has not come by now is never heard.
        if self._end and (lost := round(reception.scanner.behind_s * self._end.samp_rate)):
            self._deliver(replace(self._end, lost=lost, unsure_s=0.0))

    def _announce(self, first: Chunk, settings: Settings) -> None:
        self._trouble = ""
        if self._end:
            self._lost += max(0, round((first.time - self._end.time) * first.samp_rate))
        bands, rate = ", ".join(map(format_hz, settings.bands_hz)), format_hz(first.samp_rate, unit="S/s")
        if settings.ranges_hz:
            reach = self.abilities.bands_hz if self.abilities else ()
            bands = format_ranges(reach if settings.ranges_hz == (EVERYTHING,) else settings.ranges_hz)
        _log.info("listening to %s at %s, %s, gain %s", settings.device, bands, rate, format_gain(self.gain))
        if first.samp_rate < settings.kind.least_sound_rate:
            least = format_hz(settings.kind.least_sound_rate, unit="S/s")
            _log.warning("below %s a %s also hears signals from outside its band", least, settings.kind.name)

    def _deliver(self, chunk: Chunk) -> None:
        self._end = replace(chunk, samples=chunk.samples[:0], time=chunk.end, lost=0, step_s=0.0)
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
