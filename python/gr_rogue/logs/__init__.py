"""Logs: reports as JSON Lines. ``docs/formats.md`` defines the format."""

from gr_rogue.logs.reader import LogReader
from gr_rogue.logs.writer import LogWriter

__all__ = ["LogReader", "LogWriter"]
