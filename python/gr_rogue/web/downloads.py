"""A site's exports and clips as files for a browser to save."""

import io
import json
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

from werkzeug.security import safe_join

from gr_rogue.errors import InputError
from gr_rogue.records import Emitter
from gr_rogue.site.csv_pieces import csv_pieces
from gr_rogue.site.export import TABLES, TABLES_OF_ONE
from gr_rogue.site.store import Store, reading


def stream_table(site: Path, name: str, only: Emitter | None = None) -> Iterator[str]:
    """Yield what ``export`` writes, in pieces, so that a table of any length starts at once."""
    with reading(site) as store:
        yield from csv_pieces(TABLES_OF_ONE[name](store, only) if only else TABLES[name](store))


def file_name(emitter: str, rest: str) -> str:
    """Begin a file's name with an emitter's id, in characters that any file system takes."""
    return f"{re.sub(r'[^A-Za-z0-9-]+', '-', emitter).strip('-')[:60]}_{rest}"


def clip_archive(store: Store, name: str, emitter: str | None) -> tuple[str, io.BytesIO]:
    """Return a name and a SigMF archive for the clip whose metadata is at `name` within the site's clips.

    Both say which emitter it is of, which its listener could not know.
    """
    folder = store.clips_folder()
    joined = folder and name.endswith(".sigmf-meta") and safe_join(str(folder), name)
    if not joined:
        raise InputError(f"the site has no clip {name!r}")
    archive, path = io.BytesIO(), Path(joined)
    stem = file_name(emitter, path.stem) if emitter else path.stem
    try:
        meta = json.loads(path.read_bytes())
        if emitter:
            given = store.decisions.names().get(emitter)
            who = f"{emitter} ({given})" if given else emitter
            meta["global"]["core:description"] = f"A burst of the emitter {who}, at the site {store.name}"
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.PAX_FORMAT) as tar:
            text, entry = (
                json.dumps(meta, indent=2).encode(),
                tar.gettarinfo(path, f"{stem}/{stem}.sigmf-meta"),
            )
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text))
            tar.add(path.with_suffix(".sigmf-data"), f"{stem}/{stem}.sigmf-data", recursive=False)
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError("that clip is gone: it may have made room for newer ones") from None
    archive.seek(0)
    return f"{stem}.sigmf", archive
