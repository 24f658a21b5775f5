"""Who is on the air: families, residents and visitors, at a cost that past visitors do not add to."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import islice

from gr_rogue.records import Emitter
from gr_rogue.site.export import describe_emitters, describe_families, resident_ids, standings
from gr_rogue.site.hinting import read_hinting
from gr_rogue.site.store import Store
from gr_rogue.site.store.state import SiteState
from gr_rogue.web.views import COMPARED, View, rounded

#: The table starts with this many of the latest visitors, and asks for others.
LISTED_VISITORS = 200
#: Hints are not stored, so a search works them out, for this many of the latest visitors.
_HINTED_VISITORS = 10_000
#: An emitter may miss this many beats, and still be transmitting.
_MISSED_BEATS = 3
_LONGEST_BEAT_S = 3600.0
_AS_THEY_ARE = (
    *("emitter", "name", "standing", "family", "score", "presence", "looks_like"),
    *("modulation", "hopping", "continuous", "swept"),
)


def is_active(emitter: Emitter, state: SiteState) -> bool:
    """Tell whether an emitter was still transmitting at the site's latest moment."""
    # Its record is brought up to date once a window.
    beats_s = _MISSED_BEATS * min(emitter.period_s or 0.0, _LONGEST_BEAT_S)
    return state.clock - emitter.last_seen <= state.window_s + max(beats_s, state.window_s)


def emitter_rows(store: Store, emitters: Sequence[Emitter]) -> list[View]:
    """A row of the table for each emitter."""
    state, decisions = store.state(), store.decisions.all()
    return [
        {key: fields[key] for key in _AS_THEY_ARE}
        | {key: rounded(fields[key]) for key in COMPARED}
        | {
            "carrier_hz": round(emitter.carrier_hz),
            "last_seen": round(emitter.last_seen),
            "is_active": is_active(emitter, state),
            "is_decided": emitter.emitter in decisions,
            "strongest": max(emitter.power_db, key=emitter.power_db.__getitem__, default=None),
        }
        for emitter, fields in describe_emitters(store, emitters)
    ]


def emitters(store: Store) -> View:
    """Every resident, every visitor that has an alert, a name or a decision, and the latest of the others."""
    alerted = (alert.emitter for alert in store.alerts.unresolved() if alert.emitter)
    ids = {*resident_ids(store), *alerted, *store.decisions.names(), *store.decisions.all()}
    return {
        "rows": emitter_rows(
            store, store.emitters.some(ids) + store.emitters.latest(LISTED_VISITORS, but=ids)
        )
    }


def visitors(store: Store, words: Sequence[str], carrier_hz: tuple[float, float] | None, most: int) -> View:
    """The latest visitors that have all these words in their id, hint or keying, and lie in the range."""
    latest = partial(store.emitters.latest, but=resident_ids(store), carrier_hz=carrier_hz)
    found, catalogue = latest(most + 1, words=words), read_hinting(store).catalogue
    if len(found) <= most and (kinds := [word for word in words if catalogue.may_say(word.lower())]):

        def fits(it: Emitter) -> bool:
            text = f"{it.emitter} {catalogue.looks_like(it) or ''} {it.modulation or ''}".lower()
            return all(word.lower() in text for word in kinds)

        recent = latest(_HINTED_VISITORS, words=[word for word in words if word not in kinds])
        by_id = {it.emitter: it for it in (*found, *islice(filter(fits, recent), most + 1))}
        found = sorted(by_id.values(), key=lambda it: -it.last_seen)
    return {"rows": emitter_rows(store, found[:most]), "has_more": len(found) > most}


def families(store: Store) -> View:
    """A row for each family of the active model."""
    described, verdicts = describe_families(store), store.families.decisions()
    standing = standings(store, store.emitters.carriers(id for it in described for id in it["members"]))
    members = set(standing)
    fitting = Counter(
        it.family
        for it in store.alerts.unresolved()
        if it.kind == "rogue" and it.emitter and it.emitter not in members
    )
    shown = ("family", "name", "standing", "reason", "size", "is_crowd", "description", "looks_like")
    return {
        "rows": [
            {key: fields[key] for key in shown}
            | {
                "is_decided": fields["family"] in verdicts,
                "undecided": sum(standing[it] in ("known", "review") for it in fields["members"]),
                # To approve a family that is not trusted is to approve the rogues that fit it.
                "fitting": 0 if fields["standing"] == "trusted" else fitting[fields["family"]],
                "only_member": fields["members"][0] if fields["size"] == 1 else None,
            }
            for fields in described
        ]
    }
