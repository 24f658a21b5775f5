"""Bursts that fill the band, which the floor takes for a rise in gain until it falls back."""

from gr_rogue.radio.detection.floor import Floor
from gr_rogue.radio.detection.grid import Grid
from gr_rogue.radio.detection.waterfall import HISTORY_ROWS, Outline, Waterfall

#: A surge lifts the gain at least this many times.
_RISE = 2.0
_MARGIN_ROWS = 2
#: The mean over a surge's band is at most this many times what its quietest parts hold.
_MOST_UNEVEN = 4.0
#: The lines of a clipped burst lift the gain too, but hold their power in a smaller share of the band.
_LEAST_WIDTH = 0.4


class Surges:
    """Follows the gain through one unbroken run of rows."""

    def __init__(self, grid: Grid, waterfall: Waterfall, floor: Floor) -> None:
        self._grid, self._waterfall, self._floor = grid, waterfall, floor
        self._longest = grid.piece_rows - 2 * grid.step_rows
        self._gain = max(floor.gain, floor.former_gain)
        #: The row at which a surge began that has not yet ended.
        self.start: int | None = None
        self._latest: list[Outline] = []

    def follow(self, start: int, stop: int) -> list[Outline]:
        """Take the rows last normalised, `start` to `stop`, and return the surges that have ended."""
        limit = _RISE * self._gain
        if self.start is None and self._floor.highest_gain <= limit:
            # A loud burst or a cut in gain may press the noise down, whose return is no surge.
            self._gain = max(self._floor.gain, self._floor.former_gain)
            return []
        surges = []
        for row, gain in enumerate(self._waterfall.gains_of(start, stop).tolist(), start):
            if self.start is None and gain > limit:
                self.start = row
            elif self.start is not None and gain <= limit:
                if gain and row - self.start > 1 and (outline := self._outline(self.start, row)):
                    surges.append(outline)
                self.start = None
        if self.start is not None and stop - self.start > self._longest:
            self.start, self._gain = None, self._floor.gain
        self._latest = [surge for surge in self._latest if surge.stop > stop - HISTORY_ROWS] + surges
        return surges

    def explain(self, outline: Outline, stop: int) -> bool:
        """Whether an outline is only an uneven part of a surge, by row `stop`."""
        going_on = (
            self.start is not None and outline.start >= self.start - 1 and self._outline(self.start, stop)
        )
        for surge in [*self._latest, going_on] if going_on else self._latest:
            within = surge.start - _MARGIN_ROWS <= outline.start and outline.stop <= surge.stop + _MARGIN_ROWS
            density = outline.power / (outline.high - outline.low) / (surge.power / self._grid.bins)
            if within and density < (6 if 10 * (outline.high - outline.low) > self._grid.bins else 1.5):
                return True
        return False

    def _outline(self, start: int, stop: int) -> Outline | None:
        bins = self._grid.bins
        power = self._waterfall.power(max(start, stop - HISTORY_ROWS), stop, self._floor)
        excess = power.mean(axis=0, dtype=float) - self._gain * self._floor.background
        total = float(excess.sum())
        # What the gain has not taken up stands out of the floor, and is found in the usual way.
        lifted = (self._waterfall.gains_of(start, stop).mean() - self._gain) * self._floor.noise.sum()
        if start < _MARGIN_ROWS or not 0 < total < _MOST_UNEVEN * lifted:
            return None
        if total**2 < _LEAST_WIDTH * bins * (excess @ excess):
            return None
        span = start - _MARGIN_ROWS, stop + _MARGIN_ROWS
        return Outline(start, stop, 0, bins, span, (0.5, bins + 0.5), total, self._gain)
