"""Where a broker is, how to prove who we are to it, and the topics that we use there."""

import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from gr_rogue.errors import InputError

PASSWORD_VARIABLE = "GR_ROGUE_PASSWORD"

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_LONGEST_NAME = 200


@dataclass(frozen=True, kw_only=True)
class Broker:
    """An MQTT broker, and the name of one hub on it. Its text never shows the password."""

    host: str
    port: int
    hub: str = "main"
    tls: bool = False
    #: The authority to trust in place of the system's.
    ca_file: Path | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def from_url(
        cls, url: str, *, password_file: Path | str | None = None, ca_file: Path | str | None = None
    ) -> "Broker":
        """Read ``mqtt[s]://[USER@]HOST[:PORT][/HUB]``.

        The password is the first line of `password_file`, or else ``$GR_ROGUE_PASSWORD``.
        """
        # No message repeats the URL, in case it holds a password.
        malformed = InputError("a broker's URL looks like mqtt://HOST or mqtts://USER@HOST:PORT/HUB")
        try:
            parts = urlsplit(url.strip())
            port = parts.port or _PORTS.get(parts.scheme, 0)
            host = (parts.hostname or "").encode("idna").decode()
        except ValueError:
            raise malformed from None
        if parts.scheme not in _PORTS or not host or parts.query or parts.fragment:
            raise malformed
        if parts.password is not None:
            raise InputError(
                f"other users could read a password in the URL: use --password-file or ${PASSWORD_VARIABLE}"
            )
        if ca_file and parts.scheme != "mqtts":
            raise InputError("--ca-file is for TLS: write the broker's URL with mqtts://")
        return cls(
            host=host,
            port=port,
            hub=unquote(parts.path.strip("/")) or cls.hub,
            tls=parts.scheme == "mqtts",
            ca_file=Path(ca_file) if ca_file else None,
            user=unquote(parts.username) if parts.username else None,
            password=_read_password(Path(password_file)) if password_file else os.getenv(PASSWORD_VARIABLE),
        )

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_local(self) -> bool:
        """Whether the broker is on this machine."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def batch_topic(self, listener: str | None) -> str:
        """Where `listener` sends its batches; for ``None``, the filter that matches every listener."""
        return f"rogue/{'+' if listener is None else escape(listener)}/{escape(self.hub)}/batch"

    def receipt_topic(self, listener: str) -> str:
        """Where the hub acknowledges the batches of `listener`."""
        return f"rogue/{escape(listener)}/{escape(self.hub)}/receipt"

    def wish_topic(self, listener: str) -> str:
        """Where the hub asks `listener` for clips."""
        return f"rogue/{escape(listener)}/{escape(self.hub)}/wish"

    def clip_topic(self, listener: str) -> str:
        """Where `listener` sends them."""
        return f"rogue/{escape(listener)}/{escape(self.hub)}/clip"

    @property
    def hello_topic(self) -> str:
        """Where the hub says that it is ready."""
        return f"rogue-hub/{escape(self.hub)}/hello"

    @property
    def alert_topic(self) -> str:
        """Where the hub publishes its alerts."""
        return f"rogue-hub/{escape(self.hub)}/alerts"

    @property
    def state_topic(self) -> str:
        """Where the hub keeps a summary of its open alerts."""
        return f"rogue-hub/{escape(self.hub)}/state"

    @property
    def availability_topic(self) -> str:
        """Holds ``online`` while the hub runs, and otherwise ``offline``."""
        return f"rogue-hub/{escape(self.hub)}/availability"


def escape(name: str) -> str:
    """Percent-encode a name, so that it is one level of a topic or one part of a path."""
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"a name must have 1 to {_LONGEST_NAME} characters, got {len(name)}")
    try:
        return quote(name, safe="")
    except UnicodeEncodeError:
        raise InputError(f"the name {name!r} is not UTF-8 text") from None


def listener_of(batch_topic: str) -> str:
    """Name the listener that a batch topic belongs to."""
    level = batch_topic.split("/")[1]
    listener = unquote(level)
    # A name has one spelling only, or the account "n%6Frth" could speak for "north".
    if escape(listener) != level:
        raise InputError("the listener's name is not percent-encoded in the usual way")
    return listener


def _read_password(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()[0]
    except (IndexError, UnicodeDecodeError):
        raise InputError(f"{path} must hold the password, as one line of UTF-8 text") from None
