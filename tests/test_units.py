import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.errors import InputError
from gr_rogue.formats import units

NOON = 1_801_396_800  # 2027-01-31T12:00:00Z, from `date +%s`


@pytest.mark.parametrize("text", ["433.92M", "433.92e6", "433920k", "433.92 MHz", "433.92mhz", ".43392G"])
def test_frequencies_are_read_as_engineers_type_them(text):
    assert units.parse_hz(text) == 433_920_000


@pytest.mark.parametrize(("text", "seconds"), [("20s", 20), ("5m", 300), ("24H", 86400), ("1.5", 1.5)])
def test_spans_are_read_in_seconds(text, seconds):
    assert units.parse_seconds(text) == seconds


def test_sizes_are_decimal_unless_marked_binary():
    assert [units.parse_bytes(text) for text in ("2k", "2kB", "2KiB")] == [2000, 2000, 2048]


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-31T12:00:00Z", "2027-01-31 12:00", "2027-01-31T14:00:00+02:00", "20270131120000"),
        *("2027/01/31 12:00:00", "31.01.2027 12:00", "1/31/2027 12:00 PM", "31 Jan 2027 12:00 UTC"),
        "1801396800",
    ],
)
def test_dates_are_read_in_any_unambiguous_spelling(text):
    assert units.parse_time(text) == NOON


@pytest.mark.parametrize("text", ["01/02/2027 12:00", "12:00", "Jan 2027"])
def test_ambiguous_dates_are_refused(text):
    with pytest.raises(InputError, match="ambiguous"):
        units.parse_time(text)


@given(st.text(max_size=30) | st.from_regex(r"[-0-9.e:/T ]{1,25}", fullmatch=True))
@pytest.mark.parametrize("parse", [units.parse_hz, units.parse_seconds, units.parse_bytes, units.parse_time])
def test_any_text_gives_a_finite_number_or_a_message(parse, text):
    try:
        assert abs(parse(text)) < float("inf")
    except InputError as error:
        assert "\n" not in str(error)


@given(st.floats(1e-3, 1e11))
def test_written_values_read_back(value):
    assert units.parse_hz(units.format_hz(value)) == pytest.approx(value, rel=1e-5, abs=1e-5)
    assert units.parse_seconds(units.format_seconds(value)) == pytest.approx(value, rel=6e-3)


@pytest.mark.parametrize(
    ("text", "heard_hz", "meant_hz"),
    [
        ("433.05", (433.1e6, 434.7e6), 433.05e6),
        ("433050", (433.1e6, 434.7e6), 433.05e6),
        ("868", None, 868e6),
        ("2.4", (27e6, 2.44e9), 2.4e9),
        ("5000", (-2e4, 9e4), 5e3),
        ("433.05 Hz", (433e6, 434e6), 433.05),
        ("1000000", (433e6, 434e6), 1e6),
        ("0", (433e6, 434e6), 0),
    ],
)
def test_a_carrier_with_no_unit_gets_that_of_what_the_site_hears(text, heard_hz, meant_hz):
    assert units.parse_carrier(text, heard_hz) == meant_hz
