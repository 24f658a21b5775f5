import shutil
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from werkzeug.serving import make_server

from gr_rogue.web.app import create_app
from web_site import build_site

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PATIENCE_MS = 100_000


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """The site as its hub left it, for tests that change nothing."""
    folder = tmp_path_factory.mktemp("web") / "depot"
    build_site(folder)
    return folder


@pytest.fixture
def site(original, tmp_path):
    return shutil.copytree(original, tmp_path / "depot")


@pytest.fixture
def client(site):
    return create_app(site).test_client()


@pytest.fixture
def view(client):
    def view(name):
        response = client.get("/api/view", query_string={"name": name})
        assert response.status_code == 200, response.json
        return response.json

    return view


@pytest.fixture
def host():
    """Serve a WSGI application on loopback for the length of the test, and return its URL."""
    with ExitStack() as stack:

        def host(app):
            server = make_server("127.0.0.1", 0, app, threaded=True)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.port}/"

        yield host


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[*OFFLINE_FLAGS, "--disable-gpu"])


def watched_tab(browser, **options):
    page, faults = browser.new_page(**options), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    return page, faults


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for all tests, since a new one costs more than most of them, and the faults seen in it."""
    return watched_tab(browser, timezone_id="Asia/Kolkata")


@pytest.fixture(scope="module")
def touch_tab(browser):
    return watched_tab(browser, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)


@pytest.fixture
def page(tab):
    """A laptop's page in India. Its test fails if a script does, or if the security policy stops anything."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 900})
    page.mouse.move(0, 0)
    yield page
    page.unroute_all(behavior="ignoreErrors")
    assert not faults


@pytest.fixture
def phone(touch_tab):
    page, faults = touch_tab
    faults.clear()
    yield page
    assert not faults


@pytest.fixture
def present(monkeypatch):
    """Set the server's clock, by which the page tells what is recent."""
    return lambda now: monkeypatch.setattr("gr_rogue.web.app.time", SimpleNamespace(time=lambda: now))
