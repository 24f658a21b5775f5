"""What an operator can do to a site, from a command or from the page, with its hub running or not."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz, parse_carrier
from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Approval
from gr_rogue.records import REJECTED, WINDOWS, Alert, Family
from gr_rogue.site.policy import changing_policy, load_model, read_policy
from gr_rogue.site.store import Store
from gr_rogue.site.store.models import Term
from gr_rogue.site.undoing import (
    RANGES,
    bring_back,
    family_subject,
    remember,
    remember_family,
    restore,
    undo_emitter,
    undo_family,
)

MAX_NAME_LENGTH = 100
# Controls, halves of characters, and what would reverse the text around a name. Joiners and marks of
# direction are invisible too, but Persian, Hindi and emoji are spelled with them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_INVISIBLE = " \u061c\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"


def approve(site: Path | str, spelled: Iterable[str]) -> list[str]:
    """Accept emitters as they behave now, or families, and return their ids.

    Their incidents close, they stay watched, and the next model learns them. A held family is trusted at
    once. Those who have come since and were flagged for fitting it join it.
    """
    with changing_policy(site, "approved") as (store, incidents, now):
        emitters, families = _find(store, spelled)
        policy = read_policy(store, store.models.choice().model)
        remember(store, incidents, emitters)
        reviewed: list[str] = []
        for family in families:
            fitting = [
                (emitter, alert)
                for emitter, alert in incidents.by_emitter.items()
                if alert.family == family.id and not family.trusted and emitter not in policy.rejected
            ]
            joining = [emitter for emitter, _ in fitting if emitter not in policy.family_of]
            if family.size == 1:
                joining += [it for it in policy.rejected if policy.family_of.get(it) == family.id]
            waiting = [emitter for emitter, alert in fitting if alert.kind == "review"]
            remember_family(store, incidents, family.id, joining + waiting)
            store.families.decide(family.id, approved=True)
            emitters, reviewed = emitters + joining, reviewed + waiting
        for emitter in emitters:
            rows = [row for row, _ in store.rows.get(store.rows.ids_of(emitter)[-WINDOWS:])]
            store.decisions.decide(emitter, now, approved=True, as_it_was=Approval.of(rows) if rows else None)
        for emitter in emitters + reviewed:
            incidents.close(incidents.by_emitter.get(emitter), now)
    return list(dict.fromkeys([*(family.id for family in families), *emitters]))


def reject(site: Path | str, spelled: Iterable[str]) -> list[str]:
    """Declare emitters or families rogues, which no later model learns. Return their ids."""
    with changing_policy(site, "rejected") as (store, incidents, now):
        emitters, families = _find(store, spelled)
        family_of = store.families.kinship(store.models.choice().model)
        remember(store, incidents, emitters)
        for family in families:
            members = [emitter for emitter, id in family_of.items() if id == family.id]
            # Those who joined through the family's approval are in no model's kinship yet.
            joined = {
                it.emitter: it
                for it in store.decisions.journal(subject=family_subject(family.id))
                if it.emitter and it.emitter not in family_of and it.alert
            }
            approved = set(store.decisions.approved())
            # Their own approvals would go before the family's rejection, though it is the later word.
            losing = [it for it in [*members, *joined] if it in approved]
            alone = members if family.size == 1 else []
            remember_family(store, incidents, family.id, losing + alone)
            store.families.decide(family.id, approved=False)
            store.decisions.withdraw_approvals(losing)
            for emitter in filter(joined.__contains__, losing):
                bring_back(incidents, joined[emitter], now)
            emitters += alone
        for emitter in emitters:
            store.decisions.decide(emitter, now, approved=False)
            _flag_rejected(incidents, emitter, family_of.get(emitter), now)
    return list(dict.fromkeys([*(family.id for family in families), *emitters]))


def undo(site: Path | str, spelled: Iterable[str]) -> list[str]:
    """Withdraw the last decision on emitters or families, and return their ids.

    If the active model has learned from an approval that is withdrawn, it is trained again without it.
    """
    with changing_policy(site, "undone") as (store, incidents, now):
        emitters, families = _find(store, spelled)
        learned: set[str] = set()
        for emitter in dict.fromkeys(emitters):
            learned |= undo_emitter(store, incidents, emitter, now)
        for family in dict.fromkeys(it.id for it in families):
            learned |= undo_family(store, incidents, family, now)
        if learned:
            from gr_rogue.site.baseline import unlearn

            # The training must see the incidents that are back.
            store.alerts.save(incidents.not_closed(), [])
            unlearn(store, learned)
    return list(dict.fromkeys([*(family.id for family in families), *emitters]))


def _flag_rejected(incidents: Incidents, emitter: str, family: str | None, now: float) -> None:
    alert = incidents.by_emitter.get(emitter)
    if alert is None:
        incidents.flag(emitter, "rogue", now, None, REJECTED, family, cause="rejected")
    elif alert.kind != "rogue":
        incidents.update(alert, now, kind="rogue", cause="rejected", state="open")


def _find(store: Store, spelled: Iterable[str]) -> tuple[list[str], list[Family]]:
    """Return the emitters and the families that an operator means by ids or names.

    An emitter's own id goes first, and ``family F3`` is always a family.
    """
    known, names = read_policy(store, store.models.choice().model).families, store.families.names()
    emitters, families = [], []
    for word in spelled:
        key = word.casefold().removeprefix("family ")
        found = [
            it
            for id, it in known.items()
            if key == id.casefold() or word.casefold() == names.get(id, id).casefold()
        ]
        if len(found) > 1:
            raise InputError(f"{word!r} could be any of {', '.join(family.id for family in found[:10])}")
        if store.emitters.present_id(word) or not (found or re.fullmatch(r"f\d+", key)):
            emitters.append(store.emitters.find(word))
        elif found:
            families += found
        else:
            raise InputError(f"the site has no family {word!r}: `export {store.folder} families` lists them")
    return emitters, families


def read_range(store: Store, low: str, high: str) -> tuple[float, float]:
    """Read the ends of a range as they were typed. One with no unit gets that which suits the site."""
    heard = store.emitters.extent_hz()
    return parse_carrier(low, heard), parse_carrier(high, heard)


def require_upwards(low_hz: float, high_hz: float) -> None:
    if not low_hz < high_hz:
        raise InputError(f"a range runs upwards, not from {format_hz(low_hz)} to {format_hz(high_hz)}")


def ignore_range(site: Path | str, low_hz: float, high_hz: float) -> None:
    """Neither judge nor learn emitters whose carrier lies in a range. Their incidents close."""
    require_upwards(low_hz, high_hz)
    with changing_policy(site, "ignored") as (store, incidents, now):
        store.decisions.ignore(low_hz, high_hz)
        carriers = store.emitters.carriers()
        hidden = [it for it in incidents.by_emitter if low_hz <= carriers.get(it, math.nan) <= high_hz]
        remember(store, incidents, hidden, RANGES)
        for emitter in hidden:
            incidents.close(incidents.by_emitter[emitter], now)


def watch_range(site: Path | str, low_hz: float, high_hz: float) -> None:
    """Stop ignoring this range, or else those that lie within it. The incidents that they hid are back."""
    with changing_policy(site, "watched") as (store, incidents, now):
        if not store.decisions.stop_ignoring(low_hz, high_hz):
            raise InputError(f"no ignored range lies within {format_hz(low_hz)} to {format_hz(high_hz)}")
        policy, carriers = read_policy(store, store.models.choice().model), store.emitters.carriers()
        for before in store.decisions.journal(subject=RANGES):
            is_settled = before.alert and before.alert.kind == "review" and before.emitter in policy.members
            if is_settled or before.emitter not in carriers:
                store.decisions.take_from_journal(before)
            elif not policy.ignores(carriers[before.emitter]):
                restore(store, incidents, before, now)


def acknowledge(site: Path | str, alert_ids: Iterable[int]) -> list[int]:
    """Mark incidents as seen, and return those that had not been.

    They stay unresolved, and are not announced again until they close.
    """
    with changing_policy(site, "acknowledged") as (store, incidents, now):
        alerts = [it for it in _find_alerts(incidents, alert_ids) if it.state == "open"]
        for alert in alerts:
            incidents.update(alert, now, state="acknowledged")
            if alert.listener and alert.fault:
                store.decisions.accept_fault(alert.listener, alert.fault, now)
    return [alert.id for alert in alerts]


def reopen(site: Path | str, alert_ids: Iterable[int]) -> None:
    """Withdraw the acknowledgement of incidents. Those that have closed since stay closed."""
    with changing_policy(site, "undone") as (store, incidents, now):
        alerts = [it for it in _find_alerts(incidents, alert_ids) if it.state == "acknowledged"]
        if not alerts:
            raise InputError("there is no acknowledgement to undo: the alert is open, or has closed since")
        for alert in alerts:
            incidents.update(alert, now, state="open")
            if alert.listener and alert.fault:
                store.decisions.withdraw_acceptance(alert.listener, alert.fault)


def _find_alerts(incidents: Incidents, alert_ids: Iterable[int]) -> list[Alert]:
    alerts = {alert.id: alert for alert in incidents.all()}
    try:
        return [alerts[alert_id] for alert_id in dict.fromkeys(alert_ids)]
    except KeyError as error:
        raise InputError(f"the site has no alert {error}") from None


def give_name(site: Path | str, spelled: str, name: str) -> tuple[str, str]:
    """Give an emitter or a family a name, or take its name away with an empty one.

    Returns the arguments that would give it back the name that it had.
    """
    name = " ".join(name.split()) if name.strip(_INVISIBLE) else ""
    if len(name) > MAX_NAME_LENGTH or _UNPRINTABLE.search(name):
        raise InputError(f"a name has at most {MAX_NAME_LENGTH} characters, all printable")
    with changing_policy(site) as (store, _, _):
        emitters, families = _find(store, [spelled])
        own = emitters[0] if emitters else families[0].id
        for other, given in (store.decisions.names() | store.families.names()).items():
            if name and other != own and given.casefold() == name.casefold():
                raise InputError(f"{other} is already called {given}")
        if emitters:
            before = emitters[0], store.decisions.names().get(emitters[0], "")
            store.decisions.name(emitters[0], name)
        else:
            before = f"family {families[0].id}", store.families.names().get(families[0].id, "")
            store.families.name(families[0].id, name)
    return before


def restore_model(site: Path | str, number: int) -> None:
    """Make one of the site's earlier models the active one."""
    with changing_policy(site) as (store, _, now):
        if store.models.get(number) is None:
            raise InputError(f"the site has no model {number}: `models {site}` lists them")
        # A damaged file is refused here, rather than by the running hub.
        load_model(store, number, store.state().window_s)
        store.models.revise([*store.models.choice().terms, Term(now, number, is_chosen=True)])
