"""The default model: families of emitters, each inside a boundary of its own."""
