"""The hub: reports in, alerts out, and everything kept in the site.

Each batch is one transaction that holds its reports and all that followed from them. The aggregator's
state is too large to save as often, so after a crash the hub restores its last checkpoint and silently
replays the reports stored since. The aggregator is deterministic, so that leaves it where it was.
"""

import fcntl
import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from gr_rogue.errors import InputError, RogueError, require_positive
from gr_rogue.formats.units import format_seconds
from gr_rogue.records import Alert, FeatureRow, Merge, Progress, Report, Rollcall, Status
from gr_rogue.site import emitters
from gr_rogue.site.alerts import AlertBook, read_notices
from gr_rogue.site.baseline import adopt_model, fit_baseline, gather_baseline
from gr_rogue.site.health import SILENT_S, Health
from gr_rogue.site.judge import Judge
from gr_rogue.site.policy import read_choice
from gr_rogue.site.reports import add_reports, first_report_since, forget_before, replay_reports
from gr_rogue.site.state import SiteState
from gr_rogue.site.store import Store
from gr_rogue.tracking.aggregator import Aggregator

#: At most this many reports are replayed after a crash.
_CHECKPOINT_REPORTS = 250_000
_SWEEP_S = 3600.0


class Hub:
    """Learns a site's traffic for `learn_s`, trains a model, and then judges by it.

    Parameters
    ----------
    site : Path or str
        The site's folder, which is made if need be. Only one hub at a time may hold it.
    learn_s, window_s : float, optional
        How long to learn, and the length of each of a feature row's twelve windows. A site remembers
        both; a new one takes 24 hours and 5 minutes. The window cannot change later.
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
            self._hold_site(resources)
            with self._store.transaction():
                self._resume(learn_s, window_s)
            self._resources = resources.pop_all()

    @property
    def is_learning(self) -> bool:
        return self._judge.policy.entry is None

    def push(self, reports: Sequence[Report]) -> list[Alert]:
        """Store and process reports. Return, once all is committed, the alerts announced meanwhile."""
        with self._step():
            new, ids = add_reports(self._store, reports, self.state.last_id + 1)
            self.duplicates += len(reports) - len(new)
            if new:
                self._is_idle = False
                statuses = [report for report in new if type(report) is Status]
                self.state.last_id = int(ids[-1])
                self.state.observations += len(new) - len(statuses)
                for status in statuses:
                    self._health.receive(status)
                self._apply(self._aggregator.push(new, ids))
            if self.state.last_id - self.state.checkpoint_id >= _CHECKPOINT_REPORTS:
                self._checkpoint()
        return self._announcements()

    def flush(self) -> list[Alert]:
        """Process the reports that were waiting for others, because no more are coming for now."""
        with self._step():
            self._flush()
        return self._announcements()

    def idle(self, quiet_s: float) -> list[Alert]:
        """Tell a live hub that no report has come for `quiet_s` seconds of the wall clock."""
        if quiet_s >= SILENT_S and not self._is_idle:
            with self._step():
                self._is_idle = True
                self._flush()
                self._health.all_fell_silent(self.state.clock + SILENT_S)
        return self._announcements()

    def close(self) -> None:
        """Release the site. Without a `flush` first, the next hub goes on as if this one had not stopped."""
        with self._mutex, self._resources:
            if self._is_usable and self.state.checkpoint_id < self.state.last_id:
                with self._step():
                    self._checkpoint()
            self._is_usable = False

    def _hold_site(self, resources: ExitStack) -> None:
        lock = resources.enter_context((self._store.folder / "hub.lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RogueError(f"another hub is running on {self._store.folder}") from None

    def _resume(self, learn_s: float | None, window_s: float | None) -> None:
        state = self.state = SiteState.of(self._store)
        if window_s not in (None, state.window_s) and state.last_id:
            raise InputError(
                f"{self._store.folder} was made with --window {format_seconds(state.window_s)}:"
                " leave the flag out, or name a new site"
            )
        state.window_s, state.learn_s = window_s or state.window_s, learn_s or state.learn_s
        self._announced = self._store.scalar("SELECT ifnull(max(number), 0) FROM notices")
        self._alerts = AlertBook(self._store)
        self._health = Health(self._store, self._alerts)
        state.save(self._store)
        self._judge = Judge(self._store, self._alerts)
        self._aggregator = self._restore_aggregator()
        for reports, ids in replay_reports(self._store, state.checkpoint_id):
            self._aggregator.push(reports, ids)
        if self.is_learning and (end := state.end_of_learning()) is not None:
            # Learning was shortened to less than the site has heard, so the rest is judged now.
            self._train(end)
            emitters.rescore_rows(self._store, end, self._judge.judge)
            self._judge.save()

    def _restore_aggregator(self) -> Aggregator:
        checkpoint = self._store.scalar("SELECT value FROM state WHERE key = 'aggregator'")
        if checkpoint is None or not self.state.last_id:
            return Aggregator(window_s=self.state.window_s)
        with np.load(io.BytesIO(checkpoint)) as arrays:
            return Aggregator.restore(dict(arrays))

    def _checkpoint(self) -> None:
        arrays = io.BytesIO()
        np.savez(arrays, **self._aggregator.snapshot())  # type: ignore[arg-type]
        self._store.execute("REPLACE INTO state VALUES ('aggregator', ?)", (arrays.getbuffer(),))
        self.state.checkpoint_id = self.state.last_id

    @contextmanager
    def _step(self) -> Iterator[None]:
        with self._mutex:
            if not self._is_usable:
                raise RogueError(f"the hub of {self._store.folder} has stopped")
            # After a failure the aggregator is ahead of the database, and must not be saved.
            self._is_usable = False
            with self._store.transaction():
                if read_choice(self._store).revision != self._judge.policy.revision:
                    self._reload_policy()
                yield
                self._sweep()
                self._judge.save()
                self._health.save()
                self.state.save(self._store)
            self._is_usable = True

    def _reload_policy(self) -> None:
        self._alerts.reload()
        self._judge.reload()

    def _announcements(self) -> list[Alert]:
        with self._mutex, self._store.explaining_failures():
            notices = read_notices(self._store, self._announced)
            self._announced = notices[-1][0] if notices else self._announced
        return [alert for _, alert in notices]

    def _flush(self) -> None:
        self._apply(self._aggregator.flush())
        # A replay would not know of the flush.
        self._checkpoint()

    def _apply(self, progress: Progress) -> None:
        self.state.unused += progress.unused
        emitters.save_assignments(self._store, progress.keys, progress.tracks)
        emitters.save_emitters(self._store, progress.emitters)
        rows: list[FeatureRow] = []
        for event in progress.events:
            end = self._pass_time(event.time)
            if rows and (end is not None or not isinstance(event, FeatureRow)):
                emitters.save_rows(self._store, rows, self._judge.judge(rows))
                rows = []
            if end is not None:
                self._train(end)
            if isinstance(event, FeatureRow):
                rows.append(event)
            else:
                self._handle(event)
        emitters.save_rows(self._store, rows, self._judge.judge(rows))

    def _handle(self, event: Merge | Rollcall | Status) -> None:
        if isinstance(event, Status):
            self.state.has_statuses = True
            self._judge.note_band(event)
            self._health.check_status(event)
        elif isinstance(event, Rollcall):
            self._health.check_rollcall(event)
            self._judge.close_departed(event.time)
        elif names := emitters.apply_merge(self._store, event):
            self._judge.merge(*names, event.time)

    def _pass_time(self, time: float) -> float | None:
        """Move the site's clock on. Return the end of learning if this is the first event after it."""
        state = self.state
        if time <= state.clock:
            return None
        state.clock = time
        if not self.is_learning:
            return None
        if state.follows_downtime(time):
            start = min(time, first_report_since(self._store, time - state.window_s))
        else:
            start = state.stretches.pop()[0]
        state.stretches.append((start, time))
        return state.end_of_learning() if state.learned_s > state.learn_s else None

    def _train(self, end: float) -> None:
        baseline = gather_baseline(self._store, self.state, end)
        adopt_model(self._store, baseline, fit_baseline(baseline))
        self._reload_policy()

    def _sweep(self) -> None:
        if self._retention_s is None or self.is_learning:
            return
        if self.state.clock - self._swept >= min(_SWEEP_S, self._retention_s / 10):
            self._swept = self.state.clock
            # Nothing that a replay would need may go.
            self._checkpoint()
            forget_before(self._store, self.state.clock - self._retention_s)
