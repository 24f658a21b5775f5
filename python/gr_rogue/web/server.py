"""Serving a site's page until told to stop."""

import logging
import signal
import socket
from collections.abc import Callable
from pathlib import Path

import waitress

from gr_rogue.errors import InputError, RogueError
from gr_rogue.site.store import Store
from gr_rogue.web.access import LEAST_TOKEN_LENGTH, is_loopback
from gr_rogue.web.app import MOST_REQUEST_BYTES, create_app

# An action may wait for a hub that is training, and a download for a slow link. Views must not wait too.
_THREADS = 12


def serve(site: Path, *, host: str, port: int, token: str | None, announce: Callable[[str], None]) -> None:
    """Serve `site` until SIGTERM or SIGINT, and tell `announce` its URL once it answers."""
    if token is None and not is_loopback(host):
        raise InputError(
            f"others could reach {host or 'every address'}, so it needs a token:"
            " give --token-file or set $GR_ROGUE_TOKEN"
        )
    if token is not None and not (
        len(token) >= LEAST_TOKEN_LENGTH and token.isascii() and token.isprintable()
    ):
        raise InputError(
            f"a token is one line of at least {LEAST_TOKEN_LENGTH} ASCII characters,"
            " such as `openssl rand -hex 16` makes"
        )
    app = create_app(site, token=token)
    with _listen(host, port) as listening:
        server = waitress.create_server(
            app,
            sockets=[listening],
            threads=_THREADS,
            max_request_body_size=MOST_REQUEST_BYTES,
            ident="gr-rogue",
        )
        # A short queue is ordinary, since a view asks for its parts together.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        # Waitress ends its loop cleanly on KeyboardInterrupt.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        port = listening.getsockname()[1]
        with Store(site) as store:
            # A link in a message needs a name by which a phone can find this machine.
            store.note_page_url(_url(socket.gethostname() if host in ("", "0.0.0.0", "::") else host, port))
        announce(_url(host, port))
        server.run()


def _url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise RogueError(
            f"cannot serve on port {port} of {host}: {cause}; try another --port or --host"
        ) from None
