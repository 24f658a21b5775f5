"""The models beside scikit-learn: ``python benchmarks/learning.py [speed|poison|town|adaptive] [SIZE]``.

``speed`` times training, scoring and reading in CPU seconds; at 100,000 rows the peer takes many minutes.
``poison`` prints recall and false alarms on tables, over the rogues' difference and their share.
``town`` prints the same for simulated towns, from observations to alerts.
``adaptive`` prints how much more than its host an attacker who adapts can send.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import logging
import sys
import tempfile
import time
import tracemalloc
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from sklearn.ensemble import IsolationForest
from sklearn.svm import OneClassSVM

from gr_rogue.formats.tables import read_table
from gr_rogue.learning.paper.adversaries import Impostor
from gr_rogue.learning.paper.profile import Scaled
from gr_rogue.learning.projection import draw_projections
from gr_rogue.learning.training import PAPER_GAMMA, PAPER_NU, train_model
from gr_rogue.records import PAPER_FEATURES, Observation
from gr_rogue.reproduction.experiments import train_ours, train_peer
from gr_rogue.reproduction.population import Population
from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.site.export import standings
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import reading

CANDIDATES, DIMENSION, SEED = 100, 44, 7
TOWNS = range(1000, 1040)
POISONS = (0, 0.05, 0.07, 0.1, 0.15, 0.2, 0.25)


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


def measure(train, *, rows=600, factor=2.0, share=0.05, looseness=0.1):
    """For each population: recall, false alarms, and whether the rogues' host outnumbers them."""
    rates = []
    for seed in TOWNS:
        town, planted = Population(seed, looseness=looseness), round(rows * share)
        civilians = town.civilians(rows - planted)
        flag = train(np.vstack([civilians, town.rogues(planted, factor=factor)]), np.random.default_rng(seed))
        recall, false_alarms = flag(town.rogues(100, factor=factor)).mean(), flag(town.civilians(500)).mean()
        rates.append((recall, false_alarms, town.count_hosts(civilians) > planted))
    return np.array(rates)


def outnumbered(rows, share):
    """How often the rogues are at least as many as their host, in more populations than are trained on."""
    planted, others = round(rows * share), map(Population, range(2000, 2400))
    return np.mean([town.count_hosts(town.civilians(rows - planted)) <= planted for town in others])


def cell(rates):
    return "{:.2f} / {:.3f}".format(*rates.mean(axis=0))


def poison(rows):
    def paper(table, rng):
        return train_ours(table, rng, profile="paper")

    def forest(table, rng):
        return train_peer(table, IsolationForest(random_state=0))

    print("| Poison | All | Host is larger | Their number | Host is not | Paper's model | Isolation Forest |")
    for share in POISONS:
        ours, *peers = (measure(train, rows=rows, share=share) for train in (train_ours, paper, forest))
        larger = ours[ours[:, 2] > 0]
        print(
            f"| {share:.0%} | {cell(ours)} | {cell(larger)} | {len(larger)} |",
            f"{outnumbered(rows, share):.0%} |",
            *(f"{cell(it)} |" for it in peers),
            flush=True,
        )
    for factor in (1.25, 1.5, 1.8, 2.7, 4):
        print(f"{factor}-fold at 5%:", cell(measure(train_ours, rows=rows, factor=factor)), flush=True)
    for looseness, factor in ((0.03, 2), (0.2, 2), (0.2, 2.7), (0.3, 2.7)):
        rates = measure(train_ours, rows=rows, looseness=looseness, factor=factor)
        print(f"looseness {looseness}, {factor}-fold at 5%:", cell(rates), flush=True)


