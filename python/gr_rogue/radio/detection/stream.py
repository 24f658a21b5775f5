"""Detection at one sample rate: the way from samples, through rows and outlines, to bursts."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.burst import Burst, LastingPiece
from gr_rogue.radio.detection.artefacts import is_dc_line
from gr_rogue.radio.detection.brief import BriefSearch
from gr_rogue.radio.detection.cutting import Cutter
from gr_rogue.radio.detection.floor import Floor
from gr_rogue.radio.detection.grid import Cells, Grid
from gr_rogue.radio.detection.lasting import LastingSignals
from gr_rogue.radio.detection.rows import RowMaker
from gr_rogue.radio.detection.surges import Surges
from gr_rogue.radio.detection.tape import Tape
from gr_rogue.radio.detection.waterfall import Outline, Waterfall, held_rows
from gr_rogue.radio.measurement.packets import split_packets

#: How much of a new band is heard before its floor is first estimated.
_PRIMING_S = 0.25
#: Within a run, a floor is given up when it has been outdated for this long.
_OUTDATED_S = 0.3
#: A lasting signal with less than this share of a burst's power does not cut off the burst's sidelobes.
_HARMLESS_SHARE = 0.02
#: The most that is cut out of a signal that has proved to be lasting.
_LASTING_SAMPLES = 2**17
#: However often the stream breaks, the pieces of a steady carrier begin no closer than this.
_LEAST_PIECE_GAP_S = 0.5
#: This many packets are a train, which is reported packet by packet however long it goes on.
_LEAST_TRAIN = 8
#: Looking for its packets takes several copies of its samples.
_MOST_TRAIN_SAMPLES = 4_000_000


@dataclass
class Band:
    """What has been learned about one band, and is kept while the receiver is tuned elsewhere."""

    center_hz: float
    floor: Floor | None = None
    #: When the latest run began that looked for lasting signals from its start.
    search_time: float = -math.inf
    #: The means of the latest steps. Their median is the receiver's DC offset.
    means: deque[complex] = field(default_factory=lambda: deque(maxlen=5))
    #: The power around 0 Hz in the latest steps, with that offset taken off.
    dc_powers: deque[float] = field(default_factory=lambda: deque(maxlen=15))

    @property
    def dc(self) -> complex:
        """The receiver's DC offset."""
        if not self.means:
            return 0j
        return complex(
            statistics.median([mean.real for mean in self.means]),
            statistics.median([mean.imag for mean in self.means]),
        )


@dataclass
class Levels:
    """What the steps have held since their levels were last taken."""

    #: The noise power of the latest steps that were not all zeros.
    noise: deque[float] = field(default_factory=lambda: deque(maxlen=4096))
    clipped_samples: int = 0


