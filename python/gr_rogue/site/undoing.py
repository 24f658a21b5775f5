"""Keeping what each decision changed, so that it can be withdrawn."""

from collections.abc import Iterable

from gr_rogue.errors import InputError
from gr_rogue.judging.incidents import Incidents
from gr_rogue.site.store import Store
from gr_rogue.site.store.decisions import Before

#: In the journal, this stands for every ignored range.
RANGES = "ranges"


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
    store.decisions.add_to_journal([Before(subject, None, None, incidents.by_family.get(family), verdict)])


def undo_emitter(store: Store, incidents: Incidents, emitter: str, now: float) -> None:
    """Withdraw the last decision on an emitter."""
    entries = [it for it in store.decisions.journal(emitter=emitter) if it.subject != RANGES]
    if entries:
        restore(store, incidents, entries[-1], now)
    elif emitter in store.decisions.all():
        # It is from a release that kept no journal.
        store.decisions.put(emitter, None)
    else:
        raise InputError(f"there is no decision on {emitter} to undo")


def undo_family(store: Store, incidents: Incidents, family: str, now: float) -> None:
    """Withdraw the last decision on a family, and what it did to emitters."""
    entries = store.decisions.journal(subject=family_subject(family))
    if not entries:
        raise InputError(f"there is no decision on {family} to undo")
    own = entries.pop()
    store.families.decide(family, approved=own.verdict)
    restore(store, incidents, own, now)
    while entries and entries[-1].emitter:
        restore(store, incidents, entries.pop(), now)


def restore(store: Store, incidents: Incidents, before: Before, now: float) -> None:
    """Put an emitter's decision and its incident back as they were, and take that out of the journal."""
    store.decisions.take_from_journal(before)
    if before.emitter and before.subject != RANGES:
        store.decisions.put(before.emitter, before.decision)
    current = incidents.by_emitter.get(before.emitter or "")
    if current and current.cause == "rejected" and not (before.alert and before.alert.id == current.id):
        incidents.close(current, now)
        current = None
    if before.alert and (current is None or current.id == before.alert.id):
        incidents.restore(before.alert, before.emitter, now)
