"""What the uplinks of all LoRaWAN network servers share: airtime, and gateways as listeners."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from gr_rogue.errors import InputError
from gr_rogue.formats.logs.dialects.dialect import Dialect, Fields, shaped
from gr_rogue.records import Observation, Report, Status

Rate = Annotated[float, Meta(ge=1, le=1e9)]
SpreadingFactor = Annotated[int, Meta(ge=5, le=12)]

#: Around a payload: the header, address, control, counter and integrity code. A port takes one more.
_FRAME_BYTES = 12
#: The preamble, sync word, length and CRC of an FSK packet.
_FSK_BYTES = 11
#: The preamble and sync of a LoRa packet, and the first block, which holds its header.
_LORA_SYMBOLS = 8 + 4.25 + 8
#: Symbols longer than this carry two bits less.
_LONG_SYMBOL_S = 0.016
_LR_FHSS_BAUD = 488.28125
_CODING_RATE = re.compile(r"(?:CR_)?4[/_]([5-8])")
#: About 50 m. A gateway's own GPS wanders by less.
_MOVED_DEGREES = 0.0005
_MOST_GATEWAYS = 10_000


class Location(Struct):
    """A gateway's position. Servers give zeros, or nothing, for one that is not known."""

    latitude: float = 0.0
    longitude: float = 0.0


class Reception(NamedTuple):
    """One antenna's account of an uplink."""

    gateway: str
    rssi: float
    snr: float | None
    location: Location | None


def frame_bytes(payload: str | None, port: float) -> int | None:
    """Return a frame's length from that of its payload in base64, or ``None`` if the log omits that.

    No event shows the MAC commands in a frame's header, which now and then add up to 15 bytes.
    """
    if not payload:
        return None if port and payload is None else _FRAME_BYTES + bool(port)
    return _FRAME_BYTES + 1 + len(payload.rstrip("=")) * 3 // 4


def lora(bandwidth_hz: float, spreading_factor: int, coding_rate: str | None, length: int | None) -> Fields:
    """Return the measurements of a LoRa packet of `length` bytes.

    Its airtime is by section 4.1.1.7 of Semtech's SX1276 data sheet, which does not cover the shortest
    spreading factors or the long interleaving of 2.4 GHz.
    """
    symbol_s = 2**spreading_factor / bandwidth_hz
    coding = _CODING_RATE.fullmatch(coding_rate or "4/5")
    duration_s = None
    if length is not None and coding and spreading_factor >= 7:
        bits_in_block = 4 * (spreading_factor - 2 * (symbol_s > _LONG_SYMBOL_S))
        blocks = math.ceil((8 * length - 4 * spreading_factor + 44) / bits_in_block)
        duration_s = round((_LORA_SYMBOLS + blocks * int(coding[1])) * symbol_s, 6)
    return {
        "modulation": "chirp",
        "duration_s": duration_s,
        "bandwidth_hz": bandwidth_hz,
        "symbol_rate": 1 / symbol_s,
        "bitrate": spreading_factor / symbol_s,
        "sweep_hz_per_s": bandwidth_hz / symbol_s,
    }


def fsk(bitrate: float, length: int | None) -> Fields:
    """Return the measurements of an FSK packet of `length` bytes."""
    duration_s = None if length is None else round(8 * (_FSK_BYTES + length) / bitrate, 6)
    return {"modulation": "fsk", "duration_s": duration_s, "symbol_rate": bitrate, "bitrate": bitrate}


def lr_fhss(channel_width_hz: float) -> Fields:
    """Return the measurements of a packet that hops within a channel."""
    rates = dict.fromkeys(("symbol_rate", "bitrate"), _LR_FHSS_BAUD)
    return {"modulation": "lr-fhss", "bandwidth_hz": channel_width_hz} | rates


class NetworkServer(Dialect):
    """Makes an observation for each gateway that heard an uplink, and a status when it has a new position."""

    def __init__(self, emit: Callable[[Report], None], *, live: bool) -> None:
        super().__init__(emit, live=live)
        self._locations: dict[str, Location] = {}

    def _emit_uplink(self, uplink: Fields, end: float, receptions: Iterable[Reception]) -> None:
        """Take the fields that an uplink's observations share, and the time at which it had been received."""
        duration_s, bitrate = uplink.get("duration_s"), uplink.get("bitrate")
        uplink = uplink | {"time": round(end - (duration_s or 0.0), 6)}
        if duration_s and bitrate:
            uplink["length_bits"] = round(duration_s * bitrate, 1)
        # A gateway reports once for each of its antennas.
        strongest = {it.gateway: it for it in sorted(receptions, key=lambda it: it.rssi)}
        if not strongest:
            raise InputError("the uplink names no gateway with its RSSI: have the server add their metadata")
        # Servers leave out a value of zero, and only LoRa has an SNR.
        no_snr = 0.0 if uplink.get("modulation") == "chirp" else None
        heard = [
            uplink | {"listener": it.gateway, "power_db": it.rssi, "snr_db": it.snr or no_snr}
            for it in strongest.values()
        ]
        for observation in [shaped(fields, Observation) for fields in heard]:
            self._emit_location(observation, strongest[observation.listener].location)
            self._emit(observation)

    def _emit_location(self, heard: Observation, place: Location | None) -> None:
        if (
            place is None
            or place == Location()
            or not (abs(place.latitude) <= 90 and abs(place.longitude) <= 180)
        ):
            return
        last = self._locations.get(heard.listener)
        if (
            last
            and math.hypot(place.latitude - last.latitude, place.longitude - last.longitude) < _MOVED_DEGREES
        ):
            return
        if len(self._locations) >= _MOST_GATEWAYS:
            self._locations.clear()
        self._locations[heard.listener] = place
        self._emit(
            Status(
                listener=heard.listener,
                time=heard.time,
                duration_s=0.0,
                center_hz=0.0,
                samp_rate=0.0,
                latitude=place.latitude,
                longitude=place.longitude,
            )
        )
