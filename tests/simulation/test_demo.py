"""The demo, from samples to its report."""

import csv
import io
import re
import tempfile
from contextlib import closing, nullcontext

import pytest

from gr_rogue.records import Observation
from gr_rogue.simulation import load_scenario
from gr_rogue.simulation.avenue import Avenue
from gr_rogue.simulation.truth import identify
from gr_rogue.site.hub import Hub


def add_real_observation(site):
    with closing(Hub(site)) as hub:
        hub.push([Observation(listener="roof", time=1.8e9, carrier_hz=868e6, power_db=-40.0)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def play(monkeypatch, **settings):
    """Have the demo play a cheaper avenue, and return that."""
    scenario = load_scenario("avenue", listeners=1, **settings)
    monkeypatch.setattr("gr_rogue.simulation.load_scenario", lambda name: scenario)
    monkeypatch.setattr("gr_rogue.cli.precompile.precompiling", lambda job: nullcontext())
    return Avenue(scenario)


def test_the_demo_flags_the_rogues_alone_and_leaves_only_a_small_site(run, tmp_path, monkeypatch):
    town = play(monkeypatch, seed=41)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "80")
    site = tmp_path / "demo-site"

    printed = run("demo").stdout
    assert re.search(r"Flagged 4 of 4 rogues, and 0 of 11 civilians and 0 of [1-9]\d* passing cars", printed)
    assert max(map(len, printed.splitlines())) <= 80
    assert sorted(re.findall(r"^F\d +4 +(\w+)", printed, re.MULTILINE)) == ["energy", "thermostat", "weather"]
    assert "demo-site/report.html" in printed
    assert list(tmp_path.iterdir()) == [site]
    assert sum(map(len, contents(site).values())) < 10e6

    # The site's own tables must bear out what the demo says of itself.
    alerts, emitters = (
        list(csv.DictReader(io.StringIO(run("export", site, what).stdout))) for what in ("alerts", "emitters")
    )
    carriers_hz = {row["emitter"]: float(row["carrier_hz"]) for row in emitters}
    assert sorted(carriers_hz[row["emitter"]] for row in alerts) == pytest.approx(
        sorted(it.carrier_hz for it in town.emitters if it.rogue), abs=2500
    )
    assert sorted(row["cause"] for row in alerts) == ["changed", "new", "strange", "strange"]
    assert min(float(row["time"]) for row in alerts) > town.scenario.start_time + town.scenario.arrival_s
    assert all(f"{row['emitter']} {row['cause']}" in printed for row in alerts)
    assert all(row["emitter"] in (site / "report.html").read_text() for row in alerts)

    add_real_observation(site)
    assert "more than an earlier demo" in run("demo", status=1).stderr


def test_a_second_demo_replaces_the_first_and_keeps_the_users_files(run, tmp_path, monkeypatch):
    play(monkeypatch, duration_s=3)
    first = run("demo", "--site", tmp_path).stdout
    (tmp_path / "notes.txt").write_text("mine")
    assert run("demo", "--site", tmp_path).stdout == first
    assert "Flagged 0 of 4 rogues" in first
    assert first.count("missed") == 4
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_real_site_is_refused_and_left_as_it_was(run, tmp_path):
    add_real_observation(tmp_path)
    before = contents(tmp_path)
    assert "name another folder with --site" in run("demo", "--site", tmp_path, status=1).stderr
    assert contents(tmp_path) == before


def test_an_inferred_emitter_takes_the_name_behind_most_of_its_observations():
    one, other = (
        Observation(listener="L1", time=time, carrier_hz=434e6, bandwidth_hz=1e4, power_db=-40, emitter=name)
        for time, name in ((10.0, "one"), (11.0, "other"))
    )
    seen = [("L1", it.time + 0.002, it.carrier_hz - 500, "E1") for it in (other, one, one)]
    assert identify([one, other], [*seen, ("L1", 10.0, 868e6, "E2")]) == {"E1": "one", "E2": None}
