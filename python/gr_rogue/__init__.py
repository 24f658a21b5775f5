"""Learns an area's ordinary radio traffic and flags transmitters that do not belong."""

__version__ = "0.2.0"
