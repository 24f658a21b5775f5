"""What the page is told about a site as a whole, as plain data. Each function reads one view."""

from typing import Any

from msgspec.structs import asdict

from gr_rogue.quantities import QUANTITIES, TRAITS
from gr_rogue.records import Observation, Status
from gr_rogue.site import decisions
from gr_rogue.site.export import resident_ids, standings
from gr_rogue.site.hinting import read_hinting
from gr_rogue.site.hunts import read_meter
from gr_rogue.site.outbox import read_outputs
from gr_rogue.site.places import journeys
from gr_rogue.site.store import Store

View = dict[str, Any]

#: What emitters are compared by, under the name of its field.
COMPARED = {"carrier_hz": TRAITS["carrier_hz"]} | TRAITS | {"period_s": QUANTITIES["gap_s"]}

_NO_ALERTS = {"rogue": 0, "review": 0, "listener": 0, "notice": 0}
#: Enough of a listener's statuses to hold every band that it scans.
_RECENT_STATUSES = 64
#: Some hours of driving.
_MOST_WAYPOINTS = 1000
_NOISE_POINTS = 72
_NOISE_SPAN_S = 24 * 3600.0


def rounded(value: float | None, digits: int = 4) -> float | None:
    """Keep as many significant digits as a chart can show, which halves a view's size."""
    return None if value is None else float(f"{value:.{digits}g}")


def site(store: Store) -> View:
    """The totals and the state of learning, which every view shows."""
    state, model = store.state(), store.models.get(store.models.choice().model)
    return {
        "name": store.name,
        "clock": state.clock,
        "learn_s": state.learn_s,
        "learned_s": min(state.learned_s, state.learn_s),
        "window_s": state.window_s,
        "observations": state.observations + sum(type(it) is Observation for it in store.reports.waiting),
        "unused": state.unused,
        "emitters": store.emitters.count(),
        "residents": len(store.emitters.carriers(resident_ids(store))),
        "listeners": len(store.listeners.all()),
        "alerts": _NO_ALERTS | store.alerts.count_unresolved(),
        "open": _NO_ALERTS | store.alerts.count_open(),
        "model": model and asdict(model),
        "unreviewed": _count_unreviewed(store),
        "outputs": list(read_outputs(store).values()),
        "has_sweeps": bool(store.emitters.swept() or swept_ranges(store)),
        "has_hunt": read_meter(store.folder) is not None,
        "hints_fault": read_hinting(store).fault,
        "quantities": [
            {"field": field, "title": it.title, "unit": it.unit, "scale": it.scale}
            for field, it in COMPARED.items()
        ],
    }


def _count_unreviewed(store: Store) -> int:
    """Count the learned emitters that nobody has looked at, and that are too few of a kind to stand out."""
    number = store.models.choice().model
    small = {id for id, family in store.families.of(number).items() if family.trusted and not family.is_crowd}
    members = [it for it, id in store.families.kinship(number).items() if id in small]
    return list(standings(store, store.emitters.carriers(members)).values()).count("known") if members else 0


def listeners(store: Store) -> View:
    """Each listener's calibration, latest status, bands, unresolved faults and latest paths."""
    rows, faults = list(map(asdict, store.listeners.all())), store.alerts.unresolved()
    for row in rows:
        recent = store.reports.latest_statuses(row["listener"], _RECENT_STATUSES)
        row["status"] = asdict(recent[0]) if recent else None
        # The listener's own entry is brought up to date only once a window.
        row["last_heard"] = max([row["last_heard"], *(it.time + it.duration_s for it in recent[:1])])
        row["bands"] = sorted({status.center_hz for status in recent})
        row["faults"] = [it.reason for it in reversed(faults) if it.listener == row["listener"]]
        paths = journeys(store.listeners.path(row["listener"], most=_MOST_WAYPOINTS))
        row["paths"] = [[(round(it.longitude, 5), round(it.latitude, 5)) for it in path] for path in paths]
    return {"rows": rows}


def swept_ranges(store: Store) -> list[Status]:
    """The latest status of each range that a listener sweeps, in rising order."""
    latest: dict[tuple[str, float, float], Status] = {}
    for row in store.listeners.all():
        recent = store.reports.latest_statuses(row.listener, 1)
        if recent and recent[0].sweep_s:
            recent = store.reports.latest_statuses(row.listener, _RECENT_STATUSES)
            latest |= {
                (it.listener, it.center_hz, it.samp_rate): it for it in recent if it.time == recent[0].time
            }
    return sorted(latest.values(), key=lambda status: status.center_hz)


def hunt(store: Store) -> View:
    """The meter of the latest hunt."""
    meter = read_meter(store.folder)
    return {"meter": meter, "name": meter and store.decisions.names().get(meter.emitter)}


def noise(store: Store) -> View:
    """Each listener's noise floor on the lowest band that it covers, through the site's last day.

    All have the same span, so a listener that was away has a gap, even if it has not come back.
    """
    heard = [row for row in listeners(store)["rows"] if row["status"]]
    end = max([store.state().clock, *(row["last_heard"] for row in heard)])
    firsts = [store.reports.first_status(row["listener"], end - _NOISE_SPAN_S) for row in heard]
    start = min((time for time in firsts if time is not None), default=end - _NOISE_SPAN_S)
    rows = []
    for row in heard:
        # A step shorter than one round of the bands would look like a gap in coverage.
        round_s = 2 * row["status"]["duration_s"] * len(row["bands"])
        count = max(1, min(_NOISE_POINTS, int((end - start) / round_s)))
        name, step = row["listener"], (end - start) / count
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


def range_as_read(store: Store, low: str, high: str) -> View:
    """What ignoring a range would do, with its ends as they were typed."""
    low_hz, high_hz = decisions.read_range(store, low, high)
    decisions.require_upwards(low_hz, high_hz)
    inside, residents = store.emitters.within(low_hz, high_hz), resident_ids(store)
    return {
        "low_hz": low_hz,
        "high_hz": high_hz,
        "residents": len(inside & residents),
        "visitors": len(inside - residents),
        "alerts": sum(alert.emitter in inside for alert in store.alerts.unresolved()),
    }
