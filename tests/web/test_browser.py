"""The page and the report in a real browser."""

import re
from contextlib import closing
from itertools import combinations

import numpy as np
import pytest
from flask import Flask

from browsing import emitter, hasten, listed, refresh, said, visit
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.evidence.clips import ClipStore
from gr_rogue.records import Observation
from gr_rogue.site import decisions
from gr_rogue.site.outbox import Outbox, enrol_outputs
from gr_rogue.site.store import Store
from gr_rogue.web import evidence, population
from gr_rogue.web.app import create_app
from gr_rogue.web.report import write_report
from household import (
    HOUR,
    START,
    device,
    execute,
    feed,
    incidents,
    neighbours,
    parse_csv,
    statuses,
    stranger,
    table,
)
from web_site import END, LISTENERS, ODD_ID, ODD_NAME, STRANGER_PLACE, TOKEN

expect = pytest.importorskip("playwright.sync_api").expect

SECTIONS = ["overview", "alerts", "families", "emitters", "listeners", "models"]


def test_a_report_shows_every_view_at_any_width_with_names_as_text_and_no_request(page, site, tmp_path):
    decisions.give_name(site, "stranger", ODD_NAME)
    write_report(site, tmp_path / "report.html")
    url, requests = (tmp_path / "report.html").as_uri(), set()
    page.on("request", lambda request: requests.add(request.url.partition(":")[0]))
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        for place in [*SECTIONS, emitter(ODD_ID), emitter("stranger")]:
            text = visit(page, url, place)
            assert not {"undefined", "NaN", "null", "false"} & set(text.split()), place
            assert (ODD_NAME in text) == (place not in ("families", "models", emitter(ODD_ID))), place
            assert page.evaluate("document.documentElement.scrollWidth") <= width, place
            assert page.locator("img, input.name, form, path[d*=NaN], button:text('Approve')").count() == 0
    assert page.title() == "depot · gr-rogue report"
    assert requests <= {"file", "data"}


def test_a_site_is_useful_from_empty_through_learning_without_a_reload(page, host, tmp_path):
    site = tmp_path / "site"
    feed(site)
    url = host(create_app(site))
    texts = [visit(page, url, place) for place in reversed(SECTIONS)]
    for text, hint in zip(
        texts,
        ["No model", "No listener", "No emitter", "No family", "Nothing is", "Waiting for"],
        strict=True,
    ):
        assert hint in text
    feed(site, neighbours(1000), statuses("north", 0, 1000))
    refresh(page)
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "27")
    expect(page.get_by_role("img", name="bursts from 433.48")).to_be_visible()
    assert "Not scored yet" in visit(page, url, emitter("known0"))
    assert "no emitter 'nobody'" in visit(page, url, emitter("nobody"))


def test_a_phone_shows_every_tab_has_links_for_fingers_and_finds_its_way_back(phone, host, original):
    url = host(create_app(original))
    visit(phone, url, "emitters")
    assert (
        min(phone.locator("tbody a.emitter").first.bounding_box()[side] for side in ("width", "height")) >= 44
    )
    visit(phone, url, "alerts?kind=rogue")
    expect(phone.get_by_role("button", name="Closed")).to_be_in_viewport(ratio=1)
    phone.get_by_role("link", name="stranger").tap()
    phone.get_by_label("Back").tap()
    expect(phone).to_have_url(f"{url}#/alerts?kind=rogue")


def test_a_rogue_that_returned_overnight_comes_first_with_its_history(page, host, tmp_path, present):
    site, night = tmp_path / "site", 26 * HOUR
    others = [
        it
        for n in range(5)
        for it in device(f"r{n}", 434.5e6 + n * 5e4, 20, 1, start_s=night - HOUR, end_s=night - 3300)
    ]
    feed(site, neighbours(1.2 * HOUR, count=2), stranger(1.1 * HOUR, 1.2 * HOUR))
    feed(site, neighbours(night, count=2, start_s=night - HOUR), others)
    present(START + night + 600)
    url = host(create_app(site))
    assert "stranger" not in visit(page, url, "overview").partition("Bursts")[0]
    page.goto("about:blank")
    feed(site, neighbours(night + 600, count=2, start_s=night), stranger(night, night + 600))
    visit(page, url, "overview")
    first = page.locator(".alert").first
    expect(first).to_contain_text(
        re.compile(r"stranger.*Back.*Still transmitting.*Returned \d+ min ago \(07:3\d\)")
    )
    expect(page.locator(".fresh")).to_have_count(1)
    expect(page.locator(".alert").nth(1)).to_contain_text("Last heard 1 h ago (06:3")
    expect(page.locator(".news")).to_have_text("1 returned")
    expect(page.locator(".site")).to_contain_text("times in GMT+5:30")
    first.locator("summary").click()
    expect(first.locator("ol li")).to_have_text(
        [
            re.compile(it)
            for it in (r"Opened 25 h ago \(1 Jan 06:3", "Closed .*: it has been silent for a day", "Returned")
        ]
    )
    page.get_by_role("button", name="Clear the marks").click()
    expect(page.locator(".fresh")).to_have_count(0)


