"""Keeping listeners aligned: when to look for their errors, and in which observations."""

import math
from bisect import bisect_left
from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from gr_rogue.tracking.context import Context
from gr_rogue.tracking.listeners import calibration
from gr_rogue.tracking.listeners.buffer import Buffer
from gr_rogue.tracking.tables import Table, pack, unpack, with_room
from gr_rogue.tracking.timeline.wild import WildClocks


class _State(Struct):
    """How eagerly listeners that stay unaligned are tried again."""

    troubles: int = 0
    rest: int = 0
    rested: int = 0


class Aligner:
    """Enrols listeners, aligns each before it is first used, and again when it loses step."""

    def __init__(self, context: Context, buffer: Buffer, wild: WildClocks) -> None:
        #: The turn of the first observation of a listener that `introduce` has yet to look at.
        self.newcomer_at = math.inf
        self._context, self._buffer, self._wild = context, buffer, wild
        self._tuned = context.tuned.alignment
        self._state = _State()

    def enrol(self, count: int, observations: Table) -> None:
        """Make sure of `count` listeners, and note those that are first heard in these observations."""
        known = len(self._context.listeners)
        listeners = self._context.listeners = with_room(self._context.listeners, count)
        if count > known:
            listeners["group"][known:] = range(known, count)
            listeners["spacing_s"][known:] = self._tuned.first_spacing_s
        for number in np.flatnonzero(listeners["first_heard"] == math.inf):
            turn = observations["turn"][observations["listener"] == number].min(initial=math.inf)
            listeners["first_heard"][number] = turn
            self.newcomer_at = min(self.newcomer_at, float(turn))

    def can_introduce(self, watermark: float) -> bool:
        """Tell whether enough has been heard since `newcomer_at`."""
        is_warm = watermark >= self.newcomer_at + self._tuned.warm_up_s
        return is_warm or len(self._buffer.waiting) >= self._tuned.warm_up_observations

    @property
    def carrier_error(self) -> float | None:
        """The error of one measurement of a carrier in units, if two listeners have been compared."""
        scatter = float(self._context.site["scatter"]["carrier_units"].min())
        return None if scatter == self._context.tuned.matching.first_scatter_units else scatter / math.sqrt(2)

    def introduce(self) -> Table:
        """Align new listeners from the observations that are still to be matched. Returns as `realign`."""
        listeners = self._context.listeners
        sample = self._buffer.waiting[: self._tuned.warm_up_observations]
        sample = sample[: bisect_left(sample["turn"], self.newcomer_at + self._tuned.warm_up_s)]
        self._wild.keep_landmarks(sample)
        changes = self._align(sample, self._wild.set_aside.copy())
        if not listeners["introduced"].any():
            calibration.centre_errors(listeners)
        listeners["introduced"] |= listeners["first_heard"] <= sample["turn"][len(sample) // 2]
        self._find_newcomer()
        return changes

    def _find_newcomer(self) -> None:
        listeners = self._context.listeners
        self.newcomer_at = float(listeners["first_heard"][~listeners["introduced"]].min(initial=math.inf))

    def realign(self, time: float) -> Table | None:
        """Try again for listeners that are unaligned or have lost step, ever less often while it fails.

        Returns the change in each listener's frequency error, if it tried.
        """
        state, listeners = self._state, self._context.listeners
        if len(listeners) == 1:
            return None
        lost = self._wild.set_aside.copy()
        calibration.add_lost(listeners, lost, self._context.table)
        self._wild.note_lost(lost, time)
        groups = set(listeners["group"][listeners["last_heard"] > 0].tolist())
        troubles = int(lost.sum()) + len(groups) - 1 + self._wild.count_doubts()
        # Listeners that move may come within each other's range at any time.
        if troubles > state.troubles or self._context.places["is_moving"].any():
            state.rest = 0
        state.troubles, state.rested = troubles, state.rested + 1
        if troubles <= 0 or state.rested < state.rest:
            return None
        state.rest, state.rested = self._wild.hasten(min(2 * state.rest + 1, self._tuned.longest_rest)), 0
        return self._align(self._wild.narrow(self._buffer.recent), lost)

    def _align(self, sample: Table, lost: Table) -> Table:
        """Return the change in each listener's frequency error."""
        errors = self._context.listeners["frequency_error"]
        before = errors.copy()
        if len(sample):
            with self._wild.checking(sample):
                calibration.align(sample, lost, self._context.listeners, self._context.table)
        return errors - before

    def snapshot(self) -> dict[str, Table]:
        """Return the whole state as arrays."""
        return {"aligner": pack(self._state)}

    def restore(self, snapshot: Mapping[str, Table]) -> None:
        """Take on the state that `snapshot` returned, after the context has."""
        self._state = unpack(snapshot["aligner"], _State)
        self._find_newcomer()
