"""A site: its store, its baseline and its alerts."""
