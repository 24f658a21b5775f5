"""Turns a baseline's rows into one exemplar for each emitter, and finds the emitters that do not belong.

An emitter has one vote however much it talks. It belongs if more others vouch for it than an attacker
is assumed to have, each within the tolerance of its own kind.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.learning.exemplars import Exemplars, Floats, Measures
from gr_rogue.learning.limits import Limits

#: The largest coordinated group, as a share of the emitters, that cannot vouch for itself.
GROUP_SHARE = 0.055
_LEAST_WITNESSES, _MOST_WITNESSES = 3, 8

_LEAST_NEIGHBOURS = 8
#: A normal distribution's standard deviation is about this many of its median deviations.
_SPREAD = 1.5
#: An emitter is in doubt beyond this many times the distance within which most have found their group,
#: and never within the least distance, in tolerances.
_DOUBTS, _LEAST_DOUBT = (1.2, 1.8, 1.8), 2.5
_MOST = 0.8
#: Neighbours are sought with each quantity counting for at most this many of its least tolerances.
_SATURATION = 10.0


def summarize(measures: Measures, owners: NDArray[np.int64], limits: Limits) -> tuple[Measures, Floats]:
    """Reduce the rows of each emitter, numbered from zero in `owners`, to one.

    Returns
    -------
    summaries, variation
        Each emitter's median row, and how far its own rows stray from that.
    """
    values = _quantile_by_owner(measures.values, owners, 0.5)
    scatter = np.maximum(_quantile_by_owner(measures.scatter, owners, 0.5), limits.least_scatter)
    # What a row's few samples explain is allowed for when it is scored, and must not count twice.
    strays = (measures.values - values[owners]) ** 2 - scatter[owners] ** 2 / measures.samples
    variation = np.sqrt(np.fmax(_quantile_by_owner(strays, owners, 0.9), 0)) / 1.65
    return Measures(values, scatter, _quantile_by_owner(measures.samples, owners, 0.5)), variation


def group_size(emitters: int) -> int:
    """How many others must vouch for each of so many emitters."""
    return max(_LEAST_WITNESSES, math.floor(GROUP_SHARE * emitters))


def witnesses(emitters: int) -> int:
    """How many of so many emitters must resemble a row, so that a few odd ones shelter nobody."""
    return min(max(group_size(emitters) // 4, _LEAST_WITNESSES), _MOST_WITNESSES)


def learn_tolerances(summaries: Measures, variation: Floats, owners: NDArray, limits: Limits) -> Exemplars:
    """Make each emitter an exemplar, with the tolerances of the kind that surrounds it."""
    count = min(max(group_size(len(owners)), _LEAST_NEIGHBOURS), len(owners) - 1)
    unlikeness = _unlikeness(np.ascontiguousarray((summaries.values / limits.least_tolerance).T))
    neighbours = np.argpartition(unlikeness, count - 1, axis=1)[:, :count]
    usual = _median_around(summaries.values, neighbours)
    spread = _SPREAD * _median_around(np.abs(summaries.values - usual), neighbours)
    tolerances = np.fmax(np.minimum(spread, limits.most_tolerance), _median_around(variation, neighbours))
    return Exemplars(
        # An emitter that was hardly heard must not vouch for every value of what it never showed.
        centers=np.where(np.isnan(summaries.values), usual, summaries.values),
        tolerances=np.maximum(tolerances, limits.least_tolerance),
        scatter=_median_around(summaries.scatter, neighbours),
        owners=owners,
    )


def find_core(summaries: Measures, exemplars: Exemplars, limits: Limits) -> NDArray[np.bool_]:
    """Mark the exemplars for which a whole group vouches, and then half a group of such exemplars.

    The second test strips what the first leaves of a group of rogues beside a loose kind. It also strips
    the fringes of honest kinds, which is harmless: the core only serves as the measure of the others.
    The tests are not repeated until nothing moves, for that eats whole kinds.
    """
    lenient = replace(exemplars, tolerances=np.maximum(exemplars.tolerances, limits.kind_tolerance))
    group = group_size(len(exemplars))
    core = np.ones(len(exemplars), bool)
    for rank, doubt in zip(
        (group, *[max(group // 2, _LEAST_WITNESSES)] * (len(_DOUBTS) - 1)), _DOUBTS, strict=True
    ):
        departures = lenient.take(core).depart(summaries, rank, without=exemplars.owners)
        distances = np.linalg.norm(departures, axis=1)
        core = distances <= max(doubt * np.quantile(distances, _MOST), _LEAST_DOUBT)
    return core


def _quantile_by_owner(values: Floats, owners: NDArray[np.int64], share: float) -> Floats:
    """A quantile of each owner's known values, column by column."""
    counts = np.bincount(owners)
    starts = np.cumsum(counts) - counts
    quantiles = np.empty((len(counts), values.shape[1]), np.float32)
    for index, column in enumerate(values.T):
        ranked = column[np.lexsort((column, owners))]
        known = np.bincount(owners, ~np.isnan(column))
        quantiles[:, index] = ranked[starts + np.rint(share * np.maximum(known - 1, 0)).astype(int)]
    return quantiles


def _median_around(values: Floats, neighbours: NDArray[np.int64]) -> Floats:
    """The median of each emitter's neighbours' known values, or NaN if most of them have none."""
    medians = np.empty_like(values)
    everyone = np.arange(len(values))
    for index, column in enumerate(values.T):
        ranked = np.sort(column[neighbours], axis=1)
        known = np.count_nonzero(~np.isnan(ranked), axis=1)
        middle = (ranked[everyone, known // 2] + ranked[everyone, (known - 1) // 2]) / 2
        medians[:, index] = np.where(2 * known >= neighbours.shape[1], middle, np.nan)
    return medians


@compiled
def _unlikeness(by_quantity: Floats) -> Floats:
    """A distance between all pairs in which no one quantity prevails, so that a kind holds together even
    if its members are spread over many channels."""
    count = by_quantity.shape[1]
    distances = np.zeros((count, count), np.float32)
    for one in range(count):
        for values in by_quantity:
            for other in range(count):
                offset = abs(values[one] - values[other])
                if np.isnan(offset):
                    offset = np.float32(np.isnan(values[one]) != np.isnan(values[other]))
                distances[one, other] += offset / (1 + offset / _SATURATION)
        distances[one, one] = np.inf
    return distances
