"""From scores to incidents."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from gr_rogue.formats.units import format_hz
from gr_rogue.records import FEATURES, WINDOWS, Alert, FeatureRow, Status
from gr_rogue.site.alerts import AlertBook
from gr_rogue.site.baseline import load_active_model
from gr_rogue.site.decisions import REJECTED
from gr_rogue.site.policy import Policy
from gr_rogue.site.store import Store

_CARRIER = FEATURES.index("carrier_hz")
#: A row near the threshold opens an incident only when this many in a row agree.
_STRANGE_ROWS = 3
#: An incident closes after this many ordinary rows, or this long a silence.
_CALM_ROWS = WINDOWS
_GONE_S = 24 * 3600.0


class _Memory(Struct):
    #: For each emitter in doubt, its run of strange rows (positive) or of ordinary ones (negative).
    runs: dict[str, int] = {}
    #: Bands that listeners have covered since the site was made.
    bands: set[tuple[float, float]] = set()


class Judge:
    """Scores feature rows with the site's model, and keeps each emitter's incident in step with them."""

    def __init__(self, store: Store, alerts: AlertBook) -> None:
        self._store = store
        self._alerts = alerts
        self._memory = store.load("judge", _Memory)
        self._model_number: int | None = -1
        self.reload()

    def reload(self) -> None:
        """Take up a change of policy."""
        self.policy = Policy(self._store)
        number = self.policy.entry.number if self.policy.entry else None
        if number != self._model_number:
            self._model, self._model_number = load_active_model(self._store), number

    def save(self) -> None:
        self._store.save("judge", self._memory)

    def note_band(self, status: Status) -> None:
        self._memory.bands.add(
            (status.center_hz - status.samp_rate / 2, status.center_hz + status.samp_rate / 2)
        )

    def judge(self, rows: Sequence[FeatureRow]) -> Sequence[float | None]:
        """Act on rows in order of time, and return their scores. While learning there are none."""
        scores: Sequence[float | None] = [None] * len(rows)
        if self.policy.entry is None or not rows:
            return scores
        if self._model is not None:
            # Rounding hides the last bits, which depend on how many rows are scored together.
            scores = self._model.score(np.array([row.values for row in rows])).astype(float).round(3).tolist()
        for row, score in zip(rows, scores, strict=True):
            if not self.policy.excuses(row.emitter, row.values[_CARRIER]):
                self._judge_row(row, score)
        return scores

    def merge(self, absorbed: str, survivor: str, time: float) -> None:
        """Follow a merge. A stranger that proves to be a known emitter is cleared."""
        was_stranger = {emitter: emitter not in self.policy.members for emitter in (absorbed, survivor)}
        self.reload()
        for emitter, stranger in was_stranger.items():
            self._memory.runs.pop(emitter, None)
            alert = self._alerts.by_emitter.get(emitter)
            if alert and stranger and survivor in self.policy.members - self.policy.rejected:
                self._alerts.update(
                    alert, time, state="closed", reason=f"proved to be {survivor}, which is known"
                )
        self._alerts.merge(absorbed, survivor, time)

    def close_departed(self, time: float) -> None:
        """Close the incidents of rogues that have fallen silent."""
        for emitter, alert in list(self._alerts.by_emitter.items()):
            if alert.kind == "rogue" and time - alert.updated > _GONE_S:
                last = self._store.scalar("SELECT max(time) FROM feature_rows WHERE emitter = ?", emitter)
                if time - (last or 0) > _GONE_S:
                    self._alerts.close(alert, time)

    def _judge_row(self, row: FeatureRow, score: float | None) -> None:
        alert = self._alerts.by_emitter.get(row.emitter)
        runs = self._memory.runs
        is_odd = self._model is None or (score or 0) > self._model.threshold
        is_strange = is_odd or self._is_stranger(row) or row.emitter in self.policy.rejected
        if alert is None and not is_strange:
            runs.pop(row.emitter, None)
            return
        if alert is not None and alert.kind == "review":
            return
        run = runs.get(row.emitter, 0)
        run = runs[row.emitter] = max(run, 0) + 1 if is_strange else min(run, 0) - 1
        if alert is None:
            if run >= _STRANGE_ROWS or self._is_plain(row, score):
                self._open(row, score, is_odd)
        elif run <= -_CALM_ROWS:
            self._alerts.close(alert, row.time)
        elif is_strange and _is_update_due(alert, row):
            self._alerts.update(alert, row.time, score=score, reason=self._reason(row, is_odd))

    def _is_stranger(self, row: FeatureRow) -> bool:
        return self.policy.small_site and row.emitter not in self.policy.members

    def _is_plain(self, row: FeatureRow, score: float | None) -> bool:
        """Tell whether one row is evidence enough."""
        if self._model is None or score is None:
            return True
        return score > (self._model.threshold if self._is_stranger(row) else self._model.far_threshold)

    def _open(self, row: FeatureRow, score: float | None, is_odd: bool) -> None:
        if excuse := self._why_unlearned(row):
            self._alerts.flag(row.emitter, "review", row.time, score, excuse)
        else:
            self._alerts.flag(row.emitter, "rogue", row.time, score, self._reason(row, is_odd))

    def _why_unlearned(self, row: FeatureRow) -> str | None:
        """Say why the model had no chance to learn an emitter that may always have been there."""
        policy, carrier_hz = self.policy, row.values[_CARRIER]
        if row.emitter in policy.members or row.emitter in policy.rejected:
            return None
        if policy.small_site and row.first_seen < policy.learned_until:
            return f"heard too seldom at {format_hz(carrier_hz)} while learning to be learned"
        is_covered_now = any(low <= carrier_hz <= high for low, high in self._memory.bands)
        if policy.bands and is_covered_now and not policy.bands_at(carrier_hz):
            return f"nothing was learned near {format_hz(carrier_hz)}: no listener covered it"
        return None

    def _reason(self, row: FeatureRow, is_odd: bool) -> str:
        carrier_hz = row.values[_CARRIER]
        if self._model is None:
            return f"transmits at {format_hz(carrier_hz)}, and nothing was heard while learning"
        if is_odd:
            bands = self.policy.bands_at(carrier_hz)
            was_empty = bands and not any(band.emitters for band in bands)
            return ("nothing was learned on this band: " if was_empty else "") + self._model.explain(
                row.values
            )
        if row.emitter in self.policy.rejected:
            return REJECTED
        alike = "".join(
            f", with habits like those of {known}" for known in self._model.nearest(row.values, 1)
        )
        return f"a new transmitter at {format_hz(carrier_hz)}{alike}"


def _is_update_due(alert: Alert, row: FeatureRow) -> bool:
    # Each update waits twice as long as the last, so early ones bring the growing evidence and a
    # rogue that stays for weeks does not flood the outputs.
    return alert.state == "open" and row.time - alert.updated >= max(row.window_s, alert.updated - alert.time)
