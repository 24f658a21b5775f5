"""What shared bursts say about clocks that are too far apart for matching to align.

Such a listener hears what the others hear, but all of it later or earlier by one lag. Merely hearing
the same kinds of burst proves nothing, since the same models are in use out of range too.
"""

import math
from itertools import permutations
from typing import NamedTuple

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, CLOCK_REACH_S, CRYSTAL_REACH
from gr_rogue.tracking.listeners.matching import LEAST_CARRIER_HZ, carrier_unit_hz, count_disagreements
from gr_rogue.tracking.tables import Table, record_type
from gr_rogue.tracking.timeline.ordering import MOST_LISTENERS

#: How many landmarks are kept: observations, thinned so that they reach back for hours.
LANDMARKS = 8192
#: The lag between two like observations, their shift in frequency, and how closely another's must agree.
#: Also the keys of the earlier and the later.
_VOTE = record_type(lag_s="f8", shift="f8", tolerance="f8", early="i8", late="i8")


class Dispute(NamedTuple):
    """A listener that is believed, one that is not, and how far the latter's times and carriers lie above."""

    sound: int
    other: int
    lag_s: float
    shift: float = 0.0
    #: Their circles are of one size.
    is_even: bool = False
    #: The keys of the first and the last of the latter's observations that show it, if any do.
    keys: tuple[int, int] | None = None
    #: The key of the last of the former's.
    sound_key: int | None = None


@compiled
def keep_landmarks(observations: Table, listeners: Table, landmarks: Table, kept: int, context: Table) -> int:
    """Add to a ring of landmarks that has taken `kept` so far, and return the new count."""
    site = context[0]
    for index in range(len(observations)):
        observation = observations[index]
        listener = listeners[observation.listener]
        is_due = observation.turn >= listener.last_landmark + site.tuned.clocks.landmark_spacing_s
        if is_due and not observation.continuous:
            landmarks[kept % LANDMARKS], listener.last_landmark = observation, observation.turn
            kept += 1
    return kept


def compare_clocks(recent: Table, landmarks: Table, listeners: Table, context: Table) -> list[Dispute]:
    """Join the circles of listeners that agree on the time, and make those that disagree wild.

    Of two circles that disagree, the larger is believed, or else the earlier. Returns the disputes.
    """
    numbers, now = np.arange(len(listeners)), recent["turn"][-1]
    circles, tuned = _circles(listeners), context[0]["tuned"]["clocks"]
    heard = [recent.compress(recent["listener"] == number)[-tuned["most_recent"] :] for number in numbers]
    marks = [landmarks.compress(landmarks["listener"] == number) for number in numbers]
    for error, *tables in zip(listeners["frequency_error"], heard, marks, strict=True):
        for table in tables:
            table["measured"][:, CARRIER] /= 1 + error
    width_s = float(
        max(tuned["width_scatters"] * np.median(context[0]["scatter"]["time_s"]), tuned["least_width_s"])
    )
    votes = np.empty(tuned["most_votes"], _VOTE)
    found = []
    for early, late in permutations(np.unique(recent["listener"]).tolist(), 2):
        if circles[early] == circles[late]:
            continue
        lag_s, pile = _find_lag(
            votes[: _cast_votes(marks[early], heard[late], votes, context)], width_s, context
        )
        if abs(lag_s) < CLOCK_REACH_S:
            circles[(circles == circles[early]) | (circles == circles[late])] = max(circles.max(), 0) + 1
        elif lag_s > 0:
            found.append((early, late, lag_s, float(np.median(pile["shift"])), pile))
    listeners["circle"][circles > 0] = circles[circles > 0]
    wild = listeners["wild"]
    wild &= ~np.isin(circles, circles[~wild]) & (now < listeners["wild_at"] + tuned["pardon_s"])
    standing = np.where(wild, 0, (circles == circles[:, None]).sum(axis=1))
    disputes = [
        Dispute(late, early, -lag_s, -shift, False, _span(pile["early"]), _span(pile["late"])[1])
        if standing[early] < standing[late]
        else Dispute(
            early,
            late,
            lag_s,
            shift,
            bool(standing[early] == standing[late]),
            _span(pile["late"]),
            _span(pile["early"])[1],
        )
        for early, late, lag_s, shift, pile in found
    ]
    for sound, other, *_ in sorted(disputes, key=lambda dispute: -standing[dispute.sound]):
        if circles[sound] != circles[other] and not wild[sound]:
            make_wild(listeners, circles == circles[other], now)
    return [it for it in disputes if wild[it.other] and not wild[it.sound]]


def tune_wild(listeners: Table, disputes: list[Dispute]) -> None:
    """Correct the frequencies of wild listeners, so that emitters that they heard first are known again."""
    for sound, other, _, shift, *_ in disputes:
        if listeners["group"][other] != listeners["group"][sound]:
            listeners["group"][other] = listeners["group"][sound]
            listeners["frequency_error"][other] += shift


