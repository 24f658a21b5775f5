"""A site's contents as tables, and its emitters' places as GeoJSON."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import asdict

from gr_rogue.hints.catalogue import commonest
from gr_rogue.judging.policy import Policy
from gr_rogue.quantities import MEASUREMENTS, TRAITS
from gr_rogue.records import FEATURES, Alert, Emitter, Family, Observation, Status
from gr_rogue.site.channels import read_channels
from gr_rogue.site.csv_pieces import Table
from gr_rogue.site.hinting import read_hinting
from gr_rogue.site.policy import read_policy
from gr_rogue.site.store import Store


def _observations(store: Store, only: Emitter | None = None) -> Table:
    if only:
        return Table(Observation.__struct_fields__, store.reports.table_of(only, store.state().window_s))
    return Table(Observation.__struct_fields__, store.reports.table(Observation))


def _statuses(store: Store) -> Table:
    return Table(Status.__struct_fields__, store.reports.table(Status))


def _alerts(store: Store, only: Emitter | None = None) -> Table:
    header = (
        *("time", "kind", "emitter", "score", "reason", "name", "listener", "state", "updated", "id"),
        *("fault", "late_s", "family", "cause"),
    )
    name_of = alert_names(store)
    alerts = store.alerts.of(only.emitter) if only else store.alerts.all()
    alerts.sort(key=lambda it: (it.time, it.emitter or "", it.listener or "", it.id))
    rows = [asdict(alert) | {"name": name_of(alert)} for alert in alerts]
    return Table(header, [[row[column] for column in header] for row in rows])


def _features(store: Store, only: Emitter | None = None) -> Table:
    rows = (
        (row.emitter, row.time, row.window_s, int(row.partial), *row.values.tolist())
        for row, _ in (store.rows.get(store.rows.ids_of(only.emitter)) if only else store.rows.all())
    )
    return Table(("emitter", "time", "window_s", "partial", *FEATURES), rows, has_nan=True)


def _emitters(store: Store, only: Emitter | None = None) -> Table:
    header = (
        *("emitter", "name", "standing", "score", "first_seen", "last_seen", "transmissions", *TRAITS),
        *("period_s", "modulation", "hopping", "continuous", "strongest_listener", "power_db", "family"),
        *("presence", "model", "looks_like"),
    )
    rows = []
    for emitter, fields in describe_emitters(store, [only] if only else None):
        strongest = max(emitter.power_db, key=emitter.power_db.__getitem__, default=None)
        fields |= {"strongest_listener": strongest, "power_db": emitter.power_db.get(strongest or "")}
        rows.append([int(value) if isinstance(value, bool) else value for value in map(fields.get, header)])
    return Table(header, rows)


def _families(store: Store) -> Table:
    header = (
        *("family", "name", "standing", "reason", "size", "description"),
        *("carrier_hz", "bandwidth_hz", "bitrate", "modulation", "duration_s", "period_s", "duty_cycle"),
        *("members", "looks_like"),
    )
    rows = [fields | {"members": " ".join(fields["members"])} for fields in describe_families(store)]
    return Table(header, [[row.get(column) for column in header] for row in rows])


TABLES: dict[str, Callable[[Store], Table]] = {
    "observations": _observations,
    "emitters": _emitters,
    "families": _families,
    "features": _features,
    "alerts": _alerts,
    "statuses": _statuses,
}
#: Those that can be had for one emitter alone.
TABLES_OF_ONE: dict[str, Callable[[Store, Emitter], Table]] = {
    "observations": _observations,
    "emitters": _emitters,
    "features": _features,
    "alerts": _alerts,
}


def locations(store: Store) -> dict[str, Any]:
    """Return a GeoJSON FeatureCollection of the listeners, and of each emitter's place and 90% region."""
    from gr_rogue.site.places import Places, journeys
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
    features += [
        {
            "type": "Feature",
            "geometry": {
                "type": "LineString",
                "coordinates": [[it.longitude, it.latitude] for it in journey],
            },
            "properties": {
                "shape": "path",
                "listener": listener,
                "start": journey[0].time,
                "end": journey[-1].time,
            },
        }
        for listener in store.listeners.travellers()
        for journey in journeys(store.listeners.path(listener))
    ]
    for emitter, fields in describe_emitters(store):
        if location := places.locate(store, emitter):
            shown = ("emitter", "name", "standing", "score", "carrier_hz", "last_seen")
            features += geojson_features(location, {key: fields[key] for key in shown})
    return {"type": "FeatureCollection", "features": features}


