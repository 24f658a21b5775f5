"""The Log Source block."""

from collections.abc import Sequence
from pathlib import Path

from gr_rogue.blocks.messages import REPORTS, Batch
from gr_rogue.blocks.sources import MessageSource
from gr_rogue.pipelines.logs import LogReader


class log_source(MessageSource):
    """Publishes the reports in logs, merged by time, as fast as the blocks downstream take them.

    Parameters
    ----------
    paths : str or list of str
        JSON Lines files; ``-`` is standard input.
    """

    def __init__(self, *, paths: Sequence[Path | str] | Path | str) -> None:
        self._logs = LogReader([paths] if isinstance(paths, (str, Path)) else paths)
        self._batches = iter(self._logs)
        super().__init__("log_source")

    @property
    def share_done(self) -> float:
        """How much has been read, from 0 to 1."""
        return self._logs.share_done

    @property
    def skipped(self) -> int:
        """How many lines could not be read."""
        return self._logs.skipped

    def read(self) -> Batch | None:
        reports = next(self._batches, None)
        return None if reports is None else Batch(REPORTS, reports)
