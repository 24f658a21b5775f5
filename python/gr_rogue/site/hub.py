"""The hub: reports in, alerts out, and everything kept in the site.

A commit holds some reports and all that followed from them. It comes at once when there is news, and
otherwise when enough reports have gathered in the inbox to be worth it. The tracker's state is too large
to save as often, so after a crash the hub restores its last checkpoint and silently replays the reports
committed since. The tracker is deterministic, so that leaves it where it was.

Reports that come late, and clocks that prove wrong, make a stretch of the site's past stale. The hub then
works that stretch out again.
"""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import ValidationError, msgpack

from gr_rogue.errors import InputError, RogueError, require_positive
from gr_rogue.formats.causes import cause_of
from gr_rogue.formats.units import format_seconds
from gr_rogue.judging.health import SILENT_S
from gr_rogue.judging.incidents import Incidents
from gr_rogue.records import Alert, Observation, Progress, Report, Status
from gr_rogue.site.replay import replay
from gr_rogue.site.rework import Rework
from gr_rogue.site.store import Store
from gr_rogue.site.succession import Succession
from gr_rogue.site.timekeeping import Timekeeper
from gr_rogue.site.vigil import Vigil
from gr_rogue.site.watch import Memory, Watch
from gr_rogue.tracking.timeline.revisions import Dated, Revision

_SWEEP_S = 3600.0
# Retention counts a leap in the site's time only once this much has been heard after it.
_VOUCHING_S = 24 * 3600.0
# A commit rewrites about twenty pages, twice, and a report adds about 300 bytes to the site. With one report
# for this many bytes of a page, that overhead is no more than what is kept.
_PAGE_BYTES_PER_REPORT = 8
# A flow of late reports is judged when it ends, or else when it has brought this many.
_MOST_LATE = 250_000


def _in_plain_types(reports: Sequence[Report]) -> Sequence[Report]:
    """Replace NumPy's scalars, which the site could not save, with Python's."""
    try:
        msgpack.encode(list(reports))
    except TypeError:
        try:
            packed = msgpack.encode(list(reports), enc_hook=lambda value: value.item())
            return msgpack.decode(packed, type=list[Report])
        except (AttributeError, ValueError, ValidationError) as error:
            raise InputError(f"a report has a value that cannot be kept: {cause_of(error)}") from None
    return reports


