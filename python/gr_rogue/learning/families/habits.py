"""Reduces a feature row to the quantities that say what an emitter is and how it behaves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.columns import column_name, features_by_width, name_feature_rows, places
from gr_rogue.jit import compiled
from gr_rogue.learning.families.measures import Floats, Limits, Measures
from gr_rogue.learning.statistics import known_median, known_quantile
from gr_rogue.quantities import (
    HABITS,
    MODULATIONS,
    QUANTITIES,
    STEADY_CARRIER,
    Quantity,
    Tolerance,
    fold_code,
)
from gr_rogue.records import (
    BASIC_FEATURES,
    FEATURES,
    PAPER_FEATURES,
    STATIC_QUANTITIES,
    STRONGEST_LISTENERS,
    WINDOW_QUANTITIES,
    WINDOWS,
)
from gr_rogue.sorting import insert_sorted

#: What every model of feature rows judges, in the order in which its file holds them.
_BASIC = (*STATIC_QUANTITIES, *WINDOW_QUANTITIES, "gap_spread", "carrier_spread_hz")
#: What it judges as well, if its rows have them.
_FURTHER = FEATURES[len(BASIC_FEATURES) :]
CARRIER, _DURATION, _GAP, _GAP_SPREAD, _CARRIER_SPREAD = map(
    _BASIC.index, ("carrier_hz", "duration_s", "gap_s", "gap_spread", "carrier_spread_hz")
)
_FIRST_WINDOWED = _BASIC.index(WINDOW_QUANTITIES[0])
#: How many transmissions a window is taken to hold where the table does not say.
_USUAL_IN_A_WINDOW = 3
_ROWS_CHECKED = 1000
#: So many of its own tolerances are a change of about 1.7-fold in a habit.
_OWN_SPREADS = 4.5
#: Codes are so far apart in these units that no kernel reaches from one to the next.
_OF_A_CATEGORY = Tolerance(least=0.01, own=0.01, most=0.01, scatter=(0, 0))


def feature_columns(rows: NDArray, names: Sequence[str] | None) -> tuple[str, ...]:
    """Our names for the columns of a table of feature rows, and none for any other table.

    A table is known by its names, and by its width only if it has none, or mere numbers for names. One with
    negative sizes or spans of time has been standardized, and its logarithms would mean nothing.
    """
    if not names or all(map(str.isdigit, names)):
        names = features_by_width(rows.shape[1])
    if not name_feature_rows(names):
        return ()
    sizes = places(names, [name for name in BASIC_FEATURES if name != "carrier_hz"])
    return () if (rows[:_ROWS_CHECKED, sizes[sizes >= 0]] < 0).any() else tuple(map(column_name, names))


def window_columns(quantity: str) -> list[str]:
    """The features that hold one of `WINDOW_QUANTITIES`, by listener and then by window."""
    return [name for name in PAPER_FEATURES if name.startswith(f"{quantity}_l")]


@dataclass(frozen=True)
class Habits:
    """Feature rows, as physical quantities on their declared scales, over listeners and windows."""

    #: A family with under this share of the emitters is rare.
    rare_share = 0.03
    #: Emitters whose neighbours are this many least tolerances away form no crowd: 1.7-fold in one habit.
    loosest = 14.0

    #: The size of a usual carrier, since carriers differ by parts per million of it.
    carrier_unit: float
    #: The columns of the rows that it describes. A row may end before them.
    features: tuple[str, ...] = BASIC_FEATURES
    #: The quantities beyond the basic ones that those columns held when it was trained.
    further: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in self.further:
            if name not in _FURTHER:
                raise InputError(f"it judges {name[:40]!r}: use it with a newer gr-rogue")

    @classmethod
    def fit(cls, rows: NDArray, features: tuple[str, ...], *, in_hertz: bool) -> "Habits":
        usual = float(np.nan_to_num(known_quantile(np.abs(rows[:, features.index("carrier_hz")]), 0.5)))
        further = tuple(
            name
            for name in _FURTHER
            if name in features and not np.isnan(rows[:, features.index(name)]).all()
        )
        # Carriers near zero are offsets from an unknown centre, and no steadier for that.
        return cls(max(usual, 1e8) if in_hertz else usual or 1.0, features, further)

    @cached_property
    def quantities(self) -> list[Quantity]:
        """What each column of a description stands for."""
        return [QUANTITIES[name] for name in _BASIC + self.further]

    @cached_property
    def limits(self) -> Limits:
        tolerances = [quantity.tolerance or _OF_A_CATEGORY for quantity in self.quantities]
        return Limits.of(tolerances, [quantity.scale == "category" for quantity in self.quantities])

    @cached_property
    def radio(self) -> NDArray[np.bool_]:
        """Marks the quantities that come with an emitter's radio, whatever it is used for."""
        return np.array([not (it.name in HABITS or it.needs_whole_burst) for it in self.quantities])

    def traffic(self, values: Floats) -> float:
        """The logarithm of the share of the time for which some emitters are usually on the air."""
        return float(np.nan_to_num(known_median(values[:, _DURATION] - values[:, _GAP])))

    def describe(self, rows: NDArray) -> Measures:
        if rows.shape[1] < self._least_width:
            raise ValueError("the rows lack some of the paper's features")
        values, scatter, samples = measure_habits(
            np.require(rows, np.float64, ["C", "W"]), *self._layout, self.carrier_unit
        )
        for at, name in enumerate(self.further, len(_BASIC)):
            if name == "duty_cycle":
                # It is a sum of lengths over a sum of gaps, and as uncertain as the gap.
                scatter[:, at], samples[:, at] = scatter[:, _GAP], samples[:, _GAP]
            elif name == "modulation" and (is_other := values[:, at] > len(MODULATIONS)).any():
                values[is_other, at] = fold_code(values[is_other, at])
        return Measures(values, np.minimum(scatter, self.limits.most_scatter), samples)

    def restore(self, values: NDArray) -> NDArray[np.float64]:
        """Undo `describe`."""
        restored = np.where(self._is_logarithm, np.exp(values.clip(max=100)), values)
        restored[:, self.limits.is_category] = restored[:, self.limits.is_category].round()
        restored[:, CARRIER] *= self.carrier_unit
        restored[:, _CARRIER_SPREAD] = (restored[:, _CARRIER_SPREAD] - 1) * STEADY_CARRIER * self.carrier_unit
        return restored

    @cached_property
    def _is_logarithm(self) -> NDArray[np.bool_]:
        return np.array([quantity.scale == "log" for quantity in self.quantities])

    @cached_property
    def _least_width(self) -> float:
        columns = places(self.features, PAPER_FEATURES)
        return int(columns.max()) + 1 if columns.min() >= 0 else math.inf

    @cached_property
    def _layout(self) -> tuple[NDArray, NDArray, NDArray, int]:
        means = places(self.features, _BASIC + self.further)
        # A table's own column of that name, beside the windows, is none of ours.
        means[_FIRST_WINDOWED : _FIRST_WINDOWED + len(WINDOW_QUANTITIES)] = -1
        windows = np.array([places(self.features, window_columns(name)) for name in WINDOW_QUANTITIES])
        (transmissions,) = places(self.features, ["transmissions"]).tolist()
        # Unsigned, so that the inner loop need not allow for counting from the end.
        windows = windows.reshape(-1, STRONGEST_LISTENERS, WINDOWS).astype(np.uint64)
        return means, self._is_logarithm, windows, transmissions


