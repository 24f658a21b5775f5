"""From samples to bursts. ``docs/detection.md`` describes how."""
