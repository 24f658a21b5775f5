"""Finding the listeners whose clocks are too far off to be aligned.

Such a listener hears what the others hear, but all of it later or earlier by one lag. Merely hearing
the same kinds of burst proves nothing, since the same models are in use out of range too.
"""

import math
from itertools import permutations

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.tracking.layout import CLOCK_REACH_S, CRYSTAL_REACH, Table
from gr_rogue.tracking.listeners.matching import TIME_SCATTER, carrier_unit_hz, count_disagreements
from gr_rogue.tracking.timeline.ordering import MOST_LISTENERS

#: How many landmarks are kept: observations, thinned so that they reach back for hours.
LANDMARKS = 8192
# Longer than a train, so that each landmark is evidence of its own.
_SPACING_S = 8.0
_MOST_RECENT = 200
_MOST_VOTES = 100_000
_FEWEST_VOTES = 7
# Sound clocks are within a second of the truth, and so within two of their median.
_FURTHEST_S = 2.0
# With nobody left to disagree with, a wild listener is used again after this long.
_PARDON_S = 6 * 3600.0

#: A listener that is believed, one that is not, and by what share the latter's carriers are higher.
Dispute = tuple[int, int, float]


@compiled
def keep_landmarks(observations: Table, listeners: Table, landmarks: Table, kept: int) -> int:
    """Add to a ring of landmarks that has taken `kept` so far, and return the new count."""
    for index in range(len(observations)):
        observation = observations[index]
        listener = listeners[observation.listener]
        if observation.turn >= listener.last_landmark + _SPACING_S and not observation.continuous:
            landmarks[kept % LANDMARKS], listener.last_landmark = observation, observation.turn
            kept += 1
    return kept


def compare_clocks(recent: Table, landmarks: Table, listeners: Table, scatter: Table) -> list[Dispute]:
    """Join the circles of listeners that agree on the time, and make those that disagree wild.

    Of two circles that disagree, the larger is believed, or else the earlier. Returns the disputes.
    """
    numbers, now = np.arange(len(listeners)), recent["turn"][-1]
    circles = _circles(listeners)
    heard = [recent[recent["listener"] == number][-_MOST_RECENT:] for number in numbers]
    marks = [landmarks[landmarks["listener"] == number] for number in numbers]
    width_s = max(3 * float(np.median(scatter[TIME_SCATTER])), 0.03)
    votes = np.empty((_MOST_VOTES, 3))
    disputes = []
    for early, late in permutations(np.unique(recent["listener"]).tolist(), 2):
        if circles[early] == circles[late]:
            continue
        lag_s, shift = _find_lag(votes[: _cast_votes(marks[early], heard[late], votes)], width_s)
        if abs(lag_s) < CLOCK_REACH_S:
            circles[(circles == circles[early]) | (circles == circles[late])] = max(circles.max(), 0) + 1
        elif lag_s > 0:
            disputes.append((early, late, shift))
    listeners["circle"][circles > 0] = circles[circles > 0]
    wild = listeners["wild"]
    wild &= ~np.isin(circles, circles[~wild]) & (now < listeners["wild_at"] + _PARDON_S)
    standing = np.where(wild, 0, (circles == circles[:, None]).sum(axis=1))
    disputes = [(b, a, -shift) if standing[a] < standing[b] else (a, b, shift) for a, b, shift in disputes]
    for sound, other, _ in sorted(disputes, key=lambda dispute: -standing[dispute[0]]):
        if circles[sound] != circles[other] and not wild[sound]:
            make_wild(listeners, circles == circles[other], now)
    return [(sound, other, shift) for sound, other, shift in disputes if wild[other] and not wild[sound]]


def tune_wild(listeners: Table, disputes: list[Dispute]) -> None:
    """Correct the frequencies of wild listeners, so that emitters that they heard first are known again."""
    for sound, other, shift in disputes:
        if listeners["group"][other] != listeners["group"][sound]:
            listeners["group"][other] = listeners["group"][sound]
            listeners["frequency_error"][other] = listeners["frequency_error"][sound] + shift


def make_wild(listeners: Table, which: Table, now: float) -> None:
    """Set listeners aside until they agree with the others again."""
    listeners["wild"][which], listeners["wild_at"][which] = True, now


def review_alignment(listeners: Table, now: float) -> None:
    """Deal with clock errors that alignment has found, but that are too large for a sound listener."""
    errors_s, groups, circles = listeners["clock_error_s"], listeners["group"], _circles(listeners)
    for circle in np.unique(circles[(np.abs(errors_s) > _FURTHEST_S) & ~listeners["wild"]]):
        members = circles == circle
        median_s = np.median(errors_s[members])
        is_far = members & (np.abs(errors_s - median_s) > _FURTHEST_S)
        if is_far.any():
            # It is in reach of some of its circle, but not of all.
            make_wild(listeners, is_far, now)
        else:
            # Two unrelated emitters of one period were taken for one, which joined it to another circle.
            errors_s[members] -= median_s
            # The lower numbers are those of listeners' first groups.
            groups[members] = max(groups.max(), MOST_LISTENERS) + 1


def _circles(listeners: Table) -> Table:
    return np.where(listeners["circle"] > 0, listeners["circle"], -1 - np.arange(len(listeners)))


def _find_lag(votes: Table, width_s: float) -> tuple[float, float]:
    """Return the one lag at which votes pile up, or NaN, and the shift in frequency there."""
    if len(votes) < _FEWEST_VOTES:
        return math.nan, 0.0
    votes = votes[np.argsort(votes[:, 0])]
    piles = _count_piles(votes, width_s)
    lag_s = float(votes[piles.argmax(), 0])
    # Unrelated emitters of one period pile up too, but again at every multiple of it.
    rival = piles[np.abs(votes[:, 0] - lag_s) > CLOCK_REACH_S].max(initial=0)
    if piles.max() < max(2 * rival + 2, _FEWEST_VOTES):
        return math.nan, 0.0
    return lag_s, float(np.median(votes[piles > 2 * rival, 1]))


@compiled
def _cast_votes(landmarks: Table, observations: Table, votes: Table) -> int:
    """Fill rows of: the lag between two like observations, their shift in frequency, and its tolerance."""
    count = 0
    for index in range(len(observations) - 1, -1, -1):
        other = observations[index]
        scale_hz = max(abs(other.carrier_hz), 1e6)
        tolerance = 3 * carrier_unit_hz(other.carrier_hz, other.bandwidth_hz) / scale_hz
        for place in range(len(landmarks)):
            one = landmarks[place]
            shift = (other.carrier_hz - one.carrier_hz) / scale_hz
            if abs(shift) < CRYSTAL_REACH + tolerance and not count_disagreements(one, other):
                votes[count, 0], votes[count, 1], votes[count, 2] = other.time - one.time, shift, tolerance
                count += 1
                if count == len(votes):
                    return count
    return count


@compiled
def _count_piles(votes: Table, width_s: float) -> Table:
    """Return how many votes agree with each, itself included. They come in order of lag."""
    piles = np.ones(len(votes), np.int64)
    for one in range(len(votes)):
        for other in range(one + 1, min(one + _MOST_RECENT, len(votes))):
            if votes[other, 0] - votes[one, 0] > width_s:
                break
            if abs(votes[other, 1] - votes[one, 1]) < min(votes[one, 2], votes[other, 2]):
                piles[one] += 1
                piles[other] += 1
    return piles
