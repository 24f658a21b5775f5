"""Finds the crowds among emitters: the hills of their density, parted wherever a real valley lies between.

The method is HDBSCAN's mutual reachability, with another rule for which hills stay apart. A hill that is
split by chance would be held as its own twin, so a valley must be both deep and wide.
"""

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.learning.families.measures import CATEGORY_DISTANCE, Census, Floats, Indices

#: So many, if they agree closely, show what others of their kind may be like. Fewer show only themselves.
LEAST_CROWD = 10

#: An emitter's isolation is the distance within which it has this many others, which grows with their number.
_NEIGHBOUR_SHARE, _LEAST_NEIGHBOURS, _MOST_NEIGHBOURS = 0.005, 5, 10
#: Two hills stay apart if the way between them is this much more isolated than their usual members are,
_DEEP = 1.25
#: and their middles lie this many times the sum of their deviations apart. Halves of an even strip have 1.35.
_WIDE, _VERY_WIDE = 1.7, 2.0
#: An emitter that is this much more isolated than its crowd's usual member is a stray.
_STRAY = 3.0
_MOST_SURVEYED = 512


def find_crowds(census: Census, emitters: Indices) -> list[Indices]:
    """Group some emitters by their density. Strays are in no group."""
    if len(emitters) < LEAST_CROWD:
        return []
    points = _complete(census, census.places(emitters))
    distances, isolation = _survey(census, points)
    order = np.argsort(isolation, kind="stable")
    order = order[isolation[order] <= census.loosest]
    if not len(order):
        return []
    points, isolation, distances = points[order], isolation[order], distances[np.ix_(order, order)]
    hills = _join(_climb(distances, isolation), points, isolation, distances)
    cores = (hill[isolation[hill] <= _STRAY * np.median(isolation[hill])] for hill in hills)
    return [emitters[order[core]] for core in cores if len(core) >= LEAST_CROWD]


