"""Working a stretch of a site's past out again from its stored reports.

Two runs go from the last checkpoint before the stretch. A trial finds which new track is which old emitter,
so that ids, names and decisions stay with their transmitters. It begins anew if it finds a wrong clock. The
second run writes and judges.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain, compress

from gr_rogue.judging.health import FAULTS_ON_ARRIVAL
from gr_rogue.judging.incidents import Incidents
from gr_rogue.records import Alert, Progress
from gr_rogue.site.backdating import check_backdating
from gr_rogue.site.heirs import Estate, find_heirs
from gr_rogue.site.reconciling import reconcile
from gr_rogue.site.store import Store
from gr_rogue.site.store.checkpoints import Checkpoint
from gr_rogue.site.store.models import Term
from gr_rogue.site.store.state import SiteState
from gr_rogue.site.succession import UNTRAINED, Succession
from gr_rogue.site.timekeeping import Timekeeper
from gr_rogue.site.watch import Memory, Watch
from gr_rogue.tracking.timeline.revisions import Dated, Revision
from gr_rogue.tracking.tracker import Tracker

# A burst is reported when it ends, so one that began this long before a checkpoint may have come after it.
_LONGEST_BURST_S = 3600.0


@dataclass(kw_only=True)
class Rework:
    """One working out of all that follows `since`, inside the caller's transaction."""

    store: Store
    state: SiteState
    incidents: Incidents
    keeper: Timekeeper
    since: float
    #: No more reports are expected for now.
    flushes: bool
    #: The models' terms. The first is learned again if the stretch reaches into it. By default, the site's.
    terms: list[Term] | None = None
    #: Told the share of the work that is done.
    advance: Callable[[float], None] = field(default=lambda share: None)

    def run(self) -> Watch:
        """Do it, and return the watch that goes on from its end."""
        store, revisions = self.store, list[Revision]()
        first_track = store.emitters.last_track() + 1
        model = store.models.choice().model
        while True:
            checkpoint, count = self._find_checkpoint(), len(revisions)
            trial = self._restore(checkpoint, first_track)
            settled = {emitter.track: emitter.emitter for emitter in trial.emitters()}
            estate = find_heirs(store, self._try(trial, checkpoint, revisions), settled)
            if len(revisions) == count:
                break
            self.since = min(self.since, revisions[-1].since)

        memory = store.checkpoints.memory(checkpoint, Memory) if checkpoint else Memory()
        tracker = self._restore(checkpoint, first_track)
        tracker.label(estate.labels)
        cleared = self._undo(checkpoint, memory, estate, settled.values())
        store.emitters.save(tracker.emitters())
        fresh = Incidents(
            it for it in self.incidents.all() if it.state != "closed" and it.time <= memory.clock
        )
        succession = self._plan_terms(memory.clock, cleared)
        watch = Watch(store, self.state, tracker, memory, fresh, succession, self.keeper.timings)
        is_before, tracked = False, memory.tracked
        for dated in self._batches(checkpoint, done=0.4, share=0.6):
            was_before, is_before = is_before, bool(dated.reports) and dated.reports[-1].time < self.since
            if was_before and not is_before:
                # What made this stretch stale may well go on.
                watch.checkpoint()
            memory.tracked += len(dated.reports)
            watch.apply(tracker.push_dated(dated))
            if watch.is_due_a_checkpoint:
                watch.checkpoint()
        if self.flushes:
            watch.apply(tracker.flush())
        watch.write()
        succession.finish(fresh)
        watch.follow(self.incidents, succession)
        self._reconcile(fresh, watch)
        check_backdating(
            store,
            self.incidents,
            trusted_before=store.models.members(model),
            usual_pause_s=self.keeper.clocks.usual_pause_s(),
            now=watch.memory.clock,
        )
        for revision in revisions:
            for change in revision.changes:
                watch.health.note_timing(*change)
        # The trial has seen any lags, and the clocks have refused them.
        tracker.take_lags()
        tracker.halts_at_lags = True
        self.state.stale_since, self.state.late = None, 0
        self.state.rests_until_id = self.state.last_id + (memory.tracked - tracked) // 2
        watch.checkpoint()
        return watch

    def _find_checkpoint(self) -> Checkpoint | None:
        since = max(self.since, self.state.forgotten_before)
        return next((it for it in reversed(self.store.checkpoints.all()) if it.time <= since), None)

    def _restore(self, checkpoint: Checkpoint | None, first_track: int) -> Tracker:
        if checkpoint is None:
            return Tracker(window_s=self.state.window_s, first_track=first_track)
        tracker = Tracker.restore(self.store.checkpoints.tracks(checkpoint))
        tracker.rewind(window_s=self.state.window_s)
        tracker.number_from(first_track)
        return tracker

    def _batches(self, checkpoint: Checkpoint | None, *, done: float, share: float) -> Iterator[Dated]:
        """Yield the reports that the checkpoint has not taken."""
        start, last_id = (checkpoint.time, checkpoint.last_id) if checkpoint else (-math.inf, 0)
        count, undated = 0, self.keeper.clocks.held_keys()
        for reports, ids in self.store.reports.by_true_time(start - _LONGEST_BURST_S):
            if undated or reports[0].time < start:
                wanted = [
                    id not in undated and (it.time >= start or id > last_id)
                    for it, id in zip(reports, ids, strict=True)
                ]
                reports, ids = list(compress(reports, wanted)), list(compress(ids, wanted))
            yield Dated(reports, ids)
            count += len(ids)
            self.advance(done + share * min(count / max(self.state.last_id - last_id, 1), 1))

    def _try(
        self, tracker: Tracker, checkpoint: Checkpoint | None, revisions: list[Revision]
    ) -> Iterator[Progress]:
        """Track the stretch, or as far as a clock that must be corrected, which adds to `revisions`."""
        for dated in chain(self._batches(checkpoint, done=0.0, share=0.4), [None]):
            yield tracker.flush() if dated is None else tracker.push_dated(dated)
            revision = self.keeper.clocks.correct(tracker.take_lags())
            if revision.since < math.inf:
                self.keeper.note(revision)
                revisions.append(revision)
                return

    def _undo(
        self, checkpoint: Checkpoint | None, memory: Memory, estate: Estate, settled: Collection[str]
    ) -> set[str]:
        """Take the store back to the checkpoint. Return the emitters that are older than was thought."""
        store, start = self.store, max(checkpoint.time if checkpoint else 0.0, self.state.forgotten_before)
        old = {emitter.emitter: emitter for emitter in store.emitters.all()}
        store.checkpoints.undo(checkpoint)
        store.rows.undo(checkpoint.last_row if checkpoint else 0, self.state.forgotten_before)
        store.emitters.undo_merges(max(memory.clock, self.state.forgotten_before) or -math.inf)
        for absorbed, survivor in estate.merged.items():
            store.emitters.hand_over(absorbed, survivor)
            self.incidents.merge(absorbed, survivor, self.state.clock)
        for heir, member in estate.parted.items():
            store.models.share_membership(member, heir, estate.emitters[heir].first_seen)
        store.emitters.remove(
            {id for id, it in old.items() if it.last_seen >= start or id in estate.heard} - set(settled)
        )
        return {
            id
            for id, it in estate.emitters.items()
            if id in old and it.first_seen < old[id].first_seen - self.state.window_s
        }

    def _plan_terms(self, clock: float, cleared: set[str]) -> Succession:
        terms = self.store.models.choice().terms if self.terms is None else self.terms
        if terms and not terms[0].is_chosen:
            has_baseline = self.state.forgotten_before < terms[0].since - self.state.learn_s
            learns = terms[0].model == UNTRAINED or (self.since < terms[0].since and has_baseline)
        else:
            learns = not terms
        served = [] if learns else [term for term in terms if term.since < clock and term.model != UNTRAINED]
        coming = [term for term in terms if term not in served and (term.is_chosen or not learns)]
        return Succession(self.store, self.state, served, coming, learns=learns, cleared=cleared)

    def _reconcile(self, fresh: Incidents, watch: Watch) -> None:
        now, policy = watch.memory.clock, watch.judge.policy
        for emitter in {alert.emitter for alert in self.incidents.all() if alert.emitter}:
            if (present := self.store.emitters.present_id(emitter)) not in (None, emitter):
                self.incidents.merge(emitter, present or emitter, now)
        first_seen = {emitter.emitter: emitter.first_seen for emitter in self.store.emitters.all()}

        def is_in_question(alert: Alert) -> bool:
            if not alert.emitter:
                return alert.fault not in FAULTS_ON_ARRIVAL
            if alert.emitter not in first_seen:
                return True
            was_kept_out = (
                alert.emitter not in policy.members and first_seen[alert.emitter] <= policy.learned_until
            )
            return not was_kept_out and alert.emitter not in policy.rejected

        machine_time = self.incidents.present
        self.incidents.present = max(machine_time, self.keeper.clocks.latest)
        reconcile(self.incidents, fresh, since=self.since, now=now, is_in_question=is_in_question)
        self.incidents.present = machine_time
