"""The radios on this machine's USB ports, as Linux lists them.

Asking osmosdr instead would have its drivers broadcast on the network.
"""

import os
from pathlib import Path
from typing import NamedTuple

#: By vendor and product: the radio's name, and its osmosdr driver.
_RADIOS = {
    "0bda:2832": ("RTL-SDR", "rtl"),
    "0bda:2838": ("RTL-SDR", "rtl"),
    "1d50:6089": ("HackRF One", "hackrf"),
    "1d50:60a1": ("Airspy", "airspy"),
    "03eb:800c": ("Airspy HF+", "airspyhf"),
    "2cf0:5246": ("bladeRF", "bladerf"),
    "2cf0:5250": ("bladeRF 2.0", "bladerf"),
}


class UsbRadio(NamedTuple):
    """One attached radio."""

    name: str
    #: The osmosdr device string, if radios of one kind are numbered in the order of their ports.
    device: str
    #: This user may open it.
    permitted: bool
    #: Linux's own television driver has claimed it.
    claimed: bool


def attached_radios(root: Path = Path("/")) -> list[UsbRadio]:
    """List the radios of the kinds that are known here. `root` holds ``sys`` and ``dev``."""
    radios: list[UsbRadio] = []
    for vendor_file in sorted(root.glob("sys/bus/usb/devices/*/idVendor")):
        port = vendor_file.parent
        vendor, product, bus, number = (
            (port / name).read_text().strip() for name in ("idVendor", "idProduct", "busnum", "devnum")
        )
        if f"{vendor}:{product}" in _RADIOS:
            name, driver = _RADIOS[f"{vendor}:{product}"]
            index = sum(radio.device.startswith(f"{driver}=") for radio in radios)
            permitted = os.access(root / f"dev/bus/usb/{int(bus):03}/{int(number):03}", os.R_OK | os.W_OK)
            claimed = any("dvb" in link.resolve().name for link in port.glob("*:*/driver"))
            radios.append(UsbRadio(name, f"{driver}={index}", permitted, claimed))
    return radios
