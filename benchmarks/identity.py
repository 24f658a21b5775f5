"""Emitters found in real logs whose identities are hidden: python benchmarks/identity.py [LOG...] [--list]

Reads traffic/*.csv.gz under GR_ROGUE_DATA: one row a burst, with the decoder's id as `truth`. A resident is
a device that was heard in a fifth of the hours since it came. An emitter belongs to the device that sent
most of it.
"""

import argparse
import csv
import gzip
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from gr_rogue.records import FeatureRow, Merge, Observation
from gr_rogue.tracking.aggregator import Aggregator

NUMBERS = ("time", "carrier_hz", "power_db", "snr_db", "duration_s", "bandwidth_hz")
HOUR_S = 3600


def find_logs(parts):
    paths = sorted(Path(os.environ.get("GR_ROGUE_DATA", ""), "traffic").glob("*.csv.gz"))
    paths = [path for path in paths if any(part in path.name for part in parts)]
    return paths or sys.exit("no such log in traffic/ under GR_ROGUE_DATA")


def read_rows(path):
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def read_log(path):
    """Return the observations, and the device that sent each."""
    rows = read_rows(path)
    observations = [
        Observation(
            listener=row["listener"],
            modulation=row["modulation"],
            **{name: float(row[name]) for name in NUMBERS if row[name]},
        )
        for row in rows
    ]
    return observations, np.array([int(row["truth"]) for row in rows])


def find_residents(observations, devices):
    hours = np.array([it.time for it in observations]) // HOUR_S
    heard = {device: np.unique(hours[devices == device]) for device in np.unique(devices).tolist()}
    hours = np.unique(hours)
    return [device for device, own in heard.items() if len(own) >= max(6, 0.2 * (hours >= own[0]).sum())]


def follow(observations, parameters=None):
    """Return each observation's emitter after all merges, or 0; and the tracks that ever had a row."""
    aggregator = Aggregator(parameters=parameters)
    progresses = [aggregator.push(observations), aggregator.flush()]
    final = {emitter.track: emitter.track for emitter in progresses[-1].emitters}
    tracks, confirmed = np.zeros(len(observations), int), set()
    for progress in reversed(progresses):
        tracks[progress.keys] = progress.tracks
        for event in reversed(progress.events):
            if isinstance(event, Merge):
                final[event.absorbed] = final.get(event.survivor, 0)
            elif isinstance(event, FeatureRow):
                confirmed.add(int(event.emitter[1:]))
    return np.array([final.get(track, 0) for track in tracks.tolist()]), confirmed


def measure(path, *, lists, parameters=None):
    observations, devices = read_log(path)
    residents = find_residents(observations, devices)
    emitters, confirmed = follow(observations, parameters)
    senders = defaultdict(Counter)
    for emitter, device in zip(emitters.tolist(), devices.tolist(), strict=True):
        senders[emitter][device] += 1
    listed = set(senders) - {0}
    owned = [emitter for emitter in sorted(listed) if senders[emitter].most_common(1)[0][0] in residents]
    stays = np.isin(devices, residents)
    labels = np.where(emitters > 0, emitters, -np.arange(len(emitters)))
    index = adjusted_rand_score(devices[stays], labels[stays])
    taken_in = np.isin(emitters[~stays], owned).sum()
    print(
        f"{path.name.partition('.')[0]:12} adjusted Rand index {index:.3f},"
        f" {len(owned)} emitters for {len(residents)} residents,"
        f" which took in {taken_in} of {(~stays).sum()} bursts of visitors;"
        f" {len(confirmed - listed)} of {len(confirmed)} confirmed tracks later merged",
        flush=True,
    )
    for emitter in [0, *owned] if lists else []:
        shares = ", ".join(f"{count} of D{device}" for device, count in senders[emitter].most_common(5))
        print(f"  {f'E{emitter}' if emitter else 'none':6} {shares}")
    return index


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("logs", nargs="*", metavar="LOG", help="a part of a log's name; by default, all")
    parser.add_argument("--list", action="store_true", help="show who sent the bursts of each emitter")
    arguments = parser.parse_args()
    for path in find_logs(arguments.logs or [""]):
        measure(path, lists=arguments.list)


if __name__ == "__main__":
    main()
