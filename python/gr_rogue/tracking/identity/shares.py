"""Sharing a bounded table, so that whoever floods it crowds out only their own."""

import numpy as np

from gr_rogue.tracking.tables import Table


def _ranks(groups: Table, order: Table) -> Table:
    """Return each entry's place within its group, when all stand in `order`."""
    grouped = order[np.argsort(groups[order], kind="stable")]
    ranks = np.empty(len(order), np.int64)
    ranks[grouped] = np.arange(len(order)) - np.searchsorted(groups[grouped], groups[grouped])
    return ranks


def choose_surplus(listeners: Table, sorts: Table, staleness: Table, count: int) -> Table:
    """Return the places of `count` entries that are to go.

    They are taken from the listeners that have most, among those from the commonest sorts, and among those
    the stalest. So each listener, and each of its sorts, keeps an equal share and whatever others leave.
    """
    sorts = np.unique(sorts, return_inverse=True)[1]
    in_sort = _ranks(listeners.astype(np.int64) * len(sorts) + sorts, np.argsort(staleness, kind="stable"))
    in_listener = _ranks(listeners, np.lexsort((staleness, in_sort)))
    return np.lexsort((staleness, in_listener))[len(staleness) - count :]
