"""Finding listeners' clock and frequency errors from scratch, with nothing matched yet.

Every two similar observations at different listeners, near enough in time and frequency to be one
burst, vote for a difference in clock and in frequency. Chance votes scatter; true ones pile up.
"""

import math
from operator import itemgetter

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.tracking.layout import CLOCK_REACH_S, CRYSTAL_REACH, Table
from gr_rogue.tracking.listeners.matching import (
    CARRIER_SCATTER,
    TIME_SCATTER,
    carrier_unit_hz,
    count_disagreements,
    has_lost_step,
)

_MOST_VOTES = 300_000
_MOST_TRIALS = 100
# How closely listeners agree on a start is unknown, so piles of several widths are tried.
_PILE_WIDTHS_S = (0.004, 0.03, 0.2, 1.1)
_PILE_WIDTH_UNITS = 6.0


def align(observations: Table, listeners: Table, scatter: Table, lost: Table) -> None:
    """Join the groups of listeners that heard the same bursts, and correct their errors.

    Parameters
    ----------
    observations : ndarray of OBSERVATION
        In order of their turns.
    listeners, scatter : ndarray
        As `matching.match` takes them; changed in place.
    lost : ndarray of bool
        The listeners whose clocks may have stepped, to be aligned afresh if the votes allow.
    """
    groups = np.where(lost, -1 - np.arange(len(listeners)), listeners["group"])
    is_first = not listeners["shared"].any()
    # As groups grow, fewer pairs are left to vote on, and the same number of votes reaches further back.
    while piles := _find_piles(observations, listeners, groups):
        before = listeners.copy()
        for pile in piles:
            one, other = divmod(int(pile[0, 0]), len(listeners))
            if groups[one] != groups[other]:
                _join(listeners, before, groups, one, other, np.median(pile[:, 1:3], axis=0))
        if is_first:
            is_first, pile = False, piles[0]
            spread = 1.48 * np.median(np.abs(pile - np.median(pile, axis=0)), axis=0)
            # A few votes can agree by luck, so a small pile leaves a margin.
            spread *= 1 + 8 / len(pile)
            scatter[TIME_SCATTER] = max(spread[1], 0.002)
            scatter[CARRIER_SCATTER] = max(spread[2] * _PILE_WIDTH_UNITS / np.median(pile[:, 3]), 0.5)


def _find_piles(observations: Table, listeners: Table, groups: Table) -> list[Table]:
    """Return the votes that agree for each pair of listeners that has such a pile, the clearest first."""
    votes = np.empty((_MOST_VOTES, 4))
    votes = votes[: _cast_votes(observations, listeners, groups, votes)]
    votes = votes[np.lexsort((votes[:, 1], votes[:, 0]))]
    ballots = np.split(votes, np.flatnonzero(np.diff(votes[:, 0])) + 1)
    piles = []
    for ballot in ballots:
        centre, width_s, surprise = _find_pile(ballot)
        # Every vote of every pair is a chance to be fooled.
        if surprise > 5 + math.log(len(ballots) * len(ballot) + 1):
            distances = np.abs(ballot - ballot[centre])
            piles.append(
                (surprise, ballot[(distances[:, 1] <= width_s) & (distances[:, 2] <= ballot[centre, 3])])
            )
    return [pile for _, pile in sorted(piles, key=itemgetter(0), reverse=True)]


def centre_errors(listeners: Table) -> None:
    """Make the median listener of each group the standard. Only safe before any track exists."""
    for group in np.unique(listeners["group"]):
        members = listeners["group"] == group
        for error in ("clock_error_s", "frequency_error"):
            listeners[error][members] -= np.median(listeners[error][members])


@compiled
def find_lost(listeners: Table, lost: Table) -> None:
    """Mark the listeners that have lost step."""
    for number in range(len(listeners)):
        lost[number] = listeners[number].wild or has_lost_step(listeners[number])


def _join(listeners: Table, before: Table, groups: Table, one: int, other: int, difference: Table) -> None:
    """Shift the less established of two groups onto the other."""
    ours, theirs = groups == groups[one], groups == groups[other]
    standing = [(groups[it].max() >= 0, it.sum(), -listeners["group"][it].min()) for it in (ours, theirs)]
    if standing[0] < standing[1]:
        one, other, theirs, difference = other, one, ours, -difference
    for error, voted in zip(("clock_error_s", "frequency_error"), difference, strict=True):
        moved = listeners[error] - before[error]
        listeners[error][theirs] += voted + moved[one] - moved[other]
    listeners["group"][theirs], groups[theirs] = listeners["group"][one], groups[one]
    listeners["shared"][theirs] = listeners["unshared_run"][theirs] = 0


@compiled
def _cast_votes(observations: Table, listeners: Table, groups: Table, votes: Table) -> int:
    """Fill rows of: the pair of listeners, the differences in clock and frequency, the latter's tolerance."""
    count = 0
    for first in range(len(observations) - 1, -1, -1):
        for second in range(first + 1, len(observations)):
            one, other = observations[first], observations[second]
            if other.turn > one.turn + CLOCK_REACH_S:
                break
            if groups[one.listener] == groups[other.listener] or one.continuous or other.continuous:
                continue
            if listeners[one.listener].wild or listeners[other.listener].wild:
                continue
            if one.listener > other.listener:
                one, other = other, one
            scale_hz = max(abs(one.carrier_hz), 1e6)
            shift = (other.carrier_hz - one.carrier_hz) / scale_hz
            tolerance = _PILE_WIDTH_UNITS * carrier_unit_hz(one.carrier_hz, one.bandwidth_hz) / scale_hz
            if abs(shift) > CRYSTAL_REACH + tolerance or count_disagreements(one, other):
                continue
            if one.identity != other.identity and min(one.identity, other.identity) >= 0:
                continue
            ours, theirs = listeners[one.listener], listeners[other.listener]
            votes[count, 0] = one.listener * len(listeners) + other.listener
            votes[count, 1] = other.time - one.time - theirs.clock_error_s + ours.clock_error_s
            votes[count, 2] = shift - theirs.frequency_error + ours.frequency_error if scale_hz > 1e6 else 0.0
            votes[count, 3] = tolerance
            count += 1
            if count == len(votes):
                return count
    return count


@compiled
def _find_pile(votes: Table) -> tuple[int, float, float]:
    """Return the vote at the heart of the most surprising pile, its half-width, and its log-odds."""
    best, best_width_s, best_surprise = 0, 0.0, 0.0
    for centre in range(0, len(votes), 1 + len(votes) // _MOST_TRIALS):
        for width_s in _PILE_WIDTHS_S:
            low = high = centre
            while low and votes[centre, 1] - votes[low - 1, 1] <= width_s:
                low -= 1
            while high < len(votes) and votes[high, 1] - votes[centre, 1] <= width_s:
                high += 1
            others = -1
            for vote in range(low, high):
                others += abs(votes[vote, 2] - votes[centre, 2]) <= votes[centre, 3]
            # Crystals of one model lie within some tens of ppm, so chance votes bunch in frequency too.
            expected = (len(votes) - 1) * width_s / CLOCK_REACH_S * min(1.0, votes[centre, 3] / 25e-6)
            if others >= 2 and others > expected:
                surprise = others * math.log(others / expected) - others + expected
                if surprise > best_surprise:
                    best, best_width_s, best_surprise = centre, width_s, surprise
    return best, best_width_s, best_surprise
