"""The paper's game between the adversary, who poisons, and the learner, who chooses a dimension."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.delimited import DelimitedText
from gr_rogue.learning.paper import equilibria
from gr_rogue.learning.paper.equilibria import Strategy

PAYOFF_COLUMNS = ("adversary", "learner", "adversary_utility", "learner_utility")
_RESAMPLES = 200


@dataclass(frozen=True)
class Game:
    """The two players' actions, and their utilities in one or more runs."""

    adversary_actions: list[str]
    learner_actions: list[str]
    #: Of shape (runs, 2, adversary's actions, learner's actions); the adversary's utilities come first.
    runs: NDArray[np.float64]

    @classmethod
    def read(cls, path: Path | str) -> "Game":
        """Read a table of `PAYOFF_COLUMNS`. If every pair of actions occurs n times, those are n runs."""
        text = DelimitedText(path)
        header = text.header or (list(PAYOFF_COLUMNS) if text.width == len(PAYOFF_COLUMNS) else [])
        if not set(PAYOFF_COLUMNS) <= set(header):
            raise InputError(f"{path} needs the columns {', '.join(PAYOFF_COLUMNS)}")
        columns = [header.index(name) for name in PAYOFF_COLUMNS]
        spellings: tuple[dict[str, str], ...] = ({}, {})
        cells = defaultdict(list)
        for line, utilities, *named in (
            row
            for rows in text.read(columns[2:], columns[:2])
            for row in zip(rows.lines, rows.numbers, *rows.texts, strict=True)
        ):
            actions = [action.replace(text.decimal_mark, ".") for action in named]
            if not (all(actions) and (np.abs(utilities) < 1e100).all()):
                raise InputError(f"{path}, line {line}: a row needs two actions and two utilities")
            pair = (
                known.setdefault(action.lower(), action)
                for known, action in zip(spellings, actions, strict=True)
            )
            cells[tuple(pair)].append(utilities)
        adversary, learner = (list(known.values()) for known in spellings)
        usual = int(np.median([len(runs) for runs in cells.values()]))
        for one, other in ((one, other) for one in adversary for other in learner):
            if (count := len(cells[one, other])) != usual:
                raise InputError(
                    f"{path} has {count} rows for {one} against {other}, but {usual} for other pairs"
                )
        runs = np.array([[cells[one, other] for other in learner] for one in adversary])
        return cls(adversary, learner, runs.transpose(2, 3, 0, 1))

    def choice(self) -> Strategy:
        """The learner's strategy in the equilibrium that pays it most; of equals, the latest actions."""
        adversary, learner = self.runs.mean(axis=0)
        found = equilibria.nash_equilibria(adversary, learner)
        return max(found, key=lambda pair: (round(pair[0] @ learner @ pair[1], 9), *pair[1][::-1]))[1]

    def survival(self, rng: np.random.Generator) -> float | None:
        """How often the choice's likeliest action stays so when the runs are resampled. None for one run."""
        if len(self.runs) == 1:
            return None
        action = self.choice().argmax()
        games = (
            Game(self.adversary_actions, self.learner_actions, runs)
            for runs in rng.choice(self.runs, (_RESAMPLES, len(self.runs)))
        )
        return float(np.mean([game.choice().argmax() == action for game in games]))

    def solve(self, rng: np.random.Generator) -> dict[str, Any]:
        """The payoffs and every solution, as ``game --json`` prints them."""
        adversary, learner = self.runs.mean(axis=0)
        found = equilibria.nash_equilibria(adversary, learner)
        rows, columns = np.eye(len(self.adversary_actions)), np.eye(len(self.learner_actions))
        first_row, reply_column = equilibria.stackelberg(adversary, learner)
        first_column, reply_row = equilibria.stackelberg(learner.T, adversary.T)
        safe_row, safe_column = equilibria.maximin(adversary), equilibria.maximin(learner.T)
        return {
            "equilibria": [self._outcome(*pair) for pair in found],
            "degenerate": equilibria.is_degenerate(adversary, learner),
            "families": equilibria.families(found),
            "stackelberg": {
                "adversary_leads": self._outcome(rows[first_row], columns[reply_column]),
                "learner_leads": self._outcome(rows[reply_row], columns[first_column]),
            },
            "maximin": self._outcome(safe_row, safe_column)
            | {
                "adversary_utility": _tidy((safe_row @ adversary).min()),
                "learner_utility": _tidy((learner @ safe_column).min()),
            },
            "choice": {
                "learner": _named(self.learner_actions, self.choice()),
                "survival": self.survival(rng),
            },
            "runs": len(self.runs),
            "payoffs": self._payoffs(),
        }

    def _outcome(self, row: Strategy, column: Strategy) -> dict[str, Any]:
        adversary, learner = row @ self.runs.mean(axis=0) @ column
        named = _named(self.adversary_actions, row), _named(self.learner_actions, column)
        return dict(zip(PAYOFF_COLUMNS, (*named, _tidy(adversary), _tidy(learner)), strict=True))

    def _payoffs(self) -> list[dict[str, Any]]:
        payoffs = []
        for row, column in np.ndindex(self.runs.shape[2:]):
            payoff: dict[str, Any] = {
                "adversary": self.adversary_actions[row],
                "learner": self.learner_actions[column],
            }
            for player, runs in zip(("adversary", "learner"), self.runs[:, :, row, column].T, strict=True):
                payoff[f"{player}_utility"] = _tidy(runs.mean())
                payoff[f"{player}_error"] = _tidy(confidence(runs)) if len(runs) > 1 else None
            payoffs.append(payoff)
        return payoffs


def confidence(runs: NDArray) -> NDArray[np.float64]:
    """Half the width of the 95% confidence interval of the mean along the first axis, by Student's t."""
    from scipy.special import stdtrit

    return stdtrit(len(runs) - 1, 0.975) * runs.std(axis=0, ddof=1) / np.sqrt(len(runs))


def _named(actions: list[str], strategy: Strategy) -> dict[str, float]:
    return {action: _tidy(share) for action, share in zip(actions, strategy, strict=True) if share > 0}


def _tidy(value: Any) -> float:
    return float(f"{value:.12g}")
