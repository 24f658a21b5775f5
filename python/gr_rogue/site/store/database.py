"""A connection to a site's SQLite database. Nothing outside the store sees it."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gr_rogue.errors import RogueError

# The hub holds the write lock while it trains, and an operator's command must outwait that.
_BUSY_TIMEOUT_S = 120

# Many rows in one statement go in a quarter faster than executemany, and give up the GIL less often.
# A few fixed sizes stay in the cache of compiled statements.
_ROWS_PER_STATEMENT = (256, 32, 4, 1)

#: Stands for a list of any length, given as one parameter through `as_json`.
EACH = "(SELECT value FROM json_each(?))"

T = TypeVar("T")

# These change no value. Without them, sqlite3 searches for an adapter at every None and every bool.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), dict[None, None]().get)


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


class Database:
    """The few forms of query that the store's parts need."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.connection = sqlite3.connect(
            path, _BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        self.execute = self.connection.execute
        self.executemany = self.connection.executemany

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """Commit all of the block's changes or none. A reading one sees a single moment throughout."""
        with explaining_failures(self.path):
            self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            with self.connection:
                yield

    def run_script(self, script: str) -> None:
        """Run statements that each end a line. Unlike ``executescript``, this does not commit."""
        for statement in script.split(";\n"):
            self.execute(statement)

    def scalar(self, query: str, *parameters: Any) -> Any:
        """Return the first column of the first row, or ``None`` if there is no row."""
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def column(self, query: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.execute(query, parameters)]

    def records(self, kind: type[T], query: str, *parameters: Any) -> Iterator[T]:
        """Yield each row as a `kind` whose fields are among the query's columns."""
        cursor = self.execute(query, parameters)
        names = [column[0] for column in cursor.description]
        return (msgspec.convert(dict(zip(names, row, strict=True)), kind, strict=False) for row in cursor)

    def insert(
        self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], *, replacing: bool = False
    ) -> None:
        values = list(chain.from_iterable(rows))
        head = f"{'REPLACE' if replacing else 'INSERT'} INTO {table} ({', '.join(columns)}) VALUES "
        terms = ["?"] * len(columns)
        if len(values) >= _ROWS_PER_STATEMENT[0] * len(columns):
            _ease_binding(values, terms)
        marks, start = f"({','.join(terms)})", 0
        for count in _ROWS_PER_STATEMENT:
            size = count * terms.count("?")
            while start + size <= len(values):
                self.execute(head + ",".join([marks] * count), values[start : start + size])
                start += size

    def load(self, key: str, kind: type[T]) -> T:
        """Return the state saved under `key`, or a fresh `kind`."""
        value = self.scalar("SELECT value FROM state WHERE key = ?", key)
        return kind() if value is None else msgspec.json.decode(value, type=kind)

    def save(self, key: str, value: Any) -> None:
        self.put(key, as_json(value))

    def put(self, key: str, value: str | bytes) -> None:
        query = "INSERT INTO state VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2"
        self.execute(query, (key, value))


def _ease_binding(values: list[Any], terms: list[str]) -> None:
    """Nulls and flags are the slowest to bind. Write out a column that is blank, and make flags numbers."""
    for place in range(len(terms) - 1, 0, -1):
        width, first = terms.count("?"), values[place]
        if first is not None and not isinstance(first, bool):
            continue
        column = values[place::width]
        if not first and column.count(first) == len(column):
            del values[place::width]
            terms[place] = "NULL" if first is None else "0"
        elif first is not None and set(column) <= {False, True}:
            values[place::width] = bytes(column)


class Part:
    """The queries about one subject."""

    def __init__(self, database: Database) -> None:
        self._database = database


@contextmanager
def explaining_failures(path: Path) -> Iterator[None]:
    """Turn a database failure, such as a full disk, into a `RogueError` that names the file."""
    try:
        yield
    except sqlite3.Error as error:
        hint = " (is the disk full?)" if "I/O error" in str(error) else ""
        raise RogueError(f"{path}: {error}{hint}") from error
