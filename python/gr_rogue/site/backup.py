"""A consistent copy of a site, on which a hub starts."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from gr_rogue.errors import InputError
from gr_rogue.site.store import DATABASE, INBOX, MODELS, Store, reading
from gr_rogue.site.store.inbox import Inbox


def back_up(site: Path | str, copy: Path | str) -> None:
    """Copy one moment of a site into a new or empty folder. Its hub may be running.

    The copy appears whole or not at all. Clips are not part of a site, and are not copied.
    """
    copy = Path(copy)
    with reading(site) as store:
        if copy.exists() and (not copy.is_dir() or any(copy.iterdir())):
            raise InputError(f"{copy} is in the way: name a new or an empty folder")
        if copy.resolve().is_relative_to(store.folder.resolve() / MODELS):
            raise InputError(f"{copy} is part of the site {site}: name another folder")
        copy.parent.mkdir(parents=True, exist_ok=True)
        # An empty folder may be a mount point, which nothing can be renamed onto.
        with TemporaryDirectory(prefix=".backup-", dir=copy if copy.exists() else copy.parent) as draft:
            _write(store, Path(draft))
            copy.mkdir(exist_ok=True)
            copy.chmod(0o700)
            # The database comes last, since it is what makes a folder a site.
            for part in sorted(Path(draft).iterdir(), key=lambda part: part.name == DATABASE):
                part.rename(copy / part.name)
    _flush(copy)


def _write(store: Store, folder: Path) -> None:
    store.copy_database(folder)
    Inbox(folder / INBOX).append(enumerate(store.reports.waiting, store.state().last_id + 1))
    (folder / MODELS).mkdir()
    for entry in store.models.all():
        if entry.threshold is not None:
            shutil.copy2(store.models.path(entry.number), folder / MODELS)
    for path in folder.rglob("*"):
        _flush(path)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
