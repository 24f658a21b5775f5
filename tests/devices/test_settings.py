import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.errors import InputError
from gr_rogue.radio.devices.device_strings import is_device
from gr_rogue.radio.devices.gains import format_gain, parse_gain
from gr_rogue.radio.devices.memory import Memory
from gr_rogue.radio.devices.settings import Settings


@pytest.mark.parametrize(
    "source",
    ["rtl=0", "rtl_tcp=roof:1234,psize=9", "hackrf", "numchan=1 soapy=0,driver=x", "rtl=0,label='a b'"],
)
def test_device_strings_are_known(source):
    assert is_device(source)
    assert Settings.checked(source).device == source.removeprefix("numchan=1 ")


def test_files_are_not_devices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rtl=0").touch()
    assert not any(map(is_device, ["rtl=0", "-", "", "rate=250k.cu8", "rtl.cu8"]))


@pytest.mark.parametrize(
    ("device", "settings", "cause"),
    [
        ("", {}, "no kind of radio"),
        ("rtl_tpc=roof", {}, "no kind of radio"),
        ("rtl=0 bias=1", {}, "starts another radio"),
        ("rtl=0, bias=1", {}, "starts another radio"),
        ("rtl=0 rtl=1", {}, "starts another radio"),
        ("rtl=0", {"samp_rate": 500e3}, "cannot sample at 500 kS/s"),
        ("rtl_tcp=roof", {"samp_rate": 4e6}, "cannot sample at 4 MS/s"),
        ("hackrf", {"center_hz": [433e6, -1]}, "center_hz must be positive"),
        ("hackrf", {"center_hz": [None]}, "center_hz must be a number"),
        ("hackrf", {"center_hz": "north"}, "not a frequency"),
        ("hackrf", {"ppm": float("nan")}, "ppm must be"),
        ("hackrf", {"gain_db": "auto"}, "automatic gain"),
        *(
            ("hackrf", {"gain_db": gain}, "not a gain")
            for gain in (float("nan"), "", "IF=", "IF=8,if=9", [3], {1: 2})
        ),
    ],
)
def test_impossible_settings_are_refused_before_any_radio_is_opened(device, settings, cause):
    with pytest.raises(InputError, match=cause):
        Settings.checked(device, **settings)


@given(
    st.dictionaries(
        st.sampled_from(["", "IF", "BB", "VGA1"]), st.integers(-99, 999).map(lambda n: n / 10), min_size=1
    )
)
def test_a_gain_is_read_as_it_is_written(gain):
    assert parse_gain(format_gain(gain)) == gain


def test_a_damaged_memory_is_named_and_never_silently_replaced():
    memory = Memory("../roof", "rtl=0")
    memory.keep_gain({"": 20.0}, for_good=True)
    assert Memory("../roof", "rtl=0").gain == {"": 20.0}
    assert Memory("../roof", "rtl=1").gain is Memory("cellar", "rtl=0").gain is None
    memory.path.write_text("{")
    with pytest.raises(InputError, match=rf"radios/{memory.path.name} cannot be read"):
        Memory("../roof", "rtl=0")
