"""A simulated street with no identities, on which passers-by share tracks."""

import shutil
from contextlib import closing

import pytest
from msgspec.structs import replace

from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.site.hub import Hub
from household import HOUR, table

LEARNED_S, END_S = 6 * HOUR, 16 * HOUR


def street(**changes):
    scenario = load_scenario(
        "street",
        seed=1,
        civilians=6,
        start_time="2027-01-01T08:00Z",
        visitors_per_day=400,
        status_every_s=120,
    )
    return Town(replace(scenario, **{"duration_s": END_S} | changes))


def hear(site, town, start_s, end_s):
    first = town.scenario.start_time
    with closing(Hub(site, learn_s=LEARNED_S)) as hub:
        for heard in observe(town):
            hub.push([it for it in heard.reports if first + start_s <= it.time < first + end_s])
    return [it for it in table(site, "alerts") if it["kind"] != "notice"]


@pytest.fixture(scope="module")
def evening(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    return site, hear(site, street(), 0, END_S)


def test_hundreds_of_passers_by_raise_nothing(evening):
    assert evening[1] == []


@pytest.mark.parametrize("kind", range(2))
def test_a_tracker_with_a_tyre_s_radio_is_flagged_although_cars_have_used_its_channel(
    evening, tmp_path, kind
):
    tyre = replace(street().scenario.visitor_kinds[kind], period_s=45.0, power_dbm=5.0)
    arrival = {"late_rogues": 1, "arrival_s": END_S, "borrowing_share": 0.0, "rogue_kinds": (tyre,)}
    town = street(duration_s=END_S + 2 * HOUR, **arrival)
    alerts = hear(shutil.copytree(evening[0], tmp_path / "site"), town, END_S, END_S + 2 * HOUR)
    periods_s = {it["emitter"]: it["period_s"] for it in table(tmp_path / "site", "emitters")}
    assert [periods_s[it["emitter"]] for it in alerts] == [pytest.approx(45, rel=0.05)]
