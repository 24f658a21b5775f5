"""A broker, and listeners and hubs that run in the test's own process."""

import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from gr_rogue.errors import RogueError
from gr_rogue.network import connection, receiver, sender
from gr_rogue.network.broker import PASSWORD_VARIABLE, Broker
from mosquitto_broker import Mosquitto


class Store(threading.Thread):
    """Stands in for the site: keeps what a receiver gives, and acknowledges it."""

    def __init__(self, source):
        super().__init__(daemon=True)
        self.receiver = source
        self.reports = []
        self.commits = True
        self.failure = None
        self._closed = threading.Event()
        self.start()

    def run(self):
        try:
            while not self._closed.is_set():
                if taken := self.receiver.take():
                    self.reports += taken[1]
                    if self.commits:
                        self.receiver.acknowledge(taken[0])
        except RogueError as error:
            self.failure = error

    def close(self):
        self._closed.set()
        self.join()
        self.receiver.close()


@pytest.fixture(autouse=True)
def no_password_from_outside(monkeypatch):
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)


@pytest.fixture(autouse=True)
def quick_reconnection(monkeypatch):
    for name in ("_FIRST_RECONNECT_S", "RECONNECT_S"):
        monkeypatch.setattr(connection, name, 0.1)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def webhook(cleanup, monkeypatch):
    """A web server on loopback, which answers with its `statuses` in turn and then as `answer` says."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            server.requests.append(SimpleNamespace(body=body, time=time.monotonic()))
            self.send_response(server.statuses.pop(0) if server.statuses else server.answer(body))
            self.send_header("Location", "/elsewhere")
            if server.retry_after:
                self.send_header("Retry-After", server.retry_after)
            self.end_headers()

        do_GET = do_POST

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.statuses, server.retry_after, server.answer = [], [], None, lambda body: 200
    server.url = f"http://127.0.0.1:{server.server_port}/secret-token"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    cleanup.callback(server.server_close)
    cleanup.callback(server.shutdown)
    return server


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_listener(tmp_path, cleanup):
    def start(address, name="north", **settings):
        address = Broker.from_url(address) if isinstance(address, str) else address
        settings.setdefault("spool", tmp_path / f"spool-{name.encode().hex()}")
        listener = sender.Sender(address, name=name, **settings)
        cleanup.callback(listener.close, linger_s=0)
        return listener

    return start


@pytest.fixture
def start_hub(monkeypatch, cleanup):
    monkeypatch.setattr(receiver, "GATHER_S", 0.3)

    def start(address, **settings):
        address = Broker.from_url(address) if isinstance(address, str) else address
        hub = Store(receiver.Receiver(address, **settings))
        cleanup.callback(hub.close)
        return hub

    return start