class Stream:
    """Finds the bursts in unbroken runs of samples. Each run goes from `begin` to `end`."""

    def __init__(self, grid: Grid, *, false_bursts_per_min: float, whole: bool) -> None:
        self.grid, self._whole = grid, whole
        self.levels = Levels()
        self._tape = Tape(page_samples=grid.step_samples, pages=held_rows(grid) // grid.step_rows + 2)
        self._rows, self._cutter = RowMaker(grid), Cutter(grid, self._tape)
        self._waterfall = Waterfall(grid, self._tape, false_bursts_per_min=false_bursts_per_min)
        self._brief = BriefSearch(grid, self._tape, self._cutter) if grid.held_back_rows else None
        self._priming_steps = min(math.ceil(_PRIMING_S / (grid.step_rows * grid.row_s)), 4)

    def begin(self, band: Band, time: float) -> None:
        """Start a run whose first sample was taken at `time`."""
        self.band, self._cutter.center_hz, self._cutter.start_time = band, band.center_hz, time
        self._tape.rewind()
        self._waterfall.rewind()
        self._rows.remove_dc(band.dc)
        self._page = self._tape.new_page()
        self._filled = self._rows_done = self._rows_searched = 0
        self._unprimed: list[NDArray[np.complex64]] = []
        self._followers: tuple[LastingSignals, Surges] | None = None
        #: The latest steps that the floor did not fit.
        self._misfits: list[Cells] = []
        if self._brief:
            self._brief.rewind()

    def shift_clock(self, seconds: float) -> None:
        """Date all that is still to be reported later by this much."""
        self._cutter.start_time += seconds

    @property
    def time(self) -> float:
        """The time of the next sample."""
        waiting = len(self._unprimed) * self.grid.step_samples + self._filled
        return (
            self._cutter.start_time
            + (self._rows_done * self.grid.row_samples + waiting) / self.grid.samp_rate
        )

    @property
    def room(self) -> NDArray[np.complex64]:
        """Where the next samples will be kept."""
        return self._page[self._filled :]

    def push(self, samples: NDArray[np.complex64]) -> list[Burst]:
        """Take the next samples, and return the bursts that have ended."""
        bursts: list[Burst] = []
        samples = np.ascontiguousarray(samples, np.complex64)
        while len(samples):
            room = self.room
            part, samples = samples[: len(room)], samples[len(room) :]
            self._rows.add(part, self._page, self._filled)
            self._filled += len(part)
            if len(part) == len(room):
                bursts += self._turn_page()
        return bursts

    def end(self) -> list[Burst]:
        """End the run, and return the bursts that were still open. A last part of a frame is left out."""
        grid = self.grid
        filled = self._filled - self._filled % grid.bins
        # The lowest boxes are two rows high.
        rows = 2 * math.ceil(filled / grid.row_samples / 2)
        self._page[filled : rows * grid.row_samples] = 0
        bursts = []
        self._check_kept_floor(filled // grid.row_samples)
        if self.band.floor is None:
            # Rows of padding would pass for the silence of a recording that has no noise.
            bursts = self._prime(-(-filled // grid.row_samples))
            if self.band.floor is None:
                return []
            self._convert(self._page, rows)
        self._rows.blank_from(-(-filled // grid.row_samples))
        bursts += self._step(rows, self.band.floor, last=True)
        return bursts + (self._followers[0].end() if self._followers else [])

    def _check_kept_floor(self, count: int) -> None:
        """Give up a floor from an earlier run, if the first `count` rows of this one do not fit it."""
        if (floor := self.band.floor) and count and not self._rows_done:
            power, clipped = self._rows.latest(0, count)[:2]
            floor.normalise(power, np.empty_like(power), np.empty(count, np.float32))
            if floor.is_outdated(power, clipped):
                self.band.floor = None

    def _turn_page(self) -> list[Burst]:
        self._check_kept_floor(self.grid.step_rows)
        if self.band.floor is not None:
            bursts = self._step(self.grid.step_rows, self.band.floor)
        else:
            self._unprimed.append(self._page)
            if len(self._unprimed) < self._priming_steps:
                bursts = []
            else:
                bursts = self._prime(0)
                if self.band.floor is None:
                    self._filled = 0
                    self.begin(self.band, self.time)
                    return []
        needed = self._waterfall.needed_row
        if self._followers and self._followers[1].start is not None:
            needed = min(needed, self._followers[1].start - self.grid.step_rows // 2)
        self._tape.release(needed * self.grid.row_samples)
        self._page, self._filled = self._tape.new_page(), 0
        return bursts

    def _convert(self, page: NDArray[np.complex64], rows: int) -> tuple[Cells, NDArray[np.int64]]:
        """The power in the first `rows` of a page, and how many samples of each were clipped."""
        self._rows.add(page[: rows * self.grid.row_samples], page, 0)
        made = self._rows.latest(0, rows)
        return made.power[:rows].copy(), made.clipped[:rows].copy()

    def _prime(self, last_rows: int) -> list[Burst]:
        """Estimate a band's floor from the waiting pages and `last_rows` more, then search the pages."""
        grid = self.grid
        pages = [(page, grid.step_rows) for page in self._unprimed] + [(self._page, last_rows)]
        means = np.concatenate(
            [
                page[: rows * grid.row_samples].reshape(rows, grid.row_samples).mean(axis=1)
                for page, rows in pages
            ]
        )
        if means.any():
            means = means[means != 0]
            self.band.means.extend([complex(np.median(means.real), np.median(means.imag))] * 3)
            self._rows.remove_dc(self.band.dc)
        power, clipped = map(np.concatenate, zip(*(self._convert(*page) for page in pages), strict=True))
        if not power.any():
            return []
        self.band.floor = floor = Floor(grid, power, clipped)
        bursts = []
        for page in self._unprimed:
            self._convert(page, grid.step_rows)
            bursts += self._step(grid.step_rows, floor)
        self._unprimed = []
        return bursts

    def _step(self, count: int, floor: Floor, *, last: bool = False) -> list[Burst]:
        """Search `count` new rows, as far as they need not be held back."""
        grid, first = self.grid, self._rows_searched
        rows = self._rows.latest(self._rows_done - first, count)
        self._rows_done += count
        self._rows_searched = stop = self._rows_done - (0 if last else grid.held_back_rows)
        self._tape.end_sample, self._cutter.dc = self._rows_done * grid.row_samples, self._rows.dc
        due, power = stop - first, rows.power[: stop - first]
        bursts = self._brief.take(rows, first, due, floor) if self._brief and due else []

        lasting, surges = self._followers or self._begin_following(floor)
        outlines = self._waterfall.advance(rows, due, floor, last=last)
        heard = floor.rows_heard
        self.levels.clipped_samples += sum(rows.clipped[:due].tolist())
        if heard:
            lasting.search(power, first)
            middle = grid.bins // 2
            self.band.dc_powers.append(sum(power[::4, middle].tolist()) * 4 / due - floor.noise.item(middle))
        for outline in surges.follow(first, stop):
            bursts += self._take(outline, floor, lasting)
        for outline in outlines:
            is_dc_line = outline.at_dc and self._is_dc_line(outline, floor)
            if not (is_dc_line or surges.explain(outline, stop) or lasting.explain(outline)):
                bursts += self._take(outline, floor, lasting)
        if due:
            bursts += lasting.follow(power, stop)

        noise_power = floor.noise_power
        if heard == due and not last and rows.power[-1, 0]:
            self.band.means.append(self._rows.mean)
            if abs(self._rows.mean - self._rows.dc) ** 2 > noise_power / self.grid.bins / 32:
                self._rows.remove_dc(self.band.dc)
        if heard:
            self.levels.noise.append(noise_power)
        if floor.is_outdated(power, rows.clipped[:due]) and not last:
            bursts += self._note_misfit(power, floor, lasting)
        else:
            self._misfits.clear()
        self._rows.hold_back()
        return bursts

    def _note_misfit(self, power: Cells, floor: Floor, lasting: LastingSignals) -> list[LastingPiece]:
        """Once the floor has been outdated for long enough, learn it anew, and find its signals again."""
        self._misfits.append(power.copy())
        if len(self._misfits) * len(power) * self.grid.row_s < _OUTDATED_S:
            return []
        # The first step may hold the change itself.
        floor.forget_all_but(np.concatenate(self._misfits[1:] or self._misfits))
        self._misfits.clear()
        surges = Surges(self.grid, self._waterfall, floor)
        self._followers = LastingSignals(self.grid, self._cutter, self._waterfall, floor), surges
        return lasting.end()

    def _begin_following(self, floor: Floor) -> tuple[LastingSignals, Surges]:
        lasting = LastingSignals(self.grid, self._cutter, self._waterfall, floor)
        time = self._cutter.start_time
        if abs(time - self.band.search_time) < _LEAST_PIECE_GAP_S:
            lasting.put_off_search(self.band.search_time + _LEAST_PIECE_GAP_S - time)
        else:
            self.band.search_time = time
        self._followers = lasting, Surges(self.grid, self._waterfall, floor)
        return self._followers

    def _is_dc_line(self, outline: Outline, floor: Floor) -> bool:
        noise = max(outline.gain * float(floor.noise[self.grid.bins // 2]), floor.noise_power)
        usual_power = statistics.median_low(self.band.dc_powers or [0.0])
        return is_dc_line(outline, usual_power, noise, self.grid, self._cutter)

    def _take(self, outline: Outline, floor: Floor, lasting: LastingSignals) -> list[Burst]:
        """The bursts in an outline. There are none if it is the beginning of a lasting signal."""
        start, stop = map(float, outline.span)
        mean_power = outline.power * (outline.stop - outline.start) / (stop - start)
        lowest, highest = lasting.room_around((outline.low, outline.high), _HARMLESS_SHARE * mean_power)
        low, high = max(outline.passband[0], lowest), min(outline.passband[1], highest)
        per_row = self.grid.row_samples / self._cutter.decimation(high - low)
        may_be_train = outline.pauses and (stop - start) * per_row <= _MOST_TRAIN_SAMPLES
        if outline.goes_on and not may_be_train:
            start, stop = max(outline.start, outline.stop - _LASTING_SAMPLES / per_row), outline.stop
        background = floor.background[max(int(low), 0) : math.ceil(high)].copy()
        background.sort()
        burst = self._cutter.burst(
            start,
            stop,
            low,
            high,
            outline.gain * background.item(len(background) // 2),
            clipped=outline.clipped,
            cut_short=outline.cut_short or outline.goes_on,
            by_ends=not (self._whole or may_be_train or outline.goes_on),
        )
        packets = split_packets(burst) if may_be_train else [burst]
        if outline.goes_on and len(packets) < _LEAST_TRAIN:
            return [*lasting.adopt(outline, burst)]
        return packets
