"""Pictures of observations, at a cost that does not grow with how many the site holds."""

import math
from operator import attrgetter

from gr_rogue.records import Emitter
from gr_rogue.site.store import Store
from gr_rogue.site.store.reports import Sighting
from gr_rogue.web.views import View

#: The spans of time that the overview offers.
SPANS_S = {"5m": 300.0, "1h": 3600.0, "24h": 86400.0, "7d": 604800.0}

_COLUMNS = 300
_READ_PER_COLUMN = 100
_MARKS_PER_COLUMN = 24
#: Observations with no emitter that are this close in carrier share a mark.
_SAME_CARRIER_HZ = 5e3
#: A sample gets about this many more marks of the suspects, shared among them.
_SUSPECTS_MARKS = 1000


def picture(store: Store, span: str) -> View:
    """The bursts of the site's last `span`, as marks in time and frequency.

    Time is cut into columns, and each shows a bounded number of its first transmissions. A mark is
    [seconds after the start, duration, carrier, bandwidth, dBFS, index into the emitters or null].
    Its carrier is corrected for its listener's tuning, as an emitter's is.
    """
    state = store.state()
    # A listener with a wild clock must not carry the picture off into the future.
    latest = state.clock + 2 * state.window_s if state.clock else math.inf
    end = store.reports.last_observed(latest)
    if end is None:
        return {"marks": []}
    start = store.reports.sightings(end - SPANS_S[span], most=1)[0].time
    end = max(end, start + 1)
    # Columns keep their places as time passes, so that the same bursts are chosen at each refresh.
    column_s = min(SPANS_S[span], 2 ** math.ceil(math.log2(end - start))) / _COLUMNS
    chosen, is_sample = list[Sighting](), False
    for column in range(int(start // column_s), int(end // column_s) + 1):
        until = min((column + 1) * column_s, math.nextafter(end, math.inf))
        found = store.reports.sightings(max(start, column * column_s), until, _READ_PER_COLUMN)
        by_power = sorted(found, key=attrgetter("power_db"))
        loudest = {it.emitter or it.carrier_hz // _SAME_CARRIER_HZ: it for it in by_power}
        is_sample |= len(found) >= _READ_PER_COLUMN or len(loudest) > _MARKS_PER_COLUMN
        chosen += sorted(loudest.values(), key=attrgetter("time"))[:_MARKS_PER_COLUMN]
    flagged = _flagged(store, start)
    if is_sample and flagged:
        tracks = [it.track for it in store.emitters.some(suspect["emitter"] for suspect in flagged)]
        each = max(1, min(_COLUMNS, _SUSPECTS_MARKS // len(tracks)))
        chosen = list(dict.fromkeys(chosen + store.reports.spread_of(tracks, start, end, each)))
    tunings = {it.listener: 1 + 1e-6 * it.frequency_error_ppm for it in store.listeners.all()}
    marks, indices = [], dict[str, int]()
    for it in chosen:
        index = None if it.emitter is None else indices.setdefault(it.emitter, len(indices))
        carrier_hz = it.carrier_hz / tunings.get(it.listener, 1.0)
        size = round(it.duration_s or 0, 3), round(carrier_hz), round(it.bandwidth_hz or 0)
        marks.append((round(it.time - start, 2), *size, round(it.power_db), index))
    return {
        "start": start,
        "end": end,
        "marks": marks,
        "emitters": list(indices),
        "is_sample": is_sample,
        "flagged": flagged,
    }


def _flagged(store: Store, start: float) -> list[View]:
    """The suspects heard since `start`. The picture marks each, even if its sample has missed them."""
    names = store.decisions.names()
    return [
        {"emitter": it.emitter, "name": names.get(it.emitter), "kind": it.kind, "carrier_hz": it.carrier_hz}
        | {"since": max(it.first_seen, start), "until": it.last_seen}
        for it in store.alerts.flagged()
        if it.last_seen >= start
    ]


def recent_observations(store: Store, emitter: Emitter, most: int) -> list[Sighting]:
    """An emitter's latest observations, newest first."""
    # An emitter's record is brought up to date once a window, so its last bursts may be later than it says.
    window_s = store.state().window_s
    start, end = emitter.first_seen - window_s, emitter.last_seen + window_s
    return store.reports.latest_of(emitter.track, end, most, start=start)
