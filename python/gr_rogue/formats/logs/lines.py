"""From the lines of a log to reports."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, cast

import msgspec

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.logs import rtl433
from gr_rogue.formats.logs.exact import UNREADABLE, Spelling, decode_exact, plain
from gr_rogue.formats.logs.local_time import LocalTimes
from gr_rogue.formats.units import parse_time
from gr_rogue.records import Observation, Report, Status

LOG_VERSION = 1
MAX_LINE_BYTES = 1 << 20

_TYPES: dict[str, type[Report]] = {"observation": Observation, "status": Status}

_FLAGS = [it.name for kind in _TYPES.values() for it in msgspec.structs.fields(kind) if it.type is bool]
_BLANKS = (None, "", math.inf, -math.inf)

#: Takes the index of a line that is skipped, and the cause.
Complaint = Callable[[int, str], None]


class LineDecoder:
    """Reads lines one by one, as people and other programs spell them."""

    def __init__(self, spelling: Spelling, local_times: LocalTimes, complain: Complaint) -> None:
        self._spelling = spelling
        self._local_times = local_times
        self._complain = complain

    def decode(self, data: bytes) -> list[Report]:
        """Return the reports in whole lines, and complain of each line that cannot be read."""
        reports = []
        for index, line in enumerate(data.split(b"\n")):
            try:
                reports += self._decode_line(line)
            except UNREADABLE as error:
                self._complain(index, _cause(error, line))
                # A whole line may have been appended to a cut one.
                if (start := line.rfind(b'{"')) > 0:
                    with suppress(*UNREADABLE):
                        reports += self._decode_line(line[start:])
        return reports

    def _decode_line(self, line: bytes) -> list[Report]:
        if b'"carrier_hz"' in line and self._spelling.preview(line):
            return decode_exact(line) or []
        # Brackets and commas are what remains of a JSON array with one object on each line.
        text = line.decode("utf-8-sig").strip().removesuffix(",")
        if text in ("", "[", "]"):
            return []
        given = json.loads(text)
        if not isinstance(given, dict):
            raise InputError("not a JSON object")
        fields = _plain_fields(given)
        if not rtl433.is_rtl433(fields):
            report = _report(fields)
            return [report] if report else []
        if "model" not in fields:
            return []
        fields, repeat_s = rtl433.observation_fields(fields)
        observation = cast(Observation, _report(fields))
        self._local_times.add(observation, repeat_s)
        return [observation]


def report_from_fields(given: Mapping[str, Any]) -> Report | None:
    """Make a report of fields as people spell them, or ``None`` if they are of some other type."""
    fields = _plain_fields(given)
    if rtl433.is_rtl433(fields):
        return _report(rtl433.observation_fields(fields)[0]) if "model" in fields else None
    return _report(fields)


def require_version(fields: Mapping[str, Any]) -> None:
    """Refuse the line that begins a log of another version."""
    if plain(str(fields.get("type"))) == "log" and str(fields.get("version")).removesuffix(".0") != str(
        LOG_VERSION
    ):
        raise RogueError(f"the log has version {fields.get('version')}: read it with a newer gr-rogue")


def _plain_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    # NaN is the one value that differs from itself.
    return {plain(name): value for name, value in given.items() if value not in _BLANKS and value == value}


def _report(fields: dict[str, Any]) -> Report | None:
    require_version(fields)
    kind = plain(str(fields.pop("type", "observation")))
    if kind not in _TYPES:
        return None
    if isinstance(fields.get("time"), str):
        fields["time"] = parse_time(fields["time"].strip())
    for key in ("listener", "emitter", "model"):
        if isinstance(fields.get(key), int):
            fields[key] = str(fields[key])
    for key in _FLAGS:
        # Tools that pass a table through floats write a flag as 0.0 or 1.0.
        if key in fields and str(fields[key]) in ("0.0", "1.0", "0,0", "1,0"):
            fields[key] = str(fields[key])[0]
    if isinstance(fields.get("modulation"), str):
        fields["modulation"] = plain(fields["modulation"])
    try:
        report = msgspec.convert(fields, _TYPES[kind], strict=False)
        # Python's JSON lets half a surrogate pair through, which nothing later could write.
        msgspec.json.encode(report)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from None
    return report


def _cause(error: Exception, line: bytes) -> str:
    if isinstance(error, UnicodeError) or b"\0" in line.strip(b"\0"):
        return "not UTF-8 text"
    if isinstance(error, json.JSONDecodeError):
        is_cut = line.lstrip().startswith(b"{") and not line.rstrip().endswith(b"}")
        return "cut short: a log has one whole JSON object on each line" if is_cut else "not JSON"
    return "nested too deeply" if isinstance(error, RecursionError) else str(error)[:200]
