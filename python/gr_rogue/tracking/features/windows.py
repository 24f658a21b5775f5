"""Averaging each emitter's transmissions over windows of time, into the rows that a model judges.

A track has one page of sums for each of the last twelve windows, in a ring.
"""

import math

import numpy as np

from gr_rogue.jit import compiled, inner
from gr_rogue.records import (
    FEATURES,
    FURTHER_QUANTITIES,
    STATIC_QUANTITIES,
    STRONGEST_LISTENERS,
    WINDOW_QUANTITIES,
    WINDOWS,
)
from gr_rogue.tracking.identity.lasting import lasting_duty_cycle
from gr_rogue.tracking.layout import HISTORY, NAME, NUMBERS, POWER, ZERO, places
from gr_rogue.tracking.statistics import median_and_spread
from gr_rogue.tracking.tables import Record, Table, per, record_type, starting_as

#: The measurements of which a row has one mean: their places in a transmission, and in the row.
_OVERALL = STATIC_QUANTITIES + FURTHER_QUANTITIES
_OVERALL_PLACES = places(*_OVERALL)
_OVERALL_FEATURES = np.array([FEATURES.index(name) for name in _OVERALL])
_OVERALL_CARRIER = _OVERALL.index("carrier_hz")
#: The same for those with a mean for each listener and window. The gap is no listener's measurement.
_DURATION, _GAP = map(WINDOW_QUANTITIES.index, ("duration_s", "gap_s"))
_WINDOWED_PLACES = np.array([-1 if name == "gap_s" else NUMBERS.index(name) for name in WINDOW_QUANTITIES])
_OLDEST_FEATURES = np.array(
    [
        [FEATURES.index(f"{name}_l{rank + 1}_w1") for name in WINDOW_QUANTITIES]
        for rank in range(STRONGEST_LISTENERS)
    ]
)
_LATEST_GAP, _TRANSMISSIONS, _GAP_SPREAD, _CARRIER_SPREAD, _DUTY_CYCLE = map(
    FEATURES.index, (f"gap_s_l1_w{WINDOWS}", "transmissions", "gap_spread", "carrier_spread_hz", "duty_cycle")
)

# Each page has room for more listeners than a row needs, because fading reorders them.
_COLUMNS = 2 * STRONGEST_LISTENERS
_COLUMN = record_type(
    listener=NAME,
    heard="i4",
    # Summed over what it heard.
    power_db="f4",
    least_db=starting_as("f4", math.inf),
    most_db=starting_as("f4", -math.inf),
    counts=per(WINDOW_QUANTITIES, "i4"),
    sums=per(WINDOW_QUANTITIES, "f8"),
)
PAGE = record_type(
    # The page is blank unless both match: a slot and a place in the ring are both used again.
    track="i8",
    window="i8",
    sums=per(_OVERALL, "f8"),
    counts=per(_OVERALL, "i4"),
    column_count="i4",
    columns=(_COLUMN, _COLUMNS),
)
#: A listener's columns in all of a track's pages, summed.
_TOTAL = record_type(listener="i8", heard="f8", power_db="f8")
# More than any difference in power.
_LAST_DB = 1e4


@inner
def _clear(account: Record) -> None:
    """Empty a page's or a column's sums."""
    for entry in range(len(account.sums)):
        account.sums[entry], account.counts[entry] = 0.0, 0


@inner
def _add(account: Record, entry: int, value: float) -> None:
    if not math.isnan(value):
        account.sums[entry] += value
        account.counts[entry] += 1


@inner
def _add_all(account: Record, other: Record) -> None:
    for entry in range(len(account.sums)):
        account.sums[entry] += other.sums[entry]
        account.counts[entry] += other.counts[entry]


@inner
def _open_page(pages: Table, slot: int, track: int, window: int) -> Record:
    page = pages[slot, window % WINDOWS]
    if page.track != track or page.window != window:
        page.track, page.window, page.column_count = track, window, 0
        _clear(page)
    return page


