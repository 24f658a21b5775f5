"""What an operator can do to a site, from a command or from the page, with its hub running or not."""

from collections.abc import Iterable
from pathlib import Path

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.judging.judge import REJECTED
from gr_rogue.site.policy import changing_policy, load_model
from gr_rogue.site.store.models import Term

MAX_NAME_LENGTH = 100


def approve(site: Path | str, emitters: Iterable[str]) -> list[str]:
    """Accept emitters: their incidents close, and the next model learns them. Return their ids."""
    with changing_policy(site) as (store, incidents, now):
        ids = list(map(store.emitters.find, emitters))
        store.decisions.decide(ids, approved=True)
        for emitter in ids:
            incidents.close(incidents.by_emitter.get(emitter), now)
    return ids


def reject(site: Path | str, emitters: Iterable[str]) -> list[str]:
    """Declare emitters rogues, whatever they score: no later model learns them. Return their ids."""
    with changing_policy(site) as (store, incidents, now):
        ids = list(map(store.emitters.find, emitters))
        store.decisions.decide(ids, approved=False)
        for emitter in ids:
            alert = incidents.by_emitter.get(emitter)
            if alert is None:
                incidents.flag(emitter, "rogue", now, None, REJECTED)
            elif alert.kind == "review":
                incidents.update(alert, now, kind="rogue", state="open")
    return ids


def ignore_range(site: Path | str, low_hz: float, high_hz: float) -> None:
    """Neither judge nor learn emitters whose carrier lies in a range. Their incidents close."""
    if not low_hz < high_hz:
        raise InputError(f"a range runs upwards, not from {format_hz(low_hz)} to {format_hz(high_hz)}")
    with changing_policy(site) as (store, incidents, now):
        store.decisions.ignore(low_hz, high_hz)
        for emitter, carrier_hz in store.emitters.carriers().items():
            if low_hz <= carrier_hz <= high_hz:
                incidents.close(incidents.by_emitter.get(emitter), now)


def watch_range(site: Path | str, low_hz: float, high_hz: float) -> None:
    """Stop ignoring the ranges that lie within this one."""
    with changing_policy(site) as (store, _, _):
        if not store.decisions.stop_ignoring(low_hz, high_hz):
            raise InputError(f"no ignored range lies within {format_hz(low_hz)} to {format_hz(high_hz)}")


def acknowledge(site: Path | str, alert_ids: Iterable[int]) -> None:
    """Mark incidents as seen. They stay unresolved, and are not announced again until they close."""
    with changing_policy(site) as (store, incidents, now):
        alerts = {alert.id: alert for alert in store.alerts.all()}
        for alert_id in dict.fromkeys(alert_ids):
            if alert_id not in alerts:
                raise InputError(f"the site has no alert {alert_id}")
            alert = alerts[alert_id]
            if alert.state == "open":
                incidents.update(alert, now, state="acknowledged")
                if alert.listener and alert.fault:
                    store.decisions.accept_fault(alert.listener, alert.fault, now)


def name_emitter(site: Path | str, emitter: str, name: str) -> None:
    """Give an emitter a name, or take its name away with an empty one."""
    name = " ".join(name.split())
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"a name has at most {MAX_NAME_LENGTH} characters, all printable")
    with changing_policy(site) as (store, _, _):
        store.decisions.name(store.emitters.find(emitter), name)


def restore_model(site: Path | str, number: int) -> None:
    """Make one of the site's earlier models the active one."""
    with changing_policy(site) as (store, _, now):
        if store.models.get(number) is None:
            raise InputError(f"the site has no model {number}: `models {site}` lists them")
        # A damaged file is refused here, rather than by the running hub.
        load_model(store, number, store.state().window_s)
        store.models.revise([*store.models.choice().terms, Term(now, number, is_chosen=True)])
