"""The exceptions that gr-rogue raises on purpose."""


class RogueError(Exception):
    """A failure that the user can act on. Its text is one line that names the cause."""


class InputError(RogueError, ValueError):
    """A file, message or parameter that cannot be used as it is."""


def require_positive(**parameters: float) -> None:
    """Refuse any parameter that is not a finite number above zero."""
    for name, value in parameters.items():
        if not 0 < value < float("inf"):
            raise InputError(f"{name} must be positive, got {value:g}")
