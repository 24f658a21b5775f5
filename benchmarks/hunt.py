"""Recognising one real device among the others: GR_ROGUE_DATA=FOLDER python benchmarks/hunt.py [SEED...]

A site learns over-the-air takes of some devices for an hour. Each is then hunted for ten minutes, a day
later: with takes that the site has not heard, at other strengths, among passers-by, and with a crystal that
is up to 80 ppm off.
"""

import csv
import logging
import os
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from gr_rogue.hunting.recognition import Recogniser
from gr_rogue.radio.listener import Listener
from gr_rogue.records import Observation
from gr_rogue.site.hub import Hub
from gr_rogue.site.hunts import read_suspects
from gr_rogue.site.store import reading

RATE, CENTER_HZ, START = 250e3, 433.92e6, 1_798_761_600.0
LEARN_S, WALK_S, LATER_S, NOISE = 3600.0, 600.0, 86400.0, 0.02


def read_takes(folder):
    devices = {"fixed": defaultdict(list), "passing": defaultdict(list)}
    with (folder / "manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            take = (np.fromfile(folder / row["path"], np.uint8) - np.float32(127.5)).view(np.complex64)
            devices[row["role"]][row["device"]].append(take / np.quantile(abs(take), 0.98))
    return list(devices["fixed"].values()), list(devices["passing"].values())


def hear(rng, take, amplitude):
    """The observations of one take, timed from its start."""
    lead = round(0.4 * RATE)
    samples = NOISE * rng.standard_normal(2 * (len(take) + 2 * lead), np.float32).view(np.complex64)
    samples[lead:-lead] += amplitude * take
    listener = Listener(name="roof", samp_rate=RATE, center_hz=CENTER_HZ)
    return [it for it in listener.push(samples) + listener.flush() if isinstance(it, Observation)]


def play(rng, heard, times, who, shift_hz):
    """One of the `heard` takes at each time, as (who, when, observation)."""
    return [
        (who, time, replace(it, time=START + time + it.time, carrier_hz=it.carrier_hz + shift_hz))
        for time in (times + rng.normal(0, 0.01, len(times))).tolist()
        for it in heard[rng.integers(len(heard))]
    ]


def measure(seed, fixed, passing):
    rng, learned, walked = np.random.default_rng(seed), [], []
    shift_hz = CENTER_HZ * rng.uniform(-80e-6, 80e-6)
    for who, takes in enumerate(fixed):
        period_s, level, half = rng.uniform(20, 60), rng.uniform(0.15, 0.4), len(takes) // 2
        before = [hear(rng, take, level * rng.lognormal(0, 0.15)) for take in takes[:half] * 2]
        after = [hear(rng, take, 0.07 * 10 ** rng.random()) for take in takes[half:] * 2]
        learned += play(rng, before, np.arange(rng.uniform(0, period_s), LEARN_S, period_s), who, 0.0)
        times = LATER_S + np.arange(rng.uniform(0, period_s), WALK_S, period_s)
        walked += play(rng, after, times, who, shift_hz + rng.normal(0, 1000))
    for _ in range(10):
        takes, times = (
            passing[rng.integers(len(passing))],
            LATER_S + rng.uniform(0, WALK_S) + 5 * np.arange(4),
        )
        walked += play(rng, [hear(rng, takes[0], 0.2)], times, -1, shift_hz + rng.normal(0, 15e3))
    learned.sort(key=lambda it: it[2].time)
    walked.sort(key=lambda it: it[2].time)
    sender = {it.time: who for who, _, it in learned}
    with tempfile.TemporaryDirectory() as site:
        with closing(Hub(site)) as hub:
            hub.push([it for *_, it in learned])
            hub.flush()
        with reading(site) as store:
            counts = Counter(
                (sender[it.given_time], it.emitter) for it in store.reports.sightings() if it.emitter
            )
            emitters = {who: emitter for (who, emitter), _ in reversed(counts.most_common())}
            recognisers = {
                who: Recogniser(*read_suspects(store, emitter)) for who, emitter in emitters.items()
            }
    found, right, wrong = [], 0, 0
    for quarry, recogniser in recognisers.items():
        taken = {(who, time) for who, time, it in walked if recogniser.chance(it) > 0.5}
        own = {(who, time) for who, time, _ in walked if who == quarry}
        found.append(len(taken & own) / max(len(own), 1))
        right, wrong = right + len(taken & own), wrong + len(taken - own)
    print(
        f"seed {seed}: {len(found)} hunts find {np.mean(found):.0%} of their quarry's transmissions"
        f" (the worst {min(found):.0%}), and {wrong / (right + wrong):.1%} of their readings are another's",
        flush=True,
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    devices = read_takes(Path(os.environ["GR_ROGUE_DATA"]) / "takes")
    for seed in map(int, sys.argv[1:] or (1, 2, 3)):
        measure(seed, *devices)
