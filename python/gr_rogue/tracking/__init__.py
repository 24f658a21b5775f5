"""From observations to feature rows: transmissions, emitters, windows and location."""
