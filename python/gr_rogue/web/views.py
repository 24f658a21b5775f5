"""What the page is told about a site, as plain data. Each function reads one view."""

from typing import Any

from msgspec.structs import asdict

from gr_rogue.records import Alert, Status
from gr_rogue.site.export import describe_emitters
from gr_rogue.site.policy import ignored_ranges, read_choice, read_models
from gr_rogue.site.state import SiteState
from gr_rogue.site.store import Store

View = dict[str, Any]

_MOST_CLOSED_ALERTS = 1000
#: Enough of a listener's statuses to hold every band that it scans.
_RECENT_STATUSES = 64
_NOISE_POINTS = 72
_NOISE_SPAN_S = 24 * 3600.0
_MEASURES = ("bandwidth_hz", "symbol_rate", "duration_s", "period_s")


def rounded(value: float | None, digits: int = 4) -> float | None:
    """Keep as many significant digits as a chart can show, which halves a view's size."""
    return None if value is None else float(f"{value:.{digits}g}")


def site(store: Store) -> View:
    """The totals and the state of learning, which every view shows."""
    state, model = SiteState.of(store), read_choice(store).model
    query = "SELECT kind, count(*) FROM alerts WHERE state != 'closed' GROUP BY kind"
    return {
        "name": store.folder.resolve().name,
        "clock": state.clock,
        "learn_s": state.learn_s,
        "learned_s": min(state.learned_s, state.learn_s),
        "window_s": state.window_s,
        "observations": state.observations,
        "unused": state.unused,
        "emitters": store.scalar("SELECT count(*) FROM emitters"),
        "listeners": store.scalar("SELECT count(*) FROM listeners"),
        "alerts": {"rogue": 0, "review": 0, "listener": 0} | dict(store.execute(query)),
        "model": next((asdict(entry) for entry in read_models(store) if entry.number == model), None),
        "unreviewed": store.scalar(
            """SELECT count(*) FROM members JOIN emitters USING (emitter) WHERE model = ?
            AND emitter NOT IN (SELECT emitter FROM decisions UNION
                SELECT emitter FROM alerts WHERE state != 'closed' AND emitter IS NOT NULL)
            AND NOT EXISTS (SELECT 1 FROM ignored_ranges WHERE carrier_hz BETWEEN low_hz AND high_hz)""",
            model,
        ),
    }


def alerts(store: Store) -> View:
    """Every unresolved incident, and the latest of those that have closed."""
    columns = ", ".join(Alert.__struct_fields__)
    query = f"""SELECT {columns}, name, carrier_hz FROM alerts
        LEFT JOIN names USING (emitter) LEFT JOIN emitters USING (emitter)
        WHERE (state = 'closed') = ? ORDER BY time DESC, id DESC LIMIT ?"""
    return {
        "unresolved": list(store.records(dict, query, False, -1)),
        "closed": list(store.records(dict, query, True, _MOST_CLOSED_ALERTS)),
        "closed_count": store.scalar("SELECT count(*) FROM alerts WHERE state = 'closed'"),
    }


def emitters(store: Store) -> View:
    """A row of the table for each emitter."""
    rows = []
    for emitter, fields in describe_emitters(store):
        row = {key: fields[key] for key in ("emitter", "name", "standing", "score", "modulation", "hopping")}
        rows.append(
            row
            | {key: rounded(fields[key]) for key in _MEASURES}
            | {
                "carrier_hz": round(emitter.carrier_hz),
                "last_seen": round(emitter.last_seen),
                "continuous": emitter.continuous,
                "strongest": max(emitter.power_db, key=emitter.power_db.__getitem__, default=None),
            }
        )
    return {"rows": rows}


def listeners(store: Store) -> View:
    """Each listener's calibration, latest status, bands and unresolved faults."""
    rows = list(store.records(dict, "SELECT * FROM listeners ORDER BY listener"))
    faults = store.execute(
        "SELECT listener, reason FROM alerts WHERE state != 'closed' AND kind = 'listener'"
    ).fetchall()
    query = "SELECT * FROM statuses WHERE listener = ? AND duration_s > 0 ORDER BY time DESC LIMIT ?"
    for row in rows:
        recent = list(store.records(Status, query, row["listener"], _RECENT_STATUSES))
        row["status"] = asdict(recent[0]) if recent else None
        row["bands"] = sorted({status.center_hz for status in recent})
        row["faults"] = [reason for listener, reason in faults if listener == row["listener"]]
    return {"rows": rows}


def noise(store: Store) -> View:
    """Each listener's noise floor through its last day, on the lowest band that it covers."""
    query = """SELECT noise_db FROM statuses WHERE listener = ? AND time >= ? AND time < ?
        AND center_hz = ? AND noise_db IS NOT NULL LIMIT 1"""
    rows = []
    for row in listeners(store)["rows"]:
        if row["status"] is None:
            continue
        name, end = row["listener"], row["status"]["time"] + row["status"]["duration_s"]
        start = (
            store.scalar(
                "SELECT min(time) FROM statuses WHERE listener = ? AND time >= ?", name, end - _NOISE_SPAN_S
            )
            or row["status"]["time"]
        )
        # A step shorter than one round of the bands would look like a gap in coverage.
        round_s = 2 * row["status"]["duration_s"] * len(row["bands"])
        count = max(1, min(_NOISE_POINTS, int((end - start) / round_s)))
        step = (end - start) / count
        times = [start + step * index for index in range(count)]
        floors = [rounded(store.scalar(query, name, time, time + step, row["bands"][0])) for time in times]
        rows.append({"listener": name, "start": start, "step_s": step, "noise_db": floors})
    return {"rows": rows}


def models(store: Store) -> View:
    """The site's models, newest first, and the ranges that it ignores."""
    return {
        "rows": [asdict(entry) for entry in reversed(read_models(store))],
        "ignored": ignored_ranges(store),
    }
