"""From the lines of a log to reports."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.logs import rtl433
from gr_rogue.formats.units import parse_time
from gr_rogue.records import Observation, Report, Status

LOG_VERSION = 1
MAX_LINE_BYTES = 1 << 20

_TYPES: dict[str, type[Report]] = {"observation": Observation, "status": Status}
# Only the first takes a line with no type, and only the second takes a status.
_EXACT_DECODERS: tuple[msgspec.json.Decoder[Any], ...] = (
    msgspec.json.Decoder(Observation),
    msgspec.json.Decoder(Report),
)
_UNREADABLE = (msgspec.MsgspecError, ValueError, TypeError, OverflowError, RecursionError)

#: Takes the index of a line that is skipped, and the cause.
Complaint = Callable[[int, str], None]


def decode_lines(data: bytes, complain: Complaint) -> list[Report]:
    """Return the reports in whole lines of a log, and complain of each line that cannot be read."""
    if not _spelled_exactly(data):
        return _decode_each(data, _decode_lenient, complain)
    for decoder in _EXACT_DECODERS:
        with suppress(*_UNREADABLE):
            return decoder.decode_lines(data)
    return _decode_each(data, _decode_exact, complain)


def _decode_each(data: bytes, decode: Callable[[bytes], Report | None], complain: Complaint) -> list[Report]:
    reports = []
    for index, line in enumerate(data.split(b"\n")):
        try:
            report = decode(line)
        except _UNREADABLE as error:
            complain(index, _cause(error, line))
            report = _after_cut(line)
        if report is not None:
            reports.append(report)
    return reports


def report_from_fields(given: Mapping[str, Any]) -> Report | None:
    """Make a report of fields as people spell them, or ``None`` if they are of some other type."""
    fields = {key.strip().lower(): value for key, value in given.items() if not _is_blank(value)}
    if rtl433.is_rtl433(fields):
        fields = rtl433.observation_fields(fields) or {"type": "note"}
    kind = str(fields.pop("type", "observation")).strip().lower()
    if kind == "log" and str(fields.get("version")) != str(LOG_VERSION):
        raise RogueError(f"the log has version {fields.get('version')}: read it with a newer gr-rogue")
    if kind not in _TYPES:
        return None
    if isinstance(fields.get("time"), str):
        fields["time"] = parse_time(fields["time"].strip())
    for key in ("listener", "emitter"):
        if isinstance(fields.get(key), int):
            fields[key] = str(fields[key])
    if isinstance(fields.get("modulation"), str):
        fields["modulation"] = fields["modulation"].strip().lower()
    try:
        report = msgspec.convert(fields, _TYPES[kind], strict=False)
        # Python's JSON lets half a surrogate pair through, which nothing later could write.
        msgspec.json.encode(report)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from None
    return report


def _decode_exact(line: bytes) -> Report | None:
    for decoder in _EXACT_DECODERS:
        try:
            return decoder.decode(line)
        except _UNREADABLE:
            continue
    return _decode_lenient(line)


def _decode_lenient(line: bytes) -> Report | None:
    # Brackets and commas are what remains of a JSON array with one object on each line.
    text = line.decode("utf-8-sig").strip().removesuffix(",")
    if text in ("", "[", "]"):
        return None
    fields = json.loads(text)
    if not isinstance(fields, dict):
        raise InputError("not a JSON object")
    return report_from_fields(fields)


def _spelled_exactly(data: bytes) -> bool:
    """Check on a few lines that the quick decoders, which would pass over ``SNR_dB``, miss nothing."""
    for position in range(0, len(data), len(data) // 4 + 1):
        line = data[data.rfind(b"\n", 0, position) + 1 : data.find(b"\n", position) + 1 or None]
        with suppress(*_UNREADABLE):
            if _decode_exact(line) != _decode_lenient(line):
                return False
    return True


def _after_cut(line: bytes) -> Report | None:
    """Save the whole line that was appended to a cut one."""
    start = line.rfind(b'{"')
    try:
        return _decode_exact(line[start:]) if start > 0 else None
    except _UNREADABLE:
        return None


def _is_blank(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and not math.isfinite(value))


def _cause(error: Exception, line: bytes) -> str:
    if isinstance(error, UnicodeError) or b"\0" in line.strip(b"\0"):
        return "not UTF-8 text"
    if isinstance(error, json.JSONDecodeError):
        is_cut = line.lstrip().startswith(b"{") and not line.rstrip().endswith(b"}")
        return "cut short: a log has one whole JSON object on each line" if is_cut else "not JSON"
    return "nested too deeply" if isinstance(error, RecursionError) else str(error)[:200]
