"""How often `looks_like` is right on real recordings: python benchmarks/hints.py [--list]

Reads captures/, takes/ and air/ under GR_ROGUE_DATA. A listener hears each recording, and its strongest burst
is given a hint, with no decoder's name and no period. Few files say where they were tuned, so each is taken
to be on its device's usual channel. The kinds and channels below are model-labelled from the devices' names.
"""

import argparse
import csv
import math
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gr_rogue.hints.catalogue import Catalogue
from gr_rogue.quantities import TRAITS
from gr_rogue.radio.listener import Listener
from gr_rogue.radio.recordings import open_recording
from gr_rogue.records import Emitter, Observation

#: For each kind and channel in MHz, how its devices' names begin. The first that fits counts.
TRUTH = {
    ("weather sensor", 868.3): "LaCrosse-TX29IT",
    ("weather sensor", 433.92): "Acurite Ambientweather Atech Bresser Calibeur Esperanza Fineoffset Hideki"
    " LaCrosse Maverick Nexus Oregon Rubicson TFA",
    ("tyre sensor", 433.92): "Hyundai Schrader Steelmate",
    ("remote control", 433.92): "Generic-Remote Proove Silvercrest",
    ("remote control", 310.0): "X10",
    ("car key", 433.92): "Honda",
    ("alarm sensor", 319.5): "Interlogix",
    ("alarm sensor", 433.92): "Chuango DSC Kerui",
    ("energy monitor", 433.92): "CurrentCost Efergy emonTx",
    ("tank gauge", 433.92): "Oil",
    ("heating control", 868.0): "Honeywell-CM921",
    ("heating control", 868.3): "Vaillant",
    ("EnOcean", 868.3): "URH-EnOcean",
    ("HomeMatic", 868.3): "URH-HomeMatic URH-RWE",
    ("satellite", 436.0): "Sat-",
    ("DMR", 446.0): "DMR dmr",
    ("P25", 851.0): "p25",
    ("ADS-B", 1090.0): "Mode-S ads_b",
    ("radiosonde", 403.0): "radiosondes",
    ("NB-IoT", 832.344): "nb_iot",
    ("remote control", 311.0): "sigmf_test",
    ("Wi-Fi", 2437.0): "wifi",
    ("Z-Wave", 916.0): "z_wave",
}
FOLDERS = ("captures", "takes", "air")
OUTCOMES = ("right", "one of two", "silent", "wrong")


class Sample(NamedTuple):
    folder: str
    device: str
    path: Path
    #: Its line of the manifest.
    row: dict[str, str]
    kind: str
    center_mhz: float


def recordings(data: Path) -> Iterator[Sample]:
    """Yield each recording whose kind is known."""
    for folder in FOLDERS:
        with (data / folder / "manifest.csv").open() as manifest:
            rows = [
                it for it in csv.DictReader(manifest) if folder != "air" or not it["path"].endswith("-data")
            ]
        for row in rows:
            device = row.get("device", row["path"])
            for truth in [key for key, names in TRUTH.items() if device.startswith(tuple(names.split()))][:1]:
                yield Sample(folder, device, data / folder / row["path"], row, *truth)


def with_quiet_around(samples: np.ndarray) -> np.ndarray:
    """A take is cut close around its transmission, which would otherwise seem never to stop."""
    powers = np.abs(samples[: len(samples) // 64 * 64].reshape(-1, 64)) ** 2
    level = np.sqrt(np.percentile(powers.mean(axis=1), 5) / 2)
    quiet = (level * np.random.default_rng(0).standard_normal(500_000)).astype(np.float32).view(np.complex64)
    return np.concatenate([quiet, samples, quiet])


def strongest(path: Path, row: dict[str, str], center_hz: float) -> Emitter | None:
    samp_rate = float(row.get("sample_rate", 250e3))
    form = {"sample_format": row["format"]} if path.suffix == ".bin" else {}
    recording = open_recording(path, samp_rate=samp_rate, center_hz=center_hz, **form)
    listener = Listener(name="bench", samp_rate=recording.samp_rate, center_hz=center_hz)
    samples = np.concatenate(list(recording.chunks(1 << 20)))
    reports = listener.push(with_quiet_around(samples) if path.parents[1].name == "takes" else samples)
    heard = [report for report in reports + listener.flush() if isinstance(report, Observation)]
    # A receiver's own spur is always on, and a click is loud but brief.
    bursts = [it for it in heard if not it.continuous] if path.parent.name != "air" else heard
    if not (bursts or heard):
        return None
    best = max(bursts or heard, key=lambda it: it.power_db + 10 * math.log10(min(it.duration_s or 1, 0.05)))
    fields = {name: getattr(best, name) for name in (*TRAITS, "modulation", "continuous")}
    fields |= {"duration_s": None} if best.continuous else {}
    return Emitter(track=1, emitter="E1", first_seen=0, last_seen=0, transmissions=1, **fields)


def judge(sample: Sample) -> tuple[str | None, str]:
    """Return a recording's hint, and which of `OUTCOMES` that is."""
    emitter = strongest(sample.path, sample.row, sample.center_mhz * 1e6)
    hint = Catalogue().looks_like(emitter) if emitter else None
    if hint is None:
        return None, "silent"
    return hint, "wrong" if sample.kind not in hint else "one of two" if " or " in hint else "right"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="Give each recording's hint.")
    is_listed = parser.parse_args().list
    data = Path(os.environ.get("GR_ROGUE_DATA") or sys.exit("GR_ROGUE_DATA must name the real data"))
    counts = defaultdict[str, Counter[str]](Counter)
    for sample in recordings(data):
        hint, outcome = judge(sample)
        for group in (sample.folder, "all"):
            counts[group][outcome] += 1
        if is_listed:
            print(f"{outcome:10} {sample.folder}/{sample.device}: {hint}")
    print(f"{'':10}{'recordings':>12}" + "".join(f"{name:>12}" for name in OUTCOMES))
    for group in (*FOLDERS, "all"):
        total = counts[group].total()
        print(f"{group:10}{total:12}" + "".join(f"{counts[group][name] / total:12.0%}" for name in OUTCOMES))


if __name__ == "__main__":
    main()
