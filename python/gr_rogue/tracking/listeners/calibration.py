"""Finding listeners' clock and frequency errors from scratch, with nothing matched yet.

Every two similar observations at different listeners, near enough in time and frequency to be one
burst, vote for a difference in clock and in frequency. Chance votes scatter; true ones pile up.
"""

import math
from operator import itemgetter

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, CLOCK_REACH_S, CRYSTAL_REACH, TUNING_REACH
from gr_rogue.tracking.listeners.matching import (
    LEAST_CARRIER_HZ,
    carrier_unit_hz,
    count_disagreements,
    has_lost_step,
)
from gr_rogue.tracking.tables import Table, record_type

#: A pair of listeners as one number, by how much the second's errors exceed the first's beyond what is
#: known, how closely another vote must agree in frequency, and the first one's carrier.
_VOTE = record_type(pair="i8", clock_error_s="f8", frequency_error="f8", tolerance="f8", carrier_hz="f8")
_ERRORS = ("clock_error_s", "frequency_error")


def align(observations: Table, lost: Table, listeners: Table, context: Table) -> None:
    """Join the groups of listeners that heard the same bursts, and correct their errors.

    Parameters
    ----------
    observations : ndarray of OBSERVATION
        In order of their turns.
    lost : ndarray of bool
        The listeners whose clocks may have stepped, to be aligned afresh if the votes allow.
    """
    groups = np.where(lost, -1 - np.arange(len(listeners)), listeners["group"])
    is_first = not listeners["shared"].any()
    # As groups grow, fewer pairs are left to vote on, and the same number of votes reaches further back.
    while piles := (
        _find_piles(observations, listeners, groups, CRYSTAL_REACH, context)
        or _find_piles(observations, listeners, groups, TUNING_REACH, context)
    ):
        before = listeners.copy()
        for pile in piles:
            _join(pile, listeners, before, groups)
        if is_first:
            is_first = False
            _set_scatter(piles[0], context)


def _set_scatter(pile: Table, context: Table) -> None:
    scatter, tuned = context[0]["scatter"], context[0]["tuned"]["calibration"]
    # A normal distribution's sigma is so many of its median absolute deviations.
    factor = 1.48 * (1 + tuned["lucky_votes"] / len(pile))
    spread_s, spread = (factor * np.median(np.abs(pile[it] - np.median(pile[it]))) for it in _ERRORS)
    scatter["time_s"] = max(spread_s, tuned["least_scatter_s"])
    units = spread * tuned["pile_units"] / np.median(pile["tolerance"])
    scatter["carrier_units"] = max(units, tuned["least_scatter_units"])


def _find_piles(
    observations: Table, listeners: Table, groups: Table, reach: float, context: Table
) -> list[Table]:
    """Return the votes that agree for each pair of listeners that has such a pile, the clearest first."""
    tuned = context[0]["tuned"]["calibration"]
    if (groups == groups[0]).all():
        return []
    votes = np.empty(tuned["most_votes"], _VOTE)
    votes = votes[: _cast_votes(observations, listeners, groups, reach, votes, context)]
    votes = votes.take(np.lexsort((votes["clock_error_s"], votes["pair"])))
    ballots = np.split(votes, np.flatnonzero(np.diff(votes["pair"])) + 1)
    piles = []
    for ballot in ballots:
        place, width_s, surprise = _find_pile(ballot, context)
        # Every vote of every pair is a chance to be fooled.
        if surprise > tuned["least_surprise"] + math.log(len(ballots) * len(ballot) + 1):
            apart_s, apart = (np.abs(ballot[error] - ballot[error][place]) for error in _ERRORS)
            pile = ballot.compress((apart_s <= width_s) & (apart <= ballot["tolerance"][place]))
            # Two emitters of one period pile up too. So a larger error than a crystal's takes several.
            if reach <= CRYSTAL_REACH or _count_carriers(pile) >= context[0]["tuned"]["steps"]["fewest"]:
                piles.append((surprise, pile))
    return [pile for _, pile in sorted(piles, key=itemgetter(0), reverse=True)]


def _count_carriers(pile: Table) -> int:
    """Count the carriers in a pile that are too far apart to be one emitter's."""
    carriers_hz = np.sort(pile["carrier_hz"])
    return 1 + np.count_nonzero(np.diff(carriers_hz) > np.median(pile["tolerance"] * pile["carrier_hz"]))


