"""The spectrum of a sweep and the meter of a hunt, in a real browser."""

import time

import pytest

from gr_rogue.hunting.meter import Meter
from gr_rogue.records import Observation
from gr_rogue.site.hunts import write_meter
from gr_rogue.web.app import create_app
from household import feed
from swept import sightings, usual

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def swept_site(tmp_path_factory):
    site = tmp_path_factory.mktemp("swept")
    feed(site, usual(900), sightings(430e6, [800]), learn_s=600)
    return site


def test_the_spectrum_lists_what_is_new_and_a_click_looks_closer(page, host, swept_site):
    page.goto(host(create_app(swept_site)))
    page.get_by_role("link", name="Spectrum").click()
    expect(page.locator("tbody tr")).to_contain_text(["430.000 MHz"])
    area = page.locator(".ranges .area")
    area.click(position={"x": area.bounding_box()["width"] * 46 / 70, "y": 50})
    expect(page.locator("tbody tr")).to_contain_text(["446.000 MHz"])
    page.locator("tbody a").click()
    expect(page.locator("main")).to_contain_text("Known")
    expect(page.locator("main")).to_contain_text("Timeline")
    assert not {"scored", "false"} & set(page.locator("main").inner_text().split())


def test_the_meter_follows_a_hunt_on_a_phone(phone, host, swept_site):
    meter = Meter(emitter="E1", carrier_hz=430e6, period_s=600.0)

    def hear(age_s, power_db, **fields):
        meter.read(
            Observation(
                listener="a", time=time.time() - age_s, carrier_hz=430e6, power_db=power_db, **fields
            ),
            1,
        )
        meter.alive = time.time() + 60
        write_meter(swept_site, meter)

    hear(600, -41.0)
    phone.goto(host(create_app(swept_site)) + "#/hunt")
    expect(phone.locator(".strength")).to_have_text("−41 dB")
    phone.get_by_role("button", name="Tone is off").tap()
    hear(0, -3.0, clipped=True)
    for text in ("Stronger, +38 dB", "Next in", "The receiver clips", "Tone is on"):
        expect(phone.locator(".hunt")).to_contain_text(text)
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    meter.alive = None
    write_meter(swept_site, meter)
    expect(phone.locator(".due")).to_have_text("The hunt is not running")
