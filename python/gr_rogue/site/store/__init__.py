"""A site's folder and its database. All of the site's SQL is in this package, behind typed methods."""

import fcntl
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TypeVar

import msgspec

from gr_rogue.errors import InputError, RogueError
from gr_rogue.records import Report
from gr_rogue.site.store import migrations
from gr_rogue.site.store.alerts import Alerts
from gr_rogue.site.store.checkpoints import Checkpoints
from gr_rogue.site.store.database import Database, explaining_failures
from gr_rogue.site.store.decisions import Decisions
from gr_rogue.site.store.emitters import Emitters
from gr_rogue.site.store.families import Families
from gr_rogue.site.store.inbox import Inbox
from gr_rogue.site.store.listeners import Listeners
from gr_rogue.site.store.models import Models
from gr_rogue.site.store.reports import Reports
from gr_rogue.site.store.rows import Rows
from gr_rogue.site.store.state import SiteState

DATABASE, INBOX, MODELS, LOCK = "site.db", "inbox.jsonl", "models", "hub.lock"
#: Where a hub keeps the clips that its listeners send.
CLIPS = "clips"
#: The owner's additions to the catalogue of signals, and where the page was last served.
SIGNALS, _PAGE_URL = "signals.toml", "page.url"

T = TypeVar("T")


