"""The page and the report in a real browser."""

import re
from urllib.parse import urlencode

import pytest
from flask import Flask

from gr_rogue.site import decisions
from gr_rogue.web.app import create_app
from gr_rogue.web.report import write_report
from household import HOUR, device, feed, incidents, neighbours, statuses, table
from web_site import LISTENERS, ODD_ID, ODD_NAME, STRANGER_PLACE, TOKEN

expect = pytest.importorskip("playwright.sync_api").expect

SECTIONS = ["overview", "alerts", "families", "emitters", "listeners", "models"]


def visit(page, url, place):
    page.goto(f"{url}#/{place}")
    page.evaluate("new Promise(requestAnimationFrame)")
    page.wait_for_selector("main[aria-busy=false]")
    return page.locator("main").inner_text()


def emitter(id):
    return f"emitter?{urlencode({'id': id})}"


def listed(page):
    return page.locator("tbody a.emitter")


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
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "27")
    expect(page.get_by_role("img", name="bursts from 433.500 MHz to 433.805 MHz")).to_be_visible()
    assert "Not scored yet" in visit(page, url, emitter("known0"))
    assert "no emitter 'nobody'" in visit(page, url, emitter("nobody"))


def test_a_held_family_is_named_looked_into_and_approved_with_one_decision(page, host, tmp_path):
    site = tmp_path / "site"
    meters = [device(f"meter{n}", 433.8e6, 40, 0.1, end_s=HOUR) for n in range(5)]
    twins = [device(f"twin{n}", 433.8e6, 20, 0.2, end_s=HOUR) for n in range(3)]
    feed(site, *meters, *twins, learn_s=HOUR / 2)
    assert "has the radio of F1" in visit(page, host(create_app(site)), "overview")
    page.get_by_role("link", name="Review the baseline").click()
    page.get_by_label("Name of F2").fill("vans")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Named F2")).to_be_visible()
    page.get_by_role("link", name="3 emitters").click()
    expect(listed(page)).to_have_count(3)
    page.go_back()
    page.get_by_label("Approve F2").click()
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect(page.get_by_text("The operator has approved it")).to_be_visible()
    assert [(row["name"], row["state"]) for row in table(site, "alerts")] == [("vans", "closed")]


def test_a_baseline_is_reviewed_from_the_keyboard(page, host, site):
    visit(page, host(create_app(site)), "emitters?standing=known")
    expect(listed(page)).to_have_text([ODD_ID, *(f"known{n}" for n in range(6))])
    page.keyboard.type("jjnGarage door\nar")
    expect(listed(page)).to_have_count(5)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="known2")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("tr:focus")).to_contain_text("known2")
    page.get_by_label("Select all that match").check()
    page.keyboard.press("a")
    expect(listed(page)).to_have_count(0)
    assert {id for id, word in fields(site, "standing").items() if word != "approved"} == {
        "known1",
        "stranger",
    }
    assert fields(site, "name")["known0"] == "Garage door"


def test_the_table_sorts_and_filters_and_asks_before_approving_rogues_in_bulk(page, host, site):
    visit(page, host(create_app(site)), "emitters")
    page.get_by_role("button", name="Period").click()
    expect(listed(page)).to_have_text(
        ["stranger", "known0", "known1", "known2", ODD_ID, "known3", "known4", "known5"]
    )
    page.get_by_label("Select all that match").check()
    page.keyboard.press("a")
    expect(page.get_by_role("dialog")).to_contain_text("1 flagged emitter")
    page.get_by_role("button", name="Cancel").click()
    # What the search hides is not acted on.
    page.get_by_role("searchbox").fill("433.6 KNOWN")
    expect(listed(page)).to_have_text(["known2", "known3"])
    page.locator(".selection").get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_have_text("Approved 2 emitters")
    assert [id for id, word in sorted(fields(site, "standing").items()) if word == "approved"] == [
        "known2",
        "known3",
    ]


def test_news_from_the_hub_moves_neither_the_rows_nor_the_typing(page, host, site):
    visit(page, host(create_app(site)), "emitters")
    before = listed(page).all_inner_texts()
    page.get_by_label("Name of known3").press_sequentially("Weather st")
    feed(site, device("late", 433.1e6, 10, 0.6, start_s=2 * HOUR, end_s=2.1 * HOUR, listeners=("southwest",)))
    expect(listed(page)).to_have_text([*before, "late"])
    page.keyboard.type("ation\n")
    expect(page.get_by_role("status")).to_have_text("Named known3")
    assert fields(site, "name")["known3"] == "Weather station"


def test_an_alert_is_acknowledged_and_its_range_ignored(page, host, site):
    visit(page, host(create_app(site)), "overview")
    page.locator(".alert.rogue").get_by_role("button", name="Acknowledge").click()
    expect(page.locator(".alert.rogue")).to_contain_text("Acknowledged")
    page.locator(".alert.rogue").get_by_role("link").click()
    page.get_by_role("link", name="Ignore range").click()
    page.get_by_role("button", name="Ignore", exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name="Ignore").click()
    expect(page.get_by_role("button", name="Stop ignoring")).to_be_visible()
    assert ("rogue", "stranger", "closed") in incidents(site)
    assert [id for id, word in fields(site, "standing").items() if word == "ignored"] == ["stranger"]


def test_the_second_click_of_a_double_one_decides_nothing(page, host, site):
    decisions.reject(site, ["known0"])
    visit(page, host(create_app(site)), "alerts")
    page.get_by_role("button", name="Approve").first.click()
    expect(page.locator(".alert.rogue")).to_have_count(1)
    page.get_by_role("button", name="Approve").dispatch_event("click", {"detail": 2})
    page.locator(".alert.listener").get_by_role("button", name="Acknowledge").click()
    expect(page.locator(".alert.listener")).to_contain_text("Acknowledged")
    assert ("rogue", "stranger", "open") in incidents(site)


def test_dragging_zooms_the_bursts_and_a_mark_leads_to_its_emitter(page, host, original):
    visit(page, host(create_app(original)), "overview")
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
    page.get_by_role("button", name="Zoom out").click()
    page.mouse.click(x, y)
    expect(page.get_by_role("heading", name="stranger")).to_be_visible()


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


def test_signing_in_keeps_the_token_out_of_addresses(page, host, original):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(host(create_app(original, token=TOKEN)))
    page.get_by_label("Token").fill("a wrong guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the token")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="alerts.csv").click()
    assert "stranger" in download.value.path().read_text()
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
