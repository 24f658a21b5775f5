"""Each kind of radio, against a stand-in that takes settings as its driver does."""

import os
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from gr_rogue.errors import InputError, RogueError
from gr_rogue.radio.devices import diagnosis
from gr_rogue.radio.devices.driver import Setting
from gr_rogue.radio.devices.gains import parse_gain
from gr_rogue.radio.devices.osmosdr_source import OsmosdrSource, osmosdr_arguments
from gr_rogue.radio.devices.settings import Settings
from gr_rogue.radio.devices.supervisor import Supervisor
from stand_ins import osmosdr

DEVICES = ["rtl=0", "hackrf", "airspy", "airspyhf", "bladerf=0", "uhd", "soapy=0,driver=hackrf"]


def set_up(device, *, crystal_ppm=0, center_hz=150e6, **given):
    """Return the stand-in, the source that drives it, and the frequency that the listener is told."""
    settings = Settings.checked(device, center_hz=center_hz, **given)
    radio = osmosdr.make(osmosdr_arguments(settings))
    radio.crystal_ppm = crystal_ppm
    source = OsmosdrSource(radio, settings)
    source.abilities.require(settings)
    tuned = source.set(Setting(center_hz, source.abilities.amplifiers.resolve(settings.gain or {})))
    return radio, source, tuned.center_hz


@pytest.mark.parametrize(
    ("device", "samp_rate"),
    [
        *zip(DEVICES, (2.048e6, 8e6, 2.5e6, 768e3, 2.048e6, 100e6 / 49, 2.048e6), strict=True),
        ("airspy,model=Mini", 3e6),
    ],
)
def test_with_no_flags_each_radio_gets_a_rate_of_its_own_and_a_fixed_gain(device, samp_rate):
    radio, source, _ = set_up(device)
    assert radio.rate == source.abilities.samp_rate == pytest.approx(samp_rate)
    assert not radio.is_automatic


@pytest.mark.parametrize("ppm", [-40, 40])
@pytest.mark.parametrize("device", DEVICES)
def test_ppm_has_one_meaning_for_every_radio(device, ppm):
    radio, _, center_hz = set_up(device, crystal_ppm=ppm, ppm=ppm)
    assert radio.oscillator_hz == pytest.approx(150e6, abs=1)
    assert center_hz == 150e6


@pytest.mark.parametrize(("device", "amplifier"), [("hackrf", "RF"), ("soapy=0,driver=hackrf", "AMP")])
def test_a_hackrfs_amplifier_is_on_only_when_it_is_named(device, amplifier):
    assert set_up(device)[0].gains[amplifier] == 0
    for gain_db in range(0, 103, 3):
        radio, *_ = set_up(device, gain_db=gain_db)
        assert radio.gains[amplifier] == 0
        assert sum(radio.gains.values()) == pytest.approx(gain_db, abs=2)
    assert set_up(device, gain_db=f"{amplifier}=14")[0].gains[amplifier] == 14


@pytest.mark.parametrize(
    ("device", "gain", "taken"),
    [
        ("hackrf", "IF=24,BB=20", {"RF": 0, "IF": 24, "BB": 20}),
        ("hackrf", "if = 30 dB", {"RF": 0, "IF": 32, "BB": 20}),
        ("airspy", 10, {"": 10}),
        ("airspy", "MIX=3,12", {"": 12, "MIX": 3}),
        ("rtl=0", 50, {"": 49.6}),
        ("rtl=0", "LNA=20", {"": 19.7}),
        ("rtl=0,tuner=R828D", 30, {"": 29.7}),
        ("rtl=0,tuner=E4000", "20,IF=30", {"": 19, "IF": 30}),
        ("rtl=0,tuner=FC0012", -4, {"": -4}),
        ("rtl=0,tuner=FC0013", 19, {"": 19.7}),
        ("bladerf", 40, {"": 40}),
        ("uhd", 20.4, {"": 20.5}),
    ],
)
def test_a_gain_reaches_its_stages(device, gain, taken):
    assert set_up(device, gain_db=gain)[0].gains == taken


def test_an_overall_gain_comes_back_after_a_stage_was_changed():
    radio, source, _ = set_up("airspy", gain_db="10,LNA=2")
    source.set(Setting(150e6, parse_gain(10)))
    assert radio.gains == {"": 10}


@pytest.mark.parametrize(
    ("device", "samp_rate"), [("bladerf", 2e6), ("bladerf", 40e6), ("soapy=0", 4e6), ("hackrf", 20e6)]
)
def test_the_filter_follows_the_rate(device, samp_rate):
    radio, source, _ = set_up(device, samp_rate=samp_rate)
    assert 0.7 * samp_rate < source.abilities.usable_hz <= radio.filter_hz < samp_rate


