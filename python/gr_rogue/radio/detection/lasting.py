"""Signals that stay on.

A burst is known only once it has ended. A lasting signal is followed while it lasts: it becomes part of
the floor, it is on for as long as its band holds more than noise, and it is reported in pieces. Whatever
its own fading and modulation stir up in the waterfall is laid to its account.
"""

import math
import statistics
from collections import deque
from dataclasses import dataclass

import numpy as np
from msgspec.structs import asdict, replace

from gr_rogue.radio.burst import Burst, LastingPiece
from gr_rogue.radio.detection.artefacts import (
    CLIPPING_ORDERS,
    MIRROR,
    flash_together,
    holds_only_dc,
    is_ghost,
    is_passband,
    is_wrapped,
)
from gr_rogue.radio.detection.carriers import Span, is_on, one_for_each_signal, standing_out
from gr_rogue.radio.detection.cutting import Cutter
from gr_rogue.radio.detection.floor import Floor
from gr_rogue.radio.detection.grid import PIECE_S, Cells, Grid
from gr_rogue.radio.detection.skirts import CLEAR_OF_SKIRT, SKIRT_SHARE, Skirts
from gr_rogue.radio.detection.tallies import tally
from gr_rogue.radio.detection.waterfall import HISTORY_ROWS, Outline, Waterfall

#: A signal has ended when it has been silent for this long. Fades are shorter.
_SILENCE_S = 0.6
#: It is silent when it has fallen to this share of its usual power.
_DEEPEST_FADE = 1 / 200
#: Fading seldom lifts it further than this above the power that it has lately had.
_GREATEST_SWELL = 50.0
_SEARCH_EVERY_S = 2.0
#: Until a piece is this old, it may be measured by the samples of the one before.
_SHORT_PIECE_S = 1.5
_EXCERPT_SAMPLES = 32768
#: A signal this far above the noise of one bin has hidden the true floor far around it.
_LEAKING = 1e4
#: A row in which a signal's band has more than this times its usual power holds a burst as well.
_LOUDEST_CALM = 4.0
#: In a signal wider than this, a narrow burst can be told from the signal's own sidebands.
_WIDE_BINS = 16
#: What lies this far below a signal is its spur or sidelobe, if it also came on with it or adjoins it.
_SPUR_RATIO = 1e-4
#: No receiver is free of spurs this far down.
_DYNAMIC_RANGE = 1e-8
#: The last sidelobes that stand out of the noise have less than this times its power.
_FAINT = 5.0
#: A sidelobe is compared with so many of the strongest signals.
_MOST_SOURCES = 3


@dataclass(eq=False)
class _Signal:
    low: int
    high: int
    #: The rows of the run at which it began, its present piece began, and it was last on.
    began: float
    since: float
    until: float
    #: Its power above the noise in the latest steps in which it was on.
    powers: deque[float]
    #: Their median.
    power: float
    #: The greatest of those medians, which is slowly forgotten.
    strongest: float
    #: The share of rows in which it is usually on.
    duty: float = 0.0
    #: The samples that will stand for the piece, the row where they end, and their `tally`'s spread.
    excerpt: Burst | None = None
    excerpt_row: float = 0.0
    spread: float = 0.0
    #: Since this row it has been on, with no burst on top of it.
    calm_since: float = 0.0
    #: The receiver made it. It is followed, so that it is not found again, but never reported.
    is_artefact: bool = False
    #: It is an artefact for being a sidelobe or spur, and not a copy.
    is_spur: bool = False
    was_seen_to_begin: bool = False
    #: The power in each of its bins of a stronger signal's skirt, on which it stands.
    skirt: float = 0.0

    @property
    def span(self) -> Span:
        return self.low, self.high

    def overlaps(self, low: int, high: int) -> bool:
        return self.low <= high and low <= self.high


