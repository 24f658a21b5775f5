"""A copy of the package that has one more declared measurement, and no other change."""

import json
import os
import shutil
import subprocess
from pathlib import Path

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
    """The copy, a site and a log. Its tracker must be compiled anew, which takes a while.

    The site has learned from three devices for ten minutes with the package as it is. The log goes on from
    there and gives their shifts, of which that of ``known0`` changes after learning has ended.
    """

    def __init__(self, folder, program):
        package, self.site, self.log = folder / "gr_rogue", folder / "site", folder / "log.jsonl"
        shutil.copytree(Path(gr_rogue.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
        before, after = (package / "quantities.py").read_text().split("\n\ndef _by_name(")
        (package / "quantities.py").write_text(f"{before}{DECLARATION}\n\ndef _by_name({after}")
        # Unoptimised code is quicker to make.
        self._program, self._environment = program, os.environ | {"PYTHONPATH": str(folder), "NUMBA_OPT": "0"}
        feed(self.site, neighbours(600, count=3), window_s=60, learn_s=HOUR)
        with self.log.open("w") as log:
            for observation in in_order(neighbours(3000, count=3, start_s=600)):
                has_changed = observation.emitter == "known0" and observation.time > START + 2000
                shift_hz = 90_000 if has_changed else SHIFTS_HZ[observation.emitter]
                print(json.dumps(to_builtins(observation) | {"shift_hz": shift_hz}), file=log)

    def run(self, *words):
        """Run one of its commands, and return what that printed."""
        return subprocess.check_output([*self._program, *words], env=self._environment, text=True)
