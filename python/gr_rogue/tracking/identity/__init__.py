"""Which emitter sent each transmission."""
