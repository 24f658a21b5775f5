"""The shipped configuration, on a real broker with TLS and accounts."""

import dataclasses
import queue
import shlex
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from gr_rogue.cli import root
from gr_rogue.errors import RogueError
from gr_rogue.network import clips
from gr_rogue.network.broker import Broker
from gr_rogue.network.connection import Connection
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.evidence.clips import ClipStore
from mosquitto_broker import Mosquitto, observations, wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"


def make_certificate(stem):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=broker"
    files = ["-keyout", f"{stem}.key", "-out", f"{stem}.crt"]
    subprocess.run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", *files], check=True)


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    """Start the broker, and give the address with which each user reaches it."""
    folder = tmp_path_factory.mktemp("mosquitto")
    (folder / "certs").mkdir()
    make_certificate(folder / "certs" / "broker")
    passwords = folder / "gr-rogue.passwords"
    passwords.write_text("".join(f"{user}:{user}-secret\n" for user in ("hub", "north", "south", "alerts")))
    subprocess.run(["mosquitto_passwd", "-U", passwords], check=True)
    shutil.copy(DEPLOY / "mosquitto.acl", folder / "gr-rogue.acl")
    settings = (DEPLOY / "mosquitto.conf").read_text().replace("/etc/mosquitto", str(folder))
    with Mosquitto(folder, settings.replace("listener 8883", "listener {port} 127.0.0.1")) as broker:
        anonymous = Broker.from_url(f"mqtts://127.0.0.1:{broker.port}", ca_file=folder / "certs/broker.crt")
        yield lambda user: dataclasses.replace(anonymous, password=user and f"{user}-secret")


def refusal(listener):
    with pytest.raises(RogueError) as error:
        listener.push(observations(1))
        wait_until(lambda: listener.is_settled)
    return str(error.value)


def test_a_listener_with_its_account_delivers_over_tls(account, start_listener, start_hub):
    hub, listener = start_hub(account("hub")), start_listener(account("north"))
    sent = observations(1500)
    for report in sent:
        report.emitter = "x" * 200
    listener.push(sent)
    wait_until(lambda: listener.is_settled)
    assert hub.reports == sent


@pytest.mark.parametrize("user", [None, "intruder"])
def test_a_client_without_the_password_is_refused(account, start_listener, user):
    cause = refusal(start_listener(account(user), finite=True))
    assert "refused the connection" in cause
    assert "secret" not in cause


def test_one_listener_cannot_speak_for_another(account, start_listener, start_hub):
    hub = start_hub(account("hub"))
    impostor = start_listener(dataclasses.replace(account("south"), user="south"), name="north", finite=True)
    assert "ACL" in refusal(impostor)

    honest = start_listener(account("south"), name="south")
    honest.push(observations(1, listener="north"))
    wait_until(lambda: honest.is_settled)
    assert hub.reports == observations(1, listener="south")


@pytest.mark.parametrize(
    "topic", ["rogue/north/main/receipt", "rogue-hub/main/hello", "rogue-hub/main/alerts"]
)
def test_a_listener_cannot_speak_for_the_hub(account, cleanup, topic):
    answers = queue.Queue()
    south = Connection(account("south"), account="south", on_published=lambda _, taken: answers.put(taken))
    south.open()
    cleanup.callback(south.close)
    wait_until(lambda: south.publish(topic, b"{}", confirmed=True))
    assert answers.get() is False


@pytest.mark.parametrize("change", [{"ca_file": None}, {"host": "localhost"}])
def test_a_certificate_of_another_authority_or_host_is_refused(account, start_listener, change):
    address = dataclasses.replace(account("north"), **change)
    assert "not trusted" in refusal(start_listener(address, finite=True))


def test_a_live_listener_goes_on_spooling_while_it_is_refused(account, start_listener, start_hub, caplog):
    listener = start_listener(account("intruder"))
    wait_until(lambda: "refused the connection" in caplog.text)
    listener.push(observations(3))
    listener.close()

    hub, listener = start_hub(account("hub")), start_listener(account("north"))
    wait_until(lambda: listener.is_settled)
    assert hub.reports == observations(3)


@pytest.mark.parametrize("unit", sorted(DEPLOY.glob("*.service")), ids=lambda unit: unit.name)
def test_units_use_options_that_their_commands_have(unit):
    lines = unit.read_text().replace("\\\n", " ").splitlines()
    _, name, *words = shlex.split(next(line for line in lines if line.startswith("ExecStart=")))
    known = {flag for parameter in root.get_command(None, name).params for flag in parameter.opts}
    assert set() < {word for word in words if word.startswith("--")} <= known


def test_the_accounts_let_a_hub_fetch_a_listener_s_clip(account, cleanup, tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "ROUND_S", 0.05)
    monkeypatch.setattr(clips, "FIRST_REPEAT_S", 0.3)
    kept, fetched = (
        cleanup.enter_context(closing(ClipStore(tmp_path / name, quota_bytes=10**6))) for name in "ab"
    )
    (heard,) = observations(1)
    kept.add(Burst(samples=np.ones(9, np.complex64), samp_rate=1e4, center_hz=0, time=heard.time), heard)
    key = heard.listener, heard.time, heard.carrier_hz
    cleanup.callback(clips.ClipSharer(account("north"), kept, name="north", bytes_per_s=1e6).close)
    cleanup.callback(clips.ClipFetcher(account("hub"), fetched, lambda: {key: 1}).close)
    assert wait_until(lambda: fetched.read(key)) == kept.read(key)