def make_wild(listeners: Table, which: Table, now: float) -> None:
    """Set listeners aside until they agree with the others again."""
    listeners["wild"][which], listeners["wild_at"][which] = True, now


def review_alignment(listeners: Table, now: float, context: Table) -> list[Dispute]:
    """Deal with clock errors that alignment has found, but that are too large for a sound listener."""
    errors_s, groups, circles = listeners["clock_error_s"], listeners["group"], _circles(listeners)
    furthest_s = context[0]["tuned"]["clocks"]["furthest_s"]
    disputes = []
    for circle in np.unique(circles[(np.abs(errors_s) > furthest_s) & ~listeners["wild"]]):
        members = circles == circle
        median_s = np.median(errors_s[members])
        is_far = members & (np.abs(errors_s - median_s) > furthest_s)
        if is_far.any():
            # It is in reach of some of its circle, but not of all.
            make_wild(listeners, is_far, now)
            sound = int(np.argmin(np.where(members, np.abs(errors_s - median_s), np.inf)))
            disputes += [Dispute(sound, far, errors_s[far] - median_s) for far in np.flatnonzero(is_far)]
        else:
            # Two unrelated emitters of one period were taken for one, which joined it to another circle.
            errors_s[members] -= median_s
            # The lower numbers are those of listeners' first groups.
            groups[members] = max(groups.max(), MOST_LISTENERS) + 1
    return disputes


def _span(keys: Table) -> tuple[int, int]:
    return int(keys.min()), int(keys.max())


def _circles(listeners: Table) -> Table:
    return np.where(listeners["circle"] > 0, listeners["circle"], -1 - np.arange(len(listeners)))


def _find_lag(votes: Table, width_s: float, context: Table) -> tuple[float, Table]:
    """Return the one lag at which votes pile up, or NaN, and those votes."""
    tuned = context[0]["tuned"]["clocks"]
    if len(votes) < tuned["fewest_votes"]:
        return math.nan, votes[:0]
    piles = _count_piles(votes, width_s, tuned["most_neighbours"])
    if piles.max() < tuned["fewest_votes"]:
        return math.nan, votes[:0]
    lag_s = float(votes["lag_s"][piles.argmax()])
    to_beat = tuned["rival_factor"] * piles[np.abs(votes["lag_s"] - lag_s) > CLOCK_REACH_S].max(initial=0)
    if piles.max() < to_beat + tuned["rival_margin"]:
        return math.nan, votes[:0]
    return lag_s, votes[piles > to_beat]


@compiled
def _cast_votes(landmarks: Table, observations: Table, votes: Table, context: Table) -> int:
    """Fill `votes` from the latest observations backward, and count them."""
    site = context[0]
    count = 0
    for index in range(len(observations) - 1, -1, -1):
        other = observations[index]
        carrier_hz = other.measured[CARRIER]
        scale_hz = max(abs(carrier_hz), LEAST_CARRIER_HZ)
        unit_hz = carrier_unit_hz(carrier_hz, other.measured[BANDWIDTH], site)
        tolerance = site.tuned.clocks.tolerance_units * unit_hz / scale_hz
        for place in range(len(landmarks)):
            one = landmarks[place]
            shift = (carrier_hz - one.measured[CARRIER]) / scale_hz
            if abs(shift) < CRYSTAL_REACH + tolerance and not count_disagreements(one, other, site):
                vote = votes[count]
                vote.lag_s, vote.shift, vote.tolerance = other.time - one.time, shift, tolerance
                vote.early, vote.late = one.key, other.key
                count += 1
                if count == len(votes):
                    return count
    return count


@compiled
def _count_piles(votes: Table, width_s: float, most_neighbours: int) -> Table:
    """Return for each vote how many agree with it, itself included.

    Sorting them by lag would take most of the time of a sparse site. So each is chained to the one before it
    in its bin of lags, and is compared with that bin and the two beside it. Distant bins share a chain.
    """
    bins = 4
    while bins < 2 * len(votes):
        bins *= 2
    latest, before = np.full(bins, -1, np.int32), np.empty(len(votes), np.int32)
    piles = np.ones(len(votes), np.int32)
    for index in range(len(votes)):
        one = votes[index]
        place = math.floor(one.lag_s / width_s)
        for near in range(place - 1, place + 2):
            earlier, compared = latest[near & (bins - 1)], 0
            while earlier >= 0 and compared < most_neighbours:
                other = votes[earlier]
                is_near = abs(other.lag_s - one.lag_s) <= width_s
                if is_near and abs(other.shift - one.shift) < min(one.tolerance, other.tolerance):
                    piles[index] += 1
                    piles[earlier] += 1
                earlier, compared = before[earlier], compared + 1
        before[index], latest[place & (bins - 1)] = latest[place & (bins - 1)], index
    return piles
