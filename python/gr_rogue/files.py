"""Where files are kept, and writing them so that a reader, or a crash, never sees half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


def state_folder() -> Path:
    """Where this user's listeners keep what must outlast a reboot."""
    return Path(os.getenv("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "gr-rogue"


@contextmanager
def write_atomically(path: Path | str, mode: str = "w", *, private: bool = False) -> Iterator[IO[Any]]:
    """Open a file that replaces `path` only once the block has ended without an error.

    Parameters
    ----------
    mode : str
        ``"w"`` for UTF-8 text with line ends left as written, ``"wb"`` for bytes.
    private : bool
        Let only the owner read the file.
    """
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or device, such as /dev/stdout, must be written to and not replaced.
        with Path(path).open(mode, **text) as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with os.fdopen(descriptor, mode, **text) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
