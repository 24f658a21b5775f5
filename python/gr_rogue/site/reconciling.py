"""Bringing a site's incidents into line with those of a stretch that has been worked out again.

People have seen the old ones, so they keep their ids and their reasons. What the second look adds is raised
late, and what it does not bear out is closed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from gr_rogue.judging.incidents import Incidents, subject
from gr_rogue.records import Alert

# Two looks at the same evidence may open an incident a few rows apart.
_SAME_TIME_S = 1800.0


@dataclass
class _Episode:
    """One spell in which a fresh incident was open."""

    #: Its first announcement, and its last before it closed.
    opening: Alert
    latest: Alert
    closed: float = math.inf
    why: str | None = None


def reconcile(
    incidents: Incidents,
    fresh: Incidents,
    *,
    since: float,
    now: float,
    is_in_question: Callable[[Alert], bool],
) -> None:
    """Change `incidents` by the `fresh` ones, which may differ from `since` on.

    An incident that is not in question rests on something that the second look did not see, and stays.
    """
    episodes = [episode for episode in _episodes(fresh) if episode.closed >= since]
    episodes = [it for it in episodes if it.opening.emitter or is_in_question(it.opening)]
    openings = {subject(episode.opening): episode.opening.updated for episode in reversed(episodes)}
    for alert in incidents.all():
        if alert.updated > now + _SAME_TIME_S:
            # It bears the time of a clock that has since been found wrong.
            time = alert.time if alert.time <= now else openings.get(subject(alert), now)
            incidents.amend(replace(alert, time=time, updated=now))
    for episode in episodes:
        _add(incidents, episode, now, is_in_question)
    for alert in incidents.not_closed():
        is_borne_out = fresh.unresolved(alert) or (_awaits_notice(alert) and subject(alert) in openings)
        if is_in_question(alert) and not is_borne_out:
            incidents.close(alert, now, "a second look at the reports did not bear it out")


def _awaits_notice(alert: Alert) -> bool:
    """A rogue that was found late stays open for a while, though it may have gone, so that it is seen."""
    return bool(alert.emitter and alert.late_s)


def _episodes(fresh: Incidents) -> list[_Episode]:
    """Return the spells of the incidents that were not withdrawn, each under its emitter's final id."""
    changed, announced = fresh.take()
    final = {alert.id: alert for alert in changed}
    episodes, running = [], dict[int, _Episode]()
    for alert in announced:
        if alert.state == "closed":
            if alert.id in running:
                episode = running.pop(alert.id)
                episode.closed, episode.why = alert.updated, alert.why
        elif alert.id in running:
            running[alert.id].latest = alert
        elif alert.id not in fresh.withdrawn:
            running[alert.id] = _Episode(replace(alert, emitter=final[alert.id].emitter), alert)
            episodes.append(running[alert.id])
    return episodes


def _add(
    incidents: Incidents, episode: _Episode, now: float, is_in_question: Callable[[Alert], bool]
) -> None:
    opening, goes_on = episode.opening, episode.closed == math.inf
    if current := incidents.unresolved(opening):
        if goes_on and current.kind != opening.kind == "rogue" and is_in_question(current):
            incidents.open(opening)
        return
    was_raised = any(
        earlier.time - _SAME_TIME_S <= episode.closed and opening.updated <= earlier.updated + _SAME_TIME_S
        for earlier in incidents.past(opening)
        if earlier.kind != "notice" or opening.kind == "notice"
    )
    if not was_raised:
        latest = episode.latest
        alert = incidents.open(replace(opening, score=latest.score, reason=latest.reason))
        incidents.amend(replace(alert, updated=latest.updated))
        if not goes_on and not _awaits_notice(alert):
            incidents.close(incidents.unresolved(opening), episode.closed, episode.why)
    elif goes_on:
        incidents.open(replace(opening, updated=now))
