"""Bringing a site's tracker back to where it was at the last commit."""

from bisect import bisect_right
from collections.abc import Collection
from itertools import compress

from gr_rogue.records import Report
from gr_rogue.site.store import Store
from gr_rogue.site.store.state import SiteState
from gr_rogue.tracking.timeline.revisions import Dated
from gr_rogue.tracking.tracker import Tracker


def replay(store: Store, state: SiteState, undated: Collection[int]) -> Tracker:
    """Restore the last checkpoint, and repeat all that has been tracked since. The `undated` ids were not."""
    checkpoint, flushes = next(reversed(store.checkpoints.all()), None), list(state.flushes)
    if checkpoint:
        tracker = Tracker.restore(store.checkpoints.tracks(checkpoint))
    else:
        tracker = Tracker(window_s=state.window_s)
    tracker.halts_at_lags = True

    def push(reports: list[Report], ids: list[int]) -> None:
        is_dated = [id not in undated for id in ids]
        late = tracker.push_dated(
            Dated(list(compress(reports, is_dated)), list(compress(ids, is_dated)))
        ).late
        if late:
            state.mark_stale(min(report.time for report in late))

    push([], [])
    for reports, ids in store.reports.as_they_came(checkpoint.last_id if checkpoint else 0, dated=True):
        while flushes and flushes[0] < ids[-1]:
            cut = bisect_right(ids, flushes.pop(0))
            push(reports[:cut], ids[:cut])
            tracker.flush()
            reports, ids = reports[cut:], ids[cut:]
        push(reports, ids)
    if flushes:
        tracker.flush()
    return tracker
