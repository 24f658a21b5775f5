"""Bursts that are too short for the waterfall's rows, such as Wi-Fi, Bluetooth and ADS-B.

Rows that flash are looked at again in slots of some 25 µs. What proves to be a packet with silence on both
sides is cut out, and erased from the rows, so that the waterfall sees only what is left. All else stays
for the waterfall, including the pulses of OOK, which are brief too but carry nothing by themselves.
"""

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.detection.blips import BLIP, find_blips
from gr_rogue.radio.detection.cutting import Cutter
from gr_rogue.radio.detection.flashes import mark_flashes
from gr_rogue.radio.detection.floor import Floor
from gr_rogue.radio.detection.grid import BRIEF_ROWS, Cells, Grid
from gr_rogue.radio.detection.rows import Rows
from gr_rogue.radio.detection.slots import fill_slots, normalise_slots
from gr_rogue.radio.detection.tape import Tape
from gr_rogue.radio.fftw import Plan
from gr_rogue.radio.measurement.packets import LEAST_PACKET_HZ, is_packet

_MOST_BLIPS = 4096
#: After a step with this many bursts, the rows around any flash are no longer quiet, so all are looked at.
_CROWD = 6
#: Slots of noise that are cut out before and after a burst.
_MARGIN_SLOTS = 0.5
#: A blip that is this many bins wide and slots long is a packet without further proof.
_PLAIN_BINS, _PLAIN_SLOTS = 10, 4
#: A cell may hold this many times the mean that a burst leaves there, since that is of few frames.
#: A tone puts the power of a slot's whole bin into one cell, and may need more.
_ERASED = 24.0
#: A signal that stays on but is keyed, as an LTE cell is, has peaks of up to this many times its mean.
_CREST = 10.0


