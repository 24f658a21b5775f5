"""Fits one family's region: its units, the most compact projection, the SVM, and the limit."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gr_rogue.learning.boundary import Boundary
from gr_rogue.learning.families.crowds import is_crowd
from gr_rogue.learning.families.measures import Census, Floats, Indices
from gr_rogue.learning.families.regions import Regions, depth
from gr_rogue.learning.statistics import known_median

DIMENSION = 1024
FALSE_ALARM_RATE = 0.002

#: The share of a crowd that lies outside the SVM's hyperplane, and shows how the tail falls.
_NU = 0.15
#: In spreads: the kernel's least standard deviation, and the least limit at the usual rate.
_WIDTH, _MARGIN = 4.0, 4.5
_MOST_POINTS, _MOST_LANDMARKS, _MOST_TAIL_ROWS = 384, 48, 8192
#: A spread is measured among this share of a family, so that it is that of one mode or of a curve's breadth.
_NEIGHBOURHOOD, _LEAST_NEIGHBOURS = 0.2, 12
#: So many points say little of their own outline.
_FEW = 15
_SVM_TOLERANCE = 1e-3


@dataclass(frozen=True, kw_only=True)
class Fitter:
    """Fits regions to groups of one census's emitters."""

    census: Census
    rate: float
    dimension: int
    candidates: int
    rng: np.random.Generator
    #: The family is one hill with no shape to follow, and a departure to either side counts alike.
    is_round: bool = False

    def fit(self, members: Indices) -> Regions:
        """A crowd's region leaves out its wildest rows. Any other family's encloses all its rows."""
        of_crowd = is_crowd(self.census, members)
        voters = self._some(members, _MOST_POINTS)
        center, spreads, width = self._units(voters, len(members), of_crowd)
        scatter = np.median(self.census.emitters.scatter[voters], axis=0)
        rows = self._vote(voters) if of_crowd else self.census.rows_of(members)
        points = self._points(rows, center, spreads, scatter)
        points = points if of_crowd else _cover(points)
        points = np.vstack([points, -points]) if self.is_round else points
        boundary = Boundary.fit(
            points,
            dimension=self.dimension,
            candidates=self.candidates if len(points) > 1 else 1,
            gamma=0.5 / width**2,
            nu=_NU if of_crowd else 1 / len(points),
            rng=self.rng,
            tolerance=_SVM_TOLERANCE,
        )
        outputs = boundary.projection.weigh(points, boundary.weights)
        landmarks = _cover(points[outputs >= np.quantile(outputs, _NU)]) if of_crowd else points
        region = Regions(
            centers=center[None],
            spreads=spreads[None],
            scatter=scatter[None],
            landmarks=landmarks.astype(np.float32),
            landmark_counts=np.array([len(landmarks)]),
            directions=boundary.projection.directions[None],
            phases=boundary.projection.phases[None],
            weights=boundary.weights[None],
            widths=np.array([width], np.float32),
            peaks=np.array([max(outputs.max(), 1e-6)], np.float32),
            limits=np.ones(1, np.float32),
            is_category=self.census.limits.is_category,
        )
        margin = _MARGIN * max(math.log(self.rate) / math.log(FALSE_ALARM_RATE), 0.01)
        if of_crowd:
            # Where a few points fill many dimensions, the next will lie further out than any of them shows.
            sparseness = 1 + (width / _WIDTH - 1) * min(_FEW / len(members), 1)
            limit = max(_tail_limit(self._worst_depths(region, members), self.rate), margin * sparseness)
        else:
            limit = math.hypot(
                depth(float(outputs.min()), float(region.peaks[0]), width), margin * width / _WIDTH
            )
        return replace(region, limits=np.array([limit], np.float32))

    def _some(self, items: Indices, most: int) -> Indices:
        return items if len(items) <= most else self.rng.choice(items, most, replace=False)

    def _vote(self, voters: Indices) -> Indices:
        """Rows of which each voter has about as many."""
        rows = self.census.rows_of(voters)
        if len(rows) == len(voters):
            return rows
        votes = 1 / np.bincount(self.census.owners[rows])[self.census.owners[rows]]
        return self.rng.choice(rows, _MOST_POINTS, p=votes / votes.sum())

    def _units(self, voters: Indices, size: int, of_crowd: bool) -> tuple[Floats, Floats, float]:
        """A family's centre and spreads, and the kernel's width in those."""
        census, limits = self.census, self.census.limits
        emitters = census.emitters.take(voters)
        center = known_median(emitters.values)
        # A few members say little of their kind, and less if little was heard of them.
        floor = np.maximum(limits.least, limits.own / size ** (1 / 3))
        floor = np.maximum(floor, np.median(census.variation[voters], axis=0))
        floor = np.hypot(floor, np.minimum(np.median(emitters.doubt, axis=0), limits.most) / math.sqrt(size))
        spreads, width = floor, _WIDTH
        if of_crowd:
            points = np.nan_to_num((emitters.values - center) / floor)
            offsets = points - points[::-1] if self.is_round else _offsets_to_neighbours(points)
            # The median difference of two normal values is about one deviation.
            ratios = np.clip(np.median(np.abs(offsets), axis=0), 1, np.maximum(limits.most / floor, 1))
            spreads = floor * ratios
            width = max(_WIDTH, 1.5 * float(np.median(np.linalg.norm(offsets / ratios, axis=1))))
        spreads = np.where(np.isnan(center), np.inf, np.where(limits.is_category, limits.least, spreads))
        return np.nan_to_num(center), spreads.astype(np.float32), width

    def _points(self, rows: Indices, center: Floats, spreads: Floats, scatter: Floats) -> Floats:
        """Rows in a family's units, each moved toward its emitter's usual row by what it leaves in doubt."""
        measures = self.census.rows.take(rows)
        usual = self.census.emitters.values[self.census.owners[rows]]
        doubt = np.maximum(measures.scatter, scatter) / np.sqrt(measures.samples) / spreads
        strays = np.nan_to_num(measures.values - usual) / np.hypot(1, doubt)
        return (np.nan_to_num(usual - center) + strays) / spreads

    def _worst_depths(self, region: Regions, members: Indices) -> NDArray[np.float64]:
        """The depth of each member's worst row, since the rate is of emitters that are ever flagged."""
        rows_each = len(self.census.rows_of(members)) / len(members)
        rows = self.census.rows_of(self._some(members, max(round(_MOST_TAIL_ROWS / rows_each), 100)))
        owners = np.unique(self.census.owners[rows], return_inverse=True)[1]
        worst = np.zeros(owners.max() + 1)
        np.maximum.at(worst, owners, region.best(self.census.rows.take(rows))[0])
        return worst


