"""Commands beside what a user would pick instead: ``python benchmarks/commands.py [export|picture|game]``

Each is run at a usual size and at ten times that, as a process of its own. Times are CPU seconds, start-up
included. The peers are the ``sqlite3`` shell, Matplotlib's ``specgram``, and the paper's game written plainly
with scikit-learn.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from gr_rogue.records import Observation
from gr_rogue.reproduction.population import Population

PROGRAM = [sys.executable, str(Path(__file__).parents[1] / "apps" / "gr-rogue")]

SPECGRAM = """
import numpy as np
from matplotlib.figure import Figure
samples = (np.fromfile("rec/L1.sigmf-data", np.uint8).astype(np.float32) - 127.5).view(np.complex64)
figure = Figure(figsize=(15, 7))
figure.subplots().specgram(samples, NFFT=512, noverlap=256, Fs=2.4e6)
figure.savefig("peer.png")
"""

# An eighth of a game of 2 runs and 4 severities: 5 dimensions, each the most compact of 1,000 projections.
PLAIN_GAME = """
import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.svm import OneClassSVM
rng = np.random.default_rng(0)
rows = rng.permutation(np.load("rows.npy"))[:1000]
tested, learned = np.split(rows / rows.max(axis=0), [len(rows) // 4])
def compactness(sampler):
    features = sampler.transform(poisoned)
    centroid = features.mean(axis=0)
    return np.linalg.norm(centroid) / np.linalg.norm(features - centroid, axis=1).mean()
severity, poison = 0.4, learned[: len(learned) // 19]
poisoned = np.vstack([learned, poison * (1 + severity)])
for dimension in (22, 44, 67, 89, 111):
    drawn = (RBFSampler(gamma=0.009, n_components=dimension).fit(poisoned) for _ in range(1000))
    best = max(drawn, key=compactness)
    OneClassSVM(kernel="linear", nu=0.13).fit(best.transform(poisoned)).predict(best.transform(tested))
"""


def cpu_s(*words):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return spent() - before


def ours(*words):
    return cpu_s(*PROGRAM, *words)


def show(job, ours_s, peer_s=None):
    beside = f"   peer {peer_s:7.2f} s {peer_s / ours_s:6.1f}x" if peer_s else ""
    print(f"{job:48} {ours_s:7.2f} s{beside}", flush=True)


def export(scale):
    """Also the other commands on a site, which have no peer."""
    site = f"site{scale}"
    ours("simulate", "town", "--duration", f"{30 * scale}m", "--set", "arrival_s=20m", "-o", "town")
    ours("hub", *Path("town").glob("*.jsonl"), "--site", site, "--learn", "20m")
    columns = ", ".join("attributed_to" if it == "emitter" else it for it in Observation.__struct_fields__)
    query = f"SELECT {columns} FROM attributed_observations ORDER BY time"
    ours_s = ours("export", site, "observations", "-o", "out.csv")
    count = Path("out.csv").read_bytes().count(b"\n") - 1
    show(f"export {count:,} observations", ours_s, cpu_s("sqlite3", "-csv", f"{site}/site.db", query))
    for command in (
        *(f"export {site} {what}" for what in ("features", "emitters", "statuses", "locations")),
        *(f"report {site} -o out.html", f"approve {site} F1", f"train {site}", f"backup {site} copy{scale}"),
    ):
        show(f"  {command}", ours(*command.split()))


def picture(scale):
    ours("simulate", "home", "--samples", "--duration", 2 * scale, "-o", "rec")
    listen = ("listen", "rec/L1.sigmf-meta")
    more_s = ours(*listen, "--spectrogram", "ours.png") - ours(*listen)
    show(f"--spectrogram of {4.8 * scale:g} MS", more_s, cpu_s(sys.executable, "-c", SPECGRAM))


def game(scale):
    np.save("rows.npy", Population(7).civilians(100 * scale))
    played = ("game", "rows.npy", "--runs", 2)
    start_s = cpu_s(sys.executable, "-c", "import sklearn.svm")
    peer_s = 8 * (cpu_s(sys.executable, "-c", PLAIN_GAME) - start_s)
    show(f"game --profile paper, {100 * scale} rows", ours(*played, "--profile", "paper"), peer_s)
    show(f"game, {100 * scale} rows", ours(*played))


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    subprocess.run([sys.executable, "-m", "gr_rogue.cli.precompile"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for measure in (export, picture, game):
            if measure.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                for scale in (1, 10):
                    measure(scale)