@pytest.mark.parametrize(
    ("device", "given", "offer"),
    [
        ("airspy", {"samp_rate": 2.048e6}, "a --rate of 2.5 MS/s or 10 MS/s"),
        ("airspy", {"gain_db": 40}, r"0 to 21 \(steps, not dB\), or by stages LNA 0 to 15"),
        ("airspy=1", {}, "opens the first Airspy"),
        ("airspyhf", {"gain_db": 10}, "no gain to set"),
        ("airspyhf", {"center_hz": 40e6}, "9 kHz to 31 MHz or 60 MHz to 260 MHz"),
        ("hackrf", {"gain_db": "VGA=20"}, "stages RF 0 to 14, IF 0 to 40, BB 0 to 62"),
        ("hackrf", {"samp_rate": 250e3}, "2 MS/s to 20 MS/s"),
        ("bladerf", {"center_hz": 60e6}, "70 MHz to 6 GHz"),
        ("uhd", {"samp_rate": 30e6}, "chose 25 MS/s: give a --rate of 500 kS/s to 25 MS/s"),
        ("rtl=0", {"gain_db": 60}, "0 to 49.6 dB$"),
        ("rtl=0,tuner=FC2580", {"center_hz": 433.92e6}, "146 MHz to 308 MHz or 438 MHz to 924 MHz"),
        ("rtl=0,tuner=E4000", {"center_hz": 1.2e9}, "did not tune to 1.2 GHz"),
    ],
)
def test_a_setting_that_cannot_take_is_an_error_that_says_what_would(device, given, offer):
    with pytest.raises(InputError, match=offer):
        set_up(device, **given)


def test_a_gain_that_the_driver_ignores_is_an_error(monkeypatch):
    monkeypatch.setattr(osmosdr.Usrp, "set_overall", lambda self, gain: 0.0)
    with pytest.raises(InputError, match="gain 20 and chose 0"):
        set_up("uhd", gain_db=20)


@pytest.mark.parametrize("samp_rate", [250e3, 1.024e6, 2.048e6, 3.2e6])
def test_a_dongle_gets_short_transfers_and_the_cost_of_a_retune_follows_them(samp_rate):
    given = dict(
        word.split("=")
        for word in osmosdr_arguments(Settings.checked("rtl=0", samp_rate=samp_rate)).split(",")
    )
    transfer_s = int(given["buflen"]) / 2 / samp_rate
    assert int(given["buflen"]) % 16_384 == 0
    assert int(given["buffers"]) * transfer_s > 0.45
    assert (
        3 * transfer_s
        < set_up("rtl=0", samp_rate=samp_rate)[1].abilities.retune_s
        < 0.03 + 40_000 / samp_rate
    )
    assert set_up("rtl=0,buffers=4", samp_rate=samp_rate)[1].abilities.retune_s > 3 * 131_072 / samp_rate


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ("permission", "plugdev"),
        ("busy", "another program is using"),
        ("television", "blacklist"),
        ("stuck", "blacklist"),
    ],
)
def test_the_drivers_own_diagnosis_is_told_with_the_remedy(fault, remedy):
    told = str(diagnosis.diagnose(osmosdr.RTL_FAULTS[fault], RogueError("Failed to open rtlsdr device.")))
    assert remedy in told
    assert osmosdr.RTL_FAULTS[fault].strip().splitlines()[0] in told


def test_a_driver_that_osmosdr_lacks_is_refused():
    remarks = "gr-osmosdr 0.2.0.0\nbuilt-in source types: file rtl rtl_tcp rfspace \n"
    for driver in ("rtl", "netsdr"):
        diagnosis.require_driver(driver, remarks)
    with pytest.raises(InputError, match="no sdrplay driver"):
        diagnosis.require_driver("sdrplay", remarks)


@pytest.fixture
def plugged_in(monkeypatch):
    """Let the radio's process find the stand-ins in place of osmosdr."""
    paths = (str(Path(osmosdr.__file__).parent), os.getenv("PYTHONPATH"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, paths)))


@pytest.mark.parametrize(
    ("device", "cause"),
    [
        ("rtl=0,tuner=R828D,product=Blog_V4", "too old for the RTL-SDR Blog V4"),
        ("rtl=0,fault=permission", "plugdev"),
    ],
)
def test_listen_names_what_only_the_driver_printed(plugged_in, run, device, cause):
    said = run("listen", device, status=1).stderr
    assert cause in said
    assert said.count("\n") == 1


def hear(radio, center_hz):
    """Read until the radio is on this band, and hold every sample to the band that it is given."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        if chunk := radio.take(0.1):
            assert np.allclose(chunk.samples.real, chunk.center_hz / 1e9)
            if chunk.center_hz == center_hz:
                return
    pytest.fail(f"{center_hz} was never heard")


def test_a_blog_v4_with_a_new_library_also_has_the_short_waves(plugged_in):
    settings = Settings.checked("rtl=0,tuner=R828D,product=Blog_V4,library=new", center_hz=7e6, gain_db=20)
    with closing(Supervisor(settings)) as radio:
        hear(radio, 7e6)


def test_a_tuner_that_does_not_lock_on_a_new_band_stays_on_the_old(plugged_in, caplog):
    settings = Settings.checked("rtl=0", samp_rate=250e3, center_hz=[315e6, 868e6], dwell_s=0.05, gain_db=20)
    with closing(Supervisor(settings)) as radio:
        hear(radio, 868e6)
        radio.retune(settings.with_bands(1.7e9))
        while "does not lock at 1.7 GHz" not in caplog.text:
            assert not (chunk := radio.take(0.1)) or chunk.center_hz != 1.7e9
        assert radio.settings == settings
        hear(radio, 315e6)
