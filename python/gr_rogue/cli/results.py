"""Where a command's table goes."""

import io
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

from gr_rogue.files import write_atomically


def open_results(output: Path | None) -> AbstractContextManager[IO[str]]:
    """Open ``-o``, or else stdout. Either takes UTF-8, whatever the locale."""
    if output and str(output) != "-":
        return write_atomically(output)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    return nullcontext(sys.stdout)
