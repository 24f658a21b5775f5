"""Observations saved as a table, such as an export that has been through a spreadsheet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gr_rogue.errors import InputError
from gr_rogue.formats.delimited import DelimitedText
from gr_rogue.formats.logs.dialects import DIALECTS, Interpreter
from gr_rogue.formats.logs.exact import UNREADABLE
from gr_rogue.formats.numerals import as_json, is_numeric
from gr_rogue.records import Report

SUFFIXES = (".csv", ".tsv")
_NUMBERS = {name for dialect in DIALECTS for name in dialect.numbers}


def read_table(path: Path) -> Iterator[Report]:
    """Yield the reports of each row. The header names the columns as a log names its fields."""
    text = DelimitedText(path)
    header = text.header or []
    numbers = [column for column, name in enumerate(header) if name in _NUMBERS]
    texts = [column for column, name in enumerate(header) if name not in _NUMBERS]
    if not numbers:
        raise InputError(f"{path} needs a header row that names listener, time, carrier_hz and power_db")
    names = [header[column] for column in numbers + texts]
    interpreter = Interpreter()
    for rows in text.read(numbers, texts):
        for line, values, *cells in zip(rows.lines, rows.numbers.tolist(), *rows.texts, strict=True):
            fields: dict[str, Any] = dict(zip(names, values + cells, strict=True))
            try:
                if is_numeric(fields.get("time", "")):
                    fields["time"] = float(as_json(fields["time"], text.decimal_mark).strip('"'))
                interpreter.push(fields)
            except UNREADABLE as error:
                raise InputError(f"{path}, line {line}: {error}") from None
        yield from interpreter.take()
    interpreter.flush()
    yield from interpreter.take()
