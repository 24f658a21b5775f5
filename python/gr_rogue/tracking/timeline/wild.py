"""Setting a listener aside from when `lags` finds its clock wrong until its reports come corrected."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import compress

import numpy as np
from msgspec import Struct

from gr_rogue.records import Calibration, Lag, Status
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.layout import OBSERVATION
from gr_rogue.tracking.tables import Table, blank, fill, pack, save, unpack
from gr_rogue.tracking.timeline import lags
from gr_rogue.tracking.vocabulary import Vocabulary


class _State(Struct):
    #: How many landmarks the ring has taken.
    landmarks: int = 0
    #: The lags that have yet to be taken, and the wild listeners for which one has been given.
    lags: list[Lag] = []
    told: list[int] = []
    #: The errors that listeners had when they lost step. Alignment may be fooled until the lag is found.
    agreed_errors_s: dict[int, float] = {}


class WildClocks:
    """Sets listeners aside while their clocks are too far off to be aligned.

    With `lags`, it alone writes their ``wild``, ``wild_at``, ``circle``, ``lost_at`` and ``last_landmark``.
    """

    def __init__(self, context: Context, names: Vocabulary) -> None:
        self._context, self._names = context, names
        self._tuned = context.tuned.clocks
        self._state = _State()
        self._landmarks = blank(OBSERVATION, lags.LANDMARKS)
        self._unused = 0

    @property
    def set_aside(self) -> Table:
        """Whether each listener's reports are passed over."""
        return self._context.listeners["wild"]

    def keep_landmarks(self, observations: Table) -> None:
        """Keep a few of these observations, to compare clocks by."""
        context, state = self._context, self._state
        state.landmarks = lags.keep_landmarks(
            observations, context.listeners, self._landmarks, state.landmarks, context.table
        )

    def watch(self, observations: Table) -> None:
        """Look at observations that have had their turn, and count those that matching passed over."""
        self.keep_landmarks(observations)
        self._unused += len(observations) - int(np.count_nonzero(observations["matched"]))

    def take_unused(self) -> int:
        """Return how many observations have been passed over since the last call."""
        unused, self._unused = self._unused, 0
        return unused

    @property
    def has_lags(self) -> bool:
        return bool(self._state.lags)

    def take_lags(self) -> list[Lag]:
        """Return the errors that have been found since the last call, each once."""
        found, self._state.lags = self._state.lags, []
        return found

    def sift(self, statuses: list[Status], table: Table) -> tuple[list[Status], Table]:
        """Leave out the statuses of the listeners that are set aside."""
        if not np.count_nonzero(self.set_aside):
            return statuses, table
        is_sound = ~self.set_aside[table["listener"]]
        return list(compress(statuses, is_sound)), table[is_sound]

    def note_lost(self, lost: Table, time: float) -> None:
        """Doubt the clocks of listeners that have lost step."""
        listeners = self._context.listeners
        for number in np.flatnonzero(lost).tolist():
            self._state.agreed_errors_s.setdefault(number, float(listeners["clock_error_s"][number]))
        listeners["lost_at"][lost], listeners["circle"][lost] = listeners["last_shared"][lost], -1

    def count_doubts(self) -> int:
        """Count the reasons to compare clocks, beyond the groups that are not aligned with each other."""
        listeners = self._context.listeners
        is_heard = listeners["last_heard"] > 0
        groups, circles = listeners["group"][is_heard].tolist(), listeners["circle"][is_heard].tolist()
        none_agree = len(circles) > 1 and max(circles) <= 0
        return len(set(zip(groups, circles, strict=True))) - len(set(groups)) + none_agree

    def hasten(self, rest: int) -> int:
        """Shorten a rest between attempts at alignment while a listener waits to be used again."""
        return min(rest, self._tuned.longest_rest) if self.set_aside.any() else rest

    def narrow(self, sample: Table) -> Table:
        """Leave out the observations from before a clock may have changed."""
        listeners = self._context.listeners
        if self.set_aside.any():
            start = bisect_left(sample["turn"], sample["turn"][-1] - self._tuned.memory_s)
            sample = sample[max(min(start, len(sample) - self._tuned.memory), 0) :]
        since = listeners["lost_at"][listeners["circle"] < 0].max(initial=-math.inf)
        return sample[bisect_left(sample["turn"], since) :]

    @contextmanager
    def checking(self, sample: Table) -> Iterator[None]:
        """Compare clocks before an alignment on `sample`, and review the errors that it finds."""
        listeners, context = self._context.listeners, self._context.table
        landmarks, groups = self._landmarks[: self._state.landmarks], listeners["group"].copy()
        agreed_at = np.where(listeners["circle"] < 0, listeners["lost_at"], listeners["last_shared"])
        # Clocks come first, since a period that nearly divides a lag would pass for alignment.
        disputes = lags.compare_clocks(sample, landmarks, listeners, context)
        errors_s, agreed_s = listeners["clock_error_s"], self._state.agreed_errors_s
        were_aligned = groups == groups[:, None]
        were_aligned[list(agreed_s)] = True
        for place, (sound, other, lag_s, *_) in enumerate(disputes):
            if were_aligned[other, sound]:
                # What they differed by while they agreed is the tracker's to correct.
                lag_s -= agreed_s.get(other, errors_s[other]) - agreed_s.get(sound, errors_s[sound])
                disputes[place] = disputes[place]._replace(lag_s=lag_s)
        yield
        for dispute in lags.review_alignment(listeners, sample["turn"][-1], context):
            step_s = errors_s[dispute.other] - agreed_s.get(dispute.other, math.nan)
            disputes.append(dispute._replace(lag_s=step_s) if abs(step_s) > 1 else dispute)
        for number in np.flatnonzero((listeners["circle"] > 0) & ~self.set_aside).tolist():
            agreed_s.pop(number, None)
        lags.tune_wild(listeners, disputes)
        self._state.told = [number for number in self._state.told if self.set_aside[number]]
        for dispute in disputes:
            if dispute.other not in self._state.told:
                has_agreed = were_aligned[dispute.other, dispute.sound]
                self._tell(dispute, agreed_at[dispute.other] if has_agreed else None, landmarks, sample)

    def _tell(self, dispute: lags.Dispute, agreed_at: float | None, *heard: Table) -> None:
        own = np.concatenate([it[it["listener"] == dispute.other] for it in heard])
        latest = int(own["key"].max(initial=0))
        first_key, last_key = dispute.keys or (latest, latest)
        after = own[(own["turn"] > (agreed_at or -math.inf)) | (own["key"] >= first_key)]
        if not len(after):
            return
        first = after[after["key"].argmin()]
        self._state.told.append(int(dispute.other))
        self._state.lags.append(
            Lag(
                listener=self._names.names[dispute.other] or "",
                peer=self._names.names[dispute.sound] or "",
                lag_s=float(dispute.lag_s),
                since=float(first["time"]),
                since_key=int(first["key"]) if agreed_at else 0,
                at_key=last_key,
                peer_key=dispute.sound_key if dispute.is_even else None,
            )
        )

    def mark(self, roll: dict[str, Calibration], time: float) -> None:
        """Mark the wild listeners in a rollcall, adding those that it lacks."""
        for name in filter(None, compress(self._names.names, self.set_aside)):
            known = roll.setdefault(name, Calibration(listener=name, last_heard=time))
            # It is talking, although at no time that can be believed.
            known.wild_clock, known.last_heard = True, time

    def snapshot(self) -> dict[str, Table]:
        """Return the whole state as arrays."""
        return {"wild_clocks": pack(self._state)} | save(landmarks=self._landmarks[: self._state.landmarks])

    def restore(self, snapshot: Mapping[str, Table]) -> None:
        """Take on the state that `snapshot` returned."""
        self._state = unpack(snapshot["wild_clocks"], _State)
        fill(self._landmarks[: self._state.landmarks], snapshot, "landmarks")
