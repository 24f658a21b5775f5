"""A site's contents as tables, and its emitters' places as GeoJSON."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import asdict

from gr_rogue.quantities import TRAITS
from gr_rogue.records import FEATURES, Emitter, Observation, Status
from gr_rogue.site.policy import read_policy
from gr_rogue.site.store import Store

#: A header, and rows that are read from the site as they are asked for.
Table = tuple[Sequence[str], Iterable[Sequence[Any]]]


def _observations(store: Store) -> Table:
    return Observation.__struct_fields__, store.reports.table(Observation)


def _statuses(store: Store) -> Table:
    return Status.__struct_fields__, store.reports.table(Status)


def _alerts(store: Store) -> Table:
    header = (
        *("time", "kind", "emitter", "score", "reason", "name", "listener", "state", "updated", "id"),
        *("fault", "late_s"),
    )
    names = store.decisions.names()
    alerts = sorted(store.alerts.all(), key=lambda it: (it.time, it.emitter or "", it.listener or "", it.id))
    rows = [asdict(alert) | {"name": names.get(alert.emitter or "")} for alert in alerts]
    return header, [[row[column] for column in header] for row in rows]


def _features(store: Store) -> Table:
    rows = (
        (row.emitter, row.time, row.window_s, int(row.partial), *row.values.tolist())
        for row, _ in store.rows.all()
    )
    return ("emitter", "time", "window_s", "partial", *FEATURES), rows


def _emitters(store: Store) -> Table:
    header = (
        *("emitter", "name", "standing", "score", "first_seen", "last_seen", "transmissions", *TRAITS),
        *("period_s", "modulation", "hopping", "continuous", "strongest_listener", "power_db"),
    )
    rows = []
    for emitter, fields in describe_emitters(store):
        strongest = max(emitter.power_db, key=emitter.power_db.__getitem__, default=None)
        fields |= {"strongest_listener": strongest, "power_db": emitter.power_db.get(strongest or "")}
        rows.append([int(value) if isinstance(value, bool) else value for value in map(fields.get, header)])
    return header, rows


TABLES: dict[str, Callable[[Store], Table]] = {
    "observations": _observations,
    "emitters": _emitters,
    "features": _features,
    "alerts": _alerts,
    "statuses": _statuses,
}


def locations(store: Store) -> dict[str, Any]:
    """Return a GeoJSON FeatureCollection of the listeners, and of each emitter's place and 90% region."""
    from gr_rogue.site.places import Places
    from gr_rogue.tracking.location.locator import geojson_features

    places = Places(store)
    features: list[dict[str, Any]] = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [longitude, latitude]},
            "properties": {"shape": "listener", "listener": listener},
        }
        for listener, (latitude, longitude) in places.positions.items()
    ]
    for emitter, fields in describe_emitters(store):
        if location := places.locate(store, emitter):
            shown = ("emitter", "name", "standing", "score", "carrier_hz", "last_seen")
            features += geojson_features(location, {key: fields[key] for key in shown})
    return {"type": "FeatureCollection", "features": features}


def standings(store: Store, emitters: Iterable[Emitter]) -> dict[str, str]:
    """Say in one word where each emitter stands. ``docs/alerts.md`` explains the words."""
    policy = read_policy(store, store.models.choice().model)
    alerts: dict[str, str] = {it.emitter: it.kind for it in store.alerts.flagged()}
    approved = set(store.decisions.approved())

    def standing(emitter: str, carrier_hz: float) -> str:
        if emitter in alerts or emitter in policy.rejected:
            return alerts.get(emitter, "rogue")
        if emitter in approved:
            return "approved"
        if policy.ignores(carrier_hz):
            return "ignored"
        if policy.is_learning:
            return "learning"
        return "known" if emitter in policy.members else "new"

    return {emitter.emitter: standing(emitter.emitter, emitter.carrier_hz) for emitter in emitters}


def describe_emitters(store: Store) -> Iterable[tuple[Emitter, dict[str, Any]]]:
    emitters = store.emitters.all()
    names, standing = store.decisions.names(), standings(store, emitters)
    for emitter in emitters:
        id = emitter.emitter
        added = {"name": names.get(id), "standing": standing[id], "score": store.rows.latest_score(id)}
        yield emitter, asdict(emitter) | added