class Store:
    """One connection to the site in `folder`. Any number may read while one writes.

    Opening a site of an earlier release migrates it. With `migrate` off it stays as it is, and can only be
    copied. As a context manager it closes itself, and turns a database failure into a `RogueError`.
    """

    def __init__(self, folder: Path | str, *, create: bool = False, migrate: bool = True) -> None:
        self.folder = Path(folder)
        if create:
            # Who transmits when, and the model's projection, are for the owner alone.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not (self.folder / DATABASE).is_file():
            raise InputError(f"{folder} is not a site: `hub --site` or `monitor --site` makes one")
        with explaining_failures(self.folder / DATABASE):
            database = self._database = Database(self.folder / DATABASE)
            try:
                migrations.require_site(database, create=create)
                if migrate:
                    migrations.make_current(database, alone=self.held)
                # The inbox is emptied once its reports are committed, so a commit must survive a power cut.
                database.execute("PRAGMA synchronous = FULL")
                database.execute("PRAGMA cache_size = -32768")
            except BaseException:
                self.close()
                raise
        self.inbox = Inbox(self.folder / INBOX)
        self.reports = Reports(database)
        self.emitters = Emitters(database)
        self.rows = Rows(database)
        self.listeners = Listeners(database)
        self.models = Models(database, self.folder / MODELS)
        self.families = Families(database)
        self.alerts = Alerts(database)
        self.decisions = Decisions(database)
        self.checkpoints = Checkpoints(database)

    def __enter__(self) -> "Store":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
        if isinstance(error, sqlite3.Error):
            with explaining_failures(self._database.path):
                raise error

    def close(self) -> None:
        self._database.connection.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Commit all of the block's changes or none."""
        with self._database.transaction():
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """See a single moment throughout the block."""
        with self._database.transaction(writing=False):
            yield

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep every hub, and every other holder, off the site during the block."""
        with (self.folder / LOCK).open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise RogueError(f"another hub is running on {self.folder}: stop it first") from None
            yield

    def protect(self, output: Path | None) -> None:
        """Refuse to let `output` be written if that would damage the site."""
        if output is None:
            return
        path, folder = output.resolve(), self.folder.resolve()
        is_ours = path.parent == folder and (path.name.startswith(DATABASE) or path.name in (INBOX, LOCK))
        if is_ours or path.parent == folder / MODELS:
            raise InputError(f"{output} is part of the site {self.folder}: give -o another file")

    @cached_property
    def page_bytes(self) -> int:
        """The least that a change to any one table costs in writing."""
        return self._database.scalar("PRAGMA page_size")

    @property
    def name(self) -> str:
        """What people call the site."""
        return self.folder.resolve().name

    def state(self) -> SiteState:
        return self.load("site", SiteState)

    def load(self, key: str, kind: type[T]) -> T:
        """Return what was saved under `key`, or a fresh `kind`."""
        return self._database.load(key, kind)

    def save(self, key: str, value: object) -> None:
        self._database.save(key, value)

    def load_packed(self, key: str, kind: type[T]) -> T:
        """The same for what JSON cannot hold, such as infinity."""
        packed = self._database.scalar("SELECT value FROM state WHERE key = ?", key)
        return kind() if packed is None else msgspec.msgpack.decode(packed, type=kind)

    def save_packed(self, key: str, value: object) -> None:
        self._database.put(key, msgspec.msgpack.encode(value))

    def find_waiting(self, entries: Sequence[tuple[int, Report]]) -> None:
        """Take those of the inbox's entries that have not been committed as the reports that wait."""
        last_id = self.state().last_id
        self.reports.waiting = [report for id, report in entries if id > last_id]

    def add_waiting(self, state: SiteState, count: int) -> None:
        """Put the first waiting reports into the database, under the next ids, and count them in `state`."""
        if reports := self.reports.waiting[:count]:
            self.reports.add_waiting(state.last_id + 1, count)
            state.last_id += len(reports)
            state.observations += self.listeners.note_reports(reports)

    def forget_before(self, time: float, last_id: int, state: SiteState) -> None:
        """Delete what retention lets go, but no report after `last_id`, and note it in `state`."""
        self.reports.forget_before(time, last_id)
        self.rows.forget_before(time)
        self.listeners.forget_before(time)
        self.checkpoints.forget_before(time)
        state.forgotten_before = max(state.forgotten_before, time)

    def residents(self) -> list[str]:
        """Return the emitters that the hub has seen to stay, apart from those that its model knows."""
        query = """SELECT it.value FROM state, json_each(state.value, '$.judge.newcomers.residents') AS it
            WHERE state.key = 'memory'"""
        return self._database.column(query)

    def clips_folder(self) -> Path | None:
        """Return where the site's listeners keep clips, if they do."""
        folder = self.load("clips", str)
        return Path(folder) if folder else own if (own := self.folder.resolve() / CLIPS).is_dir() else None

    def note_clips_folder(self, folder: Path) -> None:
        self.save("clips", str(folder.resolve()))

    def page_url(self) -> str | None:
        """Return where the site's page was last served, if it has been."""
        with suppress(OSError, UnicodeDecodeError):
            return (self.folder / _PAGE_URL).read_text("utf-8").strip() or None
        return None

    def note_page_url(self, url: str) -> None:
        # Outside the database, since serving must not wait for a hub that is training.
        with suppress(OSError):
            (self.folder / _PAGE_URL).write_text(f"{url}\n", "utf-8")

    def copy_into(self, folder: Path) -> None:
        """Write one moment of the site into an empty folder."""
        # In this order, whatever a hub commits meanwhile is in one place or the other, with its model.
        Inbox(folder / INBOX).append(self.inbox.read())
        with explaining_failures(folder / DATABASE), closing(sqlite3.connect(folder / DATABASE)) as copy:
            self._database.connection.backup(copy)
        (folder / MODELS).mkdir()
        for model in (self.folder / MODELS).glob("*.npz"):
            shutil.copy2(model, folder / MODELS)
        if (self.folder / SIGNALS).is_file():
            shutil.copy2(self.folder / SIGNALS, folder)


@contextmanager
def reading(site: Path | str) -> Iterator[Store]:
    """Open a site to read one moment of it, with the reports that then waited. A hub may be running."""
    with Store(site) as store:
        # In this order, a report that the hub commits meanwhile is seen in one place or the other.
        entries = store.inbox.read()
        with store.reading():
            store.find_waiting(entries)
            yield store
