"""Sweeping 400 to 470 MHz behind rtl_tcp: python benchmarks/sweep.py samples|day|live [--seeds 1 2 3]

samples  Samples from the stand-in for rtl_tcp, with its delays, on simulated time. The site learns, and then
         carriers, handhelds and a wide signal appear.
day      A day of ordinary traffic, and then the same rogues. What the detector would report of each visit is
         worked out, not detected, since a day of samples takes an hour. The rest is the product.
live     `gr-rogue monitor` itself, over a loopback socket in real time.
"""

import argparse
import json
import logging
import math
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from msgspec.structs import asdict, replace

from gr_rogue.formats.units import parse_seconds
from gr_rogue.radio.sweeping.sweeper import Sweeper
from gr_rogue.records import Observation, Status
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import reading

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rtl_tcp_server import FREQUENCY, RtlTcpServer
from spectrum import NOISE_DB_HZ, START, Spectrum, Sweep, Transmitter, beacon

LOW_HZ, HIGH_HZ, PPM = 400e6, 470e6, 12.0
DAY_S, TRIAL_S = 86400.0, 900.0
#: A CDMA carrier, an LTE carrier and the edge of a television channel.
WIDE = ((422.5e6, 1.25e6), (464.5e6, 2.7e6), (473.5e6, 7.6e6))


def ordinary_traffic(rng, end):
    """25 steady signals, 3 wide ones, 80 voice channels, 25 telemetry links, 15 sensors and passing cars."""
    free = [hz for hz in np.arange(LOW_HZ, HIGH_HZ, 12.5e3) if not is_taken(hz, [])]
    channels = iter(rng.permutation(free).tolist())
    traffic = [Transmitter(hz, rng.uniform(10, 25), "wide", width, fading_db=4) for hz, width in WIDE]
    for _ in range(25):
        keying = rng.choice(["cw", "fm", "fsk"])
        traffic.append(Transmitter(next(channels), rng.uniform(5, 50), keying, fading_db=rng.uniform(1, 6)))
    for _ in range(80):
        # From a conversation every two minutes to one in eight hours, by mobiles near and far.
        gap_s, now, overs = 120 * 240 ** rng.random(), -300.0, []
        while (now := now + rng.exponential(gap_s)) < end:
            levels_db = rng.normal(0, 6, 2)
            for over in range(rng.integers(1, 7)):
                overs.append((now, now := now + rng.uniform(1.5, 8), levels_db[over % 2]))
                now += rng.uniform(0.5, 3)
        starts, ends, extra_db = map(list, zip(*overs, strict=True)) if overs else ([], [], [])
        traffic.append(Transmitter(next(channels), rng.uniform(10, 40), "fm", 0, starts, ends, extra_db))
    for link in range(40):
        is_sensor, period_s = link >= 25, 10 * 90 ** rng.random()
        hz, keying = (433.92e6 + rng.normal(0, 60e3), "ook") if is_sensor else (next(channels), "fsk")
        timing = {"start": rng.uniform(0, period_s), "on_s": rng.uniform(0.05, 0.5), "period_s": period_s}
        traffic.append(beacon(hz, rng.uniform(12, 40), keying, end=end, **timing))
    for hz in 433.92e6 + rng.normal(0, 40e3, 30):
        starts = np.sort(rng.uniform(0, end, rng.poisson(end / 3000)))
        traffic.append(
            Transmitter(hz, rng.uniform(12, 35), "fsk", 0, starts.tolist(), (starts + 0.02).tolist())
        )
    return traffic


def is_taken(hz, traffic):
    is_on_wide = any(abs(hz - center) < width / 2 + 30e3 for center, width in WIDE)
    return is_on_wide or abs(hz - 433.92e6) < 200e3 or any(abs(hz - it.hz) < 12e3 for it in traffic)


