"""Trains the default profile: describe, clean, fit the boundary, and set the threshold."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.learning.boundary import Boundary
from gr_rogue.learning.cleaning import find_core, learn_tolerances, summarize, witnesses
from gr_rogue.learning.descriptions import Description, Shape
from gr_rogue.learning.exemplars import Exemplars, Floats, Measures
from gr_rogue.learning.limits import Limits
from gr_rogue.learning.profiles import DefaultProfile, describe_in_blocks
from gr_rogue.learning.statistics import known_quantile

#: With fewer emitters than this, rarity means nothing.
SMALL_SITE = 50
DIMENSION = 1024
FALSE_ALARM_RATE = 0.002
#: Classes of images overlap, so that at the usual rate little would be found.
IMAGE_FALSE_ALARM_RATE = 0.06

_NU = 0.05
_CANDIDATES = 8
_MOST_EXEMPLARS = 2048
_MOST_BOUNDARY_POINTS = 1024
#: If cleaning would set aside more than this share, the emitters form no kinds, and are all learned.
_MOST_SET_ASIDE = 0.2
#: Radii in tolerances: a small site's limit, and the least that a town's may be.
_OWN_LIMIT, _LEAST_LIMIT = 4.5, 2.0
_IMAGE_CORE = 3.5
_READMISSIONS = 3
#: The share of the emitters whose scores show how the tail falls.
_TAIL = 0.15


class _Baseline(NamedTuple):
    description: Description
    #: Every row, and whose it is.
    measures: Measures
    owners: NDArray[np.int64]
    #: Every emitter.
    summaries: Measures
    variation: Floats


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
    baseline = _Baseline(description, measures, owners, *summarize(measures, owners, description.limits))
    if len(trusted) >= SMALL_SITE:
        profile, suspect = _learn_town(baseline, false_alarm_rate, dimension, rng)
        suspect &= ~trusted
        if (
            suspect.mean() <= _MOST_SET_ASIDE
            or len(trusted) > _MOST_EXEMPLARS
            or isinstance(description, Shape)
        ):
            return Outcome(_enclose(profile, baseline, trusted), suspect, small_site=False)
    everyone = np.ones_like(trusted)
    exemplars = _as_they_are(
        baseline.summaries, baseline.variation, np.flatnonzero(everyone), description.limits
    )
    boundary = _fit_boundary(exemplars.depart(measures, 1), owners, dimension, rng)
    profile = DefaultProfile(description, exemplars, 1, boundary, _OWN_LIMIT)
    return Outcome(_enclose(profile, baseline, everyone), ~everyone, small_site=True)


def _learn_town(
    baseline: _Baseline, false_alarm_rate: float | None, dimension: int, rng: np.random.Generator
) -> tuple[DefaultProfile, NDArray[np.bool_]]:
    """The profile of a baseline in which rarity means something, and which of its emitters are suspect."""
    description, measures, owners, summaries, _ = baseline
    pictures = isinstance(description, Shape)
    exemplars, rank, core = _one_kind(baseline) if pictures else _many_kinds(baseline, rng)

    # Each row is held against other emitters only, as a harmless newcomer's would be.
    departures = exemplars.depart(measures, rank, without=owners)
    boundary = _fit_boundary(departures[core[owners]], owners[core[owners]], dimension, rng)
    worst = np.zeros(len(core))
    np.maximum.at(worst, owners, boundary.radius(departures))
    usual = worst
    if len(owners) > len(core):
        usual = boundary.radius(exemplars.depart(summaries, rank, without=np.arange(len(core))))

    # The kinds' fringes continue the tail of the core's scores, and rogues lie beyond a gap.
    sound = core
    for _ in range(0 if pictures else _READMISSIONS):
        sound = usual <= _limit(worst[sound], FALSE_ALARM_RATE)
    rate = false_alarm_rate or (IMAGE_FALSE_ALARM_RATE if pictures else FALSE_ALARM_RATE)
    return DefaultProfile(description, exemplars, rank, boundary, _limit(worst[sound], rate)), ~sound


def _many_kinds(baseline: _Baseline, rng: np.random.Generator) -> tuple[Exemplars, int, NDArray[np.bool_]]:
    """The core's exemplars, how many of them must resemble a row, and which emitters are the core."""
    limits = baseline.description.limits
    voters = np.sort(rng.permutation(len(baseline.variation))[:_MOST_EXEMPLARS])
    summaries = baseline.summaries.take(voters)
    exemplars = learn_tolerances(summaries, baseline.variation[voters], voters, limits)
    core = np.zeros(len(baseline.variation), bool)
    core[voters] = find_core(summaries, exemplars, limits)
    return exemplars.take(core[voters]), witnesses(len(voters)), core


def _one_kind(baseline: _Baseline) -> tuple[Exemplars, int, NDArray[np.bool_]]:
    """The same for images: one exemplar at the median, which stands for no emitter in particular."""
    values = baseline.summaries.values
    center = known_quantile(values, [0.5]).astype(np.float32)
    spread = 1.48 * known_quantile(np.abs(values - center), [0.5]).astype(np.float32)
    tolerances = np.fmax(spread, baseline.description.limits.least_tolerance)
    exemplars = Exemplars(center, tolerances, np.zeros_like(center), owners=np.array([-2]))
    return exemplars, 1, np.linalg.norm(exemplars.depart(baseline.summaries, 1), axis=1) <= _IMAGE_CORE


def _as_they_are(measures: Measures, variation: Floats, owners: NDArray, limits: Limits) -> Exemplars:
    """Exemplars that are tolerant of their own emitter's variation, and of how little was heard of it."""
    scatter = np.maximum(measures.scatter, limits.least_scatter)
    doubt = np.minimum(scatter / np.sqrt(measures.samples), limits.most_tolerance)
    tolerances = np.hypot(np.maximum(variation, limits.own_tolerance), doubt)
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


def _limit(scores: NDArray[np.float64], rate: float) -> float:
    """The score that a share `rate` exceeds. An exponential tail reaches beyond what the sample shows."""
    limit = float(np.quantile(scores, 1 - max(rate, _TAIL)))
    if rate < _TAIL:
        excess = np.sort(scores)[-math.ceil(_TAIL * len(scores)) :] - limit
        # A few wild rows must not loosen the boundary for everyone.
        limit += float(np.minimum(excess, 6 * np.median(excess)).mean()) * math.log(_TAIL / rate)
    return max(limit, _LEAST_LIMIT)


def _enclose(profile: DefaultProfile, baseline: _Baseline, emitters: NDArray[np.bool_]) -> DefaultProfile:
    """Add exemplars until every row of the marked `emitters` is well inside the boundary."""
    rows = np.flatnonzero(emitters[baseline.owners])
    # Each emitter's best founded row goes first, since it is the likeliest to cover the others.
    rows = rows[np.argsort(-baseline.measures.samples[rows].sum(axis=1), kind="stable")]
    while len(rows := rows[profile.score_measures(baseline.measures.take(rows)) > 0.9]):
        owners, first = np.unique(baseline.owners[rows], return_index=True)
        chosen = baseline.measures.take(rows[first])
        added = _as_they_are(chosen, baseline.variation[owners], owners, profile.description.limits)
        as_witnesses = added.take(np.repeat(np.arange(len(added)), profile.rank))
        profile = replace(profile, exemplars=profile.exemplars.join(as_witnesses))
        rows = np.delete(rows, first)
    return profile
