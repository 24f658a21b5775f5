"""Bursts for other people's signal processing: numbered, cut to order, marked in their stream, and routed."""
