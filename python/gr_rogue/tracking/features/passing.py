"""Taking out of feature rows what tells of a listener's journeys, and not of the emitter."""

import math
from collections.abc import Sequence

import numpy as np

from gr_rogue.records import FEATURES, FeatureRow, Haunt
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.tables import Record, Table

_GAPS = [place for place, name in enumerate(FEATURES) if name.startswith("gap_s_l")]
#: The reach of an emitter that is heard wherever its listener goes.
_EVERYWHERE_M = 20_000_000
_SPREADS = [FEATURES.index(name) for name in ("gap_spread", "duty_cycle")]


def allow_for_journeys(
    rows: Sequence[FeatureRow], slots: Table, tracks: Table, listeners: Sequence[str | None], context: Context
) -> None:
    """Mend the rows of the tracks in `slots`. `listeners` are the names by their numbers."""
    if not rows:
        return
    tuned = context.tuned
    is_roaming = context.places["journeyed_at"] > rows[0].time - tuned.motion.roaming_s
    if not is_roaming.any():
        return
    roamers = {listeners[number] for number in np.flatnonzero(is_roaming).tolist()}
    for row, slot in zip(rows, slots.tolist(), strict=True):
        row.power_db = {name: level for name, level in row.power_db.items() if name not in roamers}
        haunt = tracks[slot]["pattern"]["haunt"]
        if haunt["passing"] <= tuned.haunt.passing_share:
            continue
        if haunt["weight"]:
            longitude = math.remainder(haunt["longitude"], 360)
            is_aboard = (
                haunt["adrift"] > tuned.haunt.adrift_share or haunt["range_m2"] < tuned.haunt.aboard_m**2
            )
            reach_m = _EVERYWHERE_M if is_aboard else round(float(haunt["reach_m"]))
            row.haunt = Haunt(round(float(haunt["latitude"]), 6), round(longitude, 6), reach_m)
        period_s = _proven_period_s(tracks[slot]["schedule"], tuned.haunt.adjacent_share)
        row.values[_GAPS] = np.where(np.isnan(row.values[_GAPS]), np.nan, period_s or np.nan)
        row.values[_SPREADS] = np.nan
        row.period_s = row.period_s and period_s


def _proven_period_s(schedule: Record, share: float) -> float | None:
    """Return a track's period if its shorter gaps bear that out. It may be a multiple or a part."""
    gaps_s = np.sort(np.diff(schedule["history"]["time"][: schedule["remembered"]]))
    if not (len(gaps_s) and schedule["period_s"]):
        return None
    ratios = gaps_s[[0, int(share * len(gaps_s))]] / schedule["period_s"]
    return float(schedule["period_s"]) if (abs(ratios - 1) < 1 / 3).all() else None
