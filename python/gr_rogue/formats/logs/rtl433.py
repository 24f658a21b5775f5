"""Lines written by ``rtl_433 -F json -M level``, as the fields of an observation."""

import re
from typing import Any

from gr_rogue.errors import InputError
from gr_rogue.formats.units import parse_local_time

_MODULATIONS = {"ask": "ook", "fsk": "fsk"}
#: As ``-M time:unix:tz`` writes them. Seconds since 1970 are the same in every zone.
_SECONDS_WITH_ZONE = re.compile(r"(\d+(?:\.\d+)?)(?:Z|[-+]\d\d:?\d\d)")


def is_rtl433(fields: dict[str, Any]) -> bool:
    """Tell a decoded message, or one of rtl_433's own notes, from a line of ours."""
    return "carrier_hz" not in fields and any(key in fields for key in ("model", "stats", "src", "hop_times"))


def observation_fields(fields: dict[str, Any]) -> tuple[dict[str, Any], float]:
    """Keep a message's radio measurements and its sender's identity, and none of its content.

    Also returns how much later the local clock showed the same time again, which is nearly always zero.
    """
    tones_mhz = [float(fields[key]) for key in ("freq", "freq1", "freq2") if fields.get(key) is not None]
    if not tones_mhz or "rssi" not in fields:
        raise InputError("rtl_433 gave no frequency or level: record with -M level")
    time, repeat_s = _times(str(fields.get("time", "@")).strip())
    identity = (fields[key] for key in ("model", "channel", "id") if fields.get(key) is not None)
    # Tools that pass JSON through floats turn the id 7 into 7.0.
    identity = (int(part) if isinstance(part, float) and part.is_integer() else part for part in identity)
    return {
        "listener": fields.get("listener", "rtl_433"),
        "time": time,
        "carrier_hz": round(1e6 * sum(tones_mhz) / len(tones_mhz), 3),
        "modulation": _MODULATIONS.get(str(fields.get("mod")).lower()),
        "power_db": fields["rssi"],
        "snr_db": fields.get("snr"),
        "emitter": "/".join(map(str, identity)),
        "model": str(fields["model"]),
    }, repeat_s


def _times(text: str) -> tuple[float, float]:
    if text.startswith("@"):
        raise InputError("rtl_433 gave no date: record with -M time:iso:usec:tz")
    if seconds := _SECONDS_WITH_ZONE.fullmatch(text):
        text = seconds[1]
    # Unless told otherwise, rtl_433 writes local time with no zone.
    first, second = parse_local_time(text)
    return first, max(second - first, 0.0)
