"""The page and the report in a real browser."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import combinations
from urllib.parse import urlencode

import numpy as np
import pytest
from flask import Flask

from gr_rogue.radio.burst import Burst
from gr_rogue.radio.evidence.clips import ClipStore
from gr_rogue.records import Observation
from gr_rogue.site import decisions
from gr_rogue.site.outbox import Outbox, enrol_outputs
from gr_rogue.site.store import Store
from gr_rogue.web import actions, evidence, population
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
from mosquitto_broker import wait_until
from web_site import END, LISTENERS, ODD_ID, ODD_NAME, STRANGER_PLACE, TOKEN

expect = pytest.importorskip("playwright.sync_api").expect

SECTIONS = ["overview", "alerts", "families", "emitters", "listeners", "models"]


def visit(page, url, place):
    page.goto(f"{url}#/{place}")
    page.evaluate("new Promise(requestAnimationFrame)")
    page.wait_for_selector("main[aria-busy=false]")
    return page.locator("main").inner_text()


def refresh(page):
    """Have the page ask for its views now, as it does when it comes into sight."""
    with page.expect_response("**/api/server"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def hasten(page):
    """Make the page's timers run ten times as fast."""
    page.evaluate("(wait => void (setTimeout = (then, ms) => wait(then, ms / 10)))(setTimeout)")


def said(page):
    return page.locator(".notices").get_by_role("status")


def answer(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb).click()


def approved(site):
    return sorted(id for id, word in fields(site, "standing").items() if word == "approved")


def emitter(id):
    return f"emitter?{urlencode({'id': id})}"


def listed(page):
    return page.locator("tbody a.emitter > bdi")


def fields(site, column):
    return {row["emitter"]: row[column] for row in table(site, "emitters")}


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


def test_a_held_family_is_named_looked_into_and_approved_with_one_decision(page, host, tmp_path):
    site = tmp_path / "site"
    meters = [device(f"meter{n}", 433.8e6, 40, 0.1, end_s=HOUR) for n in range(5)]
    twins = [device(f"twin{n}", 433.8e6, 20, 0.2, end_s=HOUR) for n in range(3)]
    late = device("late", 433.8e6, 20, 0.2, start_s=0.6 * HOUR, end_s=HOUR)
    feed(site, *meters, *twins, late, learn_s=HOUR / 2)
    assert "has the radio of F1" in visit(page, host(create_app(site)), "overview")
    page.get_by_role("link", name="Review the baseline").click()
    page.get_by_label("Name of F2").fill("vans")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Named F2")).to_be_visible()
    page.get_by_role("link", name="3 emitters").click()
    expect(listed(page)).to_have_text(["late", *[re.compile("twin")] * 3])
    page.go_back()
    page.get_by_label("Approve F2").click()
    expect(page.get_by_role("dialog")).to_contain_text("also approves 1 rogue")
    answer(page, "Approve")
    expect(page.locator(".family.approved")).to_contain_text("F2")
    assert [(row["name"], row["state"]) for row in table(site, "alerts")] == [
        ("vans", "closed"),
        (None, "closed"),
    ]
    # They were heard in both of the site's half hours.
    expect(page.locator(".family.approved").get_by_role("img")).to_have_accessible_name(
        "Active in 2 of 2 half hours"
    )
    page.get_by_label("Undo F2").click()
    expect(page.locator(".family.review")).to_contain_text("Held")
    assert [row["state"] for row in table(site, "alerts")] == ["open", "open"]


def test_a_baseline_is_reviewed_from_the_keyboard_where_no_one_key_decides(page, host, site):
    visit(page, host(create_app(site)), "emitters?standing=known")
    expect(listed(page)).to_have_text([ODD_ID, *(f"known{n}" for n in range(6))])
    # A name that is typed with no field to take it.
    page.keyboard.type("jjGarage \n")
    page.get_by_label("Back").click()
    expect(page.locator("tr:focus")).to_contain_text("known0")
    assert approved(site) == []
    page.keyboard.type("nGarage door\nay")
    expect(page.locator("tr:focus")).to_contain_text("known1")
    page.keyboard.type("ry")
    expect(page.locator("tr:focus")).to_contain_text("known2")
    page.get_by_label("Select all that match").check()
    page.keyboard.type("ay")
    expect(said(page)).to_have_text("Approved 5 emitters")
    assert fields(site, "standing").keys() - approved(site) == {"known1", "stranger"}
    assert fields(site, "name")["known0"] == "Garage door"
    page.keyboard.type("uy")
    expect(said(page)).to_have_text("Undone: Approved 5 emitters")
    assert approved(site) == ["known0"]


