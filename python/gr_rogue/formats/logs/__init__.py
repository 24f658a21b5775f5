"""Logs: reports as JSON Lines. ``docs/formats.md`` defines the format."""

from gr_rogue.formats.logs.reader import LogReader
from gr_rogue.formats.logs.writer import LogWriter

__all__ = ["LogReader", "LogWriter"]
