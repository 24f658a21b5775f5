"""Which families are held for review: twins, which disguise leaves behind, and the rare."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gr_rogue.learning.families.descriptions import Description
from gr_rogue.learning.families.grouping import LEAST_KIND
from gr_rogue.learning.families.habits import CARRIER, Habits
from gr_rogue.learning.families.measures import Census, Indices
from gr_rogue.learning.statistics import known_median

#: Two radios are the same within this many deviations.
_SAME_RADIO = 2.5
#: A size is ordinary once this share of all emitters are in families no larger.
_ORDINARY = 0.2


def find_hosts(description: Description, census: Census, families: Sequence[Indices]) -> dict[int, int]:
    """For each twin among families that come largest first, the larger family whose radio it has."""
    if not isinstance(description, Habits):
        return {}
    emitters, limits, radio = census.emitters, census.limits, description.radio
    centers = np.array([known_median(emitters.values[family]) for family in families])
    doubts = np.array([np.median(emitters.doubt[it], axis=0) / np.sqrt(len(it)) for it in families])
    hosts: dict[int, int] = {}
    for host, family in enumerate(families):
        if len(family) < LEAST_KIND:
            break
        values = emitters.values[family]
        offsets = np.abs(centers - centers[host])
        deviations = np.fmax(1.48 * known_median(np.abs(values - centers[host])), limits.least)
        # A family may be spread over channels, and its radio is on any of them.
        channels = values[:: 1 + len(values) // 512, CARRIER]
        offsets[:, CARRIER] = np.fmin.reduce(np.abs(centers[:, CARRIER, None] - channels), axis=1)
        deviations[CARRIER] = limits.least[CARRIER]
        departures = (offsets / np.hypot(deviations, doubts))[:, radio]
        # Countless makes share a carrier and a modulation, so those alone prove nothing.
        is_proven = (~np.isnan(offsets[:, radio & ~limits.is_category])).sum(axis=1) > 1
        is_same = is_proven & (np.linalg.norm(np.nan_to_num(departures), axis=1) <= _SAME_RADIO)
        hosts = dict.fromkeys(np.flatnonzero(is_same[host + 1 :]) + host + 1, host) | hosts
    return hosts


def find_rare(sizes: NDArray[np.int64], total: int, share: float) -> NDArray[np.bool_]:
    """Mark the families that have under a `share` of all emitters, and at most half an ordinary size."""
    ranked = np.sort(sizes)
    ordinary = min(ranked[np.cumsum(ranked) > _ORDINARY * ranked.sum()], default=0)
    return (sizes < share * total) & (2 * sizes <= ordinary)
