"""A site's exports and clips as files for a browser to save."""

import io
import tarfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from werkzeug.security import safe_join

from gr_rogue.errors import InputError
from gr_rogue.formats.tables import write_csv
from gr_rogue.site.export import TABLES
from gr_rogue.site.store import Store, reading

_PIECE_ROWS = 2000


def stream_table(site: Path, name: str) -> Iterator[str]:
    """Yield what ``export`` writes, in pieces, so that a table of any length starts at once."""
    with reading(site) as store:
        header, rows = TABLES[name](store)
        rows = iter(rows)
        write_csv(heading := io.StringIO(), header, [])
        yield heading.getvalue()
        while piece := list(islice(rows, _PIECE_ROWS)):
            write_csv(text := io.StringIO(), header, piece)
            yield text.getvalue().removeprefix(heading.getvalue())


def clip_archive(store: Store, name: str) -> io.BytesIO:
    """Return as a SigMF archive the clip whose metadata is at `name` within the site's clips."""
    folder = store.clips_folder()
    joined = folder and name.endswith(".sigmf-meta") and safe_join(str(folder), name)
    if not joined:
        raise InputError(f"the site has no clip {name!r}")
    archive, meta = io.BytesIO(), Path(joined)
    try:
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.PAX_FORMAT) as tar:
            for path in (meta, meta.with_suffix(".sigmf-data")):
                tar.add(path, f"{meta.stem}/{path.name}", recursive=False)
    except (OSError, ValueError):
        raise InputError(f"the site has no clip {name!r}: it may have made room for newer ones") from None
    archive.seek(0)
    return archive
