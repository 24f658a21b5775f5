"""Making one track of two and two of one, together with their windows and their reports."""

import numpy as np

from gr_rogue.records import Merge
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.features import windows
from gr_rogue.tracking.features.reporting import Reporter
from gr_rogue.tracking.identity import kinship, splitting
from gr_rogue.tracking.identity.table import TrackTable


class Merger:
    """Carries out what a review, a tidying or a regrouping has decided."""

    def __init__(self, context: Context, table: TrackTable, reporter: Reporter) -> None:
        self._context, self._table, self._reporter = context.table, table, reporter

    def merge(self, one: int, other: int, time: float, window: int, *, is_double: bool = False) -> int:
        """Merge two tracks and return the survivor: one that is named, else confirmed, else the older.

        Of two names, the later is the one in use.
        """
        table = self._table
        lives = {slot: table.lives[slot] for slot in (one, other)}
        survivor, absorbed = sorted(
            lives, key=lambda it: (lives[it]["identity"] < 0, not lives[it]["confirmed"], lives[it]["number"])
        )
        if lives[absorbed]["identity"] >= 0:
            absorbed, survivor = sorted(lives, key=lambda it: lives[it]["number"])
        kept, lost = lives[survivor], lives[absorbed]
        is_news, is_sizeable = (
            lost["confirmed"] and not kept["confirmed"],
            min(kept["trains"], lost["trains"]) > 1,
        )
        self._reporter.describe_now(absorbed)
        windows.pour(table.pages, table.tracks, absorbed, survivor, window, self._context)
        if (
            kinship.merge(table.tracks[survivor], table.tracks[absorbed], is_double, self._context)
            and is_sizeable
        ):
            self.correct_gaps(survivor)
        if is_news:
            self._reporter.add_rows(np.array([survivor]), time, window)
        self.tell_of_merge(absorbed, survivor, time)
        table.free(absorbed)
        table.refresh(survivor)
        return survivor

    def tell_of_merge(self, absorbed: int, survivor: int, time: float) -> None:
        """Have the observations of one track count as another's."""
        lost, kept = self._table.lives["number"][[absorbed, survivor]].tolist()
        self._reporter.events.append(Merge(time=time, absorbed=lost, survivor=kept))

    def split(self, slot: int, intruder: int) -> None:
        """Give the trains in the bits of `intruder` a track of their own."""
        table = self._table
        copy, number = table.duplicate(slot)
        splitting.split(table.tracks[slot], table.tracks[copy], number, intruder, self._context)
        self.correct_gaps(slot)
        table.refresh(slot)
        table.refresh(copy)

    def correct_gaps(self, slot: int) -> None:
        """Bring a track's windows into line with the gaps in its history."""
        windows.correct_gaps(self._table.pages, self._table.tracks, slot)