def differ(row: NDArray, other: NDArray) -> bool:
    """Tell whether two feature rows differ by more than one emitter's habits vary. `other` may be older."""
    rows = np.full((2, len(FEATURES)), np.nan)
    rows[0], rows[1, : len(other)] = row, other
    habits = Habits.fit(rows, FEATURES, in_hertz=True)
    measures = habits.describe(rows)
    scatter = np.maximum(measures.scatter, habits.limits.least_scatter)
    spread = np.sqrt(habits.limits.own**2 + (scatter**2 / measures.samples).sum(axis=0))
    return bool((np.abs(measures.values[0] - measures.values[1]) > _OWN_SPREADS * spread).any())


@compiled
def measure_habits(
    rows: NDArray[np.float64],
    mean_columns: NDArray[np.int64],
    is_logarithm: NDArray[np.bool_],
    windowed_columns: NDArray[np.uint64],
    transmissions_column: int,
    carrier_unit: float,
) -> tuple[NDArray, NDArray, NDArray]:
    """Describe feature rows.

    Parameters
    ----------
    mean_columns, is_logarithm : arrays of shape (quantities,)
        The column that holds each quantity, or −1, and whether its scale is logarithmic.
    windowed_columns : array of shape (`WINDOW_QUANTITIES`, listeners, windows)

    Returns
    -------
    values, scatter, samples : arrays of shape (rows, quantities)
        Each quantity on its scale, or NaN; its standard deviation from one transmission to the next, as far
        as the row shows it; and how many transmissions it rests on. The carrier is in `carrier_unit`s.
    """
    shape = len(rows), len(mean_columns)
    values = np.full(shape, np.nan, np.float32)
    scatter = np.zeros(shape, np.float32)
    samples = np.ones(shape, np.float32)
    logs = np.empty(WINDOWS)
    for index in range(len(rows)):
        row = rows[index]
        counted = _cell(row, transmissions_column) >= 1
        transmissions = row[transmissions_column] if counted else 1.0
        for quantity in range(len(mean_columns)):
            mean = _cell(row, mean_columns[quantity])
            if not is_logarithm[quantity]:
                values[index, quantity] = mean
            elif mean > 0:
                values[index, quantity] = math.log(mean)
        for quantity in range(_FIRST_WINDOWED, _FIRST_WINDOWED + len(windowed_columns)):
            windows = _sorted_logs(row, windowed_columns, quantity - _FIRST_WINDOWED, logs)
            if windows:
                transmissions = max(transmissions, windows * (1 if counted else _USUAL_IN_A_WINDOW))
                values[index, quantity], deviation = _middle_and_deviation(logs, windows)
                scatter[index, quantity] = deviation * math.sqrt(transmissions / windows)
        for quantity in range(len(mean_columns)):
            samples[index, quantity] = transmissions
        if counted:
            # n transmissions leave n − 1 gaps, and the logarithm of a few gaps' mean has a long tail.
            # One or two in all the windows may be all that was heard of a faint emitter.
            samples[index, _GAP] = max(transmissions - 2, 0.04)
            samples[index, _GAP_SPREAD] = samples[index, _CARRIER_SPREAD] = max(transmissions - 3, 0.25)
        if values[index, _GAP_SPREAD] > scatter[index, _GAP]:
            scatter[index, _GAP] = values[index, _GAP_SPREAD]
        # The carrier and its spread are measured against the size of a usual carrier.
        values[index, CARRIER] = _cell(row, mean_columns[CARRIER]) / carrier_unit
        spread = _cell(row, mean_columns[_CARRIER_SPREAD])
        if spread >= 0:
            scatter[index, CARRIER] = spread / carrier_unit
            values[index, _CARRIER_SPREAD] = math.log1p(scatter[index, CARRIER] / STEADY_CARRIER)
    return values, scatter, samples


