import io
import json
import re
import tarfile
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gr_rogue.radio.burst import Burst
from gr_rogue.radio.evidence.clips import ClipStore
from gr_rogue.records import Observation
from gr_rogue.site import decisions, export
from gr_rogue.site.store import Store
from gr_rogue.web import bursts, report
from gr_rogue.web.app import create_app
from gr_rogue.web.document import render_document
from household import HOUR, START, device, execute, feed, incidents, neighbours, statuses, table
from mosquitto_broker import wait_until
from web_site import END, ODD_ID, ODD_NAME


def embedded(html):
    return json.loads(re.search(r'<script id="views"[^>]*>(.*?)</script', html, re.DOTALL | re.IGNORECASE)[1])


def standing(site):
    return {row["emitter"]: row["standing"] for row in table(site, "emitters")}


def test_the_totals_are_those_of_the_traffic(view, site):
    totals = view("site")
    assert totals["alerts"] == {"rogue": 1, "review": 0, "listener": 1, "notice": 0}
    assert (totals["emitters"], totals["listeners"], totals["unreviewed"]) == (8, 4, 7)
    assert totals["observations"] == len(table(site, "observations"))


def test_a_quiet_picture_has_every_transmission_once(view, site):
    picture = view("bursts:5m")
    drawn = [
        picture["start"] + mark[0] for mark in picture["marks"] if picture["emitters"][mark[5]] == "stranger"
    ]
    sent = [
        row["time"]
        for row in table(site, "observations")
        if (row["emitter"], row["listener"]) == ("stranger", "northwest") and row["time"] >= picture["start"]
    ]
    assert len(sent) == 15
    assert drawn == pytest.approx(sent, abs=0.01)
    assert not picture["is_sample"]
    assert [(one["emitter"], one["kind"]) for one in picture["flagged"]] == [("stranger", "rogue")]


def test_a_crowded_picture_is_bounded_and_still_covers_its_span(site):
    execute(
        site,
        """WITH RECURSIVE count(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM count WHERE n < 50000)
            INSERT INTO observations (listener, time, carrier_hz, power_db, continuous, clipped, cut_short)
            SELECT 'southwest', ? - n * 0.006, 433e6 + n % 199 * 1e4, -50, 0, 0, 0 FROM count""",
        END,
    )
    with Store(site) as store:
        picture = bursts.picture(store, "5m")
    assert picture["is_sample"]
    assert len(picture["marks"]) < 8000
    # The sample would have missed the suspect, which sends every 20 s.
    assert (
        len({mark[0] for mark in picture["marks"] if mark[5] == picture["emitters"].index("stranger")}) > 12
    )
    assert np.diff(sorted([0, 300, *(mark[0] for mark in picture["marks"])])).max() < 1.5


def test_marks_lie_on_their_emitters_line_however_the_listeners_are_tuned(tmp_path):
    errors = {"north": -40e-6, "south": 0.0, "west": 30e-6}
    heard = [
        replace(it, carrier_hz=it.carrier_hz * (1 + errors[it.listener]))
        for it in neighbours(1800, listeners=tuple(errors))
    ]
    feed(tmp_path, heard)
    carriers = {row["emitter"]: row["carrier_hz"] for row in table(tmp_path, "emitters")}
    with Store(tmp_path) as store:
        picture = bursts.picture(store, "5m")
    # Uncorrected, they would be up to 17 kHz off.
    assert max(abs(mark[2] - carriers[picture["emitters"][mark[5]]]) for mark in picture["marks"]) < 1e3


def test_an_observation_from_a_wild_clock_does_not_move_the_picture(view, site):
    execute(site, "UPDATE observations SET time = time + 1e6 WHERE id = (SELECT max(id) FROM observations)")
    assert view("bursts:1h")["end"] == pytest.approx(END, abs=30)


def test_an_emitter_is_shown_with_its_evidence(view):
    detail = view("emitter:stranger")
    assert [alert["kind"] for alert in detail["alerts"]] == ["rogue"]
    assert min(score for _, score, _ in detail["history"]) > view("site")["model"]["threshold"]
    assert len(detail["nearest"]) == 3
    assert "stranger" not in detail["nearest"]
    # It has sent every 20 s for half an hour, and all four listeners hear it.
    assert [len(ages) for _, ages in detail["bursts"]["lanes"]] == pytest.approx([90] * 4, abs=1)
    assert detail["location"]["strongest"] == "northwest"


def test_one_listener_gives_a_name_and_no_place(view):
    location = view(f"emitter:{ODD_ID}")["location"]
    assert (location["strongest"], location["radius_m"], location["region"]) == ("southwest", None, [])


