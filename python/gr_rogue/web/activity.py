"""When emitters are active, in each half hour of a week. The page lays it out in local days."""

import math
from collections import defaultdict
from collections.abc import Sequence

from gr_rogue.records import Emitter
from gr_rogue.site.export import resident_ids
from gr_rogue.site.hinting import read_hinting
from gr_rogue.site.store import Store
from gr_rogue.web.views import View

_STEP_S = 1800
_STEPS = 7 * 48
#: All families together are judged by about this many of their members, and each by at least one.
_MEMBERS_ASKED = 200
_MOST_VISITORS = 10_000
_MOST_KINDS = 12


def _week(store: Store, end: float) -> View:
    """The steps up to `end`, and in which of them the site heard anything."""
    start = (math.floor(end / _STEP_S) + 1 - _STEPS) * _STEP_S
    covered = store.reports.steps_observed(start, _STEP_S, _STEPS)
    return {"start": start, "step_s": _STEP_S, "covered": [int(it in covered) for it in range(_STEPS)]}


def _shares(store: Store, emitters: Sequence[str], week: View) -> list[int]:
    """The percentage of `emitters` that was heard in each step."""
    counts = store.rows.count_heard(emitters, week["start"], _STEP_S, _STEPS)
    return [round(100 * counts.get(step, 0) / max(len(emitters), 1)) for step in range(_STEPS)]


def of_emitter(store: Store, emitter: Emitter) -> View:
    """The site's last week, or else the last in which the emitter was heard."""
    clock = store.state().clock
    week = _week(store, clock if clock - emitter.last_seen < 6 * 86400 else emitter.last_seen + 86400)
    return week | {"values": _shares(store, [emitter.emitter], week)}


def of_site(store: Store) -> View:
    """The last week of each family, and of each kind of visitor."""
    week, members = _week(store, store.state().clock), defaultdict[str, list[str]](list)
    for emitter, family in store.families.kinship(store.models.choice().model).items():
        members[family].append(emitter)
    asked = max(1, _MEMBERS_ASKED // max(len(members), 1))
    families = {id: _shares(store, its[:: math.ceil(len(its) / asked)], week) for id, its in members.items()}
    visitors = store.emitters.latest(_MOST_VISITORS, but=resident_ids(store), after=week["start"])
    return week | {
        "families": families,
        "visitors": _kinds(store, visitors, week["start"]),
        "is_cut": len(visitors) == _MOST_VISITORS,
    }


def _kinds(store: Store, visitors: Sequence[Emitter], start: float) -> list[View]:
    """Visitors by what they look like, with how many came or went in each step. The rarest are one kind."""
    catalogue, groups = read_hinting(store).catalogue, defaultdict[str | None, list[Emitter]](list)
    for visitor in visitors:
        groups[catalogue.looks_like(visitor)].append(visitor)
    others = groups.pop(None, [])
    ranked = sorted(groups.items(), key=lambda item: -len(item[1]))
    others += [visitor for _, group in ranked[_MOST_KINDS:] for visitor in group]
    rows = []
    for hint, group in [*ranked[:_MOST_KINDS], *[(None, others)] * bool(others)]:
        values = [0] * _STEPS
        for visitor in group:
            for step in {int((time - start) // _STEP_S) for time in (visitor.first_seen, visitor.last_seen)}:
                if 0 <= step < _STEPS:
                    values[step] += 1
        last_seen = max(visitor.last_seen for visitor in group)
        rows.append({"looks_like": hint, "count": len(group), "last_seen": last_seen, "values": values})
    return rows
