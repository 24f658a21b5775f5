"""The reports that a site was told, each stored once. They are the truth, and all else follows from them.

A report keeps the time that its listener gave it. Its *true time* is that less its clock's error.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from operator import add, attrgetter, itemgetter
from typing import Any

import msgspec
from msgspec.structs import astuple

from gr_rogue.records import Observation, Report, Status
from gr_rogue.site.store.database import Database, Part

_TABLES: dict[type[Report], str] = {Observation: "observations", Status: "statuses"}
#: What makes two reports the same one, and the query that finds it.
_KEYS = {
    Observation: attrgetter("time", "listener", "carrier_hz", "power_db", "emitter"),
    Status: attrgetter("time", "listener", "center_hz"),
}
# An export names each observation's emitter, which does not make it another observation.
_FINDS = {
    Observation: """SELECT 1 FROM attributed_observations
        WHERE time = ?1 AND listener = ?2 AND carrier_hz = ?3 AND power_db = ?4
        AND (emitter IS ?5 OR emitter IS NULL OR ?5 IS NULL)""",
    Status: "SELECT 1 FROM statuses WHERE time = ? AND listener = ? AND center_hz = ?",
}
#: The true time, and the reports for which an index has it in that form.
TRUE_TIMES = (("time", "error_s = 0"), ("time - error_s", "error_s != 0"))
_BATCH = 8192

#: Reports, and the id of each.
Batch = tuple[list[Report], list[int]]


class ReportLog(Part):
    """Observations and statuses, as they are added, replayed and forgotten.

    Attributes
    ----------
    waiting : list
        Those that are in the inbox and not yet in the database.
    """

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.waiting: list[Report] = []
        #: The first report of each time that waits, and the keys of any that share their time.
        self._first_waiting: dict[float, Report] = {}
        self._waiting_keys: set[tuple] = set()

    def admit(self, reports: Sequence[Report]) -> list[Report]:
        """Have those reports wait that the site does not have already, and return them."""
        firsts, new = self._first_waiting, []
        latest = self._database.scalar("SELECT ifnull(max(time), -1) FROM observations")
        for report in reports:
            time = report.time
            # Nearly every observation is later than the stored ones, and shares its time with no other.
            if (time in firsts and self._is_waiting(report)) or (
                (time <= latest or type(report) is Status) and self._is_stored(report)
            ):
                continue
            firsts.setdefault(time, report)
            new.append(report)
        self.waiting += new
        return new

    def _is_waiting(self, report: Report) -> bool:
        """Tell whether a report repeats another of its time, and remember it."""
        self._waiting_keys.add(_key(self._first_waiting[report.time]))
        is_known = _key(report) in self._waiting_keys
        self._waiting_keys.add(_key(report))
        return is_known

    def _is_stored(self, report: Report) -> bool:
        return bool(self._database.scalar(_FINDS[type(report)], *_key(report)))

    def add_waiting(self, first_id: int, count: int) -> None:
        """Put the first `count` reports that wait into the database, under the ids from `first_id` on."""
        reports, self.waiting = self.waiting[:count], self.waiting[count:]
        if not self.waiting:
            self._first_waiting, self._waiting_keys = {}, set()
        for kind, table in _TABLES.items():
            is_its = [type(report) is kind for report in reports]
            ids = zip(compress(range(first_id, first_id + count), is_its))
            rows = map(add, map(astuple, compress(reports, is_its)), ids)
            self._database.insert(table, (*kind.__struct_fields__, "id"), rows)

    def redate(self, listener: str, first_id: int, last_id: int, error_s: float) -> None:
        """Note how far a listener's clock was ahead when it made some of its reports."""
        for table in _TABLES.values():
            query = f"""UPDATE {table} SET error_s = ?1
                WHERE id BETWEEN ?2 AND ?3 AND +listener = ?4 AND error_s != ?1"""
            self._database.execute(query, (error_s, first_id, last_id, listener))

    def heard_by(self, listener: str, start: float, end: float, before_id: int) -> list[tuple[float, float]]:
        """Return the time and carrier of observations that a listener made within a span, and dated well."""
        query = """SELECT time, carrier_hz FROM observations
            WHERE time BETWEEN ? AND ? AND +listener = ? AND +id < ? AND error_s = 0 LIMIT ?"""
        return self._database.execute(query, (start, end, listener, before_id, _BATCH)).fetchall()

    def as_they_came(self, after_id: int, *, dated: bool = False) -> Iterator[Batch]:
        """Yield the reports after `after_id` in order of arrival, as given or with their true times."""
        time = "time - error_s" if dated else "time"
        parts = [self._select(kind, time, "id > ? ORDER BY id", after_id) for kind in _TABLES]
        return _batches(heapq.merge(*parts, key=itemgetter(1)))

    def by_true_time(self, start: float) -> Iterator[Batch]:
        """Yield the reports from `start` on, in order of their true times, which they then bear."""
        parts = [
            self._select(kind, time, f"{time} >= ? AND {which} ORDER BY {time}, id", start)
            for kind in _TABLES
            for time, which in TRUE_TIMES
        ]
        return _batches(heapq.merge(*parts, key=itemgetter(0, 1)))

    def _query_both(self, query: str, *parameters: Any) -> list[Any]:
        """Run a query of ``{time}`` and ``{which}`` on the sound reports, and on the misdated ones."""
        return [
            row
            for time, which in TRUE_TIMES
            for row in self._database.execute(query.format(time=time, which=which), parameters)
        ]

    def _select(self, kind: type[Report], time: str, where: str, *parameters: Any) -> Iterator[tuple]:
        names = kind.__struct_fields__
        columns = ", ".join(f"max({time}, 0)" if name == "time" else name for name in names)
        cursor = self._database.execute(
            f"SELECT {columns}, id FROM {_TABLES[kind]} WHERE {where}", parameters
        )
        while rows := cursor.fetchmany(_BATCH // 4):
            fields = [dict(zip(names, row, strict=False)) for row in rows]
            reports: list[Report] = msgspec.convert(fields, list[kind], strict=False)  # type: ignore[valid-type]
            yield from [(report.time, row[-1], report) for report, row in zip(reports, rows, strict=True)]

    def forget_before(self, time: float, last_id: int) -> None:
        """Delete the reports up to `last_id` whose true time is earlier."""
        old = "{time} < ?1 AND {which} AND +id <= ?2"
        for query in (
            f"DELETE FROM assignments WHERE observation IN (SELECT id FROM observations WHERE {old})",
            f"DELETE FROM observations WHERE {old}",
            f"DELETE FROM statuses WHERE listener IN (SELECT listener FROM listeners) AND {old}",
        ):
            self._query_both(query, time, last_id)

    def _waiting(self, kind: type[Report]) -> list[Any]:
        return sorted((report for report in self.waiting if type(report) is kind), key=attrgetter("time"))


def _key(report: Report) -> tuple:
    return _KEYS[type(report)](report)


def _batches(entries: Iterator[tuple]) -> Iterator[Batch]:
    while batch := list(islice(entries, _BATCH)):
        yield [entry[2] for entry in batch], [entry[1] for entry in batch]
