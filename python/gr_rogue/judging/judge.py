"""From scores to incidents."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from gr_rogue.formats.units import format_hz
from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Policy
from gr_rogue.records import FEATURES, REJECTED, WINDOWS, Alert, FeatureRow, Finding, Status

_CARRIER = FEATURES.index("carrier_hz")
#: A row near the threshold opens an incident only when this many in a row agree.
_STRANGE_ROWS = 3
#: An incident closes after this many ordinary rows, or this long a silence.
_CALM_ROWS = WINDOWS
_GONE_S = 24 * 3600.0
#: By then the tracker has forgotten the emitter too.
_DOUBT_MEMORY_S = 90 * 86400.0


class _Doubt(Struct):
    #: A run of strange rows (positive) or of ordinary ones (negative), and the time of the last.
    run: int = 0
    time: float = 0.0


class JudgeMemory(Struct):
    """All that a `Judge` needs to go on where another stopped."""

    doubts: dict[str, _Doubt] = {}
    #: Bands that listeners have covered since the site was made.
    bands: set[tuple[float, float]] = set()


class Judge:
    """Scores feature rows, and keeps each emitter's incident in step with them."""

    def __init__(self, policy: Policy, incidents: Incidents, memory: JudgeMemory) -> None:
        self.policy, self._incidents, self._memory = policy, incidents, memory

    def note_band(self, status: Status) -> None:
        self._memory.bands.add(
            (status.center_hz - status.samp_rate / 2, status.center_hz + status.samp_rate / 2)
        )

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
        if not (
            policy.is_learning
            or row.emitter in policy.held
            or policy.excuses(row.emitter, row.values[_CARRIER])
        ):
            self._judge_row(row, finding)
        return self._incidents.by_emitter.get(row.emitter)

    def is_stranger(self, row: FeatureRow, finding: Finding) -> bool:
        """Tell whether an emitter is news merely for not having been learned, which goes by its family."""
        policy = self.policy
        if row.emitter in policy.members or policy.threshold is not None:
            return False
        return policy.model is None or not policy.model.expects_newcomers(
            policy.families.get(finding.family or "")
        )

    def is_odd(self, score: float | None) -> bool:
        """Tell whether the model finds a row unlike all that it learned."""
        policy = self.policy
        if policy.model is None or score is None:
            return True
        return score > (policy.model.threshold if policy.threshold is None else policy.threshold)

    def merge(self, absorbed: str, survivor: str, time: float, policy: Policy) -> None:
        """Follow a merge, and the `policy` that it leaves. A stranger that proves to be known is cleared."""
        strangers = {absorbed, survivor} - self.policy.members
        self.policy = policy
        for emitter in (absorbed, survivor):
            self._memory.doubts[emitter] = _Doubt(0, time)
            alert = self._incidents.by_emitter.get(emitter)
            if alert and emitter in strangers and survivor in policy.members - policy.rejected:
                self._incidents.withdraw(alert, time, f"proved to be {survivor}, which is known")
        del self._memory.doubts[absorbed]
        self._incidents.merge(absorbed, survivor, time)

    def pass_time(self, time: float) -> None:
        """Close the incidents of rogues that have fallen silent."""
        doubts = self._memory.doubts
        for emitter, alert in list(self._incidents.by_emitter.items()):
            last = doubts[emitter].time if emitter in doubts else 0.0
            if alert.kind == "rogue" and time - max(alert.updated + (alert.late_s or 0), last) > _GONE_S:
                self._incidents.close(alert, time)
        for emitter in [emitter for emitter, doubt in doubts.items() if time - doubt.time > _DOUBT_MEMORY_S]:
            del doubts[emitter]

    def _judge_row(self, row: FeatureRow, finding: Finding) -> None:
        alert = self._incidents.by_emitter.get(row.emitter)
        is_odd = self.is_odd(finding.score)
        is_strange = is_odd or self.is_stranger(row, finding) or row.emitter in self.policy.rejected
        if alert is None and not is_strange:
            self._memory.doubts.pop(row.emitter, None)
            return
        if alert is not None and alert.kind == "review":
            return
        doubt = self._memory.doubts.setdefault(row.emitter, _Doubt())
        doubt.run, doubt.time = max(doubt.run, 0) + 1 if is_strange else min(doubt.run, 0) - 1, row.time
        goes_by_score_alone = self.policy.threshold is not None
        if alert is None:
            if doubt.run >= _STRANGE_ROWS or goes_by_score_alone or self._is_plain(row, finding):
                self._open(row, finding)
        elif doubt.run <= -_CALM_ROWS or (goes_by_score_alone and not is_strange):
            self._incidents.close(alert, row.time)
        elif is_strange and _is_update_due(alert, row):
            self._incidents.update(
                alert,
                row.time,
                score=finding.score,
                reason=self._reason(row, finding),
                family=self._family(row, finding),
            )

    def _is_plain(self, row: FeatureRow, finding: Finding) -> bool:
        """Tell whether one row is evidence enough."""
        model = self.policy.model
        if model is None or finding.score is None:
            return True
        return finding.score > (model.threshold if self.is_stranger(row, finding) else model.far_threshold)

    def _family(self, row: FeatureRow, finding: Finding) -> str | None:
        return self.policy.family_of.get(row.emitter, finding.family)

    def _open(self, row: FeatureRow, finding: Finding) -> None:
        excuse, family = self._why_unlearned(row, finding), self._family(row, finding)
        reason = excuse or self._reason(row, finding)
        self._incidents.flag(
            row.emitter, "review" if excuse else "rogue", row.time, finding.score, reason, family
        )

    def _why_unlearned(self, row: FeatureRow, finding: Finding) -> str | None:
        """Say why the model had no chance to learn an emitter that may always have been there."""
        policy, carrier_hz = self.policy, row.values[_CARRIER]
        if row.emitter in policy.members or row.emitter in policy.rejected:
            return None
        if self.is_stranger(row, finding) and row.first_seen < policy.first_learned_until:
            return f"heard too seldom at {format_hz(carrier_hz)} while learning to be learned"
        is_covered_now = any(low <= carrier_hz <= high for low, high in self._memory.bands)
        if policy.bands and is_covered_now and not policy.bands_at(carrier_hz):
            return f"nothing was learned near {format_hz(carrier_hz)}: no listener covered it"
        return None

    def _reason(self, row: FeatureRow, finding: Finding) -> str:
        model, carrier_hz = self.policy.model, row.values[_CARRIER]
        if model is None:
            return f"transmits at {format_hz(carrier_hz)}, and nothing was heard while learning"
        if self.is_odd(finding.score):
            bands = self.policy.bands_at(carrier_hz)
            was_empty = bands and not any(band.emitters for band in bands)
            kin = f". It is like {finding.family}, which is not trusted" if finding.family else ""
            return (
                ("nothing was learned on this band: " if was_empty else "") + model.explain(row.values) + kin
            )
        if row.emitter in self.policy.rejected:
            return REJECTED
        alike = "".join(f", with habits like those of {known}" for known in model.nearest(row.values, 1))
        kin = f" in the small family {finding.family}" if finding.family else ""
        return f"a new transmitter at {format_hz(carrier_hz)}{alike}{kin}"


def _is_update_due(alert: Alert, row: FeatureRow) -> bool:
    # Each update waits twice as long as the last, so early ones bring the growing evidence and a
    # rogue that stays for weeks does not flood the outputs.
    return alert.state == "open" and row.time - alert.updated >= max(row.window_s, alert.updated - alert.time)
