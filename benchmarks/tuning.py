"""One of the tracker's parameters at several values: python benchmarks/tuning.py NAME VALUE... [--case CASE]

Prints the adjusted Rand index on a simulated town, first at the default. Without values, it lists the
parameters whose names hold NAME.
"""

import argparse
import time

import numpy as np
from sklearn.metrics import adjusted_rand_score

from gr_rogue.errors import InputError
from gr_rogue.records import Merge
from gr_rogue.simulation import observe
from gr_rogue.tracking.aggregator import Aggregator
from gr_rogue.tracking.parameters import DEFAULTS, check
from hub import CASES, make_town


def track(batches, parameters):
    """Return the emitter of each report after all merges, as a track number or 0, and how many there are."""
    aggregator = Aggregator(parameters=parameters)
    progresses = [*(aggregator.push(heard.reports) for heard in batches), aggregator.flush()]
    final = {emitter.track: emitter.track for emitter in progresses[-1].emitters}
    tracks = np.zeros(sum(len(heard.reports) for heard in batches), int)
    for progress in reversed(progresses):
        tracks[progress.keys] = progress.tracks
        for event in reversed(progress.events):
            if isinstance(event, Merge):
                final[event.absorbed] = final.get(event.survivor, 0)
    return np.array([final.get(track, 0) for track in tracks.tolist()]), len(set(final.values()) - {0})


def compare(name, values, case, seed):
    batches = list(observe(make_town(case, seed)))
    truth = np.array([emitter or "" for heard in batches for emitter in heard.emitters])
    is_real = truth != ""
    for value in dict.fromkeys([DEFAULTS[name], *values]):
        started = time.process_time()
        found, listed = track(batches, {} if value == DEFAULTS[name] else {name: value})
        seconds = time.process_time() - started
        index = adjusted_rand_score(truth[is_real], found[is_real])
        print(
            f"{name} = {value:<8g} adjusted Rand index {index:.4f}"
            f" in {seconds:.1f} s, {listed} emitters for {len(set(truth[is_real]))}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", nargs="?", default="", metavar="NAME")
    parser.add_argument("values", nargs="*", type=float, metavar="VALUE")
    parser.add_argument("--case", choices=CASES, default="town")
    parser.add_argument("--seed", type=int, default=100)
    arguments = parser.parse_args()
    listed = [f"{name} = {value:g}" for name, value in DEFAULTS.items() if arguments.name in name]
    try:
        for value in arguments.values:
            check({arguments.name: value})
    except InputError as error:
        parser.error(str(error))
    if arguments.values:
        compare(arguments.name, arguments.values, arguments.case, arguments.seed)
    else:
        print("\n".join(listed) or f"no parameter's name holds {arguments.name}")


if __name__ == "__main__":
    main()
