"""What an operator can do to a site, from a command or from the page, with its hub running or not."""

from collections.abc import Iterable
from pathlib import Path

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.site.alerts import AlertBook, read_alerts
from gr_rogue.site.emitters import find_emitter
from gr_rogue.site.policy import changing_policy, read_models, revise
from gr_rogue.site.state import SiteState
from gr_rogue.site.store import Store

MAX_NAME_LENGTH = 100
REJECTED = "the operator has marked it as not belonging here"


def approve(site: Path | str, emitters: Iterable[str]) -> list[str]:
    """Accept emitters: their incidents close, and the next model learns them. Return their ids."""
    with changing_policy(site) as store:
        alerts, now = AlertBook(store), SiteState.of(store).clock
        decided = _decide(store, emitters, approved=True)
        for emitter in decided:
            alerts.close(alerts.by_emitter.get(emitter), now)
    return decided


def reject(site: Path | str, emitters: Iterable[str]) -> list[str]:
    """Declare emitters rogues, whatever they score: no later model learns them. Return their ids."""
    with changing_policy(site) as store:
        alerts, now = AlertBook(store), SiteState.of(store).clock
        decided = _decide(store, emitters, approved=False)
        for emitter in decided:
            alert = alerts.by_emitter.get(emitter)
            if alert is None:
                alerts.flag(emitter, "rogue", now, None, REJECTED)
            elif alert.kind == "review":
                alerts.update(alert, now, kind="rogue", state="open")
    return decided


def _decide(store: Store, spelled: Iterable[str], *, approved: bool) -> list[str]:
    emitters = [find_emitter(store, one) for one in spelled]
    store.executemany(
        "REPLACE INTO decisions VALUES (?, ?, (SELECT ifnull(max(number), 0) FROM models))",
        [(emitter, approved) for emitter in emitters],
    )
    return emitters


def ignore_range(site: Path | str, low_hz: float, high_hz: float) -> None:
    """Neither judge nor learn emitters whose carrier lies in a range. Their incidents close."""
    if not low_hz < high_hz:
        raise InputError(f"a range runs upwards, not from {format_hz(low_hz)} to {format_hz(high_hz)}")
    with changing_policy(site) as store:
        store.execute("REPLACE INTO ignored_ranges VALUES (?, ?)", (low_hz, high_hz))
        alerts, now = AlertBook(store), SiteState.of(store).clock
        query = "SELECT emitter FROM emitters WHERE carrier_hz BETWEEN ? AND ?"
        for emitter in store.column(query, low_hz, high_hz):
            alerts.close(alerts.by_emitter.get(emitter), now)


def watch_range(site: Path | str, low_hz: float, high_hz: float) -> None:
    """Stop ignoring the ranges that lie within this one."""
    with changing_policy(site) as store:
        query = "DELETE FROM ignored_ranges WHERE low_hz >= ? AND high_hz <= ?"
        if not store.execute(query, (low_hz, high_hz)).rowcount:
            raise InputError(f"no ignored range lies within {format_hz(low_hz)} to {format_hz(high_hz)}")


def acknowledge(site: Path | str, alert_ids: Iterable[int]) -> None:
    """Mark incidents as seen. They stay unresolved, and are not announced again until they close."""
    with changing_policy(site) as store:
        alerts, now = AlertBook(store), SiteState.of(store).clock
        for alert_id in alert_ids:
            found = read_alerts(store, "id = ?", alert_id) if alert_id < 2**63 else []
            if not found:
                raise InputError(f"the site has no alert {alert_id}")
            if found[0].state == "open":
                alerts.update(found[0], now, state="acknowledged")


def name_emitter(site: Path | str, emitter: str, name: str) -> None:
    """Give an emitter a name, or take its name away with an empty one."""
    name = " ".join(name.split())
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"a name has at most {MAX_NAME_LENGTH} characters, all printable")
    with changing_policy(site) as store:
        emitter = find_emitter(store, emitter)
        store.execute("DELETE FROM names WHERE emitter = ?", (emitter,))
        if name:
            store.execute("INSERT INTO names VALUES (?, ?)", (emitter, name))


def restore_model(site: Path | str, number: int) -> None:
    """Make one of the site's earlier models the active one."""
    from gr_rogue.site.baseline import load_active_model

    with changing_policy(site) as store:
        if number not in [entry.number for entry in read_models(store)]:
            raise InputError(f"the site has no model {number}: `models {site}` lists them")
        revise(store, model=number)
        # A damaged file is refused here, rather than by the running hub.
        load_active_model(store)
