"""The recent cells of one unbroken stream, and the bursts that are forming in them.

Nothing is decided about a burst until it has ended. At each step the unfinished patches are fitted and
grouped afresh, so a wrong guess from a burst's first rows leaves no trace.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.detection.boxes import SEED, BoxSearch
from gr_rogue.radio.detection.floor import Floor
from gr_rogue.radio.detection.grid import SPARE_BINS, Cells, Grid
from gr_rogue.radio.detection.grouping import MARGINAL_RANK, group_patches
from gr_rogue.radio.detection.kinship import Scene
from gr_rogue.radio.detection.passband import survey
from gr_rogue.radio.detection.patches import PATCH, SPARE_ROWS, grow_patches, settle
from gr_rogue.radio.detection.rows import Rows
from gr_rogue.radio.detection.tape import Tape

#: Rows kept before the present, for the tallest box and for the faint beginning of a burst.
HISTORY_ROWS = 96
_MOST_PATCHES = 512
_GLITCH_LEVEL = 12.0
_STEEP = 10.0
#: Splatter has at most this share of its parent's power, and stands at most this far out of the rest of it.
_SPLATTER_RATIO, _UNEVEN_SPLATTER = 1e-3, 4.0
#: A signal that outlasts the stream is taken for a lasting one when it has been on this long.
_LASTING_S = 2.0


class Outline(NamedTuple):
    """Where a finished burst lies, in rows of the stream and in bins."""

    start: int
    stop: int
    low: int
    high: int
    #: The rows, and the edges of the band, to cut out.
    span: tuple[int, int]
    passband: tuple[float, float]
    power: float
    #: The gain of the floor while it lasted.
    gain: float
    clipped: bool = False
    pauses: bool = False
    #: It lies close around 0 Hz.
    at_dc: bool = False
    cut_short: bool = False
    #: It has been on for too long to be a burst, and has not been seen to end.
    goes_on: bool = False


def held_rows(grid: Grid) -> int:
    """The most rows that a waterfall needs at once."""
    return grid.piece_rows + HISTORY_ROWS + 3 * grid.step_rows


def _is_filter_edge(group: np.void, floor: Floor) -> bool:
    """Whether a faint group is only noise on the slope of a channel filter.

    All bins there hear the same few hertz of the passband, so their sum swings further than that of others.
    """
    if floor.passband is None or group["rank"] > MARGINAL_RANK:
        return False
    below = floor.background[max(group["low"] - 1, 0) : group["high"] + 1]
    return bool(below.max() > _STEEP * below.min())


class Waterfall:
    """Takes rows of power a step at a time, and gives the outlines of the bursts that have ended."""

    def __init__(self, grid: Grid, tape: Tape, *, false_bursts_per_min: float) -> None:
        self._grid, self._tape = grid, tape
        self._boxes = BoxSearch(grid, false_bursts_per_min=false_bursts_per_min)
        width = grid.bins + SPARE_BINS
        memory = aligned_empty((held_rows(grid) + SPARE_ROWS) * width, np.float32, 2048)
        self._cells = memory.reshape(-1, width)[:-SPARE_ROWS]
        self._gains = np.empty(len(self._cells), np.float32)
        self._clipped = np.empty(len(self._cells), np.int64)
        self._patches, self._groups = np.zeros((2, _MOST_PATCHES), PATCH)
        self._reopened: NDArray[Any] = np.empty(_MOST_PATCHES, SEED)
        self._taps = np.empty((2, grid.bins), np.complex64)
        self._ended = np.empty(_MOST_PATCHES, np.int64)
        self.rewind()

    def rewind(self) -> None:
        """Forget everything, for a stream that starts anew."""
        # Rows are counted from the start of the buffers, which is row `_origin` of the stream.
        self._origin = self._rows = self._open_patches = 0
        self._finished: NDArray[Any] = np.empty(0, PATCH)
        #: The first row of the stream that may yet be needed.
        self.needed_row = 0

    def advance(self, rows: Rows, count: int, floor: Floor, *, last: bool) -> list[Outline]:
        """Take the first `count` of some rows. With `last`, the stream ends there and so does every burst."""
        power, clipped = rows.power[:count], rows.clipped[:count]
        self._make_room(len(power))
        start, stop = self._rows, self._rows + len(power)
        self._rows = stop
        cells, gains = self._cells[start:stop], self._gains[start:stop]
        floor.normalise(power, cells, gains)
        self._clipped[start:stop] = clipped
        seeds = self._boxes.search(
            self._cells, start, stop, self._origin, floor, self._reopened[: self._open_patches]
        )
        if not len(seeds):
            floor.learn(cells, self.gains, rows)
            self.needed_row = max(self.needed_row, self._origin + stop - HISTORY_ROWS)
            return []
        grid = self._grid
        ended_by, begun_by = stop + 1 if last else stop - grid.bridge_rows - 2, stop - grid.piece_rows
        patches, groups = self._fit(seeds, floor, ended_by, begun_by)
        floor.learn(cells, self.gains, rows)

        ended, self._open_patches, earliest = settle(
            self._cells,
            patches,
            groups,
            self._finished,
            ended_by,
            begun_by,
            grid.frames,
            self._ended,
            self._reopened,
        )
        self.needed_row = max(
            self.needed_row, self._origin + min(earliest - grid.step_rows // 2, stop - HISTORY_ROWS)
        )
        if not ended:
            return []
        leaders = self._ended[:ended]
        outlines = [
            self._outline(groups, leader, last)
            for leader in leaders.tolist()
            if not (self._is_glitch(groups[leader]) or _is_filter_edge(groups[leader], floor))
            and not self._is_splatter(groups[leader], groups)
        ]
        # Concatenating bytes spares NumPy a slow comparison of the fields.
        self._finished = np.frombuffer(
            bytearray(self._finished.tobytes() + groups.take(leaders).tobytes()), PATCH
        )
        return sorted(outlines)

    @property
    def gains(self) -> NDArray[np.float32]:
        """The gains of the rows that are held, the latest last."""
        return self._gains[: self._rows]

    def gains_of(self, start: int, stop: int) -> NDArray[np.float32]:
        """The gains of rows `start` to `stop` of the stream, as far as they are held."""
        return self.gains[max(start - self._origin, 0) : max(stop - self._origin, 0)]

    def power(self, start: int, stop: int, floor: Floor) -> Cells:
        """The power in rows `start` to `stop` of the stream, as far as they are held."""
        rows = slice(max(start - self._origin, 0), max(min(stop - self._origin, self._rows), 0))
        gains = self._gains[rows, None]
        below = gains * floor.noise + np.maximum(gains, 1) * (floor.background - floor.noise)
        return np.abs(self._cells[rows, :-SPARE_BINS]) * below

    def _make_room(self, rows: int) -> None:
        spent = self.needed_row - self._origin
        if self._rows + rows <= len(self._cells) and spent < 4 * (self._rows - spent):
            return
        for buffer in (self._cells, self._gains, self._clipped):
            buffer[: self._rows - spent] = buffer[spent : self._rows]
        self._finished = self._finished[self._finished["stop"] > spent]
        for table in (self._finished, self._reopened[: self._open_patches]):
            table["start"] -= spent
            table["stop"] -= spent
        self._origin += spent
        self._rows -= spent

    def _fit(
        self, seeds: NDArray[np.void], floor: Floor, ended_by: int, begun_by: int
    ) -> tuple[NDArray[np.void], NDArray[np.void]]:
        grid, tape = self._grid, self._tape
        cells = self._cells[: self._rows]
        count = grow_patches(
            cells, self._gains, floor.background, seeds, grid.bridge_rows // 3, self._patches
        )
        scene = Scene(
            cells=cells,
            clipped=self._clipped,
            noise=floor.background,
            pool=tape.pool,
            slots=tape.slots,
            taps=self._taps,
            first_sample=self._origin * grid.row_samples,
            first_held_row=max(0, tape.first_sample // grid.row_samples - self._origin),
            frames=grid.frames,
            bin_hz=grid.bin_hz,
            bridge_rows=grid.bridge_rows,
            ended_by=ended_by,
            begun_by=begun_by,
        )
        patches, groups = self._patches[:count], self._groups[:count]
        group_patches(scene, patches, groups, self._finished)
        return patches, groups

    def _is_glitch(self, group: np.void) -> bool:
        """Whether a brief group is only the click of a dropout or of a jump in the floor."""
        start, stop, _, _, _, level, _, _ = group.item()
        if stop - start > 2:
            return False
        gains = self._gains[max(start - 1, 0) : min(stop + 1, self._rows)].tolist()
        return min(gains) == 0 or (max(gains) > 2 * min(gains) and level < _GLITCH_LEVEL)

    def _is_splatter(self, group: np.void, groups: NDArray[Any]) -> bool:
        """Whether a group is only an uneven part of the splatter with which a loud one lifts the floor."""
        start, stop, _, _, _, level, power, _ = group.item()
        if level > _UNEVEN_SPLATTER:
            return False
        for since, until, *_ in groups[_SPLATTER_RATIO * groups["power"] > power].tolist():
            is_within = 2 <= since <= start + 1 and stop <= until + 1
            if is_within and self._gains[since:until].max() > 1.5 * self._gains[since - 2] > 0:
                return True
        return False

    def _outline(self, groups: NDArray[np.void], leader: int, last: bool) -> Outline:
        grid = self._grid
        start, stop, low, high, _, _, power, _ = groups[leader].item()
        first, until, lowest, highest, gain, clipped, pauses, at_dc = survey(
            self._cells, self._gains, self._clipped, grid.frames, groups, leader, self._finished
        )
        span = (first + self._origin, min(until, self._rows) + self._origin)
        from_start = self._origin + start <= 1 or 0 in self._gains[max(start - 2, 0) : start].tolist()
        to_end = stop >= self._rows - 1 or 0 in self._gains[stop : min(stop + 2, self._rows)].tolist()
        unfinished = not last and stop >= self._rows - grid.bridge_rows - 2
        start, stop = start + self._origin, stop + self._origin
        seconds = (stop - start) * grid.row_s
        lasting = (from_start + to_end) * seconds > (_LASTING_S / 4 if from_start and to_end else _LASTING_S)
        goes_on = unfinished or lasting
        cut_short = (from_start or to_end) and not goes_on
        return Outline(
            start,
            stop,
            low,
            high,
            span,
            (lowest, highest),
            power,
            gain,
            clipped,
            pauses,
            at_dc,
            cut_short,
            goes_on,
        )
