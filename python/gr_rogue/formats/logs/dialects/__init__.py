"""The programs whose logs are read. To add one, write a `Dialect` and list it in `DIALECTS`."""

import math
from collections.abc import Mapping
from typing import Any

from gr_rogue.formats.logs.dialects.chirpstack import ChirpStack
from gr_rogue.formats.logs.dialects.dialect import Dialect
from gr_rogue.formats.logs.dialects.native import Native
from gr_rogue.formats.logs.dialects.rtl433 import Rtl433
from gr_rogue.formats.logs.dialects.things_stack import ThingsStack
from gr_rogue.formats.logs.exact import plain
from gr_rogue.records import Report

#: The first to recognise a record reads it. The first of all also gets those that none recognises.
DIALECTS: tuple[type[Dialect], ...] = (Native, ChirpStack, ThingsStack, Rtl433)

_BLANKS = (None, "", math.inf, -math.inf)


class Interpreter:
    """Turns the records of one log, be they JSON objects or rows of a table, into reports in their order."""

    def __init__(self, *, live: bool = False) -> None:
        self._reports: list[Report] = []
        self._dialects = [kind(self._reports.append, live=live) for kind in DIALECTS]
        self._current = self._dialects[0]
        self._has_given = False

    @property
    def has_read(self) -> bool:
        """Whether any record has given a report, though that may still be held back."""
        return self._has_given or bool(self._reports) or self._current.is_holding

    def push(self, record: Mapping[str, Any]) -> None:
        """Read the next record, or raise a `ValueError` that says what is wrong with it."""
        # NaN is the one value that differs from itself.
        fields = {plain(name): it for name, it in record.items() if it not in _BLANKS and it == it}
        dialect = next((it for it in self._dialects if it.recognises(fields)), None)
        if dialect is not None and dialect is not self._current:
            self.flush()
            self._current = dialect
        (dialect or self._dialects[0]).read(fields)

    def flush(self) -> None:
        """Stop waiting for later records, as the log has paused or ended."""
        self._current.flush()

    def take(self) -> list[Report]:
        """Return the reports that have become ready."""
        reports = self._reports.copy()
        self._reports.clear()
        self._has_given |= bool(reports)
        return reports