class BriefSearch:
    """Finds the brief bursts of one stream."""

    def __init__(self, grid: Grid, tape: Tape, cutter: Cutter) -> None:
        self._grid, self._tape, self._cutter = grid, tape, cutter
        bins, rows = grid.slot_bins, grid.step_rows + grid.held_back_rows + 1
        self._per_row = grid.row_samples // (2 * bins)
        self._plan = Plan(bins)
        hann = np.sin(np.pi * (np.arange(bins) + 0.5) / bins) ** 2 * (1 - 2 * (np.arange(bins) % 2))
        self._window = (hann / np.linalg.norm(hann) / 2**0.5).astype(np.float32)
        self._interleaved = self._window.repeat(2)
        self._power, self._cells = np.empty((2, rows * self._per_row, bins), np.float32)
        self._blips, self._marks = np.zeros(_MOST_BLIPS, BLIP), np.empty(rows, bool)
        self.rewind()

    def rewind(self) -> None:
        """Forget everything, for a stream that starts anew."""
        self._found = 0
        #: The row of the run at which `_power` begins, and the row up to which it is filled.
        self._filled = (0, 0)

    def take(self, rows: Rows, first_row: int, due: int, floor: Floor) -> list[Burst]:
        """Erase and return the bursts that begin in the first `due` of some `rows`.

        Those begin at `first_row` of the run, and go on far enough to show where such a burst ends.
        """
        grid, count = self._grid, len(rows.power)
        marks, gain = self._marks[:count], float(min(floor.gain, 1.0))
        if self._found >= _CROWD:
            marks[:] = True
        elif not mark_flashes(
            rows.power, rows.seams, floor.background, gain, grid.frames, LEAST_PACKET_HZ / grid.bin_hz, marks
        ):
            self._found = 0
            return []
        slot_floor, bursts = _coarsen(gain * floor.background, grid.slot_bins), []
        for start, stop in _stretches(marks, due).tolist():
            start, stop = max(start, -min(first_row, 1)), min(stop, count)
            bursts += self._search(rows, first_row, start, stop, due, slot_floor, floor)
        self._found = len(bursts)
        return bursts

    def _slots(self, start: int, stop: int) -> Cells:
        """The slots of rows `start` to `stop` of the run. Those of the last call are not made again."""
        grid, per_row, (begun, done) = self._grid, self._per_row, self._filled
        kept = min(done, stop) - start if begun <= start < done else 0
        if kept:
            self._power[: kept * per_row] = self._power[(start - begun) * per_row :][: kept * per_row]
        dc = (self._window * np.complex64(self._cutter.dc)).view(np.float32)
        buffers = self._plan.source.view(np.float32), self._plan.result.view(np.float32)
        slot = kept * per_row
        for samples in self._tape.read((start + kept) * grid.row_samples, stop * grid.row_samples):
            slots = self._power[slot : slot + len(samples) // (2 * grid.slot_bins)]
            fill_slots(samples, self._interleaved, dc, *buffers, *self._plan.handle, slots)
            slot += len(slots)
        self._filled = start, stop
        return self._power[:slot]

    def _search(
        self, rows: Rows, first_row: int, start: int, stop: int, due: int, slot_floor: Cells, floor: Floor
    ) -> list[Burst]:
        grid, per_row = self._grid, self._per_row
        power = self._slots(first_row + start, first_row + stop)
        cells, longest = self._cells[: len(power)], BRIEF_ROWS * per_row
        local = normalise_slots(power, slot_floor, longest, cells)
        blips = self._blips[: find_blips(power, cells, slot_floor, local, longest, self._blips)]
        bursts, taken, scale = [], np.zeros(len(blips), bool), grid.bins / grid.slot_bins
        clipped = rows.clipped.tolist()
        is_lifted = (slot_floor > 3 * _coarsen(floor.noise, grid.slot_bins)).tolist()
        for number, blip in enumerate(blips.tolist()):
            begins, ends, low, high, lowest, highest, parent, level, noise = blip
            row = start + begins // per_row
            if parent != number or not 0 <= row < due:
                continue
            if level < _CREST * noise * (high - low) and 2 * sum(is_lifted[low:high]) > high - low:
                continue
            since, until = (
                first_row + start + slot / per_row for slot in (begins - _MARGIN_SLOTS, ends + _MARGIN_SLOTS)
            )
            bottom, top = max(lowest - 0.5, 0) * scale + 0.5, (highest - 0.5) * scale + 0.5
            burst = self._cutter.burst(since, until, bottom, top, noise)
            burst.clipped = clipped[row] > 0
            is_plain = high - low >= _PLAIN_BINS and ends - begins >= _PLAIN_SLOTS and not burst.clipped
            if is_plain or is_packet(burst):
                burst.margin_s = (_MARGIN_SLOTS + 1) * grid.row_s / per_row
                bursts.append(burst)
                taken[number] = True
        if bursts:
            noise = floor.background * np.float32(floor.quiet_level)
            _erase(power, blips, taken, start, per_row, noise, rows.power, rows.disturbed)
        return bursts


@compiled
def _stretches(marks: NDArray[np.bool_], due: int) -> NDArray[np.int64]:
    """The start and stop of each run of marks that begins by row `due`, with a row to each side."""
    stretches, count = np.empty((len(marks), 2), np.int64), 0
    for row in range(len(marks)):
        if marks[row] and count and row - 1 <= stretches[count - 1, 1]:
            stretches[count - 1, 1] = row + 2
        elif marks[row] and row <= due:
            stretches[count, 0], stretches[count, 1] = row - 1, row + 2
            count += 1
    return stretches[:count]


@compiled
def _coarsen(background: NDArray[np.float32], bins: int) -> NDArray[np.float32]:
    """The floor as the slots see it, through a window that spreads each bin over three."""
    scale, means = len(background) // bins, np.zeros(bins, np.float32)
    for k in range(bins):
        for fine in range(k * scale - scale // 2, k * scale + scale // 2):
            means[k] += background[fine] / scale
    coarse = np.empty(bins, np.float32)
    for k in range(bins):
        coarse[k] = (means[k - 1] + 4 * means[k] + means[(k + 1) % bins]) / 6
    return coarse


@compiled
def _erase(
    slots: Cells,
    blips: NDArray[np.void],
    taken: NDArray[np.bool_],
    start: int,
    per_row: int,
    noise: NDArray[np.float32],
    power: Cells,
    disturbed: NDArray[np.bool_],
) -> None:
    """Put `noise` in each cell of `power` that a `taken` burst or one of its by-products can account for."""
    bins = slots.shape[1]
    scale, sums = power.shape[1] // bins, np.empty(bins, np.float32)
    for blip in blips:
        if blip.parent < 0 or not taken[blip.parent]:
            continue
        first, last = max(blip.start - 1, 0), min(blip.stop + 1, len(slots))
        low, high = max(blip.lowest - 1, 0), min(blip.highest + 1, bins)
        for row in range(max(first // per_row, -start), (last - 1) // per_row + 1):
            sums[:] = 0
            for slot in range(max(first, row * per_row), min(last, (row + 1) * per_row)):
                for k in range(np.uint64(low), np.uint64(high)):
                    sums[k] += slots[slot, k]
            cells, disturbed[start + row] = power[start + row], True
            for k in range(low, high):
                most = np.float32(max(_ERASED, 2 * scale) / per_row) * sums[k]
                top = len(cells) if k == bins - 1 else k * scale + scale // 2
                for fine in range(np.uint64(max(k * scale - scale // 2, 0)), np.uint64(top)):
                    cells[fine] = noise[fine] if cells[fine] < most + 4 * noise[fine] else cells[fine]
