"""The numbers in rows of delimited text, which msgspec reads once they are rewritten as JSON."""

import re
import struct
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.numerals import JSON_NAN, UNKNOWN, as_json

#: Stands around each row. No cell can give infinity, so this shows a row of the wrong length.
_EDGE = '"inf"'
_decoder = msgspec.json.Decoder(list[float], strict=False)


class Rows(NamedTuple):
    """Some neighbouring rows of a table."""

    #: The number of each one's line in the file.
    lines: Sequence[int]
    #: Of shape (rows, columns of numbers), with NaN for what is not known.
    numbers: NDArray[np.float64]
    #: For each column of text, its cells.
    texts: list[list[str]]


class _Rewritten(NamedTuple):
    lines: Sequence[int]
    #: The rows' numbers and edges as JSON spells them, with commas between them.
    numbers: str
    texts: list[list[str]]


class RowParser:
    """Reads the columns `numbers` and `texts` of one file, whose rows have `width` cells."""

    def __init__(
        self, *, separator: str, decimal_mark: str, width: int, numbers: Sequence[int], texts: Sequence[int]
    ) -> None:
        self._separator, self._mark, self._width, self._texts = separator, decimal_mark, width, texts
        self._numbers = sorted(set(numbers))
        self._order = np.searchsorted(self._numbers, numbers)
        #: How this file has been seen to spell an unknown value.
        self._unknown: set[str] = set()
        self._never_a_cell = {""} if separator == " " else set()
        # The longest run of numbers is never cut into cells, which would take as long as reading them.
        runs = np.split(np.array(self._numbers), 1 + np.flatnonzero(np.diff(self._numbers) > 1))
        self._start, self._end = max(runs, key=len)[[0, -1]].tolist()
        self._number_pieces = sorted({self._piece(column) for column in numbers})
        self._needless_quotes = re.compile(rf'"(?<![^{separator}]")([^"{separator}]+)"(?![^{separator}])')

    def parse(
        self, lines: list[str], first: int, *, cells: Iterable[tuple[int, list[str]]], name: str
    ) -> Rows:
        """Read lines that are numbered from `first`.

        Most need only other separators to be JSON. Where that is not enough, their `cells` are respelled.
        """
        try:
            rows = self._decode(self._replace_marks(lines, first))
            # Only its cells show whether a row without values is an empty one, which does not count.
            if "" not in self._unknown or not np.isnan(rows.numbers).all(axis=1).any():
                return rows
        except (msgspec.MsgspecError, ValueError):
            pass
        return self._decode(self._respell(cells, name))

    def _decode(self, rewritten: _Rewritten) -> Rows:
        lines, numbers, texts = rewritten
        cells = _decoder.decode(f"[{numbers}]")
        # Three times as quick as NumPy's own ways of taking a list.
        values = np.frombuffer(struct.pack(f"{len(cells)}d", *cells))[1:]
        values = values.reshape(len(lines), len(self._numbers) + 1)
        if not np.isinf(values[:, -1]).all():
            raise ValueError("the rows differ in length")
        return Rows(lines, values.take(self._order, axis=1), texts)

    def _replace_marks(self, lines: list[str], first: int) -> _Rewritten:
        numbered: Sequence[int] = range(first, first + len(lines))
        if not all(lines):
            numbered, lines = list(compress(numbered, lines)), list(filter(None, lines))
        if '"' in "".join(lines):
            lines = [self._needless_quotes.sub(r"\1", line) for line in lines]
            if '"' in "".join(lines):
                raise ValueError("a cell may hold the separator")
        if self._mark == self._separator:
            raise ValueError("only quotes tell the two apart")
        texts = []
        if len(self._numbers) < self._width:
            pieces = list(zip(*map(self._pieces, lines), strict=True))
            if len(pieces) != self._piece(self._width - 1) + 1:
                raise ValueError("the rows are too short")
            if self._separator == " " and not all(map(all, pieces)):
                raise ValueError("spaces in a row are one separator")
            texts = [list(map(str.strip, pieces[self._piece(column)])) for column in self._texts]
            lines = list(
                map(self._separator.join, zip(*(pieces[n] for n in self._number_pieces), strict=True))
            )
        numbers = _between_edges(lines, self._separator)
        if self._separator != ",":
            if ("." if self._mark == "," else ",") in numbers:
                raise ValueError("thousands are marked")
            numbers = numbers.replace(",", ".").replace(self._separator, ",")
        if "nan" in self._unknown:
            numbers = numbers.replace("nan", JSON_NAN)
        # Neighbours share a comma, so one pass finds only every other one.
        for word in 2 * list(self._unknown - {"nan"}):
            numbers = numbers.replace(f",{word},", f",{JSON_NAN},")
        return _Rewritten(numbered, numbers, texts)

    def _pieces(self, line: str) -> list[str]:
        pieces = line.split(self._separator, self._start)
        return pieces + pieces.pop().rsplit(self._separator, self._width - 1 - self._end)

    def _piece(self, column: int) -> int:
        return column if column < self._start else max(column - self._end, 0) + self._start

    def _respell(self, rows: Iterable[tuple[int, list[str]]], name: str) -> _Rewritten:
        lines, numbers = [], []
        texts: list[list[str]] = [[] for _ in self._texts]
        for line, cells in rows:
            try:
                spelled = [as_json(cells[column], self._mark) for column in self._numbers]
            except InputError as error:
                raise InputError(f"{name}, line {line}: {error}") from None
            if JSON_NAN in spelled:
                given = {cells[column] for column in self._numbers}
                self._unknown |= {cell for cell in given if cell.lower() in UNKNOWN} - self._never_a_cell
            lines.append(line)
            numbers.append(",".join(spelled))
            for column, text in zip(self._texts, texts, strict=True):
                text.append(cells[column])
        return _Rewritten(lines, _between_edges(numbers, ","), texts)


def _between_edges(rows: list[str], separator: str) -> str:
    return f"{separator}{_EDGE}{separator}".join(["", *rows, ""])[1:-1]
