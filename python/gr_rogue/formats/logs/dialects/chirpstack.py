"""ChirpStack's events: version 4's as JSON or as rows of its database, and version 3's in both its JSONs."""

import base64
import binascii
import json
import statistics
import time

from msgspec import Struct, field

from gr_rogue.errors import InputError
from gr_rogue.formats.logs.dialects import lorawan
from gr_rogue.formats.logs.dialects.dialect import Fields, shaped
from gr_rogue.formats.logs.dialects.lorawan import Location, NetworkServer, Rate, Reception, SpreadingFactor
from gr_rogue.formats.units import parse_time

_EUI_IN_BASE64 = 12
_HEXADECIMAL_BYTES = "\\x"


class _Lora(Struct, rename="camel"):
    bandwidth: Rate
    spreading_factor: SpreadingFactor
    code_rate: str | None = None


class _Fsk(Struct):
    datarate: Rate


class _LrFhss(Struct, rename="camel"):
    operating_channel_width: Rate


class _Modulation(Struct, rename="camel"):
    lora: _Lora | None = None
    fsk: _Fsk | None = None
    lr_fhss: _LrFhss | None = None


class _Transmission(Struct):
    frequency: Rate
    modulation: _Modulation | str | None = None
    old_lora: _Lora | None = field(default=None, name="loRaModulationInfo")
    old_fsk: _Fsk | None = field(default=None, name="fskModulationInfo")


class _Reception(Struct, rename="camel"):
    gateway_id: str = ""
    rssi: float | None = None
    snr: float | None = None
    location: Location | None = None
    #: By the server's clock, and by the gateway's.
    ns_time: str | None = None
    time: str | None = None
    old_gateway_id: str = field(default="", name="gatewayID")
    old_snr: float | None = field(default=None, name="loRaSNR")


class _Device(Struct, rename="camel"):
    dev_eui: str
    device_profile_name: str | None = None


class _Uplink(Struct, rename=lambda name: name.replace("_", "")):
    tx_info: _Transmission
    rx_info: list[_Reception] = []
    #: Only version 4's JSON has the device's fields apart.
    device_info: _Device | None = None
    dev_eui: str = ""
    device_profile_name: str | None = None
    time: str | float | None = None
    published_at: str | None = None
    f_port: float = 0
    data: str = ""


class ChirpStack(NetworkServer):
    """Reads uplinks. The other events tell of no burst, or of one that an uplink tells of too."""

    numbers = frozenset({"f_port"})

    def recognises(self, fields: Fields) -> bool:
        return "deviceinfo" in fields or "deveui" in fields or ("dev_eui" in fields and "model" not in fields)

    def read(self, fields: Fields) -> None:
        fields = {name.replace("_", ""): value for name, value in fields.items()}
        if not _is_uplink(fields):
            return
        for name in ("rxinfo", "txinfo"):
            # A table has JSON in its cells.
            if isinstance(fields.get(name), str):
                fields[name] = json.loads(fields[name])
        uplink = shaped(fields, _Uplink)
        device = uplink.device_info or uplink
        sender = {"emitter": _eui(device.dev_eui), "model": device.device_profile_name or None}
        receptions = [
            Reception(_eui(it.gateway_id or it.old_gateway_id), it.rssi, it.snr or it.old_snr, it.location)
            for it in uplink.rx_info
            if it.rssi is not None
        ]
        end = self._end(uplink) if receptions else 0.0
        self._emit_uplink(_measurements(uplink) | sender, end, receptions)

    def _end(self, uplink: _Uplink) -> float:
        """Prefer the server's clock. The event's own `time` is that of any gateway that has given one."""
        if arrivals := [parse_time(it.ns_time) for it in uplink.rx_info if it.ns_time]:
            return min(arrivals)
        if given := uplink.published_at or uplink.time:
            return parse_time(str(given))
        if self._live and not any(it.time for it in uplink.rx_info):
            return time.time()
        if times := [parse_time(it.time) for it in uplink.rx_info if it.time]:
            return statistics.median_high(times)
        raise InputError('the uplink has no time: set marshaler="json" in ChirpStack, or pipe it in live')


def _is_uplink(fields: Fields) -> bool:
    # Gateways have heard the relay, and not the device that it speaks for.
    if "relayrxinfo" in fields or "txinfo" not in fields:
        return False
    # Version 3's joins have both kinds of metadata too, and any acknowledgement of a downlink has one.
    return "fport" in fields or ("deviceinfo" in fields and "rxinfo" in fields)


def _measurements(uplink: _Uplink) -> Fields:
    sent, payload = uplink.tx_info, uplink.data
    if payload.startswith(_HEXADECIMAL_BYTES):
        payload = base64.b64encode(bytes.fromhex(payload.removeprefix(_HEXADECIMAL_BYTES))).decode()
    length = lorawan.frame_bytes(payload, uplink.f_port)
    modulation = sent.modulation if isinstance(sent.modulation, _Modulation) else _Modulation()
    measured: Fields = {}
    if lora := modulation.lora or sent.old_lora:
        bandwidth_hz = lora.bandwidth if modulation.lora else 1e3 * lora.bandwidth
        measured = lorawan.lora(bandwidth_hz, lora.spreading_factor, lora.code_rate, length)
    elif fsk := modulation.fsk or sent.old_fsk:
        measured = lorawan.fsk(fsk.datarate, length)
    elif modulation.lr_fhss:
        measured = lorawan.lr_fhss(modulation.lr_fhss.operating_channel_width)
    return measured | {"carrier_hz": sent.frequency}


def _eui(text: str) -> str:
    """Spell an EUI in hexadecimal, as ChirpStack's pages do. Version 3's events may have it in base64."""
    if len(text) == _EUI_IN_BASE64 and text.endswith("="):
        try:
            return base64.b64decode(text, validate=True).hex()
        except binascii.Error:
            pass
    return text.removeprefix(_HEXADECIMAL_BYTES)
