"""A real Mosquitto on a loopback port, and ways to wait on what passes through it."""

import getpass
import os
import shutil
import socket
import subprocess
import time

from gr_rogue.records import Observation, Status

START = 1_800_000_000.0


def wait_until(condition, timeout_s=200):
    """Return the first true value of `condition`. A process may first have to compile its code."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def observations(count, *, listener="north", start=START, step_s=0.01, carrier_hz=433.92e6):
    return [
        Observation(listener=listener, time=start + index * step_s, carrier_hz=carrier_hz, power_db=-40.0)
        for index in range(count)
    ]


def status(time, *, listener="north", center_hz=433.92e6):
    return Status(listener=listener, time=time, duration_s=10, center_hz=center_hz, samp_rate=250e3)


class Mosquitto:
    """By default it has the stock limits and no accounts. `settings` may use ``{port}``."""

    def __init__(self, folder, settings="listener {port} 127.0.0.1\nallow_anonymous true\n"):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._settings = folder / f"mosquitto-{self.port}.conf"
        # Started by root, it would become another user, who cannot read our folder.
        self._settings.write_text(f"user {getpass.getuser()}\n{settings.format(port=self.port)}")
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        assert program, "these tests need Mosquitto, which ./run test installs"
        self.process = subprocess.Popen([program, "-c", self._settings], stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_listening(self):
        assert self.process.poll() is None, f"Mosquitto refused {self._settings}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
