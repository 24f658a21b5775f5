"""A site's emitters, their feature rows, and which observations are theirs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.records import Emitter, FeatureRow, Merge
from gr_rogue.site.state import SiteState
from gr_rogue.site.store import Store

_FEATURE_TYPE = np.dtype("<f8")
_RESCORE_BATCH = 4096


def save_emitters(store: Store, emitters: Sequence[Emitter]) -> None:
    rows = [(*astuple(emitter)[:-1], msgspec.json.encode(emitter.power_db).decode()) for emitter in emitters]
    store.insert("emitters", Emitter.__struct_fields__, rows, on_conflict="REPLACE")


def read_emitters(store: Store, where: str = "1", *parameters: Any) -> list[Emitter]:
    """Return the emitters that meet an SQL condition, oldest track first."""
    return [
        msgspec.convert(fields | {"power_db": msgspec.json.decode(fields["power_db"])}, Emitter, strict=False)
        for fields in store.records(dict, f"SELECT * FROM emitters WHERE {where} ORDER BY track", *parameters)
    ]


def find_emitter(store: Store, spelled: str) -> str:
    """Return the emitter that an operator means by its id, its name, or its id before a merge."""
    for query in (
        "SELECT emitter FROM emitters WHERE emitter = ?",
        "SELECT emitter FROM emitters JOIN merges ON track = survivor WHERE former_emitter = ?",
        "SELECT emitter FROM emitters LEFT JOIN names USING (emitter)"
        " WHERE emitter = ?1 COLLATE NOCASE OR name = ?1 COLLATE NOCASE",
    ):
        found = store.column(query, spelled)
        if len(found) > 1:
            raise InputError(f"{spelled!r} could be any of {', '.join(found[:10])}")
        if found:
            return found[0]
    raise InputError(f"the site has no emitter {spelled!r}: `export {store.folder} emitters` lists them")


def save_assignments(store: Store, observations: NDArray[np.int64], tracks: NDArray[np.int64]) -> None:
    pairs = zip(observations.tolist(), tracks.tolist(), strict=True)
    store.insert("assignments", ("observation", "track"), pairs, on_conflict="REPLACE")


def apply_merge(store: Store, merge: Merge) -> tuple[str, str] | None:
    """Hand a track's past to the survivor. Return both emitters' ids if the absorbed one had an id."""
    absorbed, survivor = (
        store.scalar("SELECT emitter FROM emitters WHERE track = ?", track)
        for track in (merge.absorbed, merge.survivor)
    )
    store.execute("UPDATE merges SET survivor = ? WHERE survivor = ?", (merge.survivor, merge.absorbed))
    store.execute("REPLACE INTO merges VALUES (?, ?, ?)", (merge.absorbed, merge.survivor, absorbed))
    if absorbed is None or survivor is None:
        return None
    store.execute("DELETE FROM emitters WHERE track = ?", (merge.absorbed,))
    for table in ("feature_rows", "members", "names", "decisions"):
        store.execute(f"UPDATE OR IGNORE {table} SET emitter = ? WHERE emitter = ?", (survivor, absorbed))
        store.execute(f"DELETE FROM {table} WHERE emitter = ?", (absorbed,))
    return absorbed, survivor


def save_rows(store: Store, rows: Sequence[FeatureRow], scores: Sequence[float | None]) -> None:
    store.insert(
        "feature_rows",
        ("emitter", "time", "first_seen", "partial", "score", "features"),
        [
            (row.emitter, row.time, row.first_seen, int(row.partial), score, _packed(row.values))
            for row, score in zip(rows, scores, strict=True)
        ],
        on_conflict="ABORT",
    )


def read_rows(store: Store, where: str = "1", *parameters: Any, order: str = "id") -> Iterator[FeatureRow]:
    """Yield the feature rows that meet an SQL condition."""
    window_s = SiteState.of(store).window_s
    query = f"""SELECT emitter, time, first_seen, partial, features FROM feature_rows
        WHERE {where} ORDER BY {order}"""
    for emitter, time, first_seen, partial, features in store.execute(query, parameters):
        yield FeatureRow(
            emitter=emitter,
            time=time,
            first_seen=first_seen,
            window_s=window_s,
            values=np.frombuffer(features, _FEATURE_TYPE),
            partial=bool(partial),
        )


def rescore_rows(
    store: Store, after: float, judge: Callable[[Sequence[FeatureRow]], Sequence[float | None]]
) -> None:
    """Pass the rows later than `after` to `judge` in the order in which they came, and keep its scores."""
    ids = store.column("SELECT id FROM feature_rows WHERE time > ? ORDER BY id", after)
    for start in range(0, len(ids), _RESCORE_BATCH):
        batch = ids[start : start + _RESCORE_BATCH]
        rows = list(read_rows(store, "id BETWEEN ? AND ? AND time > ?", batch[0], batch[-1], after))
        store.executemany(
            "UPDATE feature_rows SET score = ? WHERE id = ?", zip(judge(rows), batch, strict=True)
        )


def _packed(values: NDArray[np.float64]) -> bytes:
    return values.astype(_FEATURE_TYPE, copy=False).tobytes()


def is_flagged(store: Store, listener: str, time: float, carrier_hz: float) -> bool:
    """Tell whether an observation is of an emitter that has had an alert and has not been approved."""
    query = """SELECT 1 FROM attributed_observations JOIN alerts ON alerts.emitter = attributed_to
        WHERE attributed_observations.time = ? AND attributed_observations.listener = ? AND carrier_hz = ?
        AND attributed_to NOT IN (SELECT emitter FROM decisions WHERE approved)"""
    return bool(store.scalar(query, time, listener, carrier_hz))
