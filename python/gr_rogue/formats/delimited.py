"""Delimited text as people save it: any separator or decimal mark, a title, a header or none."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

from gr_rogue.errors import InputError
from gr_rogue.formats.columns import MOST_COLUMNS, column_name
from gr_rogue.formats.numerals import fits, is_numeric
from gr_rogue.formats.rows import RowParser, Rows
from gr_rogue.formats.text import LONGEST_LINE, TextFile

#: Commas and spaces come last, since they also occur inside the cells of files that use the others.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLE_ROWS, _SAMPLE_CELLS = 20, 10_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\n")
_TOTAL = re.compile(r'[\s"]*((?:grand )?totals?|sum):?[ "]*(?:[\t;|,]|(?<= )[-+\d]|$)', re.IGNORECASE)
_log = logging.getLogger(__name__)


class DelimitedText:
    """A file of rows, whose dialect is found from its first lines.

    Attributes
    ----------
    header : list of str or None
        The names of the columns in lower case, with underscores for spaces.
    sample : list of list of str
        The cells of the first rows of data.
    """

    def __init__(self, source: TextFile | Path | str) -> None:
        self._file = source if isinstance(source, TextFile) else TextFile(source)
        self.path = self._file.path
        self.separator, self.width = _choose_separator(self._file.head)
        if self.width > MOST_COLUMNS:
            raise InputError(f"{self.path} has {self.width:,} columns, and the limit is {MOST_COLUMNS:,}")
        self.header, self._first_line = self._find_header()
        count = min(max(_SAMPLE_ROWS, _SAMPLE_CELLS // self.width), MOST_COLUMNS // self.width)
        data = self._data(islice(self._file.lines(), self._first_line - 1, None), self._first_line)
        self.sample = [cells for _, cells in islice(data, count)]
        if not self.sample:
            raise InputError(f"{self.path} has no rows of numbers")
        self.decimal_mark = self._choose_decimal_mark()

    def read(self, numbers: Sequence[int], texts: Sequence[int] = ()) -> Iterator[Rows]:
        """Yield all rows of data, a block at a time, with these columns as numbers and those as text."""
        parser = RowParser(
            separator=self.separator,
            decimal_mark=self.decimal_mark,
            width=self.width,
            numbers=numbers,
            texts=texts,
        )
        for first, lines in self._blocks():
            rows = parser.parse(lines, first, cells=self._data(lines, first), name=str(self.path))
            if rows.lines:
                yield rows

    def _blocks(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the lines of data in blocks that end outside quotes, each with the number of its first."""
        first, above, held = self._first_line, self._first_line - 1, []
        quotes = size = 0
        for block in self._file.blocks():
            block, above = block[above:], max(above - len(block), 0)
            held += block
            text = "".join(block)
            quotes += text.count('"') if '"' in text else 0
            size += len(text)
            if (quotes % 2 == 0 and self._find_total(held) is None) or size > LONGEST_LINE:
                yield first, held
                first, held, quotes, size = first + len(held), [], 0, 0
        if (total := self._find_total(held)) is not None:
            _log.info("%s, line %d: the row of totals is left out", self.path, first + total)
        yield first, held[:total]

    def _find_total(self, lines: list[str]) -> int | None:
        """Where the last row is, if it has the label of a total and no row of data is so named."""
        filled = (place for place in reversed(range(len(lines))) if lines[place].strip(self.separator + " "))
        last = next(filled, None)
        if last is None or not (label := _TOTAL.match(lines[last])):
            return None
        return None if any(row[0] == label[1] for row in self.sample[:-1] or self.sample) else last

    def _data(self, lines: Iterable[str], first: int) -> Iterator[tuple[int, list[str]]]:
        for line, cells in self._rows(lines, first):
            if len(cells) < self.width and cells[0].startswith("#"):
                continue
            # Tables that were joined, or appended to by a program that started again, repeat their header.
            if self.header and all(
                column_name(cell) == name for cell, name in zip(cells, self.header, strict=False)
            ):
                continue
            if len(cells) < self.width or any(cells[self.width :]):
                raise InputError(
                    f"{self.path}, line {line}: other rows have {self.width} cells, and it has {len(cells)}"
                )
            yield line, cells[: self.width]

    def _rows(self, lines: Iterable[str], first: int) -> Iterator[tuple[int, list[str]]]:
        reader, line = _reader(lines, self.separator), first
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line}: {error}") from None

    def _find_header(self) -> tuple[list[str] | None, int]:
        """The header is the fullest row above the data, and the data starts with a row of mostly numbers."""
        header: list[str] = []
        for line, cells in self._rows(self._file.lines(), 1):
            filled = [cell for cell in cells if cell]
            numbers = sum(map(is_numeric, filled))
            counts_columns = not header and len(filled) > 2 and filled == list(map(str, range(len(filled))))
            enough = numbers > 0 if header else 2 * numbers >= len(filled)
            if (
                enough
                and not counts_columns
                and len(cells) >= min(self.width, 2)
                and not cells[0].startswith("# ")
            ):
                return [column_name(name.lstrip("# ")) for name in header] or None, line
            names = cells[1:] if cells[0] == "#" and len(cells) > self.width else cells
            if len(names) == self.width and len(filled) > max(self.width / 2, sum(map(bool, header))):
                header = names
        raise InputError(f"{self.path} has no rows of numbers")

    def _choose_decimal_mark(self) -> str:
        if not any("," in cell for row in self.sample for cell in row):
            return "."
        marked = [cell for row in self.sample for cell in row if is_numeric(cell)]
        votes = {mark: sum(fits(cell, mark) for cell in marked) for mark in ".,"}
        cell = next((cell for cell in marked if "," in cell), None)
        if cell and votes["."] == votes[","] and self.separator != ",":
            doubt = (
                "could mark decimals or thousands" if fits(cell, ".") else "marks decimals, but so do points"
            )
            raise InputError(
                f"{self.path}: the comma in {cell!r} {doubt}: "
                "save the table with decimal points and no thousands separators"
            )
        return "," if votes[","] > votes["."] else "."


def write_csv(file: IO[str], header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Stream rows at full precision. ``None`` is an empty cell.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _as_text(cell: str) -> str:
    # The writer quotes only its own line end, and a bare carriage return would start a new row.
    cell = cell.replace("\r", "\n")
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.strip() for line in lines)
    # The line ends matter to a quoted cell that spans lines.
    return csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)


def _choose_separator(lines: list[str]) -> tuple[str, int]:
    """The first separator that divides most of the later lines, and the number of cells that it gives.

    Unless it leaves only numbers, it gives way to one that cuts more lines alike and into more cells, for
    then it stands inside a name.
    """
    chosen, most_cells, most_lines = "\t", 1, 0
    for separator in _SEPARATORS:
        try:
            rows = list(_reader(lines[len(lines) // 3 :], separator))
            above = [len(row) for row in _reader(lines[: len(lines) // 3], separator)]
        except csv.Error:
            continue
        widths = list(map(len, rows))
        divided = [width for width in widths if width > 1]
        if not divided or 2 * len(divided) < len(widths) or (separator == " " and most_lines):
            continue
        width = Counter(divided).most_common(1)[0][0]
        if width > most_cells and (alike := (above + widths).count(width)) > most_lines:
            chosen, most_cells, most_lines = separator, width, alike
            if all(map(is_numeric, rows[widths.index(width)])):
                break
    return chosen, most_cells
