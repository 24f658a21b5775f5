"""Detection at one sample rate: the way from samples, through rows and outlines, to bursts."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.carriers import Carrier, find_carriers
from gr_rogue.radio.detection.floor import Cells, Floor
from gr_rogue.radio.detection.grid import Grid
from gr_rogue.radio.detection.packets import split_packets
from gr_rogue.radio.detection.rows import RowMaker
from gr_rogue.radio.detection.tape import FLAT_SHARE, Tape
from gr_rogue.radio.detection.waterfall import Outline, Waterfall, held_rows

#: How much of a new band is heard before its floor is first estimated.
_PRIMING_S = 0.25
#: How much of each piece of a continuous carrier is measured.
_EXCERPT_S = 0.25
#: However often the stream breaks, the pieces of a steady carrier begin no closer than this.
_LEAST_PIECE_GAP_S = 0.5


@dataclass
class Band:
    """What has been learned about one band, and is kept while the receiver is tuned elsewhere."""

    center_hz: float
    floor: Floor | None = None
    #: When the latest pieces of its carriers began.
    carriers_time: float = -math.inf
    #: The means of the latest steps. Their median is the receiver's DC offset.
    means: deque[complex] = field(default_factory=lambda: deque(maxlen=5))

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

    def __init__(self, grid: Grid, *, false_bursts_per_min: float) -> None:
        self.grid = grid
        self.levels = Levels()
        self._tape = Tape(page_samples=grid.step_samples, pages=held_rows(grid) // grid.step_rows + 2)
        self._rows = RowMaker(grid)
        self._waterfall = Waterfall(grid, self._tape, false_bursts_per_min=false_bursts_per_min)
        self._priming_steps = min(math.ceil(_PRIMING_S / (grid.step_rows * grid.row_s)), 4)

    def begin(self, band: Band, time: float) -> None:
        """Start a run whose first sample was taken at `time`."""
        self.band, self.start_time = band, time
        self._tape.rewind()
        self._waterfall.rewind()
        self._rows.remove_dc(band.dc)
        self._page = self._tape.new_page()
        self._filled = self._rows_done = 0
        self._unprimed: list[NDArray[np.complex64]] = []
        self._carriers: list[tuple[Carrier, Burst]] = []
        self._carriers_due = 0

    @property
    def time(self) -> float:
        """The time of the next sample."""
        waiting = len(self._unprimed) * self.grid.step_samples + self._filled
        return self.start_time + (self._rows_done * self.grid.row_samples + waiting) / self.grid.samp_rate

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
            # NumPy copies nothing if the samples were put there in the first place.
            room[: len(part)] = part
            self._rows.add(self._page, self._filled, self._filled + len(part))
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
        if self.band.floor is None:
            bursts = self._prime(rows)
            if self.band.floor is None:
                return []
            self._convert(self._page, rows)
        self._rows.blank_from(-(-filled // grid.row_samples))
        bursts += self._step(rows, self.band.floor, last=True)
        return bursts + self._close_carriers(self._carriers)

    def _turn_page(self) -> list[Burst]:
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
        self._tape.release(self._waterfall.needed_row * self.grid.row_samples)
        self._page, self._filled = self._tape.new_page(), 0
        return bursts

    def _convert(self, page: NDArray[np.complex64], rows: int) -> Cells:
        self._rows.add(page, 0, rows * self.grid.row_samples)
        return self._rows.power[:rows]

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
        power = np.concatenate([self._convert(page, rows).copy() for page, rows in pages])
        if not power.any():
            return []
        self.band.floor = floor = Floor(grid, power)
        bursts = []
        for page in self._unprimed:
            self._convert(page, grid.step_rows)
            bursts += self._step(grid.step_rows, floor)
        self._unprimed = []
        return bursts

    def _step(self, rows: int, floor: Floor, *, last: bool = False) -> list[Burst]:
        power, clipped = self._rows.power[:rows], self._rows.clipped[:rows]
        outlines = self._waterfall.advance(power, clipped, floor, last=last)
        self._rows_done += rows
        self._tape.end_sample = self._rows_done * self.grid.row_samples
        heard = np.count_nonzero(self._waterfall.gains[-rows:]) if rows else 0
        self.levels.clipped_samples += sum(clipped.tolist())

        bursts = []
        for outline in outlines:
            if self._is_dc_line(outline, floor):
                continue
            if outline.continuous:
                bursts.append(self._cut(outline, floor))
            elif not any(carrier.explains(outline) for carrier, _ in self._carriers):
                burst = self._cut(outline, floor)
                bursts += split_packets(burst) if outline.pauses else [burst]
        noise_power = floor.noise_power
        if heard == self.grid.step_rows:
            self.band.means.append(self._rows.mean)
            if abs(self._rows.mean - self._rows.dc) ** 2 > noise_power / self.grid.bins / 32:
                self._rows.remove_dc(self.band.dc)
        if heard:
            self.levels.noise.append(noise_power)
            bursts += self._follow_carriers(power, floor)
        return bursts

    def _is_dc_line(self, outline: Outline, floor: Floor) -> bool:
        """Whether an outline is only a change in the DC offset, which is neither keyed nor turns."""
        if not outline.at_dc:
            return False
        grid = self.grid
        start = max(outline.start + 1, outline.stop - 2 * grid.step_rows) * grid.row_samples
        start, stop = max(start, self._tape.first_sample), (outline.stop - 1) * grid.row_samples
        if stop <= start:
            return False
        samples = self._tape.cut(start, stop, cycles=0.0, decimation=grid.bins // 8, dc=self._rows.dc)
        noise = max(outline.gain * float(floor.noise[grid.bins // 2]), floor.noise_power)
        return float(samples[2:-2].var()) * grid.bins - 8 * noise < outline.power / 6

    def _follow_carriers(self, power: Cells, floor: Floor) -> list[Burst]:
        """Lengthen the pieces of the floor's carriers, close those that are due, and start the next."""
        now = self.start_time + self._rows_done * self.grid.row_s
        step_start = self._rows_done - len(power)
        bursts = []
        if step_start >= self._carriers_due and abs(now - self.band.carriers_time) > _LEAST_PIECE_GAP_S:
            self.band.carriers_time = now
            bursts = self._close_carriers(self._carriers)
            self._carriers_due = step_start + self.grid.piece_rows
            self._carriers = [
                (carrier, self._cut_carrier(carrier, step_start, floor))
                for carrier in find_carriers(floor)
                if carrier.is_on(power)
            ]
        for carrier, piece in self._carriers:
            if carrier.is_on(power):
                piece.piece_duration_s = now - (piece.piece_time or piece.time)
        return bursts

    def _close_carriers(self, carriers: list[tuple[Carrier, Burst]]) -> list[Burst]:
        """The pieces of those carriers that the waterfall has not reported itself."""
        pieces = self._waterfall.pieces
        return [
            burst for c, burst in carriers if not any(c.overlaps(piece.low, piece.high) for piece in pieces)
        ]

    def _cut_carrier(self, carrier: Carrier, start: int, floor: Floor) -> Burst:
        low, high = carrier.low, carrier.high
        span = (start, self._rows_done)
        outline = Outline(*span, low, high, span, (low - 1, high + 1), carrier.power, 1.0, continuous=True)
        burst = self._cut(outline, floor)
        burst.noise_density_db = 10 * math.log10(carrier.noise / (high - low) / self.grid.samp_rate)
        return burst

    def _cut(self, outline: Outline, floor: Floor) -> Burst:
        grid = self.grid
        if outline.continuous:
            start, stop = max(outline.start, outline.stop - round(_EXCERPT_S / grid.row_s)), outline.stop
        else:
            start, stop = outline.span
        first = max(start * grid.row_samples, self._tape.first_sample)
        low, high = outline.passband
        offset_hz = (
            grid.offset_hz((low + high) / 2) + grid.samp_rate / 2
        ) % grid.samp_rate - grid.samp_rate / 2
        decimation = max(1, int(FLAT_SHARE * grid.bins / (high - low)))
        samples = self._tape.cut(
            first,
            max(first, stop * grid.row_samples),
            cycles=offset_hz / grid.samp_rate,
            decimation=decimation,
            dc=self._rows.dc,
        )
        background = sorted(floor.background[max(int(low), 0) : math.ceil(high)].tolist())
        noise = outline.gain * background[len(background) // 2]
        burst = Burst(
            samples=samples,
            samp_rate=grid.samp_rate / decimation,
            center_hz=self.band.center_hz + offset_hz,
            time=self.start_time + first / grid.samp_rate,
            passband_hz=(high - low) * grid.bin_hz,
            noise_density_db=10 * math.log10(max(noise, 1e-30) / grid.samp_rate),
            clipped=outline.clipped,
            cut_short=outline.cut_short,
        )
        if outline.continuous:
            burst.piece_time = self.start_time + outline.start * grid.row_s
            burst.piece_duration_s = (outline.stop - outline.start) * grid.row_s
        return burst
