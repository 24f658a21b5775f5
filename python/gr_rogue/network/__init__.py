"""Carrying reports to the hub, and alerts away from it."""

#: About three million observations.
DEFAULT_SPOOL_CAP_BYTES = 10**9
