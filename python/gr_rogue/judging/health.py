"""Listeners' faults: telling a quiet band from a listener that has stopped hearing it."""

from collections.abc import Mapping

from msgspec import Struct

from gr_rogue.formats.units import format_hz, format_seconds
from gr_rogue.judging.changes import describe, tell_of_change, tell_of_junk
from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Policy
from gr_rogue.records import Calibration, Rollcall, Status, Timing

#: A listener that sends statuses is silent after this long without one.
SILENT_S = 120.0
#: The faults that show as reports come, and not in what they say of their own time.
FAULTS_ON_ARRIVAL = ("spool", "clock", "blind", "backdated", "drift")
#: A listener that should have made this many observations, going by the others, and made none.
_MISSED_OBSERVATIONS = 50
_MISSED_S = 300.0
#: Noise alone may give this many observations, so a listener with no more has never heard anything.
_CHANCE_OBSERVATIONS = 2
#: With no signal at all, a floor is up to this far above its converter's. Higher, the band may just be quiet.
_BARE_MARGIN_DB = 8.0
#: A listener that does not tell its converter's noise is taken to have 8 bits.
_USUAL_CONVERTER_DB = -50.0
#: How long another dongle is news.
_NEWS_S = 3600.0
#: How long it may hear nothing at first: on such a floor, while other listeners hear much, and otherwise.
_BARE_UNHEARD_S, _OUTHEARD_S, _UNHEARD_S = 50.0, 1800.0, 6 * 3600.0
_RAISED_FLOOR_DB = 6.0
_SUNK_FLOOR_DB = 10.0
_CLIPPED_SHARE = 0.1
_LOST_SHARE = 0.02
_CLOCK_ERROR_S = 2.0
#: A fault in the statuses must last this long, since one loud burst can clip or lift the floor.
_LASTING_S = 15.0
_FLOOR_MEMORY_S = 3600.0
_SHARE_MEMORY_WINDOWS = 12
_MOST_BANDS = 256


class _Floor(Struct):
    noise_db: float
    covered_s: float = 0.0
    since: float = 0.0
    #: How far the latest status was from it.
    change_db: float = 0.0


class _History(Struct):
    """What is usual for one listener, and how long it has been otherwise."""

    floors: dict[str, _Floor] = {}
    faulty_s: dict[str, float] = {}
    sends_statuses: bool = False
    converter_db: float = _USUAL_CONVERTER_DB
    radio: str | None = None
    #: The time of a change that the incident of a floor has told of.
    told_change: float | None = None
    #: Decaying counts of its own observations and of the others', up to the last that it made.
    own: float = 0.0
    others: float = 0.0
    last_observed: float = 0.0
    #: The others' observations since then.
    others_since: int = 0

    @property
    def missed(self) -> float:
        """How many observations it should have made since its last, going by its usual share."""
        return self.others_since * self.own / self.others if self.others else 0.0

    def count(self, own: int, others: int, time: float) -> None:
        """Take in one window."""
        if own:
            keep = 1 - 1 / _SHARE_MEMORY_WINDOWS
            # Windows in which it rightly made none count against its share. An outage does not.
            quiet = self.others_since if self.missed < _MISSED_OBSERVATIONS else 0
            self.own, self.others = keep * self.own + own, keep * self.others + others + quiet
            self.others_since, self.last_observed = 0, time
        else:
            self.others_since += others


class HealthMemory(Struct):
    """All that a `Health` needs to go on where another stopped."""

    listeners: dict[str, _History] = {}


