"""A site's `Clocks`, kept in step with the reports that it has stored."""

from collections.abc import Iterator, Sequence

from gr_rogue.records import Report
from gr_rogue.site.store import Store
from gr_rogue.site.store.state import SiteState
from gr_rogue.tracking.timeline.clocks import Clocks
from gr_rogue.tracking.timeline.revisions import Dated, Revision


class Timekeeper:
    """Dates the reports that wait in a store, and stores each with its clock's error.

    It works inside its caller's transactions. Whatever it makes stale, it notes in the site's state.

    Attributes
    ----------
    timings : dict
        The clocks' timings as of the last revision that was noted. The clocks themselves run ahead of that.
    """

    def __init__(self, store: Store, state: SiteState) -> None:
        self._store, self._state = store, state
        self.clocks = store.load_packed("clocks", Clocks)
        if self.clocks.key < state.last_id:
            self._date_history()
        self.clocks.interrupt()
        self.timings = dict(self.clocks.timings)

    def date(self, new: Sequence[Report], now: float | None) -> Iterator[Dated | Revision]:
        """Date the last of the reports that wait. The caller must `note` each revision."""
        end = self._state.last_id + len(self._store.reports.waiting) + 1
        return self.clocks.date(new, range(end - len(new), end), now=now, recall=self._recall)

    def flush(self) -> Revision:
        return self.clocks.flush(recall=self._recall)

    def note(self, revision: Revision) -> None:
        """Correct the stored reports."""
        if revision.corrections or revision.released:
            self.store_dated()
        for correction in revision.corrections:
            self._store.reports.redate(*correction)
        self._state.mark_stale(revision.since)
        self.timings.clear()
        self.timings.update(self.clocks.timings)

    def store_dated(self) -> None:
        """Put into the database the waiting reports that the clocks have seen."""
        last_id = self._state.last_id
        if self.clocks.key > last_id:
            self._store.add_waiting(self._state, self.clocks.key - last_id)
            for correction in self.clocks.corrections(last_id):
                self._store.reports.redate(*correction)

    def save(self) -> None:
        self.store_dated()
        self._store.save_packed("clocks", self.clocks)

    def _recall(self, listener: str, start: float, end: float, before_id: int) -> list[tuple[float, float]]:
        self.store_dated()
        return self._store.reports.heard_by(listener, start, end, before_id)

    def _date_history(self) -> None:
        """Date the reports of a site from before clocks were corrected, and have the unused ones judged."""
        for reports, ids in self._store.reports.as_they_came(0):
            for _ in self.clocks.date(reports, ids, recall=self._recall):
                pass
        self.clocks.key = self._state.last_id
        for correction in self.clocks.corrections(0):
            self._store.reports.redate(*correction)
        if self._state.unused or any(self.clocks.corrections(0)):
            self._state.mark_stale(self._store.reports.first_in_doubt())
