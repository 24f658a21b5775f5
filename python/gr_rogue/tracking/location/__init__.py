"""Where emitters are."""
