"""Observations saved as a table, such as an export that has been through a spreadsheet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gr_rogue.errors import InputError
from gr_rogue.formats.delimited import DelimitedText
from gr_rogue.formats.logs.lines import report_from_fields
from gr_rogue.formats.numerals import as_json, is_numeric
from gr_rogue.quantities import MEASUREMENTS
from gr_rogue.records import Report, Status

SUFFIXES = (".csv", ".tsv")
#: The fields that hold numbers, rtl_433's among them. A time may be a date.
_NUMBERS = {name for name, quantity in MEASUREMENTS.items() if quantity.scale != "category"} | (
    set(Status.__struct_fields__) - {"listener", "time", "spool_full"}
    | {"freq", "freq1", "freq2", "rssi", "snr"}
)


def read_table(path: Path) -> Iterator[Report]:
    """Yield a report for each row. The header names the columns as a log names its fields."""
    text = DelimitedText(path)
    header = text.header or []
    numbers = [column for column, name in enumerate(header) if name in _NUMBERS]
    texts = [column for column, name in enumerate(header) if name not in _NUMBERS]
    if not numbers:
        raise InputError(f"{path} needs a header row that names listener, time, carrier_hz and power_db")
    names = [header[column] for column in numbers + texts]
    for rows in text.read(numbers, texts):
        for line, values, *cells in zip(rows.lines, rows.numbers.tolist(), *rows.texts, strict=True):
            fields: dict[str, Any] = dict(zip(names, values + cells, strict=True))
            try:
                if is_numeric(fields.get("time", "")):
                    fields["time"] = float(as_json(fields["time"], text.decimal_mark).strip('"'))
                report = report_from_fields(fields)
            except (ValueError, TypeError, OverflowError) as error:
                raise InputError(f"{path}, line {line}: {error}") from None
            if report is not None:
                yield report
