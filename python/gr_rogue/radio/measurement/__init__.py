"""From a burst's samples to its measurements."""
