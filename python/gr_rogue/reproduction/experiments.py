"""Trains every method on every training set, and tests it on clean and on distorted rogues."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from gr_rogue.learning.paper.adversaries import Flagger
from gr_rogue.learning.paper.attack import DIMENSION_SHARES, SEVERITIES, Rates, make_game
from gr_rogue.learning.paper.game import Game, confidence
from gr_rogue.learning.paper.profile import Scaled
from gr_rogue.learning.training import PAPER_GAMMA, PAPER_NU, train_model
from gr_rogue.reproduction.datasets import UNDISTORTED, Dataset
from gr_rogue.reproduction.online_centroid import OnlineCentroid

SELECTED, UNSELECTED, RBF, DEFAULT = "compact projection", "unselected projection", "RBF SVM", "default model"
CENTROID, FOREST, LOF = "online centroid", "Isolation Forest", "LOF"
#: In the paper's figures the full dimension stands for the RBF SVM, and not for a projection.
PROJECTED_SHARES = DIMENSION_SHARES[:-1]


class Trial(NamedTuple):
    """One method on one pair of training and test set."""

    run: int
    method: str
    dimension_share: float
    severity: float
    #: Whether each set is the paper's distorted one (D) at that severity, or the clean one (C).
    train_distorted: bool
    test_distorted: bool
    rates: Rates


class Estimate(NamedTuple):
    """A mean over the runs, and half the width of its 95% confidence interval."""

    mean: float
    error: float

    @classmethod
    def of(cls, runs: NDArray) -> "Estimate":
        return cls(float(runs.mean()), float(confidence(runs)))


@dataclass(frozen=True)
class Results:
    """Every trial on one data set."""

    dataset: Dataset
    trials: list[Trial]

    def by_run(self, measure: str, **conditions: Any) -> NDArray[np.float64]:
        """Each run's mean of one of `Rates` over the matching trials; by default, those under attack."""
        conditions = {"train_distorted": True, "test_distorted": True} | conditions
        runs = defaultdict(list)
        for trial in self.trials:
            if all(getattr(trial, name) == value for name, value in conditions.items()):
                runs[trial.run].append(getattr(trial.rates, measure))
        return np.array([np.mean(values) for values in runs.values()])

    def game(self) -> Game:
        """The game of Fig. 6."""
        utilities = np.empty((self.trials[-1].run + 1, len(SEVERITIES), len(DIMENSION_SHARES), 2))
        for trial in self.trials:
            if trial.method in (SELECTED, RBF) and trial.train_distorted == trial.test_distorted:
                severity = trial.severity if trial.train_distorted else 0.0
                cell = trial.run, SEVERITIES.index(severity), DIMENSION_SHARES.index(trial.dimension_share)
                utilities[cell] = trial.rates.utilities(severity)
        return make_game(utilities)


def run_experiments(
    dataset: Dataset, *, runs: int, rng: np.random.Generator, advance: Callable[[float], None]
) -> Results:
    """Repeat the experiments of the paper's Sections VI and VII."""
    trials = []
    severities = (UNDISTORTED, *dataset.severities)
    for run in range(runs):
        splits = {severity: dataset.split(severity, run) for severity in severities}
        for step, (trained_at, split) in enumerate(splits.items(), 1):
            poisoned = trained_at != UNDISTORTED
            for method, share, flag in _train_all(split.training, rng):
                flagged = flag(split.civilians)
                for tested_at in (UNDISTORTED, trained_at) if poisoned else severities:
                    test = splits[tested_at]
                    civilians = flagged if test.civilians is split.civilians else flag(test.civilians)
                    rates = Rates.of(civilians=civilians, rogues=flag(test.rogues))
                    severity = trained_at if poisoned else tested_at
                    trials.append(
                        Trial(run, method, share, severity, poisoned, tested_at != UNDISTORTED, rates)
                    )
            advance((run + step / len(splits)) / runs)
    return Results(dataset, trials)


def train_ours(training: NDArray, rng: np.random.Generator, **options: Any) -> Flagger:
    """Train one of our profiles with the options of `train_model`."""
    model = train_model(training, seed=rng, **options)
    return lambda rows: model.score(rows) > model.threshold


def train_peer(training: NDArray, detector: Any) -> Flagger:
    """Train a scikit-learn outlier detector on rows that are scaled as for the paper's model."""
    scale = Scaled.fit(training).scale
    detector.fit(scale(training))
    return lambda rows: detector.predict(scale(rows)) == -1


def _train_all(training: NDArray, rng: np.random.Generator) -> Iterator[tuple[str, float, Flagger]]:
    for share in PROJECTED_SHARES:
        yield SELECTED, share, train_ours(training, rng, profile="paper", dimension_share=share)
        yield (
            UNSELECTED,
            share,
            train_ours(training, rng, profile="paper", dimension_share=share, candidates=1),
        )
    yield RBF, 1.0, train_rbf_svm(training)
    yield CENTROID, 1.0, train_peer(rng.permutation(training), OnlineCentroid())
    yield FOREST, 1.0, train_peer(training, IsolationForest(random_state=rng.integers(2**32)))
    yield LOF, 1.0, train_peer(training, LocalOutlierFactor(novelty=True))
    yield DEFAULT, 1.0, train_ours(training, rng)


def train_rbf_svm(training: NDArray) -> Flagger:
    """LIBSVM, as in the paper. It gets the kernel ready made, which on images is many times quicker."""
    scale = Scaled.fit(training).scale
    points = scale(training).astype(np.float64)
    svm = OneClassSVM(kernel="precomputed", nu=PAPER_NU).fit(rbf_kernel(points, gamma=PAPER_GAMMA))
    return lambda rows: svm.predict(rbf_kernel(scale(rows), points, gamma=PAPER_GAMMA)) == -1
