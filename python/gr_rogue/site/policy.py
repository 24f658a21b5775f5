"""Reading what a site judges by, and changing it under a running hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Policy
from gr_rogue.records import FEATURES
from gr_rogue.site.store import Store

if TYPE_CHECKING:
    from gr_rogue.learning.model import Model


def read_policy(store: Store, number: int | None, model: "Model | None" = None) -> Policy:
    """Return the policy under the model of this `number`. To judge by it, give the `model` too."""
    policy = Policy(
        model=model, members=store.models.members(number), ignored=store.decisions.ignored_ranges()
    )
    if entry := store.models.get(number):
        policy.learned_until, policy.small_site, policy.bands = entry.time, entry.small_site, entry.bands
    for emitter, decision in store.decisions.all().items():
        if not decision.approved:
            policy.rejected.add(emitter)
        # Once a model has learned an approved emitter, it is judged like any other.
        elif decision.newest_model >= (number or 0) or emitter not in policy.members:
            policy.exempt.add(emitter)
    for listener, fault, time in store.decisions.accepted_faults():
        policy.accepted.setdefault((listener, fault), []).append(time)
    return policy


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
def changing_policy(site: Path | str) -> Iterator[tuple[Store, Incidents, float]]:
    """Open a site for one change, which a running hub takes up with its next batch.

    Yields the store, its incidents, and the site's time.
    """
    with Store(site) as store, store.writing():
        incidents = Incidents(store.alerts.all())
        yield store, incidents, store.state().clock
        store.alerts.save(*incidents.take())
        store.models.revise()
