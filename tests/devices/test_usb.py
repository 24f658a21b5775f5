"""A dongle keeps its listener, however the dongles are numbered after a reboot."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gr_rogue.errors import RogueError
from gr_rogue.radio.devices.device_strings import arguments_of
from gr_rogue.radio.devices.memory import Memory
from gr_rogue.radio.devices.osmosdr_process import Order, choose_radio
from gr_rogue.radio.devices.settings import Settings
from usb_ports import Ports

SHARED = "00000001"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Boot with these ports and serials in libusb's order, and return the port that a listener opens."""
    ports = Ports(tmp_path / "machine", monkeypatch)

    def start(device, dongles, *, listener="north", bus=1):
        ports.reboot()
        ports.plug_in(9, "046d:c077")
        for port, serial in dongles:
            ports.plug_in(port, serial=serial, bus=bus)
        memory = Memory(listener, device)
        arguments, placement = choose_radio(Order(Settings.checked(device), memory.placement))
        if placement:
            memory.keep_placement(placement)
        # As rtl_source_c.cc does.
        asked, serials = arguments_of(arguments)["rtl"], [serial for _, serial in dongles]
        return dongles[serials.index(asked) if asked in serials else int(asked)][0]

    return start


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([SHARED, "1", "00000002", "a b", ""]), min_size=2, max_size=3), st.data())
def test_each_listener_keeps_its_dongle_in_any_order(start, caplog, serials, data):
    dongles, listener = list(enumerate(serials, 1)), data.draw(st.uuids()).hex
    before, after = (data.draw(st.permutations(dongles)) for _ in range(2))
    device = data.draw(st.sampled_from(["rtl", "rtl=0", "rtl=01,bias=1"]))
    Memory(listener, device).path.unlink(missing_ok=True)
    port = start(device, before, listener=listener)
    assert port == before["01" in device][0]
    assert start(device, after, listener=listener, bus=3) == port
    assert not caplog.messages


def test_a_dongle_with_a_serial_of_its_own_is_followed_to_another_port(start):
    assert start("rtl=0", [(1, "north"), (2, SHARED)]) == 1
    assert start("rtl=0", [(1, SHARED), (2, "north")]) == 2


@pytest.mark.parametrize("other", [SHARED, "south"])
def test_a_listener_whose_dongle_is_gone_does_not_take_its_neighbours(start, other):
    start("rtl=0", [(1, SHARED), (2, other)])
    with pytest.raises(RogueError, match=r"serial 00000001 at USB port 0000:00:14.0/1\) is gone"):
        start("rtl=0", [(2, other)])


@pytest.mark.parametrize("dongle", [(1, "new"), (4, SHARED)])
def test_another_dongle_or_port_is_used_and_told_of(start, caplog, dongle):
    start("rtl=0", [(1, SHARED), (2, SHARED)])
    assert start("rtl=0", [(2, SHARED), dongle]) == dongle[0]
    assert "check that its antenna is the same" in caplog.text


def test_a_serial_is_left_to_the_driver(start):
    assert start("rtl=south", [(1, SHARED), (2, "south")]) == 2
    assert not Memory("north", "rtl=south").path.exists()
