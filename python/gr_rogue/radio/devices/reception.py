"""Running an opened radio: choosing its gain, and taking it from band to band."""

import itertools
import logging
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.units import format_seconds
from gr_rogue.radio.devices.driver import Abilities, Driver, Setting, Tuned
from gr_rogue.radio.devices.gains import Gain, format_gain
from gr_rogue.radio.devices.levels import TRIAL_S, GainSearch, Levels, measure_levels
from gr_rogue.radio.devices.memory import Memory
from gr_rogue.radio.devices.scanner import Chunk, Scanner
from gr_rogue.radio.devices.settings import Settings

#: How long a radio may be silent, besides the time that its buffers take to fill.
STALL_S = 2.0
#: rtl_tcp itself hangs up when its dongle has been silent for 5 s. A shorter silence is the link's.
_QUEUE_STALL_FACTOR = 3
#: A sweep tries each gain on so many hops and goes by the quietest, since a loud one can have less.
_TRIAL_HOPS = 8
_log = logging.getLogger(__name__)


class Visit(NamedTuple):
    """A band, and how long to hear it after the stale samples of the retune."""

    center_hz: float
    dwell_s: float
    #: How much less gain it is to have.
    cut_db: float = 0.0


#: Gives a radio's visits without end. Each is asked for, in the radio's thread, as the one before it ends.
Plan = Callable[[Settings, Abilities], Iterator[Visit]]


def in_turn(settings: Settings, abilities: Abilities) -> Iterator[Visit]:
    """The plan that gives each band of the settings the same time."""
    return itertools.cycle(Visit(band_hz, settings.dwell_s) for band_hz in settings.bands_hz)


class Reception:
    """One opening of a radio at work. Every time is in seconds on one steady clock.

    Attributes
    ----------
    settings : Settings
    gain : Gain
        The one in force, or on trial.
    """

    def __init__(
        self,
        driver: Driver,
        abilities: Abilities,
        settings: Settings,
        *,
        memory: Memory,
        plan: Plan = in_turn,
        now: float,
    ) -> None:
        self._driver, self._abilities, self._memory, self._plan = driver, abilities, memory, plan
        self.scanner = Scanner(abilities, now=now)
        patience_s = STALL_S * (_QUEUE_STALL_FACTOR if abilities.kind.queued_buffers else 1)
        self._stall_s = patience_s + 3 * abilities.buffer_samples / abilities.samp_rate
        self._samples_by = self._tuned_by = math.inf
        self._setting: Setting | None = None
        self._search: GainSearch | None = None
        self._trial: list[Chunk] = []
        self._levels: list[Levels] = []
        self._cut_db = 0.0
        self.follow(settings, now)

    @property
    def is_retuning(self) -> bool:
        """Whether the driver has yet to answer. `follow` must wait for that."""
        return self._tuned_by < math.inf

    def follow(self, settings: Settings, now: float) -> None:
        """Go on with the bands and gain of `settings`."""
        self._abilities.require(settings)
        self.settings, self._visits = settings, self._plan(settings, self._abilities)
        self._visit, self._trial, self._levels = next(self._visits), [], []
        gain = self._known_gain()
        self._search = GainSearch(self._abilities.amplifiers) if gain is None else None
        self.gain: Gain = self._abilities.amplifiers.default if gain is None else gain
        self._go(now)

    def take(self, event: Tuned | NDArray[np.complex64] | None, now: float) -> list[Chunk]:
        """Act on what the driver gave, and return the samples that are fit to be heard."""
        chunks = []
        if isinstance(event, Tuned):
            self.scanner.tuned(event.center_hz, now, dwell_s=self._dwell_s)
            self._samples_by, self._tuned_by = now + self._stall_s, math.inf
        elif event is not None:
            self._samples_by = now + self._stall_s
            chunk, is_over = self.scanner.push(event, now)
            chunks = [replace(chunk, cut_db=self._cut_db)] if chunk else []
            if self._search:
                self._trial += chunks
                chunks = self._end_trial(self._search) if is_over else []
            elif is_over:
                self._visit = next(self._visits)
            if is_over:
                self._go(now)
        elif now > self._samples_by:
            raise RogueError(f"it sent no samples for {format_seconds(self._stall_s)}")
        if now > self._tuned_by:
            raise RogueError("it does not retune")
        return chunks

    @property
    def _dwell_s(self) -> float:
        return TRIAL_S if self._search and not self.settings.ranges_hz else self._visit.dwell_s

    def _known_gain(self) -> Gain | None:
        amplifiers = self._abilities.amplifiers
        if self.settings.gain or not amplifiers.ladder:
            return amplifiers.resolve(self.settings.gain or {})
        try:
            return amplifiers.resolve(self._memory.gain) if self._memory.gain else None
        except InputError:
            _log.warning("%s cannot take the gain that it had, so it is another radio", self.settings.device)
            return None

    def _end_trial(self, search: GainSearch) -> list[Chunk]:
        """Choose the next gain, and return the samples of the trial if theirs is to stay."""
        chunks, self._trial, tried = self._trial, [], self.gain
        self._levels.append(measure_levels([chunk.samples for chunk in chunks]))
        if self.settings.ranges_hz:
            self._visit, chunks = next(self._visits), []
            if len(self._levels) < _TRIAL_HOPS:
                return []
        is_over, self._levels = search.judge(min(self._levels, key=lambda levels: levels.load_db)), []
        self.gain = search.gain
        if is_over:
            self._search = None
            self._memory.keep_gain(self.gain, for_good=not search.is_deaf)
            self._tell_of_choice(search)
        return chunks if is_over and self.gain == tried else []

    def _tell_of_choice(self, search: GainSearch) -> None:
        device, gain = self.settings.device, format_gain(self.gain)
        if not self._memory.path:
            return
        if search.is_deaf:
            _log.warning("%s hears no noise from its antenna: try `gr-rogue doctor %s`", device, device)
        else:
            _log.info("chose the gain %s for %s, and keeps it in %s", gain, device, self._memory.path)

    def _go(self, now: float) -> None:
        gain, self._cut_db = self.gain, 0.0
        if self._visit.cut_db:
            amplifiers = self._abilities.amplifiers
            gain = amplifiers.changed(gain, -self._visit.cut_db)
            self._cut_db = amplifiers.total_db(self.gain) - amplifiers.total_db(gain)
        setting = Setting(self._visit.center_hz, gain)
        if setting == self._setting:
            self.scanner.stay(self._dwell_s)
            return
        self.scanner.leave()
        self._setting, self._tuned_by = setting, now + 2 * self._stall_s
        self._driver.set(setting)
