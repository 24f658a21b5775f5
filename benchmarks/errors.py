"""Fit the simulator's errors of measurement to the listener's: python benchmarks/errors.py [--seed N]

Each kind of device in the shipped scenarios is sent many times at each SNR. Prints the scatter of each
measurement, as a median over the kinds, and the rows of ``simulation/errors.py`` that fit it. Real devices
repeat less well than simulated ones. So no floor is less than the scatter between separate recordings of one,
which are read from GR_ROGUE_DATA.
"""

import argparse
import csv
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import optimize, special, stats

from detection import NOISE, Radio, Scene, hear, series
from gr_rogue.quantities import TRAITS
from gr_rogue.simulation import Town, load_scenario
from gr_rogue.simulation.errors import ERRORS, KEYING, RISE_DB, TAIL, edge_s, weakness

SNRS_DB = np.array([2, 4, 7, 10, 15, 25])
BURSTS = 30
TAKE_RATE = 250_000


def find_radios():
    radios = {}
    for scenario in ("town", "street"):
        for it in Town(load_scenario(scenario, duration_s="1d")).emitters:
            radio = Radio(it.waveform, it.symbol_rate, it.bandwidth_hz, min(it.duration_s, 0.15))
            radios.setdefault((scenario, it.kind), radio)
    return [*radios.values(), Radio("ofdm", 500, 32e3, 0.1)]


def deviations(sent, heard):
    """Return each measurement of a burst, in the unit of its error, or NaN."""
    radio, late_s = sent.radio, heard.time - sent.time
    edge = edge_s(radio.bandwidth_hz, radio.duration_s)
    return {name: np.log(getattr(heard, name, None) or np.nan) for name in ERRORS if name != "power_db"} | {
        "edge": (late_s + heard.duration_s - radio.duration_s) / edge,
        "carrier_hz": (heard.carrier_hz - sent.carrier_hz) / radio.bandwidth_hz,
        "power_db": heard.power_db,
    }


def scale_of(values):
    return stats.iqr(values) / (2 * stats.t.ppf(0.75, TAIL))


def measure(rng, radio, snr_db):
    """Return the scale of each measurement's scatter, and the share of bursts that have it."""
    samp_rate = 125e3 * 2 ** max(np.ceil(np.log2(3 * radio.bandwidth_hz / 125e3)), 0)
    rows = [deviations(*pair) for pair in series(rng, samp_rate, [radio] * BURSTS, snr_db) if pair[1]]
    for name in ERRORS:
        values = [row[name] for row in rows if np.isfinite(row[name])]
        scale = scale_of(values) if len(values) > BURSTS / 4 else np.nan
        is_right = abs(values - np.median(values or 0)) < (0.1 if name in KEYING else np.inf)
        yield name, scale, is_right.sum() / max(len(rows), 1)


def hear_take(rng, path):
    """Return the main burst of a real recording."""
    take = (np.fromfile(path, np.uint8).astype(np.float32) - 127.5).view(np.complex64)
    scene = Scene(rng, TAKE_RATE, 1 + len(take) / TAKE_RATE)
    scene.samples[TAKE_RATE // 2 :][: len(take)] += take * (10 * NOISE**0.5 / np.quantile(abs(take), 0.98))
    return max(hear(scene.samples, TAKE_RATE), key=lambda it: it.duration_s * 10 ** (it.power_db / 10))


def find_real_floors(rng):
    """Return the scale of each trait's scatter between takes, as a median over the devices that stay."""
    folder, devices, scales = Path(os.environ["GR_ROGUE_DATA"], "takes"), defaultdict(list), defaultdict(list)
    for row in csv.DictReader((folder / "manifest.csv").read_text().splitlines()):
        if row["role"] == "fixed":
            devices[row["device"]].append(hear_take(rng, folder / row["path"]))
    for takes in devices.values():
        width_hz = np.median([it.bandwidth_hz for it in takes])
        for name in TRAITS.keys() & ERRORS.keys():
            values = np.array([value for it in takes if (value := getattr(it, name))])
            if len(values) > 2:
                scales[name].append(scale_of(values / width_hz if name == "carrier_hz" else np.log(values)))
    return {name: np.median(values) for name, values in scales.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    rng, results = np.random.default_rng(parser.parse_args().seed), defaultdict(list)
    for radio in find_radios():
        for snr_db in SNRS_DB:
            for name, *result in measure(rng, radio, snr_db):
                results[name].append(result)
    real = find_real_floors(rng)
    print(f"{'SNR':16}", *(f"{snr_db:>5} dB" for snr_db in SNRS_DB), "    real")
    for name, result in results.items():
        kinds = np.array(result).reshape(-1, len(SNRS_DB), 2)
        kinds = kinds[kinds[:, -1, 1] > 0.5]
        scales, shares = np.nanmedian(kinds[..., 0], axis=0), kinds[..., 1].mean(axis=0)
        known = scales > 0
        terms = np.column_stack([np.ones(len(scales)), weakness(SNRS_DB) ** 2]) / scales[:, None] ** 2
        floor, at_0_db = np.sqrt(optimize.nnls(terms[known], np.ones(known.sum()))[0])
        half_db = min(
            range(-5, 25), key=lambda it: np.sum((special.expit((SNRS_DB - it) / RISE_DB) - shares) ** 2)
        )
        fit = f"Error({max(floor, real.get(name, 0)):.2g}, {at_0_db:.2g})"
        print(f"{name:16}", *(f"{scale:8.2g}" for scale in [*scales, real.get(name, np.nan)]), fit)
        if shares.min() < 1:
            print(f"{'  measured':16}", *(f"{share:8.0%}" for share in shares), f"half at {half_db} dB")


if __name__ == "__main__":
    main()