def test_an_inferred_emitter_has_its_own_bursts(tmp_path):
    sent = device("own", 434.2e6, 25, 0.2, end_s=900, named=False)
    feed(tmp_path / "site", sent, neighbours(900, count=2, named=False))
    [id] = [row["emitter"] for row in table(tmp_path / "site", "emitters") if row["carrier_hz"] > 434e6]
    shown = create_app(tmp_path / "site").test_client().get(f"/api/view?name=emitter:{id}").json["bursts"]
    [(_, ages)] = shown["lanes"]
    assert sorted(shown["end"] - age for age in ages) == pytest.approx([one.time for one in sent], abs=0.06)


def test_the_noise_floor_is_followed_through_the_day(view):
    floors = {row["listener"]: row["noise_db"] for row in view("noise")["rows"]}
    assert set(floors["northwest"]) == {-40}
    assert (floors["southeast"][0], floors["southeast"][-1]) == (-40, -20)


def test_a_damaged_model_can_still_be_replaced_from_the_page(site):
    (site / "models" / "0001.npz").write_bytes(b"spoiled")
    client = create_app(site).test_client()
    assert "0001.npz" in client.get("/api/view?name=emitter:stranger").json["error"]
    assert client.get("/api/view?name=models").json["rows"][0]["number"] == 1


def test_actions_change_the_site_as_the_commands_do(client, site):
    def act(**action):
        assert client.post("/api/action", json=action).status_code == 200

    act(action="acknowledge", alerts=[row["id"] for row in table(site, "alerts")])
    assert {state for _, _, state in incidents(site)} == {"acknowledged"}
    act(action="approve", emitters=["stranger", "known0"])
    act(action="reject", emitters=["known1"])
    act(action="ignore", low="433.1M", high="433.3 MHz")
    act(action="name", emitter="known2", name="Gate")
    now = standing(site)
    assert [now[id] for id in ("stranger", "known0", "known1", ODD_ID)] == [
        "approved",
        "approved",
        "rogue",
        "ignored",
    ]
    assert [row["emitter"] for row in table(site, "emitters") if row["name"] == "Gate"] == ["known2"]
    act(action="watch", low_hz=433.1e6, high_hz=433.3e6)
    assert standing(site)[ODD_ID] == "known"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"action": "approve", "emitters": ["known0", "nobody"]}', "no emitter 'nobody'"),
        ('{"action": "ignore", "low": "434M", "high": "433M"}', "runs upwards"),
        ('{"action": "ignore", "low": "soon", "high": "433M"}', "not a frequency"),
        ('{"action": "reopen", "alerts": [1]}', "no acknowledgement"),
        ('{"action": "name", "emitter": "known0", "name": "a\\u202eb"}', "printable"),
        ('{"action": "restore", "model": 9}', "no model 9"),
        ('{"action": "acknowledge", "alerts": [99999999999999999999999]}', "not an action"),
        ('{"action": "name", "emitter": "known0", "name": "\\ud800"}', "not an action"),
        (b'{"action": "name", "emitter": "known0", "name": "\xff"}', "not an action"),
        pytest.param('{"x": ' + "[" * 100_000, "not an action", id="nested"),
    ],
)
def test_a_bad_action_names_its_cause_and_changes_nothing(original, body, cause):
    before = standing(original)
    response = create_app(original).test_client().post("/api/action", data=body, mimetype="application/json")
    assert response.status_code == 400
    assert cause in response.json["error"]
    assert standing(original) == before


def finish_retraining(client):
    wait_until(lambda: not client.get("/api/server").json["is_retraining"])
    return client.get("/api/server").json["retrained"]["error"]


def test_the_page_answers_while_it_retrains_and_can_restore_the_old_model(client, view, site):
    # Training cannot end while another writes to the site.
    with Store(site) as store, store.writing():
        assert client.post("/api/action", json={"action": "retrain"}).status_code == 200
        assert view("site")["model"]["number"] == 1
        assert "already" in client.post("/api/action", json={"action": "retrain"}).json["error"]
    assert finish_retraining(client) is None
    assert view("site")["model"]["number"] == 2
    client.post("/api/action", json={"action": "restore", "model": 1})
    assert view("site")["model"]["number"] == 1


def test_a_failed_retraining_says_why(tmp_path):
    feed(tmp_path / "site", statuses("north", 0, 60))
    client = create_app(tmp_path / "site").test_client()
    client.post("/api/action", json={"action": "retrain"})
    assert "no emitter to learn from" in finish_retraining(client)


def test_downloads_are_the_commands_exports(client, site, run):
    decisions.give_name(site, "stranger", ODD_NAME)
    for name in export.TABLES:
        assert client.get(f"/export/{name}.csv").text == run("export", site, name).stdout
    assert client.get("/export/locations.geojson").json == json.loads(run("export", site, "locations").stdout)


