"""Divides a census into families: the crowds, then whoever fits one, then small groups and loners."""

import numpy as np

from gr_rogue.learning.families.crowds import find_crowds, pairwise
from gr_rogue.learning.families.fitting import FALSE_ALARM_RATE, Fitter
from gr_rogue.learning.families.measures import Census, Indices
from gr_rogue.learning.families.regions import Regions
from gr_rogue.learning.statistics import known_median

#: So many alike are no coincidence: they are a kind, which others may join or imitate.
LEAST_KIND = 3

#: Emitters are compared in pairs, so this many at a time.
_MOST_COMPARED = 2048
#: A crowd that was too small to show in one sample may show among those that are left.
_ROUNDS = 3
#: Emitters outside the crowds are one family within this many deviations of its first.
_ALIKE = 4.5
_DIMENSION = 512
#: Images further from the median than this many deviations are not learned.
_IMAGE_CORE = 3.5


def find_families(census: Census, emitters: Indices) -> list[Indices]:
    """Group some of a census's emitters. Past a few thousand that fit nowhere, the rest are in no family.

    Nothing here is secret, so the same table always gives the same families.
    """
    rng = np.random.default_rng(0)
    fitter = Fitter(census=census, rate=FALSE_ALARM_RATE, dimension=_DIMENSION, candidates=1, rng=rng)
    families: list[Indices] = []
    left = rng.permutation(emitters) if len(emitters) > _MOST_COMPARED else emitters
    for _ in range(_ROUNDS):
        if not (crowds := find_crowds(census, left[:_MOST_COMPARED])):
            break
        found, left = _settle(fitter, crowds, left)
        # The crowds lacked their fringes, so they take in more once they have those.
        found, left = _settle(fitter, found, left)
        families += found
    groups = _gather(census, left[:_MOST_COMPARED])
    found, left = _settle(fitter, [group for group in groups if len(group) >= LEAST_KIND], left)
    few = [np.intersect1d(group, left) for group in groups if len(group) < LEAST_KIND]
    return [*families, *found, *filter(len, few)]


def find_core(census: Census, emitters: Indices) -> list[Indices]:
    """The one family of a table of images, whose kinds overlap too much for valleys to part them."""
    values = census.emitters.values[emitters]
    offsets = np.abs(values - known_median(values))
    deviations = np.fmax(1.48 * known_median(offsets), census.limits.least)
    return [emitters[np.linalg.norm(np.nan_to_num(offsets / deviations), axis=1) <= _IMAGE_CORE]]


def _settle(fitter: Fitter, groups: list[Indices], left: Indices) -> tuple[list[Indices], Indices]:
    """Merge each group into a larger one that most of it fits, and give the others `left` to any they fit."""
    if not groups:
        return [], left
    emitters = fitter.census.emitters
    families: list[Indices] = []
    parts: list[Regions] = []
    for group in sorted(groups, key=len, reverse=True):
        if parts:
            scores, chosen = Regions.join(parts).best(emitters.take(_best_known(fitter.census, group)))
            votes = np.bincount(chosen, scores <= 1)
            if votes.max() > len(scores) / 2:
                families[votes.argmax()] = np.append(families[votes.argmax()], group)
                continue
        families.append(group)
        parts.append(fitter.fit(group))
    left = left[~np.isin(left, np.concatenate(families))]
    scores, chosen = Regions.join(parts).best(emitters.take(left))
    joined = [np.append(it, left[(chosen == place) & (scores <= 1)]) for place, it in enumerate(families)]
    return joined, left[scores > 1]


def _best_known(census: Census, group: Indices) -> Indices:
    """The members that show most. The others may lack just what sets the group apart."""
    group = group[:_MOST_COMPARED]
    shown = np.count_nonzero(~np.isnan(census.emitters.values[group]), axis=1)
    return group[shown >= np.sort(shown)[-LEAST_KIND:][0]]


def _gather(census: Census, emitters: Indices) -> list[Indices]:
    """Let each emitter in turn gather those like it. The best known go first, lest a vague one gather all."""
    limits, measures = census.limits, census.emitters.take(emitters)
    doubt = np.hypot(np.minimum(measures.doubt, limits.most), census.variation[emitters])
    variances = limits.least * limits.own / 2 + np.where(limits.is_category, 0, doubt**2)
    is_alike = pairwise(measures.values, variances.astype(np.float32), limits.is_category) <= _ALIKE
    vagueness = np.log(np.where(np.isnan(measures.values), 1, variances / limits.most**2)).sum(axis=1)
    groups, is_left = [], np.ones(len(emitters), bool)
    for first in np.argsort(vagueness, kind="stable"):
        if is_left[first]:
            groups.append(emitters[is_left & is_alike[first]])
            is_left &= ~is_alike[first]
    return groups
