"""The paper's attack (Eq. 1), its measures, and the payoffs that they give (Eq. 4 and 5)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.columns import places
from gr_rogue.formats.tables import Table
from gr_rogue.learning.default_training import SMALL_SITE
from gr_rogue.learning.game import Game
from gr_rogue.learning.habits import feature_columns, window_columns
from gr_rogue.learning.model import as_rows
from gr_rogue.learning.statistics import column_means
from gr_rogue.learning.training import train_model
from gr_rogue.records import WINDOW_QUANTITIES

#: The actions of Eq. 4. There a severity of 0 means no attack, although in Eq. 1 it is full mimicry.
SEVERITIES = (0.0, 0.3, 0.4, 0.5)
DIMENSION_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
#: Rogues as a share of the training set and of the test set.
POISON_SHARE, TEST_SHARE = 0.05, 0.2
HABIT_FACTOR = 2.7

_HELD_OUT = 0.25
_LEAST_ROWS, _MOST_ROWS = 10, 1000


class Rates(NamedTuple):
    """How well rogues were told from civilians."""

    recall: float
    false_alarms: float
    #: The paper's, which takes civilians as the positive class: flagging nobody scores 0.889 at 4 to 1.
    f_score: float

    @classmethod
    def of(cls, *, civilians: NDArray[np.bool_], rogues: NDArray[np.bool_]) -> "Rates":
        """From whether each civilian and each rogue was flagged."""
        passed = np.count_nonzero(~civilians)
        f_score = 2 * passed / (passed + len(civilians) + np.count_nonzero(~rogues))
        return cls(float(rogues.mean()), float(civilians.mean()), f_score)

    def utilities(self, severity: float) -> tuple[float, float]:
        """Eq. 5: the adversary's and the learner's."""
        return 1 + (1 - self.recall) - severity / 2, self.f_score


def distort(anomalies: NDArray, target: NDArray, *, severity: float) -> NDArray:
    """Eq. 1: move each anomaly toward the target, all the way at severity 0 and not at all at 1."""
    return anomalies + (1 - severity) * (target - anomalies)


def count_beside(civilians: int, share: float) -> int:
    """How many rogues make up `share` of a set with so many civilians."""
    return max(1, round(civilians * share / (1 - share)))


def invent_rogues(
    borrowed: NDArray, *, features: tuple[str, ...], spreads: NDArray, rng: np.random.Generator
) -> NDArray:
    """Give civilians' rows foreign habits.

    In feature rows, whose columns `features` names, bursts and gaps each grow or shrink by `HABIT_FACTOR`.
    In any other table, about a third of the columns move by three of their `spreads`. All rogues move alike,
    as one group would.
    """
    if not features:
        moved = rng.permutation(len(spreads)) <= len(spreads) // 3
        return borrowed + 3 * spreads * moved * rng.choice([-1, 1], len(spreads))
    bursts, gaps = HABIT_FACTOR ** rng.choice([-1, 1], 2)
    factors = np.ones(borrowed.shape[1])
    for quantity in WINDOW_QUANTITIES:
        factors[places(features, window_columns(quantity))] = gaps if quantity == "gap_s" else bursts
    return borrowed * factors


def make_game(runs: NDArray[np.float64]) -> Game:
    """The game of Eq. 4, from utilities of shape (runs, severities, dimension shares, 2)."""
    adversary, learner = [f"{s:g}" for s in SEVERITIES], [f"{share:.0%}" for share in DIMENSION_SHARES]
    return Game(adversary, learner, runs.transpose(0, 3, 1, 2))


def attack_table(
    table: Table,
    *,
    rogues: Table | None = None,
    profile: str,
    runs: int,
    rng: np.random.Generator,
    advance: Callable[[float], None] = lambda share: None,
) -> Game:
    """Build the game by poisoning part of a table of civilians, and testing on the rest.

    Given `rogues`, the attack moves them toward the civilians' centroid, as in the paper. Otherwise it
    invents them, and moves each back toward the civilian whose radio it borrowed.
    """
    rows = as_rows(table.values)
    if len(rows) < _LEAST_ROWS:
        raise InputError(f"the game needs at least {_LEAST_ROWS} rows, got {len(rows)}")
    given = _matched(rogues, table) if rogues else None
    owners = np.unique(table.emitters, return_inverse=True)[1] if table.emitters else np.arange(len(rows))
    utilities = np.empty((runs, len(SEVERITIES), len(DIMENSION_SHARES), 2))
    for run in range(runs):
        learned, held_out = _split(owners, rng)
        civilians, tested = rows[learned], rows[held_out]
        planted = count_beside(len(set(owners[learned])), POISON_SHARE)
        anomalies, targets = _pick_rogues(
            civilians, table.features, given, planted + count_beside(len(tested), TEST_SHARE), rng
        )
        for row, severity in enumerate(SEVERITIES):
            disguised = distort(anomalies, targets, severity=severity or 1)
            poison = disguised[: planted if severity else 0]
            for column, share in enumerate(DIMENSION_SHARES):
                model = train_model(
                    np.vstack([civilians, poison]),
                    emitters=np.append(owners[learned], -1 - np.arange(len(poison))),
                    features=table.features,
                    profile=profile,
                    dimension_share=share,
                    seed=rng,
                )
                flagged, caught = (
                    model.score(part) > model.threshold for part in (tested, disguised[planted:])
                )
                utilities[run, row, column] = Rates.of(civilians=flagged, rogues=caught).utilities(severity)
            advance((run + (row + 1) / len(SEVERITIES)) / runs)
    return make_game(utilities)


def _matched(rogues: Table, civilians: Table) -> NDArray:
    """The rogues' rows, with the civilians' columns."""
    try:
        rows = rogues.select(civilians.features).values
    except InputError as error:
        raise InputError(f"the rogues and the civilians have other columns: {error}") from None
    if rows.shape[1] != (width := civilians.values.shape[1]):
        raise InputError(f"the rogues have {rows.shape[1]} columns, but the civilians have {width}")
    return rows


def _split(owners: NDArray[np.int64], rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Rows to learn from and rows to test on: other emitters in a town, and other times at a small site."""
    rows = rng.permutation(len(owners))[:_MOST_ROWS]
    present = rng.permutation(np.unique(owners[rows]))
    if len(present) * (1 - _HELD_OUT) < SMALL_SITE + 1:
        held_out = np.arange(len(rows)) < _HELD_OUT * len(rows)
    else:
        held_out = np.isin(owners[rows], present[: round(_HELD_OUT * len(present))])
    return rows[~held_out], rows[held_out]


def _pick_rogues(
    civilians: NDArray,
    names: tuple[str, ...] | None,
    rogues: NDArray | None,
    count: int,
    rng: np.random.Generator,
) -> tuple[NDArray, NDArray]:
    """Undisguised rogues, and the targets toward which Eq. 1 moves them."""
    centroid = column_means(civilians)
    if rogues is not None:
        return as_rows(rogues)[np.resize(rng.permutation(len(rogues)), count)], centroid
    borrowed = rng.choice(civilians, count)
    spreads = np.sqrt(column_means((civilians - centroid) ** 2))
    return invent_rogues(
        borrowed, features=feature_columns(civilians, names), spreads=spreads, rng=rng
    ), borrowed
