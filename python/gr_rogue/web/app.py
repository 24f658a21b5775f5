"""The live page's routes."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from flask import Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException

from gr_rogue.errors import InputError, RogueError
from gr_rogue.site import export
from gr_rogue.site.store import reading
from gr_rogue.web import downloads, metrics
from gr_rogue.web.access import guard
from gr_rogue.web.actions import Actions
from gr_rogue.web.catalog import find_view
from gr_rogue.web.document import render_document
from gr_rogue.web.evidence import Evidence

#: Room for one action on tens of thousands of emitters.
MOST_REQUEST_BYTES = 1 << 20

_log = logging.getLogger(__name__)


def create_app(site: Path, *, token: str | None = None) -> Flask:
    """Return the WSGI application of `site`. Without a `token`, it answers only as localhost."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MOST_REQUEST_BYTES
    guard(app, token)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(RogueError, _failure)
    evidence, actions = Evidence(), Actions(site)
    # Threads that read at once hand the interpreter to and fro at every row, and all take longer.
    one_view = threading.Lock()
    # A damaged model must not keep away the page from which another can be restored.
    with reading(site) as store, suppress(InputError):
        evidence.prepare(store)

    @app.get("/")
    def page() -> Response:
        html, policy = render_document()
        return Response(html, headers={"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"})

    @app.get("/api/view")
    def view() -> Response:
        name = request.args.get("name", "")
        if (read := find_view(evidence, name)) is None:
            abort(404, f"there is no view {name!r}")
        with one_view, reading(site) as store:
            return _json(read(store))

    @app.get("/api/server")
    def server() -> Response:
        return _json(
            {"now": time.time(), "has_token": token is not None}
            | {"is_retraining": actions.is_retraining, "retrained": actions.retrained}
        )

    @app.post("/api/action")
    def action() -> Response:
        return _json({"undo": actions.perform(request.get_data())})

    @app.get(f"/export/<any({', '.join(export.TABLES)}):name>.csv")
    def table(name: str) -> Response:
        file, only = f"{name}.csv", None
        if "emitter" in request.args:
            if name not in export.TABLES_OF_ONE:
                abort(404, f"an emitter has no {name}")
            with reading(site) as store:
                only = store.emitters.get(store.emitters.find(request.args["emitter"]))
            file = downloads.file_name(only.emitter, file)
        return _attachment(Response(downloads.stream_table(site, name, only), mimetype="text/csv"), file)

    @app.get("/export/locations.geojson")
    def locations() -> Response:
        with reading(site) as store:
            geojson = msgspec.json.encode(export.locations(store))
        return _attachment(Response(geojson, mimetype="application/geo+json"), "locations.geojson")

    @app.get("/clip")
    def clip() -> Response:
        with reading(site) as store:
            emitter = store.emitters.present_id(request.args.get("emitter", ""))
            name, archive = downloads.clip_archive(store, request.args.get("path", ""), emitter)
        return send_file(archive, "application/x-tar", True, name)

    @app.get("/metrics")
    def prometheus() -> Response:
        with reading(site) as store:
            return Response(metrics.render_metrics(store), content_type=metrics.MEDIA_TYPE)

    return app


def _json(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")


def _attachment(response: Response, name: str) -> Response:
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def _refusal(error: HTTPException) -> Response:
    return _json({"error": error.description}, error.code or 500)


def _failure(error: RogueError) -> Response:
    if not isinstance(error, InputError):
        _log.error("%s", error)
    return _json({"error": str(error)}, 400 if isinstance(error, InputError) else 500)
