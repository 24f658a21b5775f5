"""Sorting again, with hindsight, what only moving listeners have heard."""
