"""Sorting trains among emitters: from the tracker's answer, by steps that each make the whole likelier."""

import itertools
import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from gr_rogue.tracking.layout import CARRIER, DURATION, FIRST_OF_SHAPE, PROVES_SIGNAL
from gr_rogue.tracking.regrouping.likelihood import PROFILE, TRAIN, fit_profile, offer, share_out, weigh
from gr_rogue.tracking.tables import Table

#: Fewer trains show no profile. They are strays, which an emitter takes if it loses no more than this.
_FEWEST_TRAINS = 4
_STRAY_FIT = -9.0
#: So many strays with carriers within so many sigmas make an emitter. The latest so many are tried.
_FEWEST_GATHERED, _STRAY_SIGMAS, _MOST_SEEDS = 6, 3.0, 200
#: What one more emitter must gain: so much, and so much for each e-fold of its trains.
_COST, _COST_PER_FOLD = 6.0, 2.0
#: A division must gain this much more, leave so many trains to each part, and have them take so many turns.
_DIVIDING_MARGIN, _FEWEST_DIVIDED, _FEWEST_TURNS = 8.0, 8, 4
#: Twins keep one period within this share. Others must gain so much for each train by carrier and place.
_SAME_PERIOD, _APART_FIT = 0.05, 0.15
#: An emitter dates from this train. An earlier one may be another's, and must not excuse a newcomer.
DATING_TRAIN = 2
#: Emitters are compared if their carriers are within so many sigmas, and their shapes within this.
_CARRIER_SIGMAS, _SHAPE_FOLDS = 6.0, 0.5
_REFITS, _SWEEPS = 3, 2
_SIDES = np.array([-1, 1])
_UNKNOWN = np.empty(0, PROFILE)


class Group(NamedTuple):
    """Trains that one emitter may have sent, as their places in the table, and what speaks for that."""

    members: Table
    profile: Table
    whereabouts: float
    shapes: float
    times: float

    @property
    def evidence(self) -> float:
        count = len(self.members)
        # A busier emitter is the likelier sender of each train.
        prior = (count - _COST_PER_FOLD) * math.log(count) - _COST
        return self.whereabouts + self.shapes + self.times + prior

    @property
    def bid(self) -> Table:
        """Its profile as it competes for trains. Several emitters together have a period, but keep none."""
        profile = self.profile.copy()
        profile["period_s"] *= self.times > 0
        return profile


