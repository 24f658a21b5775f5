"""The listeners whose clocks are wild: what `ordering` and `clocks` have found, and what follows from it."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import compress

import numpy as np
from msgspec import Struct

from gr_rogue.records import Calibration, Status
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.layout import CLOCK_REACH_S, OBSERVATION
from gr_rogue.tracking.tables import Table, blank, fill, pack, save, unpack
from gr_rogue.tracking.timeline import clocks
from gr_rogue.tracking.timeline.ordering import Sequencer
from gr_rogue.tracking.vocabulary import Vocabulary


class _State(Struct):
    #: How many landmarks the ring has taken.
    landmarks: int = 0
    #: The sequencer's findings whose time has come, by listener.
    wild: dict[str, bool] = {}


class WildClocks:
    """Sets listeners aside while their clocks are too far off to be aligned.

    With `clocks`, it alone writes their ``wild``, ``wild_at``, ``circle``, ``lost_at`` and ``last_landmark``.
    """

    def __init__(self, context: Context, sequencer: Sequencer, names: Vocabulary) -> None:
        self._context, self._sequencer, self._names = context, sequencer, names
        self._tuned = context.tuned.clocks
        self._state = _State()
        self._landmarks = blank(OBSERVATION, clocks.LANDMARKS)
        self._unused = 0

    @property
    def set_aside(self) -> Table:
        """Whether each listener's reports are passed over."""
        return self._context.listeners["wild"]

    def keep_landmarks(self, observations: Table) -> None:
        """Keep a few of these observations, to compare clocks by."""
        context, state = self._context, self._state
        state.landmarks = clocks.keep_landmarks(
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

    def sift(self, statuses: list[Status], table: Table) -> tuple[list[Status], Table]:
        """Leave out the statuses of the listeners that are set aside."""
        if not np.count_nonzero(self.set_aside):
            return statuses, table
        is_sound = ~self.set_aside[table["listener"]]
        return list(compress(statuses, is_sound)), table[is_sound]

    def forget_rewinds(self, time: float) -> None:
        """Forget the jumps of clocks that are too long ago to explain a loss of step."""
        rewinds = self._sequencer.rewinds
        rewinds[:] = [(at, name) for at, name in rewinds if at > time - self._tuned.rewind_memory_s]

    def note_lost(self, lost: Table, time: float) -> None:
        """Doubt the clocks of listeners that have lost step.

        One whose own times have just jumped back is wild without further proof, which would come only when
        the others had caught up.
        """
        listeners = self._context.listeners
        listeners["lost_at"][lost], listeners["circle"][lost] = listeners["last_shared"][lost], -1
        if rewound := {name for at, name in self._sequencer.rewinds if at <= time}:
            is_rewound = np.array([name in rewound for name in self._names.names])
            clocks.make_wild(listeners, lost & is_rewound, listeners["last_heard"].max())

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
        # Clocks come first, since a period that nearly divides a lag would pass for alignment.
        disputes = clocks.compare_clocks(sample, self._landmarks[: self._state.landmarks], listeners, context)
        yield
        clocks.review_alignment(listeners, sample["turn"][-1], context)
        clocks.tune_wild(listeners, disputes)

    def mark(self, roll: dict[str, Calibration], time: float) -> None:
        """Mark the wild listeners in a rollcall, adding those that it lacks."""
        findings, found = self._sequencer.findings, self._state.wild
        while findings and findings[0][0] <= time + CLOCK_REACH_S / 2:
            _, name, wild = findings.pop(0)
            found[name] = wild
        set_aside = filter(None, compress(self._names.names, self.set_aside))
        for name in [*compress(found, found.values()), *set_aside]:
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
