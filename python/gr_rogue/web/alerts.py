"""Incidents as the page shows them: each with its history, and with what its emitter is doing now."""

from collections.abc import Sequence

from msgspec.structs import asdict

from gr_rogue.records import Alert
from gr_rogue.site.export import alert_names
from gr_rogue.site.hinting import read_hinting
from gr_rogue.site.history import Event, events
from gr_rogue.site.store import Store
from gr_rogue.web.population import is_active
from gr_rogue.web.views import View

_MOST_CLOSED = 1000
_MOST_EVENTS = 30


def alerts(store: Store) -> View:
    """Every unresolved incident, and the latest of those that have closed."""
    unresolved = store.alerts.unresolved()
    rows = describe_alerts(store, unresolved + store.alerts.closed(_MOST_CLOSED))
    return {
        "unresolved": rows[: len(unresolved)],
        "closed": rows[len(unresolved) :],
        "closed_count": store.alerts.count_closed(),
        "last_announcement": store.alerts.last_announcement(),
    }


def describe_alerts(store: Store, incidents: Sequence[Alert]) -> list[View]:
    """Add to each incident its history, and as ``news`` the latest event that asked for attention."""
    state, name_of, catalogue = store.state(), alert_names(store), read_hinting(store).catalogue
    histories = store.alerts.histories([alert.id for alert in incidents])
    emitters = {it.emitter: it for it in store.emitters.some(it.emitter for it in incidents if it.emitter)}
    approved = set(store.decisions.approved())
    verdicts = store.families.decisions()
    rows = []
    for alert in incidents:
        history = list(events(histories[alert.id])) or [Event(0, alert.time, "opened")]
        row = asdict(alert) | {
            "name": name_of(alert),
            "history": history[:1] + history[1:][-_MOST_EVENTS:],
            "news": next((it for it in reversed(history) if it.is_news), None),
            "is_approved": alert.emitter in approved if alert.emitter else verdicts.get(alert.family or ""),
        }
        if emitter := emitters.get(alert.emitter or ""):
            row |= {"carrier_hz": emitter.carrier_hz, "looks_like": catalogue.looks_like(emitter)}
            row |= {"last_seen": emitter.last_seen, "is_active": is_active(emitter, state)}
        rows.append(row)
    return rows