def rogues(rng, traffic, hops, start, end):
    """Carriers at hops' borders, at their centres and anywhere; handhelds; and something 5 MHz wide."""

    def pick(where):
        while is_taken(hz := where(hops[rng.integers(len(hops))]) * (1 + PPM * 1e-6), traffic + found):
            pass
        return hz

    def anywhere(hop):
        return rng.uniform(hop.low_hz, hop.high_hz)

    found, sway_hz = [], 0.008 * 1.92e6
    places = [lambda hop: hop.low_hz, lambda hop: hop.middle_hz + sway_hz, anywhere, anywhere] * 2
    for where, since in zip(places, np.linspace(start, end - 120, len(places)), strict=True):
        found.append(Transmitter(pick(where), rng.uniform(18, 45), "cw", 0, [since], [math.inf]))
    for since in start + rng.uniform(0, 240, 4):
        found.append(
            beacon(pick(anywhere), rng.uniform(18, 45), "fm", start=since, on_s=5, period_s=60, end=end)
        )
    return [*found, Transmitter(445e6, 12, "wide", 5e6, [end - 100], [math.inf])]


def plain(observation):
    """NumPy's numbers cannot be stored."""
    fields = asdict(observation).items()
    return replace(observation, **{name: float(it) for name, it in fields if isinstance(it, np.floating)})


