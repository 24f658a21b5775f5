"""Observations saved as a table, such as an export that has been through a spreadsheet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gr_rogue.errors import InputError
from gr_rogue.formats.delimited import DelimitedText
from gr_rogue.formats.logs.dialects import DIALECTS, Interpreter
from gr_rogue.formats.logs.exact import UNREADABLE
from gr_rogue.formats.numerals import as_json, fits, is_numeric
from gr_rogue.records import Report

SUFFIXES = (".csv", ".tsv")
#: A spreadsheet counts days from 1900, so that the years 2000 to 2099 are these. As seconds they are of 1970.
_FIRST_DAY, _LAST_DAY = 36_526, 73_051
_NUMBERS = {name for dialect in DIALECTS for name in dialect.numbers}


def read_table(path: Path) -> Iterator[Report]:
    """Yield the reports of each row. The header names the columns as a log names its fields."""
    text = DelimitedText(path)
    header = text.header or []
    numbers = [column for column, name in enumerate(header) if name in _NUMBERS]
    texts = [column for column, name in enumerate(header) if name not in _NUMBERS]
    if not numbers:
        raise InputError(f"{path} needs a header row that names listener, time, carrier_hz and power_db")
    _refuse_day_numbers(text)
    names = [header[column] for column in numbers + texts]
    interpreter = Interpreter()
    for rows in text.read(numbers, texts):
        for line, values, *cells in zip(rows.lines, rows.numbers.tolist(), *rows.texts, strict=True):
            fields: dict[str, Any] = dict(zip(names, values + cells, strict=True))
            try:
                if is_numeric(fields.get("time", "")):
                    fields["time"] = _seconds(fields["time"], text)
                interpreter.push(fields)
            except UNREADABLE as error:
                raise InputError(f"{path}, line {line}: {error}") from None
        yield from interpreter.take()
    interpreter.flush()
    yield from interpreter.take()


def _seconds(cell: str, text: DelimitedText) -> float:
    return float(as_json(cell, text.decimal_mark).strip('"'))


def _refuse_day_numbers(text: DelimitedText) -> None:
    header = text.header or []
    cells = [row[header.index("time")] for row in text.sample if "time" in header]
    times = [_seconds(it, text) for it in cells if is_numeric(it) and fits(it, text.decimal_mark)]
    if times and all(_FIRST_DAY <= time < _LAST_DAY for time in times):
        raise InputError(
            f"{text.path}: the time {cells[0]} looks like a spreadsheet's count of days:"
            " format that column like 2027-01-31 12:00:00.000, and save it again"
        )