def watch_town(civilians, share, host, seed):
    """For each role, whether each of its emitters was held or flagged. The rogues are twins of one kind."""
    scenario = load_scenario("town", seed=seed, civilians=civilians, borrowing_share=0)
    kind = scenario.kinds[host]
    twin = replace(kind, duration_s=2 * kind.duration_s, period_s=float(np.mean(kind.period_s)) / 2)
    planted = round(civilians * share / (1 - share))
    town, truth = Town(replace(scenario, planted_rogues=planted, rogue_kinds=[twin])), {}
    with tempfile.TemporaryDirectory() as site:
        with closing(Hub(site, learn_s=scenario.arrival_s)) as hub:
            for heard in observe(town):
                hub.push(heard.reports)
                pairs = zip(heard.reports, heard.emitters, strict=True)
                truth |= {(it.listener, it.time): name for it, name in pairs if isinstance(it, Observation)}
            hub.flush()
        with reading(site) as store:
            standing, votes = standings(store, store.emitters.carriers()), defaultdict(Counter)
            suspects = {it for it, word in standing.items() if word in ("rogue", "review")}
            suspects |= {alert.emitter for alert in store.alerts.all() if alert.kind != "notice"}
            for it in store.reports.sightings():
                votes[it.emitter][truth[it.listener, it.time]] += 1
    caught = {votes[it].most_common(1)[0][0] for it in suspects if it and votes[it]}
    return [(emitter.role, emitter.name in caught) for emitter in town.emitters]


def towns(civilians):
    logging.disable()
    print("| Poison | Planted | Late | Civilians and newcomers | Hosts that were outnumbered |")
    kinds = load_scenario("town").kinds
    weights = np.array([kind.weight for kind in kinds])
    for share in POISONS:
        hosts = np.flatnonzero(weights / weights.sum() * (1 - share) > share).tolist()
        marks = defaultdict(list)
        for host in np.random.default_rng(round(100 * share)).permutation(hosts)[:3]:
            for role, is_caught in watch_town(civilians, share, host, TOWNS[host] + round(100 * share)):
                marks["civilian" if role == "newcomer" else role].append(is_caught)
        cells = (f"{sum(marks[role])} of {len(marks[role])} |" for role in ("planted", "late", "civilian"))
        print(f"| {share:.0%} |", *cells, f"{len(kinds) - len(hosts)} of {len(kinds)} |", flush=True)


def adaptive(rows):
    learners = {
        "default model": train_ours,
        "paper's model": lambda table, rng: train_ours(table, rng, profile="paper", candidates=CANDIDATES),
        "Isolation Forest": lambda table, rng: train_peer(
            table, IsolationForest(random_state=rng.integers(2**32))
        ),
    }
    print("| Against | Stand-in | Insider | Drift, 3 retrainings | Drift, 10 | False alarms |")
    for name, learn in learners.items():
        gains, false_alarms = [], []
        for seed in TOWNS[:8]:
            town, rng = Population(seed), np.random.default_rng(seed)
            civilians = town.civilians(rows)
            impostor = Impostor.among(civilians, PAPER_FEATURES, rng)

            def train(planted, learn=learn, civilians=civilians, rng=rng):
                return learn(np.vstack([civilians, planted]), rng)

            stand_in, real = train(civilians[:0]), train(civilians[:0])
            drifts = (impostor.drift(train, members=rows // 19, retrainings=count)[0] for count in (3, 10))
            gains.append(
                [it.gain for it in (impostor.mimic(stand_in, real), impostor.mimic(real, real), *drifts)]
            )
            false_alarms.append(real(town.civilians(500)).mean())
        cells = (f"{np.median(it):.1f} ({it.min():.1f} to {it.max():.1f}) |" for it in np.transpose(gains))
        print(f"| {name} |", *cells, f"{np.mean(false_alarms):.3f} |", flush=True)


if __name__ == "__main__":
    part, *sizes = sys.argv[1:] or ["speed"]
    parts = {
        "speed": (speed, [355, 100_000]),
        "poison": (poison, [600]),
        "town": (towns, [200]),
        "adaptive": (adaptive, [600]),
    }
    run, usual = parts[part]
    for size in map(int, sizes or usual):
        run(size)
