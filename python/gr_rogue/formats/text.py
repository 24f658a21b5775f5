"""A file of text that can be read more than once, in blocks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gr_rogue.errors import InputError
from gr_rogue.formats.compression import require_plain, unpacked

LONGEST_LINE = 1 << 22
_BLOCK_BYTES = 1 << 17
_HEAD_LINES = 50


class TextFile:
    """UTF-8 with any line ends, plain or as gzip, from a file or a pipe.

    Attributes
    ----------
    head : list of str
        The first lines that are not empty.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        require_plain(self.path)
        # A pipe can be read only once.
        self._piped = None if self.path.is_file() else self.path.read_bytes()
        self.head: list[str] = []
        for line in filter(str.strip, self.lines()):
            self.head.append(line)
            if len(self.head) == _HEAD_LINES or sum(map(len, self.head)) > 2 * LONGEST_LINE:
                break
        if any("\0" in line for line in self.head):
            raise InputError(f"{path} is not UTF-8 text: if it is a table in UTF-16, save it as CSV UTF-8")

    def lines(self) -> Iterator[str]:
        """Yield each line without its end."""
        for block in self.blocks():
            yield from block

    def blocks(self) -> Iterator[list[str]]:
        """Yield the same lines, many at a time."""
        # Escapes keep a title in another encoding harmless, and names that differ apart.
        utf8 = codecs.getincrementaldecoder("utf-8-sig")("backslashreplace")
        decoder, rest = io.IncrementalNewlineDecoder(utf8, translate=True), ""
        with self.path.open("rb") if self._piped is None else io.BytesIO(self._piped) as file:
            for chunk in unpacked(iter(partial(file.read, _BLOCK_BYTES), b""), str(self.path)):
                lines = decoder.decode(chunk).split("\n")
                lines[0] = rest + lines[0]
                if len(lines[0]) > LONGEST_LINE:
                    raise InputError(f"{self.path} has a line of over {LONGEST_LINE:,} characters")
                rest = lines.pop()
                if lines:
                    yield lines
        if rest := rest + decoder.decode(b"", final=True):
            yield rest.removesuffix("\n").split("\n")
