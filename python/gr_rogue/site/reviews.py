"""One alert for each family that is not trusted, for as long as it has members that nobody has decided on."""

from collections import Counter

from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Policy
from gr_rogue.records import Alert, Family
from gr_rogue.site.store import Store


def review_families(store: Store, policy: Policy, incidents: Incidents, time: float) -> None:
    """Open, change and close the alerts on families so that they agree with `policy`."""
    carriers = store.emitters.carriers()
    waiting = {
        emitter: policy.families[id]
        for emitter, id in policy.held.items()
        if emitter in carriers and not policy.ignores(carriers[emitter])
    }
    # The alert on a family of one is its emitter's, and follows that through merges and decisions.
    for emitter, family in waiting.items():
        if family.size == 1 and emitter not in incidents.by_emitter:
            incidents.flag(emitter, "review", time, store.rows.latest(emitter).score, _why(family), family.id)
    counts = Counter(family.id for family in waiting.values() if family.size > 1)
    for id, alert in list(incidents.by_family.items()):
        if id not in counts:
            incidents.close(alert, time, "none of its members waits for a decision")
    for id, count in counts.items():
        family = policy.families[id]
        wanted = Alert(
            id=0,
            time=time,
            kind="rogue" if id in policy.rejected_families else "review",
            family=id,
            cause="rejected" if id in policy.rejected_families else None,
            reason=f"{_why(family)}. Its {count:,} emitters: {family.description}",
            updated=time,
        )
        if id not in incidents.by_family:
            incidents.open(wanted)
        elif incidents.by_family[id].kind != wanted.kind:
            incidents.update(
                incidents.by_family[id], time, kind=wanted.kind, cause=wanted.cause, state="open"
            )


def _why(family: Family) -> str:
    return f"{family.id} is left out of the baseline, since {family.reason}"