@inner
def _find_column(page: Record, listener: int, power_db: float, site: Record) -> int:
    """Return the listener's column, made if need be in place of a weaker one, or -1."""
    weakest, weakest_db = -1, power_db - site.tuned.windows.displacing_db
    for index in range(page.column_count):
        if page.columns[index].listener == listener:
            return index
    if page.column_count < _COLUMNS:
        weakest = page.column_count
        page.column_count += 1
    else:
        for index in range(_COLUMNS):
            mean_db = page.columns[index].power_db / page.columns[index].heard
            if mean_db < weakest_db:
                weakest, weakest_db = index, mean_db
    if weakest >= 0:
        column = page.columns[weakest]
        column.listener, column.heard, column.power_db = listener, 0, 0.0
        column.least_db, column.most_db = math.inf, -math.inf
        _clear(column)
    return weakest


@compiled
def book(transmissions: Table, start: int, end: int, window: int, pages: Table, context: Table) -> None:
    """Add assigned transmissions to their tracks' pages for `window`."""
    site = context[0]
    for position in range(start, end):
        transmission = transmissions[position]
        if transmission.slot < 0:
            continue  # Junk, which was given no track.
        page = _open_page(pages, transmission.slot, transmission.track, window)
        for entry in range(len(_OVERALL_PLACES)):
            _add(page, entry, transmission.measured[_OVERALL_PLACES[entry]])
        for place in range(min(transmission.heard, _COLUMNS)):
            listener, measured = (
                transmission.receptions[place].listener,
                transmission.receptions[place].measured,
            )
            index = _find_column(page, listener, measured[POWER], site)
            if index >= 0:
                column = page.columns[index]
                column.heard += 1
                column.power_db += measured[POWER]
                column.least_db = min(column.least_db, measured[POWER])
                column.most_db = max(column.most_db, measured[POWER])
                # The pieces of a lasting signal are the listener's, and say nothing of the emitter.
                for entry in range(0 if transmission.continuous else len(_WINDOWED_PLACES)):
                    _add(
                        column,
                        entry,
                        transmission.gap_s if entry == _GAP else measured[_WINDOWED_PLACES[entry]],
                    )


@inner
def _is_current(page: Record, track: int, window: int) -> bool:
    return page.track == track and page.window > window - WINDOWS


@compiled
def pour(pages: Table, tracks: Table, source: int, target: int, window: int, context: Table) -> None:
    """Add the pages of the track in slot `source` to those of the track in slot `target`."""
    site = context[0]
    for ring in range(WINDOWS):
        old = pages[source, ring]
        if not _is_current(old, tracks[source].life.number, window):
            continue
        page = _open_page(pages, target, tracks[target].life.number, old.window)
        _add_all(page, old)
        for place in range(old.column_count):
            theirs = old.columns[place]
            index = _find_column(page, theirs.listener, theirs.power_db / theirs.heard, site)
            if index >= 0:
                ours = page.columns[index]
                ours.heard += theirs.heard
                ours.power_db += theirs.power_db
                ours.least_db = min(ours.least_db, theirs.least_db)
                ours.most_db = max(ours.most_db, theirs.most_db)
                _add_all(ours, theirs)


@compiled
def correct_gaps(pages: Table, tracks: Table, slot: int) -> None:
    """Replace a track's booked gaps, which have proved to be wrong, with its usual one."""
    for ring in range(WINDOWS):
        page = pages[slot, ring]
        for index in range(page.column_count):
            column = page.columns[index]
            column.sums[_GAP] = tracks[slot].schedule.mean_gap_s * column.counts[_GAP]


@inner
def _rank_listeners(
    ring: Table, track: int, window: int, totals: Table, strongest: Table, site: Record
) -> None:
    """Fill `strongest` with the listeners of highest mean power, and -1 where there are too few."""
    known, most = 0, 0.0
    for place in range(WINDOWS):
        page = ring[place]
        for index in range(page.column_count if _is_current(page, track, window) else 0):
            column, found = page.columns[index], 0
            while found < known and totals[found].listener != column.listener:
                found += 1
            total = totals[found]
            if found == known:
                total.listener, total.heard, total.power_db = column.listener, 0.0, 0.0
                known += 1
            total.heard += column.heard
            total.power_db += column.power_db
            most = max(most, total.heard)
    for rank in range(STRONGEST_LISTENERS):
        best, best_db = -1, -math.inf
        for index in range(known):
            total = totals[index]
            # A listener that caught only a few lucky peaks comes after all that hear it regularly.
            is_lucky = total.heard < site.tuned.windows.regular_share * most
            mean_db = total.power_db / total.heard - _LAST_DB * is_lucky
            if total.listener >= 0 and mean_db > best_db:
                best, best_db = index, mean_db
        strongest[rank] = totals[best].listener if best >= 0 else -1
        if best >= 0:
            totals[best].listener = -1


