"""The ``cmd`` messages with which GNU Radio's radio sources are controlled."""

from typing import Any

import pmt

from gr_rogue.blocks.controls import number
from gr_rogue.blocks.messages import MalformedMessage
from gr_rogue.errors import InputError
from gr_rogue.radio.devices.settings import Settings

CMD = pmt.intern("cmd")
_KEYS = ("freq", "gain", "rate", "ppm")


def read_command(message: Any) -> dict[str, Any]:
    """Read a dictionary, or one key and its value as a pair or a tuple."""
    try:
        if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
            return {str(pmt.car(message)): pmt.to_python(pmt.cdr(message))}
        plain = pmt.to_python(message)
        return dict([plain]) if pmt.is_tuple(message) else dict(plain)
    except (TypeError, ValueError, RuntimeError):
        raise MalformedMessage("a command is a dictionary, or a pair such as (freq . 868e6)") from None


def commanded(settings: Settings, gain: dict[str, float], command: dict[str, Any]) -> Settings:
    """Return `settings` as a command leaves them. A radio's other stages keep their present `gain`."""
    if command.get("chan", 0) not in (0, -1):
        raise InputError(f"the radio has only channel 0, not {command['chan']!r:.40}")
    if unknown := command.keys() - {*_KEYS, "chan"}:
        raise InputError(f"{min(map(str, unknown))!r:.40} is no command: give {', '.join(_KEYS)}")
    if "rate" in command:
        settings = settings.with_rate(number("rate", command["rate"]))
    if "ppm" in command:
        settings = settings.with_ppm(round(number("ppm", command["ppm"])))
    if "freq" in command:
        settings = settings.with_bands(number("freq", command["freq"]))
    if "gain" in command:
        asked = command["gain"]
        # So gr-soapy names one stage.
        if isinstance(asked, dict) and asked.keys() == {"name", "gain"}:
            asked = {asked["name"]: asked["gain"]}
        settings = settings.with_gain(gain | asked if isinstance(asked, dict) else asked)
    return settings