def test_a_clip_comes_as_a_sigmf_archive_and_no_other_file_does(client, view, site, tmp_path):
    last = [row for row in table(site, "observations") if row["emitter"] == "stranger"][-1]
    observation = Observation(**{key: last[key] for key in ("listener", "time", "carrier_hz", "power_db")})
    samples = np.arange(64, dtype=np.complex64)
    with closing(ClipStore(tmp_path / "clips", quota_bytes=1 << 20)) as clips:
        clips.add(Burst(samples=samples, samp_rate=1e4, center_hz=434.31e6, time=last["time"]), observation)
    with Store(site) as store:
        store.note_clips_folder(tmp_path / "clips")
    [clip] = view("emitter:stranger")["clips"]["rows"]
    with tarfile.open(
        fileobj=io.BytesIO(client.get("/clip", query_string={"path": clip["path"]}).data)
    ) as tar:
        [data] = [tar.extractfile(name).read() for name in tar.getnames() if name.endswith(".sigmf-data")]
    assert data == samples.tobytes()

    for suffix in (".sigmf-meta", ".sigmf-data"):
        (tmp_path / f"outside{suffix}").write_text("private")
    for path in (
        "../outside.sigmf-meta",
        str(tmp_path / "outside.sigmf-meta"),
        "gone.sigmf-meta",
        "\0.sigmf-meta",
    ):
        assert client.get("/clip", query_string={"path": path}).status_code == 400


def test_metrics_follow_the_text_format_whatever_the_names(client):
    response = client.get("/metrics")
    assert response.content_type.startswith("text/plain; version=0.0.4")
    sample = re.compile(r'gr_rogue_(\w+)(?:\{\w+="((?:[^"\\\n]|\\["\\n])*)"\})? (\S+)')
    lines = [sample.fullmatch(line) for line in response.text.splitlines() if not line.startswith("# ")]
    values = {(line[1], line[2] and json.loads(f'"{line[2]}"')): float(line[3]) for line in lines}
    assert values["alerts", "rogue"] == values["listener_faults", "southeast"] == 1
    assert values["emitters", "known"] == 7
    assert values["listener_noise_dbfs", ODD_NAME] == -40
    assert values["clock_timestamp_seconds", None] == pytest.approx(START + 2 * HOUR, abs=30)


@given(st.lists(st.sampled_from(["</script>", "<!--", "<script", "{{", '"', "\\"]) | st.text()).map("".join))
def test_any_name_survives_in_a_report(name):
    html = render_document({"site": {"name": name}}).html
    assert embedded(html) == {"site": {"name": name}}
    assert len(re.findall("<script|<!--", html)) == 3


def test_a_report_carries_the_live_views(view, site, run, tmp_path):
    run("report", site, "-o", tmp_path / "report.html")
    views = embedded((tmp_path / "report.html").read_text())
    assert {"site", "bursts:1h", f"emitter:{ODD_ID}"} < views.keys()
    del views["server"]
    # A report's table has every emitter that it shows, and so their rows are not repeated.
    for row in views["emitters"]["rows"]:
        views[f"emitter:{row['emitter']}"]["row"] = row
    assert views == {name: view(name) for name in views}
    assert (tmp_path / "report.html").stat().st_mode & 0o077 == 0


def test_a_large_report_keeps_its_suspects_in_full(original, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_IN_FULL", 1)
    report.write_report(original, tmp_path / "report.html")
    views = embedded((tmp_path / "report.html").read_text())
    details = [detail for name, detail in views.items() if name.startswith("emitter:")]
    assert len(details) == 8
    assert [detail["emitter"] for detail in details if detail["bursts"]] == ["stranger"]


def test_a_report_never_replaces_its_site(site, run):
    assert "part of the site" in run("report", site, "-o", site / "site.db", status=1).stderr
    assert standing(site)["stranger"] == "rogue"


def test_a_visitor_of_long_ago_is_found_by_what_it_looks_like(site, view):
    cars = [
        device(f"car{n}", carrier_hz, 5, 0.07, start_s=2 * HOUR + 60 * n, end_s=2 * HOUR + 60 * n + 14)
        for n, carrier_hz in enumerate((433.561e6, 433.581e6))
    ]
    feed(site, *cars, neighbours(2.2 * HOUR, count=1, start_s=2 * HOUR))
    (site / "signals.toml").write_text('[[signal]]\nname = "Milk float"\nbands = [["433.55M", "433.57M"]]\n')
    for words, ids in ((["milk", "float"], ["car0"]), (["milk", "car1"], []), (["car"], ["car1", "car0"])):
        rows = view(f"visitors:{json.dumps({'most': 5, 'words': words})}")["rows"]
        assert [row["emitter"] for row in rows] == ids
