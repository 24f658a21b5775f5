"""What two vehicles find: python benchmarks/patrol.py [CASE...] [--seeds N...] [--list]

They patrol 900 m square for three hours. The site learns for 100 minutes, and ten rogues join the 70
civilians after two hours. `town` is the simulator's `patrol`; the others come from `patrol_city.py`.
"""

import argparse
import logging
import math
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from functools import partial

import numpy as np
from msgspec.structs import replace
from sklearn.metrics import adjusted_rand_score

from gr_rogue.records import Observation
from gr_rogue.simulation.observations import observe
from gr_rogue.simulation.scenario import load_scenario
from gr_rogue.simulation.town import Town
from gr_rogue.site.hub import Hub
from gr_rogue.site.places import Places
from gr_rogue.site.store import reading
from patrol_city import make_city

LEARN_S = 6000.0


def make_town(seed):
    town = Town(load_scenario("patrol", seed=seed))
    slices, places = list(observe(town)), town.positions()
    truth = {it.name: (*places[it.name], it.rogue) for it in town.emitters}
    return (
        [it for part in slices for it in part.reports],
        [it for part in slices for it in part.emitters],
        truth,
    )


CASES = {
    "town": make_town,
    "city": make_city,
    "short": partial(make_city, reach_m=120),
    "long": partial(make_city, reach_m=400),
    "hoppers": partial(make_city, hoppers=True),
    # After two hours of four, five civilians take up another period, or move by 450 m (use --ids).
    "retimed": partial(make_city, civilians=75, rogues=0, retimed=5, hours=4),
    "moved": partial(make_city, civilians=75, rogues=0, moved=5, hours=4),
    # The east is first driven after the learning, and no rogue comes.
    "new-streets": partial(make_city, civilians=80, rogues=0, west_until_s=LEARN_S),
}


def metres_apart(one, other):
    east = (one[1] - other[1]) * math.cos(math.radians(one[0]))
    return 111_195 * math.hypot(one[0] - other[0], east)


def measure(reports, senders, truth, *, learn_s=LEARN_S, has_ids=False, lists=False):
    if has_ids:
        reports = [replace(it, emitter=who) if who else it for it, who in zip(reports, senders, strict=True)]
    with tempfile.TemporaryDirectory() as site:
        with closing(Hub(site, learn_s=learn_s)) as hub:
            hub.push(reports)
            hub.flush()
        with reading(site) as store:
            found = {(it.listener, it.given_time): it.emitter for it in store.reports.sightings()}
            pairs = [
                (sender, found[it.listener, it.time])
                for it, sender in zip(reports, senders, strict=True)
                if sender and isinstance(it, Observation)
            ]
            owners, parts = defaultdict(Counter), defaultdict(Counter)
            for sender, emitter in filter(all, pairs):
                owners[emitter][sender] += 1
                parts[sender][emitter] += 1
            places, alerts = Places(store), store.alerts.all()
            located = {
                sender: places.locate(store, store.emitters.get(its.most_common(1)[0][0]))
                for sender, its in parts.items()
            }
    told = defaultdict(set)
    for alert in alerts:
        sender = max(owners[alert.emitter], key=owners[alert.emitter].get, default=None)
        told[alert.kind].add(sender or alert.id)
        if lists:
            minutes = (alert.time - reports[0].time) / 60
            print(f"  {minutes:4.0f} min {alert.kind} {alert.emitter} {sender}: {alert.reason[:100]}")
    rogues = {name for name, (*_, is_rogue) in truth.items() if is_rogue}
    # An observation of no emitter counts as one of its own, and an emitter with no place as infinitely wrong.
    labels = [emitter or str(number) for number, (_, emitter) in enumerate(pairs)]
    errors_m, covered = dict.fromkeys(truth, math.inf), []
    for name, it in located.items():
        if it and it.radius_m:
            errors_m[name] = metres_apart(truth[name], (it.latitude, it.longitude))
            covered.append(errors_m[name] <= it.radius_m)
    return {
        "Rand": adjusted_rand_score([sender for sender, _ in pairs], labels),
        "emitters": len({emitter for _, emitter in pairs if emitter}),
        "rogues flagged": len(told["rogue"] & rogues) / len(rogues) if rogues else math.nan,
        "civilians flagged": len(told["rogue"] - rogues) / (len(truth) - len(rogues)),
        "reviews": len(told["review"]),
        "other alerts": len(told["notice"]) + len(told["listener"]),
        "error, m": np.median(list(errors_m.values())),
        "within radius": np.mean(covered) if covered else math.nan,
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; by default, all")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(11, 15), help="it was tuned on 1 to 10")
    parser.add_argument("--learn", type=float, default=LEARN_S, metavar="SECONDS")
    parser.add_argument("--ids", action="store_true", help="give each observation its true identity")
    parser.add_argument("--list", action="store_true", help="show each alert")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    manner = {"learn_s": arguments.learn, "has_ids": arguments.ids, "lists": arguments.list}
    for case in arguments.cases or CASES:
        runs = [measure(*CASES[case](seed), **manner) for seed in arguments.seeds]
        print(f"{case}: the mean, and each seed")
        for name in runs[0]:
            values = [run[name] for run in runs]
            print(f"  {name:18}{np.mean(values):8.3f}  ", *(f"{value:6.3g}" for value in values), flush=True)


if __name__ == "__main__":
    main()
