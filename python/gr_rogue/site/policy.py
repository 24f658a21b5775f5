"""Reading what a site judges by, and changing it under a running hub."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Policy
from gr_rogue.records import FEATURES
from gr_rogue.site.reviews import review_families
from gr_rogue.site.store import Store
from gr_rogue.site.store.decisions import Decision

if TYPE_CHECKING:
    from gr_rogue.learning.model import Model


def read_policy(store: Store, number: int | None, model: "Model | None" = None) -> Policy:
    """Return the policy under the model of this `number`. To judge by it, give the `model` too."""
    policy = Policy(members=store.models.members(number), ignored=store.decisions.ignored_ranges())
    if entry := store.models.get(number):
        policy.learned_until, policy.bands = entry.time, entry.bands
        policy.first_learned_until = min([entry.time, *(term.since for term in store.models.choice().terms)])
    decisions = store.decisions.all()
    for emitter, decision in decisions.items():
        if not decision.approved:
            policy.rejected.add(emitter)
        elif decision.as_it_was or emitter not in policy.members:
            policy.approved[emitter] = decision.as_it_was
    _read_families(store, number, policy, decisions)
    if model is not None:
        policy.model = model.deciding({id: family.trusted for id, family in policy.families.items()})
    for listener, fault, moment in store.decisions.accepted_faults():
        policy.accepted.setdefault((listener, fault), []).append(moment)
    return policy


def _read_families(
    store: Store, number: int | None, policy: Policy, decisions: Mapping[str, Decision]
) -> None:
    """Add a model's families. A decision on an emitter goes before one on its family."""
    families, verdicts = store.families.of(number), store.families.decisions()
    policy.family_of = store.families.kinship(number)
    approved = {emitter for emitter, decision in decisions.items() if decision.approved}
    # To approve every member of a held family is to approve the family.
    vouched = set(policy.family_of.values()) - {
        id for it, id in policy.family_of.items() if it not in approved
    }
    verdicts = {id: True for id in vouched if not families[id].trusted} | verdicts
    policy.families = {id: family.decided(verdicts.get(id)) for id, family in families.items()}
    policy.rejected_families = {id for id in families if verdicts.get(id) is False}
    for emitter, id in policy.family_of.items():
        if policy.families[id].trusted:
            policy.members.add(emitter)
        elif emitter not in decisions and (id in policy.rejected_families or emitter not in policy.members):
            policy.members.discard(emitter)
            policy.held[emitter] = id


def load_model(store: Store, number: int | None, window_s: float) -> "Model | None":
    """Return one of the site's models, or ``None`` for no number or if no emitter was heard."""
    from gr_rogue.learning.model import Model

    entry = store.models.get(number)
    if entry is None or entry.threshold is None:
        return None
    model = Model.load(store.models.path(entry.number))
    model.require_compatible(FEATURES, window_s)
    return model


@contextmanager
def changing_policy(
    site: Path | str, decision: str | None = None
) -> Iterator[tuple[Store, Incidents, float]]:
    """Open a site for one change, which a running hub takes up with its next batch.

    Yields the store, its incidents, and the site's time. `decision` is what the history of each alert that it
    changes will say.
    """
    with Store(site) as store, store.writing():
        incidents = Incidents(store.alerts.all())
        now = store.state().clock
        yield store, incidents, now
        review_families(store, read_policy(store, store.models.choice().model), incidents, now)
        changed, announced = incidents.take()
        if decision:
            store.alerts.save(changed, [replace(it, why=decision) for it in announced], decided=time.time())
        else:
            store.alerts.save(changed, announced)
        store.models.revise()
