"""Simulated towns, as observations or as samples."""