def centre_errors(listeners: Table) -> None:
    """Make the median listener of each group the standard. Only safe before any track exists."""
    for group in np.unique(listeners["group"]):
        members = listeners["group"] == group
        for error in _ERRORS:
            errors = listeners[error][members]
            centre = np.median(errors)
            if error == "frequency_error" and np.abs(errors - centre).min() > CRYSTAL_REACH / 2:
                # One side is faulty and nothing says which. Halfway, both would be.
                centre = errors[np.abs(errors - centre).round(9).argmin()]
            listeners[error][members] = (errors - centre) / (1 + centre if error == "frequency_error" else 1)


@compiled
def add_lost(listeners: Table, lost: Table, context: Table) -> None:
    """Mark the listeners that have lost step."""
    site = context[0]
    for number in range(len(listeners)):
        lost[number] |= has_lost_step(listeners[number], site)


def _join(pile: Table, listeners: Table, before: Table, groups: Table) -> None:
    """Shift the less established of a pile's two groups onto the other."""
    one, other = divmod(int(pile["pair"][0]), len(listeners))
    if groups[one] == groups[other]:
        return
    difference = np.array([np.median(pile[error]) for error in _ERRORS])
    ours, theirs = groups == groups[one], groups == groups[other]
    our_standing, their_standing = (
        (groups[it].max() >= 0, it.sum(), -listeners["group"][it].min()) for it in (ours, theirs)
    )
    if our_standing < their_standing:
        one, other, theirs, difference = other, one, ours, -difference / (1, 1 + difference[1])
    for error, voted in zip(_ERRORS, difference, strict=True):
        moved = listeners[error] - before[error]
        listeners[error][theirs] += voted + moved[one] - moved[other]
    listeners["group"][theirs], groups[theirs] = listeners["group"][one], groups[one]
    listeners["shared"][theirs] = listeners["unshared_run"][theirs] = 0


@compiled
def _cast_votes(
    observations: Table, listeners: Table, groups: Table, reach: float, votes: Table, context: Table
) -> int:
    """Fill `votes` from the latest observations backward, and count them."""
    site = context[0]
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
            carrier_hz = one.measured[CARRIER]
            scale_hz = max(abs(carrier_hz), LEAST_CARRIER_HZ)
            shift = (other.measured[CARRIER] - carrier_hz) / scale_hz
            unit_hz = carrier_unit_hz(carrier_hz, one.measured[BANDWIDTH], site)
            tolerance = site.tuned.calibration.pile_units * unit_hz / scale_hz
            ours, theirs = listeners[one.listener], listeners[other.listener]
            # What is left when their known errors are taken out, to the second order for large ones.
            shift = (1 + shift) * (1 + ours.frequency_error) - 1 - theirs.frequency_error
            if abs(shift) > reach + tolerance or count_disagreements(one, other, site):
                continue
            if one.identity != other.identity and min(one.identity, other.identity) >= 0:
                continue
            vote = votes[count]
            vote.carrier_hz = carrier_hz
            vote.pair, vote.tolerance = one.listener * len(listeners) + other.listener, tolerance
            vote.clock_error_s = other.time - one.time - theirs.clock_error_s + ours.clock_error_s
            vote.frequency_error = shift if scale_hz > LEAST_CARRIER_HZ else 0.0
            count += 1
            if count == len(votes):
                return count
    return count


@compiled
def _find_pile(votes: Table, context: Table) -> tuple[int, float, float]:
    """Return the vote at the heart of the most surprising pile, its half-width, and its log-odds."""
    site = context[0]
    tuned = site.tuned.calibration
    best, best_width_s, best_surprise = 0, 0.0, 0.0
    for place in range(0, len(votes), 1 + len(votes) // tuned.most_trials):
        centre = votes[place]
        for width_s in (tuned.finest_pile_s, tuned.fine_pile_s, tuned.coarse_pile_s, tuned.coarsest_pile_s):
            low = high = place
            while low and centre.clock_error_s - votes[low - 1].clock_error_s <= width_s:
                low -= 1
            while high < len(votes) and votes[high].clock_error_s - centre.clock_error_s <= width_s:
                high += 1
            others = -1
            for vote in range(low, high):
                others += abs(votes[vote].frequency_error - centre.frequency_error) <= centre.tolerance
            expected = (
                (len(votes) - 1) * width_s / CLOCK_REACH_S * min(1.0, centre.tolerance / tuned.crystals)
            )
            if others >= tuned.fewest_others and others > expected:
                surprise = others * math.log(others / expected) - others + expected
                if surprise > best_surprise:
                    best, best_width_s, best_surprise = place, width_s, surprise
    return best, best_width_s, best_surprise