def is_crowd(census: Census, emitters: Indices) -> bool:
    """Whether a group is large and close enough that fitting it says something of a newcomer."""
    some = emitters[:: 1 + len(emitters) // _MOST_SURVEYED]
    # The less that is measured, as by a decoder that gives no burst length, the more it takes to be alike.
    known = ~np.isnan(census.emitters.values[some][:, ~census.limits.is_category])
    if len(emitters) * max(known.mean(), 0.5) < LEAST_CROWD:
        return False
    return bool(np.median(_survey(census, census.places(some))[1]) <= census.loosest)


def _complete(census: Census, points: Floats) -> Floats:
    """Lend each point what it lacks from a neighbour that shows it, drawn from those that are as near.

    Otherwise a point without habits would be close to both a twin and its host, and make them one hill.
    """
    is_unknown = np.isnan(points)
    patchy = np.flatnonzero(is_unknown.any(axis=0) & ~is_unknown.all(axis=0))
    if not len(patchy):
        return points
    distances, completed = _distances(census, points), points.copy()
    distances += np.random.default_rng(0).random(distances.shape, np.float32)
    for at in patchy:
        lacking = np.flatnonzero(is_unknown[:, at])
        offers = np.where(is_unknown[:, at], np.float32(np.inf), distances[lacking])
        is_near = offers.min(axis=1) <= census.loosest
        completed[lacking[is_near], at] = points[offers.argmin(axis=1)[is_near], at]
    return completed


def _distances(census: Census, points: Floats) -> Floats:
    return pairwise(points, np.ones_like(points) / 2, census.limits.is_category)


def _survey(census: Census, points: Floats) -> tuple[Floats, Floats]:
    """The distances between some emitters' places, and the isolation of each."""
    count = round(np.clip(_NEIGHBOUR_SHARE * len(points), _LEAST_NEIGHBOURS, _MOST_NEIGHBOURS))
    distances = _distances(census, points)
    return distances, np.maximum(np.partition(distances, count, axis=1)[:, count], 1)


def _climb(distances: Floats, isolation: Floats) -> list[Indices]:
    """Let each point follow its nearest denser neighbour to a peak. The points come densest first."""
    peaks = np.arange(len(isolation))
    for point in range(1, len(peaks)):
        nearest = distances[point, :point].argmin()
        if distances[point, nearest] <= isolation[point]:
            peaks[point] = peaks[nearest]
    return [np.flatnonzero(peaks == peak) for peak in np.unique(peaks)]


def _join(hills: list[Indices], points: Floats, isolation: Floats, distances: Floats) -> list[Indices]:
    """Merge hills, over the easiest passes first, until a valley lies between any two."""
    reach = np.maximum(distances, np.maximum.outer(isolation, isolation))
    to_hills = np.array([reach[hill].min(axis=0) for hill in hills])
    passes = np.array([to_hills[:, hill].min(axis=1) for hill in hills])
    np.fill_diagonal(passes, np.inf)
    usual = np.array([np.median(isolation[hill]) for hill in hills])
    untried = passes.copy()
    while np.isfinite(untried.min()):
        one, other = np.unravel_index(untried.argmin(), untried.shape)
        untried[one, other] = untried[other, one] = np.inf
        depth = passes[one, other] / max(usual[one], usual[other])
        if _is_valley(hills[one], hills[other], depth, points, distances):
            continue
        hills[one], hills[other] = np.append(hills[one], hills[other]), hills[other][:0]
        usual[one] = np.median(isolation[hills[one]])
        merged = np.minimum(passes[one], passes[other])
        merged[[one, other]] = np.inf
        for matrix in (passes, untried):
            matrix[one] = matrix[:, one] = merged
            matrix[other] = matrix[:, other] = np.inf
    return [hill for hill in hills if len(hill)]


def _is_valley(one: Indices, other: Indices, depth: float, points: Floats, distances: Floats) -> bool:
    if depth > _DEEP:
        return depth > _STRAY or _separation(points[one], points[other]) > _WIDE
    # Between two crowds, a greater width makes up for a lesser depth: in many dimensions none is deep.
    if min(len(one), len(other)) < LEAST_CROWD or _separation(points[one], points[other]) <= _VERY_WIDE:
        return False
    # The two arms of a curve are far apart too, but not the halves of them that face each other.
    between = distances[np.ix_(one, other)]
    ours, theirs = between.min(axis=1), between.min(axis=0)
    return (
        _separation(points[one[ours <= np.median(ours)]], points[other[theirs <= np.median(theirs)]]) > _WIDE
    )


def _separation(one: Floats, other: Floats) -> float:
    """The distance between two groups' middles, over the sum of their deviations in that direction."""
    both = np.vstack([one, other])
    is_known = ~np.isnan(both)
    both = np.where(is_known, both, np.nansum(both, axis=0) / np.maximum(is_known.sum(axis=0), 1))
    one, other = both[: len(one)], both[len(one) :]
    direction = np.median(one, axis=0) - np.median(other, axis=0)
    distance = float(np.linalg.norm(direction))
    quartiles = [np.quantile(group @ direction / max(distance, 1e-9), [0.25, 0.75]) for group in (one, other)]
    return distance / sum(max((high - low) / 1.35, 1) for low, high in quartiles)


@compiled
def pairwise(points: Floats, variances: Floats, is_category: NDArray[np.bool_]) -> Floats:
    """The distances between all points, in their joint deviations. What only one of two shows counts as 1."""
    distances = np.zeros((len(points), len(points)), np.float32)
    by_quantity, variances = np.ascontiguousarray(points.T), np.ascontiguousarray(variances.T)
    for one in range(len(points)):
        squares = distances[one]
        for at in range(len(by_quantity)):
            values, theirs = by_quantity[at], variances[at]
            value, ours = values[one], theirs[one]
            most = np.float32((2 * CATEGORY_DISTANCE) ** 2 if is_category[at] else 1e12)
            for other in range(len(values)):
                offset = value - values[other]
                square = min(offset * offset / (ours + theirs[other]), most)
                unknown = np.float32(np.isnan(value) != np.isnan(values[other]))
                squares[other] += unknown if np.isnan(offset) else square
    return np.sqrt(distances)