def test_nothing_looks_well_when_the_data_is_old_or_the_server_hangs(page, host, site, present):
    enrol_outputs(site, {"phone": "ntfy"}, [])
    with closing(Outbox(site, "phone")) as outbox:
        outbox.note_trouble("ntfy answered 503")
    present(END + 3 * 24 * HOUR)
    text = visit(page, host(create_app(site)), "overview")
    assert ("Nothing is being watched" in text, "not reaching ntfy" in text, text.count("No news")) == (
        True,
        True,
        4,
    )
    assert not {"Healthy", "Live", "transmitting,"} & set(text.split())
    present(END)
    refresh(page)
    expect(page.locator(".freshness")).to_have_text("Live")
    page.route("**/api/view?name=alerts", lambda route: None)
    hasten(page)
    refresh(page)
    expect(page.locator(".freshness")).to_have_text("Offline")


def test_dragging_zooms_the_bursts_and_a_mark_leads_to_its_emitter(page, host, original):
    visit(page, host(create_app(original)), "overview")
    page.locator(".spectrum").scroll_into_view_if_needed()
    mark = page.locator("path.marks.rogue").bounding_box()
    x, y = mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2
    page.mouse.move(x, y + 15)
    page.mouse.down()
    page.mouse.move(x, y - 5)
    page.mouse.up()
    # Only the stranger is this high, and it has sent every 20 s for half an hour.
    expect(page.locator(".spectrum svg")).to_have_attribute(
        "aria-label", re.compile(r"^90 bursts from 434\.2")
    )
    # The axis is the range that was chosen, and no wider.
    low_hz, high_hz = map(int, page.url.partition("zoom=")[2].split("_"))
    area, mark = (page.locator(it).bounding_box() for it in (".spectrum .area", "path.marks.rogue"))
    assert (mark["y"] + mark["height"] / 2 - area["y"]) / area["height"] == pytest.approx(
        (high_hz - 434.31e6) / (high_hz - low_hz), abs=0.01
    )
    page.get_by_role("button", name="Zoom out").click()
    page.mouse.click(x, y)
    expect(page.get_by_role("heading", name="stranger")).to_be_visible()


def test_a_finger_zooms_too(phone, host, original):
    visit(phone, host(create_app(original)), "overview")
    phone.locator(".spectrum").evaluate("it => it.scrollIntoView({block: 'center'})")
    phone.get_by_role("button", name="Zoom in").tap()
    mark = phone.locator("path.marks.rogue").bounding_box()
    phone.touchscreen.tap(mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2)
    expect(phone.locator(".spectrum svg")).to_have_attribute(
        "aria-label", re.compile(r"^90 bursts from 434\.[12]")
    )


def test_a_listener_that_was_down_is_drawn_so_and_no_label_covers_another(
    page, host, site, monkeypatch, present
):
    execute(site, "DELETE FROM statuses WHERE listener = 'northwest' AND time > ?", START + HOUR)
    execute(site, "UPDATE emitters SET power_db = json_remove(power_db, '$.northwest')")
    # Six more suspects, all in one place.
    decisions.reject(site, [ODD_ID, *(f"known{n}" for n in range(6))])
    monkeypatch.setattr(evidence, "MOST_PLACED", 6)
    url = host(create_app(site))
    text = visit(page, url, emitter("stranger"))
    assert ("Not known to be listening" in text, "Does not hear it" in text) == (True, False)
    # A ratio is to the column beside it: bursts of 400 ms against at most 150.
    row = page.locator("tr", has_text="Burst length")
    ratio, own, *_, longest = map(float, re.findall(r"[\d.]+", row.inner_text()))
    assert ratio == pytest.approx(own / longest, rel=0.05)
    assert re.search(r"Not drawn: .*the \d least urgent", visit(page, url, "listeners"))
    expect(page.locator("tr", has_text="northwest").get_by_role("img")).to_have_accessible_name(
        re.compile("no report for (58|60) min")
    )
    visit(page, url, "overview")
    boxes = [it.bounding_box() for it in page.locator(".pin span:visible").all()]
    assert len(boxes) > 4
    for one, other in combinations(boxes, 2):
        assert any(
            one[at] + one[size] <= other[at] or other[at] + other[size] <= one[at]
            for at, size in (("x", "width"), ("y", "height"))
        )


