"""Averaging each emitter's transmissions over windows of time, into the rows that a model judges.

A track has one page of sums for each of the last twelve windows, in a ring.
"""

import math

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.records import (
    FEATURES,
    PAPER_FEATURES,
    STATIC_QUANTITIES,
    STRONGEST_LISTENERS,
    WINDOW_QUANTITIES,
    WINDOWS,
)
from gr_rogue.tracking.layout import CARRIER, HISTORY, Record, Table, record_type
from gr_rogue.tracking.tables import per

# Each page has room for more listeners than a row needs, because fading reorders them.
_COLUMNS = 6
_QUANTITIES = len(WINDOW_QUANTITIES)
_DURATION, _LENGTH, _GAP = np.arange(_QUANTITIES)
_CARRIER, _BANDWIDTH, _BITRATE = np.arange(3)
_FIRST_WINDOW_COLUMN = 3
_TRANSMISSIONS, _GAP_SPREAD, _CARRIER_SPREAD = range(len(PAPER_FEATURES), len(FEATURES))
ROW_LENGTH = len(FEATURES)

_COLUMN = record_type(
    listener="i4",
    heard="i4",
    power_db="f4",
    counts=per(WINDOW_QUANTITIES, "i4"),
    sums=per(WINDOW_QUANTITIES, "f8"),
)
PAGE = record_type(
    # The page is blank unless both match: a slot and a place in the ring are both used again.
    track="i8",
    window="i8",
    sums=per(STATIC_QUANTITIES, "f8"),
    counts=per(STATIC_QUANTITIES, "i4"),
    column_count="i4",
    columns=(_COLUMN, _COLUMNS),
)


@compiled
def _open_page(pages: Table, slot: int, track: int, window: int) -> Record:
    page = pages[slot, window % WINDOWS]
    if page.track != track or page.window != window:
        page.track, page.window, page.column_count = track, window, 0
        for entry in range(3):
            page.sums[entry], page.counts[entry] = 0.0, 0
    return page


@compiled
def _find_column(page: Record, listener: int, power_db: float) -> int:
    """Return the listener's column, made if need be in place of a weaker one, or -1."""
    weakest, weakest_db = -1, power_db - 3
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
        for quantity in range(_QUANTITIES):
            column.sums[quantity], column.counts[quantity] = 0.0, 0
    return weakest


@compiled
def _add(account: Record, entry: int, value: float) -> None:
    if not math.isnan(value):
        account.sums[entry] += value
        account.counts[entry] += 1


@compiled
def book(transmissions: Table, start: int, end: int, window: int, pages: Table) -> None:
    """Add assigned transmissions to their tracks' pages for `window`."""
    for position in range(start, end):
        transmission = transmissions[position]
        page = _open_page(pages, transmission.slot, transmission.track, window)
        _add(page, _CARRIER, transmission.traits[CARRIER])
        _add(page, _BANDWIDTH, transmission.bandwidth_hz)
        _add(page, _BITRATE, transmission.bitrate)
        for place in range(min(transmission.heard, _COLUMNS)):
            index = _find_column(page, transmission.listeners[place], transmission.powers_db[place])
            if index >= 0:
                column = page.columns[index]
                column.heard += 1
                column.power_db += transmission.powers_db[place]
                _add(column, _DURATION, transmission.durations_s[place])
                _add(column, _LENGTH, transmission.lengths_bits[place])
                _add(column, _GAP, transmission.gap_s)


@compiled
def _is_current(page: Record, track: int, window: int) -> bool:
    return page.track == track and page.window > window - WINDOWS


@compiled
def pour(pages: Table, tracks: Table, source: int, target: int, window: int) -> None:
    """Add the pages of the track in slot `source` to those of the track in slot `target`."""
    for ring in range(WINDOWS):
        old = pages[source, ring]
        if not _is_current(old, tracks[source].number, window):
            continue
        page = _open_page(pages, target, tracks[target].number, old.window)
        for entry in range(3):
            page.sums[entry] += old.sums[entry]
            page.counts[entry] += old.counts[entry]
        for place in range(old.column_count):
            theirs = old.columns[place]
            index = _find_column(page, theirs.listener, theirs.power_db / theirs.heard)
            if index >= 0:
                ours = page.columns[index]
                ours.heard += theirs.heard
                ours.power_db += theirs.power_db
                for quantity in range(_QUANTITIES):
                    ours.sums[quantity] += theirs.sums[quantity]
                    ours.counts[quantity] += theirs.counts[quantity]


@compiled
def correct_gaps(pages: Table, slot: int, gap_s: float) -> None:
    """Replace a track's booked gaps, which have proved to be wrong, with its usual one."""
    for ring in range(WINDOWS):
        page = pages[slot, ring]
        for index in range(page.column_count):
            page.columns[index].sums[_GAP] = gap_s * page.columns[index].counts[_GAP]


