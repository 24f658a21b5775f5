"""Keeping what each decision changed, so that it can be withdrawn."""

from collections.abc import Iterable

from msgspec.structs import replace

from gr_rogue.errors import InputError
from gr_rogue.judging.incidents import Incidents
from gr_rogue.records import Alert
from gr_rogue.site.store import Store
from gr_rogue.site.store.decisions import Before, Decision

#: In the journal, this stands for every ignored range.
RANGES = "ranges"
_GRAVITY = {"notice": 0, "review": 1, "rogue": 2}


def family_subject(family: str) -> str:
    return f"family {family}"


def remember(store: Store, incidents: Incidents, emitters: Iterable[str], subject: str | None = None) -> None:
    """Note how some emitters stand before a decision on each of them, or on one `subject` for all."""
    decisions = store.decisions.all()
    store.decisions.add_to_journal(
        Before(subject, emitter, decisions.get(emitter), incidents.by_emitter.get(emitter))
        for emitter in dict.fromkeys(emitters)
    )


def remember_family(store: Store, incidents: Incidents, family: str, emitters: Iterable[str]) -> None:
    """Note how a family stands before a decision on it, and the emitters that the decision reaches."""
    subject, verdict = family_subject(family), store.families.decisions().get(family)
    remember(store, incidents, emitters, subject)
    alert, newest_model = incidents.by_family.get(family), store.models.next_number() - 1
    store.decisions.add_to_journal([Before(subject, None, None, alert, verdict, newest_model=newest_model)])


def undo_emitter(store: Store, incidents: Incidents, emitter: str, now: float) -> set[str]:
    """Withdraw the last decision on an emitter. Return the emitter if the active model came after that."""
    entries, decision = _decided(store, emitter), store.decisions.all().get(emitter)
    if entries:
        restore(store, incidents, entries[-1], now)
    elif decision:
        # It is from a release that kept no journal.
        store.decisions.put(emitter, None)
    else:
        raise InputError(f"there is no decision on {emitter} to undo")
    is_learned = decision and decision.approved and _has_trained_since(store, decision)
    return {emitter} if is_learned else set()


def undo_family(store: Store, incidents: Incidents, family: str, now: float) -> set[str]:
    """Withdraw the last decision on a family, and what it did to emitters.

    Returns those that the active model may have learned through it.
    """
    entries = store.decisions.journal(subject=family_subject(family))
    if not entries:
        raise InputError(f"there is no decision on {family} to undo")
    own, was_approved = entries.pop(), store.families.decisions().get(family)
    store.families.decide(family, approved=own.verdict)
    store.decisions.take_from_journal(own)
    if own.alert:
        incidents.restore(own.alert, None, now)
    reached = set()
    while entries and (emitter := entries[-1].emitter):
        reached.add(emitter)
        restore(store, incidents, entries.pop(), now)
    if not (was_approved and _has_trained_since(store, own)):
        return set()
    kinships = store.families.kinship(own.newest_model), store.families.last_kinship()
    return reached | {emitter for kinship in kinships for emitter, id in kinship.items() if id == family}


def restore(store: Store, incidents: Incidents, before: Before, now: float) -> None:
    """Take an entry out of the journal, and put back what it holds of its emitter.

    A later decision on the emitter stands. It inherits the entry, for when it is withdrawn in its turn.
    """
    emitter, is_range = before.emitter or "", before.subject == RANGES
    store.decisions.take_from_journal(before)
    if later := next((it for it in _decided(store, emitter) if it.number > before.number), None):
        alert = later.alert if later.alert and later.alert.cause != "rejected" else before.alert
        if is_range:
            store.decisions.amend_journal(replace(later, alert=later.alert or alert))
        else:
            store.decisions.amend_journal(replace(later, decision=before.decision, alert=alert))
        return
    if not is_range:
        store.decisions.put(emitter, before.decision)
    decision = store.decisions.all().get(emitter) if is_range else before.decision
    current = incidents.by_emitter.get(emitter)
    is_due = before.alert is not None and _can_stand(before.alert, decision)
    if current and not _can_stand(current, decision):
        if is_due and before.alert and before.alert.id == current.id:
            # The rejection had made a rogue alert of this one.
            incidents.restore(before.alert, emitter, now)
            return
        incidents.close(current, now)
    if is_due:
        bring_back(incidents, before, now)


def bring_back(incidents: Incidents, before: Before, now: float) -> None:
    """Open an entry's incident again with its latest evidence, unless one that is no less grave is open."""
    if before.alert is None:
        return
    alert = replace(before.alert, emitter=before.emitter)
    if current := incidents.unresolved(alert):
        if _GRAVITY[current.kind] >= _GRAVITY[alert.kind]:
            return
        incidents.close(current, now)
    latest = next((it for it in incidents.past(alert) if it.id == alert.id and it.cause != "rejected"), alert)
    incidents.restore(replace(latest, state=alert.state), alert.emitter, now)


def _can_stand(alert: Alert, decision: Decision | None) -> bool:
    """A rejection's alert needs its rejection, and an approved emitter is no newcomer."""
    is_approved = decision is not None and decision.approved
    if alert.cause == "rejected":
        return decision is not None and not is_approved
    return not (is_approved and alert.cause in ("strange", "new"))


def _decided(store: Store, emitter: str) -> list[Before]:
    return [it for it in store.decisions.journal(emitter=emitter) if it.subject != RANGES]


def _has_trained_since(store: Store, decision: Decision | Before) -> bool:
    return (store.models.choice().model or 0) > decision.newest_model