class Health:
    """Raises and closes `listener` alerts."""

    def __init__(
        self, policy: Policy, incidents: Incidents, memory: HealthMemory, timings: Mapping[str, Timing]
    ) -> None:
        self.policy, self._incidents, self._memory, self._timings = policy, incidents, memory, timings

    def note_timing(self, listener: str, time: float, timing: Timing) -> None:
        """Act on a change in how a listener keeps time."""
        reason, alert = _timing_fault(timing), self._incidents.by_fault.get((listener, "clock"))
        if reason and alert and not alert.reason.startswith(f"{listener} {reason}"):
            self._incidents.update(alert, time, reason=f"{listener} {reason}")
        elif reason or not timing.is_awaited:
            self._set(listener, "clock", time, reason)

    def receive(self, status: Status) -> None:
        """Act on a status as it arrives. News of a full spool always comes late."""
        reason = "filled its spool: the hub was out of reach for too long" if status.spool_full else None
        self._set(status.listener, "spool", status.time, reason)

    def check_status(self, status: Status) -> None:
        """Act on a status when its turn has come."""
        history = self._memory.listeners.setdefault(status.listener, _History())
        history.sends_statuses = True
        time = status.time + status.duration_s
        self._set(status.listener, "silent", time, None)
        self._check_radio(status, history, time)
        if not status.duration_s:
            return
        band = format_hz(status.center_hz)
        for fault, reason in (
            (f"overload at {band}", _overload(status)),
            (f"floor at {band}", self._floor_fault(status, history, band)),
        ):
            if reason is None:
                history.faulty_s.pop(fault, None)
            else:
                history.faulty_s[fault] = history.faulty_s.get(fault, 0.0) + status.duration_s
            if reason is None or history.faulty_s[fault] >= _LASTING_S:
                self._set(status.listener, fault, time, reason)

    def check_rollcall(self, rollcall: Rollcall) -> None:
        total = sum(listener.observations for listener in rollcall.listeners)
        for listener in rollcall.listeners:
            history = self._memory.listeners.setdefault(listener.listener, _History())
            self._check_change(listener, history, rollcall.time)
            tell_of_junk(self._incidents, listener.listener, listener.junk_per_s, rollcall.time)
            timing = self._timings.get(listener.listener)
            if timing is None:
                self._set(listener.listener, "clock", rollcall.time, _clock_fault(listener))
            if timing and timing.is_awaited:
                self._set(listener.listener, "silent", rollcall.time, None)
                history.others_since = 0
            elif not listener.wild_clock:
                history.count(listener.observations, total - listener.observations, rollcall.time)
                self._check_hearing(listener, history, rollcall.time)

    def all_fell_silent(self, time: float, *, for_long: bool) -> None:
        """Raise what no rollcall can, because with no report at all the site's clock stands still.

        A listener that sends no statuses is silent only once the quiet has lasted `for_long`.
        """
        listeners = self._memory.listeners
        reason = "is silent, and so is every other listener" if len(listeners) > 1 else "is silent"
        for listener, history in listeners.items():
            if history.sends_statuses or for_long:
                self._set(listener, "silent", time, f"{reason}: nothing is being judged")
        if not listeners:
            self.site_stands(time, "no listener has reported: nothing is being judged")

    def site_stands(self, time: float, reason: str) -> None:
        """Say that nothing is judged, for a reason that is no one listener's."""
        self._incidents.fault(None, "blind", time, reason)

    def site_goes_on(self, time: float) -> None:
        self._incidents.close(self._incidents.by_fault.get((None, "blind")), time)

    def _check_radio(self, status: Status, history: _History, time: float) -> None:
        if status.converter_db is not None:
            history.converter_db = status.converter_db
        before, history.radio = history.radio, status.radio or history.radio
        alert = self._incidents.by_fault.get((status.listener, "radio"))
        is_other = before and before != history.radio
        if alert and (is_other or time > alert.updated + _NEWS_S):
            self._incidents.close(alert, time, "it is no longer news")
        if is_other:
            reason = f"has the dongle with {history.radio}, and had the one with {before}: check its antenna"
            self._incidents.fault(status.listener, "radio", time, reason)

    def _check_change(self, listener: Calibration, history: _History, time: float) -> None:
        """A floor that moved with all the emitters was neither jammed nor deaf, and its incident says so."""
        name, change = listener.listener, listener.change
        for band, floor in history.floors.items():
            if change and abs(floor.change_db - change.gain_db) < abs(change.gain_db) / 2:
                floor.noise_db, floor.change_db = floor.noise_db + floor.change_db, 0.0
                if alert := self._incidents.by_fault.get((name, f"floor at {band}")):
                    self._incidents.update(alert, time, state="closed", reason=f"{name} {describe(change)}")
                    history.told_change = change.time
        if not change or change.time != history.told_change:
            tell_of_change(self._incidents, name, change, time)

    def _check_hearing(self, listener: Calibration, history: _History, time: float) -> None:
        is_overdue = history.missed >= _MISSED_OBSERVATIONS and time - history.last_observed >= _MISSED_S
        unheard_s = time - listener.last_heard
        is_silent = unheard_s > SILENT_S if history.sends_statuses else is_overdue
        silence = f"is silent: no report for {format_seconds(unheard_s)}"
        self._set(listener.listener, "silent", time, silence if is_silent else None)
        if alert := self._incidents.by_fault.get((listener.listener, "silent")):
            self._incidents.prolong(alert, f"{listener.listener} {silence}")
        if not is_silent:
            deafness = f"is deaf: it made none of about {history.missed:.0f} observations that it should have"
            self._set(
                listener.listener, "deaf", time, deafness if is_overdue else _never_heard(history, time)
            )
        elif history.sends_statuses:
            # What it missed while it was away says nothing about its hearing when it returns.
            history.others_since, history.last_observed = 0, time

    def _floor_fault(self, status: Status, history: _History, band: str) -> str | None:
        if status.noise_db is None:
            return f"is deaf at {band}: its radio gives no usable samples"
        # Acknowledging accepts the new floor, as after a change of gain or antenna.
        accepted = self.policy.accepted.get((status.listener, f"floor at {band}"), ())
        if band not in history.floors or any(
            history.floors[band].since < it <= status.time for it in accepted
        ):
            history.floors[band] = _Floor(status.noise_db, since=status.time)
            if len(history.floors) > _MOST_BANDS:
                del history.floors[next(iter(history.floors))]
        floor = history.floors[band]
        change_db = floor.change_db = status.noise_db - floor.noise_db
        if change_db > _RAISED_FLOOR_DB:
            return f"may be jammed at {band}: its noise floor has risen by {change_db:.0f} dB"
        if change_db < -_SUNK_FLOOR_DB:
            return f"may be deaf at {band}: its noise floor has sunk by {-change_db:.0f} dB"
        floor.covered_s = min(floor.covered_s + status.duration_s, _FLOOR_MEMORY_S)
        floor.noise_db += change_db * min(1.0, status.duration_s / floor.covered_s)
        return None

    def _set(self, listener: str, fault: str, time: float, reason: str | None) -> None:
        if reason is None:
            self._incidents.close(self._incidents.by_fault.get((listener, fault)), time)
        else:
            self._incidents.fault(listener, fault, time, reason)


