"""The listener, beside GNU Radio's bare FFT chain and rtl_433: python benchmarks/listener.py [--seed N]

The listener is the command, reading simulated towns at 2.4 MS/s. The bare chain only windows, transforms and
squares. rtl_433 runs with its default decoders. The small file's cost is start-up, and is taken off the
large file's, which is 120 times as long. The block is timed behind our Recording Source and the stock
File Source. It needs GNU time (Debian: time).
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gr_rogue.radio.listener import Listener
from gr_rogue.records import Observation
from gr_rogue.simulation import Town, load_scenario
from gr_rogue.simulation.samples import render

PROGRAM = [sys.executable, str(Path(__file__).resolve().parents[1] / "apps" / "gr-rogue")]
SAMP_RATE = 2.4e6
SMALL_S, SCENE_S, REPEATS = 2, 8, 30
#: The number of civilians that gives about one, and about twenty, bursts a second.
TOWNS = {"quiet": 35, "busy": 950}

BARE_CHAIN = """
import sys
from gnuradio import blocks, fft, gr
source = blocks.file_source(8, sys.argv[1])
chain = [
    blocks.stream_to_vector(8, 1024),
    fft.fft_vcc(1024, True, fft.window.blackman(1024), True),
    blocks.complex_to_mag_squared(1024),
]
source.set_min_output_buffer(0, 131072)
for block in chain:
    block.set_min_output_buffer(0, 128)
graph = gr.top_block()
graph.connect(source, *chain, blocks.null_sink(4096))
graph.run()
"""

BLOCK = """
import os, sys
from gnuradio import blocks as stock, gr
from gr_rogue import blocks
kind, path = sys.argv[1:]
source = blocks.recording_source(path=path) if kind == "ours" else stock.file_source(8, path)
listener, sink = blocks.listener(samp_rate=2.4e6), blocks.log_sink(path=os.devnull)
graph = gr.top_block()
graph.connect(source, listener)
graph.msg_connect(listener, "out", sink, "in")
graph.run()
"""


def simulate(civilians, seed):
    settings = {"planted_rogues": 0, "newcomers": 0, "late_rogues": 0, "arrival_s": 0, "side_m": 400}
    scenario = load_scenario(
        "town", seed=seed, civilians=civilians, listeners=1, duration_s=SCENE_S, **settings
    )
    parts = [(rendered.samples.copy(), len(rendered.bursts)) for rendered in render(Town(scenario), 0)]
    return np.concatenate([samples for samples, _ in parts]), sum(count for _, count in parts)


def write(samples, folder):
    """The small, medium and large file in each format."""
    floats = samples.view(np.float32).clip(-1, 1)
    files = {}
    for suffix, values in (("cf32", floats), ("cu8", np.rint(floats * 127.5 + 127.5).astype(np.uint8))):
        parts = [values[: round(2 * SMALL_S * SAMP_RATE)]], [values], [values] * REPEATS
        for size, arrays in zip(("small", "medium", "large"), parts, strict=True):
            files[size, suffix] = path = folder / f"{size}_433.92M_2400k.{suffix}"
            with path.open("wb") as file:
                for array in arrays:
                    array.tofile(file)
    return files


def cost(command):
    """The CPU seconds and peak megabytes of a command. GNU time's own process keeps ours out of the peak."""
    with tempfile.NamedTemporaryFile("r") as figures:
        timed = ["/usr/bin/time", "-o", figures.name, "-f", "%U %S %M", *map(str, command)]
        subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        user_s, system_s, peak_kb = map(float, figures.read().split())
    return user_s + system_s, peak_kb / 1024


def compare(files, rounds):
    contenders = {
        "bare chain": ("cf32", [sys.executable, "-c", BARE_CHAIN]),
        "listen cf32": ("cf32", [*PROGRAM, "listen", "-o", os.devnull]),
        "listen cu8": ("cu8", [*PROGRAM, "listen", "-o", os.devnull]),
        "block, ours": ("cf32", [sys.executable, "-c", BLOCK, "ours"]),
        "block, stock": ("cf32", [sys.executable, "-c", BLOCK, "stock"]),
    }
    if shutil.which("rtl_433"):
        contenders["rtl_433 cu8"] = ("cu8", ["rtl_433", "-F", "null", "-r"])
    cost([*PROGRAM, "listen", files["small", "cu8"]])
    costs = {(name, size): [] for name in contenders for size in ("small", "medium", "large")}
    for _ in range(rounds):
        for (name, size), measured in costs.items():
            suffix, command = contenders[name]
            measured.append(cost([*command, files[size, suffix]]))
    print(f"  {'':12} {'MS/CPU s':>9} {'x bare':>7} {'small, CPU s':>13} {'MB':>5} {'MB, 30x longer':>15}")
    speeds = {}
    for name in contenders:
        small, medium, large = (np.median(costs[name, size], axis=0) for size in ("small", "medium", "large"))
        speeds[name] = speed = (SCENE_S * REPEATS - SMALL_S) * SAMP_RATE / (large[0] - small[0]) / 1e6
        ratio = speed / speeds["bare chain"]
        print(f"  {name:12} {speed:9.0f} {ratio:7.2f} {small[0]:13.2f} {medium[1]:5.0f} {large[1]:15.0f}")


def delays(samples):
    """For each burst, the seconds from its end to its report, if samples arrive 50 ms at a time."""
    listener, chunk = Listener(name="bench", samp_rate=SAMP_RATE), round(0.05 * SAMP_RATE)
    listener.push(samples)
    for start in range(0, len(samples), chunk):
        before = time.process_time()
        reports = listener.push(samples[start : start + chunk])
        now = listener.time + time.process_time() - before
        yield from (
            now - heard.time - heard.duration_s for heard in reports if isinstance(heard, Observation)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for name, civilians in TOWNS.items():
        samples, sent = simulate(civilians, options.seed)
        delays_s = list(delays(samples))
        print(f"{name}: {sent / SCENE_S:.1f} bursts a second sent, {len(delays_s) / SCENE_S:.1f} reported")
        print(
            f"  delay after a burst's end: median {np.median(delays_s):.2f} s, longest {max(delays_s):.2f} s"
        )
        with tempfile.TemporaryDirectory() as folder:
            compare(write(samples, Path(folder)), options.rounds)


if __name__ == "__main__":
    main()
