"""Lines written by ``rtl_433 -F json -M level``, as the fields of an observation."""

from typing import Any

from gr_rogue.errors import InputError
from gr_rogue.formats.units import parse_time

_MODULATIONS = {"ask": "ook", "fsk": "fsk"}


def is_rtl433(fields: dict[str, Any]) -> bool:
    """Tell a decoded message, or one of rtl_433's own notes, from a line of ours."""
    return "carrier_hz" not in fields and any(key in fields for key in ("model", "stats", "src", "hop_times"))


def observation_fields(fields: dict[str, Any]) -> dict[str, Any] | None:
    """Keep a message's radio measurements and its sender's identity, and none of its content."""
    if "model" not in fields:
        return None
    tones_mhz = [float(fields[key]) for key in ("freq", "freq1", "freq2") if fields.get(key) is not None]
    if not tones_mhz or "rssi" not in fields:
        raise InputError("rtl_433 gave no frequency or level: record with -M level")
    time = str(fields.get("time", "@"))
    if time.startswith("@"):
        raise InputError("rtl_433 gave no date: record with -M time:iso:usec:tz")
    identity = (fields[key] for key in ("model", "channel", "id") if fields.get(key) is not None)
    return {
        "listener": fields.get("listener", "rtl_433"),
        # Unless told otherwise, rtl_433 writes local time with no zone.
        "time": parse_time(time, local=True),
        "carrier_hz": round(1e6 * sum(tones_mhz) / len(tones_mhz), 3),
        "modulation": _MODULATIONS.get(str(fields.get("mod")).lower()),
        "power_db": fields["rssi"],
        "snr_db": fields.get("snr"),
        "emitter": "/".join(map(str, identity)),
    }
