"""Trains the default profile: describe, clean, fit the boundary, and set the threshold."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.learning.boundary import Boundary
from gr_rogue.learning.cleaning import WITNESSES, find_suspects, learn_tolerances, summarize
from gr_rogue.learning.descriptions import Description, Limits, Shape, known_quantile
from gr_rogue.learning.exemplars import Exemplars, Floats, Measures
from gr_rogue.learning.profiles import DefaultProfile, describe_in_blocks

#: With fewer emitters than this, rarity means nothing.
SMALL_SITE = 50
DIMENSION = 1024
FALSE_ALARM_RATE = 0.002
#: Classes of images overlap, so that at the usual rate little would be found.
IMAGE_FALSE_ALARM_RATE = 0.08

_NU = 0.05
_CANDIDATES = 8
_MOST_EXEMPLARS = 2048
_MOST_BOUNDARY_POINTS = 1024
#: If cleaning would set aside more than this share, the emitters form no kinds, and are all learned.
_MOST_SET_ASIDE = 0.2
#: Radii in tolerances: a small site's limit, and the least that a town's may be.
_OWN_LIMIT, _LEAST_LIMIT = 4.5, 2.0
#: The share of the emitters whose scores show how the tail falls.
_TAIL = 0.15


class Outcome(NamedTuple):
    """A trained profile, and what became of the emitters."""

    profile: DefaultProfile
    #: For each emitter, whether it was set aside.
    suspect: NDArray[np.bool_]
    small_site: bool


def train_default(
    description: Description,
    rows: NDArray,
    *,
    owners: NDArray[np.int64],
    trusted: NDArray[np.bool_],
    false_alarm_rate: float | None,
    dimension: int,
    rng: np.random.Generator,
) -> Outcome:
    """Train on `rows`, whose emitters are numbered from zero in `owners` and marked in `trusted`."""
    measures = describe_in_blocks(description, rows)
    summaries, variation = summarize(measures, owners, description.limits)
    pictures = isinstance(description, Shape)
    false_alarm_rate = false_alarm_rate or (IMAGE_FALSE_ALARM_RATE if pictures else FALSE_ALARM_RATE)

    small_site = len(trusted) < SMALL_SITE
    if not small_site:
        if pictures:
            exemplars, suspect = _one_kind(summaries, description.limits)
        else:
            exemplars, suspect = _many_kinds(summaries, variation, description.limits, rng)
        suspect &= ~trusted
        small_site = not pictures and suspect.mean() > _MOST_SET_ASIDE and len(trusted) <= _MOST_EXEMPLARS
    if small_site:
        exemplars = _as_they_are(summaries, variation, np.arange(len(trusted)), description.limits)
        suspect, trusted = np.zeros_like(trusted), np.ones_like(trusted)

    rank = 1 if small_site or pictures else WITNESSES
    kept = ~suspect[owners]
    # In a town each row is held against other emitters only, as a harmless newcomer's would be.
    departures = exemplars.depart(measures.take(kept), rank, without=None if small_site else owners[kept])
    boundary = _fit_boundary(departures, owners[kept], dimension, rng)
    limit = _OWN_LIMIT
    if not small_site:
        worst = np.zeros(len(trusted))
        np.maximum.at(worst, owners[kept], boundary.radius(departures))
        # An approved emitter may be as odd as it likes without widening the boundary for strangers.
        typical = ~suspect & ~(trusted & (worst > 2 * np.median(worst)))
        limit = max(_tail_quantile(worst[typical], false_alarm_rate), _LEAST_LIMIT)
    profile = DefaultProfile(description, exemplars, rank, boundary, limit)
    owed = trusted[owners]
    profile = _enclose(profile, measures.take(owed), variation, owners[owed])
    return Outcome(profile, suspect, bool(small_site))


def _many_kinds(
    summaries: Measures, variation: Floats, limits: Limits, rng: np.random.Generator
) -> tuple[Exemplars, NDArray[np.bool_]]:
    voters = np.sort(rng.permutation(len(variation))[:_MOST_EXEMPLARS])
    exemplars = learn_tolerances(summaries.take(voters), variation[voters], voters, limits)
    suspect = find_suspects(summaries, exemplars)
    return exemplars.take(~suspect[voters]), suspect


def _one_kind(summaries: Measures, limits: Limits) -> tuple[Exemplars, NDArray[np.bool_]]:
    """One exemplar at the median, which stands for no emitter in particular."""
    center = known_quantile(summaries.values, [0.5]).astype(np.float32)
    spread = 1.48 * known_quantile(np.abs(summaries.values - center), [0.5]).astype(np.float32)
    exemplars = Exemplars(
        center, np.fmax(spread, limits.least_tolerance), np.zeros_like(center), np.array([-2])
    )
    return exemplars, np.linalg.norm(exemplars.depart(summaries, 1), axis=1) > 3.5


def _as_they_are(measures: Measures, variation: Floats, owners: NDArray, limits: Limits) -> Exemplars:
    """Exemplars that are tolerant of their own emitter's variation, and of how little was heard of it."""
    scatter = np.maximum(measures.scatter, limits.least_scatter)
    tolerances = np.sqrt(np.maximum(variation, limits.own_tolerance) ** 2 + scatter**2 / measures.samples)
    return Exemplars(measures.values, tolerances, scatter, owners)


def _fit_boundary(departures: Floats, owners: NDArray, dimension: int, rng: np.random.Generator) -> Boundary:
    if len(departures) > _MOST_BOUNDARY_POINTS // 2:
        votes = 1 / np.bincount(owners)[owners]
        departures = departures[rng.choice(len(votes), _MOST_BOUNDARY_POINTS // 2, p=votes / votes.sum())]
    width = max(1.5 * float(np.quantile(np.linalg.norm(departures, axis=1), 1 - _NU)), _OWN_LIMIT)
    # If one emitter may lie above another, the other may lie below it. Mirrored points also centre the
    # boundary on the origin, which is where whatever is unknown lies.
    points = np.vstack([departures, -departures])
    return Boundary.fit(
        points, dimension=dimension, candidates=_CANDIDATES, gamma=0.5 / width**2, nu=_NU, rng=rng
    )


def _tail_quantile(scores: NDArray[np.float64], rate: float) -> float:
    """The score that a share `rate` exceeds, from an exponential tail where the sample is too small to say."""
    start = float(np.quantile(scores, 1 - max(rate, _TAIL)))
    if rate >= _TAIL:
        return start
    excess = np.sort(scores)[-math.ceil(_TAIL * len(scores)) :] - start
    # A few wild rows must not loosen the boundary for everyone.
    scale = float(np.minimum(excess, 6 * np.median(excess)).mean())
    return start + scale * math.log(_TAIL / rate)


def _enclose(
    profile: DefaultProfile, measures: Measures, variation: Floats, owners: NDArray
) -> DefaultProfile:
    """Add exemplars until all the given rows are well inside the boundary."""
    while True:
        outside = profile.score_measures(measures) > 0.9
        if not outside.any():
            return profile
        measures, owners = measures.take(outside), owners[outside]
        # Each emitter's best founded row goes first, since it is the likeliest to cover the others.
        order = np.argsort(-measures.samples.sum(axis=1), kind="stable")
        chosen = order[np.unique(owners[order], return_index=True)[1]]
        added = _as_they_are(
            measures.take(chosen), variation[owners[chosen]], owners[chosen], profile.description.limits
        )
        witnesses = added.take(np.repeat(np.arange(len(added)), profile.rank))
        profile = replace(profile, exemplars=profile.exemplars.join(witnesses))
