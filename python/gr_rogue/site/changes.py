"""What a new model adds to a site's baseline, and what it drops, in words."""

import math
from collections.abc import Collection, Iterator

from gr_rogue.learning.model import Model
from gr_rogue.records import Family
from gr_rogue.site.policy import read_policy
from gr_rogue.site.store import Store

_NAMES_SHOWN = 10
#: A change in a family's habits by this factor is no accident of which rows were taken.
_DRIFT = 1.25


def tell_changes(store: Store, model: Model) -> Iterator[str]:
    """Compare a model with the active one. A site that is still learning has nothing to compare with."""
    before = read_policy(store, store.models.choice().model)
    if before.is_learning or not model.emitters:
        return
    learned, present = set(model.emitters) - set(model.set_aside), set(store.emitters.ids().values())
    yield f"it adds {_list(learned - before.members)}"
    yield f"it drops {_list((before.members & present) - learned)}"
    if unlearned := present - learned - before.members:
        yield f"it still leaves out {_list(unlearned)}, which nobody has approved"
    # Against the first model and not the last, or many small steps would never show.
    first = store.families.as_first_seen()
    for family in model.families:
        if family.trusted and family.id in first and _has_drifted(first[family.id], family):
            was, now = first[family.id].description, family.description
            yield f"{family.id} has drifted: it began as {was}, and is now {now}"


def _list(emitters: Collection[str]) -> str:
    if not emitters:
        return "no emitter"
    names = ", ".join(sorted(emitters)[:_NAMES_SHOWN]) + (", …" if len(emitters) > _NAMES_SHOWN else "")
    return names if len(emitters) == 1 else f"{len(emitters):,} emitters: {names}"


def _has_drifted(was: Family, now: Family) -> bool:
    shared = {"duration_s", "gap_s", "duty_cycle"} & was.typical.keys() & now.typical.keys()
    return any(abs(math.log(now.typical[name] / was.typical[name])) > math.log(_DRIFT) for name in shared)
