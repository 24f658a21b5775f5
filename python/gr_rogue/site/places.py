"""Where a site's emitters are."""

from gr_rogue.records import WINDOWS, Emitter
from gr_rogue.site.store import Store
from gr_rogue.tracking.location.locator import Location, Locator

# Passers-by are heard too briefly to teach much, and may be a hundred times as many as the residents.
_MOST_TEACHERS = 2000


class Places:
    """Locates emitters by the site's listeners. Making one learns the propagation, so keep it a while."""

    def __init__(self, store: Store) -> None:
        self.positions = store.listeners.positions()
        self._locator = Locator(
            self.positions, store.emitters.busiest(_MOST_TEACHERS) if self.positions else ()
        )
        self._span_s = WINDOWS * store.state().window_s

    def locate(self, store: Store, emitter: Emitter) -> Location | None:
        """Locate an emitter. A listener's silence counts only if it was tuned there at the time."""
        return self._locator.locate(emitter.power_db, absent=self.absent(store, emitter))

    def absent(self, store: Store, emitter: Emitter) -> list[str]:
        """Return the listeners that do not hear an emitter, and are not known to have been tuned to it."""
        start = max(emitter.first_seen - 60, emitter.last_seen - self._span_s)
        return [
            listener
            for listener in sorted(self.positions.keys() - emitter.power_db.keys())
            if not store.reports.could_hear(listener, start, emitter.last_seen, emitter.carrier_hz)
        ]
