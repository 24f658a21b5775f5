"""Solutions of a two-player game in which each player has a few actions.

`row` and `column` hold the two players' utilities, both of shape (row's actions, column's actions).
"""

import math
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError

Strategy = NDArray[np.float64]

#: The work grows as the binomial coefficient of the numbers of actions. This admits 10 against 10.
MOST_BASES = 200_000
#: Utilities that differ by less than this share of their range are tied.
_TIE = 1e-9


def nash_equilibria(row: NDArray, column: NDArray) -> list[tuple[Strategy, Strategy]]:
    """Every extreme equilibrium, pure ones first, whether or not the game is degenerate.

    They are the pairs of corners of the two best-response polytopes in which every action is either
    unplayed or a best response. All other equilibria are mixtures within one of their `families`.
    """
    rows, columns = row.shape
    if math.comb(rows + columns, rows) > MOST_BASES:
        raise InputError(f"a game of {rows} by {columns} actions is too large: the limit is about 10 by 10")
    xs, x_unplayed, x_replies = _corners(_positive(column).T)
    ys, y_unplayed, y_replies = _corners(_positive(row))
    faults = ~x_unplayed @ ~y_replies.T | ~x_replies @ ~y_unplayed.T
    found = [(xs[x], ys[y]) for x, y in np.argwhere(~faults)]
    return sorted(found, key=lambda pair: (np.count_nonzero(np.r_[pair]), *-np.r_[pair]))


def families(equilibria: list[tuple[Strategy, Strategy]]) -> list[list[int]]:
    """The largest groups of equilibria within which each player may mix their strategies at will."""
    keys = [(x.tobytes(), y.tobytes()) for x, y in equilibria]
    partners = {x: frozenset(y for other, y in keys if other == x) for x, _ in keys}
    shared: set[frozenset[bytes]] = set()
    for ys in partners.values():
        shared |= {ys} | {ys & other for other in shared}
    groups = ([at for at, (x, y) in enumerate(keys) if y in ys and ys <= partners[x]] for ys in shared)
    return sorted(group for group in groups if len(group) > 1)


def is_degenerate(row: NDArray, column: NDArray) -> bool:
    """Whether some strategy has more best responses than it has actions."""
    corners = (_corners(_positive(column).T), _corners(_positive(row)))
    return any((replies.sum(axis=1) > (~unplayed).sum(axis=1)).any() for _, unplayed, replies in corners)


def stackelberg(leader: NDArray, follower: NDArray) -> tuple[int, int]:
    """The best action for a row player who must choose first and openly, and the reply to it.

    A follower who is indifferent is taken to do what hurts the leader most.
    """
    replies = follower >= follower.max(axis=1, keepdims=True) - _TIE * np.ptp(follower)
    outcomes = np.where(replies, leader, np.inf)
    action = int(outcomes.min(axis=1).argmax())
    return action, int(outcomes[action].argmin())


def maximin(row: NDArray) -> Strategy:
    """The row player's strategy whose worst outcome is best."""
    from scipy.optimize import linprog

    actions, replies = row.shape
    weights = linprog(np.ones(actions), A_ub=-_positive(row).T, b_ub=-np.ones(replies)).x
    weights[weights < _TIE] = 0
    return weights / weights.sum()


def _positive(utilities: NDArray) -> NDArray[np.float64]:
    """The same preferences, as utilities from 1 to 2."""
    return 1 + (utilities - utilities.min()) / (np.ptp(utilities) or 1)


def _corners(replying: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The corners of {x ≥ 0 : `replying` x ≤ 1} but the origin, as strategies.

    With each come the actions that it leaves unplayed, and the opponent's best responses to it.
    """
    replies, actions = replying.shape
    faces = np.vstack([-np.eye(actions), replying])
    bounds = np.append(np.zeros(actions), np.ones(replies))
    bases = np.array(list(combinations(range(actions + replies), actions)))[1:]
    systems = faces[bases]
    regular = np.linalg.det(systems) != 0
    points = np.linalg.solve(systems[regular], bounds[bases[regular], None])[..., 0]
    slack = bounds - points @ faces.T
    tight = slack < _TIE
    inside = (slack > -_TIE).all(axis=1)
    points, tight = points[inside], tight[inside]
    # A system that is singular but for rounding gives a point inside a face, which lies on fewer of them.
    tight, first = np.unique(tight, axis=0, return_index=True)
    corner = np.linalg.matrix_rank(faces * tight[:, :, None], tol=_TIE) == actions
    tight, points = tight[corner], points[first[corner]]
    points[tight[:, :actions]] = 0
    return points / points.sum(axis=1, keepdims=True), tight[:, :actions], tight[:, actions:]
