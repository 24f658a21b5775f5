"""Summing up each emitter's habits in the rows that a model judges."""
