"""Decisions in a real browser, where no slip does harm and each can be undone."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from browsing import (
    answer,
    approved,
    emitter,
    fields,
    let_time_pass,
    listed,
    refresh,
    said,
    stop_the_clock,
    type_without_pauses,
    visit,
)
from gr_rogue.site import decisions
from gr_rogue.web import actions
from gr_rogue.web.app import create_app
from household import (
    HOUR,
    device,
    feed,
    incidents,
    table,
)
from mosquitto_broker import wait_until
from web_site import ODD_ID

expect = pytest.importorskip("playwright.sync_api").expect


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
    type_without_pauses(page)
    # A name that is typed with no field to take it.
    page.keyboard.type("jjgateway relay ")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.press("Escape")
    page.keyboard.type("array \n")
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
    stop_the_clock(phone)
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

    def undo(what):
        # A press is an echo until the last one's work is done, which nothing on the page shows.
        phone.get_by_label(f"Undo: {what}").evaluate_all("buttons => buttons[0]?.click()")
        return said(phone).all_inner_texts() == [f"Undone: {what}"]

    let_time_pass(phone)
    wait_until(lambda: undo("Approved stranger"))
    wait_until(lambda: undo("Acknowledged 1 alert"))
    assert ("rogue", "stranger", "open") in incidents(site)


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
