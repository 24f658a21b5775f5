"""USB devices as Linux lists them."""

import shutil

from gr_rogue.radio.devices import usb


class Ports:
    """The machine's ports. libusb lists the devices in the order in which they were plugged in."""

    def __init__(self, root, monkeypatch):
        self._root, self._order = root, []
        monkeypatch.setattr(usb, "ROOT", root)
        monkeypatch.setattr(usb, "libusb_order", lambda: self._order)

    def reboot(self):
        shutil.rmtree(self._root, ignore_errors=True)
        self._order = []

    def plug_in(self, port, usb_id="0bda:2838", *, bus=1, driver=None, permitted=True, **strings):
        number = len(self._order) + 2
        self._order.append((bus, number))
        folder = self._root / f"sys/devices/0000:00:14.0/usb{bus}/{bus}-{port}"
        (interface := folder / f"{bus}-{port}:1.0").mkdir(parents=True)
        vendor, product = usb_id.split(":")
        files = {
            "idVendor": vendor,
            "idProduct": product,
            "busnum": bus,
            "devnum": number,
            "serial": "00000001",
        }
        for name, value in (files | strings).items():
            (folder / name).write_text(f"{value}\n")
        (listing := self._root / "sys/bus/usb/devices").mkdir(parents=True, exist_ok=True)
        (listing / folder.name).symlink_to(folder)
        if driver:
            (self._root / driver).mkdir()
            (interface / "driver").symlink_to(self._root / driver)
        if permitted:
            (nodes := self._root / f"dev/bus/usb/{bus:03}").mkdir(parents=True, exist_ok=True)
            (nodes / f"{number:03}").touch()
