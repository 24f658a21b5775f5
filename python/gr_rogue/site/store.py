"""A site's folder and its SQLite database."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from itertools import chain
from pathlib import Path
from types import TracebackType
from typing import Any, TypeVar

import msgspec

from gr_rogue.errors import InputError, RogueError

SITE_VERSION = 1
DATABASE = "site.db"
_APPLICATION_ID = int.from_bytes(b"ROGU", "big")
# The hub holds the write lock while it trains, and an operator's command must outwait that.
_BUSY_TIMEOUT_S = 120

# Many rows in one statement go in a quarter faster than executemany, and give up the GIL less often.
# A few fixed sizes stay in the cache of compiled statements.
_ROWS_PER_STATEMENT = (256, 32, 4, 1)

T = TypeVar("T")

# These change no value. Without them, sqlite3 searches for an adapter at every None and every bool.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), dict[None, None]().get)


class Store:
    """One connection to the site in `folder`. Any number may read while one writes.

    As a context manager it closes itself, and turns a database failure into a `RogueError`.
    """

    def __init__(self, folder: Path | str, *, create: bool = False) -> None:
        self.folder = Path(folder)
        if create:
            # Who transmits when, and the model's projection, are for the owner alone.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not (self.folder / DATABASE).is_file():
            raise InputError(f"{folder} is not a site: `hub --site` or `monitor --site` makes one")
        with self.explaining_failures():
            self._database = sqlite3.connect(
                self.folder / DATABASE, _BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            self.execute = self._database.execute
            self.executemany = self._database.executemany
            try:
                self._check_format(create)
            except BaseException:
                self.close()
                raise

    def _check_format(self, create: bool) -> None:
        if not self.scalar("SELECT count(*) FROM sqlite_master"):
            if not create:
                raise InputError(f"{self.folder} is empty: its hub has not started yet")
            self.execute("PRAGMA page_size = 16384")
            self.execute("PRAGMA journal_mode = WAL")
            self._database.executescript(
                f"BEGIN; {resources.files(__package__).joinpath('schema.sql').read_text()}"
                f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {SITE_VERSION}; COMMIT;"
            )
        if self.scalar("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError(f"{self.folder / DATABASE} is some other program's database")
        if (version := self.scalar("PRAGMA user_version")) != SITE_VERSION:
            raise InputError(f"{self.folder} has format version {version}: open it with a newer gr-rogue")
        # Listeners forget what the hub has acknowledged, so a commit must survive a power cut.
        self.execute("PRAGMA synchronous = FULL")
        self.execute("PRAGMA cache_size = -32768")

    def __enter__(self) -> "Store":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
        if isinstance(error, sqlite3.Error):
            raise self._explain(error) from error

    def close(self) -> None:
        self._database.close()

    def owns(self, path: Path) -> bool:
        """Tell whether writing to `path` would damage the site."""
        path, folder = path.resolve(), self.folder.resolve()
        return path.parent == folder / "models" or (path.parent == folder and path.name.startswith(DATABASE))

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Turn a database failure, such as a full disk, into a `RogueError` that names the site."""
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> RogueError:
        hint = " (is the disk full?)" if "I/O error" in str(error) else ""
        return RogueError(f"{self.folder / DATABASE}: {error}{hint}")

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """Commit all of the block's changes or none. A reading one sees a single moment throughout."""
        with self.explaining_failures():
            self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            with self._database:
                yield

    def scalar(self, query: str, *parameters: Any) -> Any:
        """Return the first column of the first row, or ``None`` if there is no row."""
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def column(self, query: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.execute(query, parameters)]

    def records(self, kind: type[T], query: str, *parameters: Any) -> Iterator[T]:
        """Yield each row as a `kind` whose fields are the query's columns."""
        cursor = self.execute(query, parameters)
        names = [column[0] for column in cursor.description]
        return (msgspec.convert(dict(zip(names, row, strict=True)), kind, strict=False) for row in cursor)

    def insert(
        self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], *, on_conflict: str
    ) -> int:
        """Insert rows, with an SQL rule such as ``IGNORE`` for conflicts. Return how many were written."""
        values = list(chain.from_iterable(rows))
        head = f"INSERT OR {on_conflict} INTO {table} ({', '.join(columns)}) VALUES "
        marks = f"({','.join('?' * len(columns))})"
        start = written = 0
        for count in _ROWS_PER_STATEMENT:
            query, size = head + ",".join([marks] * count), count * len(columns)
            while start + size <= len(values):
                written += self.execute(query, values[start : start + size]).rowcount
                start += size
        return written

    def load(self, key: str, kind: type[T]) -> T:
        """Return the state saved under `key`, or a fresh `kind`."""
        value = self.scalar("SELECT value FROM state WHERE key = ?", key)
        return kind() if value is None else msgspec.json.decode(value, type=kind)

    def save(self, key: str, value: Any) -> None:
        self.execute("REPLACE INTO state VALUES (?, ?)", (key, msgspec.json.encode(value).decode()))