def test_an_emitter_gives_its_own_export_and_all_its_clips(page, host, site, tmp_path):
    sent = [row for row in table(site, "observations") if row["emitter"] == "stranger"]
    with closing(ClipStore(tmp_path / "clips", quota_bytes=1 << 20)) as clips:
        for row in sent[-14:]:
            burst = Burst(
                samples=np.ones(8, np.complex64), samp_rate=1e4, center_hz=434.31e6, time=row["time"]
            )
            clips.add(
                burst,
                Observation(**{key: row[key] for key in ("listener", "time", "carrier_hz", "power_db")}),
            )
    with Store(site) as store:
        store.note_clips_folder(tmp_path / "clips")
    visit(page, host(create_app(site)), emitter("stranger"))
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="observations.csv").click()
    assert [float(row["time"]) for row in parse_csv(download.value.path().read_text())] == [
        it["time"] for it in sent
    ]
    page.get_by_role("button", name="Older clips").click()
    expect(page.get_by_role("button", name="SigMF")).to_have_count(14)
    with page.expect_download() as download:
        page.get_by_role("button", name="SigMF").last.click()
    assert download.value.suggested_filename.startswith("stranger_")
    assert b"the emitter stranger" in download.value.path().read_bytes()
    for path in (tmp_path / "clips").glob("*.sigmf-data"):
        path.unlink()
    page.get_by_role("button", name="SigMF").last.click()
    expect(said(page)).to_contain_text("that clip is gone")


def test_a_visitor_of_long_ago_is_found_by_a_search(page, host, site, monkeypatch):
    columns = (
        "emitter, first_seen, last_seen, carrier_hz, transmissions, hopping, continuous, power_db, model"
    )
    for n in range(3):
        car = f"car{n}", START + n, START + n, 433.9e6 + n * 2e5
        execute(site, f"INSERT INTO emitters ({columns}) VALUES (?, ?, ?, ?, 4, 0, 0, '{{}}', 'Ford')", *car)
    monkeypatch.setattr(population, "LISTED_VISITORS", 1)
    assert "Ford3 visitors" in visit(page, host(create_app(site)), "families")
    page.get_by_role("link", name="Ford").click()
    expect(listed(page)).to_have_text(["car2", "car1", "car0"])
    page.get_by_role("searchbox").fill("433.9M")
    expect(listed(page)).to_have_text(["car0"])


def test_the_plan_is_true_to_scale_and_its_region_holds_the_emitter(page, host, original):
    visit(page, host(create_app(original)), emitter("stranger"))
    pins = {name: page.locator(".pin.listener", has_text=name).bounding_box() for name in LISTENERS}
    left, bottom = (pins["southwest"][axis] + pins["southwest"]["width"] / 2 for axis in "xy")
    per_metre = (pins["southeast"]["x"] - pins["southwest"]["x"]) / 400
    assert pins["southwest"]["y"] - pins["northwest"]["y"] == pytest.approx(400 * per_metre, abs=2)
    ruler = page.locator(".ruler")
    assert ruler.bounding_box()["width"] == pytest.approx(
        int(ruler.inner_text().removesuffix(" m")) * per_metre, abs=2
    )
    holds = """(path, [x, y]) =>
        path.isPointInFill(new DOMPoint(x, y).matrixTransform(path.getScreenCTM().inverse()))"""
    east, north = STRANGER_PLACE
    for place, is_inside in (((east, north), True), ((400 - east, 400 - north), False)):
        point = [left + place[0] * per_metre, bottom - place[1] * per_metre]
        assert page.locator("path.region").evaluate(holds, point) == is_inside


def test_signing_in_and_out_keeps_the_token_out_of_addresses(page, host, original):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(host(create_app(original, token=TOKEN)))
    page.get_by_label("Token").fill("a wrong guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the token")
    page.get_by_label("Token").fill(TOKEN)
    page.route("**/api/session", lambda route: route.abort(), times=1)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("was not checked")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="alerts.csv").click()
    assert "stranger" in download.value.path().read_text()
    page.get_by_label("Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert not [address for address in addresses if TOKEN in address]


def test_a_script_on_another_site_gets_nothing_done(browser, host, site):
    url, other = host(create_app(site)), Flask("other")
    other.get("/")(lambda: f'<iframe src="{url}"></iframe>')
    with browser.new_page() as page:
        page.goto(host(other))
        attempts = """(url) => Promise.allSettled([
            fetch(url + "api/view?name=alerts"),
            ...["cors", "no-cors"].map((mode) => fetch(url + "api/action", {
                mode, method: "POST", headers: {"Content-Type": "application/json"},
                body: '{"action": "approve", "emitters": ["stranger"]}'})),
        ]).then((outcomes) => outcomes.map((outcome) => outcome.status))"""
        assert page.evaluate(attempts, url) == ["rejected"] * 3
        assert page.frames[1].locator("#app").count() == 0
    assert ("rogue", "stranger", "open") in incidents(site)
