"""Who may use the page: this machine's browser or the token's holder, and never another web site."""

import hashlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request, session
from flask.sessions import SecureCookieSessionInterface

LEAST_TOKEN_LENGTH = 16

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def is_loopback(host: str) -> bool:
    """Tell whether a name or address means this machine, whatever any name server says."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        # Behind a proxy that adds TLS, only the browser knows of it.
        return (request.origin or "").startswith("https:")


def guard(app: Flask, token: str | None) -> None:
    """Check every request to `app`. With a `token`, add the routes for signing in and out."""

    @app.before_request
    def check() -> None:
        # Another site can point its own name at 127.0.0.1, and so make the browser trust it with ours.
        if token is None and not is_loopback(_requested_host()):
            abort(403, "without a token, the page answers only as localhost")
        if request.endpoint == "page":
            # It holds no data, so a link from anywhere may open it.
            return
        if _is_from_another_site():
            abort(403, "other sites may not use this page")
        # No form on another site can send this type, and a script there would need our consent.
        if request.method == "POST" and not request.is_json:
            abort(415, "an action is sent as application/json")
        if token is not None and not session.get("signed_in") and not _bears(token):
            abort(401, "this page needs its token")

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        if response.status_code == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response

    if token is None:
        return

    # Cookies outlive a restart, and not a change of token. A browser sends them to every port of a
    # host, so each token's cookie has a name of its own.
    secret = hashlib.pbkdf2_hmac("sha256", token.encode(), b"gr-rogue page", 100_000, 36)
    app.session_interface = _Cookies()
    app.config.update(
        SECRET_KEY=secret[:32],
        SESSION_COOKIE_NAME=f"gr-rogue-{secret[32:].hex()}",
        SESSION_COOKIE_SAMESITE="Strict",
    )

    @app.post("/api/session")
    def sign_in() -> dict[str, str]:
        session["signed_in"] = True
        return {}

    @app.post("/api/sign-out")
    def sign_out() -> dict[str, str]:
        session.clear()
        return {}


def _requested_host() -> str:
    try:
        return urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_site() -> bool:
    # The browser's own verdict holds behind a proxy that rewrites the host. It gives none over plain
    # HTTP to another machine.
    if verdict := request.headers.get("Sec-Fetch-Site"):
        return verdict not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host


def _bears(token: str) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode())
