"""What a recording's file name says, in the habits of the recorders that ``docs/recordings.md`` lists."""

import re
from datetime import datetime, timezone
from typing import NamedTuple

from gr_rogue.formats.units import parse_hz
from gr_rogue.radio.recordings.formats import SYNONYMS

_GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(\d+)_(\d+)_fc")
_OSMOCOM = re.compile(r"-f(\d\.\d+e\+\d\d)-s(\d\.\d+e\+\d\d)")
_URH = re.compile(r"-(\d+(?:_\d+)?[kmg]?hz)-(\d+(?:_\d+)?[kmg]?sps)")
_URH_DATE = re.compile(r"-\d{8}_\d{6}-")
_QUANTITY = re.compile(r"(?<![a-z\d])(?<!\d[.,])(\d+(?:[.,]\d+)?) ?([kmg]?hz|[kmg]?sps|k|m)(?![a-z\d])")
_DATES = (
    re.compile(r"-t(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
               r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?!\d)"),
    re.compile(r"(?<!\d)(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)[_t]"
               r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?!\d)"),
    re.compile(r"(?<!\d)(?P<hour>\d\d)-(?P<minute>\d\d)-(?P<second>\d\d)_"
               r"(?P<day>\d\d)-(?P<month>\d\d)-(?P<year>\d{4})(?!\d)"),
)  # fmt: skip


class NameFacts(NamedTuple):
    """Each is ``None`` where the name is silent, or says two different things."""

    sample_format: str | None
    samp_rate: float | None
    center_hz: float | None
    start_time: float | None


def read_name(name: str, *, samp_rate: float | None = None) -> NameFacts:
    """Read a file name, in any letter case.

    Parameters
    ----------
    samp_rate : float, optional
        The rate, if known otherwise. It tells which ``M`` of ``433.92M_2.4M`` is the frequency.
    """
    name = name.lower()
    extension = name.rpartition(".")[2]
    sample_format = SYNONYMS.get(extension)
    if gqrx := _GQRX.search(name):
        return NameFacts(
            sample_format or "cf32", parse_hz(gqrx[2]), parse_hz(gqrx[1]), _read_date(name, is_utc=True)
        )
    start_time = _read_date(name, is_utc=False)
    if osmocom := _OSMOCOM.search(name):
        return NameFacts(sample_format, float(osmocom[2]), float(osmocom[1]), start_time)
    # Only for URH is an underscore the decimal point: g001_433MHz is not 1.433 MHz.
    if (urh := _URH.search(name)) and (extension.startswith("complex") or _URH_DATE.search(name)):
        center_hz, rate = (parse_hz(text.replace("_", ".")) for text in urh.groups())
        return NameFacts(sample_format, rate, center_hz, start_time)
    rates: set[float] = set()
    frequencies: set[float] = set()
    for number, unit in _QUANTITY.findall(name):
        value = parse_hz(number.replace(",", ".") + unit)
        if unit == "k" or unit.endswith("sps"):
            rates.add(value)
        elif value != samp_rate:
            frequencies.add(value)
    return NameFacts(sample_format, _only(rates), _only(frequencies), start_time)


def _only(values: set[float]) -> float | None:
    return next(iter(values)) if len(values) == 1 else None


def _read_date(name: str, *, is_utc: bool) -> float | None:
    """SDR++, URH and osmocom_fft write local time. The others write UTC, all but Gqrx with a Z."""
    for pattern in _DATES:
        if match := pattern.search(name):
            zone = timezone.utc if is_utc or name.startswith("z", match.end()) else None
            parts = {part: int(digits) for part, digits in match.groupdict().items()}
            try:
                time = datetime(**parts, tzinfo=zone).timestamp()
            except (ValueError, OverflowError):
                continue
            if 0 <= time < 2**32:
                return time
    return None
