"""The radios on this machine's USB ports, and which of them is a listener's own.

Asking osmosdr instead would have its drivers broadcast on the network.
"""

import ctypes
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from gr_rogue.errors import RogueError
from gr_rogue.files import state_folder
from gr_rogue.radio.devices.kinds import KINDS

#: The folder that holds ``sys`` and ``dev``.
ROOT = Path("/")
_DRIVERS = {usb_id: driver for driver, kind in KINDS.items() for usb_id in kind.usb_ids}
#: Drivers take a value that is no longer than this for a number, and not for a serial.
_NUMBER_LENGTH = 2


class Dongle(Struct, frozen=True):
    """What tells one radio from another after a reboot. Many share a serial, and then only the port does."""

    serial: str
    port: str

    def __str__(self) -> str:
        return f"serial {self.serial or 'none'} at USB port {self.port}"


class UsbRadio(Struct, kw_only=True, frozen=True):
    """One attached radio."""

    driver: str
    product: str
    dongle: Dongle
    #: This user may open it.
    permitted: bool
    #: Linux's own television driver has claimed it.
    claimed: bool


class Placement(Struct, frozen=True):
    """A listener's radio, and those of its kind that have been seen beside it."""

    own: Dongle
    others: tuple[Dongle, ...] = ()


def attached_radios() -> list[UsbRadio]:
    """List the radios of the kinds that are known here, in the order in which their drivers number them."""
    radios = {}
    for vendor_file in sorted(ROOT.glob("sys/bus/usb/devices/*/idVendor")):
        folder = vendor_file.parent
        if driver := _DRIVERS.get(f"{_read(vendor_file)}:{_read(folder / 'idProduct')}"):
            bus, number = (int(_read(folder / name) or 0) for name in ("busnum", "devnum"))
            radios[bus, number] = UsbRadio(
                driver=driver,
                product=_read(folder / "product"),
                dongle=Dongle(_read(folder / "serial"), _port(folder)),
                permitted=os.access(ROOT / f"dev/bus/usb/{bus:03}/{number:03}", os.R_OK | os.W_OK),
                claimed=any("dvb" in link.resolve().name for link in folder.glob("*:*/driver")),
            )
    order = {address: rank for rank, address in enumerate(libusb_order() if len(radios) > 1 else [])}
    return [radios[address] for address in sorted(radios, key=lambda address: order.get(address, len(order)))]


def libusb_order() -> list[tuple[int, int]]:
    """The bus and address of each USB device as libusb lists them, which is not as Linux does."""
    context, devices = ctypes.c_void_p(), ctypes.POINTER(ctypes.c_void_p)()
    try:
        libusb = ctypes.CDLL("libusb-1.0.so.0")
    except OSError:
        return []
    if libusb.libusb_init(ctypes.byref(context)):
        return []
    libusb.libusb_get_bus_number.restype = libusb.libusb_get_device_address.restype = ctypes.c_uint8
    count = libusb.libusb_get_device_list(context, ctypes.byref(devices))
    order = [
        (libusb.libusb_get_bus_number(device), libusb.libusb_get_device_address(device))
        for device in (ctypes.c_void_p(devices[index]) for index in range(count))
    ]
    libusb.libusb_free_device_list(devices, 1)
    libusb.libusb_exit(context)
    return order


def find_own(asked: str, attached: Sequence[Dongle], before: Placement | None) -> Placement | None:
    """Find the radio that a number stood for `before`, whatever number it has now.

    Returns ``None`` if `asked` is a serial or stands for no radio. The driver then sees to it.
    """
    asked = asked or "0"
    is_serial = any(dongle.serial == asked for dongle in attached) or len(asked) > _NUMBER_LENGTH
    if is_serial or not asked.isdecimal() or not attached:
        return None
    numbered = list(attached[int(asked) :][:1])
    if before is None:
        likeliest = numbered
    else:
        free = [dongle for dongle in attached if not _is_among(dongle, before.others, before.own)]
        if not free:
            raise RogueError(
                f"its dongle ({before.own}) is gone, and the others here are not its own: "
                f"plug it in again, or delete the listener's file in {state_folder() / 'radios'}"
            )
        alike = [dongle for dongle in free if dongle.serial == before.own.serial] or free
        in_place = [dongle for dongle in alike if dongle.port == before.own.port]
        likeliest = in_place or [dongle for dongle in numbered if dongle in alike] or alike
    if not likeliest:
        return None
    seen = dict.fromkeys([*(before.others if before else ()), *attached])
    return Placement(likeliest[0], tuple(dongle for dongle in seen if dongle != likeliest[0]))


def selector(dongle: Dongle, attached: Sequence[Dongle]) -> str:
    """What to put after ``rtl=`` or the like, so that the driver opens this radio."""
    serials = [other.serial for other in attached]
    if serials.count(dongle.serial) == 1 and len(dongle.serial) > _NUMBER_LENGTH and dongle.serial.isalnum():
        return dongle.serial
    number = str(attached.index(dongle))
    # osmosdr tries a number as a serial first.
    while number in serials:
        number = f"0{number}"
    return number


def _is_among(dongle: Dongle, others: Sequence[Dongle], own: Dongle) -> bool:
    """Another radio is known by its serial, or by its port where the serial is also one's own."""
    if dongle.serial == own.serial:
        return dongle in others
    return any(dongle.serial == other.serial for other in others)


def _port(folder: Path) -> str:
    """Name the port after its controller, because the buses may be numbered otherwise at each boot."""
    hub = next((parent for parent in folder.resolve().parents if parent.match("usb[0-9]*")), None)
    return f"{hub.parent.name}/{folder.name.partition('-')[2]}" if hub else folder.name


def _read(file: Path) -> str:
    # A device need not have every string, and may be unplugged at any moment.
    with suppress(OSError):
        return file.read_text(errors="replace").strip()
    return ""
