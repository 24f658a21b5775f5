"""The catalogue of signals as a site has it, with its owner's additions."""

import logging
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gr_rogue.errors import InputError
from gr_rogue.hints.catalogue import Catalogue
from gr_rogue.site.store import SIGNALS, Store

_log = logging.getLogger(__name__)


class Hinting(NamedTuple):
    catalogue: Catalogue
    #: Why the owner's file is not used. A slip in it must not keep an alert from anybody.
    fault: str | None


def read_hinting(store: Store) -> Hinting:
    path, version = store.folder / SIGNALS, None
    with suppress(OSError):
        version = path.stat().st_mtime_ns, path.stat().st_size
    return _read(path, version)


@lru_cache(maxsize=4)
def _read(path: Path, version: object) -> Hinting:
    try:
        return Hinting(Catalogue(path), None)
    except InputError as error:
        _log.warning("only the built-in signals are used: %s", error)
        return Hinting(Catalogue(), str(error))