def test_filters_outlast_a_reload_and_a_selection_does_not_outlast_its_filter(page, host, site):
    visit(page, host(create_app(site)), "emitters")
    page.get_by_role("button", name="Period").click()
    expect(listed(page)).to_have_text(
        ["stranger", "known0", "known1", "known2", ODD_ID, "known3", "known4", "known5"]
    )
    page.get_by_label("Select all that match").check()
    page.locator(".selection").get_by_role("button", name="Approve").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 flagged emitter")
    answer(page, "Cancel")
    for search in ("434.31M", "434.31 MHz", "434310k", "434.31e6", "434,3", "434.33M"):
        page.get_by_role("searchbox").fill(search)
        expect(listed(page)).to_have_text(["stranger"])
    page.get_by_role("searchbox").fill("433.66 KNOWN")
    expect(page.locator(".selection")).to_have_count(0)
    page.get_by_role("button", name="Period").click()
    page.reload()
    expect(listed(page)).to_have_text(["known3", "known2"])


def test_a_row_that_leaves_the_filter_stays_while_its_name_is_typed(page, host, site):
    visit(page, host(create_app(site)), "emitters?standing=known")
    before, name = listed(page).all_inner_texts(), "می\u200cخواهم array"
    page.get_by_label("Name of known3").press_sequentially(name[:4])
    decisions.approve(site, ["known3"])
    refresh(page)
    expect(page.locator("tr", has_text="known3")).to_contain_text("Approved")
    assert (listed(page).all_inner_texts(), fields(site, "name")["known3"]) == (before, None)
    page.keyboard.type(f"{name[4:]}\n")
    expect(said(page)).to_have_text("Named known3")
    assert (fields(site, "name")["known3"], approved(site)) == (name, ["known3"])


def test_a_name_that_was_not_saved_says_so_and_can_be_sent_again(page, host, site):
    visit(page, host(create_app(site)), emitter("known0"))
    page.route("**/api/action", lambda route: route.abort(), times=1)
    page.keyboard.type("nGate\n")
    expect(page.get_by_label("Name of known0")).to_have_attribute("aria-invalid", "true")
    page.get_by_role("button", name="Not saved").click()
    expect(said(page)).to_have_text("Named known0")
    expect(page.get_by_role("button", name="Not saved")).to_have_count(0)
    page.get_by_label("Undo: Named known0").click()
    expect(page.get_by_label("Name of known0")).to_have_value("")


def test_a_range_is_shown_as_it_was_read_and_can_be_undone(page, host, site):
    visit(page, host(create_app(site)), "models")
    page.get_by_label("From").fill("433.5")
    page.get_by_label("To", exact=True).fill("433.7M")
    expect(page.locator("output")).to_contain_text("433.5 MHz to 433.7 MHz is 200 kHz wide")
    page.get_by_label("To", exact=True).fill("434.35")
    page.get_by_label("From").fill("434.25")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(
        "It holds 1 resident and 0 visitors, with 1 unresolved alert"
    )
    answer(page, "Ignore")
    expect(said(page)).to_have_text("Ignoring 434.25 MHz to 434.35 MHz")
    assert [id for id, word in fields(site, "standing").items() if word == "ignored"] == ["stranger"]
    page.locator(".notices").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("No range is ignored")).to_be_visible()
    assert ("rogue", "stranger", "open") in incidents(site)


def test_a_second_tap_decides_nothing_and_the_badge_counts_what_is_left(phone, host, site):
    decisions.reject(site, ["known0"])
    visit(phone, host(create_app(site)), "alerts")
    expect(phone.locator("nav .amount")).to_have_text("3")
    alert = phone.locator(".alert", has_text="stranger")
    for verb, done, state in (
        ("Acknowledge", "Acknowledged", "acknowledged"),
        ("Approve", "Approved", "closed"),
    ):
        box = alert.get_by_role("button", name=verb).bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for _ in range(2):
            phone.touchscreen.tap(*spot)
        expect(alert.get_by_role("button", name=done)).to_be_focused()
        assert alert.get_by_role("button", name=done).bounding_box() == box
        assert sorted(incidents(site))[1:] == [("rogue", "known0", "open"), ("rogue", "stranger", state)]
        expect(phone.locator("nav .amount")).to_have_text("2")
    for undone in ("Approved stranger", "Acknowledged 1 alert"):
        phone.get_by_label(f"Undo: {undone}").press("Enter")
        expect(said(phone)).to_have_text(f"Undone: {undone}")
        # The same button again, so soon, would be an echo.
        phone.wait_for_timeout(650 * (undone == "Approved stranger"))
    assert ("rogue", "stranger", "open") in incidents(site)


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


def test_the_end_of_retraining_is_told_in_any_view_and_can_be_undone(page, host, site, monkeypatch):
    monkeypatch.setattr(actions, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    visit(page, host(create_app(site)), "models")
    page.get_by_role("button", name="Retrain").click()
    answer(page, "Retrain")
    page.get_by_role("link", name="Overview").click()
    wait_until(lambda: page.request.get(page.url.partition("#")[0] + "api/server").json()["retrained"])
    refresh(page)
    expect(said(page)).to_have_text("Retraining is done: model 2 is active")
    page.locator(".notices").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("judged by model 1")).to_be_visible()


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