@compiled
def _rank_listeners(ring: Table, track: int, window: int, tallies: Table, strongest: Table) -> None:
    """Fill `strongest` with the listeners of highest mean power, and -1 where there are too few."""
    known, most = 0, 0.0
    for place in range(WINDOWS):
        page = ring[place]
        for index in range(page.column_count if _is_current(page, track, window) else 0):
            column, row = page.columns[index], 0
            while row < known and tallies[row, 0] != column.listener:
                row += 1
            if row == known:
                tallies[row, 0], tallies[row, 1], tallies[row, 2] = column.listener, 0.0, 0.0
                known += 1
            tallies[row, 1] += column.heard
            tallies[row, 2] += column.power_db
            most = max(most, tallies[row, 1])
    for rank in range(STRONGEST_LISTENERS):
        best, best_db = -1, -math.inf
        for row in range(known):
            # A listener that caught only a few lucky peaks comes after all that hear it regularly.
            mean_db = tallies[row, 2] / tallies[row, 1] - 1e4 * (tallies[row, 1] < 0.2 * most)
            if tallies[row, 0] >= 0 and mean_db > best_db:
                best, best_db = row, mean_db
        strongest[rank] = tallies[best, 0] if best >= 0 else -1
        if best >= 0:
            tallies[best, 0] = -1


@compiled
def _median(values: Table, count: int) -> float:
    for known in range(1, count):
        value, place = values[known], known
        while place and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
    return (values[(count - 1) // 2] + values[count // 2]) / 2


@compiled
def _spread(values: Table, count: int) -> tuple[float, float]:
    """Return the median, and the median distance from it scaled to be a normal distribution's sigma."""
    centre = _median(values, count)
    for place in range(count):
        values[place] = abs(values[place] - centre)
    return centre, 1.4826 * _median(values, count)


@compiled
def _fill_spreads(track: Record, values: Table, row: Table) -> None:
    gaps = 0
    for place in range(track.remembered):
        if track.history[place].gap_s > 0:
            values[gaps] = track.history[place].gap_s
            gaps += 1
    if gaps >= 3:
        typical_s, spread_s = _spread(values, gaps)
        row[_GAP_SPREAD] = spread_s / typical_s
    for place in range(track.remembered):
        values[place] = track.history[place].carrier_hz
    if track.hopping:
        row[_CARRIER_SPREAD] = (track.highest_hz - track.lowest_hz) / math.sqrt(12)
    elif track.remembered >= 3:
        row[_CARRIER_SPREAD] = _spread(values, track.remembered)[1]


@compiled
def make_rows(slots: Table, window: int, tracks: Table, pages: Table, rows: Table) -> None:
    """Fill `rows`, which start as NaN, for the tracks in `slots`, with `window` as the latest of twelve."""
    tallies = np.empty((WINDOWS * _COLUMNS, 3))
    strongest = np.empty(STRONGEST_LISTENERS, np.int64)
    values = np.empty(HISTORY)
    for position in range(len(slots)):
        track, ring, row = tracks[slots[position]], pages[slots[position]], rows[position]
        _rank_listeners(ring, track.number, window, tallies, strongest)
        for entry in range(3):
            total, count = 0.0, 0
            for place in range(WINDOWS):
                if _is_current(ring[place], track.number, window):
                    total, count = total + ring[place].sums[entry], count + ring[place].counts[entry]
            row[entry] = total / count if count else math.nan
            if entry == _CARRIER:
                row[_TRANSMISSIONS] = count
        has_gap = False
        for place in range(WINDOWS):
            if _is_current(ring[place], track.number, window):
                has_gap |= _fill_window(
                    ring[place], WINDOWS - 1 - (window - ring[place].window), strongest, row
                )
        if not has_gap and track.mean_gap_s > 0:
            row[_FIRST_WINDOW_COLUMN + _GAP * WINDOWS + WINDOWS - 1] = track.mean_gap_s
        _fill_spreads(track, values, row)


@compiled
def _fill_window(page: Record, age: int, strongest: Table, row: Table) -> bool:
    has_gap = False
    for index in range(page.column_count):
        column = page.columns[index]
        for rank in range(STRONGEST_LISTENERS):
            if strongest[rank] != column.listener:
                continue
            has_gap |= column.counts[_GAP] > 0
            for quantity in range(_QUANTITIES):
                if column.counts[quantity]:
                    first = _FIRST_WINDOW_COLUMN + (rank * _QUANTITIES + quantity) * WINDOWS
                    row[first + age] = column.sums[quantity] / column.counts[quantity]
    return has_gap
