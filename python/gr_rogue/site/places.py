"""Where a site's emitters are."""

from gr_rogue.records import WINDOWS, Emitter
from gr_rogue.site.store import Store
from gr_rogue.tracking.location.locator import Location, Locator


class Places:
    """Locates emitters by the site's listeners. Making one learns the propagation, so keep it a while."""

    def __init__(self, store: Store) -> None:
        self.positions = store.listeners.positions()
        self._locator = Locator(self.positions, store.emitters.all() if self.positions else ())
        self._span_s = WINDOWS * store.state().window_s

    def locate(self, store: Store, emitter: Emitter) -> Location | None:
        """Locate an emitter. A listener's silence counts only if it was tuned there at the time."""
        start = max(emitter.first_seen - 60, emitter.last_seen - self._span_s)
        absent = [
            listener
            for listener in self.positions.keys() - emitter.power_db.keys()
            if not store.reports.could_hear(listener, start, emitter.last_seen, emitter.carrier_hz)
        ]
        return self._locator.locate(emitter.power_db, absent=absent)
