"""A few devices heard by hand-made listeners: traffic whose every property a test can state."""

import csv
import io
import random
import sqlite3
from contextlib import closing

from gr_rogue.formats.logs import LogWriter
from gr_rogue.records import Observation, Status
from gr_rogue.site import export
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import reading

START = 1_798_761_600.0
HOUR = 3600.0


def device(name, carrier_hz, period_s, duration_s, *, start_s=0.0, end_s, listeners=("north",), named=True):
    """One device's observations, with the measurement noise of a good receiver."""
    rng = random.Random(f"{name} {start_s}")
    rate, power_db = 1000.0 + carrier_hz % 7919, -30 - carrier_hz % 23
    time, observations = start_s + rng.uniform(0, period_s), []
    while time < end_s:
        observations += [
            Observation(
                listener=listener,
                time=START + time + rng.gauss(0, 1e-4),
                duration_s=duration_s * rng.gauss(1, 0.005),
                carrier_hz=carrier_hz + rng.gauss(0, 80),
                bandwidth_hz=3 * rate * rng.gauss(1, 0.03),
                symbol_rate=rate * rng.gauss(1, 0.001),
                bitrate=rate,
                length_bits=rate * duration_s,
                modulation="fsk",
                power_db=power_db + rng.gauss(0, 1),
                snr_db=20.0,
                emitter=name if named else None,
            )
            for listener in listeners
        ]
        time += period_s * rng.gauss(1, 0.01)
    return observations


def neighbours(end_s, count=6, **options):
    return [
        observation
        for n in range(count)
        for observation in device(
            f"known{n}", 433.5e6 + 61e3 * n, 30 + 7 * n, 0.05 + 0.02 * n, end_s=end_s, **options
        )
    ]


def stranger(start_s, end_s, **options):
    return device("stranger", 434.31e6, 20, 0.4, start_s=start_s, end_s=end_s, **options)


def statuses(listener, start_s, end_s, **fields):
    fields = {"center_hz": 434e6, "samp_rate": 2e6, "noise_db": -40.0} | fields
    return [
        Status(listener=listener, time=START + time, duration_s=10.0, **fields)
        for time in range(int(start_s), int(end_s), 10)
    ]


def in_order(*groups):
    """Join reports in the order in which a live hub would get them."""
    return sorted((report for group in groups for report in group), key=lambda r: r.time + r.duration_s)


def write_log(path, *groups):
    with closing(LogWriter(path)) as log:
        log.write(in_order(*groups))
    return path


def feed(site, *groups, **settings):
    """Run a hub on reports to their end, and return what it announced."""
    with closing(Hub(site, **{"learn_s": HOUR} | settings)) as hub:
        return hub.push(in_order(*groups)) + hub.flush()


def table(site, name):
    with reading(site) as store:
        header, rows, _ = export.TABLES[name](store)
        return [dict(zip(header, row, strict=True)) for row in rows]


def execute(site, query, *parameters):
    """Reach into a site's database, as only a test may."""
    with closing(sqlite3.connect(site / "site.db")) as database, database:
        return database.execute(query, parameters).fetchall()


def incidents(site):
    return [(row["kind"], row["emitter"] or row["listener"], row["state"]) for row in table(site, "alerts")]


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))
