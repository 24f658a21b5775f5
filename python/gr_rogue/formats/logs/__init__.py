"""Logs: reports as JSON Lines. ``docs/formats.md`` defines the format."""

from gr_rogue.formats.logs.writer import LogWriter

__all__ = ["LogWriter"]