class Sorting:
    """Improves the `labels` of trains, which are in order of time. A new emitter gets a negative label.

    Parameters
    ----------
    active : collection of int
        The labels with trains that no earlier sorting has seen. Two others are not compared again.
    established : collection of int
        The labels of emitters that are known from more than these trains. No two of them are joined.

    Attributes
    ----------
    groups : dict
        Each emitter's `Group`, by its label.
    labels : ndarray
    """

    def __init__(
        self, trains: Table, labels: Table, *, active: Collection[int], established: Collection[int]
    ) -> None:
        self._trains, self._active, self._established = trains, set(active), set(established)
        self.labels = labels.copy()
        self._new_labels = itertools.count(-1, -1)
        order = np.argsort(labels, kind="stable")
        names, starts = np.unique(labels[order], return_index=True)
        self.groups = {
            label: self._group(members)
            for label, members in zip(names.tolist(), np.split(order, starts[1:]), strict=True)
            if len(members) >= _FEWEST_TRAINS
        }

    def improve(self) -> None:
        """Divide, join and share out anew, until little is left to gain."""
        self._adopt_strays()
        self._gather_strays()
        for _ in range(_SWEEPS):
            due, self._active = self._active & self.groups.keys(), set()
            labels = sorted(due)
            while labels:
                labels += self._divide(labels.pop())
            due |= self._active
            for one, other in self._neighbours():
                is_due = {one, other} <= self.groups.keys() and not due.isdisjoint((one, other))
                if is_due and not self._join(one, other):
                    self._exchange(one, other)

    def _group(self, members: Table, like: Table = _UNKNOWN) -> Group:
        profile = fit_profile(self._trains, members, like)
        return Group(members, profile, *weigh(self._trains, members, profile))

    def _keep(self, label: int, group: Group) -> None:
        self.groups[label], self.labels[group.members] = group, label
        self._active.add(label)

    def _strays(self) -> Table:
        return np.flatnonzero(~np.isin(self.labels, list(self.groups)))

    def _gather_strays(self) -> None:
        """Make an emitter of clear strays with one carrier and shape. Varied lengths may keep them apart."""
        strays = self._strays()
        strays = strays[~np.isnan(self._trains["traits"][strays][:, PROVES_SIGNAL]).all(axis=1)]
        traits, variances = self._trains["traits"][strays], self._trains["variances"][strays, CARRIER]
        is_free = np.ones(len(strays), bool)
        for seed in range(len(strays) - 1, max(len(strays) - _MOST_SEEDS, 0) - 1, -1):
            apart = abs(traits - traits[seed])
            is_alike = is_free & (apart[:, CARRIER] ** 2 < _STRAY_SIGMAS**2 * (variances + variances[seed]))
            is_alike &= ~(apart[:, FIRST_OF_SHAPE:] > _SHAPE_FOLDS).any(axis=1)
            label = int(self.labels[strays[seed]])
            if is_free[seed] and is_alike.sum() >= _FEWEST_GATHERED and label not in self.groups:
                self._keep(
                    label, self._group(np.union1d(strays[is_alike], np.flatnonzero(self.labels == label)))
                )
                is_free &= self.labels[strays] != label

    def _adopt_strays(self) -> None:
        strays = self._strays()
        best, takers = np.full(len(strays), _STRAY_FIT), np.zeros(len(strays), np.int64)
        carriers_hz, durations = self._trains["traits"][strays][:, [CARRIER, DURATION]].T
        for label, group in self.groups.items():
            is_near = abs(carriers_hz - self._carrier_hz(group)) < self._reach_hz(group)
            # Bursts of another length may be the first of a rogue with the same radio.
            is_other = abs(durations - group.profile["means"][0, DURATION]) > _SHAPE_FOLDS
            near = np.flatnonzero(is_near & ~is_other)
            gains = offer(self._trains, strays[near], group.members, group.bid)
            better = gains > best[near]
            best[near[better]], takers[near[better]] = gains[better], label
        for label in np.unique(takers[takers != 0]).tolist():
            group = self.groups[label]
            self._keep(label, self._group(np.union1d(group.members, strays[takers == label]), group.profile))

    @staticmethod
    def _carrier_hz(group: Group) -> float:
        return float(group.profile["means"][0, CARRIER])

    def _reach_hz(self, group: Group) -> float:
        variance = self._trains["variances"][group.members, CARRIER].mean()
        return _CARRIER_SIGMAS * math.sqrt(variance * group.profile["scales"][0, CARRIER])

    def _neighbours(self) -> list[tuple[int, int]]:
        """Return the pairs that may be of one model and on one carrier, the closest first."""
        labels = sorted(self.groups, key=lambda it: self._carrier_hz(self.groups[it]))
        means = np.array([self.groups[it].profile["means"][0] for it in labels])
        reaches_hz, pairs = [self._reach_hz(self.groups[it]) for it in labels], []
        for place, label in enumerate(labels):
            apart = abs(means - means[place])
            is_near = apart[:, CARRIER] < reaches_hz[place]
            is_near &= ~(apart[:, FIRST_OF_SHAPE:] > _SHAPE_FOLDS).any(axis=1)
            pairs += [
                (apart[it, CARRIER], min(label, labels[it]), max(label, labels[it]))
                for it in np.flatnonzero(is_near).tolist()
                if it != place
            ]
        return [(one, other) for _, one, other in sorted(set(pairs))]

    def _join(self, one: int, other: int) -> bool:
        if {one, other} <= self._established:
            return False
        gone, kept = sorted((one, other), key=lambda it: (it in self._established, it > 0, -it))
        parts = self.groups[gone], self.groups[kept]
        members = np.union1d(parts[0].members, parts[1].members)
        # Each may hold every other beat, and so keep a multiple of the period.
        likes = max(parts, key=lambda it: it.times).profile, _UNKNOWN
        whole = max((self._group(members, like) for like in likes), key=lambda it: it.times)
        if whole.evidence < parts[0].evidence + parts[1].evidence:
            return False
        del self.groups[gone]
        self._keep(kept, whole)
        return True

    def _exchange(self, one: int, other: int) -> None:
        before = self.groups[one], self.groups[other]
        members = np.union1d(before[0].members, before[1].members)
        senders = share_out(self._trains, members, np.concatenate([it.bid for it in before]))
        parts = members[~senders], members[senders]
        if min(map(len, parts)) < _FEWEST_TRAINS or np.array_equal(parts[0], before[0].members):
            return
        after = [self._group(part, it.profile) for part, it in zip(parts, before, strict=True)]
        if sum(it.evidence for it in after) > sum(it.evidence for it in before):
            self._keep(one, after[0])
            self._keep(other, after[1])

    def _divide(self, label: int) -> list[int]:
        """Make two emitters of one if that is far likelier, and return their labels."""
        whole = self.groups[label]
        if len(whole.members) < 2 * _FEWEST_DIVIDED:
            return []
        ways = [parts for start in self._starts(whole) if (parts := self._settle(whole, start))]
        ways = [parts for parts in ways if self._are_two(whole, *parts)]
        if not ways:
            return []
        parts = max(ways, key=lambda parts: parts[0].evidence + parts[1].evidence)
        elder, younger = sorted(parts, key=lambda it: it.members[DATING_TRAIN])
        new = next(self._new_labels)
        self._keep(label, elder)
        self._keep(new, younger)
        return [label, new]

    def _starts(self, whole: Group) -> Iterator[Table]:
        """Yield pairs of profiles to either side of the whole's: in carrier, in shape, and in place."""
        trains, scales = self._trains[whole.members], whole.profile["scales"][0]
        pairs = whole.profile.repeat(2)[None].repeat(4, axis=0)
        for pair, trait in zip(
            pairs, (CARRIER, FIRST_OF_SHAPE + scales[FIRST_OF_SHAPE:].argmax()), strict=False
        ):
            pair["means"][:, trait] += _SIDES * math.sqrt(
                scales[trait] * trains["variances"][:, trait].mean()
            )
        for pair, axis in zip(pairs[2:], ("east", "north"), strict=True):
            pair[axis] += _SIDES * trains[axis].std() / 2
        for pair in pairs:
            if not whole.times:
                # There may be several, so one is drawn out from the rest.
                pair["period_s"][1] = 0
            yield pair

    def _settle(self, whole: Group, pair: Table) -> tuple[Group, Group] | None:
        members = whole.members
        for _ in range(_REFITS):
            senders = share_out(self._trains, members, pair)
            if not _FEWEST_DIVIDED <= senders.sum() <= len(members) - _FEWEST_DIVIDED:
                return None
            parts = (
                self._group(members[~senders], whole.profile),
                self._group(members[senders], whole.profile),
            )
            pair = np.concatenate([it.bid for it in parts])
        return parts

    def _are_two(self, whole: Group, one: Group, other: Group) -> bool:
        """One device may drift, send two sorts of message, or add events to its beat, and is still one.

        So two must take turns, and either keep one period in two phases or differ in carrier or place.
        """
        gain = one.evidence + other.evidence - whole.evidence
        turns = np.flatnonzero(np.diff(np.isin(whole.members, other.members)))
        if gain < _DIVIDING_MARGIN or len(turns) < _FEWEST_TURNS:
            return False
        times = one.times + other.times - whole.times
        apart = one.whereabouts + other.whereabouts - whole.whereabouts
        if apart > _APART_FIT * len(whole.members) and gain - max(times, 0) > _DIVIDING_MARGIN:
            return True
        periods_s = [fit_profile(self._trains, it.members, _UNKNOWN)["period_s"][0] for it in (one, other)]
        are_twins = (
            times > _DIVIDING_MARGIN and all(periods_s) and math.isclose(*periods_s, rel_tol=_SAME_PERIOD)
        )
        # Where they take turns, they may together keep a period that one device had before or after.
        together = whole.members[np.union1d(turns, turns + 1)]
        return are_twins and self._group(together).times < len(together)


def rehearse() -> None:
    """Load or compile every loop of a sorting."""
    trains, members = np.ones(_FEWEST_TRAINS, TRAIN), np.arange(_FEWEST_TRAINS)
    profile = fit_profile(trains, members, _UNKNOWN)
    weigh(trains, members, profile)
    share_out(trains, members, profile.repeat(2))
    offer(trains, members, members, profile)
