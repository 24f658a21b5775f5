"""Sweeping ranges that are wider than a radio hears at once."""