def _offsets_to_neighbours(points: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    count = min(max(round(_NEIGHBOURHOOD * len(points)), _LEAST_NEIGHBOURS), len(points) - 1)
    some = points[:: 1 + len(points) // 100]
    neighbours = np.argsort(cdist(some, points), axis=1, kind="stable")[:, 1 : count + 1]
    return (points[neighbours] - some[:, None]).reshape(-1, points.shape[1])


def _cover(points: Floats) -> Floats:
    """A few of the points, such that every other is within a spread of one, or as near as can be."""
    chosen = [int(np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin())]
    distances = np.linalg.norm(points - points[chosen[0]], axis=1)
    while distances.max() > 1 and len(chosen) < _MOST_LANDMARKS:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return points[chosen]


def _tail_limit(depths: NDArray[np.float64], rate: float) -> float:
    """The depth that a share `rate` exceeds. An exponential tail reaches beyond what the sample shows."""
    limit = float(np.quantile(depths, 1 - max(rate, _NU)))
    if rate < _NU:
        excess = np.sort(depths)[-math.ceil(_NU * len(depths)) :] - limit
        # A few wild rows must not loosen the boundary for everyone.
        most = min(6 * float(np.median(excess)), limit / 2)
        limit += float(np.minimum(excess, most).mean()) * math.log(_NU / rate)
    return limit
