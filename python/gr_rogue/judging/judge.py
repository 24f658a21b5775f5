"""From feature rows to incidents."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field

from gr_rogue.judging.absence import Absence, AbsenceMemory
from gr_rogue.judging.changes import tell_of_powers
from gr_rogue.judging.concerns import Concern, ConcernMemory, Concerns
from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.newcomers import NewcomerMemory, Newcomers
from gr_rogue.judging.policy import Policy
from gr_rogue.records import FEATURES, WINDOWS, Alert, FeatureRow, Finding, Rollcall, Status

_CARRIER = FEATURES.index("carrier_hz")
#: An incident closes after this many ordinary rows, or this long a silence.
_CALM_ROWS = WINDOWS
#: A clone may send far less often than the emitter that it copies.
_CALM_ROWS_OF_A_CLONE = 24 * WINDOWS
_GONE_S = 24 * 3600.0
#: By then the tracker has forgotten the emitter too.
_DOUBT_MEMORY_S = 90 * 86400.0


class _Doubt(Struct):
    #: A run of strange rows (positive) or of ordinary ones (negative), and the time of the last.
    run: int = 0
    time: float = 0.0


class JudgeMemory(ConcernMemory, Struct):
    """All that a `Judge` needs to go on where another stopped."""

    doubts: dict[str, _Doubt] = {}
    #: The newcomers of whose arrival notice has been given.
    announced: set[str] = set()
    newcomers: NewcomerMemory = field(default_factory=NewcomerMemory)
    absence: AbsenceMemory = field(default_factory=AbsenceMemory)


class Judge:
    """Scores feature rows, and keeps each emitter's incident in step with them."""

    def __init__(self, policy: Policy, incidents: Incidents, memory: JudgeMemory) -> None:
        self._incidents, self._memory = incidents, memory
        self._follow(policy)

    def _follow(self, policy: Policy) -> None:
        self.policy = policy
        self._newcomers = Newcomers(policy, self._memory.newcomers, self.note_heard)
        self._concerns = Concerns(policy, self._newcomers, self._memory)
        self._absence = Absence(policy, self._incidents, self._memory.absence)
        self.is_odd = self._concerns.is_odd

    def note_status(self, status: Status) -> None:
        self._memory.bands.add(
            (status.center_hz - status.samp_rate / 2, status.center_hz + status.samp_rate / 2)
        )
        self._absence.note_status(status)

    def note_rollcall(self, rollcall: Rollcall) -> None:
        self._absence.check(rollcall)
        self._concerns.note_listeners(rollcall)
        tell_of_powers(self._incidents, self._concerns.count_shaken(rollcall.time), rollcall.time)
        self.pass_time(rollcall.time)

    def note_heard(self, emitter: str, time: float) -> None:
        """Keep open the incident of an emitter that has no rows, or whose like is heard."""
        if emitter in self._incidents.by_emitter:
            self._memory.doubts.setdefault(emitter, _Doubt()).time = time

    def score(self, rows: Sequence[FeatureRow]) -> list[Finding]:
        """Return what the model makes of each row: nothing while learning, or if nothing was learned."""
        if self.policy.model is None or not rows:
            return [Finding()] * len(rows)
        scores, families = self.policy.model.place(np.array([row.values for row in rows]))
        # Rounding hides the paper's last bits, which depend on how many rows are scored together.
        pairs = zip(scores.astype(float).round(3).tolist(), families, strict=True)
        return [Finding(score, family.id if family else None) for score, family in pairs]

    def judge(self, row: FeatureRow, finding: Finding) -> Alert | None:
        """Act on the next row in order of time. Return its emitter's incident, unless that is closed."""
        policy = self.policy
        self._absence.note_row(row)
        if policy.is_learning or policy.ignores(row.values[_CARRIER]):
            self._newcomers.watch(row)
        elif row.emitter not in policy.held:
            self._weigh(row, finding, self._concerns.find(row, finding))
        return self._incidents.by_emitter.get(row.emitter)

    def merge(self, absorbed: str, survivor: str, time: float, policy: Policy) -> None:
        """Follow a merge, and the `policy` that it leaves. A stranger that proves to be known is cleared."""
        strangers = {absorbed, survivor} - self.policy.members
        self._follow(policy)
        self._newcomers.merge(absorbed, survivor)
        for emitter in (absorbed, survivor):
            self._memory.doubts[emitter] = _Doubt(0, time)
            alert = self._incidents.by_emitter.get(emitter)
            if alert and emitter in strangers and survivor in policy.members - policy.rejected:
                self._incidents.withdraw(alert, time, "taken for a newcomer, but it proved to be known")
        del self._memory.doubts[absorbed]
        self._incidents.merge(absorbed, survivor, time)

    def pass_time(self, time: float) -> None:
        """Close the incidents of rogues that have fallen silent, and notices that are no longer news."""
        doubts = self._memory.doubts
        for emitter, alert in list(self._incidents.by_emitter.items()):
            last = doubts[emitter].time if emitter in doubts and alert.kind == "rogue" else 0.0
            can_lapse = alert.kind != "review" and alert.cause != "missing"
            if can_lapse and time - max(alert.updated + (alert.late_s or 0), last) > _GONE_S:
                why = "it has been silent for a day" if alert.kind == "rogue" else "it is a day old"
                self._incidents.close(alert, time, why)
        for emitter in [emitter for emitter, doubt in doubts.items() if time - doubt.time > _DOUBT_MEMORY_S]:
            del doubts[emitter]
        self._newcomers.pass_time(time, self._incidents.by_emitter)
        self._concerns.pass_time(time)

    def _weigh(self, row: FeatureRow, finding: Finding, concern: Concern | None) -> None:
        alert = self._incidents.by_emitter.get(row.emitter)
        if concern is None and row.is_vague:
            self._memory.announced.discard(row.emitter)  # The next to stay on its track is news again.
        if concern and concern.kind == "notice":
            self._give_notice(row, finding, concern, alert)
            concern = None
        if alert and alert.kind == "review":
            return
        alert = alert if alert and alert.kind == "rogue" else None
        if alert is None and concern is None:
            self._memory.doubts.pop(row.emitter, None)
            return
        doubt = self._memory.doubts.setdefault(row.emitter, _Doubt())
        doubt.run, doubt.time = max(doubt.run, 0) + 1 if concern else min(doubt.run, 0) - 1, row.time
        if alert and not concern:
            calm_rows = _CALM_ROWS_OF_A_CLONE if alert.cause == "cloned" else _CALM_ROWS
            if doubt.run <= -calm_rows or self.policy.threshold is not None:
                self._incidents.close(alert, row.time, "it behaves in an ordinary way again")
        elif concern and not alert:
            if doubt.run >= concern.rows:
                self._open(row, finding, concern)
        elif alert and concern and _is_update_due(alert, concern, row):
            reason, family = self._concerns.explain(row, finding, concern), self._family(row, finding)
            self._incidents.update(
                alert, row.time, score=finding.score, reason=reason, family=family, cause=concern.cause
            )

    def _give_notice(self, row: FeatureRow, finding: Finding, concern: Concern, alert: Alert | None) -> None:
        """An emitter's arrival is told once."""
        if row.emitter not in self._memory.announced:
            self._memory.announced.add(row.emitter)
            if alert is None:
                self._open(row, finding, concern)

    def _family(self, row: FeatureRow, finding: Finding) -> str | None:
        return self.policy.family_of.get(row.emitter, finding.family)

    def _open(self, row: FeatureRow, finding: Finding, concern: Concern) -> None:
        reason, family = self._concerns.explain(row, finding, concern), self._family(row, finding)
        self._incidents.flag(
            row.emitter, concern.kind, row.time, finding.score, reason, family, cause=concern.cause
        )
        if concern.cause == "strange" or row.is_vague:
            self._newcomers.note_flagged(row)


def _is_update_due(alert: Alert, concern: Concern, row: FeatureRow) -> bool:
    if concern.cause == "rejected" or (alert.cause, concern.cause) == ("cloned", "changed"):
        return False  # Neither adds to the evidence that the alert has.
    # Each update waits twice as long as the last, so early ones bring the growing evidence and a
    # rogue that stays for weeks does not flood the outputs.
    return alert.state == "open" and row.time - alert.updated >= max(row.window_s, alert.updated - alert.time)
