"""What follows from a tracker's progress: emitters and rows in the store, a model, and incidents."""

from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from gr_rogue.judging.channels import ChannelMemory, Channels
from gr_rogue.judging.health import Health, HealthMemory
from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.judge import Judge, JudgeMemory
from gr_rogue.records import Emitter, FeatureRow, Merge, Occupant, Progress, Rollcall, Status, Timing
from gr_rogue.site.learning_period import LearningPeriod
from gr_rogue.site.store import Store
from gr_rogue.site.store.state import SiteState
from gr_rogue.site.succession import Succession
from gr_rogue.tracking.tracker import Tracker

#: At most this many reports are replayed after a crash, or before a stretch that is worked out again.
CHECKPOINT_REPORTS = 100_000


class Memory(Struct):
    """All that a `Watch` needs to go on where another stopped."""

    #: The time of the latest event.
    clock: float = 0.0
    #: How many reports the tracker has been given.
    tracked: int = 0
    #: How many observations it has passed over.
    unused: int = 0
    learning: LearningPeriod = field(default_factory=LearningPeriod)
    judge: JudgeMemory = field(default_factory=JudgeMemory)
    health: HealthMemory = field(default_factory=HealthMemory)
    channels: ChannelMemory = field(default_factory=ChannelMemory)


class Watch:
    """Follows one tracker, inside its caller's transactions.

    Attributes
    ----------
    has_written : bool
        It has changed the store since the last `write`, so the transaction must end with one.
    """

    def __init__(
        self,
        store: Store,
        state: SiteState,
        tracker: Tracker,
        memory: Memory,
        incidents: Incidents,
        succession: Succession,
        timings: Mapping[str, Timing],
    ) -> None:
        self.tracker, self.memory, self.has_written = tracker, memory, False
        self._store, self._state, self._timings = store, state, timings
        self._assignments: tuple[list[int], list[int]] = [], []
        self._emitters: list[Emitter] = []
        self._checkpointed = max((it.tracked for it in store.checkpoints.all()[-1:]), default=0)
        self.follow(incidents, succession)

    def follow(self, incidents: Incidents, succession: Succession) -> None:
        """Go on with other incidents and models, as after a change by the operator."""
        self.incidents, self._succession = incidents, succession
        policy = succession.policy()
        self.judge = Judge(policy, incidents, self.memory.judge)
        self.health = Health(policy, incidents, self.memory.health, self._timings)
        self._channels = Channels(policy, incidents, self.memory.channels, self._state.learn_s)

    def recall_timings(self) -> None:
        """Have an alert for each clock that is wrong now, though its fault began before this watch did."""
        for listener, timing in self._timings.items():
            self.health.note_timing(listener, self.memory.clock, timing)

    def apply(self, progress: Progress) -> None:
        """Act on what the tracker has found. Only news is written at once."""
        self._assignments[0].extend(progress.keys.tolist())
        self._assignments[1].extend(progress.tracks.tolist())
        self._emitters += progress.emitters
        self.memory.unused += progress.unused
        rows: list[FeatureRow] = []
        for event in progress.events:
            self.memory.learning.has_statuses |= type(event) is Status
            is_new_term = self._pass_time(event.time)
            if rows and (is_new_term or not isinstance(event, FeatureRow)):
                self._judge_rows(rows)
                rows = []
            if is_new_term:
                self._begin_terms(event.time)
            if isinstance(event, FeatureRow):
                rows.append(event)
            else:
                self._handle(event)
        if rows:
            self._judge_rows(rows)

    def write(self) -> None:
        """Bring the store up to date."""
        self._write_emitters()
        self._store.save("memory", self.memory)
        self._state.clock, self._state.learned_s = self.memory.clock, self.memory.learning.learned_s
        self.has_written = False

    @property
    def is_due_a_checkpoint(self) -> bool:
        return self.memory.tracked >= self._checkpointed + CHECKPOINT_REPORTS

    def checkpoint(self) -> None:
        """Keep this moment, to resume from or to go back to."""
        self._write_emitters()
        self._checkpointed, self._state.flushes = self.memory.tracked, []
        self._store.checkpoints.add(
            self.tracker.watermark,
            self._state.last_id,
            self.memory.tracked,
            self.memory,
            self.tracker.snapshot(),
        )

    def _write_emitters(self) -> None:
        self._store.emitters.assign(*self._assignments)
        self._store.emitters.save(self._emitters)
        self._assignments, self._emitters, self.has_written = ([], []), [], True

    def _judge_rows(self, rows: list[FeatureRow]) -> None:
        findings = self.judge.score(rows)
        for row, finding in zip(rows, findings, strict=True):
            self.judge.judge(row, finding)
        self._store.rows.add(rows, findings)
        self.has_written = True

    def _handle(self, event: Merge | Occupant | Rollcall | Status) -> None:
        if isinstance(event, Status):
            (self._channels if event.sweep_s else self.judge).note_status(event)
            self.health.check_status(event)
        elif isinstance(event, Occupant):
            self._channels.judge(event)
            self.judge.note_heard(event.emitter, event.time)
        elif isinstance(event, Rollcall):
            self.health.check_rollcall(event)
            self.judge.note_rollcall(event)
            errors_s = {name: timing.error_s for name, timing in self._timings.items()}
            self._store.listeners.note_calibrations(
                [
                    replace(it, clock_error_s=it.clock_error_s + errors_s.get(it.listener, 0))
                    for it in event.listeners
                ]
            )
            self.has_written = True
        else:
            self._write_emitters()
            if ids := self._store.emitters.merge(event):
                self._store.emitters.hand_over(*ids)
                self.judge.merge(*ids, event.time, self._succession.policy())

    def _pass_time(self, time: float) -> bool:
        """Move the site's clock on, and tell whether a model's term has begun meanwhile."""
        memory, window_s = self.memory, self._state.window_s
        if time <= memory.clock:
            return False
        memory.clock = time
        if not self.judge.policy.is_learning:
            return self._succession.is_due(time)
        if memory.learning.follows_downtime(time, window_s):
            start = min(time, self._store.reports.first_observed(time - window_s))
        else:
            start = memory.learning.stretches.pop()[0]
        memory.learning.stretches.append((start, time))
        return self._end_of_learning() is not None or self._succession.is_due(time)

    def _end_of_learning(self) -> float | None:
        return self.memory.learning.end(self._state.learn_s) if self._succession.learns else None

    def _begin_terms(self, time: float) -> None:
        self._write_emitters()
        if (end := self._end_of_learning()) is not None:
            self._succession.end_learning(end, self.incidents)
        while self._succession.is_due(time):
            self._succession.begin_next(self.incidents)
        self.follow(self.incidents, self._succession)
