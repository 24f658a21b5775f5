"""A site's tables as CSV text, a piece at a time."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from gr_rogue.formats.delimited import write_csv

_PIECE_ROWS = 1000
#: Text that JSON, CSV and a spreadsheet all take as it stands.
_PLAIN = re.compile(r"(?!.*null)\w[\w .:/()+-]*")


class Table(NamedTuple):
    header: Sequence[str]
    #: Read from the site as they are asked for.
    rows: Iterable[Sequence[Any]]
    #: What is unknown is ``None`` and an empty cell, or else NaN and ``nan``.
    has_nan: bool = False


def csv_pieces(table: Table) -> Iterator[str]:
    """Yield the header and then the rows, so that a table of any length starts at once."""
    yield _by_the_rules([table.header])
    rows = iter(table.rows)
    while piece := list(islice(rows, _PIECE_ROWS)):
        # Spelling the numbers is most of the work, and msgspec does that ten times as fast as Python.
        text = msgspec.json.encode(piece)
        if all(_PLAIN.fullmatch(cell.decode()) for cell in set(text.split(b'"')[1::2])):
            # Plain text has no brackets, so those that are left stand around the rows.
            text = text.replace(b"null", b"nan" if table.has_nan else b"").replace(b"],", b"\n")
            yield text.translate(None, b'"[]').decode() + "\n"
        else:
            yield _by_the_rules(piece)


def _by_the_rules(rows: Sequence[Sequence[Any]]) -> str:
    write_csv(text := io.StringIO(), (), rows)
    return text.getvalue().removeprefix("\n")
