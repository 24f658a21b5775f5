"""Every example is compiled by ``grcc``, and run on what its README makes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from gr_rogue import blocks
from gr_rogue.cli import main
from gr_rogue.errors import RogueError
from household import table
from mosquitto_broker import Mosquitto, wait_until
from rtl_tcp_server import RtlTcpServer

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.grc"))

pytestmark = pytest.mark.skipif(not find_spec("gnuradio.grc"), reason="GRC is not installed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the compiled examples and their data."""
    folder = tmp_path_factory.mktemp("examples")
    environment = os.environ | {
        "GRC_BLOCKS_PATH": str(ROOT / "grc"),
        "HOME": str(folder),
        "QT_QPA_PLATFORM": "offscreen",
    }
    subprocess.run(
        [sys.executable, shutil.which("grcc"), "-o", folder, *EXAMPLES], env=environment, check=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for line in re.findall(
            r"^\./run (?!grc)(.*)", (ROOT / "examples" / "README.md").read_text(), re.MULTILINE
        ):
            assert main(shlex.split(line, comments=True)) == 0
    yield folder
    shutil.rmtree(folder / "town")


@pytest.fixture(scope="module")
def true_rogues(folder):
    return sum(
        emitter["rogue"] for emitter in json.loads((folder / "town" / "truth.json").read_text())["emitters"]
    )


@contextmanager
def running(folder, name, *words, **environment):
    """Run an example meanwhile. It must then end cleanly, by itself or when asked."""
    environment = os.environ | {"XDG_STATE_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)} | environment
    command = [sys.executable, f"{name}.py", *words]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
        assert process.wait() == 0


def output_of(folder, name):
    with running(folder, name) as process:
        return process.communicate()[0]


@pytest.fixture
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True
    ) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def test_every_block_is_in_an_example_and_survives_compiling(folder):
    used = set()
    for path in EXAMPLES:
        ids = [block["id"] for block in yaml.safe_load(path.read_text())["blocks"]]
        ours = sorted(each.removeprefix("rogue_") for each in ids if each.startswith("rogue_"))
        # grcc drops a block that it cannot find, and still exits 0.
        assert (
            sorted(re.findall(r"gr_rogue\.blocks\.(\w+)\(", (folder / f"{path.stem}.py").read_text())) == ours
        )
        used.update(ours)
    assert used == set(blocks.__all__)


def test_replay_prints_what_it_logs(folder):
    printed = output_of(folder, "replay").count("carrier_hz")
    assert printed == (folder / "replay.jsonl").read_text().count("carrier_hz") > 100


def test_three_listeners_flags_the_rogues(folder, true_rogues):
    verdicts = [json.loads(line) for line in output_of(folder, "three_listeners").splitlines()]
    last = {verdict["emitter"]: verdict["rogue"] for verdict in verdicts}
    assert sum(last.values()) == true_rogues


def test_hub_on_logs_prints_alerts(folder, true_rogues):
    assert output_of(folder, "hub_on_logs").count("(kind . rogue)") >= true_rogues


def test_networked_listener_reaches_the_hub(folder, tmp_path):
    with (
        Mosquitto(tmp_path) as broker,
        RtlTcpServer() as radio,
        running(folder, "networked_listener", "--device", radio.device, "--broker", broker.url),
        running(folder, "hub", "--broker", broker.url, "--site", tmp_path / "site"),
    ):
        heard = wait_until(lambda: stored(tmp_path / "site"))
    assert heard[0]["listener"] == "north"


def stored(site):
    try:
        return table(site, "observations")
    except RogueError:
        return []


def failure_of(folder, name, *words, **environment):
    done = subprocess.run(
        [sys.executable, f"{name}.py", *words],
        cwd=folder,
        env=os.environ | {"XDG_STATE_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)} | environment,
        capture_output=True,
        text=True,
    )
    # Qt and GNU Radio make remarks of their own as they load.
    remarks, mark, said = done.stderr.partition("gr-rogue: ")
    assert "Traceback" not in remarks
    return done.returncode, (mark + said).splitlines()


def test_a_failure_ends_a_generated_program_with_one_line(folder, tmp_path):
    device = f"file={tmp_path}/none,rate=1e6"
    with Mosquitto(tmp_path) as broker:
        status, (line,) = failure_of(folder, "networked_listener", "--device", device, "--broker", broker.url)
    assert (status, line.startswith(f"gr-rogue: cannot open the radio {device}")) == (1, True)


def test_a_failure_closes_a_window_with_one_line(folder, tmp_path, display):
    pytest.importorskip("PyQt5")
    device = f"file={tmp_path}/none,rate=1e6"
    status, (line,) = failure_of(folder, "live", "--device", device, DISPLAY=display)
    assert (status, line.startswith(f"gr-rogue: cannot open the radio {device}")) == (1, True)


# Verdicts take minutes of real time, so this works the controls as soon as a burst has been heard.
OPERATOR = """
import sys
from PyQt5 import Qt
from live import live

application = Qt.QApplication([])
graph = live(device=sys.argv[1])
graph.start()
graph.show()
while not graph.listener.observations:
    application.processEvents(Qt.QEventLoop.WaitForMoreEvents)
graph.set_threshold(2.0)
graph.set_model("town/model.npz")
graph.set_center_hz(868e6)
while graph.listener.tuning.center_hz != 868e6:
    application.processEvents(Qt.QEventLoop.WaitForMoreEvents)
graph.stop()
graph.wait()
print("retuned")
"""


def test_live_hears_a_radio_and_follows_its_controls(folder, display):
    pytest.importorskip("PyQt5")
    (folder / "operate.py").write_text(OPERATOR)
    with RtlTcpServer() as radio, running(folder, "operate", radio.device, DISPLAY=display) as process:
        assert "retuned" in process.communicate()[0]
