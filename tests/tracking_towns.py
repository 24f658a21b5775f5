"""A quick generator of traffic that shares nothing with the simulator, and ways to judge the tracks."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from gr_rogue.records import FEATURES, Emitter, FeatureRow, Merge, Observation
from gr_rogue.tracking.aggregator import Aggregator

START = 1_798_761_600.0

# Carrier, bandwidth, symbol rate, length in bits, its spread, period, and jitter (None for random arrivals).
KINDS = [
    (433.92e6, 12e3, 2400, 120, 0.0, 16, 0.01),
    (433.92e6, 6e3, 1000, 100, 0.0, 57, 0.002),
    (433.92e6, 60e3, 17240, 200, 0.0, 30, 0.05),
    (433.42e6, 25e3, 9600, 400, 0.3, 60, None),
    (434.30e6, 20e3, 4800, 300, 0.1, 120, 0.02),
    (434.65e6, 100e3, 38400, 800, 0.0, 190, 0.1),
    (433.20e6, 40e3, 19200, 500, 0.2, 45, None),
]


def make_town(
    seed,
    *,
    emitters=200,
    listeners=9,
    hours=3.0,
    moving=False,
    carrier_noise_hz=400.0,
    noise=1.0,
    fading_db=2.0,
    crystal_ppm=20.0,
    drift_hz_per_h=0.0,
    nulls=0.05,
    bare=False,
    strays_per_min=1.0,
):
    """Return observations in order of time, and the number of each one's emitter (-1 for a stray)."""
    rng = np.random.default_rng(seed)
    span_s = hours * 3600
    side_m = 300 * np.sqrt(listeners)
    places = rng.uniform(0, side_m, (listeners, 2))
    ppm, skew_s, gain_db = (rng.uniform(-limit, limit, listeners) for limit in (100, 1, 4))
    rows = []
    for emitter in range(emitters):
        carrier_hz, width_hz, rate, bits, spread, period_s, jitter = KINDS[emitter % len(KINDS)]
        count = int(1.5 * span_s / period_s) + 9
        steps = rng.exponential(1, count) if jitter is None else rng.normal(1, jitter, count)
        times = period_s * (np.cumsum(steps) - rng.random() * (jitter is not None))
        times = times[(times > 0) & (times < span_s)]
        stays = int(hours) + 1
        distances_m = np.linalg.norm(rng.uniform(0, side_m, (stays, 1, 2)) - places, axis=2)
        links_db = 10 - 30 * np.log10(distances_m + 10) + rng.normal(0, 6, distances_m.shape)
        powers_db = links_db[(times // 3600).astype(int) * moving]
        powers_db = powers_db + rng.normal(0, fading_db, powers_db.shape)
        burst, listener = np.nonzero((powers_db > -76) & (rng.random(powers_db.shape) > 0.03))
        errors = rng.normal(0, 1, (5, len(burst)))
        carriers_hz = carrier_hz * (1 + 1e-6 * (rng.normal(0, crystal_ppm) + ppm[listener]))
        carriers_hz += rng.normal(0, drift_hz_per_h) * times[burst] / 3600
        rate *= 1 + rng.normal(0, 0.005)
        durations_s = bits * rng.uniform(1 - spread, 1 + spread, len(times))[burst] / rate
        rows += zip(
            times[burst] + skew_s[listener] + 0.002 * noise * errors[0],
            listener,
            carriers_hz + carrier_noise_hz * errors[1],
            powers_db[burst, listener] + gain_db[listener],
            durations_s * np.exp(0.02 * noise * errors[2]),
            width_hz * np.exp(0.08 * noise * errors[3]),
            np.where(rng.random(len(burst)) < nulls, 0, rate * (1 + 0.005 * noise * errors[4])),
            np.full(len(burst), emitter),
            strict=True,
        )
    for _ in range(rng.poisson(strays_per_min * listeners * span_s / 60)):
        where = (rng.uniform(0, span_s), rng.integers(listeners), rng.uniform(432.9e6, 434.9e6))
        rows.append((*where, rng.normal(-76, 1), rng.uniform(0.001, 0.01), rng.uniform(2e3, 3e4), 0, -1))
    table = np.array(rows)
    table = table[np.argsort(table[:, 0])]
    observations = []
    for time, listener, carrier_hz, power_db, duration_s, width_hz, rate, _ in table.tolist():
        measured = {"duration_s": duration_s, "bandwidth_hz": width_hz, "snr_db": power_db + 80}
        if rate:
            measured |= {"symbol_rate": rate, "bitrate": rate, "length_bits": round(rate * duration_s)}
        required = {"listener": f"L{listener:.0f}", "time": START + time, "carrier_hz": carrier_hz}
        observations.append(Observation(**required, power_db=power_db, **({} if bare else measured)))
    return observations, table[:, -1].astype(int)


def burst(time, listener="north", **fields):
    """Return an observation `time` seconds after the start, with ordinary values for the rest."""
    usual = {
        "carrier_hz": 433.92e6,
        "power_db": -40.0,
        "duration_s": 0.05,
        "bandwidth_hz": 20e3,
        "snr_db": 20.0,
    }
    usual |= {"symbol_rate": 4800.0, "bitrate": 4800.0, "length_bits": 240.0, "modulation": "fsk"}
    return Observation(listener=listener, time=START + float(time), **(usual | fields))


def in_order(reports):
    return sorted(reports, key=lambda report: report.time)


class Outcome(NamedTuple):
    events: list
    emitters: dict[int, Emitter]
    #: The emitter of each report after all merges, as a track number; 0 for none.
    labels: np.ndarray
    unused: int

    @property
    def rows(self):
        return [event for event in self.events if isinstance(event, FeatureRow)]

    def column(self, feature):
        return np.array([row.values[FEATURES.index(feature)] for row in self.rows])

    def window_values(self, quantity):
        """Return every value of a quantity in any window at any listener, in all rows."""
        columns = [place for place, name in enumerate(FEATURES) if name.startswith(f"{quantity}_l")]
        values = np.array([row.values[columns] for row in self.rows])
        return values[~np.isnan(values)]


def gather(progresses, count):
    """Put together the answers to pushes of `count` reports in all, the last of them a flush."""
    events = [event for progress in progresses for event in progress.events]
    tracks = np.zeros(count, int)
    for progress in progresses:
        tracks[progress.keys] = progress.tracks
    emitters = {emitter.track: emitter for emitter in progresses[-1].emitters}
    final = {track: track for track in emitters}
    for event in reversed(events):
        if isinstance(event, Merge):
            final[event.absorbed] = final.get(event.survivor, 0)
    labels = np.array([final.get(track, 0) for track in tracks.tolist()])
    return Outcome(events, emitters, labels, sum(it.unused + len(it.late) for it in progresses))


def track(reports, *, window_s=300.0, push_size=4000, parameters=None):
    aggregator = Aggregator(window_s=window_s, parameters=parameters)
    pushes = [reports[start : start + push_size] for start in range(0, len(reports), push_size)]
    return gather([*map(aggregator.push, pushes), aggregator.flush()], len(reports))


def device(seed, times, carrier_hz=433.92e6, pattern=None, **fields):
    """Return noisy observations of one device. Its carrier may be a function of time."""
    rng = np.random.default_rng(seed)
    return [
        burst(
            time + rng.normal(0, 0.001),
            listener,
            carrier_hz=(carrier_hz(time) if callable(carrier_hz) else carrier_hz) + rng.normal(0, 200),
            power_db=power_db + rng.normal(0, 2),
            **fields,
        )
        for time in times
        for listener, power_db in (pattern or {"north": -40.0}).items()
    ]


def track_devices(*devices, **options):
    """Return the outcome, and how well it tells the devices apart."""
    pairs = sorted(
        ((it, number) for number, own in enumerate(devices) for it in own), key=lambda it: it[0].time
    )
    outcome = track([report for report, _ in pairs], **options)
    return outcome, adjusted_rand_score([number for _, number in pairs], outcome.labels)


def ever_confirmed(outcome):
    return len({row.emitter for row in outcome.rows})
