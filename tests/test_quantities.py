"""A measurement is declared once, and what was stored before its declaration still opens."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec import to_builtins

import gr_rogue
from gr_rogue.records import FEATURES
from household import HOUR, START, feed, in_order, neighbours, parse_csv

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


def test_feature_rows_grow_only_at_their_end():
    """Logged rows and tables without a header are read by position. Append each new column here."""
    windowed = [
        f"{quantity}_l{listener}_w{window}"
        for listener in (1, 2, 3)
        for quantity in ("duration_s", "length_bits", "gap_s")
        for window in range(1, 13)
    ]
    further = ["transmissions", "gap_spread", "carrier_spread_hz", "modulation", "duty_cycle"]
    further += ["sweep_hz_per_s", "ofdm_symbol_s"]
    assert list(FEATURES) == ["carrier_hz", "bandwidth_hz", "bitrate", *windowed, *further]


@pytest.fixture
def run_grown(tmp_path, program):
    """Run a command of a copy of the package that has one more declaration, and no other change."""
    package = tmp_path / "grown" / "gr_rogue"
    shutil.copytree(Path(gr_rogue.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    before, after = (package / "quantities.py").read_text().split("\n\ndef _by_name(")
    (package / "quantities.py").write_text(f"{before}{DECLARATION}\n\ndef _by_name({after}")
    # The tracker is compiled anew for the declaration, which is quicker unoptimised.
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_OPT": "0"}

    def run(*words):
        done = subprocess.run([*program, *map(str, words)], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_one_declaration_is_carried_from_a_log_to_an_alert_at_an_older_site(run_grown, tmp_path):
    site = tmp_path / "site"
    feed(site, neighbours(600, count=3), window_s=60, learn_s=HOUR)
    shift_hz = {"known0": 1200, "known1": 2400, "known2": 4800}
    with (tmp_path / "log.jsonl").open("w") as log:
        for observation in in_order(neighbours(3000, count=3, start_s=600)):
            has_changed = observation.emitter == "known0" and observation.time > START + 2000
            shift = 90_000 if has_changed else shift_hz[observation.emitter]
            print(json.dumps(to_builtins(observation) | {"shift_hz": shift}), file=log)

    alerts = run_grown("hub", tmp_path / "log.jsonl", "--site", site, "--learn", "30m").splitlines()
    assert {json.loads(alert)["emitter"] for alert in alerts} == {"known0"}
    assert json.loads(alerts[0])["reason"].startswith("it shifts by")
    for what in ("observations", "features"):
        rows = [row for row in parse_csv(run_grown("export", site, what)) if row["emitter"] == "known1"]
        assert rows[0]["shift_hz"] in ("", "nan")
        assert float(rows[-1]["shift_hz"]) == pytest.approx(2400)
