"""Where each report belongs when logs are merged.

That is by its time, except for a listener whose clock is plainly wrong. Its reports stay among those
that were made with them, as they would arrive live, so that the aggregator can see the fault.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from gr_rogue.records import Report, Status

_WILD_S = 300.0
_NEIGHBOURS = 31


def sort_keys(reports: Sequence[Report]) -> NDArray[np.float64]:
    """Return a key in seconds for each of a run of reports from one log."""
    # A status vouches for the stretch that it covers, so it must not come before that has ended.
    keys = np.array([r.time + r.duration_s if isinstance(r, Status) else r.time for r in reports], float)
    if len(keys) < _NEIGHBOURS or np.max(np.maximum.accumulate(keys) - keys) < _WILD_S:
        return keys
    padded = np.pad(keys, _NEIGHBOURS // 2, "edge")
    consensus = np.median(np.lib.stride_tricks.sliding_window_view(padded, _NEIGHBOURS), axis=1)
    least_s = max(_WILD_S, _NEIGHBOURS * float(np.median(np.diff(np.sort(keys)))))
    _, listeners = np.unique([report.listener for report in reports], return_inverse=True)
    for listener in range(listeners.max() + 1):
        own = listeners == listener
        low, offset, high = np.quantile((keys - consensus)[own], (0.2, 0.5, 0.8))
        if own.sum() >= 5 and abs(offset) > least_s and high - low < abs(offset) / 4:
            keys[own] -= offset
    return keys


def misplaced_listeners(spans: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    """Find listeners that ran as long as most others did together, but claim another time altogether.

    Takes the first and last time of each listener, and returns the clock error of each such one.
    """
    if len(spans) < 3:
        return {}
    start, end = np.median(list(spans.values()), axis=0)
    apart = {name for name, (first, last) in spans.items() if first > end or last < start}
    if 2 * len(apart) >= len(spans):
        return {}
    return {
        name: float(spans[name][0] - start)
        for name in apart
        if abs(spans[name][1] - spans[name][0] - (end - start)) < (end - start) / 4
        and abs(spans[name][0] - start) > end - start + _WILD_S
    }
