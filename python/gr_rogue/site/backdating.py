"""An alert for trust that rests on reports from before a site's first, given after it had learned.

They are an older log, from which the site should learn, or else a slow clock's, and should be judged. With
one listener and a pause between the two, nothing tells which. So the site learns, and names whom it has
come to trust by that alone.
"""

from collections.abc import Set

from gr_rogue.formats.units import format_seconds
from gr_rogue.judging.incidents import Incidents
from gr_rogue.site.store import Store
from gr_rogue.tracking.timeline.clock import JUMP_PAUSES, LEAST_JUMP_S
from gr_rogue.tracking.timeline.ordering import DISORDER_S

_FAULT = "backdated"
_FIRST_MODEL = 1
_MOST_NAMED = 5


def check_backdating(
    store: Store, incidents: Incidents, *, trusted_before: Set[str], usual_pause_s: float, now: float
) -> None:
    """Open, update or close that alert, once a site's past has been worked out again."""
    start = store.reports.first_to_come() - DISORDER_S
    pause_s = start - (store.reports.last_observed(start) or start)
    is_apart = pause_s > max(LEAST_JUMP_S, JUMP_PAUSES * usual_pause_s)
    # Two clocks that agree are each other's witness.
    listeners = store.reports.heard_before(start, most=2) if is_apart else []
    if len(listeners) != 1:
        for alert in [it for (_, fault), it in incidents.by_fault.items() if fault == _FAULT]:
            incidents.close(alert, now, "further reports have borne out its time")
        return
    members = store.models.members(store.models.choice().model)
    gained = store.emitters.some(members - store.models.members(_FIRST_MODEL))
    ids = [it.emitter for it in gained if it.first_seen < start]
    if trusted_before >= set(ids):
        return
    named = ", ".join(ids[:_MOST_NAMED]) + f" and {len(ids) - _MOST_NAMED:,} more" * (len(ids) > _MOST_NAMED)
    reason = (
        f"gave reports that end {format_seconds(pause_s)} before the site's first, and the site now trusts"
        f" {named} for that alone: unless they are an older log, its clock was slow and these may be rogues"
    )
    if earlier := incidents.by_fault.get((listeners[0], _FAULT)):
        incidents.update(earlier, now, reason=f"{listeners[0]} {reason}")
    else:
        incidents.fault(listeners[0], _FAULT, now, reason)
