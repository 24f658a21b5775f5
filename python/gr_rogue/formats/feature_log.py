"""Feature rows as JSON Lines, which the Log Sink block writes."""

import json
import logging
import re
from collections.abc import Iterator

import msgspec

from gr_rogue.errors import InputError
from gr_rogue.formats.causes import cause_of
from gr_rogue.formats.columns import column_name, features_by_width
from gr_rogue.formats.logs.dialects.native import require_version
from gr_rogue.formats.logs.exact import UNREADABLE
from gr_rogue.formats.text import TextFile

# A title or a header may begin with a bracket too.
_JSON = re.compile(r'\s*(?:\{\s*(?:"|\}|$)|\[\s*(?:[\[{"]|$|[-+\d.,eE\s]*\],?\s*$|[-\d.]+\s*,))')
_log = logging.getLogger(__name__)


class LoggedRow(msgspec.Struct, gc=False):
    """What a table takes from a `FeatureRow`."""

    emitter: str | int
    window_s: float
    values: list[float | None]


_decoder = msgspec.json.Decoder(LoggedRow)


def is_json(text: TextFile) -> bool:
    """Whether a file begins as JSON does, or most of its first lines do."""
    begin_so = [bool(_JSON.match(line)) for line in text.head]
    return any(begin_so[:1]) or 2 * sum(begin_so) > len(begin_so)


def read_rows(text: TextFile) -> Iterator[LoggedRow]:
    """Yield the feature rows in a log. Records of other types are passed over, and so is a title."""
    cut_lines, any_read = [], False
    for number, line in enumerate(text.lines(), 1):
        try:
            row = _decode(line.strip())
        except UNREADABLE as error:
            if isinstance(error, json.JSONDecodeError) and line.lstrip().startswith('{"'):
                cut_lines.append(number)
            elif any_read or _JSON.match(line):
                cause = "not a JSON object" if isinstance(error, json.JSONDecodeError) else cause_of(error)
                raise _refusal(text, f"line {number} is not one ({cause})") from None
            continue
        if row:
            any_read = True
            yield row
    if not any_read:
        raise _refusal(text, "it holds none")
    if cut_lines:
        _log.warning(
            "%s: skipped %d cut or damaged lines, from line %d", text.path, len(cut_lines), cut_lines[0]
        )


def _decode(line: str) -> LoggedRow | None:
    # Brackets and commas are what remains of a JSON array with one object on each line.
    if line in ("", "[", "]"):
        return None
    try:
        row = _decoder.decode(line)
    except msgspec.MsgspecError:
        given = json.loads(line.removesuffix(","))
        if not isinstance(given, dict):
            raise InputError("not a JSON object") from None
        fields = {column_name(name): value for name, value in given.items()}
        require_version(fields)
        if "type" in fields:
            return None
        row = msgspec.convert(fields, LoggedRow, strict=False)
        # Python's JSON lets half a surrogate pair through, which nothing later could write.
        str(row.emitter).encode()
    if not features_by_width(len(row.values)):
        raise InputError(f"it has {len(row.values)} values")
    return row


def _refusal(text: TextFile, cause: str) -> InputError:
    return InputError(
        f"{text.path} is JSON, which is a table only if its lines are feature rows, but {cause}: "
        "give a log of observations to `hub`, and train on the site"
    )