@inner
def _fill_gap_spread(track: Record, values: Table, row: Table, site: Record) -> None:
    schedule, gaps = track.schedule, ZERO
    for place in range(schedule.remembered):
        if schedule.history[place].gap_s > 0:
            values[gaps] = schedule.history[place].gap_s
            gaps += 1
    if gaps >= site.tuned.windows.fewest_for_spread:
        typical_s, spread_s = median_and_spread(values, gaps)
        row[_GAP_SPREAD] = spread_s / typical_s


@inner
def _fill_carrier_spread(track: Record, values: Table, row: Table, site: Record) -> None:
    schedule, signature, fewest = track.schedule, track.signature, site.tuned.windows.fewest_for_spread
    for place in range(schedule.remembered):
        values[place] = schedule.history[place].carrier_hz
    if signature.hopping:
        row[_CARRIER_SPREAD] = (signature.highest_hz - signature.lowest_hz) / math.sqrt(12)
    elif schedule.remembered >= fewest:
        _, row[_CARRIER_SPREAD] = median_and_spread(values, np.int64(schedule.remembered))


@inner
def _fill_window(page: Record, since_oldest: int, strongest: Table, row: Table) -> bool:
    has_gap = False
    for index in range(page.column_count):
        column = page.columns[index]
        for rank in range(STRONGEST_LISTENERS):
            if strongest[rank] != column.listener:
                continue
            has_gap |= column.counts[_GAP] > 0
            for entry in range(len(_WINDOWED_PLACES)):
                if column.counts[entry]:
                    row[_OLDEST_FEATURES[rank, entry] + since_oldest] = (
                        column.sums[entry] / column.counts[entry]
                    )
    return has_gap


@inner
def _duty_cycle(track: Record, ring: Table, window: int, listener: int, site: Record) -> float:
    """Return the share of the time between its trains for which one listener heard a track, or NaN."""
    on_air_s, span_s, gaps = 0.0, 0.0, 0
    for place in range(WINDOWS):
        page = ring[place]
        for index in range(page.column_count if _is_current(page, track.life.number, window) else 0):
            column = page.columns[index]
            if column.listener == listener:
                on_air_s += column.sums[_DURATION]
                span_s += column.sums[_GAP]
                gaps += column.counts[_GAP]
    if gaps < site.tuned.windows.fewest_for_spread or on_air_s <= 0:
        return math.nan
    if track.life.trains == gaps + 1:
        # No gap comes before its first train.
        span_s += span_s / gaps
    return min(on_air_s / span_s, 1.0)


@compiled
def make_rows(slots: Table, window: int, tracks: Table, pages: Table, rows: Table, context: Table) -> None:
    """Fill `rows`, which start as NaN, for the tracks in `slots`, with `window` as the latest of twelve."""
    site = context[0]
    totals = np.empty(WINDOWS * _COLUMNS, _TOTAL)
    strongest = np.empty(STRONGEST_LISTENERS, np.int64)
    values = np.empty(HISTORY)
    for position in range(len(slots)):
        track, ring, row = tracks[slots[position]], pages[slots[position]], rows[position]
        number = track.life.number
        _rank_listeners(ring, number, window, totals, strongest, site)
        for entry in range(len(_OVERALL_FEATURES)):
            total, count = 0.0, 0
            for place in range(WINDOWS):
                if _is_current(ring[place], number, window):
                    total, count = total + ring[place].sums[entry], count + ring[place].counts[entry]
            row[_OVERALL_FEATURES[entry]] = total / count if count else math.nan
            if entry == _OVERALL_CARRIER:
                row[_TRANSMISSIONS] = count
        _fill_carrier_spread(track, values, row, site)
        if track.signature.continuous:
            row[_DUTY_CYCLE] = lasting_duty_cycle(track, site)
            continue
        has_gap = False
        for place in range(WINDOWS):
            page = ring[place]
            if _is_current(page, number, window):
                has_gap |= _fill_window(page, WINDOWS - 1 - (window - page.window), strongest, row)
        if not has_gap and track.schedule.mean_gap_s > 0:
            row[_LATEST_GAP] = track.schedule.mean_gap_s
        row[_DUTY_CYCLE] = _duty_cycle(track, ring, window, strongest[0], site)
        _fill_gap_spread(track, values, row, site)
