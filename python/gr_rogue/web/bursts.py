"""Pictures of observations, at a cost that does not grow with how many the site holds."""

import math

from gr_rogue.records import Emitter
from gr_rogue.site.state import SiteState
from gr_rogue.site.store import Store
from gr_rogue.web.views import View

#: The spans of time that the overview offers.
SPANS_S = {"5m": 300.0, "1h": 3600.0, "24h": 86400.0, "7d": 604800.0}

_COLUMNS = 300
_READ_PER_COLUMN = 100
_MARKS_PER_COLUMN = 24
#: Observations with no emitter that are this close in carrier share a mark.
_SAME_CARRIER_HZ = 5e3
#: There is no index by emitter, so its bursts are sought among this many of the site's observations.
_SEARCHED = 1_000_000
_MOST_RECENT = 400


def picture(store: Store, span: str) -> View:
    """The bursts of the site's last `span`, as marks in time and frequency.

    Time is cut into columns, and each shows a bounded number of its first transmissions. A mark is
    [seconds after the start, duration, carrier, bandwidth, dBFS, index into the emitters or null].
    """
    state = SiteState.of(store)
    # A listener with a wild clock must not carry the picture off into the future.
    latest = state.clock + 2 * state.window_s if state.clock else math.inf
    end = store.scalar("SELECT max(time) FROM observations WHERE time <= ?", latest)
    if end is None:
        return {"marks": []}
    start = store.scalar("SELECT min(time) FROM observations WHERE time >= ?", end - SPANS_S[span])
    end = max(end, start + 1)
    # Columns keep their places as time passes, so that the same bursts are chosen at each refresh.
    column_s = min(SPANS_S[span], 2 ** math.ceil(math.log2(end - start))) / _COLUMNS
    query = """SELECT time, duration_s, carrier_hz, bandwidth_hz, power_db, attributed_to
        FROM attributed_observations WHERE time >= ? AND time < ? AND time <= ? ORDER BY time LIMIT ?"""
    marks, is_sample = [], False
    indices: dict[str, int] = {}
    for column in range(int(start // column_s), int(end // column_s) + 1):
        bounds = max(start, column * column_s), (column + 1) * column_s, end
        found = store.execute(query, (*bounds, _READ_PER_COLUMN)).fetchall()
        loudest = {row[5] or row[2] // _SAME_CARRIER_HZ: row for row in sorted(found, key=lambda row: row[4])}
        is_sample |= len(found) == _READ_PER_COLUMN or len(loudest) > _MARKS_PER_COLUMN
        for time, duration_s, carrier_hz, bandwidth_hz, power_db, emitter in sorted(
            loudest.values(), key=lambda row: row[0]
        )[:_MARKS_PER_COLUMN]:
            index = None if emitter is None else indices.setdefault(emitter, len(indices))
            size = round(duration_s or 0, 3), round(carrier_hz), round(bandwidth_hz or 0)
            marks.append((round(time - start, 2), *size, round(power_db), index))
    return {
        "start": start,
        "end": end,
        "marks": marks,
        "emitters": list(indices),
        "is_sample": is_sample,
        "flagged": _flagged(store, start),
    }


def _flagged(store: Store, start: float) -> list[View]:
    """The suspects heard since `start`. The picture marks each, even if its sample has missed them."""
    query = """SELECT emitter, name, kind, carrier_hz, max(first_seen, ?1) AS since, last_seen AS until
        FROM alerts JOIN emitters USING (emitter) LEFT JOIN names USING (emitter)
        WHERE state != 'closed' AND last_seen >= ?1 ORDER BY kind DESC, time DESC"""
    return list(store.records(dict, query, start))


def recent_observations(store: Store, emitter: Emitter) -> list[tuple[str, float, float, float]]:
    """The listener, time, carrier and power of an emitter's latest observations, newest first."""
    # An emitter's record is brought up to date once a window, so its last bursts may be later than it says.
    last = store.scalar(
        "SELECT id FROM observations WHERE time <= ? ORDER BY time DESC LIMIT 1",
        emitter.last_seen + SiteState.of(store).window_s,
    )
    tracks = [emitter.track, *store.column("SELECT absorbed FROM merges WHERE survivor = ?", emitter.track)]
    query = f"""SELECT listener, time, carrier_hz, power_db FROM observations WHERE id IN (
            SELECT observation FROM assignments
            WHERE observation BETWEEN ?1 - {_SEARCHED} AND ?1 AND track IN ({", ".join(map(str, tracks))})
            ORDER BY observation DESC LIMIT {_MOST_RECENT})
        ORDER BY time DESC"""
    return store.execute(query, (last,)).fetchall()
