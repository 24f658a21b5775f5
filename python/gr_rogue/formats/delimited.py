"""Delimited text as people save it: any separator or decimal mark, a title, a header or none."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from gr_rogue.errors import InputError
from gr_rogue.formats.compression import unpacked

#: Commas and spaces come last, since they also occur inside the cells of files that use the others.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLE_LINES = 50
_SAMPLE_CELLS = 10_000
_LONGEST_LINE = 1 << 22

UNKNOWN = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "?")
_NUMERIC = re.compile(
    r"[-+−]?(?:[.,]?\d[\d.,'’ \u00a0\u202f]*(?:e[-+]?\d+)?|inf|infinity)|nan", re.IGNORECASE
)
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}'’ \u00a0\u202f]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\n")


class DelimitedText:
    """A file of rows. Iterating yields the line number and the stripped cells of each row of data.

    Attributes
    ----------
    header : list of str or None
        The names of the columns in lower case, with underscores for spaces.
    sample : list of list of str
        The first rows of data.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        # A pipe can be read only once.
        self._piped = None if self.path.is_file() else self.path.read_bytes()
        if self._piped is None and self.path.suffix.lower() == ".gz":
            self._piped = self.path.read_bytes()
        if self._piped is not None:
            self._piped = b"".join(unpacked([self._piped], str(path)))
        lines = list(islice((line for line in self._lines() if line.strip()), _SAMPLE_LINES))
        if any("\0" in line for line in lines):
            raise InputError(f"{path} is not UTF-8 text: if it is a table in UTF-16, save it as CSV UTF-8")
        self.separator, self.width = _choose_separator(lines)
        self.header, self.first_line = self._find_header()
        self.sample = [cells for _, cells in islice(self, max(20, _SAMPLE_CELLS // self.width))]
        self.decimal_mark = self._choose_decimal_mark()

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        for line, cells in self._rows():
            if line < self.first_line or (len(cells) < self.width and cells[0].startswith("#")):
                continue
            if len(cells) < self.width or any(cells[self.width :]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells, where other rows have {self.width}"
                )
            yield line, cells[: self.width]

    def number(self, cell: str, line: int) -> float:
        """Read a cell with this file's decimal mark. An empty cell, ``NA`` and the like are NaN."""
        try:
            if self.decimal_mark == "." and "_" not in cell:
                return float(cell)
        except ValueError:
            pass
        plain = cell.replace("−", "-")
        if cell.lower() in UNKNOWN or plain.lower().lstrip("+-") in ("inf", "infinity"):
            return math.nan
        if not (is_numeric(cell) and _NUMBERS[self.decimal_mark].fullmatch(plain)):
            mark = f" with {self.decimal_mark!r} as its decimal mark" if is_numeric(cell) else ""
            raise InputError(f"{self.path}, line {line}: {cell[:40]!r} is not a number{mark}")
        return float(re.sub(rf"[^-+\deE{self.decimal_mark}]", "", plain).replace(",", "."))

    def _lines(self) -> Iterator[str]:
        # Escapes keep a title in another encoding harmless, and names that differ apart.
        source = self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)
        with io.TextIOWrapper(source, "utf-8-sig", errors="backslashreplace") as file:
            while line := file.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise InputError(f"{self.path} has a line of over {_LONGEST_LINE:,} characters")
                yield line

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = _reader(self._lines(), self.separator)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"{self.path}, line {reader.line_num}: {error}") from None

    def _find_header(self) -> tuple[list[str] | None, int]:
        """The header is the fullest row above the data, and the data starts with a row of mostly numbers."""
        header: list[str] = []
        for line, cells in self._rows():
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
                return [re.sub(r"\s+", "_", name.lstrip("# ").lower()) for name in header] or None, line
            names = cells[1:] if cells[0] == "#" and len(cells) > self.width else cells
            if len(names) == self.width and len(filled) > max(self.width / 2, sum(map(bool, header))):
                header = names
        raise InputError(f"{self.path} has no rows of numbers")

    def _choose_decimal_mark(self) -> str:
        if not any("," in cell for row in self.sample for cell in row):
            return "."
        marked = [cell.replace("−", "-") for row in self.sample for cell in row if is_numeric(cell)]
        fits = {
            mark: sum(bool(pattern.fullmatch(cell)) for cell in marked) for mark, pattern in _NUMBERS.items()
        }
        cell = next((cell for cell in marked if "," in cell), None)
        if cell and fits["."] == fits[","] and self.separator != ",":
            raise InputError(
                f"{self.path}: the comma in {cell!r} could mark decimals or thousands: "
                "save the table with decimal points and no thousands separators"
            )
        return "," if fits[","] > fits["."] else "."


def is_numeric(cell: str) -> bool:
    """Whether a cell looks like a number, in any convention."""
    return bool(_NUMERIC.fullmatch(cell))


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
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _choose_separator(lines: list[str]) -> tuple[str, int]:
    """The first separator that divides most of the later lines, and the number of cells that it gives."""
    later = lines[len(lines) // 3 :]
    for separator in _SEPARATORS:
        try:
            widths = [len(row) for row in _reader(later, separator)]
        except csv.Error:
            continue
        divided = [width for width in widths if width > 1]
        if divided and 2 * len(divided) >= len(widths):
            return separator, Counter(divided).most_common(1)[0][0]
    return "\t", 1
