"""What an emitter looks like. This is a hint for people, and nothing is judged by it."""
