"""Radios: opening them, keeping them open, and dating their samples."""
