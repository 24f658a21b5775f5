"""From samples to observations: recordings, detection and measurement."""
