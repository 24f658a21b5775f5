"""Counting the votes: when most of a listener's emitters shift together, it is the listener that changed."""

from typing import Any, NamedTuple

import numpy as np

from gr_rogue.tracking.tables import Table


class Step(NamedTuple):
    """A change of one listener. What has not changed is zero."""

    #: The last moment that is known to lie before it.
    time: float
    #: As a share of the carrier.
    tuning: float
    gain_db: float
    #: The powers changed, each in its own way.
    has_moved: bool
    #: The votes that bear it out, at most one for each emitter and each double.
    votes: Table


def find_step(votes: Table, tuned: Any) -> Step | None:
    """Return the step that one listener's votes prove, if any."""
    own = votes[votes["double"] < 0]
    tuning, retuned = _common_offset(votes, own, "tuning", tuned.least_share, tuned.slack_share, tuned)
    # A double's power means something only if its carrier is the emitter's.
    votes = votes[(votes["double"] < 0) | _agree(votes["tuning"], tuning, tuned.slack_share, tuned)]
    gain_db, louder = _common_offset(votes, own, "gain", tuned.least_db, tuned.slack_db, tuned)
    moved = votes[:0] if gain_db else _find_moved(votes, own, tuned)
    if not (tuning or gain_db or len(moved)):
        return None
    field, proof = ("tuning", retuned) if tuning else ("gain", louder if gain_db else moved)
    since = proof[field]["since"]
    steady_at = proof[field]["steady_at"]
    # An emitter that strayed earlier, for reasons of its own, must not date it.
    time = float(steady_at[steady_at < np.median(since)].max(initial=steady_at.min()))
    doubles = votes[votes["double"] >= 0]
    if not len(moved) and not tuning:
        doubles = doubles[_agree(doubles["gain"], gain_db, tuned.slack_db, tuned)]
    return Step(time, tuning, gain_db, bool(len(moved)), _pair_off(doubles))


def _errors(offsets: Table, tuned: Any) -> Table:
    """Return the standard error of each offset, to which the usual value adds its own."""
    return offsets["sigma"] * np.sqrt(1 / np.maximum(offsets["count"], 1) + 1 / tuned.usual_values)


def _agree(offsets: Table, common: Any, slack: float, tuned: Any) -> Table:
    return np.abs(offsets["offset"] - common) < tuned.agreeing_sigmas * _errors(offsets, tuned) + slack


def _is_clear(offsets: Table, least: float, tuned: Any) -> Table:
    """Tell which offsets are beyond doubt, each taken alone."""
    size = np.abs(offsets["offset"])
    is_large = size > np.maximum(least, tuned.telling_sigmas * offsets["sigma"])
    return is_large & (size > tuned.clear_errors * _errors(offsets, tuned))


def _pair_off(votes: Table) -> Table:
    """Keep the surest vote of each emitter, and give no double to two."""
    slots, doubles, kept = set(), set(), []
    for place in np.argsort(-votes["weight"], kind="stable").tolist():
        slot, double = int(votes["slot"][place]), int(votes["double"][place])
        if slot not in slots and (double < 0 or double not in doubles):
            slots.add(slot)
            doubles.add(double)
            kept.append(place)
    return votes[kept]


def _common_offset(
    votes: Table, own: Table, field: str, least: float, slack: float, tuned: Any
) -> tuple[float, Table]:
    """Return the offset that most emitters share, or zero, and the votes for it."""
    nothing = 0.0, votes[:0]
    clear = votes[_is_clear(votes[field], least, tuned)]
    if len(set(clear["slot"].tolist())) < _fewest(own, tuned):
        return nothing
    offsets = clear[field]
    trials = offsets["offset"][np.argsort(-clear["weight"], kind="stable")[: tuned.most_trials]]
    misfits = ((offsets["offset"] - trials[:, None]) / (_errors(offsets, tuned) + slack)) ** 2
    # The votes of one emitter stand together.
    firsts = np.flatnonzero(np.diff(clear["slot"], prepend=-1))
    scores = np.maximum.reduceat(clear["weight"] / (1 + misfits / 4), firsts, axis=1).sum(axis=1)
    common = trials[scores.argmax()]
    for _ in range(2):
        ayes = _pair_off(clear[_agree(offsets, common, slack, tuned)])
        if not len(ayes):
            return nothing
        common = np.average(ayes[field]["offset"], weights=ayes["weight"] / _errors(ayes[field], tuned) ** 2)
    able = own[tuned.telling_sigmas * own[field]["sigma"] < abs(common)]
    others = able[~np.isin(able["slot"], ayes["slot"])]
    # Against it are those that were heard as usual since, and those that went another way.
    has_stayed = others[field]["steady_at"] > np.median(ayes[field]["since"])
    has_differed = np.isin(others["slot"], clear["slot"][clear["weight"] > tuned.sure_weight])
    noes = np.count_nonzero(has_stayed | has_differed)
    is_carried = len(ayes) >= tuned.majority * noes and _is_quorum(ayes, others, own, tuned)
    if is_carried and field == "gain":
        is_carried = _count_devices(ayes) >= _fewest(own, tuned)
    return (float(common), ayes) if is_carried else nothing


def _find_moved(votes: Table, own: Table, tuned: Any) -> Table:
    """Return the votes of the emitters whose powers changed, if most did and their other listeners differ."""
    is_lasting = votes["gain"]["count"] >= tuned.moved_values
    ayes = _pair_off(
        votes[_is_clear(votes["gain"], tuned.least_db, tuned) & is_lasting & votes["has_stayed"]]
    )
    if len(ayes) < tuned.fewest:
        return votes[:0]
    is_common = _agree(ayes["gain"], np.median(ayes["gain"]["offset"]), tuned.slack_db, tuned)
    if np.count_nonzero(is_common) > tuned.common_share * len(ayes):
        return votes[:0]  # It is a step of gain that too few can tell.
    others = own[np.isfinite(own["gain"]["sigma"]) & ~np.isin(own["slot"], ayes["slot"])]
    noes = np.count_nonzero(others["gain"]["steady_at"] > np.median(ayes["gain"]["since"]))
    is_carried = len(ayes) > noes and _is_quorum(ayes, others, own, tuned)
    return ayes if is_carried and _count_devices(ayes) >= tuned.fewest else votes[:0]


def _count_devices(votes: Table) -> int:
    """Count the voters that are surely apart. A hopper's channels may be tracks, and fade as one."""
    looks = votes["looks"]
    is_alike = np.abs(looks[:, None] - looks).max(axis=2) < 1
    return int(np.count_nonzero(~np.tril(is_alike, -1).any(axis=1)))


def _fewest(own: Table, tuned: Any) -> int:
    return max(min(tuned.fewest, len(own)), 2)


def _is_quorum(ayes: Table, others: Table, own: Table, tuned: Any) -> bool:
    """Tell whether enough have gone along that the others need not be waited for."""
    is_most, weight = ayes["promptness"].sum() > others["promptness"].sum(), ayes["weight"].sum()
    is_enough = len(ayes) >= _fewest(own, tuned) and weight >= tuned.sure_weight * _fewest(own, tuned)
    return bool(is_enough and (is_most or weight >= tuned.plenty))
