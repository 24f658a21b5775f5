"""The paper's attack (Eq. 1), its measures, and the payoffs that they give (Eq. 4 and 5)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.columns import WIDE
from gr_rogue.formats.tables import Table
from gr_rogue.learning.families.crowds import LEAST_CROWD
from gr_rogue.learning.families.habits import feature_columns
from gr_rogue.learning.model import as_rows
from gr_rogue.learning.paper.adversaries import Flagger, Haul, Impostor, Trainer, change_habits
from gr_rogue.learning.paper.game import Game
from gr_rogue.learning.statistics import column_means
from gr_rogue.learning.training import train_model
from gr_rogue.processes import mapping_in_processes

#: The actions of Eq. 4. There a severity of 0 means no attack, although in Eq. 1 it is full mimicry.
SEVERITIES = (0.0, 0.3, 0.4, 0.5)
DIMENSION_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
#: What each profile's learner chooses, and among which values. The default hardly feels its dimension.
LEARNER_ACTIONS = {
    "paper": ("dimension_share", DIMENSION_SHARES),
    "default": ("false_alarm_rate", (0.0002, 0.002, 0.02)),
}
#: The adversary's further actions against the default profile, on feature rows.
STAND_IN, DRIFT = "stand-in", "drift"
#: No action, but a measure of what the secret is worth: the stand-in is the real model.
INSIDER = "insider"
RETRAININGS = 3
#: Rogues as a share of the training set and of the test set.
POISON_SHARE, TEST_SHARE = 0.05, 0.2
HABIT_FACTOR = 2.7

_HELD_OUT = 0.25
_LEAST_ROWS, _MOST_ROWS = 10, 1000
#: A process takes about as long to start as a small run does to play.
_RUNS_WORTH_A_PROCESS = 2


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
    return change_habits(borrowed, features, bursts, gaps)


def make_game(runs: NDArray[np.float64], shares: tuple[float, ...] = DIMENSION_SHARES) -> Game:
    """The game of Eq. 4, from utilities of shape (runs, adversary's actions, learner's `shares`, 2)."""
    adversary = [*(f"{severity:g}" for severity in SEVERITIES), STAND_IN, DRIFT][: runs.shape[1]]
    return Game(adversary, [f"{100 * share:g}%" for share in shares], runs.transpose(0, 3, 1, 2))


class Outcome(NamedTuple):
    """A game that was played out on a table."""

    game: Game
    #: For each attacker who adapts and each of the learner's actions, the median `Haul.gain`.
    gains: dict[str, dict[str, float]]


def attack_table(
    table: Table,
    *,
    rogues: Table | None = None,
    profile: str,
    runs: int,
    rng: np.random.Generator,
    advance: Callable[[float], None] = lambda share: None,
    in_processes: bool = False,
) -> Outcome:
    """Build the game by poisoning part of a table of civilians, and testing on the rest.

    Given `rogues`, the attack moves them toward the civilians' centroid, as in the paper. Otherwise it
    invents them, and moves each back toward the civilian whose radio it borrowed. The runs may be
    shared among the cores `in_processes`.
    """
    rows = as_rows(table.values)
    if len(rows) < _LEAST_ROWS:
        raise InputError(f"the game needs at least {_LEAST_ROWS} rows, got {len(rows)}")
    given = _matched(rogues, table) if rogues else None
    owners = np.unique(table.emitters, return_inverse=True)[1] if table.emitters else np.arange(len(rows))
    of_radio = feature_columns(rows, table.features) if profile == "default" else ()

    def draw(rng: np.random.Generator) -> _Run:
        learned, held_out = _split(owners, rng)
        planted = count_beside(len(set(owners[learned])), POISON_SHARE)
        count = planted + count_beside(len(held_out), TEST_SHARE)
        return _Run(
            profile,
            table.features,
            of_radio,
            rows[learned],
            owners[learned],
            rows[held_out],
            *_pick_rogues(rows[learned], table.features, given, count, rng),
            planted,
            rng,
        )

    # Each run has a generator of its own, so that the result is the same on any number of cores.
    drawn = map(draw, map(np.random.default_rng, rng.integers(2**63, size=runs)))
    utilities, gains = [], []
    # One model of a wide table may take most of the memory.
    processes = runs // _RUNS_WORTH_A_PROCESS if in_processes and rows.shape[1] < WIDE else 1
    with mapping_in_processes(most=processes) as spread:
        for its_utilities, its_gains in spread(_play, drawn):
            utilities.append(its_utilities)
            gains.append(its_gains)
            advance(len(utilities) / runs)
    game = make_game(np.array(utilities), LEARNER_ACTIONS[profile][1])
    medians = {name: np.median([it[name] for it in gains], axis=0).round(2).tolist() for name in gains[0]}
    return Outcome(
        game, {name: dict(zip(game.learner_actions, it, strict=True)) for name, it in medians.items()}
    )


class _Run(NamedTuple):
    """All that one run is played with."""

    profile: str
    features: tuple[str, ...] | None
    #: Our names for the features, if attackers can adapt to them.
    of_radio: tuple[str, ...]
    civilians: NDArray
    owners: NDArray
    tested: NDArray
    anomalies: NDArray
    targets: NDArray
    #: So many of the anomalies poison the training, and the rest are tested.
    planted: int
    rng: np.random.Generator


def _play(run: _Run) -> tuple[NDArray[np.float64], dict[str, list[float]]]:
    """The utilities of each pair of actions, and the gains of each attacker who adapts."""
    option, shares = LEARNER_ACTIONS[run.profile]
    impostor = Impostor.among(run.civilians, run.of_radio, run.rng) if run.of_radio else None
    utilities = np.empty((len(SEVERITIES) + 2 * bool(impostor), len(shares), 2))
    gains: dict[str, list[float]] = {}
    for column, share in enumerate(shares):
        options = {"features": run.features, "profile": run.profile, "seed": run.rng, option: share}
        train = _trainer(run.civilians, run.owners, **options)
        unpoisoned = train(run.anomalies[:0])
        for row, severity in enumerate(SEVERITIES):
            disguised = distort(run.anomalies, run.targets, severity=severity or 1)
            flag = train(disguised[: run.planted]) if severity else unpoisoned
            rates = Rates.of(civilians=flag(run.tested), rogues=flag(disguised[run.planted :]))
            utilities[row, column] = rates.utilities(severity)
        hauls = _adapt(impostor, train, unpoisoned, run.planted) if impostor else []
        for row, (name, haul, flag) in enumerate(hauls, len(SEVERITIES)):
            gains.setdefault(name, []).append(haul.gain)
            if name != INSIDER:
                utilities[row, column] = _utilities(haul, flag(run.tested))
    return utilities, gains


def _trainer(civilians: NDArray, owners: NDArray, **options: Any) -> Trainer:
    def train(poison: NDArray) -> Flagger:
        emitters = np.append(owners, -1 - np.arange(len(poison)))
        model = train_model(np.vstack([civilians, poison]), emitters=emitters, **options)
        return lambda rows: model.score(rows) > model.threshold

    return train


def _adapt(
    impostor: Impostor, train: Trainer, real: Flagger, members: int
) -> list[tuple[str, Haul, Flagger]]:
    """What each attacker who adapts gets away with, and the model that it then faces."""
    stand_in = train(impostor.covers[:0])
    return [
        (STAND_IN, impostor.mimic(stand_in, real), real),
        (DRIFT, *impostor.drift(train, members=members, retrainings=RETRAININGS)),
        (INSIDER, impostor.mimic(real, real), real),
    ]


def _utilities(haul: Haul, civilians: NDArray[np.bool_]) -> tuple[float, float]:
    """Eq. 5, where a rogue counts as missed as far as it gains what an undisguised one would."""
    missed = min(math.log(haul.gain) / math.log(HABIT_FACTOR**2), 1)
    passed = np.count_nonzero(~civilians)
    return 1 + missed, 2 * passed / (
        passed + len(civilians) + missed * count_beside(len(civilians), TEST_SHARE)
    )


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
    if len(present) * (1 - _HELD_OUT) < 5 * LEAST_CROWD:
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
