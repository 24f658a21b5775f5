"""What a baseline shows beside its model: who visits, and how loud and how regular each resident is."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from gr_rogue.judging.ground import Ground
from gr_rogue.judging.presence import DAY_S, Radio, Visitor
from gr_rogue.records import FEATURES, WINDOWS, FeatureRow, Haunt

#: The least and the most power at each listener, in dBFS.
Levels = dict[str, tuple[float, float]]

# Fewer times show no rhythm, and a longer silence than this share of them shows none that lasts.
_FEWEST_REGULAR, _LONGEST_REGULAR_GAP = 12, 0.25
# One window in this many may hold a collision or a deep fade.
_STRAY_SHARE = 0.03
# Gaps that are longer but steadier than this are a new schedule, and no loss on the way.
_STEADY_GAP_SPREAD = 0.1
# Random gaps vary by about their own length.
_TIMED_GAP_SPREAD = 0.4
# A cheap timer's period changes by a few percent between frost and sun.
_SAME_PERIOD = 0.08
_CARRIER, _GAP_SPREAD, _DUTY_CYCLE = map(FEATURES.index, ("carrier_hz", "gap_spread", "duty_cycle"))
_GAPS = [place for place, name in enumerate(FEATURES) if name.startswith("gap_s_l")]


class Usual(Struct):
    """One resident's own past."""

    carrier_hz: float
    levels: Levels
    #: Its longest silence, if it was regular enough to be missed.
    longest_gap_s: float | None = None
    #: Its usual time between transmissions.
    gap_s: float | None = None
    radio: Radio | None = None
    #: It keeps no period to be known by.
    is_irregular: bool = False
    #: The periods that it has kept strictly.
    periods_s: list[float] = []
    #: It has kept two at once, as one with a heartbeat beside its readings does.
    has_two_schedules: bool = False
    #: Where it is, if moving listeners hear it.
    haunt: Haunt | None = None


class Customs(Struct):
    """A model's knowledge of its site. One from release 0.1.0 has none."""

    visitors: list[Visitor] = []
    #: How weak each listener's weakest emitters are. One that it never heard is weaker still.
    faintest_db: dict[str, float] = {}
    #: The decoders' names for the types of its residents.
    resident_models: set[str] = set()
    ground: Ground = field(default_factory=Ground)
    #: For how long the site had been listening.
    span_s: float = DAY_S


class Lore(Struct):
    """What a model file carries of its site, so that it judges alike without it."""

    customs: Customs = field(default_factory=Customs)
    usuals: dict[str, Usual] = {}


def find_usual(rows: Sequence[FeatureRow], gaps_s: Sequence[float]) -> Usual:
    """Sum up a resident from some of its rows, and all its silences while the site was listening."""
    heard = defaultdict(list)
    for row in rows:
        for listener, level in row.power_db.items():
            heard[listener].append(level)
    levels = {}
    for listener, pairs in heard.items():
        lows, highs = map(sorted, zip(*pairs, strict=True))
        strays = int(_STRAY_SHARE * len(pairs))
        levels[listener] = lows[strays], highs[-1 - strays]
    is_regular = len(gaps_s) >= _FEWEST_REGULAR and max(gaps_s) <= _LONGEST_REGULAR_GAP * sum(gaps_s)
    known_s = [gap_s for row in rows if (gap_s := usual_gap_s(row))]
    gap_s = median(known_s) if known_s else None
    return Usual(
        carrier_hz=float(rows[-1].values[_CARRIER]),
        levels=levels,
        longest_gap_s=max(gaps_s) if is_regular else None,
        gap_s=gap_s,
        radio=Radio.of_row(rows[-1]),
        is_irregular=2 * sum(map(is_irregular, rows)) > len(rows),
        periods_s=find_periods_s(rows),
        has_two_schedules=any(row.has_two_schedules for row in rows),
        haunt=rows[-1].haunt,
    )


def find_periods_s(rows: Sequence[FeatureRow]) -> list[float]:
    """Return the strict periods in some rows, the latest last, and of those that are close only one."""
    periods_s: list[float] = []
    for period_s in filter(None, (row.period_s for row in reversed(rows))):
        if not any(math.isclose(period_s, it, rel_tol=_SAME_PERIOD / 4) for it in periods_s):
            periods_s.insert(0, period_s)
    return periods_s


def is_same_period(one_s: float, other_s: float) -> bool:
    """Tell whether two periods are one timer's, of which only every so many beats may have been heard."""
    ratio = max(one_s, other_s) / min(one_s, other_s)
    return abs(ratio / round(ratio) - 1) < _SAME_PERIOD


def usual_gap_s(row: FeatureRow) -> float | None:
    gaps_s = [gap_s for gap_s in row.values[_GAPS[:WINDOWS]].tolist() if gap_s > 0]
    return median(gaps_s) if gaps_s else None


def is_irregular(row: FeatureRow) -> bool:
    """Tell whether a row shows no sign of a timer."""
    return row.is_vague or not (row.period_s or row.values[_GAP_SPREAD] < _TIMED_GAP_SPREAD)


def is_sparse(row: FeatureRow) -> bool:
    """Tell whether an emitter was silent in most of a row's windows."""
    return 2 * np.count_nonzero(row.values[_GAPS[:WINDOWS]] > 0) < WINDOWS


def is_timing_excused(row: FeatureRow, usual: Usual) -> bool:
    """Tell whether a row's gaps may differ only in that more or fewer transmissions went unheard."""
    gap_s = usual_gap_s(row) or 0.0
    is_lossy = gap_s >= (usual.gap_s or math.inf) and not row.values[_GAP_SPREAD] < _STEADY_GAP_SPREAD
    return is_lossy or any(
        math.isclose(row.period_s or gap_s, it, rel_tol=_SAME_PERIOD) for it in usual.periods_s
    )


def without_timing(row: FeatureRow) -> NDArray[np.float64]:
    values = row.values.copy()
    values[[*_GAPS, _GAP_SPREAD, _DUTY_CYCLE]] = np.nan
    return values


def find_faintest(usuals: Mapping[str, Usual]) -> dict[str, float]:
    highs = defaultdict(list)
    for usual in usuals.values():
        for listener, (_, high) in usual.levels.items():
            highs[listener].append(high)
    return {listener: float(np.quantile(values, 0.1)) for listener, values in highs.items()}
