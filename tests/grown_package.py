"""A copy of the package that has one more declared measurement, and no other change."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from subprocess import PIPE

from msgspec import to_builtins

import gr_rogue
from household import HOUR, START, feed, in_order, neighbours

SHIFTS_HZ = {"known0": 1200, "known1": 2400, "known2": 4800}
DECLARATION = """
    shift_hz: Annotated[
        Amount | None,
        Quantity(
            title="Shift",
            unit="Hz",
            wording="it shifts by",
            tolerance=Tolerance(least=0.05, own=0.1, scatter=(0.1, 0.1)),
        ),
    ] = None
"""


class GrownPackage:
    """Its tracker must be compiled anew, so its `hub` starts at once, in the background.

    The site has learned from three devices for ten minutes with the package as it is. The log goes on from
    there and gives their shifts, of which that of ``known0`` changes after learning has ended.
    """

    def __init__(self, folder, program):
        package, self.site = folder / "gr_rogue", folder / "site"
        shutil.copytree(Path(gr_rogue.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
        before, after = (package / "quantities.py").read_text().split("\n\ndef _by_name(")
        (package / "quantities.py").write_text(f"{before}{DECLARATION}\n\ndef _by_name({after}")
        # Unoptimised code is quicker to make.
        self._program, self._environment = program, os.environ | {"PYTHONPATH": str(folder), "NUMBA_OPT": "0"}
        feed(self.site, neighbours(600, count=3), window_s=60, learn_s=HOUR)
        with (folder / "log.jsonl").open("w") as log:
            for observation in in_order(neighbours(3000, count=3, start_s=600)):
                has_changed = observation.emitter == "known0" and observation.time > START + 2000
                shift_hz = 90_000 if has_changed else SHIFTS_HZ[observation.emitter]
                print(json.dumps(to_builtins(observation) | {"shift_hz": shift_hz}), file=log)
        self.hub = self.start("hub", folder / "log.jsonl", "--site", self.site, "--learn", "30m")

    def start(self, *words):
        command = [*self._program, *map(str, words)]
        return subprocess.Popen(command, env=self._environment, stdout=PIPE, stderr=PIPE, text=True)

    def close(self):
        self.hub.kill()
        self.hub.wait()


def output_of(process):
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    return stdout
