import json

import pytest

from gr_rogue.records import FEATURES
from household import HOUR, feed, neighbours, parse_csv, statuses, stranger, table, write_log


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "north.jsonl", neighbours(1.5 * HOUR), stranger(1.2 * HOUR, 1.5 * HOUR))


@pytest.fixture
def site(tmp_path, log, run):
    run("hub", log, "--site", tmp_path / "site", "--learn", "1h")
    return tmp_path / "site"


def test_alerts_go_to_stdout_as_json_lines(tmp_path, log, run):
    result = run("hub", log, "--site", tmp_path / "site", "--learn", "1h")
    assert {json.loads(line)["emitter"] for line in result.stdout.splitlines()} == {"stranger"}
    assert "baseline needs a look" in result.stderr


def test_a_run_that_ends_while_learning_names_the_flag(tmp_path, log, run):
    result = run("hub", log, "--site", tmp_path / "site")
    assert (result.stdout, "--learn" in result.stderr) == ("", True)


def test_exports_have_their_columns_at_full_precision(site, log, run):
    sent = [json.loads(line) for line in log.read_text().splitlines()[1:]]
    exported = parse_csv(run("export", site, "observations").stdout)
    assert [float(row["time"]) for row in exported] == sorted(line["time"] for line in sent)
    assert list(parse_csv(run("export", site, "features").stdout)[0])[4:] == list(FEATURES)
    (alert,) = parse_csv(run("export", site, "alerts").stdout)
    assert list(alert)[:5] == ["time", "kind", "emitter", "score", "reason"]


def test_a_name_that_is_in_use_is_refused(site, run):
    one, other = (it["emitter"] for it in table(site, "emitters")[:2])
    run("name", site, one, "Porch")
    assert f"{one} is already called Porch" in run("name", site, other, "porch", status=1).stderr


def test_a_name_stays_text_in_a_spreadsheet(site, run):
    run("name", site, "known1", "=1+1")
    run("approve", site, "=1+1")
    row = next(row for row in parse_csv(run("export", site, "emitters").stdout) if row["emitter"] == "known1")
    assert (row["name"], row["standing"]) == ("'=1+1", "approved")


def test_locations_are_geojson_around_the_listeners_that_hear(tmp_path, run):
    places = {"a": (50.0, 8.0), "b": (50.003, 8.0), "c": (50.0, 8.004), "d": (50.003, 8.004)}
    coverage = [
        statuses(name, 0, 900, latitude=north, longitude=east) for name, (north, east) in places.items()
    ]
    feed(tmp_path, neighbours(900, count=1, listeners=list(places)), *coverage)
    features = json.loads(run("export", tmp_path, "locations").stdout)["features"]
    (estimate,) = [feature for feature in features if feature["properties"]["shape"] == "estimate"]
    assert estimate["geometry"]["coordinates"] == pytest.approx([8.002, 50.0015], abs=1e-3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("export {site}/none alerts", "is not a site"),
        ("export {site} alerts -o {site}/site.db", "part of the site"),
        ("approve {site} nobody", "no emitter 'nobody'"),
        ("approve {site} --range 434M 433M", "runs upwards"),
        ("acknowledge {site} 99", "no alert 99"),
        ("hub {site}/missing.jsonl --site {site}", "No such file"),
        ("hub {site}/site.db --site {site}", "holds no observation"),
    ],
)
def test_a_mistake_gets_one_line(site, run, words, cause):
    (line,) = run(*words.format(site=site).split(), status=1).stderr.splitlines()
    assert cause in line
