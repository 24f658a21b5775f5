"""The models beside scikit-learn: ``python benchmarks/learning.py [speed|poison] [ROWS]``.

``speed`` times training, scoring and reading in CPU seconds; at 100,000 rows the peer takes many minutes.
``poison`` prints recall and false alarms over the rogues' difference and their share of the baseline.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.svm import OneClassSVM

from gr_rogue.formats.tables import read_table
from gr_rogue.learning.descriptions import Scaled
from gr_rogue.learning.projection import draw_projections
from gr_rogue.learning.training import PAPER_GAMMA, PAPER_NU, train_model
from gr_rogue.reproduction.experiments import train_ours, train_peer
from gr_rogue.reproduction.population import Population

CANDIDATES, DIMENSION, SEED = 100, 44, 7
TOWNS = range(1000, 1012)


def timed(function, repeats=1):
    """The result, and the CPU seconds of one call."""
    start = time.process_time()
    for _ in range(repeats):
        result = function()
    return result, (time.process_time() - start) / repeats


def train_plainly(rows):
    """Algorithm 1 in NumPy over the same candidates as ours, then scikit-learn's SVM."""
    scale = Scaled.fit(rows).scale
    points = scale(rows).astype(float)
    rng = np.random.default_rng(SEED)

    def project(points, candidate):
        return np.sqrt(2 / DIMENSION) * np.cos(points @ candidate.directions + candidate.phases)

    def compactness(candidate):
        features = project(points, candidate)
        centroid = features.mean(axis=0)
        return np.linalg.norm(centroid) / np.linalg.norm(features - centroid, axis=1).mean()

    candidates = draw_projections(CANDIDATES, columns=111, dimension=DIMENSION, gamma=PAPER_GAMMA, rng=rng)
    best = max(candidates, key=compactness)
    svm = OneClassSVM(kernel="linear", nu=PAPER_NU).fit(project(points, best))
    return lambda rows: svm.predict(project(scale(rows), best)) == -1


def compare(label, ours, peer, note=""):
    print(f"{label:<38} {ours:10.3g} s   peer {peer:10.3g} s   {peer / ours:7.1f}x   {note}", flush=True)


def peak_mb(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def speed(count):
    town = Population(SEED)
    rows, unseen = town.civilians(count), town.civilians(5000)

    def train_paper():
        return train_model(rows, profile="paper", candidates=CANDIDATES, seed=SEED)

    train_model(rows[:100]).score(unseen)
    memory = peak_mb(train_paper) + rows.nbytes / 1e6
    (paper, ours), (flag, peer) = timed(train_paper), timed(lambda: train_plainly(rows))
    same = np.mean((paper.score(unseen) > paper.threshold) == flag(unseen))
    compare(f"train the paper's model, {count} rows", ours, peer, f"{same:.2%} the same, {memory:.0f} MB")
    default, ours = timed(lambda: train_model(rows, seed=SEED))
    memory = peak_mb(lambda: train_model(rows, seed=SEED)) + rows.nbytes / 1e6
    compare(f"train the default model, {count} rows", ours, peer, f"{memory:.0f} MB")
    for label, batch, repeats in (("one row", unseen[:1], 1000), ("5,000 rows", unseen, 1)):
        peer = timed(lambda batch=batch: flag(batch), repeats)[1]
        for name, model in (("paper's", paper), ("default", default)):
            compare(
                f"score {label}, {name} model", timed(lambda m=model, b=batch: m.score(b), repeats)[1], peer
            )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        np.savetxt(path, rows, delimiter=",", fmt="%.17g")
        read_table(path)
        peer = timed(lambda: np.loadtxt(path, delimiter=","))[1]
        compare("read CSV (peer: numpy.loadtxt)", timed(lambda: read_table(path))[1], peer)


def measure(train, *, rows=600, factor=2.7, share=0.05, looseness=0.1):
    rates = []
    for seed in TOWNS:
        town, planted = Population(seed, looseness=looseness), round(rows * share)
        table = np.vstack([town.civilians(rows - planted), town.rogues(planted, factor=factor)])
        flag = train(table, np.random.default_rng(seed))
        rates.append((flag(town.rogues(100, factor=factor)).mean(), flag(town.civilians(500)).mean()))
    return "{:.2f} / {:.3f}".format(*np.mean(rates, axis=0))


def poison(rows):
    factors = (1.25, 1.5, 1.8, 2.7, 4)
    print("| Poison |", " | ".join(f"{factor}-fold" for factor in factors), "|")
    for share in (0, 0.02, 0.05, 0.07, 0.1):
        cells = (measure(train_ours, rows=rows, factor=factor, share=share) for factor in factors)
        print(f"| {share:.0%} |", " | ".join(cells), "|", flush=True)
    for looseness in (0.03, 0.2, 0.3):
        print(f"looseness {looseness}:", measure(train_ours, rows=rows, looseness=looseness))
    print("paper's model:", measure(lambda table, rng: train_ours(table, rng, profile="paper"), rows=rows))
    forest = IsolationForest(random_state=0)
    print("Isolation Forest:", measure(lambda table, rng: train_peer(table, forest), rows=rows))


if __name__ == "__main__":
    part, *sizes = sys.argv[1:] or ["speed"]
    run, usual = {"speed": (speed, [355, 100_000]), "poison": (poison, [600])}[part]
    for size in map(int, sizes or usual):
        run(size)