class Hub:
    """Learns a site's traffic for `learn_s`, trains a model, and then judges by it.

    Parameters
    ----------
    site : Path or str
        The site's folder, which is made if need be. Only one hub at a time may hold it.
    learn_s, window_s : float, optional
        How long to learn, and the length of each of a feature row's twelve windows. A site remembers
        both; a new one takes 24 hours and 5 minutes. Only `rebuild` can change the window later.
    retention_s : float, optional
        Delete reports and feature rows once they are this old. By default nothing is deleted.
    """

    def __init__(
        self,
        site: Path | str,
        *,
        learn_s: float | None = None,
        window_s: float | None = None,
        retention_s: float | None = None,
    ) -> None:
        given = {"learn_s": learn_s, "window_s": window_s, "retention_s": retention_s}
        require_positive(**{name: value for name, value in given.items() if value is not None})
        self._mutex = threading.RLock()
        self._is_usable = True
        self._is_idle = False
        self._retention_s = retention_s
        self._swept = 0.0
        self._vigil = Vigil()
        #: Reports have come late since the last revision.
        self._is_late = False
        #: How many reports were dropped because the site had them already.
        self.duplicates = 0
        with ExitStack() as resources:
            self._store = resources.enter_context(Store(site, create=True))
            resources.enter_context(self._store.held())
            self._store.checkpoints.longest_gap_s = (retention_s or math.inf) / 4
            with self._store.writing():
                self._resume(learn_s, window_s)
                self._write()
            self._store.inbox.clear()
            self._resources = resources.pop_all()

    @property
    def is_learning(self) -> bool:
        return self._watch.judge.policy.is_learning

    def push(
        self, reports: Sequence[Report], *, now: float | None = None, are_plain: bool = False
    ) -> list[Alert]:
        """Store and process reports. Once they would survive a crash, return the new announcements.

        If they are live, `now` is the machine's time. Those that `are_plain` hold none of NumPy's
        scalars, as when they were decoded, and need no search for any.
        """
        reports = reports if are_plain else _in_plain_types(reports)
        with self._step(now):
            self._take(reports, now)
            if now is not None:
                self._keep_vigil(0.0, now)
        return self._announcements()

    def flush(self) -> list[Alert]:
        """Process the reports that were waiting for others, because no more are coming for now."""
        with self._step():
            self._flush()
        return self._announcements()

    def idle(self, quiet_s: float, *, now: float | None = None) -> list[Alert]:
        """Tell a live hub that no report has come for `quiet_s` seconds of the wall clock."""
        with self._step(now):
            if quiet_s >= SILENT_S and not self._is_idle:
                self._flush()
            self._keep_vigil(quiet_s, now)
        return self._announcements()

    def close(self) -> None:
        """Release the site. Without a `flush` first, the next hub goes on as if this one had not stopped."""
        with self._mutex, self._resources:
            if self._is_usable and (self._waiting or self._checkpointed_id() < self.state.last_id):
                with self._step():
                    self._checkpoint()
            self._is_usable = False

    def _checkpointed_id(self) -> int:
        return max((checkpoint.last_id for checkpoint in self._store.checkpoints.all()[-1:]), default=0)

    def _resume(self, learn_s: float | None, window_s: float | None) -> None:
        store = self._store
        state = self.state = store.state()
        waiting = [report for id, report in store.inbox.read() if id > state.last_id]
        if window_s not in (None, state.window_s) and (state.last_id or waiting):
            raise InputError(
                f"{store.folder} was made with --window {format_seconds(state.window_s)}: leave the flag out,"
                f" or change it with `rebuild {store.folder} --window`"
            )
        state.window_s, state.learn_s = window_s or state.window_s, learn_s or state.learn_s
        store.save("site", state)
        self._announced = store.alerts.last_announcement()
        self._keeper = Timekeeper(store, state)
        clocks = self._clocks = self._keeper.clocks
        tracker, memory = replay(store, state, clocks.held_keys()), store.load("memory", Memory)
        self._watch = Watch(store, state, tracker, memory, *self._read_policy(), self._keeper.timings)
        if self.is_learning and (end := memory.learning.end(state.learn_s)) is not None:
            # Learning was shortened to less than the site has heard, so the rest is judged now.
            state.mark_stale(end)
        self._is_idle = state.flushes[-1:] == [state.last_id]
        self._catch_up()
        self._watch.recall_timings()
        # The checkpoint of an earlier release is no place to go back to.
        if any(checkpoint.time == math.inf for checkpoint in store.checkpoints.all()[-1:]):
            self._watch.checkpoint()
        self._is_idle = False
        self._take(waiting, None)

    def _read_policy(self) -> tuple[Incidents, Succession]:
        choice = self._store.models.choice()
        self._revision = choice.revision
        succession = Succession(self._store, self.state, choice.terms, learns=not choice.terms)
        return Incidents(self._store.alerts.all()), succession

    @contextmanager
    def _step(self, now: float | None = None) -> Iterator[None]:
        with self._mutex:
            if not self._is_usable:
                raise RogueError(f"the hub of {self._store.folder} has stopped")
            # After a failure the tracker is ahead of the database, and must not be saved.
            self._is_usable = False
            store, last_id, kept = self._store, self.state.last_id, len(self._waiting)
            with store.writing():
                if store.models.choice().revision != self._revision:
                    self._watch.follow(*self._read_policy())
                is_in_step = now is not None and self._clocks.has_been_in_step
                self._watch.incidents.present = now if now and is_in_step else -math.inf
                yield
                if now is not None:
                    self._sweep()
                if (
                    is_due := self._watch.has_written
                    or self._watch.incidents.has_news
                    or self.state.last_id > last_id
                ):
                    self._write()
            if is_due:
                store.inbox.clear()
            else:
                store.inbox.append(enumerate(self._waiting[kept:], last_id + kept + 1))
            self._is_usable = True

    def _take(self, reports: Sequence[Report], now: float | None) -> None:
        new = self._store.reports.admit(reports)
        self.duplicates += len(reports) - len(new)
        if not new:
            return
        self._is_idle = False
        for status in [report for report in new if type(report) is Status]:
            self._watch.health.receive(status)
        latest = self._clocks.latest
        for step in self._keeper.date(new, now):
            if isinstance(step, Dated):
                self._track(step)
                continue
            self._revise(step)
            was_late, self._is_late = self._is_late, False
            is_due = not was_late and self._clocks.key >= self.state.rests_until_id
            self._catch_up(with_late=is_due or self.state.late >= _MOST_LATE)
            if self._watch.is_due_a_checkpoint:
                self._checkpoint()
            self._sweep()
        if self._clocks.latest != latest:
            self._watch.health.site_goes_on(self._clocks.latest)
            if now is not None:
                self._vigil.check_drift(self._clocks, self._watch.incidents, now)
        if len(self._waiting) * _PAGE_BYTES_PER_REPORT >= self._store.page_bytes:
            self._keeper.store_dated()

    def _track(self, dated: Dated) -> None:
        if dated.reports:
            self._watch.memory.tracked += len(dated.reports)
            self._apply(self._watch.tracker.push_dated(dated))

    def _apply(self, progress: Progress) -> None:
        if progress.late:
            self._is_late = True
            self.state.mark_stale(min(report.time for report in progress.late))
            self.state.late += sum(type(report) is Observation for report in progress.late)
        if any(type(event) is not Status for event in progress.events):
            self._keeper.store_dated()
        self._watch.apply(progress)

    def _revise(self, revision: Revision) -> None:
        self._keeper.note(revision)
        for change in revision.changes:
            self._watch.health.note_timing(*change)
        released = revision.dated()
        if revision.since < math.inf:
            # Nothing may be judged by times that are known to be wrong.
            self.state.mark_stale(min((report.time for report in released.reports), default=math.inf))
            self._rework()
        elif released.reports:
            self._track(released)
            # A replay would give them in another order.
            self._checkpoint()

    def _catch_up(self, *, with_late: bool = True) -> None:
        """Correct the clocks that shared bursts have shown to be wrong, and judge what came late."""
        if lags := self._watch.tracker.take_lags():
            revision = self._clocks.correct(lags)
            self._revise(revision)
            if revision.since == math.inf:
                # A replay would halt at the lags that were refused.
                self._checkpoint()
        if with_late and self.state.stale_since is not None:
            self._rework()

    def _keep_vigil(self, quiet_s: float, now: float | None) -> None:
        clocks, vigil = self._clocks, self._vigil
        is_stale = self.state.stale_since is not None or self._watch.tracker.has_lags
        if is_stale and vigil.allow_rework(quiet_s):
            self._catch_up()
            is_stale = False
        vigil.note(clocks, is_stale=is_stale)
        vigil.check(clocks, self._watch.health, quiet_s, now)

    def _flush(self) -> None:
        self._revise(self._keeper.flush())
        self._keeper.store_dated()
        self._is_idle = True
        while self.state.stale_since is None:
            self.state.flushes.append(self.state.last_id)
            self._apply(self._watch.tracker.flush())
            if not self._watch.tracker.has_lags:
                break
            self._catch_up()
        self._catch_up()
        self._sweep()
        self._watch.has_written = True

    def _rework(self) -> None:
        began = time.monotonic()
        self._keeper.store_dated()
        self._watch.write()
        rework = Rework(
            store=self._store,
            state=self.state,
            incidents=self._watch.incidents,
            keeper=self._keeper,
            since=self.state.stale_since or 0.0,
            flushes=self._is_idle,
        )
        self._watch = rework.run()
        self._vigil.rest_after(time.monotonic() - began)

    def _checkpoint(self) -> None:
        self._keeper.store_dated()
        self._watch.checkpoint()

    @property
    def _waiting(self) -> list[Report]:
        return self._store.reports.waiting

    def _write(self) -> None:
        self._keeper.save()
        self._watch.write()
        self._store.alerts.save(*self._watch.incidents.take())
        self.state.unused = self._watch.memory.unused + self.state.late + self._clocks.count_held()
        self._store.save("site", self.state)
        self._revision = self._store.models.choice().revision

    def _announcements(self) -> list[Alert]:
        with self._mutex, self._store.reading():
            announcements = self._store.alerts.announcements(self._announced)
            self._announced = announcements[-1][0] if announcements else self._announced
        return [alert for _, alert in announcements]

    def _sweep(self) -> None:
        if self._retention_s is None or self.is_learning or self.state.stale_since is not None:
            return
        clock = self._watch.memory.clock
        if abs(clock - self._swept) >= min(_SWEEP_S, self._retention_s / 10):
            self._swept = clock
            # Nothing that a replay would need may go.
            self._checkpoint()
            horizon = min(clock, self._clocks.established(_VOUCHING_S)) - self._retention_s
            last_id = min(self._clocks.held_keys(), default=self.state.last_id + 1) - 1
            self._store.forget_before(horizon, last_id, self.state)
