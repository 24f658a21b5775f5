"""The paper's Figs. 2, 3, 5, 6 and 7, drawn from our results."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gr_rogue.learning.paper.attack import DIMENSION_SHARES, POISON_SHARE, count_beside, distort
from gr_rogue.learning.paper.equilibria import nash_equilibria
from gr_rogue.learning.paper.game import confidence
from gr_rogue.learning.svm import fit_one_class_svm
from gr_rogue.learning.training import PAPER_NU
from gr_rogue.reproduction.datasets import UNDISTORTED, Dataset
from gr_rogue.reproduction.experiments import DEFAULT, RBF, SELECTED, UNSELECTED, Estimate, Results

_BLUE, _RED, _GREEN, _ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"


def draw_distorted_digit(digits: Dataset) -> Figure:
    """Fig. 2: one anomaly, moved toward the normal class by Eq. 1."""
    severities = (0.0, 0.2, 0.4, 0.6, 0.8, UNDISTORTED)
    figure, panels = _panels(len(severities), columns=len(severities), size=(1.4, 1.7))
    for panel, severity in zip(panels, severities, strict=True):
        pixels = digits.split(severity, 0).rogues[0]
        panel.imshow(pixels.reshape(math.isqrt(pixels.size), -1), cmap="gray_r")
        panel.set(title=f"s = {severity:g}", xticks=[], yticks=[])
    return figure


def draw_toy_problem(rng: np.random.Generator) -> Figure:
    """Fig. 3: poison pulls the hyperplane toward the origin, the further the more severe it is."""
    normal = rng.normal(0.7, 0.06, (190, 2))
    anomalies = rng.normal(0.1, 0.06, (count_beside(len(normal), POISON_SHARE), 2))
    figure, panels = _panels(4, columns=4, size=(2.6, 2.8))
    for panel, severity in zip(panels, (None, 0.3, 0.5, 0.7), strict=True):
        poison = (
            anomalies[:0] if severity is None else distort(anomalies, normal.mean(axis=0), severity=severity)
        )
        # The hyperplane rests on the lowest ν of the rows, so it follows the poison only if ν is smaller.
        weights, offset = fit_one_class_svm(np.vstack([normal, poison]), nu=PAPER_NU / 4)
        panel.scatter(normal[:, 0], normal[:, 1], s=14, facecolors="none", edgecolors=_BLUE)
        panel.scatter(poison[:, 0], poison[:, 1], s=20, marker="x", color=_RED)
        panel.axline((0, offset / weights[1]), (offset / weights[0], 0), color="black")
        panel.set(title="no attack" if severity is None else f"s = {severity:g}", xlim=(0, 1), ylim=(0, 1))
    return figure


def draw_f_scores(everything: Sequence[Results]) -> Figure:
    """Fig. 5: the f-score against the dimension, for clean (C) and distorted (D) sets."""
    figure, panels = _panels(len(everything))
    pairs = [(False, False, _BLUE), (False, True, _GREEN), (True, False, _ORANGE), (True, True, _RED)]
    for panel, results in zip(panels, everything, strict=True):
        for train, test, color in pairs:
            label = f"train {'CD'[train]}, test {'CD'[test]}"
            _plot(
                panel,
                _by_dimension(results, "f_score", SELECTED, train_distorted=train, test_distorted=test),
                label,
                color,
            )
        panel.set(title=results.dataset.title, ylabel="f-score (civilians positive)")
    return _with_legend(figure)


def draw_misses(everything: Sequence[Results]) -> Figure:
    """Fig. 7: the share of distorted rogues that a poisoned model misses."""
    figure, panels = _panels(len(everything))
    for panel, results in zip(panels, everything, strict=True):
        for method, color in ((SELECTED, _BLUE), (UNSELECTED, _RED)):
            _plot(panel, [1 - runs for runs in _by_dimension(results, "recall", method)], method, color)
        panel.axhline(
            1 - results.by_run("recall", method=DEFAULT).mean(), color=_GREEN, linestyle="--", label=DEFAULT
        )
        panel.set(title=results.dataset.title, ylabel="false negative rate", ylim=(-0.05, 1.05))
    return _with_legend(figure)


def draw_games(everything: Sequence[Results]) -> Figure:
    """Fig. 6: the adversary's utility above the learner's, with the equilibria's cells framed."""
    figure, panels = _panels(len(everything), size=(6.2, 3.6))
    for panel, results in zip(panels, everything, strict=True):
        game = results.game()
        means, errors = game.runs.mean(axis=0), confidence(game.runs)
        panel.imshow(means[1], cmap="Blues", alpha=0.4, aspect="auto")
        for row, column in np.ndindex(means[0].shape):
            lines = (
                f"{means[player, row, column]:.3f} ±{errors[player, row, column]:.3f}" for player in (0, 1)
            )
            panel.text(column, row, "\n".join(lines), ha="center", va="center", fontsize=8)
        for adversary, learner in nash_equilibria(*means):
            for row, column in np.argwhere(np.outer(adversary, learner)):
                panel.add_patch(
                    Rectangle((column - 0.48, row - 0.48), 0.96, 0.96, fill=False, color=_RED, linewidth=2)
                )
        panel.set_xticks(range(len(game.learner_actions)), game.learner_actions)
        panel.set_yticks(range(len(game.adversary_actions)), game.adversary_actions)
        panel.set(title=results.dataset.title, xlabel="dimension", ylabel="severity")
    return figure


def _panels(
    count: int, *, columns: int = 2, size: tuple[float, float] = (4.6, 3.2)
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _by_dimension(results: Results, measure: str, method: str, **conditions: Any) -> list[np.ndarray]:
    return [
        results.by_run(measure, method=RBF if share == 1 else method, dimension_share=share, **conditions)
        for share in DIMENSION_SHARES
    ]


def _plot(panel: Axes, by_dimension: list[np.ndarray], label: str, color: str) -> None:
    means, errors = zip(*map(Estimate.of, by_dimension), strict=True)
    panel.errorbar(
        DIMENSION_SHARES, means, errors, label=label, color=color, marker="o", markersize=4, capsize=3
    )
    panel.set_xticks(DIMENSION_SHARES, [f"{share:.0%}" if share < 1 else "RBF" for share in DIMENSION_SHARES])
    panel.set_xlabel("dimension")
    panel.grid(alpha=0.2)


def _with_legend(figure: Figure) -> Figure:
    figure.axes[0].legend(fontsize=8)
    return figure