def standings(store: Store, carriers: Mapping[str, float]) -> dict[str, str]:
    """Say in one word where each of these emitters stands. ``docs/alerts.md`` explains the words."""
    policy = read_policy(store, store.models.choice().model)
    alerts: dict[str, str] = {it.emitter: it.kind for it in store.alerts.flagged()}
    approved_families = {id for id, is_approved in store.families.decisions().items() if is_approved}
    approved = set(store.decisions.approved())
    usual = {emitter for emitter, record in read_channels(store).items() if record.learned}

    def standing(emitter: str, carrier_hz: float) -> str:
        if emitter in alerts or emitter in policy.rejected:
            return alerts.get(emitter, "rogue")
        if emitter in approved or policy.family_of.get(emitter) in approved_families:
            return "approved"
        if policy.ignores(carrier_hz):
            return "ignored"
        if emitter in policy.held:
            return "rogue" if policy.held[emitter] in policy.rejected_families else "review"
        if policy.is_learning:
            return "learning"
        return "known" if emitter in policy.members or emitter in usual else "new"

    return {emitter: standing(emitter, carrier_hz) for emitter, carrier_hz in carriers.items()}


def resident_ids(store: Store) -> set[str]:
    """Return the emitters that stay. Every other is a visitor."""
    model = store.models.choice().model
    return {
        *store.families.kinship(model),
        *store.models.members(model),
        *store.residents(),
        *store.emitters.swept(),
    }


def describe_emitters(
    store: Store, emitters: Sequence[Emitter] | None = None
) -> Iterable[tuple[Emitter, dict[str, Any]]]:
    """Yield these emitters, or else all, each with its fields and what the site makes of it."""
    emitters = store.emitters.all() if emitters is None else emitters
    names, residents, catalogue = store.decisions.names(), resident_ids(store), read_hinting(store).catalogue
    standing = standings(store, {it.emitter: it.carrier_hz for it in emitters})
    family_of = store.families.kinship(store.models.choice().model)
    for emitter in emitters:
        id, latest = emitter.emitter, store.rows.latest(emitter.emitter)
        added = {"name": names.get(id), "standing": standing[id], "score": latest.score}
        added["presence"] = "resident" if id in residents else "visitor"
        added["looks_like"] = catalogue.looks_like(emitter)
        yield emitter, asdict(emitter) | added | {"family": family_of.get(id, latest.family)}


def describe_families(store: Store) -> list[dict[str, Any]]:
    """Return the fields of each of the active model's families, with its typical values and its members."""
    policy, names = read_policy(store, store.models.choice().model), store.families.names()
    members: dict[str, list[str]] = {id: [] for id in policy.families}
    catalogue, hints = read_hinting(store).catalogue, {}
    for emitter in store.emitters.some(policy.family_of):
        members[policy.family_of[emitter.emitter]].append(emitter.emitter)
        hints[emitter.emitter] = catalogue.looks_like(emitter)
    rows = []
    for id, family in policy.families.items():
        code, standing = family.typical.get("modulation"), _family_standing(policy, family, members[id])
        rows.append(
            family.typical
            | {"family": id, "name": names.get(id), "standing": standing, "reason": family.reason}
            | {"size": len(members[id]), "is_crowd": family.is_crowd, "description": family.description}
            | {"period_s": family.typical.get("gap_s"), "members": members[id]}
            | {"looks_like": commonest(map(hints.get, members[id]))}
            | {"modulation": MEASUREMENTS["modulation"].write(code).lower() if code else None}
        )
    return rows


def _family_standing(policy: Policy, family: Family, members: list[str]) -> str:
    if family.id in policy.rejected_families or (members and policy.rejected.issuperset(members)):
        return "rejected"
    return "trusted" if family.trusted else "held"


def alert_names(store: Store) -> Callable[[Alert], str | None]:
    """Return a look-up of the name that an alert's emitter or family was given."""
    emitters, families = store.decisions.names(), store.families.names()
    return lambda alert: emitters.get(alert.emitter) if alert.emitter else families.get(alert.family or "")
