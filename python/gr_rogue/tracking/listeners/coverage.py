"""When each listener was listening to each band, so that time off the air is not taken for silence.

Each band of each listener has a clock that runs only while the band is covered. Statuses drive it. For
a listener that sends none, any pause far longer than its usual ones counts as downtime.
"""

from gr_rogue.jit import inner
from gr_rogue.tracking.layout import CARRIER
from gr_rogue.tracking.tables import Record, record_type

#: The bands remembered for each listener. The one unused for longest gives way to a new one.
BANDS = 64

COVERAGE = record_type(
    band_count="i4",
    current="i4",
    has_statuses="?",
    # Its clock may have stepped, so that what it hears cannot be matched.
    is_unaligned="?",
    # The usual pause between its observations.
    pause_s="f8",
    bands=(record_type(low_hz="f8", high_hz="f8", end="f8", on_air_s="f8"), BANDS),
)


@inner
def apply_status(status: Record, site: Record) -> None:
    """Add the stretch that a status accounts for."""
    coverage = site.coverages[status.listener]
    if not coverage.has_statuses and coverage.band_count:
        coverage.bands[0].low_hz, coverage.bands[0].high_hz = status.low_hz, status.high_hz
    coverage.has_statuses = True
    found = stalest = 0
    while found < coverage.band_count:
        band = coverage.bands[found]
        if band.low_hz == status.low_hz and band.high_hz == status.high_hz:
            break
        if band.end < coverage.bands[stalest].end:
            stalest = found
        found += 1
    if found == coverage.band_count:
        found = stalest if found == BANDS else found
        coverage.band_count = min(coverage.band_count + 1, BANDS)
        band = coverage.bands[found]
        band.low_hz, band.high_hz, band.end = status.low_hz, status.high_hz, status.start
    band = coverage.bands[found]
    band.on_air_s += max(0.0, status.end - max(status.start, band.end))
    band.end = max(band.end, status.end)
    coverage.current = found


@inner
def _longest_pause_s(coverage: Record, site: Record) -> float:
    tuned = site.tuned.coverage
    if coverage.has_statuses:
        return tuned.status_delay_s
    return max(tuned.shortest_outage_s, tuned.outage_pauses * coverage.pause_s)


@inner
def _note_heard(coverage: Record, time: float, carrier_hz: float, site: Record) -> int:
    """Count an observation as proof of coverage, and return the number of its band."""
    tuned = site.tuned.coverage
    if coverage.band_count == 0:
        coverage.band_count, coverage.bands[0].end = 1, time
    found = coverage.current
    if not coverage.bands[found].low_hz <= carrier_hz <= coverage.bands[found].high_hz:
        for other in range(coverage.band_count):
            if coverage.bands[other].low_hz <= carrier_hz <= coverage.bands[other].high_hz:
                found = other
    band = coverage.bands[found]
    pause_s = time - band.end
    if pause_s > 0:
        longest_s = _longest_pause_s(coverage, site)
        if found == coverage.current and (pause_s < longest_s or coverage.pause_s == 0):
            band.on_air_s += pause_s
        if pause_s > tuned.shortest_pause_s:
            step_s = tuned.pause_gain * (min(pause_s, longest_s) - coverage.pause_s)
            coverage.pause_s += step_s if coverage.pause_s else pause_s
        band.end, coverage.current = time, found
    return found


@inner
def _is_listening(coverage: Record, band: int, time: float, site: Record) -> bool:
    """Tell whether a burst on this band would have had its chance to be heard."""
    ahead_s = time - coverage.bands[band].end
    return ahead_s <= 0 or (band == coverage.current and ahead_s < _longest_pause_s(coverage, site))


@inner
def on_air_s(listener: int, band: int, time: float, site: Record) -> float:
    """Read a band's clock: for how long it had been covered by `time`."""
    coverage = site.coverages[listener]
    ahead_s = time - coverage.bands[band].end if _is_listening(coverage, band, time, site) else 0.0
    return coverage.bands[band].on_air_s + ahead_s


@inner
def is_witness(listener: int, band: int, time: float, site: Record) -> bool:
    """Tell whether it means anything that a transmission lacks this listener."""
    coverage = site.coverages[listener]
    return _is_listening(coverage, band, time, site) and not coverage.is_unaligned


@inner
def note_transmission(transmission: Record, site: Record) -> None:
    """Count a transmission at all its listeners, and fill in the band at each."""
    for place in range(transmission.heard):
        reception = transmission.receptions[place]
        coverage = site.coverages[reception.listener]
        coverage.is_unaligned = transmission.unaligned
        reception.band = _note_heard(coverage, transmission.time, transmission.measured[CARRIER], site)
