"""What an emitter looks like."""

import runpy
from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace

from gr_rogue.errors import InputError
from gr_rogue.hints.catalogue import Catalogue, commonest
from gr_rogue.records import Emitter
from household import HOUR, feed, neighbours, parse_csv

OWN = """[[signal]]
name = "our meters"
bands = [["433.45M", "433.6M"]]
modulation = ["fsk"]
duration = ["40ms", "80ms"]
"""


def emitter(carrier_mhz, modulation, symbol_rate=None, duration_s=None, **fields):
    fields |= {"modulation": modulation, "symbol_rate": symbol_rate, "duration_s": duration_s}
    life = {"track": 1, "emitter": "E1", "first_seen": 0, "last_seen": 0, "transmissions": 9}
    return Emitter(carrier_hz=carrier_mhz * 1e6, **life, **fields)


@pytest.mark.parametrize(
    ("heard", "hint"),
    [
        (emitter(315, "fsk", 19200, 0.01), "tyre sensor"),
        (emitter(868.95, "fsk", 100e3, 0.005), "wireless M-Bus"),
        (emitter(868.1, "chirp", None, 0.2, bandwidth_hz=131e3, sweep_hz_per_s=125e3**2 / 2**9), "LoRa SF9"),
        (emitter(903, "lora", 500e3 / 2**8, 0.03, bandwidth_hz=500e3), "LoRa SF8"),
        (emitter(868.1, "chirp", None, 0.2, bandwidth_hz=125e3), "LoRa"),
        (emitter(2437, "ofdm", None, 1e-3, bandwidth_hz=16.6e6), "Wi-Fi"),
        (emitter(446.05, "fm", bandwidth_hz=9e3, continuous=True), "FM voice"),
        (emitter(1575.4, "chirp", bandwidth_hz=12e6, continuous=True), "jammer"),
        # Only the habit tells these two apart.
        (emitter(433.92, "ook", 2000, 0.9, period_s=57), "weather sensor"),
        (emitter(433.92, "ook", 2000, 0.9, period_s=4 * HOUR), "remote control or alarm sensor"),
        (emitter(433.92, "fsk", 4000, 0.3, period_s=0.5), "car key"),
        (replace(emitter(433.92, "fsk", 4000, 0.3, period_s=60), transmissions=60, last_seen=HOUR), None),
        (emitter(433.92, "ook"), None),
        (emitter(433.92, "unknown", None, 0.7, bandwidth_hz=8e3), None),
        (emitter(600, "fsk", 19200, 0.01), None),
        (emitter(315, "fsk", 19200, 0.01, model="Toyota"), "Toyota"),
    ],
)
def test_a_signal_is_named_by_its_specification_or_not_at_all(heard, hint):
    assert Catalogue().looks_like(heard) == hint


def test_a_group_looks_like_most_of_its_members():
    assert commonest(["a", "a", "b"]) == "a"
    assert commonest(["a", "a", "b", "b", None]) == "a or b"
    assert commonest(["a", None, None]) is commonest([]) is None


def test_a_site_adds_its_own_and_a_slip_there_costs_only_those(tmp_path, run):
    def hints(table):
        return [row["looks_like"] for row in parse_csv(run("export", site, table).stdout)]

    site = tmp_path / "site"
    heard = [replace(it, model="Acme") if it.emitter == "known2" else it for it in neighbours(HOUR, count=3)]
    feed(site, heard, learn_s=HOUR / 2)
    (site / "signals.toml").write_bytes(b"\xef\xbb\xbf" + OWN.replace("\n", "\r\n").encode())
    assert sorted(hints("emitters")) == sorted(hints("families")) == ["Acme", "our meters", "our meters"]
    run("backup", site, tmp_path / "copy")
    assert (tmp_path / "copy" / "signals.toml").exists()
    (site / "signals.toml").write_text(OWN.replace("duration", "durration"))
    exported = run("export", site, "emitters")
    assert "durration" in exported.stderr
    assert "Acme" in exported.stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (OWN.replace("40ms", "90ms").encode(), "runs upwards"),
        (OWN.replace("433.6M", "high").encode(), "not a frequency"),
        (OWN.replace("M", "").encode(), "give its unit"),
        (OWN.encode("utf-16"), "not UTF-8"),
        (b"[[signal]", "line 1"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, cause):
    (tmp_path / "own.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"own.toml.*{cause}"):
        Catalogue(tmp_path / "own.toml")


def test_real_recordings_are_mostly_named_and_seldom_wrongly(data):
    benchmark = runpy.run_path(Path(__file__).parents[1] / "benchmarks" / "hints.py")
    # One recording of each device is enough to show a change for the worse.
    firsts = {
        it.device: it for it in reversed(list(benchmark["recordings"](data))) if it.folder == "captures"
    }
    outcomes = Counter(benchmark["judge"](it)[1] for it in firsts.values())
    assert outcomes["right"] + outcomes["one of two"] >= 0.8 * outcomes.total()
    assert outcomes["wrong"] <= 0.05 * outcomes.total()
