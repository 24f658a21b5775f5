"""The client of rtl_tcp, over a socket."""

import socket
from contextlib import closing

import pytest

import rtl_tcp_server as rtl
from gr_rogue.errors import InputError, RogueError
from gr_rogue.radio.devices import reception, rtl_tcp
from gr_rogue.radio.devices.driver import Setting
from gr_rogue.radio.devices.rtl_tcp import RtlTcp
from gr_rogue.radio.devices.settings import Settings
from gr_rogue.radio.devices.supervisor import Supervisor
from mosquitto_broker import wait_until
from rtl_tcp_server import RtlTcpServer


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A machine that stalls must not be taken for a server that does."""
    monkeypatch.setattr(rtl_tcp, "CONNECT_S", 200)
    monkeypatch.setattr(reception, "STALL_S", 200)


@pytest.mark.parametrize(
    ("tuner", "gain_db", "tenths", "out_of_reach_hz"),
    [
        (rtl.E4000, 30, 290, 1.2e9),
        (rtl.FC0012, -4, -40, 1e9),
        (rtl.FC0013, 19, 191, 1.2e9),
        (rtl.FC2580, None, None, 433.92e6),
        (rtl.R820T, 33, 328, 7e6),
        (rtl.R828D, 33, 328, 1.9e9),
    ],
)
def test_each_tuner_gets_a_gain_that_it_has_and_a_negative_ppm(tuner, gain_db, tenths, out_of_reach_hz):
    with RtlTcpServer(tuner=tuner) as server:
        settings = Settings.checked(f"{server.device},bias=1", samp_rate=1e6, gain_db=gain_db, ppm=-12)
        with closing(RtlTcp(settings)) as driver:
            abilities = wait_until(lambda: driver.poll(0.1)).abilities
            driver.set(Setting(868.3e6, abilities.amplifiers.resolve(settings.gain or {})))
            wait_until(lambda: (rtl.GAIN if tenths else rtl.FREQUENCY) in dict(server.commands))
    sent = dict(server.commands)
    assert (sent[rtl.FREQUENCY], sent[rtl.RATE], sent[rtl.PPM], sent[rtl.BIAS_TEE]) == (868.3e6, 1e6, -12, 1)
    assert (sent[rtl.GAIN_MODE], sent[rtl.AGC], sent.get(rtl.GAIN)) == (1, 0, tenths)
    with pytest.raises(InputError, match="it tunes from"):
        abilities.require(settings.with_bands(out_of_reach_hz))


@pytest.mark.parametrize(
    ("greeting", "cause"), [(b"SSH-2.0-OpenSSH\r\n", "no rtl_tcp server"), (b"", "one client")]
)
def test_a_server_that_does_not_greet_as_rtl_tcp_does_is_named(monkeypatch, greeting, cause):
    if not greeting:
        monkeypatch.setattr(rtl_tcp, "CONNECT_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as server:
        settings = Settings.checked(f"rtl_tcp=127.0.0.1:{server.getsockname()[1]}")
        with closing(RtlTcp(settings)) as driver, server.accept()[0] as client:
            client.sendall(greeting)
            with pytest.raises(RogueError, match=cause):
                wait_until(lambda: driver.poll(0.1))


@pytest.mark.parametrize(
    "address", ["127.0.0.1:port", "127.0.0.1:99999", "tcp://127.0.0.1:1", "127.0.0.1,bias=on"]
)
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="write it like"):
        RtlTcp(Settings.checked(f"rtl_tcp={address}"))


def test_a_running_radio_takes_new_settings_and_keeps_the_old_in_place_of_bad_ones():
    with RtlTcpServer() as server, closing(Supervisor(Settings.checked(server.device, gain_db=20))) as radio:
        wait_until(lambda: radio.take(0.1))
        before = radio.settings
        for bad in (before.with_gain(70), before.with_gain("IF=3"), before.with_bands(5e9)):
            with pytest.raises(InputError, match=r"0 to 49\.6 dB|24 MHz to"):
                radio.retune(bad)
        assert radio.settings is before

        radio.retune(before.with_gain(40).with_bands(868e6))
        wait_until(lambda: (chunk := radio.take(0.1)) and chunk.center_hz == 868e6)
        assert (radio.gain, server.dongle.gain_db, server.connections) == ({"": 40.2}, 40.2, 1)
        radio.retune(radio.settings.with_rate(2.4e6).with_ppm(5))
        wait_until(lambda: (chunk := radio.take(0.1)) and chunk.samp_rate == 2.4e6)
    assert server.dongle == rtl.Dongle(868e6, 2.4e6, 40.2, 5)


def test_a_bad_value_that_is_given_before_the_radio_opens_is_a_warning(caplog):
    with RtlTcpServer() as server, closing(Supervisor(Settings.checked(server.device, gain_db=20))) as radio:
        radio.retune(radio.settings.with_bands(5e9))
        assert wait_until(lambda: radio.take(0.1)).center_hz == 433.92e6
    assert "keeps its settings: it tunes from 24 MHz" in caplog.text
