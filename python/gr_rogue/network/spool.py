"""The reports that a listener keeps on disk until the hub has them."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from gr_rogue.errors import InputError, RogueError
from gr_rogue.files import state_folder
from gr_rogue.network.broker import Broker, escape
from gr_rogue.records import Report

_VERSION = 1
# The connection holds its lock until the process ends, however it ends. With a write-ahead log,
# NORMAL survives any kill, and spares a memory card a flush for every burst.
_SETTINGS = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 8000000;
"""
_SCHEMA = f"""
BEGIN;
CREATE TABLE reports (number INTEGER PRIMARY KEY AUTOINCREMENT, json BLOB NOT NULL);
CREATE TABLE owner (listener TEXT NOT NULL);
INSERT INTO owner VALUES ('');
PRAGMA user_version = {_VERSION};
COMMIT;
"""
# The schema, the two tables above and SQLite's counter have a page each, even when empty.
_EMPTY_PAGES = 4


def spool_path(folder: Path | str | None, *, listener: str, broker: Broker) -> Path:
    """Name the file for one hub in `folder`.

    The default folder outlasts a reboot, and is apart for each listener and broker, so that reports
    never reach a site that they were not meant for.
    """
    if not folder:
        folder = state_folder() / "spool" / f"{escape(listener)}@{broker}"
    return Path(folder) / f"{escape(broker.hub)}.spool"


class Spool:
    """A durable queue of encoded reports, whose numbers rise and are never used again.

    One process may hold it. Any of its threads may use it, one at a time.
    """

    def __init__(self, path: Path, *, listener: str) -> None:
        self.path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._plain_errors():
            self._db = sqlite3.connect(path, timeout=1, check_same_thread=False)
            try:
                self._claim(listener)
            except BaseException:
                self._db.close()
                raise

    @property
    def size_bytes(self) -> int:
        """The room that the reports take on disk, to the nearest page."""
        pages = self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count") - _EMPTY_PAGES
        return pages * self._value("PRAGMA page_size")

    @property
    def is_empty(self) -> bool:
        """Whether every report has been cleared."""
        return not self._value("SELECT EXISTS (SELECT 1 FROM reports)")

    def append(self, reports: Sequence[Report]) -> None:
        """Add reports, all or none."""
        rows = [(msgspec.json.encode(report),) for report in reports]
        with self._plain_errors(), self._db:
            self._db.executemany("INSERT INTO reports (json) VALUES (?)", rows)

    def read(self, *, after: int, limit: int) -> list[tuple[int, bytes]]:
        """Return the number and JSON of the oldest reports that are numbered above `after`."""
        query = "SELECT number, json FROM reports WHERE number > ? ORDER BY number LIMIT ?"
        with self._plain_errors():
            return self._db.execute(query, (after, limit)).fetchall()

    def clear(self, first: int, last: int) -> None:
        """Forget the reports numbered from `first` to `last`."""
        with self._plain_errors(), self._db:
            self._db.execute("DELETE FROM reports WHERE number BETWEEN ? AND ?", (first, last))

    def close(self) -> None:
        """Let another process have the spool."""
        self._db.close()

    def _claim(self, listener: str) -> None:
        self._db.executescript(_SETTINGS)
        version = self._value("PRAGMA user_version")
        if version == 0:
            self._db.executescript(_SCHEMA)
        elif version != _VERSION:
            raise InputError(f"the spool {self.path} has version {version}, and only {_VERSION} is known")
        # The hub goes by the topic, so it would take these reports for ours.
        (owner,) = self._db.execute("SELECT listener FROM owner").fetchone()
        if owner != listener and not self.is_empty:
            raise InputError(
                f"the spool {self.path} holds reports of the listener {owner!r}: "
                "use that --name, or another --spool"
            )
        with self._db:
            self._db.execute("UPDATE owner SET listener = ?", (listener,))

    def _value(self, query: str) -> int:
        with self._plain_errors(), closing(self._db.execute(query)) as rows:
            return rows.fetchone()[0]

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            cause = "another listener is using it" if "locked" in str(error) else error
            raise RogueError(f"cannot use the spool {self.path}: {cause}") from None
