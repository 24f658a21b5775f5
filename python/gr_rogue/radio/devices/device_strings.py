"""osmosdr's device strings, such as ``rtl=0,bias=1``."""

import os
import re

from gr_rogue.errors import InputError
from gr_rogue.radio.devices.kinds import KINDS

_WORD = re.compile(r"(?:'[^']*'|\S)+")
_ARGUMENT = re.compile(r"(?:'[^']*'|[^,\s])+")


def arguments_of(device: str) -> dict[str, str]:
    """Split a device string into its names and values."""
    return dict(argument.replace("'", "").partition("=")[::2] for argument in _ARGUMENT.findall(device))


def driver_of(device: str) -> str | None:
    """The driver that it names. Given none, osmosdr would open whatever it finds on USB or the network."""
    return next((name for name in arguments_of(device) if name in KINDS), None)


def is_device(source: str) -> bool:
    """Whether `source` is an osmosdr device string, such as ``rtl=0``, rather than the name of a file."""
    return driver_of(source) is not None and not os.path.exists(source)  # noqa: PTH110 (never raises)


def one_radio(device: str) -> tuple[str, str]:
    """Return the words that describe the radio, and its driver. Refuse what osmosdr would misread."""
    driver = driver_of(device)
    if driver is None:
        raise InputError(f"{device!r} names no kind of radio: write it like rtl=0 or rtl_tcp=HOST:1234")
    words = [word for word in _WORD.findall(device) if word != "numchan=1"]
    if len(words) > 1:
        raise InputError(
            f"a space in {device!r} starts another radio: join one radio's settings by commas alone, "
            "like rtl=0,bias=1, and give each radio as a source of its own"
        )
    kind, which = KINDS[driver], arguments_of(device)[driver]
    if not kind.is_selectable and which not in ("", "0"):
        raise InputError(
            f"osmosdr opens the first {kind.name} whatever follows {driver}=: write {driver}, "
            f"or choose one with soapy=0,driver={driver},serial=SERIAL"
        )
    return words[0], driver


def with_arguments(device: str, **values: object) -> str:
    """The same device string with these arguments added or replaced."""
    kept = [argument for argument in _ARGUMENT.findall(device) if argument.partition("=")[0] not in values]
    return ",".join([*kept, *(f"{name}={value}" for name, value in values.items())])
