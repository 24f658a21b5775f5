"""A site's contents as tables, and its emitters' places as GeoJSON."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import asdict

from gr_rogue.records import FEATURES, Emitter, Observation, Status
from gr_rogue.site.emitters import read_emitters, read_rows
from gr_rogue.site.policy import Policy
from gr_rogue.site.store import Store

#: A header, and rows that are read from the site as they are asked for.
Table = tuple[Sequence[str], Iterable[Sequence[Any]]]


def _query(store: Store, query: str) -> Table:
    cursor = store.execute(query)
    return [column[0] for column in cursor.description], cursor


def _observations(store: Store) -> Table:
    measured = ", ".join(name for name in Observation.__struct_fields__ if name != "emitter")
    return _query(
        store, f"SELECT {measured}, attributed_to AS emitter FROM attributed_observations ORDER BY time"
    )


def _statuses(store: Store) -> Table:
    return _query(
        store, f"SELECT {', '.join(Status.__struct_fields__)} FROM statuses ORDER BY time, listener"
    )


def _alerts(store: Store) -> Table:
    return _query(
        store,
        """SELECT time, kind, emitter, score, reason, name, listener, state, updated, id
        FROM alerts LEFT JOIN names USING (emitter) ORDER BY time, emitter, listener, id""",
    )


def _features(store: Store) -> Table:
    rows = (
        (row.emitter, row.time, row.window_s, int(row.partial), *row.values.tolist())
        for row in read_rows(store)
    )
    return ("emitter", "time", "window_s", "partial", *FEATURES), rows


def _emitters(store: Store) -> Table:
    measured = [name for name in Emitter.__struct_fields__ if name not in ("track", "emitter", "power_db")]
    header = ("emitter", "name", "standing", "score", *measured, "strongest_listener", "power_db")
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
    policy = Policy(store)
    alerts = dict(store.execute("SELECT emitter, kind FROM alerts WHERE state != 'closed'"))
    approved = set(store.column("SELECT emitter FROM decisions WHERE approved"))

    def standing(emitter: str, carrier_hz: float) -> str:
        if emitter in alerts or emitter in policy.rejected:
            return alerts.get(emitter, "rogue")
        if emitter in approved:
            return "approved"
        if policy.ignores(carrier_hz):
            return "ignored"
        if policy.entry is None:
            return "learning"
        return "known" if emitter in policy.members else "new"

    return {emitter.emitter: standing(emitter.emitter, emitter.carrier_hz) for emitter in emitters}


def describe_emitters(store: Store) -> Iterable[tuple[Emitter, dict[str, Any]]]:
    emitters = read_emitters(store)
    names, standing = dict(store.execute("SELECT emitter, name FROM names")), standings(store, emitters)
    for emitter in emitters:
        id = emitter.emitter
        score = store.scalar(
            "SELECT score FROM feature_rows WHERE emitter = ? ORDER BY time DESC LIMIT 1", id
        )
        yield emitter, asdict(emitter) | {"name": names.get(id), "standing": standing[id], "score": score}
