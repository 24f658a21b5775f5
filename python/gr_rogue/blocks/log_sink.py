"""The Log Sink block."""

from pathlib import Path

from gr_rogue.blocks.messages import KINDS, ROWS, Batch, to_builtins
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.formats.logs import LogWriter


class log_sink(MessageBlock):
    """Appends every record that it gets to a file, as one line of JSON.

    Parameters
    ----------
    path : str
        Empty for standard output.
    """

    def __init__(self, *, path: Path | str | None = "") -> None:
        super().__init__("log_sink", kinds=KINDS, outputs=())
        self._path = path
        self.open()

    def open(self) -> None:
        self._writer = LogWriter(self._path)

    def handle(self, batch: Batch) -> None:
        self._writer.write(to_builtins(batch.records) if batch.kind == ROWS else batch.records)

    def close(self) -> None:
        self._writer.close()
