"""The reports that a site was told, each stored once, in order of arrival."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from gr_rogue.records import WINDOWS, Observation, Report, Status
from gr_rogue.site.store import Store

_TABLES: dict[type[Report], str] = {Observation: "observations", Status: "statuses"}
_REPLAY_BATCH = 8192

Batch = tuple[list[Report], NDArray[np.int64]]


def add_reports(store: Store, reports: Sequence[Report], first_id: int) -> Batch:
    """Store reports under ids from `first_id`, and return those that the site did not have, with theirs."""
    ids = range(first_id, first_id + len(reports))
    added = 0
    for kind, table in _TABLES.items():
        rows = [
            (*astuple(report), id) for id, report in zip(ids, reports, strict=True) if type(report) is kind
        ]
        added += store.insert(table, (*kind.__struct_fields__, "id"), rows, on_conflict="IGNORE")
    if added == len(reports):
        return list(reports), np.arange(ids.start, ids.stop, dtype=np.int64)
    query = " UNION ".join(f"SELECT id FROM {table} WHERE id >= ?1" for table in _TABLES.values())
    new_ids = store.column(f"{query} ORDER BY id", first_id)
    return [reports[id - first_id] for id in new_ids], np.array(new_ids, np.int64)


def replay_reports(store: Store, after_id: int) -> Iterator[Batch]:
    """Yield the reports stored after `after_id`, in the order in which they came."""
    merged = heapq.merge(*(_stored(store, kind, after_id) for kind in _TABLES), key=lambda pair: pair[0])
    while batch := list(islice(merged, _REPLAY_BATCH)):
        yield [report for _, report in batch], np.array([id for id, _ in batch], np.int64)


def _stored(store: Store, kind: type[Report], after_id: int) -> Iterator[tuple[int, Any]]:
    names = kind.__struct_fields__
    query = f"SELECT id, {', '.join(names)} FROM {_TABLES[kind]} WHERE id > ? ORDER BY id"
    for id, *values in store.execute(query, (after_id,)):
        yield id, msgspec.convert(dict(zip(names, values, strict=True)), kind, strict=False)


def first_report_since(store: Store, time: float) -> float:
    """Return the time of the first observation at or after `time`, or infinity."""
    first = store.scalar("SELECT min(time) FROM observations WHERE time >= ?", time)
    return np.inf if first is None else first


def forget_before(store: Store, time: float) -> None:
    """Delete the reports and feature rows older than `time`, but for the latest rows of each emitter.

    Those stay so that retraining does not forget a known emitter that has been quiet.
    """
    for query in (
        "DELETE FROM assignments WHERE observation IN (SELECT id FROM observations WHERE time < ?1)",
        "DELETE FROM observations WHERE time < ?1",
        "DELETE FROM statuses WHERE listener IN (SELECT listener FROM listeners) AND time < ?1",
        f"""DELETE FROM feature_rows WHERE id IN (
            SELECT id FROM emitters JOIN feature_rows USING (emitter) WHERE time < min(?1, (
                SELECT time FROM feature_rows AS own WHERE own.emitter = emitters.emitter
                ORDER BY time DESC LIMIT 1 OFFSET {WINDOWS - 1})))""",
    ):
        store.execute(query, (time,))
