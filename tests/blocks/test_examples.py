"""Every example is compiled by ``grcc``, and run on what its README makes."""

import csv
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import yaml

from gr_rogue import blocks
from gr_rogue.cli import main
from gr_rogue.errors import RogueError
from household import table
from mosquitto_broker import Mosquitto, wait_until
from rtl_tcp_server import GAIN, RtlTcpServer

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.grc"))
*PREPARATIONS, TRAINING_ON_ROWS = re.findall(
    r"^\./run (?!grc)([^#\n]*)", (ROOT / "examples" / "README.md").read_text(), re.MULTILINE
)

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
        for line in PREPARATIONS:
            assert main(shlex.split(line)) == 0
    yield folder
    shutil.rmtree(folder / "town")


@pytest.fixture(scope="module")
def true_rogues(folder):
    emitters = json.loads((folder / "town" / "truth.json").read_text())["emitters"]
    return {emitter["name"] for emitter in emitters if emitter["rogue"]}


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


@pytest.fixture
def output_of(folder, monkeypatch, capfd):
    """Run a finite example in this process, which spares it two seconds of loading."""
    monkeypatch.chdir(folder)

    def output_of(name):
        capfd.readouterr()
        runpy.run_path(f"{name}.py")[name]().run()
        return capfd.readouterr().out

    return output_of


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
    with running(folder, "replay") as process:
        printed = process.communicate()[0].count("carrier_hz")
    assert printed == (folder / "replay.jsonl").read_text().count("carrier_hz") > 100


def test_three_listeners_flags_the_rogues(output_of, true_rogues):
    verdicts = [json.loads(line) for line in output_of("three_listeners").splitlines()]
    last = {verdict["emitter"]: verdict["rogue"] for verdict in verdicts}
    assert sum(last.values()) == len(true_rogues)


def test_hub_on_logs_prints_alerts(output_of, true_rogues):
    alerts = [line for line in output_of("hub_on_logs").splitlines() if "(kind . rogue)" in line]
    assert len({re.search(r"\(emitter \. (\w+)\)", line)[1] for line in alerts}) == len(true_rogues)


def sent(folder):
    with (folder / "town" / "truth.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["listener"] == "L1"]


def test_demodulate_gives_the_fsk_bursts_and_no_others(folder, output_of):
    output_of("demodulate")
    hertz = np.fromfile("fsk.f32", "f4")
    durations_s = [float(row["duration_s"]) for row in sent(folder) if row["modulation"] == "fsk"]
    # Each has up to 8 ms of noise on either side.
    assert 0.9 * sum(durations_s) < len(hertz) / 96e3 < sum(durations_s) + 0.016 * len(durations_s)
    assert 1e3 < np.median(np.abs(hertz)) < 12e3


def test_what_learn_logs_trains_a_model_that_catches_the_rogues(folder, output_of, true_rogues):
    output_of("learn")
    assert main(shlex.split(TRAINING_ON_ROWS)) == 0
    verdicts = [json.loads(line) for line in output_of("catch_rogues").splitlines()]
    assert len({verdict["emitter"] for verdict in verdicts if verdict["rogue"]}) == len(true_rogues)
    rogues_s = sum(float(row["duration_s"]) for row in sent(folder) if row["emitter"] in true_rogues)
    assert len(np.fromfile("rogues.cf32", "c8")) / 96e3 == pytest.approx(rogues_s, rel=0.2)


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


# Alerts take minutes of real time, so this hands the panel one, and types as soon as a burst has been heard.
OPERATOR = """
import sys
from PyQt5 import Qt
from gr_rogue.blocks.messages import IN, VERDICTS, Batch, pack
from gr_rogue.records import Verdict
from live import live


def script():
    while not graph.listener.observations or not graph.tagger.tuning.time:
        yield
    verdict = Verdict(emitter="<b>E9", time=0, score=9, rogue=True, reason="odd")
    graph.panel.to_basic_block()._post(IN, pack(Batch(VERDICTS, [verdict])))
    for variable, text in [word.split("=", 1) for word in sys.argv[2:]]:
        entry = getattr(graph, f"_{variable}_line_edit")
        entry.setText(text)
        entry.returnPressed.emit()
        print(variable, getattr(graph, variable))
    panel = graph.panel.widget
    while graph.listener.tuning.center_hz != 868e6 or not panel.table.rowCount():
        yield
    print(panel.table.item(0, 2).text(), panel.headline.text().partition(",")[0])
    graph.close()
    yield application.quit()


application = Qt.QApplication([])
graph = live(device=sys.argv[1], samp_rate=1.024e6)
graph.start()
graph.show()
steps, timer = script(), Qt.QTimer()
timer.timeout.connect(lambda: next(steps, None))
timer.start(20)
application.exec_()
"""


def test_live_hears_a_radio_shows_alerts_and_survives_bad_typing(folder, display, capfd):
    pytest.importorskip("PyQt5")
    (folder / "operate.py").write_text(OPERATOR)
    typed = [
        ("center_hz", "abc", 433.92e6),
        ("center_hz", "", 433.92e6),
        ("center_hz", "-1", 433.92e6),
        ("center_hz", "5G", 433.92e6),
        ("gain", "20", "20"),
        ("gain", "loud", "20"),
        ("false_bursts_per_min", "0", 0.2),
        ("center_hz", "868M", 868e6),
    ]
    words = [f"{variable}={text}" for variable, text, _ in typed]
    with (
        RtlTcpServer() as radio,
        running(folder, "operate", radio.device, *words, DISPLAY=display) as process,
    ):
        *values, shown = process.communicate()[0].splitlines()
    assert values[-len(typed) :] == [f"{variable} {value}" for variable, _, value in typed]
    assert dict(radio.commands)[GAIN] == 197
    assert shown == "<b>E9 1 open alert. Learning"
    warnings = capfd.readouterr().err
    assert (warnings.count("cannot be read"), "Traceback" in warnings) == (2, False)
