"""The hub on logs, beside HDBSCAN: python benchmarks/hub.py [CASE...] [--seed N]

The hub is the command, with its start-up, its store and its training. HDBSCAN runs offline on the
same town and is handed what the hub has to find out: which observations are one burst, which are
false, and each listener's errors. Only its clustering is timed.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.simulation.output import write_logs

PROGRAM = [sys.executable, str(Path(__file__).resolve().parents[1] / "apps" / "gr-rogue")]
CIVILIANS_ONLY = {"planted_rogues": 0, "newcomers": 0, "late_rogues": 0, "arrival_s": 0}
ERRORS = {"frequency_error_ppm": 100, "clock_error_s": 1}
CASES = {
    "town": {},
    "moving": {"moving_share": 1},
    "one-listener": {"civilians": 20, "listeners": 1, "side_m": 300},
    "2000-emitters": {"civilians": 2000, "duration_s": "1h"},
    "30-hours": {"duration_s": "30h"},
}
# Beyond this many observations, HDBSCAN takes many minutes.
MOST_SCORED = 500_000


def make_town(case, seed):
    return Town(load_scenario("town", seed=seed, **CIVILIANS_ONLY, **ERRORS, **CASES[case]))


def run(*words):
    """Run a command, and return its CPU seconds and its peak memory in MB."""
    process = subprocess.Popen(
        [*PROGRAM, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"gr-rogue {words[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def prepare(case, seed, folder):
    logs = write_logs(make_town(case, seed), folder)
    return logs, sum(b'"carrier_hz"' in line for log in logs for line in log.open("rb"))


def perfect_transmissions(town, observations, emitters):
    """Return a row of features for each true transmission, and the transmission of each observation."""
    numbers = {listener.name: number for number, listener in enumerate(town.listeners)}
    listener = np.array([numbers[it.listener] for it in observations])
    fields = ("time", "carrier_hz", "power_db", "bandwidth_hz")
    times, carriers_hz, powers_db, widths_hz = np.array(
        [[getattr(it, field) for field in fields] for it in observations], float
    ).T
    times -= town.listener_column("clock_error_s")[listener]
    carriers_hz /= 1 + 1e-6 * town.listener_column("frequency_error_ppm")[listener]
    order = np.lexsort((times, emitters))
    is_first = (np.diff(times[order], prepend=0) > 0.5) | (np.diff(emitters[order], prepend=-1) != 0)
    owner = np.empty(len(order), int)
    owner[order] = np.cumsum(is_first) - 1

    def mean(values):
        return np.bincount(owner, values) / np.bincount(owner)

    floor_db = np.percentile(powers_db, 2)
    pattern = np.full((owner.max() + 1, len(numbers)), floor_db)
    pattern[owner, listener] = np.maximum(powers_db, floor_db)
    # Each feature is scaled to about its noise. Symbol rates are left out, as HDBSCAN cannot take nulls.
    return np.column_stack([mean(carriers_hz) / 200, mean(np.log(widths_hz)) / 0.1, pattern / 3]), owner


def score(case, seed, table):
    """Return the adjusted Rand indices of the hub and HDBSCAN, the latter's CPU seconds, and counts."""
    from sklearn.cluster import HDBSCAN
    from sklearn.metrics import adjusted_rand_score

    town = make_town(case, seed)
    pairs = [
        pair for heard in observe(town) for pair in zip(heard.reports, heard.emitters, strict=True) if pair[1]
    ]
    observations, names = zip(*pairs, strict=True)
    truth = np.unique(names, return_inverse=True)[1]
    with table.open(encoding="utf-8-sig", newline="") as file:
        found = {
            (it["listener"], float(it["time"]), float(it["carrier_hz"])): it["emitter"]
            for it in csv.DictReader(file)
        }
    ours = adjusted_rand_score(truth, [found[it.listener, it.time, it.carrier_hz] for it in observations])
    features, owner = perfect_transmissions(town, observations, truth)
    started = time.process_time()
    labels = HDBSCAN(min_cluster_size=15, min_samples=5, copy=False).fit_predict(features)
    seconds = time.process_time() - started
    # What it calls noise would count as one more emitter, so that goes to the nearest cluster.
    noise = labels < 0
    if noise.any():
        labels[noise] = labels[~noise][KDTree(features[~noise]).query(features[noise])[1]]
    return (
        ours,
        len(set(found.values()) - {""}),
        truth.max() + 1,
        adjusted_rand_score(truth, labels[owner]),
        seconds,
    )


def measure(case, seed, folder):
    # A child's peak memory starts from its parent's, so all heavy work is done in a process apart.
    with ProcessPoolExecutor(1) as helper:
        logs, count = helper.submit(prepare, case, seed, folder / "logs").result()
        seconds, memory_mb = run("hub", *logs, "--site", folder / "site", "--learn", "50m")
        print(
            f"{case}: {count:,} observations, {count / seconds:,.0f} per CPU second, {memory_mb:.0f} MB",
            flush=True,
        )
        if count <= MOST_SCORED:
            run("export", folder / "site", "observations", "-o", folder / "observations.csv")
            ours, listed, true, theirs, their_seconds = helper.submit(
                score, case, seed, folder / "observations.csv"
            ).result()
            print(
                f"  hub      adjusted Rand index {ours:.3f} in {seconds:.1f} s, {listed} emitters for {true}"
            )
            ratio = f"{their_seconds / seconds:.1f} times as long"
            print(
                f"  HDBSCAN  adjusted Rand index {theirs:.3f} in {their_seconds:.1f} s, {ratio}", flush=True
            )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default, all"
    )
    parser.add_argument("--seed", type=int, default=100)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    subprocess.run([sys.executable, "-m", "gr_rogue.cli.precompile"], check=True)
    for case in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            measure(case, arguments.seed, Path(folder))


if __name__ == "__main__":
    main()
