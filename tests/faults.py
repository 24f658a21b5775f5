"""What befalls listeners, as changes to their reports and to when those arrive."""

import math
import random
from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from gr_rogue.records import Observation
from gr_rogue.site.hub import Hub
from household import HOUR, START, execute, neighbours, statuses, stranger, table

DAY = 24 * HOUR
#: The error of a clock that starts again from 1970.
UNSET = "unset"


class Step(NamedTuple):
    """A listener's clock is `error_s` ahead for a while."""

    listener: str
    start_s: float
    end_s: float
    error_s: float | str


class Outage(NamedTuple):
    """A listener's link is down, and then its backlog comes, so many times faster than it was made."""

    listener: str
    start_s: float
    end_s: float
    speed: float = math.inf


class Swap(NamedTuple):
    """A listener gets a dongle with another crystal and gain."""

    listener: str
    start_s: float
    ppm: float
    gain_db: float


class Noise(NamedTuple):
    """A listener hears junk for a while."""

    listener: str
    start_s: float
    end_s: float
    per_s: float

    def bursts(self):
        rng = random.Random(self.start_s)
        return [
            Observation(
                listener=self.listener,
                time=START + rng.uniform(self.start_s, self.end_s),
                duration_s=10 ** rng.uniform(-3, -1),
                carrier_hz=rng.uniform(433e6, 435e6),
                bandwidth_hz=10 ** rng.uniform(3.5, 5),
                power_db=rng.gauss(-60, 3),
                snr_db=5.0,
            )
            for _ in range(int(self.per_s * (self.end_s - self.start_s)))
        ]


class Home(NamedTuple):
    #: In order of arrival: the machine's time, the report as it is given, and its true time.
    arrivals: list
    rogue: list

    @property
    def reports(self):
        return [report for _, report, _ in self.arrivals]


def make_home(listeners, faults, *, end_s=4 * HOUR, rogue_s=(3 * HOUR, 3.4 * HOUR), has_statuses=True):
    """Six devices that all hear, and a rogue that only the last listener hears."""
    rogue = stranger(*rogue_s, listeners=listeners[-1:], named=False)
    reports = neighbours(end_s, listeners=listeners, named=False) + rogue
    reports += [status for name in listeners for status in statuses(name, 0, end_s) if has_statuses]
    reports += [burst for fault in faults if isinstance(fault, Noise) for burst in fault.bursts()]
    arrivals = []
    for report in reports:
        made_s = arrival_s = report.time + report.duration_s - START
        time = report.time
        for fault in faults:
            if fault.listener != report.listener or made_s < fault.start_s:
                continue
            if isinstance(fault, Outage):
                arrival_s = max(arrival_s, fault.end_s + (made_s - fault.start_s) / fault.speed)
            elif isinstance(fault, Swap) and isinstance(report, Observation):
                carrier_hz, power_db = (
                    report.carrier_hz * (1 + fault.ppm * 1e-6),
                    report.power_db + fault.gain_db,
                )
                report = replace(report, carrier_hz=carrier_hz, power_db=power_db)
            elif isinstance(fault, Step) and made_s < fault.end_s:
                time += 30 - START - fault.start_s if fault.error_s == UNSET else fault.error_s
        arrivals.append((START + arrival_s, made_s, replace(report, time=time), report.time))
    arrivals.sort(key=lambda it: it[:2])
    return Home([(now, report, time) for now, _, report, time in arrivals], rogue)


def deliver(site, home, *, seed=0, is_live=False, restarts=0, most=2000):
    """Give a hub the reports in pieces of random size, and return what it announced."""
    rng, announced, start = random.Random(seed), [], 0
    for end in [*sorted(rng.sample(range(len(home.arrivals)), restarts)), len(home.arrivals)]:
        with closing(Hub(site, learn_s=1.5 * HOUR)) as hub:
            while start < end:
                piece = home.arrivals[start : min(start + rng.randint(1, most), end)]
                if is_live:
                    piece = [it for it in piece if it[0] < piece[0][0] + 8]
                now = piece[-1][0] if is_live else None
                announced += hub.push([report for _, report, _ in piece], now=now)
                start += len(piece)
            if end == len(home.arrivals):
                announced += hub.flush()
    return announced


def misdating_s(site, home):
    """Return how far the site's time for each observation is from the truth."""
    truth = {(it.listener, it.power_db): time for _, it, time in home.arrivals if isinstance(it, Observation)}
    rows = execute(site, "SELECT listener, power_db, time - error_s FROM observations ORDER BY id")
    return [time - truth[listener, power_db] for listener, power_db, time in rows]


def verdicts(site, home):
    """Return the rogue alerts on the rogue, and those on anything else."""
    rates = {it.symbol_rate for it in home.rogue}
    emitters = {row["emitter"] for row in table(site, "observations") if row["symbol_rate"] in rates}
    alerts = [row for row in table(site, "alerts") if row["kind"] == "rogue"]
    own = [alert for alert in alerts if alert["emitter"] in emitters]
    return own, [alert for alert in alerts if alert not in own]


def faults_of(site):
    return [(it["listener"], it["fault"], it["state"]) for it in table(site, "alerts") if it["fault"]]
