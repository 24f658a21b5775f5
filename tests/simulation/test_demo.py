"""The demo, from samples to its report."""

import csv
import io
import tempfile
from contextlib import closing

import pytest

from gr_rogue.records import Observation
from gr_rogue.simulation import Town, load_scenario
from gr_rogue.simulation.output import write_recordings
from gr_rogue.simulation.truth import identify
from gr_rogue.site.hub import Hub


def add_real_observation(site):
    with closing(Hub(site)) as hub:
        hub.push([Observation(listener="roof", time=1.8e9, carrier_hz=868e6, power_db=-40.0)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_demo_flags_the_rogues_alone_and_leaves_only_a_small_site(run, tmp_path, monkeypatch):
    pytest.importorskip("gnuradio")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    site = tmp_path / "demo-site"

    printed = run("demo", "--seed", 41).stdout
    assert "Flagged 3 of 3 rogues, and 0 of 12 civilians" in printed
    assert "demo-site/report.html" in printed
    assert list(tmp_path.iterdir()) == [site]
    assert sum(map(len, contents(site).values())) < 10e6

    # The site's own tables must bear out what the demo says of itself.
    run("export", site, "alerts", "-o", tmp_path / "alerts.csv")
    rows = csv.DictReader(io.StringIO((tmp_path / "alerts.csv").read_text()))
    alerts = [row for row in rows if row["kind"] == "rogue"]
    arrivals = sorted(e.arrival_time for e in Town(load_scenario("demo", seed=41)).emitters if e.rogue)
    assert all(float(row["time"]) > arrival for row, arrival in zip(alerts, arrivals, strict=True))
    assert all(row["emitter"] in (site / "report.html").read_text() for row in alerts)

    add_real_observation(site)
    assert "more than an earlier demo" in run("demo", status=1).stderr


def test_a_second_demo_replaces_the_first_and_keeps_the_users_files(run, tmp_path, monkeypatch):
    pytest.importorskip("gnuradio")
    brief = load_scenario("demo", duration_s=3)
    monkeypatch.setattr("gr_rogue.simulation.load_scenario", lambda name: brief)
    monkeypatch.setattr("gr_rogue.cli.precompile._JOBS", {})
    first = run("demo", "--site", tmp_path).stdout
    (tmp_path / "notes.txt").write_text("mine")
    assert run("demo", "--site", tmp_path).stdout == first
    assert "Flagged 0 of 3 rogues" in first
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_real_site_is_refused_and_left_as_it_was(run, tmp_path):
    add_real_observation(tmp_path)
    before = contents(tmp_path)
    assert "name another folder with --site" in run("demo", "--site", tmp_path, status=1).stderr
    assert contents(tmp_path) == before


def test_an_inferred_emitter_takes_the_name_behind_most_of_its_observations(tmp_path):
    write_recordings(Town(load_scenario("demo", duration_s=4, listeners=1)), tmp_path)
    with (tmp_path / "truth.csv").open() as file:
        one, other, *_ = [
            (float(row["time"]), float(row["carrier_hz"]), row["emitter"]) for row in csv.DictReader(file)
        ]
    seen = [("L1", time + 0.002, hz - 500, "E1") for time, hz, _ in (other, one, one)]
    assert identify(tmp_path, [*seen, ("L1", one[0], 868e6, "E2")]) == {"E1": one[2], "E2": None}
