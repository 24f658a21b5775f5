"""One page that sets the paper's figures beside ours, with the pictures and every trial."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gr_rogue.files import write_atomically
from gr_rogue.formats.tables import write_csv
from gr_rogue.learning.paper.attack import Rates
from gr_rogue.learning.training import PAPER_DIMENSION_SHARE
from gr_rogue.reproduction import figures
from gr_rogue.reproduction.datasets import AUTHORS, IMAGE_SETS, RADIO_SEVERITIES, UNDISTORTED
from gr_rogue.reproduction.experiments import (
    CENTROID,
    DEFAULT,
    FOREST,
    LOF,
    PROJECTED_SHARES,
    RBF,
    SELECTED,
    UNSELECTED,
    Estimate,
    Results,
    Trial,
)

# What Weerasinghe and others report. Fig. 6's (adversary's utility, f-score) at 40% and at 100%, by severity:
_FIG_6 = {
    SELECTED: ((0.85, 0.974), (1.25, 0.935), (1.15, 0.933)),
    RBF: ((1.35, 0.896), (1.25, 0.901), (1.75, 0.844)),
}
# And Section VIII's gain in detecting distorted anomalies:
_GAINS = {"MNIST": 0.1926, "CIFAR-10": 0.2325, "SVHN": 0.0725}

_METHODS = {
    SELECTED: PAPER_DIMENSION_SHARE, UNSELECTED: PAPER_DIMENSION_SHARE, RBF: 1.0, CENTROID: 1.0,
    FOREST: 1.0, LOF: 1.0, DEFAULT: 1.0,
}  # fmt: skip
#: A figure reproduces if the paper's is this near our mean, and fails if it is further from our interval.
_NEAR = 0.02


def write_report(folder: Path, everything: Sequence[Results], rng: np.random.Generator) -> Path:
    """Write ``report.md``, ``trials.csv`` and the figures into `folder`, and return the page's path."""
    digits = [results.dataset for results in everything if results.dataset.title == IMAGE_SETS["mnist"].title]
    games = [results for results in everything if results.dataset.is_radio]
    pictures = {
        2: figures.draw_distorted_digit(digits[0]) if digits else None,
        3: figures.draw_toy_problem(rng),
        5: figures.draw_f_scores(everything),
        6: figures.draw_games(games) if games else None,
        7: figures.draw_misses(everything),
    }
    runs = everything[0].trials[-1].run + 1
    lines = [
        "# The paper, reproduced\n",
        f"Means of {runs} runs, ± half the 95% confidence interval.\n",
        "## The paper's figures and ours\n",
        *_table(
            ("Data", "Figure", "Paper", "Ours", "Reproduces"),
            [row for each in everything for row in _claims(each, rng)],
        ),
        "## Every method\n",
        "Rogue recall / false alarms / the paper's f-score, which takes civilians as the positive class.",
        "Both the training set and the test set are attacked. Projections are to 40% of the columns.\n",
        *(line for results in everything for line in _comparison(results)),
        "## Figures\n",
    ]
    for number, picture in pictures.items():
        if picture is not None:
            with write_atomically(folder / f"fig{number}.png", "wb") as file:
                picture.savefig(file, format="png", dpi=100)
            lines.append(f"Fig. {number}\n\n![Fig. {number}](fig{number}.png)\n")
    with write_atomically(folder / "trials.csv") as file:
        rows = (
            (each.dataset.title, *trial[:-1], *trial.rates) for each in everything for trial in each.trials
        )
        write_csv(file, ("data", *Trial._fields[:-1], *Rates._fields), rows)
    with write_atomically(folder / "report.md") as file:
        file.write("\n".join(lines))
    return folder / "report.md"


def _claims(results: Results, rng: np.random.Generator) -> Iterator[tuple[str, ...]]:
    """Each thing that the paper says of this data set, held against the trials."""
    title, by_run = results.dataset.title, results.by_run

    def equals(name: str, printed: float, runs: NDArray) -> tuple[str, ...]:
        ours = Estimate.of(runs)
        miss = abs(ours.mean - printed)
        verdict = "not settled" if _NEAR < miss <= ours.error + _NEAR else _yes(miss <= _NEAR)
        return title, name, f"{printed:.3f}", _spell(ours), verdict

    def is_positive(name: str, runs: NDArray) -> tuple[str, ...]:
        ours = Estimate.of(runs)
        verdict = "not settled" if abs(ours.mean) < ours.error else _yes(ours.mean > 0)
        return title, name, "above 0", _spell(ours), verdict

    if title == AUTHORS:
        for method, cells in _FIG_6.items():
            share = _METHODS[method]
            for severity, (utility, f_score) in zip(RADIO_SEVERITIES, cells, strict=True):
                name = f"Fig. 6, {share:.0%}, s = {severity}"
                cell = {"method": method, "dimension_share": share, "severity": severity}
                yield equals(f"{name}: recall", 2 - utility - severity / 2, by_run("recall", **cell))
                yield equals(f"{name}: f-score", f_score, by_run("f_score", **cell))
    if results.dataset.is_radio:
        solution = results.game().solve(rng)
        found = [(list(each["adversary"]), list(each["learner"])) for each in solution["equilibria"]]
        spelled = "; ".join(f"({' or '.join(rows)}, {' or '.join(columns)})" for rows, columns in found)
        ours = f"{spelled}; the choice survives {solution['choice']['survival']:.0%} of resamplings"
        yield title, "Fig. 6: equilibrium", "(0.4, 40%)", ours, _yes(found == [(["0.4"], ["40%"])])
    if title in _GAINS:
        best = max(
            (by_run("recall", method=SELECTED, dimension_share=share) for share in PROJECTED_SHARES),
            key=np.mean,
        )
        yield equals(
            "Recall gained over the RBF SVM, at the best dimension",
            _GAINS[title],
            best - by_run("recall", method=RBF),
        )
    yield is_positive(
        "Recall gained by choosing for compactness",
        by_run("recall", method=SELECTED) - by_run("recall", method=UNSELECTED),
    )
    clean = by_run("f_score", method=SELECTED, train_distorted=False)
    yield is_positive("F-score lost to poison", clean - by_run("f_score", method=SELECTED))
    yield equals("Online centroid: recall", 0.0, by_run("recall", method=CENTROID))


def _comparison(results: Results) -> Iterator[str]:
    def cell(method: str, severity: float) -> str:
        attacked = severity != UNDISTORTED
        conditions = {"method": method, "dimension_share": _METHODS[method], "severity": severity}
        recall, false_alarms, f_score = (
            Estimate.of(
                results.by_run(measure, train_distorted=attacked, test_distorted=attacked, **conditions)
            )
            for measure in Rates._fields
        )
        return f"{_spell(recall, 2)} / {false_alarms.mean:.3f} / {f_score.mean:.3f}"

    severities = results.dataset.severities
    yield from _table(
        (results.dataset.title, *(f"s = {severity}" for severity in severities), "undistorted"),
        [
            (method, *(cell(method, severity) for severity in (*severities, UNDISTORTED)))
            for method in _METHODS
        ],
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [*(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), ""]


def _spell(estimate: Estimate, digits: int = 3) -> str:
    return f"{estimate.mean:.{digits}f} ±{estimate.error:.{digits}f}"


def _yes(holds: bool) -> str:
    return "yes" if holds else "**no**"
