"""Incidents: one for each emitter or family, and one for each spell of a listener's fault."""

import math
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from gr_rogue.formats.units import format_seconds
from gr_rogue.records import Alert, Cause, Kind

# A fault that comes and goes is one incident, not hundreds.
_SAME_SPELL_S = 3600.0
# A verdict follows its burst by under a minute, or by a few while a silent listener is waited for.
_LATE_S = 300.0


class Incidents:
    """Opens, updates and closes incidents, and keeps each change until it is taken.

    Attributes
    ----------
    by_emitter, by_family, by_fault : dict
        The incidents that are not closed; the last by listener and fault.
    present : float
        The time now, if known. An incident that opens long before it is late, and says so.
    """

    def __init__(self, alerts: Iterable[Alert] = ()) -> None:
        self.present = -math.inf
        self.by_emitter: dict[str, Alert] = {}
        self.by_family: dict[str, Alert] = {}
        self.by_fault: dict[tuple[str | None, str | None], Alert] = {}
        #: The ids of those that this object has withdrawn.
        self.withdrawn: set[int] = set()
        #: Every incident of each emitter and each fault, by id.
        self._past: dict[Any, dict[int, Alert]] = {}
        self._changed: dict[int, Alert] = {}
        self._announced: list[Alert] = []
        self._last_id = 0
        for alert in alerts:
            self._file(alert)

    @property
    def has_news(self) -> bool:
        return bool(self._changed)

    def take(self) -> tuple[list[Alert], list[Alert]]:
        """Return the incidents that have changed, as they now are, and the announcements in their order."""
        news = list(self._changed.values()), self._announced
        self._changed, self._announced = {}, []
        return news

    def all(self) -> list[Alert]:
        return [alert for alerts in self._past.values() for alert in alerts.values()]

    def not_closed(self) -> list[Alert]:
        return [*self.by_emitter.values(), *self.by_family.values(), *self.by_fault.values()]

    def past(self, like: Alert) -> list[Alert]:
        """Return every incident of an alert's emitter or fault, closed or not."""
        return list(self._past.get(subject(like), {}).values())

    def unresolved(self, like: Alert) -> Alert | None:
        """Return the incident of an alert's emitter or fault that is not closed."""
        alerts, key = self._place(like)
        return alerts.get(key)

    def flag(
        self,
        emitter: str,
        kind: Kind,
        time: float,
        score: float | None,
        reason: str,
        family: str | None = None,
        *,
        cause: Cause | None = None,
    ) -> None:
        """Open an emitter's incident, or take up again the one that it had."""
        self.open(
            Alert(
                id=0,
                time=time,
                kind=kind,
                emitter=emitter,
                score=score,
                reason=reason,
                updated=time,
                family=family,
                cause=cause,
            )
        )

    def fault(self, listener: str | None, fault: str, time: float, reason: str) -> None:
        """Open an incident for a listener's fault, unless it has one."""
        if (listener, fault) not in self.by_fault:
            reason = f"{listener} {reason}" if listener else reason
            self.open(
                Alert(
                    id=0,
                    time=time,
                    kind="listener",
                    listener=listener,
                    fault=fault,
                    reason=reason,
                    updated=time,
                )
            )

    def open(self, alert: Alert) -> Alert:
        """Open an incident like `alert` at the time of its update, under an earlier one's id or a new one."""
        time = alert.updated
        if alert.emitter:
            earlier = [it for it in self.past(alert) if _is_same_matter(it, alert)][:1]
        elif alert.family:
            earlier = self.past(alert)
        else:
            earlier = [
                it for it in self.past(alert) if it.time - _SAME_SPELL_S < time < it.updated + _SAME_SPELL_S
            ]
        id, first = (earlier[-1].id, min(earlier[-1].time, time)) if earlier else (self._last_id + 1, time)
        late_s = round(self.present - time) if self.present - time > _LATE_S else None
        if (current := self.unresolved(alert)) and current.id != id:
            self.close(current, time, "another alert took its place")
        reason = _with_lateness(alert.reason, late_s)
        self._announce(replace(alert, id=id, time=first, state="open", reason=reason, late_s=late_s))
        return self._changed[id]

    def update(self, alert: Alert, time: float, **changes: Any) -> None:
        """Change an incident and announce it."""
        if "reason" in changes:
            changes["reason"] = _with_lateness(changes["reason"], alert.late_s)
        self._announce(replace(alert, updated=max(time, alert.updated), **changes))

    def close(self, alert: Alert | None, time: float, why: str | None = None) -> None:
        """Close an incident, which keeps the reason for which it was raised."""
        if alert is not None:
            self.update(alert, time, state="closed", why=why)

    def restore(self, alert: Alert, emitter: str | None, time: float) -> None:
        """Bring back an incident as it once was, for the emitter that now has it."""
        self._announce(replace(alert, emitter=emitter, updated=max(time, alert.updated)))

    def withdraw(self, alert: Alert, time: float, reason: str) -> None:
        """Close an incident that should not have been raised."""
        self.withdrawn.add(alert.id)
        closed = replace(alert, updated=max(time, alert.updated), state="closed", reason=reason)
        self._announce(replace(closed, why="it was withdrawn"))

    def amend(self, alert: Alert) -> None:
        """Correct the record of an incident, with no announcement."""
        self._changed[alert.id] = alert
        self._file(alert)

    def prolong(self, alert: Alert, reason: str) -> None:
        """Keep up to date a reason that says how long something has lasted. That is no news."""
        if (reason := _with_lateness(reason, alert.late_s)) != alert.reason:
            self.amend(replace(alert, reason=reason))

    def merge(self, absorbed: str, survivor: str, time: float) -> None:
        """Give the survivor the other's incidents, and leave at most the earlier one open."""
        unresolved = filter(None, map(self.by_emitter.get, (absorbed, survivor)))
        both = sorted(unresolved, key=lambda it: (it.kind == "notice", it.time))
        for later in both[1:]:
            self.close(later, time, "it proved to be an emitter that has an alert already")
        self.by_emitter.pop(absorbed, None)
        for alert in self._past.pop(absorbed, {}).values():
            if alert.state == "closed":
                self.amend(replace(alert, emitter=survivor))
            else:
                self.update(alert, time, emitter=survivor)

    def forget_closed(self) -> None:
        """Bound the memory where no site keeps the record. An emitter that returns gets a new incident."""
        self._past = {key: self._past[key] for key in map(subject, self.not_closed())}

    def _announce(self, alert: Alert) -> None:
        self.amend(replace(alert, why=None))
        self._announced.append(alert)

    def _place(self, like: Alert) -> tuple[dict[Any, Alert], Any]:
        """Return where an alert is kept while it is not closed, and its key there."""
        if like.emitter:
            return self.by_emitter, like.emitter
        return (self.by_family, like.family) if like.family else (self.by_fault, subject(like))

    def _file(self, alert: Alert) -> None:
        self._last_id = max(self._last_id, alert.id)
        self._past.setdefault(subject(alert), {})[alert.id] = alert
        alerts, key = self._place(alert)
        if alert.state != "closed":
            alerts[key] = alert
        elif key in alerts and alerts[key].id == alert.id:
            del alerts[key]


def subject(alert: Alert) -> str | tuple[str | None, ...]:
    """Return what an incident is about: an emitter, a family, or a listener and its fault."""
    return alert.emitter or ((alert.family,) if alert.family else (alert.listener, alert.fault))


def _is_same_matter(one: Alert, other: Alert) -> bool:
    """An emitter's returns are one incident. A rejection is another, so that it overwrites no evidence."""
    return one.kind == other.kind and (
        one.cause == other.cause or not {one.cause, other.cause} & {"rejected", "missing"}
    )


def _with_lateness(reason: str, late_s: float | None) -> str:
    return reason if late_s is None else f"{reason} (raised {format_seconds(late_s)} late)"
