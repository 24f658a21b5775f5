import signal
import socket
import subprocess
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from gr_rogue.web.app import create_app
from household import incidents
from web_site import TOKEN

APPROVE = {"action": "approve", "emitters": ["stranger"]}
BEARER = {"Authorization": f"Bearer {TOKEN}"}
OPEN = ("rogue", "stranger", "open")


def data_routes(app):
    """A request to every route but the empty page, so that a new route is tested unasked."""
    adapter = app.url_map.bind("localhost")
    return [
        ("POST" if "POST" in rule.methods else "GET", adapter.build(rule.endpoint, {"name": "alerts"}))
        for rule in app.url_map.iter_rules()
        if rule.endpoint != "page"
    ]


def statuses_of(app, headers):
    client = app.test_client()
    return {
        client.open(path, method=method, json=APPROVE, headers=headers).status_code
        for method, path in data_routes(app)
    }


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8433"},
        {"Host": "localhost.example"},
        {"Host": "127.0.0.1.example"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://localhost:3000"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
    ],
)
def test_another_site_can_neither_read_nor_act(site, headers):
    assert statuses_of(create_app(site), headers) == {403}
    assert OPEN in incidents(site)


@pytest.mark.parametrize("name", ["localhost:8433", "127.0.0.1:9000", "[::1]:8433"])
def test_loopback_is_answered_under_each_of_its_names(client, name):
    headers = {"Host": name, "Origin": f"http://{name}"}
    assert client.post("/api/action", json=APPROVE, headers=headers).status_code == 200


def test_what_a_form_can_send_is_no_action(client, site):
    body = '{"action": "approve", "emitters": ["stranger"]}'
    assert client.post("/api/action", data=body, content_type="text/plain").status_code == 415
    assert client.get("/api/action", query_string=APPROVE).status_code == 405
    assert client.post("/api/action", json={"action": "name", "name": "x" * 2_000_000}).status_code == 413
    assert OPEN in incidents(site)


@pytest.mark.parametrize("path", ["/", "/metrics", "/export/alerts.csv", "/nowhere"])
def test_no_answer_can_be_framed_or_kept(client, path):
    headers = client.get(path).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "no-referrer")


@pytest.mark.parametrize(
    "authorization", ["", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer é"]
)
def test_without_the_token_there_is_no_data(site, authorization):
    app = create_app(site, token=TOKEN)
    assert statuses_of(app, {"Authorization": authorization}) == {401}
    assert "depot" not in app.test_client().get("/").text
    assert OPEN in incidents(site)


def test_the_token_buys_a_cookie_that_lasts_until_the_token_changes(site):
    response = (
        create_app(site, token=TOKEN)
        .test_client()
        .post("/api/session", json={}, headers=BEARER | {"Origin": "https://localhost"})
    )
    cookie, *attributes = response.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict", "Secure"} <= set(attributes)
    assert TOKEN not in cookie
    for token, status in ((TOKEN, 200), (TOKEN + "2", 401)):
        restarted = create_app(site, token=token).test_client(use_cookies=False)
        assert (
            restarted.get("/metrics", headers={"Cookie": cookie, "Host": "hub.example"}).status_code == status
        )


def test_serve_refuses_what_would_be_unsafe_or_cannot_work(original, run, tmp_path, monkeypatch):
    monkeypatch.delenv("GR_ROGUE_TOKEN", raising=False)
    (tmp_path / "short").write_text("hunter2\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = ["--port", taken.getsockname()[1]]
        for words, cause in (
            ([original, "--host", "0.0.0.0"], "needs a token"),
            ([original, "--host", ""], "needs a token"),
            ([original, "--token-file", tmp_path / "short"], "at least 16"),
            ([original], "already in use"),
            ([tmp_path], "is not a site"),
        ):
            [line] = run("serve", *words, *port, status=1).stderr.splitlines()
            assert cause in line
            assert "hunter2" not in line


def test_serve_answers_on_loopback_and_ends_on_sigterm_without_telling_its_token(original, program, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\r\n", encoding="utf-8-sig")
    words = [*program, "serve", original, "--port", "0", "--token-file", tmp_path / "token"]
    fetch = build_opener(ProxyHandler({})).open
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            assert (
                b'gr_rogue_alerts{kind="rogue"} 1' in fetch(Request(f"{url}metrics", headers=BEARER)).read()
            )
            with pytest.raises(HTTPError, match="401"):
                fetch(f"{url}metrics?token={TOKEN}")
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.stdout.read() == ""
    assert server.returncode == 0
