"""A consistent copy of a site, on which a hub starts."""

import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from gr_rogue.errors import InputError
from gr_rogue.site.store import DATABASE, MODELS, Store

_log = logging.getLogger(__name__)


def back_up(site: Path | str, copy: Path | str) -> None:
    """Copy one moment of a site into a new or empty folder. Its hub may be running.

    The copy appears whole or not at all. A site of an earlier release is not migrated, so that there is a
    way back. Clips are not part of a site, and are not copied.
    """
    copy = Path(copy)
    with Store(site, migrate=False) as store:
        if copy.exists() and (not copy.is_dir() or any(copy.iterdir())):
            raise InputError(f"{copy} is in the way: name a new or an empty folder")
        if copy.resolve().is_relative_to(store.folder.resolve() / MODELS):
            raise InputError(f"{copy} is part of the site {site}: name another folder")
        copy.parent.mkdir(parents=True, exist_ok=True)
        # An empty folder may be a mount point, which nothing can be renamed onto.
        with TemporaryDirectory(prefix=".backup-", dir=copy if copy.exists() else copy.parent) as draft:
            _warn_of_lost_models(store)
            store.copy_into(Path(draft))
            for path in Path(draft).rglob("*"):
                _flush(path)
            copy.mkdir(exist_ok=True)
            copy.chmod(0o700)
            # The database comes last, since it is what makes a folder a site.
            for part in sorted(Path(draft).iterdir(), key=lambda part: part.name == DATABASE):
                part.rename(copy / part.name)
    _flush(copy)


def _warn_of_lost_models(store: Store) -> None:
    """A running hub has its model in memory, so nothing else shows the loss until the copy is needed."""
    for entry in store.models.all():
        if entry.threshold is not None and not (path := store.models.path(entry.number)).is_file():
            _log.warning("%s is missing, and so is not in the copy", path)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
