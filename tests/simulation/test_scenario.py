"""Reading scenarios as people write them."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.errors import InputError
from gr_rogue.simulation import Scenario, Town, load_scenario
from gr_rogue.simulation.scenario import shipped_scenarios

PLAIN = """\
duration_s = 600
start_time = 1798804800
civilians = 4
[[kinds]]
name = "Bell"
waveform = "ook"
carrier_hz = 433900000
bandwidth_hz = 9000
symbol_rate = 2000
duration_s = 0.05
period_s = [30, 120]
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "street.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_scenario(path)

    return load


def test_shipped_scenarios_have_the_populations_that_they_promise():
    rogues = {
        name: (len(town.emitters), sum(emitter.rogue for emitter in town.emitters), len(town.listeners))
        for name in shipped_scenarios()
        for town in [Town(load_scenario(name))]
    }
    assert rogues.pop("crowded") == (12, 0, 1)
    assert rogues.pop("street") == (pytest.approx(25 + 7 * 100, abs=80), 0, 1)
    assert rogues.pop("avenue") == (pytest.approx(15 + 24, abs=15), 3, 3)
    assert rogues == {
        "demo": (15, 3, 3),
        "home": (25, 0, 1),
        "paper": (200, 10, 9),
        "patrol": (80, 10, 2),
        "town": (270, 30, 9),
    }
    assert load_scenario("paper").duration_s == 4 * 3600


@pytest.mark.parametrize(
    "written",
    [
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("civilians", "Civilians").replace("kinds", "KINDS").replace("ook", "OOK"),
        PLAIN.replace("600", '"10m"').replace("433900000", '"433.9 MHz"').replace("120]", '"2min"]'),
        PLAIN.replace("1798804800", "2027-01-01T13:00:00+01:00"),
        PLAIN.replace("1798804800", '"1 Jan 2027 12:00"'),
    ],
)
def test_other_spellings_give_the_same_scenario(load, written):
    assert load(written) == load(PLAIN)


def test_overrides_take_text_and_numpy_numbers():
    scenario = load_scenario("town", seed=np.int64(7), fading_db="3.5", collisions="False", samp_rate="2.56M")
    assert (scenario.seed, scenario.fading_db, scenario.collisions) == (7, 3.5, False)
    assert scenario.samp_rate == 2.56e6


def test_a_file_can_extend_a_shipped_scenario(load):
    assert load('extends = "home"\ncivilians = 3') == load_scenario("home", civilians=3)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (PLAIN.replace("civilians", "civillians"), "did you mean civilians"),
        (PLAIN.replace("= 4\n", "= -4\n"), "civilians"),
        (PLAIN.replace("= 4\n", "= 4\ncivilians = 5\n"), "line 4"),
        (PLAIN.replace("= 4\n", "= 4\nCivilians = 5\n"), "twice"),
        (PLAIN.replace("600", '"soon"'), "duration_s: 'soon'"),
        (PLAIN.replace("600", "nan"), "duration_s"),
        (PLAIN.replace("433900000", "868e6"), "'Bell' lies outside"),
        (PLAIN.replace("9000", "0"), "bandwidth_hz must be positive"),
        (PLAIN.replace("[30, 120]", "0.01"), "period_s must be longer"),
        (PLAIN.replace("ook", "morse"), "morse"),
        (PLAIN + "late_rogues = 1", "above the first"),
        ("late_rogues = 1\n" + PLAIN, "rogue_kinds"),
        ("version = 2\n" + PLAIN, "version"),
        ('extends = "village"', "extends must be one of"),
        ("", "duration_s"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        ("kinds = " + "[" * 5000, "nested"),
        ("#" * 1_000_001, "at most"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_scenario_gets_one_line_that_names_the_cause(load, written, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(written)
    assert "street.toml" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="demo, home, paper, patrol, street, town"):
        load_scenario("village")


@given(
    st.sampled_from(Scenario.__struct_fields__),
    st.recursive(st.floats() | st.integers() | st.text(max_size=4) | st.booleans(), st.lists, max_leaves=3),
)
def test_any_setting_is_taken_or_refused(key, value):
    try:
        scenario = load_scenario("demo", **{key: value})
    except InputError as error:
        assert str(error).startswith("demo: ")
    else:
        assert msgspec.convert(msgspec.to_builtins(scenario), Scenario) == scenario
