"""Observations saved as a table, such as an export that has been through a spreadsheet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gr_rogue.errors import InputError
from gr_rogue.formats.logs.lines import report_from_fields
from gr_rogue.records import Report

SUFFIXES = (".csv", ".tsv")
_NUMBER_ENDINGS = ("_hz", "_s", "_db", "_bits", "rate")


def read_table(path: Path) -> Iterator[Report]:
    """Yield a report for each row. The header names the columns as a log names its fields."""
    from gr_rogue.formats.delimited import DelimitedText, is_numeric

    table = DelimitedText(path)
    if table.header is None:
        raise InputError(f"{path} needs a header row that names listener, time, carrier_hz and power_db")
    for line, cells in table:
        fields: dict[str, Any] = dict(zip(table.header, cells, strict=True))
        for name, cell in fields.items():
            if name.endswith(_NUMBER_ENDINGS) or (name == "time" and is_numeric(cell)):
                fields[name] = table.number(cell, line)
        try:
            report = report_from_fields(fields)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        if report is not None:
            yield report
