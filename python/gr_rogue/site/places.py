"""Where a site's emitters are."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gr_rogue.formats.ground import Fix, to_place
from gr_rogue.records import WINDOWS, Emitter
from gr_rogue.site.store import Store
from gr_rogue.tracking.location.locator import Location, Locator
from gr_rogue.tracking.location.survey import Surveyor, Trail

# Passers-by are heard too briefly to teach much, and may be a hundred times as many as the residents.
_MOST_TEACHERS = 2000
_SURVEY_TEACHERS = 24
# A survey goes back from the last time that a listener was on the move, over so many of its waypoints.
_MOST_WAYPOINTS, _LONGEST_SURVEY_S, _MOST_RECEPTIONS = 3000, 86400.0, 5000
# An emitter's record is brought up to date once a window, and a pass ends with places where it was not heard.
_AFTER_S = 300.0
_LEAP_S, _LEAP_M = 120.0, 200.0
# With fewer, a listener has only been put in another place.
_LEAST_WAYPOINTS = 3


class Places:
    """Locates emitters by the site's listeners. Making one learns the propagation, so keep it a while.

    Attributes
    ----------
    positions : dict
        Each listener's latest latitude and longitude.
    """

    def __init__(self, store: Store) -> None:
        self.positions = store.listeners.positions()
        teachers = store.emitters.busiest(_MOST_TEACHERS) if self.positions else []
        self._locator = Locator(self.positions, teachers)
        self._span_s = WINDOWS * store.state().window_s
        self._surveyor = Surveyor([self._trails(store, it) for it in teachers[:_SURVEY_TEACHERS]])

    def locate(self, store: Store, emitter: Emitter) -> Location | None:
        """Locate an emitter. A listener's silence counts only if it was tuned there at the time."""
        if location := self._surveyor.locate(self._trails(store, emitter), emitter.period_s or self._span_s):
            return location
        # What a listener heard before it drove on says nothing of the place where it now is.
        gone = self._find_gone(store, emitter)
        power_db = {name: db for name, db in emitter.power_db.items() if name not in gone}
        if power_db or not emitter.power_db:
            return self._locator.locate(power_db, absent=[*gone, *self.absent(store, emitter)])
        return Location(strongest=max(emitter.power_db, key=emitter.power_db.__getitem__))

    def absent(self, store: Store, emitter: Emitter) -> list[str]:
        """Return the listeners that do not hear an emitter, and are not known to have been tuned to it."""
        start = max(emitter.first_seen - 60, emitter.last_seen - self._span_s)
        return [
            listener
            for listener in sorted(self.positions.keys() - emitter.power_db.keys())
            if not store.reports.could_hear(listener, start, emitter.last_seen, emitter.carrier_hz)
        ]

    def _find_gone(self, store: Store, emitter: Emitter) -> set[str]:
        gone = set()
        for listener in store.listeners.travellers():
            arrived = store.listeners.path(listener, most=1)[-1].time
            since = max(arrived, emitter.last_seen - self._span_s)
            heard = store.reports.latest_between(emitter.emitter, since, emitter.last_seen + _AFTER_S, 100)
            if listener not in {it.listener for it in heard} and (listener in emitter.power_db or not heard):
                gone.add(listener)
        return gone

    def _trails(self, store: Store, emitter: Emitter) -> list[Trail]:
        """Return each listener's account of an emitter, or none unless it was heard on a journey."""
        end = emitter.last_seen + _AFTER_S
        paths = {
            name: store.listeners.path(name, end, _MOST_WAYPOINTS) for name in store.listeners.travellers()
        }
        paths = {name: path for name, path in paths.items() if len(path) >= _LEAST_WAYPOINTS}
        if not paths:
            return []
        # A night in the depot must not crowd out the day's drive.
        end = min(end, max(path[-1].time for path in paths.values()) + _AFTER_S)
        start = max(
            min(path[0].time for path in paths.values()), end - _LONGEST_SURVEY_S, emitter.first_seen - 1
        )
        heard = store.reports.latest_between(emitter.emitter, start, end, _MOST_RECEPTIONS)[::-1]
        movers = {
            name for name, path in paths.items() if sum(it.time >= start for it in path) >= _LEAST_WAYPOINTS
        }
        if not any(it.listener in movers for it in heard):
            return []
        start, trails = heard[0].time if len(heard) == _MOST_RECEPTIONS else start, []
        for name, position in self.positions.items():
            receptions = np.array([(it.time, it.power_db) for it in heard if it.listener == name]).reshape(
                -1, 2
            )
            if name in paths:
                rows = store.reports.whereabouts(name, start - _AFTER_S, end, emitter.carrier_hz)
            else:
                rows = [
                    (
                        start,
                        end - start,
                        *position,
                        store.reports.could_hear(name, start, end, emitter.carrier_hz),
                    )
                ]
            table = np.array(rows, float).reshape(-1, 5)
            is_tuned = (table[:, 4] > 0) & (table[:, 0] >= start)
            trails.append(
                Trail(
                    name, table[np.isfinite(table[:, 2] + table[:, 3]), :4], table[is_tuned, :2], receptions
                )
            )
        return trails


def journeys(path: Sequence[Fix]) -> list[Sequence[Fix]]:
    """Cut a path where its listener turned up far away after a pause, as when it had been switched off."""
    cuts = [
        index
        for index, (before, after) in enumerate(pairwise(path), 1)
        if after.time - before.time > _LEAP_S and abs(to_place(before[1:], *after[1:])) > _LEAP_M
    ]
    return [
        path[start:end] for start, end in pairwise([0, *cuts, len(path)]) if end - start >= _LEAST_WAYPOINTS
    ]