@compiled
def _cell(row: NDArray, column: int) -> float:
    return row[column] if 0 <= column < len(row) else math.nan


@compiled
def _sorted_logs(row: NDArray, columns: NDArray, quantity: int, logs: NDArray) -> int:
    """Fill `logs` with each window's median over the listeners, in rising order, and count them."""
    count = 0
    for window in range(WINDOWS):
        lowest = second = math.inf
        heard = 0
        for listener in range(STRONGEST_LISTENERS):
            value = row[columns[quantity, listener, window]]
            # Tables write an empty window as zero or as NaN, and this is false for both.
            if value > 0:
                heard += 1
                lowest, second = min(lowest, value), min(second, max(lowest, value))
        if heard:
            # Of two, the lower: a listener that misses bursts reports gaps that are too long.
            insert_sorted(logs, count, math.log(second if heard == STRONGEST_LISTENERS else lowest))
            count += 1
    return count


@compiled
def _middle_and_deviation(logs: NDArray, count: int) -> tuple[float, float]:
    """The mean of the middle half of sorted values, and the deviation of all from it."""
    trimmed = (count + 1) // 4
    middle = squares = 0.0
    for index in range(trimmed, count - trimmed):
        middle += logs[index] / (count - 2 * trimmed)
    for index in range(count):
        squares += (logs[index] - middle) ** 2
    return middle, math.sqrt(squares / max(count - 1, 1))