class WorkedOutSweep:
    """Follows the product's tour, and gives its sweeper what a detector would report."""

    def __init__(self, spectrum, rng):
        sweep = Sweep(spectrum, LOW_HZ, HIGH_HZ, gain_db=30)
        self.tour, self._spectrum, self._rng, self._now = sweep.tour, spectrum, rng, 0.0
        self._abilities = sweep.session.abilities
        self._visits, self._sweeper = (
            self.tour(sweep.session.reception.settings, self._abilities),
            Sweeper(self.tour),
        )
        self._bands = {}

    def until(self, end):
        reports, abilities = [], self._abilities
        buffer_s = abilities.buffer_samples / abilities.samp_rate
        while self._now < end:
            visit, start = next(self._visits), self._now + abilities.retune_s
            self._now += math.ceil((abilities.retune_s + visit.dwell_s) / buffer_s) * buffer_s
            reports += self._sweeper.push(self._visit(visit.center_hz, start, self._now))
        return reports

    def _visit(self, center_hz, start, end):
        rate, rng, heard = self._abilities.samp_rate, self._rng, []
        noise_db = NOISE_DB_HZ + 30 + 10 * math.log10(rate)
        if (key := (center_hz, start // 600, len(self._spectrum.transmitters))) not in self._bands:
            self._bands[key] = list(self._spectrum.within(center_hz, rate, start))
        false = (
            [(Transmitter(0, 5), rng.uniform(-rate, rate) / 2)] if rng.random() < (end - start) / 300 else []
        )
        floor_db = noise_db
        for it, offset_hz in self._bands[key] + false:
            low, high = (
                min(max(offset_hz + side * it.width_hz / 2, -rate / 2), rate / 2) for side in (-1, 1)
            )
            for on, off, power_db in it.heard(start, end):
                power_db += 30 + rng.normal(0, 1) + 10 * math.log10(max(high - low, 1) / it.width_hz)
                snr_db = power_db - noise_db + 10 * math.log10(rate / max(high - low, 1))
                is_on_dc = it.keying == "cw" and abs(offset_hz) < 2e3
                if high - low > 0.85 * rate:
                    floor_db = 10 * math.log10(10 ** (noise_db / 10) + 10 ** (power_db / 10))
                elif snr_db > 4 + 15 * (it.keying == "cw") and off - on > 0.004 and not is_on_dc:
                    observation = Observation(
                        listener="roof",
                        time=START + on,
                        duration_s=off - on,
                        carrier_hz=center_hz + (low + high) / 2 + rng.normal(0, min(it.width_hz / 15, 3e3)),
                        bandwidth_hz=min(
                            (high - low) * rng.lognormal(0, 0.2 if high - low < 1e5 else 0.02), rate
                        ),
                        power_db=float(power_db),
                        snr_db=float(snr_db),
                        modulation="unknown" if it.keying == "wide" or snr_db < 8 else str(it.keying),
                        cut_short=on == start or off == end,
                    )
                    heard.append(observation)
        band = {"center_hz": center_hz, "samp_rate": rate, "noise_db": float(floor_db)}
        return [
            *map(plain, heard),
            Status(listener="roof", time=START + start, duration_s=end - start, **band),
        ]


def run_simulated(site, sweep, learn_s, end):
    """Return each alert, and when it was announced."""
    opened = {}
    with closing(Hub(site, learn_s=learn_s)) as hub:
        now = 0.0
        while now < end:
            now += 2.0 if now > end - TRIAL_S else min(600.0, end - TRIAL_S + 1 - now)
            for alert in hub.push(sweep.until(now)):
                opened.setdefault(alert.id, (alert.emitter, alert.reason, now))
    return list(opened.values())


def run_live(site, spectrum, learn_s, end):
    opened, spectrum.epoch = {}, time.time()
    with RtlTcpServer(spectrum) as server:
        words = ["monitor", server.device, "--site", site, "--freq", "400M:470M", "--learn", f"{learn_s}s"]
        command = [
            sys.executable,
            Path(__file__).parents[1] / "apps/gr-rogue",
            *words,
            "--name",
            Path(site).name,
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            threading.Timer(end, process.terminate).start()
            for alert in map(json.loads, process.stdout):
                opened.setdefault(
                    alert["id"], (alert["emitter"], alert["reason"], time.time() - spectrum.epoch)
                )
    # Far fewer than a sweep's hops in its time would mean that the machine did not keep up.
    print(f"{sum(code == FREQUENCY for code, _ in server.commands) / end:.2f} hops a second")
    return list(opened.values())


def measure(mode, seed, learn_s, quiet_s):
    rng, start = np.random.default_rng(seed), learn_s + quiet_s
    end = start + TRIAL_S
    spectrum = Spectrum(ordinary_traffic(rng, end), ppm=PPM, drift_ppm=3)
    sweep = WorkedOutSweep(spectrum, rng) if mode == "day" else Sweep(spectrum, LOW_HZ, HIGH_HZ)
    planted = rogues(rng, spectrum.transmitters, sweep.tour.hops, start, end)
    spectrum.transmitters += planted
    with tempfile.TemporaryDirectory() as site:
        alerts = (
            run_live(site, spectrum, learn_s, end)
            if mode == "live"
            else run_simulated(site, sweep, learn_s, end)
        )
        with reading(site) as store:
            carriers = store.emitters.carriers()
    delays_s, false = {}, []
    for emitter, reason, when in alerts:
        hz = carriers.get(emitter, 0) * (1 + PPM * 1e-6)
        near = [it for it in planted if abs(it.hz - hz) < max(8e3, it.width_hz * 0.7) and when > it.starts[0]]
        near = min((it for it in near if it.hz not in delays_s), key=lambda it: it.width_hz, default=None)
        if near:
            delays_s[near.hz] = when - near.starts[0]
        else:
            false.append(f"at {when - learn_s:.0f} s: {reason}")
    print(
        f"seed {seed}: {len(carriers)} channels, {len(false)} other alerts in {(end - learn_s) / 3600:.2f} h"
    )
    for keying, title in (("cw", "carriers"), ("fm", "handhelds"), ("wide", "wide signal")):
        waits = [
            f"{delays_s[it.hz]:.0f}" if it.hz in delays_s else "missed"
            for it in planted
            if it.keying == keying
        ]
        print(f"  seconds to the alert on the {title}: {' '.join(waits)}")
    print(f"  a sweep takes {sweep.tour.sweep_s:.1f} s", *false, sep="\n  ", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=("samples", "day", "live"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--learn", type=parse_seconds, help="[default: 24h for a day, and else 20m]")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    is_day = arguments.mode == "day"
    for seed in arguments.seeds:
        measure(
            arguments.mode, seed, arguments.learn or (DAY_S if is_day else 1200.0), DAY_S if is_day else 60.0
        )


if __name__ == "__main__":
    main()
