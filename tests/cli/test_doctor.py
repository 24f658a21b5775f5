import os
import subprocess
from importlib.util import find_spec

import pytest

from gr_rogue.cli import doctor
from gr_rogue.radio.devices.usb import UsbRadio, attached_radios


def plug_in(root, port, identity, *, number, driver=None):
    folder = root / "sys/bus/usb/devices" / port
    (folder / f"{port}:1.0").mkdir(parents=True)
    for name, value in zip(
        ("idVendor", "idProduct", "busnum", "devnum"), (*identity.split(":"), 1, number), strict=True
    ):
        (folder / name).write_text(f"{value}\n")
    if driver:
        (root / driver).mkdir()
        (folder / f"{port}:1.0" / "driver").symlink_to(root / driver)


def test_radios_are_told_from_other_usb_devices(tmp_path):
    plug_in(tmp_path, "1-1", "0bda:2838", number=2, driver="dvb_usb_rtl28xxu")
    plug_in(tmp_path, "1-2", "046d:c077", number=3)
    plug_in(tmp_path, "1-3", "0bda:2832", number=4)
    (tmp_path / "dev/bus/usb/001").mkdir(parents=True)
    (tmp_path / "dev/bus/usb/001/002").touch()
    assert attached_radios(tmp_path) == [
        UsbRadio("RTL-SDR", "rtl=0", permitted=True, claimed=True),
        UsbRadio("RTL-SDR", "rtl=1", permitted=False, claimed=False),
    ]


def test_a_missing_gnu_radio_fails_with_the_remedy(run, monkeypatch):
    missing = subprocess.CompletedProcess([], 1, "", "ModuleNotFoundError: No module named 'gnuradio'")
    monkeypatch.setattr(doctor, "_probe", lambda code: missing)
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
