"""The one HTML document behind both the live page and the report."""

import base64
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import msgspec
from markupsafe import Markup

_ASSETS = Path(__file__).with_name("assets")
_STYLES = ("theme", "layout", "cards", "controls", "overlays", "tables", "alerts", "charts", "plan", "hunt")


class Document(NamedTuple):
    html: str
    #: Its content security policy, which admits its own scripts and styles and nothing else.
    policy: str


def render_document(views: Mapping[str, Any] | None = None) -> Document:
    """Build the page with every script, style and font inside it.

    Given `views`, it is a report that shows them and makes no request. Otherwise it fetches them.
    """
    nonce = secrets.token_urlsafe(16)
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:;"
        f" font-src data:; base-uri 'none'; form-action 'none'"
    ) + ("; connect-src 'self'" if views is None else "")
    html = jinja2.Template(_read("page.html"), autoescape=True).render(
        title="gr-rogue" if views is None else f"{views['site']['name']} · gr-rogue report",
        nonce=nonce,
        policy=policy,
        icon=_data_url((_ASSETS / "icon.svg").read_bytes(), "image/svg+xml"),
        font=_data_url((_ASSETS / "fonts" / "inter.woff2").read_bytes(), "font/woff2"),
        styles=Markup("".join(_read(f"styles/{name}.css") for name in _STYLES)),
        import_map=_script_json({"imports": dict(_modules())}),
        views=_script_json(views),
    )
    return Document(html, policy)


def _modules() -> Iterator[tuple[str, str]]:
    """The entries of an import map, by which scripts import each other inside one file, with no bundler."""
    scripts = _ASSETS / "scripts"
    for path in sorted(scripts.rglob("*.js")):
        name = f"page/{path.relative_to(scripts).as_posix()}"
        # The last line gives the script its name in the browser's tools.
        yield name, _data_url(path.read_bytes() + f"//# sourceURL={name}".encode(), "text/javascript")


def _read(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _script_json(value: Any) -> Markup:
    """JSON in which no name can close the script element that holds it."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))
