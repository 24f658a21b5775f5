"""Walking up to one emitter: knowing its transmissions, and telling how strong they are."""