def _never_heard(history: _History, time: float) -> str | None:
    """A listener that was deaf from its start has no usual floor or share to depart from."""
    floors = history.floors.values()
    if history.own > _CHANCE_OBSERVATIONS or not floors:
        return None
    noise_db = max(floor.noise_db for floor in floors)
    patience_s = _OUTHEARD_S if history.others + history.others_since >= _MISSED_OBSERVATIONS else _UNHEARD_S
    if noise_db < history.converter_db + _BARE_MARGIN_DB:
        patience_s = _BARE_UNHEARD_S
    # A window may close just after a listener has begun.
    is_new = sum(floor.covered_s for floor in floors) < _BARE_UNHEARD_S
    if is_new or time - min(floor.since for floor in floors) < patience_s:
        return None
    return (
        "may be deaf: it has heard next to nothing since it started, "
        f"and its noise floor is {noise_db:.0f} dBFS; try `gr-rogue doctor` on its radio"
    )


def _overload(status: Status) -> str | None:
    samples = status.duration_s * (status.hop_rate or status.samp_rate)
    lost_share = status.lost_samples / max(1.0, status.lost_samples + samples)
    if status.clipped_share > _CLIPPED_SHARE:
        return f"is overloaded: {status.clipped_share:.0%} of its samples clip; lower its --gain"
    if lost_share > _LOST_SHARE:
        return f"is overloaded: it loses {lost_share:.0%} of its samples; lower its --rate"
    return None


def _timing_fault(timing: Timing) -> str | None:
    if timing.error_s:
        error = f"{format_seconds(abs(timing.error_s))} {'fast' if timing.error_s > 0 else 'slow'}"
        return f"has a bad clock: it is {error}, and its times are corrected"
    if timing.behind_s > 0:
        behind = format_seconds(timing.behind_s)
        return f"has a slow link or a bad clock: it is {behind} behind, so its reports are judged late"
    if timing.behind_s < 0:
        return f"may have a bad clock: it is {format_seconds(-timing.behind_s)} ahead, so its reports wait"
    return None


def _clock_fault(listener: Calibration) -> str | None:
    if listener.wild_clock:
        return "has a bad clock: its observations are stored, and are judged once its error is known"
    if abs(listener.clock_error_s) > _CLOCK_ERROR_S:
        return f"has a bad clock: it is off by {format_seconds(listener.clock_error_s)}"
    return None