class LastingSignals:
    """The signals that stay on during one unbroken run of samples."""

    def __init__(self, grid: Grid, cutter: Cutter, waterfall: Waterfall, floor: Floor) -> None:
        self._grid, self._cutter, self._waterfall, self._floor = grid, cutter, waterfall, floor
        self._signals: list[_Signal] = []
        self._search_row = 0.0
        #: Where the search began that a burst has put off.
        self._unseen_since = 0
        self._is_put_off = False
        floor.held[:] = False

    def put_off_search(self, seconds: float) -> None:
        """Do not look for signals in the floor until the run is this old."""
        self._search_row = seconds / self._grid.row_s

    def explain(self, outline: Outline) -> bool:
        """Whether an outline is only the fading, the modulation or the image of a lasting signal."""
        for signal in self._signals:
            if signal.overlaps(outline.low, outline.high) and not (
                self._is_on_top(outline, signal) or self._is_beside(outline, signal)
            ):
                if outline.power > signal.power / 10 and not signal.skirt:
                    self._widen(signal, outline)
                return True
        if outline.clipped and any(outline.power < _SPUR_RATIO * signal.power for signal in self._signals):
            return not outline.goes_on
        span, rows = (outline.low, outline.high), (outline.start, outline.stop)
        return not outline.goes_on and self._is_ghost(span, outline.power, rows)

    def room_around(self, span: Span, least_power: float = 0.0) -> Span:
        """The bins between the nearest signals on each side of a span, which may lie beyond the band."""
        others = [other for other in self._signals if other.power > least_power]
        # A span may stand on the skirt of one, and then has no room on that side.
        below = [min(it.high, span[0]) for it in others if it.low + it.high < 2 * span[0]]
        above = [max(it.low, span[1]) for it in others if it.low + it.high > 2 * span[1]]
        return max(below, default=-self._grid.bins), min(above, default=2 * self._grid.bins)

    def adopt(self, outline: Outline, burst: Burst) -> list[LastingPiece]:
        """Follow from here on what has lasted too long to be a burst. `burst` is its latest samples.

        Returns the last pieces of the signals that it has drowned.
        """
        touched = [signal for signal in self._signals if signal.overlaps(outline.low, outline.high)]
        drowned = [signal for signal in touched if not self._is_beside(outline, signal)]
        for signal in drowned:
            signal.until = max(signal.since, outline.start)
        pieces = [piece for signal in drowned for piece in self._drop(signal)]
        lowest, highest = self.room_around((outline.low, outline.high))
        low = max(lowest, 0, math.floor(outline.passband[0]))
        high = min(highest, self._grid.bins, math.ceil(outline.passband[1]))
        skirt = 0.0
        if len(drowned) < len(touched):
            low, high = outline.low, outline.high
            skirt = float((self._floor.background - self._floor.noise)[low:high].mean())
        power = self._power_in(outline)
        signal = self._add((low, high), power, outline.start, outline.stop, skirt)
        if not skirt:
            signal.excerpt, signal.excerpt_row = burst, outline.stop
        signal.was_seen_to_begin = outline.start > 1
        signal.spread = tally(power, low, high, 0.0).spread
        return pieces

    def search(self, power: Cells, first_row: int) -> None:
        """Now and then, take up the signals that stand in the floor, if these rows still hold them."""
        if first_row < self._search_row:
            return
        grid, floor = self._grid, self._floor
        self._unseen_since = self._unseen_since if self._is_put_off else first_row
        self._is_put_off = False
        self._search_row = first_row + _SEARCH_EVERY_S / grid.row_s
        rows = first_row, first_row + len(power)
        spans = self._unknown(rows)
        for span in spans:
            if floor.passband is None and is_passband(span, floor, power, first_row, grid, self._cutter):
                floor.narrow_to(*span)
                spans = self._unknown(rows)
        joined = one_for_each_signal(spans, floor, power, grid.bin_hz) if spans else []
        for low, high in sorted(joined, key=lambda span: -floor.background[slice(*span)].sum()):
            usual = floor.background[low:high].sum()
            calm = power[power[:, low:high].sum(axis=1) < _LOUDEST_CALM * usual]
            if 4 * len(calm) < len(power):
                self._search_row, self._is_put_off = first_row, True
            elif is_on((low, high), floor, calm):
                self._add((low, high), calm, self._unseen_since, rows[1])
        # A hump that came on with a signal is its spur, and while the receiver clips any may be a ghost.
        for signal in [] if floor.is_clipped else self._signals[:]:
            if not (signal.was_seen_to_begin or signal.is_spur or signal.skirt):
                self._search_skirts(signal, power, rows[1])

    def follow(self, power: Cells, stop: int) -> list[LastingPiece]:
        """Take the rows that end at row `stop` of the run, and return the pieces that are complete."""
        pieces, row_s = [], self._grid.row_s
        for signal in self._signals[:]:
            self._listen(signal, power, stop)
            if (stop - signal.until) * row_s > _SILENCE_S:
                pieces += self._drop(signal)
                if signal.strongest > _LEAKING * self._floor.noise.mean():
                    self._floor.start_afresh(power)
            elif signal.until == stop and (stop - signal.since) * row_s >= PIECE_S:
                pieces += self._close(signal)
        return pieces

    def end(self) -> list[LastingPiece]:
        """The last piece of each signal."""
        return [piece for signal in self._signals for piece in self._close(signal)]

    def _unknown(self, rows: Span) -> list[Span]:
        """What stands out of the floor, and is neither followed yet nor the DC line in these `rows`."""
        return [
            span
            for span in standing_out(self._floor)
            if not any(signal.overlaps(*span) for signal in self._signals)
            and not holds_only_dc(span, self._floor, rows, self._grid, self._cutter)
        ]

    def _search_skirts(self, strong: _Signal, power: Cells, stop: int) -> None:
        background, noise = self._floor.background, self._floor.noise
        for low, high in Skirts(background, strong.span).humps():
            is_known = any(it is not strong and it.low < high and low < it.high for it in self._signals)
            if not is_known and np.median(power[:, low:high].sum(axis=1)) > background[low:high].sum() / 2:
                sides = (background - noise).take([low - 1, high], mode="clip")
                self._add((low, high), power, self._unseen_since, stop, float(sides.mean()) / 2)

    def _power_in(self, outline: Outline) -> Cells:
        """The latest rows of an outline."""
        return self._waterfall.power(
            max(outline.start, outline.stop - HISTORY_ROWS), outline.stop, self._floor
        )

    def _add(self, span: Span, power: Cells, start: int, stop: int, skirt: float = 0.0) -> _Signal:
        low, high = span
        signal = _Signal(low, high, start, start, stop, deque(maxlen=25), 0.0, 0.0, skirt=skirt)
        signal.power = signal.strongest = level = max(
            tally(power, low, high, 0.0).mean - self._noise(signal), 1e-30
        )
        signal.powers.append(level)
        signal.duty = tally(power, low, high, self._threshold(signal)).share
        rows = stop - len(power), stop
        signal.is_spur = self._is_spur(signal, power, rows)
        signal.is_artefact = signal.is_spur or is_wrapped(span, power) or self._is_ghost(span, level, rows)
        self._floor.hold(low, high, power[:, low:high].mean(axis=0))
        self._signals.append(signal)
        return signal

    def _widen(self, signal: _Signal, outline: Outline) -> None:
        """Let a signal take in an outline of its own, as far as its neighbours allow."""
        lowest, highest = self.room_around((signal.low, signal.high))
        low, high = max(lowest, min(signal.low, outline.low)), min(highest, max(signal.high, outline.high))
        if outline.goes_on or (low, high) != (signal.low, signal.high):
            self._floor.hold(low, high, self._power_in(outline)[:, low:high].mean(axis=0))
            signal.low, signal.high = low, high

    def _is_spur(self, weak: _Signal, power: Cells, rows: Span) -> bool:
        """Weakness alone proves nothing: a faint bug may share the band with a broadcast station."""
        parents = [other for other in self._signals if weak.power < _SPUR_RATIO * other.power]
        if parents and self._floor.is_clipped:
            return True
        if any(weak.power < _DYNAMIC_RANGE * other.power for other in parents):
            return True
        peers = [it for it in self._signals if abs(it.began - weak.began) <= self._grid.bridge_rows]
        if any(other.was_seen_to_begin for other in peers if other in parents):
            return True
        # A sidelobe adjoins the one before it, until they sink into the noise.
        is_faint, adjoins = weak.power < _FAINT * self._noise(weak), False
        for other in peers:
            reach = max(weak.high - weak.low, other.high - other.low if is_faint else 0)
            adjoins |= (other in parents or other.is_spur) and other.overlaps(
                weak.low - reach, weak.high + reach
            )
        sources = [it for it in peers if weak.power < SKIRT_SHARE * it.power and not it.is_artefact]
        spectrum = power.mean(axis=0) / self._floor.noise
        for source in sorted(sources, key=lambda it: -it.power)[:_MOST_SOURCES]:
            skirts = Skirts(self._floor.background, source.span)
            twin, over_twin = skirts.opposite(weak.span), skirts.over_twin(spectrum, weak.span)
            is_seen = twin[0] >= 0 and twin[1] <= self._grid.bins
            if adjoins and source in parents and (over_twin < CLEAR_OF_SKIRT or (is_faint and not is_seen)):
                return True
            # Two channels of a raster may be twins by chance, but do not flash together.
            is_alike = is_seen and 1 / CLEAR_OF_SKIRT < over_twin < CLEAR_OF_SKIRT
            if is_alike and flash_together(weak.span, twin, rows, self._grid, self._cutter):
                return True
        return False

    def _is_beside(self, outline: Outline, signal: _Signal) -> bool:
        """Whether an outline is a fainter transmitter on the skirts of a signal, or on its image."""
        span, usual = (outline.low, outline.high), max(outline.gain, 1) * self._floor.background
        least = CLEAR_OF_SKIRT * usual[slice(*span)].sum()
        if outline.clipped or 2 * outline.power < least:
            return False
        heard = self._power_in(outline).mean(axis=0)
        if heard[slice(*span)].sum() < least:
            return False
        if signal.is_artefact and not signal.is_spur:
            return not self._is_ghost(span, outline.power, (outline.start, outline.stop))
        source = max(self._signals, key=lambda it: it.power) if signal.is_spur else signal
        return outline.power < source.power and Skirts(usual, source.span).have_newcomer(heard, span)

    def _is_ghost(self, span: Span, power: float, rows: Span) -> bool:
        orders = CLIPPING_ORDERS if self._floor.is_clipped else (MIRROR,)
        return any(
            is_ghost(span, (it.low, it.high), power / it.power, orders, rows, self._grid, self._cutter)
            for it in self._signals
            if not it.is_artefact
        )

    def _is_on_top(self, outline: Outline, signal: _Signal) -> bool:
        """Whether an outline in a signal's band is another transmitter, which comes on at once."""
        ratio, width = outline.power / signal.power, outline.high - outline.low
        if outline.power > _GREATEST_SWELL * signal.strongest:
            return True
        if signal.is_artefact or signal.duty < 0.7:
            return outline.power * max(signal.duty, 0.1) > (3 if signal.is_artefact else 6) * signal.strongest
        low, high = min(outline.low, signal.low), max(outline.high, signal.high)
        rise = 1.7
        if max(4 * width, _WIDE_BINS) < signal.high - signal.low and ratio < 0.3:
            low, high, rise = outline.low, outline.high, 6.0
        elif width > 4 * (signal.high - signal.low) and ratio > 0.1:
            rise = 1 + min(ratio, 1.4) / 2
        elif ratio < 0.7:
            return False
        around = self._waterfall.power(outline.start - 5, outline.start + 3, self._floor)[:, low:high].sum(
            axis=1
        )
        if len(around) < 7:
            return ratio > 8
        # Speech returns to its carrier at once, but only a burst stays well above all that came before it.
        inside = (
            self._waterfall.power(outline.start, outline.stop, self._floor)[:, low:high].sum(axis=1).mean()
        )
        usual = self._floor.background[low:high].sum()
        before, after = around[:4].max(), around[5:].max()
        return bool(after > max(rise * before, before + outline.power / 3) and inside > rise * usual)

    def _noise(self, signal: _Signal) -> float:
        """What a signal's bins would hold without it."""
        noise = float(self._floor.noise[signal.low : signal.high].sum())
        return self._floor.gain * noise + signal.skirt * (signal.high - signal.low)

    def _threshold(self, signal: _Signal) -> float:
        """The power of a row's bins above which a signal is on in that row."""
        error = 1 / math.sqrt(0.7 * self._grid.frames * (signal.high - signal.low))
        noise = self._noise(signal)
        return noise + min(noise * (0.1 + 2 * error), 0.6 * signal.power) + _DEEPEST_FADE * signal.power

    def _listen(self, signal: _Signal, power: Cells, stop: int) -> None:
        start, grid = stop - len(power), self._grid
        noise, seen = (
            self._noise(signal),
            tally(power, signal.low, signal.high, self._threshold(signal)),
        )
        if seen.share < max(signal.duty / 2, 0.1):
            if signal.until == start:
                signal.until += min(seen.last_on, round(seen.share * len(power) / max(signal.duty, 0.1)))
            signal.calm_since = stop
            return
        signal.until = stop if seen.last_on > len(power) - grid.bridge_rows // 2 else start + seen.last_on
        loudest = _LOUDEST_CALM * (noise + signal.power / max(signal.duty, 0.1))
        is_calm = (
            seen.peak < loudest
            and seen.share > 0.8 * signal.duty
            and self._floor.highest_gain < 1.5 * self._floor.gain
        )
        # A long burst on top of it must not become its usual power, which would explain that burst away.
        if seen.mean - noise < _GREATEST_SWELL * signal.strongest:
            signal.powers.append(max(seen.mean - noise, 1e-30))
        signal.power = statistics.median_low(signal.powers)
        signal.strongest = max(signal.power, 0.99 * signal.strongest)
        signal.duty += (seen.share - signal.duty) / 20
        if not is_calm:
            signal.calm_since = stop
        stale = signal.excerpt_row <= signal.since and (stop - signal.since) * grid.row_s > _SHORT_PIECE_S
        overdue = signal.excerpt_row <= signal.since and (stop - signal.since) * grid.row_s > PIECE_S - 1
        # The widest and strongest stretch tells the most: speech rather than a pause, and no fade.
        better = is_calm and (stale or seen.spread > 1.25 * signal.spread)
        if not signal.is_artefact and (better or overdue or not signal.excerpt):
            margin = 0 if signal.skirt else 1
            low, high = max(signal.low - margin, 0), min(signal.high + margin, grid.bins)
            rows = _EXCERPT_SAMPLES * self._cutter.decimation(high - low) / grid.row_samples
            first = max(
                signal.began,
                min(signal.calm_since, start),
                signal.until - min(rows, HISTORY_ROWS + len(power)),
            )
            bin_noise, clipped = noise / (signal.high - signal.low), self._floor.is_clipped
            signal.excerpt = self._cutter.burst(first, signal.until, low, high, bin_noise, clipped=clipped)
            signal.excerpt_row, signal.spread = stop, seen.spread if is_calm else 0.0

    def _drop(self, signal: _Signal) -> list[LastingPiece]:
        self._signals.remove(signal)
        self._floor.release(signal.low, signal.high)
        if signal.skirt:
            self._floor.hold(*signal.span, self._floor.noise[slice(*signal.span)] + signal.skirt)
        return self._close(signal)

    def _close(self, signal: _Signal) -> list[LastingPiece]:
        start, signal.since = signal.since, signal.until
        if signal.is_artefact or not signal.excerpt or signal.until - start < 2:
            return []
        duration_s = (signal.until - start) * self._grid.row_s
        excerpt = asdict(replace(signal.excerpt, cut_short=False))
        return [LastingPiece(**excerpt, piece_time=self._cutter.time_of(start), piece_duration_s=duration_s)]
