"""What the page is told about a site, as plain data. Each function reads one view."""

from typing import Any

from msgspec.structs import asdict

from gr_rogue.quantities import QUANTITIES, TRAITS
from gr_rogue.records import Alert, Observation
from gr_rogue.site.export import alert_names, describe_emitters, describe_families, standings
from gr_rogue.site.store import Store

View = dict[str, Any]

_MOST_CLOSED_ALERTS = 1000
#: Enough of a listener's statuses to hold every band that it scans.
_RECENT_STATUSES = 64
_NOISE_POINTS = 72
_NOISE_SPAN_S = 24 * 3600.0
#: What emitters are compared by, under the name of its field.
_COMPARED = {"carrier_hz": TRAITS["carrier_hz"]} | TRAITS | {"period_s": QUANTITIES["gap_s"]}


def rounded(value: float | None, digits: int = 4) -> float | None:
    """Keep as many significant digits as a chart can show, which halves a view's size."""
    return None if value is None else float(f"{value:.{digits}g}")


def site(store: Store) -> View:
    """The totals and the state of learning, which every view shows."""
    state, model = store.state(), store.models.get(store.models.choice().model)
    return {
        "name": store.folder.resolve().name,
        "clock": state.clock,
        "learn_s": state.learn_s,
        "learned_s": min(state.learned_s, state.learn_s),
        "window_s": state.window_s,
        "observations": state.observations + sum(type(it) is Observation for it in store.reports.waiting),
        "unused": state.unused,
        "emitters": store.emitters.count(),
        "listeners": len(store.listeners.all()),
        "alerts": {"rogue": 0, "review": 0, "listener": 0, "notice": 0} | store.alerts.count_unresolved(),
        "model": model and asdict(model),
        "unreviewed": _count_unreviewed(store),
        "quantities": [
            {"field": field, "title": it.title, "unit": it.unit, "scale": it.scale}
            for field, it in _COMPARED.items()
        ],
    }


def _count_unreviewed(store: Store) -> int:
    """Count the learned emitters that nobody has looked at, and that are too few of a kind to stand out."""
    number = store.models.choice().model
    small = {id for id, family in store.families.of(number).items() if family.trusted and not family.is_crowd}
    if not small:
        return 0
    standing = standings(store, store.emitters.carriers())
    return sum(
        id in small and standing.get(it) == "known" for it, id in store.families.kinship(number).items()
    )


def alerts(store: Store) -> View:
    """Every unresolved incident, and the latest of those that have closed."""
    name_of, carriers = alert_names(store), store.emitters.carriers()

    def shown(alert: Alert) -> View:
        return asdict(alert) | {"name": name_of(alert), "carrier_hz": carriers.get(alert.emitter or "")}

    return {
        "unresolved": list(map(shown, store.alerts.unresolved())),
        "closed": list(map(shown, store.alerts.closed(_MOST_CLOSED_ALERTS))),
        "closed_count": store.alerts.count_closed(),
    }


def emitters(store: Store) -> View:
    """A row of the table for each emitter."""
    rows = []
    for emitter, fields in describe_emitters(store):
        row = {
            key: fields[key]
            for key in ("emitter", "name", "standing", "family", "score", "modulation", "hopping")
        }
        rows.append(
            row
            | {key: rounded(fields[key]) for key in _COMPARED}
            | {
                "carrier_hz": round(emitter.carrier_hz),
                "last_seen": round(emitter.last_seen),
                "continuous": emitter.continuous,
                "strongest": max(emitter.power_db, key=emitter.power_db.__getitem__, default=None),
            }
        )
    return {"rows": rows}


def families(store: Store) -> View:
    """A row for each family of the active model."""
    shown = ("family", "name", "standing", "reason", "size", "is_crowd", "description")
    return {"rows": [{key: fields[key] for key in shown} for fields in describe_families(store)]}


def listeners(store: Store) -> View:
    """Each listener's calibration, latest status, bands and unresolved faults."""
    rows, faults = list(map(asdict, store.listeners.all())), store.alerts.unresolved()
    for row in rows:
        recent = store.reports.latest_statuses(row["listener"], _RECENT_STATUSES)
        row["status"] = asdict(recent[0]) if recent else None
        row["bands"] = sorted({status.center_hz for status in recent})
        row["faults"] = [it.reason for it in reversed(faults) if it.listener == row["listener"]]
    return {"rows": rows}


def noise(store: Store) -> View:
    """Each listener's noise floor through its last day, on the lowest band that it covers."""
    rows = []
    for row in listeners(store)["rows"]:
        if row["status"] is None:
            continue
        name, end = row["listener"], row["status"]["time"] + row["status"]["duration_s"]
        start = store.reports.first_status(name, end - _NOISE_SPAN_S) or row["status"]["time"]
        # A step shorter than one round of the bands would look like a gap in coverage.
        round_s = 2 * row["status"]["duration_s"] * len(row["bands"])
        count = max(1, min(_NOISE_POINTS, int((end - start) / round_s)))
        step = (end - start) / count
        times = [start + step * index for index in range(count)]
        floors = [rounded(store.reports.noise_db(name, time, time + step, row["bands"][0])) for time in times]
        rows.append({"listener": name, "start": start, "step_s": step, "noise_db": floors})
    return {"rows": rows}


def models(store: Store) -> View:
    """The site's models, newest first, and the ranges that it ignores."""
    rows, before = [], set[str]()
    for entry in store.models.all():
        members = store.models.members(entry.number)
        rows.append(asdict(entry) | {"added": len(members - before), "dropped": len(before - members)})
        before = members
    return {
        "rows": rows[::-1],
        "ignored": store.decisions.ignored_ranges(),
    }
