"""Fixtures that every test may use."""

import math
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws on the constants of whichever of our modules are loaded, and has no setting for that.
# Its examples would then depend on the tests that a worker happened to run before.
providers.is_local_module_file = lambda path: False

# No test may reach whoever a developer has set up to be told.
for variable in ("GR_ROGUE_NOTIFY", "GR_ROGUE_WEBHOOK", "GR_ROGUE_PAGE_URL"):
    os.environ.pop(variable, None)

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(autouse=True)
def own_state(tmp_path_factory, monkeypatch):
    """Keep what listeners remember out of the user's home, and apart for each test."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state" / uuid.uuid4().hex))


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and data sets, which are not ours to ship."""
    folder = os.environ.get("GR_ROGUE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GR_ROGUE_DATA does not name the folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def program():
    """The words that start the command in a process of its own."""
    return [sys.executable, str(ROOT / "apps" / "gr-rogue")]


@pytest.fixture
def run(capfd, caplog, monkeypatch):
    """Run a command in this process, which is quick, and expect its exit status."""
    from gr_rogue.cli import main

    # Or a slow machine would have it say more.
    monkeypatch.setattr("gr_rogue.cli.progress._LINE_INTERVAL_S", math.inf)

    def run(*words, status=0):
        capfd.readouterr()
        caplog.clear()
        returned = main([str(word) for word in words])
        out, err = capfd.readouterr()
        err = "".join(f"{message}\n" for message in caplog.messages) + err
        assert returned == status, err
        return subprocess.CompletedProcess(words, returned, out, err)

    return run
