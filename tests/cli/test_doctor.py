import os
import re
import subprocess
from importlib.util import find_spec

import pytest

from gr_rogue.cli import doctor, doctor_radios
from gr_rogue.pipelines import trial
from gr_rogue.radio.devices import reception
from gr_rogue.radio.devices.gains import OVERALL
from rtl_tcp_server import R828D, Air, Carrier, Dongle, RtlTcpServer, Stream
from rtl_tcp_session import Session
from usb_ports import Ports


def said(text):
    return lambda code: subprocess.CompletedProcess([], 0, text, "")


def test_each_radio_on_usb_gets_a_command_that_opens_it_or_a_remedy(tmp_path, monkeypatch):
    ports = Ports(tmp_path, monkeypatch)
    ports.plug_in(3, driver="dvb_usb_rtl28xxu")
    ports.plug_in(7, "046d:c077")
    ports.plug_in(2)
    ports.plug_in(1, "0bda:2832", serial="north")
    ports.plug_in(4, "1d50:6089", permitted=False)
    ports.plug_in(5, "1d50:60a1")
    found = list(doctor_radios.plugged_in())
    assert [finding.level for finding in found] == ["note", "ok", "ok", "FAIL", "ok"]
    assert [finding.text.split()[-1] for finding in found] == [
        "rtl=0",
        "rtl=1",
        "rtl=north",
        "open",
        "airspy",
    ]
    assert "blacklist" in found[0].remedy
    assert "plugdev" in found[3].remedy


@pytest.mark.parametrize(("is_known", "level"), [("False", "FAIL"), ("True", "ok")])
def test_a_blog_v4_needs_a_library_that_knows_it(tmp_path, monkeypatch, is_known, level):
    Ports(tmp_path, monkeypatch).plug_in(1, product="Blog V4")
    monkeypatch.setattr(doctor_radios, "probe", said(is_known))
    assert [finding.level for finding in doctor_radios.plugged_in()] == [level]


class SimulatedRadio:
    """Stands in for a `Supervisor`. On simulated time, no pause of this machine's is taken for the link's."""

    def __init__(self, air, settings):
        self._session = Session(air, samp_rate=settings.samp_rate, gain_db=settings.gain)
        self.abilities, self._chunks = self._session.abilities, self._session.until(60)

    @property
    def gain(self):
        return {OVERALL: self._session.gains[-1]}

    def take(self, timeout_s):
        return next(self._chunks, None)

    def close(self):
        self._chunks.close()


@pytest.fixture
def examine(run, monkeypatch):
    """Let doctor listen to this air, and return the level and the words of each finding.

    With a `link` the samples cross a socket in real time, which suits only a test that expects them late.
    """
    monkeypatch.setattr(trial, "TRIAL_S", 1.0)
    monkeypatch.setattr(reception, "STALL_S", 200)

    def examine(air, *flags, status=0, link=None):
        if link is None:
            monkeypatch.setattr(trial, "Supervisor", lambda settings, **_: SimulatedRadio(air, settings))
        with RtlTcpServer(air, tuner=R828D, link=link) as radio:
            report = run("doctor", radio.device, "--rate", "1.024M", *flags, status=status).stdout
        lines = re.findall(r"^(\w+) +(\w+) +(.*(?:\n .*)?)", report, re.MULTILINE)
        return {subject: f"{level} {text}" for level, subject, text in lines}

    return examine


def test_a_radio_is_heard_and_given_a_gain(examine):
    found = examine(Air([Carrier(434e6, -65, on_s=0.02, period_s=0.3)], noise_db=-78))
    gain_db = float(found["Gain"].removeprefix("ok use --gain "))
    assert 40 < gain_db < 50
    assert float(re.search(r"floor is (\S+)", found["Noise"])[1]) == pytest.approx(gain_db - 78, abs=0.5)
    assert "the strongest at 434 MHz" in found["Signals"]
    assert (found["Clipping"], found["Samples"][-9:]) == ("ok none", "none lost")


def test_a_deaf_radio_on_a_slow_link_fails(examine):
    found = examine(Air(noise_db=-150), "--gain", "20", link=lambda time: 0.25, status=1)
    assert re.match("FAIL .* deaf", found["Noise"])
    assert re.match("FAIL .* lost or late", found["Samples"])
    assert "nothing was heard" in found["Signals"]


def test_a_server_that_ignores_the_rate_fails(examine, monkeypatch):
    def keep_another_rate(stream, *_):
        stream.changes[:] = [(0.0, Dongle(samp_rate=2.048e6))]

    monkeypatch.setattr(Stream, "command", keep_another_rate)
    assert re.match(
        "FAIL they come at about .* not at 1.024 MS/s", examine(Air(), "--gain", "30", status=1)["Samples"]
    )


def test_a_gain_that_clips_fails_and_a_lower_one_is_offered(examine):
    found = examine(Air([Carrier(434e6, -38)], noise_db=-58), "--gain", "40", status=1)
    assert found["Clipping"].startswith("FAIL")
    assert float(found["Gain"].rpartition("Try --gain ")[2]) < 25


def test_a_missing_gnu_radio_fails_with_the_remedy(run, monkeypatch):
    missing = subprocess.CompletedProcess([], 1, "", "ModuleNotFoundError: No module named 'gnuradio'")
    monkeypatch.setattr(doctor, "probe", lambda code: missing)
    report = run("doctor", status=1).stdout
    assert "No module named 'gnuradio'" in report
    assert "apt install gnuradio" in report


@pytest.mark.skipif(not find_spec("gnuradio.grc"), reason="GRC is not installed")
def test_fix_makes_grc_see_and_import_the_blocks(program, tmp_path):
    environment = os.environ | {"GRC_HIER_PATH": str(tmp_path), "GRC_BLOCKS_PATH": ""}
    report = subprocess.run(
        [*program, "doctor", "--fix"], env=environment, capture_output=True, text=True
    ).stdout
    assert "sees the blocks" in report
    assert "can import the blocks" in report
    assert (tmp_path / "rogue_listener.block.yml").is_file()
