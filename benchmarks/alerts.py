"""What an operator gets on real logs: python benchmarks/alerts.py [LOG...] [--later HOURS...] [--list]

Each log under GR_ROGUE_DATA goes through a hub, with the decoder's identities and without. The site learns
for a day, or for a third of a shorter log. An alert is news if it is the first on a resident or a model that
came after that, and otherwise false. To time an arrival, one resident at a time is left out until six hours
after the learning.
"""

import argparse
import logging
import tempfile
from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
from msgspec.structs import replace

from gr_rogue.site.hub import Hub
from gr_rogue.site.store import reading
from identity import HOUR_S, find_logs, find_residents, read_log, read_rows

DAY_S = 24 * HOUR_S
#: A resident with fewer bursts is too rare for its arrival to be timed.
FEWEST_BURSTS = 150
#: An arrival is in time within these hours or transmissions, whichever is later; by whether there are ids.
IN_TIME = {True: (2, 12), False: (3, 30)}


def replay(observations, devices, learn_s, since):
    """Return the alerts on emitters, each with the device that sent most of its bursts `since` then."""
    with tempfile.TemporaryDirectory() as site:
        with closing(Hub(site, learn_s=learn_s)) as hub:
            hub.push(observations)
            hub.flush()
        with reading(site) as store:
            alerts = [alert for alert in store.alerts.all() if alert.emitter]
            emitters = {(it.given_time, it.power_db): it.emitter for it in store.reports.sightings()}
    senders = defaultdict(Counter)
    for it, device in zip(observations, devices.tolist(), strict=True):
        senders[emitters.get((it.time, it.power_db))][device] += it.time >= since
    return [(it, max(senders[it.emitter], key=senders[it.emitter].get, default=None)) for it in alerts]


class Trial:
    """One log from one start, with or without identities."""

    def __init__(self, path, later_h, has_ids):
        observations, devices = read_log(path)
        self.models = {int(row["truth"]): row["model"] for row in read_rows(path)}
        times = np.array([it.time for it in observations])
        kept = np.flatnonzero(times >= times[0] + later_h * HOUR_S)
        self.times, self.devices, self.has_ids = times[kept], devices[kept], has_ids
        self.observations = [
            replace(observations[place], emitter=f"D{device}", model=self.models[device])
            if has_ids
            else observations[place]
            for place, device in zip(kept.tolist(), self.devices.tolist(), strict=True)
        ]
        hours = np.unique(self.times // HOUR_S)
        learn_h = min(24, len(hours) // 3)
        self.learn_s, self.days = learn_h * HOUR_S, (len(hours) - learn_h) / 24
        self.learned = hours[learn_h] * HOUR_S + self.times[0] % HOUR_S
        self.residents = find_residents(self.observations, self.devices)

    def count_alerts(self, lists):
        early = set(self.devices[self.times < self.learned].tolist())
        told, alerted, count = {self.models[device] for device in early}, set(), Counter()
        for alert, device in replay(self.observations, self.devices, self.learn_s, since=0):
            if alert.kind == "review" and alert.time < self.learned + HOUR_S:
                continue
            is_arrival = device in self.residents and device not in early and device not in told
            is_news = is_arrival or (device is not None and self.models[device] not in told)
            verdict = "news" if is_news else "notice" if alert.kind == "notice" else "false"
            told |= {device, self.models[device]} if is_news else set()
            # A merge leaves the survivor with the alerts of both, and closes the later.
            is_double = alert.cause != "missing" and alert.emitter in alerted
            alerted |= {alert.emitter} if alert.cause != "missing" else set()
            count.update([verdict, "all", *["withdrawn"] * (is_double or "proved to be" in alert.reason)])
            if lists:
                hours = (alert.time - self.learned) / HOUR_S
                print(f"  {hours:6.1f} h {verdict:6} {alert.emitter:5} D{device}: {alert.reason[:110]}")
        return count

    def time_arrivals(self):
        """Return for each resident the seconds until it is reported, or infinity if that is not in time."""
        delays_s, start = {}, self.learned + 6 * HOUR_S
        for device in self.residents:
            is_own = self.devices == device
            own = self.times[is_own]
            if len(own) < FEWEST_BURSTS or not own[0] < self.learned < own[-1] - 8 * HOUR_S:
                continue
            later, (hours, sent) = np.unique(own[own > start].round()), IN_TIME[self.has_ids]
            end = max(later[0] + hours * HOUR_S, later[:sent][-1]) + 600
            kept = np.flatnonzero((self.times < end) & ~(is_own & (self.times <= start)))
            observations = [self.observations[place] for place in kept]
            alerts = replay(observations, self.devices[kept], self.learn_s, since=start)
            raised = [alert.time for alert, sender in alerts if sender == device and alert.time > start]
            delays_s[device] = min(raised, default=np.inf) - later[0]
        return delays_s


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("logs", nargs="*", metavar="LOG", help="a part of a log's name; by default, all")
    parser.add_argument("--later", nargs="+", type=float, default=[0], help="start so many hours into a log")
    parser.add_argument("--ids", choices=["with", "without"], help="by default, both")
    parser.add_argument("--no-arrivals", action="store_true")
    parser.add_argument("--list", action="store_true", help="show each alert and arrival")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for ids in [arguments.ids] if arguments.ids else ["with", "without"]:
        for path in find_logs(arguments.logs or [""]):
            count, days, delays_s = Counter(), 0.0, []
            for later_h in arguments.later:
                trial = Trial(path, later_h, ids == "with")
                count, days = count + trial.count_alerts(arguments.list), days + trial.days
                arrivals = {} if arguments.no_arrivals else trial.time_arrivals()
                delays_s += arrivals.values()
                if arguments.list and arrivals:
                    print("  arrivals:", *(f"D{it} {delay / 60:.0f} min" for it, delay in arrivals.items()))
            in_time = [delay for delay in delays_s if delay < np.inf]
            print(
                f"{path.name.partition('.')[0]:12} {ids:7} ids, {days:4.1f} days: {count['news']} news,"
                f" {count['false'] / days:.2f} false alerts and {count['notice'] / days:.2f} notices a day,"
                f" {count['withdrawn']} of {count['all']} withdrawn;"
                f" {len(in_time)} of {len(delays_s)} arrivals in time"
                + (f", after a median of {np.median(in_time) / 60:.0f} min" if in_time else ""),
                flush=True,
            )


if __name__ == "__main__":
    main()
