"""The text file that a PortaPack writes beside each recording."""

import math
from dataclasses import replace
from pathlib import Path

from gr_rogue.errors import InputError
from gr_rogue.radio.recordings.header import Header, Segment

EXTENSIONS = (".c16", ".c8")
_MOST_BYTES = 4096


def read_notes(path: Path, plain: Header) -> Header:
    """Add to `plain`, the header of a raw file, what the ``.TXT`` beside it says, if there is one."""
    notes = next(filter(Path.is_file, map(path.with_suffix, (".TXT", ".txt"))), None)
    if notes is None:
        return plain
    with notes.open("rb") as file:
        lines = file.read(_MOST_BYTES).decode("utf-8-sig", "replace").splitlines()
    stated = {key.strip().lower(): value.strip() for key, _, value in (line.partition("=") for line in lines)}

    def number(key: str) -> float | None:
        try:
            value = float(stated.get(key) or 0)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise InputError(f"{key} in {notes.name} is not a number of hertz: {stated[key][:40]!r}")
        return value or None

    segment = Segment(center_hz=number("center_frequency"))
    return replace(plain, samp_rate=number("sample_rate"), segments=[segment])
