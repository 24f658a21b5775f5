"""The Things Stack's messages: from MQTT, a webhook, the storage integration or the console's export."""

from msgspec import Struct, field

from gr_rogue.errors import InputError
from gr_rogue.formats.logs.dialects import lorawan
from gr_rogue.formats.logs.dialects.dialect import Fields, shaped
from gr_rogue.formats.logs.dialects.lorawan import Location, NetworkServer, Rate, Reception, SpreadingFactor
from gr_rogue.formats.units import parse_time


class _Lora(Struct):
    bandwidth: Rate
    spreading_factor: SpreadingFactor
    coding_rate: str | None = None


class _Fsk(Struct):
    bit_rate: Rate


class _LrFhss(Struct):
    operating_channel_width: Rate


class _DataRate(Struct):
    lora: _Lora | None = None
    fsk: _Fsk | None = None
    lrfhss: _LrFhss | None = None


class _Settings(Struct):
    frequency: Rate
    data_rate: _DataRate = field(default_factory=_DataRate)
    #: Older releases have it here.
    coding_rate: str | None = None


class _Gateway(Struct):
    gateway_id: str


class _Forwarder(Struct):
    forwarder_gateway_id: str | None = None
    forwarder_gateway_eui: str | None = None


class _Reception(Struct):
    gateway_ids: _Gateway
    #: The gateway is another network's.
    packet_broker: _Forwarder | None = None
    #: It is no gateway, but a device that passes on uplinks.
    relay: dict | None = None
    rssi: float | None = None
    channel_rssi: float | None = None
    snr: float | None = None
    location: Location | None = None


class _Version(Struct):
    brand_id: str | None = None
    model_id: str | None = None


class _Uplink(Struct):
    settings: _Settings | None = None
    rx_metadata: list[_Reception] = []
    received_at: str | None = None
    consumed_airtime: str | None = None
    f_port: int = 0
    frm_payload: str | None = None
    version_ids: _Version = field(default_factory=_Version)


class _Device(Struct):
    device_id: str | None = None
    dev_eui: str | None = None


class _Message(Struct):
    end_device_ids: _Device
    uplink_message: _Uplink
    received_at: str | None = None
    simulated: bool = False


class ThingsStack(NetworkServer):
    """Reads uplinks, unless they were simulated. No other message tells of a burst."""

    def recognises(self, fields: Fields) -> bool:
        is_console_event = "identifiers" in fields and "name" in fields
        return is_console_event or "end_device_ids" in _unwrapped(fields)

    def read(self, fields: Fields) -> None:
        fields = _unwrapped(fields)
        if "uplink_message" not in fields:
            return
        message = shaped(fields, _Message)
        device, uplink = message.end_device_ids, message.uplink_message
        if message.simulated or any(it.relay is not None for it in uplink.rx_metadata):
            return
        # The network server's time of the first copy. Gateways' own clocks are often absent or wrong.
        end = uplink.received_at or message.received_at
        if not end or not uplink.settings:
            raise InputError("the uplink lacks received_at or settings: ask for it without a field mask")
        model = " ".join(filter(None, (uplink.version_ids.brand_id, uplink.version_ids.model_id)))
        sender = {"emitter": device.dev_eui or device.device_id or None, "model": model or None}
        receptions = filter(None, map(_reception, uplink.rx_metadata))
        self._emit_uplink(_measurements(uplink, uplink.settings) | sender, parse_time(end), receptions)


def _unwrapped(fields: Fields) -> Fields:
    """The storage integration has each message as a result, and the console as the data of an event."""
    inner = None if "end_device_ids" in fields else fields.get("result", fields.get("data"))
    return inner if isinstance(inner, dict) else fields


def _measurements(uplink: _Uplink, settings: _Settings) -> Fields:
    rate, length = settings.data_rate, lorawan.frame_bytes(uplink.frm_payload, uplink.f_port)
    measured: Fields = {}
    if rate.lora:
        coding_rate = rate.lora.coding_rate or settings.coding_rate
        measured = lorawan.lora(rate.lora.bandwidth, rate.lora.spreading_factor, coding_rate, length)
    elif rate.fsk:
        measured = lorawan.fsk(rate.fsk.bit_rate, length)
    elif rate.lrfhss:
        measured = lorawan.lr_fhss(rate.lrfhss.operating_channel_width)
    if uplink.consumed_airtime:
        measured["duration_s"] = shaped(uplink.consumed_airtime.removesuffix("s"), float)
    return measured | {"carrier_hz": settings.frequency}


def _reception(it: _Reception) -> Reception | None:
    rssi = it.channel_rssi if it.rssi is None else it.rssi
    if rssi is None:
        return None
    if it.packet_broker is None:
        return Reception(it.gateway_ids.gateway_id, rssi, it.snr, it.location)
    if name := it.packet_broker.forwarder_gateway_id or it.packet_broker.forwarder_gateway_eui:
        return Reception(name, rssi, it.snr, it.location)
    # All gateways whose networks hide their names have one here, which therefore has no one place.
    return Reception(it.gateway_ids.gateway_id, rssi, it.snr, None)
