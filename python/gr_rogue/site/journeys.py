"""Where a site's listeners have been on the move, and what that says of an emitter's silence."""

import numpy as np

from gr_rogue.formats.ground import to_place
from gr_rogue.judging.ground import Ground
from gr_rogue.judging.presence import SLOT_S, count_slots
from gr_rogue.records import Haunt
from gr_rogue.site.store import Store

# Of each listener: some thousands of kilometres.
_MOST_WAYPOINTS = 50_000
_PASSES_IN_VAIN = 4


class Journeys:
    """The listeners' paths up to `end`. It is false if none has moved."""

    def __init__(self, store: Store, end: float) -> None:
        listeners = store.listeners
        self._paths = [listeners.path(name, end, _MOST_WAYPOINTS) for name in listeners.travellers()]
        self._waypoints = np.array([fix for path in self._paths for fix in path]).reshape(-1, 3)

    def __bool__(self) -> bool:
        return bool(self._paths)

    def ground(self) -> Ground:
        """Return how long listeners spent where."""
        return Ground.of(self._paths)

    def has_left(self, haunt: Haunt, last_seen: float) -> bool:
        """Tell whether listeners have since come by an emitter's place, again and again, in vain."""
        times, latitudes, longitudes = self._waypoints.T
        is_near = abs(to_place(haunt[:2], latitudes, longitudes)) < haunt.reach_m
        return count_slots(sorted(times[is_near & (times > last_seen + SLOT_S)].tolist())) >= _PASSES_IN_VAIN
