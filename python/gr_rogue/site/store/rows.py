"""Feature rows and their scores. Each row names its layout, so that releases may add columns."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from gr_rogue.records import FEATURES, WINDOWS, FeatureRow, Finding, Haunt
from gr_rogue.site.store.database import EACH, Part, as_json
from gr_rogue.site.store.state import SiteState

_VALUE = np.dtype("<f8")
_COLUMNS = (
    *("emitter", "time", "first_seen", "partial", "last_seen", "model", "is_vague", "period_s"),
    *("has_two_schedules", "haunt", "power_db", "features", "layout", "score", "family"),
)
_LEVELS = msgspec.json.Decoder(dict[str, tuple[float, float]])


class ScoredRow(NamedTuple):
    row: FeatureRow
    #: ``None`` if it was not judged.
    score: float | None


class Rows(Part):
    """Ids rise in the order in which the rows were made."""

    def add(self, rows: Sequence[FeatureRow], findings: Sequence[Finding]) -> None:
        self._database.insert(
            "feature_rows",
            _COLUMNS,
            [
                (
                    it.emitter,
                    it.time,
                    it.first_seen,
                    int(it.partial),
                    it.last_seen,
                    it.model,
                    int(it.is_vague),
                    it.period_s,
                    int(it.has_two_schedules),
                    it.haunt and as_json(it.haunt),
                    as_json(it.power_db),
                    _packed(it),
                    self._layout,
                    found.score,
                    found.family,
                )
                for it, found in zip(rows, findings, strict=True)
            ],
        )

    @cached_property
    def _layout(self) -> int:
        self._database.execute("INSERT OR IGNORE INTO layouts (features) VALUES (?)", (as_json(FEATURES),))
        return self._database.scalar("SELECT layout FROM layouts WHERE features = ?", as_json(FEATURES))

    def all(self) -> Iterator[ScoredRow]:
        return self._select("ORDER BY id")

    def get(self, ids: Sequence[int]) -> list[ScoredRow]:
        """Return some rows, oldest first."""
        return list(self._select(f"WHERE id IN {EACH} ORDER BY time, id", as_json(ids)))

    def _select(self, clause: str, *parameters: Any) -> Iterator[ScoredRow]:
        window_s = self._database.load("site", SiteState).window_s
        places = {
            layout: _places(tuple(msgspec.json.decode(features)))
            for layout, features in self._database.execute(
                "SELECT * FROM layouts WHERE features != ?", (as_json(FEATURES),)
            )
        }
        rows = self._database.execute(f"SELECT {', '.join(_COLUMNS)} FROM feature_rows {clause}", parameters)
        for emitter, time, first_seen, partial, last_seen, model, is_vague, period_s, *rest in rows:
            has_two_schedules, haunt, levels, packed, layout, score, _ = rest
            values = np.frombuffer(packed, _VALUE)
            if layout in places:
                values = np.append(values, np.nan)[places[layout]]
            row = FeatureRow(
                emitter=emitter,
                time=time,
                first_seen=first_seen,
                window_s=window_s,
                values=values,
                partial=bool(partial),
                last_seen=last_seen,
                model=model,
                is_vague=bool(is_vague),
                period_s=period_s,
                has_two_schedules=bool(has_two_schedules),
                haunt=haunt and msgspec.json.decode(haunt, type=Haunt),
                power_db=_LEVELS.decode(levels or "{}"),
            )
            yield ScoredRow(row, score)

    def ids_of(self, emitter: str) -> list[int]:
        """Return an emitter's rows, oldest first."""
        return self._database.column(
            "SELECT id FROM feature_rows WHERE emitter = ? ORDER BY time, id", emitter
        )

    def latest_of(
        self, emitter: str, count: int, *, start: float = -np.inf, end: float
    ) -> list[tuple[int, float]]:
        """Return the id and time of an emitter's last rows between two times, newest first."""
        query = """SELECT id, time FROM feature_rows WHERE emitter = ? AND time > ? AND time <= ?
            ORDER BY time DESC, id DESC LIMIT ?"""
        return list(self._database.execute(query, (emitter, start, end, count)))

    def times_heard(self, emitter: str, end: float, span_s: float) -> list[float]:
        """Return when an emitter had last been heard at each row of its last `span_s` of activity."""
        query = """SELECT ifnull(last_seen, time) FROM feature_rows WHERE emitter = ?1 AND time <= ?2
            AND time >= (SELECT max(time) FROM feature_rows WHERE emitter = ?1 AND time <= ?2) - ?3
            ORDER BY time"""
        return self._database.column(query, emitter, end, span_s)

    def count_heard(self, emitters: Sequence[str], start: float, step_s: float, steps: int) -> dict[int, int]:
        """Count those of `emitters` that have a row in each step of time, by the step's number."""
        query = """SELECT step.value, count(*) FROM json_each(?1) AS who, json_each(?2) AS step WHERE EXISTS (
                SELECT 1 FROM feature_rows WHERE emitter = who.value
                AND time > ?3 + step.value * ?4 AND time <= ?3 + (step.value + 1) * ?4)
            GROUP BY 1"""
        return dict(
            self._database.execute(query, (as_json(emitters), as_json([*range(steps)]), start, step_s))
        )

    def is_mostly_vague(self, emitter: str, end: float, span_s: float) -> bool:
        """Tell whether most of an emitter's rows in a span before `end` are vague."""
        query = "SELECT avg(is_vague) > 0.5 FROM feature_rows WHERE emitter = ? AND time BETWEEN ? AND ?"
        return bool(self._database.scalar(query, emitter, end - span_s, end))

    def latest(self, emitter: str) -> Finding:
        """Return what was found of an emitter's latest row."""
        query = "SELECT score, family FROM feature_rows WHERE emitter = ? ORDER BY time DESC LIMIT 1"
        return Finding(*self._database.execute(query, (emitter,)).fetchone() or ())

    def last_id(self) -> int:
        return self._database.scalar("SELECT ifnull(max(id), 0) FROM feature_rows")

    def undo(self, after_id: int, since: float) -> None:
        """Delete the rows that were made after one, unless they are from before `since`."""
        self._database.execute("DELETE FROM feature_rows WHERE id > ? AND time >= ?", (after_id, since))

    def forget_before(self, time: float) -> None:
        """Delete older rows, but for each emitter's latest: retraining must not forget one that is quiet."""
        query = f"""DELETE FROM feature_rows WHERE id IN (
            SELECT id FROM emitters JOIN feature_rows USING (emitter) WHERE time < min(?, (
                SELECT time FROM feature_rows AS own WHERE own.emitter = emitters.emitter
                ORDER BY time DESC LIMIT 1 OFFSET {WINDOWS - 1})))"""
        self._database.execute(query, (time,))


def _packed(row: FeatureRow) -> bytes:
    return row.values.astype(_VALUE, copy=False).tobytes()


def _places(stored: tuple[str, ...]) -> list[int]:
    """Return where each of today's features stands among the stored ones, or -1."""
    return [stored.index(name) if name in stored else -1 for name in FEATURES]
