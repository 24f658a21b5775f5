"""The hub: reports in, alerts out, and everything kept in the site.

A commit holds some reports and all that followed from them. It comes at once when there is news, and
otherwise when enough reports have gathered in the inbox to be worth it. The aggregator's state is too large
to save as often, so after a crash the hub restores its last checkpoint and silently replays the reports
committed since. The aggregator is deterministic, so that leaves it where it was.
"""

import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gr_rogue.errors import InputError, RogueError, require_positive
from gr_rogue.formats.units import format_seconds
from gr_rogue.judging.health import SILENT_S
from gr_rogue.judging.incidents import Incidents
from gr_rogue.records import Alert, Report, Status
from gr_rogue.site.rework import Rework
from gr_rogue.site.store import Store
from gr_rogue.site.succession import Succession
from gr_rogue.site.watch import Memory, Watch
from gr_rogue.tracking.aggregator import Aggregator

_SWEEP_S = 3600.0
# A commit rewrites about fifteen pages, and a report adds about 200 bytes to the site. With one report for
# this many bytes of a page, a commit writes five times what it keeps.
_PAGE_BYTES_PER_REPORT = 64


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
        #: How many reports were dropped because the site had them already.
        self.duplicates = 0
        with ExitStack() as resources:
            self._store = resources.enter_context(Store(site, create=True))
            resources.enter_context(self._store.held())
            with self._store.writing():
                self._resume(learn_s, window_s)
                self._write()
            self._store.inbox.clear()
            self._resources = resources.pop_all()

    @property
    def is_learning(self) -> bool:
        return self._watch.judge.policy.is_learning

    def push(self, reports: Sequence[Report]) -> list[Alert]:
        """Store and process reports. Once they would survive a crash, return the new announcements."""
        with self._step():
            self._take(reports)
        return self._announcements()

    def flush(self) -> list[Alert]:
        """Process the reports that were waiting for others, because no more are coming for now."""
        with self._step():
            self._flush()
        return self._announcements()

    def idle(self, quiet_s: float) -> list[Alert]:
        """Tell a live hub that no report has come for `quiet_s` seconds of the wall clock."""
        with self._step():
            if quiet_s >= SILENT_S and not self._is_idle:
                self._is_idle = True
                self._flush()
                self._watch.health.all_fell_silent(self.state.clock + SILENT_S)
        return self._announcements()

    def close(self) -> None:
        """Release the site. Without a `flush` first, the next hub goes on as if this one had not stopped."""
        with self._mutex, self._resources:
            if self._is_usable and (self._waiting or self._checkpointed_id() < self.state.last_id):
                with self._step():
                    self._store_waiting()
                    self._watch.checkpoint()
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
        self._watch = Watch(store, state, self._replay(), store.load("memory", Memory), *self._read_policy())
        if self.is_learning and (end := self._watch.memory.learning.end(state.learn_s)) is not None:
            # Learning was shortened to less than the site has heard, so the rest is judged now.
            self._rework(end)
        self._take(waiting)

    def _replay(self) -> Aggregator:
        """Return the aggregator as it was at the last commit."""
        store, flushes = self._store, list(self.state.flushes)
        checkpoint = next(reversed(store.checkpoints.all()), None)
        if checkpoint:
            aggregator = Aggregator.restore(store.checkpoints.tracks(checkpoint))
        else:
            aggregator = Aggregator(window_s=self.state.window_s)
        for reports, ids in store.reports.as_they_came(checkpoint.last_id if checkpoint else 0):
            while flushes and flushes[0] < ids[-1]:
                cut = bisect_right(ids, flushes.pop(0))
                aggregator.push(reports[:cut], ids[:cut])
                aggregator.flush()
                reports, ids = reports[cut:], ids[cut:]
            aggregator.push(reports, ids)
        if flushes:
            aggregator.flush()
        return aggregator

    def _read_policy(self) -> tuple[Incidents, Succession]:
        choice = self._store.models.choice()
        self._revision = choice.revision
        succession = Succession(self._store, self.state, choice.terms, learns=not choice.terms)
        return Incidents(self._store.alerts.all()), succession

    @contextmanager
    def _step(self) -> Iterator[None]:
        with self._mutex:
            if not self._is_usable:
                raise RogueError(f"the hub of {self._store.folder} has stopped")
            # After a failure the aggregator is ahead of the database, and must not be saved.
            self._is_usable = False
            store, last_id, kept = self._store, self.state.last_id, len(self._waiting)
            with store.writing():
                if store.models.choice().revision != self._revision:
                    self._watch.follow(*self._read_policy())
                yield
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

    def _take(self, reports: Sequence[Report]) -> None:
        new = self._store.reports.admit(reports)
        self.duplicates += len(reports) - len(new)
        if not new:
            return
        self._is_idle = False
        first_id = self.state.last_id + len(self._waiting) - len(new) + 1
        watch = self._watch
        for status in [report for report in new if type(report) is Status]:
            watch.health.receive(status)
        watch.memory.tracked += len(new)
        progress = watch.aggregator.push(new, range(first_id, first_id + len(new)))
        self.state.unused += progress.unused
        is_worth_it = len(self._waiting) * _PAGE_BYTES_PER_REPORT >= self._store.page_bytes
        if is_worth_it or any(type(event) is not Status for event in progress.events):
            self._store_waiting()
        watch.apply(progress)
        if not self._waiting:
            watch.checkpoint(if_due=True)

    def _flush(self) -> None:
        self._store_waiting()
        progress = self._watch.aggregator.flush()
        self.state.unused += progress.unused
        self.state.flushes.append(self.state.last_id)
        self._watch.apply(progress)
        self._watch.has_written = True

    def _rework(self, since: float) -> None:
        self._store_waiting()
        self._watch.write()
        self._watch = Rework(
            store=self._store,
            state=self.state,
            incidents=self._watch.incidents,
            since=since,
            flushes=True,
        ).run()

    @property
    def _waiting(self) -> list[Report]:
        return self._store.reports.waiting

    def _store_waiting(self) -> None:
        self._store.add_waiting(self.state)

    def _write(self) -> None:
        self._store_waiting()
        self._watch.write()
        self._store.alerts.save(*self._watch.incidents.take())
        self._store.save("site", self.state)
        self._revision = self._store.models.choice().revision

    def _announcements(self) -> list[Alert]:
        with self._mutex, self._store.reading():
            announcements = self._store.alerts.announcements(self._announced)
            self._announced = announcements[-1][0] if announcements else self._announced
        return [alert for _, alert in announcements]

    def _sweep(self) -> None:
        if self._retention_s is None or self.is_learning:
            return
        clock = self._watch.memory.clock
        if clock - self._swept >= min(_SWEEP_S, self._retention_s / 10):
            self._swept = clock
            # Nothing that a replay would need may go.
            self._store_waiting()
            self._watch.checkpoint()
            self._store.forget_before(clock - self._retention_s, self.state)
