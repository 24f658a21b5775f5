"""Carrying reports to the hub, and alerts away from it."""
