"""A hunt's readings: each transmission's strength, the trend, and when the next is due."""

import statistics
from typing import Literal

from msgspec import Struct

from gr_rogue.hunting.recognition import TRAIN_S, Suspect
from gr_rogue.records import Observation

#: A reading is compared with so many before it, or with those of so long, since a step or two changes little.
#: Fading alone changes it by this much.
_TREND_READINGS, _TREND_S, _TREND_DB = 3, 10.0, 2.0
_MOST_READINGS = 60

Trend = Literal["stronger", "steady", "weaker"]


class Reading(Struct, tag="reading", kw_only=True):
    """One transmission of the quarry."""

    emitter: str
    time: float
    #: In dBFS at the gain with which the hunt began.
    power_db: float
    snr_db: float | None
    carrier_hz: float
    #: The probability that it is the quarry's.
    chance: float
    #: Against the readings just before.
    change_db: float | None
    trend: Trend | None
    #: When the next is due, if it keeps a period.
    next_time: float | None
    #: The receiver was overdriven, so that the signal is stronger than it reads.
    clipped: bool


class Meter(Struct, kw_only=True):
    """All that a hunt has to show."""

    emitter: str
    carrier_hz: float
    period_s: float | None = None
    #: When it is next due, once it has been heard.
    due_time: float | None = None
    #: The latest last.
    readings: list[Reading] = []
    #: How many bursts were others'.
    others: int = 0
    #: Something overdrives the receiver, be it the quarry or not.
    is_clipping: bool = False
    #: How far the gain has been lowered.
    cut_db: float = 0.0
    #: The machine's time when the hunt was last known to run, or ``None`` once it has ended.
    alive: float | None = None

    @classmethod
    def of(cls, quarry: Suspect) -> "Meter":
        """A meter that has read nothing yet."""
        emitter, period_s = quarry.emitter, quarry.period_s
        return cls(emitter=emitter.emitter, carrier_hz=emitter.carrier_hz, period_s=period_s)

    def read(self, heard: Observation, chance: float) -> Reading | None:
        """Take one of the quarry's bursts, and return its reading unless it only repeats the last."""
        recent = sum(it.time > heard.time - _TREND_S for it in self.readings)
        before = self.readings[-max(recent, _TREND_READINGS) :]
        is_burst = not (heard.continuous or heard.cut_short)
        if (
            before
            and is_burst
            and 0 <= heard.time - before[-1].time < min(TRAIN_S, (self.period_s or 9e9) / 4)
        ):
            return None
        change_db: float | None = None
        trend: Trend | None = None
        if before:
            change_db = round(heard.power_db - statistics.fmean(it.power_db for it in before), 1)
            trend = "stronger" if change_db > _TREND_DB else "weaker" if change_db < -_TREND_DB else "steady"
        self.due_time = heard.time + self.period_s if self.period_s else None
        reading = Reading(
            emitter=self.emitter,
            time=heard.time,
            power_db=round(heard.power_db, 1),
            snr_db=heard.snr_db,
            carrier_hz=heard.carrier_hz,
            chance=round(chance, 2),
            change_db=change_db,
            trend=trend,
            next_time=self.due_time,
            clipped=heard.clipped,
        )
        self.readings = [*self.readings[1 - _MOST_READINGS :], reading]
        return reading

    def due_in_s(self, now: float) -> float | None:
        """How long until the next transmission, passing over those that went unheard."""
        if not (self.period_s and self.due_time):
            return None
        return max((self.due_time - now + TRAIN_S) % self.period_s - TRAIN_S, 0.0)
