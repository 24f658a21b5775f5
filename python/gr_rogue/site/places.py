"""Where a site's emitters are."""

from gr_rogue.records import WINDOWS, Emitter
from gr_rogue.site.emitters import read_emitters
from gr_rogue.site.state import SiteState
from gr_rogue.site.store import Store
from gr_rogue.tracking.location.locator import Location, Locator


class Places:
    """Locates emitters by the site's listeners. Making one learns the propagation, so keep it a while."""

    def __init__(self, store: Store) -> None:
        query = "SELECT listener, latitude, longitude FROM listeners WHERE latitude + longitude IS NOT NULL"
        self.positions = {listener: (north, east) for listener, north, east in store.execute(query)}
        self._locator = Locator(self.positions, read_emitters(store) if self.positions else ())
        self._span_s = WINDOWS * SiteState.of(store).window_s

    def locate(self, store: Store, emitter: Emitter) -> Location | None:
        """Locate an emitter. A listener's silence counts only if it was tuned there at the time."""
        query = """SELECT 1 FROM statuses WHERE listener = ? AND time BETWEEN ? AND ?
            AND 2 * abs(center_hz - ?) <= samp_rate AND noise_db IS NOT NULL LIMIT 1"""
        start = max(emitter.first_seen - 60, emitter.last_seen - self._span_s)
        absent = [
            listener
            for listener in self.positions.keys() - emitter.power_db.keys()
            if not store.scalar(query, listener, start, emitter.last_seen, emitter.carrier_hz)
        ]
        return self._locator.locate(emitter.power_db, absent=absent)
