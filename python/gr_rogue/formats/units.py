"""Numbers, spans of time and dates, as radio engineers type and read them."""

import math
import re
from datetime import datetime, timezone

from gr_rogue.errors import InputError

_NUMBER = r"\s*([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*"
_FREQUENCY = re.compile(_NUMBER + r"([kmg]?)(?:hz|sps|s/s|bd)?\s*", re.IGNORECASE)
_DURATION = re.compile(_NUMBER + r"(us|ms|sec|s|min|m|hr|h|d|w)?\s*", re.IGNORECASE)
_SIZE = re.compile(_NUMBER + r"([kmgt]?)(i?)b?\s*", re.IGNORECASE)
_LONGEST_DATE = 100
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hr": 3600}
_SECONDS |= {"d": 86400, "w": 604800}


def _finite(value: float, text: str) -> float:
    if not math.isfinite(value):
        raise InputError(f"{text!r} is too large")
    return value


def parse_hz(text: str) -> float:
    """Read a frequency or rate such as ``433.92M``, ``433.92e6``, ``250k`` or ``2.4 Msps``."""
    match = _FREQUENCY.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a frequency or rate: write it like 433.92M, 250k or 2.4e6")
    # Rounding keeps 433.92M from becoming 433919999.99999994.
    return _finite(round(float(match[1]) * 1000 ** _POWERS[match[2].lower()], 5), text)


def parse_carrier(text: str, heard_hz: tuple[float, float] | None = None) -> float:
    """Read a carrier as `parse_hz` does, but a bare ``433.92`` in the unit that its writer must have meant.

    That is the one which brings it nearest to the range `heard_hz`, or else to the ISM bands.
    """
    value = parse_hz(text)
    if not re.fullmatch(r"[\d.\s]+", text) or not 0 < value < 1e6:
        return value
    low, high = (max(abs(hz), 1.0) for hz in heard_hz or (433e6, 915e6))
    readings = [parse_hz(text + prefix) for prefix in ("", "k", "M", "G")]
    return min(readings, key=lambda hz: max(min(low, high) / hz, hz / max(low, high)))


def parse_seconds(text: str) -> float:
    """Read a span of time such as ``20s``, ``5m``, ``24h`` or ``7d``. A bare number is seconds."""
    match = _DURATION.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a span of time: write it like 20s, 5m, 24h or 7d")
    return _finite(float(match[1]) * _SECONDS[(match[2] or "s").lower()], text)


def parse_bytes(text: str) -> int:
    """Read a size such as ``500M``, ``2GB`` or ``1GiB``."""
    match = _SIZE.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a size: write it like 500M or 2G")
    return round(_finite(float(match[1]) * (1024 if match[3] else 1000) ** _POWERS[match[2].lower()], text))


def parse_time(text: str) -> float:
    """Read a date, or seconds since 1970, as seconds since 1970. A date with no zone is in UTC."""
    moment = _parse_moment(text)
    if isinstance(moment, float):
        return moment
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def parse_local_time(text: str) -> tuple[float, float]:
    """Read a time as `parse_time` does, but a date with no zone in this machine's zone.

    Returns it as the clocks would have it before and after their nearest change. The two differ only in
    the hour that is repeated or left out.
    """
    moment = _parse_moment(text)
    if isinstance(moment, float):
        return moment, moment
    return moment.timestamp(), moment.replace(fold=1).timestamp()


def _parse_moment(text: str) -> datetime | float:
    if len(text) > _LONGEST_DATE:
        raise InputError(f"{text[:20]!r}... is too long for a date")
    if re.fullmatch(_NUMBER, text, re.IGNORECASE) and not re.fullmatch(r"(19|20)\d{6}(\d{6})?", text):
        return _finite(float(text), text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _parse_spelled_date(text)


def _parse_spelled_date(text: str) -> datetime:
    import warnings

    from dateutil import parser

    remedy = "write it like 2027-01-31T12:00:00Z"
    # dateutil fills in what the text leaves out. Two readings that differ in every default reveal
    # both a missing part and an ambiguous order of day and month.
    year_first = bool(re.match(r"\s*\d{4}", text))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", parser.UnknownTimezoneWarning)
            one = parser.parse(text, default=datetime(2000, 1, 1))
            other = parser.parse(text, default=datetime(2004, 3, 3), dayfirst=not year_first)
    except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
        raise InputError(f"{text!r} is not a date: {remedy}") from None
    if one != other:
        raise InputError(f"the date {text!r} is ambiguous: {remedy}")
    return one


def format_hz(value: float, *, unit: str = "Hz", digits: int = 6) -> str:
    """Write a frequency or rate with its SI prefix: ``433.92 MHz``, ``9.6 kBd``."""
    prefix, scale = next(
        (pair for pair in (("G", 1e9), ("M", 1e6), ("k", 1e3)) if abs(value) >= pair[1]), ("", 1.0)
    )
    return f"{_rounded(value / scale, digits)} {prefix}{unit}"


def format_seconds(value: float) -> str:
    """Write a span of time in the unit that suits it: ``310 ms``, ``45 s``, ``2.5 h``."""
    units = (("d", 86400, 2), ("h", 3600, 2), ("min", 60, 2), ("s", 1, 1), ("ms", 1e-3, 1))
    unit, scale = next(
        ((unit, scale) for unit, scale, least in units if abs(value) >= least * scale),
        ("µs", 1e-6) if value else ("s", 1),
    )
    return f"{_rounded(value / scale, 3)} {unit}"


def format_time(time: float) -> str:
    """Write seconds since 1970 as an ISO 8601 date in UTC, to the second."""
    return datetime.fromtimestamp(time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):.15g}"
