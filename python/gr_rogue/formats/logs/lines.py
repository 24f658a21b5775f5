"""From the lines of a log to its records: JSON objects, however they are laid out."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gr_rogue.errors import InputError
from gr_rogue.formats.causes import cause_of
from gr_rogue.formats.logs.exact import UNREADABLE

MAX_LINE_BYTES = 1 << 20

#: Before a line's first object, such as ``mosquitto_sub -v``'s topic or ``journalctl``'s ``name[PID]:``.
_LABEL = re.compile(r'(?:[^{}\[\]"]|\[\d+\]:)*\s(?=\{)')
#: Between objects: what there is of an array around them.
_GAP = re.compile(r"[\s,\]]*(?:\[\s*\]?\s*)?")
#: A string cannot span lines, so a line alone shows which of its braces count.
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*"?|[{}]')
_BRACE = re.compile("[{}]")
_DEPTHS = {"{": 1, "}": -1}
CUT_SHORT = "it is cut short"
TOO_LONG = f"it is longer than the limit of {MAX_LINE_BYTES:,} bytes"
_NOT_TEXT = "it is not UTF-8 text"

_decode_value = json.JSONDecoder().raw_decode


@dataclass
class _Unfinished:
    """An object that is spread over lines."""

    first_line: int
    lines: list[str] = field(default_factory=list)
    depth: int = 1
    size: int = 0

    def is_cut_by(self, line: str) -> bool:
        """Whether a line cannot be its next one."""
        if not self.lines:
            return not line.lstrip().startswith(('"', "}"))
        return line.startswith("{") and self.lines[0][0].isspace()

    def extend(self, line: str) -> str | None:
        """Take a line. If the object ends in it, return what follows."""
        self.size += len(line)
        for token in _STRING_OR_BRACE.finditer(line) if "{" in line or "}" in line else ():
            self.depth += _DEPTHS.get(token[0], 0)
            if not self.depth:
                self.lines.append(line[: token.end()])
                return line[token.end() :]
        self.lines.append(line)
        return None


class LineDecoder:
    """Finds the objects in lines: one on each, several, in an array, or indented over many.

    Parameters
    ----------
    read : callable
        Takes each object, and may refuse it with a `ValueError`.
    complain : callable
        Takes the number of the line on which something is skipped, and the cause.
    """

    def __init__(self, read: Callable[[dict[str, Any]], None], complain: Callable[[int, str], None]) -> None:
        self._read, self._complain = read, complain
        self._unfinished: _Unfinished | None = None

    @property
    def is_within_object(self) -> bool:
        return self._unfinished is not None

    def push(self, data: bytes, first_line: int) -> None:
        """Read whole lines."""
        for number, line in enumerate(data.split(b"\n"), first_line):
            try:
                text = line.decode().removeprefix("\ufeff")
            except UnicodeError:
                self._complain(number, _NOT_TEXT)
                self._salvage(line.decode(errors="surrogateescape"))
                continue
            if self._unfinished and text.strip():
                text = self._continue(self._unfinished, text)
            if text:
                self._begin(text.rstrip(), number)

    def finish(self, cause: str = CUT_SHORT) -> None:
        """Give up on an object that has not ended."""
        if self._unfinished:
            self._complain(self._unfinished.first_line, cause)
        self._unfinished = None

    def _continue(self, unfinished: _Unfinished, line: str) -> str:
        """Add a line to an object, and return as much of it as is not the object's."""
        if unfinished.is_cut_by(line):
            self.finish()
            return line
        rest = unfinished.extend(line)
        if rest is not None:
            self._unfinished = None
            self._begin("{" + "".join(unfinished.lines), unfinished.first_line)
        elif unfinished.size > MAX_LINE_BYTES:
            self.finish(TOO_LONG)
        return rest or ""

    def _begin(self, text: str, number: int) -> None:
        place = label.end() if (label := _LABEL.match(text)) else 0
        while (place := _GAP.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            if place == len(text) - 1 and text[place] == "{":
                self._unfinished = _Unfinished(number)
                return
            try:
                record, end = _decode_value(text, place)
                if not isinstance(record, dict):
                    raise InputError("it is not a JSON object")
            except UNREADABLE as error:
                self._complain(number, _cause(error, text[place:]))
                self._salvage(text[place:])
                return
            try:
                self._read(record)
            except UNREADABLE as error:
                self._complain(number, _cause(error, ""))
            place = end

    def _salvage(self, text: str) -> None:
        """Read a whole line that has been appended to a cut one."""
        depth = 0
        for brace in _BRACE.finditer(text[::-1]):
            depth += _DEPTHS[brace[0]]
            if depth >= 0:
                with suppress(*UNREADABLE):
                    if start := len(text) - brace.end():
                        self._read(json.loads(text[start:]))
                return


def _cause(error: Exception, text: str) -> str:
    if "\0" in text.strip("\0"):
        return _NOT_TEXT
    if isinstance(error, json.JSONDecodeError):
        return CUT_SHORT if text.startswith("{") and not text.endswith("}") else "it is not JSON"
    return cause_of(error)
