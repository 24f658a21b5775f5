"""Months of a simulated street: python benchmarks/months.py [--days N] [--seed N] [--ids] [KEY=VALUE...]

No rogue comes, unless a setting says so, so every alert on an emitter is false. Prints each, and how many
emitters the residents have become.
"""

import argparse
import logging
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing

from gr_rogue.records import Observation
from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import reading

#: Of the observations, one in so many is looked up to tell whose each emitter is.
SAMPLED = 7


def run(town, site, has_ids):
    """Return the alerts, and for each emitter how many of the sampled bursts came from each device."""
    truth, hub_s = {}, 0.0
    with closing(Hub(site)) as hub:
        for heard in observe(town):
            pairs = list(zip(heard.reports, heard.emitters, strict=True))[::SAMPLED]
            truth |= {it.time: name for it, name in pairs if isinstance(it, Observation)}
            for it, name in zip(heard.reports, heard.emitters, strict=True) if has_ids else ():
                if name:
                    it.emitter = name
            hub_s -= time.process_time()
            hub.push(heard.reports)
            hub_s += time.process_time()
        hub.flush()
    senders = defaultdict(Counter)
    with reading(site) as store:
        for it in store.reports.sightings():
            if it.emitter and it.given_time in truth:
                senders[it.emitter][truth[it.given_time]] += 1
        return store.alerts.all(), senders, hub_s


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--scenario", default="street")
    parser.add_argument("--days", type=float, default=300)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--ids", action="store_true", help="give each device's id, as a decoder would")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    settings = {"status_every_s": 60} | dict(setting.split("=") for setting in arguments.settings)
    town = Town(
        load_scenario(arguments.scenario, seed=arguments.seed, duration_s=arguments.days * 86400, **settings)
    )
    with tempfile.TemporaryDirectory() as site:
        alerts, senders, hub_s = run(town, site, arguments.ids)
    devices = {emitter.name: emitter for emitter in town.emitters}
    owners = {emitter: devices.get(counts.most_common(1)[0][0]) for emitter, counts in senders.items()}
    for alert in alerts:
        day, owner = (alert.time - town.scenario.start_time) / 86400, owners.get(alert.emitter)
        whose = f"{owner.name}, {owner.kind}" if owner else "nobody"
        print(f"day {day:5.1f} {alert.kind} {alert.emitter or alert.family} ({whose}): {alert.reason[:120]}")
    staying = Counter(it.name for it in owners.values() if it and it.role != "visitor")
    visitors = sum(it.role == "visitor" for it in devices.values())
    kinds = Counter(alert.kind for alert in alerts)
    print(
        f"{kinds['rogue']} rogue alerts, {kinds['review']} reviews and {kinds['notice']} notices in"
        f" {arguments.days:g} days; {staying.total()} emitters for {len(staying)} residents, and"
        f" {len(owners) - staying.total()} for {visitors} visitors;"
        f" {hub_s / arguments.days:.1f} CPU s a day"
    )


if __name__ == "__main__":
    main()
