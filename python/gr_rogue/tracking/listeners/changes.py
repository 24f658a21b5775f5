"""Noticing that a listener's tuning, gain or place has changed, or that it is noisy, and making up for it."""

import math
from collections.abc import Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gr_rogue.records import Calibration, Change
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.identity import retuning
from gr_rogue.tracking.identity.table import TrackTable
from gr_rogue.tracking.layout import CRYSTAL_REACH
from gr_rogue.tracking.listeners.steps import Step, find_step
from gr_rogue.tracking.listeners.votes import VOTE, cast_votes, survey
from gr_rogue.tracking.tables import Table, pack, unpack


class _State(Struct):
    #: By listener: its latest change, whether a rollcall has told of that, and the rate of its junk.
    news: dict[int, Change] = {}
    untold: list[int] = []
    junk_per_s: dict[int, float] = {}


class Changes:
    """Keeps the model of each listener true, apart from its clock."""

    def __init__(self, context: Context, table: TrackTable) -> None:
        self._context, self._table = context, table
        self._tuned = context.tuned.steps
        self._state = _State()

    def examine(self, time: float, window_s: float) -> list[tuple[int, int]]:
        """Correct the listeners that have changed. Returns the slot of each double, after its emitter's."""
        context, tuned, tracks = self._context, self._tuned, self._table.tracks
        counts = np.zeros((len(context.listeners), 2), np.int64)
        survey(time, tracks, counts, context.table)
        self._note_moves(time)
        self._note_junk(time)
        doubles: list[tuple[int, int]] = []
        for listener, (regular, missing) in enumerate(counts.tolist()):
            if missing < max(min(tuned.fewest, regular), 2, tuned.missing_share * regular):
                continue
            votes = np.empty(regular * (tuned.doubles + 1) + 2, VOTE)
            # The survey has moved on the time by which emitters count as gone, so there are no more.
            votes = votes[: cast_votes(listener, time, tracks, votes, context.table)]
            if step := find_step(votes, tuned):
                self._correct(listener, step, votes[votes["double"] < 0], time, window_s)
                doubles += step.votes[["slot", "double"]].tolist()
        return doubles

    def note_alignment(self, time: float) -> None:
        """Take note of listeners that were further off than any crystal when they were first aligned."""
        listeners = self._context.listeners
        errors = listeners["frequency_error"]
        is_news = (listeners["last_shared"] == 0) & (abs(errors - listeners["known_error"]) > CRYSTAL_REACH)
        for listener in np.flatnonzero(is_news).tolist():
            listeners["known_error"][listener] = errors[listener]
            self._note(listener, time).mistuned_ppm = 1e6 * float(errors[listener])

    def _note(self, listener: int, time: float) -> Change:
        """Return the listener's present change, to be added to."""
        state = self._state
        state.untold = sorted({*state.untold, listener})
        earlier = state.news.get(listener, Change(time=time))
        # Rollcalls that were handed out keep what they said.
        change = state.news[listener] = replace(earlier, time=time)
        return change

    def _note_moves(self, time: float) -> None:
        moves_m = self._context.places["moved_m"]
        for listener in np.flatnonzero(moves_m).tolist():
            change = self._note(listener, time)
            change.has_moved, change.moved_m, moves_m[listener] = True, float(moves_m[listener]), 0

    def _note_junk(self, time: float) -> None:
        junk, tuned, rates = self._context.junk, self._context.tuned.junk, self._state.junk_per_s
        excess = junk["excess"] - tuned.usual_per_s * (time - junk["at"])
        self._context.listeners["noisy"] = excess > tuned.wary
        if rates or excess.max(initial=0) > tuned.noisy:
            # Only a flood that is still going on keeps the excess at its bound.
            is_lasting = (excess > tuned.most - tuned.stirring) & (time > junk["since"] + tuned.lasting_s)
            for listener in np.flatnonzero(is_lasting).tolist():
                span_s = junk["at"][listener] - junk["since"][listener]
                rates.setdefault(listener, float(junk["strays"][listener] / max(span_s, 1)))
            for listener in [it for it in rates if excess[it] < tuned.noisy / 2]:
                del rates[listener]

    def _correct(self, listener: int, step: Step, regulars: Table, time: float, window_s: float) -> None:
        model = self._context.listeners[listener]
        change = self._note(listener, time)
        if step.tuning:
            change.tuning_ppm += 1e6 * step.tuning
            self._retune(listener, step, regulars, math.floor(step.time / window_s))
            model["known_error"], model["unshared_run"] = model["frequency_error"], 0
        if step.has_moved:
            change.has_moved = True
            self._context.places["number"][listener] += 1
        change.gain_db += step.gain_db
        model["gain_db"] += step.gain_db
        tracks = self._table.tracks
        for slot, place in zip(*retuning.find_readings(self._table.used, listener), strict=True):
            reading = tracks[slot]["readings"]["at"][place]
            if step.gain_db:
                retuning.relevel(tracks[slot], reading, step.gain_db, step.time)
            if step.gain_db or step.has_moved:
                reading["power"]["run"] = 0
            if step.tuning:
                reading["carrier"]["run"], reading["latest_hz"] = 0, reading["carrier"]["usual"]
            self._table.refresh(slot)

    def _retune(self, listener: int, step: Step, regulars: Table, window: int) -> None:
        """Set the listeners' errors by the carriers that the emitters had before the step.

        The others' are set too, because alignment will have met the step halfway.
        """
        table, listeners = self._table, self._context.listeners
        readings = table.tracks["readings"]["at"]
        slots, places = retuning.find_readings(table.used, listener)
        is_old = readings["first"][slots, places] <= step.time
        readings["carrier"]["usual"][slots[is_old], places[is_old]] *= 1 + step.tuning
        is_sound = np.isfinite(regulars["tuning"]["sigma"]) & np.isin(regulars["slot"], slots[is_old])
        regulars = regulars[is_sound]
        theirs = readings[regulars["slot"]]
        true_hz = readings["true_hz"][regulars["slot"], regulars["reading"]]
        is_used = np.arange(theirs.shape[1]) < table.tracks["readings"]["count"][regulars["slot"], None]
        is_used &= theirs["first"] <= step.time
        errors = theirs["carrier"]["usual"] / true_hz[:, None] - 1
        for other in np.unique(theirs["listener"][is_used]).tolist():
            own = errors[is_used & (theirs["listener"] == other)]
            if other == listener or len(own) >= self._tuned.fewest:
                listeners["frequency_error"][other] = np.median(own)
        for slot, place in regulars[["slot", "reading"]].tolist():
            retuning.retune_old(
                table.tracks[slot], table.pages[slot], readings[slot, place], step.time, window
            )
        error = listeners["frequency_error"][listener]
        for slot, place in zip(slots.tolist(), places.tolist(), strict=True):
            if table.lives["first_seen"][slot] > step.time:
                retuning.retune_young(
                    table.tracks[slot], table.pages[slot], readings[slot, place], error, step.tuning
                )

    def mark(self, roll: dict[str, Calibration], names: list[str | None], time: float) -> None:
        """Add each listener's gain and news to a rollcall."""
        state = self._state
        for listener, change in list(state.news.items()):
            if listener not in state.untold and time > change.time + self._tuned.news_s:
                del state.news[listener]
        state.untold = []
        for listener, gain_db in enumerate(self._context.listeners["gain_db"].tolist()):
            if entry := roll.get(names[listener] or ""):
                entry.gain_db, entry.change = gain_db, state.news.get(listener)
                entry.junk_per_s = state.junk_per_s.get(listener)

    def snapshot(self) -> dict[str, Table]:
        """Return the whole state as arrays."""
        return {"changes": pack(self._state)}

    def restore(self, snapshot: Mapping[str, Table]) -> None:
        """Take on the state that `snapshot` returned, if it has any."""
        if "changes" in snapshot:
            self._state = unpack(snapshot["changes"], _State)
